//! What a model's id says, under each provider's spelling.

use crate::usage::Region;

/// A line of models, which an alias such as `haiku` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The smallest.
    Haiku,
    /// The middle one.
    Sonnet,
    /// The usual default.
    Opus,
    /// The largest.
    Fable,
}

impl Family {
    pub(super) const ALL: [Self; 4] = [Self::Haiku, Self::Sonnet, Self::Opus, Self::Fable];

    /// Of an id or an alias. `None` for a name of the user's own.
    pub fn of(model: &str) -> Option<Self> {
        let plain = plain_id(model);
        Self::ALL.into_iter().find(|family| plain.split('-').any(|part| part == family.alias()))
    }

    pub(super) fn alias(self) -> &'static str {
        match self {
            Self::Haiku => "haiku",
            Self::Sonnet => "sonnet",
            Self::Opus => "opus",
            Self::Fable => "fable",
        }
    }
}

/// The id as Anthropic's own API spells it, without a date: no prefix or version of a cloud or a gateway, and no `[1m]`.
pub fn plain_id(model: &str) -> String {
    let model = model.trim().to_ascii_lowercase();
    let id = &model[model.rfind("claude-").unwrap_or(0)..];
    if !id.starts_with("claude-") {
        return id.trim_end_matches("[1m]").into();
    }
    let id = id.split(['[', '@', ':']).next().unwrap_or(id).replace('.', "-");
    let is_date = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts: Vec<&str> = id.split('-').collect();
    while parts.last().is_some_and(|last| matches!(*last, "v1" | "v2" | "latest") || is_date(last)) {
        parts.pop();
    }
    // Some gateways write `claude-4.5-sonnet`, in the order that only the third generation has.
    let is_reversed = parts.len() > 2 && parts[1].parse::<u8>().is_ok_and(|generation| generation > 3);
    if is_reversed {
        parts[1..].rotate_right(1);
    }
    parts.join("-")
}

/// Whether two ids name one model, wherever it is served.
pub fn same_model(a: &str, b: &str) -> bool {
    a == b || plain_id(a) == plain_id(b)
}

/// Where a Bedrock id, such as `eu.anthropic.claude-opus-5-5`, is served. `None` for an id that does not say.
pub fn region_in(model: &str) -> Option<Region> {
    let (before, _) = model.split_once(".anthropic.")?;
    Some(match before.rsplit('/').next()? {
        "global" => Region::Global,
        "us-gov" => Region::Government,
        _ => Region::Regional,
    })
}

#[test]
fn every_spelling_leads_to_one_id() {
    for (plain, spellings) in [
        ("claude-opus-4-5", &["claude-opus-4-5-20251101[1m]", "claude-opus-4-5@20251101", "Claude-Opus-4-5"][..]),
        ("claude-opus-4-5", &["us.anthropic.claude-opus-4-5-20251101-v1:0", "anthropic/claude-4.5-opus"]),
        ("claude-opus-5-5", &["anthropic/claude-opus-5.5", "vertex_ai/claude-opus-5-5@default"]),
        ("claude-3-5-haiku", &["claude-3-5-haiku-latest", "anthropic/claude-3.5-haiku"]),
        ("house.model-v1", &["house.model-v1[1m]"]),
    ] {
        spellings.iter().for_each(|spelling| assert_eq!(plain_id(spelling), plain));
    }
}

//! What differs between releases in how a call gets its model.

use super::{ClientVersion, release};

/// What each alias means on Anthropic's own API, and which choice of model wins.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ModelRules {
    pub opus: &'static str,
    pub sonnet: &'static str,
    pub haiku: &'static str,
    pub fable: &'static str,
    /// Otherwise the built-in `Explore` agent runs on `haiku`.
    pub explore_follows_session: bool,
    /// Otherwise `CLAUDE_CODE_SUBAGENT_MODEL` also overrides a model that a call or an agent type names.
    pub subagent_variable_is_a_default: bool,
    /// `CLAUDE_CODE_SUBAGENT_MODEL_FORCE` is read.
    pub subagent_model_can_be_forced: bool,
}

type Change = fn(&mut ModelRules);

const RELEASES: &[(ClientVersion, Change)] = &[
    (release(0), |r| (r.opus, r.sonnet) = ("claude-opus-4-8", "claude-sonnet-4-6")),
    (release(0), |r| (r.haiku, r.fable) = ("claude-haiku-4-5", "claude-fable-5")),
    (release(197), |r| r.sonnet = "claude-sonnet-5"),
    (release(198), |r| r.explore_follows_session = true),
    (release(219), |r| r.opus = "claude-opus-5"),
    (release(251), |r| r.subagent_variable_is_a_default = true),
    (release(257), |r| (r.fable, r.subagent_model_can_be_forced) = ("claude-fable-5-1", true)),
    (release(280), |r| r.opus = "claude-opus-5-5"),
    (release(284), |r| r.sonnet = "claude-sonnet-5-5"),
    (release(293), |r| r.haiku = "claude-haiku-5-5"),
    (release(321), |r| r.fable = "claude-fable-5-2"),
    (release(354), |r| (r.opus, r.sonnet) = ("claude-opus-5-6", "claude-sonnet-5-6")),
];

impl ModelRules {
    pub fn of(client: ClientVersion) -> Self {
        let mut rules = Self::default();
        RELEASES.iter().filter(|(from, _)| *from <= client).for_each(|(_, change)| change(&mut rules));
        rules
    }
}

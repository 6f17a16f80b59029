//! List prices by model: the built-in list, and a user's file on top of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Deserialize;
use wf_core::Usage;
use wf_core::usage::{Batch, Speed};

use crate::{Cost, Usd};

const FORMAT_VERSION: u64 = 1;
const MILLION: u64 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Prices {
    /// Of the user's file, if there is one.
    pub as_of: Option<String>,
    pub sources: Vec<String>,
    fast_multiplier: Decimal,
    /// The built-in rows, newest first within a family.
    builtin: Vec<Row>,
    /// The user's rows, which win.
    overrides: Vec<Row>,
}

#[derive(Debug, thiserror::Error)]
pub enum PriceError {
    #[error(transparent)]
    Read(#[from] wf_core::Error),
    #[error("{} is not a price file: {cause}", path.display())]
    Invalid { path: PathBuf, cause: String },
    #[error("{} has format version {version}, and this wfx reads up to {FORMAT_VERSION}", path.display())]
    Newer { path: PathBuf, version: u64 },
}

/// Unknown fields are refused, because a misspelt one would change a price without a word.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PriceFile {
    #[serde(rename = "format_version")]
    _version: std::num::NonZeroU64,
    as_of: Option<String>,
    #[serde(default)]
    sources: Vec<String>,
    fast_multiplier: Option<Decimal>,
    models: Vec<Row>,
}

/// In dollars for a million tokens.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    ids: Vec<String>,
    input: Decimal,
    output: Decimal,
    cache_write_5m: Decimal,
    cache_write_1h: Decimal,
    cache_read: Decimal,
    long_prompt: Option<LongPrompt>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    over_tokens: u64,
    multiplier: Decimal,
}

/// In millionths.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Decimal(u64);

impl TryFrom<f64> for Decimal {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let millionths = (number * 1e6).round();
        if !(0.0..=1e6).contains(&number) || (millionths == 0.0 && number > 0.0) {
            return Err(format!("{number} is out of range: prices are dollars for a million tokens"));
        }
        Ok(Self(millionths as u64))
    }
}

impl Prices {
    pub fn builtin() -> Self {
        let file: PriceFile = serde_json::from_str(include_str!("../prices.json")).expect("a test reads it");
        let fast_multiplier = file.fast_multiplier.expect("a test reads it");
        Self { as_of: file.as_of, sources: file.sources, fast_multiplier, builtin: file.models, overrides: Vec::new() }
    }

    /// The file's prices, and the built-in ones for models that it leaves out.
    pub fn read(path: &Path) -> Result<Self, PriceError> {
        Self::parse(&wf_core::files::read_text(path)?, path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self, PriceError> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }

        let invalid = |cause: &dyn ToString| PriceError::Invalid { path: path.to_owned(), cause: cause.to_string() };
        let version = serde_json::from_str::<Versioned>(text).map_err(|error| invalid(&error))?.format_version;
        if version > FORMAT_VERSION {
            return Err(PriceError::Newer { path: path.to_owned(), version });
        }
        let file: PriceFile = serde_json::from_str(text).map_err(|error| invalid(&error))?;
        let mut seen = FxHashSet::default();
        if let Some(id) = file.models.iter().flat_map(|row| &row.ids).find(|id| !seen.insert(id.to_ascii_lowercase())) {
            return Err(invalid(&format!("{id} is listed twice")));
        }
        if file.models.iter().filter_map(|row| row.long_prompt).any(|long| long.over_tokens % Batch::PROMPT_STEP != 0) {
            return Err(invalid(&format!("over_tokens must be a multiple of {}", Batch::PROMPT_STEP)));
        }
        let builtin = Self::builtin();
        let fast_multiplier = file.fast_multiplier.unwrap_or(builtin.fast_multiplier);
        Ok(Self { as_of: file.as_of, sources: file.sources, fast_multiplier, overrides: file.models, ..builtin })
    }

    /// Each request at the price of its own model.
    pub fn cost(&self, usage: &Usage) -> Cost {
        let batches = usage.batches.iter().map(|batch| {
            let usd = self.row(&batch.model).map(|row| self.price(batch, row));
            let unpriced_tokens = if usd.is_some() { 0 } else { batch.tokens.total() };
            Cost { tokens: batch.tokens, usd: usd.unwrap_or_default(), unpriced_tokens, is_lower_bound: false }
        });
        Cost { is_lower_bound: usage.is_lower_bound, ..batches.sum() }
    }

    pub fn unpriced_models<'a>(&self, usage: &'a Usage) -> impl Iterator<Item = &'a Arc<str>> {
        usage.batches.iter().map(|batch| &batch.model).filter(|model| self.row(model).is_none())
    }

    /// The newest model that a name such as `haiku` may stand for.
    pub(crate) fn newest(&self, name: &str) -> Option<&str> {
        let mut ids = self.builtin.iter().chain(&self.overrides).flat_map(|row| &row.ids);
        ids.find(|id| stands_for(name, id)).map(String::as_str)
    }

    fn price(&self, batch: &Batch, row: &Row) -> Usd {
        let rates = [row.input, row.output, row.cache_write_5m, row.cache_write_1h, row.cache_read];
        let by_class = batch.tokens.by_class().into_iter().zip(rates);
        let usd = Usd(by_class.map(|(tokens, rate)| u128::from(tokens) * u128::from(rate.0)).sum());
        let long = row.long_prompt.filter(|long| batch.prompt_over >= long.over_tokens).map(|long| long.multiplier);
        let fast = (batch.speed == Speed::Fast).then_some(self.fast_multiplier);
        long.into_iter().chain(fast).fold(usd, |usd, multiplier| usd.scaled(multiplier.0, MILLION))
    }

    fn row(&self, model: &str) -> Option<&Row> {
        let plain = plain_id(model);
        let places = [(&self.overrides, model), (&self.overrides, plain), (&self.builtin, plain)];
        let lists = |row: &Row, id: &str| row.ids.iter().any(|listed| listed.eq_ignore_ascii_case(id));
        places.into_iter().find_map(|(rows, id)| rows.iter().find(|row| lists(row, id)))
    }
}

/// Without a cloud's prefix or version, a date, or `[1m]`.
fn plain_id(model: &str) -> &str {
    let id = &model[model.rfind("claude-").unwrap_or(0)..];
    let id = id.split(['[', '@', ':']).next().unwrap_or(id);
    let id = id.strip_suffix("-v1").unwrap_or(id);
    let is_date = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_digit());
    id.rsplit_once('-').filter(|(_, last)| is_date(last)).map_or(id, |(undated, _)| undated)
}

/// Whether a script's `model`, an id or a family's name, can mean this model.
pub(crate) fn stands_for(name: &str, model: &str) -> bool {
    let (name, model) = (plain_id(name), plain_id(model));
    name == model || model.split('-').nth(1).is_some_and(|family| family.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use wf_core::Tokens;

    use super::*;

    const EACH: Tokens = Tokens::from_classes([1, 10, 100, 1_000, 10_000]);

    fn price(prices: &Prices, model: &str, speed: Speed, requests: &[Tokens]) -> Option<f64> {
        let mut usage = Usage::default();
        requests.iter().for_each(|tokens| usage.add_request(&model.into(), speed, *tokens));
        prices.cost(&usage).known_usd().map(Usd::to_f64)
    }

    fn parse(models: &str) -> Result<Prices, PriceError> {
        Prices::parse(&format!(r#"{{"format_version": 1, "models": [{models}]}}"#), Path::new("p.json"))
    }

    const ROW: &str = r#"{"ids": ["claude-opus-5-6", "house"],
        "input": 1, "output": 0, "cache_write_5m": 0, "cache_write_1h": 0, "cache_read": 0}"#;

    #[test]
    fn each_class_has_its_own_price_under_every_spelling_of_the_model() {
        let prices = Prices::builtin();
        for model in [
            "claude-opus-4-5",
            "claude-opus-4-5-20251101[1m]",
            "claude-opus-4-5@20251101",
            "us.anthropic.claude-opus-4-5-20251101-v1:0",
        ] {
            assert_eq!(price(&prices, model, Speed::Standard, &[EACH]), Some(0.01588), "{model}");
        }
        assert_eq!(price(&prices, "claude-opus-4-5", Speed::Fast, &[EACH]), Some(0.03176));
        assert_eq!(price(&prices, "claude-opus-4-20250514", Speed::Standard, &[EACH]), Some(0.04764));
    }

    #[test]
    fn an_unknown_model_is_not_priced_as_its_neighbour() {
        for model in ["claude-opus-5-9", "claude-opus-55", "opus", ""] {
            assert_eq!(price(&Prices::builtin(), model, Speed::Standard, &[EACH]), None, "{model}");
        }
    }

    #[test]
    fn the_long_prompt_price_goes_by_each_request() {
        let read = |cache_read| Tokens { cache_read, ..Tokens::default() };
        let haiku = |requests: &[Tokens]| price(&Prices::builtin(), "claude-haiku-5-5", Speed::Standard, requests);
        assert_eq!(haiku(&[read(100_000), read(100_000)]), Some(0.002));
        assert_eq!(haiku(&[read(100_000), read(100_001)]), Some(0.00600005));
    }

    #[test]
    fn a_file_overrides_only_the_models_that_it_names() {
        let prices = parse(ROW).unwrap();
        let of = |model| price(&prices, model, Speed::Standard, &[EACH]);
        assert_eq!(["claude-opus-5-6[1m]", "house", "claude-opus-5"].map(of), [1e-6, 1e-6, 0.01588].map(Some));
    }

    #[test]
    fn a_doubtful_file_is_refused_with_its_cause() {
        for (models, cause) in [
            (ROW.replace("\"output\": 0,", ""), "missing field `output`"),
            (ROW.replace("\"input\": 1", "\"input\": -1"), "-1 is out of range"),
            (ROW.replace("\"input\"", "\"long_promt\": 1, \"input\""), "unknown field `long_promt`"),
            (ROW.replace('}', r#", "long_prompt": {"over_tokens": 7, "multiplier": 2}}"#), "multiple of 50000"),
            (format!("{ROW},{ROW}"), "claude-opus-5-6 is listed twice"),
        ] {
            assert!(parse(&models).unwrap_err().to_string().contains(cause), "{cause}");
        }
        let newer = Prices::parse(r#"{"format_version": 2, "tiers": []}"#, Path::new("p.json"));
        assert!(matches!(newer, Err(PriceError::Newer { version: 2, .. })));
    }
}

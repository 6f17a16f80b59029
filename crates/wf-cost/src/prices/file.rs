//! The format of a price file.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::Deserialize;
use wf_core::usage::Batch;

const FORMAT_VERSION: u64 = 1;

/// Why a price file cannot be used.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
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
pub(super) struct PriceFile {
    #[serde(rename = "format_version")]
    _version: std::num::NonZeroU64,
    pub as_of: Option<String>,
    #[serde(default)]
    pub sources: Vec<String>,
    pub fast_multiplier: Option<Decimal>,
    pub regional_multiplier: Option<Decimal>,
    pub government_multiplier: Option<Decimal>,
    pub models: Vec<Entry>,
}

/// In dollars for a million tokens.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub ids: Vec<String>,
    pub input: Decimal,
    pub output: Decimal,
    pub cache_write_5m: Decimal,
    pub cache_write_1h: Decimal,
    pub cache_read: Decimal,
    pub long_prompt: Option<LongPrompt>,
    pub regional_multiplier: Option<Decimal>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LongPrompt {
    pub over_tokens: u64,
    pub multiplier: Decimal,
}

/// In millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Decimal(pub u64);

impl Decimal {
    pub const ONE: Self = Self(1_000_000);
}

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

impl PriceFile {
    pub fn parse(text: &str, path: &Path) -> Result<Self, PriceError> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }

        let invalid = |cause: &dyn ToString| PriceError::Invalid { path: path.to_owned(), cause: cause.to_string() };
        let version = serde_json::from_str::<Versioned>(text).map_err(|error| invalid(&error))?.format_version;
        if version > FORMAT_VERSION {
            return Err(PriceError::Newer { path: path.to_owned(), version });
        }
        let file: Self = serde_json::from_str(text).map_err(|error| invalid(&error))?;
        let mut seen = FxHashSet::default();
        for entry in &file.models {
            if let Some(id) = entry.ids.iter().find(|id| !seen.insert(id.to_ascii_lowercase())) {
                return Err(invalid(&format!("{id} is listed twice")));
            }
            if entry.long_prompt.is_some_and(|long| long.over_tokens % Batch::PROMPT_STEP != 0) {
                return Err(invalid(&format!("over_tokens must be a multiple of {}", Batch::PROMPT_STEP)));
            }
        }
        Ok(file)
    }
}

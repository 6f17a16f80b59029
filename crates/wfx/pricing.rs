//! Arguments about money that several commands share.

use std::path::{Path, PathBuf};

use wf_answers::SpendingLimits;
use wf_check::count::Assumption;
use wf_cost::{Prices, Usd};

use crate::error::{CommandError, Result};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Money")]
pub struct PriceOptions {
    /// Use the prices in this file for the models that it names
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
}

impl PriceOptions {
    pub fn file(&self) -> Option<&Path> {
        self.prices.as_deref()
    }

    pub fn read(&self) -> Result<Prices> {
        let read = self.prices.as_deref().map(Prices::read).transpose();
        let hint = "docs/cost.md in wfx's repository describes the format.";
        Ok(read.map_err(|error| CommandError::new(error).hint(hint))?.unwrap_or_else(Prices::builtin))
    }
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Money")]
pub struct Gates {
    /// Exit with 1 if, and only if, the whole next launch may cost more dollars than this, by its estimate, or cannot
    /// be counted or priced. This stops no run: max_usd in .claude/wfx.toml does
    #[arg(long, value_name = "USD")]
    max_usd: Option<Usd>,
    /// The same for tokens, such as 500000, 500k or 1.5M
    #[arg(long, value_name = "N", value_parser = token_count)]
    max_tokens: Option<u64>,
    /// Take a list in every answer to have this size, such as findings=15, or a loop this many rounds; may be repeated
    #[arg(long, value_name = "NAME=N")]
    pub assume: Vec<Assumption>,
}

impl Gates {
    pub fn limits(&self) -> SpendingLimits {
        SpendingLimits { max_tokens: self.max_tokens, max_usd: self.max_usd }
    }
}

pub fn token_count(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let units = [('k', 1e3), ('m', 1e6), ('b', 1e9)];
    let scaled = units.into_iter().find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)));
    let (number, unit) = scaled.unwrap_or((&text, 1.0));
    // A point with no unit may have been meant to part thousands.
    let count = number.parse::<f64>().ok().filter(|count| *count >= 0.0 && (scaled.is_some() || !text.contains('.')));
    count.map(|count| (count * unit).round() as u64).ok_or("expected a number of tokens, such as 500000, 500k or 1.5M")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_count_of_tokens_is_read_as_it_is_printed() {
        let counts = ["436799", "62k", "1.1M", "2_000", "500.000", "1,5M", "-1", "nan"].map(super::token_count);
        let expected = [Some(436_799), Some(62_000), Some(1_100_000), Some(2_000), None, None, None, None];
        assert_eq!(counts.map(Result::ok), expected);
    }
}

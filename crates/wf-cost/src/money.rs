//! Dollars as whole numbers, so that a total does not depend on the order of its parts.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const PER_DOLLAR: u128 = 1_000_000_000_000;

/// In 10⁻¹² dollars: one token, at a millionth of a dollar for a million.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(pub(crate) u128);

impl Usd {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// That many hundredths of a dollar.
    pub const fn cents(cents: u64) -> Self {
        Self(cents as u128 * (PER_DOLLAR / 100))
    }

    /// For charts and JSON. Add first and convert last.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / PER_DOLLAR as f64
    }

    /// Zero if `other` is more.
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    pub(crate) fn scaled(self, times: u64, over: u64) -> Self {
        Self(self.0.saturating_mul(times.into()) / u128::from(over))
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// To the cent. Less than a cent gets four places, so that it does not look free.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded = |parts: u128| self.0.saturating_add(PER_DOLLAR / parts / 2) / (PER_DOLLAR / parts);
        match rounded(10_000) {
            small @ 0..100 if self.0 > 0 => write!(f, "$0.{:04}", small.max(1)),
            _ => write!(f, "${}.{:02}", rounded(100) / 100, rounded(100) % 100),
        }
    }
}

impl FromStr for Usd {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().trim_start_matches('$');
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_number = number.contains(|c: char| c.is_ascii_digit()) && fraction.len() <= 12;
        let amount = format!("{whole}{fraction:0<12}").parse().ok().filter(|_| is_number);
        amount.map(Self).ok_or("expected dollars, such as 2.50")
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.to_f64())
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        format!("{:.12}", f64::deserialize(deserializer)?).parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_dimes_add_up_exactly() {
        let dime: Usd = "$.1".parse().unwrap();
        assert_eq!(std::iter::repeat_n(dime, 1_000_000).fold(Usd::ZERO, Add::add), Usd::cents(10_000_000));
    }

    #[test]
    fn amounts_round_half_up_and_never_to_nothing() {
        let shown = ["0", "0.00000001", "0.0042", "0.00996", "1.005", "1234.5"];
        let shown = shown.map(|text| text.parse::<Usd>().unwrap().to_string());
        assert_eq!(shown, ["$0.00", "$0.0001", "$0.0042", "$0.01", "$1.01", "$1234.50"]);
    }

    #[test]
    fn what_is_not_plainly_an_amount_is_refused() {
        for text in ["", ".", "-1", "1,50", "1.2.3", "NaN", "1e3", "0.0000000000001"] {
            assert!(text.parse::<Usd>().is_err(), "{text}");
        }
    }
}

//! What the user overrules, and which calls they mean.

use std::fmt;
use std::str::FromStr;

use wf_core::Json;

use wf_diff::by_hand::label_matches;

#[derive(Clone, Debug, Default)]
pub struct Wishes {
    /// Reuse these calls' results although they are stale.
    pub keep: Vec<Selector>,
    /// Run these calls again although their results are good. This wins over `keep`.
    pub rerun: Vec<Selector>,
    /// Give these calls these results. This wins over both.
    pub supply: Vec<Supplied>,
    /// Keep each `null` that the run went on with.
    pub accept_failures: bool,
}

/// A label. `*` in it stands for any text, and `#2` after it picks the second call with that label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector(String);

/// `LABEL=JSON`.
#[derive(Clone, Debug)]
pub struct Supplied {
    pub calls: Selector,
    pub result: Json,
}

/// How a selector names a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Naming {
    ByPattern,
    Exactly,
}

impl Selector {
    /// `nth` counts, from 1, the calls with this label.
    pub(super) fn names(&self, label: &str, nth: usize) -> Option<Naming> {
        let numbered = self.0.rsplit_once('#').is_some_and(|(name, number)| name == label && number.parse() == Ok(nth));
        if self.0 == label || numbered {
            return Some(Naming::Exactly);
        }
        label_matches(&self.0, label).then_some(Naming::ByPattern)
    }
}

impl From<&str> for Selector {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, thiserror::Error)]
#[error(r#"expected LABEL=JSON; text needs its quotes, as in 'summary="All clear."'"#)]
pub struct NotLabelAndJson;

impl FromStr for Supplied {
    type Err = NotLabelAndJson;

    /// Both parts may hold `=`, so the label ends at the first one that JSON follows.
    fn from_str(text: &str) -> Result<Self, NotLabelAndJson> {
        let split = |(at, _)| Some(Self { calls: text[..at].into(), result: text[at + 1..].parse().ok()? });
        text.match_indices('=').find_map(split).ok_or(NotLabelAndJson)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_takes_a_label_a_pattern_or_a_number() {
        let names = |selector: &str, label, nth| Selector::from(selector).names(label, nth);
        assert_eq!(names("vote", "vote", 3), Some(Naming::Exactly));
        assert_eq!([2, 3].map(|nth| names("vote#2", "vote", nth)), [Some(Naming::Exactly), None]);
        assert_eq!(names("fix #12", "fix #12", 1), Some(Naming::Exactly));
        assert_eq!(names("r*:*.rs", "review:src/a.rs", 1), Some(Naming::ByPattern));
        assert_eq!([names("vote", "votes", 1), names("ab*ba", "aba", 1), names("*x*y*", "yx", 1)], [None; 3]);
    }

    #[test]
    fn a_label_and_a_result_may_both_hold_an_equals_sign() {
        let supplied: Supplied = r#"n=1="a=b""#.parse().unwrap();
        assert_eq!((&*supplied.calls.0, supplied.result.text()), ("n=1", r#""a=b""#));
        assert!("summary=All clear.".parse::<Supplied>().is_err());
    }
}

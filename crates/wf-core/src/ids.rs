//! A type for each kind of id, and for time on a launch's clock.

use std::fmt;
use std::ops::{Add, Sub};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

macro_rules! ordinal {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(std::num::NonZeroUsize);

        impl $name {
            pub const FIRST: Self = Self::at(0);

            /// The one at this offset in a list.
            pub const fn at(offset: usize) -> Self {
                Self(std::num::NonZeroUsize::MIN.saturating_add(offset))
            }

            pub const fn offset(self) -> usize {
                self.0.get() - 1
            }

            pub fn previous(self) -> Option<Self> {
                self.offset().checked_sub(1).map(Self::at)
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

text_id! {
    /// A run's id, such as `wf_8f5c6877-5fd`.
    RunId
}
text_id! {
    /// A Claude Code session's id. A journal is only reachable from its own session.
    SessionId
}
text_id! {
    /// One paid attempt at a call.
    AgentId
}
ordinal! {
    /// A call's place in the order that a launch made them, from 1.
    CallIndex
}
ordinal! {
    /// A launch's place in its run, from 1.
    LaunchNumber
}

impl AgentId {
    /// `None` for an id that would lead out of the transcript's folder.
    pub(crate) fn transcript_name(&self) -> Option<String> {
        (!self.0.contains(['/', '\\'])).then(|| format!("agent-{self}.jsonl"))
    }
}

/// A duration, or a time since the launch began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Millis(pub u64);

impl Millis {
    /// Zero if `to` is the earlier one.
    pub fn between(from: Timestamp, to: Timestamp) -> Self {
        Self(u64::try_from(to.as_millisecond() - from.as_millisecond()).unwrap_or(0))
    }
}

impl Add for Millis {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::iter::Sum for Millis {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self(0), Add::add)
    }
}

impl Sub for Millis {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

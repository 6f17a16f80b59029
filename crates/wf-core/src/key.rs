//! The client's chained keys, and an identity for a call that does not depend on its position.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_128;

use crate::{AgentId, Json};

const PREFIX: &str = "v2:";

/// A SHA-256, written as lowercase hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash([u8; 32]);

impl Hash {
    /// Of `first` and then each of `rest` after a NUL.
    fn of<'a>(first: Link, rest: impl IntoIterator<Item = Part<'a>>) -> Self {
        let mut hasher = Sha256::new();
        first.feed(&mut hasher);
        for part in rest {
            hasher.update([0]);
            match part {
                Part::Text(text) => hasher.update(text),
                Part::Link(link) => link.feed(&mut hasher),
                Part::Position(position) => {
                    ["slot:", itoa::Buffer::new().format(position)].into_iter().for_each(|text| hasher.update(text))
                }
            }
        }
        Self(hasher.finalize().into())
    }

    /// What a journal's `launched` row holds for this script and args.
    pub fn of_input(script: &str, args: Option<&Json>) -> Self {
        let args = args.map_or_else(|| "null".to_owned(), Json::as_javascript_writes_it);
        Self(Sha256::digest(format!("[{},{args}]", Value::from(script))).into())
    }

    fn with_hex<T>(&self, then: impl FnOnce(&str) -> T) -> T {
        then(faster_hex::hex_encode(&self.0, &mut [0; 64]).expect("two digits a byte"))
    }
}

enum Part<'a> {
    Text(&'a str),
    Link(Link),
    /// Of a lane in its fan-out, which the client spells `slot:N`.
    Position(usize),
}

/// What a journal files a result under.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Hash);

impl Key {
    /// The key of a call that is made where the chain stands at `prev`.
    pub fn new(prev: Link, prompt: &str, options: &Options) -> Self {
        Self(Hash::of(prev, [Part::Text(prompt), Part::Text(options.text())]))
    }
}

/// Where a chain stands: what the next key is hashed from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Link {
    /// Nothing has been hashed yet.
    #[default]
    Start,
    /// After the call with this key.
    Key(Key),
    /// After a fork, a join or a replaced result, or at the start of a lane.
    Mark(Hash),
}

/// The two functions that make lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FanOutKind {
    /// `parallel()`.
    Parallel,
    /// `pipeline()`.
    Pipeline,
}

impl FanOutKind {
    /// The function's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Parallel => "parallel",
            Self::Pipeline => "pipeline",
        }
    }
}

impl Link {
    /// Where the parent lane stands once a fan-out has begun.
    pub(crate) fn fork(self, kind: FanOutKind) -> Self {
        Self::Mark(Hash::of(self, [kind.name(), "fork"].map(Part::Text)))
    }

    /// Where the lane at this position of a fan-out starts.
    pub fn lane(self, kind: FanOutKind, position: usize) -> Self {
        Self::Mark(Hash::of(self, [Part::Text(kind.name()), Part::Position(position)]))
    }

    /// Where the parent lane stands once the fan-out's lanes have ended at `ends`.
    pub fn join(self, kind: FanOutKind, ends: impl IntoIterator<Item = Self>) -> Self {
        let parts = [kind.name(), "join"].map(Part::Text).into_iter().chain(ends.into_iter().map(Part::Link));
        Self::Mark(Hash::of(self, parts))
    }

    /// After a result that took the place of an earlier result or failure under the same key.
    pub fn replaced(key: Key, agent: &AgentId) -> Self {
        Self::Mark(Hash::of(key.into(), ["replaced", agent.as_str()].map(Part::Text)))
    }

    fn feed(self, hasher: &mut Sha256) {
        match self {
            Self::Start => {}
            Self::Key(Key(hash)) => {
                hasher.update(PREFIX);
                hash.with_hex(|hex| hasher.update(hex));
            }
            Self::Mark(hash) => hash.with_hex(|hex| hasher.update(hex)),
        }
    }
}

impl From<Key> for Link {
    fn from(key: Key) -> Self {
        Self::Key(key)
    }
}

/// A call's keyed options, as the JSON text that is hashed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options(Arc<str>);

impl Options {
    /// `text` must be in the client's form already: compact, with sorted keys.
    pub fn from_canonical(text: &str) -> Self {
        Self(text.into())
    }

    /// As it is hashed.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// As a tree, for looking inside it.
    pub fn to_value(&self) -> Value {
        self.0.parse::<Json>().map_or(Value::Null, |json| json.to_value())
    }

    /// The `schema` option.
    pub fn schema(&self) -> Option<Value> {
        self.to_value().get_mut("schema").map(Value::take).filter(|schema| !schema.is_null())
    }

    /// The `model` option.
    pub fn model(&self) -> Option<String> {
        self.0.contains("\"model\":").then(|| self.to_value())?.get("model")?.as_str().map(str::to_owned)
    }

    /// The `agentType` option.
    pub fn agent_type(&self) -> Option<String> {
        self.0.contains("\"agentType\":").then(|| self.to_value())?.get("agentType")?.as_str().map(str::to_owned)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::from_canonical("{}")
    }
}

/// Equal for two calls with the same prompt and keyed options, wherever they stand. It is quick to work out, and only
/// for use in memory: what is stored has a [`digest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity([u128; 2]);

impl Identity {
    /// Of a call with this prompt and these options.
    pub fn new(prompt: &str, options: &Options) -> Self {
        Self([prompt, options.text()].map(|text| XxHash3_128::oneshot(text.as_bytes())))
    }
}

/// A BLAKE3 of a prompt and its keyed options, in hex. It is the same in every release.
pub fn digest(prompt: &str, options: &Options) -> String {
    // Options come first: JSON holds no NUL, so the two parts cannot run into each other.
    blake3::Hasher::new()
        .update(options.text().as_bytes())
        .update(&[0])
        .update(prompt.as_bytes())
        .finalize()
        .to_string()
}

/// Text that does not read as a key or a hash.
#[derive(Debug, thiserror::Error)]
#[error("not a key in the {PREFIX} form that wfx knows")]
pub struct UnknownKeyForm;

impl FromStr for Hash {
    type Err = UnknownKeyForm;

    fn from_str(hex: &str) -> Result<Self, UnknownKeyForm> {
        let mut bytes = [0; 32];
        let decoded = hex.len() == 64 && faster_hex::hex_decode(hex.as_bytes(), &mut bytes).is_ok();
        decoded.then_some(Self(bytes)).ok_or(UnknownKeyForm)
    }
}

impl FromStr for Key {
    type Err = UnknownKeyForm;

    fn from_str(text: &str) -> Result<Self, UnknownKeyForm> {
        text.strip_prefix(PREFIX).ok_or(UnknownKeyForm)?.parse().map(Self)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_hex(|hex| f.write_str(hex))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", self.0)
    }
}

macro_rules! written_as_text {
    ($($name:ident),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

written_as_text!(Hash, Key);

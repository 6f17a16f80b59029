//! JSON as JavaScript writes it, which Rust's strings and numbers cannot always hold.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::{self, Deserialize, Deserializer};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, Result};

/// A JSON value kept as its text, so that key order, number spelling and lone surrogates survive.
#[derive(Clone, Debug)]
pub struct Json(Arc<RawValue>);

impl Json {
    /// `null`.
    pub fn null() -> Self {
        Self::of(&Value::Null)
    }

    /// Written compactly.
    pub fn of(value: &Value) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("a JSON value serializes").into())
    }

    /// Reads a file that holds one value, such as saved args.
    pub fn read(path: &Path) -> Result<Self> {
        crate::files::read_text(path)?.parse().map_err(|source| Error::Json { path: path.to_owned(), source })
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// Whether it is `null`.
    pub fn is_null(&self) -> bool {
        self.text() == "null"
    }

    /// The string that this value is, if it is one.
    pub fn as_string(&self) -> Option<String> {
        self.text()
            .starts_with('"')
            .then(|| serde_json::from_str::<Text>(self.text()).ok())
            .flatten()
            .map(|text| text.0)
    }

    /// The object or array that this value holds as text, if it is such a string.
    pub fn in_string(&self) -> Option<Self> {
        self.as_string().filter(|text| text.trim_start().starts_with(['{', '[']))?.parse().ok()
    }

    /// The value as a tree, for looking inside it. Lone surrogates become U+FFFD.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.text())
            .or_else(|_| serde_json::from_str(&crate::restringify::restringify_well_formed(self.text())))
            .unwrap_or(Value::Null)
    }

    /// The text that `JSON.stringify` gives for this value.
    pub fn as_javascript_writes_it(&self) -> String {
        crate::restringify::restringify(self.text())
    }

    /// Whether a script could not tell the two apart. Key order counts; spacing and escapes do not.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other || self.as_javascript_writes_it() == other.as_javascript_writes_it()
    }

    /// For `deserialize_with`: keeps a field that is `null` apart from one that is absent.
    pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Self::deserialize(deserializer).map(Some)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Json {}

impl FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|raw| Self(raw.into()))
    }
}

/// A JSON string read the way keys hash it: each lone surrogate becomes one U+FFFD.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(pub String);

impl Text {
    /// From UTF-8 that may also encode surrogates, each as three bytes that begin with 0xED.
    pub(crate) fn from_wtf8(bytes: &[u8]) -> Self {
        Self(Self::well_formed(bytes).into_owned())
    }

    /// The same, with no copy unless it is needed.
    pub(crate) fn well_formed(bytes: &[u8]) -> Cow<'_, str> {
        if let Ok(text) = str::from_utf8(bytes) {
            return Cow::Borrowed(text);
        }
        let pieces =
            bytes.utf8_chunks().map(|chunk| [chunk.valid(), if chunk.invalid() == [0xED] { "\u{FFFD}" } else { "" }]);
        Cow::Owned(pieces.flatten().collect())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;

        impl de::Visitor<'_> for Bytes {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text::from_wtf8(bytes))
            }
        }

        deserializer.deserialize_bytes(Bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_surrogate_reads_as_one_replacement_character() {
        let json: Json = r#""cut \ud83d here \ud83d\ude00""#.parse().unwrap();
        assert_eq!(json.as_string().unwrap(), "cut \u{FFFD} here 😀");
        let nested: Json = r#"{"a\ud83d": ["\ude00", "\\ud83d"]}"#.parse().unwrap();
        assert_eq!(nested.to_value(), serde_json::json!({"a\u{FFFD}": ["\u{FFFD}", "\\ud83d"]}));
    }

    #[test]
    fn sameness_ignores_spelling_but_not_key_order() {
        let json = |text: &str| text.parse::<Json>().unwrap();
        assert!(json(r#"{"a": 1.0, "b": "\u00e9"}"#).is_same_as(&json(r#"{"a":1,"b":"é"}"#)));
        assert!(!json(r#"{"a":1,"b":2}"#).is_same_as(&json(r#"{"b":2,"a":1}"#)));
    }
}

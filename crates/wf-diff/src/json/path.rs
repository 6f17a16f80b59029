//! The way to a value inside JSON, written as in JavaScript: `revisions[0].note`.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Assignment;

/// The most steps that a path may have.
pub(super) const MAX_DEPTH: usize = 128;

/// One step into a JSON value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A field of an object.
    Key(String),
    /// An item of an array, from 0.
    Index(usize),
    /// `[]`: after an array's last item.
    End,
}

/// Empty for the whole value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JsonPath(pub Vec<Step>);

impl JsonPath {
    /// This path, one step longer.
    pub fn then(&self, step: Step) -> Self {
        Self([&self.0[..], &[step]].concat())
    }

    /// Such as `args.post`, for a `root` of `args`.
    pub fn under(&self, root: &str) -> String {
        let mut text = root.to_owned();
        for step in &self.0 {
            text += &match step {
                Step::Key(key) if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || "_$-".contains(c)) => {
                    format!("[{}]", Value::from(key.as_str()))
                }
                Step::Key(key) if text.is_empty() => key.clone(),
                Step::Key(key) => format!(".{key}"),
                Step::Index(index) => format!("[{index}]"),
                Step::End => "[]".into(),
            };
        }
        text
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.under(""))
    }
}

impl Serialize for JsonPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Why text does not read as `PATH=JSON`.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum BadAssignment {
    #[error(r#"expected PATH=JSON, such as approved=true, 'notes[0].text="shorter"' or 'answers[]="yes"'"#)]
    Form,
    #[error("the path has more than {MAX_DEPTH} steps")]
    TooDeep,
    #[error(
        "the value is not JSON ({source}); text needs double quotes that the shell leaves in, as in '{path}=\"text\"'"
    )]
    Value { path: JsonPath, source: serde_json::Error },
}

impl FromStr for Assignment {
    type Err = BadAssignment;

    fn from_str(text: &str) -> Result<Self, BadAssignment> {
        let (mut path, mut rest) = (JsonPath::default(), text.trim_start());
        while !rest.starts_with('=') || path.0.is_empty() {
            let (step, after) = first_step(rest, path.0.is_empty()).ok_or(BadAssignment::Form)?;
            path.0.push(step);
            rest = after.trim_start();
        }
        if path.0.len() > MAX_DEPTH {
            return Err(BadAssignment::TooDeep);
        }
        match rest[1..].parse() {
            Ok(value) => Ok(Self { path, value }),
            Err(source) => Err(BadAssignment::Value { path, source }),
        }
    }
}

fn first_step(text: &str, is_first: bool) -> Option<(Step, &str)> {
    let Some(inside) = text.strip_prefix('[') else {
        let text = text.strip_prefix('.').or(is_first.then_some(text))?;
        let (key, rest) = text.split_at(text.find(['.', '[', '='])?);
        return (!key.trim().is_empty()).then(|| (Step::Key(key.trim().into()), rest));
    };
    if inside.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(inside).into_iter();
        let key = strings.next()?.ok()?;
        return Some((Step::Key(key), inside[strings.byte_offset()..].strip_prefix(']')?));
    }
    let (index, rest) = inside.split_once(']')?;
    Some((if index.is_empty() { Step::End } else { Step::Index(index.parse().ok()?) }, rest))
}

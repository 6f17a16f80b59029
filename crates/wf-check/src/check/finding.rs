//! What a check finds, and where.

use std::fmt;
use std::ops::Range;

use serde::{Serialize, Serializer};
use wf_core::{Call, Script};

/// A kind of fault. `docs/check.md` says what each finds and what it leaves alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    /// The client would not start the script.
    LaunchRefused,
    /// It uses a name that the sandbox lacks.
    MissingGlobal,
    /// It throws whatever its agents answer.
    AlwaysFails,
    /// It makes more calls than the client allows.
    CallCap,
    /// A loop goes on for as long as the answers say.
    UnboundedLoop,
    /// When agents fail, the result reads as that of a run in which they found nothing.
    SilentFailure,
    /// A resume misses because calls finished in another order.
    OrderDependent,
    /// Answering a gate runs finished calls again.
    GateBreaksPrefix,
    /// It throws when an agent fails or leaves out an optional field.
    NullCrash,
    /// A value reaches a prompt as `undefined` or the like.
    BadPrompt,
    /// Its calls depend on the tokens spent, which differ on a resume.
    BudgetDependent,
    /// An answer decides how many calls are made, and nothing limits it.
    UnboundedFanOut,
    /// The client rejects a schema.
    BadSchema,
    /// It sets an option that has no effect.
    IgnoredOption,
    /// It names an agent type that is not defined.
    UnknownAgentType,
}

impl Rule {
    /// As in the output, and in `// wfx-ignore`.
    pub fn name(self) -> &'static str {
        match self {
            Self::LaunchRefused => "launch-refused",
            Self::MissingGlobal => "missing-global",
            Self::AlwaysFails => "always-fails",
            Self::CallCap => "call-cap",
            Self::UnboundedLoop => "unbounded-loop",
            Self::SilentFailure => "silent-failure",
            Self::OrderDependent => "order-dependent",
            Self::GateBreaksPrefix => "gate-breaks-prefix",
            Self::NullCrash => "null-crash",
            Self::BadPrompt => "bad-prompt",
            Self::BudgetDependent => "budget-dependent",
            Self::UnboundedFanOut => "unbounded-fan-out",
            Self::BadSchema => "bad-schema",
            Self::IgnoredOption => "ignored-option",
            Self::UnknownAgentType => "unknown-agent-type",
        }
    }
}

/// How much a finding matters, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// It loses money or work, or gives a wrong result.
    Error,
    /// It is true, but may be the design or cost nothing.
    Warning,
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Stands for one set of made-up answers, and every choice that is made with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Seed(pub u64);

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Part of one line of the checked script or of a child.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The script that it is in.
    pub script: Script,
    /// From 1.
    pub line: u32,
    /// Bytes of the script's text.
    pub span: Range<usize>,
}

impl Place {
    /// Only the first line of `span` is kept.
    pub(super) fn new(script: &Script, span: Range<usize>) -> Self {
        let text = script.text();
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let first_line = text[start..text.floor_char_boundary(span.end).max(start)].lines().next().unwrap_or_default();
        Self { script: script.clone(), line: script.line_of(start), span: start..start + first_line.trim_end().len() }
    }

    /// The line without its indent.
    pub(super) fn of_line(script: &Script, line: u32) -> Self {
        let mut lines = script.text().split_inclusive('\n');
        let start: usize = lines.by_ref().take(line.saturating_sub(1) as usize).map(str::len).sum();
        let own = lines.next().unwrap_or_default();
        let indent = own.trim_end().len() - own.trim().len();
        Self::new(script, start + indent..start + own.len())
    }

    /// The script's path as it was given.
    pub fn file(&self) -> String {
        self.script.path().map_or_else(|| self.script.file_name().into(), |path| path.display().to_string())
    }

    /// In characters, from 1.
    pub fn column(&self) -> usize {
        self.script.text()[..self.span.start].chars().rev().take_while(|c| *c != '\n').count() + 1
    }

    /// The whole line.
    pub fn source_line(&self) -> &str {
        self.script.text().lines().nth(self.line as usize - 1).unwrap_or_default()
    }

    /// Such as `workflow.js:9`.
    pub fn short(&self) -> String {
        format!("{}:{}", self.script.file_name(), self.line)
    }

    pub(super) fn is_on_line_of(&self, other: &Self) -> bool {
        self.line == other.line && self.script == other.script
    }

    pub(super) fn text(&self) -> &str {
        &self.script.text()[self.span.clone()]
    }
}

/// As its file, line and column.
impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "file": self.file(), "line": self.line, "column": self.column() }).serialize(serializer)
    }
}

/// One fault, with every place where it shows.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its kind.
    pub rule: Rule,
    /// How much it matters.
    pub level: Level,
    /// What goes wrong, and when.
    pub message: String,
    /// Where it first shows.
    pub place: Place,
    /// Other places that play a part, each with a few words on which.
    pub related: Vec<(Place, String)>,
    /// What to do about it.
    pub fix: String,
    /// `None` if reading the script is enough to find it.
    pub seed: Option<Seed>,
    /// For `unbounded-fan-out`.
    pub samples: Vec<Sample>,
    /// For `null-crash`: the `model` option of each call that had finished.
    pub spent: Option<Vec<Option<String>>>,
    /// Findings of one rule that have the same are reported as one.
    pub(super) cause: Option<String>,
}

/// How many calls a launch makes when a list has this many items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sample {
    /// In each answer of the list's call site.
    pub items: u64,
    /// In the whole launch.
    pub calls: usize,
}

impl Finding {
    pub(super) fn new(rule: Rule, place: Place, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            rule,
            level: Level::Error,
            message: message.into(),
            place,
            related: Vec::new(),
            fix: fix.into(),
            seed: None,
            samples: Vec::new(),
            spent: None,
            cause: None,
        }
    }

    pub(super) fn seeded(self, seed: Seed) -> Self {
        Self { seed: Some(seed), ..self }
    }

    pub(super) fn at_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub(super) fn caused_by(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// Nothing is added for a line that is shown already.
    pub(super) fn also(mut self, place: Place, part: impl Into<String>) -> Self {
        if !place.is_on_line_of(&self.place) && !self.related.iter().any(|(other, _)| place.is_on_line_of(other)) {
            self.related.push((place, part.into()));
        }
        self
    }
}

/// Such as `call 3 "draft:a"`.
pub(super) fn title(call: &Call) -> String {
    format!("call {} \"{}\"", call.index, clipped(&call.label, 40))
}

pub(super) fn clipped(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", text[..end].trim_end()))
}

/// Such as `1 finished call` or `3 finished calls`.
pub(super) fn finished_calls(count: usize) -> String {
    format!("{count} finished call{}", if count == 1 { "" } else { "s" })
}

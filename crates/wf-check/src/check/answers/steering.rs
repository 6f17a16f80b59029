//! What sets the made-up answers and args of one run apart from those that chance would give.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHasher};
use serde_json::Value;
use wf_core::Call;
use wf_core::engine::Lean;

use crate::Failure;

/// The calls of one `agent()` line whose options have the same fields. The values may differ, since a script can put
/// an earlier answer into a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite(u64);

/// Calls that ask the same thing of different items: one call site, and one first word in the label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub site: CallSite,
    word: u64,
}

impl Question {
    pub fn of(call: &Call) -> Self {
        let first_word = call.label.split(|c: char| !c.is_alphabetic()).next();
        Self { site: CallSite(hash((call.site, option_names(call)))), word: hash(first_word) }
    }
}

/// A hash of the field names in a call's options and schema.
pub fn option_names(call: &Call) -> u64 {
    let (text, mut hasher) = (call.options.text(), FxHasher::default());
    for (colon, _) in text.match_indices(':') {
        if let Some(before) = text[..colon].strip_suffix('"') {
            before.rsplit('"').next().hash(&mut hasher);
        }
    }
    hasher.finish()
}

pub fn hash(value: impl Hash) -> u64 {
    fastrand::Rng::with_seed(FxBuildHasher.hash_one(value)).u64(..)
}

/// Where a made-up value enters the script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Args,
    Site(CallSite),
    Question(Question),
}

impl Source {
    pub fn covers(self, other: Self) -> bool {
        self == other || self == other.widened()
    }

    /// The whole call site of a question.
    pub fn widened(self) -> Self {
        match self {
            Self::Question(question) => Self::Site(question.site),
            other => other,
        }
    }
}

/// One step into a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Field(String),
    /// Every item of a list.
    Item,
    /// The JSON inside a text.
    Parsed,
}

/// The same part of every value from one source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spot {
    pub source: Source,
    pub path: Vec<Part>,
}

impl Spot {
    pub fn then(&self, part: Part) -> Self {
        let mut inner = self.clone();
        inner.path.push(part);
        inner
    }

    pub fn widened(&self) -> Self {
        Self { source: self.source.widened(), path: self.path.clone() }
    }

    /// The name of the innermost field.
    pub fn field(&self) -> Option<&str> {
        self.path.iter().rev().find_map(|part| if let Part::Field(name) = part { Some(&**name) } else { None })
    }

    /// Such as `findings[].files`, or nothing for a whole answer.
    pub fn name(&self) -> String {
        let mut name = String::new();
        for part in &self.path {
            match part {
                Part::Field(field) => name.extend([".", field]),
                Part::Item => name += "[]",
                Part::Parsed => {}
            }
        }
        name.trim_start_matches('.').into()
    }
}

/// What a spot is made to hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    /// These in turn. [`FRESH`](super::FRESH) in a text stands for a new made-up word.
    Values(Vec<Value>),
    /// The texts that another spot was given, as when an agent repeats the ids in its prompt.
    Echo(Spot),
    /// Whole numbers, from this one up.
    Counting(i64),
    /// The items of a list, the entries of a map, the lines of a text, or a number itself.
    Size(u64),
    Absent,
}

/// How an agent answers, in place of what the style and the choices would make it say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Manner {
    /// With lists of this many items, or else of the usual length.
    Leans(Lean, Option<u64>),
    Fails(Failure),
}

/// The answers to a question take on a manner once it was asked `after` times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Overrule {
    pub question: Question,
    pub after: u32,
    pub manner: Manner,
}

/// When the answers to a question run dry: lists are then empty and the rest varies, so that every kind of loop ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stamina {
    /// After as many answers as the style says.
    #[default]
    Usual,
    /// After it was asked at this many different times.
    Rounds(u32),
    Endless,
}

#[derive(Clone, Debug, Default)]
pub struct Steering {
    /// Seeds all that is left to chance. Style 0 leans high and style 1 low; odd ones turn on every switch in made-up args.
    pub style: u64,
    /// Outermost first.
    choices: Vec<(Spot, Choice)>,
    /// Of those that apply to a call, the last one counts.
    pub overrules: Vec<Overrule>,
    pub stamina: Stamina,
    /// Calls with the same schema get the same answer.
    pub answers_are_equal: bool,
    /// `budget.total`, in place of the one that the check was given.
    pub budget: Option<u64>,
}

impl Steering {
    pub fn of_style(style: u64) -> Self {
        Self { style, ..Self::default() }
    }

    /// Its choices about args were made for one setting of the switches, which the new style keeps.
    pub fn in_style(&self, style: u64) -> Self {
        Self { style: style.wrapping_mul(2) + self.style % 2, ..self.clone() }
    }

    /// It has nothing but a style.
    pub fn is_plain(&self) -> bool {
        self.choices.is_empty()
            && self.overrules.is_empty()
            && self.stamina == Stamina::Usual
            && !self.answers_are_equal
    }

    pub fn choices(&self) -> &[(Spot, Choice)] {
        &self.choices
    }

    /// A size replaces an earlier size, and any other choice an earlier one that is no size.
    pub fn choose(&mut self, spot: Spot, choice: Choice) {
        let is_size = |choice: &Choice| matches!(choice, Choice::Size(_));
        self.choices.retain(|(old, was)| {
            !(old.path == spot.path && spot.source.covers(old.source) && is_size(was) == is_size(&choice))
        });
        self.choices.push((spot, choice));
        self.choices.sort_by_key(|(spot, choice)| (spot.path.len(), is_size(choice)));
    }

    pub fn overruled(&self, overrules: impl IntoIterator<Item = Overrule>) -> Self {
        let mut steering = self.clone();
        steering.overrules.extend(overrules);
        steering
    }

    pub fn lasting(&self, stamina: Stamina) -> Self {
        Self { stamina, ..self.clone() }
    }

    /// Every agent succeeds, and the budget is the one that the check was given.
    pub fn is_untroubled(&self) -> bool {
        self.budget.is_none() && !self.overrules.iter().any(|it| matches!(it.manner, Manner::Fails(_)))
    }
}

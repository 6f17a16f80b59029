//! The small changes to a run's steering that a search tries.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use wf_core::{CallIndex, Trace};

use super::inventory::{Entry, Inventory};
use super::wishes::{Wish, wishes_of};
use crate::Failure;
use crate::check::answers::{Choice, Manner, Overrule, Part, Question, Source, Spot, Stamina, Steering};
use crate::check::source::{Event, Hints};

const MOST_MEMBERS: usize = 8;
/// Lengths of a list, besides those that the script compares it with.
const SIZES: [u64; 4] = [0, 1, 5, 12];
/// Budgets in output tokens: one that no run uses up, and one that soon runs low.
const BUDGETS: [u64; 2] = [100_000_000, 40_000];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Choose(Vec<(Spot, Choice)>),
    Fail(Question, Failure),
    Budget(u64),
    EqualAnswers,
    NeverDry,
}

/// Why a move is worth a run, the best reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The script cannot read a value without it.
    Repair,
    /// The script looked for this value.
    Wish,
    /// The script reads this field.
    Variation,
    /// It changes the whole run, or makes an agent fail.
    Circumstance,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub change: Change,
    pub reason: Reason,
    /// The field that it changes.
    pub field: Option<String>,
    /// The first call whose answer it changes.
    pub call: Option<CallIndex>,
}

impl Change {
    pub fn applied_to(&self, steering: &Steering) -> Steering {
        let mut steering = steering.clone();
        match self {
            Self::Choose(choices) => {
                choices.iter().for_each(|(spot, choice)| steering.choose(spot.clone(), choice.clone()))
            }
            Self::Fail(question, failure) => {
                steering.overrules.push(Overrule { question: *question, after: 0, manner: Manner::Fails(*failure) });
            }
            Self::Budget(total) => steering.budget = Some(*total),
            Self::EqualAnswers => steering.answers_are_equal = true,
            Self::NeverDry => steering.stamina = Stamina::Endless,
        }
        steering
    }
}

/// Changes to the made-up values of a watched run.
pub fn value_moves(inventory: &Inventory, events: &[Event], hints: &Hints) -> Vec<Move> {
    let mut askers = FxHashMap::<Source, FxHashSet<Source>>::default();
    let mut first_calls = FxHashMap::default();
    for Entry { spot, call, .. } in &inventory.entries {
        askers.entry(spot.source.widened()).or_default().insert(spot.source);
        first_calls.entry(spot.source).or_insert(*call);
    }
    let (mut moves, mut listed) = (Vec::new(), FxHashSet::default());
    let mut add = |choices: Vec<(Spot, Choice)>, reason: Reason| {
        let spot = choices[0].0.clone();
        let everywhere = choices.iter().map(|(spot, choice)| (spot.widened(), choice.clone())).collect();
        // A helper function asks many unlike questions from one line.
        let is_shared = askers[&spot.source.widened()].len() > 1;
        for choices in [Some(everywhere), is_shared.then_some(choices)].into_iter().flatten() {
            let change = Change::Choose(choices);
            if listed.insert(change.clone()) {
                moves.push(Move {
                    change,
                    reason,
                    field: spot.field().map(str::to_owned),
                    call: first_calls[&spot.source],
                });
            }
        }
    };
    let wishes = wishes_of(events, inventory, hints.parses_json);
    for together in repairs_by_answer(&wishes) {
        add(together, Reason::Repair);
    }
    for Wish { spot, choice, is_repair } in wishes {
        // An arg that is not there mostly has a default.
        let is_new_arg = spot.source == Source::Args && !inventory.entries.iter().any(|it| it.spot == spot);
        let reason = if is_repair && !is_new_arg { Reason::Repair } else { Reason::Wish };
        add(vec![(spot, choice)], reason);
    }
    for entry in inventory.entries.iter().filter(|it| it.spot.field().is_none_or(|name| hints.may_decide(name))) {
        for choice in variations(entry, events) {
            add(vec![(entry.spot.clone(), choice)], Reason::Variation);
        }
    }
    for alike in texts_side_by_side(inventory, hints) {
        add(alike, Reason::Variation);
    }
    moves
}

/// For each object with several free texts, one number for them all. A script may compare them, or parse them as versions.
fn texts_side_by_side(inventory: &Inventory, hints: &Hints) -> Vec<Vec<(Spot, Choice)>> {
    let is_read =
        |entry: &&Entry| entry.is_free_text() && entry.spot.field().is_some_and(|name| hints.may_decide(name));
    let texts: Vec<&Spot> = inventory.entries.iter().filter(is_read).map(|entry| &entry.spot).collect();
    let are_neighbours = |a: &&Spot, b: &&Spot| {
        a.source == b.source && a.source != Source::Args && a.path[..a.path.len() - 1] == b.path[..b.path.len() - 1]
    };
    let alike =
        |spots: &[&Spot]| spots.iter().map(|spot| ((*spot).clone(), Choice::Values(vec!["1".into()]))).collect();
    texts.chunk_by(are_neighbours).filter(|spots| spots.len() > 1).map(alike).collect()
}

/// All that each answer lacks, where that is more than one thing.
fn repairs_by_answer(wishes: &[Wish]) -> Vec<Vec<(Spot, Choice)>> {
    let mut groups: Vec<Vec<(Spot, Choice)>> = Vec::new();
    for Wish { spot, choice, .. } in wishes.iter().filter(|it| it.is_repair && it.spot.source != Source::Args) {
        match groups.iter_mut().find(|group| group[0].0.source == spot.source) {
            Some(group) => group.push((spot.clone(), choice.clone())),
            None => groups.push(vec![(spot.clone(), choice.clone())]),
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

fn variations(entry: &Entry, events: &[Event]) -> Vec<Choice> {
    let guide = entry.guide();
    let limits = limits_of(entry.spot.field(), events);
    let mut values: Vec<Value> = vec![Value::Null];
    let mut choices = Vec::new();
    match (&entry.value, guide.schema["enum"].as_array()) {
        (_, Some(members)) => {
            values = members.iter().take(MOST_MEMBERS).cloned().collect();
            choices.push(Choice::Values(members.clone()));
        }
        (Value::Bool(_), _) => {
            values.extend([true, false].map(Value::from));
            choices.extend([[true, false], [false, true]].map(|turns| Choice::Values(turns.map(Value::from).to_vec())));
        }
        (Value::Number(_), _) => {
            let ends = ["minimum", "maximum"].into_iter().filter_map(|keyword| guide.schema[keyword].as_f64());
            values.extend(ends.chain([0.0, 1.0, 100.0]).chain(limits).map(number));
            choices.extend([Choice::Counting(0), Choice::Counting(1)]);
        }
        (Value::Array(_), _) => {
            let sizes = limits.into_iter().filter(|size| (2.0..100.0).contains(size)).map(|size| size as u64);
            choices.extend(SIZES.into_iter().chain(sizes).map(Choice::Size));
        }
        (Value::String(_), _) if !entry.spot.path.is_empty() => values.push("".into()),
        _ => {}
    }
    if guide.is_open() {
        values.retain(|value| !value.is_null());
    }
    values.retain(|value| guide.allows(value));
    choices.splice(..0, values.into_iter().map(|value| Choice::Values(vec![value])));
    if entry.is_optional && matches!(entry.spot.path.last(), Some(Part::Field(_))) {
        choices.push(Choice::Absent);
    }
    choices
}

/// The numbers that the script compared a field with, and those beside them.
fn limits_of(field: Option<&str>, events: &[Event]) -> Vec<f64> {
    const MOST_LIMITS: usize = 4;
    let mut limits = Vec::new();
    for event in events {
        if let Event::Compared { left, right, names } = event
            && names.split(' ').any(|name| Some(name) == field)
        {
            for limit in [right, left].into_iter().filter_map(Value::as_f64) {
                if !limits.contains(&limit) && limits.len() < MOST_LIMITS {
                    limits.push(limit);
                }
            }
        }
    }
    limits.into_iter().flat_map(|limit| [limit, limit + 1.0, limit - 1.0]).collect()
}

fn number(value: f64) -> Value {
    if value.fract() == 0.0 { (value as i64).into() } else { value.into() }
}

/// Changes to how a run goes as a whole.
pub fn circumstances(trace: &Trace, reads_budget: bool) -> Vec<Move> {
    let of = |change, call| Move { change, reason: Reason::Circumstance, field: None, call };
    let mut moves = vec![of(Change::EqualAnswers, None), of(Change::NeverDry, None)];
    if reads_budget {
        moves.extend(BUDGETS.map(|total| of(Change::Budget(total), None)));
    }
    let mut asked = FxHashSet::default();
    for call in trace.live_calls().filter(|call| asked.insert(Question::of(call))) {
        moves.push(of(Change::Fail(Question::of(call), Failure::Skipped), Some(call.index)));
        if call.options.text().contains("\"schema\":") {
            moves.push(of(Change::Fail(Question::of(call), Failure::NoStructuredOutput), Some(call.index)));
        }
    }
    moves
}

//! Resumes of the new journal in which the live calls answer otherwise, or things happen in another order.

use serde_json::Value;
use wf_core::engine::{Agent, JournalCache, Lean, Moment, Reply, Schedule, Stub, Task};
use wf_core::files::journal::Row;
use wf_core::history::Inputs;
use wf_core::trace::{Basis, Thrown};
use wf_core::{Call, History, Json, Millis, Outcome, Trace};

/// How the live calls of a trial answer.
#[derive(Clone, Copy, Debug)]
pub(super) enum Answers {
    /// As they did before, or as the plan guesses.
    AsPlanned,
    /// The same in other words.
    Reworded,
    /// The first to run use other words, and the rest answer as before.
    FirstReworded,
    /// Made from their schemas, with lists and texts of this many items.
    MadeUp { items: u64, lean: Lean },
    /// This many in a hundred give `null`.
    Null { percent: u8 },
    /// This many in a hundred throw.
    Throwing { percent: u8 },
}

pub(super) struct Trials<'a> {
    pub history: &'a History<'a>,
    pub inputs: &'a Inputs,
    pub rows: &'a [Row],
}

impl Trials<'_> {
    pub fn run(&self, answers: Answers, seed: u64) -> Trace {
        let (script, args) = (&self.inputs.script, self.inputs.args.as_ref());
        let mut engine = self.history.engine(self.inputs.client);
        engine.track_waits = false;
        let mut cache = JournalCache::new(self.rows, engine.rules, script, args);
        let (mut stand_ins, mut dice) = (self.history.stand_ins(), fastrand::Rng::with_seed(seed));
        let mut agent = |call: &Call| {
            let mut reply = stand_ins.answer(call);
            reply.outcome = match (answers, reply.outcome) {
                (Answers::Reworded, Outcome::Result(result)) => reworded(&result, call),
                (Answers::FirstReworded, Outcome::Result(result)) if call.basis == Basis::Script => {
                    reworded(&result, call)
                }
                (Answers::MadeUp { items, lean }, _) => {
                    Outcome::Result(made_up(call, Stub { seed, array_len: items, lean }))
                }
                (Answers::Null { percent }, _) if dice.u8(..100) < percent => Outcome::Null { error: String::new() },
                (Answers::Throwing { percent }, _) if dice.u8(..100) < percent => {
                    Outcome::Threw(Thrown::error("failed"))
                }
                (_, planned) => planned,
            };
            reply
        };
        engine.run(script, args, &mut cache, &mut agent, &mut Chance(fastrand::Rng::with_seed(seed)))
    }
}

/// Leaves to chance all that the client does: when a child's file has loaded, and when a live call ends.
struct Chance(fastrand::Rng);

impl Schedule for Chance {
    /// From milliseconds, as for a call that fails at once, to an hour.
    fn finish(&mut self, _: &Call, _: &Reply, now: Millis) -> Moment {
        let longest = 1 << self.0.u32(4..22);
        Moment { at: now + Millis(self.0.u64(1..longest)), rank: self.0.u32(..) as usize }
    }

    fn pick(&mut self, _: usize, pending: &mut dyn Iterator<Item = (Moment, Task)>) -> usize {
        const REACH: usize = 64;
        let tasks: Vec<Task> = pending.take(REACH).map(|(_, task)| task).collect();
        let mut possible: Vec<usize> = (0..tasks.len()).filter(|at| tasks[*at] == Task::FileRead).collect();
        // All other tasks keep their order, and only what is due at once can overtake a file.
        let first_other = tasks.iter().position(|task| *task != Task::FileRead);
        possible.extend(first_other.filter(|at| matches!(tasks[*at], Task::Soon | Task::CachedResult)));
        self.0.choice(possible).unwrap_or(0)
    }
}

fn made_up(call: &Call, stub: Stub) -> Json {
    let result = stub.result_for(call);
    match result.as_string() {
        // A script may split text into lines or at commas, and make a call for each part.
        Some(text) => {
            Json::of(&(0..stub.array_len).map(|n| format!("- {text} {n}")).collect::<Vec<_>>().join(",\n\n").into())
        }
        None => result,
    }
}

/// A result of the same shape in other words, so that the script likely takes the same path. Words of the schema stay.
fn reworded(result: &Json, call: &Call) -> Outcome {
    fn reword(value: Value, options: &str) -> Value {
        match value {
            Value::String(text) if !options.contains(&Value::from(&*text).to_string()) => format!("~{text}~").into(),
            Value::Array(items) => items.into_iter().map(|item| reword(item, options)).collect(),
            Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, reword(field, options))).collect(),
            other => other,
        }
    }

    Outcome::Result(Json::of(&reword(result.to_value(), call.options.text())))
}

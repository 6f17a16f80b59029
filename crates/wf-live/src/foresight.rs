//! Runs a launch ahead of time, to see which calls the plugin will serve and what the others will cost.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::engine::{Agent, Cache, Engine, JournalCache, Lookup, Reply, VirtualTime};
use wf_core::files::served::Source;
use wf_core::history::Resume;
use wf_core::models::Models;
use wf_core::{AgentId, Call, CallIndex, History, Key, Outcome, Trace};
use wf_reuse::{BadGlob, Reason};

use crate::follower::{Course, End};
use crate::question::Namer;
use crate::reuser::{Asking, Choice, Claims, Reuser};
use crate::stock::Stock;
use crate::{Policy, Reuse};

/// What a resume will do under the plugin.
#[derive(Clone, Debug)]
pub struct Foresight {
    /// The launch, with served results in place of stand-ins. A served call is live in it, as it is for the client.
    pub trace: Trace,
    /// The live calls that have an earlier result, in the order made. The others are new work.
    pub calls: Vec<Foreseen>,
}

/// A live call that an earlier launch has paid for.
#[derive(Clone, Debug, Serialize)]
pub struct Foreseen {
    /// In [`Foresight::trace`].
    pub index: CallIndex,
    /// Whether the plugin will serve it.
    pub prospect: Prospect,
    /// Who paid for it.
    pub source: Source,
}

/// Whether the plugin will serve a call, if the project stays as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Prospect {
    /// It will.
    Served,
    /// It will if its read-only commands give what they gave before.
    IfCommandsAgree,
    /// It will if the calls that run before it change neither its prompt nor what it read.
    IfUnaffected,
    /// It will not.
    Stale {
        /// Why its result is no longer good.
        reason: Reason,
    },
}

/// What the plugin would serve in this resume. It reads the transcripts of every launch.
pub fn foresee(history: &History<'_>, resume: &Resume, policy: &Policy) -> Result<Foresight, BadGlob> {
    let (run, inputs) = (history.run, &resume.inputs);
    let store = wf_core::files::Store::new(&run.places.config_dir, run.places.working_dir());
    let mut stock = Stock::default();
    if policy.reuse != Reuse::Never {
        stock = Stock::of_resume(run.location.clone(), &store, &history.settings);
    }
    if let (Reuse::Always, Some(name)) = (policy.reuse, run.name()) {
        stock.add_earlier_runs(name, run.id(), &store, &history.settings);
    }
    let mut own_files = stock.script_files();
    own_files.extend(inputs.script.path().map(Into::into));
    let exempt = policy.exempt(own_files);
    let reuser = Reuser::new(stock, run.places.clone(), exempt, Models::for_resume(history, inputs.client))?;

    let engine = history.engine(inputs.client);
    let course = Course {
        script: inputs.script.clone(),
        args: inputs.args.clone(),
        rules: engine.rules,
        rows: history.rows_for(resume).to_vec(),
        places: run.places.clone(),
    };
    let projection = project(engine, &course, &reuser, &FxHashMap::default(), &mut history.stand_ins());
    let described = |(index, result, prospect): (CallIndex, usize, Prospect)| Foreseen {
        index,
        prospect,
        source: reuser.stock.source(&reuser.stock.results[result]),
    };
    Ok(Foresight { trace: projection.trace, calls: projection.repeats.into_iter().map(described).collect() })
}

pub(crate) struct Projection {
    pub trace: Trace,
    /// The calls that have yet to end and that have an earlier result, with its offset in the stock.
    pub repeats: Vec<(CallIndex, usize, Prospect)>,
}

/// What is known of each call as the script makes it.
#[derive(Default)]
struct Made {
    namer: Namer,
    claims: Claims,
    calls: Vec<MadeCall>,
}

struct MadeCall {
    question: crate::question::Question,
    /// The agent that did its work. `None` until that is certain.
    worker: Option<AgentId>,
}

struct NotingCache<'a> {
    inner: JournalCache<'a>,
    made: &'a RefCell<Made>,
    stock: &'a Stock,
}

/// `ended` has the calls of a running launch that have ended. `stand_ins` answers those that will be paid for.
pub(crate) fn project(
    engine: Engine<'_>,
    course: &Course,
    reuser: &Reuser,
    ended: &FxHashMap<Key, End>,
    stand_ins: &mut dyn Agent,
) -> Projection {
    let (made, stock, mut repeats) = (RefCell::new(Made::default()), &reuser.stock, Vec::new());
    let mut agent = |call: &Call| {
        let Made { claims, calls, .. } = &mut *made.borrow_mut();
        if let Some(end) = ended.get(&call.key) {
            calls[call.index.offset()].worker.clone_from(&end.agent);
            return Reply { agent: end.agent.clone(), ..Reply::new(end.outcome.clone()) };
        }
        let waited: Vec<CallIndex> = call.waits_for.iter().flat_map(|waits| waits.iter()).collect();
        let waits: Vec<AgentId> = waited.iter().filter_map(|at| calls[at.offset()].worker.clone()).collect();
        let question = &calls[call.index.offset()].question;
        let asking = Asking { question, model: None, reads: call.reads.as_deref(), waits: &waits };
        let (result, prospect) = match reuser.choose(&asking, claims) {
            Choice::Serve { result } => (result, Prospect::Served),
            Choice::Check { result, .. } => (result, Prospect::IfCommandsAgree),
            Choice::Stale { result, reason } => {
                repeats.push((call.index, result, Prospect::Stale { reason }));
                return Reply { is_guess: true, ..stand_ins.answer(call) };
            }
            Choice::Nothing => return Reply { is_guess: true, ..stand_ins.answer(call) },
        };
        let paid = &stock.results[result];
        claims.take(paid);
        let prospect = if waits.len() < waited.len() { Prospect::IfUnaffected } else { prospect };
        let is_guess = prospect != Prospect::Served;
        calls[call.index.offset()].worker = (!is_guess).then(|| paid.agent.clone());
        repeats.push((call.index, result, prospect));
        let outcome = Outcome::Result(paid.result.clone());
        Reply { agent: Some(paid.agent.clone()), duration: wf_core::Millis(1), is_guess, ..Reply::new(outcome) }
    };
    let mut cache = NotingCache { inner: course.cache(), made: &made, stock };
    let engine = Engine { track_waits: true, ..engine };
    let trace = engine.run(&course.script, course.args.as_ref(), &mut cache, &mut agent, &mut VirtualTime);
    repeats.sort_by_key(|(index, ..)| *index);
    Projection { trace, repeats }
}

impl Cache for NotingCache<'_> {
    fn look_up(&mut self, call: &Call) -> Lookup {
        let (lookup, made) = (self.inner.look_up(call), &mut *self.made.borrow_mut());
        let (question, mut worker) = (made.namer.question_of(call), None);
        made.claims.expect(&question.name);
        if let Lookup::Hit(hit) = &lookup {
            let agent = hit.agent.clone().unwrap_or_else(|| "".into());
            if let Some(paid) = self.stock.result_of(&agent) {
                made.claims.take_cached(paid);
            }
            worker = Some(self.stock.payer(&agent).clone());
        }
        made.calls.push(MadeCall { question, worker });
        lookup
    }

    fn inner(&self) -> Option<&dyn Cache> {
        Some(&self.inner)
    }

    fn inner_mut(&mut self) -> Option<&mut dyn Cache> {
        Some(&mut self.inner)
    }
}

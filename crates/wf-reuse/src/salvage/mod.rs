//! Makes a new run whose journal has the client serve every result that is still good.
//!
//! A result is served to a call that has the same prompt and keyed options, and that waits for the very same results
//! as when it ran, if [the rule](crate::rule) finds it good.
//!
//! | File | Job |
//! |---|---|
//! | `stock` | Everything that was paid for, by call and by what it waited for |
//! | `intake`, `evidence` | Filling it from each launch; what the launch's files prove |
//! | `choice` | Which of a call's several results saves most |
//! | `judge`, `keep` | Which result serves each call of the new script; which one the user means to keep |
//! | `wishes`, `overruled`, `fate` | What the user overrules; what came of that; what becomes of each call |
//! | `draft` | The journal |
//! | `trials`, `promise` | Whether it holds whatever the live calls do, and the worst case |
//! | `gain` | How it differs from a plain resume |
//! | `folder` | Writing the new run |

mod choice;
mod draft;
mod evidence;
mod fate;
mod folder;
mod gain;
mod intake;
mod judge;
mod keep;
mod overruled;
mod promise;
mod stock;
mod trials;
mod wishes;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::journal::Journal;
use wf_core::history::Inputs;
use wf_core::trace::Basis;
use wf_core::{AgentId, Call, History, Key, Trace};
use wf_diff::Counterparts;

pub use fate::Fate;
pub use folder::Written;
pub use overruled::NotKept;
pub use promise::{LiveCalls, Promise};
pub use wishes::{NotLabelAndJson, Selector, Supplied, Wishes};

use self::choice::{Choice, Worth};
use self::draft::Draft;
use self::gain::Gain;
use self::judge::{Brief, name_of};
use self::stock::Stock;
use self::trials::Trials;
use crate::Inspector;

/// How the made-up agent of a result that the user supplied is named.
const SUPPLIED_AGENT: &str = "supplied-";

pub(crate) fn is_supplied(agent: &AgentId) -> bool {
    agent.as_str().starts_with(SUPPLIED_AGENT)
}

/// What a salvage is made from.
#[derive(Clone, Copy)]
pub struct Material<'a> {
    /// The run. It must track waits.
    pub history: &'a History<'a>,
    /// The runs that it was itself salvaged from, newest first. They must track waits too.
    pub sources: &'a [History<'a>],
    /// Of the launch that will resume the new run.
    pub inputs: &'a Inputs,
    /// What that launch would do with the old run.
    pub plain: &'a Trace,
    /// Says which results are no longer good.
    pub inspector: &'a Inspector<'a>,
}

/// A new run, worked out but not written.
pub struct Salvage {
    /// What its keys are for.
    pub inputs: Inputs,
    /// What the client does when it resumes the new run.
    pub plan: Trace,
    /// By call of `plan`.
    pub fates: Vec<Fate>,
    /// How much of `plan` is certain.
    pub promise: Promise,
    /// The results are only served as planned to exactly this script and these args.
    pub is_ordered: bool,
    /// What the user asked to keep, and why it was not.
    pub not_kept: NotKept,
    gain: Gain,
    journal: String,
    discarded: Vec<AgentId>,
    files_checked: bool,
    /// Before any file was looked at.
    made_at: Timestamp,
}

/// Why there is no salvage.
#[expect(missing_docs, reason = "each variant's message says what it is")]
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Core(#[from] wf_core::Error),
    #[error("the script makes no call labelled {:?}", .0.to_string())]
    NoSuchCall(Selector),
    #[error("{count} calls are labelled {:?}", label.to_string())]
    SeveralCalls { label: Selector, count: usize },
    #[error("the result does not fit {label:?}: {why}")]
    Misfit { label: String, why: String },
    #[error("the client would not serve the new journal as intended, from {0:?} on, so nothing was written")]
    NotServed(String),
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: std::io::Error },
}

impl Salvage {
    /// Works out the new run, and how much of it can be promised.
    pub fn new<'a>(material: Material<'a>, wishes: &Wishes) -> Result<Self, Error> {
        let Material { history, sources, inputs, plain, inspector } = material;
        assert!(history.settings.track_waits, "a salvage needs to know what each call waited for");
        let mut stock = Stock::default();
        for history in sources.iter().rev().chain([history]) {
            stock.add(history, wishes.accept_failures)?;
        }
        let expected = plain.calls.iter().map(name_of).collect();
        let (mut unreachable, salt) = (FxHashSet::default(), fastrand::u32(..));
        let draft_of = |stock: &Stock<'_>, unreachable: &FxHashSet<_>| {
            let brief = Brief { stock, wishes, inspector, expected: &expected, unreachable, salt };
            let draft = Draft::best(history, inputs, &brief, plain.used_timers);
            let journal = draft.journal(inputs, &brief);
            (draft, journal)
        };

        let (mut draft, mut journal) = draft_of(&stock, &unreachable);
        let others = if draft.trace.first_miss().is_some() { stock.other_choices() } else { Vec::new() };
        if !others.is_empty() {
            let runs: Vec<_> = sources.iter().chain([history]).map(|history| history.run).collect();
            let (worth, mut best) = (Worth::of(&stock, &runs), Choice::Newest);
            for choice in others {
                stock.choose(choice, &worth);
                let other = draft_of(&stock, &unreachable);
                if worth.served_in(&other.0.trace) > worth.served_in(&draft.trace) {
                    ((draft, journal), best) = (other, choice);
                }
            }
            stock.choose(best, &worth);
        }
        let mut parsed = Journal::parse(&journal, Path::new(""));
        while draft.serves_after_a_live_call() {
            let lost =
                promise::at_the_mercy_of_live_calls(&draft.trace, &Trials { history, inputs, rows: &parsed.rows });
            if lost.is_empty() {
                break;
            }
            unreachable.extend(lost);
            (draft, journal) = draft_of(&stock, &unreachable);
            parsed = Journal::parse(&journal, Path::new(""));
        }
        overruled::check_wishes(wishes, &draft)?;

        let thrown_out = draft.rulings.iter().filter(|ruling| ruling.fate == Fate::Discarded);
        let held =
            thrown_out.filter_map(|ruling| ruling.past_call).flat_map(|past_call| &stock.past_call(past_call).held);
        let discarded = held.filter_map(|held| stock.answer(held.result).call.agent.clone()).collect();
        let counterparts_in =
            |history: &'a History<'a>| Counterparts::in_own_run(history, history.run.launches.len(), &draft.trace);
        let earlier: Vec<_> = [history].into_iter().chain(sources).map(counterparts_in).collect();
        let rulings = draft.trace.calls.iter().zip(&draft.rulings);
        let fates: Vec<_> = rulings.map(|(call, ruling)| in_light_of(&earlier, call, &ruling.fate)).collect();
        let salvage = Self {
            inputs: inputs.clone(),
            not_kept: NotKept::of(wishes, &draft, &fates, &stock),
            promise: Promise::of(&draft.trace, &Trials { history, inputs, rows: &parsed.rows }),
            gain: Gain::of(&draft.trace, plain),
            is_ordered: draft.is_ordered,
            plan: draft.trace,
            files_checked: inspector.checks_files(),
            made_at: inspector.made_at,
            discarded,
            fates,
            journal,
        };
        salvage.ensure_served(history, &parsed)?;
        Ok(salvage)
    }

    /// How many calls a resume runs live. The worst case takes several more runs of the script.
    pub fn live_calls(&self, history: &History<'_>) -> LiveCalls {
        let rows = Journal::parse(&self.journal, Path::new("")).rows;
        self.promise.live_calls(&self.plan, &Trials { history, inputs: &self.inputs, rows: &rows })
    }

    /// The calls that are served, and that a resume of the old run would pay for.
    pub fn recovered(&self) -> impl Iterator<Item = &Call> {
        let recovered = self.gain.served.iter().map(|call| &self.plan[*call]);
        recovered.filter(|call| matches!(self.fates[call.index.offset()], Fate::Reused | Fate::Kept))
    }

    /// How many calls a resume of the old run would serve, and this one does not.
    pub fn withheld(&self) -> usize {
        self.gain.withheld
    }

    /// Whether a resume of the old run would be served the very same results.
    pub fn changes_nothing(&self) -> bool {
        self.gain.is_none
    }

    fn kept(&self) -> impl Iterator<Item = &AgentId> {
        let kept = self.plan.calls.iter().zip(&self.fates).filter(|(_, fate)| **fate == Fate::Kept);
        kept.filter_map(|(call, _)| call.agent.as_ref())
    }

    /// Plans the resume by the client's rules alone, and holds it to what was meant.
    fn ensure_served(&self, history: &History<'_>, journal: &Journal) -> Result<(), Error> {
        fn served(trace: &Trace) -> FxHashMap<Key, &Call> {
            trace.cached_calls().map(|call| (call.key, call)).collect()
        }

        let resumed = history.plan_against(&journal.rows, &self.inputs);
        let (meant, found) = (served(&self.plan), served(&resumed));
        let differs =
            |call: &&Call| meant.get(&call.key).map(|it| &it.outcome) != found.get(&call.key).map(|it| &it.outcome);
        let wrong = self.plan.calls.iter().chain(&resumed.calls).find(differs);
        wrong.map_or(Ok(()), |call| Err(Error::NotServed(call.label.to_string())))
    }
}

/// The judge knows only identical calls. Aligning the traces tells a changed call from a new one.
fn in_light_of(earlier: &[Counterparts<'_>], call: &Call, fate: &Fate) -> Fate {
    let counterparts = || earlier.iter().filter_map(|counterparts| counterparts.of(call.index));
    let finished = counterparts().find(|counterpart| counterpart.finished);
    let tried = counterparts().find(|counterpart| counterpart.call.agent.is_some());
    match (fate, finished, tried) {
        (Fate::New, Some(counterpart), _) if !counterpart.identical => Fate::Changed,
        (Fate::New, Some(counterpart), _) if counterpart.call.basis == Basis::Inferred => Fate::Unproven,
        (Fate::New | Fate::FollowsLive(_), None, None) => Fate::New,
        (Fate::New | Fate::FollowsLive(_), None, Some(tried)) => match tried.call.outcome {
            wf_core::Outcome::Unsettled => Fate::Interrupted,
            _ => Fate::Failed,
        },
        _ => fate.clone(),
    }
}

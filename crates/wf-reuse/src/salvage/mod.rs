//! Makes a new run whose journal has the client serve every result that is still good.
//!
//! A result is good for a call that has the same prompt and keyed options, and that waits for the very same results
//! as when it ran.
//!
//! | File | Job |
//! |---|---|
//! | `stock` | Everything that was paid for, by call and by what it waited for |
//! | `evidence` | What a launch's files prove about that |
//! | `judge` | Which result serves each call of the new script |
//! | `wishes`, `fate` | What the user overrules; what becomes of each call |
//! | `draft` | The journal, and whether it holds whatever the live calls do |
//! | `folder` | Writing the new run |

mod draft;
mod evidence;
mod fate;
mod folder;
mod judge;
mod stock;
mod wishes;

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::journal::Journal;
use wf_core::history::Inputs;
use wf_core::trace::Basis;
use wf_core::{AgentId, Call, History, Key, Trace};

pub use fate::Fate;
pub use folder::Written;
pub use wishes::{NotLabelAndJson, Selector, Supplied, Wishes};

use self::draft::Draft;
use self::judge::{Brief, name_of};
use self::stock::Stock;
use self::wishes::Naming;
use wf_diff::Counterparts;
use wf_diff::by_hand::misfit;

/// A new run, worked out but not written.
pub struct Salvage {
    pub inputs: Inputs,
    /// What the client does when it resumes the new run.
    pub plan: Trace,
    /// By call of `plan`.
    pub fates: Vec<Fate>,
    /// What it would do with the old run.
    pub plain: Trace,
    /// The results are only served as planned to exactly this script and these args.
    pub is_ordered: bool,
    /// Calls that the user asked to keep, though there is no result for them to keep.
    pub not_kept: Vec<wf_core::CallIndex>,
    journal: String,
    discarded: Vec<AgentId>,
}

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
    /// `plain` is the plan of a resume with these inputs.
    ///
    /// `sources` are those of a run that was itself salvaged, newest first. Every history must track waits.
    pub fn new(
        history: &History<'_>,
        sources: &[History<'_>],
        inputs: &Inputs,
        plain: Trace,
        wishes: &Wishes,
    ) -> Result<Self, Error> {
        assert!(history.settings.track_waits, "a salvage needs to know what each call waited for");
        let mut stock = Stock::default();
        sources.iter().rev().try_for_each(|source| stock.add(source, wishes.accept_failures))?;
        stock.add(history, wishes.accept_failures)?;
        let expected = plain.calls.iter().map(name_of).collect();
        let mut brief =
            Brief { stock: &stock, wishes, expected, unreachable: FxHashSet::default(), salt: fastrand::u32(..) };

        let (draft, journal) = loop {
            let draft = Draft::best(history, inputs, &brief, plain.used_timers);
            let journal = draft.journal(inputs, &brief);
            let lost = draft.at_the_mercy_of_live_calls(history, inputs, &journal);
            if lost.is_empty() {
                break (draft, journal);
            }
            brief.unreachable.extend(lost);
        };
        check_wishes(wishes, &draft)?;

        let rulings = || draft.trace.calls.iter().zip(&draft.rulings);
        let thrown_out = draft.rulings.iter().filter(|ruling| ruling.fate == Fate::Discarded);
        let discarded =
            thrown_out.filter_map(|ruling| stock.answer(stock.seat(ruling.seat?).result?).call.agent.clone());
        let earlier: Vec<_> = [Counterparts::of_plan(history, &draft.trace)]
            .into_iter()
            .chain(sources.iter().map(|source| Counterparts::of_plan(source, &draft.trace)))
            .collect();
        let fates: Vec<_> = rulings().map(|(call, ruling)| in_light_of(&earlier, call, &ruling.fate)).collect();
        let is_unkept = |(call, ruling): &(&Call, &judge::Ruling)| {
            let fate = &fates[call.index.offset()];
            let naming = wishes.keep.iter().filter_map(|keep| keep.names(&ruling.label, ruling.nth)).max();
            naming.is_some()
                && (fate.is_stale() || (naming == Some(Naming::Exactly) && ruling.seat.is_none() && !fate.is_served()))
        };
        let salvage = Self {
            inputs: inputs.clone(),
            not_kept: rulings().filter(is_unkept).map(|(call, _)| call.index).collect(),
            discarded: discarded.collect(),
            is_ordered: draft.is_ordered,
            plan: draft.trace,
            fates,
            plain,
            journal,
        };
        salvage.ensure_served(history, &Journal::parse(&salvage.journal, Path::new("")))?;
        Ok(salvage)
    }

    /// The calls that are served, and that a resume of the old run would not serve with the same result.
    pub fn recovered(&self) -> impl Iterator<Item = &Call> {
        let served_anyway = served_agents(&self.plain);
        let is_recovered = move |call: &&Call| {
            matches!(self.fates[call.index.offset()], Fate::Reused | Fate::Kept)
                && call.agent.as_ref().is_none_or(|agent| !served_anyway.contains(agent))
        };
        self.plan.calls.iter().filter(is_recovered)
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

fn served_agents(trace: &Trace) -> FxHashSet<&AgentId> {
    trace.cached_calls().filter_map(|call| call.agent.as_ref()).collect()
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

/// A label that names nothing is a slip, and going on would pay for it.
fn check_wishes(wishes: &Wishes, draft: &Draft) -> Result<(), Error> {
    let namings = |selector: &Selector| -> Vec<Naming> {
        draft.rulings.iter().filter_map(|ruling| selector.names(&ruling.label, ruling.nth)).collect()
    };
    let supplied = || wishes.supply.iter().map(|supplied| &supplied.calls);
    if let Some(unused) = wishes.keep.iter().chain(&wishes.rerun).chain(supplied()).find(|it| namings(it).is_empty()) {
        return Err(Error::NoSuchCall(unused.clone()));
    }
    if let Some(label) = supplied().find(|selector| matches!(namings(selector)[..], [Naming::Exactly, _, ..])) {
        return Err(Error::SeveralCalls { label: label.clone(), count: namings(label).len() });
    }
    for (call, ruling) in draft.trace.calls.iter().zip(&draft.rulings) {
        if let Some(why) = ruling.supplied.and_then(|offset| misfit(&wishes.supply[offset].result, call)) {
            return Err(Error::Misfit { label: call.label.to_string(), why });
        }
    }
    Ok(())
}

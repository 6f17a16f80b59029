//! The ledgers of many runs. Only a few runs are open at a time, and each leaves a few figures behind.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use wf_core::files::conversation::Conversation;
use wf_core::files::{RunLocation, Store};
use wf_core::history::Settings;
use wf_core::run::Gap;
use wf_core::{AgentId, History, Run};

use crate::ledger::Counted;
use crate::{Figures, Ledger, Prices};

/// This bounds memory on a machine with many cores. The other cores help to read transcripts.
const MOST_OPEN_RUNS: usize = 2;

/// The terms on which runs are opened and priced.
pub struct Survey<'a> {
    /// Where the runs are.
    pub store: &'a Store,
    /// For the ledgers.
    pub prices: &'a Prices,
    /// For the replays.
    pub settings: Settings,
}

/// What is kept of one run.
pub struct Surveyed<T> {
    /// The workflow's `meta.name`.
    pub name: Option<String>,
    /// How many it had.
    pub launches: usize,
    /// Of all of them.
    pub figures: Figures,
    /// What is missing or damaged in its files.
    pub gaps: Vec<Gap>,
    /// The models that the dollars leave out.
    pub unpriced_models: BTreeSet<Arc<str>>,
    /// What the caller took from the run while it was open.
    pub extra: T,
    /// Of each launch.
    started_at: Vec<Option<Timestamp>>,
    agents: Vec<AgentId>,
}

impl Survey<'_> {
    /// One answer for each location, in order. An agent whose files were copied counts in the run that began first.
    ///
    /// A session's conversation is read once for runs that stand next to each other.
    pub fn of<T: Send>(
        &self,
        locations: &[RunLocation],
        extra: impl Fn(&History<'_>, &Ledger) -> T + Sync,
        on_progress: impl Fn() + Sync,
    ) -> Vec<wf_core::Result<Surveyed<T>>> {
        let nobody = Counted::default();
        let sessions: Vec<_> = locations.chunk_by(|a, b| a.session_dir == b.session_dir).collect();
        let conversations = |session: &[RunLocation]| Run::conversation_of(&session[0]).ok().flatten();
        let by_session = few_at_a_time(&sessions, |session| {
            let conversation = conversations(session);
            let runs = session.iter().map(|location| self.run(location, conversation.as_ref(), &nobody, &extra));
            runs.inspect(|_| on_progress()).collect::<Vec<_>>()
        });
        let mut runs: Vec<_> = by_session.into_iter().flatten().collect();

        let copies = copies_among(&mut runs);
        let recounted = few_at_a_time(&copies, |(offset, counted)| {
            self.run(&locations[*offset], conversations(&locations[*offset..]).as_ref(), counted, &extra)
        });
        copies.iter().zip(recounted).for_each(|((offset, _), run)| runs[*offset] = run);
        runs
    }

    fn run<T>(
        &self,
        location: &RunLocation,
        conversation: Option<&Conversation>,
        counted: &Counted,
        extra: impl Fn(&History<'_>, &Ledger) -> T,
    ) -> wf_core::Result<Surveyed<T>> {
        let mut run = Run::open_with(location.clone(), self.store, conversation)?;
        History::settle_launches(&mut run, &self.settings);
        let history = History::new(&run, self.settings.clone());
        let ledger = Ledger::without(&history, &run.launches, self.prices, counted);
        Ok(Surveyed {
            name: run.name().map(str::to_owned),
            launches: run.launches.len(),
            figures: ledger.total(),
            gaps: run.gaps(),
            extra: extra(&history, &ledger),
            started_at: run.launches.iter().map(|launch| launch.started_at).collect(),
            agents: ledger.launches.iter().flat_map(|launch| launch.agents()).cloned().collect(),
            unpriced_models: ledger.unpriced_models,
        })
    }
}

/// The offset of each run that holds agents of an older one, with what the two share.
fn copies_among<T>(runs: &mut [wf_core::Result<Surveyed<T>>]) -> Vec<(usize, Counted)> {
    let mut oldest_first: Vec<_> = (0..).zip(runs).filter_map(|(at, run)| Some((at, run.as_mut().ok()?))).collect();
    oldest_first.sort_by_key(|(_, run)| run.started_at[0].unwrap_or(Timestamp::MAX));
    let mut seen = Counted::default();
    let copies = oldest_first.into_iter().filter_map(|(offset, run)| {
        let counted = Counted {
            agents: std::mem::take(&mut run.agents)
                .into_iter()
                .filter_map(|agent| seen.agents.replace(agent))
                .collect(),
            launches: run.started_at.iter().filter_map(|at| seen.launches.replace((*at)?)).collect(),
        };
        (!counted.agents.is_empty()).then_some((offset, counted))
    });
    copies.collect()
}

/// A parallel iterator would not do: a thread that waits for transcripts would open one more run meanwhile.
fn few_at_a_time<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let by_thread = rayon::broadcast(|thread| {
        let offsets = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = offsets.map_while(|offset| Some((offset, work(items.get(offset)?))));
        if thread.index() < MOST_OPEN_RUNS { taken.collect() } else { Vec::new() }
    });
    let mut done: Vec<_> = by_thread.into_iter().flatten().collect();
    done.sort_by_key(|(offset, _)| *offset);
    done.into_iter().map(|(_, answer)| answer).collect()
}

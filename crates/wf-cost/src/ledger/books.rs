//! Every agent is charged to the one launch that started it. A script is replayed only for what the files do
//! not say: which calls a launch without a record had cached, and what a resume's live calls repeated.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::journal::{Event, Row};
use wf_core::files::map_in_parallel;
use wf_core::files::record::Status;
use wf_core::files::transcript::{Closing, Opening};
use wf_core::run::Attempt;
use wf_core::{AgentId, History, Junk, Key, Launch, Run, Usage};
use wf_diff::{Counterparts, Repeat};

use super::{Charge, Counted, Figures, LaunchLedger, Ledger, Serving};
use crate::payers::Payers;
use crate::{Cost, Prices};

struct Books<'a> {
    history: &'a History<'a>,
    prices: &'a Prices,
    payers: Payers<'a>,
    unpriced_models: BTreeSet<Arc<str>>,
    /// The keys that had a result when the attempt at hand began.
    finished: FxHashSet<Key>,
}

impl Ledger {
    pub(crate) fn without(history: &History<'_>, launches: &[Launch], prices: &Prices, counted: &Counted) -> Self {
        let run = history.run;
        let needs_replay = |launch: &&Launch| {
            launch.rows.start > 0 && !launch.rows.is_empty() && history.continuation(launch).is_none()
        };
        history
            .replay_ahead(&launches.iter().rev().filter(needs_replay).map(|launch| launch.number).collect::<Vec<_>>());
        let (unpriced_models, finished) = Default::default();
        let mut books = Books { history, prices, payers: Payers::of(run), unpriced_models, finished };
        let mut charges: Vec<_> = launches.iter().map(|launch| books.journaled(launch, counted)).collect();
        for (agent, closing) in unjournaled(run) {
            let began_in = &run.launches[launch_of(run, &agent)];
            if let Some(offset) = launches.iter().position(|launch| launch.number == began_in.number)
                && !counted.agents.contains(&agent)
            {
                charges[offset].push(books.charge(&agent, closing.as_ref()));
            }
        }
        let launches =
            launches.iter().zip(charges).map(|(launch, charges)| books.close(launch, charges, counted)).collect();
        Self { launches, unpriced_models: books.unpriced_models }
    }
}

impl Books<'_> {
    fn cost(&mut self, usage: Option<&Usage>) -> Cost {
        let Some(usage) = usage else { return Cost::UNKNOWN };
        let cost = self.prices.cost(usage);
        if cost.unpriced_tokens > 0 {
            self.unpriced_models.extend(self.prices.unpriced_models(usage).cloned());
        }
        cost
    }

    /// What it took to make the agent's result.
    fn worth(&mut self, agent: Option<&AgentId>) -> Cost {
        let usage = agent.and_then(|agent| self.payers.usage_behind(agent)).cloned();
        self.cost(usage.as_ref())
    }

    fn charge(&mut self, agent: &AgentId, closing: Option<&Closing>) -> Charge {
        let was_served = closing.is_some_and(|closing| closing.was_served);
        Charge {
            agent: agent.clone(),
            key: None,
            usage: closing.map(|closing| closing.usage.clone()).unwrap_or_default(),
            cost: self.cost(closing.map(|closing| &closing.usage)),
            cold: closing.map(|closing| self.prices.cost(&closing.cold_writes)).unwrap_or_default(),
            has_uncounted_compaction: closing.is_some_and(|closing| closing.has_uncounted_compaction),
            repeat: None,
            gave_no_result: false,
            served: was_served.then(|| Serving { saved: self.worth(Some(agent)), paid_by: self.payers.paid_by(agent) }),
        }
    }

    fn journaled(&mut self, launch: &Launch, counted: &Counted) -> Vec<Charge> {
        let run = self.history.run;
        let (mut attempts, mut seen) = (Vec::new(), FxHashSet::default());
        for attempt in run.attempts(launch) {
            if let Some(agent) = attempt.agent
                && !counted.agents.contains(agent)
                && !was_only_held(run, launch, &attempt)
                && seen.insert(agent)
            {
                attempts.push((agent, attempt));
            }
        }
        let closings = map_in_parallel(&attempts, |(agent, _)| run.closing_in(launch, agent));
        let repeats = if attempts.is_empty() { FxHashMap::default() } else { self.repeats(launch) };
        let mut charges = Vec::new();
        for ((agent, attempt), closing) in attempts.iter().zip(closings) {
            let mut charge = Charge { key: Some(attempt.key), ..self.charge(agent, closing.as_deref()) };
            if charge.served.is_none() {
                charge.gave_no_result = !led_to_a_result(run, agent, attempt, closing.as_deref());
                let has_result = attempt.result().is_some() && !charge.gave_no_result;
                charge.cost.is_lower_bound |= has_result && charge.cost.total_tokens() == 0;
                // Where launches cannot be told apart, a key that is paid for twice still shows.
                let same_key = self.finished.contains(&attempt.key).then_some(Repeat::Identical);
                charge.repeat = repeats.get(&attempt.key).copied().or(same_key);
            }
            if attempt.result().is_some() && launch.may_be_several {
                self.finished.insert(attempt.key);
            }
            charges.push(charge);
        }
        charges
    }

    fn finds_results(&self, launch: &Launch) -> bool {
        // A salvage only prepares results; the resume after it has the saving.
        launch.status != Status::Salvaged
            && self.history.run.journal.rows[..launch.rows.start].iter().any(|row| row.result().is_some())
    }

    fn repeats(&self, launch: &Launch) -> FxHashMap<Key, Repeat> {
        let can_repeat = self.finds_results(launch) || self.history.run.salvage.is_some();
        if !can_repeat || self.history.continuation(launch).is_some() {
            return FxHashMap::default();
        }
        let counterparts = Counterparts::of_launch(self.history, launch.number);
        let calls = self.history.launch(launch.number).trace.live_calls();
        calls.filter_map(|call| Some((call.key, counterparts.repeat(call.index)?))).collect()
    }

    /// The agent behind each cached call.
    fn cached(&self, launch: &Launch) -> Vec<Option<AgentId>> {
        match &launch.record {
            Some(record) => record.calls.iter().filter(|row| row.cached).map(|row| row.agent_id.clone()).collect(),
            None if !self.finds_results(launch) => Vec::new(),
            None => match self.history.continuation(launch) {
                Some(continuation) => continuation.served,
                None => {
                    self.history.launch(launch.number).trace.cached_calls().map(|call| call.agent.clone()).collect()
                }
            },
        }
    }

    fn close(&mut self, launch: &Launch, charges: Vec<Charge>, counted: &Counted) -> LaunchLedger {
        let is_counted = launch.started_at.is_some_and(|at| counted.launches.contains(&at));
        let (run, cached) = (self.history.run, if is_counted { Vec::new() } else { self.cached(launch) });
        let mut figures: Figures = charges.iter().map(Charge::figures).sum();
        let mut saved_by_agent = FxHashMap::default();
        map_in_parallel(&cached, |agent| run.closing(agent.as_ref()?));
        for agent in &cached {
            let cost = self.worth(agent.as_ref());
            figures.saved += cost;
            saved_by_agent.extend(agent.clone().map(|agent| (agent, cost)));
        }
        for unsure in [&mut figures.saved, &mut figures.paid_again, &mut figures.avoidable, &mut figures.wasted] {
            unsure.is_lower_bound |= launch.may_be_several || !launch.rows_are_known;
        }
        // A record copied without its folder shows that agents ran, and nothing of what they used.
        let recorded = launch.record.iter().flat_map(|record| &record.calls);
        figures.spent.is_lower_bound |=
            !run.has_journal && recorded.filter(|row| !row.cached && row.agent_id.is_some()).count() > charges.len();
        let repeated: FxHashSet<_> = charges.iter().filter(|it| it.repeat.is_some()).map(|it| it.key).collect();
        LaunchLedger {
            launch: launch.number,
            figures,
            cached_calls: cached.len(),
            calls_paid_again: repeated.len(),
            charges,
            saved_by_agent,
        }
    }
}

/// A call that the plugin still held when its launch was stopped has a bare `started` row, though no agent ever ran.
fn was_only_held(run: &Run, launch: &Launch, attempt: &Attempt<'_>) -> bool {
    let Some(agent) = attempt.agent else { return false };
    if attempt.ended.is_some() || attempt.label().is_some() || run.closing(agent).is_some() {
        return false;
    }
    match &launch.record {
        Some(record) => {
            let has_a_call_without_agent = record.calls.iter().any(|row| row.agent_id.is_none() && !row.cached);
            has_a_call_without_agent && record.calls.iter().all(|row| row.agent_id.as_ref() != Some(agent))
        }
        // Old clients label no start.
        None => run.journal.rows.iter().any(|row| matches!(row.event, Event::Started { label: Some(_), .. })),
    }
}

fn led_to_a_result(run: &Run, agent: &AgentId, attempt: &Attempt<'_>, closing: Option<&Closing>) -> bool {
    if let Some(result) = attempt.result() {
        return Junk::of(result, closing).is_none();
    }
    let is_answered = |row: &Row| row.agent() == Some(agent) && row.result().is_some();
    run.was_taken_up_again(agent) && run.journal.rows.iter().any(is_answered)
}

/// Transcripts in the run's folder that no row names, and that are not a part of another agent's usage.
fn unjournaled(run: &Run) -> Vec<(AgentId, Option<Closing>)> {
    let journaled: FxHashSet<&AgentId> = run.journal.rows.iter().filter_map(|row| row.agent()).collect();
    let mut agents = run.location.transcribed_agents();
    agents.retain(|agent| !journaled.contains(agent));
    if agents.is_empty() {
        return Vec::new();
    }
    let closings = map_in_parallel(&agents, |agent| Closing::read_parts(&run.location.transcript_parts(agent)).ok());
    let parents = journaled.iter().filter_map(|agent| run.closing(agent)).chain(closings.iter().flatten());
    let subagents: FxHashSet<AgentId> = parents.flat_map(|parent| parent.subagents.clone()).collect();
    agents.into_iter().zip(closings).filter(|(agent, _)| !subagents.contains(agent)).collect()
}

/// The offset of the last launch that began before the agent did.
fn launch_of(run: &Run, agent: &AgentId) -> usize {
    let started_at = Opening::read_parts(&run.location.transcript_parts(agent)).and_then(|opening| opening.started_at);
    run.launches.iter().rposition(|launch| launch.started_at <= started_at).unwrap_or(0)
}

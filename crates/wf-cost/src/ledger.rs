//! What each launch of a run spent, saved and paid for again.
//!
//! Every agent is charged to the one launch that started it. A script is replayed only for what the files do
//! not say: which calls a launch without a record had cached, and what a resume's live calls repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;
use std::ops::Add;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use wf_core::files::journal::Row;
use wf_core::files::map_in_parallel;
use wf_core::files::record::Status;
use wf_core::files::transcript::{Closing, Opening};
use wf_core::{AgentId, Call, History, Key, Launch, LaunchNumber, Run};
use wf_diff::Counterparts;

use crate::{Cost, Prices};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub spent: Cost,
    /// What the cached calls cost when they ran.
    pub saved: Cost,
    /// The part of `spent` that went to calls whose counterpart had finished.
    pub paid_again: Cost,
    /// The part of `paid_again` whose input was identical.
    pub avoidable: Cost,
    /// The part of `spent` that went to attempts which gave no result.
    pub no_result: Cost,
    /// What is in `paid_again`, in `no_result` or in both, once.
    pub wasted: Cost,
}

#[derive(Clone, Debug)]
pub struct Ledger {
    pub launches: Vec<LaunchLedger>,
    pub unpriced_models: BTreeSet<Arc<str>>,
    by_model: BTreeMap<Arc<str>, Cost>,
}

#[derive(Clone, Debug)]
pub struct LaunchLedger {
    pub launch: LaunchNumber,
    pub figures: Figures,
    pub cached_calls: usize,
    pub calls_paid_again: usize,
    charges: Vec<Charge>,
    saved_by_agent: FxHashMap<AgentId, Cost>,
}

#[derive(Clone, Copy, Debug)]
pub struct CallLedger<'h> {
    pub call: &'h Call,
    /// More than one if an agent stalled and was restarted.
    pub agents: usize,
    /// It is one of [`LaunchLedger::calls_paid_again`].
    pub is_paid_again: bool,
    pub figures: Figures,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct PhaseLedger<'h> {
    pub phase: Option<&'h str>,
    pub calls: usize,
    #[serde(flatten)]
    pub figures: Figures,
}

/// What stands in the ledger of another copy of the run.
#[derive(Default)]
pub(crate) struct Counted {
    pub agents: FxHashSet<AgentId>,
    /// By when each began.
    pub launches: FxHashSet<Timestamp>,
}

/// One agent's bill.
#[derive(Clone, Debug)]
struct Charge {
    agent: AgentId,
    /// `None` for a transcript that the journal does not name.
    key: Option<Key>,
    cost: Cost,
    repeat: Option<Repeat>,
    gave_no_result: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Repeat {
    Identical,
    Changed,
}

impl Ledger {
    pub fn of(history: &History<'_>, prices: &Prices) -> Self {
        Self::without(history, &history.run.launches, prices, &Counted::default())
    }

    /// A ledger of that launch alone, which reads no transcript that it does not need.
    pub fn of_launch(history: &History<'_>, launch: &Launch, prices: &Prices) -> Self {
        Self::without(history, std::slice::from_ref(launch), prices, &Counted::default())
    }

    pub(crate) fn without(history: &History<'_>, launches: &[Launch], prices: &Prices, counted: &Counted) -> Self {
        let run = history.run;
        let mut books = Books {
            history,
            prices,
            unpriced_models: BTreeSet::new(),
            by_model: BTreeMap::new(),
            finished: FxHashSet::default(),
        };
        let mut charges: Vec<_> = launches.iter().map(|launch| books.journaled(launch, counted)).collect();
        for (agent, closing) in unjournaled(run) {
            let began_in = &run.launches[launch_of(run, &agent)];
            let launch = launches.iter().position(|launch| launch.number == began_in.number);
            if let Some(launch) = launch.filter(|_| !counted.agents.contains(&agent)) {
                let cost = books.charge(closing.as_ref());
                charges[launch].push(Charge { agent, key: None, cost, repeat: None, gave_no_result: false });
            }
        }
        let launches =
            launches.iter().zip(charges).map(|(launch, charges)| books.close(launch, charges, counted)).collect();
        Self { launches, unpriced_models: books.unpriced_models, by_model: books.by_model }
    }

    /// What was spent on each model.
    pub fn by_model(&self) -> Vec<(Arc<str>, Cost)> {
        self.by_model.clone().into_iter().collect()
    }

    pub fn total(&self) -> Figures {
        self.launches.iter().map(|launch| launch.figures).sum()
    }
}

struct Books<'a> {
    history: &'a History<'a>,
    prices: &'a Prices,
    unpriced_models: BTreeSet<Arc<str>>,
    by_model: BTreeMap<Arc<str>, Cost>,
    /// The keys that had a result when the attempt at hand began.
    finished: FxHashSet<Key>,
}

impl Books<'_> {
    fn cost(&mut self, closing: Option<&Closing>) -> Cost {
        let cost = Cost::of_closing(closing, self.prices);
        if let Some(closing) = closing.filter(|_| cost.unpriced_tokens > 0) {
            self.unpriced_models.extend(self.prices.unpriced_models(&closing.usage).cloned());
        }
        cost
    }

    /// The cost of an agent that counts as spent.
    fn charge(&mut self, closing: Option<&Closing>) -> Cost {
        if let Some(Closing { usage, .. }) = closing {
            for batch in &usage.batches {
                let part = wf_core::Usage { batches: vec![batch.clone()], is_lower_bound: usage.is_lower_bound };
                *self.by_model.entry(batch.model.clone()).or_default() += self.prices.cost(&part);
            }
        }
        self.cost(closing)
    }

    fn journaled(&mut self, launch: &Launch, counted: &Counted) -> Vec<Charge> {
        let run = self.history.run;
        let mut seen = FxHashSet::default();
        let mut attempts = run.attempts(launch);
        attempts
            .retain(|attempt| attempt.agent.is_some_and(|agent| !counted.agents.contains(agent) && seen.insert(agent)));
        let closings = map_in_parallel(&attempts, |attempt| run.closing_in(launch, attempt.agent?));
        let repeats = if attempts.is_empty() { FxHashMap::default() } else { self.repeats(launch) };
        let charges = attempts.iter().zip(closings).filter_map(|(attempt, closing)| {
            let (closing, has_result) = (closing.as_deref(), attempt.result().is_some());
            let is_answered = |row: &Row| row.agent() == attempt.agent && row.result().is_some();
            let led_to_result =
                has_result || (run.was_taken_up_again(attempt.agent?) && run.journal.rows.iter().any(is_answered));
            // Old clients journal an API error as a result.
            let gave_no_result = !led_to_result || closing.is_some_and(|closing| closing.api_error.is_some());
            let mut cost = self.charge(closing);
            cost.is_lower_bound |= has_result && !gave_no_result && cost.total_tokens() == 0;
            // Where launches cannot be told apart, a key that is paid for twice still shows.
            let same_key = self.finished.contains(&attempt.key).then_some(Repeat::Identical);
            self.finished.extend((has_result && launch.may_be_several).then_some(attempt.key));
            let repeat = repeats.get(&attempt.key).copied().or(same_key);
            Some(Charge { agent: attempt.agent?.clone(), key: Some(attempt.key), cost, repeat, gave_no_result })
        });
        charges.collect()
    }

    fn finds_results(&self, launch: &Launch) -> bool {
        // A salvage only prepares results; the resume after it has the saving.
        launch.status != Status::Salvaged
            && self.history.run.journal.rows[..launch.rows.start].iter().any(|row| row.result().is_some())
    }

    fn repeats(&self, launch: &Launch) -> FxHashMap<Key, Repeat> {
        if !self.finds_results(launch) {
            return FxHashMap::default();
        }
        let trace = &self.history.launch(launch.number).trace;
        let repeat = |identical| if identical { Repeat::Identical } else { Repeat::Changed };
        let counterparts = Counterparts::of_launch(self.history, launch.number);
        counterparts.paid_again().map(|(call, earlier)| (trace[call].key, repeat(earlier.identical))).collect()
    }

    /// The agent behind each cached call.
    fn served(&self, launch: &Launch) -> Vec<Option<AgentId>> {
        match &launch.record {
            Some(record) => record.calls.iter().filter(|row| row.cached).map(|row| row.agent_id.clone()).collect(),
            None if !self.finds_results(launch) => Vec::new(),
            None => {
                let calls = self.history.launch(launch.number).trace.calls.iter();
                calls.filter(|call| call.is_cached()).map(|call| call.agent.clone()).collect()
            }
        }
    }

    fn close(&mut self, launch: &Launch, charges: Vec<Charge>, counted: &Counted) -> LaunchLedger {
        let is_counted = launch.started_at.is_some_and(|at| counted.launches.contains(&at));
        let (run, served) = (self.history.run, if is_counted { Vec::new() } else { self.served(launch) });
        let mut figures: Figures = charges.iter().map(Charge::figures).sum();
        let mut saved_by_agent = FxHashMap::default();
        for (agent, closing) in served.iter().zip(map_in_parallel(&served, |agent| run.closing(agent.as_ref()?))) {
            let cost = self.cost(closing);
            figures.saved += cost;
            saved_by_agent.extend(agent.clone().map(|agent| (agent, cost)));
        }
        for unsure in [&mut figures.saved, &mut figures.paid_again, &mut figures.avoidable, &mut figures.wasted] {
            unsure.is_lower_bound |= launch.may_be_several;
        }
        // A record copied without its folder shows that agents ran, and nothing of what they used.
        let recorded = launch.record.iter().flat_map(|record| &record.calls);
        figures.spent.is_lower_bound |=
            !run.has_journal && recorded.filter(|row| !row.cached && row.agent_id.is_some()).count() > charges.len();
        let repeated: FxHashSet<_> = charges.iter().filter(|it| it.repeat.is_some()).map(|it| it.key).collect();
        LaunchLedger {
            launch: launch.number,
            figures,
            cached_calls: served.len(),
            calls_paid_again: repeated.len(),
            charges,
            saved_by_agent,
        }
    }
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

impl Charge {
    fn figures(&self) -> Figures {
        let cost_if = |holds: bool| if holds { self.cost } else { Cost::default() };
        Figures {
            spent: self.cost,
            saved: Cost::default(),
            paid_again: cost_if(self.repeat.is_some()),
            avoidable: cost_if(self.repeat == Some(Repeat::Identical)),
            no_result: cost_if(self.gave_no_result),
            wasted: cost_if(self.repeat.is_some() || self.gave_no_result),
        }
    }
}

impl LaunchLedger {
    /// Those that it started.
    pub fn agents(&self) -> impl ExactSizeIterator<Item = &AgentId> {
        self.charges.iter().map(|charge| &charge.agent)
    }

    /// In the order made. This replays the launch.
    pub fn calls<'h>(&self, history: &'h History<'_>) -> Vec<CallLedger<'h>> {
        let mut by_key = FxHashMap::<Key, Vec<&Charge>>::default();
        for (key, charge) in self.charges.iter().filter_map(|charge| Some((charge.key?, charge))) {
            by_key.entry(key).or_default().push(charge);
        }
        let calls = history.launch(self.launch).trace.calls.iter().map(|call| {
            let charges = by_key.remove(&call.key).unwrap_or_default();
            let mut figures: Figures = charges.iter().map(|charge| charge.figures()).sum();
            if call.is_cached() && self.cached_calls > 0 {
                let saved = call.agent.as_ref().and_then(|agent| self.saved_by_agent.get(agent));
                figures.saved = saved.copied().unwrap_or(Cost::UNKNOWN);
            }
            let is_paid_again = charges.iter().any(|charge| charge.repeat.is_some());
            CallLedger { call, agents: charges.len(), is_paid_again, figures }
        });
        calls.collect()
    }

    /// How many agents belong to none of [`Self::calls`], and what they spent.
    pub fn unattributed(&self, history: &History<'_>) -> (usize, Cost) {
        let keys: FxHashSet<Key> = history.launch(self.launch).trace.calls.iter().map(|call| call.key).collect();
        let strays = self.charges.iter().filter(|charge| charge.key.is_none_or(|key| !keys.contains(&key)));
        (strays.clone().count(), strays.map(|charge| charge.cost).sum())
    }
}

impl<'h> PhaseLedger<'h> {
    /// In the order of each phase's first call.
    pub fn of(calls: &[CallLedger<'h>]) -> Vec<Self> {
        let phases = crate::by_phase(calls, |line| line.call).into_iter();
        let sum = |lines: &[&CallLedger<'h>]| lines.iter().map(|line| line.figures).sum();
        phases.map(|(phase, lines)| Self { phase, calls: lines.len(), figures: sum(&lines) }).collect()
    }
}

impl Figures {
    /// What the same launches would have cost had nothing been cached.
    pub fn without_journal(&self) -> Cost {
        self.spent + self.saved
    }
}

impl Add for Figures {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            spent: self.spent + other.spent,
            saved: self.saved + other.saved,
            paid_again: self.paid_again + other.paid_again,
            avoidable: self.avoidable + other.avoidable,
            no_result: self.no_result + other.no_result,
            wasted: self.wasted + other.wasted,
        }
    }
}

impl Sum for Figures {
    fn sum<I: Iterator<Item = Self>>(figures: I) -> Self {
        figures.fold(Self::default(), Add::add)
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Figures", 7)?;
        fields.serialize_field("spent", &self.spent)?;
        fields.serialize_field("saved", &self.saved)?;
        fields.serialize_field("paid_again", &self.paid_again)?;
        fields.serialize_field("avoidable", &self.avoidable)?;
        fields.serialize_field("no_result", &self.no_result)?;
        fields.serialize_field("wasted", &self.wasted)?;
        fields.serialize_field("without_journal", &self.without_journal())?;
        fields.end()
    }
}

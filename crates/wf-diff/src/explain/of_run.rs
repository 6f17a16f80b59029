//! Explains a launch of a run, past or planned, against whichever earlier launch comes closest for each call.

use wf_core::history::{Resume, ResumeRefusal};
use wf_core::trace::{Basis, MissReason};
use wf_core::{Call, CallIndex, History, Launch, LaunchNumber, Trace};

use super::chain::are_siblings;
use super::{Cause, Comparison, Detail, Explanation, Followers, Miss, Origin, Side};
use crate::align::same_input;
use crate::earlier::EarlierLaunches;
use crate::{Counterparts, oddities};

/// A launch to explain.
pub struct Subject<'h> {
    history: &'h History<'h>,
    /// Its trace and inputs.
    pub side: Side<'h>,
    /// How many of the run's launches came before it.
    earlier: usize,
    lacks_journal: bool,
}

impl<'h> Subject<'h> {
    /// A past launch.
    pub fn launch(history: &'h History<'h>, number: LaunchNumber) -> Self {
        let side = Side::of_launch(history, number);
        let lacks_journal = history.run.found_no_journal(&history.run.launches[number.offset()]);
        Self { history, side, earlier: number.offset(), lacks_journal }
    }

    /// A resume that has not happened yet.
    pub fn plan(history: &'h History<'h>, resume: &'h Resume, plan: &'h Trace) -> Self {
        // Older clients write no journal until an agent starts.
        let had_journal = || !history.last().trace.calls.iter().all(Call::could_not_start);
        let lacks_journal =
            resume.refusal == Some(ResumeRefusal::NoJournal) || (!resume.finds_journal && had_journal());
        Self { history, side: Side::of_plan(history, resume, plan), earlier: history.run.launches.len(), lacks_journal }
    }

    /// What each of its live calls repeats.
    pub fn counterparts(&self) -> Counterparts<'h> {
        Counterparts::among(self.history, self.earlier, self.side.trace)
    }

    /// `counterparts` are this subject's.
    pub fn explain(&self, counterparts: &Counterparts<'_>) -> Explanation {
        let (run, trace) = (self.history.run, self.side.trace);
        let mut explanation = Explanation {
            counts: counterparts.tally(trace),
            oddities: oddities::in_launches(run, &run.launches[..self.earlier]),
            ..Explanation::default()
        };
        let Some(first) = trace.first_miss().map(|call| call.index) else { return explanation };
        let leading = trace.reuse_ended.unwrap_or(first);
        let lead = self.explain_lead(leading, &mut explanation);
        let first_miss = match leading == first {
            true => lead.clone(),
            // New work says nothing of the changes that come after the first miss.
            false if lead.cause == Cause::NewWork => self.explain_lead(first, &mut explanation),
            false => self.miss(first),
        };
        (explanation.first_miss, explanation.reuse_ended) = (Some(first_miss), trace.reuse_ended.map(|_| lead));
        let lead = &trace[explanation.lead().map_or(first, |lead| lead.call.index)];
        explanation.followers =
            Followers { unreached: explanation.followers.unreached, ..followers(trace, lead, counterparts) };
        explanation
    }

    fn explain_lead(&self, call: CallIndex, explanation: &mut Explanation) -> Miss {
        let Some(comparison) = self.comparison_for(&self.side.trace[call]) else { return self.miss(call) };
        let finding = comparison.finding(call);
        if self.side.trace.had_stand_ins && self.side.trace.reuse_ended == Some(call) {
            let unreached = comparison.unreached(&self.side.trace[call]);
            explanation.followers.unreached = unreached.len();
            explanation.unreached_agents = unreached.iter().filter_map(|call| call.agent.clone()).collect();
        }
        explanation.later_changes = finding.later;
        explanation.if_restored = finding.restored.map(|mut restored| {
            restored.counts = Counterparts::among(self.history, self.earlier, &restored.trace).tally(&restored.trace);
            restored
        });
        blaming_client(finding.miss)
    }

    /// Why one live call has no result of its own to be served. One that has is live only because reuse had ended.
    pub fn miss(&self, index: CallIndex) -> Miss {
        let (trace, call) = (self.side.trace, &self.side.trace[index]);
        match self.comparison_for(call) {
            Some(comparison) => blaming_client(comparison.miss(index)),
            None if self.lacks_journal => Miss::new(trace, call, Detail::NoJournal),
            None => Miss::new(
                trace,
                call,
                match call.miss() {
                    Some(MissReason::InFlight | MissReason::Voided) => Detail::Interrupted { had_result: false },
                    Some(MissReason::Failed) => Detail::Failed { error: None },
                    _ => Detail::NewWork { was_queued: false },
                },
            ),
        }
    }

    /// Of the launches that made the call, the newest that made it with the same key, else at the same place, else at all.
    fn comparison_for(&self, call: &Call) -> Option<Comparison<'h>> {
        let run = self.history.run;
        let wrote_key = |launch: &&Launch| run.rows_brought_by(launch).iter().any(|row| row.key() == Some(call.key));
        let launches = &run.launches[..if self.lacks_journal { 0 } else { self.earlier }];
        let compare = |number| {
            Comparison::new(self.history.engine(self.side.client), Side::of_launch(self.history, number), self.side)
        };
        if let Some(launch) = launches.iter().rev().find(wrote_key) {
            return Some(compare(launch.number));
        }
        let mut best: Option<(Closeness, Comparison<'h>)> = None;
        let mut earlier = EarlierLaunches::new(self.history, launches.len(), self.side.trace);
        while let Some((launch, _)) = earlier.next() {
            let comparison = compare(launch);
            let old = comparison.alignment.old_of(call.index).map(|old| &comparison.old.trace[old]);
            let old = old.filter(|old| !old.never_started());
            // If a newer launch has that call and does not take it for this one, they only look alike.
            let newer_lacks_it = best.as_ref().is_some_and(|(closeness, _)| *closeness < Closeness::Made);
            if newer_lacks_it && old.is_some_and(|old| !same_input(old, call) && earlier.lives_on(old.index)) {
                continue;
            }
            let closeness = Closeness::of(&comparison, old, call);
            if closeness == Closeness::FinishedInPlace {
                return Some(comparison);
            }
            if best.as_ref().is_none_or(|(best, _)| closeness > *best) {
                best = Some((closeness, comparison));
            }
        }
        best.map(|(_, comparison)| comparison)
    }
}

/// How near an earlier launch came to a call, the farthest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    NeverGotThere,
    /// It lacks the call, but made calls that come after it.
    WentPast,
    Made,
    /// At the same place in the chain.
    MadeInPlace,
    Finished,
    FinishedInPlace,
}

impl Closeness {
    /// `old` is that launch's form of `call`.
    fn of(comparison: &Comparison<'_>, old: Option<&Call>, call: &Call) -> Self {
        match old {
            Some(old) if old.outcome.result().is_some() && old.prev == call.prev => Self::FinishedInPlace,
            Some(old) if old.outcome.result().is_some() => Self::Finished,
            Some(old) if old.prev == call.prev => Self::MadeInPlace,
            Some(_) => Self::Made,
            None if comparison.diagnose(call.index).cause == Cause::CallAdded => Self::WentPast,
            None => Self::NeverGotThere,
        }
    }
}

/// Counts the calls besides `lead` that are paid again.
fn followers(trace: &Trace, lead: &Call, counterparts: &Counterparts<'_>) -> Followers {
    let mut followers = Followers::default();
    let is_changed = |call: &&Call| !counterparts.of(call.index).is_some_and(|it| it.finished && it.identical);
    // By lane, the task that makes its first changed call. What the lane makes in later tasks waits for that call.
    let mut first_changed = vec![None; trace.lanes.len()];
    trace.live_calls().filter(is_changed).for_each(|call| _ = first_changed[call.lane.0].get_or_insert(call.task));
    for (call, counterpart) in counterparts.paid_again().filter(|(call, _)| *call != lead.index) {
        let call = &trace[call];
        followers.all += 1;
        followers.unchanged += usize::from(counterpart.identical && call.basis != Basis::Projected);
        let is_beside = call.task == lead.task || are_siblings(trace, call, lead);
        let waits_for_change = first_changed[call.lane.0].is_some_and(|task| task < call.task);
        followers.bystanders += usize::from(counterpart.identical && is_beside && !waits_for_change);
    }
    followers
}

/// Options that differ only by which of them a client keys were changed by nobody.
fn blaming_client(miss: Miss) -> Miss {
    match (&miss.detail, &miss.origins[..]) {
        (Detail::Options { changes }, &[Origin::Client { was, now }]) => {
            let detail = Detail::Client { was, now, options: changes.clone() };
            Miss { cause: detail.cause(), detail, origins: Vec::new(), ..miss }
        }
        _ => miss,
    }
}

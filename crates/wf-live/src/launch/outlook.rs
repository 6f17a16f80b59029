//! What is still to be paid for, and the launch's figures.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use wf_core::engine::{Engine, MAX_CALLS, Stub, WorkflowFiles};
use wf_core::files::Store;
use wf_core::files::transcript::Closing;
use wf_core::trace::Ending;
use wf_core::{Call, CallIndex, Key, Limits, RunId, Trace, Usage};
use wf_cost::estimate::{Basis, Precedents};
use wf_cost::{Estimate, Evidence, Sample, Usd};

use super::Launch;
use super::calls::{LiveCall, Payment, Stage};
use crate::foresight::project;
use crate::{Ahead, Progress, Prospect, Silent, Stale};

/// The rest of the script is run ahead at most this often, and for at most a thirtieth of the time.
const BETWEEN_PROJECTIONS: Duration = Duration::from_secs(2);
const TIME_BETWEEN_PROJECTIONS: u32 = 30;
/// The client waits meanwhile.
const LONGEST_PROJECTION: Duration = Duration::from_secs(1);
/// Where the workflow's own calls give the estimate, its low end is taken to be no less than this share of it.
const MOST_OVERESTIMATE: u64 = 2;

pub(super) struct Outlook {
    pub saved: Usd,
    precedents: Precedents,
    limits: Limits,
    /// Of the follower's calls, with how many calls and ends there were at the time.
    estimate: Option<((usize, usize), Estimate)>,
    /// For the calls that the script had not made when it was last run ahead.
    later: FxHashMap<CallIndex, Usd>,
    projected: Option<Projected>,
    /// Paid calls that have ended, and whose transcripts have not been read.
    uncounted: Vec<CallIndex>,
}

struct Projected {
    ends: usize,
    next_at: Instant,
}

impl Outlook {
    pub fn new(store: Store, run: RunId, limits: Limits) -> Self {
        Self {
            saved: Usd::ZERO,
            precedents: Precedents::new(store, Some(run), limits),
            limits: Limits { time: LONGEST_PROJECTION, ..limits },
            estimate: None,
            later: FxHashMap::default(),
            projected: None,
            uncounted: Vec::new(),
        }
    }

    pub fn forget_estimate(&mut self) {
        self.estimate = None;
    }

    pub fn note_end(&mut self, call: CallIndex) {
        self.uncounted.push(call);
    }
}

impl Launch {
    /// What is ahead, and what the call `next` is expected to cost, which is counted in that.
    pub(super) fn ahead(&mut self, next: Option<CallIndex>) -> (Ahead, Usd) {
        let version = (self.made.calls.len(), self.calls.ends.len());
        if self.outlook.estimate.as_ref().is_none_or(|(made_for, _)| *made_for != version) {
            let earlier = |call: &Call| self.made.calls[call.index.offset()].earlier;
            self.outlook.estimate = Some((version, self.estimate(&self.follower.trace, earlier)));
        }
        let (_, estimate) = self.outlook.estimate.as_ref().expect("it was just made");
        let expected_of = |call: &LiveCall| {
            call.made.and_then(|made| estimate.call(made)).map_or_else(|| self.usual_cost(), |it| it.range.expected.usd)
        };

        let next = next.map(|index| &self.calls.all[&index]).filter(|call| !call.is_paid());
        let is_queued = |index: CallIndex| {
            let (made, call) = (&self.made.calls[index.offset()], &self.follower.trace[index]);
            let has_started = made.live.is_some_and(|live| self.calls.all[&live].stage != Stage::Held);
            let is_to_come = !has_started && !made.looks_free && call.ended_at.is_none() && !self.made.is_astray;
            is_to_come || next.is_some_and(|next| next.made == Some(index))
        };
        let queued = estimate.part(|call| is_queued(call.index));
        let labels = estimate.calls.iter().filter(|call| is_queued(call.index));
        let is_measured = labels.clone().all(|call| call.basis <= Basis::OtherCalls);
        let least = if is_measured { queued.range.expected.scaled(1, MOST_OVERESTIMATE).usd } else { Usd::ZERO };
        let mut ahead = Ahead {
            calls: queued.calls + usize::from(next.is_some_and(|next| next.made.is_none())),
            name: shared_stem(labels.map(|call| &*self.follower.trace[call.index].label)),
            expected: queued.range.expected.usd,
            low: queued.range.low.usd.max(least),
            ..Ahead::default()
        };
        let site_of = |call: &LiveCall| self.follower.trace[call.made?].site;
        for call in self.calls.paid() {
            if call.stage == Stage::Running {
                ahead.running = ahead.running + expected_of(call).saturating_sub(self.prices.cost(&call.usage).usd);
                ahead.running_calls += 1;
            } else if next.is_some_and(|next| site_of(next) == site_of(call)) {
                ahead.finished_siblings += 1;
            }
        }
        for (_, usd) in self.outlook.later.iter().filter(|(index, _)| index.offset() >= self.made.calls.len()) {
            ahead.later = ahead.later + *usd;
        }
        (ahead, next.map_or(Usd::ZERO, expected_of))
    }

    /// For a call that the follower did not make.
    fn usual_cost(&self) -> Usd {
        self.calls.spent.scaled(1, self.calls.paid().count().max(1) as u64).usd
    }

    /// `earlier` gives a call's earlier result, as an offset in the stock.
    fn estimate(&self, trace: &Trace, earlier: impl Fn(&Call) -> Option<usize>) -> Estimate {
        let stock = &self.reuser.stock;
        let usage_of = |call: &Call| -> Option<&Usage> {
            let paid = match self.live_call(call.key).map(|live| (live, &live.payment)) {
                Some((live, Payment::Paid)) if live.stage == Stage::Done => return Some(&live.usage),
                Some((_, Payment::Served(result))) => &stock.results[*result],
                _ if call.is_cached() => stock.result_of(call.agent.as_ref()?)?,
                _ => &stock.results[earlier(call)?],
            };
            stock.usage(paid)
        };
        let mut evidence = Evidence::default();
        evidence.use_models(self.reuser.models.clone());
        evidence.look_in(&self.outlook.precedents);
        for call in &trace.calls {
            if let Some(usage) = usage_of(call).filter(|usage| !usage.is_lower_bound) {
                evidence.add_own(call, Sample::stored(call, usage), true);
            }
        }
        Estimate::of(trace, &evidence, &self.prices)
    }

    fn live_call(&self, key: Key) -> Option<&LiveCall> {
        self.calls.all.get(self.calls.by_key.get(&key)?)
    }

    /// Runs the rest of the script on made-up results, if anything has ended since it was last run.
    pub(super) fn project_if_due(&mut self) {
        let (began, ends) = (Instant::now(), self.calls.ends.len());
        if self.outlook.projected.as_ref().is_some_and(|last| last.ends == ends || began < last.next_at) {
            return;
        }
        let workflows = WorkflowFiles(self.course.places.clone());
        let engine = Engine { limits: self.outlook.limits, workflows: &workflows, ..Engine::new(self.course.rules) };
        let ended = self.calls.ends.iter().map(|end| (end.key, end.clone())).collect();
        let projection = project(engine, &self.course, &self.reuser, &ended, &mut Stub::new(0));
        let repeats: FxHashMap<_, _> = projection.repeats.iter().map(|(index, at, how)| (*index, (*at, how))).collect();
        let mut estimate = self.estimate(&projection.trace, |call| Some(repeats.get(&call.index)?.0));
        estimate
            .calls
            .retain(|call| repeats.get(&call.index).is_none_or(|(_, how)| matches!(how, Prospect::Stale { .. })));
        // A loop that goes on until an agent says "done" may never hear that from a made-up result.
        if projection.trace.calls.len() >= MAX_CALLS && !matches!(projection.trace.ending, Ending::Returned(_)) {
            estimate.calls.clear();
        }
        self.outlook.later = estimate.calls.iter().map(|call| (call.index, call.range.expected.usd)).collect();
        let next_at = Instant::now() + BETWEEN_PROJECTIONS.max(began.elapsed() * TIME_BETWEEN_PROJECTIONS);
        self.outlook.projected = Some(Projected { ends, next_at });
    }

    /// A transcript shows what events do not, such as fast mode and the requests of an advisor.
    fn count_transcripts(&mut self) {
        for index in std::mem::take(&mut self.outlook.uncounted) {
            let call = self.calls.get(index);
            // The journal can be ahead of the events, which would then count the same requests again.
            if call.completion.is_none() {
                self.outlook.uncounted.push(index);
                continue;
            }
            // The transcript of an agent that was taken up again holds an earlier launch's requests too.
            let agent = call.agent.as_ref().filter(|agent| !self.reuser.stock.activities.contains_key(*agent));
            let Some(Ok(Closing { usage, .. })) =
                agent.and_then(|it| self.location.transcript(it)).map(|it| Closing::read(&it))
            else {
                continue;
            };
            let more = self.prices.cost(&usage).usd.saturating_sub(self.prices.cost(&call.usage).usd);
            let speed = usage.batches.first().map(|batch| batch.speed);
            if more > Usd::ZERO {
                call.usage = usage;
            }
            self.calls.spent.usd = self.calls.spent.usd + more;
            self.calls.speed = speed.unwrap_or(self.calls.speed);
        }
    }

    /// The figures, which are also kept for `wfx watch`.
    pub fn report(&mut self, now: Timestamp) -> Progress {
        self.count_transcripts();
        let mut progress = Progress::new(self.location.id.clone(), self.workflow.clone(), now);
        (progress.state, progress.saved) = (self.gate.state(), self.outlook.saved);
        let is_over = progress.state.is_over();
        if !is_over {
            self.project_if_due();
            let waiting = self.made.calls.iter().zip(&self.follower.trace.calls).filter(|(made, call)| {
                call.is_live() && call.ended_at.is_none() && made.live.is_none() && !self.made.is_astray
            });
            progress.queued =
                Some(waiting.count() + self.calls.all.values().filter(|it| it.stage == Stage::Held).count());
            progress.heading_for = Some(self.calls.spent.usd + self.ahead(None).0.total());
        }
        for (index, call) in &self.calls.all {
            match (call.stage, &call.payment) {
                (Stage::Done, Payment::Served(_)) => progress.served += 1,
                (Stage::Done, _) => progress.done += 1,
                (Stage::Failed, _) => progress.failed.push(call.label.clone()),
                (Stage::Running, _) if !is_over && !self.gate.holds(*index) => {
                    progress.running += 1;
                    progress.silent.extend(Silent::since(&call.label, call.last_sign, now));
                }
                (Stage::Running | Stage::Held, _) => {}
            }
            if let (Some(reason), Payment::Paid) = (&call.stale, &call.payment) {
                let (label, cost) = (call.label.clone(), self.prices.cost(&call.usage).usd);
                progress.stale.push(Stale { label, reason: reason.to_string(), is_caution: reason.is_caution(), cost });
            }
        }
        let never_started =
            self.calls.ends.iter().filter(|end| end.agent.is_none() && !self.calls.by_key.contains_key(&end.key));
        progress.failed.extend(never_started.map(|end| self.label_of(end.key)));
        progress.set_spent(self.calls.spent);
        self.notes.save_progress(&progress);
        progress
    }

    fn label_of(&self, key: Key) -> std::sync::Arc<str> {
        let call = self.follower.trace.calls.iter().find(|call| call.key == key);
        call.map_or_else(|| "a call".into(), |call| call.label.clone())
    }
}

/// The first word of the labels, if they all have the same.
fn shared_stem<'a>(labels: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut stems = labels.map(|label| label.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default());
    let first = stems.next().filter(|stem| !stem.is_empty())?;
    stems.all(|stem| stem == first).then(|| first.to_owned())
}

//! How far a launch has come: the figures of the status line, of `wfx watch` and of the closing lines.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wf_core::files::record::Status;
use wf_core::files::served::Served;
use wf_core::files::transcript::Closing;
use wf_core::files::{RunLocation, Store};
use wf_core::{AgentId, Run, RunId};
use wf_cost::{Cost, Prices, Usd};

use crate::Notes;

/// A running call that gives no sign for this long is named. The client starts one again after three minutes.
pub(crate) const SILENCE: SignedDuration = SignedDuration::from_secs(90);
/// The plugin writes a running launch's progress more often than this.
const FRESH_FOR: SignedDuration = SignedDuration::from_secs(15);

/// One launch at one time. Calls that the client served itself are in no count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// When these figures held.
    pub at: Timestamp,
    /// Its run.
    pub run: RunId,
    /// The workflow's name.
    pub workflow: Option<String>,
    /// What the launch is doing.
    pub state: State,
    /// Calls that were paid for and gave a result.
    pub done: usize,
    /// Calls that wfx gave an earlier result.
    pub served: usize,
    /// Calls that have an agent at work.
    pub running: usize,
    /// Calls that the script has made and that have not started. Only the plugin knows.
    pub queued: Option<usize>,
    /// The labels of the calls that ended without a result.
    pub failed: Vec<Arc<str>>,
    /// The running calls that have given no sign for a while, the longest first.
    pub silent: Vec<Silent>,
    /// At list prices.
    pub spent: Usd,
    /// Some tokens have no price or no count, so more was spent.
    pub spent_is_lower_bound: bool,
    /// What the served calls cost when they ran.
    pub saved: Usd,
    /// What the whole launch is expected to spend. Only the plugin knows.
    pub heading_for: Option<Usd>,
    /// Calls that were paid for again because their results were no longer good.
    pub stale: Vec<Stale>,
}

/// What a launch is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// It goes on.
    Running,
    /// It waits for the user's answer.
    Asking,
    /// It lets its running calls finish, and will then be stopped.
    Pausing,
    /// wfx stopped it.
    Paused,
    /// It ended, was stopped by somebody else, or its client is gone.
    Ended,
}

/// A call that has gone silent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Silent {
    /// Its label.
    pub label: Arc<str>,
    /// For how long.
    pub seconds: u64,
}

/// A call that could not be given its earlier result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stale {
    /// Its label.
    pub label: Arc<str>,
    /// Why, in words.
    pub reason: String,
    /// It may never have seen what changed.
    pub is_caution: bool,
    /// What running it again has cost.
    pub cost: Usd,
}

impl State {
    /// Whether the figures can still change.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Paused | Self::Ended)
    }
}

impl Silent {
    pub(crate) fn since(label: &Arc<str>, last_sign: Timestamp, now: Timestamp) -> Option<Self> {
        let silence = now.duration_since(last_sign);
        (silence >= SILENCE).then(|| Self { label: label.clone(), seconds: silence.as_secs().unsigned_abs() })
    }
}

/// Follows the last launch of a run from outside Claude Code.
pub struct Watcher {
    location: RunLocation,
    store: Store,
    prices: Prices,
    /// By agent, with the size of its transcript when it was read.
    transcripts: FxHashMap<AgentId, (u64, Closing)>,
}

impl Watcher {
    /// Nothing is read yet.
    pub fn new(location: RunLocation, store: Store, prices: Prices) -> Self {
        Self { location, store, prices, transcripts: FxHashMap::default() }
    }

    /// The plugin's own figures if it follows the launch, and otherwise what the run's files tell.
    pub fn look(&mut self, now: Timestamp) -> wf_core::Result<Progress> {
        let notes = Notes::new(self.location.config_dir().unwrap_or(&self.store.config_dir));
        let noted = notes.progress(&self.location.id);
        if let Some(noted) = &noted
            && !noted.state.is_over()
            && noted.at > now - FRESH_FOR
        {
            return Ok(noted.clone());
        }
        let run = Run::open(self.location.clone(), &self.store)?;
        let launched_at = run.last_launch().started_at;
        match noted {
            Some(noted) if noted.state.is_over() && launched_at.is_some_and(|start| start <= noted.at) => Ok(noted),
            _ => Ok(self.of_files(&run, now)),
        }
    }

    fn of_files(&mut self, run: &Run, now: Timestamp) -> Progress {
        let (launch, served) = (run.last_launch(), Served::of(&run.location));
        let is_running = launch.status == Status::Running;
        let mut progress = Progress::new(run.id().clone(), run.name().map(str::to_owned), now);
        progress.state = if is_running { State::Running } else { State::Ended };
        let attempts = run.attempts(launch);
        let last_attempts: FxHashMap<_, _> = attempts.iter().enumerate().map(|(at, it)| (it.key, at)).collect();
        let mut spent = Cost::default();
        for (at, attempt) in attempts.iter().enumerate() {
            let closing = attempt.agent.map(|agent| self.closing(run, agent)).unwrap_or_default();
            spent += self.prices.cost(&closing.usage);
            let label: Arc<str> = attempt.label().or(attempt.agent.map(AgentId::as_str)).unwrap_or("a call").into();
            let source = attempt.agent.and_then(|agent| served.source(agent));
            if last_attempts[&attempt.key] != at {
                continue;
            } else if attempt.result().is_some() && (source.is_some() || closing.was_served) {
                progress.served += 1;
                progress.saved = progress.saved + source.map_or(Usd::ZERO, |it| self.prices.cost(&it.usage).usd);
            } else if attempt.result().is_some() {
                progress.done += 1;
            } else if attempt.ended.is_some() || closing.api_error.is_some() {
                progress.failed.push(label);
            } else if is_running {
                progress.running += 1;
                let last_sign = closing.ended_at.or_else(|| run.opening(attempt.agent?)?.started_at);
                progress.silent.extend(last_sign.and_then(|time| Silent::since(&label, time, now)));
            }
        }
        progress.set_spent(spent);
        progress
    }

    fn closing(&mut self, run: &Run, agent: &AgentId) -> Closing {
        let size = run.location.transcript(agent).and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
        if self.transcripts.get(agent).is_none_or(|(read, _)| *read != size) {
            let mut unread = Closing::default();
            unread.usage.is_lower_bound = true;
            let closing = run.closing_in(run.last_launch(), agent).map_or(unread, |closing| closing.into_owned());
            self.transcripts.insert(agent.clone(), (size, closing));
        }
        self.transcripts[agent].1.clone()
    }
}

impl Progress {
    pub(crate) fn new(run: RunId, workflow: Option<String>, at: Timestamp) -> Self {
        Self {
            at,
            run,
            workflow,
            state: State::Running,
            done: 0,
            served: 0,
            running: 0,
            queued: None,
            failed: Vec::new(),
            silent: Vec::new(),
            spent: Usd::ZERO,
            spent_is_lower_bound: false,
            saved: Usd::ZERO,
            heading_for: None,
            stale: Vec::new(),
        }
    }

    /// Whether a call failed or the launch was paused.
    pub fn needs_attention(&self) -> bool {
        !self.failed.is_empty() || self.state == State::Paused
    }

    pub(crate) fn set_spent(&mut self, spent: Cost) {
        self.spent = spent.usd;
        self.spent_is_lower_bound = spent.is_lower_bound || spent.unpriced_tokens > 0;
        self.silent.sort_by_key(|silent| std::cmp::Reverse(silent.seconds));
    }
}

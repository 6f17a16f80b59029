//! Whether a launch that is about to start would pay again for finished work.

mod entry;
mod session;
mod stored_args;

use wf_core::files::Store;
use wf_core::files::conversation::ToolInput;
use wf_core::files::record::Status;
use wf_core::history::{Changes, Resume};
use wf_core::trace::Ending;
use wf_core::{History, Json, Run, Script, Trace};
use wf_cost::{Cost, Usd};

pub use entry::HookEntry;
pub use session::Session;
pub use stored_args::StoredArgs;

use crate::next_launch::CommandOption;
use crate::outlook::Asker;
use crate::{Gate, Outlook, Result, RunTitle, SpendingLimits, Wfx, WorkflowCall, predict};

/// Longer args are not quoted: a model would have to copy them, which is how bytes change.
const MOST_QUOTED_ARGS: usize = 400;
/// How many of a session's newest runs a launch without `resumeFromRunId` is held against.
const MOST_RUNS: usize = 20;

/// A launch that is about to start.
pub struct Guard<'a> {
    /// The session that makes it.
    pub session: &'a Session,
    /// The Workflow tool's input.
    pub call: &'a ToolInput,
    /// The script that it names.
    pub script: &'a Script,
    /// How much may be paid again.
    pub threshold: Threshold,
}

/// How much may be paid for finished work without a word.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    /// In dollars.
    pub usd: Usd,
    /// In tokens that have no price.
    pub unpriced_tokens: u64,
}

/// Why a launch should not start as it is.
#[derive(Clone, Debug)]
pub enum Denial {
    /// It is a resume that pays again.
    PaysAgain {
        /// Why, how much, and what to do.
        outlook: Box<Outlook>,
        /// The same call with the args that cause it put back, if they are short enough to quote.
        corrected: Option<WorkflowCall>,
    },
    /// It starts anew what an unfinished run has results for.
    ForgetsRun {
        /// That run.
        run: RunTitle,
        /// Why it is taken to be unfinished.
        state: Unfinished,
        /// How many calls it would serve.
        calls: usize,
        /// What they cost.
        cost: Cost,
    },
}

/// Why a run is taken to have work left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfinished {
    /// It was salvaged and not yet resumed.
    Salvaged,
    /// It failed, was stopped or crashed.
    CutOff,
    /// It completed without some of its results.
    HasFailedCalls,
    /// It stopped to ask.
    Waiting,
}

impl Threshold {
    fn is_passed_by(&self, cost: &Cost) -> bool {
        cost.usd > self.usd || cost.unpriced_tokens > self.unpriced_tokens
    }
}

impl Wfx {
    /// Why a launch that is about to start should be stopped, if it should.
    pub fn guard(&self, launch: &Guard<'_>) -> Result<Option<Denial>> {
        match &launch.call.resume_from_run_id {
            Some(id) => launch.session.find(id)?.map_or(Ok(None), |run| self.guard_resume(launch, &run)),
            None => self.guard_first_launch(launch),
        }
    }

    fn guard_resume(&self, launch: &Guard<'_>, run: &Run) -> Result<Option<Denial>> {
        let history = self.history(run, &launch.likely());
        let Some((resume, plan)) = launch.plan(&history)? else { return Ok(None) };
        if plan.first_miss().is_none() {
            return Ok(None);
        }
        let analysis = self.analyse_plan(&history, &resume, &plan, SpendingLimits::default());
        let is_dear =
            analysis.outlook.explanation.is_wasteful() && launch.threshold.is_passed_by(&analysis.outlook.paid_again);
        if !is_dear || !history.last().keys_are_proven() {
            return Ok(None);
        }
        let asker = Asker { run_word: run.id().to_string(), options: launch.options(run, &resume) };
        let outlook = Box::new(analysis.into_advised_outlook(&asker));
        let corrected = match (outlook.explanation.corrected_args(), launch.script.path()) {
            (Some(args), Some(path)) if args.is_none_or(is_short) => Some(WorkflowCall {
                script_path: path.display().to_string(),
                args: args.cloned(),
                resume_from_run_id: run.id().clone(),
            }),
            _ => None,
        };
        Ok(Some(Denial::PaysAgain { outlook, corrected }))
    }

    /// The newest run that did this work decides, and older ones do not matter.
    fn guard_first_launch(&self, launch: &Guard<'_>) -> Result<Option<Denial>> {
        let mut locations = launch.session.runs();
        Store::sort_newest_first(&mut locations);
        let name = launch.script.meta().map(|meta| &*meta.name);
        for location in locations.into_iter().take(MOST_RUNS) {
            let Ok(run) = launch.session.open_own(location) else { continue };
            if run.name().is_some_and(|known| Some(known) != name) {
                continue;
            }
            let history = self.history(&run, &launch.likely());
            let Some((_, plan)) = launch.plan(&history)? else { return Ok(None) };
            let calls = plan.counts().cached;
            if calls == 0 {
                continue;
            }
            let Some(state) = Unfinished::of(&history, &plan) else { return Ok(None) };
            let cost = Cost::of_agents(&run, plan.cached_calls().filter_map(|call| call.agent.as_ref()), &self.prices);
            let is_certain = run.running_in().is_none() && history.last().keys_are_proven();
            let denial = Denial::ForgetsRun { run: RunTitle::of(&run), state, calls, cost };
            return Ok((is_certain && launch.threshold.is_passed_by(&cost)).then_some(denial));
        }
        Ok(None)
    }
}

impl Guard<'_> {
    fn likely(&self) -> Changes {
        Changes { script: Some(self.script.clone()), ..Changes::default() }
    }

    /// `None` if the script would not run.
    fn plan(&self, history: &History<'_>) -> Result<Option<(Resume, Trace)>> {
        let is_elsewhere = history.run.location.session() != self.session.id();
        let client = if is_elsewhere { self.session.conversation()?.and_then(|read| read.client) } else { None };
        let changes =
            Changes { args: Some(self.call.args.clone()), client, session: self.session.id(), ..self.likely() };
        let resume = history.resume(&changes)?;
        let plan = history.plan(&resume);
        Ok(predict::ensure_it_ran(&plan).is_ok().then_some((resume, plan)))
    }

    /// The options that tell a command how this call differs from the run's last launch.
    fn options(&self, run: &Run, resume: &Resume) -> Vec<CommandOption> {
        let (last, args) = (run.last_launch(), self.call.args.as_ref());
        let mut options = Vec::new();
        if run.script_on_disk(last).or(last.script.clone()).as_ref() != Some(self.script) {
            options.push(match self.script.path() {
                Some(path) => CommandOption::with("--script", path.display()),
                None => CommandOption::with("--script", "A-FILE-WITH-THIS-SCRIPT"),
            });
        }
        let written = |args: Option<&Json>| args.map(Json::as_javascript_writes_it);
        if !last.args_are_known || written(args) != written(last.args.as_ref()) {
            options.push(match args {
                None => CommandOption { name: "--no-args", value: None },
                Some(args) if is_short(args) => CommandOption::with("--args", args.as_javascript_writes_it()),
                Some(_) => CommandOption::with("--args-file", "A-FILE-WITH-THESE-ARGS"),
            });
        }
        if !resume.finds_journal {
            options.extend(self.session.id().map(|id| CommandOption::with("--session", id)));
        }
        options
    }
}

fn is_short(args: &Json) -> bool {
    args.text().len() <= MOST_QUOTED_ARGS
}

impl Unfinished {
    /// `None` for a run that did all its work, so that launching it again is meant.
    fn of(history: &History<'_>, plan: &Trace) -> Option<Self> {
        let last = &history.last().trace;
        let says_it_waits =
            || matches!(&last.ending, Ending::Returned(Some(result)) if Gate::in_result(result).is_some());
        // The script goes on from where it stopped.
        let is_a_gate = plan.counts().cached >= last.calls.len() && plan.first_miss().is_some();
        match history.run.last_launch().status {
            Status::Salvaged => Some(Self::Salvaged),
            Status::Failed | Status::Stopped | Status::Running | Status::Unfinished => Some(Self::CutOff),
            Status::Completed if last.calls.iter().any(|call| call.outcome.result().is_none()) => {
                Some(Self::HasFailedCalls)
            }
            Status::Completed => (is_a_gate || says_it_waits()).then_some(Self::Waiting),
        }
    }
}

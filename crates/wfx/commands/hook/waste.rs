//! Whether a launch would pay again for finished work, and what to tell the model if so.

use jiff::Timestamp;
use wf_core::files::Store;
use wf_core::files::record::Status;
use wf_core::history::{Changes, Resume, Settings};
use wf_core::trace::Ending;
use wf_core::{History, Json, Run, Script, Trace};
use wf_cost::{Cost, Estimate, Prices};
use wf_diff::explain::Subject;

use super::Threshold;
use super::denials::Fingerprint;
use super::event::{Answer, Event};
use super::session::Session;
use crate::error::Result;
use crate::predict;
use crate::pricing::PriceOptions;
use crate::render::explanation::{self, Advice};
use crate::render::workflow_call::WorkflowCall;
use crate::render::{Page, money, words};

/// Longer args are not quoted: a model would have to copy them, which is how bytes change.
const MOST_QUOTED_ARGS: usize = 400;
/// How many of a session's newest runs a launch without `resumeFromRunId` is held against.
const MOST_RUNS: usize = 20;
/// Words in a result's `status` that say that the script stopped to ask.
const WAITING: [&str; 5] = ["need", "wait", "paus", "pending", "blocked"];

struct Check<'a> {
    event: &'a Event,
    session: &'a Session,
    script: Script,
    threshold: Threshold,
    prices: Prices,
    fingerprint: Fingerprint,
    propose: &'a dyn Fn(Answer),
}

pub fn check(
    event: &Event,
    session: &Session,
    threshold: Threshold,
    prices: &PriceOptions,
    propose: &dyn Fn(Answer),
) -> Result<()> {
    let resumes = event.call.resume_from_run_id.as_ref();
    let mut own_runs =
        session.dir.as_deref().filter(|_| resumes.is_none()).map(Store::runs_in_session).unwrap_or_default();
    let Some(script) = (resumes.is_some() || !own_runs.is_empty()).then(|| event.script(&session.places)).flatten()
    else {
        return Ok(());
    };
    let fingerprint = Fingerprint::new(&script, event.call.args.as_ref(), resumes);
    let check = Check { event, session, script, threshold, prices: prices.read()?, fingerprint, propose };
    if let Some(id) = resumes {
        return session.find(id)?.map_or(Ok(()), |run| check.resume(&run));
    }
    Store::sort_newest_first(&mut own_runs);
    let name = check.script.meta().map(|meta| &*meta.name);
    let runs = own_runs.into_iter().take(MOST_RUNS).filter_map(|location| session.open_own(location).ok());
    for run in runs.filter(|run| run.name().is_none_or(|known| Some(known) == name)) {
        if check.relaunch(&run)? {
            break;
        }
    }
    Ok(())
}

impl Check<'_> {
    fn history<'r>(&self, run: &'r Run) -> History<'r> {
        History::new(run, Settings { likely_script: Some(self.script.clone()), ..Settings::default() })
    }

    /// `None` if the script would not run.
    fn plan(&self, history: &History<'_>) -> Result<Option<(Resume, Trace)>> {
        let is_elsewhere = history.run.location.session() != self.session.id();
        let resume = history.resume(&Changes {
            script: Some(self.script.clone()),
            args: Some(self.event.call.args.clone()),
            client: self.session.conversation()?.and_then(|read| read.client).filter(|_| is_elsewhere),
            session: self.session.id(),
        })?;
        let plan = history.plan(&resume);
        Ok(predict::ensure_it_ran(&plan).is_ok().then_some((resume, plan)))
    }

    fn may_deny(&self, history: &History<'_>, cost: &Cost) -> bool {
        self.threshold.is_passed_by(cost)
            && history.last().keys_are_proven()
            && self.session.conversation_path().is_some_and(|path| self.fingerprint.may_be_denied(&path))
    }

    fn deny(&self, write: impl FnOnce(&mut Page)) {
        let reason = Page::plain_text(|page| {
            write(page);
            page.line(format!("To pay for it anyway, repeat this call unchanged. {}", self.fingerprint.text()));
        });
        (self.propose)(Answer::Deny(reason.replace("\n\n", "\n")));
    }

    fn resume(&self, run: &Run) -> Result<()> {
        let history = self.history(run);
        let Some((resume, plan)) = self.plan(&history)? else { return Ok(()) };
        let subject = Subject::plan(&history, &resume, &plan);
        let counterparts = subject.counterparts();
        let explanation = subject.explain(&counterparts);
        let repeated = explanation.counts.paid_again + explanation.followers.unreached;
        if repeated == 0 {
            return Ok(());
        }
        let estimate = Estimate::of_resume(&history, &plan, &counterparts, None, &self.prices);
        let cost = estimate.with_unreached(run, &explanation, &self.prices).paid_again().expected;
        if !self.may_deny(&history, &cost) {
            return Ok(());
        }
        let (title, calls) = (words::run_title(run), words::count(repeated, "finished call"));
        let verdict = format!("wfx: resuming {title} would pay again for {calls}, about {}.", money::both(&cost));
        self.deny(|page| {
            page.line(verdict);
            page.line(explanation::brief(&explanation));
            let changes = self.changes(run, &resume);
            let advice = Advice {
                run,
                run_word: run.id().to_string(),
                changes,
                explanation: &explanation,
                rules: plan.rules,
                counterparts: &counterparts,
            };
            self.advise(page, &advice);
        });
        Ok(())
    }

    fn advise(&self, page: &mut Page, advice: &Advice<'_>) {
        let corrected = advice.explanation.corrected_args().filter(|args| args.is_none_or(is_short));
        let Some((args, path)) = corrected.zip(self.script.path()) else { return advice.write_ahead(page) };
        let (script_path, resume_from_run_id) = (path.display().to_string(), advice.run.id().clone());
        page.line("If the change is not meant, make this call instead:");
        page.command(&WorkflowCall { script_path, args: args.cloned(), resume_from_run_id }.to_string());
        advice.write_second_choice(page);
    }

    /// The options that tell another wfx command how this call differs from the run's last launch.
    fn changes(&self, run: &Run, resume: &Resume) -> Vec<Vec<String>> {
        let (last, args) = (run.last_launch(), self.event.call.args.as_ref());
        let option = |name: &str, value: String| vec![name.to_owned(), value];
        let mut changes = Vec::new();
        if run.script_on_disk(last).or(last.script.clone()).as_ref() != Some(&self.script) {
            let file = self.script.path().map_or("A-FILE-WITH-THIS-SCRIPT".into(), |path| path.display().to_string());
            changes.push(option("--script", file));
        }
        match args {
            _ if last.args_are_known
                && args.map(Json::as_javascript_writes_it) == last.args.as_ref().map(Json::as_javascript_writes_it) => {
            }
            None => changes.push(vec!["--no-args".into()]),
            Some(args) if is_short(args) => changes.push(option("--args", args.as_javascript_writes_it())),
            Some(_) => changes.push(option("--args-file", "A-FILE-WITH-THESE-ARGS".into())),
        }
        changes
            .extend(self.session.id().filter(|_| !resume.finds_journal).map(|id| option("--session", id.to_string())));
        changes
    }

    /// For a launch that resumes nothing. Says whether `run` did this work, so that older runs do not matter.
    fn relaunch(&self, run: &Run) -> Result<bool> {
        let history = self.history(run);
        let Some((_, plan)) = self.plan(&history)? else { return Ok(true) };
        let served: Vec<_> = plan.cached_calls().collect();
        if served.is_empty() {
            return Ok(false);
        }
        let Some(state) = unfinished_state(&history, &plan) else { return Ok(true) };
        let cost = Cost::of_agents(run, served.iter().filter_map(|call| call.agent.as_ref()), &self.prices);
        if run.running_in(Timestamp::now()).is_none() && self.may_deny(&history, &cost) {
            self.deny(|page| {
                let (title, calls) = (words::run_title(run), words::count(served.len(), "finished call"));
                page.line(format!(
                    "wfx: this call has no resumeFromRunId, so it would pay again for {calls}, about {}.",
                    money::both(&cost)
                ));
                page.line(format!("{title} {state}, and has those results."));
                page.line(format!("Make the same call with resumeFromRunId: \"{}\".", run.id()));
            });
        }
        Ok(true)
    }
}

fn is_short(args: &Json) -> bool {
    args.text().len() <= MOST_QUOTED_ARGS
}

/// `None` for a run that did all its work, so that launching it again is meant.
fn unfinished_state(history: &History<'_>, plan: &Trace) -> Option<&'static str> {
    let last = &history.last().trace;
    let says_it_waits = || {
        let Ending::Returned(Some(result)) = &last.ending else { return false };
        let status = result.to_value()["status"].as_str().map(str::to_lowercase);
        status.is_some_and(|status| WAITING.iter().any(|word| status.contains(word)))
    };
    let served = plan.counts().cached;
    // The script goes on from where it stopped.
    let is_a_gate = served >= last.calls.len() && plan.first_miss().is_some();
    match history.run.last_launch().status {
        Status::Salvaged => Some("was salvaged and not yet resumed"),
        Status::Failed | Status::Stopped | Status::Unfinished => Some("did not finish"),
        Status::Completed if last.calls.iter().any(|call| call.outcome.result().is_none()) => {
            Some("has calls that failed")
        }
        Status::Completed => (is_a_gate || says_it_waits()).then_some("is waiting to go on"),
    }
}

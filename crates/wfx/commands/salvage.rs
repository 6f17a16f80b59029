use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use wf_core::files::conversation::Conversation;
use wf_core::files::if_present;
use wf_core::history::{Changes, Settings};
use wf_core::{ClientVersion, History, Run, RunId, SessionId};
use wf_cost::Cost;
use wf_reuse::salvage::{self, Fate, Salvage, Selector, Supplied, Wishes};

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::predict;
use crate::pricing::PriceOptions;
use crate::render::calls::CallJson;
use crate::render::caveats::Caveats;
use crate::render::salvage::Report;
use crate::render::workflow_call::WorkflowCall;

/// Make a new run that serves every result that is still good
///
/// A resume runs everything after its first miss again. This writes a new run whose journal skips over the misses, and
/// prints the call that resumes it. A result is reused only if its prompt and options are the same and it waits for
/// the very same results as when it ran. The original run is not touched.
///
/// In a LABEL, `*` stands for any text, and `#2` at the end picks the second call with that label.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx salvage wf_8f5c --script workflow.js --rerun 'review:*.sql' --dry-run"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Reuse this call's result although it is stale
    #[arg(long, value_name = "LABEL")]
    keep: Vec<Selector>,
    /// Throw out this call's result
    #[arg(long, value_name = "LABEL")]
    rerun: Vec<Selector>,
    /// Give this call this result, which must fit its schema
    #[arg(long, value_name = "LABEL=JSON")]
    result: Vec<Supplied>,
    /// Keep the nulls that the run went on with, so that nothing after them is paid for again
    #[arg(long)]
    accept_failures: bool,
    /// Show what would be reused, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// List every call, however many there are
    #[arg(long)]
    calls: bool,
    #[command(flatten)]
    changes: ChangeOptions,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

/// The new run's id comes last as well as first, for scripts that take the last id printed.
#[derive(Serialize)]
struct Answer<'a> {
    run_id: Option<&'a RunId>,
    source_run_id: &'a RunId,
    path: Option<String>,
    client: ClientVersion,
    calls: Vec<CallFate<'a>>,
    recovered_calls: usize,
    saved: Cost,
    #[serde(flatten)]
    caveats: &'a Caveats,
    resume: Option<&'a WorkflowCall>,
}

#[derive(Serialize)]
struct CallFate<'a> {
    #[serde(flatten)]
    call: CallJson<'a>,
    #[serde(flatten)]
    fate: &'a Fate,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (run, mut changes) = self.changes.open(context, &self.run)?;
        let prices = self.prices.read()?;
        if let Some(pid) = run.running_in(Timestamp::now()) {
            let trouble = CommandError::new(format!("{} is still running, in process {pid}", run.id()));
            return Err(trouble.hint("Wait for it to end, or stop it under /workflows."));
        }
        let session_dir = session_dir(context, &run, changes.session.as_ref())?;
        let settings = Settings { track_waits: true, ..self.engine.settings(&changes) };
        changes.client = changes.client.or(client_of_other_session(&run, &changes, session_dir.as_deref())?);

        let history = History::new(&run, settings.clone());
        let resume = history.resume(&changes)?;
        let source_runs = run.sources(&context.store)?;
        let sources: Vec<_> = source_runs.iter().map(|source| History::new(source, settings.clone())).collect();
        let wishes =
            Wishes { keep: self.keep, rerun: self.rerun, supply: self.result, accept_failures: self.accept_failures };
        let plain = match resume.refusal {
            Some(_) => history.plan_against(&[], &resume.inputs),
            None => history.plan(&resume),
        };
        predict::ensure_it_ran(&plain)?;
        let salvage = Salvage::new(&history, &sources, &resume.inputs, plain, &wishes)?;
        predict::ensure_it_ran(&salvage.plan)?;

        let nowhere = || {
            CommandError::new(format!(
                "{} was copied out of its session, so there is nowhere to put the new run",
                run.id()
            ))
            .hint("Name the session that will resume it with --session ID.")
        };
        let script_file = resume.inputs.script.path().filter(|_| !resume.script_is_recorded_copy);
        let written = match self.dry_run {
            true => None,
            false => Some(salvage.write(&history, &session_dir.ok_or_else(nowhere)?, script_file)?),
        };
        let call = written.as_ref().map(|written| WorkflowCall {
            script_path: written.script_path.clone(),
            args: salvage.inputs.args.clone(),
            resume_from_run_id: written.location.id.clone(),
        });

        let cost_of = |agent| {
            let owner = source_runs.iter().find(|source| source.closing(agent).is_some());
            Cost::of_agents(owner.unwrap_or(&run), [agent], &prices)
        };
        let saved = salvage.recovered().filter_map(|call| call.agent.as_ref()).map(cost_of).sum();
        let mut caveats = Caveats::of_plan(&history, &resume, &salvage.plan);
        let report = Report {
            run: &run,
            salvage: &salvage,
            saved,
            call: call.as_ref(),
            fold: !self.calls,
            accepts_failures: self.accept_failures,
        };
        caveats.notes.extend(report.notes());
        let fates = salvage.plan.calls.iter().zip(&salvage.fates);
        let json = || Answer {
            run_id: written.as_ref().map(|written| &written.location.id),
            source_run_id: run.id(),
            path: written.as_ref().map(|written| written.location.folder.to_string_lossy().into_owned()),
            client: salvage.inputs.client,
            calls: fates.map(|(call, fate)| CallFate { call: CallJson::of(call), fate }).collect(),
            recovered_calls: salvage.recovered().count(),
            saved,
            caveats: &caveats,
            resume: call.as_ref(),
        };
        context.print(json, |page| report.write(page, &caveats))?;
        Ok(Verdict::NothingFound)
    }
}

/// Where the new run goes. `None` for a run that was copied out of its session.
fn session_dir(context: &Context, run: &Run, asked: Option<&SessionId>) -> Result<Option<PathBuf>> {
    let Some(session) = asked.filter(|asked| run.location.session().as_ref() != Some(asked)) else {
        return Ok(run.location.session_dir.clone());
    };
    let unknown = || {
        CommandError::new(format!("no session {session} under {}", context.store.config_dir.display()))
            .hint("A session has no files until its first message.")
    };
    context.store.session_dir(session).map(Some).ok_or_else(unknown)
}

/// Keys depend on the client that will resume the run, which is the other session's.
fn client_of_other_session(run: &Run, changes: &Changes, session_dir: Option<&Path>) -> Result<Option<ClientVersion>> {
    let other = session_dir.filter(|dir| changes.client.is_none() && run.location.session_dir.as_deref() != Some(dir));
    let conversation = other.map(|dir| if_present(Conversation::read(&dir.with_added_extension("jsonl"))));
    Ok(conversation.transpose()?.flatten().and_then(|conversation| conversation.client))
}

impl From<salvage::Error> for CommandError {
    fn from(error: salvage::Error) -> Self {
        let trouble = Self::new(&error);
        match error {
            salvage::Error::Core(error) => error.into(),
            salvage::Error::NoSuchCall(_) => {
                trouble.hint("With --dry-run --calls in place of that option, wfx lists the labels.")
            }
            salvage::Error::SeveralCalls { label, .. } => {
                trouble.hint(format!("Pick one, as in '{label}#2', or all, as in '{label}*'."))
            }
            _ => trouble,
        }
    }
}

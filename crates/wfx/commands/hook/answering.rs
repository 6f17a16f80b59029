//! The hook's promises are kept here: it answers in time, never exits 2, lets no unresolved args through, and says
//! when it could not check a launch.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use wf_answers::{Decision, HookEntry, Launching, Session, Settings, StoredArgs, Threshold, can_be_started};
use wf_core::files::Store;
use wf_live::{Notes, Sign};

use super::Args;
use super::event::{Answer, Event, Ruling};
use crate::context::{Context, search_path};
use crate::error::{CommandError, Result};
use crate::output;
use crate::render::{Page, denial};

const DEFAULT_SECONDS: u32 = 2;
/// Of the time limit, for starting and for answering.
const MARGIN: Duration = Duration::from_millis(200);
const DEFAULT_TOKENS: u64 = 100_000;

/// The answer to give if the work gets no further.
#[derive(Clone)]
struct Draft {
    answer: Answer,
    /// Whether the launch has been judged. If not, the answer has to say so.
    is_decided: bool,
    /// Where `wfx doctor` learns of the launch. `None` for an event that is none of this hook's business.
    notes: Option<Notes>,
}

enum Progress {
    Drafted(Draft),
    Failed(CommandError),
}

/// The work runs in a thread that is left behind if it hangs or panics. As it goes, it says what to answer if it does.
pub fn answer_in_time(options: Result<Args>) -> ExitCode {
    let seconds = options.as_ref().ok().and_then(|options| options.time_limit).unwrap_or(DEFAULT_SECONDS);
    let deadline = Instant::now() + Duration::from_secs(seconds.into()) - MARGIN;
    let (sender, received) = mpsc::channel();
    // If there can be no thread, the channel closes with nothing decided.
    _ = thread::Builder::new().spawn(move || {
        if let Err(error) = work(options, &|draft| _ = sender.send(Progress::Drafted(draft))) {
            _ = sender.send(Progress::Failed(error));
        }
    });
    let mut draft = Draft::undecided(Ruling::GoOn);
    let stopped_by = loop {
        match received.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Progress::Drafted(better)) => draft = better,
            Ok(Progress::Failed(error)) => break Some(error),
            Err(RecvTimeoutError::Disconnected) => break Some(CommandError::new("it failed")),
            Err(RecvTimeoutError::Timeout) => break None,
        }
    };

    let Draft { mut answer, is_decided, notes } = draft;
    let failure = match &stopped_by {
        _ if is_decided => None,
        Some(error) => Some(error.message.clone()),
        None => Some("it ran out of time. `wfx plan` has no such limit".to_owned()),
    };
    if let Some(notes) = notes {
        notes.leave_sign(&Sign { at: jiff::Timestamp::now(), run: None, client: None, failure: failure.clone() });
    }
    match (failure, &answer.ruling, stopped_by) {
        (None, ..) | (_, Ruling::Deny(_), _) => {}
        // Claude Code reads an answer only after a status of 0. After 1 it shows the error, and the call goes on.
        (Some(why), Ruling::GoOn, Some(error)) => {
            CommandError { message: unchecked(&why), ..error }.report(false);
            return ExitCode::FAILURE;
        }
        (Some(why), ..) => answer.notices.push(unchecked(&why)),
    }
    match answer.to_json() {
        Some(json) if output::print_exactly(json.as_bytes()).is_err() => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    }
}

fn unchecked(why: &str) -> String {
    format!("wfx could not check this launch, so it may pay again for finished work: {why}.")
}

impl Draft {
    fn undecided(ruling: Ruling) -> Self {
        Self { answer: Answer { ruling, notices: Vec::new() }, is_decided: false, notes: None }
    }

    fn silence() -> Self {
        Self { is_decided: true, ..Self::undecided(Ruling::GoOn) }
    }

    fn unresolved_args(why: &str) -> Self {
        let cure = "Mend that, or pass the args in full";
        Self::undecided(Ruling::Deny(format!(
            "wfx could not resolve these args, so nothing was launched: {why}. {cure}."
        )))
    }

    /// `self` is the draft from before any decision.
    fn after(&self, decision: Decision, event: &Event) -> Self {
        let mut answer = self.answer.clone();
        match decision {
            Decision::GoOn => {}
            Decision::Deny(objection, fingerprint) => {
                let reason = Page::plain_text(|page| {
                    denial::write(page, &objection);
                    page.line(
                        format!("{} {fingerprint}", denial::way_past(&objection).unwrap_or_default()).trim_start(),
                    );
                });
                answer.ruling = Ruling::Deny(reason.replace("\n\n", "\n"));
            }
            Decision::Warn(objection) => answer.notices.push(denial::headline(&objection)),
            Decision::Swap(swap) => {
                answer.ruling = Ruling::Rewrite(event.input_resuming(&swap.run_id));
                answer.notices.push(denial::swap(&swap));
            }
            Decision::Unchecked(why) => answer.notices.push(unchecked(&why.to_string())),
        }
        Self { answer, is_decided: true, notes: self.notes.clone() }
    }
}

fn work(options: Result<Args>, propose: &dyn Fn(Draft)) -> Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input).map_err(CommandError::new)?;
    let event = Event::parse(&input).inspect_err(|error| {
        if StoredArgs::may_be_in(&String::from_utf8_lossy(&input)) {
            propose(Draft::unresolved_args(&error.message));
        }
    })?;
    let Some(mut event) = event else {
        propose(Draft::silence());
        return Ok(());
    };

    let has_stored_args = event.call.args.as_ref().is_some_and(StoredArgs::are);
    if has_stored_args {
        propose(Draft::unresolved_args("wfx failed or ran out of time"));
    }
    let prepared = options.and_then(|options| Ok((options, prepare(&mut event, has_stored_args)?)));
    let (options, session) = prepared.inspect_err(|error| {
        if has_stored_args {
            propose(Draft::unresolved_args(&error.message));
        }
    })?;
    let Some(session) = session else {
        propose(Draft::silence());
        return Ok(());
    };
    let ruling = if has_stored_args { Ruling::Rewrite(event.input().clone()) } else { Ruling::GoOn };
    check(&options, &event, &session, Draft::undecided(ruling), propose)
}

/// Finds the session, and resolves stored args. `None` if another entry of the hook deals with the event.
fn prepare(event: &mut Event, has_stored_args: bool) -> Result<Option<Session>> {
    let sent = &event.sent;
    let store = Context::from_environment(false)?.store;
    let session = Session::new(store, sent.session_id.as_ref(), sent.transcript_path.as_deref(), sent.cwd.clone());
    let project_dir = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    if is_left_to_installed_entry(&session.store, project_dir.as_ref()) {
        return Ok(None);
    }
    if has_stored_args {
        event.set_args(StoredArgs::resolve(&event.call, &session, project_dir.as_deref())?)?;
    }
    Ok(Some(session))
}

/// The client runs the plugin's entry and an installed one side by side. The installed one has the user's options.
fn is_left_to_installed_entry(store: &Store, project_dir: Option<&PathBuf>) -> bool {
    let (Some(_), Some(project_dir)) = (env::var_os("CLAUDE_PLUGIN_ROOT"), project_dir) else { return false };
    HookEntry::installed_for(project_dir, &store.config_dir)
        .iter()
        .any(|(_, entry)| can_be_started(&entry.program, &search_path()))
}

fn check(options: &Args, event: &Event, session: &Session, mut draft: Draft, propose: &dyn Fn(Draft)) -> Result<()> {
    let notes = Notes::new(&session.store.config_dir);
    let is_followed = event.sent.tool_use_id.as_deref().is_some_and(|id| notes.is_following(id));
    draft.notes = Some(notes);
    let store = Store { cwd: session.places.working_dir().to_owned(), ..session.store.clone() };
    let settings = Settings::read(&store).unwrap_or_else(|mistake| {
        draft.answer.notices.push(format!("wfx: {mistake}. Until that is mended, none of its settings hold."));
        Settings::default()
    });
    propose(draft.clone());

    let mut wfx = Context { store, json: false }.wfx(Some(&options.prices), None)?;
    wfx.models.session_model = event.sent.model.as_ref().and_then(|model| Some(model.as_str()?.into()));
    wfx.models.conversation = session.conversation_path();
    let policy = settings.policy();
    let launching = Launching {
        session,
        caller: event.sent.agent_id.as_ref(),
        call: &event.call,
        threshold: Threshold {
            usd: options.threshold.max_usd.unwrap_or(settings.max_repaid_usd),
            unpriced_tokens: options.threshold.max_tokens.unwrap_or(DEFAULT_TOKENS),
        },
        plugin: is_followed.then_some(&policy),
    };
    Ok(wfx.guard(launching, &mut |decision| propose(draft.after(decision, event)))?)
}

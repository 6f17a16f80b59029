//! The launches of one case.

mod commands;
mod project;

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use serde::Serialize;
use serde_json::value::RawValue;

use super::client::{Client, Until};
use super::stage::Stage;
use super::{Recorder, client, observe, output_of, terminal};
use crate::error::{At, Error, Result};
use crate::mock::{MockApi, Play};
use crate::{Case, Observed, Release, Step, files};

pub struct Session<'a> {
    recorder: &'a Recorder,
    case: &'a Case,
    release: Release,
    stage: Stage,
    listener: TcpListener,
    /// A client that has stayed for the next launch.
    waiting: Option<Client>,
    id: String,
    /// The run that the next launch resumes.
    run_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolInput<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    script_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resume_from_run_id: Option<&'a str>,
}

impl<'a> Session<'a> {
    pub fn new(recorder: &'a Recorder, case: &'a Case, release: Release) -> Result<Self> {
        let stage = Stage::new()?;
        if let (Some(wfx), Some(_)) = (&recorder.wfx, &case.plugin) {
            // A copy, so that a build that ends during the recording does not change it.
            fs::copy(wfx, stage.bin().join("wfx")).at(wfx)?;
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(Error::Mock)?;
        Ok(Self { recorder, case, release, stage, listener, waiting: None, id: String::new(), run_id: String::new() })
    }

    /// Goes on from a recorded step.
    pub fn restore(&mut self, step: &Step) -> Result<()> {
        self.id.clone_from(&step.observed.session_id);
        self.run_id.clone_from(&step.observed.run_id);
        files::copy_project(&step.project(), &self.stage.project())?;
        self.stage.restore(&step.folder)
    }

    pub fn launch(&mut self, number: usize) -> Result<Observed> {
        let launch = &self.case.launches[number - 1];
        self.change_project(number)?;
        let mut before_output = launch.before.as_ref().map(|command| self.shell(command)).transpose()?;
        if let Some(run_id) = before_output.as_ref().and_then(|printed| last_run_id_after("", printed)) {
            self.run_id = run_id;
        }
        if let Some(options) = &launch.salvage {
            before_output = Some(self.salvage(launch, options)?);
        }
        for words in &launch.client_commands {
            output_of(self.client(launch).args(words))?;
        }
        self.stage.note_project()?;
        let resumed = launch.resume_id.clone().unwrap_or_else(|| self.run_id.clone());
        let resumed = launch.resume.unwrap_or(number > 1).then_some(resumed);
        let is_new = number == 1 || launch.new_session;
        if is_new {
            self.id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string();
        }
        let folder = self.stage.sessions().join(&self.id);
        let earlier_rows = resumed.as_ref().map_or(0, |run_id| observe::journal(&folder, run_id).len());

        let api = MockApi::start(
            &self.listener,
            Play {
                prelude: launch.changed_with.map_or(Ok(Vec::new()), |tool| self.leave_change_to(tool, number))?,
                tool_input: self.tool_input(number, resumed.as_deref())?,
                rules: [&launch.rules[..], &self.case.rules].concat(),
                number,
                stop_at: launch.stop_at.clone(),
                stops: launch.stop_at.is_some() && !launch.crash,
                is_interactive: launch.terminal.is_some(),
            },
        )
        .map_err(Error::Mock)?;
        let started = Instant::now();
        let output = self.run_client(number, is_new, &api);
        let progress = api.finish();
        if files::read(&self.script_file())? != self.script_at(number)?.as_bytes() {
            return Err(Error::Case(format!(
                "the client did not leave the script of step {number} as the case has it"
            )));
        }

        let output = output?;
        let mut observed = Observed::refused(number, launch.client.unwrap_or(self.release), &self.id, output.answer);
        (observed.told, observed.shown) = (progress.told.clone(), output.shown);
        (observed.resumed, observed.before_output) = (resumed, before_output);
        observed.client_ms = started.elapsed().as_millis() as u64;
        if let Some(run_id) = last_run_id_after("Run ID: ", &observed.error.to_string()) {
            observed.run_id.clone_from(&run_id);
            self.run_id = run_id;
            let record = progress.task_id.as_ref().and_then(|task| self.stage.record_of(task));
            observe::fill_in(&mut observed, &self.stage, earlier_rows, progress)?;
            // After `/clear` the user goes on in the session where the run ended.
            if let Some(session) = record.as_ref().and_then(|file| file.ancestors().nth(2)) {
                self.id = files::name(session);
            }
        }
        observed.after_output = launch.after.as_ref().map(|command| self.shell(command)).transpose()?;
        Ok(observed)
    }

    fn run_client(&mut self, number: usize, is_new: bool, api: &MockApi) -> Result<client::Output> {
        let launch = &self.case.launches[number - 1];
        let limit = self.recorder.time_limit;
        let say = launch.say.as_deref().unwrap_or("use a workflow");
        let mut command = self.command(launch, is_new, api);
        if let Some(gestures) = &launch.terminal {
            // A suggestion is a request that looks like the main conversation's next turn.
            command.env("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false").args(["--", say]);
            let shown = terminal::run(&command, gestures, api, &self.stage, limit)?;
            return Ok(client::Output { answer: api.update(|now| now.answer.clone()).into(), shown });
        }

        let stays = self.case.launches.get(number).is_some_and(|next| next.same_process);
        let mut client = match self.waiting.take() {
            Some(client) => client,
            None if stays => {
                command.args(["-p", "--input-format", "stream-json"]).stdin(Stdio::piped());
                Client::start(command)?
            }
            None => {
                command.args(["-p", say]).stdin(Stdio::null());
                Client::start(command)?
            }
        };
        client.say(say)?;
        if stays {
            return self.waiting.insert(client).follow(api, Until::Idle, limit);
        }
        client.follow(api, if launch.crash { Until::Crash } else { Until::Exit }, limit)
    }

    /// The project as it is now.
    pub fn project(&self) -> PathBuf {
        self.stage.project()
    }

    /// The project as the last launch found it.
    pub fn project_at_launch(&self) -> PathBuf {
        self.stage.noted_project()
    }

    /// The rows of the journal that a launch wrote to.
    pub fn journal(&self, observed: &Observed) -> Vec<serde_json::Value> {
        observe::journal(&self.stage.sessions().join(&observed.session_id), &observed.run_id)
    }

    /// Keeps the state after a launch in `folder`.
    pub fn save(&self, observed: &Observed, folder: &Path) -> Result<()> {
        self.stage.snapshot(folder, self.recorder.keep_all)?;
        if let Some(args) = &self.case.launches[observed.step - 1].args {
            files::write(&folder.join("args.json"), args)?;
        }
        let text = serde_json::to_string_pretty(observed).at(folder)?;
        files::write(&folder.join("observed.json"), self.stage.anonymous(&text) + "\n")
    }

    fn tool_input(&self, number: usize, resumed: Option<&str>) -> Result<String> {
        let launch = &self.case.launches[number - 1];
        let script = self.script_at(number)?;
        let bad_args = |error| Error::Case(format!("the args of step {number}: {error}"));
        let input = ToolInput {
            script: launch.inline.then_some(&script),
            name: launch.name.as_deref(),
            script_path: (!launch.inline && launch.name.is_none()).then(|| self.script_file()),
            args: launch.args.as_deref().map(serde_json::from_str).transpose().map_err(bad_args)?,
            resume_from_run_id: resumed,
        };
        serde_json::to_string(&input).at(&self.stage.project())
    }
}

/// The last run id in `text` that comes right after `lead`.
fn last_run_id_after(lead: &str, text: &str) -> Option<String> {
    text.rmatch_indices(&format!("{lead}wf_")).find_map(|(at, start)| {
        let rest = text[at + start.len()..].split(|letter| !matches!(letter, 'a'..='z' | '0'..='9' | '-')).next()?;
        (rest.len() >= 6).then(|| format!("wf_{rest}"))
    })
}

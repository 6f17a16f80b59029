//! The programs that a launch runs: the client, and what a case has run before and after it.

use std::path::PathBuf;
use std::process::Command;

use super::Session;
use crate::case::{Launch, SCRIPT};
use crate::corpus_folder;
use crate::error::{At, Error, Result};
use crate::mock::{MockApi, Play};
use crate::record::{client, output_of};

impl Session<'_> {
    pub(super) fn shell(&self, command: &str) -> Result<String> {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(self.stage.project()).envs(self.wfx_variable());
        shell.env("CLAUDE_CONFIG_DIR", self.stage.config()).env("RUN_ID", &self.run_id).env("SESSION_ID", &self.id);
        output_of(shell.env("HOME", self.stage.home()).env("STAGE", self.stage.root()))
    }

    /// Returns what `wfx salvage --json` printed.
    pub(super) fn salvage(&mut self, launch: &Launch, options: &[String]) -> Result<String> {
        let wfx = self.recorder.wfx.as_ref().ok_or_else(|| Error::Case("a salvage needs a wfx".into()))?;
        let mut salvage = Command::new(wfx);
        salvage.current_dir(self.stage.project()).env("CLAUDE_CONFIG_DIR", self.stage.config());
        salvage.args(["salvage", &self.run_id, "--json", "--script", SCRIPT, "--session", &self.id]);
        salvage.args(["--client", &launch.client.unwrap_or(self.release).to_string()]);
        match &launch.args {
            Some(args) => salvage.args(["--args", args]),
            None => salvage.arg("--no-args"),
        };
        let printed = output_of(salvage.args(options))?;
        let answer: serde_json::Value = serde_json::from_str(&printed).at(wfx)?;
        if let Some(run_id) = answer["run_id"].as_str() {
            run_id.clone_into(&mut self.run_id);
        }
        Ok(printed)
    }

    pub(super) fn command(&self, launch: &Launch, is_new: bool, api: &MockApi) -> Command {
        let Play { prelude, rules, .. } = &api.play;
        let scripted = prelude.iter().chain(rules.iter().flat_map(|rule| &rule.tools)).map(|tool| &*tool.name);
        let mut tools: Vec<&str> = ["Workflow", "TaskStop"].into_iter().chain(scripted).collect();
        if rules.iter().any(|rule| rule.works) {
            tools.extend(["Bash", "Write"]);
        }
        let mut command = self.client(launch);
        command.args([if is_new { "--session-id" } else { "--resume" }, &self.id]);
        command.args(["--allowedTools", &tools.join(","), "--permission-mode", "default"]);
        if let Some(plugin) = &self.case.plugin
            && !launch.no_plugin
        {
            command.arg("--plugin-dir").arg(corpus_folder().with_file_name("").join(plugin));
        }
        command
    }

    /// The client, with nothing of the caller's environment.
    pub(super) fn client(&self, launch: &Launch) -> Command {
        let mut command = Command::new(client::binary(&self.recorder.clients, launch.client.unwrap_or(self.release)));
        command
            .current_dir(self.stage.project())
            .env_clear()
            .env("PATH", format!("{}:/usr/bin:/bin", self.stage.bin().display()))
            .env("HOME", self.stage.home())
            .env("TMPDIR", self.stage.tmp())
            .env("CLAUDE_CODE_TMPDIR", self.stage.tmp())
            .env("CLAUDE_CODE_WORKFLOWS", "1")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("CLAUDE_CODE_MAX_RETRIES", "0")
            .env("ANTHROPIC_BASE_URL", format!("http://{}", self.listener.local_addr().expect("it is bound")))
            .env("ANTHROPIC_API_KEY", "mock")
            .envs(self.wfx_variable())
            .envs(&launch.env);
        command
    }

    fn wfx_variable(&self) -> Option<(&str, &PathBuf)> {
        self.recorder.wfx.as_ref().map(|wfx| ("WFX", wfx))
    }
}

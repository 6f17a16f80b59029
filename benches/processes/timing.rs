//! Running and timing one process.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

const FEWEST_ROUNDS: usize = 5;
const MOST_ROUNDS: usize = 41;
const ENOUGH: Duration = Duration::from_millis(600);

#[derive(Clone)]
pub struct Process {
    words: Vec<OsString>,
    config_dir: PathBuf,
    stdin: Option<PathBuf>,
}

impl Process {
    /// It runs in the config folder's `project/`.
    pub fn new(config_dir: &Path, program: impl AsRef<OsStr>) -> Self {
        Self { words: vec![program.as_ref().into()], config_dir: config_dir.into(), stdin: None }
    }

    pub fn wfx(config_dir: &Path, line: &str) -> Self {
        let binary = std::env::var_os("WFX").unwrap_or(env!("CARGO_BIN_EXE_wfx").into());
        Self::new(config_dir, binary).args(shlex::split(line).unwrap())
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.words.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn reading(self, stdin: PathBuf) -> Self {
        Self { stdin: Some(stdin), ..self }
    }

    fn command(&self, wrapper: &[&str]) -> Command {
        let mut words = wrapper.iter().map(OsString::from).chain(self.words.clone());
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.config_dir.join("project")).env("CLAUDE_CONFIG_DIR", &self.config_dir);
        command.stdin(self.stdin.as_ref().map_or(Stdio::null(), |path| File::open(path).unwrap().into()));
        command
    }

    pub fn json(&self) -> Value {
        let output = self.command(&[]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{:?}: {output:?}", self.words))
    }

    pub fn peak_megabytes(&self) -> f64 {
        let output = self.command(&["time", "-f", "%M"]).stdout(Stdio::null()).output().expect("GNU time");
        String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
    }

    fn time_once(&self) -> Duration {
        let mut command = self.command(&[]);
        let started = Instant::now();
        let status = command.stdout(Stdio::null()).status().unwrap();
        assert!(matches!(status.code(), Some(0 | 1)), "{:?}: {status}", self.words);
        started.elapsed()
    }
}

/// The median milliseconds of each. They take turns, so that a busy moment falls on all alike.
pub fn side_by_side<const N: usize>(processes: [&Process; N]) -> [f64; N] {
    let round = || processes.map(Process::time_once);
    round();
    let (started, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < FEWEST_ROUNDS || (rounds.len() < MOST_ROUNDS && started.elapsed() < ENOUGH * N as u32) {
        rounds.push(round());
    }
    std::array::from_fn(|column| median(rounds.iter().map(|round| round[column].as_secs_f64() * 1000.0)))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Opens a Markdown table.
pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

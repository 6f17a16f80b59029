//! Running `wfx` on a private copy of a recording.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;
use wf_record::{Corpus, Step};

pub const WFX: &str = env!("CARGO_BIN_EXE_wfx");

pub const NEWEST: &str = "2.1.358";
/// Each slot of a fan-out has its own keys.
pub const LANES: &str = "2.1.328";
/// All calls are on one chain of keys.
pub const FLAT: &str = "2.1.296";
/// It serves nothing after a live call.
pub const NO_GAPS: &str = "2.1.207";

pub fn corpus() -> Corpus {
    Corpus::unpacked_in(env!("CARGO_TARGET_TMPDIR"))
}

/// A config folder and a project directory that a test may change.
pub struct Scene {
    root: TempDir,
    step: Option<Step>,
}

impl Scene {
    pub fn empty() -> Self {
        let scene = Self { root: tempfile::tempdir().unwrap(), step: None };
        fs::create_dir(scene.project()).unwrap();
        scene
    }

    /// The state after launch `step` of a recorded case.
    pub fn after(case: &str, release: &str, step: usize) -> Self {
        let step = corpus().step(case, release, step).unwrap();
        let scene = Self::empty();
        copy_folder(&step.folder, scene.config_dir());
        Self { step: Some(step), ..scene }
    }

    pub fn config_dir(&self) -> &Path {
        self.root.path()
    }

    /// The working directory.
    pub fn project(&self) -> PathBuf {
        self.config_dir().join("project")
    }

    pub fn run_id(&self) -> String {
        self.step.as_ref().unwrap().observed.run_id.clone()
    }

    pub fn session_dir(&self) -> PathBuf {
        self.config_dir().join("projects/-project").join(&self.step.as_ref().unwrap().observed.session_id)
    }

    pub fn conversation(&self) -> PathBuf {
        self.session_dir().with_extension("jsonl")
    }

    pub fn run_folder(&self) -> PathBuf {
        self.session_dir().join("subagents/workflows").join(self.run_id())
    }

    pub fn journal(&self) -> PathBuf {
        self.run_folder().join("journal.jsonl")
    }

    pub fn record(&self) -> PathBuf {
        self.session_dir().join("workflows").join(format!("{}.json", self.run_id()))
    }

    /// `path` is relative to the project, or absolute.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.project().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project().join(path)).unwrap()
    }

    pub fn edit(&self, path: impl AsRef<Path>, old: &str, new: &str) {
        let text = self.read(&path);
        assert!(text.contains(old), "{old:?} is not in {}", path.as_ref().display());
        self.write(path, text.replace(old, new));
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(WFX);
        command.args(args).current_dir(self.project()).env("CLAUDE_CONFIG_DIR", self.config_dir()).env("TZ", "UTC");
        // Otherwise the number of processors would decide expected durations.
        command.env("CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS", "16");
        wf_core::models::VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command
            .env_remove("CI")
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR");
        command.env_remove("CLAUDE_CODE_SESSION_ID");
        command
    }

    pub fn output(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// Status, standard output and standard error, for a snapshot.
    pub fn text(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.output(args);
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let stderr = if stderr.is_empty() { stderr } else { format!("--- stderr\n{stderr}") };
        let root = self.config_dir().canonicalize().unwrap();
        format!("{stdout}{stderr}--- exit {}", status.code().unwrap())
            .replace(root.to_str().unwrap(), "[CONFIG]")
            .replace(self.config_dir().to_str().unwrap(), "[CONFIG]")
    }

    #[track_caller]
    pub fn assert_trouble(&self, args: &[&str], said: &str) {
        let text = self.text(args);
        assert!(text.contains(said) && text.ends_with("exit 2"), "{args:?}: {text}");
    }

    /// Runs the first command that `text` suggests and that starts so, exactly as it is printed.
    pub fn follow(&self, text: &str, start: &str) -> Value {
        let line = text.split(['\n', '`']).map(str::trim).find(|part| part.starts_with(start));
        let line = line.unwrap_or_else(|| panic!("no `{start}` in:\n{text}"));
        let words = shlex::split(&line.replace("[CONFIG]", self.config_dir().to_str().unwrap())).unwrap();
        self.json(&words[1..].iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The answer of a command that meets no trouble.
    pub fn json(&self, args: &[&str]) -> Value {
        let output = self.output(&[args, &["--json"]].concat());
        assert!(matches!(output.status.code(), Some(0 | 1)), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

pub fn copy_folder(from: &Path, to: &Path) {
    for entry in WalkDir::new(from).into_iter().map(Result::unwrap) {
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() { fs::create_dir_all(copy) } else { fs::copy(entry.path(), copy).map(drop) }
            .unwrap();
    }
}

pub type Form = fn(&str) -> Vec<u8>;

/// How editors and shells save a text.
pub const SAVED_FORMS: [(&str, Form); 6] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("a BOM", |text| format!("\u{FEFF}{text}").into()),
    ("blank lines", |text| format!("\n{}\n \n", text.replace('\n', "\n\n")).into()),
    ("no final line end", |text| text.trim_end().into()),
    ("UTF-16 LE", |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
    ("UTF-16 BE", |text| utf16(text, u16::to_be_bytes)),
];

pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(to_bytes).collect()
}

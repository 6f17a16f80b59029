//! Real files, real git and made-up agents. The model at the end keeps a copy of every file, which `Project` cannot.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::time::Duration;

use proptest::prelude::*;
use tempfile::TempDir;
use wf_core::files::agents::AgentTypes;
use wf_core::files::transcript::{Content, Digest, Look, ToolUse};

use super::*;

struct Stage {
    folder: TempDir,
    agents: Vec<(AgentId, Arc<Activity>)>,
    exempt: Exempt,
    /// Of the launch that the agents belong to.
    launch: Range<Timestamp>,
}

/// What a made-up agent does, to the real files.
#[derive(Clone, Copy, Debug)]
enum Does {
    Read(&'static str),
    Write(&'static str, &'static str),
    Look,
    /// Runs this line of shell, and the transcript says only that a program ran.
    Run(&'static str),
    Note(fn() -> Act),
}

/// Longer than the slack that is allowed for the file system's clock.
fn let_time_pass() -> Timestamp {
    std::thread::sleep(Duration::from_millis(22));
    Timestamp::now()
}

impl Stage {
    fn new(setup: &str) -> Self {
        let stage = Self {
            folder: TempDir::new().unwrap(),
            agents: Vec::new(),
            exempt: Exempt::default(),
            launch: Range::default(),
        };
        fs::create_dir_all(stage.root().join("src")).unwrap();
        stage
            .user(&format!("echo one >src/a; echo one >src/b; echo '*.log' >.gitignore; echo 1 >workflow.js; {setup}"));
        stage
    }

    fn with_git() -> Self {
        Self::new("git init -q -b main; git add -A; git commit -qm one")
    }

    fn root(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("project")
    }

    fn path(&self, name: &str) -> String {
        self.root().join(name).to_str().unwrap().to_owned()
    }

    fn shell(&self, line: &str) {
        let git = "git() { command git -c user.name=t -c user.email=t@example.invalid \"$@\"; }";
        let mut command = Command::new("sh");
        command.args(["-ec", &format!("{git}; {line}")]).current_dir(self.root()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert!(command.status().unwrap().success(), "{line}");
    }

    fn user(&self, line: &str) {
        let_time_pass();
        self.shell(line);
    }

    fn agent(&mut self, name: &str, steps: &[Does]) -> &mut Activity {
        let mut activity =
            Activity { started_at: Some(let_time_pass()), branch: Some("main".into()), ..Activity::default() };
        for does in steps {
            let from = Timestamp::now();
            let act = match *does {
                Does::Read(name) => {
                    let seen =
                        fs::read_to_string(self.path(name)).map_or(Content::Absent, |text| Content::whole(&text));
                    Act::Read { path: self.path(name), seen }
                }
                Does::Write(name, text) => {
                    fs::write(self.path(name), text).unwrap();
                    Act::Wrote { path: self.path(name), left: Content::whole(text) }
                }
                Does::Look => {
                    let (tool, input, cwd, output) = ("Grep".into(), "x".into(), self.path(""), Digest::of(""));
                    Act::Looked(Look { tool, input, cwd, changes_folder: false, found: Vec::new(), output })
                }
                Does::Run(line) => {
                    self.shell(line);
                    Act::Ran
                }
                Does::Note(act) => act(),
            };
            activity.steps.push(ToolUse { from, until: Timestamp::now(), act });
        }
        self.launch.end = Timestamp::now();
        self.agents.push((name.into(), Arc::new(activity)));
        Arc::get_mut(&mut self.agents.last_mut().unwrap().1).unwrap()
    }

    fn places(&self) -> Places {
        Places { cwd: self.root(), config_dir: self.folder.path().join("config"), ..Places::default() }
    }

    fn verdict_with<'a>(&'a self, name: &str, judge: impl Fn(&Project, Candidate<'a>) -> Verdict) -> Verdict {
        let exempt = Exempt { own_files: vec![self.path("workflow.js").into()], ..self.exempt.clone() };
        let mut project = Project::open(&self.places(), &exempt).unwrap();
        for (agent, activity) in &self.agents {
            project.add_agent(agent.clone(), activity.clone());
        }
        let (agent, activity) = self.agents.iter().find(|(agent, _)| agent.as_str() == name).unwrap();
        judge(&project, Candidate::new(agent, Some(activity), self.launch.clone()))
    }

    fn said(&self, name: &str) -> String {
        said(self.verdict_with(name, |project, candidate| project.judge(&candidate)))
    }
}

fn said(verdict: Verdict) -> String {
    verdict.into_reason().map_or_else(|| "good".into(), |reason| reason.to_string())
}

const READ_A: &str = "it read src/a, which has changed";
const MAYBE_A: &str = "it may have read src/a, which has changed";

#[test]
fn a_file_that_was_read_counts_by_its_content_however_it_is_changed() {
    for (change, expected) in [
        ("echo two >src/b", "good"),
        ("touch src/a", "good"),
        ("echo two >src/a; echo one >src/a", "good"),
        ("echo two >src/a", READ_A),
        ("rm src/a", READ_A),
        ("rm -r src", READ_A),
        ("mv old/a src/a", READ_A),
        ("mv src gone; mv old src", READ_A),
        ("mv src gone; ln -s old src", READ_A),
        ("echo new >src/c", "it read src/c, which has changed"),
        ("echo more >>x.log", "it read x.log, which has changed"),
    ] {
        let mut stage = Stage::new("mkdir old; echo two >old/a; touch x.log");
        stage.agent("reader", &[Does::Read("src/a"), Does::Read("src/c"), Does::Read("x.log")]);
        stage.user(change);
        assert_eq!(stage.said("reader"), expected, "{change}");
    }
}

#[test]
fn a_program_is_stale_after_any_change_that_counts() {
    for (change, expected) in [
        ("true", "good"),
        ("git status >/dev/null", "good"),
        ("echo x >src/run.log", "good"),
        ("echo 2 >w.tmp; mv w.tmp workflow.js", "good"),
        ("mkdir .claude; echo >.claude/wfx.toml", "good"),
        ("echo two >src/a", MAYBE_A),
        ("rm src/a", MAYBE_A),
        ("rm src/a; sleep 0.03; echo x >src/run.log", MAYBE_A),
        ("echo two >kept.log", "it may have read kept.log, which has changed"),
        ("rm src/untracked", "it may have read a file that is gone from src/"),
        ("git checkout -qb other", "it ran on branch main, and this is other"),
        ("git commit -q --allow-empty -m two", "it may have used git, whose HEAD has moved"),
    ] {
        let mut stage = Stage::with_git();
        stage.shell("touch src/untracked kept.log; git add -f kept.log");
        stage.agent("program", &[Does::Run("true")]);
        stage.user(change);
        assert_eq!(stage.said("program"), expected, "{change}");
    }
}

#[test]
fn what_the_run_itself_does_is_no_change() {
    let mut stage = Stage::with_git();
    stage.agent("review", &[Does::Read("src/a"), Does::Look]);
    stage.agent("fix", &[Does::Read("src/a"), Does::Write("src/a", "two")]);
    stage.agent("build", &[Does::Write("tmp", "x"), Does::Run("rm tmp src/b; mkdir out; touch out/x")]);
    stage.agent("ship", &[Does::Run("git checkout -qb fix; git add -A; git commit -qm fix")]);
    assert_eq!(["review", "fix", "build", "ship"].map(|name| stage.said(name)), ["good"; 4]);
}

#[test]
fn what_a_call_that_it_waits_for_has_written_since_is_a_change() {
    let waits = [AgentId::from("fix")];
    for (fix, expected) in [
        (Does::Write("src/a", "two"), [READ_A, MAYBE_A]),
        (Does::Run("echo two >src/a"), [READ_A, MAYBE_A]),
        (Does::Write("src/a", "one\n"), ["good"; 2]),
    ] {
        let mut stage = Stage::new("");
        stage.agent("reader", &[Does::Read("src/a")]);
        stage.agent("program", &[Does::Run("true")]);
        stage.agent("fix", &[fix]);
        let judge =
            |project: &Project, it: Candidate<'_>| project.judge(&Candidate { writers_that_count: &waits, ..it });
        assert_eq!(["reader", "program"].map(|name| said(stage.verdict_with(name, judge))), expected, "{fix:?}");
    }
}

#[test]
fn a_later_write_does_not_hide_what_the_user_did_before_it() {
    let mut stage = Stage::new("");
    stage.agent("review", &[Does::Read("src/a")]);
    stage.user("echo two >src/a");
    stage.agent("fix", &[Does::Read("src/a"), Does::Write("src/a", "three")]);
    assert_eq!([stage.said("review"), stage.said("fix")], [READ_A, "good"]);
}

#[test]
fn a_file_that_goes_back_to_what_an_earlier_launch_saw_has_changed() {
    for earlier in [Does::Read("src/a"), Does::Write("src/a", "one\n")] {
        let mut stage = Stage::new("");
        stage.agent("earlier", &[earlier]);
        stage.user("echo two >src/a");
        stage.launch.start = let_time_pass();
        stage.agent("search", &[Does::Look]);
        stage.agent("reader", &[Does::Read("src/a")]);
        stage.user("touch src/a");
        assert_eq!([stage.said("search"), stage.said("reader")], ["good"; 2], "{earlier:?}");
        stage.user("echo one >src/a");
        assert_eq!([stage.said("search"), stage.said("reader")], [MAYBE_A, READ_A], "{earlier:?}");
    }
}

#[test]
fn outputs_must_be_in_place_whatever_is_ignored() {
    let made_branch = Does::Note(|| Act::Branched("fix".into()));
    for (change, expected, if_ignored) in [
        ("touch out.log", "good", "good"),
        ("echo by hand >out.log", "it wrote out.log, which has changed", "good"),
        ("rm out.log", "it wrote out.log, which is gone", "it wrote out.log, which is gone"),
        ("git branch -qD fix", "its branch fix is gone", "its branch fix is gone"),
    ] {
        let mut stage = Stage::with_git();
        stage.shell("git branch fix; git pack-refs --all");
        stage.agent("writer", &[Does::Write("out.log", "done"), made_branch]);
        stage.user(change);
        assert_eq!(stage.said("writer"), expected, "{change}");
        stage.exempt.everything = true;
        assert_eq!(stage.said("writer"), if_ignored, "{change}");
    }
}

#[test]
fn a_worktree_must_last_unless_a_branch_has_its_work() {
    const TREE: &str = ".claude/worktrees/w";
    let write = Does::Write(".claude/worktrees/w/src/a", "two");
    for (steps, expected) in [
        (&[write][..], "its worktree .claude/worktrees/w is gone"),
        (&[write, Does::Note(|| Act::Committed)], "good"),
        (&[Does::Read(".claude/worktrees/w/src/a")], "good"),
    ] {
        let mut stage = Stage::with_git();
        stage.shell(&format!("git worktree add -q -b worktree-w {TREE}"));
        let worktree = stage.path(TREE);
        stage.agent("isolated", steps).worktree = Some(worktree);
        assert_eq!(stage.said("isolated"), "good");
        stage.user(&format!("git worktree remove --force {TREE}"));
        assert_eq!(stage.said("isolated"), expected);
    }
}

#[test]
fn declared_reads_and_ignored_changes_narrow_what_counts() {
    let mut stage = Stage::new("mkdir x.log; touch x.log/in");
    stage.agent("program", &[Does::Run("true")]);
    stage.user("echo two >src/a; echo two >x.log/in");
    for (reads, expected) in [
        (&["src/b", "docs/**"][..], "good"),
        (&["src/*.md"], "good"),
        (&[], "good"),
        (&["./src/a"], READ_A),
        (&["src"], READ_A),
        (&["**/a"], READ_A),
        (&[&stage.path("src/a")], READ_A),
        (&["x.log/*"], "it read x.log/in, which has changed"),
        (&["src/{b"], MAYBE_A),
    ] {
        let reads: Vec<String> = reads.iter().map(ToString::to_string).collect();
        let verdict =
            stage.verdict_with("program", |project, it| project.judge(&Candidate { reads: Some(&reads), ..it }));
        assert_eq!(said(verdict), expected, "{reads:?}");
    }
    for (glob, expected) in [("src/b", MAYBE_A), ("a", "good"), ("./src/", "good"), ("src/**", "good")] {
        stage.exempt.globs = vec![glob.into()];
        assert_eq!(stage.said("program"), expected, "{glob}");
    }
}

#[test]
fn a_definition_counts_unless_the_transcript_shows_that_it_is_the_same() {
    const CHANGED: &str = "its agent definition changed (.claude/agents/rev.md)";
    for (change, expected) in [
        ("true", "good"),
        ("touch .claude/agents/rev.md", "good"),
        ("echo Bugs. >>.claude/agents/rev.md", CHANGED),
        ("printf -- '---\\nname: rev\\ntools: Read\\n---\\nTypos.' >.claude/agents/rev.md", CHANGED),
        ("rm .claude/agents/rev.md", "its agent definition changed (.claude/agents)"),
    ] {
        let mut stage =
            Stage::new("mkdir -p .claude/agents; printf -- '---\\nname: rev\\n---\\nTypos.\\n' >.claude/agents/rev.md");
        let activity = stage.agent("review", &[]);
        (activity.instructions, activity.has_custom_type) = (Some(Digest::of("Typos.")), true);
        stage.user(change);
        let types = AgentTypes::read(&stage.places());
        let verdict = stage
            .verdict_with("review", |project, it| project.judge(&Candidate { definition: types.get("rev"), ..it }));
        assert_eq!(said(verdict), expected, "{change}");
    }
}

#[test]
fn a_model_counts_only_where_it_is_known() {
    let model =
        |id: &str, is_assumed| Model { id: id.into(), is_assumed, ..wf_core::models::Models::default().of_session() };
    for (agent_type, now, is_good) in [
        ("workflow-subagent", model("claude-haiku-4-5", false), true),
        ("workflow-subagent", model("claude-haiku-5-5", false), false),
        ("workflow-subagent", model("claude-haiku-5-5", true), true),
        ("workflow-subagent", model("claude-opus-5-6", true), false),
        ("tools:reviewer", model("claude-opus-5-6", false), true),
    ] {
        let (then, agent) = (Some("claude-haiku-4-5".into()), "a".into());
        let activity = Activity { model: then, agent_type: Some(agent_type.into()), ..Activity::default() };
        let candidate = Candidate { model: Some(&now), ..Candidate::new(&agent, Some(&activity), Range::default()) };
        assert_eq!(candidate.judge_without_files() == Verdict::Good, is_good, "{agent_type} {now:?}");
    }
}

const FILES: [&str; 3] = ["src/a", "src/b", "src/c"];
const TEXTS: [&str; 2] = ["one\n", "two\n"];

fn files_of(stage: &Stage) -> BTreeMap<&'static str, Option<String>> {
    FILES.map(|name| (name, fs::read_to_string(stage.path(name)).ok())).into()
}

fn any_step() -> impl Strategy<Value = Does> {
    let (file, text) = (prop::sample::select(&FILES[..]), prop::sample::select(&TEXTS[..]));
    prop_oneof![
        3 => file.clone().prop_map(Does::Read),
        2 => (file, text).prop_map(|(file, text)| Does::Write(file, text)),
        1 => Just(Does::Look),
        1 => Just(Does::Run("true")),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases / 8, ..ProptestConfig::default() })]

    /// The naive rule compares the files with a copy that was taken when the launch ended.
    #[test]
    fn the_verdict_is_that_of_a_rule_that_keeps_copies(
        agents in prop::collection::vec(prop::collection::vec(any_step(), 0..3), 1..4),
        changes in prop::collection::btree_map(prop::sample::select(&FILES[..]), prop::option::of(prop::sample::select(&TEXTS[..])), 0..3),
    ) {
        let mut stage = Stage::new("git init -q -b main; git add -A");
        for (number, steps) in agents.iter().enumerate() {
            stage.agent(&number.to_string(), steps);
        }
        let left = files_of(&stage);
        let_time_pass();
        for (name, text) in changes.iter().filter(|(name, text)| left[*name].as_deref() != **text) {
            text.map_or_else(|| fs::remove_file(stage.path(name)), |text| fs::write(stage.path(name), text)).unwrap();
        }
        let now = files_of(&stage);
        let differs = |name: &str| left[name] != now[name];

        for (number, steps) in agents.iter().enumerate() {
            let did = |test: &dyn Fn(&Does) -> bool| steps.iter().any(test);
            let is_as_it_saw = |step: &ToolUse, name: &str| matches!(step.act, Act::Read { seen, .. } if seen.matches(now[name].as_deref()));
            let named_file_differs = steps.iter().zip(&stage.agents[number].1.steps).any(|(does, step)| match does {
                Does::Read(name) => differs(name) && !is_as_it_saw(step, name),
                Does::Write(name, _) => differs(name),
                _ => false,
            });
            let naive = if named_file_differs {
                "stale"
            } else if !FILES.into_iter().any(differs) {
                "good"
            } else if did(&|does| matches!(does, Does::Run(_))) {
                "stale"
            } else if did(&|does| matches!(does, Does::Look)) {
                "good if the same"
            } else {
                "good"
            };
            let found = match stage.verdict_with(&number.to_string(), |project, it| project.judge(&it)) {
                Verdict::Good => "good",
                Verdict::GoodIfSame { .. } => "good if the same",
                Verdict::Stale(_) => "stale",
            };
            prop_assert_eq!(found, naive, "agent {}", number);
        }
    }
}

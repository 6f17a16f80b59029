//! Random histories of a project: what its user changes between launches, and what goes wrong during them.

use fastrand::Rng;
use serde_json::json;

use super::Reuser;
use super::workflow::{FIRST_ITEM, Input, Kind, Options, Shape, Site, Stage, Workflow};
use crate::case::{Case, Fault, Files, Launch, Rule};

const RESUMES: usize = 10;
const ITEMS: [char; 4] = [FIRST_ITEM, 'b', 'c', 'd'];
/// Few and of one length, so that a file often goes back to what it was, and its size never gives a change away.
const TEXTS: [&str; 4] = ["TODO one", "TODO two", "done one", "done two"];
const OPTIONS: [Options; 5] =
    [Options::Plain, Options::Schema, Options::OtherSchema, Options::Haiku, Options::Reviewer];
const KINDS: [Kind; 10] = [
    Kind::NoTools,
    Kind::Reads,
    Kind::Reads,
    Kind::Greps,
    Kind::Cats,
    Kind::RunsProgram,
    Kind::Declares,
    Kind::Writes,
    Kind::Writes,
    Kind::Builds,
];
pub const REVIEWER_FILE: &str = ".claude/agents/reviewer.md";

/// A case, and the workflow of each of its launches.
pub struct History {
    pub case: Case,
    pub workflows: Vec<Workflow>,
}

pub fn history(seed: u64, reuser: &Reuser) -> History {
    let mut user = User::new(seed);
    let mut launches = vec![user.launch(Launch::default())];
    let mut workflows = vec![user.workflow.clone()];
    for _ in 0..RESUMES {
        launches.push(user.resume(reuser));
        workflows.push(user.workflow.clone());
    }
    let case = Case {
        about: format!("Generated from seed {seed}."),
        files: first_files(),
        git: user.has_git,
        plugin: match reuser {
            Reuser::Plugin(folder) => Some(folder.clone()),
            Reuser::Salvage => None,
        },
        rules: vec![Rule { works: true, ..Rule::default() }],
        launches,
        ..Case::default()
    };
    History { case, workflows }
}

fn first_files() -> Files {
    let files = [
        ("src/a.txt", "TODO one\n"),
        ("src/b.txt", "TODO one\n"),
        ("src/c.txt", "done one\n"),
        ("lib.txt", "done one\n"),
        ("notes.md", "done one\n"),
        ("local.env", "done one\n"),
        (".gitignore", "*.env\n*.log\n"),
        // Both programs read a file that no command line names.
        ("tools/check.sh", "cat \"$1\" lib.txt 2>/dev/null\nexit 0\n"),
        ("tools/build.sh", "mkdir -p \"${2%/*}\"\ncat \"$1\" lib.txt 2>/dev/null >\"$2\"\necho built\n"),
        // The user wants every resume made, whatever the hook says that it costs.
        (".claude/wfx.toml", "max_repaid_usd = 1000\n"),
        (REVIEWER_FILE, &reviewer(0)),
    ];
    files.into_iter().map(|(name, text)| (name.to_owned(), text.to_owned())).collect()
}

fn reviewer(version: usize) -> String {
    format!("---\nname: reviewer\ndescription: Reviews\n---\nYou are [role {version}].\n")
}

struct User {
    dice: Rng,
    workflow: Workflow,
    has_git: bool,
    sites_made: usize,
}

impl User {
    fn new(seed: u64) -> Self {
        let mut dice = Rng::with_seed(seed);
        let workflow = Workflow { stages: Vec::new(), items: ITEMS[..dice.usize(2..=3)].to_vec() };
        let mut user = Self { has_git: dice.bool(), dice, workflow, sites_made: 0 };
        for place in 0..user.dice.usize(2..=3) {
            user.add_stage(place);
        }
        user
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.dice.usize(..choices.len())]
    }

    fn happens(&mut self, percent: u32) -> bool {
        self.dice.u32(..100) < percent
    }

    fn add_stage(&mut self, place: usize) {
        let shape = self.pick(&[Shape::Once, Shape::Parallel, Shape::Parallel, Shape::Pipeline, Shape::Loop]);
        let earlier = self.workflow.stages[..place].iter().flat_map(|stage| &stage.sites);
        let writers: Vec<usize> = earlier.filter(|site| site.kind.writes()).map(|site| site.id).collect();
        let mut sites = vec![self.site(&writers)];
        if shape == Shape::Pipeline || self.happens(15) {
            let mut second = self.site(&writers);
            // A grep would see the files of the other lanes too.
            if sites[0].kind.writes() && second.kind != Kind::Greps {
                second.input = Input::OutputOf(sites[0].id);
            }
            sites.push(second);
        }
        self.workflow.stages.insert(place, Stage { shape, sites });
    }

    fn site(&mut self, writers: &[usize]) -> Site {
        self.sites_made += 1;
        let kind = self.pick(&KINDS);
        let input = if !writers.is_empty() && self.happens(60) {
            Input::OutputOf(self.pick(writers))
        } else if kind == Kind::Reads && self.happens(20) {
            Input::Ignored
        } else {
            Input::Sources
        };
        let options = if self.happens(60) { Options::Plain } else { self.pick(&OPTIONS) };
        let (quotes, is_long) = (self.happens(40), self.happens(20));
        Site { id: self.sites_made, kind, input, options, wording: 0, quotes, is_long }
    }

    fn some_site(&mut self) -> &mut Site {
        let place = self.dice.usize(..self.workflow.sites().count());
        self.workflow.stages.iter_mut().flat_map(|stage| &mut stage.sites).nth(place).expect("it was counted")
    }

    fn resume(&mut self, reuser: &Reuser) -> Launch {
        let mut launch = Launch { same_process: self.happens(90), ..Launch::default() };
        if self.happens(75) {
            self.change_workflow();
        }
        let changes = self.pick(&[0, 0, 1, 1, 1, 2]);
        let mut commands: Vec<String> = (0..changes).map(|_| self.change_project()).collect();
        if self.happens(5) {
            launch.files.insert(REVIEWER_FILE.into(), reviewer(self.dice.usize(..3)));
            // A client that stays may not have noticed yet.
            launch.same_process = false;
        }
        match reuser {
            Reuser::Salvage => {
                let args = self.args();
                commands.push(format!(r#""$WFX" salvage "$RUN_ID" --script workflow.js --args '{args}' --json 2>&1"#));
            }
            Reuser::Plugin(_) if self.happens(4) => (launch.new_session, launch.same_process) = (true, false),
            Reuser::Plugin(_) => {}
        }
        launch.before = Some(commands.join("\n") + "\ntrue");
        self.launch(launch)
    }

    fn args(&self) -> String {
        json!({ "items": self.workflow.items }).to_string()
    }

    /// Completes a launch with the workflow as it now is, and perhaps a mishap.
    fn launch(&mut self, mut launch: Launch) -> Launch {
        let item = self.pick(&self.workflow.items.clone()).to_string();
        let pattern = self.some_site().tag(&item);
        if self.happens(25) {
            launch.rules.push(Rule { pattern, fail: Some(Fault::ApiError), ..Rule::default() });
        } else if self.happens(6) {
            launch.stop_at = Some(pattern.clone());
            launch.rules.push(Rule { pattern, works: true, fail: Some(Fault::Hang), ..Rule::default() });
        }
        launch.env.insert("CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS".into(), "3".into());
        Launch { script: Some(self.workflow.javascript()), args: Some(self.args()), ..launch }
    }

    fn change_workflow(&mut self) {
        let stages = self.workflow.stages.len();
        match self.dice.u32(..10) {
            0..=2 => self.some_site().wording = self.dice.usize(..3),
            3 => self.workflow.stages[0].sites[0].wording += 1,
            4 => self.some_site().options = self.pick(&OPTIONS),
            5 => self.workflow.items.reverse(),
            6 if stages > 2 => drop(self.workflow.stages.remove(self.dice.usize(..stages))),
            6 => self.add_stage(self.dice.clone().usize(..=stages)),
            _ => {
                let item = self.pick(&ITEMS);
                let items = &mut self.workflow.items;
                match items.iter().position(|other| *other == item) {
                    Some(place) if items.len() > 2 => drop(items.remove(place)),
                    Some(_) => items.rotate_left(1),
                    None => items.insert(0, item),
                }
            }
        }
    }

    /// A shell command that prints nothing.
    fn change_project(&mut self) -> String {
        let (item, other, text) = (self.pick(&ITEMS), self.pick(&ITEMS), self.pick(&TEXTS));
        let source = format!("src/{item}.txt");
        let writers: Vec<Site> = self.workflow.sites().filter(|site| site.kind.writes()).cloned().collect();
        let output = self.dice.choice(&writers).map(|site| site.output_file(&item.to_string()));
        let change = match (self.dice.u32(..16), output) {
            (0, _) => format!("rm -f {source}"),
            (1, _) => format!("mv {source} src/{other}.txt"),
            (2, _) => format!("touch -c {source}"),
            (3, _) => format!("echo {text} >new.tmp; touch -r {source} new.tmp; cp -p new.tmp {source}; rm new.tmp"),
            (4, _) => format!("echo {text} >lib.txt"),
            (5, _) => format!("echo {text} >notes.md"),
            (6, _) => format!("echo {text} >>run.log"),
            (7, _) => format!("echo {text} >local.env"),
            (8, _) => format!("echo {text} >src/more-{item}.txt"),
            (9, Some(output)) => format!("rm -f {output}"),
            (10, Some(output)) => format!("test -f {output} && echo w-by-hand0 >{output}"),
            (11, _) if self.has_git => "git add -A && git commit -m More".into(),
            (12, _) if self.has_git => format!("git checkout -B branch-{item}; git checkout -- src"),
            _ => format!("echo {text} >{source}"),
        };
        format!("({change}) >/dev/null 2>&1")
    }
}

#[test]
fn a_history_is_repeatable_and_survives_its_file() {
    for seed in 0..30 {
        let text = toml::to_string(&history(seed, &Reuser::Salvage).case).unwrap();
        assert_eq!(text.parse::<Case>().unwrap(), history(seed, &Reuser::Salvage).case);
    }
}

use std::path::{Path, PathBuf};

use serde::Serialize;
use wf_core::engine::{Engine, WorkflowFiles};
use wf_core::files::{Places, RunSelector};
use wf_core::history::{Changes, Resume, Settings};
use wf_core::{ClientVersion, History, Json, LaunchNumber, Rules, Run, Script, Trace};
use wf_diff::{Comparison, Difference, Side};

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{EngineOptions, RunArg};
use crate::predict;
use crate::render::caveats::Caveats;
use crate::render::difference;
use crate::render::explanation::ByteOptions;

/// Show where two runs, two launches or two sets of args part ways
///
/// Each side is a run, a launch (RUN@N) or a script. Given one run alone, it compares a launch with the one before.
/// A side with other args, or a script beside a run, stands for the resume that it would be. Exits with 1 if the two
/// differ.
#[derive(clap::Args)]
#[command(
    help_template = help_ending_in!("Examples:\n  wfx diff wf_8f5c@3 wf_8f5c@4\n  wfx diff workflow.js --args-a old.json --args-b new.json")
)]
pub struct Args {
    /// The old side
    #[arg(value_name = "A", default_value = "latest")]
    a: RunSelector,
    /// The new side
    #[arg(value_name = "B")]
    b: Option<RunSelector>,
    /// Give the old side the args in this JSON file
    #[arg(long, value_name = "FILE")]
    args_a: Option<PathBuf>,
    /// Give the new side the args in this JSON file
    #[arg(long, value_name = "FILE")]
    args_b: Option<PathBuf>,
    /// Run scripts, and sides with other args, by the rules of this Claude Code release
    #[arg(long, value_name = "VERSION")]
    client: Option<ClientVersion>,
    /// List every difference, however many there are
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    bytes: ByteOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Serialize)]
struct Answer<'a> {
    a: &'a str,
    b: &'a str,
    #[serde(flatten)]
    difference: &'a Difference,
    #[serde(flatten)]
    caveats: &'a Caveats,
}

/// One side, as far as it can be known without another.
struct Operand {
    run: Option<Run>,
    launch: Option<LaunchNumber>,
    script: Option<Script>,
    args: Option<Json>,
    name: String,
}

/// Owns what a [`Side`] borrows.
enum Traced<'h> {
    Launch(&'h History<'h>, LaunchNumber),
    Plan(&'h History<'h>, Resume, Trace),
    Bare(Option<Json>, ClientVersion, Trace),
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let mut a = Operand::open(context, &self.a, self.args_a.as_deref())?;
        let b = Operand::open(context, self.b.as_ref().unwrap_or(&self.a), self.args_b.as_deref())?;
        if self.b.is_none() && self.args_a.is_none() && self.args_b.is_none() {
            a.step_back()?;
        }
        let settings =
            self.engine.settings(&Changes { script: b.script.clone().or(a.script.clone()), ..Changes::default() });
        let [of_a, of_b] = [&a, &b].map(|side| side.run.as_ref().map(|run| History::new(run, settings.clone())));
        let is_one_run = of_a.as_ref().zip(of_b.as_ref()).is_some_and(|(a, b)| a.run.location == b.run.location);
        let (of_a, of_b) = (of_a.as_ref().or(of_b.as_ref()), of_b.as_ref().filter(|_| !is_one_run).or(of_a.as_ref()));

        let here = WorkflowFiles(Places::here(&context.store));
        let client = self.client.unwrap_or(ClientVersion::NEWEST_TESTED);
        let Settings { limits, budget, .. } = settings;
        let engine = of_b
            .map_or(Engine { limits, budget, workflows: &here, ..Engine::new(Rules::of(client)) }, |history| {
                history.engine(client)
            });
        let mut caveats = Caveats::default();
        let (old, new) = (self.trace(&a, of_a, engine, &mut caveats)?, self.trace(&b, of_b, engine, &mut caveats)?);
        let throws_at_once = |it: &Traced<'_>| {
            predict::certain_throw(it.side().trace)
                .filter(|_| matches!(it, Traced::Bare(.., trace) if trace.calls.is_empty()))
        };
        if let (Some(_), Some(how)) = (throws_at_once(&old), throws_at_once(&new)) {
            let trouble = CommandError::new(format!("both sides throw before their first call{how}"));
            return Err(trouble.hint("--args-a and --args-b give them args."));
        }
        let difference = Comparison::new(engine, old.side(), new.side()).difference();

        let names = [a.name(), b.name()];
        context.print(
            || Answer { a: &names[0], b: &names[1], difference: &difference, caveats: &caveats },
            |page| {
                caveats.write_warning(page);
                difference::write(page, &names, &difference, self.all, self.bytes);
                caveats.write_notes(page);
            },
        )?;
        Ok(Verdict::finding_if(!difference.is_empty()))
    }

    fn trace<'h>(
        &self,
        side: &Operand,
        history: Option<&'h History<'h>>,
        engine: Engine<'_>,
        caveats: &mut Caveats,
    ) -> Result<Traced<'h>> {
        let (traced, own) = match (history, &side.script) {
            (Some(history), None) if side.args.is_none() => {
                let launch = history.run.launch(side.launch)?;
                let replay = history.launch(launch.number);
                let mut own = Caveats::of_launch(history.run, launch, replay);
                if launch.script.is_none() && replay.script.is_some() {
                    own.notes.push(format!(
                        "no file holds the script of {}; one that gives the same keys stands for it",
                        side.name()
                    ));
                }
                (Traced::Launch(history, launch.number), own)
            }
            (Some(history), script) => {
                let of_launch = || history.launch(history.run.launch(Some(side.launch?)).ok()?.number).script.clone();
                let (script, args) = (script.clone().or_else(of_launch), side.args.clone().map(Some));
                let (resume, plan) =
                    predict::resume(history, &Changes { script, args, client: self.client, session: None })?;
                let own = Caveats::of_plan(history, &resume, &plan);
                (Traced::Plan(history, resume, plan), own)
            }
            (None, script) => {
                let script = script.as_ref().expect("a side with no run is a script");
                let trace = predict::first_launch(engine, script, side.args.as_ref(), None)?;
                let mut own = Caveats::default();
                own.note_projection(&trace);
                (Traced::Bare(side.args.clone(), self.client.unwrap_or(ClientVersion::NEWEST_TESTED), trace), own)
            }
        };
        caveats.unverified = caveats.unverified.take().or(own.unverified);
        let throw = predict::certain_throw(traced.side().trace).map(|how| format!("{} throws{how}", side.name()));
        own.notes.into_iter().chain(throw).for_each(|note| caveats.note_once(note));
        Ok(traced)
    }
}

impl Operand {
    fn open(context: &Context, selector: &RunSelector, args_file: Option<&Path>) -> Result<Self> {
        let given = RunArg { selector: selector.clone() };
        let script = given.script_path().map(Script::read).transpose()?;
        let run = script.is_none().then(|| given.open(context)).transpose()?;
        run.as_ref().map(|run| run.launch(selector.launch)).transpose()?;
        let with_args = args_file.map(|path| format!(" with {}", path.display())).unwrap_or_default();
        let name = format!("{}{with_args}", run.as_ref().map_or(&*selector.run, |run| run.id().as_str()));
        Ok(Self { run, launch: selector.launch, script, args: args_file.map(Json::read).transpose()?, name })
    }

    /// Becomes the launch before.
    fn step_back(&mut self) -> Result<()> {
        let before = self.run.as_ref().and_then(|run| run.launch(self.launch).ok()?.number.previous());
        let alone = || {
            CommandError::new(format!("there is nothing to compare {} with", self.name()))
                .hint("Name a second run or script, or give --args-a and --args-b.")
        };
        self.launch = Some(before.ok_or_else(alone)?);
        Ok(())
    }

    fn name(&self) -> String {
        let run = self.run.as_ref().filter(|_| self.args.is_none());
        run.map_or(self.name.clone(), |run| {
            format!("{}@{}", self.name, self.launch.unwrap_or(run.last_launch().number))
        })
    }
}

impl Traced<'_> {
    fn side(&self) -> Side<'_> {
        match self {
            Self::Launch(history, number) => Side::of_launch(history, *number),
            Self::Plan(history, resume, plan) => Side::of_plan(history, resume, plan),
            Self::Bare(args, client, trace) => Side::new(trace, args.as_ref(), *client),
        }
    }
}

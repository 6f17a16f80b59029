use std::path::{Path, PathBuf};

use serde::Serialize;
use wf_answers::{Caveats, RunTitle, Wfx};
use wf_check::fixture::{self, Destination, Frozen, Remark, Secret, Settings};
use wf_core::save::Existing;
use wf_core::{LaunchNumber, Run, RunId};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{self, EngineOptions, RunArg};
use crate::render::{Page, Tone, caveats, fixtures, shell, words};

/// Turn a run into a regression test for its script
///
/// Writes the prompts, options, results, completion order and usage of every launch to a fixture that `wfx test`
/// replays. Home paths, session ids, e-mail addresses and text that looks like a secret are replaced by placeholders. RUN@N leaves out
/// the launches after the Nth. Exits with 1 if the script was edited after the run, so that the fixture fails.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx freeze wf_8f5c --script .claude/workflows/review.js"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The script that the fixture tests [default: the last launch's file]
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// The .toml file to write, or its folder [default: .claude/workflow-tests/WORKFLOW.toml]
    #[arg(long, short, visible_alias = "out", value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace a fixture that exists, with all that was written in it by hand
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Serialize)]
struct Answer<'a> {
    run_id: &'a RunId,
    path: &'a Path,
    passes: bool,
    copies: Vec<&'a Path>,
    secrets: &'a [Secret],
    #[serde(flatten)]
    report: &'a fixture::Report,
    notes: &'a [String],
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let wfx = context.wfx(None, Some(&self.engine))?;
        let run = wfx.open(&self.run.selector)?;
        let last = Wfx::launch_that_ran(&run, self.run.selector.launch)?.number;
        let changes = options::other_script(self.script.as_deref())?;
        let history = wfx.history(&run, &changes);
        let (path, home) = (self.path(context, &run), std::env::home_dir());
        let to = Destination { fixture: &path, script: self.script.as_deref(), home: home.as_deref() };
        let frozen =
            fixture::freeze(&history, last, &to, &Settings { limits: self.engine.limits(), ..Settings::default() })?;
        let existing = if self.force { Existing::Replace } else { Existing::Keep };
        fixtures::warn_of(&frozen.secrets);
        frozen.write(existing)?;

        let mut caveats = Caveats::default();
        run.launches[..=last.offset()].iter().for_each(|it| caveats.note_launch(it, history.launch(it.number)));
        let mut all_notes: Vec<String> = caveats.close(&run).notes.iter().map(ToString::to_string).collect();
        all_notes.extend(notes(context, &frozen));
        let json = || Answer {
            run_id: run.id(),
            path: &path,
            passes: frozen.report.passed(),
            copies: frozen.copies.iter().map(|(path, _)| &**path).collect(),
            secrets: &frozen.secrets,
            report: &frozen.report,
            notes: &all_notes,
        };
        context.print(json, |page| {
            write(page, context, &run, &frozen);
            caveats::write_notes(page, &all_notes);
        })?;
        Ok(Verdict::finding_if(!frozen.report.passed()))
    }

    fn path(&self, context: &Context, run: &Run) -> PathBuf {
        let words = run.name().unwrap_or_default().split(|c: char| !c.is_alphanumeric() && c != '_');
        let name: String =
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").chars().take(50).collect();
        let file = format!("{}.toml", if name.is_empty() { "workflow" } else { &name });
        match &self.output {
            Some(out) if out.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) => out.clone(),
            Some(folder) => folder.join(file),
            None => fixture::default_folder(&context.store.cwd).join(file),
        }
    }
}

fn write(page: &mut Page, context: &Context, run: &Run, frozen: &Frozen) {
    let (path, script) = (fixtures::shown(context, &frozen.path), fixtures::shown(context, &frozen.report.script));
    let what = format!("{} to {path}: {}.", RunTitle::of(run), fixtures::size(&frozen.report));
    page.spans([(Tone::Good, "Froze "), (Tone::Plain, &what)]);
    if frozen.report.passed() {
        let is_found_unnamed = frozen.path.starts_with(fixture::default_folder(&context.store.cwd));
        let test = shell::command(["wfx", "test"].into_iter().chain((!is_found_unnamed).then_some(&*path)));
        return page.line(format!("`{test}` now holds {script} to it."));
    }
    page.spans([
        (Tone::Warning, "It fails: "),
        (Tone::Plain, &format!("{script} no longer does what it did in the run.")),
    ]);
    fixtures::write_report(page, &path, &frozen.report);
    page.gap();
    page.line("To accept that:");
    page.command(&shell::command(["wfx", "test", "--update", &path]));
}

fn notes(context: &Context, frozen: &Frozen) -> Vec<String> {
    let launches = |remark: fn(LaunchNumber) -> Remark| {
        let numbers =
            frozen.report.launches.iter().map(|it| it.launch).filter(|it| frozen.remarks.contains(&remark(*it)));
        let numbers: Vec<_> = numbers.map(|number| number.to_string()).collect();
        (!numbers.is_empty())
            .then(|| format!("launch{} {}", if numbers.len() > 1 { "es" } else { "" }, words::listed(&numbers)))
    };
    let history = launches(Remark::History)
        .map(|it| format!("the script does not repeat {it}, which a test will use only to fill the journal"));
    let inexact = launches(Remark::Inexact).map(|it| {
        format!("for {it} the fixture holds what the script does in wfx, which differs from what the client recorded")
    });
    let copies = frozen.copies.iter().map(|(path, _)| {
        format!(
            "{} is a copy of a script from outside the repository, and edits to the original will not be tested",
            fixtures::shown(context, path)
        )
    });
    history.into_iter().chain(inexact).chain(copies).collect()
}

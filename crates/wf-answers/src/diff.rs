//! Where two runs, two launches or two sets of args part ways.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use wf_core::engine::{Engine, WorkflowFiles};
use wf_core::files::{Places, RunSelector};
use wf_core::history::{Changes, Resume};
use wf_core::{ClientVersion, History, Json, LaunchNumber, Run, Script, Trace};
use wf_diff::explain::ScriptEdit;
use wf_diff::{Comparison, Difference, Side};

use crate::cost::{CostCaveat, args_it_needs};
use crate::{Caveat, Caveats, Error, EvidenceCaveat, Result, Throw, Verdict, Wfx, predict};

/// What to compare. Each side is a run, a launch or a script; one with other args stands for the resume it would be.
#[derive(Clone, Debug, Default)]
pub struct DiffQuestion {
    /// The old side.
    pub a: RunSelector,
    /// The new side. With neither this nor any args, a launch is compared with the one before.
    pub b: Option<RunSelector>,
    /// A JSON file of args for the old side.
    pub args_a: Option<PathBuf>,
    /// One for the new side.
    pub args_b: Option<PathBuf>,
    /// The release by whose rules scripts, and sides with other args, are run.
    pub client: Option<ClientVersion>,
}

/// Everything that differs between two sides.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// The old side, in words.
    pub a: String,
    /// The new side, in words.
    pub b: String,
    /// A finding if they differ.
    pub verdict: Verdict,
    /// Some `agent()` calls were never reached, so there may be more differences than these.
    pub is_partial: bool,
    /// The differences.
    #[serde(flatten)]
    pub difference: Difference,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// One side, as far as it can be known without the other.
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

/// Traces each side, and gathers the caveats of both.
struct Tracer<'a> {
    wfx: &'a Wfx,
    engine: Engine<'a>,
    client: Option<ClientVersion>,
    caveats: Caveats,
}

impl Wfx {
    /// Where two runs, two launches or two sets of args part ways.
    pub fn diff(&self, question: &DiffQuestion) -> Result<Diff> {
        let mut a = Operand::open(self, &question.a, question.args_a.as_deref())?;
        let mut b = Operand::open(self, question.b.as_ref().unwrap_or(&question.a), question.args_b.as_deref())?;
        if question.b.is_none() && question.args_a.is_none() && question.args_b.is_none() {
            a.step_back()?;
        }

        let made_up_args = self.args_for_bare_scripts(&a, &b, question);
        if made_up_args.is_some() {
            (a.args, b.args) = (made_up_args.clone(), made_up_args.clone());
        }

        let likely = Changes { script: b.script.clone().or(a.script.clone()), ..Changes::default() };
        let [own_a, own_b] = [&a, &b].map(|side| side.run.as_ref().map(|run| self.history(run, &likely)));
        // A script beside a run is a resume of that run, and two launches of one run share its replays.
        let (of_a, of_b) = match (&own_a, &own_b) {
            (Some(a), Some(b)) if a.run.location != b.run.location => (Some(a), Some(b)),
            (Some(only), _) | (None, Some(only)) => (Some(only), Some(only)),
            (None, None) => (None, None),
        };
        let here = WorkflowFiles(Places::here(&self.store));
        let client = question.client.unwrap_or(ClientVersion::NEWEST_TESTED);
        let engine = match of_b {
            Some(history) => history.engine(client),
            None => self.engine_without_run(client, &here),
        };

        let mut tracer = Tracer { wfx: self, engine, client: question.client, caveats: Caveats::default() };
        if let Some(args) = made_up_args {
            tracer.caveats.note_money(CostCaveat::MadeUpArgs(args));
        }
        let (old, new) = (tracer.trace(&a, of_a)?, tracer.trace(&b, of_b)?);
        if let (Some(_), Some(throw)) = (old.throw_before_any_call(), new.throw_before_any_call()) {
            return Err(Error::BothSidesThrow(throw));
        }
        let difference = Comparison::new(engine, old.side(), new.side()).difference();
        for caveat in unreached(&old, &new, &difference) {
            tracer.caveats.note(Caveat::Evidence(caveat));
        }
        let caveats = [of_b, of_a].into_iter().flatten().fold(tracer.caveats, |caveats, of| caveats.close(of.run));
        let is_partial = caveats.notes.iter().any(|note| matches!(note, Caveat::Evidence(it) if it.is_about_reach()));
        let verdict = Verdict::finding_if(!difference.is_empty()).given(&caveats);
        Ok(Diff { a: a.name(), b: b.name(), verdict, is_partial, difference, caveats })
    }

    /// For two scripts that were given no args and need some. Both get the same, so that only the edit differs.
    fn args_for_bare_scripts(&self, a: &Operand, b: &Operand, question: &DiffQuestion) -> Option<Json> {
        if a.args.is_some() || b.args.is_some() {
            return None;
        }
        let scripts = [b.script.as_ref()?, a.script.as_ref()?];
        let (client, files) =
            (question.client.unwrap_or(ClientVersion::NEWEST_TESTED), WorkflowFiles(Places::here(&self.store)));
        scripts
            .into_iter()
            .find_map(|script| args_it_needs(self.engine_without_run(client, &files), script, client, &files))
    }
}

/// What could not be compared, because made-up results or missing args never led a script there.
fn unreached(old: &Traced<'_>, new: &Traced<'_>, difference: &Difference) -> Vec<EvidenceCaveat> {
    let mut caveats = Vec::new();
    let edits = difference.script.as_deref().unwrap_or_default();
    let are_launches = matches!((old, new), (Traced::Launch(..), Traced::Launch(..)));
    if edits.is_empty() && (are_launches || difference.args.is_empty()) {
        return caveats;
    }
    let trace = new.side().trace;
    if !are_launches && trace.calls.is_empty() && old.side().trace.calls.is_empty() {
        caveats.push(EvidenceCaveat::NoCallsMade);
    }
    let mut places = Vec::new();
    for (offset, script) in trace.scripts.iter().enumerate() {
        let sites = trace.calls.iter().filter_map(|call| call.site).filter(|site| site.script == offset);
        let reached: BTreeSet<u32> = sites.map(|site| site.line).collect();
        for lines in script.agent_calls().into_iter().filter(|lines| reached.range(lines.clone()).next().is_none()) {
            let touches = |edit: &ScriptEdit| {
                let last = edit.line + (edit.now.lines().count() as u32).saturating_sub(1);
                edit.file == script.file_name() && edit.line <= *lines.end() && *lines.start() <= last
            };
            let place = format!("{}:{}", script.file_name(), lines.start());
            if edits.iter().any(touches) {
                caveats.push(EvidenceCaveat::EditNotReached { place });
            } else if !are_launches && !places.contains(&place) {
                places.push(place);
            }
        }
    }
    if !places.is_empty() {
        caveats.push(EvidenceCaveat::CallsNotReached { places });
    }
    caveats
}

impl Tracer<'_> {
    fn trace<'h>(&mut self, side: &Operand, history: Option<&'h History<'h>>) -> Result<Traced<'h>> {
        let traced = match history {
            Some(history) if side.script.is_none() && side.args.is_none() => self.past_launch(side, history)?,
            Some(history) => self.resume(side, history)?,
            None => self.first_launch(side)?,
        };
        if let Some(throw) = Throw::certain_in(traced.side().trace) {
            self.caveats.note(Caveat::SideThrows { side: side.name(), throw });
        }
        Ok(traced)
    }

    fn past_launch<'h>(&mut self, side: &Operand, history: &'h History<'h>) -> Result<Traced<'h>> {
        let launch = history.run.launch(side.launch)?;
        let replay = history.launch(launch.number);
        self.caveats.merge(Caveats::of_launch(launch, replay));
        if launch.script.is_none() && replay.script.is_some() {
            self.caveats.note(Caveat::ScriptStandsIn { side: side.name() });
        }
        Ok(Traced::Launch(history, launch.number))
    }

    fn resume<'h>(&mut self, side: &Operand, history: &'h History<'h>) -> Result<Traced<'h>> {
        let script = match (&side.script, side.launch) {
            (None, Some(number)) => history.launch(number).script.clone(),
            (script, _) => script.clone(),
        };
        let changes = Changes { script, args: side.args.clone().map(Some), client: self.client, session: None };
        let (resume, plan) = predict::resume(history, &changes)?;
        self.caveats.merge(Caveats::of_plan(self.wfx, history, &resume, &plan));
        Ok(Traced::Plan(history, resume, plan))
    }

    fn first_launch<'h>(&mut self, side: &Operand) -> Result<Traced<'h>> {
        let script = side.script.as_ref().expect("a side with no run is a script");
        let trace = predict::first_launch(self.engine, script, side.args.as_ref(), None)?;
        self.caveats.note_projection(&trace);
        Ok(Traced::Bare(side.args.clone(), self.client.unwrap_or(ClientVersion::NEWEST_TESTED), trace))
    }
}

impl Operand {
    fn open(wfx: &Wfx, selector: &RunSelector, args_file: Option<&Path>) -> Result<Self> {
        let (script, run, mut name) = match Wfx::script_named_by(selector) {
            Some(path) => (Some(Script::read(path)?), None, selector.run.clone()),
            None => {
                let run = wfx.open(selector)?;
                run.launch(selector.launch)?;
                let name = run.id().to_string();
                (None, Some(run), name)
            }
        };
        if let Some(path) = args_file {
            name += &format!(" with {}", path.display());
        }
        Ok(Self { run, launch: selector.launch, script, args: args_file.map(Json::read).transpose()?, name })
    }

    /// Becomes the launch before.
    fn step_back(&mut self) -> Result<()> {
        let before = self.run.as_ref().and_then(|run| run.launch(self.launch).ok()?.number.previous());
        self.launch = Some(before.ok_or_else(|| Error::NothingToCompare(self.name()))?);
        Ok(())
    }

    fn name(&self) -> String {
        match &self.run {
            Some(run) if self.args.is_none() => {
                format!("{}@{}", self.name, self.launch.unwrap_or(run.last_launch().number))
            }
            _ => self.name.clone(),
        }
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

    fn throw_before_any_call(&self) -> Option<Throw> {
        match self {
            Self::Bare(.., trace) if trace.calls.is_empty() => Throw::certain_in(trace),
            _ => None,
        }
    }
}

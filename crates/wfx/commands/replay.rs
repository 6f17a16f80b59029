use serde::Serialize;
use wf_core::files::record::Status;
use wf_core::history::{Mismatch, Replay};
use wf_core::trace::Ending;
use wf_core::{ClientVersion, History, Json, Launch, LaunchNumber, Run, RunId};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{EngineOptions, InputOptions, RunArg};
use crate::predict;
use crate::render::calls::{self, CallJson};
use crate::render::caveats::Caveats;
use crate::render::{Page, Tone, words};

/// Check that a script reproduces a launch's keys and result
///
/// Runs the launch's script against its journal, with each agent's recorded outcome, in the recorded order. Exits
/// with 1 if the keys or the result differ.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx replay wf_8f5c@2 --script refactored.js"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    #[command(flatten)]
    inputs: InputOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Serialize)]
struct Answer<'a> {
    run_id: &'a RunId,
    launch: LaunchNumber,
    client: ClientVersion,
    verified: bool,
    mismatch: Option<String>,
    result: Option<&'a Json>,
    error: Option<&'a str>,
    calls: Vec<CallJson<'a>>,
    logs: &'a [String],
    notes: &'a [String],
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (run, changes) = (self.run.open(context)?, self.inputs.read()?);
        let launch = run.launch(self.run.selector.launch)?;
        let replay = History::new(&run, self.engine.settings(&changes)).replay(launch, &changes)?;
        let trace = &replay.trace;
        predict::ensure_it_ran(trace)?;
        let mut caveats = Caveats::of_run(&run);
        if changes.client.is_none() {
            caveats.note_launch(launch, &replay);
        }
        caveats.note_client(replay.client);
        if !replay.is_verified() && launch.script.is_none() && changes.script.is_none() {
            caveats.notes.push("no file holds the script as it was launched, so it may have been edited since".into());
        }

        let json = || Answer {
            run_id: run.id(),
            launch: launch.number,
            client: replay.client,
            verified: replay.is_verified(),
            mismatch: replay.mismatch.as_ref().map(ToString::to_string),
            result: if let Ending::Returned(result) = &trace.ending { result.as_ref() } else { None },
            error: if let Ending::Threw { error, .. } = &trace.ending { Some(error) } else { None },
            calls: CallJson::all(trace),
            logs: &trace.logs,
            notes: &caveats.notes,
        };
        context.print(json, |page| {
            write_verdict(page, &run, launch, &replay);
            calls::table(page, trace, true, |call| calls::fate(call).into());
            write_ending(page, launch, &replay);
            caveats.write_notes(page);
        })?;
        Ok(Verdict::finding_if(!replay.is_verified()))
    }
}

fn write_verdict(page: &mut Page, run: &Run, launch: &Launch, replay: &Replay) {
    let subject = format!("launch {} of {}", launch.number, words::run_title(run));
    let Some(mismatch) = &replay.mismatch else {
        let keys = words::count(replay.trace.calls.len(), "key");
        let ending = match replay.trace.ending {
            Ending::Returned(_) if launch.record.is_some() => " and its result",
            Ending::Threw { .. } => " and its failure",
            _ => "",
        };
        return page.spans([
            (Tone::Good, "Verified: "),
            (Tone::Plain, &format!("{subject} replays with its {keys}{ending}.")),
        ]);
    };
    page.spans([(Tone::Bad, "Not verified: "), (Tone::Plain, &format!("in {subject}, {mismatch}."))]);
    if let Some(site) = mismatch.call().and_then(|call| replay.trace[call].site) {
        page.line(format!("  made at {}", replay.trace.place_of(site)));
    }
}

fn write_ending(page: &mut Page, launch: &Launch, replay: &Replay) {
    let brief = |result: &Json| words::shortened(result.text(), 300);
    page.gap();
    match &replay.trace.ending {
        Ending::Returned(result) => page.line(format!("Result: {}", result.as_ref().map_or("undefined".into(), brief))),
        Ending::Threw { error, site } => {
            let place = site.map(|site| format!(" at {}", replay.trace.place_of(site))).unwrap_or_default();
            page.line(format!("Throws{place}: {}", words::shortened(error, 300)));
        }
        _ if launch.status == Status::Salvaged => page.line("The salvage leaves the rest for a resume to run."),
        _ => page.line("The script waits here for something that never happened."),
    }
    if let Some(Mismatch::Result { recorded }) = &replay.mismatch {
        page.line(format!("Recorded: {}", brief(recorded)));
    }
}

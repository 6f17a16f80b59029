use serde_json::json;
use wf_core::trace::{Basis, MissReason};
use wf_core::{Call, History};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::render::calls::{self, CallJson};
use crate::render::caveats::{self, Caveats};
use crate::render::{Tone, words};

/// Predict a resume: which calls are cached, and which run again
///
/// Takes the last launch's script file as it is now, its args and its client, unless told otherwise.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  wfx plan --args-file answer.json")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    #[command(flatten)]
    changes: ChangeOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (run, changes) = self.changes.open(context, &self.run)?;
        let history = History::new(&run, self.engine.settings(&changes));
        let resume = history.resume(&changes)?;
        let plan = history.plan(&resume);
        caveats::ensure_it_ran(&plan)?;
        let caveats = Caveats::of_plan(&history, &resume, &plan);

        let miss = |call: &Call| json!({ "index": call.index, "label": call.label });
        let json = || {
            json!({
                "calls": CallJson::all(&plan),
                "first_miss": plan.first_miss().map(miss),
                "reuse_ended": plan.reuse_ended.map(|call| miss(&plan[call])),
                "refused": resume.is_refused_for_missing_journal(),
                "unverified": caveats.unverified,
                "notes": caveats.notes,
            })
        };
        context.print(json, |page| {
            caveats.write_warning(page);
            let live = words::count(plan.live_calls().count(), "call");
            page.toned(Tone::Strong, format!("Resuming {} runs {live} live.", words::run_title(&run)));
            if let Some(call) = plan.first_miss() {
                page.line(format!("First miss: {}", words::call_title(call)));
            }
            calls::table(page, &plan, true, |call| {
                let projected = if call.basis == Basis::Projected { " (projected)" } else { "" };
                format!("{}{projected}", if call.is_cached() { "cached" } else { "live" })
            });
            caveats.write_notes(page);
        })?;
        Ok(Verdict::finding_if(plan.calls.iter().any(|call| call.miss == Some(MissReason::ReuseEnded))))
    }
}

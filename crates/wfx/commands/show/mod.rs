mod results;

use serde_json::{Value, json};
use wf_core::files::record::Status;
use wf_core::history::{Changes, Replay};
use wf_core::{Call, History, Launch, Outcome};
use wf_cost::{LaunchLedger, Ledger};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{EngineOptions, RunArg};
use crate::pricing::PriceOptions;
use crate::render::calls::{self, CallJson};
use crate::render::caveats::Caveats;
use crate::render::{Page, Tone, money, words};

/// How many unhealthy calls are named in text.
const MOST_NAMED: usize = 5;

/// Show a run's launches, phases, calls and health
///
/// Exits with 1 if calls died in a launch that says "completed", or if a result is really an API error.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx show wf_8f5c --results draft:email"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Print the full results that were paid for: all of them, or those of the calls with this label
    #[arg(long, value_name = "LABEL", num_args = 0..=1)]
    results: Option<Option<String>>,
    /// List every call, however many there are
    #[arg(long)]
    calls: bool,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let run = self.run.open(context)?;
        let launch = run.launch(self.run.selector.launch)?;
        let history = History::new(&run, self.engine.settings(&Changes::default()));
        if let Some(label) = &self.results {
            return results::print(context, &history, self.run.selector.launch, label.as_deref());
        }
        let replay = wf_cost::while_reading(&run, || history.launch(launch.number));
        let ledger = Ledger::of(&history, &self.prices.read()?);
        let mut caveats = Caveats::of_launch(&run, launch, replay);
        caveats.note_cost(&ledger.total().without_journal(), &ledger.unpriced_models);
        let problems = problems(launch, replay);
        context.print(
            || answer(&history, &ledger, launch, &problems, &caveats),
            |page| {
                caveats.write_warning(page);
                write_launches(page, &history, &ledger);
                page.gap();
                page.toned(
                    Tone::Strong,
                    format!("Launch {}: {}", launch.number, words::count(replay.trace.calls.len(), "call")),
                );
                calls::table(page, &replay.trace, !self.calls, |call| calls::fate(call).into());
                write_health(page, launch, &problems);
                caveats.write_notes(page);
            },
        )?;
        Ok(Verdict::finding_if(!problems.is_empty()))
    }
}

struct Problem<'a> {
    call: &'a Call,
    kind: &'static str,
    detail: String,
}

fn problems<'a>(launch: &Launch, replay: &'a Replay) -> Vec<Problem<'a>> {
    let problem = |call: &'a Call| {
        let (kind, detail) = match &call.outcome {
            Outcome::Result(_) => ("api-error-as-result", call.outcome.api_error_as_result()?),
            _ if launch.status != Status::Completed => return None,
            Outcome::Null { error } => ("died", error.clone()),
            Outcome::Threw(thrown) => ("died", thrown.message.clone()),
            Outcome::Unsettled => ("died", "it had not ended when the script returned".into()),
        };
        Some(Problem { call, kind, detail })
    };
    replay.trace.calls.iter().filter_map(problem).collect()
}

/// Cached, then live.
fn call_counts(replay: &Replay) -> [usize; 2] {
    let live = replay.trace.live_calls().count();
    [replay.trace.counts().cached, live]
}

fn answer(
    history: &History<'_>,
    ledger: &Ledger,
    launch: &Launch,
    problems: &[Problem<'_>],
    caveats: &Caveats,
) -> Value {
    let (run, trace) = (history.run, &history.launch(launch.number).trace);
    let launches = run.launches.iter().zip(&ledger.launches).map(|(launch, LaunchLedger { figures, .. })| {
        let [cached, live] = call_counts(history.launch(launch.number));
        let duration = launch.record.as_ref().and_then(|record| record.duration_ms);
        json!({
            "launch": launch.number, "status": launch.status, "started_at": launch.started_at, "duration_ms": duration,
            "client": launch.client, "script_path": launch.script_path, "cached": cached, "live": live,
            "spent": figures.spent, "saved": figures.saved, "paid_again": figures.paid_again,
        })
    });
    let calls = trace.calls.iter().map(|call| {
        let mut fields = json!(CallJson::of(call));
        fields["outcome"] = json!(match call.outcome {
            Outcome::Result(_) => "result",
            Outcome::Null { .. } => "null",
            Outcome::Threw(_) => "threw",
            Outcome::Unsettled => "unsettled",
        });
        fields["agent_id"] = json!(call.agent);
        fields
    });
    let mut phases: Vec<&str> = Vec::new();
    for phase in trace.calls.iter().filter_map(|call| call.phase.as_deref()) {
        phases.extend((!phases.contains(&phase)).then_some(phase));
    }
    let problems = problems.iter().map(
        |each| json!({ "kind": each.kind, "index": each.call.index, "label": each.call.label, "detail": each.detail }),
    );
    json!({
        "run_id": run.id(),
        "name": run.name(),
        "session_id": run.location.session(),
        "path": run.location.folder.to_string_lossy(),
        "launches": launches.collect::<Value>(),
        "launch": launch.number,
        "phases": phases,
        "calls": calls.collect::<Value>(),
        "problems": problems.collect::<Value>(),
        "unverified": caveats.unverified,
        "notes": caveats.notes,
    })
}

fn write_launches(page: &mut Page, history: &History<'_>, ledger: &Ledger) {
    let run = history.run;
    let session = run.location.session().map(|session| format!(", session {session}")).unwrap_or_default();
    page.spans([(Tone::Strong, &*words::run_title(run)), (Tone::Plain, &session)]);
    let rows = run.launches.iter().zip(&ledger.launches).map(|(launch, LaunchLedger { figures, .. })| {
        let [cached, live] = call_counts(history.launch(launch.number)).map(|count| count.to_string());
        let started = launch.started_at.map_or("?".into(), words::time);
        let client = launch.client.map_or("?".into(), |client| client.to_string());
        let took =
            launch.record.as_ref().and_then(|record| record.duration_ms).map(words::duration).unwrap_or_default();
        let [spent, again] = [&figures.spent, &figures.paid_again].map(money::cell);
        [
            launch.number.to_string(),
            started,
            took,
            client,
            words::status(launch.status).into(),
            cached,
            live,
            spent,
            again,
        ]
    });
    page.gap();
    page.table(&[">launch", "started", ">took", "client", "status", ">cached", ">live", ">spent", ">paid again"], rows);
}

fn write_health(page: &mut Page, launch: &Launch, problems: &[Problem<'_>]) {
    let error = launch.record.as_ref().and_then(|record| record.error.as_ref()?.0.lines().next());
    match (launch.status, error) {
        (Status::Failed, Some(error)) => {
            page.gap();
            page.line(format!("The script threw: {}", words::shortened(error, 300)));
        }
        (Status::Unfinished, _) => {
            page.gap();
            page.line("No end is recorded for this launch: it crashed, or it is still running.");
        }
        _ => {}
    }
    if problems.is_empty() {
        return;
    }
    page.gap();
    let count = words::count(problems.len(), "call");
    page.toned(
        Tone::Warning,
        format!("This launch says \"{}\", but {count} gave no real result:", words::status(launch.status)),
    );
    for problem in problems.iter().take(MOST_NAMED) {
        page.line(format!("  {}: {}", words::call_title(problem.call), words::shortened(&problem.detail, 120)));
    }
    if problems.len() > MOST_NAMED {
        page.line(format!("  and {} more", problems.len() - MOST_NAMED));
    }
}

use std::path::PathBuf;

use clap::builder::TypedValueParser;
use rayon::prelude::*;
use serde::Serialize;
use wf_core::simulation::{Reuse, Simulation, Simulator, Slots};
use wf_core::trace::Ending;
use wf_core::{Error, History, Launch, LaunchNumber, Millis, RunId};

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{self, EngineOptions, RunArg};
use crate::predict;
use crate::render::caveats::Caveats;
use crate::render::simulation::{self, MOST_SLOTS, SLOTS_VARIABLE, Scenario};
use crate::render::{Page, Tone, words};

/// A simulation at the recorded concurrency is trusted if it is this close: a share of the wall time, or a moment.
const TOLERANCE_PERCENT: u64 = 5;
const TOLERANCE: Millis = Millis(1_000);

/// Show how long a launch would take with more or fewer agents at once
///
/// Runs the launch's script on a virtual clock, with each call as long as it was. Gives the wall time, the time
/// queued, the use of the slots, the critical path, and the time lost at each parallel().
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx simulate wf_8f5c@1 --concurrency 2,8,16"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The limits to try beside the recorded one, each from 1 to 256
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "2,4,8,16")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MOST_SLOTS.get() as i64).try_map(|n| Slots::try_from(usize::from(n))))]
    concurrency: Vec<Slots>,
    /// Run the cached calls too, each as long as when it ran
    #[arg(long)]
    no_cache: bool,
    /// The launch's script, if the run's files no longer hold it
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Serialize)]
struct Answer<'a> {
    run_id: &'a RunId,
    launch: LaunchNumber,
    recorded: Recorded,
    /// The most that the script runs at once with the highest limit that the client takes.
    useful_concurrency: usize,
    shortest_wall_ms: Millis,
    simulations: Vec<Scenario<'a>>,
    #[serde(flatten)]
    caveats: &'a Caveats,
}

#[derive(Serialize)]
struct Recorded {
    wall_ms: Millis,
    concurrency: Slots,
    concurrency_is_lower_bound: bool,
    ran_to_its_end: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let run = self.run.open(context)?;
        let launch = self.run.launch_that_ran(&run)?;
        let changes = options::other_script(self.script.as_deref())?;
        let history = History::new(&run, self.engine.settings(&changes));
        let reuse = if self.no_cache { Reuse::Nothing } else { Reuse::AsRecorded };
        let simulator = Simulator::new(&history, launch, reuse).map_err(|error| match error {
            Error::TimesUnknown { .. } => CommandError::from(error).hint("That takes its record or its transcripts."),
            _ => error.into(),
        })?;
        let concurrency = simulator.measured.concurrency;
        let recorded = Recorded {
            wall_ms: simulator.measured.timeline.wall,
            concurrency: concurrency.slots(),
            concurrency_is_lower_bound: concurrency.is_lower_bound(),
            ran_to_its_end: launch.ran_to_its_end(),
        };

        let mut limits = self.concurrency.clone();
        limits.push(recorded.concurrency);
        limits.sort();
        limits.dedup();
        let widest = simulator.run(MOST_SLOTS);
        let simulate = |&slots: &Slots| {
            if slots.get() >= widest.timeline.peak() && widest.timeline.queued() == Millis(0) {
                widest.with_spare_slots(slots)
            } else {
                simulator.run(slots)
            }
        };
        let simulations: Vec<Simulation> = limits.par_iter().map(simulate).collect();
        simulations.iter().chain([&widest]).try_for_each(|simulation| predict::ensure_it_ran(&simulation.trace))?;
        let as_recorded = &simulations[limits.partition_point(|slots| *slots < recorded.concurrency)];

        let mut caveats = Caveats::of_launch(&run, launch, history.launch(launch.number));
        if reuse == Reuse::AsRecorded && widest.trace.first_miss().is_some() {
            caveats.unverified = caveats.unverified.or(misfit(&recorded, as_recorded));
        }
        caveats.notes.extend(notes(&history, launch, &simulations));
        let answer = Answer {
            run_id: run.id(),
            launch: launch.number,
            recorded,
            useful_concurrency: widest.timeline.peak(),
            shortest_wall_ms: widest.timeline.wall,
            simulations: simulations.iter().map(Scenario::of).collect(),
            caveats: &caveats,
        };
        let text = |page: &mut Page| {
            caveats.write_warning(page);
            let subject = format!("Launch {} of {}", launch.number, words::run_title(&run));
            if widest.trace.first_miss().is_some() {
                write_verdict(page, &subject, &answer, reuse, as_recorded);
                simulation::write(page, &answer.simulations, (reuse == Reuse::AsRecorded).then_some(as_recorded.slots));
            } else {
                page.toned(Tone::Strong, format!("{subject} ran no agent, so there is no time to simulate."));
                if !widest.trace.calls.is_empty() {
                    page.line("To time its cached calls as if they ran, add --no-cache.");
                }
            }
            caveats.write_notes(page);
        };
        context.print(|| &answer, text)?;
        Ok(Verdict::NothingFound)
    }
}

/// Why the simulation at the recorded concurrency gives no trust in the others.
fn misfit(recorded: &Recorded, simulation: &Simulation) -> Option<String> {
    let (real, simulated) = (recorded.wall_ms, simulation.timeline.wall);
    let allowed = TOLERANCE.0.max(real.0 / 100 * TOLERANCE_PERCENT);
    (real.0.abs_diff(simulated.0) > allowed).then(|| {
        let [real, simulated] = [real, simulated].map(words::duration);
        format!("the launch took {real}, but at its own concurrency wfx accounts for {simulated}")
    })
}

fn notes(history: &History<'_>, launch: &Launch, simulations: &[Simulation]) -> Vec<String> {
    let most = |count: fn(&Simulation) -> usize| simulations.iter().map(count).max().filter(|most| *most > 0);
    let calls = |count| words::count(count, "call");
    let threw = |trace: &wf_core::Trace| matches!(trace.ending, Ending::Threw { .. });
    let replay = history.launch(launch.number);
    let went_astray = replay.script.is_some() && !threw(&replay.trace) && simulations.iter().any(|it| threw(&it.trace));
    let notes = [
        (!launch.ran_to_its_end())
            .then(|| "the launch did not finish, so these are the times to get as far as it got".into()),
        replay
            .script
            .is_none()
            .then(|| "the launch's script is gone, so a later one gives the order of its calls".into()),
        most(|it| it.reworded).map(|count| {
            format!("the finishing order changes the prompts of up to {}; each keeps its recorded time", calls(count))
        }),
        most(|it| it.guessed)
            .map(|count| format!("the median time stands in for up to {} with none recorded", calls(count))),
        most(|it| it.unmade).map(|count| format!("a simulation leaves out up to {} of those recorded", calls(count))),
        went_astray
            .then(|| "in another order the script throws on the recorded results, which cuts that time short".into()),
    ];
    notes.into_iter().flatten().collect()
}

fn write_verdict(page: &mut Page, subject: &str, answer: &Answer<'_>, reuse: Reuse, as_recorded: &Simulation) {
    let Recorded { wall_ms, concurrency, concurrency_is_lower_bound, ran_to_its_end } = answer.recorded;
    let (took, slots) = (words::duration(wall_ms), words::count(concurrency.get(), "slot"));
    let verb = if ran_to_its_end { "took" } else { "ran for" };
    let at_least = if concurrency_is_lower_bound { "at least " } else { "" };
    page.toned(Tone::Strong, format!("{subject} {verb} {took} with {at_least}{slots}."));
    let (shortest, useful) = (words::duration(answer.shortest_wall_ms), answer.useful_concurrency);
    if reuse == Reuse::Nothing {
        page.line(format!("With nothing cached it would take {shortest}, given {}.", words::count(useful, "slot")));
    } else if answer.shortest_wall_ms < as_recorded.timeline.wall && !concurrency_is_lower_bound {
        page.line(format!("With {useful} slots it would take {shortest}: {SLOTS_VARIABLE}={useful}"));
    } else if concurrency_is_lower_bound {
        page.line("No call is seen to wait for a slot, so its limit may have been higher.");
    } else {
        page.line("More slots would not make it faster.");
    }
}

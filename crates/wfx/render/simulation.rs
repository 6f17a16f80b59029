//! Simulations as JSON and as tables.

use serde::Serialize;
use wf_core::simulation::{Barrier, ExpectedDuration, Simulation, Slots, Step, Wait};
use wf_core::{CallIndex, Millis};

use super::{Page, Tone, words};

/// Sets the client's limit, up to [`MOST_SLOTS`].
pub const SLOTS_VARIABLE: &str = "CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS";
pub const MOST_SLOTS: Slots = Slots::new(256).unwrap();

/// A longer critical path is shown by its longest calls.
const MOST_STEPS: usize = 8;

#[derive(Serialize)]
pub struct Scenario<'a> {
    concurrency: Slots,
    wall_ms: Millis,
    queued_ms: Millis,
    busy_ms: Millis,
    slot_use: f64,
    peak: usize,
    live_calls: usize,
    reworded_calls: usize,
    guessed_calls: usize,
    unmade_calls: usize,
    critical_path: Vec<StepRow<'a>>,
    barriers: Vec<BarrierRow<'a>>,
}

#[derive(Serialize)]
struct StepRow<'a> {
    index: CallIndex,
    label: &'a str,
    waited_for: Wait,
    pause_ms: Millis,
    started_ms: Millis,
    duration_ms: Millis,
}

#[derive(Serialize)]
struct BarrierRow<'a> {
    place: Option<String>,
    branches: usize,
    opened_ms: Millis,
    slowest: &'a str,
    waited_ms: Millis,
    lost_ms: Millis,
}

impl<'a> Scenario<'a> {
    pub fn of(simulation: &'a Simulation) -> Self {
        let Simulation { trace, timeline, .. } = simulation;
        let step = |Step { call, span, waited_for, pause }| StepRow {
            index: call,
            label: &trace[call].label,
            waited_for,
            pause_ms: pause,
            started_ms: span.started,
            duration_ms: span.duration(),
        };
        let barrier = |Barrier { site, branches, opened_at, slowest, waited, lost }| BarrierRow {
            place: site.map(|site| trace.place_of(site)),
            branches,
            opened_ms: opened_at,
            slowest: &trace[slowest].label,
            waited_ms: waited,
            lost_ms: lost,
        };
        Self {
            concurrency: simulation.slots,
            wall_ms: timeline.wall,
            queued_ms: timeline.queued(),
            busy_ms: timeline.busy(),
            slot_use: simulation.slot_use(),
            peak: timeline.peak(),
            live_calls: timeline.spans().count(),
            reworded_calls: simulation.reworded,
            guessed_calls: simulation.guessed,
            unmade_calls: simulation.unmade,
            critical_path: simulation.critical_path().into_iter().map(step).collect(),
            barriers: simulation.barriers().into_iter().map(barrier).collect(),
        }
    }

    fn path(&self) -> String {
        let timed = |step: &StepRow<'_>| {
            format!("{} ({})", words::shortened(step.label, 28), words::duration(step.duration_ms))
        };
        let steps = &self.critical_path;
        if steps.len() > MOST_STEPS {
            let mut longest: Vec<_> = steps.iter().collect();
            longest.sort_by_key(|step| std::cmp::Reverse(step.duration_ms));
            let longest: Vec<_> = longest.into_iter().take(3).map(timed).collect();
            let queued = steps.iter().filter(|step| step.waited_for == Wait::Slot).count();
            return format!("{} calls, {queued} of them queued; longest: {}", steps.len(), longest.join(", "));
        }
        let timer = |pause: Millis| (pause > Millis(0)).then(|| format!("timer ({})", words::duration(pause)));
        let mut parts = Vec::new();
        for step in steps {
            parts.extend(timer(step.pause_ms).map(|timer| (" → ", timer)));
            parts.push((if step.waited_for == Wait::Slot { " ⇢ " } else { " → " }, timed(step)));
        }
        let last_end = steps.last().map_or(Millis(0), |step| step.started_ms + step.duration_ms);
        parts.extend(timer(self.wall_ms - last_end).map(|timer| (" → ", timer)));
        parts.iter().flat_map(|(arrow, part)| [*arrow, part]).skip(1).collect()
    }
}

/// `scenarios` go from the fewest slots to the most.
pub fn write(page: &mut Page, scenarios: &[Scenario<'_>], recorded: Option<Slots>) {
    let row = |scenario: &Scenario<'_>| {
        [
            scenario.concurrency.to_string(),
            words::duration(scenario.wall_ms),
            words::duration(scenario.queued_ms),
            format!("{:.0}%", scenario.slot_use * 100.0),
            if recorded == Some(scenario.concurrency) { "as recorded" } else { "" }.into(),
        ]
    };
    page.gap();
    page.table(&[">slots", ">wall time", ">time queued", ">slot use", ""], scenarios.iter().map(row));
    write_paths(page, scenarios);
    write_barriers(page, scenarios);
}

fn write_paths(page: &mut Page, scenarios: &[Scenario<'_>]) {
    let paths: Vec<_> = scenarios.iter().map(|scenario| (scenario.concurrency.to_string(), scenario.path())).collect();
    let rows = paths.chunk_by(|a, b| a.1 == b.1).map(|alike| {
        [alike.iter().map(|(slots, _)| slots.as_str()).collect::<Vec<_>>().join(", "), alike[0].1.clone()]
    });
    page.gap();
    page.table(&[">slots", "critical path"], rows);
    if paths.iter().any(|(_, path)| path.contains('⇢')) {
        page.toned(Tone::Faint, "  ⇢ waited only for a slot.");
    }
}

/// One row for each line of the script, however often it was reached.
fn write_barriers(page: &mut Page, scenarios: &[Scenario<'_>]) {
    let mut places = Vec::new();
    for barrier in scenarios.iter().flat_map(|scenario| &scenario.barriers) {
        places.extend((!places.contains(&&barrier.place)).then_some(&barrier.place));
    }
    if places.is_empty() {
        return;
    }
    let row = |place: &Option<String>| {
        let by_scenario: Vec<Vec<_>> = scenarios
            .iter()
            .map(|scenario| scenario.barriers.iter().filter(|barrier| barrier.place == *place).collect())
            .collect();
        let name = place.as_deref().unwrap_or("(unknown)");
        let times = by_scenario.iter().map(Vec::len).max().filter(|times| *times > 1);
        let worst = by_scenario.iter().flatten().max_by_key(|barrier| barrier.lost_ms);
        let lost = by_scenario.iter().map(|all| words::duration(all.iter().map(|barrier| barrier.lost_ms).sum()));
        let name = times.map_or(name.to_owned(), |times| format!("{name} ({times} times)"));
        let slowest = worst.map(|barrier| words::shortened(barrier.slowest, 28));
        [name].into_iter().chain(lost).chain(slowest).collect::<Vec<_>>()
    };
    let slots: Vec<_> = scenarios.iter().map(|it| format!(">{}", words::count(it.concurrency.get(), "slot"))).collect();
    let headings: Vec<_> =
        ["parallel()"].into_iter().chain(slots.iter().map(String::as_str)).chain(["slowest"]).collect();
    page.gap();
    page.toned(Tone::Plain, "Time lost while finished branches wait for the slowest:");
    page.table(&headings, places.into_iter().map(row));
}

pub fn write_expected(page: &mut Page, expected: &ExpectedDuration) {
    let about = if expected.is_lower_bound { "at least" } else { "about" };
    let slots = expected.slots.map(|slots| format!(", {slots} at a time")).unwrap_or_default();
    let guessed = match expected.guessed {
        0 => String::new(),
        calls => format!(", taking the run's median time for {}", words::count(calls, "call")),
    };
    page.gap();
    page.line(format!("Expected duration: {about} {}{slots}{guessed}.", words::duration(expected.duration)));
}

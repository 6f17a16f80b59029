//! Simulations as text.

use wf_answers::{Gain, PathStep, RecordedTimes, Scenario, Simulated};
use wf_core::Millis;
use wf_core::simulation::{ExpectedDuration, Slots, Wait};

use super::{Page, Tone, caveats, words};

/// Sets the client's limit on concurrency.
pub const SLOTS_VARIABLE: &str = "CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS";

/// A longer critical path is shown by its longest calls.
const MOST_STEPS: usize = 8;

pub fn write(page: &mut Page, simulated: &Simulated) {
    caveats::write_warning(page, &simulated.caveats);
    let subject = format!("Launch {} of {}", simulated.launch, simulated.run);
    if let Gain::NothingRan { had_calls } = simulated.gain {
        page.toned(Tone::Strong, format!("{subject} ran no agent, so there is no time to simulate."));
        if had_calls {
            page.line("To time its cached calls as if they ran, add --no-cache.");
        }
    } else {
        write_verdict(page, &subject, simulated);
        let recorded = (simulated.gain != Gain::NotCompared).then_some(simulated.recorded.concurrency);
        write_scenarios(page, &simulated.simulations, recorded);
    }
    caveats::write_notes(page, &simulated.caveats.notes);
}

fn write_verdict(page: &mut Page, subject: &str, simulated: &Simulated) {
    let RecordedTimes { wall_ms, concurrency, concurrency_is_lower_bound, ran_to_its_end } = simulated.recorded;
    let (took, slots) = (words::duration(wall_ms), words::count(concurrency.get(), "slot"));
    let verb = if ran_to_its_end { "took" } else { "ran for" };
    let at_least = if concurrency_is_lower_bound { "at least " } else { "" };
    page.toned(Tone::Strong, format!("{subject} {verb} {took} with {at_least}{slots}."));
    let (shortest, useful) = (words::duration(simulated.shortest_wall_ms), simulated.useful_concurrency);
    match simulated.gain {
        Gain::NothingRan { .. } => {}
        Gain::NotCompared => {
            page.line(format!("With nothing cached it would take {shortest}, given {}.", words::count(useful, "slot")));
        }
        Gain::Faster { can_be_set: true } => {
            page.line(format!("With {useful} slots it would take {shortest}: {SLOTS_VARIABLE}={useful}"));
        }
        Gain::Faster { can_be_set: false } => {
            page.line(format!(
                "With {useful} slots it would take {shortest}, but its release has no setting for that."
            ));
        }
        Gain::LimitUnknown => page.line("No call is seen to wait for a slot, so its limit may have been higher."),
        Gain::NoFaster => page.line("More slots would not make it faster."),
    }
}

fn path(scenario: &Scenario) -> String {
    let timed =
        |step: &PathStep| format!("{} ({})", words::shortened(&step.label, 28), words::duration(step.duration_ms));
    let steps = &scenario.critical_path;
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
    parts.extend(timer(scenario.wall_ms - last_end).map(|timer| (" → ", timer)));
    parts.iter().flat_map(|(arrow, part)| [*arrow, part]).skip(1).collect()
}

/// `scenarios` go from the fewest slots to the most.
fn write_scenarios(page: &mut Page, scenarios: &[Scenario], recorded: Option<Slots>) {
    let row = |scenario: &Scenario| {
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

fn write_paths(page: &mut Page, scenarios: &[Scenario]) {
    let paths: Vec<_> = scenarios.iter().map(|scenario| (scenario.concurrency.to_string(), path(scenario))).collect();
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
fn write_barriers(page: &mut Page, scenarios: &[Scenario]) {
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
        let slowest = worst.map(|barrier| words::shortened(&barrier.slowest, 28));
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

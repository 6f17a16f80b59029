//! What the plugin and `wfx watch` say about a running launch.

use std::sync::Arc;

use serde_json::Value;
use wf_answers::{UnderPlugin, Wfx};
use wf_cost::Usd;
use wf_live::{Breach, Limit, Notice, Progress, Prospect, Silent, State};

use super::{Page, Tone, escaped, money::about, words};

const MOST_NAMED: usize = 3;
const LONGEST_LABEL: usize = 40;

/// The model is also told what it may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    User,
    Model,
}

/// `None` if no launch is running.
pub fn status_line(launches: &[Progress]) -> Option<String> {
    let line_of = |progress: &Progress| {
        let mut parts = vec![calls(progress), money(progress)];
        parts.extend(progress.silent.first().map(|longest| match progress.silent.len() {
            1 => silence(longest),
            count => format!("{count} silent"),
        }));
        if progress.state != State::Running {
            parts.insert(0, state(progress.state).into());
        }
        match &progress.workflow {
            Some(name) if launches.len() > 1 => format!("{}: {}", label(name), parts.join(" · ")),
            _ => parts.join(" · "),
        }
    };
    (!launches.is_empty()).then(|| launches.iter().map(line_of).collect::<Vec<_>>().join(" | "))
}

pub fn write(page: &mut Page, progress: &Progress) {
    let name = progress.workflow.as_ref().map(|name| format!(" ({})", label(name))).unwrap_or_default();
    page.toned(Tone::Strong, format!("{}{name}: {}", progress.run, state(progress.state)));
    page.line(format!("  calls: {}", calls(progress)));
    page.line(format!("  money: {}", money(progress)));
    if !progress.failed.is_empty() {
        page.toned(Tone::Bad, format!("  failed: {}", named(&progress.failed)));
    }
    for silent in &progress.silent {
        page.toned(Tone::Warning, format!("  {}", silence(silent)));
    }
}

/// What the plugin changes about a plan. The rest of the plan is what the client would do alone.
pub fn write_foresight(page: &mut Page, plugin: &UnderPlugin) {
    let (certain, likely) = (plugin.served, plugin.likely_served);
    let (best, worst) = (about(&plugin.best), about(&plugin.worst));
    let total = if best == worst { best } else { format!("{worst} at worst, and {best} at best") };
    page.toned(
        if plugin.is_wasteful() { Tone::Warning } else { Tone::Strong },
        format!("With the plugin, this resume costs {total}."),
    );
    if certain.calls > 0 {
        page.line(format!(
            "  It serves {}, which saves {}.",
            words::count(certain.calls, "call"),
            about(&certain.saved)
        ));
    }
    if likely.calls > 0 {
        let calls = words::count(likely.calls, "call");
        page.line(format!(
            "  It serves {calls} if their prompts and what they read turn out the same, which saves {}.",
            about(&likely.saved)
        ));
    }
    let stale = plugin.calls.iter().filter_map(|call| match &call.prospect {
        Prospect::Stale { reason } => Some(format!("  {} runs again: {reason}.", words::call(call.index, &call.label))),
        _ => None,
    });
    let stale: Vec<String> = stale.collect();
    stale.iter().take(MOST_NAMED).for_each(|line| page.line(line));
    if stale.len() > MOST_NAMED {
        page.line(format!("  So do {} more whose results are no longer good.", stale.len() - MOST_NAMED));
    }
    page.gap();
    page.line("Without the plugin:");
}

pub fn question(breach: &Breach) -> String {
    format!("{} Go on?", sentence(&why(breach)))
}

pub fn refusal(mistake: &str) -> String {
    format!("The workflow was not started, since its limits cannot be read: {}. Correct the file.", escaped(mistake))
}

pub fn notice(wfx: &Wfx, notice: &Notice, reader: Reader) -> String {
    match notice {
        Notice::Starting(launch) => match wfx.forecast_of_start(launch) {
            Ok(forecast) => escaped(&forecast.headline()).into_owned(),
            Err(error) => format!("There is no forecast for this launch: {}", escaped(&error.to_string())),
        },
        Notice::Continued { from, run } => format!(
            "This session does not have {from}, so it goes on as {run}, with each of its results that is still good."
        ),
        Notice::Ended(progress) => closing_lines(progress),
        Notice::Paused { breach, progress, script } => {
            let script = script.as_ref().map(|path| format!("scriptPath: {}, ", Value::from(path.to_string_lossy())));
            let way_on = match reader {
                Reader::User => format!("{}, then ask Claude to resume it.", remedy(breach)),
                Reader::Model => format!(
                    "It did not fail. The limit is the user's, so tell them, and do not change it unless they say so. \
                     {}, then call Workflow({{{}resumeFromRunId: \"{}\"}}) with the same args.",
                    remedy(breach),
                    script.unwrap_or_default(),
                    progress.run
                ),
            };
            format!(
                "Paused {}: {}.\nNothing is lost: every finished result is kept. {way_on}",
                progress.run,
                why(breach)
            )
        }
        Notice::CannotStop { task, breach, error } => format!(
            "The workflow's calls are held: {}. It could not be stopped ({}), so stop task {task}, and resume it later.",
            why(breach),
            escaped(error)
        ),
        Notice::NoReuse(cause) => format!("No result is reused in this launch: {}.", escaped(cause)),
        Notice::Unreadable(cause) => {
            format!("An event of Claude Code's could not be read, so limits may not hold: {}.", escaped(cause))
        }
    }
}

fn closing_lines(progress: &Progress) -> String {
    let (mut lines, mut money) = (Vec::new(), Vec::new());
    if !progress.failed.is_empty() {
        let count = words::count(progress.failed.len(), "call");
        let advice = format!("`wfx show {}` says whether the result rests on them", progress.run);
        lines.push(format!("{count} failed ({}). {advice}.", named(&progress.failed)));
    }
    if progress.served > 0 {
        let count = words::count(progress.served, "call");
        money.push(format!("Served {count} from earlier results, which saved {}.", progress.saved));
    }
    if let Some(dearest) = progress.stale.iter().max_by_key(|stale| stale.cost) {
        let cost = progress.stale.iter().fold(Usd::ZERO, |sum, stale| sum + stale.cost);
        let count = words::count(progress.stale.len(), "call");
        money.push(format!("Ran {count} again for {cost} ({}: {}).", label(&dearest.label), escaped(&dearest.reason)));
        if dearest.is_caution {
            money.push("`ignore` in .claude/wfx.toml names changes that do not matter.".into());
        }
    }
    if !money.is_empty() {
        lines.push(money.join(" "));
    }
    lines.join("\n")
}

/// It can follow a colon.
fn why(Breach { limit, spent, paid_calls, ahead }: &Breach) -> String {
    let calls = match &ahead.name {
        Some(name) => words::count(ahead.calls, &format!("{} call", label(name))),
        None => words::count(ahead.calls, "call"),
    };
    let next = format!("{calls}, about {},", ahead.expected);
    match limit {
        Limit::UsdSpent(most) => format!("it has spent {spent}, and the limit (max_usd) is {most}"),
        Limit::UsdAhead(most) => format!("{next} would pass the limit of {most} (max_usd), with {spent} spent so far"),
        Limit::UsdUnknown(most) => {
            format!("a model has no price, so wfx cannot tell whether {most} (max_usd) is spent")
        }
        Limit::Calls(most) => {
            format!("{next} would pass the limit of {most} (max_calls), with {paid_calls} paid so far")
        }
        Limit::Window(window, most) => {
            let resets = window.resets_at.as_ref().and_then(|time| time.as_string()?.parse().ok());
            let resets = resets.map(|time| format!(", and resets at {}", super::local_time(time))).unwrap_or_default();
            let (name, used) = (label(&window.kind.replace('_', "-")), window.percent_used);
            format!(
                "the subscription's {name} window is {used:.0}% used{resets}; the limit (max_window_percent) is {most}"
            )
        }
        Limit::Unset(_) => {
            let total = *spent + ahead.total();
            format!(
                "this workflow is heading for about {total}, with {spent} spent so far. Next: {}",
                next.trim_end_matches(',')
            )
        }
    }
}

fn remedy(breach: &Breach) -> String {
    match breach.limit {
        Limit::UsdSpent(_) | Limit::UsdAhead(_) => {
            format!("To go on, raise max_usd in .claude/wfx.toml (about {} is still to come)", breach.ahead.total())
        }
        Limit::UsdUnknown(_) => "To go on, put max_calls in place of max_usd in .claude/wfx.toml".into(),
        Limit::Calls(_) => {
            format!("To go on, raise max_calls in .claude/wfx.toml to {} or more", breach.ahead.calls.max(1))
        }
        Limit::Window(..) => "To go on, wait until the window resets".into(),
        Limit::Unset(_) => "To go on, decide what it may cost".into(),
    }
}

fn state(state: State) -> &'static str {
    match state {
        State::Running => "running",
        State::Asking => "waiting for your answer",
        State::Pausing => "pausing",
        State::Paused => "paused",
        State::Ended => "ended",
    }
}

fn calls(progress: &Progress) -> String {
    let others = [
        (progress.served, "served"),
        (progress.running, "running"),
        (progress.queued.unwrap_or(0), "queued"),
        (progress.failed.len(), "failed"),
    ];
    let mut parts = vec![format!("{} done", progress.done)];
    parts.extend(others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
    parts.join(", ")
}

fn money(progress: &Progress) -> String {
    let bound = if progress.spent_is_lower_bound { "at least " } else { "" };
    let mut parts = vec![format!("{bound}{} spent", progress.spent)];
    if progress.served > 0 {
        parts.push(format!("{} saved", progress.saved));
    }
    parts.extend(progress.heading_for.map(|total| format!("heading for {total}")));
    parts.join(", ")
}

fn silence(silent: &Silent) -> String {
    format!("{} silent for {}m {:02}s", label(&silent.label), silent.seconds / 60, silent.seconds % 60)
}

fn named(labels: &[Arc<str>]) -> String {
    let mut names: Vec<String> = labels.iter().take(MOST_NAMED).map(|name| label(name)).collect();
    if labels.len() > MOST_NAMED {
        names.push(format!("{} more", labels.len() - MOST_NAMED));
    }
    names.join(", ")
}

fn label(text: &str) -> String {
    escaped(&words::shortened(text, LONGEST_LABEL)).into_owned()
}

fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    format!("{}{}.", letters.next().unwrap_or_default().to_uppercase(), letters.as_str())
}

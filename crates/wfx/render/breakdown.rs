//! Where the money went, as text.

use wf_answers::Breakdown;
use wf_cost::Grouping;

use super::{Page, money, words};

pub fn write_groups(page: &mut Page, breakdown: &Breakdown) {
    let Some(by) = breakdown.by else { return };
    if !breakdown.related_runs.is_empty() {
        let runs: Vec<_> = breakdown.related_runs.iter().map(ToString::to_string).collect();
        let (runs, spent) = (words::listed(&runs), money::both(&breakdown.total.spent));
        page.gap();
        page.line(format!("A salvage links this run with {runs}. Together they spent {spent}:"));
    }
    let columns = if breakdown.models_changed { 5 } else { 4 };
    let rows = breakdown.groups.iter().map(|group| {
        let [spent, changed] = [&group.figures.spent, &group.figures.with_changed_models].map(money::cell);
        let (name, agents) = (group_name(by, group.name.as_deref()), group.figures.agents.to_string());
        [name, agents, spent, money::percent(group.share), changed].into_iter().take(columns)
    });
    page.gap();
    page.table(&[heading(by), ">agents", ">spent", ">share", ">with --model"][..columns], rows);
}

pub fn write_shares(page: &mut Page, breakdown: &Breakdown) {
    let Breakdown { total, inherited, cold_caches, .. } = breakdown;
    if total.spent.total_tokens() == 0 {
        return;
    }
    let [inherited, cold] = [inherited, cold_caches].map(|portion| money::percent(portion.share));
    page.gap();
    page.line(format!(
        "Calls that only inherit the session's model spent {inherited}. Filling cold prompt caches took {cold}."
    ));
    if breakdown.models_changed {
        let [changed, spent] = [&total.with_changed_models, &total.spent].map(money::dollars);
        page.line(format!("With --model the same work would have cost {changed}, where it cost {spent}."));
    }
}

pub fn heading(by: Grouping) -> &'static str {
    match by {
        Grouping::Model => "model",
        Grouping::Phase => "phase",
        Grouping::Workflow => "workflow",
        Grouping::CallSite => "call site",
    }
}

pub fn group_name(by: Grouping, name: Option<&str>) -> String {
    words::shortened(name.unwrap_or(if by == Grouping::Phase { "(none)" } else { "(not known)" }), 50)
}

//! The price of a launch that has not happened yet, and what it may do a second time.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use wf_core::files::transcript::{Effect, EffectKind};
use wf_core::{History, Trace};
use wf_cost::estimate::{Basis, CallEstimate, Part, PhaseEstimate, Work};
use wf_cost::{Estimate, Range, SideEffects};
use wf_diff::{Counterparts, Explanation};

use super::caveats::Caveats;
use super::{Page, Tone, money, words};
use crate::pricing::{Gates, Pricing};

/// How many calls with side effects are named in text, and how many files for each.
const MOST_NAMED: usize = 5;
const MOST_FILES: usize = 2;

pub struct Forecast<'a> {
    plan: &'a Trace,
    pub estimate: Estimate,
    side_effects: Vec<SideEffects<'a>>,
    /// What to call the work that is not paid again.
    other_work: &'static str,
    /// `None` if no gate is set.
    breaches: Option<Vec<String>>,
}

#[derive(Serialize)]
struct ForecastJson<'a> {
    #[serde(flatten)]
    total: Range,
    cached_calls: usize,
    paid_again: Part,
    avoidable: Part,
    new: Part,
    projected: Part,
    unreached: Part,
    phases: Vec<PhaseEstimate<'a>>,
    live_calls: Vec<LiveCall<'a>>,
    side_effects: &'a [SideEffects<'a>],
    over_limit: &'a [String],
}

#[derive(Serialize)]
struct LiveCall<'a> {
    label: &'a str,
    #[serde(flatten)]
    estimate: &'a CallEstimate,
}

impl<'a> Forecast<'a> {
    pub fn of_resume(
        history: &'a History<'_>,
        plan: &'a Trace,
        counterparts: &Counterparts<'_>,
        explanation: &Explanation,
        Pricing { store, prices, gates }: Pricing<'_>,
    ) -> Self {
        let estimate = Estimate::of_resume(history, plan, counterparts, Some(store), prices);
        let estimate = estimate.with_unreached(history.run, explanation, prices);
        let other_work = if explanation.counts.retried > 0 { "new or retried" } else { "new" };
        Self {
            side_effects: SideEffects::of_plan(history.run, plan, counterparts),
            other_work,
            ..Self::new(plan, estimate, gates)
        }
    }

    pub fn new(plan: &'a Trace, estimate: Estimate, gates: Gates) -> Self {
        let breaches = gates.are_set().then(|| gates.breaches(&estimate.total().expected));
        Self { plan, estimate, side_effects: Vec::new(), other_work: "new", breaches }
    }

    /// `None` if no gate is set. Someone who sets one has said what counts as too much, so then it alone decides.
    pub fn passes_a_gate(&self) -> Option<bool> {
        self.breaches.as_ref().map(|breaches| !breaches.is_empty())
    }

    pub fn add_notes(&self, caveats: &mut Caveats) {
        caveats.note_cost(&self.estimate.total().expected, &self.estimate.unpriced_models);
        if self.estimate.calls.iter().any(|call| call.basis == Basis::Typical) {
            caveats.notes.push(
                "no call of this workflow has left usage to go by, so each is guessed to be a short agent".into(),
            );
        }
    }

    fn and_unreached(&self, counts: impl Fn(&CallEstimate) -> bool, range: Range) -> Part {
        Part { calls: self.estimate.part(counts).calls + self.estimate.unreached.calls, range }
    }

    fn projected(&self) -> Part {
        self.and_unreached(|call| call.projected, self.estimate.projected())
    }

    fn cached_calls(&self) -> usize {
        self.plan.counts().cached
    }

    fn json(&self) -> ForecastJson<'_> {
        let calls = self.estimate.calls.iter();
        let unreached = self.estimate.unreached;
        ForecastJson {
            total: self.estimate.total(),
            cached_calls: self.cached_calls(),
            paid_again: self.and_unreached(is_paid_again, self.estimate.paid_again()),
            avoidable: self.estimate.part(|call| call.work == Work::Avoidable),
            new: self.estimate.part(|call| call.work == Work::New),
            projected: self.projected(),
            unreached,
            phases: self.estimate.phases(self.plan),
            live_calls: calls.map(|estimate| LiveCall { label: &self.plan[estimate.index].label, estimate }).collect(),
            side_effects: &self.side_effects,
            over_limit: self.breaches.as_deref().unwrap_or_default(),
        }
    }

    /// One row for each kind of work and basis.
    pub fn write_table(&self, page: &mut Page) {
        let mut groups = BTreeMap::<_, Vec<Range>>::new();
        for call in &self.estimate.calls {
            groups.entry((!is_paid_again(call), call.basis, &call.repriced_as)).or_default().push(call.range);
        }
        if groups.is_empty() {
            return;
        }
        let mut rows = Vec::new();
        for ((is_new, basis, repriced_as), ranges) in &groups {
            let model = repriced_as.as_ref().map(|model| format!(", as {}", words::shortened(model, 40)));
            let source = format!("{}{}", source(*basis), model.unwrap_or_default());
            let work = if *is_new { self.other_work } else { "paid again" };
            rows.push(row(work, ranges.len(), &ranges.iter().copied().sum(), source));
        }
        let Part { calls: unreached, range } = self.estimate.unreached;
        rows.extend((unreached > 0).then(|| row("further down", unreached, &range, source(Basis::OwnAttempt).into())));
        if rows.len() > 1 {
            rows.push(row("in all", self.estimate.calls.len() + unreached, &self.estimate.total(), String::new()));
        }
        page.gap();
        page.table(&["", ">calls", ">tokens", "range", ">cost", "range", "priced from"], rows);
        self.write_projected(page);
    }

    /// What [`Self::write_table`] says, in a line or two.
    pub fn write_basis(&self, page: &mut Page) {
        let mut calls = BTreeMap::<_, usize>::new();
        self.estimate.calls.iter().for_each(|call| *calls.entry(call.basis).or_default() += 1);
        let sources: Vec<_> = calls.iter().map(|(basis, calls)| format!("{} ({calls})", source(*basis))).collect();
        let [tokens, dollars] = spans(&self.estimate.total());
        let dollars = if dollars.is_empty() { dollars } else { format!(", {dollars}") };
        page.gap();
        page.toned(Tone::Faint, format!("  Range: {tokens} tokens{dollars}. Priced from: {}.", sources.join(", ")));
        self.write_projected(page);
    }

    fn write_projected(&self, page: &mut Page) {
        let projected = self.projected();
        if projected.calls > 0 {
            let (calls, cost) = (words::count(projected.calls, "call"), money::both(&projected.range.expected));
            page.toned(Tone::Faint, format!("  Only projected, since a live result comes first: {calls}, {cost}."));
        }
    }

    pub fn write_phases(&self, page: &mut Page) {
        let phases = self.estimate.phases(self.plan);
        if phases.iter().any(|phase| phase.phase.is_some()) {
            let rows = phases.iter().map(|each| {
                let name = words::shortened(each.phase.unwrap_or("(none)"), 30);
                row(&name, each.calls, &each.range, String::new()).into_iter().take(6)
            });
            page.gap();
            page.table(&["phase", ">calls", ">tokens", "range", ">cost", "range"], rows);
        }
    }

    pub fn write_calls(&self, page: &mut Page) {
        let rows = self.estimate.calls.iter().map(|call| {
            let work = if is_paid_again(call) { "paid again" } else { self.other_work };
            let work = format!("{work}{}", if call.projected { " (projected)" } else { "" });
            let label = words::shortened(&self.plan[call.index].label, 40);
            [call.index.to_string(), label, work, money::cell(&call.range.expected), source(call.basis).into()]
        });
        if !self.estimate.calls.is_empty() {
            page.gap();
            page.table(&[">call", "label", "work", ">estimate", "priced from"], rows);
        }
    }

    /// Side effects, then the gates that are passed.
    pub fn write_warnings(&self, page: &mut Page) {
        if !self.side_effects.is_empty() {
            let calls = words::count(self.side_effects.len(), "call");
            page.gap();
            page.toned(Tone::Warning, format!("{calls} that will run again had side effects last time:"));
        }
        for call in self.side_effects.iter().take(MOST_NAMED) {
            let deeds: Vec<_> = call.effects.chunk_by(|a, b| a.kind == b.kind).map(deed).collect();
            page.line(format!("  {} {}", words::call_title(&self.plan[call.index]), deeds.join("; ")));
        }
        if self.side_effects.len() > MOST_NAMED {
            page.line(format!("  and {} more, which --json lists", self.side_effects.len() - MOST_NAMED));
        }
        for breach in self.breaches.iter().flatten() {
            page.gap();
            page.spans([(Tone::Bad, "Over the limit: "), (Tone::Plain, breach), (Tone::Plain, ".")]);
        }
    }
}

impl Serialize for Forecast<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

fn is_paid_again(call: &CallEstimate) -> bool {
    call.work != Work::New
}

fn source(basis: Basis) -> &'static str {
    match basis {
        Basis::OwnAttempt => "own attempt",
        Basis::Siblings => "siblings",
        Basis::EarlierRuns => "earlier runs",
        Basis::OtherCalls => "unlike calls",
        Basis::Typical => "a guess",
    }
}

/// In tokens, and in dollars if there is a price.
fn spans(Range { expected, low, high }: &Range) -> [String; 2] {
    let tokens = format!("{}-{}", money::count(low.total_tokens()), money::count(high.total_tokens()));
    [tokens, expected.known_usd().map(|_| format!("{}-{}", low.usd, high.usd)).unwrap_or_default()]
}

fn row(name: &str, calls: usize, range: &Range, source: String) -> [String; 7] {
    let ([tokens, dollars], expected) = (spans(range), &range.expected);
    [name.into(), calls.to_string(), money::tokens(expected), tokens, money::dollars(expected), dollars, source]
}

/// Of effects of one kind, the certain ones first.
fn deed(effects: &[&Effect]) -> String {
    let is_certain = effects[0].is_certain;
    let targets = effects.iter().filter(|it| it.is_certain == is_certain).filter_map(|it| it.target.as_deref());
    let targets: Vec<_> = targets.collect();
    let mut named: Vec<_> = targets.iter().take(MOST_FILES).map(|target| words::shortened(target, 100)).collect();
    named.extend((targets.len() > MOST_FILES).then(|| format!("and {} more", targets.len() - MOST_FILES)));
    let named = named.join(", ");
    let done = match effects[0].kind {
        EffectKind::OpenedPullRequest if named.is_empty() => "opened a pull request".into(),
        EffectKind::OpenedPullRequest => format!("opened a pull request ({named})"),
        EffectKind::Pushed => "pushed".into(),
        EffectKind::Committed => "committed".into(),
        EffectKind::WroteFile => {
            let files = if named.is_empty() { "files" } else { &named };
            format!("{} {files}", if is_certain { "wrote" } else { "written" })
        }
    };
    if is_certain { done } else { format!("may have {done}") }
}

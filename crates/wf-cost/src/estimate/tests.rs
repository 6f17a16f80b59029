use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
use wf_core::usage::Speed;
use wf_core::{Rules, Script, Tokens, Usage};

use super::*;

/// Every call starts at once, so none is projected.
fn plan(calls: &str) -> Trace {
    let script = Script::new(format!(
        "export const meta = {{ name: 'demo', description: 'Demo' }}\nawait Promise.all([{calls}].flat())"
    ));
    Engine::new(Rules::newest()).run(&script, None, &mut NoCache, &mut Stub::new(7), &mut VirtualTime)
}

/// Two requests, each of which writes this many tokens.
fn usage(model: &str, cache_write_5m: u64) -> Usage {
    let mut usage = Usage::default();
    (0..2).for_each(|_| {
        usage.add_request(&model.into(), Speed::Standard, Tokens { cache_write_5m, ..Tokens::default() })
    });
    usage
}

/// The first calls of `new` finished before, as the first calls of `old`.
fn estimate(old: &str, usages: &[Usage], new: &str) -> Vec<CallEstimate> {
    let (old, new, mut evidence) = (plan(old), plan(new), Evidence::default());
    for ((old, new), usage) in old.calls.iter().zip(&new.calls).zip(usages) {
        evidence.add_own(new, Sample::stored(old, usage), old.identity() == new.identity());
    }
    Estimate::of(&new, &evidence, &Prices::builtin()).calls
}

const OPUS: &str = "claude-opus-5-6";

#[test]
fn a_new_call_is_priced_from_the_calls_most_like_it() {
    let calls = "['a', 'b'].map(x => agent(`Small ${x}`, { phase: 'Scan' })),
        agent('Large', { phase: 'Fix' }),
        agent('Also large', { phase: 'Fix' }),
        agent('Unlike any')";
    let calls = estimate(calls, &[usage(OPUS, 10), usage(OPUS, 20), usage(OPUS, 3000)], calls);
    let figures: Vec<_> =
        calls.iter().map(|call| (call.work, call.basis, call.range.expected.total_tokens())).collect();
    assert_eq!(figures[2], (Work::Avoidable, Basis::OwnAttempt, 6000));
    assert_eq!(figures[3], (Work::New, Basis::Siblings, 6000));
    assert_eq!(figures[4], (Work::New, Basis::OtherCalls, 2020));
    assert!(calls[4].range.low.total_tokens() <= 20 && calls[4].range.high.total_tokens() >= 6000);
}

#[test]
fn a_changed_model_is_repriced_either_way() {
    let [usual, haiku] = ["agent('A')", "agent('A', { model: 'haiku' })"];
    let cheaper = &estimate(usual, &[usage(OPUS, 40_000)], haiku)[0];
    assert_eq!((cheaper.repriced_as.as_deref(), cheaper.range.expected.usd.to_f64()), (Some("claude-haiku-5-5"), 0.01));
    let dearer = &estimate(haiku, &[usage("claude-haiku-4-5", 40_000)], usual)[0];
    assert_eq!((dearer.work, dearer.range.expected.usd.to_f64()), (Work::Changed, 0.4));
    let same = &estimate(haiku, &[usage("claude-haiku-4-5", 40_000)], haiku)[0];
    assert_eq!((same.repriced_as.as_deref(), same.range.expected.usd.to_f64()), (None, 0.1));
    let unknown = &estimate(usual, &[usage(OPUS, 40_000)], "agent('A', { model: 'house-model' })")[0];
    assert_eq!((unknown.range.expected.known_usd(), unknown.range.high.known_usd()), (None, None));
}

#[test]
fn a_much_longer_prompt_costs_more_in_each_request() {
    let longer = &estimate("agent('A')", &[usage(OPUS, 1000)], "agent('A' + 'x'.repeat(400000))")[0];
    let Tokens { cache_write_5m, cache_read, .. } = longer.range.expected.tokens;
    assert_eq!((cache_write_5m, cache_read), (102_000, 100_000));
}

#[test]
fn a_call_is_never_free() {
    let call = &estimate("agent('A\\nB')", &[Usage::default()], "agent('A\\nB')")[0];
    assert_eq!((call.work, call.basis), (Work::Avoidable, Basis::Typical));
    assert_eq!(call.range, typical_call(None, &Prices::builtin()));
}

fn holds(range: &Range, tokens: u64) -> bool {
    (range.low.total_tokens()..=range.high.total_tokens()).contains(&tokens)
}

#[test]
fn the_built_in_figures_hold_the_measured_ones() {
    let [working, small, one_line] = ["'A\\nB', { model: 'claude-opus-4-8' }", "'A', { model: 'haiku' }", "'A'"]
        .map(|call| estimate("", &[], &format!("agent({call})"))[0].range);
    assert_eq!(working.expected.usd.to_string(), "$3.15");
    assert!(holds(&working, 540_000) && holds(&working, 5_900_000), "{working:?}");
    assert!(holds(&small, 39_000) && holds(&small, 382_000), "{small:?}");
    assert!(holds(&one_line, 115_000) && holds(&one_line, 2_000_000), "{one_line:?}");
}

#[test]
fn the_built_in_range_holds_a_public_run_of_seven_working_agents() {
    let calls = estimate("", &[], "Array.from({ length: 7 }, (_, i) => agent(`Build part ${i}.\\nTest it.`))");
    let range = Part::of(&calls).range;
    assert!((range.low.usd..range.high.usd).contains(&crate::Usd::cents(3260)), "{range:?}");
}

#[test]
fn a_range_narrows_as_evidence_grows_and_is_never_a_bound() {
    let calls = "Array.from({ length: 41 }, (_, i) => agent(`Part ${i}`, { label: `part:${i}` }))";
    let width = |siblings: usize| {
        let partial = Usage { is_lower_bound: true, ..usage(OPUS, 50_000) };
        let range = estimate(calls, &vec![partial; siblings], calls)[40].range;
        assert!(!range.expected.is_lower_bound && !range.low.is_lower_bound);
        range.high.usd.to_f64() / range.expected.usd.to_f64()
    };
    let [one, five, forty] = [1, 5, 40].map(width);
    assert!(one > 6.0 && five < one / 2.0 && forty < five, "{one} {five} {forty}");
}

#[test]
fn an_unsure_call_does_not_make_sure_ones_look_cheaper() {
    let old = "Array.from({ length: 30 }, (_, i) => agent(`Part ${i}`, { phase: 'A' }))";
    let mut calls = estimate(old, &vec![usage(OPUS, 20_000); 30], old);
    let sure = Part::of(&calls).range;
    calls.extend(estimate("", &[], "agent('Other')"));
    assert!(Part::of(&calls).range.low.usd > sure.low.usd);
}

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
    let call = &estimate("agent('A')", &[Usage::default()], "agent('A')")[0];
    assert_eq!((call.work, call.basis), (Work::Avoidable, Basis::Typical));
    assert_eq!(call.range, typical_call(None, &Prices::builtin()));
    assert_eq!((call.range.expected.total_tokens(), call.range.expected.usd.to_f64()), (100_000, 0.1796));
}

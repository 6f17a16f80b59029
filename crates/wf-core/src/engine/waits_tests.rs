//! Tracked waits, held against the plain meaning of the word: B waits for A if B is not made while A never settles.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use crate::engine::{Cache, ChildRef, Engine, Hit, Lookup, NoCache, Reply, Seeded, Workflows};
use crate::trace::{Ending, Thrown};
use crate::{Call, ClientVersion, Json, Outcome, Rules, Script, Trace};

/// The prompts that each prompt's call waited for.
type Table = BTreeMap<String, BTreeSet<String>>;

fn script(body: &str) -> Script {
    Script::new(format!(
        "export const meta = {{ name: 'waits', description: 'Test' }}
         const sleep = ms => new Promise(done => setTimeout(done, ms));\n{body}"
    ))
}

struct Child;

impl Workflows for Child {
    fn load(&self, _: &ChildRef) -> Result<Script, String> {
        Ok(script("await agent(`${args}1`); if (args === 'bad') throw new Error('no'); return agent(`${args}2`)"))
    }
}

/// Serves every call that would succeed: at once, or in turn.
struct Warm {
    in_turn: bool,
}

impl Cache for Warm {
    fn look_up(&mut self, call: &Call) -> Lookup {
        if call.prompt.starts_with("throw") {
            return NoCache.look_up(call);
        }
        let turn = self.in_turn.then_some(usize::MAX - call.index.offset());
        Lookup::Hit(Hit { result: r#""ok""#.parse().unwrap(), agent: None, replaced: false, turn })
    }
}

fn run(script: &Script, rules: Rules, cache: &mut dyn Cache, seed: u64, held: &str) -> Trace {
    let mut agent = |call: &Call| {
        Reply::new(match &*call.prompt {
            prompt if prompt == held => Outcome::Unsettled,
            prompt if prompt.starts_with("throw") => Outcome::Threw(Thrown::error("no")),
            _ => Outcome::Result(Json::of(&"ok".into())),
        })
    };
    let engine = Engine { track_waits: true, workflows: &Child, ..Engine::new(rules) };
    engine.run(script, None, cache, &mut agent, &mut Seeded::new(seed))
}

fn tracked(trace: &Trace) -> Table {
    assert!(matches!(trace.ending, Ending::Returned(_)), "{:?}", trace.ending);
    let waits = |call: &Call| call.waits_for.as_ref().unwrap().iter().map(|at| trace[at].prompt.to_string()).collect();
    trace.calls.iter().map(|call| (call.prompt.to_string(), waits(call))).collect()
}

fn by_holding_each_call(script: &Script, rules: Rules) -> Table {
    let made = |held: &str| -> BTreeSet<String> {
        run(script, rules, &mut NoCache, 0, held).calls.iter().map(|call| call.prompt.to_string()).collect()
    };
    let all = made("");
    let mut table: Table = all.iter().map(|prompt| (prompt.clone(), BTreeSet::new())).collect();
    for held in &all {
        for blocked in all.difference(&made(held)) {
            table.get_mut(blocked).unwrap().insert(held.clone());
        }
    }
    table
}

/// One set of rules for each way of wrapping an `await` and delaying an answer.
fn timings() -> Vec<Rules> {
    let mut rules: Vec<_> = ClientVersion::one_per_rule_set().into_iter().map(Rules::of).collect();
    rules.dedup_by_key(|rules| (rules.await_wrap, rules.answer_ticks));
    rules
}

fn agrees_with_holding(body: &str, timings: &[Rules]) {
    let script = script(body);
    let expected = by_holding_each_call(&script, timings[0]);
    for rules in timings {
        let caches: [&mut dyn Cache; 4] =
            [&mut NoCache, &mut NoCache, &mut Warm { in_turn: false }, &mut Warm { in_turn: true }];
        for (seed, cache) in (0..).zip(caches) {
            let timing = (rules.await_wrap, rules.answer_ticks);
            assert_eq!(tracked(&run(&script, *rules, cache, seed, "")), expected, "{body}\n{timing:?}, cache {seed}");
        }
    }
}

#[test]
fn a_call_waits_for_exactly_the_calls_without_which_it_is_not_made() {
    let bodies = [
        "await agent('a'); await agent('b'); await agent('c')",
        "const a = agent('a'); await agent('b'); await agent('c'); await a; await agent('d')",
        "await agent('a').then(() => agent('b')).finally(() => agent('c')).then(() => agent('d'))",
        "await Promise.all([agent('a'), agent('b'), 3]); await agent('c')",
        "await Promise.allSettled([agent('a'), agent('throw')]); await agent('c')",
        "await Promise.any([agent('throw1'), agent('throw2')]).catch(() => agent('c'))",
        "await pipeline([1, 2], n => agent(`a${n}`), (_, n) => agent(`b${n}`)); await agent('c')",
        "await parallel([1, 2].map(n => () => parallel([() => agent(`a${n}`), () => agent(`throw${n}`)])
            .then(() => agent(`b${n}`)))); await agent('c')",
        "const shared = agent('a'); await parallel([() => shared.then(() => agent('b')), () => agent('c'),
            async () => { await agent('d'); await shared; await agent('e') }])",
        "const inner = async () => agent('a'), outer = async () => { await agent('b'); return inner() }
         await outer(); await agent('c')",
        "const early = agent('a'), late = async () => { await agent('b'); return early }
         await late(); await agent('c')",
        "await new Promise(done => agent('a').then(() => done(agent('b')))); await agent('c')",
        "const early = agent('a'); await new Promise(done => agent('b').then(() => done(early))); await agent('c')",
        "await { then: done => agent('a').then(done) }; await agent('b')",
        "try { await agent('throw') } catch { await agent('b') }",
        "const strict = async () => { await agent('a'); throw new Error('no') }
         try { await strict() } catch { await agent('b') }",
        "const failed = (async () => { await agent('a'); null.x })(); await agent('b')
         await failed.catch(() => agent('c'))",
        "await agent('throw').then(() => agent('never')).catch(() => agent('b'))",
        "await Promise.all([workflow('child', 'x').then(() => agent('a')), workflow('child', 'y')]); await agent('b')",
        "try { await workflow('child', 'bad') } catch { await agent('b') }",
        "await agent('a'); await sleep(90_000); await agent('b')",
        "async function* each() { yield agent('a'); yield await agent('b') }
         let n = 0; for await (const _ of each()) await agent(`c${n++}`)",
        "let n = 0; for await (const _ of [agent('a'), agent('b')]) await agent(`c${n++}`)",
        "let last = Promise.resolve(); const inTurn = work => last = last.then(work)
         await parallel([1, 2, 3].map(n => () => inTurn(() => agent(`a${n}`))))",
        "let busy = false; const line = []
         async function limited(work) {
           if (busy) await new Promise(go => line.push(go))
           busy = true
           try { return await work() } finally { busy = line.length > 0; line.shift()?.() }
         }
         await Promise.all([1, 2, 3].map(n => limited(() => agent(`a${n}`))))",
    ];
    for body in bodies {
        // A bystander whose calls end among the others' must neither be waited for nor wait.
        let bystander = "(async () => { for (const n of [1, 2, 3]) await agent(`other${n}`) })()";
        agrees_with_holding(
            &format!(
                "await Promise.all([{bystander}, (async () => {{ {body} }})(), {}])",
                bystander.replace("other", "another")
            ),
            &timings(),
        );
    }
}

#[test]
fn a_race_waits_for_its_winner() {
    let script = script("await agent(await Promise.race(['a', 'b'].map(x => agent(x).then(() => `after ${x}`))))");
    let winners: BTreeSet<_> = (0..8)
        .map(|seed| {
            let (prompt, waits) = tracked(&run(&script, Rules::newest(), &mut NoCache, seed, ""))
                .into_iter()
                .find(|(prompt, _)| prompt.starts_with("after"))
                .unwrap();
            assert_eq!(waits, BTreeSet::from([prompt.replace("after ", "")]));
            prompt
        })
        .collect();
    assert_eq!(winners.len(), 2);
}

/// A promise that never rejects. Each `@` becomes a number of its own.
fn expression() -> impl Strategy<Value = String> {
    let leaves = ["agent('a@')", "agent('throw@').catch(() => {})", "sleep(30_000)", "shared", "Promise.resolve()"];
    let shapes = [
        "(async () => { await X; return Y })()",
        "(async () => { const later = Y; await X; await later })()",
        "(async () => { try { await (async () => { await X; throw 1 })() } catch { await Y } })()",
        "X.then(() => Y)",
        "X.finally(() => Y)",
        "X.then(() => Promise.reject(1)).then(() => {}).catch(() => Y)",
        "new Promise(done => X.then(() => done(Y)))",
        "new Promise((_, fail) => X.then(fail)).catch(() => Y)",
        "Promise.all([X, Y])",
        "Promise.allSettled([X, Y.then(() => { throw 1 })])",
        "parallel([() => X, async () => { await Y; throw 1 }])",
        "pipeline([1], () => X.then(() => 1), () => Y)",
    ];
    prop::sample::select(leaves.to_vec()).prop_map(String::from).prop_recursive(4, 12, 2, move |inner| {
        (prop::sample::select(shapes.to_vec()), inner.clone(), inner)
            .prop_map(|(shape, x, y)| shape.replace('X', &x).replace('Y', &y))
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn so_it_does_in_any_nesting(x in expression(), y in expression(), rules in prop::sample::select(timings())) {
        let body = format!("const shared = agent('shared'); await Promise.all([{x}.then(() => agent('x')), {y}.then(() => agent('y'))])");
        let numbered: String = body.split_inclusive('@').zip(0..).map(|(piece, n)| piece.replace('@', &n.to_string())).collect();
        agrees_with_holding(&numbered, &[rules]);
    }
}

//! The rewriter must not change what a script does. Set `PROPTEST_CASES` to search for longer.

use proptest::prelude::*;
use rquickjs::{Context, Runtime};

use crate::engine::{Engine, NoCache, Stub, VirtualTime};
use crate::trace::Ending;
use crate::{Rules, Script};

const META: &str = "export const meta = {\n  name: 'test', description: 'A test' };";
/// `agent` is shadowed, so that calls to it are rewritten yet run anywhere.
const PRELUDE: &str =
    "let n = 0; const seen = value => (log(`${++n} ${typeof value}`), value), agent = (...all) => seen(all.length);\n";

/// Each `@` is filled with a smaller piece.
const FORMS: &[&str] = &[
    "seen(@)",
    "(await(@))",
    "(await\n/* é */ @)",
    "(@, @)",
    "[@, @]",
    "`😀${@}`",
    "(@ ? @ : @)",
    "agent(@, @)",
    "agent(...[@],)",
    "agent(await @)",
    "(async () => @)()",
    "(async () => ({ key: @ }))()",
    "(async function () { return(@) })()",
    "(async () => { if (n % 2) return @, @\n else return @ })()",
    "(async () => { let m = @\n return m++\n (seen(0)) })()",
    "(async () => { let m = @; try { await m++\n (seen(0)) } catch {} })()",
    "(async () => { try { throw @ } catch { return @ } finally { @ } })()",
    "(async () => { for await (const item of [@, @]) { seen(item); if (n % 3) break } })()",
    "(async () => { for await (const item of (async function* () { yield @; yield; return @ })()) seen(item) })()",
    "(async () => { for await (const item of (async function* () { yield* [@] })()) seen(item) })()",
    "new (class { async method() { return @ } })().method()",
    "Promise.all([@, @])",
    "Promise.resolve(@).then(seen)",
    "Promise.reject(@).catch(async () => @)",
];

fn expression() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["1", "null", "seen('text')", "({ then: wake => wake(seen(2)) })"])
        .prop_map(str::to_owned);
    leaf.prop_recursive(4, 24, 3, |inner| {
        (prop::sample::select(FORMS), [inner.clone(), inner.clone(), inner])
            .prop_map(|(form, pieces)| pieces.iter().fold(form.to_owned(), |form, piece| form.replacen('@', piece, 1)))
    })
}

fn logs_without_rewriting(body: &str) -> Vec<String> {
    Context::full(&Runtime::new().unwrap()).unwrap().with(|ctx| {
        ctx.eval::<(), _>(format!(
            "var lines = [], log = line => {{ lines.push(line) }}; void (async () => {{ {body} }})()"
        ))
        .unwrap();
        ctx.drain_jobs().unwrap();
        ctx.globals().get("lines").unwrap()
    })
}

proptest! {
    /// The first release did not rewrite scripts, so under its rules even the order of microtasks must stay.
    #[test]
    fn a_rewritten_script_does_the_same_in_the_same_order(pieces in prop::collection::vec(expression(), 1..4), track_waits: bool) {
        let body = format!("{PRELUDE}{}", pieces.iter().map(|piece| format!("seen({piece});\n")).collect::<String>());
        let script = Script::new(format!("{META}{body}"));
        let engine = Engine { track_waits, ..Engine::new(Rules::default()) };
        let trace = engine.run(&script, None, &mut NoCache, &mut Stub::new(0), &mut VirtualTime);
        prop_assert_eq!(trace.ending, Ending::Returned(None));
        prop_assert_eq!(trace.logs, logs_without_rewriting(&body));
        prop_assert_eq!(script.parsed().unwrap().body.code.matches('\n').count(), script.text().matches('\n').count());
    }

    #[test]
    fn a_damaged_script_is_refused_or_runs(piece in expression(), cuts in prop::collection::vec(any::<(prop::sample::Index, bool)>(), 1..4)) {
        let mut characters: Vec<char> = piece.chars().chain(";;;;".chars()).collect();
        for (place, is_cut) in cuts {
            let at = place.index(characters.len());
            if is_cut { characters.remove(at); } else { characters.insert(at, '\n'); }
        }
        let script = Script::new(format!("{META}{PRELUDE}{}", String::from_iter(characters)));
        let trace = Engine::new(Rules::newest()).run(&script, None, &mut NoCache, &mut Stub::new(0), &mut VirtualTime);
        prop_assert!(!matches!(trace.ending, Ending::Aborted(_)), "{:?}", trace.ending);
    }
}

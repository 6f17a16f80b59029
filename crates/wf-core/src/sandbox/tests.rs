//! What the sandbox does where no recording can say: limits, and what wfx does not model.

use std::time::Duration;

use crate::engine::{Agent, Engine, Moment, NoCache, Reply, Schedule, Stub, Task, VirtualTime};
use crate::trace::Ending;
use crate::{Abort, Call, Limits, Millis, Rules, Script, Trace};

const PATIENT: Limits =
    Limits { time: Duration::from_secs(600), memory_bytes: 256 << 20, stack_bytes: 6 << 20, watchdog: None };

fn run_with(engine: Engine<'_>, body: &str) -> Trace {
    let script = Script::new(format!("export const meta = {{ name: 'test', description: 'A test' }};\n{body}"));
    engine.run(&script, None, &mut NoCache, &mut Stub::new(0), &mut VirtualTime)
}

fn run(body: &str) -> Trace {
    run_under(PATIENT, body)
}

fn run_under(limits: Limits, body: &str) -> Trace {
    run_with(Engine { limits, ..Engine::new(Rules::newest()) }, body)
}

fn thrown_by(body: &str) -> String {
    match run(body).ending {
        Ending::Threw { error, .. } => error,
        other => panic!("{body}: {other:?}"),
    }
}

#[test]
fn endless_scripts_run_out_of_time_whatever_they_catch() {
    let time = Duration::from_millis(50);
    for body in [
        "for (;;);",
        "await agent('first'); for (;;) try { for (;;); } catch {} finally { continue }",
        "for (;;) await null",
        "const again = () => { Promise.resolve().then(again).catch(again) }; again(); await agent('never')",
        "for (;;) await new Promise(wake => setTimeout(wake, 1000))",
        "for (;;) await parallel([() => 1]).catch(() => {})",
        "/(a+)+$/.test('a'.repeat(99) + 'b')",
        "const again = () => { try { again() } catch { again() } }; again()",
        "[1, 2].sort(() => { for (;;); })",
    ] {
        assert_eq!(
            run_under(Limits { time, ..Limits::default() }, body).ending,
            Ending::Aborted(Abort::Time(time)),
            "{body}"
        );
    }
}

#[test]
fn time_in_which_a_script_does_not_run_is_not_held_against_it() {
    /// Stands for a machine that is busy with other work.
    struct Busy;

    impl Schedule for Busy {
        fn finish(&mut self, _: &Call, _: &Reply, _: Millis) -> Moment {
            Moment::default()
        }

        fn pick(&mut self, _: usize, _: &mut dyn Iterator<Item = (Moment, Task)>) -> usize {
            std::thread::sleep(Duration::from_millis(300));
            0
        }
    }

    let script = Script::new(
        "export const meta = { name: 'test', description: 'A test' }
         await agent('First.')
         for (let n = 0; n < 50000; n++);",
    );
    let engine =
        Engine { limits: Limits { time: Duration::from_millis(200), ..PATIENT }, ..Engine::new(Rules::newest()) };
    assert_eq!(engine.run(&script, None, &mut NoCache, &mut Stub::new(0), &mut Busy).ending, Ending::Returned(None));

    let mut laborious = |call: &Call| {
        let started = cpu_time::ThreadTime::now();
        while started.elapsed() < Duration::from_millis(250) {}
        Stub::new(0).answer(call)
    };
    assert_eq!(
        engine.run(&script, None, &mut NoCache, &mut laborious, &mut VirtualTime).ending,
        Ending::Returned(None)
    );
}

#[test]
fn hoarding_runs_out_of_memory_whatever_it_catches() {
    let limits = Limits { memory_bytes: 4 << 20, ..PATIENT };
    for body in [
        "const kept = []; for (;;) try { kept.push({ list: [1, 2, 3] }) } catch {}",
        "try { new Uint8Array(1e9) } catch {} await agent('carried on')",
        "const line = 'x'.repeat(1e4); for (;;) log(line)",
        "let text = 'x'; for (;;) text += text",
        "for (;;) await parallel(Array(4096).fill(() => 1))",
    ] {
        let trace = run_under(limits, body);
        assert_eq!((trace.ending, trace.calls.len()), (Ending::Aborted(Abort::Memory(4 << 20)), 0), "{body}");
    }
}

#[test]
fn a_limit_may_be_met_while_the_script_is_compiled() {
    let body = "if (args) {} else ".repeat(20_000) + "{}";
    for memory_bytes in (4..12).map(|quarters| quarters << 18) {
        let limits = Limits { memory_bytes, stack_bytes: 64 << 20, ..PATIENT };
        assert_eq!(run_under(limits, &body).ending, Ending::Aborted(Abort::Memory(memory_bytes)));
    }
}

#[test]
fn deep_recursion_is_given_up_on() {
    for body in [
        "const again = () => again() + 1; again()",
        "const again = () => [1, 2].sort(again); again()",
        "let list = []; for (let i = 0; i < 1e5; i++) list = [list]; return list",
        "new RegExp('(?:'.repeat(1e5) + ')'.repeat(1e5))",
        "const again = () => again() + 1; return await parallel([again])",
        "const again = () => again() + 1; await new Promise(wake => setTimeout(() => wake(again())))",
    ] {
        assert_eq!(run(body).ending, Ending::Aborted(Abort::Stack(6 << 20)), "{body}");
    }
    assert!(thrown_by("throw new Error('stack overflow')").ends_with("stack overflow"));
    assert!(thrown_by("try { JSON.parse('['.repeat(1e6)) } catch { throw 'caught' }").contains("caught"));
    let ending = run("const sum = n => n && n + sum(n - 1); return sum(3000)").ending;
    assert_eq!(ending, Ending::Returned("4501500".parse().ok()));
}

#[test]
fn any_stack_limit_is_kept() {
    let sum = "const sum = n => n && n + sum(n - 1); return sum(50000)";
    let ending = |stack_bytes, body| run_under(Limits { stack_bytes, ..PATIENT }, body).ending;
    assert_eq!(ending(0, sum), Ending::Aborted(Abort::Stack(1 << 20)));
    assert_eq!(ending(128 << 20, sum), Ending::Returned("1250025000".parse().ok()));
    assert_eq!(
        ending(usize::MAX, "const again = () => again() + 1; again()"),
        Ending::Aborted(Abort::Stack(256 << 20))
    );
}

#[test]
fn deeply_nested_source_is_given_up_on() {
    for (open, close) in [("[", "]"), ("{a:", "}"), ("a => ", ""), ("`${", "}`")] {
        let ending = run(&format!("return {}1{}", open.repeat(60_000), close.repeat(60_000))).ending;
        assert_eq!(ending, Ending::Aborted(Abort::Stack(6 << 20)), "{open}");
    }
}

#[test]
fn what_is_not_modelled_stops_the_run_uncaught() {
    for (code, what) in [
        ("new Intl.ListFormat()", "Intl.ListFormat"),
        ("Temporal.PlainDate", "Temporal.PlainDate"),
        ("(1).toLocaleString('ar-EG')", "the locale ar-EG"),
        ("(1).toLocaleString('en', { style: 'unit', unit: 'byte' })", "the Intl option style: \"unit\""),
        ("new Date(0).toLocaleString('de')", "this date format in the locale de"),
        ("new Intl.DateTimeFormat().format()", "the present time, which Intl.DateTimeFormat can read"),
        ("RegExp.$1", "RegExp.$1"),
        ("await workflow('deep-research')", "the workflow 'deep-research', which is in no file here"),
    ] {
        let trace = run(&format!("try {{ {code} }} catch {{}} finally {{ await agent('carried on') }}"));
        assert_eq!((trace.ending, trace.calls.len()), (Ending::Aborted(Abort::Unmodelled(what.into())), 0));
    }
}

#[test]
fn a_call_that_cannot_be_told_from_the_one_around_it_is_not_named() {
    assert_eq!(thrown_by("const text = 'a'; text.missing(text.trim())"), "TypeError: not a function");
}

#[test]
fn whatever_a_script_throws_ends_the_launch() {
    let forged = "throw Object.defineProperty(new Error('x'), 'stack', { value: 'wfx-script-9:4:1' })";
    assert_eq!(run(forged).ending, Ending::Threw { error: "Error: x".into(), site: None });
    for body in [
        "throw { get stack() { throw 1 } }",
        "const { proxy, revoke } = Proxy.revocable({}, {}); revoke(); throw proxy",
    ] {
        assert_eq!(thrown_by(body).get(..7), Some("[object"));
    }
}

#[test]
fn at_the_cap_calls_and_fan_outs_are_refused() {
    let body = "const name = promise => promise.catch(error => error.name)
        const slots = await parallel([1, 2, 3].map(n => () => agent(`${n}`).then(() => n)))
        return [slots, await name(agent('more')), await name(pipeline([1], n => n)), await parallel([])]";
    let ending = run_with(Engine { max_calls: 2, ..Engine::new(Rules::newest()) }, body).ending;
    assert_eq!(
        ending,
        Ending::Returned(r#"[[1,2,null],"WorkflowAgentCapError","WorkflowAgentCapError",[]]"#.parse().ok())
    );
}

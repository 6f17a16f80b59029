//! Slots, orders and the budget.

use wf_core::engine::{Engine, NoCache, Reply, Schedule, Seeded, Stub, VirtualTime};
use wf_core::trace::Ending;
use wf_core::{Call, Millis, Rules, Script, Trace};

fn run(engine: Engine<'_>, body: &str, schedule: &mut dyn Schedule) -> Trace {
    let script = Script::new(format!("export const meta = {{ name: 's', description: 's' }}\n{body}"));
    // A call takes as many milliseconds as its prompt says.
    let mut agent = |call: &Call| Reply {
        duration: Millis(call.prompt.parse().unwrap()),
        ..Reply::new(wf_core::Outcome::Result(Stub::new(0).result_for(call)))
    };
    engine.run(&script, None, &mut NoCache, &mut agent, schedule)
}

fn result(trace: &Trace) -> &str {
    let Ending::Returned(Some(result)) = &trace.ending else { panic!("{:?}", trace.ending) };
    result.text()
}

#[test]
fn live_calls_queue_for_a_slot_in_the_order_made() {
    let engine = Engine { slots: 2, ..Engine::new(Rules::newest()) };
    let trace = run(engine, "await parallel(['100', '30', '50', '10'].map(ms => () => agent(ms)))", &mut VirtualTime);
    let starts: Vec<_> = trace.calls.iter().map(|call| call.started_at.unwrap().0).collect();
    assert_eq!((starts, trace.ended_at), (vec![0, 0, 30, 80], Millis(100)));
}

#[test]
fn timers_and_calls_share_one_virtual_clock() {
    let body = "const sleep = ms => new Promise(wake => setTimeout(wake, ms))
        const race = (call, limit) => Promise.race([agent(call).then(() => 'call'), sleep(limit).then(() => 'timer')])
        return [await race('3599000', 3600000), await race('3601000', 3600000)]";
    assert_eq!(result(&run(Engine::new(Rules::newest()), body, &mut VirtualTime)), r#"["call","timer"]"#);
}

#[test]
fn a_seed_repeats_its_order_and_seeds_differ() {
    let body = "const order = []
        await parallel([1, 2, 3, 4, 5, 6].map(n => () => agent('1000').then(() => order.push(n))))
        return order";
    let order = |seed| result(&run(Engine::new(Rules::newest()), body, &mut Seeded::new(seed))).to_owned();
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn a_spent_budget_refuses_new_calls_and_lets_running_ones_finish() {
    let engine = Engine { budget: Some(Reply::TYPICAL_OUTPUT_TOKENS), ..Engine::new(Rules::newest()) };
    let body = "const running = agent('500'), before = budget.remaining()
        await agent('10')
        const refused = await agent('10').then(() => false, () => true)
        return [before, budget.remaining(), refused, typeof await running, budget.spent()]";
    let trace = run(engine, body, &mut VirtualTime);
    assert_eq!((result(&trace), trace.calls.len()), (r#"[2000,0,true,"string",4000]"#, 2));
}

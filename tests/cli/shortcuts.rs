//! What wfx works out without a replay is what a replay gives, and what the real client did.

use wf_core::files::{RunSelector, Store};
use wf_core::history::Settings;
use wf_core::{History, Run, Trace};

use crate::support::{NEWEST, Scene, corpus};

#[test]
fn a_continuation_has_the_calls_that_its_replay_has() {
    let mut proven = 0;
    for step in corpus().steps().unwrap().iter().filter(|step| step.folder.ends_with("step3")) {
        let store = Store::new(step.folder.clone(), step.project());
        let Ok(run) = store.find(&RunSelector::default(), None).and_then(|found| Run::open(found, &store)) else {
            continue;
        };
        let history = History::new(&run, Settings::default());
        let shortened = History::new(&run, Settings { only_calls_matter: true, ..Settings::default() });
        for launch in &run.launches {
            let Some(continuation) = history.continuation(launch) else { continue };
            let trace = &history.launch(launch.number).trace;
            let served: Vec<_> = trace.cached_calls().map(|call| call.agent.clone()).collect();
            let whose = format!("{}, launch {}", step.folder.display(), launch.number);
            assert_eq!(continuation.served.len(), served.len(), "{whose}");
            assert!(served.iter().all(|agent| continuation.served.contains(agent)), "{whose}");
            assert_eq!(continuation.live, trace.live_calls().map(|call| call.key).collect(), "{whose}");
            let calls = |trace: &Trace| -> Vec<_> {
                let mut calls: Vec<_> =
                    trace.calls.iter().map(|call| (call.key, call.is_cached(), call.agent.clone())).collect();
                calls.sort();
                calls
            };
            assert_eq!(calls(&shortened.launch(launch.number).trace), calls(trace), "{whose}");
            proven += usize::from(!served.is_empty());
        }
    }
    assert!(proven > 5, "{proven}");
}

#[test]
fn a_call_that_gets_no_agent_is_not_paid_again() {
    let scene = Scene::after("cannot-start-again", NEWEST, 2);
    let counts = &scene.json(&["why-miss"])["counts"];
    assert_eq!((&counts["paid_again"], &counts["not_started"]), (&2.into(), &2.into()));
    assert_eq!(scene.json(&["cost"])["launches"][1]["calls_paid_again"], 2);
}

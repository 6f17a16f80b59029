//! Which results `wfx salvage` reuses.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use wf_core::Trace;

use crate::mock_client::Mishap::{Fails, Hangs, Slow, Throws, WritesAFile};
use crate::mock_client::{FIRST_RUN, MockClient, live};
use crate::support::{FLAT, LANES, NEWEST};

const BUILD: &str = "await step('build'); await step('review')";
const REBUILD: &str = "await step('build', 'more'); await step('review')";

fn after(release: &'static str, body: &str) -> MockClient {
    let mut client = MockClient::new(release);
    client.edit(body);
    client.launch(&[]);
    client
}

fn results(trace: &Trace) -> Vec<String> {
    trace.calls.iter().map(|call| call.outcome.result().unwrap().as_string().unwrap()).collect()
}

#[test]
fn a_review_is_stale_after_a_build_that_changed_moved_came_or_went() {
    for (edited, fates) in [
        (BUILD, "build=reused review=reused"),
        (REBUILD, "build=changed review=follows-live"),
        ("await step('review')", "review=waits-changed"),
        ("await step('review'); await step('build')", "review=waits-changed build=follows-live"),
        ("await Promise.all([step('build'), step('review')])", "build=reused review=waits-changed"),
        ("await step('build'); await step('lint'); await step('review')", "build=reused lint=new review=follows-live"),
        ("step('lint'); await step('build'); await step('review')", "lint=new build=reused review=reused"),
    ] {
        let mut client = after(NEWEST, BUILD);
        client.edit(edited);
        assert_eq!(client.salvage(&[]), fates, "{edited}");
    }
}

#[test]
fn a_review_is_stale_after_a_build_that_ran_again_though_its_prompt_is_the_same() {
    let body = |words| format!("await Promise.all([step('docs', '{words}'), (async () => {{ {BUILD} }})()])");
    let mut client = after(FLAT, &body("docs"));
    client.edit(&body("more"));
    client.launch(&[("build", WritesAFile), ("review", Hangs)]);
    client.scene.write("out", "built");
    assert_eq!(client.salvage(&[]), "docs=reused build=reused review=interrupted");
    assert_eq!(results(&client.launch(&[])), ["a2-1", "a2-2", "a3-3"]);
}

#[test]
fn the_results_that_save_most_are_served_though_a_stopped_resume_has_newer_ones() {
    let body = |words| format!("await Promise.all([step('docs', '{words}'), (async () => {{ {BUILD} }})()])");
    let mut client = after(FLAT, &body("docs"));
    client.edit(&body("more"));
    client.launch(&[("review", Hangs)]);
    assert_eq!(client.salvage(&[]), "docs=reused build=reused review=reused");
    assert_eq!(results(&client.launch(&[])), ["a2-1", "a1-2", "a1-3"]);
}

#[test]
fn a_later_attempt_spoils_a_result_only_if_it_changed_files() {
    for (mishaps, fates) in [
        (&[("build", Hangs)][..], "build=reused review=reused"),
        (&[("build", Hangs), ("build", WritesAFile)], "build=overwritten review=follows-live"),
    ] {
        let mut client = after(LANES, BUILD);
        client.edit(REBUILD);
        client.launch(mishaps);
        client.edit(BUILD);
        assert_eq!(client.salvage(&[]), fates);
    }
}

#[test]
fn news_that_travels_through_a_variable_counts_as_a_wait() {
    let polled = "let done; step('build', WORDS).then(() => { done = true })
        while (!done) await new Promise(wake => setTimeout(wake, 500))
        await step('review')";
    let counted = "let left = 2; await Promise.all([step('build', WORDS), step('docs')].map(async call => {
        await call; if (--left === 0) await step('review') }))";
    for (body, before, since) in [
        (polled, "build=changed review=follows-live", "build=reused review=waits-changed"),
        (counted, "build=changed docs=reused review=follows-live", "build=reused docs=reused review=interrupted"),
    ] {
        let mut client = after(LANES, &body.replace("WORDS", "'it'"));
        client.edit(&body.replace("WORDS", "'more'"));
        assert_eq!(client.salvage(&[]), before);
        client.launch(&[("review", Hangs)]);
        assert_eq!(client.salvage(&[]), since);
    }
}

#[test]
fn identical_calls_keep_their_own_results() {
    let votes = |labels: &str| format!("await parallel({labels}.map(label => () => step(label, 'a vote')))");
    let mut client = MockClient::new(FLAT);
    client.edit(&votes("['a', 'b', 'c']"));
    client.launch(&[("b", Fails)]);
    client.edit(&votes("['new', 'c', 'b', 'a']"));
    assert_eq!(client.salvage(&[]), "new=new c=reused b=failed a=reused");
    assert_eq!(results(&client.launch(&[])), ["a2-1", "a1-3", "a2-3", "a1-1"]);

    let mut client = after(LANES, &votes("['v', 'v', 'v']"));
    client.edit(&votes("['v', 'v', 'v', 'v']"));
    assert_eq!(client.salvage(&["--rerun", "v#2"]), "v=reused v=discarded v=reused v=new");
    assert_eq!(results(&client.launch(&[])), ["a1-1", "a2-2", "a1-3", "a2-4"]);
}

#[test]
fn an_identical_second_stage_stays_with_its_own_item() {
    let stages = |items: &str| format!("await pipeline({items}, item => step(item[0], item), () => step('test'))");
    let mut client = after(LANES, &stages("['a', 'b', 'c']"));
    client.edit(&stages("['b2', 'c', 'a']"));
    client.salvage(&["--keep", "test"]);
    assert_eq!(results(&client.launch(&[])), ["a2-1", "a1-3", "a1-1", "a1-6", "a1-4", "a1-5"]);
}

#[test]
fn a_pool_of_workers_is_served_though_its_items_fall_to_other_workers() {
    let pool = "const queue = [...'abcdef']
        await Promise.all([1, 2].map(async () => { while (queue.length) await step(queue.shift()) }))";
    for release in [FLAT, NEWEST] {
        let mut client = MockClient::new(release);
        client.edit(pool);
        client.launch(&[("a", Slow)]);
        client.salvage(&[]);
        assert_eq!(live(&client.launch(&[])), "");
    }
}

#[test]
fn the_journal_disproves_a_script_that_only_has_the_same_keys() {
    let together = "await Promise.all([step('build'), step('review')])";
    for (ran, edited) in [(BUILD, together), (together, BUILD)] {
        let mut client = MockClient::new(FLAT);
        client.inline = false;
        client.edit(ran);
        client.launch(&[]);
        client.edit(edited);
        assert_eq!(client.salvage(&[]), "build=reused review=unproven");
    }
}

#[test]
fn siblings_of_an_edit_are_proven_from_transcripts_when_the_script_is_gone() {
    for release in [FLAT, LANES] {
        let body = |words| format!("await parallel([() => step('a'), () => step('b', '{words}'), () => step('c')])");
        let mut client = MockClient::new(release);
        client.inline = false;
        client.edit(&body("old"));
        client.launch(&[]);
        client.edit(&body("new"));
        assert_eq!(client.salvage(&[]), "a=reused b=changed c=reused");
    }
}

#[test]
fn a_result_cannot_be_kept_if_its_prompt_quotes_a_live_one() {
    let mut client = after(LANES, "const built = await step('build'); await step('review', built); await step('ship')");
    let fates = client.salvage(&["--rerun", "build", "--keep", "*"]);
    assert_eq!(fates, "build=discarded review=key-unknown ship=key-unknown");
}

#[test]
fn what_the_user_overruled_outlasts_a_second_salvage() {
    let mut client = after(LANES, BUILD);
    client.edit(REBUILD);
    client.salvage(&[]);
    assert_eq!(client.salvage(&["--keep", "review"]), "build=changed review=kept");
    assert_eq!(live(&client.launch(&[])), "build");
    assert_eq!(client.salvage(&[]), "build=reused review=reused");
    client.salvage(&["--rerun", "review"]);
    assert_eq!(client.salvage(&[]), "build=reused review=discarded");

    let mut client = after(LANES, BUILD);
    assert_eq!(client.salvage(&["--result", r#"build="Built.""#]), "build=supplied review=waits-changed");
    client.launch(&[]);
    std::fs::remove_dir_all(client.run_folder().with_file_name(FIRST_RUN)).unwrap();
    assert_eq!(client.salvage(&[]), "build=reused review=reused");
    assert_eq!(results(&client.launch(&[])), ["Built.", "a2-2"]);
}

#[test]
fn a_failure_is_accepted_only_if_the_run_went_on_with_a_null() {
    let call = "agent('Try.', { label: 'try', schema: { type: 'string' } })";
    for (body, mishap, fates) in [
        ("await CALL; await step('next')", Fails, "try=failure-accepted next=reused"),
        ("await parallel([() => CALL]); await step('next')", Throws, "try=failure-accepted next=reused"),
        ("try { await CALL } catch { await step('next') }", Throws, "try=failed"),
        ("(await CALL).length", Fails, "try=failed"),
    ] {
        let mut client = MockClient::new(LANES);
        client.edit(&body.replace("CALL", call));
        client.launch(&[("try", mishap)]);
        assert_eq!(client.salvage(&["--accept-failures"]), fates, "{body}");
        assert_eq!(client.salvage(&[]), fates.replace("failure-accepted", "reused"), "{body}");
    }
}

/// Stages run one after another. A stage is chains side by side, and a chain is calls one after another.
type Shape = Vec<Vec<Vec<String>>>;

/// Each of `order` starts a new stage, starts a new chain, goes on with the chain, or is left out.
fn shape(order: &[usize], joints: &[u8]) -> Shape {
    let mut stages: Shape = vec![vec![vec![]]];
    for call in order {
        match joints[*call] {
            0 => stages.push(vec![vec![]]),
            1..=3 => stages.last_mut().unwrap().push(vec![]),
            4 => {}
            _ => continue,
        }
        stages.last_mut().unwrap().last_mut().unwrap().push(format!("c{call}"));
    }
    stages
}

fn script_of(shape: &Shape) -> String {
    let chain = |calls: &Vec<String>| format!("async () => {{ for (const label of {calls:?}) await step(label) }}");
    shape
        .iter()
        .map(|stage| format!("await parallel([{}])\n", stage.iter().map(chain).collect::<Vec<_>>().join(", ")))
        .collect()
}

/// The calls before each call, read off the shape.
fn predecessors(shape: &Shape) -> BTreeMap<&str, Vec<&str>> {
    let mut found = BTreeMap::new();
    for (at, stage) in shape.iter().enumerate() {
        for (chain, offset) in stage.iter().flat_map(|chain| (0..chain.len()).map(move |offset| (chain, offset))) {
            let before = shape[..at].iter().flatten().flatten().chain(&chain[..offset]);
            found.insert(&*chain[offset], before.map(String::as_str).collect());
        }
    }
    found
}

/// The agents that answered a label after these very agents, oldest first.
type Paid = BTreeMap<(String, BTreeSet<String>), Vec<String>>;

/// The agent that each call is served, if each takes its newest result.
fn newest_results(shape: &Shape, paid: &Paid) -> BTreeMap<String, String> {
    let (before, mut served) = (predecessors(shape), BTreeMap::<String, String>::new());
    for label in shape.iter().flatten().flatten() {
        let waited: Option<_> = before[&**label].iter().map(|label| served.get(*label).cloned()).collect();
        if let Some(agent) = waited.and_then(|waited| paid.get(&(label.clone(), waited))?.last()) {
            served.insert(label.clone(), agent.clone());
        }
    }
    served
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    /// The rule again, written plainly: an attempt with this label that came after these very attempts, and the newest
    /// ones unless others save more.
    #[test]
    fn a_salvage_serves_exactly_what_the_plain_rule_does(
        release in prop::sample::select(&[FLAT, LANES, NEWEST][..]),
        mut joints in prop::array::uniform7(0..6u8),
        turns in prop::collection::vec((0..7usize, 0..6u8, 0..21usize, 0..21usize, 0..3usize, any::<bool>()), 2..6),
    ) {
        let (mut client, mut order) = (MockClient::new(release), [0, 1, 2, 3, 4, 5, 6]);
        let mut paid = Paid::new();
        for (number, (edited, joint, swapped, victim, mishap, salvages)) in turns.into_iter().enumerate() {
            joints[edited] = joint;
            order.swap(edited, if swapped < 7 { swapped } else { edited });
            let shape = shape(&order, &joints);
            client.edit(&script_of(&shape));
            let salvages = salvages && number > 0 && client.run_folder().exists();
            if salvages {
                client.salvage(&[]);
            }
            let trace = client.launch(&[(&format!("c{victim}"), [Fails, Hangs, Slow][mishap])]);
            let agent_of = |label: &&str| trace.calls.iter().find(|call| *call.label == **label).unwrap().agent.clone();
            let before = predecessors(&shape);
            if salvages {
                let agents = trace.cached_calls().map(|call| (call.label.to_string(), call.agent.as_ref().unwrap().to_string()));
                let (served, newest) = (BTreeMap::from_iter(agents), newest_results(&shape, &paid));
                prop_assert!(served == newest || served.len() > newest.len(), "{:?}, not {:?}, in {:?}", served, newest, shape);
            }
            for call in &trace.calls {
                let waited = before[&*call.label].iter().map(|label| agent_of(label).unwrap().to_string());
                let (place, agent) = ((call.label.to_string(), waited.collect()), call.agent.as_ref().unwrap().to_string());
                if salvages {
                    let is_right = paid.get(&place).map_or(!call.is_cached(), |agents| agents.contains(&agent));
                    prop_assert!(is_right, "{:?} has {} in {:?}", call.label, agent, shape);
                }
                if !call.is_cached() && call.outcome.result().is_some() {
                    paid.entry(place).or_default().push(agent);
                }
            }
        }
    }
}

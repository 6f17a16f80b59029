//! The three properties of the cache, and its decision table against a second, naive implementation.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};
use wf_core::engine::{Engine, JournalCache, NoCache, Stub, VirtualTime};
use wf_core::files::journal::Journal;
use wf_core::{Call, ClientVersion, Key, Rules, Script, Trace};

/// Each inner list is one step of the script: a single call, or a `parallel()` of several.
type Steps = Vec<Vec<String>>;

fn steps() -> impl Strategy<Value = Steps> {
    prop::collection::vec(prop::collection::vec("[ -~é\n]{1,12}", 1..4), 1..5)
}

fn rules() -> impl Strategy<Value = Rules> {
    prop::sample::select(ClientVersion::one_per_rule_set()).prop_map(Rules::of)
}

fn script_of(body: &str) -> Script {
    Script::new(format!("export const meta = {{ name: 'p', description: 'p' }}\n{body}"))
}

fn script(steps: &Steps, options: &str) -> Script {
    let step = |prompts: &Vec<String>| match prompts.as_slice() {
        [only] => format!("await agent({}, {options})\n", json!(only)),
        _ => format!("await parallel({}.map(prompt => () => agent(prompt, {options})))\n", json!(prompts)),
    };
    script_of(&steps.iter().map(step).collect::<String>())
}

fn launch(script: &Script, rules: Rules, seed: u64) -> Trace {
    Engine::new(rules).run(script, None, &mut NoCache, &mut Stub::new(seed), &mut VirtualTime)
}

fn resume(script: &Script, rules: Rules, rows: &[Value]) -> Trace {
    let journal = Journal::parse(&rows.iter().map(|row| format!("{row}\n")).collect::<String>(), Path::new("journal"));
    let mut cache = JournalCache::new(&journal.rows, rules, script, None);
    Engine::new(rules).run(script, None, &mut cache, &mut Stub::new(0), &mut VirtualTime)
}

fn results_of(trace: &Trace) -> Vec<Value> {
    trace.calls.iter().map(|call| json!({ "type": "result", "key": call.key, "agentId": "a", "result": "r" })).collect()
}

fn keys(trace: &Trace) -> Vec<Key> {
    trace.calls.iter().map(|call| call.key).collect()
}

fn cached(trace: &Trace) -> Vec<bool> {
    trace.calls.iter().map(Call::is_cached).collect()
}

/// The steps with one byte of one prompt replaced, added or removed, and which call that is.
fn with_one_byte_changed(steps: &Steps, call: Index, place: Index, how: u8) -> (Steps, usize) {
    let mut edited = steps.clone();
    let mut prompts: Vec<&mut String> = edited.iter_mut().flatten().collect();
    let offset = call.index(prompts.len());
    let prompt = &mut *prompts[offset];
    let (at, old) = *place.get(&prompt.char_indices().collect::<Vec<_>>());
    match how {
        0 if old.is_ascii() => prompt.replace_range(at..=at, if old == ' ' { "\t" } else { " " }),
        1 if old.is_ascii() => prompt.replace_range(at..=at, ""),
        _ => prompt.insert(at + old.len_utf8(), ' '),
    }
    (edited, offset)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Written {
    Started,
    Result,
    ResultAfterFailure,
    Failed,
    FailedWithMark,
}

/// The decision table of docs/cache-rules.md, read off row by row, for calls that are all made before any ends.
fn naively_cached(rows_by_call: &[Vec<Written>], rules: &Rules) -> Vec<bool> {
    let mut reusing = true;
    let decide = |rows: &Vec<Written>| {
        let is_result = |row: &&Written| matches!(row, Written::Result | Written::ResultAfterFailure);
        let counted =
            if rules.restart_voids_result { rows.last() } else { rows.iter().rfind(is_result).or(rows.last()) };
        let last_end = rows.iter().rfind(|row| **row != Written::Started);
        let is_voided = rows.last() == Some(&Written::Started) && last_end.is_some_and(|row| is_result(&row));
        let only_marked_failures = rows.contains(&Written::FailedWithMark) && !rows.contains(&Written::Failed);
        match counted {
            Some(Written::Result) => return reusing,
            Some(Written::ResultAfterFailure) if !rules.failure_marks_later_calls => return reusing,
            Some(Written::Started)
                if rules.in_flight_keeps_reuse && rows.iter().all(|row| *row == Written::Started) => {}
            _ if rules.failure_marks_later_calls && only_marked_failures && !is_voided => {}
            _ => reusing = false,
        }
        false
    };
    rows_by_call.iter().map(decide).collect()
}

fn attempts() -> impl Strategy<Value = Vec<Written>> {
    use Written::*;
    let attempt = prop_oneof![
        6 => Just(vec![Started, Result]),
        2 => Just(vec![Started]),
        1 => Just(vec![Started, ResultAfterFailure]),
        1 => Just(vec![Started, Failed]),
        1 => Just(vec![Started, FailedWithMark]),
    ];
    prop_oneof![1 => Just(Vec::new()), 9 => prop::collection::vec(attempt, 1..4).prop_map(|attempts| attempts.concat())]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]

    #[test]
    fn a_change_alters_its_key_and_every_later_one_in_its_chain(
        steps in steps(), rules in rules(), call: Index, place: Index, how in 0..3u8,
    ) {
        let (edited, changed) = with_one_byte_changed(&steps, call, place, how);
        let [before, after] = [&steps, &edited].map(|steps| keys(&launch(&script(steps, "{}"), rules, 0)));
        let step_of: Vec<usize> = steps.iter().enumerate().flat_map(|(step, prompts)| vec![step; prompts.len()]).collect();
        prop_assert_eq!(before.len(), step_of.len());
        for offset in 0..before.len() {
            let is_sibling_in_own_lane = rules.lanes && step_of[offset] == step_of[changed];
            let is_in_chain = offset == changed || (offset > changed && !is_sibling_in_own_lane);
            prop_assert_eq!(before[offset] != after[offset], is_in_chain, "call {}", offset + 1);
        }
    }

    #[test]
    fn a_result_that_no_prompt_quotes_alters_no_key(steps in steps(), rules in rules()) {
        let [one, other] = [1, 2].map(|seed| launch(&script(&steps, "{}"), rules, seed));
        prop_assert_ne!(&one.calls[0].outcome, &other.calls[0].outcome);
        prop_assert_eq!(keys(&one), keys(&other));
    }

    #[test]
    fn any_one_byte_change_misses_and_ends_reuse(
        steps in steps(), rules in rules(), call: Index, place: Index, how in 0..3u8,
    ) {
        let first = launch(&script(&steps, "{}"), rules, 0);
        let (edited, changed) = with_one_byte_changed(&steps, call, place, how);
        let resumed = resume(&script(&edited, "{}"), rules, &results_of(&first));
        prop_assert_eq!(cached(&resumed), (0..first.calls.len()).map(|offset| offset < changed).collect::<Vec<_>>());
    }

    #[test]
    fn label_phase_and_key_order_never_miss(
        steps in steps(), rules in rules(), label in "\\PC{0,8}", phase in "\\PC{0,8}",
        fields in Just(vec!["a", "B", "10", "9", "é"]).prop_shuffle(),
    ) {
        let properties = |fields: &[&str]| fields.iter().map(|name| format!("'{name}': {{ type: 'string' }},")).collect::<String>();
        let was = format!("{{ model: 'haiku', schema: {{ type: 'object', properties: {{ {} }} }} }}", properties(&["a", "B", "10", "9", "é"]));
        let (label, phase, properties) = (json!(label), json!(phase), properties(&fields));
        let now = format!("{{ label: {label}, schema: {{ properties: {{ {properties} }}, type: 'object' }}, phase: {phase}, model: 'haiku' }}");
        let first = launch(&script(&steps, &was), rules, 0);
        prop_assert_eq!(cached(&resume(&script(&steps, &now), rules, &results_of(&first))), vec![true; first.calls.len()]);
    }

    #[test]
    fn hit_or_miss_agrees_with_the_naive_table(rows_by_call in prop::collection::vec(attempts(), 1..6), rules in rules()) {
        let script = script_of(&format!("await parallel([...Array({}).keys()].map(n => () => agent(`Item ${{n}}`)))", rows_by_call.len()));
        let row = |key: Key, written: &Written| match written {
            Written::Started => json!({ "type": "started", "key": key, "agentId": "a" }),
            Written::Result => json!({ "type": "result", "key": key, "agentId": "a", "result": "r" }),
            Written::ResultAfterFailure => json!({ "type": "result", "key": key, "agentId": "a", "result": "r", "followsFailure": true }),
            Written::Failed => json!({ "type": "failed", "key": key, "agentId": "a" }),
            Written::FailedWithMark => json!({ "type": "failed", "key": key, "agentId": "a", "marksFollowers": true }),
        };
        let keyed = keys(&launch(&script, rules, 0)).into_iter().zip(&rows_by_call);
        let rows: Vec<Value> = keyed.flat_map(|(key, rows)| rows.iter().map(move |written| row(key, written))).collect();
        prop_assert_eq!(cached(&resume(&script, rules, &rows)), naively_cached(&rows_by_call, &rules));
    }

    /// Two runs of one script have the same keys, so only where the journal lies keeps them apart.
    #[test]
    fn another_runs_journal_serves_nothing(steps in steps(), client in prop::sample::select(ClientVersion::one_per_rule_set())) {
        use wf_core::files::{RunLocation, Store};
        use wf_core::history::{Changes, Settings};

        let (folder, script) = (tempfile::tempdir().unwrap(), script(&steps, "{}"));
        let store = Store::new(folder.path(), folder.path());
        let results = results_of(&launch(&script, Rules::of(client), 0));
        for (id, rows) in [("wf_paid", &results[..]), ("wf_other", &[])] {
            let location = RunLocation::in_session(&folder.path().join("projects/p/s"), id.into());
            std::fs::create_dir_all(&location.folder).unwrap();
            std::fs::write(&location.journal, rows.iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
        }
        let served = |id: &str, session: &str| {
            let run = wf_core::Run::open(store.find(&id.parse().unwrap(), None).unwrap(), &store).unwrap();
            let changes = Changes { script: Some(script.clone()), client: Some(client), session: Some(session.into()), args: None };
            let history = wf_core::History::new(&run, Settings::default());
            cached(&history.plan(&history.resume(&changes).unwrap()))
        };
        prop_assert_eq!(served("wf_paid", "s"), vec![true; results.len()]);
        prop_assert_eq!(served("wf_other", "s"), vec![false; results.len()]);
        prop_assert_eq!(served("wf_paid", "another-session"), vec![false; results.len()]);
    }
}

#[test]
fn a_schema_that_the_script_changes_between_calls_is_keyed_as_it_is_then() {
    let changes = [
        "S.required.push('b')",
        "S.required.length = 1",
        "S.properties.a.type = 'number'",
        "S.title = 'T'",
        "S.title = undefined",
        "S.properties.a = []",
        "S.properties.a = {}",
        "S.properties.a = new Date(0)",
        "O.model = 'haiku'",
        "delete S.required",
        "S.required = [undefined]",
    ];
    let keyed = |options: &str| {
        let calls = changes.map(|change| format!("await agent('Go.', {options}); {change}\n")).concat();
        let start =
            "const S = { type: 'object', properties: { a: { type: 'string' } }, required: ['a'] }, O = { schema: S }";
        let trace = launch(&script_of(&format!("{start}\n{calls}await agent('Go.', {options})")), Rules::newest(), 0);
        trace.calls.into_iter().map(|call| call.options).collect::<Vec<_>>()
    };
    let shared = keyed("O");
    assert!(shared.len() == changes.len() + 1 && shared.windows(2).all(|pair| pair[0] != pair[1]), "{shared:#?}");
    assert_eq!(shared, keyed("JSON.parse(JSON.stringify(O))"));
}

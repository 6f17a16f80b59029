//! How many calls a launch will make.

use wf_check::MemoryRun;
use wf_check::count::{Assumption, Count, Counter, Stop};
use wf_core::engine::{Engine, Stub, VirtualTime};
use wf_core::{ClientVersion, Rules};

use crate::script;

const SCHEMAS: &str = "const list = (name, more, items = { type: 'string' }) => ({ schema: { type: 'object', required: [name], properties: { [name]: { type: 'array', items, ...more } } } }); \
    const YES = { schema: { type: 'object', required: ['yes'], properties: { yes: { type: 'boolean' } } } }; ";
const AUDIT: &str = "const found = await parallel(Array.from({ length: 16 }, (_, n) => () => agent(`Find in ${n}`, list('findings'))))
    await parallel(found.flatMap(it => it.findings).flatMap(it => [1, 2, 3].map(n => () => agent(`Verify ${it} ${n}`, YES))))";

fn count_with(assumed: &[&str], body: &str) -> Count {
    let assumed = assumed.iter().map(|it| it.parse().unwrap()).collect();
    Counter { assumed, ..Counter::new(ClientVersion::NEWEST_TESTED) }.count(&script(&format!("{SCHEMAS}{body}")))
}

fn figures(count: &Count) -> (usize, usize, Option<usize>) {
    (count.least.counts().live, count.expected.counts().live, count.most.as_ref().map(|it| it.counts().live))
}

#[track_caller]
fn holds(body: &str, formula: &str, calls: (usize, usize, Option<usize>)) {
    let count = count_with(&[], body);
    assert_eq!((&*count.formula.to_string(), figures(&count), &count.stopped), (formula, calls, &None));
}

#[test]
fn a_list_grows_in_every_answer_of_its_call_site() {
    holds(AUDIT, "16 + 3 for each finding, with no bound", (16, 16 + 16 * 5 * 3, None));
}

#[test]
fn an_assumption_fixes_a_size() {
    let count = count_with(&["findings=15", "files=2"], AUDIT);
    assert_eq!(figures(&count), (736, 736, Some(736)));
    assert_eq!(count.unused, ["files=2".parse().unwrap()]);
    for text in ["findings", "=3", "findings=-1", "findings=1e9", "findings=5000"] {
        assert!(text.parse::<Assumption>().is_err(), "{text}");
    }
}

#[test]
fn a_bound_comes_from_the_schema_or_the_script() {
    let fan_out = |more: &str, cut: &str| {
        format!(
            "const {{ files }} = await agent('List.', list('files', {{ {more} }})); await pipeline(files{cut}, agent, agent)"
        )
    };
    holds(&fan_out("maxItems: 30", ""), "1 + 2 for each file, at most 61", (1, 11, Some(61)));
    holds(&fan_out("minItems: 1, maxItems: 3", ""), "1 + 2 for each file, at most 7", (3, 7, Some(7)));
    holds(&fan_out("", ".slice(0, 20)"), "1 + 2 for each file, at most 41", (1, 11, Some(41)));
}

#[test]
fn answers_choose_between_the_least_and_the_most() {
    holds("await agent('One.'); await agent('Two.')", "2", (2, 2, Some(2)));
    let rounds = "if (!(await agent('Worth it?', YES)).yes) return
        for (let n = 0; n < 10; n++) { await agent(`Fix ${n}`); if ((await agent(`Done ${n}?`, YES)).yes) break }";
    holds(rounds, "1 to 21", (1, 21, Some(21)));
}

#[test]
fn each_list_of_a_chain_has_a_term() {
    let chain = "const { files } = await agent('List.', list('files'))
        await pipeline(files, file => agent(`Read ${file}`, list('bugs')), ({ bugs }) => pipeline(bugs, agent, agent))";
    holds(chain, "1 + 1 for each file + 2 for each bug, with no bound", (1, 1 + 5 + 50, None));
}

#[test]
fn lists_in_a_text_and_numbers_have_no_bound_either() {
    let parsed = "await pipeline(JSON.parse(await agent('List.')).files, agent)";
    holds(parsed, "1 + 1 for each file, with no bound", (1, 6, None));
    let lines = "await pipeline((await agent('List.')).split('\\n').filter(Boolean), agent)";
    holds(lines, "1 + 1 for each line of the answer at script:2, with no bound", (1, 6, None));
    let number = "const { parts } = await agent('How many?', { schema: { type: 'object', properties: { parts: { type: 'integer' } } } })
        for (let n = 0; n < parts; n++) await agent(`Part ${n}`)";
    holds(number, "1 + 1 for each 1 of `parts`, with no bound", (1, 6, None));
}

#[test]
fn a_list_is_not_bounded_by_the_verdicts_on_it() {
    let judged = "const { bugs } = await agent('List.', list('bugs')), { ids } = await agent(`Which are real? ${bugs}`, list('ids'))
        await pipeline(bugs.filter(bug => ids.includes(bug)), agent)";
    holds(judged, "2 + 1 for each bug, with no bound", (2, 7, None));
}

#[test]
fn a_loop_with_no_bound_has_a_term_for_its_rounds() {
    let body = "await agent('Start.')\nwhile (!(await agent('Done?', YES)).yes) await agent('Fix.')";
    let count = count_with(&[], body);
    assert_eq!(count.formula.to_string(), "about 1 + 2 for each round of the loop at script:3, with no bound");
    assert_eq!((count.least.calls.len(), count.most.is_none()), (2, true));
    let most = count_with(&["rounds=10"], body).most.unwrap().calls.len();
    assert!((21..30).contains(&most), "{most}");
}

#[test]
fn a_resume_counts_only_its_live_calls() {
    let gated = script(&format!(
        "{SCHEMAS}const {{ done }} = await agent('Scope.', list('done')); await pipeline(done, agent)
         if (args.go) await pipeline((await agent('List.', list('files'))).files, agent)"
    ));
    let mut run = MemoryRun::default();
    run.launch(
        &Engine::new(Rules::newest()),
        &gated,
        Some(&"{}".parse().unwrap()),
        &mut Stub::new(0),
        &mut VirtualTime,
    );
    let args = wf_check::check::GivenArgs::Known(Some(r#"{"go":true}"#.parse().unwrap()));
    let count = Counter { args, journal: run.rows(), ..Counter::new(ClientVersion::NEWEST_TESTED) }.count(&gated);
    assert_eq!(count.formula.to_string(), "1 + 1 for each file, with no bound");
    assert_eq!(count.expected.counts().cached, 3);
}

#[test]
fn args_are_made_up_and_keep_the_scripts_defaults() {
    let body = "if (!args || !args.topic) return { error: 'topic is required' }
        await parallel(Array.from({ length: args.votes ?? 50 }, (_, n) => () => agent(`Opinion ${n} on ${args.topic}`)))";
    let count = count_with(&[], body);
    assert_eq!(figures(&count), (50, 50, Some(50)));
    assert_eq!(count.made_up_args.unwrap().text(), r#"{"topic":"stub-arg-topic"}"#);
}

#[test]
fn a_count_that_stops_early_has_no_most() {
    let checksum = "const text = await agent('Sign.'); if ([...text].reduce((sum, c) => sum * c.charCodeAt(0), 1) % 7919) throw new Error('forged')";
    let count = count_with(&[], checksum);
    assert!(
        matches!(count.stopped, Some(Stop::Threw { line: Some(2), .. })) && count.most.is_none(),
        "{:?}",
        count.stopped
    );
    assert_eq!(count_with(&[], "return 'nothing'").stopped, Some(Stop::NoCall("\"nothing\"".into())));
}

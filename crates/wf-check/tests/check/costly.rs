//! Scripts that can never work, never end, or hide their failures, each beside a twin that is sound.

use std::time::Duration;

use wf_check::check::Level::{self, Error, Warning};
use wf_check::check::Rule::{self, *};
use wf_check::check::{Checker, DeadEnd, Report, Seed};

use crate::rules::{twins, twins_with};
use crate::{checker, found, script};

/// On one line, so that the body starts on line 2.
const SCHEMAS: &str = "const of = properties => ({ schema: { type: 'object', required: Object.keys(properties), properties } }), \
    BUGS = of({ bugs: { type: 'array', maxItems: 4, items: { type: 'string' } } }), REAL = of({ real: { type: 'boolean' } }); ";
const REVIEWS: &str =
    "const reviews = await parallel(['a', 'b', 'c'].map(lens => () => agent(`Review ${lens}`, BUGS)))";

fn check(body: &str) -> Report {
    checker("", &[]).check(&script(&format!("{SCHEMAS}{body}"))).unwrap()
}

fn levels(body: &str) -> Vec<(Rule, Level)> {
    check(body).findings.iter().map(|finding| (finding.rule, finding.level)).collect()
}

fn twins_of(rule: Rule, both: &str) -> String {
    twins(rule, &format!("{SCHEMAS}{both}"))
}

#[test]
fn an_error_that_no_answer_avoids() {
    for both in [
        "await agent('a'); «const|let» n = 5; n = 6",
        "await parallel([«|() => »agent('a'), «|() => »agent('b')])",
        "await agent('a'); «await workflow('missing')|»",
        "await agent('a'); «log(late); |»const late = 1",
        "await pipeline([1], «[|»agent«]|»)",
        "await agent('a')«; throw new Error('to do')|»",
        "const r = await agent('a'«|, BUGS»); if (r) log(r.bugs.join())",
        "const r = await agent('a', BUGS); if (r) log(r.«bgus|bugs».join())",
        "const r = await agent('a', BUGS); if (r) log(r.bugs.«mapp|map»(String))",
        "const r = await agent('a', REAL); if (r?.real) { «const|let» n = 1; n++ }",
        "await parallel([async () => { await agent('a'); «const|let» n = 1; n++ }])",
        "const r = «|await »agent('a', BUGS); if (r) log(r.bugs.length)",
    ] {
        twins_of(AlwaysFails, both);
    }
}

#[test]
fn an_error_that_a_real_answer_may_avoid_is_no_finding() {
    for body in [
        "const text = await agent('Sign.'); if (text && [...text].reduce((sum, c) => sum + c.charCodeAt(0), 0) % 7919) throw new Error('forged')",
        "const r = await agent('Id?', of({ id: { type: 'integer' } })); if (r) log({ 4711: { name: 'a' } }[r.id * 4711].name)",
        "await agent('Write the script made.js.'); await workflow({ scriptPath: 'made.js' })",
        "const name = await agent('Which workflow?'); if (name) await workflow(name)",
        "await agent('Go.'); log(args.config.deep[7].name.toUpperCase())",
        "const r = await agent('Go.', of({ data: { type: 'object' } })); if (r) log(r.data.rows[9].cells[4].join())",
    ] {
        assert_eq!(found(&check(body)), [], "{body}");
    }
}

#[test]
fn the_clients_cap() {
    let message =
        twins_of(CallCap, "await parallel(Array.from({ length: «1200|200» }, (_, n) => () => agent(`f${n}`)))");
    assert!(message.contains("asks for 1200 calls"), "{message}");
    let square =
        "const r = await agent('List.', of({ files: { type: 'array', maxItems: 40, items: { type: 'string' } } }))
        await pipeline(r?.files ?? [], a => pipeline(r.files, b => agent(a + b)))";
    assert_eq!(levels(square), [(CallCap, Warning)]);
}

#[test]
fn a_loop_with_no_bound() {
    for (both, how_long) in [
        ("for (let n = 0; «true|n < 5»; n++) await agent('Poll.')", "whatever its agents answer"),
        ("let n = 0; while (n < 3) { await agent(`Round ${n«|++»}`) }", "whatever its agents answer"),
        (
            "let n = 0; while («|n++ < 9 && »(await agent('Still red?', REAL))?.real) await agent('Fix.')",
            "for as long as",
        ),
        ("let n = 0; while («|n++ < 9 && »!(await agent('Done?') ?? 'DONE').includes('DONE'));", "for as long as"),
        (
            "const all = []; let n = 0; while («|n++ < 9 && »all.length < 10) all.push(...(await agent('More.', BUGS) ?? { bugs: [1] }).bugs)",
            "for as long as",
        ),
        (
            "const dig = async depth => { const r = await agent('Deeper?', REAL); if (r?.real«| && depth < 5») await dig(depth + 1) }; await dig(0)",
            "for as long as",
        ),
        ("let n = 0, r; while («|n++ < 3 && »!r) r = await agent('Try.')", "keeps failing"),
    ] {
        let message = twins_of(UnboundedLoop, both);
        assert!(message.contains(how_long), "{message}");
    }
}

#[test]
fn a_loop_that_runs_until_it_finds_nothing_new() {
    let hunt = |limit: &str| {
        levels(&format!(
            "const seen = new Set(); let dry = 0, round = 0
             while (dry < 2{limit}) {{
               const fresh = ((await agent(`Round ${{round++}}`, BUGS))?.bugs ?? []).filter(bug => !seen.has(bug) && seen.add(bug))
               dry = fresh.length ? 0 : dry + 1
               await pipeline(fresh, bug => agent(`Fix ${{bug}}`))
             }}"
        ))
    };
    assert_eq!(hunt(""), [(UnboundedLoop, Error)]);
    assert_eq!(hunt(" && round < 20"), []);
    assert_eq!(hunt(" && budget.spent() < 5e6"), [(BudgetDependent, Warning)]);
    assert_eq!(hunt(" && budget.remaining() > 5e4"), [(UnboundedLoop, Warning), (BudgetDependent, Warning)]);
    assert_eq!(hunt(" && round < args.rounds"), []);
}

#[test]
fn a_verdict_that_turns_favourable_when_agents_die() {
    let bugs = "const bugs = reviews.filter(Boolean).flatMap(it => it.bugs), dead = reviews.filter(it => !it).length";
    for ending in [
        "return { verdict: bugs.length ? 'REQUEST_CHANGES' : 'APPROVE', bugs«|, dead» }",
        "return { ok: !bugs.length«| && !dead» }",
        "return { blocked: bugs.length > 0«| || dead > 0» }",
        "if (dead«=== 3|») throw new Error('no review'); return bugs.length ? 'Needs work' : 'No issues found'",
        "return { passed: !bugs.length, reviews: reviews«.filter(Boolean)|» }",
    ] {
        let body = format!("{REVIEWS}; {bugs}; {ending}");
        twins_of(SilentFailure, &body);
    }
    twins_of(SilentFailure, "const r = await agent('Any leak?', REAL); return { safe: «!r?.real|r?.real === false» }");
    let texts = "const all = await parallel([1, 2].map(n => () => agent(`Review ${n}`))); return all.some(it => «it?.includes('BLOCK')|!it || it.includes('BLOCK')») ? 'hold' : 'ship'";
    twins_of(SilentFailure, texts);
    assert_eq!(
        levels(&format!("{REVIEWS}; return reviews.some(it => it?.bugs.length) ? 'FAIL' : 'PASS'")),
        [(SilentFailure, Error)]
    );
}

#[test]
fn findings_that_vanish_when_agents_die() {
    let verified = "const r = await agent('Find.', BUGS); if (!r) throw new Error('no finder')
        const votes = await pipeline(r.bugs, bug => agent(`Is ${bug} real?`, REAL))";
    assert_eq!(
        levels(&format!("{verified}; return r.bugs.filter((_, n) => votes[n]?.real)")),
        [(SilentFailure, Warning)]
    );
    assert_eq!(levels(&format!("{verified}; return r.bugs.filter((_, n) => votes[n]?.real !== false)")), []);
    let report = |more: &str| {
        levels(&format!("{REVIEWS}; return await agent(`Report ${{reviews.flatMap(it => it?.bugs ?? [])}}{more}`)"))
    };
    assert_eq!(report(""), [(SilentFailure, Warning)]);
    assert_eq!(report(" from ${reviews.filter(Boolean).length} of 3"), []);
}

#[test]
fn a_shared_set_of_what_was_seen() {
    let message = twins_of(
        OrderDependent,
        "const seen = new Set(); await pipeline(['north', 'south'], side => agent(`List ${side}`, { ...BUGS, label: `list:${side}` }), (r, side) => \
         pipeline(r.bugs«.filter(it => !seen.has(it) && seen.add(it))|», bug => agent(`Fix ${bug}`)))",
    );
    assert!(message.starts_with(r#""list:north" and "list:south" race: if both name the same thing"#), "{message}");
}

#[test]
fn the_calls_that_really_race_are_named() {
    let report = check(
        "const diary = []
         await pipeline(['Ayr', 'Bath'], town => agent(`Visit ${town}`, { label: `visit:${town}` }), seen => diary.push(seen) && seen,
           (seen, town) => agent(`Write of ${seen}`, { label: `postcard:${town}` }))
         await agent(`Write up ${diary}`)",
    );
    let [race] = &report.findings[..] else { panic!("{:?}", report.findings) };
    assert!(race.message.starts_with(r#""visit:Ayr" and "visit:Bath" race"#), "{}", race.message);
    assert_eq!(race.related[0].0.line, 3);
}

#[test]
fn the_fix_for_a_null_slot_does_not_speak_of_a_catch() {
    let report = check(
        "const all = await parallel([1, 2].map(n => () => agent(`Vote ${n}`, REAL).then(it => ({ n, ...it }))))\nlog(all.map(it => it.n))",
    );
    assert!(report.findings[0].fix.contains("its slot is null") && !report.findings[0].fix.contains("catch"));
}

#[test]
fn options_that_have_no_effect() {
    let report = check("await agent('Look.', { tools: ['Read'], modle: 'haiku', reads: ['a'], stallMs: 9 })");
    let fixes: Vec<_> = report.findings.iter().map(|it| (it.level, it.fix.split('.').next().unwrap())).collect();
    assert_eq!(fixes, [(Warning, "The agent keeps every tool"), (Warning, "Did you mean `model`?")]);
    twins(
        IgnoredOption,
        "const base = { «maxTurns|stallMs»: 3 }, ask = more => agent('Go.', { ...base, ...more }); await ask({ label: 'a' })",
    );
    assert_eq!(
        levels("const ask = options => options.twice ? 0 : agent('Go.', options); await ask({ twice: false })"),
        []
    );

    let phased = |options: &str| {
        let text = format!(
            "export const meta = {{ name: 'a', description: 'b', phases: [{{ title: 'Scan', model: 'haiku' }}] }}\nphase('Scan'); await agent('Go.', {{ {options} }})"
        );
        found(&checker("", &[]).check(&wf_core::Script::new(text)).unwrap())
    };
    assert_eq!([phased(""), phased("model: 'haiku'")], [vec![(IgnoredOption, 1)], vec![]]);
}

#[test]
fn an_agent_type_that_is_not_defined() {
    let knowing = Checker { agent_types: Some(vec!["risk-reader".into()]), ..checker("{}", &[]) };
    twins_with(&knowing, UnknownAgentType, "await agent('Assess.', { agentType: '«payback-sheet|risk-reader»' })");
}

#[test]
fn what_may_be_the_design_is_a_warning() {
    assert_eq!(levels("return (await agent('Go.')).trim()"), [(NullCrash, Warning)]);
    assert_eq!(levels("await agent('First.'); return (await agent('Go.')).trim()"), [(NullCrash, Error)]);
    let fan_out = "await pipeline((await agent('List.', of({ files: { type: 'array' } })))?.files ?? [], file => agent(`Do ${file}`))";
    assert_eq!(levels(fan_out), [(UnboundedFanOut, Warning)]);
    assert_eq!(
        levels("for (const n of [1, 2, 3]) if (budget.spent() < 9e5) await agent(`Round ${n}`)"),
        [(BudgetDependent, Warning)]
    );
    assert_eq!(levels("await agent('One.'); await agent(`${budget.spent()} so far`)"), [(BudgetDependent, Error)]);
}

#[test]
fn findings_with_one_cause_are_one() {
    let report =
        check("await agent('a', { timeout: 1 })\nawait agent('b', { timeout: 1 })\nawait agent('c', { timeout: 1 })");
    assert_eq!(found(&report), [(IgnoredOption, 2)]);
    assert_eq!(report.findings[0].related.iter().map(|(place, _)| place.line).collect::<Vec<_>>(), [3, 4]);
}

#[test]
fn a_list_grows_in_every_answer() {
    let report = check(
        "const found = await parallel(Array.from({ length: 16 }, (_, n) => () => agent(`Find ${n}`, of({ labels: { type: 'array' } }))))
         await pipeline(found.flatMap(it => it?.labels ?? []), label => agent(`Check ${label}`))",
    );
    assert_eq!(report.findings[0].samples.iter().map(|it| it.calls).collect::<Vec<_>>(), [32, 176, 1616]);
}

#[test]
fn no_schema_is_too_deep_in_silence() {
    let nested = |depth: usize, leaf: &str| {
        let wrap = "s = { type: 'object', required: ['a'], properties: { a: s } }";
        let body =
            format!("let s = {leaf}; for (let n = 0; n < {depth}; n++) {wrap}; await agent('x', {{ schema: s }})");
        Checker { seeds: vec![Seed(0)], ..checker("", &[]) }.check(&script(&body)).unwrap()
    };
    assert_eq!(found(&nested(70, "{ type: 'string', bogus: 1 }")), [(BadSchema, 2)]);
    let sound = nested(70, "{ type: 'string' }");
    assert!(sound.findings.is_empty() && sound.dead_end.is_none(), "{sound:?}");
    assert!(nested(501, "{ type: 'string' }").dead_end == Some(DeadEnd::SchemaTooDeep { line: 2 }));
}

#[test]
fn a_check_that_runs_out_of_time_is_no_pass() {
    let hurried = Checker { deadline: Duration::ZERO, ..checker("", &[]) };
    let report = hurried.check(&script("await agent('One.'); await agent('Two.')")).unwrap();
    assert_eq!((found(&report), report.dead_end), (vec![], Some(DeadEnd::OutOfTime(Duration::ZERO))));
}

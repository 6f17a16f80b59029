//! Each rule has faulty scripts, and a sound twin for each that differs only in the fault.

use wf_check::check::Rule::*;
use wf_check::check::{ArgEffect, Checker, DeadEnd, Report, Rule};
use wf_core::{Abort, Limits};

use crate::{checker, found, script};

const LIST: &str =
    "const LIST = { type: 'object', properties: { items: { type: 'array', items: { type: 'string' } } } }; ";

fn check(body: &str) -> Report {
    checker(r#"{"topic":"tides"}"#, &[]).check(&script(&format!("{LIST}{body}"))).unwrap()
}

/// `«faulty|sound»` marks where the twins differ. The finding must be on the line of the first mark, and its seed must repeat it.
pub fn twins_with(checker: &Checker<'_>, rule: Rule, both: &str) -> String {
    let twin = |is_faulty: bool| {
        let pieces = both.split(['«', '»']).enumerate().map(|(nth, piece)| {
            match piece.split_once('|').filter(|_| nth % 2 == 1) {
                Some((faulty, sound)) => {
                    if is_faulty {
                        faulty
                    } else {
                        sound
                    }
                }
                None => piece,
            }
        });
        script(&format!("{LIST}{}", pieces.collect::<String>()))
    };
    assert_eq!(found(&checker.check(&twin(false)).unwrap()), [], "the sound twin of {both}");
    let line = 2 + both.split('«').next().unwrap().matches('\n').count() as u32;
    let report = checker.check(&twin(true)).unwrap();
    assert_eq!(found(&report), [(rule, line)], "{both}\n{:?}", report.gaps);
    let finding = &report.findings[0];
    if let Some(seed) = finding.seed {
        let again = Checker { seeds: vec![seed], ..checker.clone() }.check(&twin(true)).unwrap();
        assert_eq!(again.findings[0].message, finding.message);
    }
    finding.message.clone()
}

pub fn twins(rule: Rule, both: &str) -> String {
    twins_with(&checker(r#"{"topic":"tides"}"#, &[]), rule, both)
}

#[test]
fn launch_refused() {
    twins(LaunchRefused, "const n«: number|» = 1");
    twins(LaunchRefused, "log(«Date.now()|'Date.now()'»)");
    for prompt in [
        "Run «`npm test`|npm test» now.",
        "Run «`a b` and\nthen `c d` and `e f`|a»",
        "One «`|»\n, then more",
        "As\n«```json\n{}\n```|json»\nplease",
    ] {
        let message = twins(LaunchRefused, &format!("await agent(`First.\n{prompt}`)\nawait agent(`Second.`)"));
        assert!(message.contains("backtick"), "{prompt}: {message}");
    }
    assert!(
        !twins(LaunchRefused, "await agent(`a`)\nawait agent(`b`, { label «|:» 'x' })\nlog(`c`)").contains("backtick")
    );
}

#[test]
fn missing_global() {
    twins(MissingGlobal, "log(«|typeof URL === 'undefined' ? 'none' : »new URL('https://a.b').host)");
    twins(MissingGlobal, "«|try { »structuredClone({})«| } catch {}»");
    twins(MissingGlobal, "try { await agent('Go.')\n«await fetch('x')|» } catch {}");
    twins(MissingGlobal, "log(«meta.name|'test'»)");
    twins(MissingGlobal, "log(typeof atob)\nlog(«atob('eA')|1»)");
    twins(MissingGlobal, "log(«Date()|new Date(0)»)");
}

#[test]
fn order_dependent() {
    let message = twins(
        OrderDependent,
        "await parallel([]); const chain = async x => { await agent(`Draft ${x}`, { label: `draft:${x}` })\n«|»await agent(`Edit ${x}`) }
         await «Promise.all(['a', 'b'].map(chain))|parallel(['a', 'b'].map(x => () => chain(x)))»",
    );
    assert!(message.starts_with(r#""draft:a" and "draft:b" race"#), "{message}");
    twins(
        OrderDependent,
        "const done = []
         const all = await parallel([1, 2, 3].map(n => () => agent(`Do ${n}`).then(it => { done.push(it); return it })))
         await agent(`Sum up ${«done|all»}`)",
    );
}

#[test]
fn a_second_race_shows_behind_the_first() {
    let race = |name| {
        format!(
            "await Promise.all([1, 2].map(async n => {{ await agent(`{name} ${{n}}`); await agent(`{name} again ${{n}}`) }}))\n"
        )
    };
    assert_eq!(found(&check(&(race("One") + &race("Two")))), [(OrderDependent, 2), (OrderDependent, 3)]);
}

#[test]
fn gate_breaks_prefix() {
    let gated = checker(r#"{"topic":"tides"}"#, &[r#"answer="B""#]);
    for context in [
        "`${args.topic} «${args.answer ?? ''}|»`",
        "`${JSON.stringify(«args|args.topic»)}`",
        "«args.answer ? 'Decided.' : |»'Open.'",
    ] {
        let body = format!(
            "const context = {context}
             const plan = await agent(`Plan ${{context}}`, {{ label: 'plan' }})
             if (!args.answer) return await agent(`Ask about ${{plan}}`, {{ label: 'ask' }})
             return await agent(`Build ${{plan}} as ${{args.answer}}`, {{ label: 'build' }})"
        );
        let message = twins_with(&gated, GateBreaksPrefix, &body);
        assert!(message.contains(r#"1 finished call from before the gate would run again: "plan""#), "{message}");
    }
}

#[test]
fn null_crash() {
    twins(NullCrash, "phase('List')\nconst { items } = await agent('Go.', { schema: LIST })«| ?? {}»");
    let message =
        twins(NullCrash, "await agent('One.')\nconst r = await agent('Two.', { schema: LIST })\nreturn r«|?».items");
    assert!(message.contains("after paying for 1 finished call:"), "{message}");
    twins(
        NullCrash,
        "const all = await parallel([1, 2].map(n => () => agent(`Do ${n}`)))\nreturn all«|.filter(Boolean)».map(it => it.length)",
    );
    twins(
        NullCrash,
        "const r = await agent('Go.', { schema: LIST }).catch(() => {})\nif («r === null|!r») throw new Error('no list'); return r.items",
    );
}

#[test]
fn null_crash_in_a_slot() {
    let message = twins(
        NullCrash,
        "return await pipeline(['a', 'b'], file => parallel([1, 2, 3].map(n => () => agent(`Vote ${n} on ${file}`))),
           votes => votes«|.filter(Boolean)».map(vote => vote.trim()))",
    );
    assert!(
        message.contains("the slot around it throws and becomes null after paying for 2 finished calls"),
        "{message}"
    );
    let last_step = "return await pipeline(['a'], file => agent(file), async draft => (await agent(draft)).trim())";
    assert_eq!(found(&check(last_step)), []);
}

#[test]
fn bad_prompt() {
    let answer = "const r = await agent('List.', { schema: LIST }); if (!r) return\n";
    twins(BadPrompt, &format!("{answer}await agent(`Is it undefined, NaN or [object Object]? ${{r.«itmes|items»}}`)"));
    twins(BadPrompt, &format!("{answer}await agent('See ' + «r|JSON.stringify(r)»)"));
    twins(BadPrompt, &format!("{answer}await agent(`${{(r.items.«size|length» / 2).toFixed(1)}} each`)"));
    twins(BadPrompt, "const about = `About ${args.«subject|topic»}`\nawait agent(about)");
    twins(BadPrompt, "await agent(`Polish ${«|await »agent('Draft.')}`)");
    twins(BadPrompt, "const prompt = (a, b) => `${a} and ${b}«|»`\nawait agent(prompt(1«|, 2»))");
    twins(BadPrompt, "await agent(`Read the «`.md`|.md» files`)");
}

#[test]
fn the_words_in_args_and_errors_are_no_fault() {
    let body = "try { null.x } catch (error) { await agent(`${error.message} ${args.bug} ${typeof args.other} ${args.other ?? 'undefined'}`) }
                await agent(`Clean ${args.other}`.replace(/undefined/g, ''))";
    assert_eq!(found(&checker(r#"{"bug":"shows NaN and undefined"}"#, &[]).check(&script(body)).unwrap()), []);
}

#[test]
fn budget_dependent() {
    twins(BudgetDependent, "await agent('One.'); log(budget.spent())\n«await agent|log»(`${budget.spent()} so far`)");
    twins(
        BudgetDependent,
        "let n = 0\nwhile («budget.total && budget.remaining() > 50000|n < 3») await agent(`Round ${n++}`)\nawait agent('End.')",
    );
    twins(
        BudgetDependent,
        "await agent('One.')\nconst { spent } = budget; if (spent() < 50000) «await agent|log»('More.')",
    );
    twins(BudgetDependent, "while («budget.total && budget.remaining() > 50000|false») await agent('Again.')");
}

#[test]
fn unbounded_fan_out() {
    let fan_out = "const r = await agent('List.', { schema: LIST }); if (!r) return
                   await parallel(r.items«|.slice(0, 150)».map(item => () => agent(`Do ${item}`)))";
    let message = twins(UnboundedFanOut, fan_out);
    assert!(message.ends_with("2 calls for 1 item, 11 for 10, 101 for 100"), "{message}");
    let bounded = "«|LIST.properties.items.maxItems = 30; »for (const item of (await agent('List.', { schema: LIST }))?.items ?? []) await agent(item)";
    twins(UnboundedFanOut, bounded);
    twins(
        UnboundedFanOut,
        "const text = await agent('List.') ?? ''\nawait pipeline(text.split('\\n')«|.slice(0, 5)», line => agent(line))",
    );

    let with_limit = |most, body: String| {
        found(
            &Checker { max_calls: Some(most), ..checker("{}", &[]) }.check(&script(&format!("{LIST}{body}"))).unwrap(),
        )
        .len()
    };
    let (unbounded, bounded) = (fan_out.replace("«|.slice(0, 150)»", ""), bounded.replace(['«', '|', '»'], ""));
    assert_eq!([with_limit(100, unbounded.clone()), with_limit(101, unbounded)], [1, 0]);
    assert_eq!([with_limit(30, bounded.clone()), with_limit(31, bounded)], [1, 0]);
}

#[test]
fn bad_schema() {
    for field in [
        "{ type: '«int|integer»' }",
        "{ type: 'string', «example: 'a'|examples: ['a']» }",
        "{ type: 'string', «required|nullable»: true }",
        "{ type: 'number', minimum: 5, maximum: «1|5» }",
        "{ type: 'string', enum: [«1|'1', null»] }",
        "{ type: 'string', pattern: '«\\\\_|(?!x)»' }",
        "{ $ref: '#«/nowhere|/definitions/b»' }",
        "{ type: 'object', required: ['x'], additionalProperties: «false|true» }",
        "«|{ anyOf: [{ type: 'null' }, »{ type: 'array', minItems: 2, maxItems: 1 }«|] }»",
    ] {
        twins(
            BadSchema,
            &format!(
                "await agent('Go.', {{ schema: {{ type: 'object', properties: {{ a: {field} }}, definitions: {{ b: {{}} }} }} }})"
            ),
        );
    }
    twins(BadSchema, "await agent('Go.', { schema: { type: '«array|object»' } })");
}

#[test]
fn a_stub_that_makes_no_sense_to_the_script_is_no_finding() {
    for body in [
        "const text = await agent('Reply in JSON.'); if (!text) return\nawait agent(JSON.parse(text).next)",
        "const text = await agent('How many?'); if (!text) return\nawait agent(`Make ${Number(text) + 1}`)",
        "const r = await agent('Pick.', { schema: LIST }); if (!r) return\nawait agent(`Use ${{ a: 1 }[r.items[0]]}`)",
        "const r = await agent('Go.', { schema: { type: 'object' } }); if (!r) return\nawait agent(`Use ${r.name}`)",
        "const text = await agent('Name: value?'); if (!text) return\nconst [, value] = text.split(':'); await agent(`Use ${value}`)",
    ] {
        let report = check(body);
        assert_eq!(found(&report), [], "{body}");
        assert_eq!(report.gaps[0].place.as_ref().unwrap().line, 3, "{body}");
    }
}

#[test]
fn a_comment_silences_one_rule_on_one_line() {
    let crash = "(await agent('Go.')).trim()";
    for (body, is_silenced) in [
        (format!("log({crash}) // wfx-ignore null-crash"), true),
        (format!("// wfx-ignore bad-prompt, null-crash: it never fails\n// Really.\nlog({crash})"), true),
        (format!("// wfx-ignore\nlog(`one\n${{{crash}}}`)"), true),
        (format!("log({crash}) // wfx-ignore bad-prompt"), false),
        (format!("log(1) // wfx-ignore null-crash\nlog({crash})"), false),
        (format!("log('// wfx-ignore null-crash', {crash})"), false),
    ] {
        let report = checker("{}", &[]).check(&script(&body)).unwrap();
        assert_eq!(
            (report.silenced.len(), report.findings.len()),
            (is_silenced.into(), (!is_silenced).into()),
            "{body}"
        );
    }
}

#[test]
fn the_free_prefix_map_names_the_first_call_of_each_arg() {
    let body = "for (const step of ['One', args.early, 'Three', args.late.note]) await agent(step)";
    let report = checker(r#"{"early":"a","late":{"note":"b"},"unused":1}"#, &[]).check(&script(body)).unwrap();
    let first =
        |effect: &ArgEffect| if let ArgEffect::Reaches { index, .. } = effect { index.to_string() } else { "-".into() };
    let rows: Vec<_> = report
        .free_prefix
        .iter()
        .map(|it| format!("{} {} {}/{}", it.path, first(&it.effect), it.cached, it.calls))
        .collect();
    assert_eq!(rows, ["early 2 1/4", "late.note 4 3/4", "unused - 4/4"]);
}

#[test]
fn a_thousand_calls_take_few_runs() {
    let report = check(
        "await pipeline(Array.from({ length: 500 }, (_, n) => n), n => agent(`Do ${n}`), it => agent(`Check ${it}`))",
    );
    assert!(report.findings.is_empty() && report.gaps.is_empty() && report.runs < 80, "{report:?}");
}

/// Line 2 puts into `r` an answer with these properties, of which only `ok` is required.
fn answered(properties: &str, body: &str) -> String {
    let schema =
        format!("{{ type: 'object', required: ['ok'], properties: {{ ok: {{ type: 'boolean' }}, {properties} }} }}");
    format!("const r = await agent('Try.', {{ schema: {schema} }}); if (!r) return\n{body}")
}

#[test]
fn an_optional_field_may_be_left_out() {
    let fields =
        "why: { type: 'string' }, error: { type: 'string' }, files: { type: 'array', items: { type: 'string' } }";
    let message = twins(BadPrompt, &answered(fields, "await agent(`Because ${r.why«| ?? ''»}`)"));
    assert!(message.contains("leaves out the optional `why`, `r.why` puts undefined"), "{message}");
    twins(NullCrash, &answered(fields, "log(r.files«|?».join())"));
    // Here the field may well go with the case that leads to its use.
    for body in [
        "if (!r.ok) await agent(`Fix ${r.why}`)",
        "if (r.error) return\nawait agent(`Read ${r.why} ${r.files.length}`)",
    ] {
        assert_eq!(found(&check(&answered(fields, body))), [], "{body}");
    }
    let cases = "{ type: 'object', required: ['state'], properties: { state: { enum: ['done', 'stuck', 'partial'] }, branch: { type: 'string' } } }";
    let body = format!(
        "const r = await agent('Try.', {{ schema: {cases} }})\nif (r && r.state !== 'stuck') await agent(`Merge ${{r.branch}}`)"
    );
    assert_eq!(found(&check(&body)), []);
}

#[test]
fn a_look_up_is_blamed_only_if_nothing_in_it_is_made_up() {
    let fields = "name: { type: 'string' }, scores: { type: 'object', additionalProperties: { type: 'number' } }";
    twins(
        BadPrompt,
        &answered(fields, "[].find(Boolean); const W = { low: 1 }, key = «'high'|'low'»; await agent(`${W[key] * 2}`)"),
    );
    for value in ["({ low: 1 })[r.name] * 2", "r.scores?.clarity", "r.scores.clarity + 1", "({ [r.name]: 1 })['low']"] {
        let body = answered(fields, &format!("if (r.name && r.scores) await agent(`Got ${{{value}}}`)"));
        assert_eq!(found(&check(&body)), [], "{value}");
    }
}

#[test]
fn messages_name_the_cause() {
    let message = twins(BadPrompt, "await agent(`After ${«|await »agent('First.')}`)");
    assert!(message.contains("puts [object Promise] into"), "{message}");
    let list_of =
        |item| twins(BadSchema, &answered(&format!("list: {{ type: 'array', items: {item} }}"), "").replace("\n", ""));
    let message = list_of("{ type: 'number', exclusiveMinimum: «true|0» }");
    assert!(message.contains("at /properties/list/items/exclusiveMinimum: true is not"), "{message}");
    let message =
        list_of("{ type: 'object', additionalProperties: false, properties: { file: {} }, required: ['«path|file»'] }");
    assert!(message.contains(r#"`list[]` requires "path""#), "{message}");
}

#[test]
fn made_up_args_pass_the_scripts_own_patterns() {
    let body =
        "if (!args.sha || !/^[0-9a-f]{7}$/.test(args.sha)) throw new Error('no hash')\nawait agent(`Read ${args.sha}`)";
    assert!(checker("", &[]).check(&script(body)).unwrap().gaps.is_empty());
}

#[test]
fn a_script_that_ends_in_no_run_is_not_passed() {
    let limits = Limits { time: std::time::Duration::from_millis(500), ..Limits::default() };
    let dead_end = |limits, body: &str| Checker { limits, ..checker("{}", &[]) }.check(&script(body)).unwrap().dead_end;
    assert_eq!(dead_end(limits, "await agent('Go.'); for (;;);"), Some(DeadEnd::GivenUp(Abort::Time(limits.time))));
    let limits = Limits::default();
    assert_eq!(dead_end(limits, "await new Promise(() => {})"), Some(DeadEnd::WaitsForever));
    assert_eq!(dead_end(limits, "const f = () => f() + 1; f()"), Some(DeadEnd::GivenUp(Abort::Stack(6 << 20))));
    assert!(matches!(dead_end(limits, "args.issues.map(agent)"), Some(DeadEnd::NoCall { line: Some(2), .. })));
    for body in ["if (!args.issues) throw new Error('no issues')", "if (!args.issues) return 'nothing to do'"] {
        assert!(
            matches!(dead_end(limits, &format!("{body}\nawait agent('Go.')")), Some(DeadEnd::NoCall { .. })),
            "{body}"
        );
    }
    assert_eq!(dead_end(limits, &answered("", "if (r.ok) await new Promise(() => {})")), None);
}

#[test]
fn a_runaway_after_a_failure_is_told() {
    let report = check("const again = () => again() + 1\nif (await agent('Go.') === null) again()");
    assert!(report.gaps[0].message.starts_with("if call 1 \"Go.\" fails, the script recurses"), "{:?}", report.gaps);
}

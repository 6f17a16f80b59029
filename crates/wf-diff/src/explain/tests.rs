//! Random scripts with one random edit, and the cases that matching text would get wrong.

use proptest::prelude::*;
use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
use wf_core::{ClientVersion, Json, Rules, Script, Trace};

use super::*;
use crate::Difference;
use crate::json::undo;
use crate::testing::script;

struct Launched {
    script: Script,
    args: Option<Json>,
    trace: Trace,
}

fn client(has_lanes: bool) -> ClientVersion {
    if has_lanes { ClientVersion::NEWEST_TESTED } else { "2.1.296".parse().unwrap() }
}

fn launch(script: Script, args: Option<Json>, seed: u64, client: ClientVersion) -> Launched {
    let trace = Engine::new(Rules::of(client)).run(
        &script,
        args.as_ref(),
        &mut NoCache,
        &mut Stub::new(seed),
        &mut VirtualTime,
    );
    Launched { script, args, trace }
}

fn comparison<'a>(old: &'a Launched, new: &'a Launched, client: ClientVersion) -> Comparison<'a> {
    let side = |it: &'a Launched| Side::new(&it.trace, it.args.as_ref(), client);
    Comparison::new(Engine::new(Rules::of(client)), side(old), side(new))
}

fn difference(old: (&str, &str), new: (&str, &str)) -> Difference {
    let [old, new] = [old, new].map(|(body, args)| launch(script(body), args.parse().ok(), 1, client(true)));
    comparison(&old, &new, client(true)).difference()
}

fn named(origins: &[Origin]) -> Vec<String> {
    let name = |origin: &Origin| match origin {
        Origin::Args(change) => change.path.under("args"),
        Origin::Script(edit) => format!("line {}", edit.line),
        Origin::Result { call, because, .. } => {
            format!("{} {:?}", call.label, because.as_ref().map(|miss| named(&miss.origins)))
        }
        other => format!("{other:?}"),
    };
    origins.iter().map(name).collect()
}

#[test]
fn an_arg_that_only_holds_the_same_text_is_not_blamed() {
    let body = "await agent(`Tone: ${args.b}`)";
    let found =
        difference((body, r#"{"a":"dry","b":"dry","c":"dry"}"#), (body, r#"{"a":"warm","b":"warm","c":"warm"}"#));
    assert_eq!(named(&found.first_miss.unwrap().origins), ["args.b"]);
}

#[test]
fn the_edited_line_is_blamed_rather_than_the_line_of_the_call() {
    let body = |n, note| format!("const n = {n}\nconst unused = '{note}'\nawait agent(`Give ${{n * args.m}} ideas`)");
    let found = difference((&body(2, "a"), r#"{"m":1}"#), (&body(3, "b"), r#"{"m":5}"#));
    assert_eq!(named(&found.first_miss.unwrap().origins), ["args.m", "line 2"]);
}

#[test]
fn a_quoted_result_is_followed_back_to_the_arg() {
    let body = "const a = await agent(args.x, { label: 'a' })\nconst b = await agent(`B ${a}`, { label: 'b' })\nawait agent(`C ${b}`)";
    let [old, new] =
        [r#"{"x":"1"}"#, r#"{"x":"2"}"#].map(|args| launch(script(body), args.parse().ok(), 1, client(true)));
    let miss = comparison(&old, &new, client(true)).miss(CallIndex::at(2));
    assert_eq!(named(&miss.origins), [format!("b {:?}", Some([format!("a {:?}", Some(["args.x"]))]))]);
}

#[test]
fn a_later_change_is_listed_only_if_it_does_not_follow() {
    let body = |first, last| {
        format!(
            "const a = await agent('{first}', {{ label: 'a' }})\nawait agent(`Quote ${{a}}`, {{ label: 'quotes' }})
             await parallel([1, 2, 3].map(n => () => agent(`{last} ${{n}}`, {{ label: `item:${{n}}` }})))"
        )
    };
    let later = difference((&body("One", "Check"), ""), (&body("Uno", "Test"), "")).later_changes;
    assert_eq!(later.iter().map(|it| (&*it.call.label, it.alike)).collect::<Vec<_>>(), [("item:1", 2)]);
}

#[test]
fn moving_a_call_is_told_from_removing_one() {
    let cause = |old: &str, new: &str| {
        let body = |items| format!("await parallel({items}.map(x => () => agent(x)))");
        difference((&body(old), ""), (&body(new), "")).first_miss.map(|miss| (miss.cause, named(&miss.origins)))
    };
    let from_line = |cause| Some((cause, vec!["line 2".to_owned()]));
    assert_eq!(cause("['a', 'b']", "['b', 'a']"), from_line(Cause::Reordered));
    assert_eq!(cause("['a', 'b']", "['b']"), from_line(Cause::CallRemoved));
    assert_eq!(cause("['a', 'b']", "['z', 'a', 'b']"), from_line(Cause::CallAdded));
    assert_eq!(cause("['a', 'b']", "['a']"), None);
}

#[test]
fn calls_made_through_a_helper_lie_ahead_of_a_new_gate() {
    let body = |gate| {
        format!("const step = l => agent(l, {{ label: `step:${{l}}` }})\n{gate}for (const l of 'abcd') await step(l)")
    };
    let [old, mut new] = ["", "if (await step('ask') !== 'yes') return\n"]
        .map(|gate| launch(script(&body(gate)), None, 1, client(true)));
    new.trace.had_stand_ins = true;
    let comparison = comparison(&old, &new, client(true));
    assert_eq!(comparison.unreached(&new.trace.calls[0]).len(), 4);
    assert_eq!(comparison.diagnose(CallIndex::FIRST).cause, Cause::CallAdded);
}

/// One call of a random script, on a line of its own.
#[derive(Clone, Debug)]
struct Line {
    text: String,
    is_arg: bool,
    is_labelled: bool,
    quotes_result: bool,
    /// It shares a `parallel()` with the line before.
    is_beside: bool,
}

fn lines() -> impl Strategy<Value = Vec<Line>> {
    let line = ("[abé ]{0,12}", any::<[bool; 4]>());
    let line = line.prop_map(|(text, [is_arg, is_labelled, quotes_result, is_beside])| Line {
        text,
        is_arg,
        is_labelled,
        quotes_result,
        is_beside,
    });
    prop::collection::vec(line, 1..8)
}

fn launch_lines(lines: &[Line], client: ClientVersion) -> Launched {
    let call = |(n, line): (usize, &Line)| {
        let text = if line.is_arg { format!("${{args.texts[{n}]}}") } else { line.text.clone() };
        let quote = if line.quotes_result { " ${last}" } else { "" };
        let label = if line.is_labelled { format!(", {{ label: 'call:{n}' }}") } else { String::new() };
        format!("() => agent(`{n}: {text}{quote}`{label}),\n")
    };
    let numbered: Vec<_> = lines.iter().enumerate().collect();
    let stage = |calls: &[(usize, &Line)]| {
        let thunks: String = calls.iter().copied().map(call).collect();
        if calls.len() == 1 {
            format!("last = await [\n{thunks}][0]()\n")
        } else {
            format!("last = await parallel([\n{thunks}])\n")
        }
    };
    let body: String = numbered.chunk_by(|_, (_, next)| next.is_beside).map(stage).collect();
    let args = serde_json::json!({ "texts": lines.iter().map(|line| &line.text).collect::<Vec<_>>() });
    launch(script(&format!("let last\n{body}")), Some(Json::of(&args)), 1, client)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn one_edit_is_found_and_undoing_what_is_blamed_restores_every_key(
        lines in lines(),
        (call, at) in any::<(prop::sample::Index, prop::sample::Index)>(),
        inserted in "[Z\u{a0}\u{200b}😀]",
        has_lanes in any::<bool>(),
    ) {
        let (call, client, mut edited) = (call.index(lines.len()), client(has_lanes), lines.clone());
        let at = lines[call].text.floor_char_boundary(at.index(lines[call].text.len() + 1));
        edited[call].text.insert_str(at, &inserted);
        let (old, new) = (launch_lines(&lines, client), launch_lines(&edited, client));

        let found = comparison(&old, &new, client).difference();
        let miss = found.first_miss.unwrap();
        prop_assert_eq!((miss.call.index, miss.cause), (CallIndex::at(call), Cause::PromptChanged));
        prop_assert_eq!(miss.byte_offset, Some("0: ".len() + at));
        prop_assert!(found.added.is_empty() && found.removed.is_empty() && found.later_changes.is_empty());

        let undone = match &miss.origins[..] {
            [Origin::Args(change)] => launch(new.script, undo(old.args.as_ref(), new.args.as_ref(), &[change]), 1, client),
            [Origin::Script(edit)] => {
                let mut text: Vec<&str> = new.script.text().split_inclusive('\n').collect();
                text[edit.line as usize - 1] = &edit.was;
                launch(Script::new(text.concat()), new.args, 1, client)
            }
            other => return Err(TestCaseError::fail(format!("blamed {other:?}"))),
        };
        prop_assert!(undone.trace.calls.iter().map(|call| call.key).eq(old.trace.calls.iter().map(|call| call.key)));
    }
}

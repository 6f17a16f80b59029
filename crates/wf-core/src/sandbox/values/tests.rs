//! Holds parsing and writing to QuickJS's own built-ins.

use proptest::prelude::*;
use rquickjs::{Context, Ctx, Function, Runtime, Value};
use serde_json::json;

use super::{copy, parse, stringify_plain};

fn with_context(test: impl FnOnce(Ctx<'_>)) {
    Context::full(&Runtime::new().unwrap()).unwrap().with(test);
}

fn built_in<'js>(ctx: &Ctx<'js>, value: &Value<'js>, indent: usize) -> String {
    let stringify: Function<'js> = ctx.eval("(value, indent) => JSON.stringify(value, null, indent)").unwrap();
    stringify.call((value, indent)).unwrap()
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let text = "(?s:.{0,6})|[ -~]{0,40}|[0-9]{1,2}|__proto__|toString|[\u{0}-\u{1f}\u{7f}-\u{ff}]{1,3}";
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(|it| json!(it)),
        any::<i64>().prop_map(|it| json!(it >> (it & 63))),
        any::<u64>().prop_map(|it| json!(it)),
        any::<f64>().prop_map(|it| json!(it)),
        text.prop_map(|it| json!(it)),
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(serde_json::Value::from),
            prop::collection::vec((text, inner), 0..5).prop_map(serde_json::Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn plain_data_is_read_and_written_as_the_built_ins_do(json in any_json(), indent in 0..3_usize) {
        with_context(|ctx| {
            let (ours, theirs) = (parse(&ctx, &json.to_string()).unwrap(), ctx.json_parse(json.to_string()).unwrap());
            let written = stringify_plain(&ours, indent).unwrap().to_string().unwrap();
            assert_eq!(written, built_in(&ctx, &theirs, indent));
        });
    }
}

#[test]
fn odd_json_is_read_as_the_built_in_reads_it() {
    let deep = "[".repeat(200) + &"]".repeat(200);
    with_context(|ctx| {
        let shown: Function<'_> =
            ctx.eval("value => JSON.stringify([value, Object.is(value, -0), `${value}`.length])").unwrap();
        for json in
            [r#""\ud83d""#, r#"{"\ud83d":1}"#, "-0", "1e999", r#"{"a":1,"b":2,"a":3}"#, r#"{"Ã©":1,"é":2}"#, &deep]
        {
            let [ours, theirs] = [parse(&ctx, json), ctx.json_parse(json)]
                .map(|value| shown.call::<_, String>((value.unwrap(),)).unwrap());
            assert_eq!(ours, theirs);
        }
    });
}

#[test]
fn what_is_not_plain_is_left_to_the_built_in_untouched() {
    with_context(|ctx| {
        for code in [
            "[new Date(0)]",
            "({ get a() { globalThis.touched = true } })",
            "Object.create({ toJSON() { globalThis.touched = true } })",
            "new Proxy([], { get() { globalThis.touched = true } })",
            "[Object(1)]",
            "[1n]",
            "[, undefined]",
            "[NaN]",
            r"['\ud83d']",
            "const circle = []; circle.push(circle); circle",
        ] {
            assert!(stringify_plain(&ctx.eval(code).unwrap(), 0).is_none(), "{code}");
        }
        assert!(!ctx.globals().contains_key("touched").unwrap());
    });
}

#[test]
fn a_copy_keeps_what_is_shared_and_only_plain_data() {
    with_context(|ctx| {
        ctx.globals().set("copy", Function::new(ctx.clone(), copy).unwrap()).unwrap();
        let code = "const shared = { get n() { return 1 }, f() {}, ['__proto__']: 2, toString: 3 }
            const [a, b, ...rest] = copy([shared, shared, new Map([[1, 2]]), () => 1, new Proxy([5], {})], 9, () => {})
            JSON.stringify([a === b, a === shared, a, rest])";
        assert_eq!(ctx.eval::<String, _>(code).unwrap(), r#"[true,false,{"n":1,"toString":3},[{},null,[5]]]"#);
    });
}

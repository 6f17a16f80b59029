//! JSON as JavaScript would write it, which has its own order of keys and spelling of numbers.

use rquickjs::context::intrinsic;
use rquickjs::{Context, Ctx, Runtime};

/// `JSON.stringify(JSON.parse(json))`.
pub(crate) fn restringify(json: &str) -> String {
    let again = |ctx: Ctx<'_>| ctx.json_stringify(ctx.json_parse(json).ok()?).ok()??.to_string().ok();
    let context = Runtime::new().and_then(|runtime| Context::custom::<intrinsic::Json>(&runtime));
    context.ok().and_then(|context| context.with(again)).unwrap_or_else(|| json.to_owned())
}

/// The same with U+FFFD for each lone surrogate, the only characters from `\ud800` up that JavaScript escapes.
pub(crate) fn restringify_well_formed(json: &str) -> String {
    let mend = |piece: &str| {
        let mut parts = piece.split("\\ud");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |mended, part| mended + "\u{FFFD}" + part.get(3..).unwrap_or_default())
    };
    restringify(json).split("\\\\").map(mend).collect::<Vec<_>>().join("\\\\")
}

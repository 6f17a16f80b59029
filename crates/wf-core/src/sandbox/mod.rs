//! The QuickJS world that a script runs in. It reaches nothing but the [`Host`] functions in `bindings`.

/// The default export of a module in `js/`.
macro_rules! module {
    ($ctx:expr, $name:literal) => {
        $crate::sandbox::load($ctx, include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bytecode")))?
    };
}

mod bindings;
mod events;
mod intl;
mod jsc;
mod meter;
#[cfg(test)]
mod tests;
mod values;

use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::{CaughtError, Context, Ctx, Function, Module, Runtime, Value, qjs};

use crate::scheduler::Host;
use crate::script::{HOOKS, Refusal, TOO_SLOW_TO_PARSE};
use crate::trace::{Ending, Site};
use crate::{Abort, Json, Limits, Overruns, Rules, Script};
use bindings::Shared;
use events::{Events, promise_waits};
use meter::{Meter, Metered};

/// The names of a script's globals. They are parameters as well, so that a child gets its own.
const GLOBALS: &str =
    "log, phase, console, budget, setTimeout, clearTimeout, agent, parallel, pipeline, workflow, args";
/// Stack traces name a script by this and its offset in the trace's list.
const FILE_PREFIX: &str = "wfx-script-";
/// Beyond the script's own stack, for the Rust code that the deepest call reaches.
const STACK_MARGIN: usize = 1 << 20;

/// Runs a script until it ends or nothing is left that could wake it.
pub(crate) fn run(
    host: &mut Host<'_>,
    script: &Script,
    args: Option<&Json>,
    limits: Limits,
    overruns: Option<&Overruns>,
) -> Ending {
    let _watch = limits.watchdog.map(|watchdog| watchdog.watch(limits.time));
    let allowance = match overruns {
        Some(overruns) => overruns.allowance(script.text(), args.map(Json::text), limits.time),
        None => (limits.time, Abort::Time(limits.time)),
    };
    let meter = Meter::start(limits, allowance, host.time_outside.clone());
    let stack = meter.limits.stack_bytes + STACK_MARGIN;
    let ending =
        stacker::maybe_grow(stack, stack, || Shared::lend(host, &meter, |shared| launch(shared, script, args)))
            .unwrap_or_else(|error| Ending::Aborted(Abort::Engine(error.to_string())));
    if let Ending::Threw { error, .. } = &ending {
        meter.note_thrown(error);
    }
    let Some(abort) = meter.abort() else { return ending };
    if let Some(overruns) = overruns {
        overruns.note(script.text(), args.map(Json::text), abort);
    }
    Ending::Aborted(abort.clone())
}

fn launch(shared: &Shared, script: &Script, args: Option<&Json>) -> rquickjs::Result<Ending> {
    let (rules, track_waits) = shared.with(|host| (host.setup.rules, host.setup.track_waits));
    let runtime = Runtime::new_with_alloc(Metered(shared.meter.clone()))?;
    // Collecting cycles at every 256 kB costs more than a small script does.
    runtime.set_gc_threshold(16 << 20);
    let meter = shared.meter.clone();
    runtime.set_interrupt_handler(Some(Box::new(move || meter.must_stop())));
    let waits = track_waits.then(|| promise_waits::watch(&runtime, shared));
    Ok(Context::full(&runtime)?.with(|ctx| {
        // SAFETY: the runtime is live. Its own setter would take more than 16 MB to mean no limit at all.
        unsafe {
            qjs::JS_SetMaxStackSize(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), shared.meter.limits.stack_bytes as _);
        }
        let ended = Events::with(shared, waits, |events| drive(&ctx, shared, events, &rules, script, args));
        ended.unwrap_or_else(|error| Ending::Aborted(Abort::Engine(caught(&ctx, shared, error).0)))
    }))
}

/// The message and the stack of an error that no code of the script saw.
fn caught(ctx: &Ctx<'_>, shared: &Shared, error: rquickjs::Error) -> (String, String) {
    let (message, stack) = match CaughtError::from_error(ctx, error) {
        CaughtError::Exception(thrown) => (thrown.message().unwrap_or_default(), thrown.stack().unwrap_or_default()),
        other => (other.to_string(), String::new()),
    };
    shared.meter.note_message(&message);
    (message, stack)
}

fn load<'js>(ctx: &Ctx<'js>, bytecode: &'static [u8]) -> rquickjs::Result<Function<'js>> {
    // SAFETY: build.rs wrote this bytecode with the same version of QuickJS.
    unsafe { Module::load(ctx.clone(), bytecode) }?.eval()?.0.get("default")
}

fn drive<'js>(
    ctx: &Ctx<'js>,
    shared: &Shared,
    events: &Rc<Events<'js>>,
    rules: &Rules,
    script: &Script,
    args: Option<&Json>,
) -> rquickjs::Result<Ending> {
    let body = match compile(ctx, shared, script, 0) {
        Ok(body) => body,
        Err(refusal) => return Ok(Ending::Refused(refusal)),
    };
    let rules = ctx.json_parse(serde_json::to_string(rules).expect("rules serialize"))?;
    let (host, event_loop) = (bindings::host_object(ctx, shared)?.into_value(), events.object(ctx)?.into_value());
    let boundary: Value = module!(ctx, "boundary").call((&host, &rules))?;
    let context: Value = module!(ctx, "context").call((&event_loop, &rules, &boundary))?;
    let fan_outs: Value = module!(ctx, "fan_out").call((&host, &rules, &event_loop, &boundary))?;
    let launch: Function = module!(ctx, "api").call((&host, &rules, &event_loop, &context, &boundary, &fan_outs))?;
    module!(ctx, "jsc").call::<_, ()>((&host, &rules))?;
    module!(ctx, "lockdown").call::<_, ()>((&rules,))?;

    launch.call::<_, ()>((body, args.map(|args| ctx.json_parse(args.text())).transpose()?))?;
    events.run(ctx)
}

const FEWEST_BRACES_TO_OVERFLOW: usize = 200;

/// Gives a function from a script's globals and hooks to its body.
fn compile<'js>(ctx: &Ctx<'js>, shared: &Shared, script: &Script, offset: usize) -> Result<Function<'js>, Refusal> {
    let rules = shared.with(|host| host.setup.rules);
    if script.is_too_slow_to_parse() {
        shared.meter.give_up(Abort::Unmodelled(TOO_SLOW_TO_PARSE.into()));
    }
    let code = format!("({{ {GLOBALS} }}, {HOOKS}) => async () => {{\n{}\n}}", script.launchable(&rules)?.body.code);
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (rules.strict_mode, Some(format!("{FILE_PREFIX}{offset}")));
    shared.meter.while_compiling(|| ctx.eval_with_options(code, options)).map_err(|error| {
        let (reason, stack) = caught(ctx, shared, error);
        // The script has parsed once already. QuickJS says this when its stack runs out at a name in nested objects.
        if reason == "invalid property name" && script.text().matches('{').count() > FEWEST_BRACES_TO_OVERFLOW {
            shared.meter.give_up(Abort::Stack(shared.meter.limits.stack_bytes));
        }
        let line =
            place_in(&stack).and_then(|(site, _)| script.text().split_inclusive('\n').nth(site.line as usize - 1));
        let start = line.map(|line| line.as_ptr() as usize - script.text().as_ptr() as usize);
        let span = start.zip(line).map(|(start, line)| start..start + line.trim_end().len());
        Refusal { reason: format!("SyntaxError: {reason}"), span }
    })
}

/// The innermost place in a script that a stack trace names: its line, and its column in the rewritten code.
fn place_in(stack: &str) -> Option<(Site, usize)> {
    let mut numbers = stack.split_once(FILE_PREFIX)?.1.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
    let mut next = || numbers.next()?.ok();
    // The line that opens the function comes before the script's first.
    let site = Site { script: next()? as usize, line: next()?.checked_sub(1).filter(|line| *line > 0)? };
    Some((site, next().unwrap_or(1) as usize))
}

/// A JavaScript string as keys hash it.
fn text_of(value: &Value<'_>) -> rquickjs::Result<String> {
    Ok(crate::Text::from_wtf8(value.get::<rquickjs::String<'_>>()?.to_cstring()?.as_bytes()).0)
}

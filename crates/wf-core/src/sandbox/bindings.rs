//! The `host` object through which the JavaScript in `js/` talks to the engine. Scripts never see it.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::rc::Rc;

use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, FromJs, Function, IntoJs, Object, Result, Value, qjs};

use super::meter::Meter;
use super::{compile, intl, jsc, place_in, text_of, values};
use crate::key::FanOutKind;
use crate::scheduler::{ChildRef, Host, Ticket};
use crate::trace::{Ending, LaneId, Site, Swallowed, Thrown};
use crate::{Abort, Millis};

/// About what the trace keeps for a log line, a lane or a fan-out, apart from text.
const ENTRY_BYTES: usize = 128;

/// The host, in the `'static` form that QuickJS callbacks need.
#[derive(Clone)]
pub(super) struct Shared {
    host: Rc<RefCell<Option<NonNull<Host<'static>>>>>,
    pub meter: Rc<Meter>,
}

impl Shared {
    pub fn lend<T>(host: &mut Host<'_>, meter: &Rc<Meter>, borrower: impl FnOnce(&Self) -> T) -> T {
        struct Revoke(Shared);

        impl Drop for Revoke {
            fn drop(&mut self) {
                self.0.host.take();
            }
        }

        let host = Rc::new(RefCell::new(Some(NonNull::from(host).cast())));
        let lent = Revoke(Self { host, meter: meter.clone() });
        borrower(&lent.0)
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut Host<'_>) -> T) -> T {
        let mut lent = self.host.borrow_mut();
        // SAFETY: the pointer is only here while `lend` holds the host's borrow, and the RefCell keeps uses apart.
        action(unsafe { lent.as_mut().expect("the sandbox ends before its host").as_mut() })
    }

    /// The same for a script's request, of which `kept_bytes` stay in the trace. Once wfx has given up, none is served.
    pub fn serve<T>(&self, ctx: &Ctx<'_>, kept_bytes: usize, action: impl FnOnce(&mut Host<'_>) -> T) -> Result<T> {
        self.meter.charge(kept_bytes);
        if self.meter.abort().is_some() { Err(stop(ctx)) } else { Ok(self.with(action)) }
    }
}

/// A string argument, which may hold lone surrogates.
pub(super) struct Lossy(pub String);

impl<'js> FromJs<'js> for Lossy {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        text_of(&value).map(Self)
    }
}

pub(super) fn site(script: usize, line: u32) -> Option<Site> {
    (line > 0).then_some(Site { script, line })
}

/// A script can write any stack, so the place that one names is checked.
fn site_in(host: &Host<'_>, stack: &Lossy) -> Option<Site> {
    place_in(&stack.0).map(|(site, _)| site).filter(|site| site.script < host.trace.scripts.len())
}

/// Ends the running code with an error that no `catch` or `finally` sees.
pub(super) fn stop(ctx: &Ctx<'_>) -> rquickjs::Error {
    Exception::from_message(ctx.clone(), "stopped").map_or_else(
        |error| error,
        |exception| {
            // SAFETY: both pointers are live for the call, which only sets a flag on the error.
            unsafe { qjs::JS_SetUncatchableError(ctx.as_raw().as_ptr(), exception.as_raw()) };
            exception.throw()
        },
    )
}

fn throw(ctx: &Ctx<'_>, thrown: Thrown) -> rquickjs::Error {
    List((thrown.name, thrown.message)).into_js(ctx).map_or_else(|error| error, |value| ctx.throw(value))
}

pub(super) fn host_object<'js>(ctx: &Ctx<'js>, shared: &Shared) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    macro_rules! bind {
        ($name:literal, $(keeps $bytes:expr,)? |$host:ident $(, $parameter:ident: $type:ty)*| $body:expr) => {{
            let shared = shared.clone();
            let function = move |ctx: Ctx<'js> $(, $parameter: $type)*| shared.serve(&ctx, 0 $(+ $bytes)?, |$host| $body);
            object.set($name, Function::new(ctx.clone(), function)?)?
        }};
    }

    object.set("budgetTotal", shared.with(|host| host.setup.budget).map(|total| total as f64))?;
    bind!("lineIn", |host, stack: Lossy| site_in(host, &stack).map_or(0, |site| site.line));
    bind!("spent", |host, stack: Lossy| host.read_budget(site_in(host, &stack)) as f64);
    bind!("log", keeps ENTRY_BYTES + line.0.len(), |host, line: Lossy| host.trace.logs.push(line.0));
    bind!("addOptions", keeps canonical.0.len(), |host, canonical: Lossy| host.add_options(&canonical.0));
    bind!("declareReads", keeps list.0.len(), |host, list: Lossy| host.declare_reads(&list.0));
    bind!("refusalAtCap", |host| host.refusal_at_cap().map(|thrown| List((thrown.name, thrown.message))));
    bind!("fork", keeps ENTRY_BYTES, |host, lane: usize, kind: String, script: usize, line: u32| {
        let kind = if kind == FanOutKind::Parallel.name() { FanOutKind::Parallel } else { FanOutKind::Pipeline };
        host.fork(LaneId(lane), kind, site(script, line))
    });
    bind!("openLanes", keeps count * ENTRY_BYTES, |host, fan_out: usize, count: usize| host.open_lanes(fan_out, count).0);
    bind!("join", |host, fan_out: usize| host.join(fan_out));
    bind!("nextTask", |host, ticket: u32| host.queue.soon(Ticket(ticket)));
    bind!("afterFileRead", |host, ticket: u32| host.queue.after_file_read(Ticket(ticket)));
    bind!("setTimer", |host, ticket: u32, delay: f64| host.set_timer(Ticket(ticket), Millis(delay as u64)));
    bind!("clearTimer", |host, ticket: f64| host.queue.clear_timer(Ticket(ticket as u32)));
    bind!("returned", |host, json: Option<Lossy>| host
        .end(Ending::Returned(json.and_then(|json| json.0.parse().ok()))));
    bind!("threw", |host, error: Lossy, stack: Lossy| host
        .end(Ending::Threw { error: error.0, site: site_in(host, &stack) }));
    let meter = shared.meter.clone();
    bind!("swallowed", keeps ENTRY_BYTES + error.0.len(), |host, lane: usize, error: Lossy, stack: Lossy| {
        meter.note_thrown(&error.0);
        let site = site_in(host, &stack);
        host.trace.swallowed.push(Swallowed { lane: LaneId(lane), error: error.0, site });
    });

    // This runs JavaScript, which may call back, so it must not hold the host meanwhile.
    let host = shared.clone();
    let load_child = move |ctx: Ctx<'js>, by_name: bool, reference: Lossy| {
        let reference = if by_name { ChildRef::Name(reference.0) } else { ChildRef::Path(reference.0) };
        let refuse = |reason: String| throw(&ctx, Thrown::error(format!("workflow({reference}): {reason}")));
        let (offset, script) = host.serve(&ctx, 0, |host| host.load_child(&reference))?.map_err(|reason| {
            if reference.may_be_elsewhere() {
                host.meter.give_up(Abort::Unmodelled(format!("the workflow {reference}, which is in no file here")));
            }
            refuse(reason)
        })?;
        let body = compile(&ctx, &host, &script, offset).map_err(|why| refuse(why.reason))?;
        Result::Ok(List((offset, script.meta().map(|meta| meta.name.clone()), body)))
    };
    object.set("loadChild", Function::new(ctx.clone(), load_child)?)?;

    bind!("reword", |host, message: Lossy, built_in: Lossy, stack: Lossy| {
        let (site, column) = place_in(&stack.0)?;
        let script = host.trace.scripts.get(site.script)?;
        let at = script.byte_behind(site.line, column)?;
        jsc::reword(&message.0, &jsc::Origin { built_in: &built_in.0, script, at, rules: &host.setup.rules })
    });
    object.set("copy", Function::new(ctx.clone(), values::copy)?)?;
    let stringify_plain = |value: Value<'js>, indent: usize| values::stringify_plain(&value, indent);
    object.set("stringifyPlain", Function::new(ctx.clone(), stringify_plain)?)?;
    object.set("jsonError", Function::new(ctx.clone(), |text: Lossy| jsc::json_error(&text.0))?)?;
    let sorted_order =
        |len: usize, before: Function<'js>| jsc::sorted_order(len, |later, earlier| before.call((later, earlier)));
    object.set("sortedOrder", Function::new(ctx.clone(), sorted_order)?)?;
    let meter = shared.meter.clone();
    let load_intl = move |ctx: Ctx<'js>| module!(&ctx, "intl").call::<_, Object>((intl::natives(&ctx, &meter)?,));
    object.set("loadIntl", Function::new(ctx.clone(), load_intl)?)?;

    Ok(object)
}

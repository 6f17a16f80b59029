//! The `host` object through which the JavaScript in `js/` talks to the engine. Scripts never see it.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::rc::Rc;

use rquickjs::convert::List;
use rquickjs::{Ctx, FromJs, Function, IntoJs, Object, Result, Value};

use super::promise_waits::PromiseWaits;
use super::{compile, site_in, text_of};
use crate::Millis;
use crate::engine::{ChildRef, Host, Request, Ticket};
use crate::key::FanOutKind;
use crate::trace::{Ending, LaneId, Site, Thrown};

/// The host, in the `'static` form that QuickJS callbacks need.
#[derive(Clone)]
pub(super) struct Shared(Rc<RefCell<Option<NonNull<Host<'static>>>>>);

impl Shared {
    pub fn lend<T>(host: &mut Host<'_>, borrower: impl FnOnce(&Self) -> T) -> T {
        struct Revoke(Shared);

        impl Drop for Revoke {
            fn drop(&mut self) {
                self.0.0.take();
            }
        }

        let lent = Revoke(Self(Rc::new(RefCell::new(Some(NonNull::from(host).cast())))));
        borrower(&lent.0)
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut Host<'_>) -> T) -> T {
        let mut lent = self.0.borrow_mut();
        // SAFETY: the pointer is only here while `lend` holds the host's borrow, and the RefCell keeps uses apart.
        action(unsafe { lent.as_mut().expect("the sandbox ends before its host").as_mut() })
    }
}

/// A string argument, which may hold lone surrogates.
struct Lossy(String);

impl<'js> FromJs<'js> for Lossy {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        text_of(&value).map(Self)
    }
}

fn site(script: usize, line: u32) -> Option<Site> {
    (line > 0).then_some(Site { script, line })
}

fn throw(ctx: &Ctx<'_>, thrown: Thrown) -> rquickjs::Error {
    List((thrown.name, thrown.message)).into_js(ctx).map_or_else(|error| error, |value| ctx.throw(value))
}

pub(super) fn host_object<'js>(ctx: &Ctx<'js>, shared: &Shared, waits: Option<PromiseWaits>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    macro_rules! bind {
        ($name:literal, |$host:ident $(, $parameter:ident: $type:ty)*| $body:expr) => {{
            let shared = shared.clone();
            object.set($name, Function::new(ctx.clone(), move |$($parameter: $type),*| shared.with(|$host| $body))?)?
        }};
    }

    object.set("budgetTotal", shared.with(|host| host.engine.budget).map(|total| total as f64))?;
    object.set("lineIn", Function::new(ctx.clone(), |stack: Lossy| site_in(&stack.0).map_or(0, |site| site.line))?)?;
    bind!("spent", |host, stack: Lossy| host.read_budget(site_in(&stack.0)) as f64);
    bind!("log", |host, line: Lossy| host.trace.logs.push(line.0));
    bind!("addOptions", |host, canonical: Lossy| host.add_options(&canonical.0));
    bind!("call", |host,
                   ticket: u32,
                   lane: usize,
                   prompt: Lossy,
                   options: usize,
                   label: Option<Lossy>,
                   phase: Option<Lossy>,
                   place: List<(usize, u32)>| {
        let (label, phase, List((script, line))) = (label.map(|text| text.0), phase.map(|text| text.0), place);
        let request = Request { lane: LaneId(lane), prompt: prompt.0, options, label, phase, site: site(script, line) };
        host.call(Ticket(ticket), request)
    });
    bind!("fork", |host, lane: usize, kind: String, script: usize, line: u32| {
        let kind = if kind == FanOutKind::Parallel.name() { FanOutKind::Parallel } else { FanOutKind::Pipeline };
        host.fork(LaneId(lane), kind, site(script, line))
    });
    bind!("openSlots", |host, fan_out: usize, count: usize| host.open_slots(fan_out, count).0);
    bind!("join", |host, fan_out: usize| host.join(fan_out));
    bind!("nextTask", |host, ticket: u32| host.queue.soon(Ticket(ticket)));
    bind!("afterFileRead", |host, ticket: u32| host.queue.after_file_read(Ticket(ticket)));
    bind!("setTimer", |host, ticket: u32, delay: f64| host.set_timer(Ticket(ticket), Millis(delay as u64)));
    bind!("clearTimer", |host, ticket: f64| host.queue.clear_timer(Ticket(ticket as u32)));
    bind!("returned", |host, json: Option<Lossy>| host
        .end(Ending::Returned(json.and_then(|json| json.0.parse().ok()))));
    bind!("threw", |host, error: Lossy, stack: Lossy| host
        .end(Ending::Threw { error: error.0, site: site_in(&stack.0) }));

    // These two run JavaScript, which may call back, so they must not hold the host meanwhile.
    let host = shared.clone();
    let collect = move |ctx: Ctx<'js>, ticket: u32| match host.with(|host| host.collect(Ticket(ticket))) {
        Ok(result) => ctx.json_parse(result.text()),
        Err(thrown) => Err(throw(&ctx, thrown)),
    };
    object.set("collect", Function::new(ctx.clone(), collect)?)?;

    let host = shared.clone();
    let load_child = move |ctx: Ctx<'js>, by_name: bool, reference: Lossy| {
        let reference = if by_name { ChildRef::Name(reference.0) } else { ChildRef::Path(reference.0) };
        let refuse = |reason: String| throw(&ctx, Thrown::error(format!("workflow({reference}): {reason}")));
        let (offset, script) = host.with(|host| host.load_child(&reference)).map_err(&refuse)?;
        let body =
            compile(&ctx, &script, offset, &host.with(|host| host.engine.rules)).map_err(|why| refuse(why.reason))?;
        Result::Ok(List((offset, script.meta().map(|meta| meta.name.clone()), body)))
    };
    object.set("loadChild", Function::new(ctx.clone(), load_child)?)?;

    waits.map_or(Ok(()), |waits| waits.bind(&object))?;
    Ok(object)
}

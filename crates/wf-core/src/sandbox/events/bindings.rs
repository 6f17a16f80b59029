//! The `events` object through which the JavaScript in `js/` uses the event loop.

use std::rc::Rc;

use rquickjs::function::Opt;
use rquickjs::{Ctx, Function, Object, Promise, Result, Value};

use super::{Action, AsyncContext, Events, Task, Then};
use crate::Text;
use crate::sandbox::bindings::{Lossy, site};
use crate::scheduler::{Request, Ticket, WaitsId};
use crate::trace::LaneId;

impl<'js> Events<'js> {
    pub fn object(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        let object = Object::new(ctx.clone())?;
        macro_rules! bind {
            ($name:literal, |$events:ident $(, $parameter:ident: $type:ty)*| $body:expr) => {{
                let $events = self.clone();
                object.set($name, Function::new(ctx.clone(), move |$($parameter: $type),*| $body)?)?
            }};
        }

        object.set("tracksWaits", self.promise_waits.is_some())?;
        bind!("lend", |events, helpers: Object<'js>| events.pending.borrow_mut().helpers = Some(helpers));

        bind!("lane", |events| events.lane.get().0);
        bind!("waits", |events| events.context().waits.0);
        bind!("alsoAfter", |events, more: usize| events.shared.with(|host| host.waits.also_after(WaitsId(more)).0));
        bind!("enter", |events, ctx: Ctx<'js>, lane: usize, waits: usize| {
            events.enter(&ctx, AsyncContext { lane: LaneId(lane), waits: WaitsId(waits) })
        });
        bind!("gather", |events, is_on: bool| {
            *events.gathering.borrow_mut() = is_on.then(|| Rc::new(events.context().waits.into()));
        });

        bind!("awaiting", |events, ctx: Ctx<'js>, value: Value<'js>| events.awaiting(&ctx, value));
        bind!("wrap", |events, ctx: Ctx<'js>, value: Value<'js>| events.wrap(&ctx, value));
        bind!("beforeReaction", |events, ctx: Ctx<'js>, promise: Value<'js>| events.before_reaction(&ctx, &promise));
        bind!("watchedSettled", |events, ctx: Ctx<'js>, ticket: u32| events.watched_settled(&ctx, Ticket(ticket)));
        bind!("follow", |events,
                         ctx: Ctx<'js>,
                         value: Value<'js>,
                         ticks: u8,
                         on_value: Function<'js>,
                         on_error: Function<'js>,
                         tag: Opt<u32>| {
            events.follow(&ctx, value, ticks, Then::Call { on_value, on_error, tag: tag.0.unwrap_or(0) })
        });
        bind!("afterTicks", |events, ctx: Ctx<'js>, ticks: u8, action: Function<'js>| {
            let then = Then::Call { on_value: action.clone(), on_error: action, tag: 0 };
            events.after_ticks(
                &ctx,
                ticks,
                events.context(),
                Action::React(then, Ok(Value::new_undefined(ctx.clone()))),
            )
        });

        bind!("defer", |events, action: Function<'js>| events.defer(Task::Call(action)).0);
        bind!("cancel", |events, ticket: u32| drop(events.pending.borrow_mut().tasks.remove(&Ticket(ticket))));

        bind!("newAnswer", |events, ctx: Ctx<'js>| events.new_answer(&ctx));
        bind!("fulfil", |events, ctx: Ctx<'js>, promise: Promise<'js>, value: Value<'js>| events.answer(
            &ctx,
            promise,
            Ok(value)
        ));
        bind!("reject", |events, ctx: Ctx<'js>, promise: Promise<'js>, error: Value<'js>| events.answer(
            &ctx,
            promise,
            Err(error)
        ));
        bind!("call", |events,
                       ctx: Ctx<'js>,
                       prompt: rquickjs::String<'js>,
                       options: usize,
                       label: Option<Lossy>,
                       phase: Option<Lossy>,
                       script: usize,
                       line: u32| {
            let prompt = prompt.to_cstring()?;
            let prompt = Text::well_formed(prompt.as_bytes());
            let (label, phase) = (label.map(|text| text.0), phase.map(|text| text.0));
            events.call(
                &ctx,
                Request { lane: events.lane.get(), prompt, options, label, phase, site: site(script, line) },
            )
        });
        Ok(object)
    }
}

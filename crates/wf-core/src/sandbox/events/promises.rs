//! The promises that wfx settles, and following any promise.

use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Promise, Result, Value};

use super::{Action, Answer, AsyncContext, Events, Settled, Then, Waiter, address};
use crate::rules::AwaitWrap;
use crate::scheduler::{Ticket, WaitsId};

impl<'js> Events<'js> {
    pub(super) fn new_answer(&self, ctx: &Ctx<'js>) -> Result<Promise<'js>> {
        let (promise, resolve, reject) = ctx.promise()?;
        let answer = Answer { resolve, reject, waiters: Vec::new(), has_reactions: false };
        self.pending.borrow_mut().answers.insert(address(&promise), answer);
        Ok(promise)
    }

    /// Settles one of the script API's promises, as late as the client does.
    pub(super) fn answer(&self, ctx: &Ctx<'js>, promise: Promise<'js>, settled: Settled<'js>) -> Result<()> {
        self.after_ticks(ctx, self.rules.answer_ticks, self.context(), Action::React(Then::Settle(promise), settled))
    }

    pub(super) fn settle(&self, ctx: &Ctx<'js>, promise: &Promise<'js>, settled: Settled<'js>) -> Result<()> {
        let Some(answer) = self.pending.borrow_mut().answers.remove(&address(promise)) else { return Ok(()) };
        let settled_by = self.context().waits;
        self.promise_waits.iter().for_each(|waits| waits.note_settled(promise));
        for waiter in answer.waiters {
            self.react(ctx, waiter, 1, settled_by, settled.clone())?;
        }
        match settled {
            Ok(value) => answer.resolve.call((value,)),
            Err(error) => answer.reject.call((error,)),
        }
    }

    /// Like `Promise.resolve(value).then(…)` with `ticks` more, in the present context.
    pub(super) fn follow(&self, ctx: &Ctx<'js>, value: Value<'js>, ticks: u8, then: Then<'js>) -> Result<()> {
        let waiter = Waiter { context: self.context(), gathered: self.gathering.borrow().clone(), ticks, then };
        if !value.is_object() {
            return self.react(ctx, waiter, 1, WaitsId::NOTHING, Ok(value));
        }
        let promise = self.resolved(ctx, value)?;
        if promise.state() != PromiseState::Pending {
            return self.react_to(ctx, &promise, waiter, 1);
        }
        let mut pending = self.pending.borrow_mut();
        if let Some(answer) = pending.answers.get_mut(&address(&promise)).filter(|answer| !answer.has_reactions) {
            answer.waiters.push(waiter);
            return Ok(());
        }
        let ticket = self.new_ticket();
        pending.watched.insert(ticket, (promise.clone(), waiter));
        drop(pending);
        self.helper("watch")?.call((promise, ticket.0))
    }

    /// From the real reaction of a waiter.
    pub(super) fn watched_settled(&self, ctx: &Ctx<'js>, ticket: Ticket) -> Result<()> {
        let watched = self.pending.borrow_mut().watched.remove(&ticket);
        watched.map_or(Ok(()), |(promise, waiter)| self.react_to(ctx, &promise, waiter, 0))
    }

    fn react_to(&self, ctx: &Ctx<'js>, promise: &Promise<'js>, waiter: Waiter<'js>, ticks: u8) -> Result<()> {
        let settled_by = self.promise_waits.as_ref().map_or(WaitsId::NOTHING, |waits| waits.of_settled(promise));
        let settled = promise.result().expect("it has settled").map_err(|_| ctx.catch());
        self.react(ctx, waiter, ticks, settled_by, settled)
    }

    fn react(
        &self,
        ctx: &Ctx<'js>,
        waiter: Waiter<'js>,
        ticks: u8,
        settled_by: WaitsId,
        settled: Settled<'js>,
    ) -> Result<()> {
        let own = waiter.gathered.as_ref().map_or(waiter.context.waits, |gathered| gathered.get());
        let waits = self.shared.with(|host| host.waits.union(own, settled_by));
        waiter.gathered.inspect(|gathered| gathered.set(waits));
        let context = AsyncContext { waits, ..waiter.context };
        self.after_ticks(ctx, ticks + waiter.ticks, context, Action::React(waiter.then, settled))
    }

    /// For a reaction that the script is about to add to `value`: has it run in the present context.
    pub(super) fn before_reaction(&self, ctx: &Ctx<'js>, value: &Value<'js>) -> Result<()> {
        self.follow(ctx, value.clone(), 0, Then::Restore)?;
        if value.is_promise()
            && let Some(answer) = self.pending.borrow_mut().answers.get_mut(&address(value))
        {
            answer.has_reactions = true;
        }
        Ok(())
    }

    /// What the client makes of the value of an `await`, or of a `return` in an async function.
    pub(super) fn wrap(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Value<'js>> {
        Ok(match (self.rules.await_wrap, value.as_promise()) {
            (AwaitWrap::None, _) => value,
            (AwaitWrap::Adopt, Some(source)) => {
                let promise = self.new_answer(ctx)?;
                self.after_ticks(ctx, 1, self.context(), Action::Adopt(promise.clone(), source.clone()))?;
                promise.into_value()
            }
            _ => self.resolved(ctx, value)?.into_value(),
        })
    }

    /// What to await in place of `value`.
    pub(super) fn awaiting(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Value<'js>> {
        let awaited = if value.is_object() { self.resolved(ctx, self.wrap(ctx, value)?)?.into_value() } else { value };
        self.before_reaction(ctx, &awaited)?;
        Ok(awaited)
    }

    /// `Promise.resolve(value)`.
    fn resolved(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Promise<'js>> {
        value.try_into_promise().or_else(|value| {
            // The `then` of an object that is no promise is called in a job of its own, which is about to be queued.
            if value.as_object().map_or(Ok(false), |object| object.contains_key("then"))? {
                self.after_ticks(ctx, 1, self.context(), Action::React(Then::Restore, Ok(value.clone())))?;
            }
            let (promise, resolve, _) = ctx.promise()?;
            resolve.call::<_, ()>((value,))?;
            Ok(promise)
        })
    }
}

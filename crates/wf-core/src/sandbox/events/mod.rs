//! The script's event loop, and its async context: the lane that running code belongs to and the calls it waited for.
//!
//! QuickJS has no async context. But reactions to one promise run back to back, so a reaction that restores the
//! context, added just before the script's own, restores it without changing any order that a script can see.
//!
//! The client's promises settle a set number of microtasks ("ticks") late, which decides the order of calls among
//! cached branches. Ticks are counted here rather than in JavaScript, where they would be most of a call's cost.

mod bindings;
mod jobs;
pub(super) mod promise_waits;
mod promises;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rquickjs::{Ctx, Function, Object, Promise, Result, Value, qjs};
use rustc_hash::FxHashMap;

use super::bindings::Shared;
use super::values;
use crate::Rules;
use crate::scheduler::{Request, Ticket, WaitsId};
use crate::trace::{Ending, LaneId};
use jobs::Job;
use promise_waits::PromiseWaits;

#[derive(Clone, Copy)]
struct AsyncContext {
    lane: LaneId,
    waits: WaitsId,
}

/// A promise's value, or its error.
type Settled<'js> = std::result::Result<Value<'js>, Value<'js>>;

/// A pending promise that wfx will settle.
struct Answer<'js> {
    resolve: Function<'js>,
    reject: Function<'js>,
    /// These come before every reaction that QuickJS holds for the promise.
    waiters: Vec<Waiter<'js>>,
    has_reactions: bool,
}

/// Waits for a promise as a reaction does.
struct Waiter<'js> {
    context: AsyncContext,
    /// Shared by the waiters of one `Promise.all`, whose result waits for every one of them.
    gathered: Option<Rc<Cell<WaitsId>>>,
    /// Beyond the one that any reaction takes.
    ticks: u8,
    then: Then<'js>,
}

enum Then<'js> {
    /// Only restores the context, for the job that comes next.
    Restore,
    Call {
        on_value: Function<'js>,
        on_error: Function<'js>,
        /// Passed on as the second argument.
        tag: u32,
    },
    Settle(Promise<'js>),
}

enum Action<'js> {
    React(Then<'js>, Settled<'js>),
    /// The first promise starts to follow the second.
    Adopt(Promise<'js>, Promise<'js>),
    /// Every job from here to the next such note was queued by code in this context.
    NoteWhoQueued,
}

struct Microtask<'js> {
    ticks: u8,
    context: AsyncContext,
    action: Action<'js>,
}

enum Task<'js> {
    Call(Function<'js>),
    /// Hands over the outcome of the call with this task's ticket.
    Deliver(Promise<'js>),
}

#[derive(Default)]
struct Pending<'js> {
    /// One for each place held in the job queue, in its order.
    microtasks: VecDeque<Microtask<'js>>,
    tasks: FxHashMap<Ticket, (AsyncContext, Task<'js>)>,
    /// By the promise's address. Its `resolve` keeps it alive.
    answers: FxHashMap<usize, Answer<'js>>,
    /// Waiters that wait through a real reaction.
    watched: FxHashMap<Ticket, (Promise<'js>, Waiter<'js>)>,
    /// What `js/context.js` lends: `watch` and `clientError`.
    helpers: Option<Object<'js>>,
}

pub(super) struct Events<'js> {
    shared: Shared,
    rules: Rules,
    promise_waits: Option<PromiseWaits>,
    lane: Cell<LaneId>,
    gathering: RefCell<Option<Rc<Cell<WaitsId>>>>,
    tickets: Cell<u32>,
    /// Never borrowed while JavaScript runs.
    pending: RefCell<Pending<'js>>,
}

fn address(promise: &Value<'_>) -> usize {
    // SAFETY: this only reads the value's pointer, and never follows it.
    unsafe { qjs::JS_VALUE_GET_PTR(promise.as_raw()) as usize }
}

impl<'js> Events<'js> {
    pub fn with<T>(shared: &Shared, promise_waits: Option<PromiseWaits>, action: impl FnOnce(&Rc<Self>) -> T) -> T {
        /// QuickJS cannot see values that Rust holds, so they must be let go before it ends.
        struct Release<'js>(Rc<Events<'js>>);

        impl Drop for Release<'_> {
            fn drop(&mut self) {
                self.0.pending.take();
            }
        }

        let events = Release(Rc::new(Self {
            shared: shared.clone(),
            rules: shared.with(|host| host.setup.rules),
            promise_waits,
            lane: Cell::default(),
            gathering: RefCell::default(),
            tickets: Cell::new(0),
            pending: RefCell::default(),
        }));
        action(&events.0)
    }

    /// Runs jobs and tasks until the script ends or nothing is left that could wake it.
    pub fn run(&self, ctx: &Ctx<'js>) -> Result<Ending> {
        loop {
            if let Some(abort) = self.shared.meter.abort() {
                return Ok(Ending::Aborted(abort.clone()));
            }
            match jobs::run_next(ctx)? {
                Some(Job::Script) => {}
                Some(Job::HeldPlace) => self.tick(ctx)?,
                None => match self.shared.with(|host| host.next_task()) {
                    Ok(ticket) => self.run_task(ctx, ticket)?,
                    Err(ending) => return Ok(ending),
                },
            }
        }
    }

    fn context(&self) -> AsyncContext {
        AsyncContext { lane: self.lane.get(), waits: self.shared.with(|host| host.waits.current) }
    }

    fn enter(&self, ctx: &Ctx<'js>, context: AsyncContext) -> Result<()> {
        self.lane.set(context.lane);
        if self.promise_waits.is_none() {
            return Ok(());
        }
        self.shared.with(|host| host.waits.current = context.waits);
        self.after_ticks(ctx, 1, context, Action::NoteWhoQueued)
    }

    fn new_ticket(&self) -> Ticket {
        self.tickets.update(|issued| issued.wrapping_add(1));
        Ticket(self.tickets.get())
    }

    fn helper(&self, name: &str) -> Result<Function<'js>> {
        self.pending.borrow().helpers.clone().expect("context.js has run").get(name)
    }

    fn after_ticks(&self, ctx: &Ctx<'js>, ticks: u8, context: AsyncContext, action: Action<'js>) -> Result<()> {
        if ticks == 0 {
            return self.perform(ctx, context, action);
        }
        jobs::hold_place(ctx)?;
        self.pending.borrow_mut().microtasks.push_back(Microtask { ticks, context, action });
        Ok(())
    }

    fn tick(&self, ctx: &Ctx<'js>) -> Result<()> {
        let Microtask { ticks, context, action } =
            self.pending.borrow_mut().microtasks.pop_front().expect("a microtask for each held place");
        // With nothing else to run, nothing can tell how many ticks go by.
        self.after_ticks(ctx, if jobs::any_pending(ctx) { ticks - 1 } else { 0 }, context, action)
    }

    fn perform(&self, ctx: &Ctx<'js>, context: AsyncContext, action: Action<'js>) -> Result<()> {
        if let (Action::NoteWhoQueued, Some(promise_waits)) = (&action, &self.promise_waits) {
            promise_waits.queued_by.set(context.waits);
            return Ok(());
        }
        self.enter(ctx, context)?;
        match action {
            Action::React(Then::Restore, _) | Action::NoteWhoQueued => Ok(()),
            Action::React(Then::Call { on_value, tag, .. }, Ok(value)) => on_value.call((value, tag)),
            Action::React(Then::Call { on_error, tag, .. }, Err(error)) => on_error.call((error, tag)),
            Action::React(Then::Settle(promise), settled) => self.settle(ctx, &promise, settled),
            Action::Adopt(promise, source) => self.follow(ctx, source.into_value(), 0, Then::Settle(promise)),
        }
    }

    /// Gives the ticket under which the host runs `task`, in the present context.
    fn defer(&self, task: Task<'js>) -> Ticket {
        let ticket = self.new_ticket();
        self.pending.borrow_mut().tasks.insert(ticket, (self.context(), task));
        ticket
    }

    fn run_task(&self, ctx: &Ctx<'js>, ticket: Ticket) -> Result<()> {
        let Some((context, task)) = self.pending.borrow_mut().tasks.remove(&ticket) else { return Ok(()) };
        self.enter(ctx, context)?;
        match task {
            Task::Call(action) => action.call(()),
            Task::Deliver(promise) => {
                let settled = match self.shared.with(|host| host.collect(ticket)) {
                    Ok(result) => Ok(values::parse(ctx, result.text())?),
                    Err(thrown) => Err(self.helper("clientError")?.call((thrown.name, thrown.message))?),
                };
                self.answer(ctx, promise, settled)
            }
        }
    }

    /// `agent()`.
    fn call(&self, ctx: &Ctx<'js>, request: Request<'_>) -> Result<Promise<'js>> {
        let (caller, promise) = (self.context(), self.new_answer(ctx)?);
        let ticket = self.defer(Task::Deliver(promise.clone()));
        if self.shared.serve(ctx, request.kept_bytes(), |host| host.call(ticket, request))? {
            self.run_task(ctx, ticket)?;
            // The caller has not waited for the result yet.
            self.enter(ctx, caller)?;
        }
        Ok(promise)
    }
}

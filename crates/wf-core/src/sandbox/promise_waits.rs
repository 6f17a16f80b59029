//! Remembers, for each settled promise, what the code that settled it had waited for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rquickjs::promise::PromiseHookType;
use rquickjs::{Function, Object, Result, Runtime, Value, qjs};
use rustc_hash::FxHashMap;

use super::bindings::Shared;
use crate::engine::WaitsId;

#[derive(Clone)]
pub(super) struct PromiseWaits {
    host: Shared,
    by_address: Rc<RefCell<FxHashMap<usize, WaitsId>>>,
    /// Of the code that queued the job that is running.
    queued_by: Rc<Cell<WaitsId>>,
}

fn address(promise: &Value<'_>) -> usize {
    // SAFETY: this only reads the value's pointer, and never follows it.
    unsafe { qjs::JS_VALUE_GET_PTR(promise.as_raw()) as usize }
}

pub(super) fn watch(runtime: &Runtime, host: &Shared) -> PromiseWaits {
    let waits =
        PromiseWaits { host: host.clone(), by_address: Rc::default(), queued_by: Rc::new(WaitsId::NOTHING.into()) };
    let (watcher, tracker) = (waits.clone(), waits.clone());
    runtime.set_promise_hook(Some(Box::new(move |_, event, promise, _| match event {
        // The address may have belonged to a promise that is gone.
        PromiseHookType::Init => drop(watcher.by_address.borrow_mut().remove(&address(&promise))),
        PromiseHookType::Resolve => watcher.note_settled(&promise),
        // A promise is about to adopt another, which it does on behalf of the code that resolved it.
        PromiseHookType::Before => watcher.host.with(|host| host.waits.current = watcher.queued_by.get()),
        PromiseHookType::After => {}
    })));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, promise, _, is_handled| {
        if !is_handled {
            tracker.note_settled(&promise);
        }
    })));
    waits
}

impl PromiseWaits {
    fn note_settled(&self, promise: &Value<'_>) {
        self.by_address.borrow_mut().insert(address(promise), self.host.with(|host| host.waits.current));
    }

    fn resume_after(&self, saved: WaitsId, source: &Value<'_>) -> WaitsId {
        // QuickJS does not report the rejection of a promise that has reactions, but the rejecting code queued them.
        let settled_by = |_| *self.by_address.borrow_mut().entry(address(source)).or_insert(self.queued_by.get());
        let more = source.as_promise().map_or(WaitsId::NOTHING, settled_by);
        self.host.with(|host| {
            host.waits.current = saved;
            host.waits.also_after(more)
        })
    }

    pub fn bind<'js>(self, object: &Object<'js>) -> Result<()> {
        let ctx = object.ctx();
        let [waits, also, resume, note, jobs] = [(); 5].map(|()| self.clone());
        let also_after = move |more: usize| also.host.with(|host| host.waits.also_after(WaitsId(more)).0);
        let resume_after = move |saved: usize, source: Value<'js>| resume.resume_after(WaitsId(saved), &source).0;
        object.set("waits", Function::new(ctx.clone(), move || waits.host.with(|host| host.waits.current.0))?)?;
        object.set("alsoAfter", Function::new(ctx.clone(), also_after)?)?;
        object.set("jobsQueuedBy", Function::new(ctx.clone(), move |id: usize| jobs.queued_by.set(WaitsId(id)))?)?;
        object.set("resumeAfter", Function::new(ctx.clone(), resume_after)?)?;
        object.set("noteSettled", Function::new(ctx.clone(), move |promise: Value<'js>| note.note_settled(&promise))?)
    }
}

//! Remembers, for each settled promise, what the code that settled it had waited for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rquickjs::promise::PromiseHookType;
use rquickjs::{Runtime, Value};
use rustc_hash::FxHashMap;

use super::address;
use crate::sandbox::bindings::Shared;
use crate::scheduler::WaitsId;

#[derive(Clone)]
pub struct PromiseWaits {
    host: Shared,
    by_address: Rc<RefCell<FxHashMap<usize, WaitsId>>>,
    /// Of the code that queued the job that is running.
    pub queued_by: Rc<Cell<WaitsId>>,
}

pub fn watch(runtime: &Runtime, host: &Shared) -> PromiseWaits {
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
    pub fn note_settled(&self, promise: &Value<'_>) {
        self.by_address.borrow_mut().insert(address(promise), self.host.with(|host| host.waits.current));
    }

    pub fn of_settled(&self, promise: &Value<'_>) -> WaitsId {
        // QuickJS does not report the rejection of a promise that has reactions, but the rejecting code queued them.
        *self.by_address.borrow_mut().entry(address(promise)).or_insert(self.queued_by.get())
    }
}

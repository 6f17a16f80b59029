//! Remembers, for each settled promise, what the code that settled it had waited for.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::promise::{PromiseHookType, PromiseState};
use rquickjs::{Function, Object, Result, Runtime, Value, qjs};
use rustc_hash::FxHashMap;

use super::bindings::Shared;
use crate::engine::WaitsId;

#[derive(Clone)]
pub(super) struct PromiseWaits {
    host: Shared,
    by_address: Rc<RefCell<FxHashMap<usize, WaitsId>>>,
}

fn address(promise: &Value<'_>) -> usize {
    // SAFETY: this only reads the value's pointer, and never follows it.
    unsafe { qjs::JS_VALUE_GET_PTR(promise.as_raw()) as usize }
}

pub(super) fn watch(runtime: &Runtime, host: &Shared) -> PromiseWaits {
    let waits = PromiseWaits { host: host.clone(), by_address: Rc::default() };
    let watcher = waits.clone();
    runtime.set_promise_hook(Some(Box::new(move |_, event, promise, _| match event {
        // The address may have belonged to a promise that is gone.
        PromiseHookType::Init => drop(watcher.by_address.borrow_mut().remove(&address(&promise))),
        PromiseHookType::Resolve => watcher.note_settled(&promise),
        PromiseHookType::Before | PromiseHookType::After => {}
    })));
    waits
}

impl PromiseWaits {
    fn note_settled(&self, promise: &Value<'_>) {
        self.by_address.borrow_mut().insert(address(promise), self.host.with(|host| host.waits.current));
    }

    fn resume_after(&self, saved: WaitsId, source: &Value<'_>) -> WaitsId {
        let promise = source.as_promise();
        let noted = promise.and_then(|_| self.by_address.borrow().get(&address(source)).copied());
        let is_rejected = promise.is_some_and(|promise| promise.state() == PromiseState::Rejected);
        self.host.with(|host| {
            // QuickJS does not say who rejected a promise, so that counts as waiting for all that has ended.
            let more = noted.unwrap_or(if is_rejected { host.waits.all_ended } else { WaitsId::NOTHING });
            host.waits.current = saved;
            host.waits.also_after(more)
        })
    }

    pub fn bind<'js>(self, object: &Object<'js>) -> Result<()> {
        let ctx = object.ctx();
        let [waits, also, resume, note] = [(); 4].map(|()| self.clone());
        let also_after = move |more: usize| also.host.with(|host| host.waits.also_after(WaitsId(more)).0);
        let resume_after = move |saved: usize, source: Value<'js>| resume.resume_after(WaitsId(saved), &source).0;
        object.set("waits", Function::new(ctx.clone(), move || waits.host.with(|host| host.waits.current.0))?)?;
        object.set("alsoAfter", Function::new(ctx.clone(), also_after)?)?;
        object.set("resumeAfter", Function::new(ctx.clone(), resume_after)?)?;
        object.set("noteSettled", Function::new(ctx.clone(), move |promise: Value<'js>| note.note_settled(&promise))?)
    }
}

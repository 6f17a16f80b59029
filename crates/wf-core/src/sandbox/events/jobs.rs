//! QuickJS's job queue, in which wfx holds places for work of its own.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;

use rquickjs::{Ctx, Error, Result, qjs};

pub(super) enum Job {
    /// One of the script's, which has now run.
    Script,
    /// A place that was held with [`hold_place`].
    HeldPlace,
}

thread_local! {
    static REACHED_HELD_PLACE: Cell<bool> = const { Cell::new(false) };
}

extern "C" fn note_place(_: *mut qjs::JSContext, _: c_int, _: *mut qjs::JSValue) -> qjs::JSValue {
    REACHED_HELD_PLACE.set(true);
    qjs::JS_UNDEFINED
}

pub(super) fn hold_place(ctx: &Ctx<'_>) -> Result<()> {
    // SAFETY: the context is live, and the job has no arguments to read.
    let status = unsafe { qjs::JS_EnqueueJob(ctx.as_raw().as_ptr(), Some(note_place), 0, ptr::null_mut()) };
    if status < 0 { Err(Error::Exception) } else { Ok(()) }
}

pub(super) fn any_pending(ctx: &Ctx<'_>) -> bool {
    // SAFETY: the context, and so its runtime, is live.
    unsafe { qjs::JS_IsJobPending(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) }
}

/// `None` if the queue is empty.
pub(super) fn run_next(ctx: &Ctx<'_>) -> Result<Option<Job>> {
    // SAFETY: the runtime is live and this thread holds it. The context that the call writes out is only borrowed.
    match unsafe { qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), &mut ptr::null_mut()) } {
        0 => Ok(None),
        1 => Ok(Some(if REACHED_HELD_PLACE.take() { Job::HeldPlace } else { Job::Script })),
        _ => Err(Error::Exception),
    }
}

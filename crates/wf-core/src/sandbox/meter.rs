//! Measures the time and memory that a run uses, and stops it at its limits.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use rquickjs::allocator::{Allocator, RustAllocator};

use crate::{Abort, Limits};

pub(super) struct Meter {
    pub limits: Limits,
    /// The processor time that this run gets, and why it is stopped after that.
    allowance: (Duration, Abort),
    started: Instant,
    cpu_started: ThreadTime,
    /// Spent waiting for answers, which may take a replay of another launch.
    time_outside: Rc<Cell<Duration>>,
    bytes: Cell<usize>,
    abort: OnceCell<Abort>,
    is_compiling: Cell<bool>,
}

impl Meter {
    pub fn start(mut limits: Limits, allowance: (Duration, Abort), time_outside: Rc<Cell<Duration>>) -> Rc<Self> {
        limits.stack_bytes = limits.stack_bytes.clamp(*Limits::STACK_BYTES.start(), *Limits::STACK_BYTES.end());
        Rc::new(Self {
            allowance,
            time_outside,
            cpu_started: ThreadTime::now(),
            limits,
            started: Instant::now(),
            bytes: Cell::new(0),
            abort: OnceCell::new(),
            is_compiling: Cell::new(false),
        })
    }

    pub fn abort(&self) -> Option<&Abort> {
        self.abort.get()
    }

    /// The first reason stands.
    pub fn give_up(&self, abort: Abort) {
        self.abort.get_or_init(|| abort);
    }

    /// Gives up if QuickJS's message is about a limit of its own, which the client's engine does not share.
    pub fn note_message(&self, message: &str) {
        match message {
            "Maximum call stack size exceeded" | "stack overflow" => {
                self.give_up(Abort::Stack(self.limits.stack_bytes))
            }
            "string too long" => self.give_up(Abort::Memory(self.limits.memory_bytes)),
            _ => {}
        }
    }

    /// The same for a thrown value as text. A plain `Error` is the script's own, whatever it says.
    pub fn note_thrown(&self, error: &str) {
        if let Some(("RangeError" | "SyntaxError" | "InternalError", message)) = error.split_once(": ") {
            self.note_message(message);
        }
    }

    pub fn must_stop(&self) -> bool {
        let (allowed, reason) = &self.allowance;
        let allowed = allowed.saturating_add(self.time_outside.get());
        // The processor's clock costs a system call, and is never ahead of the wall clock.
        if self.started.elapsed() > allowed && self.cpu_started.elapsed() > allowed {
            self.give_up(reason.clone());
        }
        self.abort().is_some()
    }

    /// Counts memory that is kept outside the engine until the run ends.
    pub fn charge(&self, bytes: usize) {
        self.admits(bytes);
        self.bytes.update(|used| used + bytes);
    }

    /// QuickJS's compiler crashes if it is refused memory. The size of a script bounds what it asks for.
    pub fn while_compiling<T>(&self, compile: impl FnOnce() -> T) -> T {
        self.is_compiling.set(true);
        let compiled = compile();
        self.is_compiling.set(false);
        compiled
    }

    /// Past the limit, small requests are still met, so that the engine can unwind.
    fn admits(&self, bytes: usize) -> bool {
        const SMALL: usize = 64 << 10;
        let (wanted, limit) = (self.bytes.get().saturating_add(bytes), self.limits.memory_bytes);
        if wanted > limit {
            self.give_up(Abort::Memory(limit));
        }
        if self.is_compiling.get() {
            true
        } else if bytes <= SMALL {
            wanted / 2 <= limit.max(1 << 20)
        } else {
            // The engine looks at the clock only every 10,000 steps, and steps this large are slow.
            !self.must_stop()
        }
    }
}

/// The engine's own limit would give an error that a script can catch and carry on from.
pub(super) struct Metered(pub Rc<Meter>);

impl Metered {
    fn counted(&self, block: *mut u8, replaces: usize) -> *mut u8 {
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just made this block.
            self.0.bytes.update(|used| used + unsafe { Self::usable_size(block) } - replaces);
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it; a refusal is a null pointer.
unsafe impl Allocator for Metered {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if self.0.admits(size) { self.counted(RustAllocator.alloc(size), 0) } else { std::ptr::null_mut() }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let is_admitted = self.0.admits(count.saturating_mul(size));
        if is_admitted { self.counted(RustAllocator.calloc(count, size), 0) } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe {
            self.0.bytes.update(|used| used - Self::usable_size(block));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        unsafe {
            let before = if block.is_null() { 0 } else { Self::usable_size(block) };
            let is_admitted = size <= before || self.0.admits(size - before);
            if is_admitted { self.counted(RustAllocator.realloc(block, size), before) } else { std::ptr::null_mut() }
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}

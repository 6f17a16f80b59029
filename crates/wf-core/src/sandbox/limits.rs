//! What a script may use, and the watchdog that stops it beyond that.

use std::cell::{Cell, OnceCell};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::allocator::{Allocator, RustAllocator};

use super::overruns;

/// What one run of a script may use before wfx gives up on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Real time; a script's timers are virtual and cost none.
    ///
    /// Once a workflow has run out of time or memory, its next runs under the same limits get a tenth of this, or less.
    pub time: Duration,
    /// The script's own values, and the prompts and logs that it hands over.
    pub memory_bytes: usize,
    /// For calls, source and values that nest. It is brought within [`Limits::STACK_BYTES`].
    pub stack_bytes: usize,
}

impl Limits {
    /// Each run reserves its whole stack, and a system may refuse a larger one.
    pub const STACK_BYTES: RangeInclusive<usize> = 1 << 20..=256 << 20;
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(5), memory_bytes: 512 << 20, stack_bytes: 6 << 20 }
    }
}

/// Why wfx gave up on a script. The script cannot catch any of these but `Stack`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Abort {
    #[error("the script was still running after {0:?}")]
    Time(Duration),
    #[error("the script needs more than {} MB of memory", .0 >> 20)]
    Memory(usize),
    /// Unless the script catches it. The client's stack is not the same size, so wfx cannot say that it would throw too.
    #[error("the script recurses without end, or its calls, source or values nest too deep for {} MB of stack", .0 >> 20)]
    Stack(usize),
    /// The client would go on, with a value that wfx cannot vouch for.
    #[error("wfx does not model {0}")]
    Unmodelled(String),
    #[error("the JavaScript engine failed: {0}")]
    Engine(String),
}

pub(super) struct Watchdog {
    /// Its `meta.name`.
    workflow: String,
    pub limits: Limits,
    started: Instant,
    bytes: Cell<usize>,
    abort: OnceCell<Abort>,
    is_compiling: Cell<bool>,
}

impl Watchdog {
    pub fn start(workflow: &str, mut limits: Limits) -> Rc<Self> {
        limits.stack_bytes = limits.stack_bytes.clamp(*Limits::STACK_BYTES.start(), *Limits::STACK_BYTES.end());
        Rc::new(Self {
            workflow: workflow.into(),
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
        if let Some(abort) = overruns::verdict(&self.workflow, self.limits, self.started) {
            self.give_up(abort);
        }
        self.abort().is_some()
    }

    /// For a run that is over.
    pub fn finish(&self) -> Option<Abort> {
        self.abort().inspect(|abort| overruns::note(&self.workflow, self.limits, abort)).cloned()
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
pub(super) struct Metered(pub Rc<Watchdog>);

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

//! Which thread may run Tandem's code now.
//!
//! The main thread takes the turn for each outermost call. Another thread may visit in between.

use std::cell::Cell;
use std::ptr::from_ref;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use godot::sys;

/// The main thread may be in a script that Tandem called, and waiting for the visitor.
const PATIENCE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_micros(50);

thread_local! {
    /// How many calls hold the turn on this thread. Its address names the thread.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
/// Counts takings and returns, so it is odd while the turn is taken.
static TURN: AtomicU64 = AtomicU64::new(0);
/// The taking that a visitor last gave up on. No other waits for the same one.
static GIVEN_UP: AtomicU64 = AtomicU64::new(0);
static POSTPONED: Mutex<Vec<Postponed>> = Mutex::new(Vec::new());
/// Whether another thread may be in the middle of freeing an object that the main one knows.
static FREEING: AtomicBool = AtomicBool::new(false);

struct Postponed {
    object: sys::GDObjectInstanceID,
    clean_up: Box<dyn FnOnce()>,
}

// SAFETY: what it holds came from the main thread, and is touched only there.
unsafe impl Send for Postponed {}

/// The right to run, until it is dropped.
pub struct Turn(*const Cell<u32>);

pub fn this_thread() -> usize {
    DEPTH.with(|depth| from_ref(depth).addr())
}

/// On Android the main loop runs on another thread than the one that loads the library.
pub fn adopt_main_thread() {
    MAIN_THREAD.store(this_thread(), Relaxed);
}

pub fn is_main_thread() -> bool {
    this_thread() == MAIN_THREAD.load(Relaxed)
}

/// Whether the running method was called by a script that Tandem called in its turn.
pub fn is_nested() -> bool {
    DEPTH.get() > 1
}

#[inline]
fn try_take() -> bool {
    TURN.fetch_or(1, Acquire) & 1 == 0
}

impl Turn {
    /// `None` on any other thread.
    #[inline]
    pub fn on_main_thread() -> Option<Self> {
        DEPTH.with(|depth| {
            if from_ref(depth).addr() != MAIN_THREAD.load(Relaxed) {
                return None;
            }
            if depth.get() == 0 {
                while !try_take() {
                    std::thread::yield_now();
                }
                if FREEING.load(Relaxed) {
                    await_freeing();
                }
            }
            Some(Self::count(depth))
        })
    }

    /// For any other thread. `None` if the main thread keeps the turn for too long.
    pub fn visit() -> Option<Self> {
        let (mut taking, mut since) = (0, Instant::now());
        while DEPTH.get() == 0 && !try_take() {
            let now = TURN.load(Relaxed) | 1;
            if now != taking {
                (taking, since) = (now, Instant::now());
            }
            if since.elapsed() > PATIENCE || GIVEN_UP.load(Relaxed) == taking {
                GIVEN_UP.store(taking, Relaxed);
                return None;
            }
            std::thread::sleep(RETRY);
        }
        Some(DEPTH.with(Self::count))
    }

    #[inline]
    fn count(depth: &Cell<u32>) -> Self {
        depth.set(depth.get() + 1);
        Self(depth)
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a `Turn` stays on the thread whose variable this is.
        let depth = unsafe { &*self.0 };
        depth.set(depth.get() - 1);
        if depth.get() == 0 {
            TURN.store(TURN.load(Relaxed) + 1, Release);
        }
    }
}

fn postponed() -> MutexGuard<'static, Vec<Postponed>> {
    POSTPONED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Leaves the clean-up after `object`, which this thread is freeing, to the main thread.
pub fn postpone(object: sys::GDObjectInstanceID, clean_up: impl FnOnce() + 'static) {
    // The main thread may have just found the object alive, and be about to use it.
    let _turn = Turn::visit();
    let mut postponed = postponed();
    postponed.push(Postponed { object, clean_up: Box::new(clean_up) });
    FREEING.store(true, Relaxed);
}

/// An object passes for alive until the last moment of its destructor.
#[cold]
fn await_freeing() {
    let objects: Vec<_> = {
        let postponed = postponed();
        FREEING.store(false, Relaxed);
        postponed.iter().map(|postponed| postponed.object).collect()
    };
    let start = Instant::now();
    for object in objects {
        // SAFETY: the engine looks up any number.
        while unsafe { !(super::engine().object_get_instance_from_id)(object).is_null() }
            && start.elapsed() < PATIENCE
        {
            std::thread::yield_now();
        }
    }
}

/// Call it on the main thread, from outside any script.
pub fn run_postponed() {
    if let Some(_turn) = Turn::on_main_thread() {
        let postponed = std::mem::take(&mut *postponed());
        postponed.into_iter().for_each(|postponed| (postponed.clean_up)());
    }
}

//! Which thread may run Tandem's code now.
//!
//! All that the main thread knows of is under one lock, the *turn*. The main thread takes it for
//! each call, and another thread may have it in between.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use godot::global::godot_warn;
use godot::sys;
use parking_lot::lock_api::GetThreadId;
use parking_lot::{Mutex, RawThreadId, ReentrantMutex, ReentrantMutexGuard};

/// The main thread may be in a script that Tandem called, and waiting for the other thread.
const PATIENCE: Duration = Duration::from_secs(1);

/// How many calls hold the turn, one inside the other.
static TURN: ReentrantMutex<Cell<u32>> = ReentrantMutex::new(Cell::new(0));
/// A call has waited in vain for the turn's present holder, so no other need try.
static OVERDUE: AtomicBool = AtomicBool::new(false);
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
static POSTPONED: Mutex<Vec<CleanUp>> = Mutex::new(Vec::new());

struct CleanUp(Box<dyn FnOnce()>);

// SAFETY: what it holds came from the main thread, and is touched only there.
unsafe impl Send for CleanUp {}

/// The right to run, until it is dropped.
pub struct Turn(ReentrantMutexGuard<'static, Cell<u32>>);

/// On Android the main loop runs on another thread than the one that loads the library.
pub fn adopt_main_thread() {
    MAIN_THREAD.store(RawThreadId.nonzero_thread_id().get(), Relaxed);
}

#[inline]
pub fn is_main_thread() -> bool {
    RawThreadId.nonzero_thread_id().get() == MAIN_THREAD.load(Relaxed)
}

/// Whether the running method was called by a script that Tandem called in its turn.
pub fn is_nested() -> bool {
    TURN.lock().get() > 1
}

impl Turn {
    #[inline]
    fn new(depth: ReentrantMutexGuard<'static, Cell<u32>>) -> Self {
        depth.set(depth.get() + 1);
        Self(depth)
    }

    #[inline]
    pub fn take() -> Self {
        Self::new(TURN.lock())
    }

    /// `None` on any other thread.
    #[inline]
    pub fn on_main_thread() -> Option<Self> {
        is_main_thread().then(Self::take)
    }

    /// For a call that can be refused. `None` if the main thread keeps the turn for too long.
    pub fn try_take() -> Option<Self> {
        let depth =
            if OVERDUE.load(Relaxed) { TURN.try_lock() } else { TURN.try_lock_for(PATIENCE) };
        OVERDUE.store(depth.is_none(), Relaxed);
        depth.map(Self::new)
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
        if self.0.get() == 0 {
            OVERDUE.store(false, Relaxed);
        }
    }
}

/// Keeps the turn until `object`, which this thread has begun to destroy, is gone. So the main
/// thread finds it either whole or freed. It cannot be refused, and waits as long as it takes.
pub unsafe fn hold_until_destroyed(object: sys::GDExtensionObjectPtr, class: &str) {
    unsafe extern "C" fn hold(_token: *mut c_void, _object: *mut c_void) -> *mut c_void {
        Box::into_raw(Box::new(Turn::take())).cast()
    }
    unsafe extern "C" fn release(_token: *mut c_void, _object: *mut c_void, turn: *mut c_void) {
        drop(Box::from_raw(turn.cast::<Turn>()));
    }

    // Not left to `hold`, which runs under a lock of the object's that the main thread may need.
    let _turn = Turn::try_take().unwrap_or_else(|| {
        godot_warn!(
            "A thread is waiting to free a {class}, which it cannot while Tandem calls a script on \
             the main thread. If that script waits for the thread, move it to call_deferred()."
        );
        Turn::take()
    });
    // An object's bindings are freed last of all, when its id is no longer valid.
    let binding = sys::GDExtensionInstanceBindingCallbacks {
        create_callback: Some(hold),
        free_callback: Some(release),
        reference_callback: None,
    };
    let token = (&raw const TURN).cast_mut().cast();
    (super::engine().object_get_instance_binding)(object, token, &binding);
}

/// Leaves to the main thread what only it may drop.
pub fn postpone(clean_up: impl FnOnce() + 'static) {
    POSTPONED.lock().push(CleanUp(Box::new(clean_up)));
}

/// Call it on the main thread, from outside any script.
pub fn run_postponed() {
    let _turn = Turn::take();
    let postponed = std::mem::take(&mut *POSTPONED.lock());
    for CleanUp(clean_up) in postponed {
        clean_up();
    }
}

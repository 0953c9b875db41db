//! Measures how much memory a piece of code asks for, and marks what it has not written yet.
//! libFuzzer does those only with sanitizers, which plain tests do not have.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

/// Fills the start of every large allocation.
static UNWRITTEN: [[u8; 8]; 512] = [*b"\x9d\x17\xe2k\xb0\x3c\xc9\x84"; 512];

struct Meter;

#[global_allocator]
static METER: Meter = Meter;

fn count(change: isize) {
    let (held, most) = HELD.get();
    HELD.set((held + change, most.max(held + change)));
}

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        let (pointer, mark) = (unsafe { System.alloc(layout) }, UNWRITTEN.as_flattened());
        if layout.size() >= 256 && !pointer.is_null() {
            // SAFETY: no more is written than was allocated.
            unsafe { pointer.copy_from(mark.as_ptr(), layout.size().min(mark.len())) };
        }
        pointer
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What `work` returns, and the most bytes that it held at once.
pub fn peak<T>(work: impl FnOnce() -> T) -> (T, usize) {
    HELD.set((0, 0));
    (work(), HELD.get().1 as usize)
}

pub fn holds_unwritten(bytes: &[u8]) -> bool {
    bytes.array_windows().any(|window| *window == UNWRITTEN[0])
}

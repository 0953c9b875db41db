//! Lets a dedicated server say goodbye when the system asks it to stop. Godot itself leaves
//! SIGTERM and SIGINT to end the process on the spot.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static REQUESTED: AtomicBool = AtomicBool::new(false);
static WATCHES: AtomicUsize = AtomicUsize::new(0);

/// While one exists, the first signal only sets a flag. A second ends even a hung process.
pub(super) struct Watch(());

impl Watch {
    pub fn new() -> Self {
        if WATCHES.fetch_add(1, Relaxed) == 0 {
            catch_signals(true);
        }
        Self(())
    }

    pub fn is_requested(&self) -> bool {
        REQUESTED.load(Relaxed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if WATCHES.fetch_sub(1, Relaxed) == 1 {
            catch_signals(false);
        }
    }
}

/// Leaves alone a signal that something else handles or ignores.
#[cfg(unix)]
fn catch_signals(catch: bool) {
    extern "C" fn note(_signal: libc::c_int) {
        REQUESTED.store(true, Relaxed);
    }

    let ours = note as extern "C" fn(libc::c_int) as libc::sighandler_t;
    let (from, to) = if catch { (libc::SIG_DFL, ours) } else { (ours, libc::SIG_DFL) };
    for signal in [libc::SIGTERM, libc::SIGINT] {
        // SAFETY: zero is a valid `sigaction`, and the handler only stores to an atomic.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == from {
                action.sa_sigaction = to;
                action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

#[cfg(not(unix))]
fn catch_signals(_catch: bool) {}

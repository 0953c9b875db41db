//! Lets a dedicated server say goodbye when the system asks it to stop. Godot itself leaves
//! SIGTERM and SIGINT to end the process on the spot.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use godot::global::godot_error;
use signal_hook::{consts, flag};

/// Whether a signal ends the process: one has come already, or nothing watches.
static IS_FATAL: AtomicBool = AtomicBool::new(true);
static WATCHES: AtomicUsize = AtomicUsize::new(0);

/// While one exists, the first signal only sets a flag. A second ends even a hung process.
pub(super) struct Watch(());

impl Watch {
    pub fn new() -> Self {
        static CAUGHT: Once = Once::new();
        if WATCHES.fetch_add(1, Relaxed) == 0 {
            IS_FATAL.store(false, Relaxed);
        }
        CAUGHT.call_once(|| {
            if let Err(error) = catch_signals() {
                godot_error!("This server cannot tell its players when it is stopped: {error}.");
            }
        });
        Self(())
    }

    pub fn is_requested(&self) -> bool {
        IS_FATAL.load(Relaxed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if WATCHES.fetch_sub(1, Relaxed) == 1 {
            IS_FATAL.store(true, Relaxed);
        }
    }
}

fn catch_signals() -> std::io::Result<()> {
    for signal in [
        consts::SIGTERM,
        consts::SIGINT,
        // Ctrl+Break, or the console is being closed.
        #[cfg(windows)]
        consts::SIGBREAK,
    ] {
        flag::register_conditional_default(signal, &IS_FATAL)?;
        flag::register(signal, &IS_FATAL)?;
    }
    // Windows ends a process whose console was closed as soon as the handler returns.
    #[cfg(windows)]
    {
        let linger = || std::thread::sleep(std::time::Duration::MAX);
        // SAFETY: Windows runs the handler on a thread of its own, which ends with the process.
        unsafe { signal_hook::low_level::register(consts::SIGBREAK, linger) }?;
    }
    Ok(())
}

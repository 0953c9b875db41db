//! Lets a dedicated server say goodbye when the system asks it to stop. Godot itself leaves
//! SIGTERM, Ctrl+C and the closing of its console to end the process on the spot.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use godot::global::godot_error;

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

/// A browser hosts no room.
#[cfg(target_family = "wasm")]
fn catch_signals() -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(all(unix, not(target_family = "wasm")))]
fn catch_signals() -> std::io::Result<()> {
    use signal_hook::{consts, flag};

    for signal in [consts::SIGTERM, consts::SIGINT] {
        flag::register_conditional_default(signal, &IS_FATAL)?;
        flag::register(signal, &IS_FATAL)?;
    }
    Ok(())
}

#[cfg(windows)]
fn catch_signals() -> std::io::Result<()> {
    use windows_sys::Win32::System::Console::{CTRL_CLOSE_EVENT, SetConsoleCtrlHandler};

    /// Runs on a new thread, and returns whether the process is to go on.
    extern "system" fn handle(event: u32) -> i32 {
        let is_caught = !IS_FATAL.swap(true, Relaxed);
        // After this event Windows ends the process as soon as the handler returns.
        if is_caught && event == CTRL_CLOSE_EVENT {
            std::thread::sleep(std::time::Duration::MAX);
        }
        is_caught.into()
    }

    // SAFETY: the library stays loaded until the process ends.
    match unsafe { SetConsoleCtrlHandler(Some(handle), 1) } {
        0 => Err(std::io::Error::last_os_error()),
        _ => Ok(()),
    }
}

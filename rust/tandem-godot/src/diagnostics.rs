//! Prints what Tandem drops or refuses, if the setting `tandem/log_dropped` is on.
//!
//! The lines wait for the next frame: they come from any thread, and printing can run a game's logger.

use std::sync::Mutex;

use godot::prelude::*;
use log::{LevelFilter, Log, Metadata, Record};

use crate::settings;

/// A peer decides how much is dropped.
const LINES_PER_FRAME: usize = 50;

struct Lines(Mutex<Vec<String>>);

static LINES: Lines = Lines(Mutex::new(Vec::new()));

impl Log for Lines {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("tandem")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata())
            && let Ok(mut lines) = self.0.lock()
            && lines.len() < LINES_PER_FRAME
        {
            lines.push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

pub fn follow_setting() {
    // It is set already if this is not the first time.
    let _ = log::set_logger(&LINES);
    log::set_max_level(if settings::LOG_DROPPED.get() {
        LevelFilter::Debug
    } else {
        LevelFilter::Off
    });
}

pub fn print_lines() {
    let lines = LINES.0.lock().map(|mut lines| std::mem::take(&mut *lines));
    for line in lines.unwrap_or_default() {
        godot_print!("Tandem: {line}");
    }
}

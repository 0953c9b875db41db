//! Joins notes into frames.

use ahash::AHashMap;

use crate::bus::{Bus, Subject};
use crate::wire::{self, Header};

const FRAME_BYTES: usize = 64 << 10;

pub struct Outbox {
    /// That of the last frame.
    pub header: Header,
    frames: Vec<(Subject, Vec<u8>)>,
    /// The frame of each subject that may still grow.
    open: AHashMap<Subject, usize>,
}

impl Outbox {
    pub fn new(header: Header) -> Self {
        Self { header, frames: Vec::new(), open: AHashMap::new() }
    }

    /// For a note that keeps its place among all others.
    pub fn push_in_order(&mut self, subject: Subject, note: &[u8]) {
        let last = self.frames.len().checked_sub(1).filter(|&last| self.frames[last].0 == subject);
        // Unless that frame is the only one open. Clearing would take as long as the map once was.
        if self.open.len() > usize::from(last.is_some()) {
            self.open = last.map(|last| (subject, last)).into_iter().collect();
        }
        self.push(subject, note);
    }

    /// For an update, which may overtake the updates on other subjects, and so share a frame.
    pub fn push(&mut self, subject: Subject, note: &[u8]) {
        let open = self.open.get(&subject).filter(|&&at| self.frames[at].1.len() < FRAME_BYTES);
        let at = open.copied().unwrap_or_else(|| {
            self.header.serial += 1;
            self.open.insert(subject, self.frames.len());
            self.frames.push((subject, wire::to_bytes(&self.header)));
            self.frames.len() - 1
        });
        self.frames[at].1.extend_from_slice(note);
    }

    pub fn flush(&mut self, bus: &mut dyn Bus) {
        self.open.clear();
        self.frames.drain(..).for_each(|(subject, frame)| bus.publish(subject, frame));
    }
}

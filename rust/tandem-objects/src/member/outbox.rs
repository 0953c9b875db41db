//! Joins notes into the bodies of frames.

use ahash::AHashMap;

use crate::bus::Subject;

const BODY_BYTES: usize = 64 << 10;
/// More than a frame has beside its body.
const ENVELOPE_BYTES: usize = 96;

pub struct Outbox {
    /// Only a single note makes a body longer than this.
    body_limit: usize,
    bodies: Vec<(Subject, Vec<u8>)>,
    /// The body of each subject that may still grow.
    open: AHashMap<Subject, usize>,
}

impl Outbox {
    pub fn new(frame_limit: usize) -> Self {
        let mut outbox = Self { body_limit: 0, bodies: Vec::new(), open: AHashMap::new() };
        outbox.set_frame_limit(frame_limit);
        outbox
    }

    pub fn set_frame_limit(&mut self, bytes: usize) {
        self.body_limit = bytes.saturating_sub(ENVELOPE_BYTES).min(BODY_BYTES);
    }

    /// For a note that keeps its place among all others.
    pub fn push_in_order(&mut self, subject: Subject, note: &[u8]) {
        let last = self.bodies.len().checked_sub(1).filter(|&last| self.bodies[last].0 == subject);
        // Unless that body is the only one open. Clearing would take as long as the map once was.
        if self.open.len() > usize::from(last.is_some()) {
            self.open = last.map(|last| (subject, last)).into_iter().collect();
        }
        self.push(subject, note);
    }

    /// For an update, which may overtake the updates on other subjects, and so share a frame.
    pub fn push(&mut self, subject: Subject, note: &[u8]) {
        match self.open.get(&subject) {
            Some(&at) if self.bodies[at].1.len() + note.len() <= self.body_limit => {
                self.bodies[at].1.extend_from_slice(note);
            }
            _ => {
                self.open.insert(subject, self.bodies.len());
                self.bodies.push((subject, note.to_vec()));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    pub fn drain(&mut self) -> impl Iterator<Item = (Subject, Vec<u8>)> {
        self.open.clear();
        self.bodies.drain(..)
    }
}

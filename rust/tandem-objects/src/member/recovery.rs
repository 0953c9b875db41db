//! Makes up for an outage of the bus: gives the others what they missed, and gets what they sent.

use std::time::Duration;

use ahash::AHashMap;

use super::history::History;
use super::stream::Stream;
use crate::bus::Subject;
use crate::wire::{CatchUp, Header};
use crate::{ProcessId, limits};

/// What became of a [`CatchUp`].
pub enum Recovered<'a> {
    Nothing,
    Frame { subject: Subject, published: Duration, body: &'a [u8] },
    Lost,
}

#[derive(Default)]
pub struct Recovery {
    pub history: History,
    /// One is kept until its publisher says goodbye. That may be only cut off, for any time, and a new
    /// stream would not know what it had missed.
    streams: AHashMap<ProcessId, Stream>,
    /// The last question of each that has asked since the last answers.
    asks: AHashMap<ProcessId, (u32, u64)>,
    next_mark: Duration,
}

impl Recovery {
    /// Whether a frame that has just been published is to be read.
    pub fn accepts(&mut self, header: &Header) -> bool {
        let stream = self.streams.entry(header.from).or_insert_with(|| Stream::new(header.link));
        stream.accepts(header)
    }

    /// This repository's own link has changed.
    pub fn fall_behind(&mut self) {
        self.streams.values_mut().for_each(Stream::fall_behind);
    }

    pub fn forget(&mut self, gone: ProcessId) {
        self.streams.remove(&gone);
    }

    pub fn is_behind(&self, publisher: ProcessId) -> bool {
        self.streams.get(&publisher).is_some_and(Stream::is_behind)
    }

    pub fn take<'a>(&mut self, now: Duration, from: ProcessId, note: CatchUp<'a>) -> Recovered<'a> {
        let Some(stream) = self.streams.get_mut(&from) else { return Recovered::Nothing };
        match note {
            CatchUp::Ask { ask, after } => {
                self.asks.insert(from, (ask, after));
            }
            CatchUp::Frame { ask, serial, subject, age_msec, body } => {
                if stream.accepts_again(ask, serial) {
                    let published = now.saturating_sub(Duration::from_millis(age_msec));
                    return Recovered::Frame { subject, published, body };
                }
            }
            CatchUp::End { ask, through, rest } => {
                if stream.end_page(ask, through, rest) {
                    return Recovered::Lost;
                }
            }
        }
        Recovered::Nothing
    }

    /// Hands over the questions that are due, for the publishers that are `alive`.
    pub fn ask(
        &mut self,
        now: Duration,
        alive: impl Iterator<Item = ProcessId>,
        mut send: impl FnMut(ProcessId, CatchUp),
    ) {
        for publisher in alive {
            if let Some(question) = self.streams.get_mut(&publisher).and_then(|it| it.question(now))
            {
                send(publisher, question);
            }
        }
    }

    /// Hands over the answers. Returns those who asked too late, each with the last frame it heard.
    pub fn answer(
        &mut self,
        now: Duration,
        mut send: impl FnMut(ProcessId, CatchUp),
    ) -> Vec<(ProcessId, u64)> {
        let mut too_late = Vec::new();
        for (asker, (ask, after)) in self.asks.drain() {
            if !self.history.has_all_after(after) {
                too_late.push((asker, after));
            }
            for note in self.history.page(now, asker, ask, after) {
                send(asker, note);
            }
        }
        too_late
    }

    /// Whether it is time for an empty frame to everyone. Without those, one that is seldom
    /// addressed would ask for frames that are long forgotten.
    pub fn take_mark(&mut self, now: Duration) -> bool {
        let is_due = now >= self.next_mark;
        if is_due {
            self.next_mark = now + limits::AUDIT;
        }
        is_due
    }
}

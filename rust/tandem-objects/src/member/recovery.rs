//! Makes up for an outage of the bus: gives the others what they missed, and gets what they sent.

use std::time::Duration;

use ahash::AHashMap;

use super::history::History;
use super::stream::Stream;
use crate::bus::Subject;
use crate::wire::{self, CatchUp, Header, Note};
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
    /// One outlasts its publisher's being taken for dead, in case that was only cut off.
    streams: AHashMap<ProcessId, Stream>,
    /// The last question of each that has asked since the last answers.
    asks: AHashMap<ProcessId, (u32, u64)>,
    next_mark: Duration,
}

impl Recovery {
    /// Whether a frame that has just been published is to be read.
    pub fn accepts(&mut self, now: Duration, header: &Header) -> bool {
        let stream = self.streams.entry(header.from).or_insert_with(|| Stream::new(header.link));
        stream.heard = now;
        stream.accepts(header)
    }

    /// This repository's own link has changed.
    pub fn fall_behind(&mut self) {
        self.streams.values_mut().for_each(Stream::fall_behind);
    }

    pub fn forget(&mut self, gone: ProcessId) {
        self.streams.remove(&gone);
    }

    /// Whoever needs what is older than `time` would have asked by now.
    pub fn forget_before(&mut self, time: Duration) {
        self.history.forget_before(time);
        self.streams.retain(|_, stream| stream.heard >= time);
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

    /// Hands over the questions and the answers that are due, each with whom it is for.
    pub fn poll(&mut self, now: Duration, mut send: impl FnMut(ProcessId, &[u8])) {
        for (&publisher, stream) in &mut self.streams {
            if let Some(question) = stream.question(now) {
                send(publisher, &wire::to_bytes(&Note::CatchUp(question)));
            }
        }
        for (asker, (ask, after)) in self.asks.drain() {
            for note in self.history.page(now, asker, ask, after) {
                send(asker, &wire::to_bytes(&Note::CatchUp(note)));
            }
        }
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

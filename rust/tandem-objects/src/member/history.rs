//! The frames that a repository has lately published, for those who missed them.

use std::collections::VecDeque;
use std::time::Duration;

use crate::bus::Subject;
use crate::wire::{CatchUp, Rest};
use crate::{ProcessId, limits};

/// One answer has about this much, so that many who ask at once do not overflow the bus.
const PAGE_BYTES: usize = 1 << 20;

struct Frame {
    subject: Subject,
    published: Duration,
    body: Vec<u8>,
}

impl Frame {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.body.len()
    }
}

#[derive(Default)]
pub struct History {
    /// The serial of the last frame that is no longer kept. The others follow without a gap.
    forgotten: u64,
    frames: VecDeque<Frame>,
    bytes: usize,
}

impl History {
    pub fn push(&mut self, now: Duration, subject: Subject, mut body: Vec<u8>) {
        body.shrink_to_fit();
        let frame = Frame { subject, published: now, body };
        self.bytes += frame.bytes();
        self.frames.push_back(frame);
        while self.bytes > limits::REPLAY_BYTES {
            self.forget_oldest();
        }
    }

    pub fn forget_before(&mut self, time: Duration) {
        while self.frames.front().is_some_and(|frame| frame.published < time) {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        if let Some(frame) = self.frames.pop_front() {
            self.bytes -= frame.bytes();
            self.forgotten += 1;
        }
    }

    pub fn has_all_after(&self, serial: u64) -> bool {
        serial >= self.forgotten
    }

    /// The answer to the `Ask` of `asker`.
    pub fn page(&self, now: Duration, asker: ProcessId, ask: u32, after: u64) -> Vec<CatchUp<'_>> {
        let newest = self.forgotten + self.frames.len() as u64;
        if !self.has_all_after(after) {
            return vec![CatchUp::End { ask, through: newest, rest: Rest::Lost }];
        }
        let (mut page, mut bytes, mut through) = (Vec::new(), 0, after.min(newest));
        for frame in self.frames.range((through - self.forgotten) as usize..) {
            if bytes >= PAGE_BYTES {
                break;
            }
            through += 1;
            let Frame { subject, published, ref body } = *frame;
            if !matches!(subject, Subject::Process(other) if other != asker) {
                let age_msec = now.saturating_sub(published).as_millis() as u64;
                page.push(CatchUp::Frame { ask, serial: through, subject, age_msec, body });
                bytes += frame.bytes();
            }
        }
        let rest = if through == newest { Rest::Nothing } else { Rest::More };
        page.push(CatchUp::End { ask, through, rest });
        page
    }
}

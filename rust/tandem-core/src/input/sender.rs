//! A client's recent input: kept for replays, and chosen from for each packet.

use std::collections::VecDeque;

use super::codec::{MAX_FRAMES, write_frames};
use super::{Frame, Input};
use crate::clock::Timing;
use crate::wire::BitWriter;
use crate::{Tick, limits};

/// How many ticks in a row each frame is sent. More would arrive too late to be of use.
const COPIES: u32 = 4;

struct Kept {
    tick: Tick,
    frame: Frame,
    /// A press is sent until the server has it, since it acts even when late.
    unconfirmed: bool,
    /// The local step of the first packet that held it.
    first_sent: Option<u32>,
}

impl Kept {
    fn is_recent(&self, now: Tick) -> bool {
        self.tick.saturating_add(COPIES) > now
    }
}

#[derive(Default)]
pub struct InputSender {
    frames: VecDeque<Kept>,
}

impl InputSender {
    pub fn push(&mut self, tick: Tick, frame: Frame, timing: &Timing) {
        let oldest = tick.saturating_sub(timing.ticks(2.0));
        self.frames.retain(|kept| (oldest..tick).contains(&kept.tick));
        if !frame.is_empty() {
            self.frames.push_back(Kept { tick, unconfirmed: frame.press, frame, first_sent: None });
        }
    }

    /// The input that the server uses for `tick` if all that was sent arrives.
    pub fn at(&self, tick: Tick, timing: &Timing) -> Option<Input<'_>> {
        let kept =
            &self.frames[self.frames.partition_point(|kept| kept.tick <= tick).checked_sub(1)?];
        (tick - kept.tick <= timing.ticks(limits::INPUT_REPEAT_SECONDS))
            .then_some(Input { frame: &kept.frame, repeated: kept.tick != tick })
    }

    /// The server got the packet of local step `step`.
    pub fn confirm(&mut self, step: u32) {
        for kept in &mut self.frames {
            kept.unconfirmed &= kept.first_sent.is_none_or(|first| first > step);
        }
    }

    pub fn has_news(&self, tick: Tick) -> bool {
        self.frames.iter().any(|kept| kept.unconfirmed || kept.is_recent(tick))
    }

    /// Presses get room first, oldest first, so that one that was sent once is in every packet
    /// until it is confirmed.
    pub fn write(&mut self, tick: Tick, step: u32, out: &mut BitWriter) {
        const OVERHEAD: usize = 16;
        let (mut room, mut chosen) = (limits::FRAME_BYTES + OVERHEAD, Vec::new());
        let indices = 0..self.frames.len();
        let presses = indices.clone().filter(|&index| self.frames[index].unconfirmed);
        let recent = indices.rev().filter(|&index| {
            let kept = &self.frames[index];
            !kept.unconfirmed && kept.is_recent(tick)
        });
        for index in presses.take(MAX_FRAMES - COPIES as usize).chain(recent.take(COPIES as usize))
        {
            let Some(left) = room.checked_sub(self.frames[index].frame.bytes.len() + OVERHEAD)
            else {
                break;
            };
            room = left;
            chosen.push(index);
        }
        chosen.sort_unstable();
        chosen.iter().for_each(|&index| _ = self.frames[index].first_sent.get_or_insert(step));
        write_frames(
            chosen.iter().rev().map(|&index| (self.frames[index].tick, &self.frames[index].frame)),
            out,
        );
    }
}

//! A client's recent input: kept for replays, and chosen from for each packet.

use std::collections::VecDeque;

use super::codec::{Bases, MAX_FRAMES, write_frames};
use super::{Frame, Input};
use crate::clock::Timing;
use crate::wire::BitWriter;
use crate::wire::ticks::Reply;
use crate::{Tick, limits};

/// The most ticks in a row in which a frame is sent.
const COPIES: u32 = 4;
/// For how long nothing must have happened before the frames are idle.
const CALM_SECONDS: f32 = 0.5;

struct Kept {
    tick: Tick,
    frame: Frame,
    /// A press is sent until the server has it, since it acts even when late.
    unconfirmed: bool,
    /// The local step of the first packet that held it.
    first_sent: Option<u32>,
    /// An earlier idle frame stands for it.
    is_implied: bool,
}

impl Kept {
    fn is_recent(&self, now: Tick) -> bool {
        self.tick.saturating_add(COPIES) > now
    }

    fn is_news(&self, now: Tick) -> bool {
        self.unconfirmed || (self.is_recent(now) && !self.is_implied)
    }
}

#[derive(Default)]
pub struct InputSender {
    frames: VecDeque<Kept>,
    /// For how many frames nothing has happened.
    calm: u32,
    bases: Bases,
    /// The step of the newest packet that the server is known to have.
    heard: Option<u16>,
}

impl InputSender {
    pub fn push(&mut self, tick: Tick, mut frame: Frame, timing: &Timing) {
        let oldest = tick.saturating_sub(timing.ticks(2.0));
        while self.frames.pop_back_if(|kept| kept.tick >= tick).is_some() {}
        while self.frames.pop_front_if(|kept| kept.tick < oldest).is_some() {}
        let last = self.frames.back().filter(|kept| kept.tick + 1 == tick).map(|kept| &kept.frame);
        let is_same = !frame.press && last.is_some_and(|last| last.bytes == frame.bytes);
        self.calm = if is_same { self.calm.saturating_add(1) } else { 0 };
        frame.is_idle = self.calm > timing.ticks(CALM_SECONDS);
        let idle = last.filter(|last| last.is_idle);
        // Without a frame that is not idle, the server would go on for longer than it does otherwise.
        if let (Some(idle), true) = (idle, frame.is_empty()) {
            frame.bytes.clone_from(&idle.bytes);
        }
        if !frame.is_empty() {
            let (unconfirmed, is_implied) = (frame.press, frame.is_idle && idle.is_some());
            self.frames.push_back(Kept { tick, frame, unconfirmed, first_sent: None, is_implied });
        }
    }

    /// Something has happened that the server should hear the answer to, or see the view of.
    pub fn stir(&mut self) {
        self.calm = 0;
    }

    /// Adds to what the frame of `tick` says was predicted. `is_new` if that differs from the last.
    pub fn claim(&mut self, tick: Tick, digest: u16, is_new: bool) {
        self.calm = if is_new { 0 } else { self.calm };
        if let Some(kept) = self.frames.back_mut().filter(|kept| kept.tick == tick) {
            kept.frame.is_idle &= !is_new;
            kept.is_implied &= !is_new;
            kept.frame.claim = Some(kept.frame.claim.unwrap_or(0).wrapping_add(digest));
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
        self.heard = Some(step as u16);
        for kept in &mut self.frames {
            kept.unconfirmed &= kept.first_sent.is_none_or(|first| first > step);
        }
    }

    /// Whether frames are being given.
    pub fn is_running(&self, tick: Tick) -> bool {
        self.frames.back().is_some_and(|kept| kept.is_recent(tick))
    }

    pub fn has_news(&self, tick: Tick) -> bool {
        self.frames.iter().rev().any(|kept| kept.is_news(tick))
    }

    /// Presses get room first, oldest first, so that one that was sent once is in every packet
    /// until it is confirmed. No other frame is repeated for a tick before `in_reach`.
    pub fn write(
        &mut self,
        [in_reach, tick]: [Tick; 2],
        step: u32,
        reply: &Reply,
        out: &mut BitWriter,
    ) {
        const OVERHEAD: usize = 16;
        let (mut room, mut chosen) = (limits::FRAME_BYTES + OVERHEAD, Vec::new());
        let indices = 0..self.frames.len();
        let presses = indices.clone().filter(|&index| self.frames[index].unconfirmed);
        let recent = indices.rev().filter(|&index| {
            let (kept, is_newest) = (&self.frames[index], index + 1 == self.frames.len());
            let is_of_use = kept.tick >= in_reach || kept.first_sent.is_none();
            !kept.unconfirmed
                && if is_newest { kept.is_recent(tick) } else { is_of_use && kept.is_news(tick) }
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
            reply,
            (&mut self.bases, self.heard),
            out,
        );
    }
}

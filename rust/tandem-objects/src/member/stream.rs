//! How far a repository has got in another's frames.
//!
//! Frames come in order, and none is lost while both ends keep their link. When either link changes,
//! all that follows the last frame heard is asked for again. Until that has come, new frames are
//! passed over, since they will be among it. So each frame is heard once, and in its place.

use std::time::Duration;

use crate::wire::{CatchUp, Header, Rest};

/// How long the publisher has to answer before it is asked again.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Stream {
    /// The publisher's.
    link: u32,
    last: u64,
    /// Frames up to this serial have come by catching up.
    caught_up: u64,
    /// Numbers the pages, so that what is left of an earlier one is ignored.
    ask: u32,
    /// When to ask, while it is behind.
    ask_at: Option<Duration>,
}

impl Stream {
    pub fn new(link: u32) -> Self {
        Self { link, last: 0, caught_up: 0, ask: 0, ask_at: None }
    }

    pub fn fall_behind(&mut self) {
        self.ask = self.ask.wrapping_add(1);
        self.ask_at = Some(Duration::ZERO);
    }

    /// Whether a frame that has just been published is to be read.
    pub fn accepts(&mut self, header: &Header) -> bool {
        if header.link != self.link {
            self.link = header.link;
            self.fall_behind();
        }
        if header.serial == 0 {
            return true;
        }
        if self.is_behind() || header.serial <= self.caught_up {
            return false;
        }
        self.last = header.serial;
        true
    }

    /// The same for a frame of a page.
    pub fn accepts_again(&mut self, ask: u32, serial: u64) -> bool {
        let is_next = self.awaits(ask) && serial > self.last;
        if is_next {
            self.last = serial;
        }
        is_next
    }

    /// True if frames are lost for good.
    pub fn end_page(&mut self, ask: u32, through: u64, rest: Rest) -> bool {
        if !self.awaits(ask) {
            return false;
        }
        (self.last, self.caught_up, self.ask_at) = (through, through, None);
        if rest == Rest::More {
            self.fall_behind();
        }
        rest == Rest::Lost
    }

    pub fn question(&mut self, now: Duration) -> Option<CatchUp<'static>> {
        if now < self.ask_at? {
            return None;
        }
        self.ask_at = Some(now + PATIENCE);
        Some(CatchUp::Ask { ask: self.ask, after: self.last })
    }

    pub fn is_behind(&self) -> bool {
        self.ask_at.is_some()
    }

    fn awaits(&self, ask: u32) -> bool {
        self.is_behind() && ask == self.ask
    }
}

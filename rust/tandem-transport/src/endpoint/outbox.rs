//! Paces a client's reliable packets, so that what waits on the server never passes its bound.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::intake::PACKET_COST;

/// An amount of reliable packets. One that would take over half of the window is *large*, and is
/// counted apart, so that it leaves the window to the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Credit {
    pub bytes: u64,
    pub large: u64,
}

impl Credit {
    pub fn add(&mut self, window: usize, length: usize) {
        match length + PACKET_COST {
            cost if cost > window / 2 => self.large += 1,
            cost => self.bytes += cost as u64,
        }
    }

    /// Counts one more packet, unless that would put this too far ahead of what has been `taken`.
    pub fn try_add(&mut self, taken: Self, window: usize, length: usize) -> bool {
        let mut sum = *self;
        sum.add(window, length);
        let fits = sum.bytes.saturating_sub(taken.bytes) <= window as u64
            && sum.large.saturating_sub(taken.large) <= 1;
        if fits {
            *self = sum;
        }
        fits
    }
}

pub(super) struct Outbox {
    pub window: usize,
    /// Until the server has admitted this client, the window is not known.
    pub is_open: bool,
    sent: Credit,
    taken: Credit,
    /// By channel.
    waiting: BTreeMap<u8, VecDeque<Vec<u8>>>,
    bytes: usize,
}

impl Outbox {
    pub fn new(window: usize, is_open: bool) -> Self {
        let (sent, taken, waiting, bytes) = Default::default();
        Self { window, is_open, sent, taken, waiting, bytes }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Keeps a packet unless it may be sent now, and says whether it did.
    pub fn hold(&mut self, channel: u8, packet: &[u8]) -> bool {
        let may_go = self.is_open
            && !self.waiting.contains_key(&channel)
            && self.sent.try_add(self.taken, self.window, packet.len());
        if !may_go {
            self.bytes += packet.len() + PACKET_COST;
            self.waiting.entry(channel).or_default().push_back(packet.to_vec());
        }
        !may_go
    }

    pub fn on_credit(&mut self, taken: Credit) {
        self.taken = taken;
    }

    /// The packets that may go now, with their channels, which take turns.
    pub fn release(&mut self) -> Vec<(u8, Vec<u8>)> {
        let mut due = Vec::new();
        while self.is_open && !self.waiting.is_empty() {
            let before = due.len();
            self.waiting.retain(|&channel, queue| {
                let fits = |it: &mut Vec<u8>| self.sent.try_add(self.taken, self.window, it.len());
                if let Some(packet) = queue.pop_front_if(fits) {
                    self.bytes -= packet.len() + PACKET_COST;
                    due.push((channel, packet));
                }
                !queue.is_empty()
            });
            if due.len() == before {
                break;
            }
        }
        due
    }
}

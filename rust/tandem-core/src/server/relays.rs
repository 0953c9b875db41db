//! What other clients have made the server send to one client, and that one has not yet taken.
//!
//! It counts against those who called, who must then wait, and not against the receiver.

use std::collections::VecDeque;

use ahash::AHashMap;

use crate::{PeerId, Tick, limits};

#[derive(Default)]
pub struct Relays {
    /// The caller and the size of each, with how far its stream must be confirmed for it.
    sent: VecDeque<(u64, PeerId, usize)>,
    by_caller: AHashMap<PeerId, usize>,
    pub bytes: usize,
    /// Since when someone has had to wait, without this client taking anything.
    stuck_since: Option<Tick>,
}

impl Relays {
    /// A call is held for a client that is loading.
    pub fn hold(&mut self, caller: PeerId, size: usize) {
        *self.by_caller.entry(caller).or_default() += size;
        self.bytes += size;
    }

    pub fn release(&mut self, caller: PeerId, size: usize) {
        let bytes = self.by_caller.entry(caller).or_default();
        *bytes -= size;
        if *bytes == 0 {
            self.by_caller.remove(&caller);
        }
        (self.bytes, self.stuck_since) = (self.bytes - size, None);
    }

    pub fn note_sent(&mut self, end: impl Into<u64>, caller: PeerId, size: usize) {
        self.sent.push_back((end.into(), caller, size));
        self.hold(caller, size);
    }

    pub fn confirm(&mut self, confirmed: impl Into<u64>) {
        let confirmed = confirmed.into();
        while let Some((_, caller, size)) = self.sent.pop_front_if(|it| it.0 <= confirmed) {
            self.release(caller, size);
        }
    }

    /// The clients whose calls must wait for this one.
    pub fn waiting_callers(&self) -> impl Iterator<Item = PeerId> {
        let over = self.by_caller.iter().filter(|(_, bytes)| **bytes > limits::RELAYED_BYTES);
        over.map(|(&caller, _)| caller)
    }

    /// Once a tick: for how many ticks it has kept others waiting.
    pub fn ticks_stuck(&mut self, now: Tick) -> u32 {
        if self.bytes <= limits::RELAYED_BYTES || self.waiting_callers().next().is_none() {
            return 0;
        }
        now - *self.stuck_since.get_or_insert(now)
    }
}

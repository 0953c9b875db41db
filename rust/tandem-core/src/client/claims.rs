//! What this client has told the server that it predicted. Where that was right, the server says only so.

use std::collections::VecDeque;

use super::Client;
use crate::prediction::Motion;
use crate::state::Source;
use crate::{NetId, Tick};

/// In order of tick.
pub(super) type Claims = VecDeque<(Tick, NetId, Motion)>;

impl Client {
    /// Call it for each object that is predicted outside a group, as soon as the newest tick has
    /// been simulated. `unit` is a length too small to see.
    pub fn claim(&mut self, tick: Tick, id: NetId, motion: Motion, unit: f32) {
        let oldest = tick.saturating_sub(self.timing.map_or(0, |timing| timing.ticks(2.0)));
        while self.claims.pop_front_if(|(first, ..)| *first < oldest).is_some() {}
        while self.claims.pop_back_if(|(last, ..)| *last > tick).is_some() {}
        let is_new = self.claimed(tick.wrapping_sub(1), id) != Some(&motion);
        self.inputs.claim(tick, motion.digest(tick, id, unit), is_new);
        self.claims.push_back((tick, id, motion));
    }

    /// Has the server confirm each of the next ticks, even if nothing changes in them.
    pub fn await_confirmations(&mut self) {
        self.inputs.stir();
    }

    fn claimed(&self, tick: Tick, id: NetId) -> Option<&Motion> {
        let end = self.claims.partition_point(|(other, ..)| *other <= tick);
        let mut claims = self.claims.range(..end).rev().take_while(|(other, ..)| *other == tick);
        claims.find(|(_, other, _)| *other == id).map(|(.., motion)| motion)
    }

    /// The server's state of a predicted object at the tick of one of its samples.
    pub fn confirmed_motion(&self, id: NetId, tick: Tick) -> Option<Motion> {
        let replica = self.replica(id)?;
        match replica.value_at(replica.layout().value_index(&Source::Predicted)?, tick)? {
            Motion::AS_CLAIMED => self.claimed(tick, id).cloned(),
            bytes => Motion::decode(bytes).ok(),
        }
    }
}

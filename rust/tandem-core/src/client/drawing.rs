//! What of each object's state is due in a frame.

use ahash::AHashMap;
use fixedbitset::FixedBitSet;
use prefetch_index::prefetch_index;

use super::{Client, Replica};
use crate::clock::Timing;
use crate::wire::value::mentions;
use crate::{NetId, Tick};

/// The moment that a frame, or an event, shows.
pub struct Drawing<'a> {
    /// The view time.
    pub time: f64,
    pub timing: Timing,
    /// Events have run up to this tick, so state that steps is due up to it too.
    pub released: Tick,
    /// Values after this tick wait for an event that is about to run.
    barrier: Option<Tick>,
    /// Every spawn up to this tick has come.
    complete: Tick,
    has_waiting_events: bool,
    live: &'a AHashMap<NetId, u32>,
    shown: &'a AHashMap<NetId, u32>,
    has_held: &'a std::cell::Cell<bool>,
}

impl Drawing<'_> {
    /// The last tick whose stepping values are due, where the motion has reached `drawn`.
    pub(super) fn values_until(&self, drawn: Tick) -> Tick {
        drawn.min(self.barrier.unwrap_or(Tick::MAX)).max(self.released)
    }

    /// Whether a value of `tick` names an object whose spawn has yet to come, or to run.
    pub(super) fn must_hold(&self, tick: Tick, bytes: &[u8]) -> bool {
        if tick <= self.complete && !self.has_waiting_events {
            return false;
        }
        let is_coming = |id: &NetId| {
            !self.shown.contains_key(id) && (tick > self.complete || self.live.contains_key(id))
        };
        let must_hold = mentions(bytes).iter().any(is_coming);
        self.has_held.set(self.has_held.get() || must_hold);
        must_hold
    }
}

impl Client {
    fn draw<R>(
        &mut self,
        draw: impl FnOnce(&mut [Replica], &mut FixedBitSet, &Drawing) -> R,
    ) -> Option<R> {
        let (replicas, has_held) = (&mut self.replicas, std::cell::Cell::new(false));
        let drawing = Drawing {
            time: self.view.time,
            timing: self.timing?,
            released: self.timeline.released,
            barrier: self.timeline.barrier(self.view.time),
            complete: self.complete,
            has_waiting_events: !self.timeline.is_empty(),
            live: &replicas.live,
            shown: &replicas.shown,
            has_held: &has_held,
        };
        let result = draw(&mut replicas.all, &mut replicas.changing, &drawing);
        self.timeline.holds_values |= has_held.get();
        Some(result)
    }

    /// Visits one object, and has it visited in the next frame too.
    pub fn visit<R>(
        &mut self,
        id: NetId,
        visit: impl FnOnce(&mut Replica, &Drawing) -> R,
    ) -> Option<R> {
        let index = *self.replicas.shown.get(&id)? as usize;
        self.replicas.changing.insert(index);
        self.draw(|replicas, _, drawing| visit(&mut replicas[index], drawing))
    }

    /// Has the object visited in the next frame even if nothing new comes for it.
    pub fn mark_changing(&mut self, id: NetId) {
        self.visit(id, |_, _| {});
    }

    /// Visits each object that may look different in this frame. `visit` returns whether to go on
    /// visiting it although it has shown all that it has.
    pub fn for_each_changing(&mut self, visit: impl FnMut(&mut Replica, &Drawing) -> bool) {
        self.for_each_changing_after(|_| {}, visit);
    }

    /// The same, for a caller that has its own memory to fetch. Before each visit, `fetch` gets the
    /// indices of an object that comes some turns later, and of one that comes twice as many later.
    pub fn for_each_changing_after(
        &mut self,
        mut fetch: impl FnMut([u32; 2]),
        mut visit: impl FnMut(&mut Replica, &Drawing) -> bool,
    ) {
        const AHEAD: usize = 5;
        if self.replicas.changing.is_clear() {
            return;
        }
        let delay = (f64::from(self.view_clock.newest()) - self.view.time).ceil().max(1.0) as i32;
        let mut order = self.replicas.take_order();
        self.draw(|replicas, changing, drawing| {
            for (turn, &index) in order.iter().enumerate() {
                let last = order.len() - 1;
                let (near, far) =
                    (order[last.min(turn + AHEAD)], order[last.min(turn + 2 * AHEAD)]);
                prefetch_index(&*replicas, far as usize);
                replicas[near as usize].prefetch(delay);
                fetch([near, far]);
                let replica = &mut replicas[index as usize];
                if !replica.is_shown || (!visit(replica, drawing) && replica.is_settled(drawing)) {
                    changing.remove(index as usize);
                }
            }
        });
        order.clear();
        self.replicas.spare_order = order;
    }
}

//! Remote calls to clients: after the object's spawn, and only where it is relevant.

use super::interest::Filter;
use super::viewer::Stage;
use super::{SLOW_TO_LOAD, Server};
use crate::state::Value;
use crate::wire::messages::{Down, Moment};
use crate::wire::{Call, CallMode, Callee, Topic};
use crate::{PeerId, limits};

/// About what a call takes up while it waits.
fn size_of(call: &Call) -> usize {
    64 + call.name.len() + call.arguments.len()
}

impl Server {
    /// Sends a call to one client. A reliable one waits for a client that is not ready for it.
    pub fn call(&mut self, to: PeerId, call: &Call, mode: CallMode) {
        self.send_call(to, call, mode, None);
    }

    /// The same for a reliable call that the server is about to run too. `fresh` are the values of
    /// its object that have changed since the last capture.
    pub fn call_before_running(&mut self, to: PeerId, call: &Call, fresh: &[(usize, Value)]) {
        call.object.inspect(|&id| self.send_write(id));
        self.send_call(to, call, CallMode::Reliable, Some(fresh));
    }

    fn send_call(
        &mut self,
        to: PeerId,
        call: &Call,
        mode: CallMode,
        fresh: Option<&[(usize, Value)]>,
    ) {
        let (tick, is_relayed) = (self.moment(), call.peer != PeerId::SERVER.0);
        let Some(viewer) = self.viewers.get_mut(&to) else {
            return;
        };
        let object = call.object.map(|id| self.objects.get(id));
        let ready = match object {
            None => viewer.stage >= Stage::Loading,
            Some(None) => return,
            Some(Some(object)) => viewer.stage == Stage::Loaded || viewer.has(object.id.index),
        };
        if !ready {
            if mode != CallMode::Reliable || matches!(call.callee, Callee::Event(_)) {
                return;
            } else if is_relayed && viewer.stage == Stage::Loading {
                viewer.relays.hold(PeerId(call.peer), size_of(call));
                viewer.held_calls.push_back((call.clone(), true));
            } else if viewer.held_bytes < limits::QUEUED_BYTES {
                viewer.held_bytes += size_of(call);
                viewer.held_calls.push_back((call.clone(), false));
            } else if viewer.stage == Stage::Loading {
                self.expel(to, SLOW_TO_LOAD);
            }
            return;
        }
        let filter = Filter::new(viewer, &self.objects, &self.foci, &self.config);
        if let Some(object) = object.flatten() {
            if !filter.wants(object, viewer) {
                return;
            }
            if !viewer.has(object.id.index) {
                viewer.enter_family(object, &filter, self.captured, &mut self.outbox);
            }
            if viewer.limit > 0.0 {
                viewer.open.called.extend(viewer.slot_of(object.id.index));
            }
        }
        if viewer.stale || !viewer.doubtful.is_clear() || filter.uses_distance() {
            viewer.enter_mentioned([&call.arguments[..]], &filter, self.captured, &mut self.outbox);
        }
        self.has_events = true;
        let credit = viewer.credit;
        if let Some((object, fresh)) = object.flatten().zip(fresh)
            && let Some(prelude) = viewer.prelude(object, &self.objects, fresh, tick)
        {
            viewer.event(&prelude, self.tick, &mut self.outbox);
        }
        // While the spawn is unconfirmed, an unreliable call could overtake it and be dropped.
        let unconfirmed = |object: &super::objects::Object| {
            viewer.slot_of(object.id.index).is_some_and(|slot| {
                let entry = &viewer.entries[slot as usize];
                entry.needs > viewer.confirmed && entry.since == self.captured
            })
        };
        if call.goes_reliably(mode)
            || (mode == CallMode::Unreliable && object.flatten().is_some_and(unconfirmed))
        {
            viewer.event(&Down::Call(call.clone()), self.tick, &mut self.outbox);
            if is_relayed {
                viewer.relays.note_sent(viewer.controls, PeerId(call.peer), size_of(call));
            }
        } else {
            let moment = Moment { tick, controls: viewer.controls };
            let message = viewer.call_order.wrap(call.clone(), mode, Some(moment));
            viewer.open.unreliable = true;
            // On its owner the call is not to wait for a snapshot.
            viewer.open.reliable |= self.timing.interval > 1
                && object.flatten().is_some_and(|object| self.objects.owner_of(object) == to);
            let size = self.outbox.serialize(to, Topic::Transient, &message);
            viewer.unnumbered += size;
            viewer.credit -= size as f32;
        }
        viewer.call_debt += credit - std::mem::replace(&mut viewer.credit, credit);
    }

    pub(super) fn send_held_calls(&mut self, peer: PeerId) {
        let Some(viewer) = self.viewers.get_mut(&peer) else {
            return;
        };
        viewer.held_bytes = 0;
        let held = std::mem::take(&mut viewer.held_calls);
        for (call, _) in held.iter().filter(|(_, is_relayed)| *is_relayed) {
            viewer.relays.release(PeerId(call.peer), size_of(call));
        }
        for (call, _) in held {
            self.call(peer, &call, CallMode::Reliable);
        }
    }
}

//! Remote calls to clients: after the object's spawn, and only where it is relevant.

use super::Server;
use super::interest::Filter;
use super::viewer::Stage;
use crate::state::Value;
use crate::wire::messages::{Down, Moment};
use crate::wire::{Call, CallMode, Callee, Topic};
use crate::{PeerId, limits};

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
        let tick = self.moment();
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
            let size = call.name.len() + call.arguments.len();
            let worth_holding =
                mode == CallMode::Reliable && !matches!(call.callee, Callee::Event(_));
            let fits = viewer.held_calls.len() < limits::QUEUED_MESSAGES
                && viewer.held_bytes + size <= limits::QUEUED_BYTES;
            if worth_holding && fits {
                viewer.held_calls.push_back(call.clone());
                viewer.held_bytes += size;
            } else if worth_holding && viewer.stage == Stage::Loading {
                self.expel(to, "Your game took too long to load the scene.");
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
            if self.config.bandwidth_limit > 0 {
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
        if mode == CallMode::Reliable
            || (mode == CallMode::Unreliable && object.flatten().is_some_and(unconfirmed))
        {
            viewer.event(&Down::Call(call.clone()), self.tick, &mut self.outbox);
        } else {
            let moment = Moment { tick, controls: viewer.controls };
            let message = viewer.call_order.wrap(call.clone(), mode, Some(moment));
            viewer.open.unreliable = true;
            // On its owner the call is not to wait for a snapshot.
            viewer.open.reliable |= self.timing.interval > 1
                && object.flatten().is_some_and(|object| self.objects.owner_of(object) == to);
            viewer.credit -= self.outbox.serialize(to, Topic::Transient, &message) as f32;
        }
        viewer.call_debt += credit - std::mem::replace(&mut viewer.credit, credit);
    }

    pub(super) fn send_held_calls(&mut self, peer: PeerId) {
        let Some(viewer) = self.viewers.get_mut(&peer) else {
            return;
        };
        viewer.held_bytes = 0;
        for call in std::mem::take(&mut viewer.held_calls) {
            self.call(peer, &call, CallMode::Reliable);
        }
    }
}

//! Remote calls to clients: after the object's spawn, and only where it is relevant.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Server;
use super::interest::Filter;
use super::viewer::{Stage, Viewer};
use crate::burst::Fill;
use crate::calls::Route;
use crate::session::Detail;
use crate::state::Value;
use crate::wire::messages::{Down, Moment, Transient};
use crate::wire::{Call, CallMode, Callee, Outbox, Topic};
use crate::{PeerId, Tick, limits};

/// A client that has not said hello by then is taken to lack the addon, and nobody waits for it.
const HELLO_SECONDS: f32 = 5.0;

impl Server {
    /// Sends a call to one client. A reliable one waits for a client that is not ready for it.
    pub fn call(&mut self, to: PeerId, call: &Call, mode: CallMode) {
        self.send_call(to, call, mode, None);
    }

    /// Sends a call, under its true caller's id, to each client that its route reaches.
    ///
    /// Give `fresh` if the server is about to run it too: the values of its object that have changed
    /// since the last capture.
    pub fn route(
        &mut self,
        call: &mut Call,
        mode: CallMode,
        route: Route,
        fresh: Option<&[(usize, Value)]>,
    ) {
        call.peer = route.caller.0;
        let clients: SmallVec<[_; 16]> =
            self.clients().filter(|&peer| route.runs_on(peer)).collect();
        if let (Some(id), Some(_), false) = (call.object, fresh, clients.is_empty()) {
            self.send_write(id);
        }
        for peer in clients {
            self.send_call(peer, call, mode, fresh);
        }
    }

    /// The clients that would not keep up with one more reliable call of the server's own.
    pub fn fills(&self, call: &Call) -> Vec<(PeerId, Fill)> {
        let fill = |viewer: &Viewer| {
            let own = viewer.unconfirmed_bytes.saturating_sub(viewer.relays.bytes);
            let unconfirmed = Fill::new(own, call.size(), limits::UNCONFIRMED_BYTES);
            let is_held = match viewer.stage {
                Stage::Connected => self.tick - viewer.heard < self.timing.ticks(HELLO_SECONDS),
                Stage::Loading => call.object.is_some(),
                Stage::Loaded => false,
            };
            // The first call that is held may have any size.
            if !is_held || viewer.held_bytes == 0 {
                return unconfirmed;
            }
            unconfirmed.max(Fill::new(viewer.held_bytes, call.size(), limits::QUEUED_BYTES))
        };
        let fills = self.viewers.values().map(|viewer| (viewer.peer, fill(viewer)));
        fills.filter(|(_, fill)| !fill.is_calm()).collect()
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
            if !mode.is_reliable() || matches!(call.callee, Callee::Event(_)) {
                log::debug!(
                    "Kept the call {:?} from peer {}: it is still loading.",
                    call.name,
                    to.0
                );
                return;
            } else if is_relayed && viewer.stage == Stage::Loading {
                viewer.relays.hold(PeerId(call.peer), call.size());
                viewer.held_calls.push_back((call.clone(), mode, true));
            } else if viewer.held_bytes < limits::QUEUED_BYTES {
                viewer.held_bytes += call.size();
                viewer.held_calls.push_back((call.clone(), mode, false));
            } else if viewer.stage == Stage::Loading {
                self.expel(to, Detail::SlowToLoad);
            } else {
                viewer.has_missed_calls = true;
            }
            return;
        }
        let filter = Filter::new(viewer, &self.objects, &self.foci, &self.config);
        if let Some(object) = object.flatten() {
            if !filter.wants(object, viewer) {
                log::debug!(
                    "Kept the call {:?} from peer {}: its node is not relevant there.",
                    call.name,
                    to.0
                );
                return;
            }
            if !viewer.has(object.id.index) {
                viewer.enter_family(object, &filter, self.captured, &mut self.outbox);
            }
            if viewer.limit > 0.0 {
                viewer.open.called.extend(viewer.slot_of(object.id.index));
            }
        }
        if filter.uses_distance() || viewer.is_unsettled() {
            viewer.enter_mentioned([&call.arguments[..]], &filter, self.captured, &mut self.outbox);
        }
        self.has_events = true;
        if let CallMode::OnChannel(channel) = mode
            && viewer.needs_channel(channel, call)
        {
            return viewer.send_on_channel(channel, call, tick, &mut self.outbox);
        }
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
            viewer.event(&Down::Call(Cow::Borrowed(call)), self.tick, &mut self.outbox);
            if is_relayed {
                viewer.relays.note_sent(viewer.controls, PeerId(call.peer), call.size());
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
        for (call, ..) in held.iter().filter(|(.., is_relayed)| *is_relayed) {
            viewer.relays.release(PeerId(call.peer), call.size());
        }
        for (call, mode, _) in held {
            self.call(peer, &call, mode);
        }
    }
}

impl Viewer {
    /// A call that names a channel stays among the events, and so keeps its moment, unless it would
    /// hold them up or overtake an earlier one.
    fn needs_channel(&self, channel: u8, call: &Call) -> bool {
        self.channels.contains_key(&channel)
            || self.unconfirmed_bytes + call.size() > limits::CHANNEL_BYTES
    }

    fn send_on_channel(&mut self, channel: u8, call: &Call, tick: Tick, outbox: &mut Outbox) {
        let (caller, size) = (PeerId(call.peer), call.size());
        self.channels.entry(channel).or_default().push_back((caller, size));
        self.channel_bytes += size;
        if caller != PeerId::SERVER {
            self.relays.hold(caller, size);
        }
        self.open.unreliable = true;
        let moment = Moment { tick, controls: self.controls };
        outbox.serialize(
            self.peer,
            Topic::Transient,
            &Transient::OnChannel { call: call.clone(), channel, moment },
        );
        outbox.set_channel(channel);
    }

    pub(super) fn confirm_on_channel(&mut self, channel: u8) {
        let Some(sent) = self.channels.get_mut(&channel) else {
            return;
        };
        let (caller, size) = sent.pop_front().expect("an empty channel is removed");
        if sent.is_empty() {
            self.channels.remove(&channel);
        }
        self.channel_bytes -= size;
        if caller != PeerId::SERVER {
            self.relays.release(caller, size);
        }
    }
}

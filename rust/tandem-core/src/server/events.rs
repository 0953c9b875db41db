//! Ends the events of a tick, with the state that they must find on the client.
//!
//! A snapshot can be lost, or be ticks away. So in a tick with events, a client is also sent
//! reliably each change that it has not acknowledged and that drawing would not reproduce.

use std::collections::BTreeSet;

use super::Server;
use super::objects::{Object, Objects};
use super::viewer::{SPAWN_WINDOW, Stage, Viewer};
use crate::state::{Source, Value};
use crate::wire::Outbox;
use crate::wire::messages::{Down, Keyframe};
use crate::{PeerId, Tick, limits};

/// Bounds the size of one message.
const KEYFRAMES_AT_ONCE: usize = 256;

/// What one client's events of this tick ask for.
#[derive(Default)]
pub(super) struct OpenEvents {
    /// Reliable ones, which wait for the tick's end.
    pub reliable: bool,
    /// Unreliable calls, which wait for a snapshot.
    pub unreliable: bool,
    pub has_marker: bool,
    /// The slots that were called. Their state goes whatever the bandwidth limit.
    pub called: BTreeSet<u32>,
}

impl Server {
    /// A call in Godot's own format is about to go to the clients that `wanted` picks. It is to
    /// wait for this moment, as Tandem's own do.
    pub fn mark_call(&mut self, wanted: impl Fn(PeerId) -> bool) {
        for viewer in self.viewers.values_mut() {
            if wanted(viewer.peer) && viewer.lacks_marker() {
                viewer.event(&Down::Marker, self.tick, &mut self.outbox);
                (viewer.open.has_marker, self.has_events) = (true, true);
            }
        }
    }

    /// Whether [`Server::mark_call`] would do anything.
    #[inline]
    pub fn lacks_marker(&self, wanted: impl Fn(PeerId) -> bool) -> bool {
        self.viewers.values().any(|viewer| wanted(viewer.peer) && viewer.lacks_marker())
    }

    pub(super) fn end_events(&mut self) {
        let has_events = std::mem::take(&mut self.has_events);
        let (now, oldest) = (self.captured, self.captured.saturating_sub(self.timing.history()));
        for viewer in self.viewers.values_mut().filter(|viewer| viewer.stage >= Stage::Loading) {
            while viewer.keyframes.pop_front_if(|(tick, _)| *tick < oldest).is_some() {}
            if !viewer.open.reliable && !viewer.open.unreliable {
                continue;
            }
            let mut room = match viewer.limit {
                0.0 => f32::INFINITY,
                limit if limit == self.config.bandwidth_limit as f32 => viewer.credit / 2.0,
                // The link's own limit can be overdrawn for a moment.
                limit => viewer.credit + limit / 20.0,
            };
            if has_events {
                let (objects, outbox) = (&mut self.objects, &mut self.outbox);
                let has_patches = viewer.send_patches_for_events(objects, now, &mut room, outbox);
                if !viewer.send_keyframes(objects, now, room, outbox) || !has_patches {
                    self.has_events = true;
                    continue;
                }
            }
            if viewer.open.reliable {
                viewer.free_control(&Down::TickEnd(now), now, &mut self.outbox);
            }
            viewer.snapshot_owed |= viewer.open.unreliable;
            viewer.open = OpenEvents::default();
        }
    }
}

impl Viewer {
    /// With no objects it has no state and no motion to wait for.
    fn lacks_marker(&self) -> bool {
        !self.open.has_marker && !self.held.is_clear()
    }

    /// The newest tick whose state of the slot the client is sure to get.
    fn known(&self, slot: u32) -> Tick {
        self.acks.get(slot)[0].max(self.entries[slot as usize].keyframe)
    }

    /// A prediction is checked against the newest sample, so its state goes with each and only so.
    fn changed_values(
        &self,
        object: &Object,
        objects: &Objects,
        since: Tick,
        with_sample: bool,
    ) -> Vec<(u32, Vec<u8>)> {
        let owns = objects.owner_of(object) == self.peer;
        let fields = object.values_since(since, owns).zip(&object.kind.kind.layout.values);
        let mut values = Vec::new();
        for (index, (changed, field)) in fields.enumerate() {
            let bytes = match field.source {
                Source::Predicted => {
                    (owns && with_sample).then_some(&object.values[index].bytes[..])
                }
                _ => changed,
            };
            values.extend(bytes.map(|bytes| (index as u32, bytes.to_vec())));
        }
        values
    }

    /// `None` if the values are too large to send with every call.
    pub(super) fn prelude(
        &self,
        object: &Object,
        objects: &Objects,
        fresh: &[(usize, Value)],
        tick: Tick,
    ) -> Option<Down<'static>> {
        let (slot, owns) = (self.slot_of(object.id.index)?, objects.owner_of(object) == self.peer);
        let is_simulated = objects.is_simulated_by(object.id.index, self.peer);
        if self.ledger.is_due(slot) && !is_simulated {
            return None;
        }
        let mut values: Vec<_> = object.values_since(self.known(slot), owns).collect();
        let fields = &object.kind.kind.layout.values;
        for (index, bytes) in fresh {
            values[*index] = fields[*index].scope.includes(owns).then_some(&bytes[..]);
        }
        let values = (0..).zip(values).zip(fields).filter_map(|((index, bytes), field)| {
            let is_needed = !is_simulated && matches!(field.source, Source::Property(_));
            if is_needed { Some((index, bytes?)) } else { None }
        });
        let size: usize = values.clone().map(|(_, bytes)| bytes.len()).sum();
        let values = values.map(|(index, bytes)| (index, bytes.to_vec()));
        (size <= limits::UPDATE_BYTES).then(|| Down::Prelude {
            slot,
            tick,
            values: values.collect(),
        })
    }

    /// Returns false if a large state must first get through, and the events with it.
    fn send_keyframes(
        &mut self,
        objects: &Objects,
        now: Tick,
        mut room: f32,
        outbox: &mut Outbox,
    ) -> bool {
        let (mut keyframes, mut is_complete) = (Vec::new(), true);
        for slot in self.awake.ones().map(|slot| slot as u32).collect::<Vec<_>>() {
            let index = self.objects[slot as usize];
            let (hot, known) = (&objects.hot[index as usize], self.known(slot));
            let has_stopped = hot.settles <= now && hot.settles > known + 1;
            if (hot.stepped <= known && !has_stopped) || objects.is_simulated_by(index, self.peer) {
                continue;
            }
            let object = objects.at(index).expect("views hold live objects");
            let latest = object.latest();
            let has_lanes = object.lanes_stepped > known || (known + 1..now).contains(&latest.tick);
            let keyframe = Keyframe {
                slot,
                tick: now,
                lanes: has_lanes.then(|| (latest.lanes.to_vec(), latest.tick < now)),
                teleport: Some(object.teleported).filter(|&tick| tick > known),
                values: self.changed_values(object, objects, known, has_lanes),
            };
            let size = keyframe.size();
            if (!has_lanes && keyframe.values.is_empty())
                || (size as f32 > room && !self.open.called.contains(&slot))
            {
                continue;
            }
            room -= size as f32;
            if size <= limits::UPDATE_BYTES {
                self.entries[slot as usize].keyframe = now;
                if has_lanes {
                    self.keyframes.push_back((now, slot));
                }
                keyframes.push(keyframe);
            } else if self.entries[slot as usize].needs > self.confirmed
                && self.unconfirmed_bytes > SPAWN_WINDOW
            {
                is_complete = false;
            } else {
                // A snapshot would send it reliably too, so this takes its place.
                self.send_state(object, hot.owner, self.acks.get(slot)[0], now, outbox);
            }
        }
        while !keyframes.is_empty() {
            let rest = keyframes.split_off(keyframes.len().min(KEYFRAMES_AT_ONCE));
            self.control(&Down::Keyframes(std::mem::replace(&mut keyframes, rest)), now, outbox);
        }
        is_complete
    }

    /// Sends what the client may lack of an object that is about to be despawned.
    pub(super) fn send_last_state(
        &mut self,
        object: &Object,
        objects: &Objects,
        now: Tick,
        outbox: &mut Outbox,
    ) {
        let Some(slot) = self.slot_of(object.id.index) else {
            return;
        };
        let (known, latest, mut keyframes) = (self.known(slot), object.latest(), Vec::new());
        if objects.is_simulated_by(object.id.index, self.peer) {
            return;
        }
        self.send_patches(object, objects.owner_of(object) == self.peer, now, outbox);
        if latest.tick > known {
            let lanes = Some((latest.lanes.to_vec(), true));
            let teleport = Some(object.teleported).filter(|&tick| tick > known);
            keyframes.push(Keyframe {
                slot,
                tick: latest.tick,
                lanes,
                teleport,
                values: Vec::new(),
            });
        }
        let values = self.changed_values(object, objects, known, false);
        if !values.is_empty() {
            keyframes.push(Keyframe { slot, tick: now, lanes: None, teleport: None, values });
        }
        if !keyframes.is_empty() {
            self.control(&Down::Keyframes(keyframes), now, outbox);
        }
    }
}

//! The server's reliable messages.

use std::sync::Arc;

use super::replica::{Replica, SharedKind};
use super::timeline::Happening;
use super::{Client, Event, Spawned};
use crate::state::lanes::Classes;
use crate::wire::messages::{Down, Keyframe, Spawn, Write, parse};
use crate::wire::{Call, Callee, DecodeError};
use crate::{NetId, Tick, limits};

const UNKNOWN: DecodeError = DecodeError::Malformed("it names what the server never sent");
const MISFIT: DecodeError = DecodeError::Malformed("a state does not fit its object");
/// An honest server stays far below these.
const MAX_AUDIENCE: usize = 4096;
const MAX_WRITES: usize = 4096;

impl Client {
    pub(super) fn receive_control(&mut self, now: f64, payload: &[u8]) -> Result<(), DecodeError> {
        self.apply_control(now, parse(payload)?, payload.len())?;
        (self.controls, self.is_confirmed) = (self.controls + 1, false);
        self.reply_due = true;
        if let Some((tick, _)) = self.completing.take_if(|(_, needed)| *needed <= self.controls) {
            self.complete = self.complete.max(tick);
        }
        Ok(())
    }

    fn apply_control(&mut self, now: f64, message: Down, size: usize) -> Result<(), DecodeError> {
        match message {
            Down::Timing(timing, tick) if timing.is_valid() => {
                let old = self.timing.replace(timing);
                if old.is_none() {
                    self.lead.start(tick);
                }
                if old.map(|old| old.rate) != Some(timing.rate) {
                    self.events.push_back(Event::TickRate(timing.rate));
                }
            }
            Down::Kind(number, kind)
                if kind.layout.is_valid() && (number as usize) < limits::KINDS =>
            {
                self.kinds.insert(
                    number,
                    Arc::new(SharedKind { number, classes: Classes::of(&kind.layout), kind }),
                );
            }
            Down::Timing(..) | Down::Kind(..) => {
                return Err(DecodeError::Malformed("a number is out of range"));
            }
            Down::Scene { epoch, path } => {
                self.epoch = epoch;
                self.schedule(Happening::Plain(Event::Scene(path)), size);
            }
            Down::Spawn(spawn) => {
                let index = self.spawn(*spawn)?;
                self.schedule(Happening::Spawn(index), size);
            }
            Down::Despawn { slot } => {
                let replica = self.live(slot)?;
                let (id, index) = (replica.id, replica.index);
                replica.live = false;
                self.replicas.live.remove(&id);
                self.schedule(Happening::Despawn(index), size);
            }
            Down::Presence(place, presence) => {
                self.schedule(Happening::Plain(Event::Presence(place, presence)), size);
            }
            Down::Move { slot, parent, name, order, tick } => {
                let replica = self.live(slot)?;
                let object = replica.index;
                replica.add_move(tick);
                self.schedule(Happening::Move { object, parent, name, order }, size);
            }
            Down::Order { slot, order } => {
                let object = self.live(slot)?.index;
                self.schedule(Happening::Order(object, order), size);
            }
            Down::Owner { slot, owner, grant } => {
                let replica = self.live(slot)?;
                let object = replica.index;
                replica.next_owner = owner;
                self.schedule(Happening::Owner { object, owner, grant }, size);
            }
            Down::State { slot, tick, state } => self.apply_state(slot, tick, state)?,
            Down::Snapshot(payload) => {
                self.receive_snapshot(now, payload, true)?;
                self.events.push_back(Event::ReliableStates);
            }
            Down::Call(call) => self.receive_call(call.into_owned()),
            Down::TickEnd(tick) => self.end_tick(tick),
            Down::Keyframes(keyframes) => self.apply_keyframes(&keyframes)?,
            Down::Marker => self.schedule(Happening::Marker, size),
            Down::Prelude { slot, tick, values } => {
                let replica = self.live(slot)?;
                if !replica.has_values(&values) {
                    return Err(MISFIT);
                }
                replica.add_prelude(tick);
                let object = replica.index;
                self.schedule(Happening::Prelude(object, values), size);
            }
            Down::Write(write) => self.receive_write(write)?,
            Down::Patches { slot, tick, patches } => {
                let (timing, index) = (self.timing.ok_or(UNKNOWN)?, self.live(slot)?.index);
                self.replicas[index].apply_patches(tick, &patches, &timing)?;
                self.replicas.changing.insert(index as usize);
            }
            Down::Audience { slot, peer, has_node } => {
                let replica = self.live(slot)?;
                replica.audience.retain(|&other| other != peer);
                if has_node && replica.audience.len() < MAX_AUDIENCE {
                    replica.audience.push(peer);
                }
                let id = replica.id;
                self.events.push_back(Event::AudienceChanged(id, peer));
            }
        }
        Ok(())
    }

    fn receive_call(&mut self, call: Call) {
        let replica = call.object.and_then(|id| self.replica(id));
        let is_own = replica.is_some_and(|replica| Some(replica.owner) == self.local_id);
        if is_own && matches!(call.callee, Callee::Event(_)) {
            self.events.push_back(Event::Foreseeable(call));
        } else {
            self.schedule_call(call);
        }
    }

    fn live(&mut self, slot: u32) -> Result<&mut Replica, DecodeError> {
        let index = self.replicas.in_slot(slot).filter(|it| it.live).ok_or(UNKNOWN)?.index;
        Ok(&mut self.replicas[index])
    }

    fn apply_state(&mut self, slot: u32, tick: Tick, state: &[u8]) -> Result<(), DecodeError> {
        let (timing, index) = (self.timing.ok_or(UNKNOWN)?, self.live(slot)?.index);
        let replica = &mut self.replicas[index];
        let value_count = replica.layout().values.len();
        let update = self.decoded.read_alone(state, tick, &replica.kind.classes, value_count)?;
        // An owner with authority was sent nothing, so it holds only poses from before its own.
        if replica.reporter.is_some() && Some(replica.next_owner) == self.local_id {
            replica.history.clear();
        }
        replica.apply(tick, &update, &self.decoded, true, &timing);
        replica.bits += 8 * state.len() as u64;
        self.replicas.changing.insert(index as usize);
        Ok(())
    }

    fn apply_keyframes(&mut self, keyframes: &[Keyframe]) -> Result<(), DecodeError> {
        let timing = self.timing.ok_or(UNKNOWN)?;
        for keyframe in keyframes {
            if !self.live(keyframe.slot)?.fits(keyframe) {
                return Err(MISFIT);
            }
        }
        for keyframe in keyframes {
            let replica = self.live(keyframe.slot)?;
            replica.apply_keyframe(keyframe, &timing);
            replica.bits += 8 * keyframe.size() as u64;
            let index = replica.index;
            self.replicas.changing.insert(index as usize);
        }
        Ok(())
    }

    fn receive_write(&mut self, mut write: Write) -> Result<(), DecodeError> {
        let replica = self.live(write.slot)?;
        let fields = &replica.layout().lane_fields;
        let fits = |(field, lanes): &(u32, Vec<i32>)| {
            fields.get(*field as usize).is_some_and(|it| usize::from(it.lanes) == lanes.len())
        };
        if !write.lanes.iter().all(fits) || !replica.has_values(&write.values) {
            return Err(MISFIT);
        }
        let count = replica.layout().values.len();
        write.values.extend(replica.bases.receive(&std::mem::take(&mut write.patches), count)?);
        if replica.writes.len() == MAX_WRITES {
            replica.writes.pop_front();
        }
        replica.writes.push_back(write);
        let index = replica.index;
        self.replicas.changing.insert(index as usize);
        Ok(())
    }

    fn spawn(&mut self, spawn: Spawn) -> Result<u32, DecodeError> {
        let timing = self.timing.ok_or(UNKNOWN)?;
        let kind = self.kinds.get(&spawn.kind).ok_or(UNKNOWN)?.clone();
        if !self.replicas.is_free(spawn.slot)
            || spawn.slot >= 2 * NetId::MAX_OBJECTS
            || self.replicas.live.contains_key(&spawn.id)
        {
            return Err(DecodeError::Malformed("an object's slot or id is taken"));
        }
        let value_count = kind.kind.layout.values.len();
        let update =
            self.decoded.read_alone(&spawn.state, spawn.tick, &kind.classes, value_count)?;
        let mut replica = Replica::new(&spawn, kind, &timing);
        replica.apply(spawn.tick, &update, &self.decoded, true, &timing);
        replica.restart_values(spawn.tick);
        replica.bits = 8 * spawn.state.len() as u64;
        if let Some(parent) = spawn.parent {
            self.last_parent = parent;
        }
        let (parent, name, order, origin) =
            (self.last_parent.clone(), spawn.name, spawn.order, spawn.origin);
        replica.spawn = Some(Box::new(Spawned { parent, name, order, origin }));
        Ok(self.replicas.insert(replica))
    }
}

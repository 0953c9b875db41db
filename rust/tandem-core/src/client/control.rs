//! The server's reliable messages.

use std::sync::Arc;

use super::replica::{Replica, SharedKind};
use super::{Client, Event};
use crate::state::codec;
use crate::wire::messages::{Down, Spawn, parse};
use crate::wire::{Call, DecodeError};
use crate::{NetId, Tick, limits};

const UNKNOWN: DecodeError = DecodeError::Malformed("it names what the server never sent");

impl Client {
    pub(super) fn receive_control(&mut self, now: f64, payload: &[u8]) -> Result<(), DecodeError> {
        self.apply_control(now, parse(payload)?)?;
        self.controls += 1;
        self.reply_due = true;
        if let Some((tick, _)) = self.completing.take_if(|(_, needed)| *needed <= self.controls) {
            self.complete = self.complete.max(tick);
        }
        Ok(())
    }

    fn apply_control(&mut self, now: f64, message: Down) -> Result<(), DecodeError> {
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
                    Arc::new(SharedKind { number, classes: codec::classes(&kind.layout), kind }),
                );
            }
            Down::Timing(..) | Down::Kind(..) => {
                return Err(DecodeError::Malformed("a number is out of range"));
            }
            Down::Scene { epoch, path } => {
                self.epoch = epoch;
                self.events.push_back(Event::Scene(path));
            }
            Down::Spawn(spawn) => self.spawn(*spawn)?,
            Down::Despawn { slot } => {
                let replica = self.live(slot)?;
                let id = replica.id;
                replica.live = false;
                self.slots.remove(&id);
                self.events.push_back(Event::Despawned(id));
            }
            Down::Removed { place, removed } => {
                self.events.push_back(Event::Removed { place, removed })
            }
            Down::Move { slot, parent, name, tick, state } => {
                let id = self.apply_state(slot, tick, state, true)?;
                self.events.push_back(Event::Moved { id, parent, name });
            }
            Down::Owner { slot, owner, grant } => {
                let replica = self.live(slot)?;
                (replica.owner, replica.grant, replica.reporter) = (owner, grant, None);
                let id = replica.id;
                self.events.push_back(Event::OwnerChanged(id));
            }
            Down::State { slot, tick, state } => _ = self.apply_state(slot, tick, state, false)?,
            Down::Snapshot(payload) => {
                self.receive_snapshot(now, payload, true)?;
                self.events.push_back(Event::ReliableStates);
            }
            Down::Call(call) => self.receive_call(call),
        }
        Ok(())
    }

    /// A call on an object that has gone, or has not yet come, is dropped.
    pub(super) fn receive_call(&mut self, call: Call) {
        if call.object.is_none_or(|id| self.slots.contains_key(&id)) {
            self.events.push_back(Event::Call(call));
        }
    }

    fn live(&mut self, slot: u32) -> Result<&mut Replica, DecodeError> {
        self.replicas.get_mut(slot as usize).filter(|replica| replica.live).ok_or(UNKNOWN)
    }

    /// With `moved`, earlier poses were relative to another parent and are forgotten.
    fn apply_state(
        &mut self,
        slot: u32,
        tick: Tick,
        state: &[u8],
        moved: bool,
    ) -> Result<NetId, DecodeError> {
        let (timing, kind) = (self.timing.ok_or(UNKNOWN)?, self.live(slot)?.kind.clone());
        let update =
            self.decoded.read_alone(state, tick, &kind.classes, kind.kind.layout.values.len())?;
        let replica = &mut self.replicas[slot as usize];
        // An owner with authority was sent nothing, so it holds only poses from before its own.
        if moved || replica.reporter.is_some() {
            replica.history.clear();
        }
        if moved {
            replica.since = tick;
        }
        replica.apply(tick, &update, &self.decoded, true, &timing);
        replica.bits += 8 * state.len() as u64;
        self.changing.insert(slot as usize);
        Ok(replica.id)
    }

    fn spawn(&mut self, spawn: Spawn) -> Result<(), DecodeError> {
        let (timing, slot) = (self.timing.ok_or(UNKNOWN)?, spawn.slot as usize);
        let kind = self.kinds.get(&spawn.kind).ok_or(UNKNOWN)?.clone();
        let free = self.replicas.get(slot).map_or(slot == self.replicas.len(), |old| !old.live);
        if !free || spawn.slot >= 2 * NetId::MAX_OBJECTS || self.slots.contains_key(&spawn.id) {
            return Err(DecodeError::Malformed("an object's slot or id is taken"));
        }
        let update = self.decoded.read_alone(
            &spawn.state,
            spawn.tick,
            &kind.classes,
            kind.kind.layout.values.len(),
        )?;
        let mut replica = Replica::new(spawn.id, spawn.slot, spawn.owner, kind, &timing);
        (replica.grant, replica.since) = (spawn.grant, spawn.tick);
        replica.apply(spawn.tick, &update, &self.decoded, true, &timing);
        replica.bits = 8 * spawn.state.len() as u64;
        match self.replicas.get_mut(slot) {
            Some(old) => *old = replica,
            None => self.replicas.push(replica),
        }
        self.slots.insert(spawn.id, spawn.slot);
        self.changing.grow_and_insert(slot);
        if let Some(parent) = spawn.parent {
            self.last_parent = parent;
        }
        self.events.push_back(Event::Spawned {
            id: spawn.id,
            parent: self.last_parent.clone(),
            name: spawn.name,
            origin: spawn.origin,
        });
        Ok(())
    }
}

//! What the server knows that one client has.

use std::cell::Cell;
use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use glam::Vec3;
use prefetch_index::prefetch_index;

use super::acks::{Acks, SlotSet};
use super::congestion::Congestion;
use super::events::OpenEvents;
use super::groups::Group;
use super::inbox::Inbox;
use super::objects::{Absences, Object, Objects};
use super::patches::Ledger;
use super::relays::Relays;
use crate::clock::Timing;
use crate::input::InputBuffer;
use crate::wire::messages::{Down, Spawn};
use crate::wire::{Call, CallOrder, Outbox, Place, Topic};
use crate::{NetId, PeerId, Tick};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// It may not have the addon, so it is sent nothing.
    Connected,
    /// It is given no new objects.
    Loading,
    Loaded,
}

pub(super) const NONE: u32 = u32::MAX;
/// New objects wait while a client has this many reliable bytes unconfirmed.
pub(super) const SPAWN_WINDOW: usize = 256 << 10;

/// What is seldom read of one object in one client's view.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The client has the acknowledged states only once it has this many reliable messages.
    pub needs: u32,
    /// The last tick in which its state was sent although it had not changed, or sent reliably.
    pub sent: Tick,
    /// The last tick whose state was sent reliably.
    pub rebased: Tick,
    /// The tick of its last keyframe.
    pub keyframe: Tick,
    /// The tick of its spawn or its last move.
    pub since: Tick,
    /// Grows while it waits for bandwidth.
    pub urgency: f32,
}

/// A snapshot packet, kept to match acknowledgements and to rewind.
pub(super) struct Sent {
    pub number: u32,
    pub tick: Tick,
    pub acked: bool,
    /// Some objects that had changed were left out of this tick.
    pub partial: bool,
    pub slots: SlotSet,
    /// Its size, and that of all else that was sent since the last.
    pub bytes: u32,
}

pub(super) struct Viewer {
    pub peer: PeerId,
    pub stage: Stage,
    /// The index of each slot's object, or `NONE`. Slots are this client's own, so they are dense
    /// however little it sees.
    pub objects: Vec<u32>,
    pub entries: Vec<Entry>,
    pub acks: Acks,
    pub ledger: Ledger,
    /// By object index: whether it has a slot, and which.
    pub held: FixedBitSet,
    slots: Vec<u32>,
    /// With the count of reliable messages after which the client knows that each is free.
    free_slots: VecDeque<(u32, u32)>,
    /// Slots whose state the client may not have.
    pub awake: FixedBitSet,
    /// Objects, by index, that may have to enter or leave the view.
    pub doubtful: FixedBitSet,
    /// Those that are to enter it once its link has room. With none, it has no length.
    pub backlog: FixedBitSet,
    /// Every object is doubtful.
    pub stale: bool,
    kinds: FixedBitSet,
    last_parent: Option<Place>,
    /// How many reliable messages it was sent, and how many of them it has confirmed.
    pub controls: u32,
    pub confirmed: u32,
    /// The tick and size of each of the rest.
    pub unconfirmed: VecDeque<(Tick, usize)>,
    pub unconfirmed_bytes: usize,
    pub sent: VecDeque<Sent>,
    pub packets: u32,
    /// The ticks of the newest snapshot that it has acknowledged, and of the newest that it was sent.
    pub heard: Tick,
    pub spoke: Tick,
    pub congestion: Congestion,
    /// Bytes a second: the lower of the game's limit and the link's, or 0 for neither.
    pub limit: f32,
    /// Bytes that were sent since the last snapshot packet.
    pub unnumbered: usize,
    /// Bytes that the limit still allows.
    pub credit: f32,
    /// Bytes of calls that have not been taken from `credit` yet.
    pub call_debt: f32,
    /// The highest urgency among the updates that the limit held back, in the last snapshot and
    /// so far in this one.
    pub held_back: [f32; 2],
    pub next_refresh: u32,
    /// While it loads a scene: the freed nodes that it was told of before.
    pub knows_removed: Absences,
    pub open: OpenEvents,
    /// An unreliable call waits for the next snapshot, so that is sent even if it is empty.
    pub snapshot_owed: bool,
    /// The tick and slot of each recent keyframe with lanes, to rewind by.
    pub keyframes: VecDeque<(Tick, u32)>,
    /// Where its view last was, for while it has no pawn.
    pub last_center: Cell<Option<Vec3>>,
    /// Objects that its state names, and that it may lack.
    pub mentioned: Vec<NetId>,
    /// Objects that it has lost while in their audience.
    pub lost: Vec<NetId>,
    /// Each with whether it counts among the relays.
    pub held_calls: VecDeque<(Call, crate::wire::CallMode, bool)>,
    /// The caller and the size of each unconfirmed call on a transfer channel, and their sum.
    pub channels: std::collections::BTreeMap<u8, VecDeque<(PeerId, usize)>>,
    pub channel_bytes: usize,
    /// Of those that do not count among the relays.
    pub held_bytes: usize,
    /// More came before its hello than could be held.
    pub has_missed_calls: bool,
    pub relays: Relays,
    pub call_order: CallOrder,
    pub inputs: InputBuffer,
    pub inbox: Inbox,
    pub group: Group,
}

impl Viewer {
    pub fn new(peer: PeerId, now: Tick) -> Self {
        Self {
            peer,
            stage: Stage::Connected,
            objects: Vec::new(),
            entries: Vec::new(),
            acks: Acks::default(),
            ledger: Ledger::default(),
            held: FixedBitSet::new(),
            slots: Vec::new(),
            free_slots: VecDeque::new(),
            awake: FixedBitSet::new(),
            doubtful: FixedBitSet::new(),
            backlog: FixedBitSet::new(),
            stale: true,
            kinds: FixedBitSet::new(),
            last_parent: None,
            controls: 0,
            confirmed: 0,
            unconfirmed: VecDeque::new(),
            unconfirmed_bytes: 0,
            sent: VecDeque::new(),
            packets: 0,
            heard: now,
            spoke: 0,
            congestion: Congestion::default(),
            limit: 0.0,
            unnumbered: 0,
            credit: 0.0,
            call_debt: 0.0,
            held_back: [0.0; 2],
            next_refresh: 0,
            knows_removed: Absences::default(),
            open: OpenEvents::default(),
            snapshot_owed: false,
            keyframes: VecDeque::new(),
            last_center: Cell::new(None),
            mentioned: Vec::new(),
            lost: Vec::new(),
            channels: Default::default(),
            channel_bytes: 0,
            held_calls: VecDeque::new(),
            held_bytes: 0,
            has_missed_calls: false,
            relays: Relays::default(),
            call_order: CallOrder::default(),
            inputs: InputBuffer::default(),
            inbox: Inbox::default(),
            group: Group::default(),
        }
    }

    #[inline]
    pub fn slot_of(&self, index: u32) -> Option<u32> {
        self.has(index).then(|| self.slots[index as usize])
    }

    #[inline]
    pub fn has(&self, index: u32) -> bool {
        self.held.contains(index as usize)
    }

    /// Starts loading what the loop over its slots reads.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_index(self.awake.as_slice(), 0);
        self.acks.prefetch();
        let lines = (0..self.objects.len()).step_by(16).take(32);
        lines.for_each(|slot| prefetch_index(&self.objects, slot));
    }

    /// Starts loading what is read of a slot that is not in step.
    #[inline]
    pub fn prefetch_slot(&self, slot: u32) {
        prefetch_index(&self.objects, slot as usize);
        prefetch_index(&self.entries, slot as usize);
        self.acks.prefetch_slot(slot);
    }

    pub fn wake(&mut self, index: u32) {
        if let Some(slot) = self.slot_of(index) {
            self.awake.insert(slot as usize);
        }
    }

    pub fn control(&mut self, message: &Down, now: Tick, outbox: &mut Outbox) {
        /// What a transport adds to a reliable message.
        const OVERHEAD: usize = 4;
        let size = outbox.serialize(self.peer, Topic::Control, message) + OVERHEAD;
        self.controls += 1;
        self.unconfirmed.push_back((now, size));
        self.unconfirmed_bytes += size;
        self.unnumbered += size;
        self.credit -= size as f32;
    }

    /// A reliable message that the bandwidth limit does not count, lest it starve every object.
    pub fn free_control(&mut self, message: &Down, now: Tick, outbox: &mut Outbox) {
        let credit = self.credit;
        self.control(message, now, outbox);
        self.credit = credit;
    }

    /// A reliable message that the client runs at the moment of this tick.
    pub fn event(&mut self, message: &Down, now: Tick, outbox: &mut Outbox) {
        self.open.reliable = true;
        self.control(message, now, outbox);
    }

    pub fn confirm(&mut self, controls: u32) {
        while self.confirmed < controls.min(self.controls) {
            self.confirmed += 1;
            self.unconfirmed_bytes -= self.unconfirmed.pop_front().map_or(0, |(_, size)| size);
        }
        self.relays.confirm(self.confirmed);
    }

    pub fn acknowledge(&mut self, position: usize, timing: &Timing) {
        let packet = &mut self.sent[position];
        if !std::mem::replace(&mut packet.acked, true) {
            self.acks.acknowledge(packet.tick, &packet.slots, timing.anchor_interval());
            self.congestion.note_delivered(packet.bytes);
        }
    }

    /// The reliable message just sent gave the state of `tick`: later updates build on it.
    pub fn rebase(&mut self, slot: u32, tick: Tick) {
        let entry = &mut self.entries[slot as usize];
        (entry.needs, entry.sent, entry.rebased, entry.urgency) = (self.controls, tick, tick, 0.0);
        self.acks.restart(slot, tick);
        self.awake.insert(slot as usize);
    }

    /// Sends the object's state at `tick` reliably, with the values that changed after `since`.
    /// Returns its size in bytes.
    pub fn send_state(
        &mut self,
        object: &Object,
        owner: PeerId,
        since: Tick,
        tick: Tick,
        outbox: &mut Outbox,
    ) -> usize {
        let Some(slot) = self.slot_of(object.id.index) else {
            return 0;
        };
        let state = object.state(tick, since, owner == self.peer);
        self.control(&Down::State { slot, tick, state: &state }, tick, outbox);
        self.rebase(slot, tick);
        state.len()
    }

    /// Spawns the object on the client, after its ancestors.
    pub fn enter(&mut self, object: &Object, objects: &Objects, tick: Tick, outbox: &mut Outbox) {
        let index = object.id.index as usize;
        if self.has(object.id.index) {
            return;
        }
        if let Some(parent) = objects.parent_of(object) {
            self.enter(parent, objects, tick, outbox);
        }
        let kind = object.kind_id.0;
        if !self.kinds.contains(kind as usize) {
            self.kinds.grow_and_insert(kind as usize);
            self.control(&Down::Kind(kind, object.kind.kind.clone()), tick, outbox);
        }
        let entry = Entry { needs: 0, sent: 0, rebased: 0, keyframe: 0, since: tick, urgency: 0.0 };
        let slot = match self.free_slots.pop_front_if(|(_, known)| *known <= self.confirmed) {
            Some((slot, _)) => slot,
            None => {
                self.objects.push(NONE);
                self.entries.push(entry);
                self.awake.grow(self.entries.len());
                self.entries.len() as u32 - 1
            }
        };
        (self.objects[slot as usize], self.entries[slot as usize]) = (object.id.index, entry);
        self.held.grow_and_insert(index);
        self.slots.resize(self.slots.len().max(index + 1), NONE);
        self.slots[index] = slot;

        let owner = objects.owner_of(object);
        let parent = Some(&object.parent)
            .filter(|&parent| self.last_parent.as_ref() != Some(parent))
            .cloned();
        if parent.is_some() {
            self.last_parent.clone_from(&parent);
        }
        let spawn = Spawn {
            slot,
            id: object.id,
            kind,
            owner,
            grant: object.grant,
            parent,
            name: object.name.clone(),
            order: object.order.clone(),
            origin: object.origin.clone(),
            tick,
            state: object.state(tick, 0, owner == self.peer),
        };
        self.event(&Down::Spawn(Box::new(spawn)), tick, outbox);
        self.send_patches(object, owner == self.peer, tick, outbox);
        self.rebase(slot, tick);
        for (place, presence) in object.removed.iter() {
            self.control(&Down::Presence(place.clone(), *presence), tick, outbox);
        }
        object.children.iter().for_each(|&child| self.doubtful.grow_and_insert(child as usize));
    }

    /// Despawns the object on the client, after its descendants.
    pub fn leave(&mut self, object: &Object, objects: &Objects, now: Tick, outbox: &mut Outbox) {
        let Some(slot) = self.slot_of(object.id.index) else {
            return;
        };
        for child in object.children.iter().filter_map(|&child| objects.at(child)) {
            self.leave(child, objects, now, outbox);
        }
        self.event(&Down::Despawn { slot }, now, outbox);
        if object.audience.contains(&self.peer) {
            self.lost.push(object.id);
        }
        self.held.remove(object.id.index as usize);
        self.objects[slot as usize] = NONE;
        self.awake.remove(slot as usize);
        self.ledger.remove(slot);
        self.free_slots.push_back((slot, self.controls));
    }
}

//! The objects of a world, and their captured state.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use glam::Vec3;
use prefetch_index::prefetch_index;

use super::Visibility;
use super::ownership::PendingReport;
use super::patches::Edition;
use super::writes::Writes;
use crate::siblings::Order;
use crate::state::lanes::Classes;
use crate::state::patch::Bases;
use crate::state::{History, Sample, Scope, Value, codec};
use crate::wire::{Kind, Origin, Place, Presence};
use crate::{Lineup, NetId, PeerId, Tick};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindId(pub(super) u32);

/// All about a new object but its state.
#[derive(Clone, Debug)]
pub struct Description {
    pub kind: KindId,
    pub parent: Place,
    pub name: String,
    pub order: Order,
    pub origin: Origin,
    pub owner: PeerId,
    /// In world space; `None` if it is relevant at any distance.
    pub position: Option<Vec3>,
}

/// Bits of state sent or received for one object.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub total: u64,
    /// The part of that in each value of its layout.
    pub values: Vec<u64>,
}

/// Nodes that every peer started with and that are gone, in the order in which they went.
pub(super) type Absences = Lineup<Place, (Place, Presence)>;

pub(super) struct SharedKind {
    pub kind: Kind,
    pub classes: Classes,
    /// Whether any of its lanes are not blended.
    pub has_steps: bool,
}

pub(super) struct Stamped {
    pub changed: Tick,
    pub bytes: Value,
    /// The same bytes, if they are so many that they travel as a patch.
    pub edition: Option<Arc<Edition>>,
}

/// What every update reads, in one cache line. It derefs to the rest.
#[repr(align(64))]
pub(super) struct Object {
    /// One sample for each tick in which the lanes changed.
    pub history: History,
    pub id: NetId,
    pub kind: Arc<SharedKind>,
    /// The last ticks in which any value changed, and in which it teleported.
    pub values_changed: Tick,
    pub teleported: Tick,
    pub details: Box<Details>,
}

const _: () = assert!(size_of::<Option<Object>>() == 64);

impl Deref for Object {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.details
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.details
    }
}

pub(super) struct Details {
    /// Orders objects by age.
    pub serial: u64,
    pub kind_id: KindId,
    pub parent: Place,
    pub name: String,
    pub order: Order,
    pub origin: Origin,
    pub children: Lineup<u32>,
    /// Paths from here of nodes that its scene had and that are gone.
    pub removed: Absences,
    pub grant: u32,
    /// The grant with which its owner got it.
    pub first_grant: u32,
    pub writes: Option<Box<Writes>>,
    /// The last tick in which its lanes changed other than by steady motion.
    pub lanes_stepped: Tick,
    /// The clients that have said that they have its node, and those that must know of them.
    pub audience: Vec<PeerId>,
    pub senders: Vec<PeerId>,
    pub always_relevant: bool,
    pub priority: f32,
    pub visibility: Visibility,
    pub values: Vec<Stamped>,
    pub reports: VecDeque<PendingReport>,
    pub newest_report: u32,
    /// Of the large values from each client that has simulated it.
    pub reported_bases: Vec<(PeerId, Bases)>,
    pub traffic: Traffic,
}

/// What the loop over each client's objects reads, kept small and apart from the rest.
#[derive(Clone, Copy)]
pub(super) struct Hot {
    /// A client that has acknowledged this tick knows the state, and that the object is at rest.
    pub settles: Tick,
    /// The same for what only the owner gets; 0 if there is nothing such.
    pub settles_for_owner: Tick,
    /// The last tick in which anything changed other than by steady motion.
    pub stepped: Tick,
    pub owner: PeerId,
    pub owner_authority: bool,
    /// The first of this tick's encodings, if `encoded_in` is this tick.
    pub encoding: u32,
    pub encoded_in: Tick,
}

#[derive(Default)]
pub(super) struct Objects {
    /// These four are by `NetId::index`.
    pub all: Vec<Option<Object>>,
    pub hot: Vec<Hot>,
    pub positions: Vec<Option<Vec3>>,
    generations: Vec<u32>,
    free: VecDeque<u32>,
    serial: u64,
    pub kinds: Vec<Arc<SharedKind>>,
    /// Whether each one's traffic is counted.
    pub metering: bool,
    /// What each client owns, in the order in which it came by them.
    pub owned: ahash::AHashMap<PeerId, Lineup<NetId>>,
}

impl Objects {
    pub fn get(&self, id: NetId) -> Option<&Object> {
        self.at(id.index).filter(|object| object.id == id)
    }

    #[inline]
    pub fn get_mut(&mut self, id: NetId) -> Option<&mut Object> {
        self.all.get_mut(id.index as usize)?.as_mut().filter(|object| object.id == id)
    }

    pub fn at(&self, index: u32) -> Option<&Object> {
        self.all.get(index as usize)?.as_ref()
    }

    /// For a loop over many objects, which would otherwise mostly wait for memory. `upcoming` gives
    /// the index that many turns ahead, and `ages` the samples that a turn reads.
    #[inline]
    pub fn prefetch(&self, upcoming: impl Fn(usize) -> Option<u32>, ages: &[i32]) {
        if let Some(index) = upcoming(12) {
            prefetch_index(&self.all, index as usize);
        }
        if let Some(object) = upcoming(6).and_then(|index| self.at(index)) {
            ages.iter().for_each(|&age| object.history.prefetch(age));
        }
    }

    /// Beside that, for the values of those in which one has changed after `since`.
    #[inline]
    pub fn prefetch_values(&self, upcoming: impl Fn(usize) -> Option<u32>, since: Tick) {
        let changed = |ahead| self.at(upcoming(ahead)?).filter(|it| it.values_changed > since);
        changed(6).into_iter().for_each(Object::prefetch_details);
        changed(3).into_iter().for_each(Object::prefetch_values);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.all.iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Object> {
        self.all.iter_mut().flatten()
    }

    pub fn parent_of(&self, object: &Object) -> Option<&Object> {
        self.get(object.parent.base?)
    }

    pub fn owner_of(&self, object: &Object) -> PeerId {
        self.hot[object.id.index as usize].owner
    }

    /// Whether `peer` is a client that simulates the object.
    pub fn is_simulated_by(&self, index: u32, peer: PeerId) -> bool {
        let hot = &self.hot[index as usize];
        hot.owner_authority && hot.owner == peer
    }

    pub fn reserve(&mut self) -> Option<NetId> {
        let index = self.free.pop_front().unwrap_or(self.all.len() as u32);
        if index as usize == self.all.len() {
            if index == NetId::MAX_OBJECTS {
                return None;
            }
            self.all.push(None);
            self.hot.push(Hot {
                settles: 0,
                settles_for_owner: 0,
                stepped: 0,
                owner: PeerId::SERVER,
                owner_authority: false,
                encoding: 0,
                encoded_in: 0,
            });
            self.positions.push(None);
            self.generations.push(1);
        }
        Some(NetId { index, generation: self.generations[index as usize] })
    }

    /// Whether `id` was reserved and not yet released.
    pub fn is_current(&self, id: NetId) -> bool {
        self.generations.get(id.index as usize) == Some(&id.generation)
    }

    pub fn release(&mut self, id: NetId) {
        let index = id.index as usize;
        self.set_owner(id, PeerId::SERVER);
        (self.all[index], self.positions[index]) = (None, None);
        self.generations[index] += 1;
        self.free.push_back(id.index);
    }

    pub fn set_owner(&mut self, id: NetId, owner: PeerId) {
        let old = std::mem::replace(&mut self.hot[id.index as usize].owner, owner);
        if let Some(owned) = self.owned.get_mut(&old) {
            owned.remove(&id);
            if owned.is_empty() {
                self.owned.remove(&old);
            }
        }
        if owner != PeerId::SERVER {
            self.owned.entry(owner).or_default().push(id, id);
        }
    }

    pub fn insert(
        &mut self,
        id: NetId,
        description: Description,
        state: Sample,
        values: Vec<Value>,
        history: u32,
    ) {
        let kind = self.kinds[description.kind.0 as usize].clone();
        let (layout, index) = (&kind.kind.layout, id.index as usize);
        assert_eq!((state.lanes.len(), values.len()), (kind.classes.len(), layout.values.len()));
        self.set_owner(id, description.owner);
        self.hot[index] = Hot {
            settles: state.tick + 1,
            settles_for_owner: if layout.values.iter().any(|field| field.scope == Scope::Owner) {
                state.tick
            } else {
                0
            },
            stepped: 0,
            owner: description.owner,
            owner_authority: layout.owner_authority,
            encoding: 0,
            encoded_in: 0,
        };
        self.positions[index] = description.position;
        self.serial += 1;
        let mut history = History::new(state.lanes.len(), history);
        history.insert(state);
        let details = Box::new(Details {
            serial: self.serial,
            kind_id: description.kind,
            parent: description.parent,
            name: description.name,
            order: description.order,
            origin: description.origin,
            children: Lineup::default(),
            removed: Absences::default(),
            grant: 0,
            first_grant: 0,
            writes: None,
            lanes_stepped: 0,
            audience: Vec::new(),
            senders: Vec::new(),
            always_relevant: false,
            priority: 1.0,
            visibility: Visibility::default(),
            traffic: Traffic { total: 0, values: vec![0; values.len()] },
            values: values
                .into_iter()
                .zip(&layout.values)
                .map(|(bytes, field)| Stamped {
                    changed: state.tick,
                    edition: Edition::of(field, &bytes),
                    bytes,
                })
                .collect(),
            reports: VecDeque::new(),
            newest_report: 0,
            reported_bases: Vec::new(),
        });
        self.all[index] =
            Some(Object { history, id, kind, values_changed: state.tick, teleported: 0, details });
    }
}

impl Object {
    #[inline(always)]
    pub fn latest(&self) -> Sample<'_> {
        self.history.get(0).expect("an object is born with a sample")
    }

    /// Starts loading where its values are, and then those.
    #[inline]
    pub fn prefetch_details(&self) {
        prefetch_index(std::slice::from_ref(&self.values), 0);
    }

    #[inline]
    pub fn prefetch_values(&self) {
        prefetch_index(&self.values, 0);
    }

    /// Those that it was spawned with too.
    pub fn all_values(&self) -> impl Iterator<Item = &[u8]> {
        let first = match &self.origin {
            Origin::Spawned { properties, .. } => &properties[..],
            Origin::Placed { .. } => &[],
        };
        self.values.iter().map(|value| &value.bytes[..]).chain([first])
    }

    /// The values that changed after `since`, as far as this receiver may have them. Those that
    /// travel as patches are left out.
    pub fn values_since(
        &self,
        since: Tick,
        for_owner: bool,
    ) -> impl Iterator<Item = Option<&[u8]>> {
        self.values.iter().zip(&self.kind.kind.layout.values).map(move |(value, field)| {
            let is_wanted =
                field.scope.includes(for_owner) || (field.scope == Scope::Spawn && since == 0);
            (value.changed > since && is_wanted && value.edition.is_none())
                .then_some(&value.bytes[..])
        })
    }

    /// Counts an update to one who has the values of `since`.
    pub fn charge(&mut self, bits: usize, since: Tick, for_owner: bool) {
        let mut traffic = std::mem::take(&mut self.traffic);
        traffic.total += bits as u64;
        for (total, value) in traffic.values.iter_mut().zip(self.values_since(since, for_owner)) {
            *total += value.map_or(0, |bytes| 8 * bytes.len() as u64);
        }
        self.traffic = traffic;
    }

    /// How long before `tick` it teleported, if that was after `since`.
    pub fn teleport_since(&self, since: Tick, tick: Tick) -> Option<u32> {
        if self.teleported > since { tick.checked_sub(self.teleported) } else { None }
    }

    /// Its state at `tick`, for a reliable message to one who has the values of `since`.
    pub fn state(&self, tick: Tick, since: Tick, for_owner: bool) -> Vec<u8> {
        let sample = self.history.at(tick).unwrap_or(self.latest());
        let teleport = self.teleport_since(since, tick);
        codec::write_alone(
            sample.lanes,
            sample.tick < tick,
            &self.kind.classes,
            teleport,
            self.values_since(since, for_owner),
        )
    }
}

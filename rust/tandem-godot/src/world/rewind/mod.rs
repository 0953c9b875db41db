//! Keeps the hitboxes, grouped by the object that they move with, and records their history.

mod index;
mod occlusion;
mod overlap;
mod raycast;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use ahash::AHashMap;
use glam::Affine3A;
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::rewind::{Rig, Shape};

pub use raycast::{Past, Query, Scope};

use super::Entity;
use super::registry::Registry;
use crate::engine::ancestors_and_self;
use crate::engine::spatial::Spatial;
use index::Index;

pub struct Hitbox {
    pub spatial: Spatial,
    /// Whether it is a hitbox node, and not a node that `set_hitbox` gave a shape.
    pub is_node: bool,
    pub shape: Cell<Shape>,
    pub layers: Cell<u32>,
    pub removed: Cell<bool>,
    /// Whether it is a child of its group's root.
    direct: Cell<bool>,
}

impl Hitbox {
    pub fn new(spatial: Spatial, is_node: bool, shape: Shape, layers: u32) -> Rc<Self> {
        Rc::new(Self {
            spatial,
            is_node,
            shape: Cell::new(shape),
            layers: Cell::new(layers),
            removed: Cell::new(false),
            direct: Cell::new(false),
        })
    }

    #[inline(always)]
    pub(super) fn is_usable(&self) -> bool {
        !self.removed.get()
            && (self.is_node || (self.spatial.is_valid() && self.spatial.node().is_inside_tree()))
    }
}

pub struct Group {
    /// The node that its hitboxes serve.
    pub served: Gd<Node>,
    pub root: Spatial,
    pub entity: Option<Rc<Entity>>,
    pub rig: Rig<Rc<Hitbox>>,
}

impl Group {
    /// What counts as hit when one of its hitboxes is.
    fn collider_of(&self, hitbox: &Hitbox) -> Gd<Node> {
        if hitbox.is_node { self.served.clone() } else { hitbox.spatial.node() }
    }
}

/// By the ids of the node that each serves, and of its root.
type Groups = BTreeMap<[i64; 2], Group>;

pub struct Hitboxes {
    registry: Rc<Registry>,
    groups: RefCell<Groups>,
    /// Made for the first ray into the past, and dropped when the groups or their histories change.
    index: RefCell<Option<Index>>,
    /// Their object may not have entered the tree yet, so they are grouped when first needed.
    ungrouped: RefCell<Vec<Rc<Hitbox>>>,
    /// Those made by `set_hitbox`.
    plain: RefCell<AHashMap<InstanceId, Rc<Hitbox>>>,
}

/// The keys of an object's groups.
fn serving(object: InstanceId) -> RangeInclusive<[i64; 2]> {
    [object.to_i64(), i64::MIN]..=[object.to_i64(), i64::MAX]
}

impl Hitboxes {
    pub(super) fn new(registry: Rc<Registry>) -> Self {
        Self {
            registry,
            groups: RefCell::default(),
            index: RefCell::default(),
            ungrouped: RefCell::default(),
            plain: RefCell::default(),
        }
    }

    /// Drops the history of an object's hitboxes.
    pub fn forget(&self, object: InstanceId) {
        self.index.take();
        self.groups.borrow_mut().range_mut(serving(object)).for_each(|(_, it)| it.rig.forget());
    }

    #[inline]
    pub fn is_in_use(&self) -> bool {
        !(self.groups.borrow().is_empty()
            && self.ungrouped.borrow().is_empty()
            && self.plain.borrow().is_empty())
    }

    /// Whether the object has any.
    pub fn serves(&self, object: InstanceId) -> bool {
        self.groups.borrow().range(serving(object)).next().is_some()
    }

    pub fn add(&self, hitbox: Rc<Hitbox>) {
        self.ungrouped.borrow_mut().push(hitbox);
    }

    /// `None` removes it.
    pub fn set(&self, spatial: Spatial, shape: Option<Shape>) {
        let (plain, key) = (&mut *self.plain.borrow_mut(), spatial.node().instance_id());
        match (plain.get(&key), shape) {
            (Some(known), Some(shape)) => known.shape.set(shape),
            (Some(known), None) => {
                known.removed.set(true);
                plain.remove(&key);
            }
            (None, None) => {}
            (None, Some(shape)) => {
                let hitbox = Hitbox::new(spatial, false, shape, 1);
                plain.insert(key, hitbox.clone());
                self.add(hitbox);
            }
        }
    }

    fn group(&self) {
        let groups = &mut *self.groups.borrow_mut();
        for hitbox in self.ungrouped.take() {
            if !hitbox.is_usable() {
                if !hitbox.removed.get() && hitbox.spatial.is_valid() {
                    self.add(hitbox);
                }
                continue;
            }
            let (node, flat) = (hitbox.spatial.node(), hitbox.spatial.is_flat());
            let alike = |spatial: &Spatial| spatial.is_flat() == flat;
            let entity = ancestors_and_self(&node).find_map(|node| {
                self.registry.of(&node).filter(|entity| entity.spatial().is_some_and(alike))
            });
            let parent = if hitbox.is_node { node.get_parent() } else { None };
            let served = entity
                .as_ref()
                .map(|entity| entity.node.clone())
                .or(parent)
                .unwrap_or(node.clone());
            let root = Spatial::of(&served).filter(alike).unwrap_or(hitbox.spatial.clone());
            hitbox
                .direct
                .set(node.get_parent() == Some(root.node()) && !hitbox.spatial.is_top_level());

            let key = [&served, &root.node()].map(|node| node.instance_id().to_i64());
            let group =
                groups.entry(key).or_insert(Group { served, root, entity, rig: Rig::new(None) });
            self.index.take();
            group.rig.add(hitbox.clone(), hitbox.shape.get(), hitbox.layers.get());
        }
    }

    /// Drops the hitboxes that are gone.
    pub fn drop_removed(&self) {
        self.group();
        self.index.take();
        let ungrouped = &mut self.ungrouped.borrow_mut();
        self.plain.borrow_mut().retain(|_, hitbox| hitbox.spatial.is_valid());
        self.groups.borrow_mut().retain(|_, group| {
            let gone = group.rig.parts.extract_if(.., |part| !part.key.is_usable());
            ungrouped.extend(gone.map(|part| part.key).filter(|hitbox| !hitbox.removed.get()));
            !group.rig.parts.is_empty() && group.root.is_valid()
        });
    }

    /// On the server: notes where they are in this tick, and keeps that for `keep` ticks.
    pub fn record(&self, tick: Tick, keep: u32) {
        self.index.take();
        for group in self.groups.borrow_mut().values_mut() {
            if group.entity.as_ref().is_none_or(|entity| !entity.present.get()) {
                group.entity = self.registry.of(&group.root.node());
            }
            group.rig.object = group.entity.as_ref().and_then(|entity| entity.id.get());
            group.rig.parts.iter_mut().for_each(|part| {
                (part.shape, part.layers) = (part.key.shape.get(), part.key.layers.get())
            });
            let (frame, local) = (group.root.frame(), group.root.local());
            let mut inverse = None;
            let offset = |hitbox: &Rc<Hitbox>| match hitbox.direct.get() {
                true => hitbox.spatial.local(),
                false if hitbox.spatial.node() == group.root.node() => Affine3A::IDENTITY,
                false => {
                    *inverse.get_or_insert_with(|| (frame * local).inverse())
                        * hitbox.spatial.global()
                }
            };
            let pose = group.root.pose(&local);
            if pose.is_finite() {
                group.rig.record(tick, keep, frame, pose, offset);
            }
        }
    }
}

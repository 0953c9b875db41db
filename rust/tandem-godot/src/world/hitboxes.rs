//! Keeps the hitboxes, grouped by the object that they move with, and records their history.

use std::cell::Cell;
use std::rc::Rc;

use ahash::AHashMap;
use glam::Affine3A;
use godot::prelude::*;
use tandem_core::rewind::{Rig, Shape};

use super::entity::ancestors_and_self;
use super::{Entity, World};
use crate::engine::spatial::Spatial;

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

#[derive(Default)]
pub struct Hitboxes {
    pub groups: Vec<Group>,
    /// Their object may not have entered the tree yet, so they are grouped when first needed.
    ungrouped: Vec<Rc<Hitbox>>,
    /// Those made by `set_hitbox`.
    plain: AHashMap<InstanceId, Rc<Hitbox>>,
}

impl Hitboxes {
    pub fn forget(&mut self, object: InstanceId) {
        self.groups
            .iter_mut()
            .filter(|group| group.served.instance_id_unchecked() == object)
            .for_each(|group| group.rig.forget());
    }
}

impl World {
    pub fn add_hitbox(&self, hitbox: Rc<Hitbox>) {
        self.hitboxes.borrow_mut().ungrouped.push(hitbox);
    }

    /// `None` removes it.
    pub(super) fn set_hitbox(&self, spatial: Spatial, shape: Option<Shape>) {
        let (hitboxes, key) = (&mut *self.hitboxes.borrow_mut(), spatial.node().instance_id());
        match (hitboxes.plain.get(&key), shape) {
            (Some(known), Some(shape)) => known.shape.set(shape),
            (_, None) => _ = hitboxes.plain.remove(&key).inspect(|old| old.removed.set(true)),
            (None, Some(shape)) => {
                let hitbox = Hitbox::new(spatial, false, shape, 1);
                hitboxes.plain.insert(key, hitbox.clone());
                hitboxes.ungrouped.push(hitbox);
            }
        }
    }

    pub(super) fn group_hitboxes(&self) {
        let hitboxes = &mut *self.hitboxes.borrow_mut();
        for hitbox in std::mem::take(&mut hitboxes.ungrouped) {
            if !hitbox.is_usable() {
                hitboxes
                    .ungrouped
                    .extend((!hitbox.removed.get() && hitbox.spatial.is_valid()).then_some(hitbox));
                continue;
            }
            let (node, flat) = (hitbox.spatial.node(), hitbox.spatial.is_flat());
            let alike = |spatial: &Spatial| spatial.is_flat() == flat;
            let entity = ancestors_and_self(&node).find_map(|node| {
                self.entity(&node).filter(|entity| entity.spatial().is_some_and(alike))
            });
            let parent = node.get_parent().filter(|_| hitbox.is_node);
            let served = entity
                .as_ref()
                .map(|entity| entity.node.clone())
                .or(parent)
                .unwrap_or(node.clone());
            let root = Spatial::of(&served).filter(alike).unwrap_or(hitbox.spatial.clone());
            hitbox
                .direct
                .set(node.get_parent() == Some(root.node()) && !hitbox.spatial.is_top_level());

            let same_root =
                |group: &Group| group.root.is_valid() && group.root.node() == root.node();
            let position =
                hitboxes.groups.iter().position(same_root).unwrap_or(hitboxes.groups.len());
            if position == hitboxes.groups.len() {
                hitboxes.groups.push(Group { served, root, entity, rig: Rig::new(None) });
            }
            hitboxes.groups[position].rig.add(
                hitbox.clone(),
                hitbox.shape.get(),
                hitbox.layers.get(),
            );
        }
    }

    /// Drops the hitboxes that are gone. On the server it also records where the others are.
    pub(super) fn record_hitboxes(&self) {
        self.group_hitboxes();
        let moment = self.server(|server| (server.tick(), server.timing().history()));
        let Hitboxes { groups, ungrouped, plain } = &mut *self.hitboxes.borrow_mut();
        plain.retain(|_, hitbox| hitbox.spatial.is_valid());
        groups.retain_mut(|group| {
            let gone = group.rig.parts.extract_if(.., |part| !part.key.is_usable());
            ungrouped.extend(gone.map(|part| part.key).filter(|hitbox| !hitbox.removed.get()));
            !group.rig.parts.is_empty() && group.root.is_valid()
        });
        let Some((tick, keep)) = moment else {
            return;
        };
        for group in groups {
            if group.entity.as_ref().is_none_or(|entity| !entity.present.get()) {
                group.entity = self.entity(&group.root.node());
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

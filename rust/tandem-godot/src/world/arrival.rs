//! Gives a new node its state as it joins the tree.
//!
//! A plain variable is set before `_enter_tree`. A setter runs once the whole scene is inside the
//! tree, before any `_ready`. What `@onready` or `_ready` overwrites is put back straight after.

use std::rc::Rc;

use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::wire::value::named_nodes;

use super::assign::{Assignment, Stage};
use super::describe::Settings;
use super::property::{Property, script_declares};
use super::slot::{Carrier, Slot};
use super::spawning::set_transform;
use super::{Entity, World};
use crate::value;

/// Among the properties of a spawn, stands for the multiplayer authority. No property is a number.
pub const AUTHORITY_KEY: i32 = 0;
/// The same for its transform, where that has a part which the replica does not send.
pub const TRANSFORM_KEY: i32 = 1;

/// What `spawn()` gave a node.
#[derive(Default)]
pub struct FirstValues {
    /// From its making until just after its `_ready`.
    pub is_arriving: bool,
    pub values: Vec<Assignment>,
    /// On a client, if they name replicated nodes: those, and the values as they came.
    pub nodes: Vec<NetId>,
    bytes: Vec<u8>,
}

impl FirstValues {
    pub fn add(&mut self, name: &str, value: Variant) {
        let slot = Rc::new(Slot::new(name, Carrier::First));
        self.values.push(Assignment::new(&slot, value, Default::default()));
    }

    pub fn assignments(&self) -> Vec<Assignment> {
        self.values.clone()
    }
}

/// Whether a spawn may set `name`: the replica lists it, or the root's own script declares it.
pub fn may_set(entity: &Entity, settings: &Settings, name: &str) -> bool {
    settings.properties.iter().any(|listed| listed == name)
        || (script_declares(&entity.node, name) && Property::resolve(&entity.node, name).is_ok())
}

/// The last node of a scene to enter the tree.
fn last_descendant(node: &Gd<Node>) -> Gd<Node> {
    let last_child =
        |node: &Gd<Node>| (node.get_child_count() > 0).then(|| node.get_child(-1)).flatten();
    std::iter::successors(Some(node.clone()), last_child).last().unwrap_or(node.clone())
}

impl World {
    /// Call it just before the node is added to the tree. This can run scripts.
    pub(super) fn prepare_arrival(&self, entity: &Rc<Entity>) {
        entity.first_values.borrow_mut().is_arriving = true;
        self.arrive(entity, Stage::Outside);
        if !entity.is_alive() {
            return;
        }
        let mut slots: Vec<_> =
            entity.first_values.borrow().values.iter().map(|it| it.slot.clone()).collect();
        slots.extend(entity.binding().iter().flat_map(|binding| binding.slots.clone()));
        if slots.iter().any(|slot| self.waits_for_tree(entity, slot)) && entity.is_alive() {
            self.arrive_on(&last_descendant(&entity.node), "tree_entered", entity, Stage::Inside);
        }
        if slots.is_empty() && entity.binding().is_none() {
            entity.first_values.borrow_mut().is_arriving = false;
        } else if entity.is_alive() {
            self.arrive_on(&entity.node, "ready", entity, Stage::Ready);
        }
    }

    fn arrive_on(&self, node: &Gd<Node>, signal: &str, entity: &Rc<Entity>, stage: Stage) {
        let (world, entity) = (self.this.clone(), Rc::downgrade(entity));
        let arrive = Callable::from_fn("tandem_arrive", move |_| {
            if let Some((world, entity)) = world.upgrade().zip(entity.upgrade()) {
                world.arrive(&entity, stage);
            }
        });
        node.clone().connect_flags(signal, &arrive, ConnectFlags::ONE_SHOT);
    }

    pub(super) fn arrive(&self, entity: &Rc<Entity>, stage: Stage) {
        if stage == Stage::Ready && entity.is_alive() {
            entity.takeover.renew(&entity.node);
        }
        if !self.is_authority() && entity.binding().is_some() {
            self.present_now(entity, stage);
        } else {
            let values = entity.first_values.borrow().assignments();
            self.assign(entity, &values, stage);
        }
        if stage == Stage::Ready {
            let first = &mut *entity.first_values.borrow_mut();
            first.is_arriving = false;
            let failed = first
                .values
                .iter()
                .filter(|it| it.slot.failures.get() > 0 && !it.slot.was_ever_found());
            let missing: Vec<_> = failed.map(|it| it.slot.name.clone()).collect();
            if first.nodes.is_empty() {
                first.values.clear();
            }
            for name in missing {
                self.complain(
                    &entity.node,
                    &format!("its first value \"{name}\" names no property."),
                );
            }
        }
    }

    fn decode_first_values(&self, bytes: &[u8]) -> Option<AnyDictionary> {
        self.own_codec().decode(bytes)?.try_to().ok()
    }

    /// On a client: what `spawn` was given that is not replicated anyway.
    pub(super) fn receive_first_values(&self, entity: &Entity, bytes: &[u8]) {
        let Some(properties) = self.decode_first_values(bytes).filter(|_| entity.is_alive()) else {
            return;
        };
        let (settings, mut first) =
            (Settings::read(&entity.replica, &entity.node), FirstValues::default());
        for (key, value) in properties.iter_shared().take_while(|_| entity.is_alive()) {
            let name = key.stringify().to_string();
            if let (Ok(AUTHORITY_KEY), Ok(authority)) = (key.try_to(), value.try_to()) {
                entity.node.clone().set_multiplayer_authority(authority);
            } else if key == TRANSFORM_KEY.to_variant() {
                let mut bytes = Vec::new();
                let finite = value::encode(&value, &mut bytes)
                    .ok()
                    .and_then(|()| value::decode_finite(&bytes));
                finite.inspect(|transform| _ = set_transform(&entity.node, transform));
            } else if may_set(entity, &settings, &name) {
                first.add(&name, value);
            } else {
                self.complain(&entity.node, &format!("the server spawns it with {name:?}, which its script here does not declare."));
            }
        }
        first.nodes = named_nodes(bytes);
        if !first.nodes.is_empty() {
            first.bytes = bytes.into();
        }
        entity.first_values.replace(first);
        self.note_references(entity);
    }

    /// A node that they name has come or gone. A variable that the game has changed since is its own.
    pub(super) fn renew_first_values(&self, entity: &Entity) {
        let (bytes, values) = {
            let first = entity.first_values.borrow();
            (first.bytes.clone(), first.assignments())
        };
        let Some(properties) = self.decode_first_values(&bytes) else {
            return;
        };
        let mut renewed = Vec::new();
        for Assignment { slot, value, .. } in &values {
            let new = properties.get(&slot.name.to_variant()).unwrap_or_default();
            if new != *value && slot.get(entity).is_some_and(|now| value::is_close(&now, value)) {
                renewed.push(Assignment::new(slot, new, Default::default()));
            }
        }
        for old in &mut entity.first_values.borrow_mut().values {
            if let Some(new) = renewed.iter().find(|new| Rc::ptr_eq(&new.slot, &old.slot)) {
                old.value = new.value.clone();
            }
        }
        self.assign(entity, &renewed, Stage::Running);
    }
}

//! Gives a new node its state as it joins the tree.
//!
//! A plain variable is set before `_enter_tree`. A setter runs once the whole scene is inside the
//! tree, before any `_ready`. What `@onready` or `_ready` overwrites is put back straight after.

use std::rc::Rc;

use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use tandem_core::NetId;

use super::assign::{Assignment, Stage, assign, waits_for_tree};
use super::describe::Settings;
use super::property::{Property, script_declares};
use super::slot::{Carrier, Slot};
use crate::engine::names;
use crate::value::Codec;
use crate::world::Entity;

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
    pub bytes: Vec<u8>,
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

/// Call it just before the node is added to the tree. `apply` sets all its state, at each stage.
pub fn prepare(entity: &Rc<Entity>, apply: impl Fn(&Rc<Entity>, Stage) + Clone + 'static) {
    entity.first_values.borrow_mut().is_arriving = true;
    apply(entity, Stage::Outside);
    if !entity.is_alive() {
        return;
    }
    let arrive_on = |mut node: Gd<Node>, signal: &StringName, stage| {
        let (entity, apply) = (Rc::downgrade(entity), apply.clone());
        let arrive = Callable::from_fn("tandem_arrive", move |_| match entity.upgrade() {
            Some(entity) if stage == Stage::Ready => finish(&entity, &apply),
            Some(entity) => apply(&entity, stage),
            None => {}
        });
        node.connect_flags(signal, &arrive, ConnectFlags::ONE_SHOT);
    };
    let mut slots: Vec<_> =
        entity.first_values.borrow().values.iter().map(|it| it.slot.clone()).collect();
    slots.extend(entity.binding().iter().flat_map(|binding| binding.slots.clone()));
    if slots.iter().any(|slot| waits_for_tree(entity, slot)) && entity.is_alive() {
        arrive_on(last_descendant(&entity.node), &names::get().tree_entered, Stage::Inside);
    }
    if slots.is_empty() && entity.binding().is_none() {
        entity.first_values.borrow_mut().is_arriving = false;
    } else if entity.is_alive() {
        arrive_on(entity.node.clone(), &names::get().ready, Stage::Ready);
    }
}

/// Just after the node's `_ready`.
pub fn finish(entity: &Rc<Entity>, apply: impl Fn(&Rc<Entity>, Stage)) {
    if entity.is_alive() {
        entity.takeover.renew(&entity.node);
    }
    apply(entity, Stage::Ready);
    let missing: Vec<_> = {
        let first = &mut *entity.first_values.borrow_mut();
        first.is_arriving = false;
        let slots = first.values.iter().map(|it| it.slot.clone());
        let missing =
            slots.filter(|slot| slot.failures.get() > 0 && !slot.was_ever_found()).collect();
        if first.nodes.is_empty() {
            first.values.clear();
        }
        missing
    };
    for slot in missing {
        entity.complain(&format!("its first value \"{}\" names no property.", slot.name));
    }
}

/// For a node that has no other state yet.
pub fn apply_first_values(entity: &Entity, stage: Stage, codec: &Codec) {
    let values = entity.first_values.borrow().assignments();
    assign(entity, &values, stage, codec);
}

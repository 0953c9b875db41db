//! Replicated nodes as values. A property that names one is set again when that comes or goes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::state::Value;
use tandem_core::wire::value::named_nodes;

use crate::value::Codec;
use crate::world::Entity;
use crate::world::state::assign::Assignment;
use crate::world::state::slot::Slot;

/// Each object that is named, with each node that names it.
#[derive(Default)]
pub struct Referrers(RefCell<BTreeSet<(NetId, i64)>>);

fn named_by(entity: &Entity) -> Vec<NetId> {
    let mut named = entity.first_values.borrow().nodes.clone();
    for slot in entity.binding().iter().flat_map(|binding| &binding.slots) {
        named.extend(slot.nodes.borrow().iter());
    }
    named
}

impl Referrers {
    pub fn of(&self, id: NetId) -> Vec<InstanceId> {
        let all = self.0.borrow();
        all.range((id, i64::MIN)..=(id, i64::MAX))
            .map(|&(_, key)| InstanceId::from_i64(key))
            .collect()
    }

    /// Notes the property's newest state, and returns the one before.
    pub fn want(&self, entity: &Entity, slot: &Slot, bytes: Value) -> Value {
        let old = slot.nodes.replace(named_nodes(&bytes));
        if !old.is_empty() || !slot.nodes.borrow().is_empty() {
            slot.has_named_nodes.set(true);
            self.remove_named(entity, &old);
            self.add(entity);
        }
        slot.wanted.replace(bytes)
    }

    pub fn add(&self, entity: &Entity) {
        let (named, key) = (named_by(entity), entity.key.to_i64());
        self.0.borrow_mut().extend(named.into_iter().map(|id| (id, key)));
    }

    fn remove_named(&self, entity: &Entity, named: &[NetId]) {
        let referrers = &mut self.0.borrow_mut();
        named.iter().for_each(|&id| _ = referrers.remove(&(id, entity.key.to_i64())));
    }

    pub fn remove(&self, entity: &Entity) {
        if !self.0.borrow().is_empty() {
            self.remove_named(entity, &named_by(entity));
        }
    }
}

/// `None` while the property's state is not known, or cannot be had here.
pub fn wanted_assignment(entity: &Entity, slot: &Rc<Slot>, codec: &Codec) -> Option<Assignment> {
    let mut bytes = slot.wanted.borrow().clone();
    let value = codec.decode(&bytes);
    if value.is_none() && !bytes.is_empty() {
        let problem = format!(
            "the server's value of \"{}\" cannot be had here. If it holds a resource, export that file.",
            slot.name
        );
        entity.complain(&problem);
    }
    // A node that this peer lacks is null here.
    if !slot.nodes.borrow().is_empty() {
        bytes = slot.bytes_of(value.as_ref()?, codec);
    }
    Some(Assignment::new(slot, value?, bytes))
}

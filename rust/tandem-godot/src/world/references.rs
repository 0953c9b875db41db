//! Replicated nodes as values. A property that names one is set again when that comes or goes.

use std::collections::BTreeSet;
use std::rc::Rc;

use godot::prelude::*;
use tandem_core::state::Value;
use tandem_core::wire::value::{Accept, named_nodes};
use tandem_core::{NetId, PeerId};

use super::assign::Assignment;
use super::slot::Slot;
use super::{Entity, World};
use crate::value::{Codec, Nodes};

/// On a client: each object that is named, with each node that names it.
#[derive(Default)]
pub struct Referrers(BTreeSet<(NetId, i64)>);

impl Nodes for World {
    fn id_of(&self, node: &Gd<Node>) -> Option<NetId> {
        self.replicated(node).map(|(_, id)| id)
    }

    fn node_of(&self, id: NetId, sender: PeerId) -> Option<Gd<Node>> {
        // Ids are easy to guess, and a client must not reach what is hidden from it.
        if sender != PeerId::SERVER && self.server(|server| server.sees(sender, id)) == Some(false)
        {
            return None;
        }
        let entity = self.entity_of(id).or_else(|| self.hasten_spawn(id))?;
        entity.is_listed().then(|| entity.node.clone())
    }
}

impl World {
    pub(super) fn codec(&self, sender: PeerId, accept: Accept) -> Codec<'_> {
        Codec { nodes: Some(self), sender, accept, ..Codec::PLAIN }
    }

    /// For what the server sent, and for what this peer has itself.
    #[inline]
    pub(super) fn own_codec(&self) -> Codec<'_> {
        self.codec(PeerId::SERVER, Accept::Data)
    }

    /// Notes the property's newest state, and returns the one before.
    pub(super) fn want(&self, entity: &Entity, slot: &Slot, bytes: Value) -> Value {
        let old = slot.nodes.replace(named_nodes(&bytes));
        if !old.is_empty() || !slot.nodes.borrow().is_empty() {
            slot.has_named_nodes.set(true);
            self.forget_references(entity, &old);
            self.note_references(entity);
        }
        slot.wanted.replace(bytes)
    }

    fn named_by(entity: &Entity) -> Vec<NetId> {
        let mut named = entity.first_values.borrow().nodes.clone();
        for slot in entity.binding().iter().flat_map(|binding| &binding.slots) {
            named.extend(slot.nodes.borrow().iter());
        }
        named
    }

    pub(super) fn note_references(&self, entity: &Entity) {
        let (named, key) = (Self::named_by(entity), entity.key.to_i64());
        self.referrers.borrow_mut().0.extend(named.into_iter().map(|id| (id, key)));
    }

    fn forget_references(&self, entity: &Entity, named: &[NetId]) {
        let referrers = &mut self.referrers.borrow_mut().0;
        named.iter().for_each(|&id| _ = referrers.remove(&(id, entity.key.to_i64())));
    }

    pub(super) fn forget_all_references(&self, entity: &Entity) {
        if !self.referrers.borrow().0.is_empty() {
            self.forget_references(entity, &Self::named_by(entity));
        }
    }

    /// `None` while the property's state is not known, or cannot be had here.
    pub(super) fn wanted_assignment(&self, entity: &Entity, slot: &Rc<Slot>) -> Option<Assignment> {
        let (mut bytes, codec) = (slot.wanted.borrow().clone(), self.own_codec());
        let value = codec.decode(&bytes);
        if value.is_none() && !bytes.is_empty() {
            let problem = format!(
                "the server's value of \"{}\" cannot be had here. If it holds a resource, export that file.",
                slot.name
            );
            self.complain(&entity.node, &problem);
        }
        // A node that this peer lacks is null here.
        if !slot.nodes.borrow().is_empty() {
            bytes = slot.bytes_of(value.as_ref()?, &codec);
        }
        Some(Assignment::new(slot, value?, bytes))
    }

    /// On a client: the object's node has just come or gone.
    pub(super) fn renew_references(&self, id: NetId) {
        let referrers = self
            .referrers
            .borrow()
            .0
            .range((id, i64::MIN)..=(id, i64::MAX))
            .copied()
            .collect::<Vec<_>>();
        for (_, key) in referrers {
            let Some(entity) = self.registry.borrow().of_node(InstanceId::from_i64(key)) else {
                continue;
            };
            if entity.first_values.borrow().is_arriving {
                continue;
            }
            self.renew_first_values(&entity);
            let slots = entity.binding().map(|binding| binding.slots.clone()).unwrap_or_default();
            let naming: Vec<_> =
                slots.into_iter().filter(|slot| slot.nodes.borrow().contains(&id)).collect();
            self.reassign(&entity, &naming);
        }
    }
}

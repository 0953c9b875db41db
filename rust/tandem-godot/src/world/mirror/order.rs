//! Keeps replicated siblings in the server's order.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ahash::AHashMap;
use godot::prelude::*;
use tandem_core::siblings::Order;

use crate::world::Entity;
use crate::world::branch::{Branch, find_node, is_node_name};

/// A parent, and the child before which a run of replicated ones stands.
type Run = (InstanceId, Option<InstanceId>);

#[derive(Default)]
pub struct Siblings {
    /// The nodes of each run by rank, and the other way round.
    runs: RefCell<AHashMap<Run, BTreeMap<i64, InstanceId>>>,
    places: RefCell<AHashMap<InstanceId, (Run, i64)>>,
}

impl Siblings {
    pub fn remove(&self, entity: &Entity) {
        let runs = &mut self.runs.borrow_mut();
        if let Some((run, rank)) = self.places.borrow_mut().remove(&entity.key)
            && let Some(members) = runs.get_mut(&run)
        {
            if members.get(&rank) == Some(&entity.key) {
                members.remove(&rank);
            }
            if members.is_empty() {
                runs.remove(&run);
            }
        }
    }

    /// `is_last` if the node is known to be its parent's last child. This can run scripts.
    pub fn place(&self, entity: &Entity, order: &Order, is_last: bool, branch: &Branch) {
        self.remove(entity);
        let (Order::Ranked { rank, before }, true) = (order, entity.present.get()) else {
            return;
        };
        let parent = if entity.spawned.get() {
            entity.node.get_parent()
        } else {
            branch.parent_of(&entity.node)
        };
        let Some(mut parent) = parent else {
            return;
        };
        let anchor =
            if is_node_name(before) { parent.get_node_or_null(before.as_str()) } else { None };
        let run = (parent.instance_id(), anchor.as_ref().map(Gd::instance_id));
        self.places.borrow_mut().insert(entity.key, (run, *rank));
        let next = {
            let mut runs = self.runs.borrow_mut();
            let members = runs.entry(run).or_default();
            members.insert(*rank, entity.key);
            let mut later = members.range(rank..).skip(1).filter_map(|(_, &id)| find_node(id));
            later.find(|other| other.get_parent().as_ref() == Some(&parent))
        };
        let next = next.or(anchor);
        // An index would have the engine sort all the children again after each despawn.
        if is_last && next.is_none() {
            return;
        }
        let own = entity.node.get_index();
        let end = next.map_or(parent.get_child_count(), |next| {
            next.get_index_ex().include_internal(false).done()
        });
        let wanted = if own < end { end - 1 } else { end };
        if wanted != own {
            parent.move_child(&entity.node, wanted);
        }
    }
}

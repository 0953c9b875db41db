//! Ranks replicated siblings, so that clients can keep them in the server's order.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use ahash::AHashMap;
use godot::prelude::*;
use tandem_core::siblings::{Order, RANK_STEP, rerank};

use crate::engine::count_children;
use crate::world::branch::{find_node, is_node_name};
use crate::world::entity::{Entity, Phase};
use crate::world::registry::Registry;

/// An entity's place among its siblings.
#[derive(Default)]
pub struct Rank {
    parent: Option<InstanceId>,
    rank: i64,
    /// `None` until its parent's children are first looked at.
    before: Option<String>,
    /// It is no longer just where its level has it.
    pub is_ranked: bool,
}

impl Rank {
    pub fn order(&self) -> Order {
        if self.is_ranked {
            Order::Ranked { rank: self.rank, before: self.before.clone().unwrap_or_default() }
        } else {
            Order::Unchanged
        }
    }
}

/// One parent of replicated nodes. It is watched until it leaves the tree, where any thread may
/// change it.
struct Parent {
    node: InstanceId,
    children: Cell<i32>,
    last_rank: Cell<i64>,
    is_dirty: Cell<bool>,
    connections: [(&'static str, Callable); 2],
}

impl Drop for Parent {
    fn drop(&mut self) {
        if let Some(mut node) = find_node(self.node) {
            for (signal, callable) in &self.connections {
                if node.is_connected(*signal, callable) {
                    node.disconnect(*signal, callable);
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Ranks {
    parents: RefCell<AHashMap<InstanceId, Rc<Parent>>>,
    /// The parents whose children may have changed places.
    dirty: RefCell<Vec<InstanceId>>,
}

impl Ranks {
    pub fn is_dirty(&self) -> bool {
        !self.dirty.borrow().is_empty()
    }

    fn known(&self, id: InstanceId) -> Option<Rc<Parent>> {
        self.parents.borrow().get(&id).cloned()
    }

    fn watch(self: &Rc<Self>, mut node: Gd<Node>) -> Rc<Parent> {
        let id = node.instance_id();
        let connections = [
            ("child_order_changed", Self::note_change as fn(&Self, _)),
            ("tree_exiting", Self::forget),
        ]
        .map(|(signal, handler)| {
            let this: Weak<Self> = Rc::downgrade(self);
            let callable = Callable::from_fn("tandem_order", move |_| {
                if let Some(this) = this.upgrade() {
                    handler(&this, id);
                }
            });
            node.connect(signal, &callable);
            (signal, callable)
        });
        let children = Cell::new(count_children(&node));
        let parent = Rc::new(Parent {
            node: id,
            children,
            last_rank: Cell::new(0),
            is_dirty: Cell::new(false),
            connections,
        });
        self.parents.borrow_mut().insert(id, parent.clone());
        parent
    }

    fn forget(&self, id: InstanceId) {
        let _parent = self.parents.borrow_mut().remove(&id);
    }

    /// Adding or removing a child moves no other, and is told from a move by the count.
    fn note_change(&self, id: InstanceId) {
        if let Some((parent, node)) = self.known(id).zip(find_node(id)) {
            let count = count_children(&node);
            if parent.children.replace(count) == count {
                self.mark(&parent);
            }
        }
    }

    fn mark(&self, parent: &Parent) {
        if !parent.is_dirty.replace(true) {
            self.dirty.borrow_mut().push(parent.node);
        }
    }

    /// As a replica enters the tree under `node`: by its own addition, or with a node above it.
    pub fn add(self: &Rc<Self>, entity: &Entity, node: Gd<Node>) {
        let parent = self.known(node.instance_id()).unwrap_or_else(|| self.watch(node.clone()));
        let sibling = &mut *entity.rank.borrow_mut();
        // The parent tells of a new child only once that is in the tree.
        let is_last = count_children(&node) == parent.children.get() + 1
            || entity.node.get_index() + 1 == node.get_child_count();
        let old_parent = sibling.parent.replace(node.instance_id());
        if old_parent == sibling.parent {
            parent.last_rank.update(|rank| rank.max(sibling.rank));
        }
        if is_last || old_parent != sibling.parent {
            parent.last_rank.update(|rank| rank + RANK_STEP);
            (sibling.rank, sibling.before) = (parent.last_rank.get(), is_last.then(String::new));
            sibling.is_ranked |= old_parent.is_some();
        }
        if !is_last {
            self.mark(&parent);
        }
    }

    /// Returns the published entities whose order may have changed.
    pub fn rerank(&self, registry: &Registry) -> Vec<Rc<Entity>> {
        let mut changed = Vec::new();
        for id in self.dirty.take() {
            if let Some((parent, node)) = self.known(id).zip(find_node(id)) {
                parent.is_dirty.set(false);
                changed.extend(rerank_children(registry, &node, &parent));
            }
        }
        changed.retain(|entity| entity.phase.get() == Phase::Live);
        changed
    }
}

fn rerank_children(registry: &Registry, node: &Gd<Node>, parent: &Parent) -> Vec<Rc<Entity>> {
    let (mut entities, mut before) = (Vec::new(), String::new());
    for child in node.get_children().iter_shared().collect::<Vec<_>>().into_iter().rev() {
        match registry.of(&child).filter(|entity| entity.present.get()) {
            Some(entity) => entities.push((entity, before.clone())),
            None => {
                // A name that the engine made up means nothing to a client.
                before = Some(child.get_name().to_string())
                    .filter(|name| is_node_name(name))
                    .unwrap_or(before);
            }
        }
    }
    entities.reverse();
    let mut ranks: Vec<_> = entities.iter().map(|(entity, _)| entity.rank.borrow().rank).collect();
    rerank(&mut ranks);
    parent.last_rank.update(|last| last.max(ranks.last().copied().unwrap_or(last)));
    let mut has_moved = false;
    for ((entity, before), rank) in entities.iter().zip(ranks) {
        let sibling = &mut *entity.rank.borrow_mut();
        has_moved |=
            sibling.rank != rank || sibling.before.as_ref().is_some_and(|old| old != before);
        (sibling.rank, sibling.before) = (rank, Some(before.clone()));
    }
    if !has_moved {
        return Vec::new();
    }
    // A client can place one of a level's nodes only among others whose ranks it knows.
    entities.iter().for_each(|(entity, _)| entity.rank.borrow_mut().is_ranked = true);
    entities.into_iter().map(|(entity, _)| entity).collect()
}

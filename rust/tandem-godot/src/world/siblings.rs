//! Keeps replicated siblings in the server's order.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use ahash::AHashMap;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use tandem_core::siblings::{Order, RANK_STEP, rerank};

use super::entity::Phase;
use super::places::is_node_name;
use super::{Entity, World};

/// A parent, and the child before which a run of replicated ones stands.
type Run = (InstanceId, Option<InstanceId>);

/// An entity's place among its siblings.
#[derive(Default)]
pub struct Sibling {
    /// On the server. `before` is `None` until its parent's children are first looked at.
    parent: Option<InstanceId>,
    rank: i64,
    before: Option<String>,
    /// On the server: it is no longer just where its level has it.
    pub is_ranked: bool,
    /// On a client.
    run: Option<Run>,
}

impl Sibling {
    pub fn order(&self) -> Order {
        if self.is_ranked {
            Order::Ranked { rank: self.rank, before: self.before.clone().unwrap_or_default() }
        } else {
            Order::Unchanged
        }
    }
}

/// What the server keeps of one parent of replicated nodes.
struct Parent {
    children: Cell<i32>,
    last_rank: Cell<i64>,
    is_dirty: Cell<bool>,
}

#[derive(Default)]
pub struct Siblings {
    parents: Rc<RefCell<AHashMap<InstanceId, Rc<Parent>>>>,
    /// The parents whose children may have changed places.
    dirty: Rc<RefCell<Vec<InstanceId>>>,
    /// On a client: the objects of each run, by rank.
    runs: AHashMap<Run, BTreeMap<i64, InstanceId>>,
}

impl Siblings {
    pub fn is_dirty(&self) -> bool {
        !self.dirty.borrow().is_empty()
    }

    /// It is watched until it leaves the tree, where any thread may change it.
    fn parent(&mut self, node: &Gd<Node>) -> Rc<Parent> {
        let id = node.instance_id();
        if let Some(known) = self.parents.borrow().get(&id) {
            return known.clone();
        }
        let parent = Rc::new(Parent {
            children: Cell::new(node.get_child_count()),
            last_rank: Cell::new(0),
            is_dirty: Cell::new(false),
        });
        let (watched, dirty) = (Rc::downgrade(&parent), Rc::downgrade(&self.dirty));
        let on_change =
            Callable::from_fn("tandem_order", move |_| note_change(id, &watched, &dirty));
        let (mut node, parents) = (node.clone(), Rc::downgrade(&self.parents));
        node.connect("child_order_changed", &on_change);
        let on_exit = Callable::from_fn("tandem_order_end", move |_| {
            parents.upgrade().map(|parents| parents.borrow_mut().remove(&id));
            if let Ok(mut node) = Gd::<Node>::try_from_instance_id(id) {
                node.disconnect("child_order_changed", &on_change);
            }
        });
        node.connect_flags("tree_exiting", &on_exit, ConnectFlags::ONE_SHOT);
        self.parents.borrow_mut().insert(id, parent.clone());
        parent
    }

    pub fn forget(&mut self, entity: &Entity) {
        let sibling = &mut *entity.sibling.borrow_mut();
        if let Some(run) = sibling.run.take()
            && let Some(members) = self.runs.get_mut(&run)
        {
            if members.get(&sibling.rank) == Some(&entity.key) {
                members.remove(&sibling.rank);
            }
            if members.is_empty() {
                self.runs.remove(&run);
            }
        }
    }
}

/// Adding or removing a child moves no other, and is told from a move by the count.
fn note_change(id: InstanceId, parent: &Weak<Parent>, dirty: &Weak<RefCell<Vec<InstanceId>>>) {
    if let (Some(parent), Some(dirty), Ok(node)) =
        (parent.upgrade(), dirty.upgrade(), Gd::<Node>::try_from_instance_id(id))
    {
        let count = node.get_child_count();
        if parent.children.replace(count) == count && !parent.is_dirty.replace(true) {
            dirty.borrow_mut().push(id);
        }
    }
}

impl World {
    /// On the server, as a replica enters the tree: by its own addition, or with a node above it.
    pub(super) fn rank(&self, entity: &Entity) {
        let Some(node) =
            entity.node.get_parent().filter(|_| Some(&entity.node) != self.root().as_ref())
        else {
            return;
        };
        let siblings = &mut *self.siblings.borrow_mut();
        let (parent, sibling) = (siblings.parent(&node), &mut *entity.sibling.borrow_mut());
        let is_last = entity.node.get_index() + 1 == node.get_child_count();
        let old_parent = sibling.parent.replace(node.instance_id());
        if old_parent == sibling.parent {
            parent.last_rank.update(|rank| rank.max(sibling.rank));
        }
        if is_last || old_parent != sibling.parent {
            parent.last_rank.update(|rank| rank + RANK_STEP);
            (sibling.rank, sibling.before) = (parent.last_rank.get(), is_last.then(String::new));
            sibling.is_ranked |= old_parent.is_some();
        }
        if !is_last && !parent.is_dirty.replace(true) {
            siblings.dirty.borrow_mut().push(node.instance_id());
        }
    }

    /// On the server. Returns the published entities whose order may have changed.
    pub(super) fn rerank_siblings(&self) -> Vec<Rc<Entity>> {
        let (dirty, mut changed) = (self.siblings.borrow().dirty.take(), Vec::new());
        for id in dirty {
            let Some(parent) = self.siblings.borrow().parents.borrow().get(&id).cloned() else {
                continue;
            };
            parent.is_dirty.set(false);
            if let Ok(node) = Gd::<Node>::try_from_instance_id(id) {
                changed.extend(self.rerank_children(&node, &parent));
            }
        }
        changed.retain(|entity| entity.phase.get() == Phase::Live);
        changed
    }

    fn rerank_children(&self, node: &Gd<Node>, parent: &Parent) -> Vec<Rc<Entity>> {
        let (mut entities, mut before) = (Vec::new(), String::new());
        for child in node.get_children().iter_shared().collect::<Vec<_>>().into_iter().rev() {
            match self.entity(&child).filter(|entity| entity.present.get()) {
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
        let mut ranks: Vec<_> =
            entities.iter().map(|(entity, _)| entity.sibling.borrow().rank).collect();
        rerank(&mut ranks);
        parent.last_rank.update(|last| last.max(ranks.last().copied().unwrap_or(last)));
        let mut has_moved = false;
        for ((entity, before), rank) in entities.iter().zip(ranks) {
            let sibling = &mut *entity.sibling.borrow_mut();
            has_moved |=
                sibling.rank != rank || sibling.before.as_ref().is_some_and(|old| old != before);
            (sibling.rank, sibling.before) = (rank, Some(before.clone()));
        }
        if !has_moved {
            return Vec::new();
        }
        // A client can place one of a level's nodes only among others whose ranks it knows.
        entities.iter().for_each(|(entity, _)| entity.sibling.borrow_mut().is_ranked = true);
        entities.into_iter().map(|(entity, _)| entity).collect()
    }

    /// On a client. This can run scripts.
    pub(super) fn put_in_order(&self, entity: &Entity, order: &Order) {
        self.siblings.borrow_mut().forget(entity);
        let (Order::Ranked { rank, before }, true) = (order, entity.present.get()) else {
            return;
        };
        let Some(mut parent) =
            entity.node.get_parent().filter(|_| Some(&entity.node) != self.root().as_ref())
        else {
            return;
        };
        let anchor =
            is_node_name(before).then(|| parent.get_node_or_null(before.as_str())).flatten();
        let run = (parent.instance_id(), anchor.as_ref().map(Gd::instance_id));
        let next = {
            let mut siblings = self.siblings.borrow_mut();
            let members = siblings.runs.entry(run).or_default();
            members.insert(*rank, entity.key);
            let later = members
                .range(rank..)
                .skip(1)
                .filter_map(|(_, &id)| Gd::<Node>::try_from_instance_id(id).ok());
            later.into_iter().find(|other| other.get_parent().as_ref() == Some(&parent))
        };
        let sibling = Sibling { rank: *rank, run: Some(run), ..Sibling::default() };
        entity.sibling.replace(sibling);
        let own = entity.node.get_index();
        let end = next.or(anchor).map_or(parent.get_child_count(), |next| {
            next.get_index_ex().include_internal(false).done()
        });
        let wanted = if own < end { end - 1 } else { end };
        if wanted != own {
            parent.move_child(&entity.node, wanted);
        }
    }
}

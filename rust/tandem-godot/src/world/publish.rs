//! Tells the core's server of the objects that came, moved and went.
//!
//! This waits for the end of the tick, so that a script can finish setting up a new node. But it
//! happens before any remote call, so that a call never overtakes a spawn.

use std::collections::VecDeque;
use std::rc::Rc;

use ahash::AHashSet;
use godot::classes::ProjectSettings;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::server::{Description, KindId, Server};
use tandem_core::state::{Layout, Value};
use tandem_core::wire::{Kind, Origin, Place};

use super::binding::Binding;
use super::describe::Settings;
use super::entity::{Phase, ancestors_and_self};
use super::level::Levels;
use super::places::is_node_name;
use super::{Entity, World};
use crate::engine::spatial::Spatial;
use crate::nodes::TandemReplica;

#[derive(Default)]
pub struct Publisher {
    /// The entities that have come, moved or gone, in the order in which they did.
    pub queue: VecDeque<Rc<Entity>>,
    /// Nodes that a stock spawner made.
    pub stock: AHashSet<InstanceId>,
    pub levels: Levels,
    /// The bodies that clients simulate and that the engine moves back before each tick.
    pub written_back: Vec<Rc<Entity>>,
    /// One layout for all objects of a kind.
    layouts: Vec<(KindId, Rc<Layout>)>,
    /// What the present round has published or moved.
    touched: Vec<Rc<Entity>>,
    busy: bool,
}

impl Publisher {
    pub fn reset(&mut self) {
        self.queue.iter().for_each(|entity| entity.is_queued.set(false));
        *self = Self { stock: std::mem::take(&mut self.stock), ..Self::default() };
    }

    pub fn enqueue(&mut self, entity: &Rc<Entity>) {
        if !entity.is_queued.replace(true) {
            self.queue.push_back(entity.clone());
        }
    }
}

impl World {
    /// Sends what has come, moved and gone since the last tick.
    #[inline]
    pub fn publish(&self) {
        let is_pending =
            !self.publisher.borrow().queue.is_empty() || self.siblings.borrow().is_dirty();
        if is_pending && self.is_authority() {
            self.publish_changes();
            self.server(Server::publish);
            self.send();
        }
    }

    /// Returns the entities that it has published or moved.
    pub(super) fn publish_changes(&self) -> Vec<Rc<Entity>> {
        if std::mem::replace(&mut self.publisher.borrow_mut().busy, true) {
            return Vec::new();
        }
        let (reordered, queue) =
            (self.rerank_siblings(), std::mem::take(&mut self.publisher.borrow_mut().queue));
        queue.iter().for_each(|entity| self.settle(entity));
        for entity in reordered {
            let order = entity.sibling.borrow().order();
            entity.id.get().inspect(|&id| _ = self.server(|server| server.set_order(id, order)));
        }
        self.forget_unloaded_levels();
        let touched = {
            let publisher = &mut *self.publisher.borrow_mut();
            publisher.busy = false;
            std::mem::take(&mut publisher.touched)
        };
        for entity in touched.iter().filter(|entity| entity.present.get()) {
            self.announce_synchronizers(entity);
            self.update_synchronizers(entity, PeerId(0));
            // One that moved out of a parent that was about to be freed had been given up for lost.
            if entity.spawned.get() && entity.phase.get() == Phase::Live {
                self.announce_spawn(entity);
            }
        }
        touched
    }

    /// Tells the core what has become of a queued entity.
    fn settle(&self, entity: &Rc<Entity>) {
        if !entity.is_queued.replace(false) {
            return;
        }
        if entity.present.get() {
            match entity.phase.get() {
                Phase::Fresh => self.introduce(entity),
                Phase::Live => self.relocate(entity),
                Phase::Inert | Phase::Dead => {}
            }
            return;
        }
        // It is half-way into or out of the tree, or `spawn` waits for its parent to be ready.
        let is_under_way = entity.is_alive()
            && entity.replica.get_parent().as_ref() == Some(&entity.node)
            && (entity.node.is_inside_tree()
                || (entity.made.borrow().is_some() && !entity.node.is_node_ready()));
        if is_under_way {
            self.publisher.borrow_mut().enqueue(entity);
        } else {
            self.retire(entity);
        }
    }

    /// Despawns an entity on every client, in its last state.
    pub(super) fn retire(&self, entity: &Rc<Entity>) {
        let Some(id) = entity.id.get() else {
            return;
        };
        // What was inside it has either moved out, or goes first.
        for child in self.server(|server| server.children(id)).unwrap_or_default() {
            self.entity_of(child).inspect(|child| self.settle(child));
        }
        if let Some(binding) = entity.binding() {
            let last = entity.last_state.take().map(|changes| *changes);
            let last =
                last.or_else(|| entity.present.get().then(|| self.read(entity, &binding, true)));
            if let Some(mut last) = last {
                self.file(entity, &binding, &mut last);
                let lanes = if entity.remote.get() {
                    Some(entity.reported.borrow().clone())
                } else {
                    last.lanes
                };
                lanes.inspect(|lanes| _ = self.server(|server| server.set_last_lanes(id, lanes)));
            }
        }
        let removed = self.server(|server| {
            let removed = server
                .removed_inside(id)
                .iter()
                .map(|(place, presence)| (place.path.clone(), *presence))
                .collect();
            server.despawn(id);
            removed
        });
        if entity.binding().is_some() {
            entity.published.borrow_mut().removed_inside = removed.unwrap_or_default();
            self.leave_home(entity);
        } else if let Some(made) = entity.made.take() {
            entity.published.borrow_mut().first_values = made.properties;
        }
        self.announce_despawn(entity);
        self.unbind(entity);
    }

    /// Whether clients make the node from its scene, as opposed to having it already.
    pub(super) fn is_spawned(&self, entity: &Entity) -> bool {
        // A level's node has lost its owner while it was out of the tree.
        let is_back = entity
            .published
            .borrow()
            .home
            .as_ref()
            .is_some_and(|home| home.parent_node().is_some());
        !self.publisher.borrow().stock.contains(&entity.key)
            && (entity.made.borrow().is_some()
                || (entity.spawned.get() && entity.node.is_node_ready())
                || (!is_back && self.is_new_instance(&entity.node, &entity.replica)))
    }

    /// Whether a script has made the node from a scene, and `replica` is that scene's own.
    pub(super) fn is_new_instance(&self, node: &Gd<Node>, replica: &Gd<TandemReplica>) -> bool {
        let is_autoload = || {
            node.get_parent().is_some_and(|parent| parent.get_parent().is_none())
                && ProjectSettings::singleton()
                    .has_setting(&format!("autoload/{}", node.get_name()))
        };
        replica.bind().auto_spawn
            && !self.publisher.borrow().stock.contains(&node.instance_id())
            && !node.get_scene_file_path().is_empty()
            && node.get_owner().is_none()
            && replica.get_owner().as_ref() == Some(node)
            && Some(node) != self.current_scene().as_ref()
            && Some(node) != self.root().as_ref()
            && !is_autoload()
    }

    /// Outermost first, so that no object is ever said to be inside itself.
    fn settle_around(&self, node: &Gd<Node>) {
        let around: Vec<_> =
            ancestors_and_self(node).filter_map(|node| self.entity(&node)).collect();
        around.iter().rev().for_each(|entity| self.settle(entity));
    }

    /// The parent and name by which clients know the node. Publishes its ancestors first.
    fn address(&self, entity: &Entity) -> Option<(Place, String)> {
        if Some(&entity.node) == self.root().as_ref() {
            return Some(Default::default());
        }
        let parent = entity.node.get_parent()?;
        self.settle_around(&parent);
        let id = entity.id.get().filter(|_| entity.present.get())?;
        // A name that the engine made up cannot be given to a node on another peer.
        if entity.spawned.get() && !is_node_name(&entity.node.get_name().to_string()) {
            let scene =
                entity.node.get_scene_file_path().get_file().get_basename().to_pascal_case();
            entity.node.clone().set_name(&StringName::from(
                &GString::from(&format!("{scene}_{}_{}", id.index, id.generation))
                    .validate_node_name(),
            ));
        }
        let (place, name) = (
            self.place_of(&parent),
            entity.present.get().then(|| entity.node.get_name().to_string())?,
        );
        if place.path.contains('@') || name.contains('@') {
            self.complain(&entity.node, "clients cannot find it, because its path holds a name that the engine made up. Give that node a name.");
        }
        Some((place, name))
    }

    fn introduce(&self, entity: &Rc<Entity>) {
        entity.spawned.set(self.is_spawned(entity));
        let home = entity.published.borrow().home.as_ref().and_then(|home| home.parent_node());
        home.inspect(|home| self.settle_around(home));
        let Some((parent, name)) = self.address(entity) else {
            return;
        };
        let Some((kind, binding)) = self.bind_layout(entity) else {
            return;
        };
        entity.zoom.set(entity.placement.as_ref().map_or(0, |it| it.zoom(&entity.node)));
        let changes = self.read(entity, &binding, true);
        let Some(id) = entity.id.get().filter(|_| entity.present.get()) else {
            return;
        };
        let mut values = vec![Value::new(); binding.layout.values.len()];
        changes.by_index(&binding).for_each(|(index, bytes)| values[index] = bytes);
        // Its first state is no change.
        if let Some(lanes) = &changes.lanes {
            binding.lanes.borrow_mut().clone_from(lanes);
        }

        let origin = if entity.spawned.get() {
            let (made, mut published) = (entity.made.take(), entity.published.borrow_mut());
            let cause = made.as_ref().and_then(|made| made.cause);
            made.into_iter().for_each(|made| published.first_values = made.properties);
            published.home = None;
            entity.sibling.borrow_mut().is_ranked = true;
            Origin::Spawned { properties: published.first_values.clone(), cause }
        } else if self.publisher.borrow().stock.contains(&entity.key)
            || Some(&entity.node) == self.current_scene().as_ref()
        {
            // Clients do not lose it by Tandem's doing.
            Origin::Placed { home: None }
        } else {
            Origin::Placed { home: self.come_home(entity, (&parent, &name)) }
        };
        if !self.is_present(entity.owner.get()) {
            if entity.published.borrow().name.is_empty() {
                self.complain(
                    &entity.node,
                    "its owner_peer is not connected, so the server owns it.",
                );
            }
            entity.owner.set(PeerId::SERVER);
        }
        let description = Description {
            kind,
            parent: parent.clone(),
            name: name.clone(),
            order: entity.sibling.borrow().order(),
            origin,
            owner: entity.owner.get(),
            position: entity
                .spatial()
                .filter(|_| binding.parts.position)
                .map(Spatial::ground_position),
        };
        let removed = {
            let mut published = entity.published.borrow_mut();
            (published.parent, published.name) = (parent, name);
            std::mem::take(&mut published.removed_inside)
        };
        self.server(|server| {
            server.spawn(id, description, &binding.lanes.borrow(), values);
            for (path, presence) in removed {
                server.set_presence(&Place { base: Some(id), path }, presence);
            }
        });
        entity.binding.replace(Some(binding.clone()));
        entity.phase.set(Phase::Live);
        entity.teleported.set(false);
        entity.last_state.take();
        self.apply_delivery(entity);
        self.commit(entity, &binding, changes);
        self.watch.borrow_mut().add(entity);
        self.update_authority(entity);
        self.publisher.borrow_mut().touched.push(entity.clone());
    }

    fn bind_layout(&self, entity: &Entity) -> Option<(KindId, Rc<Binding>)> {
        let mut settings = Settings::read(&entity.replica, &entity.node);
        if entity.spawned.get() {
            settings.spawn_only = self.spawn_properties(entity);
        }
        let (mut layout, problems) = settings.describe(&entity.node);
        layout.values.extend(self.visible_inputs(entity));
        layout.inputs = self.input_digests(entity);
        problems.iter().for_each(|problem| self.complain(&entity.node, problem));
        entity.present.get().then_some(())?;
        let scene = if entity.spawned.get() {
            entity.node.get_scene_file_path().to_string()
        } else {
            String::new()
        };
        let Some(kind) =
            self.server(|server| server.register_kind(Kind { scene, layout: layout.clone() }))?
        else {
            self.complain(&entity.node, "it is not replicated, because the world has too many different lists of properties.");
            return None;
        };
        let layout = {
            let layouts = &mut self.publisher.borrow_mut().layouts;
            let position =
                layouts.iter().position(|(known, _)| *known == kind).unwrap_or(layouts.len());
            if position == layouts.len() {
                layouts.push((kind, Rc::new(layout)));
            }
            layouts[position].1.clone()
        };
        Some((kind, Rc::new(Binding::new(layout, &settings, &entity.node))))
    }

    fn relocate(&self, entity: &Rc<Entity>) {
        if self.publisher.borrow().stock.contains(&entity.key) {
            return;
        }
        let Some(((parent, name), id)) = self.address(entity).zip(entity.id.get()) else {
            return;
        };
        let (order, mut published) =
            (entity.sibling.borrow().order(), entity.published.borrow_mut());
        if (&published.parent, &published.name) == (&parent, &name) {
            self.server(|server| server.set_order(id, order));
        } else {
            (published.parent, published.name) = (parent.clone(), name.clone());
            self.server(|server| server.move_object(id, parent, name, order));
        }
        self.publisher.borrow_mut().touched.push(entity.clone());
    }
}

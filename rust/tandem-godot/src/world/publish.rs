//! Tells the core's server of the objects that came, moved and went.
//!
//! This waits for the end of the tick, so that a script can finish setting up a new node. But it
//! happens before any remote call, so that a call never overtakes a spawn.

use std::rc::Rc;

use ahash::{AHashMap, AHashSet};
use godot::classes::ProjectSettings;
use godot::prelude::*;
use tandem_core::server::{Description, KindId, Server};
use tandem_core::state::{Layout, Value};
use tandem_core::wire::{Kind, Origin, Place};
use tandem_core::{NetId, PeerId};

use super::binding::{Binding, Change};
use super::describe::Settings;
use super::entity::{Phase, Published, ancestors_and_self};
use super::places::{is_node_name, join};
use super::spatial::Spatial;
use super::{Entity, World};

#[derive(Default)]
pub struct Publisher {
    pub fresh: Vec<Rc<Entity>>,
    pub moved: Vec<Rc<Entity>>,
    pub departed: Vec<Rc<Entity>>,
    /// Objects that are gone, but still hold one that has moved out.
    emptied: Vec<NetId>,
    /// Nodes that a stock spawner made.
    pub stock: AHashSet<InstanceId>,
    /// Freed level nodes, by the root of their level.
    removed: AHashMap<InstanceId, Vec<Place>>,
    /// Level nodes that only left the tree, and that clients were told to free.
    pub taken_out: AHashSet<InstanceId>,
    /// One layout for all objects of a kind.
    layouts: Vec<(KindId, Rc<Layout>)>,
    busy: bool,
}

impl Publisher {
    pub fn reset(&mut self) {
        *self = Self { stock: std::mem::take(&mut self.stock), ..Self::default() };
    }
}

impl World {
    /// Sends what has come and gone since the last tick.
    #[inline]
    pub fn publish(&self) {
        let pending = {
            let publisher = self.publisher.borrow();
            !publisher.fresh.is_empty() || !publisher.departed.is_empty()
        };
        if pending {
            self.publish_changes(false);
            self.server(Server::publish);
            self.send();
        }
    }

    /// Moves wait for `captured`, the end of a tick, when the pose under the new parent is known.
    pub(super) fn publish_changes(&self, captured: bool) {
        if std::mem::replace(&mut self.publisher.borrow_mut().busy, true) {
            return;
        }
        let moving = !self.publisher.borrow().moved.is_empty();
        // Names are freed before they are taken again, but a node first moves out of one that goes.
        if !moving {
            self.retire_departed();
        }
        let fresh = std::mem::take(&mut self.publisher.borrow_mut().fresh);
        fresh.iter().for_each(|entity| self.introduce(entity));
        let mut moved = Vec::new();
        if captured && moving {
            moved = std::mem::take(&mut self.publisher.borrow_mut().moved);
            moved.iter().for_each(|entity| self.relocate(entity));
            moved.iter().for_each(|entity| self.finish_handover(entity));
            let emptied = std::mem::take(&mut self.publisher.borrow_mut().emptied);
            self.server(|server| emptied.into_iter().for_each(|id| server.despawn(id)));
            self.retire_departed();
        }
        if captured {
            self.forget_unloaded_levels();
        }
        self.publisher.borrow_mut().busy = false;
        // One that moved out of a parent that was about to be freed had been given up for lost.
        fresh
            .iter()
            .chain(moved.iter().filter(|entity| entity.present.get()))
            .filter(|entity| entity.spawned.get() && entity.phase.get() == Phase::Live)
            .for_each(|entity| self.announce_spawn(entity));
    }

    fn retire_departed(&self) {
        let departed = std::mem::take(&mut self.publisher.borrow_mut().departed);
        for entity in departed.iter().filter(|entity| !entity.present.get()) {
            self.retire(entity);
        }
    }

    /// Despawns an entity on every client.
    pub(super) fn retire(&self, entity: &Rc<Entity>) {
        let Some(id) = entity.id.get() else {
            return;
        };
        self.server(|server| {
            let Publisher { moved, emptied, .. } = &mut *self.publisher.borrow_mut();
            let mut others = moved.iter().filter_map(|other| other.id.get());
            if others.any(|other| other != id && server.holds(id, other)) {
                emptied.push(id);
            } else {
                server.despawn(id);
            }
        });
        // If the whole level went, each client unloads it by itself.
        if let Some((place, level)) =
            entity.published.take().home.filter(|(_, level)| is_in_tree(*level))
        {
            self.server(|server| server.set_removed(&place, true));
            if entity.is_alive() {
                self.publisher.borrow_mut().taken_out.insert(entity.key);
            }
            if place.base.is_none() {
                let mut publisher = self.publisher.borrow_mut();
                let places = publisher.removed.entry(level).or_default();
                places.extend((!places.contains(&place)).then_some(place));
            }
        }
        self.announce_despawn(entity);
        self.unbind(entity);
    }

    /// For a change from the scene `old`: what was freed outside it, as in an autoload, stays gone.
    pub(super) fn keep_removed_outside(&self, old: Option<&Gd<Node>>) -> Vec<Place> {
        let removed = &mut self.publisher.borrow_mut().removed;
        removed.retain(|&level, _| {
            Gd::<Node>::try_from_instance_id(level)
                .is_ok_and(|level| ancestors_and_self(&level).all(|node| Some(&node) != old))
        });
        removed.values().flatten().cloned().collect()
    }

    fn forget_unloaded_levels(&self) {
        let unloaded: Vec<_> = self
            .publisher
            .borrow_mut()
            .removed
            .extract_if(|&level, _| !is_in_tree(level))
            .collect();
        for place in unloaded.iter().flat_map(|(_, places)| places) {
            self.server(|server| server.set_removed(place, false));
        }
    }

    /// Whether clients make the node from its scene, as opposed to having it already.
    pub(super) fn is_spawned(&self, entity: &Entity) -> bool {
        let node = &entity.node;
        if self.publisher.borrow().stock.contains(&entity.key) {
            return false;
        }
        let is_autoload = || {
            node.get_parent().is_some_and(|parent| parent.get_parent().is_none())
                && ProjectSettings::singleton()
                    .has_setting(&format!("autoload/{}", node.get_name()))
        };
        entity.made.borrow().is_some()
            || (entity.replica.bind().auto_spawn
                && !node.get_scene_file_path().is_empty()
                && node.get_owner().is_none()
                && entity.replica.get_owner().as_ref() == Some(node)
                && Some(node) != self.current_scene().as_ref()
                && Some(node) != self.root().as_ref()
                && !is_autoload())
    }

    /// The parent and name by which clients know the node. Publishes its ancestors first.
    fn address(&self, entity: &Entity) -> Option<(Place, String)> {
        if Some(&entity.node) == self.root().as_ref() {
            return Some(Default::default());
        }
        let parent = entity.node.get_parent()?;
        self.entity_around(&parent).inspect(|ancestor| self.introduce(ancestor));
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
        if entity.phase.get() != Phase::Fresh {
            return;
        }
        if !entity.present.get() {
            // `spawn` may still be waiting for its parent to be ready.
            if entity.is_alive() && entity.made.borrow().is_some() {
                self.publisher.borrow_mut().fresh.push(entity.clone());
            }
            return;
        }
        entity.spawned.set(self.is_spawned(entity));
        let Some((parent, name)) = self.address(entity) else {
            return;
        };
        let Some((kind, binding)) = self.bind_layout(entity) else {
            return;
        };
        let mut values = vec![Value::new(); binding.layout.values.len()];
        binding.capture(
            entity.spatial.as_ref(),
            true,
            &mut Vec::new(),
            || entity.present.get(),
            |change| match change {
                Change::Value(slot, _, bytes) => values[slot.index] = bytes.into(),
                change => self.report_problem(entity, &binding, &change),
            },
        );
        let Some(id) = entity.id.get().filter(|_| entity.present.get()) else {
            return;
        };

        let made = entity.made.take().unwrap_or_default();
        let (origin, home) = if entity.spawned.get() {
            (Origin::Spawned { properties: made.properties, cause: made.cause }, None)
        } else {
            let level = entity.node.get_owner().or_else(|| entity.node.get_parent());
            let freed_by_tandem = !self.publisher.borrow().stock.contains(&entity.key)
                && Some(&entity.node) != self.current_scene().as_ref();
            (
                Origin::Placed { home: None },
                level
                    .filter(|_| freed_by_tandem)
                    .map(|level| (join(&parent, &name), level.instance_id())),
            )
        };
        let spatial = entity.spatial.as_ref().filter(|_| binding.parts.position);
        let position = spatial.map(Spatial::ground_position);
        if !self.is_present(entity.owner.get()) {
            self.complain(&entity.node, "its owner_peer is not connected, so the server owns it.");
            entity.owner.set(PeerId::SERVER);
        }
        let is_back = self.publisher.borrow_mut().taken_out.remove(&entity.key);
        if is_back && self.server(|server| server.clients().next().is_some()) == Some(true) {
            self.caution(&entity.node, "it is back in the tree, but clients free a level's node when the server takes it out. Hide it instead, or spawn it.");
        }
        if let Some((home, _)) = &home {
            let removed = &mut self.publisher.borrow_mut().removed;
            removed.values_mut().for_each(|places| places.retain(|place| place != home));
        }
        let description = Description {
            kind,
            parent: parent.clone(),
            name: name.clone(),
            origin,
            owner: entity.owner.get(),
            position,
        };
        self.server(|server| {
            home.iter().for_each(|(place, _)| server.set_removed(place, false));
            server.spawn(id, description, &binding.lanes.borrow(), values);
        });
        entity.published.replace(Published { parent, name, home });
        entity.binding.replace(Some(binding));
        entity.phase.set(Phase::Live);
        entity.teleported.set(false);
        self.watch.borrow_mut().add(entity);
        self.apply_delivery(entity);
        self.update_authority(entity);
    }

    fn bind_layout(&self, entity: &Entity) -> Option<(KindId, Rc<Binding>)> {
        let settings = Settings::read(&entity.replica, &entity.node);
        let (layout, problems) = settings.describe(&entity.node);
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
        Some((kind, Rc::new(Binding::new(layout, &settings, &entity.node).0)))
    }

    fn relocate(&self, entity: &Rc<Entity>) {
        if !entity.present.get()
            || entity.phase.get() != Phase::Live
            || self.publisher.borrow().stock.contains(&entity.key)
        {
            return;
        }
        let Some(((parent, name), id)) = self.address(entity).zip(entity.id.get()) else {
            return;
        };
        let mut published = entity.published.borrow_mut();
        if (&published.parent, &published.name) != (&parent, &name) {
            (published.parent, published.name) = (parent.clone(), name.clone());
            self.server(|server| server.move_object(id, parent, name));
        }
    }
}

fn is_in_tree(node: InstanceId) -> bool {
    Gd::<Node>::try_from_instance_id(node).is_ok_and(|node| node.is_inside_tree())
}

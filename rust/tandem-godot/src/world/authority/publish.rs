//! Tells the core's server of the objects that came, moved and went.
//!
//! This waits for the end of the tick, so that a script can finish setting up a new node. But it
//! happens before any remote call, so that a call never overtakes a spawn.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ahash::AHashSet;
use godot::prelude::*;
use tandem_core::server::{Description, KindId, Server};
use tandem_core::state::{Layout, Value};
use tandem_core::wire::{Kind, Origin, Place};
use tandem_core::{NetId, PeerId};

use super::capture::Recorder;
use super::level::Levels;
use super::players::Players;
use super::ranks::Ranks;
use super::strays::{Strays, has_own_scene, spawn_henceforth};
use crate::engine::ancestors_and_self;
use crate::engine::spatial::Spatial;
use crate::world::Shared;
use crate::world::animation;
use crate::world::branch::{Branch, find_node, is_node_name};
use crate::world::entity::{Entity, Phase};
use crate::world::input::Inputs;
use crate::world::registry::Registry;
use crate::world::side::Core;
use crate::world::signals::Signals;
use crate::world::state::binding::Binding;
use crate::world::state::describe::Settings;
use crate::world::synchronizers::Synchronizers;

pub struct Publisher {
    server: Rc<Core<Server>>,
    recorder: Rc<Recorder>,
    players: Rc<Players>,
    registry: Rc<Registry>,
    branch: Rc<Branch>,
    inputs: Rc<Inputs>,
    synchronizers: Rc<Synchronizers>,
    signals: Rc<Signals>,
    ranks: Rc<Ranks>,
    levels: RefCell<Levels>,
    strays: Strays,
    /// The entities that have come, moved or gone, in the order in which they did.
    queue: RefCell<Vec<Rc<Entity>>>,
    /// One layout for all objects of a kind.
    layouts: RefCell<Vec<(KindId, Rc<Layout>)>>,
    /// What the present round has published or moved.
    touched: RefCell<Vec<Rc<Entity>>>,
    is_busy: Cell<bool>,
}

impl Publisher {
    pub(super) fn new(
        shared: &Shared,
        server: Rc<Core<Server>>,
        recorder: Rc<Recorder>,
        players: Rc<Players>,
    ) -> Self {
        Self {
            server,
            recorder,
            players,
            registry: shared.registry.clone(),
            branch: shared.branch.clone(),
            inputs: shared.inputs.clone(),
            synchronizers: shared.synchronizers.clone(),
            signals: shared.signals.clone(),
            ranks: Rc::default(),
            levels: RefCell::default(),
            strays: Strays::default(),
            queue: RefCell::default(),
            layouts: RefCell::default(),
            touched: RefCell::default(),
            is_busy: Cell::new(false),
        }
    }

    pub(super) fn close(&self) {
        self.queue.take().iter().for_each(|entity| entity.is_queued.set(false));
    }

    /// `None` once a script has made this peer a client, after which any id is another side's.
    fn id_of(&self, entity: &Entity) -> Option<NetId> {
        if self.server.is_closed() { None } else { entity.id.get() }
    }

    pub(super) fn pending(&self) -> Vec<Rc<Entity>> {
        self.queue.borrow().clone()
    }

    pub(super) fn enqueue(&self, entity: &Rc<Entity>) {
        if !self.server.is_closed() && !entity.is_queued.replace(true) {
            self.queue.borrow_mut().push(entity.clone());
        }
    }

    /// Gives an entity its id.
    pub fn enrol(&self, entity: &Rc<Entity>) {
        if self.server.is_closed() {
            return;
        }
        let Some(id) = self.server.get().reserve() else {
            return entity.complain("it is not replicated, because the world is full.");
        };
        self.registry.assign(entity, id, id.index);
        entity.phase.set(Phase::Fresh);
        self.enqueue(entity);
        self.rank(entity);
    }

    fn rank(&self, entity: &Entity) {
        if entity.present.get()
            && let Some(parent) = self.branch.parent_of(&entity.node)
        {
            self.ranks.add(entity, parent);
        }
    }

    pub(super) fn on_entered(&self, entity: &Rc<Entity>) {
        match entity.phase.get() {
            Phase::Inert => return self.enrol(entity),
            Phase::Live => {
                self.recorder.on_returned(entity);
                self.on_renamed(entity);
            }
            Phase::Fresh | Phase::Dead => {}
        }
        self.rank(entity);
    }

    /// Its node has a new name or parent.
    pub fn on_renamed(&self, entity: &Rc<Entity>) {
        if entity.phase.get() == Phase::Live {
            self.recorder.watch.borrow_mut().add(entity);
            self.enqueue(entity);
        }
    }

    pub fn on_freed(&self, entity: &Rc<Entity>) {
        match entity.id.get() {
            Some(_) => self.enqueue(entity),
            None => self.levels.borrow_mut().forget(&mut self.server.get(), entity),
        }
    }

    /// Passes on a replica's priority and visibility.
    pub fn apply_delivery(&self, entity: &Entity) {
        if let (Some(id), Phase::Live, true) =
            (entity.id.get(), entity.phase.get(), entity.is_alive())
        {
            let (replica, mut server) = (entity.replica.dyn_bind(), self.server.get());
            let rules = replica.rules();
            server.set_priority(id, rules.priority);
            server.set_always_relevant(id, rules.always_relevant);
            server.set_visibility(id, &rules.visibility.get());
        }
    }

    pub(super) fn announce_synchronizers(&self, entity: &Entity) {
        if let Some((id, senders)) = self.synchronizers.senders(entity) {
            self.server.get().set_senders(id, senders);
        }
    }

    /// Sends what has come, moved and gone since the last tick.
    #[inline]
    pub fn publish(&self) {
        if !self.queue.borrow().is_empty() || self.ranks.is_dirty() {
            self.file_changes();
            self.server.get().publish();
            self.server.send();
        }
    }

    /// Returns the entities that it has published or moved.
    pub(super) fn file_changes(&self) -> Vec<Rc<Entity>> {
        if self.is_busy.replace(true) {
            return Vec::new();
        }
        let reordered = self.ranks.rerank(&self.registry);
        self.queue.take().iter().for_each(|entity| self.settle(entity));
        for entity in reordered {
            if let Some(id) = entity.id.get() {
                self.server.get().set_order(id, entity.rank.borrow().order());
            }
        }
        for home in self.strays.homes() {
            let uses_distance = self.server.get().uses_distance();
            let may_be_lacked = uses_distance || self.server.get().is_hidden_from_some(home);
            if may_be_lacked {
                self.spawn_strays(home, |stray| self.can_stand_alone(stray, home));
            }
        }
        self.levels.borrow_mut().forget_unloaded(&mut self.server.get());
        self.is_busy.set(false);
        let touched = self.touched.take();
        for entity in touched.iter().filter(|entity| entity.present.get()) {
            self.announce_synchronizers(entity);
            self.synchronizers.refresh(entity, PeerId(0));
            // One that moved out of a parent that was about to be freed had been given up for lost.
            if entity.spawned.get() && entity.phase.get() == Phase::Live {
                self.signals.spawned(entity);
            }
        }
        touched
    }

    fn spawn_strays(&self, home: NetId, is_cut_off: impl Fn(&Entity) -> bool) {
        for stray in self.strays.take(home, is_cut_off) {
            if stray.present.get() && !self.server.is_closed() {
                spawn_henceforth(&self.server, &stray);
            }
        }
    }

    /// Whether `stray` has a scene, and `home` comes and goes with an object that it is no longer in.
    fn can_stand_alone(&self, stray: &Entity, home: NetId) -> bool {
        let Some(home) = self.registry.of_id(home).filter(|home| home.present.get()) else {
            return false;
        };
        let mut around = ancestors_and_self(&home.node).filter_map(|node| self.registry.of(&node));
        let spawned = around.find(|it| it.spawned.get());
        has_own_scene(stray) && spawned.is_some_and(|it| !it.node.is_ancestor_of(&stray.node))
    }

    /// Tells the core what has become of a queued entity.
    fn settle(&self, entity: &Rc<Entity>) {
        if !entity.is_queued.replace(false) || self.server.is_closed() {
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
            self.enqueue(entity);
        } else {
            self.retire(entity);
        }
    }

    /// Despawns an entity on every client, in its last state.
    fn retire(&self, entity: &Rc<Entity>) {
        let Some(id) = self.id_of(entity) else {
            return;
        };
        // What was inside it has either moved out, or goes first.
        let children = self.server.get().children(id);
        for child in children.into_iter().filter_map(|child| self.registry.of_id(child)) {
            self.settle(&child);
        }
        self.spawn_strays(id, |_| true);
        self.recorder.file_last_state(entity);
        {
            let server = &mut *self.server.get();
            let removed = server
                .removed_inside(id)
                .map(|(place, presence)| (place.path.clone(), *presence))
                .collect();
            server.despawn(id);
            if entity.binding().is_some() {
                entity.published.borrow_mut().removed_inside = removed;
                self.levels.borrow_mut().leave(server, entity);
            } else if let Some(made) = entity.made.take() {
                entity.published.borrow_mut().first_values = made.properties;
            }
        }
        self.signals.despawned(entity);
        if !self.server.is_closed() {
            self.recorder.watch.borrow_mut().remove(entity);
            self.registry.unbind(entity);
        }
    }

    /// For a node that is about to be freed, with all inside it.
    pub(super) fn retire_family(&self, entity: &Rc<Entity>) {
        let (node, family) = (&entity.node, self.registry.family(&entity.node));
        for member in family.iter().filter(|member| !Rc::ptr_eq(member, entity)) {
            // A level's node that it was only carrying is struck off.
            member.published.borrow_mut().home.take_if(|home| {
                find_node(home.level)
                    .is_some_and(|level| level == *node || node.is_ancestor_of(&level))
            });
        }
        for member in family.iter().rev() {
            member.phase.set(Phase::Dead);
            self.retire(member);
        }
    }

    /// Despawns all in the current scene. Returns the level nodes that are gone outside it.
    pub(super) fn leave_scene(&self) -> AHashSet<Place> {
        if let Some(old) = self.branch.current_scene() {
            for entity in self.registry.all().iter().rev() {
                if entity.present.get() && (entity.node == old || old.is_ancestor_of(&entity.node))
                {
                    entity.published.borrow_mut().home = None;
                    entity.phase.set(Phase::Dead);
                    self.retire(entity);
                }
            }
        }
        self.levels.borrow_mut().keep_removed_outside(self.branch.current_scene().as_ref())
    }

    /// Outermost first, so that no object is ever said to be inside itself.
    fn settle_around(&self, node: &Gd<Node>) {
        let around: Vec<_> =
            ancestors_and_self(node).filter_map(|node| self.registry.of(&node)).collect();
        around.iter().rev().for_each(|entity| self.settle(entity));
    }

    /// The parent and name by which clients know the node. Publishes its ancestors first.
    fn address(&self, entity: &Entity) -> Option<(Place, String)> {
        if Some(&entity.node) == self.branch.root().as_ref() {
            return Some(Default::default());
        }
        let parent = entity.node.get_parent()?;
        self.settle_around(&parent);
        let (Some(id), true) = (self.id_of(entity), entity.present.get()) else {
            return None;
        };
        // A name that the engine made up cannot be given to a node on another peer.
        if entity.spawned.get() && !is_node_name(&entity.node.get_name().to_string()) {
            let scene =
                entity.node.get_scene_file_path().get_file().get_basename().to_pascal_case();
            entity.node.clone().set_name(&StringName::from(
                &GString::from(&format!("{scene}_{}_{}", id.index, id.generation))
                    .validate_node_name(),
            ));
        }
        if !entity.present.get() {
            return None;
        }
        let (place, name) = (self.branch.place_of(&parent), entity.node.get_name().to_string());
        if place.path.contains('@') || name.contains('@') {
            entity.complain("clients cannot find it, because its path holds a name that the engine made up. Give that node a name.");
        }
        Some((place, name))
    }

    fn introduce(&self, entity: &Rc<Entity>) {
        entity.spawned.set(self.branch.is_spawned(entity));
        let home = entity.published.borrow().home.as_ref().and_then(|home| home.parent_node());
        if let Some(home) = home {
            self.settle_around(&home);
        }
        let Some((parent, name)) = self.address(entity) else {
            return;
        };
        let Some((kind, binding)) = self.bind_layout(entity) else {
            return;
        };
        entity.zoom.set(entity.placement.as_ref().map_or(0, |it| it.zoom(&entity.node)));
        let changes = self.recorder.read(entity, &binding, true);
        let (Some(id), true) = (self.id_of(entity), entity.present.get()) else {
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
            if let Some(made) = made {
                published.first_values = made.properties;
            }
            published.home = None;
            entity.rank.borrow_mut().is_ranked = true;
            Origin::Spawned { properties: published.first_values.clone(), cause }
        } else if self.registry.is_stock(entity.key)
            || Some(&entity.node) == self.branch.current_scene().as_ref()
        {
            // Clients do not lose it by Tandem's doing.
            Origin::Placed { home: None }
        } else {
            let (mut levels, mut server) = (self.levels.borrow_mut(), self.server.get());
            Origin::Placed {
                home: levels.come_home(&mut server, &self.branch, entity, (&parent, &name)),
            }
        };
        let is_away = matches!(origin, Origin::Placed { home: Some(_) });
        if !self.players.is_present(entity.owner.get()) {
            if entity.published.borrow().name.is_empty() {
                entity.complain("its owner_peer is not connected, so the server owns it.");
            }
            entity.owner.set(PeerId::SERVER);
        }
        let description = Description {
            kind,
            parent: parent.clone(),
            name: name.clone(),
            order: entity.rank.borrow().order(),
            origin,
            owner: entity.owner.get(),
            position: if binding.parts.position {
                entity.spatial().map(Spatial::ground_position)
            } else {
                None
            },
        };
        let removed = {
            let mut published = entity.published.borrow_mut();
            (published.parent, published.name) = (parent, name);
            std::mem::take(&mut published.removed_inside)
        };
        self.server.get().spawn(id, description, &binding.lanes.borrow(), values);
        for (path, presence) in removed {
            self.server.get().set_presence(&Place { base: Some(id), path }, presence);
        }
        entity.binding.replace(Some(binding.clone()));
        entity.phase.set(Phase::Live);
        if is_away {
            self.strays.add(entity);
        }
        entity.teleported.set(false);
        entity.last_state.take();
        self.apply_delivery(entity);
        self.recorder.commit(entity, &binding, changes);
        if self.server.is_closed() {
            return;
        }
        self.recorder.watch.borrow_mut().add(entity);
        self.recorder.update_authority(entity);
        self.touched.borrow_mut().push(entity.clone());
    }

    fn bind_layout(&self, entity: &Entity) -> Option<(KindId, Rc<Binding>)> {
        let mut settings = Settings::read(&entity.replica, &entity.node);
        if entity.spawned.get() {
            settings.spawn_only = self.synchronizers.properties_to_send(entity);
        }
        let tick = self.server.get().tick();
        animation::describe(entity, tick, &mut settings);
        let (mut layout, problems) = settings.describe(&entity.node);
        self.inputs.describe(entity, &mut layout);
        problems.iter().for_each(|problem| entity.complain(problem));
        if !entity.present.get() {
            return None;
        }
        let scene = if entity.spawned.get() {
            entity.node.get_scene_file_path().to_string()
        } else {
            String::new()
        };
        let Some(kind) = self.server.get().register_kind(Kind { scene, layout: layout.clone() })
        else {
            entity.complain("it is not replicated, because the world has too many different lists of properties.");
            return None;
        };
        let layout = {
            let layouts = &mut self.layouts.borrow_mut();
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
        if self.registry.is_stock(entity.key) {
            return;
        }
        let Some(((parent, name), id)) = self.address(entity).zip(entity.id.get()) else {
            return;
        };
        let (order, mut published) = (entity.rank.borrow().order(), entity.published.borrow_mut());
        if (&published.parent, &published.name) == (&parent, &name) {
            self.server.get().set_order(id, order);
        } else {
            (published.parent, published.name) = (parent.clone(), name.clone());
            self.server.get().move_object(id, parent, name, order);
            drop(published);
            self.strays.add(entity);
        }
        self.touched.borrow_mut().push(entity.clone());
    }
}

//! The current scene, and changing it for everyone.

use ahash::AHashMap;
use godot::classes::{ProjectSettings, ResourceLoader, ResourceUid};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::client::Client;

use super::World;
use super::entity::Phase;
use crate::engine::scene_tree;
use crate::engine::scenes::{has_replica, is_shared, load_scene};
use crate::link::Role;

#[derive(Default)]
pub struct Scenes {
    /// For an API that serves a branch: the child that stands in for the tree's current scene.
    current: Option<Gd<Node>>,
    /// A scene that is not yet in the tree, with its path, and whether anyone still waits for it.
    loading: Option<(Gd<Node>, GString, bool)>,
    /// What the server has asked this client to spawn; `None` for what it may not.
    spawnable: AHashMap<String, Option<Gd<PackedScene>>>,
}

impl Scenes {
    pub fn reset(&mut self) {
        self.spawnable.clear();
        self.loading.iter_mut().for_each(|(_, _, awaited)| *awaited = false);
    }
}

impl Drop for Scenes {
    fn drop(&mut self) {
        // The tree frees a scene that it was given; a branch's is ours until it is added.
        if let Some((node, ..)) = self.loading.take().filter(|_| self.current.is_some())
            && node.is_instance_valid()
            && node.get_parent().is_none()
        {
            node.free();
        }
    }
}

impl World {
    pub(super) fn current_scene(&self) -> Option<Gd<Node>> {
        if self.is_default_api() {
            return scene_tree()?.get_current_scene();
        }
        // The game may have freed it, and a freed node cannot even be cloned.
        let current =
            self.scenes.borrow().current.as_ref().filter(|node| node.is_instance_valid()).cloned();
        current.filter(|node| node.is_inside_tree() && Some(node) != self.root().as_ref())
    }

    /// The scene that is being loaded, or else the current one.
    pub fn level_in_play(&self) -> Option<InstanceId> {
        let loading =
            self.scenes.borrow().loading.as_ref().map(|(node, ..)| node.instance_id_unchecked());
        loading.or_else(|| Some(self.current_scene()?.instance_id()))
    }

    /// A stranded client is no server until its level is out of the tree.
    fn abandon_level(&self) {
        if let Some(mut level) = self.current_scene()
            && let Some(mut parent) = level.get_parent()
        {
            level.queue_free();
            parent.remove_child(&level);
        }
        self.link.end_stranding();
    }

    pub fn is_loading_scene(&self) -> bool {
        self.scenes.borrow().loading.is_some()
    }

    /// A scene that the server names. It is made only if its root has a replica.
    pub(super) fn load_spawnable(&self, path: &str) -> Option<Gd<PackedScene>> {
        if let Some(known) = self.scenes.borrow().spawnable.get(path) {
            return known.clone();
        }
        let scene = load_scene(path);
        if scene.is_none() {
            godot_error!(
                "The server spawns {path:?}, which this game does not have. Use the same build on both sides, and export that scene."
            );
        }
        let checked = scene
            .clone()
            .filter(|scene| scene.get_state().is_some_and(|state| has_replica(&state, true)));
        if scene.is_some() && checked.is_none() {
            godot_error!(
                "The server spawns {path:?}, but here its root has no TandemReplica. Use the same scene on both sides."
            );
        }
        self.scenes.borrow_mut().spawnable.insert(path.to_owned(), checked.clone());
        checked
    }

    /// Makes everyone load a scene. Server only.
    pub fn change_scene(&self, path: &GString) -> Error {
        if !self.is_authority() && !self.link.is_stranded() {
            godot_error!("Only the server can call change_scene(); every client then follows.");
            return Error::ERR_UNAUTHORIZED;
        }
        // Clients take only a plain `res://` path.
        let resolved =
            ProjectSettings::singleton().localize_path(&ResourceUid::ensure_path(path)).to_string();
        let exists = ResourceLoader::singleton().exists(path);
        if exists && self.link.role() == Role::Server && !is_shared(&resolved) {
            godot_error!(
                "Cannot change to the scene \"{path}\": clients load only a .tscn or .scn under res://. \
                 Change to a scene of the project, and spawn what was saved into it."
            );
            return Error::ERR_INVALID_PARAMETER;
        }
        let own = || exists.then(|| try_load::<PackedScene>(path).ok()).flatten();
        let Some(node) = load_scene(&resolved).or_else(own).and_then(|scene| scene.instantiate())
        else {
            godot_error!("Cannot change to the scene \"{path}\": there is no such scene.");
            return Error::ERR_CANT_OPEN;
        };
        if self.link.is_stranded() {
            self.abandon_level();
        }
        if let Some(old) = self.current_scene() {
            let entities = self.registry.borrow().all();
            for entity in entities.iter().rev().filter(|entity| {
                entity.present.get() && (entity.node == old || old.is_ancestor_of(&entity.node))
            }) {
                entity.published.borrow_mut().home = None;
                entity.phase.set(Phase::Dead);
                self.retire(entity);
            }
        }
        let removed = self.keep_removed_outside(self.current_scene().as_ref());
        let clients = self.server(|server| {
            server.change_scene(resolved.clone(), |place| removed.contains(place));
            server.clients().collect::<Vec<_>>()
        });
        self.send();
        self.begin_loading(node, (&resolved).into());
        for peer in clients.into_iter().flatten().chain([PeerId::SERVER]) {
            (self.events)(super::Event::PlayerLoaded(peer, false));
        }
        Error::OK
    }

    pub(super) fn load_server_scene(&self, path: Option<String>) {
        let Some(path) = path else {
            self.client(Client::scene_loaded);
            return;
        };
        self.forget_awaited_removals();
        match load_scene(&path).and_then(|scene| scene.instantiate()) {
            Some(node) => self.begin_loading(node, (&path).into()),
            None => {
                godot_error!(
                    "The server's scene is {path:?}, which this game does not have. Use the same build on both sides."
                );
                (self.events)(super::Event::SceneMissing);
            }
        }
    }

    fn begin_loading(&self, node: Gd<Node>, path: GString) {
        let overtaken = self.scenes.borrow_mut().loading.replace((node.clone(), path, true));
        if let Some(mut tree) = scene_tree().filter(|_| self.is_default_api()) {
            tree.change_scene_to_node(&node);
            return;
        }
        if let Some((old, ..)) =
            overtaken.filter(|(old, ..)| old.is_instance_valid() && old.get_parent().is_none())
        {
            old.free();
        }
        let current = self.current_scene().or_else(|| self.root());
        self.scenes.borrow_mut().current = current;
    }

    /// Called between scripts, where the tree can safely be changed.
    pub(super) fn follow_scene_change(&self) {
        let loading =
            self.scenes.borrow().loading.as_ref().map(|(node, ..)| node.instance_id_unchecked());
        let Some(id) = loading else {
            return;
        };
        // The game may have freed it, by changing the scene itself.
        if let Ok(node) = Gd::<Node>::try_from_instance_id(id)
            && !node.is_inside_tree()
        {
            let Some(mut root) = self.root().filter(|_| !self.is_default_api()) else {
                return;
            };
            if let Some(mut old) = self.current_scene() {
                old.queue_free();
                root.remove_child(&old);
            }
            self.scenes.borrow_mut().current = Some(node.clone());
            root.add_child(&node);
        }
        // The new scene's `_ready` may have asked for yet another.
        let Some((_, path, true)) = self
            .scenes
            .borrow_mut()
            .loading
            .take_if(|(loading, ..)| loading.instance_id_unchecked() == id)
        else {
            return;
        };
        self.client(Client::scene_loaded);
        self.send();
        self.update_spawners();
        (self.events)(super::Event::SceneLoaded(path));
        if self.is_authority() && !self.is_loading_scene() {
            (self.events)(super::Event::PlayerLoaded(PeerId::SERVER, true));
        }
    }
}

//! The branch of the tree that an API serves: its current scene, and the names that every peer can
//! follow to a node.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use godot::classes::{MultiplayerApi, ProjectSettings, ResourceLoader, ResourceUid};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::wire::Place;

use super::entity::{Entity, Phase};
use super::nodes::Replica;
use super::registry::Registry;
pub use crate::engine::find_node;
use crate::engine::scenes::{is_shared, load_scene};
use crate::engine::{ancestors_and_self, nullable, scene_tree};
use crate::link::{Link, Role};

/// A scene that is not yet in the tree.
struct Loading {
    node: InstanceId,
    path: GString,
    is_awaited: bool,
}

pub struct Branch {
    link: Rc<Link>,
    registry: Rc<Registry>,
    /// Unless the branch is the whole tree: the child that stands in for the tree's current scene.
    current: Cell<Option<InstanceId>>,
    loading: RefCell<Option<Loading>>,
    /// As last found. Every spawn asks for it several times.
    root: Cell<Option<InstanceId>>,
}

/// Whether `name` is one node's name: no path, and nothing that the engine would alter.
pub fn is_node_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['.', ':', '@', '/', '"', '%', '\0'])
}

/// The node at a path that a peer sent, which can lead nowhere but down.
pub fn descend(from: Gd<Node>, path: &str) -> Option<Gd<Node>> {
    if path.is_empty() {
        return Some(from);
    }
    path.split('/').all(is_node_name).then(|| from.get_node_or_null(path))?
}

pub fn join(parent: &Place, name: &str) -> Place {
    let path =
        if parent.path.is_empty() { name.to_owned() } else { format!("{}/{name}", parent.path) };
    Place { base: parent.base, path }
}

impl Loading {
    fn discard(self) {
        if let Some(node) = find_node(self.node).filter(|node| node.get_parent().is_none()) {
            node.free();
        }
    }
}

impl Drop for Branch {
    fn drop(&mut self) {
        // The tree frees a scene that it was given; a branch's is ours until it is added.
        if let (Some(loading), Some(_)) = (self.loading.take(), self.current.take()) {
            loading.discard();
        }
    }
}

impl Branch {
    pub(super) fn new(link: Rc<Link>, registry: Rc<Registry>) -> Self {
        Self {
            link,
            registry,
            current: Cell::default(),
            loading: RefCell::default(),
            root: Cell::default(),
        }
    }

    pub fn is_whole_tree(&self) -> bool {
        self.is_served_by(scene_tree().and_then(|tree| nullable(tree.get_multiplayer())))
    }

    pub fn contains(&self, node: &Gd<Node>) -> bool {
        self.is_served_by(node.get_multiplayer())
    }

    fn is_served_by(&self, api: Option<Gd<MultiplayerApi>>) -> bool {
        api.is_some_and(|api| api.instance_id_unchecked() == self.link.api_id())
    }

    /// The top of the branch that this API serves.
    pub fn root(&self) -> Option<Gd<Node>> {
        let (path, known) =
            (self.link.stock().get_root_path(), self.root.get().and_then(find_node));
        if known.as_ref().is_some_and(|root| root.is_inside_tree() && root.get_path() == path) {
            return known;
        }
        let root = nullable(scene_tree()?.get_root())?
            .get_node_or_null(&Some(path).filter(|path| !path.is_empty())?)?;
        self.root.set(Some(root.instance_id()));
        Some(root)
    }

    /// `None` for the root, which has no place among siblings.
    pub fn parent_of(&self, node: &Gd<Node>) -> Option<Gd<Node>> {
        if Some(node) == self.root().as_ref() { None } else { node.get_parent() }
    }

    /// On the server. The node's nearest replicated ancestor, or itself, must be published.
    pub fn place_of(&self, node: &Gd<Node>) -> Place {
        let (root, mut names, mut base) = (self.root(), Vec::new(), None);
        for node in ancestors_and_self(node) {
            base = self
                .registry
                .of(&node)
                .filter(|entity| entity.phase.get() == Phase::Live)
                .and_then(|entity| entity.id.get());
            if base.is_some() || Some(&node) == root.as_ref() {
                break;
            }
            names.push(node.get_name().to_string());
        }
        names.reverse();
        Place { base, path: names.join("/") }
    }

    pub fn find_place(&self, place: &Place) -> Option<Gd<Node>> {
        let from = match place.base {
            None => self.root()?,
            Some(base) => {
                self.registry.of_id(base).filter(|entity| entity.present.get())?.node.clone()
            }
        };
        descend(from, &place.path)
    }

    /// Whether clients make the node from its scene, as opposed to having it already.
    pub fn is_spawned(&self, entity: &Entity) -> bool {
        // A level's node has lost its owner while it was out of the tree.
        let is_back = entity
            .published
            .borrow()
            .home
            .as_ref()
            .is_some_and(|home| home.parent_node().is_some());
        !self.registry.is_stock(entity.key)
            && (entity.made.borrow().is_some()
                || (entity.spawned.get() && entity.node.is_node_ready())
                || (!is_back && self.is_new_instance(&entity.node, &entity.replica)))
    }

    /// Whether a script has made the node from a scene, and `replica` is that scene's own.
    pub fn is_new_instance(&self, node: &Gd<Node>, replica: &Replica) -> bool {
        let is_autoload = || {
            node.get_parent().is_some_and(|parent| parent.get_parent().is_none())
                && ProjectSettings::singleton()
                    .has_setting(&format!("autoload/{}", node.get_name()))
        };
        replica.dyn_bind().rules().auto_spawn
            && !self.registry.is_stock(node.instance_id())
            && !node.get_scene_file_path().is_empty()
            && node.get_owner().is_none()
            && replica.get_owner().as_ref() == Some(node)
            && Some(node) != self.current_scene().as_ref()
            && Some(node) != self.root().as_ref()
            && !is_autoload()
    }

    pub fn current_scene(&self) -> Option<Gd<Node>> {
        if self.is_whole_tree() {
            return scene_tree()?.get_current_scene();
        }
        let current = find_node(self.current.get()?)?;
        (current.is_inside_tree() && Some(&current) != self.root().as_ref()).then_some(current)
    }

    fn loading_node(&self) -> Option<InstanceId> {
        Some(self.loading.borrow().as_ref()?.node)
    }

    pub fn is_loading(&self) -> bool {
        self.loading_node().is_some()
    }

    /// The scene that is being loaded, or else the current one.
    pub fn level_in_play(&self) -> Option<InstanceId> {
        self.loading_node().or_else(|| Some(self.current_scene()?.instance_id()))
    }

    pub fn free_current_scene(&self) {
        if let Some(mut level) = self.current_scene()
            && let Some(mut parent) = level.get_parent()
        {
            level.queue_free();
            parent.remove_child(&level);
        }
    }

    /// An instance of a scene that every peer is to load, with the path that clients take.
    pub fn instantiate_for_all(&self, path: &GString) -> Result<(Gd<Node>, String), Error> {
        let resolved =
            ProjectSettings::singleton().localize_path(&ResourceUid::ensure_path(path)).to_string();
        let exists = ResourceLoader::singleton().exists(path);
        if exists && self.link.role() == Role::Server && !is_shared(&resolved) {
            godot_error!(
                "Cannot change to the scene \"{path}\": clients load only a .tscn or .scn under res://. \
                 Change to a scene of the project, and spawn what was saved into it."
            );
            return Err(Error::ERR_INVALID_PARAMETER);
        }
        let own = || exists.then(|| try_load::<PackedScene>(path).ok()).flatten();
        let Some(node) = load_scene(&resolved).or_else(own).and_then(|scene| scene.instantiate())
        else {
            godot_error!("Cannot change to the scene \"{path}\": there is no such scene.");
            return Err(Error::ERR_CANT_OPEN);
        };
        Ok((node, resolved))
    }

    pub fn begin_loading(&self, node: Gd<Node>, path: &str) {
        let loading = Loading { node: node.instance_id(), path: path.into(), is_awaited: true };
        let overtaken = self.loading.replace(Some(loading));
        if self.is_whole_tree()
            && let Some(mut tree) = scene_tree()
        {
            tree.change_scene_to_node(&node);
            return;
        }
        if let Some(overtaken) = overtaken {
            overtaken.discard();
        }
        self.current.set(self.current_scene().or_else(|| self.root()).map(|it| it.instance_id()));
    }

    /// The connection that asked for the scene has ended.
    pub fn stop_waiting(&self) {
        if let Some(loading) = &mut *self.loading.borrow_mut() {
            loading.is_awaited = false;
        }
    }

    /// Call it between scripts, where the tree can safely be changed. Returns the path of the scene
    /// that was awaited, once that is in the tree.
    pub fn finish_loading(&self) -> Option<GString> {
        let id = self.loading_node()?;
        // The game may have freed it, by changing the scene itself.
        if let Some(node) = find_node(id).filter(|node| !node.is_inside_tree()) {
            if self.is_whole_tree() {
                return None;
            }
            let mut root = self.root()?;
            self.free_current_scene();
            self.current.set(Some(id));
            root.add_child(&node);
        }
        // The new scene's `_ready` may have asked for yet another.
        let loaded = self.loading.borrow_mut().take_if(|loading| loading.node == id)?;
        loaded.is_awaited.then_some(loaded.path)
    }
}

//! Which scenes a peer may name, and loading them.

use std::cell::RefCell;

use ahash::AHashMap;
use godot::classes::{FileAccess, ResourceLoader, SceneState};
use godot::prelude::*;

/// The one rule for which scene a server may name: one in the project, or one that the game has
/// loaded. It loads nothing, because merely loading a script runs it.
pub fn has_scene(path: &str) -> bool {
    if path.contains('\0') || path.split(['/', '\\']).any(|part| part == "..") {
        return false;
    }
    let mut loader = ResourceLoader::singleton();
    let in_project = path.starts_with("res://")
        && [".tscn", ".scn"].iter().any(|extension| path.ends_with(extension));
    in_project && loader.exists(path)
        || loader.get_cached_ref(path).is_some_and(|loaded| loaded.is_class("PackedScene"))
}

/// Whether the server may count on its clients to take a scene. A file outside the project, such as
/// a saved game, is on this machine alone, even if it is loaded here.
pub fn is_shared(path: &str) -> bool {
    has_scene(path) && (path.starts_with("res://") || !FileAccess::file_exists(path))
}

pub fn load_scene(path: &str) -> Option<Gd<PackedScene>> {
    let mut loader = has_scene(path).then(ResourceLoader::singleton)?;
    let resource = loader.get_cached_ref(path).or_else(|| loader.load(path))?;
    resource.try_cast::<PackedScene>().ok().filter(|scene| scene.can_instantiate())
}

/// Whether the node at `path` in a scene is a replica, or with `child`, has one.
pub fn has_replica(state: &Gd<SceneState>, child: bool) -> bool {
    let own = (0..state.get_node_count()).any(|index| {
        let wanted = if child {
            index > 0
                && state.get_node_path_ex(index).for_parent(true).done() == NodePath::from(".")
        } else {
            index == 0
        };
        wanted
            && (state.get_node_type(index) == "TandemReplica"
                || state
                    .get_node_instance(index)
                    .and_then(|scene| scene.get_state())
                    .is_some_and(|state| has_replica(&state, false)))
    });
    own || state.get_base_scene_state().is_some_and(|base| has_replica(&base, child))
}

/// The scenes that the server has asked a client to spawn; `None` for one that it may not.
#[derive(Default)]
pub struct Spawnable(RefCell<AHashMap<String, Option<Gd<PackedScene>>>>);

impl Spawnable {
    /// A scene that the server names. It is made only if its root has a replica.
    pub fn load(&self, path: &str) -> Option<Gd<PackedScene>> {
        if let Some(known) = self.0.borrow().get(path) {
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
        self.0.borrow_mut().insert(path.to_owned(), checked.clone());
        checked
    }
}

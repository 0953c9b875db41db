//! Finding and naming nodes.

use godot::classes::{Engine, SceneTree};
use godot::prelude::*;

pub fn scene_tree() -> Option<Gd<SceneTree>> {
    Engine::singleton().get_main_loop()?.try_cast().ok()
}

/// A node's path, and its scene if it is the root of one.
pub fn label(node: &Gd<Node>) -> String {
    if !node.is_instance_valid() {
        return "a freed node".into();
    }
    let name = if node.is_inside_tree() {
        node.get_path().to_string()
    } else {
        node.get_name().to_string()
    };
    let scene = node.get_scene_file_path();
    if scene.is_empty() { name } else { format!("{name} ({scene})") }
}

pub fn ancestors_and_self(node: &Gd<Node>) -> impl Iterator<Item = Gd<Node>> + use<> {
    std::iter::successors(Some(node.clone()), super::direct::parent_of)
}

/// Internal ones too. Asked for any other count or for an index, the engine first sorts all children
/// if one has been removed since.
pub fn count_children(node: &Gd<Node>) -> i32 {
    node.get_child_count_ex().include_internal(true).done()
}

pub fn child_of_class<T: Inherits<Node>>(node: &Gd<Node>) -> Option<Gd<T>> {
    node.get_children().iter_shared().find_map(|child| child.try_cast().ok())
}

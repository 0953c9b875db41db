//! Logs each problem once.

use std::cell::RefCell;

use ahash::AHashSet;
use godot::prelude::*;

use crate::engine::label;

/// A peer can cause problems at will, so it must fill neither the log nor memory.
const MOST: usize = 1000;

/// Kept apart, so that a flood of a peer's making does not hide the mistakes in a game's scenes.
#[derive(Default)]
pub struct Complaints {
    of_nodes: RefCell<AHashSet<String>>,
    of_peers: RefCell<AHashSet<String>>,
}

fn is_new(logged: &RefCell<AHashSet<String>>, key: String) -> bool {
    let count = logged.borrow().len();
    let is_new = count <= MOST && logged.borrow_mut().insert(key);
    if is_new && count == MOST {
        godot_error!("{MOST} different problems were reported. No more of them are logged.");
    }
    is_new && count < MOST
}

impl Complaints {
    /// Logs a problem with a node once for its scene, however many instances have it.
    pub fn complain(&self, node: &Gd<Node>, problem: &str) {
        if self.is_new_for(node, problem) {
            godot_error!("{}: {problem}", label(node));
        }
    }

    /// The same, for what is most likely a mistake.
    pub fn caution(&self, node: &Gd<Node>, problem: &str) {
        if self.is_new_for(node, problem) {
            godot_warn!("{}: {problem}", label(node));
        }
    }

    fn is_new_for(&self, node: &Gd<Node>, problem: &str) -> bool {
        let scene = node.is_instance_valid().then(|| node.get_scene_file_path());
        let key = scene
            .filter(|scene| !scene.is_empty())
            .map_or_else(|| label(node), |scene| scene.to_string());
        is_new(&self.of_nodes, format!("{key}{problem}"))
    }

    /// Logs a problem with what a peer sent.
    pub fn complain_of_peer(&self, problem: String) {
        if is_new(&self.of_peers, problem.clone()) {
            godot_error!("{problem}");
        }
    }
}

//! Names a node in a way that every peer can follow.

use godot::prelude::*;
use tandem_core::wire::Place;

use super::World;
use super::entity::{Phase, ancestors_and_self};
use crate::engine::scene_tree;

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

impl World {
    /// The top of the branch that this API serves.
    pub(super) fn root(&self) -> Option<Gd<Node>> {
        let path = self.link.inner().get_root_path();
        scene_tree()?.get_root()?.get_node_or_null(&Some(path).filter(|path| !path.is_empty())?)
    }

    /// On the server. The node's nearest replicated ancestor, or itself, must be published.
    pub(super) fn place_of(&self, node: &Gd<Node>) -> Place {
        let (root, mut names, mut base) = (self.root(), Vec::new(), None);
        for node in ancestors_and_self(node) {
            base = self
                .entity(&node)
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

    pub(super) fn find_place(&self, place: &Place) -> Option<Gd<Node>> {
        let from = match place.base {
            None => self.root()?,
            Some(base) => self.entity_of(base).filter(|entity| entity.present.get())?.node.clone(),
        };
        descend(from, &place.path)
    }
}

//! The nodes that a game adds to its scenes. Each is a child of the node that it serves, holds
//! settings, and tells its world when it enters and leaves the tree.
//!
//! They react to notifications and not to virtual methods, which a script may override.

mod hitbox;
mod input;
mod player_spawner;
mod predictor;
mod raycast;
mod replica;

use godot::prelude::*;

pub use input::TandemInput;
pub use player_spawner::TandemPlayerSpawner;
pub use predictor::TandemPredictor;
pub use replica::TandemReplica;

use crate::world::{ancestors_and_self, child_of_class};

/// A warning for a node that needs a replicated object around it.
fn warn_unless_replicated(node: &Gd<Node>, consequence: &str) -> Option<String> {
    let replicated = ancestors_and_self(node)
        .any(|ancestor| child_of_class::<TandemReplica>(&ancestor).is_some());
    (!replicated && node.get_owner().is_some())
        .then(|| format!("No node above this one has a TandemReplica, so {consequence}."))
}

/// Makes sentences of problems that are worded to follow a node's name.
fn warnings(problems: impl IntoIterator<Item = String>) -> PackedStringArray {
    let capitalize = |problem: String| {
        let mut letters = problem.chars();
        GString::from(
            &letters
                .next()
                .into_iter()
                .flat_map(char::to_uppercase)
                .chain(letters)
                .collect::<String>(),
        )
    };
    problems.into_iter().map(capitalize).collect()
}

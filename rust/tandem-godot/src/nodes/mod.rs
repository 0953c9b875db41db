//! The nodes that a game adds to its scenes. Each is a child of the node that it serves, holds
//! settings, and tells its world when it enters and leaves the tree.
//!
//! They react to notifications and not to virtual methods, which a script may override.

mod animator;
mod collisions;
mod hitbox;
mod input;
mod player_spawner;
mod predictor;
mod raycast;
mod replica;
mod warnings;

use animator::TandemAnimator;
use input::TandemInput;
use predictor::TandemPredictor;
use replica::TandemReplica;

use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;

use crate::api::TandemMultiplayer;
use crate::engine::label;
use crate::world::World;

/// The world of a node that is entering the tree. Logs an error if its API is not Tandem's.
fn world_of(node: &Gd<Node>) -> Option<Rc<World>> {
    if Engine::singleton().is_editor_hint() {
        return None;
    }
    let Some(api) = TandemMultiplayer::serving(node) else {
        godot_error!(
            "{} does nothing, because its multiplayer is not a TandemMultiplayer. Turn on the project setting tandem/replace_default_api.",
            label(node)
        );
        return None;
    };
    let runtime = TandemMultiplayer::runtime(&api);
    runtime.activate();
    Some(runtime.world.clone())
}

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
mod tick_function;
mod warnings;

pub use input::TandemInput;
pub use player_spawner::TandemPlayerSpawner;
pub use predictor::TandemPredictor;
pub use replica::TandemReplica;
pub use tick_function::choose_input;

//! All that is unsafe, or depends on the insides of the engine or of godot-rust. It uses nothing
//! else of this crate.

pub mod classes;
pub mod direct;
pub mod fingerprint;
pub mod guard;
mod handles;
pub mod insides;
pub mod names;
pub mod nesting;
pub mod optional;
pub mod placement;
pub mod prefetch;
pub mod pulse;
pub mod raw;
pub mod scenes;
pub mod spatial;
pub mod stepping;
pub mod stock;
mod tree;
pub mod variables;

pub use handles::{as_node, find_node, hold, is_alive, listened_to, nullable, upgrade};
pub use tree::{ancestors_and_self, child_of_class, count_children, label, scene_tree};

/// One library serves the editor and exported games, so it holds the class reference. godot-rust
/// would warn of that at every start of a game, and reads this flag for nothing else.
pub fn allow_docs_in_exports() {
    godot::sys::set_editor_binary(true);
}

//! All that is unsafe, or depends on the insides of the engine or of godot-rust. It uses nothing
//! else of this crate.

pub mod direct;
pub mod guard;
pub mod names;
pub mod nesting;
pub mod optional;
pub mod raw;
pub mod spatial;
mod tree;

pub use tree::{ancestors_and_self, child_of_class, label, scene_tree};

//! One object's state in its node: what is replicated, reading it, and setting it.

pub mod arrival;
pub mod assign;
pub mod binding;
pub mod changes;
pub mod describe;
pub mod property;
pub mod slot;
pub mod takeover;
mod tiles;

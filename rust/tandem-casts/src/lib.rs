//! No extension can be a subclass of `SceneMultiplayer`, so a script that casts `multiplayer` to
//! that type gets `null` once Tandem has replaced the default API. This crate reads a project's
//! files to find such casts, and whether the project uses Tandem at all. Its lexer also finds
//! the variables that have a named setter.
//!
//! It runs before the engine can parse a script, and so reads tokens and not a syntax tree. Where
//! it cannot tell which API a value is, the cast counts.

mod csharp;
mod file;
mod gdscript;
mod lexer;
mod origin;
mod project;
mod scene;
mod scopes;
mod setters;
mod usage;

pub use file::rewrite;
pub use project::{Cast, Survey, survey};
pub use setters::variables_with_named_setters;

pub const ADDON: &str = "res://addons/tandem/";
/// Godot's own API.
pub const STOCK_API: &str = "SceneMultiplayer";
pub const TANDEM_API: &str = "TandemMultiplayer";

/// What only the running engine knows.
pub trait Engine {
    /// Whether the addon defines this class.
    fn is_tandem_class(&self, name: &str) -> bool;
    /// Whether `TandemMultiplayer` has this member and `SceneMultiplayer` lacks it.
    fn is_tandem_member(&self, name: &str) -> bool;
    /// The `res://` path of a `uid://` one.
    fn resolve_uid(&self, uid: &str) -> Option<String>;
    /// Unpacks one block of a compressed resource. `mode` is a `FileAccess.CompressionMode`.
    fn decompress(&self, block: &[u8], size: usize, mode: u32) -> Vec<u8>;
}

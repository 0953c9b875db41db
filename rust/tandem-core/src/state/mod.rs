//! What an object's state is made of, how it is remembered, and how it is coded.
//!
//! A state has *lanes*, the quantised numbers that are predicted from their history, and *values*,
//! opaque bytes that are sent when they change: whole, or as a [`patch`] if they are many.

pub(crate) mod codec;
mod extras;
mod history;
pub(crate) mod lanes;
mod layout;
pub mod patch;
mod pose;
mod span;

pub use extras::{Grasp, PoseExtras, Socket};
pub use history::{History, Sample};
pub use layout::{Coding, Field, LaneField, Layout, Range, Scope, Source};
pub use pose::Pose;
pub use span::Span;

/// The bytes of a value; most are short enough to need no allocation.
pub type Value = smallvec::SmallVec<[u8; 22]>;

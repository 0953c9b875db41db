//! What an object's state is made of, how it is remembered, and how it is coded.
//!
//! A state has *lanes*, the quantised numbers that are predicted from their history, and *values*,
//! opaque bytes that are sent whole when they change.

pub(crate) mod codec;
mod history;
mod layout;
mod pose;
mod span;

pub use history::History;
pub use history::Sample;
pub use layout::{Coding, Field, LaneField, Layout, Range, Source};
pub use pose::Pose;
pub use span::Span;

/// The bytes of a value; most are short enough to need no allocation.
pub type Value = smallvec::SmallVec<[u8; 22]>;

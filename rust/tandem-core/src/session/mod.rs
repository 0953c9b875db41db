//! The rules of a room: who may come in, who is there, and why someone left.

mod admission;
mod reasons;
pub mod text;

pub use admission::{Application, PlayerKey};
pub use reasons::{DisconnectReason, Farewell, RejectReason, Rejection};

//! The messages, all coded with postcard and sent back to back.

mod bus;
mod client;
mod update;

pub use bus::{
    CatchUp, Cause, Header, LOST_TOUCH, Note, Presence, Rest, Role, Settlement, State, digest,
};
pub use client::{ToClient, ToServer};
use serde::{Deserialize, Serialize};
pub(crate) use update::{LastUpdate, UpdateCoder};

use crate::schema::FieldId;

/// Changes with any of the messages.
pub const VERSION: u8 = 3;

/// Stored fields with their packed arguments, by number.
pub type Fields<'a> = Vec<(FieldId, &'a [u8])>;

pub fn write(message: &impl Serialize, out: &mut Vec<u8>) {
    // No message holds anything that postcard refuses, and a vector takes all.
    let _ = postcard::to_io(message, out);
}

pub fn to_bytes(message: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::with_capacity(64);
    write(message, &mut out);
    out
}

/// Takes one message from the front of `bytes`.
pub fn read<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let message;
    (message, *bytes) = postcard::take_from_bytes(bytes).ok()?;
    Some(message)
}

//! Who may come into a room.

use serde::{Deserialize, Serialize};

use crate::PeerId;

/// A digest of the secret by which a player is known again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlayerKey(pub [u8; 32]);

/// What a client says about itself when it asks to join.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Application {
    /// The id that it would like; like a stock ENet client, it picks its own.
    pub peer: PeerId,
    pub game_id: String,
    pub game_version: String,
    pub name: String,
    pub key: PlayerKey,
}

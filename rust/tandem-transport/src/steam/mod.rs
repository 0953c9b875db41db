//! Rooms on Steam.
//!
//! A room is a Steam lobby, whose owner is the server. Steam's relayed messages serve as datagrams
//! under the same ENet, handshake and admission as on UDP. All calls into Steam go through the
//! [`Steam`] trait, so everything but `valve.rs` runs under test without it.

mod lobby;
mod search;
mod socket;
#[cfg(feature = "steam")]
mod valve;

use std::sync::Arc;

use tandem_core::session::Detail;

pub use lobby::{Lobby, LobbyState};
pub use search::{FoundLobby, LobbySearch};
pub use socket::SteamSocket;

/// Is called from a later [`Steam::run_callbacks`].
pub type Callback<T> = Box<dyn FnOnce(T) + Send>;

/// What Tandem needs of Steam. Accounts and lobbies are Steam's 64-bit ids.
pub trait Steam: Send + Sync {
    fn account(&self) -> u64;
    fn run_callbacks(&self);
    fn create_lobby(&self, friends_only: bool, capacity: u32, done: Callback<Option<u64>>);
    fn join_lobby(&self, lobby: u64, done: Callback<Option<u64>>);
    fn leave_lobby(&self, lobby: u64);
    fn lobby_owner(&self, lobby: u64) -> u64;
    fn lobby_members(&self, lobby: u64) -> Vec<u64>;
    fn lobby_data(&self, lobby: u64, key: &str) -> Option<String>;
    fn set_lobby_data(&self, lobby: u64, key: &str, value: &str);
    /// Lists the public lobbies in whose data `key` has `value`.
    fn list_lobbies(&self, key: &str, value: &str, done: Callback<Vec<u64>>);
    fn open_invite_dialog(&self, lobby: u64);
    /// The lobby that the player has last chosen to join, in Steam's own interface.
    fn take_invitation(&self) -> Option<u64>;
    /// Unreliably.
    fn send(&self, account: u64, datagram: &[u8]);
    fn receive(&self, take: &mut dyn FnMut(u64, &[u8]));
}

/// The process's one connection to the Steam client. A failure can be tried again.
pub fn connect() -> Result<Arc<dyn Steam>, Detail> {
    #[cfg(feature = "steam")]
    return valve::connect();
    #[cfg(not(feature = "steam"))]
    Err(Detail::SteamNotBuilt)
}

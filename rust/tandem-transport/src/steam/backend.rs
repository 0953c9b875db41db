//! What Tandem needs of Steam. An implementation passes calls and answers on, and decides nothing.

/// The channel of Steam's messages: any number that a game's own use of them is unlikely to pick.
pub const CHANNEL: i32 = 0x7a4d;
/// Valve's `k_nSteamNetworkingSend_UnreliableNoNagle` and `AutoRestartBrokenSession`.
pub const SEND_FLAGS: i32 = 1 | 32;

/// Steam's limit.
const MAX_MEMBERS: u32 = 250;
/// Places beyond the room's, so that a player can get far enough to be told that it is full.
const SPARE_MEMBERS: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LobbyKind {
    pub friends_only: bool,
    pub capacity: u32,
}

impl LobbyKind {
    pub(super) fn for_room(friends_only: bool, max_players: u32) -> Self {
        Self { friends_only, capacity: max_players.saturating_add(SPARE_MEMBERS).min(MAX_MEMBERS) }
    }
}

/// Numbered as in Valve's `ESteamNetworkingConfigValue`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    SendRateMin = 10,
    SendRateMax = 11,
}

/// Where a game shares the backend, the answers to its own requests are among these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// `None` for a failure.
    Created(Option<u64>),
    /// `response` is Valve's `EChatRoomEnterResponse`.
    Entered { lobby: u64, response: u32 },
    /// Steam has taken this player out of a lobby.
    Removed(u64),
    /// `None` for a failure.
    Listed(Option<Vec<u64>>),
    /// The player chose, in Steam's own interface, to join a lobby.
    Invited(u64),
}

/// Accounts and lobbies are Steam's 64-bit ids. Any request may go unanswered.
///
/// Only [`send`](Self::send) and [`receive`](Self::receive) are called from other threads than the
/// game's. That is what keeps a connection alive through a long load.
pub trait Backend: Send + Sync {
    fn account(&self) -> u64;
    /// Whether the Steam client has its servers.
    fn is_online(&self) -> bool;
    /// Runs Steam's callbacks, and returns what has happened since the last call.
    fn poll(&self) -> Vec<Event>;
    /// For the whole process.
    fn configure(&self, setting: Setting, value: i32);

    /// After this, an earlier request is no longer answered.
    fn create_lobby(&self, kind: LobbyKind);
    fn set_lobby_kind(&self, lobby: u64, kind: LobbyKind);
    fn join_lobby(&self, lobby: u64);
    fn leave_lobby(&self, lobby: u64);
    fn lobby_owner(&self, lobby: u64) -> u64;
    fn set_lobby_owner(&self, lobby: u64, account: u64);
    fn lobby_members(&self, lobby: u64) -> Vec<u64>;
    /// Empty if it is not set.
    fn lobby_data(&self, lobby: u64, key: &str) -> String;
    fn set_lobby_data(&self, lobby: u64, key: &str, value: &str);
    /// Asks for the public lobbies, anywhere, in whose data each of these keys has its value.
    fn list_lobbies(&self, filters: &[(&str, &str)]);
    fn open_invite_dialog(&self, lobby: u64);

    /// Lets an account's messages in, if it is waiting for that.
    fn accept(&self, account: u64);
    /// Sends on [`CHANNEL`] with [`SEND_FLAGS`], and returns Valve's `EResult`.
    fn send(&self, account: u64, message: &[u8]) -> i32;
    /// Gives `take` up to `most` messages with their senders, and returns how many there were.
    fn receive(&self, most: usize, take: &mut dyn FnMut(u64, &[u8])) -> usize;
}

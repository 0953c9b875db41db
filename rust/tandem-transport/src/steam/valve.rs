//! Every call into Steam. No test can reach what follows a successful [`connect`].

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use steamworks::networking_types::{NetworkingIdentity, SendFlags};
use steamworks::{
    CallbackHandle, Client, DistanceFilter, GameLobbyJoinRequested, LobbyId, LobbyKey, LobbyType,
    SteamAPIInitError, SteamId, StringFilter, StringFilterKind,
};
use tandem_core::session::Detail;

use super::{Callback, Steam};
use crate::datagram::RECEIVE_BUDGET;

/// Any number that the game's own use of Steam's messages is unlikely to pick.
const CHANNEL: u32 = 0x7a4d;
const RECEIVE_GROUP: usize = 64;

struct Valve {
    client: Client,
    /// 0 for none.
    invitation: Arc<AtomicU64>,
    _listener: CallbackHandle,
}

pub(super) fn connect() -> Result<Arc<dyn Steam>, Detail> {
    static CONNECTION: Mutex<Option<Arc<Valve>>> = Mutex::new(None);
    let mut connection = crate::lock(&CONNECTION);
    if let Some(valve) = &*connection {
        return Ok(valve.clone());
    }
    let client = Client::init().map_err(|error| {
        use SteamAPIInitError::{FailedGeneric, NoSteamClient, VersionMismatch};
        let (FailedGeneric(cause) | NoSteamClient(cause) | VersionMismatch(cause)) = error;
        Detail::SteamNotRunning { cause: cause.trim_end_matches('.').to_owned() }
    })?;
    client.networking_utils().init_relay_network_access();
    // The socket drops whatever comes from outside the lobby.
    client.networking_messages().session_request_callback(|request| _ = request.accept());
    // Steam passes this when an invitation is what started the game.
    let arguments = std::env::args_os().skip_while(|argument| argument != "+connect_lobby");
    let launched_for = arguments.skip(1).map(|lobby| lobby.to_str()?.parse().ok()).next().flatten();
    let invitation = Arc::new(AtomicU64::new(launched_for.unwrap_or(0)));
    let latest = Arc::clone(&invitation);
    let _listener = client.register_callback(move |request: GameLobbyJoinRequested| {
        latest.store(request.lobby_steam_id.raw(), Relaxed)
    });
    Ok(connection.insert(Arc::new(Valve { client, invitation, _listener })).clone())
}

impl Steam for Valve {
    fn account(&self) -> u64 {
        self.client.user().steam_id().raw()
    }

    fn run_callbacks(&self) {
        self.client.run_callbacks();
    }

    fn create_lobby(&self, friends_only: bool, capacity: u32, done: Callback<Option<u64>>) {
        let kind = if friends_only { LobbyType::FriendsOnly } else { LobbyType::Public };
        self.client
            .matchmaking()
            .create_lobby(kind, capacity, |result| done(result.ok().map(|lobby| lobby.raw())));
    }

    fn join_lobby(&self, lobby: u64, done: Callback<Option<u64>>) {
        self.client.matchmaking().join_lobby(LobbyId::from_raw(lobby), |result| {
            done(result.ok().map(|lobby| lobby.raw()))
        });
    }

    fn leave_lobby(&self, lobby: u64) {
        self.client.matchmaking().leave_lobby(LobbyId::from_raw(lobby));
    }

    fn lobby_owner(&self, lobby: u64) -> u64 {
        self.client.matchmaking().lobby_owner(LobbyId::from_raw(lobby)).raw()
    }

    fn lobby_members(&self, lobby: u64) -> Vec<u64> {
        self.client
            .matchmaking()
            .lobby_members(LobbyId::from_raw(lobby))
            .iter()
            .map(SteamId::raw)
            .collect()
    }

    fn lobby_data(&self, lobby: u64, key: &str) -> Option<String> {
        self.client.matchmaking().lobby_data(LobbyId::from_raw(lobby), key)
    }

    fn set_lobby_data(&self, lobby: u64, key: &str, value: &str) {
        self.client.matchmaking().set_lobby_data(LobbyId::from_raw(lobby), key, value);
    }

    fn list_lobbies(&self, key: &str, value: &str, done: Callback<Vec<u64>>) {
        self.client
            .matchmaking()
            .add_request_lobby_list_string_filter(StringFilter(
                LobbyKey::new(key),
                value,
                StringFilterKind::Equal,
            ))
            .set_request_lobby_list_distance_filter(DistanceFilter::Worldwide)
            .request_lobby_list(|result| done(result.iter().flatten().map(LobbyId::raw).collect()));
    }

    fn open_invite_dialog(&self, lobby: u64) {
        self.client.friends().activate_invite_dialog(LobbyId::from_raw(lobby));
    }

    fn take_invitation(&self) -> Option<u64> {
        Some(self.invitation.swap(0, Relaxed)).filter(|&lobby| lobby != 0)
    }

    fn send(&self, account: u64, datagram: &[u8]) {
        let to = NetworkingIdentity::new_steam_id(SteamId::from_raw(account));
        let flags = SendFlags::UNRELIABLE_NO_NAGLE | SendFlags::AUTO_RESTART_BROKEN_SESSION;
        let _ =
            self.client.networking_messages().send_message_to_user(to, flags, datagram, CHANNEL);
    }

    fn receive(&self, take: &mut dyn FnMut(u64, &[u8])) {
        for _ in 0..RECEIVE_BUDGET / RECEIVE_GROUP {
            let messages = self
                .client
                .networking_messages()
                .receive_messages_on_channel(CHANNEL, RECEIVE_GROUP);
            for message in &messages {
                if let Some(account) = message.identity_peer().steam_id() {
                    take(account.raw(), message.data());
                }
            }
            if messages.len() < RECEIVE_GROUP {
                break;
            }
        }
    }
}

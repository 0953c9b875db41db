//! The backend that calls Valve's library itself.

#![allow(unsafe_code, reason = "`steamworks` wraps only part of what a room needs")]

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use steamworks::{
    Callback, CallbackHandle, Client, DistanceFilter, GameLobbyJoinRequested, LobbyId, LobbyKey,
    LobbyType, SteamAPIInitError, SteamId, StringFilter, StringFilterKind, sys,
};
use tandem_core::session::Detail;

use super::{Backend, CHANNEL, Event, LobbyKind, SEND_FLAGS, Setting};
use crate::lock;

/// With the response as Steam gave it.
struct Entered(Event);
struct Kicked(Event);

// SAFETY: the id is that of the structure which is read.
unsafe impl Callback for Entered {
    const ID: i32 = sys::LobbyEnter_t_k_iCallback as i32;

    unsafe fn from_raw(raw: *mut c_void) -> Self {
        // SAFETY: Steam passes the structure of this id.
        let it = unsafe { raw.cast::<sys::LobbyEnter_t>().read_unaligned() };
        Self(Event::Entered { lobby: it.m_ulSteamIDLobby, response: it.m_EChatRoomEnterResponse })
    }
}

// SAFETY: as above.
unsafe impl Callback for Kicked {
    const ID: i32 = sys::LobbyKicked_t_k_iCallback as i32;

    unsafe fn from_raw(raw: *mut c_void) -> Self {
        // SAFETY: as above.
        let it = unsafe { raw.cast::<sys::LobbyKicked_t>().read_unaligned() };
        Self(Event::Removed(it.m_ulSteamIDLobby))
    }
}

/// Valve's interfaces exist for as long as `client` does, which every `unsafe` below relies on.
struct Valve {
    client: Client,
    events: Arc<Mutex<Vec<Event>>>,
    /// Counts the requests for a lobby.
    creations: Arc<AtomicU64>,
    _listeners: [CallbackHandle; 3],
}

pub(super) fn connect() -> Result<Arc<dyn Backend>, Detail> {
    let client = Client::init().map_err(|error| {
        use SteamAPIInitError::{FailedGeneric, NoSteamClient, VersionMismatch};
        let (FailedGeneric(cause) | NoSteamClient(cause) | VersionMismatch(cause)) = error;
        Detail::SteamNotRunning { cause: cause.trim_end_matches('.').to_owned() }
    })?;
    client.networking_utils().init_relay_network_access();
    let events = Arc::default();
    let _listeners = [
        listen(&client, &events, |Entered(event)| event),
        listen(&client, &events, |Kicked(event)| event),
        listen(&client, &events, |it: GameLobbyJoinRequested| {
            Event::Invited(it.lobby_steam_id.raw())
        }),
    ];
    Ok(Arc::new(Valve { client, events, creations: Arc::default(), _listeners }))
}

fn listen<C: Callback + 'static>(
    client: &Client,
    events: &Arc<Mutex<Vec<Event>>>,
    read: fn(C) -> Event,
) -> CallbackHandle {
    let events = Arc::clone(events);
    client.register_callback(move |callback| lock(&events).push(read(callback)))
}

fn identity(account: u64) -> sys::SteamNetworkingIdentity {
    // SAFETY: all zeros is the invalid identity, which the call then fills in.
    unsafe {
        let mut identity = std::mem::zeroed();
        sys::SteamAPI_SteamNetworkingIdentity_SetSteamID64(&mut identity, account);
        identity
    }
}

impl Backend for Valve {
    fn account(&self) -> u64 {
        self.client.user().steam_id().raw()
    }

    fn is_online(&self) -> bool {
        self.client.user().logged_on()
    }

    fn poll(&self) -> Vec<Event> {
        self.client.run_callbacks();
        std::mem::take(&mut lock(&self.events))
    }

    fn configure(&self, setting: Setting, value: i32) {
        use sys::ESteamNetworkingConfigValue as Valves;
        let setting = match setting {
            Setting::SendRateMin => Valves::k_ESteamNetworkingConfig_SendRateMin,
            Setting::SendRateMax => Valves::k_ESteamNetworkingConfig_SendRateMax,
        };
        // SAFETY: see `Valve`.
        unsafe {
            let utils = sys::SteamAPI_SteamNetworkingUtils_SteamAPI_v004();
            sys::SteamAPI_ISteamNetworkingUtils_SetGlobalConfigValueInt32(utils, setting, value);
        }
    }

    fn create_lobby(&self, LobbyKind { friends_only, capacity }: LobbyKind) {
        let kind = if friends_only { LobbyType::FriendsOnly } else { LobbyType::Public };
        let (client, events) = (self.client.clone(), Arc::clone(&self.events));
        let creations = Arc::clone(&self.creations);
        let number = creations.fetch_add(1, Relaxed) + 1;
        self.client.matchmaking().create_lobby(kind, capacity, move |result| {
            if creations.load(Relaxed) == number {
                lock(&events).push(Event::Created(result.ok().map(|lobby| lobby.raw())));
            } else if let Ok(lobby) = result {
                client.matchmaking().leave_lobby(lobby);
            }
        });
    }

    fn set_lobby_kind(&self, lobby: u64, LobbyKind { friends_only, capacity }: LobbyKind) {
        use sys::ELobbyType::{k_ELobbyTypeFriendsOnly, k_ELobbyTypePublic};
        let kind = if friends_only { k_ELobbyTypeFriendsOnly } else { k_ELobbyTypePublic };
        // SAFETY: see `Valve`.
        unsafe {
            let matchmaking = sys::SteamAPI_SteamMatchmaking_v009();
            sys::SteamAPI_ISteamMatchmaking_SetLobbyType(matchmaking, lobby, kind);
            sys::SteamAPI_ISteamMatchmaking_SetLobbyMemberLimit(matchmaking, lobby, capacity as _);
        }
    }

    fn join_lobby(&self, lobby: u64) {
        // The result says only whether it worked. The callback says why not.
        self.client.matchmaking().join_lobby(LobbyId::from_raw(lobby), |_| {});
    }

    fn leave_lobby(&self, lobby: u64) {
        self.client.matchmaking().leave_lobby(LobbyId::from_raw(lobby));
    }

    fn lobby_owner(&self, lobby: u64) -> u64 {
        self.client.matchmaking().lobby_owner(LobbyId::from_raw(lobby)).raw()
    }

    fn set_lobby_owner(&self, lobby: u64, account: u64) {
        // SAFETY: see `Valve`.
        unsafe {
            let matchmaking = sys::SteamAPI_SteamMatchmaking_v009();
            sys::SteamAPI_ISteamMatchmaking_SetLobbyOwner(matchmaking, lobby, account);
        }
    }

    fn lobby_members(&self, lobby: u64) -> Vec<u64> {
        let members = self.client.matchmaking().lobby_members(LobbyId::from_raw(lobby));
        members.iter().map(SteamId::raw).collect()
    }

    fn lobby_data(&self, lobby: u64, key: &str) -> String {
        self.client.matchmaking().lobby_data(LobbyId::from_raw(lobby), key).unwrap_or_default()
    }

    fn set_lobby_data(&self, lobby: u64, key: &str, value: &str) {
        self.client.matchmaking().set_lobby_data(LobbyId::from_raw(lobby), key, value);
    }

    fn list_lobbies(&self, filters: &[(&str, &str)]) {
        let (matchmaking, events) = (self.client.matchmaking(), Arc::clone(&self.events));
        for &(key, value) in filters {
            let filter = StringFilter(LobbyKey::new(key), value, StringFilterKind::Equal);
            matchmaking.add_request_lobby_list_string_filter(filter);
        }
        matchmaking.set_request_lobby_list_distance_filter(DistanceFilter::Worldwide);
        matchmaking.request_lobby_list(move |result| {
            let lobbies = result.ok().map(|lobbies| lobbies.iter().map(LobbyId::raw).collect());
            lock(&events).push(Event::Listed(lobbies));
        });
    }

    fn open_invite_dialog(&self, lobby: u64) {
        self.client.friends().activate_invite_dialog(LobbyId::from_raw(lobby));
    }

    fn accept(&self, account: u64) {
        // SAFETY: see `Valve`.
        unsafe {
            let messages = sys::SteamAPI_SteamNetworkingMessages_SteamAPI_v002();
            let from = identity(account);
            sys::SteamAPI_ISteamNetworkingMessages_AcceptSessionWithUser(messages, &from);
        }
    }

    fn send(&self, account: u64, message: &[u8]) -> i32 {
        // SAFETY: see `Valve`. Steam copies the message before it returns.
        unsafe {
            sys::SteamAPI_ISteamNetworkingMessages_SendMessageToUser(
                sys::SteamAPI_SteamNetworkingMessages_SteamAPI_v002(),
                &identity(account),
                message.as_ptr().cast(),
                message.len() as u32,
                SEND_FLAGS,
                CHANNEL,
            ) as i32
        }
    }

    fn receive(&self, most: usize, take: &mut dyn FnMut(u64, &[u8])) -> usize {
        let messages = self.client.networking_messages();
        let messages = messages.receive_messages_on_channel(CHANNEL as u32, most);
        for message in &messages {
            if let Some(account) = message.identity_peer().steam_id() {
                take(account.raw(), message.data());
            }
        }
        messages.len()
    }
}

//! Stands in for the functions of Valve's library that need a Steam client, for one user and one
//! lobby. A program's own functions go before a library's; the rest are Valve's.

#![allow(non_snake_case, reason = "the names are Valve's")]

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard};

use steamworks::sys;

pub const ACCOUNT: u64 = 76_561_197_960_265_729;
pub const LOBBY: u64 = 109_775_240_917_000_001;

#[derive(Default)]
pub struct Client {
    pub is_inside: bool,
    /// The calls that change something, with their arguments.
    pub calls: Vec<String>,
    data: BTreeMap<String, CString>,
    /// Each with its id and its structure.
    callbacks: VecDeque<(i32, Vec<u8>)>,
    results: Vec<Vec<u8>>,
    messages: VecDeque<(i32, Vec<u8>)>,
}

pub fn client() -> MutexGuard<'static, Client> {
    static CLIENT: LazyLock<Mutex<Client>> = LazyLock::new(Mutex::default);
    CLIENT.lock().unwrap()
}

fn bytes_of<T>(value: T) -> Vec<u8> {
    let mut bytes = vec![0; size_of::<T>()];
    // SAFETY: there is space for it.
    unsafe { bytes.as_mut_ptr().cast::<T>().write_unaligned(value) };
    bytes
}

pub fn post<T>(id: i32, callback: T) {
    client().callbacks.push_back((id, bytes_of(callback)));
}

fn answer<T>(id: i32, result: T) -> u64 {
    client().results.push(bytes_of(result));
    let call = client().results.len() as u64;
    let (m_iCallback, m_cubParam) = (id, size_of::<T>() as u32);
    let done = sys::SteamAPICallCompleted_t { m_hAsyncCall: call, m_iCallback, m_cubParam };
    post(sys::SteamAPICallCompleted_t_k_iCallback as i32, done);
    call
}

fn note(call: String) -> bool {
    client().calls.push(call);
    true
}

unsafe fn text(pointer: *const c_char) -> String {
    unsafe { CStr::from_ptr(pointer) }.to_str().unwrap().to_owned()
}

type This = *mut c_void;
type Identity = *mut sys::SteamNetworkingIdentity;

/// Each is also checked against the number of arguments that Valve declares.
macro_rules! functions {
    ($(fn $name:ident($($argument:tt: $type:ty),*) $(-> $result:ty)? $body:block)+) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? { unsafe { $body } }
        const _: () = { let _: unsafe extern "C" fn($(functions!(@any $type)),*) -> _ = sys::$name; };
    )+};
    (@any $type:ty) => { _ };
}

functions! {
    fn SteamAPI_InitFlat(_: This) -> i32 { 0 }
    fn SteamAPI_Shutdown() {}
    fn SteamAPI_GetHSteamPipe() -> i32 { 1 }
    fn SteamAPI_SteamUser_v023() -> usize { 8 }
    fn SteamAPI_SteamFriends_v018() -> usize { 8 }
    fn SteamAPI_SteamMatchmaking_v009() -> usize { 8 }
    fn SteamAPI_SteamNetworkingUtils_SteamAPI_v004() -> usize { 8 }
    fn SteamAPI_SteamNetworkingMessages_SteamAPI_v002() -> usize { 8 }

    fn SteamAPI_ManualDispatch_Init() {}
    fn SteamAPI_ManualDispatch_RunFrame(_: i32) {}
    fn SteamAPI_ManualDispatch_GetNextCallback(_: i32, out: *mut sys::CallbackMsg_t) -> bool {
        let mut client = client();
        let Some((id, bytes)) = client.callbacks.front_mut() else { return false };
        ((*out).m_iCallback, (*out).m_pubParam) = (*id, bytes.as_mut_ptr());
        true
    }
    fn SteamAPI_ManualDispatch_FreeLastCallback(_: i32) { client().callbacks.pop_front(); }
    fn SteamAPI_ManualDispatch_GetAPICallResult(
        _: i32, call: u64, out: *mut u8, size: i32, _: i32, _: *mut bool
    ) -> bool {
        out.copy_from(client().results[call as usize - 1].as_ptr(), size as usize);
        true
    }

    fn SteamAPI_ISteamUser_GetSteamID(_: This) -> u64 { ACCOUNT }
    fn SteamAPI_ISteamUser_BLoggedOn(_: This) -> bool { true }
    fn SteamAPI_ISteamFriends_ActivateGameOverlayInviteDialog(_: This, lobby: u64) {
        note(format!("invite to {lobby}"));
    }
    fn SteamAPI_ISteamNetworkingUtils_InitRelayNetworkAccess(_: This) {}
    fn SteamAPI_ISteamNetworkingUtils_SetGlobalConfigValueInt32(_: This, key: i32, to: i32) -> bool {
        note(format!("configure {key} {to}"))
    }

    fn SteamAPI_ISteamMatchmaking_CreateLobby(_: This, kind: i32, limit: i32) -> u64 {
        client().is_inside = note(format!("create {kind} {limit}"));
        let m_eResult = sys::EResult::k_EResultOK;
        let created = sys::LobbyCreated_t { m_eResult, m_ulSteamIDLobby: LOBBY };
        answer(sys::LobbyCreated_t_k_iCallback as i32, created)
    }
    fn SteamAPI_ISteamMatchmaking_JoinLobby(_: This, lobby: u64) -> u64 {
        note(format!("join {lobby}"));
        client().is_inside |= lobby == LOBBY;
        let entered = sys::LobbyEnter_t {
            m_ulSteamIDLobby: lobby,
            m_rgfChatPermissions: 0,
            m_bLocked: false,
            m_EChatRoomEnterResponse: if lobby == LOBBY { 1 } else { 3 },
        };
        post(sys::LobbyEnter_t_k_iCallback as i32, entered);
        answer(sys::LobbyEnter_t_k_iCallback as i32, entered)
    }
    fn SteamAPI_ISteamMatchmaking_LeaveLobby(_: This, lobby: u64) { note(format!("leave {lobby}")); }
    fn SteamAPI_ISteamMatchmaking_SetLobbyType(_: This, _: u64, kind: i32) -> bool {
        note(format!("type {kind}"))
    }
    fn SteamAPI_ISteamMatchmaking_SetLobbyMemberLimit(_: This, _: u64, limit: i32) -> bool {
        note(format!("limit {limit}"))
    }
    fn SteamAPI_ISteamMatchmaking_SetLobbyOwner(_: This, _: u64, owner: u64) -> bool {
        note(format!("owner {owner}"))
    }
    fn SteamAPI_ISteamMatchmaking_GetLobbyOwner(_: This, _: u64) -> u64 { ACCOUNT }
    fn SteamAPI_ISteamMatchmaking_GetNumLobbyMembers(_: This, lobby: u64) -> i32 {
        i32::from(lobby == LOBBY && client().is_inside)
    }
    fn SteamAPI_ISteamMatchmaking_GetLobbyMemberByIndex(_: This, _: u64, _: i32) -> u64 { ACCOUNT }
    fn SteamAPI_ISteamMatchmaking_GetLobbyData(_: This, _: u64, key: *const c_char) -> *const c_char {
        client().data.get(&text(key)).map_or(c"".as_ptr(), |value| value.as_ptr())
    }
    fn SteamAPI_ISteamMatchmaking_SetLobbyData(
        _: This, _: u64, key: *const c_char, value: *const c_char
    ) -> bool {
        client().data.insert(text(key), CStr::from_ptr(value).to_owned());
        true
    }
    fn SteamAPI_ISteamMatchmaking_AddRequestLobbyListStringFilter(
        _: This, key: *const c_char, _: *const c_char, comparison: i32
    ) {
        note(format!("filter {} {comparison}", text(key)));
    }
    fn SteamAPI_ISteamMatchmaking_AddRequestLobbyListDistanceFilter(_: This, distance: i32) {
        note(format!("distance {distance}"));
    }
    fn SteamAPI_ISteamMatchmaking_RequestLobbyList(_: This) -> u64 {
        let list = sys::LobbyMatchList_t { m_nLobbiesMatching: 1 };
        answer(sys::LobbyMatchList_t_k_iCallback as i32, list)
    }
    fn SteamAPI_ISteamMatchmaking_GetLobbyByIndex(_: This, _: i32) -> u64 { LOBBY }

    fn SteamAPI_ISteamNetworkingMessages_AcceptSessionWithUser(_: This, from: Identity) -> bool {
        note(format!("accept {}", sys::SteamAPI_SteamNetworkingIdentity_GetSteamID64(from)))
    }
    fn SteamAPI_ISteamNetworkingMessages_SendMessageToUser(
        _: This, to: Identity, bytes: *const u8, size: u32, flags: i32, channel: i32
    ) -> i32 {
        if sys::SteamAPI_SteamNetworkingIdentity_GetSteamID64(to) != ACCOUNT || flags != 33 {
            return sys::EResult::k_EResultNoConnection as i32;
        }
        let message = std::slice::from_raw_parts(bytes, size as usize).to_vec();
        client().messages.push_back((channel, message));
        1
    }
    fn SteamAPI_ISteamNetworkingMessages_ReceiveMessagesOnChannel(
        _: This, channel: i32, out: *mut *mut sys::SteamNetworkingMessage_t, _: i32
    ) -> i32 {
        let Some((_, bytes)) = client().messages.pop_front_if(|it| it.0 == channel) else { return 0 };
        let message: &mut sys::SteamNetworkingMessage_t = Box::leak(Box::new(std::mem::zeroed()));
        (message.m_cbSize, message.m_pData) = (bytes.len() as i32, bytes.leak().as_mut_ptr().cast());
        sys::SteamAPI_SteamNetworkingIdentity_SetSteamID64(&raw mut message.m_identityPeer, ACCOUNT);
        *out = message;
        1
    }
    fn SteamAPI_SteamNetworkingMessage_t_Release(_: This) {}
}

//! The backend that goes through GodotSteam, as a script would: by calls to its singleton, and by
//! its signals. So the game's own calls and listeners are left as they are.
//!
//! GodotSteam's `sendMessageToUser` and `receiveMessagesOnChannel` keep no state and emit nothing,
//! and Steam's networking has its own lock. So those two are safe on the keep-alive thread.

use std::sync::Arc;

use godot::classes::Engine;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use parking_lot::Mutex;
use tandem_core::session::Detail;
use tandem_transport::steam::{Backend, CHANNEL, Event, LobbyKind, SEND_FLAGS, Setting};

const SINGLETON: &str = "Steam";
/// Valve's numbers, which GodotSteam passes on.
const RESULT_OK: i64 = 1;
const INIT_RESULT_OK: i64 = 0;
const LOBBY_TYPE_FRIENDS_ONLY: i32 = 1;
const LOBBY_TYPE_PUBLIC: i32 = 2;
const LOBBY_COMPARISON_EQUAL: i32 = 0;
const LOBBY_DISTANCE_FILTER_WORLDWIDE: i32 = 3;

/// All that are called. The first came with GodotSteam 4.11.
const METHODS: [&str; 25] = [
    "get_current_steam_id",
    "acceptSessionWithUser",
    "activateGameOverlayInviteDialog",
    "addRequestLobbyListDistanceFilter",
    "addRequestLobbyListStringFilter",
    "createLobby",
    "getLobbyData",
    "getLobbyMemberByIndex",
    "getLobbyOwner",
    "getNumLobbyMembers",
    "getSteamID",
    "initRelayNetworkAccess",
    "joinLobby",
    "leaveLobby",
    "loggedOn",
    "receiveMessagesOnChannel",
    "requestLobbyList",
    "run_callbacks",
    "sendMessageToUser",
    "setGlobalConfigValueInt32",
    "setLobbyData",
    "setLobbyMemberLimit",
    "setLobbyOwner",
    "setLobbyType",
    "steamInitEx",
];

type Reader = fn(&[&Variant]) -> Option<Event>;

const SIGNALS: [(&str, Reader); 5] = [
    ("lobby_created", |args| {
        let is_made = args.first()?.try_to::<i64>().ok()? == RESULT_OK;
        Some(Event::Created(id(args.get(1)?).filter(|_| is_made)))
    }),
    ("lobby_joined", |args| {
        Some(Event::Entered { lobby: id(args.first()?)?, response: args.get(3)?.try_to().ok()? })
    }),
    ("lobby_kicked", |args| id(args.first()?).map(Event::Removed)),
    ("lobby_match_list", |args| {
        let lobbies = args.first()?.try_to::<AnyArray>().ok()?;
        Some(Event::Listed(Some(lobbies.iter_shared().filter_map(|it| id(&it)).collect())))
    }),
    ("join_requested", |args| id(args.first()?).map(Event::Invited)),
];

/// An account or a lobby. The engine's integers are signed.
fn id(value: &Variant) -> Option<u64> {
    value.try_to::<i64>().ok().filter(|&id| id != 0).map(i64::cast_unsigned)
}

pub(super) fn singleton() -> Option<Gd<Object>> {
    let engine = Engine::singleton();
    // Knowing that a browser has none leaves all of Steam out of its library.
    let is_there = !cfg!(target_family = "wasm") && engine.has_singleton(SINGLETON);
    if is_there { engine.get_singleton(SINGLETON) } else { None }
}

/// Most other questions log an error until it has.
pub(super) fn has_started(mut singleton: Gd<Object>) -> bool {
    singleton.try_call(METHODS[0], &[]).is_ok_and(|account| id(&account).is_some())
}

/// Tandem's connections to GodotSteam's signals, for as long as it lasts.
pub(super) struct Listener {
    singleton: InstanceId,
    handlers: Vec<(&'static str, Callable)>,
}

impl Listener {
    /// Whether that GodotSteam is still there.
    pub fn is_current(&self) -> bool {
        singleton().is_some_and(|singleton| singleton.instance_id() == self.singleton)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Ok(mut singleton) = Gd::<Object>::try_from_instance_id(self.singleton) {
            self.handlers.iter().for_each(|(signal, it)| singleton.disconnect(*signal, it));
        }
    }
}

struct GodotSteam {
    singleton: InstanceId,
    events: Arc<Mutex<Vec<Event>>>,
}

pub(super) fn connect(mut singleton: Gd<Object>) -> Result<(Arc<dyn Backend>, Listener), Detail> {
    let method = METHODS.into_iter().find(|method| !singleton.has_method(*method));
    let signal = SIGNALS.into_iter().map(|(it, _)| it).find(|it| !singleton.has_signal(*it));
    if let Some(name) = method.or(signal) {
        return Err(Detail::GodotSteamTooOld { name: name.to_owned() });
    }
    let steam = GodotSteam { singleton: singleton.instance_id(), events: Arc::default() };
    if !has_started(singleton.clone()) {
        steam.start()?;
    }
    if steam.account() == 0 {
        return Err(Detail::SteamNotRunning { cause: "the game has shut it down".to_owned() });
    }
    steam.call("initRelayNetworkAccess", &[]);
    let handlers = SIGNALS.map(|(signal, read)| {
        let events = Arc::clone(&steam.events);
        let handler = Callable::from_fn("tandem_steam", move |args: &[&Variant]| {
            events.lock().extend(read(args));
        });
        // Deferred, since a game may run Steam's callbacks on a thread.
        let deferred = ConnectFlags::DEFERRED.ord() as i64;
        singleton.call("connect", vslice![signal, handler, deferred]);
        (signal, handler)
    });
    let listener = Listener { singleton: steam.singleton, handlers: handlers.into() };
    Ok((Arc::new(steam), listener))
}

impl GodotSteam {
    /// Nil if GodotSteam has gone.
    fn call(&self, method: &str, args: &[Variant]) -> Variant {
        let Ok(mut singleton) = Gd::<Object>::try_from_instance_id(self.singleton) else {
            return Variant::nil();
        };
        singleton.try_call(method, args).unwrap_or_else(|error| {
            log::debug!("GodotSteam refused a call to {method}: {error}");
            Variant::nil()
        })
    }

    /// Without arguments, whose order depends on the version. The app id then comes from
    /// GodotSteam's settings, or from Steam.
    fn start(&self) -> Result<(), Detail> {
        let result = self.call("steamInitEx", &[]).try_to::<VarDictionary>().unwrap_or_default();
        if result.get("status").and_then(|status| status.try_to().ok()) == Some(INIT_RESULT_OK) {
            return Ok(());
        }
        let cause = result.get("verbal").unwrap_or_default().to_string();
        Err(Detail::SteamNotRunning { cause: cause.trim_end_matches('.').to_owned() })
    }
}

fn lobby_type(kind: LobbyKind) -> i32 {
    if kind.friends_only { LOBBY_TYPE_FRIENDS_ONLY } else { LOBBY_TYPE_PUBLIC }
}

impl Backend for GodotSteam {
    fn account(&self) -> u64 {
        id(&self.call("getSteamID", &[])).unwrap_or(0)
    }

    fn is_online(&self) -> bool {
        self.call("loggedOn", &[]).booleanize()
    }

    fn poll(&self) -> Vec<Event> {
        // The game's own call may be paused with its node, or missing.
        self.call("run_callbacks", &[]);
        std::mem::take(&mut self.events.lock())
    }

    fn configure(&self, setting: Setting, value: i32) {
        self.call("setGlobalConfigValueInt32", vslice![setting as i32, value]);
    }

    fn create_lobby(&self, kind: LobbyKind) {
        self.call("createLobby", vslice![lobby_type(kind), kind.capacity]);
    }

    fn set_lobby_kind(&self, lobby: u64, kind: LobbyKind) {
        self.call("setLobbyType", vslice![lobby as i64, lobby_type(kind)]);
        self.call("setLobbyMemberLimit", vslice![lobby as i64, kind.capacity]);
    }

    fn join_lobby(&self, lobby: u64) {
        self.call("joinLobby", vslice![lobby as i64]);
    }

    fn leave_lobby(&self, lobby: u64) {
        self.call("leaveLobby", vslice![lobby as i64]);
    }

    fn lobby_owner(&self, lobby: u64) -> u64 {
        id(&self.call("getLobbyOwner", vslice![lobby as i64])).unwrap_or(0)
    }

    fn set_lobby_owner(&self, lobby: u64, account: u64) {
        self.call("setLobbyOwner", vslice![lobby as i64, account as i64]);
    }

    fn lobby_members(&self, lobby: u64) -> Vec<u64> {
        let count = self.call("getNumLobbyMembers", vslice![lobby as i64]).try_to().unwrap_or(0);
        let member = |at: i32| id(&self.call("getLobbyMemberByIndex", vslice![lobby as i64, at]));
        (0..count).filter_map(member).collect()
    }

    fn lobby_data(&self, lobby: u64, key: &str) -> String {
        self.call("getLobbyData", vslice![lobby as i64, key]).try_to().unwrap_or_default()
    }

    fn set_lobby_data(&self, lobby: u64, key: &str, value: &str) {
        self.call("setLobbyData", vslice![lobby as i64, key, value]);
    }

    fn list_lobbies(&self, filters: &[(&str, &str)]) {
        for &(key, value) in filters {
            let filter = vslice![key, value, LOBBY_COMPARISON_EQUAL];
            self.call("addRequestLobbyListStringFilter", filter);
        }
        self.call("addRequestLobbyListDistanceFilter", vslice![LOBBY_DISTANCE_FILTER_WORLDWIDE]);
        self.call("requestLobbyList", &[]);
    }

    fn open_invite_dialog(&self, lobby: u64) {
        self.call("activateGameOverlayInviteDialog", vslice![lobby as i64]);
    }

    fn accept(&self, account: u64) {
        self.call("acceptSessionWithUser", vslice![account as i64]);
    }

    fn send(&self, account: u64, message: &[u8]) -> i32 {
        let message = PackedByteArray::from(message);
        let args = vslice![account as i64, message, SEND_FLAGS, CHANNEL];
        self.call("sendMessageToUser", args).try_to().unwrap_or(0)
    }

    fn receive(&self, most: usize, take: &mut dyn FnMut(u64, &[u8])) -> usize {
        let messages = self.call("receiveMessagesOnChannel", vslice![CHANNEL, most as i64]);
        let Ok(messages) = messages.try_to::<AnyArray>() else { return 0 };
        for message in messages.iter_shared().filter_map(|it| it.try_to::<VarDictionary>().ok()) {
            let payload = message.get("payload").and_then(|it| it.try_to::<PackedByteArray>().ok());
            if let Some((from, payload)) =
                message.get("identity").and_then(|it| id(&it)).zip(payload)
            {
                take(from, payload.as_slice());
            }
        }
        messages.len()
    }
}

//! `TandemSession`: rooms, players and the lobby. The rules are in `tandem_core::session`.
//!
//! A method changes the state under a short borrow, and then calls `settle`, which sends the
//! messages and emits the signals with no borrow held.

mod admission;
mod browser;
mod connect;
mod endpoints;
mod forwarding;
mod hooks;
mod internet;
mod lobby;
mod players;
mod reasons;
mod search;
mod signals;
mod stats;
pub mod steam;
mod termination;
mod upkeep;
#[cfg_attr(not(feature = "sockets"), path = "websocket/absent.rs")]
pub mod websocket;

use std::rc::Rc;
use std::time::{Duration, Instant};

use godot::classes::{CryptoKey, ProjectSettings, X509Certificate};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason, RejectReason, Session, Status};
use tandem_transport::Simulation;

use crate::link::{Link, Outlet};
use crate::settings;
use connect::Connection;
use internet::RelayNews;
use search::Search;
use stats::Meter;

/// What the session needs done by the world.
pub enum Request {
    /// The player's link is suspended, and its slot is held.
    Hold(PeerId),
    /// The player who had the first id is back under the second.
    Transfer(PeerId, PeerId),
    /// The slot is held no longer.
    Release(PeerId),
    ChangeScene(GString),
}

/// Rooms, players and the lobby: `multiplayer.session`.
///
/// Offline it acts as a server whose one player has the id 1, so the same code serves single
/// player. Properties take their defaults from the project settings of the same name under
/// `tandem/`. A call on the wrong side or at the wrong time logs why and returns an error.
#[derive(GodotClass)]
#[class(no_init, tool, base = RefCounted)]
pub struct TandemSession {
    /// What a search shows for this room. If empty, the host's [member player_name].
    #[var]
    room_name: GString,
    /// Needed to join this room, unless empty. It is never sent. Set it before [method host].
    #[var]
    password: GString,
    /// From 1 to 1024, counting the host's own player. Set it before [method host].
    #[var]
    max_players: i32,
    /// Whether the host has no player of its own. Set it before [method host]. On SIGTERM or
    /// SIGINT a dedicated host closes its room and quits.
    #[var]
    dedicated: bool,
    /// The local IP address to host on; `"*"` is every address of both families.
    #[var]
    bind_address: GString,
    /// The TCP port on which the room also takes WebSocket clients; -1 for none. Set it before
    /// [method host].
    #[var]
    websocket_port: i32,
    /// With [member websocket_key], makes the WebSocket port speak `wss://`. It may hold a chain,
    /// with the server's own certificate first.
    #[var]
    websocket_certificate: Option<Gd<X509Certificate>>,
    /// The private key of [member websocket_certificate].
    #[var]
    websocket_key: Option<Gd<CryptoKey>>,
    /// What a client trusts for `wss://` in place of the authorities that Godot trusts: the
    /// certificates of one or more authorities, or the server's own.
    #[var]
    websocket_trusted_certificate: Option<Gd<X509Certificate>>,
    /// A `TRANSPORT_` constant: what [method host] and [method begin_search] use. [method join]
    /// goes by the address.
    #[var]
    transport: i32,
    /// On Steam: only the friends of those in the room, and the invited, can join, and no search
    /// finds it. Set it before [method host].
    #[var]
    friends_only: bool,
    /// Whether to refuse addresses that are not loopback, private or link-local.
    #[var]
    lan_only: bool,
    /// Whether players may join between [method start_game] and [method return_to_lobby].
    #[var]
    allow_late_join: bool,
    /// For how many seconds a dropped player's slot is held. Set it before [method host].
    #[var]
    rejoin_seconds: f64,
    /// Called on the server with the dictionary of each player who passed the other checks.
    /// It returns `""` to let the player in, or a sentence that says why not.
    #[var]
    admission_filter: Callable,
    /// Whether Godot's own peers may join, unencrypted and without the checks of game and version.
    /// Cannot be combined with a [member password]. Set it before [method host].
    #[var]
    allow_stock_clients: bool,
    /// Others see it normalised, without control characters, and cut to 48 bytes of UTF-8. Can be
    /// changed at any time.
    #[var(set)]
    player_name: GString,
    /// A secret by which a room knows this player again. It is never sent. Random, unless you store
    /// and set it.
    #[var]
    player_key: GString,
    /// Must be equal on both sides. By default the project's name.
    #[var]
    game_id: GString,
    /// Must be equal on both sides. By default the project's version.
    #[var]
    game_version: GString,
    /// The UDP port of [method host] and [method join] when they are given none.
    #[var]
    default_port: i32,
    /// Whether a search of the local network finds this room.
    #[var]
    broadcast_enabled: bool,
    /// Whether [method host] asks the router, by UPnP, to forward the room's port and its
    /// [member websocket_port] until the room closes. [signal port_opened] or [signal port_failed]
    /// follows, except on Steam, which needs no port. Set it before [method host].
    #[var]
    open_port: bool,
    /// The game's own relay, as `udp://host:port`; empty for none. With one, [method host] gets a
    /// join code and [method join] takes one. Set it before those and [method begin_search].
    #[var]
    relay_url: GString,
    /// Whether a search finds this room through the relay. From then on, until the room closes,
    /// anyone can join it without its code.
    #[var]
    listed: bool,
    /// Whether to go through the relay even where a direct route would work, for those who join by
    /// a code. They then do not learn a host's address. Set it before [method host] or [method join].
    #[var]
    always_relay: bool,
    /// Whether [method join] and [method begin_search] go the way that they do in a web export, by
    /// Godot's [WebSocketPeer], with nothing to keep the connection up between frames. For trying
    /// that on the desktop. A web export ignores it.
    #[var]
    act_as_browser: bool,

    link: Rc<Link>,
    requests: Rc<dyn Fn(Request) -> Error>,
    core: Session,
    started: Instant,
    connection: Connection,
    /// Whether a script has asked for the session. Until then a client is sent no roster.
    used: bool,
    /// Set while signals are being emitted, so that those of a nested call wait their turn.
    emitting: bool,
    /// The world can report a client as loaded just before the session hears of it.
    loaded_early: Option<PeerId>,
    next_refresh: Duration,
    simulation: Simulation,
    meter: Meter,
    search: Option<Search>,
    /// As the signals have told it.
    relay_news: RelayNews,
    last_error: Detail,
    /// Of the last `left` or `rejected`.
    last_reason: Detail,
    base: Base<RefCounted>,
}

/// A setting of Tandem's, or if that is empty one of the application's.
fn or_project(own: GString, fallback: &str) -> GString {
    let fallback =
        || ProjectSettings::singleton().get_setting(fallback).try_to().unwrap_or_default();
    if own.is_empty() { fallback() } else { own }
}

impl TandemSession {
    pub fn create(link: Rc<Link>, requests: Outlet<Request, Error>) -> Gd<Self> {
        let player_name = settings::PLAYER_NAME.get();
        Gd::from_init_fn(|base| Self {
            room_name: settings::ROOM_NAME.get(),
            password: GString::new(),
            max_players: settings::MAX_PLAYERS.get(),
            dedicated: settings::DEDICATED.get(),
            bind_address: settings::BIND_ADDRESS.get(),
            websocket_port: settings::WEBSOCKET_PORT.get(),
            websocket_certificate: None,
            websocket_key: None,
            websocket_trusted_certificate: None,
            transport: settings::TRANSPORT.get(),
            friends_only: settings::FRIENDS_ONLY.get(),
            lan_only: settings::LAN_ONLY.get(),
            allow_late_join: settings::ALLOW_LATE_JOIN.get(),
            rejoin_seconds: settings::REJOIN_SECONDS.get(),
            admission_filter: Callable::invalid(),
            allow_stock_clients: settings::ALLOW_STOCK_CLIENTS.get(),
            player_key: (&tandem_transport::random_secret()).into(),
            game_id: or_project(settings::GAME_ID.get(), "application/config/name"),
            game_version: or_project(settings::GAME_VERSION.get(), "application/config/version"),
            default_port: settings::DEFAULT_PORT.get(),
            broadcast_enabled: settings::BROADCAST_ENABLED.get(),
            open_port: settings::OPEN_PORT.get(),
            relay_url: settings::RELAY_URL.get(),
            listed: settings::LISTED.get(),
            always_relay: settings::ALWAYS_RELAY.get(),
            act_as_browser: false,
            link,
            requests: requests.into(),
            core: Session::new(&player_name.to_string()),
            player_name,
            started: Instant::now(),
            connection: Connection::default(),
            used: false,
            emitting: false,
            loaded_early: None,
            next_refresh: Duration::ZERO,
            simulation: Simulation::default(),
            meter: Meter::default(),
            search: None,
            relay_news: RelayNews::default(),
            last_error: Detail::default(),
            last_reason: Detail::default(),
            base,
        })
    }

    /// For logging: a game's logger may call back in.
    fn unbound(&mut self, log: impl FnOnce()) {
        let _unbound = self.base_mut();
        log();
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }
}

#[godot_api]
impl TandemSession {
    /// UDP, and WebSocket too if there is a [member websocket_port].
    #[constant]
    const TRANSPORT_ENET: i32 = 0;
    /// A Steam lobby and Steam's relays. Needs GodotSteam, or the build of Tandem for Steam.
    #[constant]
    const TRANSPORT_STEAM: i32 = 1;

    /// Offline.
    #[constant]
    const STATUS_LOCAL: i32 = Status::Local as i32;
    /// Joining a room, or trying to get back into one.
    #[constant]
    const STATUS_CONNECTING: i32 = Status::Connecting as i32;
    /// In someone else's room.
    #[constant]
    const STATUS_CLIENT: i32 = Status::Client as i32;
    /// Hosting.
    #[constant]
    const STATUS_SERVER: i32 = Status::Server as i32;

    /// Another [member game_id], [member game_version] or version of Tandem.
    #[constant]
    const REJECT_VERSION_MISMATCH: i32 = RejectReason::VersionMismatch as i32;
    /// The room is in a scene that this build lacks.
    #[constant]
    const REJECT_SCENE_MISMATCH: i32 = RejectReason::SceneMismatch as i32;
    /// The room has [member max_players].
    #[constant]
    const REJECT_SERVER_FULL: i32 = RejectReason::ServerFull as i32;
    /// The password is wrong, missing, or was given to a room that has none.
    #[constant]
    const REJECT_WRONG_PASSWORD: i32 = RejectReason::WrongPassword as i32;
    /// The host has banned this player's key or address.
    #[constant]
    const REJECT_BANNED: i32 = RejectReason::Banned as i32;
    /// The game has started, and [member allow_late_join] is off.
    #[constant]
    const REJECT_GAME_IN_PROGRESS: i32 = RejectReason::GameInProgress as i32;
    /// The name is unknown, or nothing answered.
    #[constant]
    const REJECT_UNREACHABLE: i32 = RejectReason::Unreachable as i32;
    /// Anything else, such as the [member admission_filter] or a call to [method leave].
    #[constant]
    const REJECT_REFUSED: i32 = RejectReason::Refused as i32;

    /// This peer left.
    #[constant]
    const DISCONNECT_QUIT: i32 = DisconnectReason::Quit as i32;
    /// The other side went silent, or this one could not keep up.
    #[constant]
    const DISCONNECT_TIMEOUT: i32 = DisconnectReason::Timeout as i32;
    /// The host kicked or banned this player.
    #[constant]
    const DISCONNECT_KICKED: i32 = DisconnectReason::Kicked as i32;
    /// This peer went over a limit, or the two builds disagree.
    #[constant]
    const DISCONNECT_PROTOCOL_VIOLATION: i32 = DisconnectReason::ProtocolViolation as i32;
    /// The host closed the room.
    #[constant]
    const DISCONNECT_SERVER_SHUTDOWN: i32 = DisconnectReason::ServerShutdown as i32;

    /// The longest line that [method send_chat] takes, in bytes of UTF-8.
    #[constant]
    const MAX_CHAT_BYTES: i32 = tandem_core::session::text::MAX_CHAT_BYTES as i32;

    /// This peer is in a room, as `peer`. On the host it is emitted before [method host] returns.
    #[signal]
    fn joined(peer: i64);

    /// An attempt to join failed. `reason` is a `REJECT_` constant, and `detail` a sentence fit to
    /// show a player.
    #[signal]
    fn rejected(reason: i64, detail: GString);

    /// Follows each [signal joined] exactly once. `reason` is a `DISCONNECT_` constant, and
    /// `detail` a sentence fit to show a player.
    #[signal]
    fn left(reason: i64, detail: GString);

    /// On every peer and for every player: itself, the host, and those who were there before it.
    #[signal]
    fn player_joined(peer: i64, name: GString);

    /// Follows each [signal player_joined]; for all players when this peer leaves.
    #[signal]
    fn player_left(peer: i64);

    /// A field of [method get_player] other than the ping has changed.
    #[signal]
    fn player_changed(peer: i64);

    /// The player who was `old_peer` is back as `peer`, which is the same id if its game only lost
    /// the link. See [member rejoin_seconds].
    #[signal]
    fn player_rejoined(peer: i64, old_peer: i64);

    /// On every peer, the sender too. `text` is plain text: do not show it as BBCode.
    #[signal]
    fn chat_received(peer: i64, text: GString);

    /// After [method start_game], and after [signal joined] for a player who comes late.
    #[signal]
    fn game_started();

    /// After [method return_to_lobby], if the game had started.
    #[signal]
    fn returned_to_lobby();

    /// The scene of [method change_scene] is in this peer's tree.
    #[signal]
    fn scene_loaded(path: GString);

    /// On every peer: that player has the current scene.
    #[signal]
    fn player_loaded(peer: i64);

    /// On every peer, once for each [method change_scene].
    #[signal]
    fn all_players_loaded();

    /// [method get_rooms] has changed in something other than a ping.
    #[signal]
    fn rooms_changed();

    /// The router forwards the room's port, as [member open_port] asked. Friends pass `address` to
    /// [method join]. It is emitted again if that changes.
    #[signal]
    fn port_opened(address: GString);

    /// The router does not forward the room's port, or no longer. `detail` is a sentence fit to show
    /// a player. The room stays open, and the router is asked again now and then.
    #[signal]
    fn port_failed(detail: GString);

    /// [method get_join_code] has changed: the relay has given a code, or it is gone and `code` is empty.
    #[signal]
    fn join_code_changed(code: GString);

    /// [method get_relay_error] has a new sentence. The room or the search goes on, and keeps asking.
    #[signal]
    fn relay_failed(detail: GString);

    /// The player chose in Steam to join a friend. Pass `address` to [method join]. Emitted once
    /// [member transport] is [constant TRANSPORT_STEAM] and something is connected to this signal.
    #[signal]
    fn invite_accepted(address: GString);

    /// The others hear of it at the next poll.
    #[func]
    fn set_player_name(&mut self, name: GString) {
        self.core.set_name(&name.to_string());
        self.player_name = name;
    }
}

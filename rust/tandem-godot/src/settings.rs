//! The Project Settings under `tandem/`.
//!
//! A setting's doc comment is what the Project Settings dialog shows under it. A test holds
//! `docs/settings.md` to the same words, and prints the row that is missing.

use godot::classes::{EditorExportPreset, ProjectSettings};
use godot::prelude::*;
use godot::register::info::PropertyHint;

pub struct Setting<T> {
    name: &'static str,
    default: fn() -> T,
}

/// Each entry is `CONSTANT: type = "name", default;`, or before the `;` also a `PropertyHint` and
/// its hint string.
macro_rules! settings {
    ($(
        $(#[doc = $line:literal])+
        $constant:ident: $type:ty = $name:literal, $default:expr $(, $hint:ident $details:literal)?;
    )*) => {
        $(pub const $constant: Setting<$type> =
            Setting { name: concat!("tandem/", $name), default: || $default };)*

        pub fn register() {
            $($constant.register(&[$((PropertyHint::$hint, $details))?]);)*
        }

        /// The name and the description of each setting.
        pub const DESCRIPTIONS: &[(&str, &str)] =
            &[$(($constant.name, concat!($($line),+).trim_ascii())),*];
    };
}

settings! {
    /// Makes every node's `multiplayer` a `TandemMultiplayer`, unless the project names
    /// `SceneMultiplayer` and uses nothing of Tandem's. If off, only a branch that is given one
    /// with `SceneTree.set_multiplayer()` uses Tandem.
    REPLACE_DEFAULT_API: bool = "replace_default_api", true;
    /// Files and folders whose casts to `SceneMultiplayer` are accepted as they are: they are not
    /// reported, and do not fail an export.
    ACCEPTED_CAST_FILES: PackedStringArray = "accepted_cast_files", PackedStringArray::new();
    /// Prints each packet, call and state that Tandem drops or refuses, with the reason.
    LOG_DROPPED: bool = "log_dropped", false;

    /// Must be equal on both sides, and a search lists only rooms that share it. If empty, the
    /// project's name.
    GAME_ID: GString = "game_id", GString::new();
    /// Must be equal on both sides. If empty, the project's version.
    GAME_VERSION: GString = "game_version", GString::new();
    /// What the others see this player as, until a script sets `session.player_name`.
    PLAYER_NAME: GString = "player_name", "Player".into();
    /// What a search shows for the room. If empty, the name of the host's player.
    ROOM_NAME: GString = "room_name", GString::new();
    /// What `host()` and a search use. Steam needs GodotSteam, or the build of Tandem for Steam.
    TRANSPORT: i32 = "transport", 0, ENUM "ENet,Steam";
    /// The UDP port of `host()` and `join()` when they are given none.
    DEFAULT_PORT: i32 = "default_port", 7777, RANGE "1,65535,1,hide_control";
    /// The local IP address to host on. `*` is every address, IPv4 and IPv6.
    BIND_ADDRESS: GString = "bind_address", "*".into();
    /// The TCP port on which a room also takes WebSocket clients, or -1 for none.
    WEBSOCKET_PORT: i32 = "websocket_port", -1, RANGE "-1,65535,1,hide_control";
    /// The size of a room, counting the host's own player.
    MAX_PLAYERS: i32 = "max_players", 32, RANGE "1,1024,1";
    /// The host has no player of its own.
    DEDICATED: bool = "dedicated", false;
    /// On Steam, only friends and the invited can join, and no search finds the room.
    FRIENDS_ONLY: bool = "friends_only", false;
    /// Refuses addresses that are not loopback, private or link-local.
    LAN_ONLY: bool = "lan_only", false;
    /// Players may join after `start_game()`.
    ALLOW_LATE_JOIN: bool = "allow_late_join", true;
    /// Godot's own peers may join, unencrypted and without the checks of game and version. Such a
    /// room cannot have a password.
    ALLOW_STOCK_CLIENTS: bool = "allow_stock_clients", false;
    /// A search of the local network finds the room.
    BROADCAST_ENABLED: bool = "broadcast_enabled", true;
    /// `host()` asks the router to forward the room's port, by UPnP.
    OPEN_PORT: bool = "open_port", false;
    /// How long the router goes on forwarding the port of a game that has crashed. A running game
    /// asks again after a third of this.
    OPEN_PORT_LEASE_SECONDS: i32 =
        "open_port_lease_seconds", 600, RANGE "3,86400,1,hide_control,suffix:s";
    /// The game's own `tandem-relay`, as `udp://host:port`. With it a room gets a join code. If empty,
    /// no relay is contacted.
    RELAY_URL: GString = "relay_url", GString::new();
    /// A search finds the room through the relay, and anyone can join it without its code.
    LISTED: bool = "listed", false;
    /// Traffic between this peer and those of a join code goes through the relay even where a direct
    /// route would work.
    ALWAYS_RELAY: bool = "always_relay", false;
    /// How long the slot and the objects of a dropped player are held for its return.
    REJOIN_SECONDS: f64 = "rejoin_seconds", 0.0, RANGE "0,86400,0.1,hide_control,suffix:s";

    /// How long `join()` waits for an answer.
    CONNECT_TIMEOUT_SECONDS: f64 =
        "connect_timeout_seconds", 5.0, RANGE "1,86400,0.1,hide_control,suffix:s";
    /// How long a peer in a room may be silent before it is dropped.
    TIMEOUT_SECONDS: f64 = "timeout_seconds", 10.0, RANGE "1,86400,0.1,hide_control,suffix:s";
    /// How long connections are kept alive while the main thread is busy, as when it loads a level.
    /// Under the debugger there is no limit.
    MAX_STALL_SECONDS: f64 = "max_stall_seconds", 60.0, RANGE "0,600,0.1,or_greater,suffix:s";

    /// Snapshots a second, or 0 for one each physics tick.
    SNAPSHOT_RATE: f32 = "snapshot_rate", 0.0, RANGE "0,120,0.1,or_greater,suffix:Hz";
    /// Distance decides which objects a client gets, if there is a `relevance_radius`.
    RELEVANCE_ENABLED: bool = "relevance_enabled", true;
    /// A client gets only the objects this close to its pawn or view, in metres or pixels. With 0 it
    /// gets all.
    RELEVANCE_RADIUS: f32 = "relevance_radius", 0.0, RANGE "0,1000,0.1,or_greater";
    /// The state that each client is sent in a second, or 0 for no limit. Past it, objects take
    /// turns by priority.
    BANDWIDTH_LIMIT: u32 = "bandwidth_limit", 0, RANGE "0,4294967295,1,hide_control,suffix:B/s";
    /// Also sends each resting object about every two seconds.
    INCREMENTAL_REPLICATION: bool = "incremental_replication", false;
    /// Every snapshot arrives, in order, whatever the limit. A client 30 seconds behind is dropped.
    RELIABLE_REPLICATION: bool = "reliable_replication", false;
    /// The folders whose resources a client may name in a call or a property, such as `res://items`.
    /// The server may name any.
    CLIENT_RESOURCE_FOLDERS: PackedStringArray = "client_resource_folders", PackedStringArray::new();

    /// A correction replays predicted rigid bodies by stepping the physics, on the builds of Godot
    /// where that can be done. If off, they are always forecast.
    PHYSICS_REPLAY: bool = "physics/replay", true;

    /// The first of the eight UDP ports on which rooms answer a search.
    SEARCH_FIRST_PORT: i32 = "search/first_port", 24770, RANGE "1,65528,1,hide_control";
    /// Searches, and the answers to them, stay on this machine.
    SEARCH_LOOPBACK_ONLY: bool = "search/loopback_only", false;

    /// The packets that a server takes from one client in a second. Past it, unreliable ones are
    /// dropped and reliable ones wait.
    LIMIT_PACKETS_PER_SECOND: i32 =
        "client_limits/packets_per_second", 4000, RANGE "1,2147483647,1,hide_control";
    /// The bytes that a server takes from one client in a second. Past it, unreliable packets are
    /// dropped and reliable ones wait.
    LIMIT_BYTES_PER_SECOND: i32 =
        "client_limits/bytes_per_second", 2 << 20, RANGE "1,2147483647,1,hide_control,suffix:B/s";
    /// How much from one client may wait to be taken in, before it is disconnected.
    LIMIT_QUEUED_BYTES: i32 =
        "client_limits/queued_bytes", 4 << 20, RANGE "1,2147483647,1,hide_control,suffix:B";
    /// How much reliable data may wait to be sent to one client, before it is disconnected.
    /// A script's burst is refused with `ERR_BUSY` just short of that.
    LIMIT_BACKLOG_BYTES: i32 =
        "client_limits/backlog_bytes", 32 << 20, RANGE "1,2147483647,1,hide_control,suffix:B";
}

impl<T: ToGodot + FromGodot> Setting<T> {
    /// The project's value, with feature overrides; the default if it has the wrong type.
    pub fn get(&self) -> T {
        self.convert(ProjectSettings::singleton().get_setting_with_override(self.name))
    }

    /// The same, in a game that is exported with `preset`.
    pub fn get_for(&self, preset: &Gd<EditorExportPreset>) -> T {
        self.convert(preset.clone().get_project_setting(self.name))
    }

    fn convert(&self, value: Variant) -> T {
        value.try_to_relaxed().unwrap_or_else(|_| {
            let default = (self.default)();
            let (name, instead) = (self.name, default.to_variant());
            godot_error!("The project setting {name} cannot be {value}; using {instead}.");
            default
        })
    }

    fn register(&self, hint: &[(PropertyHint, &str)]) {
        let mut settings = ProjectSettings::singleton();
        let default = (self.default)().to_variant();
        if !settings.has_setting(self.name) {
            settings.set_setting(self.name, &default);
        }
        settings.set_initial_value(self.name, &default);
        settings.set_as_basic(self.name, true);
        let (hint, details) = hint.first().copied().unwrap_or((PropertyHint::NONE, ""));
        let info: VarDictionary = vdict! {
            "name" => self.name, "type" => default.get_type().ord(),
            "hint" => hint.ord(), "hint_string" => details,
        };
        settings.add_property_info(&info);
    }
}

//! The Project Settings under `tandem/`.

use godot::classes::ProjectSettings;
use godot::prelude::*;

pub struct Setting<T> {
    name: &'static str,
    default: fn() -> T,
}

macro_rules! settings {
    ($($constant:ident: $type:ty = $name:literal, $default:expr;)*) => {
        $(pub const $constant: Setting<$type> =
            Setting { name: concat!("tandem/", $name), default: || $default };)*

        pub fn register() {
            $($constant.register();)*
        }
    };
}

settings! {
    REPLACE_DEFAULT_API: bool = "replace_default_api", true;
    MAX_STALL_SECONDS: f64 = "max_stall_seconds", 60.0;
    TIMEOUT_SECONDS: f64 = "timeout_seconds", 10.0;
    CONNECT_TIMEOUT_SECONDS: f64 = "connect_timeout_seconds", 5.0;
    GAME_ID: GString = "game_id", GString::new();
    GAME_VERSION: GString = "game_version", GString::new();
    PLAYER_NAME: GString = "player_name", "Player".into();
    ROOM_NAME: GString = "room_name", GString::new();
    DEFAULT_PORT: i32 = "default_port", 7777;
    BIND_ADDRESS: GString = "bind_address", "*".into();
    WEBSOCKET_PORT: i32 = "websocket_port", -1;
    MAX_PLAYERS: i32 = "max_players", 32;
    DEDICATED: bool = "dedicated", false;
    TRANSPORT: i32 = "transport", 0;
    FRIENDS_ONLY: bool = "friends_only", false;
    LAN_ONLY: bool = "lan_only", false;
    ALLOW_LATE_JOIN: bool = "allow_late_join", true;
    ALLOW_STOCK_CLIENTS: bool = "allow_stock_clients", false;
    REJOIN_SECONDS: f64 = "rejoin_seconds", 0.0;
    BROADCAST_ENABLED: bool = "broadcast_enabled", true;
    SNAPSHOT_RATE: f32 = "snapshot_rate", 0.0;
    RELEVANCE_ENABLED: bool = "relevance_enabled", true;
    RELEVANCE_RADIUS: f32 = "relevance_radius", 0.0;
    BANDWIDTH_LIMIT: u32 = "bandwidth_limit", 0;
    INCREMENTAL_REPLICATION: bool = "incremental_replication", false;
    RELIABLE_REPLICATION: bool = "reliable_replication", false;
    SEARCH_FIRST_PORT: i32 = "search/first_port", 24770;
    SEARCH_LOOPBACK_ONLY: bool = "search/loopback_only", false;
    LIMIT_PACKETS_PER_SECOND: i32 = "client_limits/packets_per_second", 4000;
    LIMIT_BYTES_PER_SECOND: i32 = "client_limits/bytes_per_second", 2 << 20;
    LIMIT_QUEUED_BYTES: i32 = "client_limits/queued_bytes", 4 << 20;
    LIMIT_BACKLOG_BYTES: i32 = "client_limits/backlog_bytes", 32 << 20;
}

impl<T: ToGodot + FromGodot> Setting<T> {
    /// The project's value, with feature overrides; the default if it has the wrong type.
    pub fn get(&self) -> T {
        let value = ProjectSettings::singleton().get_setting_with_override(self.name);
        value.try_to_relaxed().unwrap_or_else(|_| {
            let default = (self.default)();
            let (name, instead) = (self.name, default.to_variant());
            godot_error!("The project setting {name} cannot be {value}; using {instead}.");
            default
        })
    }

    fn register(&self) {
        let mut settings = ProjectSettings::singleton();
        let default = (self.default)().to_variant();
        if !settings.has_setting(self.name) {
            settings.set_setting(self.name, &default);
        }
        settings.set_initial_value(self.name, &default);
        settings.set_as_basic(self.name, true);
        let info: VarDictionary =
            vdict! { "name" => self.name, "type" => default.get_type().ord() };
        settings.add_property_info(&info);
    }
}

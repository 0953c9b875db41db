//! Who is in the room.

use godot::global::{Error, bytes_to_var, var_to_bytes};
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{Player, Status};
use tandem_transport::Remote;

use super::TandemSession;

fn describe(player: &Player) -> VarDictionary {
    let mut data = VarDictionary::new();
    for (key, value) in &player.data {
        data.set(key.replace('\0', "").as_str(), &bytes_to_var(&value.as_slice().into()));
    }
    vdict! {
        "id" => player.id.0,
        "uid" => player.uid,
        "name" => player.name.as_str(),
        "ready" => player.ready,
        "loaded" => player.loaded,
        "connected" => player.connected,
        "ping_ms" => player.ping_ms,
        "online_id" => player.online_id as i64,
        "route" => if player.relayed { "relayed" } else { "direct" },
        "data" => &data,
    }
}

/// As the server sees a player.
pub(super) fn describe_with_address(player: &Player, remote: Option<Remote>) -> VarDictionary {
    let address = remote.and_then(Remote::socket);
    let (address, port) =
        address.map(|address| (address.ip().to_string(), address.port())).unwrap_or_default();
    let mut fields = describe(player);
    fields.set("address", address.as_str());
    fields.set("port", port);
    fields
}

#[godot_api(secondary)]
impl TandemSession {
    /// Every player as [method get_player] describes it, in the order in which they came.
    #[func(gd_self)]
    fn get_players(this: Gd<Self>) -> Array<VarDictionary> {
        Self::read(&this, |session| {
            session.core.players().iter().map(|player| session.describe_player(player)).collect()
        })
    }

    /// A copy of what is known of a player; empty if there is none with that id.
    ///
    /// The keys are `id`, `uid` (the same after a rejoin), `name`, `ready`, `loaded`, `connected`
    /// (false while the slot is held), `ping_ms`, `online_id`, `route` (`"relayed"` through the game's
    /// relay, else `"direct"`) and `data`. The server also has `address` and `port`, which are `""` and 0 where there is none.
    #[func(gd_self)]
    fn get_player(this: Gd<Self>, peer: i32) -> VarDictionary {
        Self::read(&this, |session| {
            session
                .core
                .player(PeerId(peer))
                .map(|player| session.describe_player(player))
                .unwrap_or_default()
        })
    }

    /// Sets an entry of a player's `data` on every peer; `null` removes it. Server only.
    ///
    /// `value` can be anything that holds no object, callable or signal. Fails with
    /// `ERR_INVALID_PARAMETER` for those, for an unknown player, and past 8 KiB for one player.
    #[func(gd_self)]
    fn set_player_data(this: Gd<Self>, peer: i32, key: GString, value: Variant) -> Error {
        // The engine's own encoding would silently turn an object into its id, at any depth.
        if let Err(problem) = crate::value::encode(&value, &mut Vec::new()) {
            godot_error!(
                "session.set_player_data(): the value for \"{key}\" cannot be sent: {problem}."
            );
            return Error::ERR_INVALID_PARAMETER;
        }
        let value = (!value.is_nil()).then(|| var_to_bytes(&value).to_vec());
        Self::attempt(&this, "set_player_data", |session| {
            session.core.set_player_data(PeerId(peer), &key.to_string(), value)
        })
    }

    /// How many players other than the host are connected.
    #[func(gd_self)]
    fn get_client_count(this: Gd<Self>) -> i32 {
        Self::read(&this, |session| session.core.clients().count() as i32)
    }

    /// How many clients the room takes; offline, how many it would take.
    #[func(gd_self)]
    fn get_max_clients(this: Gd<Self>) -> i32 {
        Self::read(&this, |session| {
            let is_local = session.core.status() == Status::Local;
            let room = if is_local { &session.describe_room() } else { session.core.room() };
            room.max_clients() as i32
        })
    }
}

impl TandemSession {
    fn describe_player(&self, player: &Player) -> VarDictionary {
        if !self.core.is_authority() {
            return describe(player);
        }
        describe_with_address(player, self.peer().and_then(|peer| peer.bind().remote(player.id)))
    }
}

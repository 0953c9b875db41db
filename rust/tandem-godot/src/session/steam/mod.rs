//! What a session does only on Steam. The rules are in `tandem_transport::steam`.

mod godot_steam;
pub mod process;

use std::rc::Rc;
use std::time::Duration;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::session::{DisconnectReason, Ending, Farewell, Status};
use tandem_transport::RoomOptions;
use tandem_transport::steam::{Lobby, LobbyOptions, LobbyState, Steam};

use super::TandemSession;
use super::endpoints::Failure;

/// Steam needs several seconds to find a route, so a join may take this many times as long.
pub(super) const JOIN_PATIENCE: u32 = 4;

#[godot_api(secondary)]
impl TandemSession {
    /// The Steam lobby of this room, for a `steam:` address. 0 if the room is not on Steam, and for
    /// a moment after [method host] while Steam makes the lobby. It changes if Steam loses the lobby
    /// and the host has to make another.
    #[func]
    fn get_lobby_id(&self) -> i64 {
        match self.connection.lobby.as_ref().map(Lobby::state) {
            Some(LobbyState::Open(id)) => id as i64,
            _ => 0,
        }
    }

    /// Opens Steam's dialog for inviting friends to this room. Fails with `ERR_UNAVAILABLE` while
    /// [method get_lobby_id] is 0.
    #[func(gd_self)]
    fn invite_friends(this: Gd<Self>) -> Error {
        let lobby = this.bind().connection.lobby.clone();
        if process::current().zip(lobby).is_some_and(|(steam, it)| steam.invite_friends(&it)) {
            return Error::OK;
        }
        godot_error!("session.invite_friends(): this peer is not in a room on Steam.");
        Error::ERR_UNAVAILABLE
    }
}

impl TandemSession {
    pub(super) fn uses_steam(&self) -> bool {
        self.transport == Self::TRANSPORT_STEAM
    }

    pub(super) fn connect_steam(&mut self) -> Result<Rc<Steam>, Failure> {
        // GodotSteam can log an error, and a game's logger may call back in.
        let session = self.base_mut();
        process::connect(session.instance_id()).map_err(|why| Failure(Error::ERR_UNAVAILABLE, why))
    }

    pub(super) fn create_lobby(&mut self, room: &RoomOptions) -> Result<Lobby, Failure> {
        let rejoin = Duration::try_from_secs_f64(self.rejoin_seconds).unwrap_or_default();
        let options = LobbyOptions {
            timeout: room.connect_timeout * JOIN_PATIENCE,
            memory: 2 * room.timeout + rejoin,
        };
        Ok(self.connect_steam()?.host(self.friends_only, self.max_players as u32, options))
    }

    /// A player who is getting back into the room keeps the lobby, which knows the host.
    pub(super) fn join_lobby(&mut self, id: u64, room: &RoomOptions) -> Result<Lobby, Failure> {
        // Less than the whole join has, so that this is the failure which the player is told.
        let timeout = room.connect_timeout * 3 / 4;
        match &self.connection.lobby {
            Some(lobby) if self.core.is_rejoining() => Ok(lobby.clone()),
            _ => Ok(self.connect_steam()?.join(id, timeout)),
        }
    }

    /// 0 unless the room is on Steam.
    pub(super) fn online_id(&self) -> u64 {
        let steam = self.connection.lobby.as_ref().and(process::current());
        steam.map_or(0, |steam| steam.account())
    }

    pub fn is_on_steam(&self) -> bool {
        self.connection.lobby.is_some()
    }

    pub(super) fn poll_steam(this: &Gd<Self>) {
        if this.bind().uses_steam() {
            process::expect_invitations();
        } else if !this.bind().is_on_steam() {
            return;
        }
        process::poll();
        Self::follow_lobby(this);
        // An invitation waits for a listener: the game may have been started by it.
        let mut object = this.clone().upcast::<Object>();
        if let Some(steam) = process::current().filter(|steam| steam.has_invitation())
            && object.has_connections("invite_accepted")
            && let Some(lobby) = steam.take_invitation()
        {
            object.emit_signal("invite_accepted", &[format!("steam:{lobby}").to_variant()]);
        }
    }

    fn follow_lobby(this: &Gd<Self>) {
        let state = this.bind().connection.lobby.as_ref().map(Lobby::state);
        let Some(LobbyState::Failed(rejection)) = state else { return };
        let (status, peer) = (this.bind().core.status(), this.bind().peer());
        if status == Status::Server {
            let farewell = Farewell::new(DisconnectReason::ServerShutdown, rejection.detail);
            Self::hang_up(this, Ending::Closed(farewell));
        } else if let Some(mut peer) = peer {
            peer.bind_mut().give_up(rejection);
        }
    }
}

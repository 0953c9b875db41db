//! What a session does only on Steam.

use std::sync::Arc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::session::{Detail, DisconnectReason, Ending, Farewell};
use tandem_transport::steam::{self, Lobby, LobbyState, Steam};

use super::TandemSession;
use super::endpoints::Failure;

pub(super) enum SteamClient {
    Untried,
    Absent,
    Connected(Arc<dyn Steam>),
}

#[godot_api(secondary)]
impl TandemSession {
    /// The Steam lobby of this room, for a `steam:` address. 0 if the room is not on Steam, and for
    /// a moment after [method host] while Steam makes the lobby.
    #[func]
    fn get_lobby_id(&self) -> i64 {
        match self.lobby().map(|lobby| lobby.state()) {
            Some(LobbyState::Open(id)) => id as i64,
            _ => 0,
        }
    }

    /// Opens Steam's dialog for inviting friends to this room. Fails with `ERR_UNAVAILABLE` while
    /// [method get_lobby_id] is 0.
    #[func]
    fn invite_friends(&mut self) -> Error {
        if self.lobby().is_some_and(|lobby| lobby.invite_friends()) {
            return Error::OK;
        }
        self.unbound(|| {
            godot_error!("session.invite_friends(): this peer is not in a room on Steam.")
        });
        Error::ERR_UNAVAILABLE
    }
}

impl TandemSession {
    pub(super) fn lobby(&self) -> Option<Arc<Lobby>> {
        self.connection.lobby.upgrade()
    }

    pub(super) fn uses_steam(&self) -> bool {
        self.transport == Self::TRANSPORT_STEAM
    }

    pub(super) fn connect_steam(&mut self) -> Result<Arc<dyn Steam>, Failure> {
        let result = steam::connect();
        self.steam = result.clone().map_or(SteamClient::Absent, SteamClient::Connected);
        result.map_err(|error| Failure(Error::ERR_UNAVAILABLE, error))
    }

    /// 0 unless the room is on Steam.
    pub(super) fn online_id(&self) -> u64 {
        match &self.steam {
            SteamClient::Connected(steam) if self.lobby().is_some() => steam.account(),
            _ => 0,
        }
    }

    pub(super) fn poll_steam(this: &Gd<Self>) {
        // An invitation can come before the game hosts, joins or searches.
        if matches!(&*this.bind(), session @ Self { steam: SteamClient::Untried, .. } if session.uses_steam())
        {
            let _ = this.clone().bind_mut().connect_steam();
        }
        let steam = match &this.bind().steam {
            SteamClient::Connected(steam) => Arc::clone(steam),
            _ => return,
        };
        steam.run_callbacks();
        let has_failed =
            this.bind().lobby().is_some_and(|lobby| lobby.state() == LobbyState::Failed);
        if has_failed && this.bind().core.is_authority() {
            let farewell =
                Farewell::new(DisconnectReason::ServerShutdown, Detail::SteamLobbyFailed);
            Self::hang_up(this, Ending::Closed(farewell));
        }
        if let Some(lobby) = steam.take_invitation() {
            this.clone()
                .upcast::<Object>()
                .emit_signal("invite_accepted", &[format!("steam:{lobby}").to_variant()]);
        }
    }
}

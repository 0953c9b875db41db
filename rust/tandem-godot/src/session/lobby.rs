//! What a game does in a room.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::LobbyError;

use super::{Request, TandemSession};

#[godot_api(secondary)]
impl TandemSession {
    /// Says whether this peer's player is ready. On a client it shows in [method get_player] once
    /// the server has confirmed it. Fails with `ERR_UNCONFIGURED` while connecting.
    #[func(gd_self)]
    fn set_ready(this: Gd<Self>, ready: bool) -> Error {
        Self::attempt(&this, "set_ready", |session| session.core.set_ready(ready))
    }

    /// Sends a line to every player, this one included, without its control characters.
    ///
    /// Fails with `ERR_INVALID_PARAMETER` if it is empty or over 200 bytes of UTF-8, `ERR_BUSY`
    /// past 30 lines at once or 5 a second, and `ERR_UNCONFIGURED` while connecting.
    #[func(gd_self)]
    fn send_chat(this: Gd<Self>, text: GString) -> Error {
        Self::attempt(&this, "send_chat", |session| {
            session.core.send_chat(session.now(), &text.to_string())
        })
    }

    /// Emits [signal game_started] on every peer. Server only.
    ///
    /// Fails with `ERR_BUSY` until every client is ready, unless `force` is set, and with
    /// `ERR_ALREADY_IN_USE` once the game has started.
    #[func(gd_self)]
    fn start_game(this: Gd<Self>, #[opt(default = false)] force: bool) -> Error {
        Self::attempt(&this, "start_game", |session| session.core.start_game(force))
    }

    /// Ends the game and makes nobody ready. It changes no scene. Server only.
    #[func(gd_self)]
    fn return_to_lobby(this: Gd<Self>) -> Error {
        Self::attempt(&this, "return_to_lobby", |session| session.core.return_to_lobby())
    }

    /// Whether the room is between [method start_game] and [method return_to_lobby].
    #[func(gd_self)]
    fn is_game_started(this: Gd<Self>) -> bool {
        Self::read(&this, |session| session.core.room().started)
    }

    /// The name of the room that this peer is in; empty offline.
    #[func(gd_self)]
    fn get_current_room_name(this: Gd<Self>) -> GString {
        Self::read(&this, |session| (&session.core.room().name).into())
    }

    /// Makes every peer load the scene at `path`, even if it is the current one, and sends each
    /// its state afresh. Server only. See [signal all_players_loaded].
    ///
    /// Fails with `ERR_CANT_OPEN` if there is no such scene, and while hosting with
    /// `ERR_INVALID_PARAMETER` for one that clients cannot load, such as a file under `user://`.
    #[func(gd_self)]
    fn change_scene(this: Gd<Self>, path: GString) -> Error {
        match Self::attempt(&this, "change_scene", |session| session.core.require_authority()) {
            Error::OK => Self::request(&this, Request::ChangeScene(path)),
            error => error,
        }
    }

    /// Removes a client, who hears [constant DISCONNECT_KICKED] and `detail`. Server only. Fails
    /// with `ERR_INVALID_PARAMETER` if there is no such client.
    #[func(gd_self)]
    fn kick(this: Gd<Self>, peer: i32, #[opt(default = "")] detail: GString) -> Error {
        Self::attempt(&this, "kick", |session| session.core.kick(PeerId(peer), detail.to_string()))
    }

    /// Kicks a client, and keeps its [member player_key] and its address out until the room closes.
    /// Fails like [method kick], and with `ERR_UNAVAILABLE` unless [method host] made the room.
    #[func(gd_self)]
    fn ban(this: Gd<Self>, peer: i32, #[opt(default = "")] detail: GString) -> Error {
        Self::attempt(&this, "ban", |session| session.core.ban(PeerId(peer), &detail.to_string()))
    }

    /// Lifts every ban.
    #[func]
    fn clear_bans(&mut self) {
        self.core.clear_bans();
    }
}

impl TandemSession {
    /// Runs a script's call, and logs why it failed.
    pub(super) fn attempt(
        this: &Gd<Self>,
        method: &str,
        call: impl FnOnce(&mut Self) -> Result<(), LobbyError>,
    ) -> Error {
        Self::refresh(this);
        let Err(error) = Self::change(this, call) else {
            return Error::OK;
        };
        godot_error!("session.{method}(): {error}.");
        match error {
            LobbyError::NotAuthority => Error::ERR_UNAUTHORIZED,
            LobbyError::NotJoined => Error::ERR_UNCONFIGURED,
            LobbyError::NoAdmission => Error::ERR_UNAVAILABLE,
            LobbyError::TooManyLines | LobbyError::NotReady(_) => Error::ERR_BUSY,
            LobbyError::AlreadyStarted => Error::ERR_ALREADY_IN_USE,
            LobbyError::NoSuchPlayer(_)
            | LobbyError::NoSuchClient(_)
            | LobbyError::Chat(_)
            | LobbyError::DataTooLarge => Error::ERR_INVALID_PARAMETER,
        }
    }
}

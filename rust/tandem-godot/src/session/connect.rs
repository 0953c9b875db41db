//! Hosting, joining and leaving.

use std::collections::VecDeque;
use std::time::Duration;

use godot::classes::{MultiplayerPeer, OfflineMultiplayerPeer};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason, Ending, JoinWatch, RoomInfo, Status};
use tandem_transport::steam::Lobby;

use super::TandemSession;
use super::endpoints::{Destination, Failure, Opened};
use super::forwarding::OpenPort;
use super::search::Listing;
use super::termination::Watch;
use crate::peer::TandemPeer;

/// An attempt to rejoin can fail at once, as when the network is down.
pub(super) const REDIAL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Connection {
    /// The API's peer, if it is a `TandemPeer`. Not a reference, which would keep it open.
    pub peer: Option<InstanceId>,
    /// Whether the session made that peer.
    pub is_own: bool,
    /// Set while the session is itself changing the API's peer.
    pub swapping: bool,
    /// Where a client goes to get its slot back.
    pub destination: Option<Destination>,
    /// When a suspended link may next try a new connection.
    pub next_redial: Duration,
    /// Set during an attempt of the session's own to join.
    pub join_watch: Option<JoinWatch>,
    /// The session's own peer has closed, and is to be replaced at the next poll.
    pub is_spent: bool,
    /// Set while the session's own room is open.
    pub listing: Option<Listing>,
    /// Set while the session's own room is open, if the router was to be asked.
    pub open_port: Option<OpenPort>,
    /// Whether the session's own room asks a relay for a code.
    pub has_relay: bool,
    /// Set while the session's own room is open and dedicated.
    pub termination: Option<Watch>,
    /// Set while the room is on Steam.
    pub lobby: Option<Lobby>,
    /// Kicked clients of another kind of peer, and when to disconnect each.
    pub evictions: VecDeque<(PeerId, Duration)>,
}

#[godot_api(secondary)]
impl TandemSession {
    /// Opens a room on UDP `port`, or on [member default_port] if that is 0.
    ///
    /// Fails with `ERR_ALREADY_IN_USE` unless offline, `ERR_INVALID_PARAMETER` for a property out
    /// of range, `ERR_CANT_CREATE` if a port cannot be had, and `ERR_UNAVAILABLE` if Steam is
    /// needed and absent; see [method get_last_error].
    #[func(gd_self)]
    fn host(mut this: Gd<Self>, #[opt(default = 0)] port: i32) -> Error {
        let opened = Self::require_local(&this).and_then(|()| this.bind_mut().open_room(port));
        let result = opened.and_then(|(opened, listing)| {
            let room = this.bind().describe_room();
            Self::install(&this, opened)?;
            let mut session = this.bind_mut();
            session.connection.open_port = session.ask_router(&listing);
            session.connection.has_relay = matches!(session.room_relay(), Ok(Some(_)));
            session.connection.listing = Some(listing);
            session.connection.termination = room.dedicated.then(Watch::new);
            let online_id = session.online_id();
            session.core.open_server(room, online_id);
            Ok(())
        });
        Self::conclude(&this, "host", result)
    }

    /// Starts joining a room, which ends in exactly one [signal joined] or [signal rejected].
    ///
    /// `address` is `host`, `host:port`, an IPv6 address bare or as `[address]:port`, or a `ws://`
    /// or `wss://` URL, or `steam:` and a lobby id. With a [member relay_url] it can be a join code, in
    /// any case and with any spaces and dashes; `code:` in front says that it is no host name.
    /// A browser reaches a plain address by WebSocket, at the room's [member websocket_port].
    ///
    /// Fails, with no signal, with `ERR_ALREADY_IN_USE` unless offline, with
    /// `ERR_INVALID_PARAMETER` for a malformed address or code, and with `ERR_UNCONFIGURED` for a code
    /// without a relay; see [method get_last_error].
    #[func(gd_self)]
    pub(super) fn join(
        mut this: Gd<Self>,
        address: GString,
        #[opt(default = "")] password: GString,
    ) -> Error {
        let result = Self::require_local(&this).and_then(|()| {
            let target = this.bind().parse_target(&address.to_string())?;
            let destination = Destination { target, password: password.to_string() };
            let opened = this.bind_mut().dial(&destination)?;
            Self::install(&this, opened)?;
            let mut session = this.bind_mut();
            session.connection.destination = Some(destination);
            session.core.open_client(true);
            Ok(())
        });
        Self::conclude(&this, "join", result)
    }

    /// Closes the room, leaves it or stops joining, and goes offline. Emits [signal left] or
    /// [signal rejected] before it returns. Offline, it only makes a client that has lost its
    /// server its own server again.
    #[func(gd_self)]
    fn leave(this: Gd<Self>) {
        Self::refresh(&this);
        Self::change(&this, |session| session.core.give_up_slot());
        let link = this.bind().link.clone();
        if this.bind().core.status() != Status::Local || link.is_stranded() {
            Self::hang_up(&this, DisconnectReason::Quit.into());
            link.end_stranding();
            Self::settle(&this);
        }
    }

    /// Why the last [method host], [method join] or [method begin_search] that returned an error
    /// did so, as a sentence fit to show a player. A successful host or join empties it.
    #[func]
    fn get_last_error(&self) -> GString {
        (&self.last_error.to_string()).into()
    }

    /// The `detail` of the last [signal left] or [signal rejected], for a menu that was not there to
    /// hear it. Empty if this peer left by itself, once it hosts or joins again, and after
    /// [method clear_close_reason].
    #[func(gd_self)]
    fn get_close_reason(this: Gd<Self>) -> GString {
        Self::read(&this, |session| (&session.core.close_reason.to_string()).into())
    }

    /// Call it once the player has been told, as [TandemLobby] does.
    #[func]
    fn clear_close_reason(&mut self) {
        self.core.close_reason = Detail::default();
    }

    /// One of the `STATUS_` constants. It follows `multiplayer_peer`, however that was set.
    #[func(gd_self)]
    fn get_status(this: Gd<Self>) -> i32 {
        Self::read(&this, |session| session.core.status() as i32)
    }

    /// Whether this peer is offline.
    #[func(gd_self)]
    fn is_local(this: Gd<Self>) -> bool {
        Self::get_status(this) == Self::STATUS_LOCAL
    }

    /// Whether this peer has joined someone else's room.
    #[func(gd_self)]
    fn is_client(this: Gd<Self>) -> bool {
        Self::get_status(this) == Self::STATUS_CLIENT
    }

    /// Whether this peer is hosting.
    #[func(gd_self)]
    fn is_server(this: Gd<Self>) -> bool {
        Self::get_status(this) == Self::STATUS_SERVER
    }

    /// Whether this peer runs the game: it is hosting, or offline. A client that has lost its
    /// server does not, until the scene changes or it calls [method leave].
    #[func(gd_self)]
    fn is_authority(this: Gd<Self>) -> bool {
        Self::read(&this, |session| session.core.is_authority() && !session.link.is_stranded())
    }
}

impl TandemSession {
    pub(super) fn peer(&self) -> Option<Gd<TandemPeer>> {
        crate::engine::upgrade(self.connection.peer?)
    }

    /// The room as the properties describe it.
    pub(super) fn describe_room(&self) -> RoomInfo {
        let name = if self.room_name.is_empty() { &self.player_name } else { &self.room_name };
        RoomInfo {
            name: tandem_core::session::text::name(&name.to_string()),
            max_players: self.max_players.max(1) as u32,
            dedicated: self.dedicated,
            rejoin_ms: (self.rejoin_seconds * 1000.0) as u32,
            started: false,
            scene: self.core.room().scene.clone(),
        }
    }

    fn require_local(this: &Gd<Self>) -> Result<(), Failure> {
        Self::refresh(this);
        let session = this.bind();
        if session.link.api().is_none() {
            Err(Failure(Error::ERR_UNCONFIGURED, Detail::ApiFreed))
        } else if session.core.status() != Status::Local || session.connection.swapping {
            Err(Failure(Error::ERR_ALREADY_IN_USE, Detail::SessionActive))
        } else {
            Ok(())
        }
    }

    fn conclude(this: &Gd<Self>, method: &str, result: Result<(), Failure>) -> Error {
        let Failure(error, problem) = result.err().unwrap_or(Failure(Error::OK, Detail::default()));
        if error != Error::OK {
            godot_error!("session.{method}(): {problem}");
        }
        this.clone().bind_mut().last_error = problem;
        Self::settle(this);
        error
    }

    /// Makes a peer of an endpoint, and gives it to the API.
    fn install(
        this: &Gd<Self>,
        Opened { endpoint, id, port, lobby, join_watch }: Opened,
    ) -> Result<(), Failure> {
        let mut peer = TandemPeer::new_gd();
        peer.bind_mut().simulate(this.bind().simulation);
        peer.bind_mut().sleeps_between_polls = id != PeerId::SERVER && this.bind().is_browser();
        peer.bind_mut().start(endpoint, id, port).map_err(Failure::cannot_create)?;
        let instance = peer.instance_id();
        Self::swap_peer(this, peer.upcast());
        let mut this = this.clone();
        let connection = &mut this.bind_mut().connection;
        (connection.peer, connection.is_own, connection.lobby) = (Some(instance), true, lobby);
        connection.join_watch = join_watch;
        Ok(())
    }

    pub(super) fn watch_join(&mut self, now: Duration) {
        let Some(mut watch) = self.connection.join_watch.take() else { return };
        let (Status::Connecting, Some(mut peer)) = (self.core.status(), self.peer()) else {
            return;
        };
        let received = peer.bind().traffic().received;
        match watch.check(now, received, self.link.has_server()) {
            Ok(()) => self.connection.join_watch = Some(watch),
            Err(rejection) => peer.bind_mut().give_up(rejection),
        }
    }

    /// The world and Godot's spawners free nodes in here, so it can run scripts.
    fn swap_peer(this: &Gd<Self>, peer: Gd<MultiplayerPeer>) {
        let mut this = this.clone();
        let link = this.bind().link.clone();
        let destination = this.bind_mut().connection.destination.take();
        this.bind_mut().connection =
            Connection { swapping: true, destination, ..Connection::default() };
        link.set_peer(Some(peer));
        link.refresh();
        this.bind_mut().connection.swapping = false;
        this.bind_mut().meter.restart();
    }

    /// Closes the connection from this side, and goes offline.
    pub(super) fn hang_up(this: &Gd<Self>, ending: Ending) {
        let mut this = this.clone();
        let link = this.bind().link.clone();
        let peer = link.peer();
        this.bind_mut().core.close(ending);
        Self::swap_peer(&this, OfflineMultiplayerPeer::new_gd().upcast());
        if let Some(mut peer) = peer {
            peer.close();
        }
    }

    /// Replaces the session's closed peer: with a new attempt if a slot is held, else with none.
    pub(super) fn replace_spent_peer(this: &Gd<Self>) {
        let link = this.bind().link.clone();
        if link.network_peer().is_none() && this.bind().core.is_rejoining() {
            // A script has cleared the peer, which ends a session at any other time too.
            return Self::hang_up(this, DisconnectReason::Quit.into());
        }
        let attempt = {
            let mut this = this.clone();
            let mut session = this.bind_mut();
            match session.connection.destination.clone() {
                Some(destination) if session.core.is_rejoining() => {
                    Some(session.dial(&destination))
                }
                _ => None,
            }
        };
        if attempt
            .is_none_or(|opened| opened.and_then(|opened| Self::install(this, opened)).is_err())
        {
            Self::hang_up(this, DisconnectReason::Timeout.into());
        } else if let Some(mut peer) = this.bind().peer() {
            peer.bind_mut().hold_failure(REDIAL_INTERVAL);
        }
    }
}

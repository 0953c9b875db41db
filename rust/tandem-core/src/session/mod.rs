//! The rules of a room: who may come in, who is there, and why someone left.
//!
//! A [`Session`] is told what happens to the connection, and answers with [`Command`]s to carry
//! out and [`Event`]s to tell the game. It keeps two promises: each attempt to join ends in exactly
//! one `Joined` or `Rejected`, and each `Joined` in exactly one `Left`.

mod admission;
mod detail;
mod guest;
mod host;
mod join_watch;
mod lobby;
mod message;
mod outage;
mod reasons;
mod roster;
pub mod spelling;
#[cfg(test)]
mod tests;
pub mod text;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

pub use admission::{Application, Candidate, PlayerKey, Policy};
pub use detail::Detail;
pub use join_watch::JoinWatch;
pub use lobby::LobbyError;
pub use reasons::{DisconnectReason, Ending, Farewell, RejectReason, Rejection};
pub use roster::{Player, RoomInfo};

use crate::PeerId;
use crate::wire::DecodeError;
use guest::Guest;
use host::Host;
use roster::Roster;

/// The numbers are public API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Offline: a server with no clients.
    Local,
    Connecting,
    Client,
    Server,
}

/// What the game hears.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Joined(PeerId),
    Rejected(Rejection),
    Left(Farewell),
    PlayerJoined(PeerId, String),
    PlayerLeft(PeerId),
    PlayerChanged(PeerId),
    PlayerRejoined { peer: PeerId, old_peer: PeerId },
    Chat(PeerId, String),
    GameStarted,
    ReturnedToLobby,
    SceneLoaded(String),
    PlayerLoaded(PeerId),
    AllPlayersLoaded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Send this reliably.
    Send(PeerId, Rc<[u8]>),
    /// End a client's connection.
    Drop(PeerId, Farewell),
    /// Keep what this peer has while its link is suspended. A `Transfer` to itself ends that.
    Hold(PeerId),
    /// Give what the first peer had to the second, which is the same player.
    Transfer(PeerId, PeerId),
    /// Stop keeping what this peer had.
    Release(PeerId),
    /// End this client's connection, and call [`Session::close`] with this.
    Close(Ending),
}

pub struct Session {
    status: Status,
    local: PeerId,
    name: String,
    /// Why the last room or attempt to join ended, unless this peer left. Empty during the next.
    pub close_reason: Detail,
    roster: Roster,
    host: Host,
    guest: Guest,
    commands: VecDeque<Command>,
    events: VecDeque<Event>,
}

impl Session {
    pub fn new(name: &str) -> Self {
        let mut session = Self {
            status: Status::Local,
            local: PeerId::SERVER,
            name: text::name(name),
            close_reason: Detail::default(),
            roster: Roster::default(),
            host: Host::default(),
            guest: Guest::default(),
            commands: VecDeque::new(),
            events: VecDeque::new(),
        };
        session.go_local();
        session
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn is_authority(&self) -> bool {
        matches!(self.status, Status::Local | Status::Server)
    }

    pub fn room(&self) -> &RoomInfo {
        &self.roster.room
    }

    /// In the order in which they came.
    pub fn players(&self) -> &[Player] {
        &self.roster.players
    }

    pub fn player(&self, peer: PeerId) -> Option<&Player> {
        self.roster.get(peer)
    }

    /// The connected players other than the host.
    pub fn clients(&self) -> impl Iterator<Item = &Player> {
        self.players().iter().filter(|player| player.id != PeerId::SERVER && player.connected)
    }

    /// Whether there is no command and no event to poll.
    pub fn is_settled(&self) -> bool {
        self.commands.is_empty() && self.events.is_empty()
    }

    /// Commands are to be carried out before events are told.
    pub fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Godot has admitted a peer.
    pub fn peer_connected(&mut self, peer: PeerId, local: PeerId) {
        match self.status {
            Status::Local => {}
            Status::Server => self.client_connected(peer),
            Status::Connecting | Status::Client => self.met(peer, local),
        }
    }

    pub fn peer_disconnected(&mut self, now: Duration, peer: PeerId, reason: DisconnectReason) {
        match self.status {
            Status::Local => {}
            Status::Server => self.client_disconnected(now, peer, reason),
            Status::Connecting | Status::Client => self.peer_left(peer),
        }
    }

    /// Takes in one message; a malformed one changes nothing. `has_scene` says whether this build
    /// can load a scene that the server names.
    pub fn handle_message(
        &mut self,
        now: Duration,
        from: PeerId,
        message: &[u8],
        has_scene: impl FnOnce(&str) -> bool,
    ) -> Result<(), DecodeError> {
        if self.status == Status::Server {
            self.handle_request(now, from, postcard::from_bytes(message)?);
        } else if self.status != Status::Local && from == PeerId::SERVER {
            self.handle_notice(postcard::from_bytes(message)?, has_scene);
        } else {
            log::debug!("Dropped a room's message from peer {}: it is not the server.", from.0);
        }
        Ok(())
    }

    /// Ends whatever is going on, for good.
    pub fn close(&mut self, ending: Ending) {
        let was_asked_for =
            matches!(ending, Ending::Closed(Farewell { reason: DisconnectReason::Quit, .. }));
        let (detail, event) = match self.status {
            Status::Local => return,
            Status::Connecting if !self.is_rejoining() => {
                let rejection = ending.into_rejection();
                (rejection.detail.clone(), Event::Rejected(rejection))
            }
            _ => {
                self.events
                    .extend(self.roster.players.iter().map(|player| Event::PlayerLeft(player.id)));
                let farewell = ending.into_farewell();
                (farewell.detail.clone(), Event::Left(farewell))
            }
        };
        self.events.push_back(event);
        self.go_local();
        if !was_asked_for {
            self.close_reason = detail;
        }
    }

    fn reset(&mut self, status: Status, local: PeerId) {
        (self.status, self.local) = (status, local);
        (self.roster, self.host, self.guest) = Default::default();
        self.commands.clear();
        self.close_reason = Detail::default();
    }

    /// Offline there is one player, who comes and goes without a signal.
    fn go_local(&mut self) {
        self.reset(Status::Local, PeerId::SERVER);
        self.roster.players.push(self.host_player());
    }

    fn host_player(&self) -> Player {
        Player { loaded: true, ..Player::new(PeerId::SERVER, 1, &self.name) }
    }
}

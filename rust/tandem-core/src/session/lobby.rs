//! What a game does in a room: names, ready, chat, player data, starting and loading.

use std::time::Duration;

use super::message::{Change, Notice, Request};
use super::roster::MAX_DATA_BYTES;
use super::text::{self, ChatError};
use super::{Event, Session, Status};
use crate::PeerId;

const MAX_UNSENT: usize = 16;

/// Each says what is wrong with a script's call, and what to do instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LobbyError {
    #[error("only the server can do this. Check session.is_authority() first")]
    NotAuthority,
    #[error("this peer is not in a room whose server uses Tandem. Wait for the joined signal")]
    NotJoined,
    #[error("there is no player with the id {0}")]
    NoSuchPlayer(i32),
    #[error("there is no client with the id {0}")]
    NoSuchClient(i32),
    #[error("only a room made with session.host() can keep a player out. Use kick()")]
    NoAdmission,
    #[error("{0}")]
    Chat(#[from] ChatError),
    #[error("too many lines in a short time. Wait a second")]
    TooManyLines,
    #[error("a player's data can hold {MAX_DATA_BYTES} bytes in all")]
    DataTooLarge,
    #[error("{0} of the clients are not ready. Wait for them, or pass force = true")]
    NotReady(usize),
    #[error("the game has already started. Call return_to_lobby() first")]
    AlreadyStarted,
}

impl Session {
    pub fn require_authority(&self) -> Result<(), LobbyError> {
        if self.is_authority() { Ok(()) } else { Err(LobbyError::NotAuthority) }
    }

    /// Does the same thing as the server's own player, or by asking the server.
    fn act(&mut self, notice: Notice, request: Request) -> Result<(), LobbyError> {
        match self.status {
            Status::Local | Status::Server => self.publish(notice),
            Status::Client if self.guest.greeted => self.request(&request),
            // A peer that the game made itself is connected a round trip before it is greeted.
            Status::Client if self.guest.unsent.len() < MAX_UNSENT => {
                self.guest.unsent.push(request)
            }
            _ => return Err(LobbyError::NotJoined),
        }
        Ok(())
    }

    pub fn set_name(&mut self, name: &str) {
        self.name = text::name(name);
        match self.status {
            Status::Local => {
                self.roster.players.iter_mut().for_each(|player| player.name = self.name.clone())
            }
            Status::Server => {
                self.publish(Notice::Changed(self.local, Change::Name(self.name.clone())))
            }
            Status::Connecting | Status::Client => self.request(&Request::Name(self.name.clone())),
        }
    }

    pub fn set_ready(&mut self, ready: bool) -> Result<(), LobbyError> {
        self.act(Notice::Changed(self.local, Change::Ready(ready)), Request::Ready(ready))
    }

    pub fn send_chat(&mut self, now: Duration, line: &str) -> Result<(), LobbyError> {
        let line = text::chat(line)?;
        if self.status == Status::Client && !self.guest.lines.take(now) {
            return Err(LobbyError::TooManyLines);
        }
        self.act(Notice::Chat(self.local, line.clone()), Request::Chat(line))
    }

    /// `None` removes the key.
    pub fn set_player_data(
        &mut self,
        peer: PeerId,
        key: &str,
        value: Option<Vec<u8>>,
    ) -> Result<(), LobbyError> {
        self.require_authority()?;
        let player = self.player(peer).ok_or(LobbyError::NoSuchPlayer(peer.0))?;
        if value.as_ref().is_some_and(|value| !player.has_room_for(key, value)) {
            return Err(LobbyError::DataTooLarge);
        }
        self.publish(Notice::Changed(peer, Change::Data(key.to_owned(), value)));
        Ok(())
    }

    pub fn start_game(&mut self, force: bool) -> Result<(), LobbyError> {
        self.require_authority()?;
        match self.clients().filter(|player| !player.ready).count() {
            _ if self.room().started => return Err(LobbyError::AlreadyStarted),
            waiting @ 1.. if !force => return Err(LobbyError::NotReady(waiting)),
            _ => self.publish(Notice::Started),
        }
        Ok(())
    }

    pub fn return_to_lobby(&mut self) -> Result<(), LobbyError> {
        self.require_authority()?;
        let peers: Vec<_> = self.players().iter().map(|player| player.id).collect();
        for peer in peers {
            self.publish(Notice::Changed(peer, Change::Ready(self.is_stock(peer))));
        }
        self.publish(Notice::Returned);
        Ok(())
    }

    fn is_stock(&self, peer: PeerId) -> bool {
        let candidate = self.host.seats.get(&peer).and_then(|seat| seat.candidate.as_ref());
        candidate.is_some_and(|candidate| candidate.application.is_none())
    }

    /// On the server: a player has the current scene, or has begun to load another.
    pub fn set_loaded(&mut self, peer: PeerId, loaded: bool) {
        if self.is_authority() && !self.is_stock(peer) {
            self.publish(Notice::Changed(peer, Change::Loaded(loaded)));
            self.check_all_loaded();
        }
    }

    /// The scene that the server asked for is in this peer's tree.
    pub fn scene_loaded(&mut self, path: &str) {
        self.roster.room.scene = path.to_owned();
        self.events.push_back(Event::SceneLoaded(path.to_owned()));
        self.host.awaits_players = self.is_authority();
        self.check_all_loaded();
    }

    /// Once for each scene, so that a late joiner does not start the match again.
    pub(super) fn check_all_loaded(&mut self) {
        if self.host.awaits_players
            && self.players().iter().all(|player| player.loaded || !player.connected)
        {
            self.host.awaits_players = false;
            self.publish(Notice::AllLoaded);
        }
    }
}

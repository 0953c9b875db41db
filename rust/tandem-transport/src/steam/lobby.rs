//! A player's place in a Steam lobby, which lasts as long as the value or a clone of it does.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tandem_core::session::Rejection;

use super::SteamSocket;
use super::data::{Listing, game_tag};
use super::door::Door;
use super::post::Post;
use crate::{Advert, Lookup, Remote, lock};

#[derive(Clone, Copy, Debug)]
pub struct LobbyOptions {
    /// How long Steam may take to create the lobby, or to let this player in.
    pub timeout: Duration,
    /// For how long a host hears a silent player again without asking for membership.
    pub memory: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum LobbyState {
    /// Not entered yet, or lost and not yet replaced.
    #[default]
    Pending,
    /// It stays so while the player is on the way back in.
    Open(u64),
    /// The room could not be opened or reached. Nothing that happens later leads to this.
    Failed(Rejection),
}

/// What the lobby's users and its seat share.
#[derive(Default)]
pub(super) struct Notes {
    pub state: LobbyState,
    pub listing: Option<Listing>,
    /// The connections that wait to be told the host.
    pub callers: Vec<Sender<Vec<Remote>>>,
}

#[derive(Clone)]
pub struct Lobby {
    pub(super) notes: Rc<RefCell<Notes>>,
    pub(super) door: Arc<Mutex<Door>>,
    post: Arc<Post>,
    /// What the player asked to join.
    address: String,
}

impl Lobby {
    pub(super) fn new(post: Arc<Post>, id: Option<u64>) -> Self {
        let address = id.map(|id| format!("steam:{id}")).unwrap_or_default();
        Self { notes: Rc::default(), door: Arc::default(), post, address }
    }

    pub fn state(&self) -> LobbyState {
        self.notes.borrow().state.clone()
    }

    /// Says what a search shows of the room; with `None` a search does not find it.
    pub fn publish(&self, game_id: &str, advert: Option<Advert>) {
        let listing = advert.map(|advert| Listing { tag: game_tag(game_id), advert });
        self.notes.borrow_mut().listing = listing;
    }

    /// The host's socket.
    pub fn listen(&self) -> SteamSocket {
        SteamSocket::new(Arc::clone(&self.post), None, Arc::clone(&self.door))
    }

    /// A client's socket, and where its host is. Once that is known, it no longer takes the lobby.
    pub fn dial(&self) -> (SteamSocket, Lookup) {
        let (caller, lookup) = Lookup::awaiting(self.address.clone());
        match lock(&self.door).host {
            Some(host) => _ = caller.send(vec![Remote::Steam(host, 0)]),
            None => self.notes.borrow_mut().callers.push(caller),
        }
        let port = Some(fastrand::u16(..));
        (SteamSocket::new(Arc::clone(&self.post), port, Arc::clone(&self.door)), lookup)
    }
}

//! Rooms on Steam.
//!
//! A room is a Steam lobby, which names its host and decides who may begin to talk to it. Steam's
//! relayed messages serve as datagrams under the same ENet, handshake and admission as on UDP, and go
//! on whatever becomes of the lobby. Every rule is here, above the [`Backend`].
//!
//! A backend can run a game's scripts. So a [`Lobby`] or a [`LobbySearch`] is only a wish and its
//! result, and the calls are made by [`Steam::poll`].

mod backend;
mod data;
mod door;
mod lobby;
mod post;
mod refusal;
mod requests;
mod search;
mod seat;
mod socket;
#[cfg(feature = "steam")]
mod valve;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use tandem_core::session::Detail;

pub use backend::{Backend, CHANNEL, Event, LobbyKind, SEND_FLAGS, Setting};
pub use lobby::{Lobby, LobbyOptions, LobbyState};
pub use search::{FoundLobby, LobbySearch};
pub use socket::SteamSocket;

use post::Post;
use requests::Requests;
use search::{Findings, Lister};
use seat::{Role, Seat};

/// Steam does not measure a link: it sends at a set rate, by default 256 KiB a second, and queues the
/// rest. With this one, it is Tandem's own congestion control that sets the pace.
const SEND_RATE: i32 = 2 << 20;
/// Answers can come a poll or two after a stall, so the stall must not count against them.
const STALL: Duration = Duration::from_millis(500);
const INVITATION_LIFE: Duration = Duration::from_secs(120);

/// Starts Valve's library, in a build that links it. It can be called again after a failure.
pub fn linked_backend() -> Result<Arc<dyn Backend>, Detail> {
    #[cfg(feature = "steam")]
    return valve::connect();
    #[cfg(not(feature = "steam"))]
    Err(Detail::SteamNotBuilt)
}

/// What only a poll uses.
#[derive(Default)]
struct Work {
    seats: Vec<Seat>,
    requests: Requests,
    lister: Lister,
    has_set_rate: bool,
    /// The time without the game's stalls.
    clock: Duration,
    last_poll: Duration,
}

/// A process's one connection to the Steam client.
pub struct Steam {
    backend: Arc<dyn Backend>,
    account: u64,
    post: Arc<Post>,
    new_seats: RefCell<Vec<Seat>>,
    searches: RefCell<Vec<Weak<Findings>>>,
    /// The lobby, and when the invitation lapses.
    invitation: Cell<Option<(u64, Duration)>>,
    work: RefCell<Work>,
}

impl Steam {
    /// `arguments` are the process's: Steam adds to them when an invitation starts the game.
    pub fn new(backend: Arc<dyn Backend>, arguments: impl Iterator<Item = String>) -> Rc<Self> {
        let lobby = arguments.skip_while(|argument| argument != "+connect_lobby").nth(1);
        let lobby = lobby.and_then(|id| id.parse().ok()).filter(|&id| id != 0);
        Rc::new(Self {
            account: backend.account(),
            post: Arc::new(Post::new(Arc::clone(&backend))),
            backend,
            new_seats: RefCell::default(),
            searches: RefCell::default(),
            invitation: Cell::new(lobby.map(|lobby| (lobby, Duration::MAX))),
            work: RefCell::default(),
        })
    }

    pub fn account(&self) -> u64 {
        self.account
    }

    /// A lobby for a room of this player's.
    pub fn host(&self, friends_only: bool, max_players: u32, options: LobbyOptions) -> Lobby {
        self.take_seat(Role::Host(LobbyKind::for_room(friends_only, max_players)), None, options)
    }

    /// Drops an invitation that still waits, which must not take the player out again later.
    pub fn join(&self, lobby: u64, timeout: Duration) -> Lobby {
        self.invitation.set(None);
        self.take_seat(Role::Guest, Some(lobby), LobbyOptions { timeout, memory: Duration::ZERO })
    }

    fn take_seat(&self, role: Role, id: Option<u64>, options: LobbyOptions) -> Lobby {
        let lobby = Lobby::new(Arc::clone(&self.post), id);
        self.new_seats.borrow_mut().push(Seat::new(&lobby, role, id, options));
        lobby
    }

    /// Lists a game's public rooms that have space, for as long as the result is kept.
    pub fn search(&self, game_id: &str) -> LobbySearch {
        let search = LobbySearch::new(game_id);
        self.searches.borrow_mut().push(search.watch());
        search
    }

    /// Opens Steam's dialog, and returns whether there is a lobby to invite friends to.
    pub fn invite_friends(&self, lobby: &Lobby) -> bool {
        let LobbyState::Open(id) = lobby.state() else { return false };
        self.backend.open_invite_dialog(id);
        true
    }

    pub fn has_invitation(&self) -> bool {
        self.invitation.get().is_some()
    }

    /// The lobby that the player last chose in Steam's own interface. It waits to be taken: for a
    /// while, or for good if it is what started the game.
    pub fn take_invitation(&self) -> Option<u64> {
        self.invitation.take().map(|(lobby, _)| lobby)
    }

    /// Call it once a frame. It does nothing if a script that it ran calls it again.
    pub fn poll(&self, now: Duration) {
        let Ok(mut work) = self.work.try_borrow_mut() else { return };
        let backend = &*self.backend;
        let events = backend.poll();
        let Work { seats, requests, lister, has_set_rate, clock, last_poll } = &mut *work;
        *clock += now.saturating_sub(std::mem::replace(last_poll, now)).min(STALL);
        let now = *clock;
        self.invitation.set(self.invitation.get().filter(|&(_, lapses)| now < lapses));
        seats.append(&mut self.new_seats.take());
        seats.extract_if(.., |seat| seat.is_given_up()).for_each(|seat| seat.close(backend));
        if !seats.is_empty() && !std::mem::replace(has_set_rate, true) {
            // Valve asks for the two to be equal.
            backend.configure(Setting::SendRateMax, SEND_RATE);
            backend.configure(Setting::SendRateMin, SEND_RATE);
        }
        // The game may use the same Steam, so an answer that nothing here waits for is the game's.
        for event in events {
            match event {
                Event::Created(lobby) if requests.on_created(lobby) => {
                    if let Some(seat) = seats.iter_mut().find(|seat| seat.is_creating()) {
                        seat.on_created(now, backend, lobby);
                    }
                }
                Event::Entered { lobby, response } if requests.on_entered(lobby, response) => {
                    seats.iter_mut().for_each(|seat| seat.on_entered(now, lobby, response));
                }
                Event::Created(_) | Event::Entered { .. } => {}
                Event::Removed(lobby) => {
                    seats.iter_mut().for_each(|seat| seat.on_removed(now, lobby));
                }
                Event::Listed(lobbies) => lister.on_listed(now, backend, lobbies),
                Event::Invited(lobby) => {
                    if !seats.iter().any(|seat| seat.wants(lobby)) {
                        self.invitation.set(Some((lobby, now + INVITATION_LIFE)));
                    }
                }
            }
        }
        seats.iter_mut().for_each(|seat| seat.poll(now, backend, self.account, requests));
        requests.tidy(now, backend, |lobby| seats.iter().any(|seat| seat.wants(lobby)));
        self.searches.borrow_mut().retain(|search| search.strong_count() > 0);
        let searches = self.searches.borrow().clone();
        lister.poll(now, backend, &searches);
    }

    /// Leaves every lobby now, for a process that is ending.
    pub fn close(&self) {
        let Ok(mut work) = self.work.try_borrow_mut() else { return };
        work.seats.drain(..).for_each(|seat| seat.close(&*self.backend));
        work.requests.tidy(Duration::ZERO, &*self.backend, |_| false);
    }
}

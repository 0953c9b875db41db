//! Gets a player into a lobby, and back into it.
//!
//! Only the first entry can fail. After that a loss of Steam's servers takes the player out, and may
//! give the lobby to another member or end it, while the game goes on. So everyone enters again, a
//! member who was made the owner gives the lobby back, and a host that cannot have it makes another.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tandem_core::session::{Detail, RejectReason, Rejection};

use super::door::Door;
use super::lobby::Notes;
use super::requests::{ENTERED, Requests};
use super::{Backend, Lobby, LobbyKind, LobbyOptions, LobbyState, data, post, refusal};
use crate::{Remote, lock};

const REVIEW_INTERVAL: Duration = Duration::from_millis(200);
/// The pause after a failed attempt to get back, which doubles from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(60)];
/// How long a host waits to be made the owner again.
const HANDBACK_TIMEOUT: Duration = Duration::from_secs(10);
const ANNOUNCE_INTERVAL: Duration = Duration::from_secs(2);
/// For how long Steam must refuse every message before a client stops trying to reach its host.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Host(LobbyKind),
    Guest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Outside {
        until: Duration,
    },
    Asking {
        since: Duration,
    },
    Inside,
    /// Has failed, or waits to hear of another lobby.
    Stopped,
}

pub(super) struct Seat {
    notes: Weak<RefCell<Notes>>,
    door: Arc<Mutex<Door>>,
    role: Role,
    options: LobbyOptions,
    lobby: Option<u64>,
    stage: Stage,
    has_entered: bool,
    pause: Duration,
    next_review: Duration,
    /// Set while a host is in its lobby and does not own it.
    disowned_since: Option<Duration>,
    /// Set once a host has a lobby other than its first.
    next_announcement: Option<Duration>,
    refused_since: Option<Duration>,
}

impl Seat {
    pub fn new(lobby: &Lobby, role: Role, id: Option<u64>, options: LobbyOptions) -> Self {
        Self {
            notes: Rc::downgrade(&lobby.notes),
            door: Arc::clone(&lobby.door),
            role,
            options,
            lobby: id,
            stage: Stage::Outside { until: Duration::ZERO },
            has_entered: false,
            pause: PAUSES[0],
            next_review: Duration::ZERO,
            disowned_since: None,
            next_announcement: None,
            refused_since: None,
        }
    }

    pub fn is_given_up(&self) -> bool {
        self.notes.strong_count() == 0
    }

    pub fn wants(&self, lobby: u64) -> bool {
        self.lobby == Some(lobby)
    }

    pub fn is_creating(&self) -> bool {
        matches!((self.role, self.lobby, self.stage), (Role::Host(_), None, Stage::Asking { .. }))
    }

    pub fn close(self, backend: &dyn Backend) {
        if let (Role::Host(_), Some(lobby), Stage::Inside) = (self.role, self.lobby, self.stage) {
            data::close(backend, lobby);
        }
    }

    pub fn on_created(&mut self, now: Duration, backend: &dyn Backend, lobby: Option<u64>) {
        let (Role::Host(kind), Some(lobby)) = (self.role, lobby) else {
            return self.miss(now, unreachable(Detail::SteamLobbyFailed));
        };
        // The request may have been that of an earlier room.
        backend.set_lobby_kind(lobby, kind);
        if self.has_entered {
            self.next_announcement = Some(now);
        }
        self.enter(now, lobby);
    }

    pub fn on_entered(&mut self, now: Duration, lobby: u64, response: u32) {
        if !self.wants(lobby) || self.stage == Stage::Inside {
            return;
        }
        if response == ENTERED {
            self.enter(now, lobby);
        } else if !self.has_entered || refusal::is_passing(response) {
            self.miss(now, refusal::explain(response));
        } else {
            self.abandon_lobby(now);
        }
    }

    pub fn on_removed(&mut self, now: Duration, lobby: u64) {
        if self.wants(lobby) && self.stage == Stage::Inside {
            self.stage = Stage::Outside { until: now };
        }
    }

    pub fn poll(
        &mut self,
        now: Duration,
        backend: &dyn Backend,
        account: u64,
        requests: &mut Requests,
    ) {
        if now < self.next_review {
            return;
        }
        self.next_review = now + REVIEW_INTERVAL;
        let is_online = backend.is_online();
        // From an earlier join, or one of the game's own. Asking again would tell the game again.
        if let (Stage::Outside { .. }, Some(lobby)) = (self.stage, self.lobby)
            && !self.has_entered
            && is_online
            && backend.lobby_members(lobby).contains(&account)
        {
            self.enter(now, lobby);
        }
        let mut members = Vec::new();
        match (self.stage, self.lobby) {
            (Stage::Inside, Some(lobby)) => {
                members = if is_online { backend.lobby_members(lobby) } else { members };
                if !members.contains(&account) {
                    members.clear();
                    self.on_removed(now, lobby);
                }
            }
            (Stage::Outside { .. }, _) if !is_online && !self.has_entered => {
                self.fail(unreachable(Detail::SteamOffline));
            }
            (Stage::Outside { until }, _) if is_online && now >= until => {
                self.stage = Stage::Asking { since: now };
            }
            (Stage::Asking { since }, _) if now >= since + self.options.timeout => {
                self.miss(now, unreachable(Detail::SteamNoAnswer));
            }
            _ => {}
        }
        match (self.stage, self.lobby, self.role) {
            (Stage::Asking { .. }, Some(lobby), _) => {
                requests.enter(now, backend, lobby, self.options.timeout);
            }
            (Stage::Asking { .. }, None, Role::Host(kind)) => {
                requests.create(now, backend, kind, self.options.timeout);
            }
            (Stage::Inside, Some(lobby), Role::Host(kind)) => {
                let has_space = members.len() < kind.capacity as usize;
                self.keep_lobby(now, backend, account, lobby, has_space);
            }
            (Stage::Inside, Some(lobby), Role::Guest) => {
                self.stay_in_lobby(backend, account, lobby, &members);
            }
            _ => {}
        }
        match self.role {
            Role::Host(_) => self.mind_guests(now, backend, account, &members),
            Role::Guest => self.follow_host(now),
        }
    }

    fn keep_lobby(
        &mut self,
        now: Duration,
        backend: &dyn Backend,
        account: u64,
        lobby: u64,
        has_space: bool,
    ) {
        if backend.lobby_owner(lobby) == account {
            self.disowned_since = None;
            let listing = self.notes.upgrade().and_then(|notes| notes.borrow().listing.clone());
            data::write(backend, lobby, account, listing, has_space);
        } else if now >= *self.disowned_since.get_or_insert(now) + HANDBACK_TIMEOUT {
            self.abandon_lobby(now);
        }
    }

    fn mind_guests(&mut self, now: Duration, backend: &dyn Backend, account: u64, members: &[u64]) {
        let awaited = lock(&self.door).review(now, members, self.options.memory);
        awaited.into_iter().filter(|&it| it != account).for_each(|it| backend.accept(it));
        if let (Some(lobby), Some(due)) = (self.lobby, self.next_announcement)
            && now >= due
        {
            self.next_announcement = Some(now + ANNOUNCE_INTERVAL);
            let guests = lock(&self.door).guests();
            guests.into_iter().for_each(|guest| post::announce_move(backend, guest, lobby));
        }
    }

    fn stay_in_lobby(&mut self, backend: &dyn Backend, account: u64, lobby: u64, members: &[u64]) {
        let known = lock(&self.door).host;
        let Some(host) = known.or_else(|| data::host(backend, lobby)) else {
            return self.fail(refusal::explain(refusal::NO_SUCH_LOBBY));
        };
        lock(&self.door).host = Some(host);
        if let Some(notes) = self.notes.upgrade() {
            for caller in notes.borrow_mut().callers.drain(..) {
                let _ = caller.send(vec![Remote::Steam(host, 0)]);
            }
        }
        if host != account && members.contains(&host) && backend.lobby_owner(lobby) == account {
            backend.set_lobby_owner(lobby, host);
        }
    }

    fn follow_host(&mut self, now: Duration) {
        let (moved_to, refusal) = {
            let door = lock(&self.door);
            (door.moved_to, if door.has_heard_host { None } else { door.refusal })
        };
        if let Some(lobby) = moved_to.filter(|&lobby| !self.wants(lobby)) {
            (self.lobby, self.stage) = (Some(lobby), Stage::Outside { until: now });
        }
        match refusal {
            Some(code) if now >= *self.refused_since.get_or_insert(now) + REFUSAL_TIMEOUT => {
                self.fail(unreachable(Detail::SteamSendRefused { code: code.to_string() }));
            }
            Some(_) => {}
            None => self.refused_since = None,
        }
    }

    fn enter(&mut self, now: Duration, lobby: u64) {
        (self.lobby, self.stage, self.has_entered) = (Some(lobby), Stage::Inside, true);
        (self.pause, self.next_review, self.disowned_since) = (PAUSES[0], now, None);
        self.report(LobbyState::Open(lobby));
    }

    /// An attempt has come to nothing.
    fn miss(&mut self, now: Duration, why: Rejection) {
        if self.has_entered {
            log::debug!("Could not get back into the Steam lobby: {}", why.detail);
            self.stage = Stage::Outside { until: now + self.pause };
            self.pause = (2 * self.pause).min(PAUSES[1]);
        } else {
            self.fail(why);
        }
    }

    /// There is no way back into the lobby.
    fn abandon_lobby(&mut self, now: Duration) {
        match self.role {
            Role::Host(_) => (self.lobby, self.stage) = (None, Stage::Outside { until: now }),
            Role::Guest => self.stage = Stage::Stopped,
        }
        self.report(LobbyState::Pending);
    }

    fn fail(&mut self, why: Rejection) {
        (self.lobby, self.stage) = (None, Stage::Stopped);
        self.report(LobbyState::Failed(why));
    }

    fn report(&self, state: LobbyState) {
        if let Some(notes) = self.notes.upgrade() {
            notes.borrow_mut().state = state;
        }
    }
}

fn unreachable(detail: Detail) -> Rejection {
    Rejection::new(RejectReason::Unreachable, detail)
}

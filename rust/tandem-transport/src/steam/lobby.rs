//! Membership of a Steam lobby, which lasts as long as the value does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use super::search::{ADVERT_KEY, GAME_KEY, game_tag};
use super::{Callback, Steam};
use crate::{Advert, Lookup, Remote};

/// Steam's limit.
const MAX_MEMBERS: u32 = 250;
/// Places beyond the room's, so that a player can get far enough to be told that it is full.
const SPARE_MEMBERS: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LobbyState {
    #[default]
    Pending,
    Open(u64),
    Failed,
}

#[derive(Default)]
struct Known {
    state: LobbyState,
    /// The members at the last refresh, and at the one before, whose goodbyes are still to come.
    members: [BTreeSet<u64>; 2],
    published: Option<Advert>,
}

pub struct Lobby {
    pub(super) steam: Arc<dyn Steam>,
    known: Mutex<Known>,
}

impl Lobby {
    pub fn create(steam: Arc<dyn Steam>, friends_only: bool, max_players: u32) -> Arc<Self> {
        let capacity = max_players.saturating_add(SPARE_MEMBERS).min(MAX_MEMBERS);
        let (lobby, entered) = Self::new(steam, |_| {});
        lobby.steam.create_lobby(friends_only, capacity, entered);
        lobby
    }

    /// The lookup gives the lobby's owner, or fails if Steam does not let this player in.
    pub fn join(steam: Arc<dyn Steam>, id: u64) -> (Arc<Self>, Lookup) {
        let (answer, lookup) = Lookup::awaiting(format!("steam:{id}"));
        let (lobby, entered) =
            Self::new(steam, move |owner| _ = answer.send(vec![Remote::Steam(owner)]));
        lobby.steam.join_lobby(id, entered);
        (lobby, lookup)
    }

    fn new(
        steam: Arc<dyn Steam>,
        tell_owner: impl FnOnce(u64) + Send + 'static,
    ) -> (Arc<Self>, Callback<Option<u64>>) {
        let lobby = Arc::new(Self { steam: Arc::clone(&steam), known: Mutex::default() });
        let waiting = Arc::downgrade(&lobby);
        let entered = move |id: Option<u64>| match (waiting.upgrade(), id) {
            (Some(lobby), Some(id)) => {
                lobby.known().state = LobbyState::Open(id);
                lobby.refresh();
                tell_owner(steam.lobby_owner(id));
            }
            (Some(lobby), None) => lobby.known().state = LobbyState::Failed,
            // The player gave up while Steam was at work.
            (None, Some(id)) => steam.leave_lobby(id),
            (None, None) => {}
        };
        (lobby, Box::new(entered))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        crate::lock(&self.known)
    }

    pub fn state(&self) -> LobbyState {
        self.known().state
    }

    /// Reads who is in the lobby. Call it a few times a second.
    pub fn refresh(&self) {
        let known = &mut *self.known();
        if let LobbyState::Open(id) = known.state {
            known.members.swap(0, 1);
            known.members[0] = self.steam.lobby_members(id).into_iter().collect();
        }
    }

    pub(super) fn has_member(&self, account: u64) -> bool {
        self.known().members.iter().any(|members| members.contains(&account))
    }

    /// Says what a search shows of the room; with `None` a search does not find it.
    pub fn publish(&self, game_id: &str, advert: Option<Advert>) {
        let known = &mut *self.known();
        let advert = advert.map(Advert::cleaned);
        if let LobbyState::Open(id) = known.state
            && known.published != advert
        {
            let text = advert
                .as_ref()
                .and_then(|advert| postcard::to_stdvec(advert).ok())
                .map(|bytes| data_encoding::HEXLOWER.encode(&bytes));
            self.steam.set_lobby_data(id, ADVERT_KEY, text.as_deref().unwrap_or(""));
            self.steam.set_lobby_data(
                id,
                GAME_KEY,
                &text.map(|_| game_tag(game_id)).unwrap_or_default(),
            );
            known.published = advert;
        }
    }

    /// Opens Steam's dialog, and returns whether there is a lobby to invite friends to.
    pub fn invite_friends(&self) -> bool {
        let LobbyState::Open(id) = self.state() else { return false };
        self.steam.open_invite_dialog(id);
        true
    }
}

impl Drop for Lobby {
    /// Steam hands a lobby on to another member, so its listing has to go first.
    fn drop(&mut self) {
        self.publish("", None);
        if let LobbyState::Open(id) = self.state() {
            self.steam.leave_lobby(id);
        }
    }
}

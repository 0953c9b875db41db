//! Lists a game's public lobbies every few seconds.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::{Backend, data};
use crate::Advert;

const INTERVAL: Duration = Duration::from_secs(5);
/// Steam takes up to 20 seconds to answer, and a new request would cancel the last.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundLobby {
    pub id: u64,
    pub advert: Advert,
}

#[derive(Default)]
pub(super) struct Findings {
    tag: String,
    lobbies: RefCell<Vec<FoundLobby>>,
    has_changed: Cell<bool>,
    ask_at: Cell<Duration>,
}

pub struct LobbySearch(Rc<Findings>);

impl LobbySearch {
    pub(super) fn new(game_id: &str) -> Self {
        Self(Rc::new(Findings { tag: data::game_tag(game_id), ..Findings::default() }))
    }

    pub(super) fn watch(&self) -> Weak<Findings> {
        Rc::downgrade(&self.0)
    }

    /// By name. A request that fails leaves them as they were.
    pub fn lobbies(&self) -> Vec<FoundLobby> {
        self.0.lobbies.borrow().clone()
    }

    /// Whether they have changed since the last call.
    pub fn take_changed(&self) -> bool {
        self.0.has_changed.take()
    }
}

/// Makes the requests of all searches, one at a time.
#[derive(Default)]
pub(super) struct Lister {
    /// Whose request is out, and until when it may be answered.
    asked: Option<(Weak<Findings>, Duration)>,
}

impl Lister {
    pub fn poll(&mut self, now: Duration, backend: &dyn Backend, searches: &[Weak<Findings>]) {
        self.asked.take_if(|(search, deadline)| now >= *deadline || search.strong_count() == 0);
        let next = searches.iter().filter_map(Weak::upgrade).min_by_key(|it| it.ask_at.get());
        if let Some(search) = next.filter(|it| self.asked.is_none() && now >= it.ask_at.get()) {
            search.ask_at.set(now + INTERVAL);
            if backend.is_online() {
                self.asked = Some((Rc::downgrade(&search), now + TIMEOUT));
                backend.list_lobbies(&data::filters(&search.tag));
            }
        }
    }

    pub fn on_listed(&mut self, now: Duration, backend: &dyn Backend, listed: Option<Vec<u64>>) {
        let Some(search) = self.asked.take().and_then(|(search, _)| search.upgrade()) else {
            return;
        };
        search.ask_at.set(now + INTERVAL);
        // Without its servers, Steam may also answer that there are none.
        let Some(listed) = listed.filter(|_| backend.is_online()) else {
            return log::debug!("Kept the last list of rooms: Steam gave no new one.");
        };
        let is_ours = |id: &&u64| data::has_tag(backend, **id, &search.tag);
        let ours: Vec<_> = listed.iter().filter(is_ours).copied().collect();
        if ours.is_empty() && !listed.is_empty() {
            return log::debug!("Kept the last list of rooms: Steam answered another request.");
        }
        let read = |id| Some(FoundLobby { id, advert: data::advert(backend, id)? });
        let mut lobbies: Vec<_> = ours.into_iter().filter_map(read).collect();
        lobbies.sort_by(|a, b| (&a.advert.name, a.id).cmp(&(&b.advert.name, b.id)));
        if search.lobbies.replace(lobbies) != *search.lobbies.borrow() {
            search.has_changed.set(true);
        }
    }
}

//! What Steam has been asked for and has granted, apart from who wanted it.
//!
//! A request cannot be taken back. So whoever wants the same next is given its answer, and a lobby
//! is left once nobody wants it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Backend, LobbyKind};

/// Valve's `k_EChatRoomEnterResponseSuccess`.
pub(super) const ENTERED: u32 = 1;
/// An answer that comes later than this is taken for the game's own.
const LATEST_ANSWER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Requests {
    /// When each was made.
    creation: Option<Duration>,
    entries: BTreeMap<u64, Duration>,
    /// The lobbies that have yet to be left.
    granted: BTreeSet<u64>,
}

impl Requests {
    /// Asks, unless that was done less than `timeout` ago.
    pub fn create(
        &mut self,
        now: Duration,
        backend: &dyn Backend,
        kind: LobbyKind,
        timeout: Duration,
    ) {
        if self.creation.is_none_or(|asked| now >= asked + timeout) {
            self.creation = Some(now);
            backend.create_lobby(kind);
        }
    }

    /// Asks, unless that was done less than `timeout` ago.
    pub fn enter(&mut self, now: Duration, backend: &dyn Backend, lobby: u64, timeout: Duration) {
        if self.entries.get(&lobby).is_none_or(|&asked| now >= asked + timeout) {
            self.entries.insert(lobby, now);
            backend.join_lobby(lobby);
        }
    }

    /// Returns whether it was asked for here.
    pub fn on_created(&mut self, lobby: Option<u64>) -> bool {
        let was_asked = self.creation.take().is_some();
        if was_asked {
            self.granted.extend(lobby);
        }
        was_asked
    }

    /// Returns whether it was asked for here.
    pub fn on_entered(&mut self, lobby: u64, response: u32) -> bool {
        let was_asked = self.entries.remove(&lobby).is_some();
        if was_asked && response == ENTERED {
            self.granted.insert(lobby);
        }
        was_asked
    }

    pub fn tidy(&mut self, now: Duration, backend: &dyn Backend, is_wanted: impl Fn(u64) -> bool) {
        self.creation.take_if(|asked| now >= *asked + LATEST_ANSWER);
        self.entries.retain(|_, asked| now < *asked + LATEST_ANSWER);
        for lobby in self.granted.extract_if(.., |&lobby| !is_wanted(lobby)) {
            backend.leave_lobby(lobby);
        }
    }
}

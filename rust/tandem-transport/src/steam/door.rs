//! Whom a room's sockets hear. They share it with the lobby, from any thread.
//!
//! An account has to be in the lobby when it first speaks, which is what makes `friends_only` hold.
//! From then on it is a guest, because Steam takes a player out of a lobby at each loss of its servers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Default)]
pub(super) struct Door {
    members: BTreeSet<u64>,
    /// Since when each has been silent; `None` if it has spoken since the last review.
    guests: BTreeMap<u64, Option<Duration>>,
    /// The one account that a client hears.
    pub host: Option<u64>,
    pub has_heard_host: bool,
    /// The lobby that the host has last said it is in.
    pub moved_to: Option<u64>,
    /// Steam's `EResult`, if it refused the last message for good.
    pub refusal: Option<i32>,
}

impl Door {
    /// On the host: whether to hear an account that has just spoken.
    pub fn lets_in(&mut self, account: u64) -> bool {
        let is_known = self.guests.contains_key(&account) || self.members.contains(&account);
        if is_known {
            self.guests.insert(account, None);
        }
        is_known
    }

    pub fn guests(&self) -> Vec<u64> {
        self.guests.keys().copied().collect()
    }

    /// Takes the lobby's members, and forgets the guests who have been silent for `memory`. Returns
    /// those who may speak and have not, since Steam may be holding their messages back.
    pub fn review(&mut self, now: Duration, members: &[u64], memory: Duration) -> Vec<u64> {
        self.members = members.iter().copied().collect();
        self.guests.retain(|_, silent| silent.is_none_or(|since| now < since + memory));
        let mut awaited = self.members.clone();
        for (account, silent) in &mut self.guests {
            if silent.is_some() {
                awaited.insert(*account);
            } else {
                awaited.remove(account);
                *silent = Some(now);
            }
        }
        awaited.into_iter().collect()
    }
}

//! The clients that have yet to sign in, and which of them gives way when the server is full.
//!
//! Nobody is hurried while there is room. Connecting again does not help to keep a place either,
//! because an address that holds more than its share gives way at once.

use std::cmp::Reverse;
use std::time::Duration;

use ahash::AHashMap;

use crate::{ClientId, limits};

struct Newcomer {
    client: ClientId,
    /// Its address, as limits count that.
    party: u128,
    since: Duration,
}

#[derive(Default)]
pub struct Newcomers {
    /// The oldest first.
    all: Vec<Newcomer>,
    places: AHashMap<u128, usize>,
}

impl Newcomers {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn add(&mut self, client: ClientId, party: u128, now: Duration) {
        self.all.push(Newcomer { client, party, since: now });
        *self.places.entry(party).or_default() += 1;
    }

    pub fn retain(&mut self, is_new: impl Fn(ClientId) -> bool) {
        for gone in self.all.extract_if(.., |newcomer| !is_new(newcomer.client)) {
            if let Some(places @ 2..) = self.places.get_mut(&gone.party) {
                *places -= 1;
            } else {
                self.places.remove(&gone.party);
            }
        }
    }

    pub fn places_of(&self, party: u128) -> usize {
        self.places.get(&party).copied().unwrap_or(0)
    }

    /// Who would give way to an applicant from `party`.
    pub fn displaced_by(&self, party: u128, now: Duration) -> Option<ClientId> {
        let share = self.places_of(party) + 1;
        let may_go = |newcomer: &&Newcomer| {
            now >= newcomer.since + limits::SIGN_IN || self.places_of(newcomer.party) > share
        };
        let candidates = self.all.iter().filter(may_go);
        let first = candidates.min_by_key(|newcomer| Reverse(self.places_of(newcomer.party)));
        first.map(|newcomer| newcomer.client)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Duration = Duration::from_secs(100);

    fn newcomers(parties: &[u128]) -> Newcomers {
        let mut newcomers = Newcomers::default();
        (0..).zip(parties).for_each(|(id, &party)| newcomers.add(ClientId(id), party, START));
        newcomers
    }

    #[test]
    fn the_oldest_newcomer_gives_way_once_it_has_had_time_to_sign_in() {
        let mut newcomers = newcomers(&[1, 2, 3]);
        let due = START + limits::SIGN_IN;
        assert_eq!(newcomers.displaced_by(9, due - Duration::from_millis(1)), None);
        assert_eq!(newcomers.displaced_by(9, due), Some(ClientId(0)));
        newcomers.retain(|client| client != ClientId(0));
        assert_eq!(newcomers.displaced_by(9, due), Some(ClientId(1)));
    }

    #[test]
    fn an_address_with_more_than_its_share_gives_way_at_once_and_first() {
        let mut newcomers = newcomers(&[1, 2, 2]);
        assert_eq!(newcomers.displaced_by(9, START), Some(ClientId(1)));
        assert_eq!(newcomers.displaced_by(9, START + limits::SIGN_IN), Some(ClientId(1)));
        assert_eq!([1, 2].map(|party| newcomers.displaced_by(party, START)), [None, None]);
        newcomers.retain(|client| client != ClientId(1));
        assert_eq!(newcomers.displaced_by(9, START), None);
    }
}

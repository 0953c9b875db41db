//! What each address holds and has spent.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use tandem_rendezvous::{Game, Refusal, RoomId};

use crate::Config;
use crate::metrics::Dropped;
use crate::rate::{Debt, Rate};

const MAX_PARTIES: usize = 100_000;
const REQUESTS_PER_SECOND: u32 = 200;
/// The headers of UDP and IPv6, so that a flood of empty datagrams is not free.
const DATAGRAM_OVERHEAD: usize = 48;
const REMEMBERED_MISSES: usize = 4;

/// What the limits count as one: an IPv4 address, or an IPv6 network.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Party(pub u128);

#[derive(Default)]
struct Account {
    rooms: usize,
    allocations: usize,
    browsers: usize,
    requests: Debt,
    guesses: Debt,
    bytes: Debt,
    /// Asking for one of these again is no new guess. Guests do that until a host is back.
    misses: Vec<(Game, RoomId)>,
}

pub struct Parties {
    accounts: HashMap<Party, Account>,
    ipv6_mask: u128,
    rooms: usize,
    allocations: usize,
    browsers: usize,
    requests: Rate,
    guesses: Rate,
    bytes: Rate,
}

impl Parties {
    pub fn new(config: &Config) -> Self {
        let seconds = Duration::from_secs;
        Self {
            accounts: HashMap::new(),
            ipv6_mask: !u128::MAX.unbounded_shr(config.ipv6_prefix.into()),
            rooms: config.rooms_per_address,
            allocations: config.allocations_per_address,
            browsers: config.browsers_per_address,
            requests: Rate::new(REQUESTS_PER_SECOND.into(), seconds(2)),
            guesses: Rate::new(f64::from(config.guesses_per_minute) / 60.0, seconds(120)),
            bytes: Rate::new(config.bytes_per_second.into(), seconds(1)),
        }
    }

    pub fn len(&self) -> usize {
        self.accounts.len()
    }

    /// Counts a request from an address that has proved itself. All else takes its result.
    pub fn admit(&mut self, now: Duration, ip: IpAddr) -> Result<Party, Dropped> {
        let party = Party(match ip {
            IpAddr::V4(ip) => ip.to_ipv6_mapped().to_bits(),
            IpAddr::V6(ip) => ip.to_bits() & self.ipv6_mask,
        });
        if self.accounts.len() >= MAX_PARTIES && !self.accounts.contains_key(&party) {
            return Err(Dropped::Addresses);
        }
        let rate = self.requests;
        if !self.account(party).requests.spend(now, rate, 1) {
            return Err(Dropped::Requests);
        }
        Ok(party)
    }

    fn account(&mut self, party: Party) -> &mut Account {
        self.accounts.entry(party).or_default()
    }

    pub fn guess(&mut self, now: Duration, party: Party) -> Result<(), Refusal> {
        let rate = self.guesses;
        if self.account(party).guesses.spend(now, rate, 1) {
            Ok(())
        } else {
            Err(Refusal::TooManyGuesses)
        }
    }

    /// Counts a guess at a room that does not exist, and gives the answer to it.
    pub fn miss(&mut self, now: Duration, party: Party, room: (Game, RoomId)) -> Refusal {
        let rate = self.guesses;
        let account = self.account(party);
        // Without a guess left a hit is refused, so a miss must not be told from it.
        if !account.guesses.can_spend(now, rate, 1) {
            return Refusal::TooManyGuesses;
        }
        if !account.misses.contains(&room) {
            account.guesses.spend(now, rate, 1);
            account.misses.insert(0, room);
            account.misses.truncate(REMEMBERED_MISSES);
        }
        Refusal::NoSuchRoom
    }

    pub fn may_send(&mut self, now: Duration, party: Party, bytes: usize) -> bool {
        let rate = self.bytes;
        self.account(party).bytes.spend(now, rate, bytes + DATAGRAM_OVERHEAD)
    }

    pub fn take_room(&mut self, party: Party) -> bool {
        let most = self.rooms;
        take(&mut self.account(party).rooms, most)
    }

    pub fn return_room(&mut self, party: Party) {
        self.account(party).rooms -= 1;
    }

    pub fn take_allocation(&mut self, party: Party) -> bool {
        let most = self.allocations;
        take(&mut self.account(party).allocations, most)
    }

    pub fn return_allocation(&mut self, party: Party) {
        self.account(party).allocations -= 1;
    }

    pub fn take_browser(&mut self, party: Party) -> bool {
        let most = self.browsers;
        take(&mut self.account(party).browsers, most)
    }

    pub fn return_browser(&mut self, party: Party) {
        self.account(party).browsers -= 1;
    }

    /// Forgets those that hold nothing and owe nothing.
    pub fn expire(&mut self, now: Duration) {
        self.accounts.retain(|_, account| {
            let debts = [account.requests, account.guesses, account.bytes];
            account.rooms + account.allocations + account.browsers > 0
                || !debts.iter().all(|debt| debt.is_paid(now))
        });
    }
}

fn take(held: &mut usize, most: usize) -> bool {
    let is_free = *held < most;
    *held += usize::from(is_free);
    is_free
}

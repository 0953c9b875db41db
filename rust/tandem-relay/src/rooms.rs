//! The open rooms, the guests that each has lately had, and the list.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::time::Duration;

use subtle::ConstantTimeEq;
use tandem_rendezvous::{Game, Key, Listing, Member, ROOM_LIFETIME, Refusal, RoomId};

use crate::Path;
use crate::parties::{Parties, Party};
use crate::tickets::RoomTag;

/// A guest is needed only while it joins, so the one that was longest silent makes way.
const MAX_GUESTS: usize = 256;
const GUEST_LIFETIME: Duration = Duration::from_secs(600);

pub type Name = (Game, RoomId);

/// How to send a peer something that it has not asked for.
#[derive(Clone, Copy)]
pub struct Contact {
    pub path: Path,
    pub party: Party,
    pub token: u64,
    pub heard_at: Duration,
}

pub struct Room {
    pub tag: RoomTag,
    pub host: Contact,
    key: Key,
    guests: HashMap<Member, Contact>,
}

impl Room {
    pub fn is_hosted_by(&self, key: &Key) -> bool {
        self.key.ct_eq(key).into()
    }

    pub fn guest(&self, now: Duration, member: Member) -> Option<&Contact> {
        self.guests.get(&member).filter(|guest| now < guest.heard_at + GUEST_LIFETIME)
    }

    pub fn note_guest(&mut self, member: Member, contact: Contact) {
        self.guests.insert(member, contact);
        if self.guests.len() > MAX_GUESTS {
            let others = self.guests.iter().filter(|(other, _)| **other != member);
            if let Some((&oldest, _)) = others.min_by_key(|(_, guest)| guest.heard_at) {
                self.guests.remove(&oldest);
            }
        }
    }
}

pub struct Rooms {
    rooms: HashMap<Name, Room>,
    adverts: BTreeMap<Name, Vec<u8>>,
    most: usize,
}

impl Rooms {
    pub fn new(most: usize) -> Self {
        Self { rooms: HashMap::new(), adverts: BTreeMap::new(), most }
    }

    pub fn len(&self) -> usize {
        self.rooms.len()
    }

    pub fn listed(&self) -> usize {
        self.adverts.len()
    }

    pub fn get(&mut self, name: Name) -> Option<&mut Room> {
        self.rooms.get_mut(&name)
    }

    /// Opens a room, or keeps one that has this key.
    pub fn register(
        &mut self,
        parties: &mut Parties,
        name: Name,
        key: Key,
        host: Contact,
    ) -> Result<RoomTag, Refusal> {
        if let Some(room) = self.rooms.get_mut(&name)
            && room.is_hosted_by(&key)
        {
            if room.host.party != host.party {
                if !parties.take_room(host.party) {
                    return Err(Refusal::TooManyRooms);
                }
                parties.return_room(room.host.party);
            }
            room.host = host;
            return Ok(room.tag);
        }
        // These come before the guess, so that a host which keeps asking does not use up the
        // guesses of the guests at its address.
        if self.rooms.len() >= self.most {
            return Err(Refusal::Full);
        }
        if !parties.take_room(host.party) {
            return Err(Refusal::TooManyRooms);
        }
        // The answer tells whether the id is in use, so asking is a guess.
        let mut outcome = parties.guess(host.heard_at, host.party);
        if outcome.is_ok() && self.rooms.contains_key(&name) {
            outcome = Err(Refusal::Taken);
        }
        if let Err(refusal) = outcome {
            parties.return_room(host.party);
            return Err(refusal);
        }
        let tag = RoomTag::new(name, &key);
        self.rooms.insert(name, Room { tag, host, key, guests: HashMap::new() });
        Ok(tag)
    }

    pub fn advertise(&mut self, name: Name, advert: Option<Vec<u8>>) {
        match advert {
            Some(advert) => self.adverts.insert(name, advert),
            None => self.adverts.remove(&name),
        };
    }

    pub fn close(&mut self, parties: &mut Parties, name: Name, key: &Key) {
        if let Some(room) = self.rooms.get(&name)
            && room.is_hosted_by(key)
        {
            parties.return_room(room.host.party);
            self.rooms.remove(&name);
            self.adverts.remove(&name);
        }
    }

    /// The game's listed rooms after this one, in the order of their ids.
    pub fn list(&self, game: Game, after: Option<RoomId>) -> impl Iterator<Item = Listing> {
        let first = match after {
            Some(room) => Bound::Excluded((game, room)),
            None => Bound::Included((game, RoomId(0))),
        };
        let adverts = self.adverts.range((first, Bound::Included((game, RoomId(u32::MAX)))));
        adverts.map(|(&(_, room), advert)| Listing { room, advert: advert.clone() })
    }

    pub fn expire(&mut self, now: Duration, parties: &mut Parties) {
        for (name, room) in
            self.rooms.extract_if(|_, room| now >= room.host.heard_at + ROOM_LIFETIME)
        {
            parties.return_room(room.host.party);
            self.adverts.remove(&name);
        }
    }
}

//! Answers Tandem's own requests: about rooms, and for signals to be passed on.

use std::time::Duration;

use tandem_rendezvous::{
    Answer, Ask, Game, Guest, Key, Refusal, Reply, Request, RoomId, Unreadable,
};

use crate::Path;
use crate::exchange::{Outcome, Shared};
use crate::metrics::Dropped;
use crate::proof::Proofs;
use crate::rooms::{Contact, Name, Room, Rooms};
use crate::tickets::{self, Seat};

const COOKIE_PERIOD: Duration = Duration::from_secs(120);
/// What a page of the list takes beside its rooms, and a room beside its advert, at most.
const PAGE_OVERHEAD: usize = 24;
const LISTING_OVERHEAD: usize = 8;

pub struct Rendezvous {
    pub rooms: Rooms,
    cookies: Proofs,
}

impl Rendezvous {
    pub fn new(secret: &[u8], most_rooms: usize) -> Self {
        let cookies = Proofs::new(secret, "cookies", COOKIE_PERIOD);
        Self { rooms: Rooms::new(most_rooms), cookies }
    }

    pub fn handle(
        &mut self,
        shared: &mut Shared,
        now: Duration,
        from: Path,
        datagram: &[u8],
    ) -> Result<Outcome<'static>, Dropped> {
        let Request { token, cookie, game, ask } = match Request::decode(datagram) {
            Ok(request) => request,
            Err(Unreadable::Malformed) => return Err(Dropped::Malformed),
            Err(Unreadable::Version { token, .. }) => {
                shared.counters.other_versions += 1;
                return Ok(Outcome::Answer(from, Reply::other_version(token)));
            }
        };
        let seen = from.remote;
        if !self.cookies.holds(now, seen, &cookie) {
            let answer = Answer::Cookie { cookie: self.cookies.make(now, seen), seen };
            return Ok(Outcome::Answer(from, Reply { token, answer }.encode()));
        }
        let outcome = match shared.parties.admit(now, seen.ip()) {
            Ok(party) => self.carry_out(
                shared,
                Contact { path: from, party, token, heard_at: now },
                game,
                ask,
            ),
            Err(Dropped::Addresses) => Err(Refusal::Full),
            Err(dropped) => return Err(dropped),
        };
        match outcome {
            Ok(Some((to, answer))) => {
                Ok(Outcome::Answer(to.path, Reply { token: to.token, answer }.encode()))
            }
            Ok(None) => Err(Dropped::NoPeer),
            Err(refusal) => {
                shared.counters.count_refused(refusal);
                Ok(Outcome::Answer(
                    from,
                    Reply { token, answer: Answer::Refused(refusal) }.encode(),
                ))
            }
        }
    }

    fn carry_out(
        &mut self,
        shared: &mut Shared,
        sender: Contact,
        game: Game,
        ask: Ask,
    ) -> Result<Option<(Contact, Answer)>, Refusal> {
        let (now, seen, bytes) = (sender.heard_at, sender.path.remote, ask.padded_bytes());
        let ticket = |shared: &Shared, room, key: &Key| {
            shared.tickets.issue(now, Seat { room, member: tickets::member(key) }, sender.party)
        };
        Ok(match ask {
            Ask::Register { room, key, advert } => {
                let before = self.rooms.len();
                let tag = self.rooms.register(&mut shared.parties, (game, room), key, sender)?;
                shared.counters.rooms_opened += (self.rooms.len() - before) as u64;
                self.rooms.advertise((game, room), advert);
                Some((sender, Answer::Registered { seen, ticket: ticket(shared, tag, &key) }))
            }
            Ask::Close { room, key } => {
                self.rooms.close(&mut shared.parties, (game, room), &key);
                Some((sender, Answer::Closed))
            }
            Ask::Find { room, key } => {
                let tag = self.enter(shared, sender, (game, room), &key)?.tag;
                Some((sender, Answer::Found { seen, ticket: ticket(shared, tag, &key) }))
            }
            Ask::ToHost { room, key, signal } => {
                let host = self.enter(shared, sender, (game, room), &key)?.host;
                let guest = Guest { member: tickets::member(&key), seen };
                Some((host, Answer::FromGuest { guest, signal }))
            }
            Ask::ToGuest { room, key, guest, signal } => {
                // To anyone but its host, a room that exists must look like one that does not.
                let room = self.rooms.get((game, room)).filter(|room| room.is_hosted_by(&key));
                let guest = room.ok_or(Refusal::NoSuchRoom)?.guest(now, guest);
                guest.map(|&guest| (guest, Answer::FromHost { signal }))
            }
            Ask::List { after } => Some((sender, self.page(game, after, bytes))),
        })
    }

    /// Finds a room for a guest, which costs a guess unless the room knows it.
    fn enter(
        &mut self,
        shared: &mut Shared,
        guest: Contact,
        name: Name,
        key: &Key,
    ) -> Result<&Room, Refusal> {
        let (now, member) = (guest.heard_at, tickets::member(key));
        let Some(room) = self.rooms.get(name) else {
            return Err(shared.parties.miss(now, guest.party, name));
        };
        if room.guest(now, member).is_none() {
            shared.parties.guess(now, guest.party)?;
            shared.counters.guests += 1;
        }
        room.note_guest(member, guest);
        Ok(room)
    }

    fn page(&self, game: Game, after: Option<RoomId>, most_bytes: usize) -> Answer {
        let (mut rooms, mut bytes) = (Vec::new(), PAGE_OVERHEAD);
        for listing in self.rooms.list(game, after) {
            bytes += LISTING_OVERHEAD + listing.advert.len();
            if bytes > most_bytes {
                return Answer::Rooms { rooms, more: true };
            }
            rooms.push(listing);
        }
        Answer::Rooms { rooms, more: false }
    }
}

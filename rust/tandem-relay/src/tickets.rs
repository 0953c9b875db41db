//! Short-lived TURN credentials, as in coturn's `use-auth-secret`: the user's name starts with its
//! expiry, and the password is a MAC of the name. So nothing is kept for them.

use std::time::Duration;

use data_encoding::{BASE64, HEXLOWER};
use ring::{digest, hmac};
use tandem_rendezvous::{Game, Key, Member, RoomId, Ticket};

use crate::parties::Party;
use crate::{Coturn, proof};

/// How long a ticket opens allocations. One that is open can be refreshed for ever.
const TICKET_LIFETIME: Duration = Duration::from_secs(600);

/// Tells a room from every other, also from a later one with its id. It outlasts a restart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RoomTag(u128);

/// Whose ticket it is.
#[derive(Clone, Copy)]
pub struct Seat {
    pub room: RoomTag,
    pub member: Member,
}

fn digest_of<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let digest = digest::digest(&digest::SHA256, &parts.concat());
    std::array::from_fn(|index| digest.as_ref()[index])
}

pub fn member(key: &Key) -> Member {
    Member(u64::from_le_bytes(digest_of(&[key])))
}

impl RoomTag {
    pub fn new((game, room): (Game, RoomId), host: &Key) -> Self {
        Self(u128::from_le_bytes(digest_of(&[&game, &room.0.to_le_bytes(), host])))
    }
}

pub struct Tickets {
    own_key: hmac::Key,
    coturn: Option<Coturn>,
    pub unix_time: Duration,
}

fn sha1_key(secret: &[u8]) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, secret)
}

fn password(key: &hmac::Key, username: &str) -> String {
    BASE64.encode(hmac::sign(key, username.as_bytes()).as_ref())
}

impl Tickets {
    pub fn new(secret: &[u8], coturn: Option<Coturn>) -> Self {
        Self {
            own_key: sha1_key(proof::derive(secret, "tickets").as_ref()),
            coturn: coturn.filter(|coturn| !coturn.servers.is_empty()),
            unix_time: Duration::ZERO,
        }
    }

    pub fn issue(&self, now: Duration, seat: Seat, party: Party) -> Ticket {
        let Some(coturn) = &self.coturn else {
            let expiry = (now + TICKET_LIFETIME).as_secs();
            let username = format!("{expiry}:{:032x}:{:016x}", seat.room.0, seat.member.0);
            let password = password(&self.own_key, &username);
            return Ticket { server: Vec::new(), username, password };
        };
        // coturn's `user-quota` goes by what follows the expiry, so that names the address.
        let user: [u8; 8] = digest_of(&[&party.0.to_le_bytes()]);
        let expiry = (self.unix_time + TICKET_LIFETIME).as_secs();
        let username = format!("{expiry}:{}", HEXLOWER.encode(&user));
        let password = password(&sha1_key(coturn.secret.as_bytes()), &username);
        let server = &coturn.servers[(seat.room.0 % coturn.servers.len() as u128) as usize];
        Ticket { server: server.clone(), username, password }
    }

    /// The password that the relay's own TURN expects of this user.
    pub fn own_password(&self, username: &str) -> String {
        password(&self.own_key, username)
    }
}

/// Reads the name in one of the relay's own tickets, unless that has expired.
pub fn seat_of(now: Duration, username: &str) -> Option<Seat> {
    let mut parts = username.split(':');
    if parts.next()?.parse::<u64>().ok()? <= now.as_secs() {
        return None;
    }
    let room = RoomTag(u128::from_str_radix(parts.next()?, 16).ok()?);
    Some(Seat { room, member: Member(u64::from_str_radix(parts.next()?, 16).ok()?) })
}

//! Messages as datagrams: a prefix, the version and the token, which keep their places in every
//! version, and then the rest in postcard.

use serde::Serialize;

use crate::{Ask, Reply, Request};

pub const VERSION: u8 = 1;

/// STUN and TURN never start with this first byte. The two differ, so relays cannot be set to
/// answer each other.
const REQUEST: [u8; 8] = *b"\xf4Tandem?";
const REPLY: [u8; 8] = *b"\xf4Tandem!";

/// What a datagram between a game and a relay or a TURN server is, by its first byte.
///
/// A game's own datagrams can start with any byte. They are told apart by their sender, since they
/// never come from such a server unwrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Stun,
    ChannelData,
    Rendezvous,
}

impl Kind {
    pub fn of(datagram: &[u8]) -> Option<Self> {
        match *datagram.first()? {
            0..=3 => Some(Self::Stun),
            0x40..=0x7f => Some(Self::ChannelData),
            first if first == REQUEST[0] => Some(Self::Rendezvous),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Malformed,
    /// The sender speaks another version.
    Version {
        version: u8,
        token: u64,
    },
}

fn header(prefix: [u8; 8], token: u64) -> Vec<u8> {
    [&prefix[..], &[VERSION], &token.to_le_bytes()].concat()
}

fn frame(prefix: [u8; 8], token: u64, body: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(body, header(prefix, token)).unwrap_or_default()
}

fn unframe(prefix: [u8; 8], datagram: &[u8]) -> Result<(u64, &[u8]), Unreadable> {
    let Some([version, rest @ ..]) = datagram.strip_prefix(&prefix) else {
        return Err(Unreadable::Malformed);
    };
    let (token, body) = rest.split_first_chunk().ok_or(Unreadable::Malformed)?;
    let token = u64::from_le_bytes(*token);
    if *version != VERSION {
        return Err(Unreadable::Version { version: *version, token });
    }
    Ok((token, body))
}

impl Request {
    pub fn encode(&self) -> Vec<u8> {
        let body = (self.cookie, self.game, &self.ask);
        let mut bytes = frame(REQUEST, self.token, &body);
        bytes.resize(bytes.len().max(self.ask.padded_bytes()), 0);
        bytes
    }

    /// A request without its padding is malformed.
    pub fn decode(datagram: &[u8]) -> Result<Self, Unreadable> {
        let (token, body) = unframe(REQUEST, datagram)?;
        let (cookie, game, ask): (_, _, Ask) =
            postcard::from_bytes(body).map_err(|_| Unreadable::Malformed)?;
        if datagram.len() < ask.padded_bytes() || !ask.is_within_bounds() {
            return Err(Unreadable::Malformed);
        }
        Ok(Self { token, cookie, game, ask })
    }
}

impl Reply {
    pub fn encode(&self) -> Vec<u8> {
        frame(REPLY, self.token, &self.answer)
    }

    /// The answer to a request of another version, which reads there as [`Unreadable::Version`].
    pub fn other_version(token: u64) -> Vec<u8> {
        header(REPLY, token)
    }

    pub fn decode(datagram: &[u8]) -> Result<Self, Unreadable> {
        let (token, body) = unframe(REPLY, datagram)?;
        let answer = postcard::from_bytes(body).map_err(|_| Unreadable::Malformed)?;
        Ok(Self { token, answer })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Answer, MAX_PAYLOAD_BYTES, Member, Refusal, RoomId};

    fn request(ask: Ask) -> Request {
        Request { token: 0x0102, cookie: [3; 16], game: [4; 16], ask }
    }

    #[test]
    fn the_bytes_are_as_the_manual_says() {
        let join = request(Ask::ToHost { room: RoomId(300), key: [5; 16], signal: vec![8, 9] });
        let header = |prefix: &[u8]| [prefix, &[1, 2, 1, 0, 0, 0, 0, 0, 0]].concat();
        let mut bytes = header(b"\xf4Tandem?");
        bytes.extend([&[3; 16][..], &[4; 16], &[3, 0xac, 2], &[5; 16]].concat());
        bytes.extend([2, 8, 9]);
        bytes.resize(512, 0);
        assert_eq!((join.encode(), Request::decode(&bytes)), (bytes, Ok(join)));

        let reply = Reply { token: 0x0102, answer: Answer::Refused(Refusal::Full) };
        let bytes = [header(b"\xf4Tandem!"), vec![1, 4]].concat();
        assert_eq!((reply.encode(), Reply::decode(&bytes)), (bytes, Ok(reply)));
    }

    #[test]
    fn a_request_without_its_padding_is_malformed() {
        let bytes = request(Ask::List { after: None }).encode();
        assert!(Request::decode(&bytes).is_ok());
        for length in 0..bytes.len() {
            assert_eq!(Request::decode(&bytes[..length]), Err(Unreadable::Malformed));
        }
    }

    #[test]
    fn an_advert_or_a_signal_past_its_bound_is_malformed() {
        let (room, key, guest) = (RoomId(u32::MAX), [5; 16], Member(u64::MAX));
        for (bytes, fits) in [(MAX_PAYLOAD_BYTES, true), (MAX_PAYLOAD_BYTES + 1, false)] {
            for ask in [
                Ask::Register { room, key, advert: Some(vec![9; bytes]) },
                Ask::ToHost { room, key, signal: vec![9; bytes] },
                Ask::ToGuest { room, key, guest, signal: vec![9; bytes] },
            ] {
                assert_eq!(Request::decode(&request(ask).encode()).is_ok(), fits);
            }
        }
    }

    #[test]
    fn another_version_is_named() {
        let mut bytes = Reply::other_version(7);
        bytes[8] = 9;
        assert_eq!(Reply::decode(&bytes), Err(Unreadable::Version { version: 9, token: 7 }));
        assert_eq!(Request::decode(&bytes), Err(Unreadable::Malformed));
    }
}

//! A query is padded to [`QUERY_BYTES`], and no reply is longer; so a forged sender gains nothing.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tandem_core::session::text;

pub(super) const QUERY_BYTES: usize = 384;
const QUERY: [u8; 8] = *b"Tandem?1";
const REPLY: [u8; 8] = *b"Tandem!1";
const MAX_SCENE_BYTES: usize = 200;

pub type GameDigest = [u8; 16];

pub(crate) fn game_digest(game_id: &str) -> GameDigest {
    let digest = Sha256::digest(game_id);
    std::array::from_fn(|index| digest[index])
}

/// What a room says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Advert {
    pub name: String,
    /// The only address on which it listens, if there is just one.
    pub ip: Option<IpAddr>,
    pub port: u16,
    pub websocket_port: Option<u16>,
    pub players: u32,
    pub max_players: u32,
    pub has_password: bool,
    pub scene: String,
}

impl Advert {
    pub(crate) fn cleaned(self) -> Self {
        let name = text::clean_and_cut(&self.name, text::MAX_NAME_BYTES);
        Self { name, scene: text::clean_and_cut(&self.scene, MAX_SCENE_BYTES), ..self }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Query {
    pub game: GameDigest,
    /// Random; the reply repeats it.
    pub token: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub token: u64,
    /// Random; tells that replies through several interfaces are from one room.
    pub room: u64,
    pub advert: Advert,
}

impl Query {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = postcard::to_extend(self, QUERY.to_vec()).unwrap_or_default();
        bytes.resize(QUERY_BYTES, 0);
        bytes
    }

    pub fn decode(datagram: &[u8]) -> Option<Self> {
        postcard::from_bytes(datagram.get(..QUERY_BYTES)?.strip_prefix(&QUERY)?).ok()
    }
}

impl Reply {
    pub fn encode(self) -> Vec<u8> {
        let reply = Self { advert: self.advert.cleaned(), ..self };
        postcard::to_extend(&reply, REPLY.to_vec()).unwrap_or_default()
    }

    pub fn decode(datagram: &[u8]) -> Option<Self> {
        let reply: Self = postcard::from_bytes(datagram.strip_prefix(&REPLY)?).ok()?;
        Some(Self { advert: reply.advert.cleaned(), ..reply })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_reply_is_no_larger_than_the_smallest_query() {
        let advert = Advert {
            name: "n".repeat(999),
            ip: Some(std::net::Ipv6Addr::LOCALHOST.into()),
            port: u16::MAX,
            websocket_port: Some(u16::MAX),
            players: u32::MAX,
            max_players: u32::MAX,
            has_password: true,
            scene: "s".repeat(999),
        };
        let reply = Reply { token: u64::MAX, room: u64::MAX, advert }.encode();
        let query = Query { game: game_digest(""), token: 0 }.encode();
        assert!(Query::decode(&query).is_some());
        assert!(
            (0..reply.len()).all(|length| query.get(..length).and_then(Query::decode).is_none())
        );
        assert!(reply.len() <= query.len());
    }
}

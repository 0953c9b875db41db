//! What a room keeps in its lobby's data.

use data_encoding::HEXLOWER;

use super::Backend;
use crate::Advert;
use crate::search::game_digest;

/// The host's account, or [`CLOSED`]. The lobby's owner is someone else while the host is away.
const HOST_KEY: &str = "tandem_host";
const CLOSED: &str = "0";
const ADVERT_KEY: &str = "tandem_room";
/// [`HAS_SPACE`] or empty. Steam's own count of free places would include the spare ones.
const SPACE_KEY: &str = "tandem_space";
const HAS_SPACE: &str = "1";
const GAME_KEY: &str = "tandem_game";

pub(super) fn game_tag(game_id: &str) -> String {
    HEXLOWER.encode(&game_digest(game_id))
}

/// What a search shows of a room.
#[derive(Clone)]
pub(super) struct Listing {
    pub tag: String,
    pub advert: Advert,
}

/// Only the lobby's owner can. What is there already is left, since each change goes to every member.
pub(super) fn write(
    backend: &dyn Backend,
    lobby: u64,
    host: u64,
    listing: Option<Listing>,
    lobby_has_space: bool,
) {
    let (mut tag, mut text, mut space) = Default::default();
    if let Some(listing) = listing {
        let advert = listing.advert.cleaned();
        text = HEXLOWER.encode(&postcard::to_stdvec(&advert).unwrap_or_default());
        tag = listing.tag;
        if lobby_has_space && advert.players < advert.max_players {
            space = HAS_SPACE.to_owned();
        }
    }
    let host = host.to_string();
    for (key, value) in [(HOST_KEY, host), (ADVERT_KEY, text), (SPACE_KEY, space), (GAME_KEY, tag)]
    {
        if backend.lobby_data(lobby, key) != value {
            backend.set_lobby_data(lobby, key, &value);
        }
    }
}

/// Steam hands a lobby on to another member, so it must no longer be found or joined.
pub(super) fn close(backend: &dyn Backend, lobby: u64) {
    backend.set_lobby_data(lobby, GAME_KEY, "");
    backend.set_lobby_data(lobby, HOST_KEY, CLOSED);
}

/// `None` if the room has closed. In a lobby's first moments only its owner is known.
pub(super) fn host(backend: &dyn Backend, lobby: u64) -> Option<u64> {
    let named = backend.lobby_data(lobby, HOST_KEY).parse();
    Some(named.unwrap_or_else(|_| backend.lobby_owner(lobby))).filter(|&account| account != 0)
}

/// A list has at most 50 lobbies, so Steam must leave out the full ones itself.
pub(super) fn filters(tag: &str) -> [(&str, &str); 2] {
    [(GAME_KEY, tag), (SPACE_KEY, HAS_SPACE)]
}

pub(super) fn has_tag(backend: &dyn Backend, lobby: u64, tag: &str) -> bool {
    backend.lobby_data(lobby, GAME_KEY).eq_ignore_ascii_case(tag)
}

pub(super) fn advert(backend: &dyn Backend, lobby: u64) -> Option<Advert> {
    let bytes = HEXLOWER.decode(backend.lobby_data(lobby, ADVERT_KEY).as_bytes()).ok()?;
    postcard::from_bytes(&bytes).ok().map(Advert::cleaned)
}

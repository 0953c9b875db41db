//! Why Steam keeps a player out of a lobby: the values of Valve's `EChatRoomEnterResponse`.

use tandem_core::session::{Detail, RejectReason, Rejection};

pub(super) const NO_SUCH_LOBBY: u32 = 2;
const NOT_ALLOWED: u32 = 3;
const FULL: u32 = 4;
const ERROR: u32 = 5;
const BANNED: u32 = 6;
const LIMITED_ACCOUNT: u32 = 7;
const COMMUNITY_BAN: u32 = 9;
const BLOCKED_BY_MEMBER: u32 = 10;
const HAS_BLOCKED_MEMBER: u32 = 11;
const TOO_OFTEN: u32 = 15;

/// Whether the same request may well succeed later.
pub(super) fn is_passing(response: u32) -> bool {
    matches!(response, ERROR | TOO_OFTEN)
}

pub(super) fn explain(response: u32) -> Rejection {
    let (reason, detail) = match response {
        NO_SUCH_LOBBY => (RejectReason::Unreachable, Detail::SteamLobbyGone),
        NOT_ALLOWED => (RejectReason::Refused, Detail::SteamFriendsOnly),
        FULL => (RejectReason::ServerFull, Detail::RoomFull),
        BANNED => (RejectReason::Banned, Detail::Banned),
        LIMITED_ACCOUNT | COMMUNITY_BAN => (RejectReason::Refused, Detail::SteamAccountLimited),
        BLOCKED_BY_MEMBER | HAS_BLOCKED_MEMBER => (RejectReason::Refused, Detail::SteamBlocked),
        TOO_OFTEN => (RejectReason::Refused, Detail::SteamTooManyJoins),
        _ => (RejectReason::Unreachable, Detail::SteamJoinFailed { code: response.to_string() }),
    };
    Rejection::new(reason, detail)
}

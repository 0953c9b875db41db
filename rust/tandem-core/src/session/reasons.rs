//! Why a client was not let in, or why a connection ended. The numbers are public API.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RejectReason {
    VersionMismatch = 1,
    SceneMismatch,
    ServerFull,
    WrongPassword,
    Banned,
    GameInProgress,
    Unreachable,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DisconnectReason {
    Quit = 1,
    Timeout,
    Kicked,
    ProtocolViolation,
    ServerShutdown,
}

impl DisconnectReason {
    pub fn from_number(number: u32) -> Option<Self> {
        use DisconnectReason::{Kicked, ProtocolViolation, Quit, ServerShutdown, Timeout};
        [Quit, Timeout, Kicked, ProtocolViolation, ServerShutdown]
            .into_iter()
            .find(|&reason| reason as u32 == number)
    }
}

/// The end of an attempt to join. `detail` is a sentence fit to show a player.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    pub reason: RejectReason,
    pub detail: String,
}

impl Rejection {
    pub fn new(reason: RejectReason, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self { reason, detail }
    }
}

/// The end of a connection. `detail` is a sentence fit to show a player.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Farewell {
    pub reason: DisconnectReason,
    pub detail: String,
}

impl Farewell {
    /// An empty `detail` gives the usual sentence for the reason.
    pub fn new(reason: DisconnectReason, detail: &str) -> Self {
        let detail = super::text::clean_and_cut(detail, super::text::MAX_DETAIL_BYTES);
        if detail.is_empty() {
            return reason.into();
        }
        Self { reason, detail }
    }
}

impl From<DisconnectReason> for Farewell {
    fn from(reason: DisconnectReason) -> Self {
        let detail = match reason {
            DisconnectReason::Quit => "You left the room.",
            DisconnectReason::Timeout => "The connection was lost.",
            DisconnectReason::Kicked => "The host removed you from the room.",
            DisconnectReason::ProtocolViolation => "The other side sent data that makes no sense.",
            DisconnectReason::ServerShutdown => "The host closed the room.",
        };
        let detail = detail.to_owned();
        Self { reason, detail }
    }
}

//! Why a client was not let in, or why a connection ended. The numbers are public API.

use serde::{Deserialize, Serialize};

use super::Detail;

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

/// The end of an attempt to join.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    pub reason: RejectReason,
    pub detail: Detail,
}

impl Rejection {
    pub fn new(reason: RejectReason, detail: impl Into<Detail>) -> Self {
        let detail = detail.into();
        Self { reason, detail }
    }
}

/// The end of a connection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Farewell {
    pub reason: DisconnectReason,
    pub detail: Detail,
}

impl Farewell {
    /// An empty `detail` gives the usual one for the reason.
    pub fn new(reason: DisconnectReason, detail: impl Into<Detail>) -> Self {
        let detail = detail.into().cleaned();
        if detail.is_empty() {
            return reason.into();
        }
        Self { reason, detail }
    }
}

impl From<DisconnectReason> for Farewell {
    fn from(reason: DisconnectReason) -> Self {
        let detail = match reason {
            DisconnectReason::Quit => Detail::Left,
            DisconnectReason::Timeout => Detail::ConnectionLost,
            DisconnectReason::Kicked => Detail::Kicked,
            DisconnectReason::ProtocolViolation => Detail::Malformed,
            DisconnectReason::ServerShutdown => Detail::RoomClosed,
        };
        Self { reason, detail }
    }
}

/// How a client's or a server's peer came to be closed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    NeverConnected(Rejection),
    Closed(Farewell),
}

impl Ending {
    /// As it looks to a client that had not joined yet.
    pub fn into_rejection(self) -> Rejection {
        use DisconnectReason::{Quit, ServerShutdown, Timeout};
        match self {
            Self::NeverConnected(rejection) => rejection,
            Self::Closed(Farewell { reason: Quit, .. }) => {
                Rejection::new(RejectReason::Refused, Detail::Cancelled)
            }
            Self::Closed(Farewell { reason: Timeout | ServerShutdown, detail }) => {
                Rejection::new(RejectReason::Unreachable, detail)
            }
            Self::Closed(Farewell { detail, .. }) => Rejection::new(RejectReason::Refused, detail),
        }
    }

    /// As it looks to a player who had joined, and perhaps tried to come back.
    pub fn into_farewell(self) -> Farewell {
        match self {
            Self::NeverConnected(Rejection { reason: RejectReason::Banned, detail }) => {
                Farewell { reason: DisconnectReason::Kicked, detail }
            }
            Self::NeverConnected(Rejection { reason: RejectReason::Unreachable, .. }) => {
                DisconnectReason::Timeout.into()
            }
            // As when the host has come back with another version.
            Self::NeverConnected(Rejection { detail, .. }) => {
                Farewell { reason: DisconnectReason::Timeout, detail }
            }
            Self::Closed(farewell) => farewell,
        }
    }
}

impl From<DisconnectReason> for Ending {
    fn from(reason: DisconnectReason) -> Self {
        Self::Closed(reason.into())
    }
}

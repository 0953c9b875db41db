//! How values and messages are laid out in bytes.

mod bits;
mod envelope;
pub(crate) mod messages;
mod outbox;
pub(crate) mod ticks;

pub use bits::{BitReader, BitWriter, unzigzag, widen, zigzag};
pub use envelope::{Delivery, MARK, MARKED_PREFIX, PROTOCOL_VERSION, Topic, open, seal};
pub use messages::{Call, CallMode, Callee, Kind, Origin, Place};
pub use outbox::{Outbox, Outgoing};

/// Why a packet was ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the packet ends too early")]
    Truncated,
    #[error("the packet is malformed: {0}")]
    Malformed(&'static str),
}

impl From<postcard::Error> for DecodeError {
    fn from(error: postcard::Error) -> Self {
        match error {
            postcard::Error::DeserializeUnexpectedEnd => Self::Truncated,
            _ => Self::Malformed("not a known message"),
        }
    }
}

//! How values and messages are laid out in bytes. `docs/protocol.md` describes the format.

mod bits;
mod call;
mod envelope;
pub mod group;
pub mod messages;
mod outbox;
pub mod ticks;
pub mod value;

pub use bits::{BitReader, BitWriter, unzigzag, widen, zigzag};
pub(crate) use call::CallOrder;
pub use call::{Call, CallMode, Callee};
pub use envelope::{
    Delivery, MARK, MARKED_PREFIX, PROTOCOL_VERSION, Topic, is_for_world, open, seal, topic_of,
};
pub use messages::{Kind, Origin, Place, Presence};
pub use outbox::{Outbox, Outgoing};

/// Why a packet was ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the packet ends too early")]
    Truncated,
    #[error("the packet is malformed: {0}")]
    Malformed(&'static str),
}

impl DecodeError {
    const TRAILING_BYTES: Self = Self::Malformed("bytes follow its end");
}

impl From<postcard::Error> for DecodeError {
    fn from(error: postcard::Error) -> Self {
        match error {
            postcard::Error::DeserializeUnexpectedEnd => Self::Truncated,
            _ => Self::Malformed("not a known message"),
        }
    }
}

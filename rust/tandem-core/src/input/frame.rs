//! One tick's input, as bytes by channel.

use super::View;
use crate::{NetId, limits};

/// Which input of a peer: its raw bytes, or the nth input node of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Channel {
    Raw,
    Node(NetId, u32),
    /// A [`Receipt`](crate::wire::group::Receipt).
    Group,
}

/// All input of one peer for one tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// Pairs of a channel and its bytes.
    pub(super) bytes: Vec<u8>,
    /// It holds a press, which must act in exactly one tick.
    pub press: bool,
    pub view: View,
    /// The player's input, prediction and world have long been still. Later ticks have the same frame
    /// until another comes.
    pub(crate) is_idle: bool,
    /// The sum of the [digests](crate::prediction::Motion::digest) of what the client predicted from it.
    pub(crate) claim: Option<u16>,
}

impl Frame {
    /// Returns false, and adds nothing, if the frame would grow too large.
    #[must_use]
    pub fn add(&mut self, channel: Channel, bytes: &[u8]) -> bool {
        let before = self.bytes.len();
        let fits = postcard::to_io(&(channel, bytes), &mut self.bytes).is_ok()
            && bytes.len() <= limits::INPUT_BYTES
            && self.bytes.len() <= limits::FRAME_BYTES;
        if !fits {
            self.bytes.truncate(before);
        }
        fits
    }

    pub fn get(&self, wanted: Channel) -> Option<&[u8]> {
        let mut rest = &self.bytes[..];
        loop {
            let ((channel, bytes), after) =
                postcard::take_from_bytes::<(Channel, &[u8])>(rest).ok()?;
            if channel == wanted {
                return Some(bytes).filter(|bytes| bytes.len() <= limits::INPUT_BYTES);
            }
            rest = after;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }
}

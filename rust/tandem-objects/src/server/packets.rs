//! Joins the messages for one client into packets that each fit a datagram.
//!
//! ENet would split a longer packet by itself, but into pieces that leave no room for an
//! acknowledgement, which would then take a datagram of its own.

/// A room's datagram, less the headers and a few acknowledgements.
const PACKET_BYTES: usize = 1176;
/// Memory beyond this is given back after a burst.
const KEPT_BYTES: usize = 4096;

#[derive(Default)]
pub struct Packets {
    bytes: Vec<u8>,
    /// Where each packet but the first starts.
    cuts: Vec<usize>,
}

impl Packets {
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// `write` appends one message. One that is too long for a packet gets its own.
    #[inline]
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let (start, end) = (self.cuts.last().copied().unwrap_or(0), self.bytes.len());
        write(&mut self.bytes);
        if self.bytes.len() - start > PACKET_BYTES && end > start {
            self.cuts.push(end);
        }
    }

    pub fn drain(&mut self, mut send: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in std::mem::take(&mut self.cuts).into_iter().chain([self.bytes.len()]) {
            if end > start {
                send(&self.bytes[start..end]);
            }
            start = end;
        }
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BYTES);
    }
}

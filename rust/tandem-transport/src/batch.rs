//! Several packets in one message, between two Tandem peers.
//!
//! A batch is a row of frames. Each starts with a varint: `size << 3 | kind << 1 | marked`.
//! `size` is the length plus one, or 0 for "the rest of the batch", so a lone packet costs one
//! byte. `kind` is the transfer mode, or 3 for a control frame. `marked` stands for the nine bytes
//! of [`MARKED_PREFIX`], which are left out.

use tandem_core::wire::{DecodeError, MARKED_PREFIX};

use crate::{Mode, Qos};

const CONTROL: u32 = 3;
const MAX_HEADER_BYTES: usize = 5;
/// No batch starts with this, a marked control frame, so a transport's own messages can.
pub(crate) const NOT_A_BATCH: u8 = (CONTROL << 1 | 1) as u8;

/// Whether a batch holds packets that may overtake any other.
pub(crate) fn is_unordered(batch: &[u8]) -> bool {
    batch.first().is_some_and(|header| header >> 1 & 3 == Mode::Unreliable as u8)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frame<'a> {
    Packet { mode: Mode, marked: bool, body: &'a [u8] },
    Control(&'a [u8]),
}

impl<'a> Frame<'a> {
    pub fn packet(mode: Mode, packet: &'a [u8]) -> Self {
        let body = packet.strip_prefix(&MARKED_PREFIX);
        Self::Packet { mode, marked: body.is_some(), body: body.unwrap_or(packet) }
    }

    fn flags_and_body(self) -> (u32, &'a [u8]) {
        match self {
            Self::Packet { mode, marked, body } => ((mode as u32) << 1 | u32::from(marked), body),
            Self::Control(body) => (CONTROL << 1, body),
        }
    }

    /// Takes the next frame off the front of `batch`.
    pub fn read(batch: &mut &'a [u8]) -> Result<Self, DecodeError> {
        let (header, rest) = postcard::take_from_bytes::<u32>(batch)?;
        let length = (header as usize >> 3).checked_sub(1).unwrap_or(rest.len());
        let (body, rest) = rest.split_at_checked(length).ok_or(DecodeError::Truncated)?;
        *batch = rest;
        let Some(mode) = Mode::from_number(header as u8 >> 1 & 3) else {
            return Ok(Self::Control(body));
        };
        Ok(Self::Packet { mode, marked: header & 1 == 1, body })
    }
}

/// The batch that is being filled for one connection.
pub(crate) struct Batch {
    bytes: Vec<u8>,
    qos: Qos,
    /// Where the header of the last frame starts and ends.
    last_header: (usize, usize),
}

impl Batch {
    /// Memory beyond this is given back after a large packet.
    const KEPT_BYTES: usize = 32 * 1024;

    pub fn new() -> Self {
        Self { bytes: Vec::new(), qos: Qos::RELIABLE, last_header: (0, 0) }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Adds a frame. If it is for another channel or mode, or would take the batch past `limit`, what came
    /// before goes to `send` first; so packets leave in the order in which they were put.
    pub fn push(&mut self, qos: Qos, frame: Frame, limit: usize, send: impl FnOnce(Qos, &[u8])) {
        let (flags, body) = frame.flags_and_body();
        if qos != self.qos || self.bytes.len() + 1 + body.len() > limit {
            self.finish(send);
        }
        self.qos = qos;
        let start = self.bytes.len();
        let header = (body.len() as u32 + 1) << 3 | flags;
        self.bytes.reserve(MAX_HEADER_BYTES + body.len());
        postcard::to_io(&header, &mut self.bytes).expect("writing to memory cannot fail");
        self.last_header = (start, self.bytes.len());
        self.bytes.extend_from_slice(body);
    }

    /// Gives the batch to `send`, unless it is empty, and starts a new one.
    pub fn finish(&mut self, send: impl FnOnce(Qos, &[u8])) {
        if self.bytes.is_empty() {
            return;
        }
        // The last frame needs no size. The frames before it move up to close the gap, which
        // costs nothing for a large packet, as that is alone.
        let (start, end) = self.last_header;
        let gap = end - start - 1;
        self.bytes[end - 1] = self.bytes[start] & 7;
        self.bytes.copy_within(..start, gap);
        send(self.qos, &self.bytes[gap..]);
        self.bytes.clear();
        self.bytes.shrink_to(Self::KEPT_BYTES);
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn batches(packets: &[Vec<u8>], limit: usize) -> Vec<Vec<u8>> {
        let mut sent = Vec::new();
        let mut batch = Batch::new();
        for packet in packets {
            let frame = Frame::packet(Mode::Reliable, packet);
            batch.push(Qos::RELIABLE, frame, limit, |_, bytes| sent.push(bytes.to_vec()));
        }
        batch.finish(|_, bytes| sent.push(bytes.to_vec()));
        sent
    }

    #[test]
    fn the_layout_is_as_documented() {
        let marked = [&MARKED_PREFIX[..], &[9; 20]].concat();
        let expected = [&[3 << 3 | 4, 7, 8, 5][..], &[9; 20]].concat();
        assert_eq!(batches(&[vec![7, 8], marked], 100), [expected]);
    }

    proptest! {
        #[test]
        fn packets_come_back_in_order(packets in vec(vec(any::<u8>(), 0..300), 0..20)) {
            let sent = batches(&packets, 200);
            let mut expected = packets.iter();
            for bytes in &sent {
                let mut rest = &bytes[..];
                let mut count = 0;
                while !rest.is_empty() {
                    let packet = expected.next().unwrap();
                    prop_assert_eq!(Frame::read(&mut rest), Ok(Frame::packet(Mode::Reliable, packet)));
                    count += 1;
                }
                prop_assert!(count == 1 || bytes.len() <= 200);
            }
            prop_assert_eq!(expected.next(), None);
        }

        #[test]
        fn reading_junk_fails_or_advances(junk in vec(any::<u8>(), 0..64)) {
            let mut rest = &junk[..];
            prop_assert!(Frame::read(&mut rest).is_err() || rest.len() < junk.len());
        }
    }
}

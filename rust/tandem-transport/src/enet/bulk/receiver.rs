//! The receiving side of the detours, which puts each channel's messages back in order.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use quinn_proto::{Dir, Side, StreamId};

use super::keys::Clear;
use super::quic::Quic;

/// Messages that are incomplete, or that wait for one that is.
const MAX_REORDERED_BYTES: usize = 64 << 20;
const ITEM_COST: usize = 64;
const LENGTH_BYTES: usize = 4;

enum Item {
    /// Its number, and what has come of its next record.
    Detour(u32, Vec<u8>),
    Message(Vec<u8>),
}

pub(super) struct Receiver {
    pub quic: Quic,
    /// For each of ENet's channels that is on a detour, that and all that came after it.
    lines: BTreeMap<u8, VecDeque<Item>>,
    bytes: usize,
}

impl Receiver {
    pub fn new(now: Duration, round_trip: Duration, clear: Clear) -> Self {
        Self { quic: Quic::new(false, now, round_trip, clear), lines: BTreeMap::new(), bytes: 0 }
    }

    pub fn is_broken(&self) -> bool {
        self.bytes > MAX_REORDERED_BYTES || self.quic.is_broken()
    }

    pub fn expect(&mut self, channel: u8, detour: u32) {
        self.bytes += ITEM_COST;
        self.lines.entry(channel).or_default().push_back(Item::Detour(detour, Vec::new()));
    }

    /// Keeps a message if it has overtaken a detour, and says whether it did.
    pub fn hold(&mut self, channel: u8, message: &[u8]) -> bool {
        let Some(line) = self.lines.get_mut(&channel) else { return false };
        self.bytes += ITEM_COST + message.len();
        line.push_back(Item::Message(message.to_vec()));
        true
    }

    /// Gives `take` each message whose turn has come, with its channel.
    pub fn drain(&mut self, mut take: impl FnMut(u8, Vec<u8>)) {
        let Self { quic, lines, bytes } = self;
        let Some(connection) = quic.connection() else { return };
        while connection.poll().is_some() {}
        lines.retain(|&channel, line| {
            while let Some(item) = line.front_mut() {
                match item {
                    Item::Message(message) => {
                        *bytes -= message.len();
                        take(channel, std::mem::take(message));
                    }
                    Item::Detour(number, record) => {
                        let id = StreamId::new(Side::Client, Dir::Uni, u64::from(*number));
                        *bytes -= record.len();
                        let stream = connection.recv_stream(id);
                        if !read_records(stream, record, |message| take(channel, message)) {
                            *bytes += record.len();
                            return true;
                        }
                    }
                }
                *bytes -= ITEM_COST;
                line.pop_front();
            }
            false
        });
    }
}

/// Reads what has come, leaving an incomplete record in `record`. Returns whether the stream ended.
fn read_records(
    mut stream: quinn_proto::RecvStream,
    record: &mut Vec<u8>,
    mut take: impl FnMut(Vec<u8>),
) -> bool {
    let Ok(mut chunks) = stream.read(true) else { return false };
    let has_ended = loop {
        let length = record.first_chunk().map(|length| u32::from_le_bytes(*length) as usize);
        let missing = LENGTH_BYTES.saturating_add(length.unwrap_or(0)) - record.len();
        if missing == 0 {
            record.drain(..LENGTH_BYTES);
            take(std::mem::take(record));
            continue;
        }
        match chunks.next(missing) {
            Ok(Some(chunk)) => record.extend_from_slice(&chunk.bytes),
            Ok(None) => break true,
            Err(_) => break false,
        }
    };
    // Every poll ends in a transmit anyway.
    let _ = chunks.finalize();
    has_ended
}

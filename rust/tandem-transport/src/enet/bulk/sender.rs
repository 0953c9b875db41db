//! The sending side of the detours.

use std::collections::VecDeque;
use std::time::Duration;

use quinn_proto::{Dir, Event, StreamEvent, StreamId};

use super::keys::Clear;
use super::quic::{Quic, STREAM_WINDOW};

/// The messages that may be partly sent at once, all of which the receiver has to hold.
const BEGUN_BYTES: usize = 40 << 20;

/// How far a detour's unreliable messages may outrun the link. Any more are lost, as a slow link would lose them.
const UNRELIABLE_BYTES: usize = 256 << 10;

struct Detour {
    /// ENet's.
    channel: u8,
    /// Each with its length in front.
    records: VecDeque<Vec<u8>>,
    /// How much of the first record QUIC has.
    offset: usize,
    /// The bytes that QUIC does not have yet, and those that it has had.
    queued: usize,
    written: usize,
    /// The bytes of the unreliable messages that it was given, less all that QUIC has had since.
    unreliable: usize,
    stream: Option<StreamId>,
    /// It takes no more messages, and only waits to be acknowledged.
    is_finished: bool,
}

pub(super) struct Sender {
    pub quic: Quic,
    /// In the order of their numbers, which are also those of their streams.
    detours: Vec<Detour>,
    next_number: u32,
    /// The sizes of the records that are partly written.
    begun: usize,
}

impl Sender {
    pub fn new(now: Duration, round_trip: Duration, clear: Clear) -> Self {
        Self {
            quic: Quic::new(true, now, round_trip, clear),
            detours: Vec::new(),
            next_number: 0,
            begun: 0,
        }
    }

    /// Whether the channel's next message must take its detour, to stay in order.
    pub fn is_open(&self, channel: u8) -> bool {
        self.detours.iter().any(|detour| detour.channel == channel && !detour.is_finished)
    }

    /// About the bytes that are not yet acknowledged, on one channel or on all.
    pub fn backlog(&self, channel: Option<u8>) -> usize {
        let counts = |detour: &&Detour| channel.is_none_or(|channel| channel == detour.channel);
        let waiting = |detour: &Detour| detour.queued + detour.written.min(STREAM_WINDOW as usize);
        self.detours.iter().filter(counts).map(waiting).sum()
    }

    /// Adds an unreliable message to the channel's open detour, if that has room for it.
    pub fn push_unreliable(&mut self, channel: u8, message: &[u8]) {
        if let Some(detour) = self.detours.iter_mut().rfind(|detour| detour.channel == channel)
            && detour.unreliable < UNRELIABLE_BYTES
        {
            detour.unreliable += message.len();
            self.push(channel, message);
        } else {
            log::debug!("Dropped an unreliable message: too many wait behind a transfer.");
        }
    }

    /// Returns the number of the detour if the message begins one.
    pub fn push(&mut self, channel: u8, message: &[u8]) -> Option<u32> {
        let mut begun = None;
        if !self.is_open(channel) {
            begun = Some(self.next_number);
            self.next_number = self.next_number.wrapping_add(1);
            self.detours.push(Detour {
                channel,
                records: VecDeque::new(),
                offset: 0,
                queued: 0,
                written: 0,
                unreliable: 0,
                stream: None,
                is_finished: false,
            });
        }
        let detour = self.detours.iter_mut().rfind(|detour| detour.channel == channel)?;
        let record = [&(message.len() as u32).to_le_bytes(), message].concat();
        detour.queued += record.len();
        detour.records.push_back(record);
        begun
    }

    /// Hands QUIC what it has room for.
    pub fn feed(&mut self) {
        let Some(connection) = self.quic.connection() else { return };
        while let Some(event) = connection.poll() {
            if let Event::Stream(StreamEvent::Finished { id }) = event {
                self.detours.retain(|detour| detour.stream != Some(id));
            }
        }
        for detour in self.detours.iter_mut().filter(|detour| detour.stream.is_none()) {
            detour.stream = connection.streams().open(Dir::Uni);
        }
        // The shortest goes first, so that a transfer cannot take all the room from a small call.
        let mut open: Vec<_> = self.detours.iter_mut().filter(|it| !it.is_finished).collect();
        open.sort_by_key(|detour| detour.queued);
        for detour in open {
            let Some(mut stream) = detour.stream.map(|id| connection.send_stream(id)) else {
                continue;
            };
            while let Some(record) = detour.records.front()
                && (detour.offset > 0 || self.begun + record.len() <= BEGUN_BYTES)
                && let Ok(count @ 1..) = stream.write(&record[detour.offset..])
            {
                if detour.offset == 0 {
                    self.begun += record.len();
                }
                detour.offset += count;
                detour.queued -= count;
                detour.written += count;
                detour.unreliable = detour.unreliable.saturating_sub(count);
                if detour.offset == record.len() {
                    self.begun -= record.len();
                    detour.offset = 0;
                    detour.records.pop_front();
                }
            }
            detour.is_finished = detour.records.is_empty() && stream.finish().is_ok();
        }
    }
}

//! One open WebSocket.
//!
//! With a stock peer each binary message is one packet. Between Tandem peers each is a sealed
//! piece of a batch: a channel, a mode or [`CONTINUED`], and up to [`PIECE_BYTES`] of it. Or it is a
//! [`RECEIPT`], by which they keep [`Pace`].

use std::collections::VecDeque;
use std::time::Duration;

use tandem_core::session::{Detail, DisconnectReason, Farewell};
use tandem_rendezvous::{Pace, shed_stale};

use super::framing::{Fault, Frame, Framing, READ_ALLOWANCE};
use crate::secure::{Cipher, is_handshake};
use crate::silence::{self, Attendance, STALL_PATIENCE};
use crate::{Binding, MAX_PACKET_BYTES, Mode, Qos, Remote};

const PIECE_BYTES: usize = 60_000;
const CONTINUED: u8 = 3;
const RECEIPT: u8 = 4;
/// A close frame's code is this plus the reason, in the range that is left to applications.
const CLOSE_CODE_BASE: u16 = 4000;
const MAX_CLOSE_TEXT_BYTES: usize = 123;
/// A server pings a stock client, and one of Tandem's that has fallen silent.
const PING_INTERVAL: Duration = Duration::from_millis(500);
/// `tungstenite` queues an answer to each ping, however long the other side leaves them unread.
const MAX_UNSENT_PONGS: u32 = 1024;
/// What is read in one poll from a client that is not, or no longer, in the room.
const STRANGER_ALLOWANCE: usize = 8 * 1024;
/// A connection that is ended with more than this waiting is sent only the reason.
const PARTING_BYTES: usize = 1 << 20;
/// Godot's own socket discards what is unread when a close frame comes, so that waits for a receipt.
const CLOSE_DELAY: Duration = Duration::from_secs(1);
const LINGER: Duration = Duration::from_secs(5);
/// A client that is not reading, such as a hidden tab, has this long to find out why it was dropped.
const LINGER_WHILE_BLOCKED: Duration = Duration::from_secs(300);

struct Queued {
    at: Duration,
    qos: Qos,
    message: Vec<u8>,
    /// How much of it has been written.
    written: usize,
}

struct Ending {
    since: Duration,
    /// The frame that is still to say so, and for how long it may wait.
    frame: Option<(Frame, Duration)>,
}

pub(super) struct Socket {
    framing: Box<dyn Framing>,
    pub remote: Remote,
    /// `None` for a stock peer.
    cipher: Option<Box<Cipher>>,
    /// The other side is in the room: an admitted client, or the server.
    pub admitted: bool,
    /// Set on a client.
    attendance: Option<Attendance>,
    pace: Pace,
    outbox: VecDeque<Queued>,
    /// The reliable bytes in `outbox`.
    pub backlog: usize,
    /// The system would take no more at the last try.
    blocked: bool,
    unsent_pongs: u32,
    pieces: Vec<u8>,
    scratch: Vec<u8>,
    /// When any byte last came, which may be a browser's answer to a ping, and when a piece did.
    heard: Duration,
    spoke: Duration,
    ping_at: Duration,
    pub round_trip: Duration,
    /// Set once this side has ended the connection.
    ending: Option<Ending>,
}

impl Socket {
    pub fn new(
        now: Duration,
        framing: Box<dyn Framing>,
        remote: Remote,
        cipher: Option<Box<Cipher>>,
    ) -> Self {
        Self {
            framing,
            remote,
            cipher,
            admitted: false,
            attendance: None,
            pace: Pace::default(),
            outbox: VecDeque::new(),
            backlog: 0,
            blocked: false,
            unsent_pongs: 0,
            pieces: Vec::new(),
            scratch: Vec::new(),
            heard: now,
            spoke: now,
            ping_at: now + PING_INTERVAL,
            round_trip: Duration::ZERO,
            ending: None,
        }
    }

    pub fn to_server(
        now: Duration,
        framing: Box<dyn Framing>,
        remote: Remote,
        cipher: Box<Cipher>,
    ) -> Self {
        let attendance = Some(Attendance::default());
        Self { admitted: true, attendance, ..Self::new(now, framing, remote, Some(cipher)) }
    }

    pub fn is_stock(&self) -> bool {
        self.cipher.is_none()
    }

    pub fn binding(&self) -> Option<Binding> {
        Some(self.cipher.as_ref()?.binding)
    }

    pub fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    pub fn is_stranger(&self) -> bool {
        !self.admitted || self.is_ending()
    }

    pub fn has_lingered(&self, now: Duration) -> bool {
        let linger = if self.blocked { LINGER_WHILE_BLOCKED } else { LINGER };
        self.ending.as_ref().is_some_and(|Ending { since, .. }| {
            now > *since.max(&self.heard) + linger || now > *since + LINGER_WHILE_BLOCKED
        })
    }

    /// Call it after each reading.
    pub fn is_silent(&mut self, now: Duration, timeout: Duration) -> bool {
        if self.is_stock() {
            return now > self.heard + timeout * STALL_PATIENCE;
        }
        self.attendance.as_mut().is_none_or(|attendance| attendance.attend(now))
            && now > silence::deadline(self.spoke, self.heard, timeout)
    }

    /// A stock peer sends no receipts, so what is unreliable is dropped once its socket is full.
    pub fn queue(&mut self, now: Duration, qos: Qos, message: Vec<u8>) {
        let is_reliable = qos.mode == Mode::Reliable;
        let would_be_stale = !is_reliable && self.blocked && self.is_stock();
        if !would_be_stale && !self.is_ending() && !message.is_empty() {
            self.backlog += if is_reliable { message.len() } else { 0 };
            self.outbox.push_back(Queued { at: now, qos, message, written: 0 });
        }
    }

    pub fn end(&mut self, now: Duration, farewell: &Farewell) {
        if self.backlog > PARTING_BYTES {
            (self.outbox, self.backlog) = Default::default();
        }
        let mut text = farewell.detail.to_string();
        text.truncate(text.floor_char_boundary(MAX_CLOSE_TEXT_BYTES));
        let frame = Frame::Close(Some((CLOSE_CODE_BASE + farewell.reason as u16, text)));
        let delay = if self.attendance.is_some() { Duration::ZERO } else { CLOSE_DELAY };
        self.ending.get_or_insert(Ending { since: now, frame: Some((frame, delay)) });
    }

    /// For the last write that there will be.
    pub fn end_at_once(&mut self, now: Duration, farewell: &Farewell) {
        self.end(now, farewell);
        if let Some(Ending { frame: Some((_, delay)), .. }) = &mut self.ending {
            *delay = Duration::ZERO;
        }
    }

    /// Writes all that the other side and the system will take. A broken connection shows in the next read.
    pub fn write(&mut self, now: Duration) {
        if self.outbox.front().is_some_and(|first| first.at < now) {
            shed_stale(&mut self.outbox, now, |queued| {
                (queued.qos.mode != Mode::Reliable && queued.written == 0).then_some(queued.at)
            });
        }
        // What the system refuses is kept below, so nothing is added until that has gone.
        if self.blocked && self.framing.flush().is_err() {
            return;
        }
        let mut result = Ok(());
        while result.is_ok()
            && let Some(frame) = self.next_frame(now)
        {
            result = self.framing.write(frame);
        }
        self.blocked = result.and_then(|()| self.framing.flush()) == Err(Fault::WouldBlock);
        if !self.blocked {
            self.unsent_pongs = 0;
        }
    }

    fn next_frame(&mut self, now: Duration) -> Option<Frame> {
        let is_quiet = self.attendance.is_none() && now >= self.spoke + PING_INTERVAL;
        if (self.is_stock() || is_quiet) && !self.is_ending() && now >= self.ping_at {
            self.ping_at = now + PING_INTERVAL;
            return Some(Frame::Ping((now.as_millis() as u32).to_le_bytes().to_vec().into()));
        }
        let is_closed = self.ending.as_ref().is_some_and(|ending| ending.frame.is_none());
        if !is_closed && let Some(count) = self.pace.poll_receipt(now) {
            return self.seal([0, RECEIPT], &count.to_le_bytes());
        }
        if let Some(Ending { since, frame }) = &mut self.ending
            && self.outbox.is_empty()
        {
            let due = frame.take_if(|(_, delay)| self.pace.is_settled() || now >= *since + *delay);
            return due.map(|(frame, _)| frame);
        }
        if !self.pace.may_send(now) && !self.is_ending() {
            return None;
        }
        let mut first = self.outbox.pop_front()?;
        let rest = &first.message[first.written..];
        let (length, frame) = if self.is_stock() {
            (rest.len(), Some(Frame::Binary(rest.to_vec().into())))
        } else {
            let piece = &rest[..rest.len().min(PIECE_BYTES)];
            let mode = if piece.len() < rest.len() { CONTINUED } else { first.qos.mode as u8 };
            self.pace.on_sent(now, piece.len());
            (piece.len(), self.seal([first.qos.channel, mode], piece))
        };
        self.backlog -= if first.qos.mode == Mode::Reliable { length } else { 0 };
        first.written += length;
        if first.written < first.message.len() {
            self.outbox.push_front(first);
        }
        frame
    }

    fn seal(&mut self, head: [u8; 2], piece: &[u8]) -> Option<Frame> {
        let sealed = self.cipher.as_mut()?.seal(&[&head, piece].concat(), &mut self.scratch)?;
        Some(Frame::Binary(sealed.to_vec().into()))
    }

    /// Gives `take` the messages that have arrived. An error is the end of the connection.
    pub fn read(
        &mut self,
        now: Duration,
        mut take: impl FnMut(Qos, Vec<u8>),
    ) -> Result<(), Farewell> {
        let is_pile = self.attendance.is_some() && self.pace.finds_pile(now);
        // A stock peer's `close()` may send no close frame. Tandem's always does, with its reason, so
        // any other end is an accident, such as a page that was reloaded.
        let unstated =
            if self.is_stock() { DisconnectReason::Quit } else { DisconnectReason::Timeout };
        loop {
            match self.framing.read() {
                Ok(Frame::Binary(bytes)) if self.is_stock() => take(Qos::RELIABLE, bytes.into()),
                Ok(Frame::Binary(bytes)) => {
                    if let Some((qos, batch)) = self.open(now, &bytes)?
                        && (qos.mode == Mode::Reliable || !is_pile)
                    {
                        take(qos, batch);
                    }
                }
                Ok(Frame::Pong(stamp)) => {
                    if let Ok(stamp) = stamp[..].try_into() {
                        let elapsed =
                            (now.as_millis() as u32).wrapping_sub(u32::from_le_bytes(stamp));
                        self.round_trip =
                            Duration::from_millis(elapsed.min(u16::MAX.into()).into());
                    }
                }
                Ok(Frame::Close(frame)) => {
                    let _ = self.framing.flush();
                    return Err(frame.and_then(farewell_of).unwrap_or(unstated.into()));
                }
                Ok(Frame::Ping(_)) if self.unsent_pongs < MAX_UNSENT_PONGS => {
                    self.unsent_pongs += 1
                }
                Ok(Frame::Ping(_)) => return Err(DisconnectReason::ProtocolViolation.into()),
                Ok(Frame::Other) => {}
                Err(Fault::WouldBlock) => break,
                Err(Fault::TooLarge) => {
                    let detail = Detail::MessageTooLarge;
                    return Err(Farewell::new(DisconnectReason::ProtocolViolation, detail));
                }
                Err(Fault::Broken) => return Err(unstated.into()),
            }
        }
        if self.framing.allow(if self.is_stranger() { STRANGER_ALLOWANCE } else { READ_ALLOWANCE })
        {
            self.heard = now;
        }
        Ok(())
    }

    /// Returns a batch once its last piece has come. What is forged or replayed is ignored, but a
    /// gap means that someone has removed a piece.
    fn open(&mut self, now: Duration, sealed: &[u8]) -> Result<Option<(Qos, Vec<u8>)>, Farewell> {
        let Some(cipher) = &mut self.cipher else { return Ok(None) };
        if is_handshake(sealed) {
            return Ok(None);
        }
        let before = cipher.received();
        let Some([channel, mode, piece @ ..]) = cipher.open(sealed, &mut self.scratch) else {
            return Ok(None);
        };
        let most = if self.admitted { MAX_PACKET_BYTES } else { 0 };
        if cipher.received() != before + 1 || self.pieces.len() > most {
            return Err(DisconnectReason::ProtocolViolation.into());
        }
        self.spoke = now;
        if let (RECEIPT, &[low, high]) = (*mode, piece) {
            self.pace.on_receipt(now, u16::from_le_bytes([low, high]));
            return Ok(None);
        }
        self.pace.on_taken(now, piece.len());
        self.pieces.extend_from_slice(piece);
        let mode = Mode::from_number(*mode);
        Ok(mode.map(|mode| (Qos { channel: *channel, mode }, std::mem::take(&mut self.pieces))))
    }
}

fn farewell_of((code, reason): (u16, String)) -> Option<Farewell> {
    let number = code.checked_sub(CLOSE_CODE_BASE)?;
    Some(Farewell::new(DisconnectReason::from_number(number.into())?, reason))
}

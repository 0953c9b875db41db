//! One open WebSocket.
//!
//! With a stock peer each binary message is one packet. Between Tandem peers each is a sealed
//! piece of a batch: a channel, a mode or [`CONTINUED`], and up to [`PIECE_BYTES`] of it.

use std::collections::VecDeque;
use std::time::Duration;

use tandem_core::session::{Detail, DisconnectReason, Farewell};
use tungstenite::Message;
use tungstenite::protocol::CloseFrame;

use super::stream::{Allowance, Framed, READ_ALLOWANCE, would_block};
use crate::secure::{Cipher, is_handshake};
use crate::{Binding, MAX_PACKET_BYTES, Mode, Qos, Remote};

const PIECE_BYTES: usize = 60_000;
const CONTINUED: u8 = 3;
/// A close frame's code is this plus the reason, in the range that is left to applications.
const CLOSE_CODE_BASE: u16 = 4000;
const MAX_CLOSE_TEXT_BYTES: usize = 123;
const PING_INTERVAL: Duration = Duration::from_secs(1);
/// `tungstenite` queues an answer to each ping, however long the other side leaves them unread.
const MAX_UNSENT_PONGS: u32 = 1024;
/// What is read in one poll from a client that is not, or no longer, in the room.
const STRANGER_ALLOWANCE: usize = 8 * 1024;
/// A connection that is ended with more than this waiting is sent only the reason.
const PARTING_BYTES: usize = 1 << 20;
const LINGER: Duration = Duration::from_secs(5);
/// A client that is not reading, such as a hidden tab, has this long to find out why it was dropped.
const LINGER_WHILE_BLOCKED: Duration = Duration::from_secs(300);

pub(super) struct Socket {
    framed: Framed,
    allowance: Allowance,
    pub remote: Remote,
    /// `None` for a stock peer.
    cipher: Option<Box<Cipher>>,
    /// The other side is in the room: an admitted client, or the server.
    pub admitted: bool,
    outbox: VecDeque<(Qos, Vec<u8>)>,
    /// The bytes in `outbox`.
    pub backlog: usize,
    /// How much of the first message in `outbox` has been written.
    written: usize,
    /// The system would take no more at the last try.
    blocked: bool,
    unsent_pongs: u32,
    pieces: Vec<u8>,
    scratch: Vec<u8>,
    pub heard: Duration,
    ping_at: Duration,
    pub round_trip: Duration,
    /// When this side ended the connection, and the frame that is still to say so.
    ending: Option<(Duration, Option<CloseFrame>)>,
}

impl Socket {
    pub fn new(
        now: Duration,
        framed: Framed,
        allowance: Allowance,
        remote: Remote,
        cipher: Option<Box<Cipher>>,
    ) -> Self {
        Self {
            framed,
            allowance,
            remote,
            cipher,
            admitted: false,
            outbox: VecDeque::new(),
            backlog: 0,
            written: 0,
            blocked: false,
            unsent_pongs: 0,
            pieces: Vec::new(),
            scratch: Vec::new(),
            heard: now,
            ping_at: now + PING_INTERVAL,
            round_trip: Duration::ZERO,
            ending: None,
        }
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
        self.ending.as_ref().is_some_and(|(since, _)| {
            now > *since.max(&self.heard) + linger || now > *since + LINGER_WHILE_BLOCKED
        })
    }

    /// While the other side is not reading, what is unreliable is dropped: it would only be stale.
    pub fn queue(&mut self, qos: Qos, message: Vec<u8>) {
        if (qos.mode == Mode::Reliable || !self.blocked) && !self.is_ending() && !message.is_empty()
        {
            self.backlog += message.len();
            self.outbox.push_back((qos, message));
        }
    }

    pub fn end(&mut self, now: Duration, farewell: &Farewell) {
        if self.backlog > PARTING_BYTES {
            (self.outbox, self.backlog, self.written) = Default::default();
        }
        let text = farewell.detail.to_string();
        let text = &text[..text.floor_char_boundary(MAX_CLOSE_TEXT_BYTES)];
        let frame = CloseFrame {
            code: (CLOSE_CODE_BASE + farewell.reason as u16).into(),
            reason: text.into(),
        };
        self.ending.get_or_insert((now, Some(frame)));
    }

    /// Writes all that the system will take. A broken connection shows in the next read.
    pub fn write(&mut self, now: Duration) {
        // `tungstenite` keeps what the system refuses, so nothing is added until that has gone.
        if self.blocked && self.framed.flush().is_err() {
            return;
        }
        let mut result = Ok(());
        while result.is_ok()
            && let Some(message) = self.next_message(now)
        {
            result = self.framed.write(message);
        }
        self.blocked =
            result.and_then(|()| self.framed.flush()).is_err_and(|error| would_block(&error));
        if !self.blocked {
            self.unsent_pongs = 0;
        }
    }

    fn next_message(&mut self, now: Duration) -> Option<Message> {
        if self.is_stock() && !self.is_ending() && now >= self.ping_at {
            self.ping_at = now + PING_INTERVAL;
            return Some(Message::Ping((now.as_millis() as u32).to_le_bytes().to_vec().into()));
        }
        let Some((qos, message)) = self.outbox.front() else {
            return Some(Message::Close(Some(self.ending.as_mut()?.1.take()?)));
        };
        let rest = &message[self.written..];
        let (length, bytes) = match &mut self.cipher {
            None => (rest.len(), rest.to_vec()),
            Some(cipher) => {
                let piece = &rest[..rest.len().min(PIECE_BYTES)];
                let mode = if piece.len() < rest.len() { CONTINUED } else { qos.mode as u8 };
                (
                    piece.len(),
                    cipher
                        .seal(&[&[qos.channel, mode], piece].concat(), &mut self.scratch)?
                        .to_vec(),
                )
            }
        };
        self.backlog -= length;
        self.written += length;
        if self.written == message.len() {
            self.outbox.pop_front();
            self.written = 0;
        }
        Some(Message::binary(bytes))
    }

    /// Gives `take` the messages that have arrived. An error is the end of the connection.
    pub fn read(
        &mut self,
        now: Duration,
        mut take: impl FnMut(Qos, Vec<u8>),
    ) -> Result<(), Farewell> {
        loop {
            match self.framed.read() {
                Ok(Message::Binary(bytes)) if self.is_stock() => take(Qos::RELIABLE, bytes.into()),
                Ok(Message::Binary(bytes)) => {
                    self.open(&bytes)?.into_iter().for_each(|(qos, batch)| take(qos, batch))
                }
                Ok(Message::Pong(stamp)) => {
                    if let Ok(stamp) = stamp[..].try_into() {
                        let elapsed =
                            (now.as_millis() as u32).wrapping_sub(u32::from_le_bytes(stamp));
                        self.round_trip =
                            Duration::from_millis(elapsed.min(u16::MAX.into()).into());
                    }
                }
                Ok(Message::Close(frame)) => {
                    let _ = self.framed.flush();
                    return Err(frame
                        .and_then(farewell_of)
                        .unwrap_or(DisconnectReason::Quit.into()));
                }
                Ok(Message::Ping(_)) if self.unsent_pongs < MAX_UNSENT_PONGS => {
                    self.unsent_pongs += 1
                }
                Ok(Message::Ping(_)) => return Err(DisconnectReason::ProtocolViolation.into()),
                Ok(_) => {}
                Err(error) if would_block(&error) => break,
                Err(tungstenite::Error::Capacity(_)) => {
                    let detail = Detail::MessageTooLarge;
                    return Err(Farewell::new(DisconnectReason::ProtocolViolation, detail));
                }
                // A stock peer's `close()` may send no close frame; Tandem's always does.
                Err(_) if self.is_stock() => return Err(DisconnectReason::Quit.into()),
                Err(_) => return Err(DisconnectReason::Timeout.into()),
            }
        }
        if self.allowance.renew(if self.is_stranger() {
            STRANGER_ALLOWANCE
        } else {
            READ_ALLOWANCE
        }) {
            self.heard = now;
        }
        Ok(())
    }

    /// Returns a batch once its last piece has come. What is forged or replayed is ignored, but a
    /// gap means that someone has removed a piece.
    fn open(&mut self, sealed: &[u8]) -> Result<Option<(Qos, Vec<u8>)>, Farewell> {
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
        self.pieces.extend_from_slice(piece);
        let mode = Mode::from_number(*mode);
        Ok(mode.map(|mode| (Qos { channel: *channel, mode }, std::mem::take(&mut self.pieces))))
    }
}

fn farewell_of(frame: CloseFrame) -> Option<Farewell> {
    let number = u16::from(frame.code).checked_sub(CLOSE_CODE_BASE)?;
    Some(Farewell::new(DisconnectReason::from_number(number.into())?, frame.reason.as_str()))
}

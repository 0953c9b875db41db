//! A player's input: one frame a tick, sent several times over so that a loss costs nothing.

mod buffer;
mod sender;

pub(crate) use buffer::InputBuffer;
pub use buffer::{Input, InputStats};
pub(crate) use sender::InputSender;

use crate::wire::{BitReader, BitWriter, DecodeError, widen};
use crate::{NetId, Tick, limits};

/// What a client's screen showed in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct View {
    /// In ticks, a multiple of 1/256.
    pub time: f64,
    /// The number of the newest snapshot packet that it had.
    pub(crate) packet: u32,
    /// Bit `n` is set if it lacked the packet `n + 1` before that one.
    pub(crate) missing: u8,
}

impl View {
    const STEPS: f64 = 256.0;

    pub(crate) fn round(time: f64) -> f64 {
        (time * Self::STEPS).floor() / Self::STEPS
    }

    fn age(&self, tick: Tick) -> i32 {
        ((f64::from(tick) - self.time) * Self::STEPS) as i32
    }

    /// Whether a packet that the client got at some point had come by this frame.
    pub(crate) fn includes(&self, packet: u32) -> bool {
        match self.packet.checked_sub(packet) {
            Some(before @ 1..=8) => self.missing >> (before - 1) & 1 == 0,
            other => other.is_some(),
        }
    }
}

/// Which input of a peer: its raw bytes, or the nth input node of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Channel {
    Raw,
    Node(NetId, u32),
}

/// All input of one peer for one tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// Pairs of a channel and its bytes.
    bytes: Vec<u8>,
    /// It holds a press, which must act in exactly one tick.
    pub press: bool,
    pub view: View,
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

    /// Codes this frame against the one written before it, which is of a later tick.
    fn write(&self, tick: Tick, previous: Option<(Tick, &Self)>, out: &mut BitWriter) {
        let mut bytes_like = None;
        if let Some((later, previous)) = previous {
            out.number(later - tick - 1, 0);
            out.signed(self.view.age(tick).wrapping_sub(previous.view.age(later)), 4);
            out.signed(previous.view.packet.wrapping_sub(self.view.packet) as i32, 1);
            bytes_like = Some(&previous.bytes).filter(|bytes| bytes.len() == self.bytes.len());
        } else {
            out.bits(tick.into(), 32);
            out.signed(self.view.age(tick), 12);
            out.bits((self.view.packet as u16).into(), 16);
        }
        if out.flag(self.view.missing != 0) {
            out.bits(self.view.missing.into(), 8);
        }
        out.flag(self.press);
        out.flag(bytes_like.is_some());
        match bytes_like {
            None => out.bytes(&self.bytes),
            Some(other) if out.flag(*other == self.bytes) => {}
            Some(other) => self.bytes.iter().zip(other).for_each(|(&byte, &other)| {
                if out.flag(byte != other) {
                    out.bits(byte.into(), 8);
                }
            }),
        }
    }

    fn read(
        previous: Option<&(Tick, Self)>,
        newest_packet: u32,
        reader: &mut BitReader,
    ) -> Result<(Tick, Self), DecodeError> {
        const MALFORMED: DecodeError = DecodeError::Malformed("an input is not valid");
        let (tick, age, packet) = match previous {
            Some((later, previous)) => (
                later.checked_sub(reader.number(0)?.saturating_add(1)).ok_or(MALFORMED)?,
                previous.view.age(*later).wrapping_add(reader.signed(4)?),
                previous.view.packet.wrapping_sub(reader.signed(1)? as u32),
            ),
            None => (
                reader.bits(32)? as Tick,
                reader.signed(12)?,
                widen(reader.bits(16)? as u16, newest_packet),
            ),
        };
        let missing = if reader.flag()? { reader.bits(8)? as u8 } else { 0 };
        let view = View { time: f64::from(tick) - f64::from(age) / View::STEPS, packet, missing };
        let (press, mut bytes) = (reader.flag()?, Vec::new());
        if reader.flag()? {
            bytes.clone_from(&previous.ok_or(MALFORMED)?.1.bytes);
            if !reader.flag()? {
                for byte in &mut bytes {
                    if reader.flag()? {
                        *byte = reader.bits(8)? as u8;
                    }
                }
            }
        } else {
            reader.bytes(&mut bytes)?;
        }
        if bytes.len() > limits::FRAME_BYTES {
            return Err(MALFORMED);
        }
        Ok((tick, Self { bytes, press, view }))
    }
}

/// The most frames in one packet.
const MAX_FRAMES: usize = 32;

/// `frames` are in order of falling tick.
pub(crate) fn write_frames<'a>(
    frames: impl Iterator<Item = (Tick, &'a Frame)>,
    out: &mut BitWriter,
) {
    let mut previous = None;
    for (tick, frame) in frames {
        out.flag(true);
        frame.write(tick, previous, out);
        previous = Some((tick, frame));
    }
    out.flag(false);
}

pub(crate) fn read_frames(
    newest_packet: u32,
    reader: &mut BitReader,
) -> Result<Vec<(Tick, Frame)>, DecodeError> {
    let mut frames = Vec::new();
    while reader.flag()? {
        if frames.len() == MAX_FRAMES {
            return Err(DecodeError::Malformed("too many inputs"));
        }
        frames.push(Frame::read(frames.last(), newest_packet, reader)?);
    }
    Ok(frames)
}

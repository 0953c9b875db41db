//! The frames of one packet as bits, each coded against the one before it.

use super::{Frame, View};
use crate::wire::{BitReader, BitWriter, DecodeError, widen};
use crate::{Tick, limits};

/// The most frames in one packet.
pub(super) const MAX_FRAMES: usize = 32;

impl Frame {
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

/// `frames` are in order of falling tick.
pub(super) fn write_frames<'a>(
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

/// `newest_packet` is the number of the last snapshot packet that the sender was sent.
pub fn read_frames(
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

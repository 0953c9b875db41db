//! The frames of one packet as bits. Each is coded against the one before it, and the first against
//! the first of an earlier packet that the server has.

use super::{Frame, View};
use crate::wire::ticks::Reply;
use crate::wire::{BitReader, BitWriter, DecodeError, widen};
use crate::{Tick, limits};

/// The most frames in one packet.
pub(super) const MAX_FRAMES: usize = 32;

const MALFORMED: DecodeError = DecodeError::Malformed("an input is not valid");

/// What a later frame is coded against.
#[derive(Clone, Default)]
struct Base {
    step: u16,
    tick: Tick,
    age: i32,
    bytes: Vec<u8>,
}

/// The first frame of each recent packet, by the packet's step.
#[derive(Default)]
pub struct Bases(Vec<Option<Base>>);

impl Bases {
    /// A client looks back as many steps as fit in these bits. Twice that are kept, for packets that
    /// come late.
    const BACK_BITS: u32 = 5;
    const STEPS: usize = 2 << Self::BACK_BITS;

    fn get(&self, step: u16) -> Option<&Base> {
        self.0.get(usize::from(step) % Self::STEPS)?.as_ref().filter(|base| base.step == step)
    }

    fn insert(&mut self, step: u16, tick: Tick, frame: &Frame) {
        self.0.resize(Self::STEPS, None);
        let base = self.0[usize::from(step) % Self::STEPS].get_or_insert_default();
        (base.step, base.tick, base.age) = (step, tick, frame.view.age(tick));
        base.bytes.clone_from(&frame.bytes);
    }
}

/// Writes the runs in which `bytes` differ from `like`, or else all of them.
fn write_bytes(mut bytes: &[u8], mut like: &[u8], out: &mut BitWriter) {
    if !out.flag(bytes.len() == like.len()) {
        return out.bytes(bytes);
    }
    while let Some(same) = bytes.iter().zip(like).position(|(byte, other)| byte != other) {
        (bytes, like) = (&bytes[same..], &like[same..]);
        let run = bytes.iter().zip(like).take_while(|(byte, other)| byte != other).count();
        out.flag(true);
        out.number(same as u32, 3);
        out.number(run as u32 - 1, 1);
        bytes[..run].iter().for_each(|&byte| out.bits(byte.into(), 8));
        (bytes, like) = (&bytes[run..], &like[run..]);
    }
    out.flag(false);
}

fn read_bytes(like: &[u8], reader: &mut BitReader) -> Result<Vec<u8>, DecodeError> {
    let mut bytes = Vec::new();
    if !reader.flag()? {
        reader.bytes(&mut bytes)?;
        return Some(bytes).filter(|bytes| bytes.len() <= limits::FRAME_BYTES).ok_or(MALFORMED);
    }
    bytes.extend_from_slice(like);
    let mut rest = &mut bytes[..];
    while reader.flag()? {
        rest.split_off_mut(..reader.number(3)? as usize).ok_or(MALFORMED)?;
        for byte in rest.split_off_mut(..=reader.number(1)? as usize).ok_or(MALFORMED)? {
            *byte = reader.bits(8)? as u8;
        }
    }
    Ok(bytes)
}

/// `frames` are in order of falling tick. `heard` is the step of a packet that the server has.
pub(super) fn write_frames<'a>(
    frames: impl Iterator<Item = (Tick, &'a Frame)>,
    reply: &Reply,
    (bases, heard): (&mut Bases, Option<u16>),
    out: &mut BitWriter,
) {
    let mut previous: Option<(Tick, &Frame)> = None;
    for (tick, frame) in frames {
        out.flag(true);
        let (view, age, mut like) = (frame.view, frame.view.age(tick), &[][..]);
        if let Some((later, previous)) = previous {
            out.number(later - tick - 1, 0);
            out.signed(age.wrapping_sub(previous.view.age(later)), 4);
            out.signed(previous.view.packet.wrapping_sub(view.packet) as i32, 1);
            like = &previous.bytes;
        } else {
            let back = |base: &Base| reply.step.wrapping_sub(base.step).wrapping_sub(1);
            let base = heard.and_then(|step| bases.get(step));
            let base = base.filter(|base| back(base) >> Bases::BACK_BITS == 0);
            out.optional(base.map(back), Bases::BACK_BITS);
            if let Some(base) = base {
                let expected = base.tick.wrapping_add(u32::from(back(base)) + 1);
                out.signed(tick.wrapping_sub(expected) as i32, 0);
                out.signed(age.wrapping_sub(base.age), 4);
                like = &base.bytes;
            } else {
                out.bits(tick.into(), 32);
                out.signed(age, 12);
            }
            out.signed((reply.packet.wrapping_sub(view.packet as u16) as i16).into(), 1);
            out.optional(frame.claim.filter(|_| !frame.is_idle), 16);
        }
        out.optional(Some(view.missing.into()).filter(|&missing| missing != 0), 8);
        if !out.flag(frame.press) {
            out.flag(frame.is_idle);
        }
        write_bytes(&frame.bytes, like, out);
        if previous.replace((tick, frame)).is_none() {
            bases.insert(reply.step, tick, frame);
        }
    }
    out.flag(false);
}

/// Reads the rest of a packet. `newest_packet` is the number of the last snapshot packet that the
/// sender was sent. `None` if the packet came so late that what it builds on is gone.
pub fn read_frames(
    reply: &Reply,
    newest_packet: u32,
    bases: &mut Bases,
    reader: &mut BitReader,
) -> Result<Option<Vec<(Tick, Frame)>>, DecodeError> {
    let mut frames: Vec<(Tick, Frame)> = Vec::new();
    while reader.flag()? {
        if frames.len() == MAX_FRAMES {
            return Err(DecodeError::Malformed("too many inputs"));
        }
        let (tick, age, like) = if let Some((later, previous)) = frames.last() {
            let tick = later.checked_sub(reader.number(0)?.saturating_add(1)).ok_or(MALFORMED)?;
            (tick, previous.view.age(*later).wrapping_add(reader.signed(4)?), &previous.bytes[..])
        } else if let Some(back) = reader.optional(Bases::BACK_BITS)? {
            let Some(base) = bases.get(reply.step.wrapping_sub(back + 1)) else {
                return Ok(None);
            };
            let expected = base.tick.wrapping_add(u32::from(back) + 1);
            let tick = expected.wrapping_add_signed(reader.signed(0)?);
            (tick, base.age.wrapping_add(reader.signed(4)?), &base.bytes[..])
        } else {
            (reader.bits(32)? as Tick, reader.signed(12)?, &[][..])
        };
        let fall = reader.signed(1)?;
        let (packet, claim) = match frames.last() {
            Some((_, previous)) => (previous.view.packet.wrapping_sub(fall as u32), None),
            None => {
                (widen(reply.packet.wrapping_sub(fall as u16), newest_packet), reader.optional(16)?)
            }
        };
        let missing = reader.optional(8)?.unwrap_or(0) as u8;
        let view = View { time: f64::from(tick) - f64::from(age) / View::STEPS, packet, missing };
        let press = reader.flag()?;
        let (is_idle, bytes) = (!press && reader.flag()?, read_bytes(like, reader)?);
        frames.push((tick, Frame { bytes, press, view, is_idle, claim }));
    }
    reader.finish()?;
    if let Some((tick, first)) = frames.first() {
        bases.insert(reply.step, *tick, first);
    }
    Ok(Some(frames))
}

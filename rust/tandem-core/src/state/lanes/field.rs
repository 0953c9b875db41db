//! The bits of one field: by how much each of its lanes misses the guess.

use glam::IVec4;

use super::Tuner;
use super::guess::{Past, Times};
use crate::wire::{BitReader, BitWriter, DecodeError, unzigzag, zigzag};

/// A field, or the last three lanes of a quaternion.
pub struct Plan<'a> {
    pub start: usize,
    pub len: usize,
    pub class: u8,
    pub spread: u32,
    pub order: u32,
    /// A bit for each lane that is coded. The others are as in `near`.
    pub coded: u32,
    pub past: Past,
    pub times: &'a Times,
}

#[inline(always)]
pub fn load(lanes: &[i32], start: usize, len: usize) -> IVec4 {
    match lanes[start..start + len] {
        [a, b, c] => IVec4::new(a, b, c, 0),
        [a, b] => IVec4::new(a, b, 0, 0),
        [a] => IVec4::new(a, 0, 0, 0),
        ref four => IVec4::from_slice(four),
    }
}

#[inline(always)]
fn each(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % 4)?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

/// Writes or reads a field at a time, in order.
pub trait Coder {
    type Error;

    /// A quaternion's first lane, which says how its others are to be guessed.
    fn first_lane(&mut self, start: usize, near: i32, is_coded: bool) -> Result<i32, Self::Error>;

    fn field(&mut self, plan: &Plan) -> Result<(), Self::Error>;
}

/// A lane has changed that is not coded.
pub struct Woken;

pub struct Writer<'a> {
    pub lanes: &'a [i32],
    pub tuner: &'a mut Tuner,
    pub out: &'a mut BitWriter,
}

impl Writer<'_> {
    /// Writes errors of at most one step. If there is a larger one it says so, and returns false.
    #[inline(always)]
    fn small(&mut self, errors: IVec4, coded: u32) -> bool {
        let lanes_that = |is: fn(i32) -> bool| -> u32 {
            coded & (0..4).map(|lane| u32::from(is(errors[lane])) << lane).sum::<u32>()
        };
        let (off, is_small) =
            (lanes_that(|it| it != 0), lanes_that(|it| it.unsigned_abs() > 1) == 0);
        let (mut bits, mut count) = (u64::from(off == 0), 1);
        for lane in each(if off == 0 { 0 } else { coded }) {
            let is_off = is_small & (off >> lane & 1 == 1);
            bits |= (u64::from(is_off) | u64::from(is_off & (errors[lane] < 0)) << 1) << count;
            count += 1 + u32::from(is_off);
        }
        self.out.bits(bits, count);
        is_small
    }
}

impl Coder for Writer<'_> {
    type Error = Woken;

    #[inline(always)]
    fn first_lane(&mut self, start: usize, near: i32, is_coded: bool) -> Result<i32, Woken> {
        let first = self.lanes[start];
        if is_coded {
            self.out.signed(first.wrapping_sub(near), 0);
        }
        if is_coded || first == near { Ok(first) } else { Err(Woken) }
    }

    #[inline(always)]
    fn field(&mut self, plan: &Plan) -> Result<(), Woken> {
        let (lanes, Plan { past, coded, .. }) = (load(self.lanes, plan.start, plan.len), plan);
        let changed = lanes.wrapping_sub(past.near).as_vec4().cmpne(glam::Vec4::ZERO).bitmask();
        if changed & !coded != 0 {
            return Err(Woken);
        } else if *coded == 0 {
            return Ok(());
        } else if let Some(guess) = past.steady(plan.times)
            && self.small(lanes.wrapping_sub(guess), *coded)
        {
            return Ok(());
        }
        let (errors, moving) =
            (lanes.wrapping_sub(past.recent(plan.times)).to_array(), past.moving());
        for lane in each(*coded) {
            let error = zigzag(errors[lane]);
            if moving >> lane & 1 == 1 {
                self.out.residual(error, plan.order);
                self.tuner.note(plan.class, error, plan.spread);
            } else if self.out.flag(error != 0) {
                self.out.number(error - 1, plan.order);
            }
        }
        Ok(())
    }
}

pub struct Reader<'a, 'b> {
    pub reader: &'a mut BitReader<'b>,
    pub out: &'a mut Vec<i32>,
}

impl Reader<'_, '_> {
    #[inline(always)]
    fn small(
        &mut self,
        coded: u32,
        guess: [i32; 4],
        lanes: &mut [i32; 4],
    ) -> Result<bool, DecodeError> {
        let (bits, mut count) = (self.reader.peek(), 1);
        let (is_exact, mut is_any_off) = (bits & 1 == 1, false);
        for lane in each(coded) {
            let is_off = !is_exact & (bits >> count & 1 == 1);
            lanes[lane] =
                guess[lane].wrapping_add(i32::from(is_off) * (1 - (bits >> count & 2) as i32));
            count += u32::from(!is_exact) + u32::from(is_off);
            is_any_off |= is_off;
        }
        self.reader.skip(count)?;
        Ok(is_exact || is_any_off)
    }

    #[inline(always)]
    fn lanes(&mut self, plan: &Plan, lanes: &mut [i32; 4]) -> Result<(), DecodeError> {
        if let Some(guess) = plan.past.steady(plan.times)
            && self.small(plan.coded, guess.to_array(), lanes)?
        {
            return Ok(());
        }
        let (guess, moving) = (plan.past.recent(plan.times).to_array(), plan.past.moving());
        for lane in each(plan.coded) {
            let error = match moving >> lane & 1 {
                1 => self.reader.residual(plan.order)?,
                _ if self.reader.flag()? => self.reader.number(plan.order)?.wrapping_add(1),
                _ => 0,
            };
            lanes[lane] = guess[lane].wrapping_add(unzigzag(error));
        }
        Ok(())
    }
}

impl Coder for Reader<'_, '_> {
    type Error = DecodeError;

    #[inline(always)]
    fn first_lane(&mut self, _: usize, near: i32, is_coded: bool) -> Result<i32, DecodeError> {
        let first = near.wrapping_add(if is_coded { self.reader.signed(0)? } else { 0 });
        self.out.push(first);
        Ok(first)
    }

    #[inline(always)]
    fn field(&mut self, plan: &Plan) -> Result<(), DecodeError> {
        let (mut lanes, end) = (plan.past.near.to_array(), self.out.len() + plan.len);
        if plan.coded != 0 {
            self.lanes(plan, &mut lanes)?;
        }
        self.out.extend_from_slice(&lanes);
        self.out.truncate(end);
        Ok(())
    }
}

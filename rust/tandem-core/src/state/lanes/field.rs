//! The bits of one field: by how much each of its lanes misses the guess.

use wide::i32x4;

use super::Tuner;
use super::guess::{Past, Times, differences};
use crate::wire::{BitReader, BitWriter, DecodeError, unzigzag, zigzag};

/// A field, or the last three lanes of a quaternion.
pub struct Plan<'a> {
    pub start: usize,
    pub class: u8,
    pub spread: u32,
    pub order: u32,
    /// A bit for each lane that is coded. The others are as in `near`.
    pub coded: u32,
    pub past: Past,
    pub times: &'a Times,
}

/// `N` lanes, and zeros after them.
#[inline(always)]
pub fn load<const N: usize>(lanes: &[i32], start: usize) -> i32x4 {
    let own = &lanes[start..start + N];
    let lane = |lane: usize| if lane < N { own[lane] } else { 0 };
    i32x4::from_array([lane(0), lane(1), lane(2), lane(3)])
}

/// Runs the block for each of `N` lanes. The compiler would keep a loop, and its numbers in memory.
macro_rules! each_lane {
    ($lane:ident in $count:ident $block:block) => {
        each_lane!($lane in $count $block 0 1 2 3)
    };
    ($lane:ident in $count:ident $block:block $($number:literal)+) => {$(
        if $number < $count {
            let $lane = $number;
            $block
        }
    )+};
}

#[inline(always)]
fn has(lanes: u32, lane: usize) -> bool {
    lanes >> lane & 1 == 1
}

/// Writes or reads a field at a time, in order.
pub trait Coder {
    type Error;

    /// A quaternion's first lane, which says how its others are to be guessed.
    fn first_lane(&mut self, start: usize, near: i32, is_coded: bool) -> Result<i32, Self::Error>;

    /// One of `N` lanes.
    fn field<const N: usize>(&mut self, plan: &Plan) -> Result<(), Self::Error>;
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
    fn small<const N: usize>(&mut self, errors: i32x4, coded: u32) -> bool {
        let lanes_of = |error| coded & errors.simd_eq(i32x4::splat(error)).to_bitmask();
        let (exact, above, below) = (lanes_of(0), lanes_of(1), lanes_of(-1));
        let is_small = exact | above | below == coded;
        let (mut bits, mut count) = (0, 1);
        for lane in 0..N {
            let is_off = (above | below) >> lane & u32::from(is_small);
            bits |= (is_off | (is_off & below >> lane) << 1) << count;
            count += (coded >> lane & 1) + is_off;
        }
        let is_exact = exact == coded;
        self.out.bits((bits | u32::from(is_exact)).into(), if is_exact { 1 } else { count });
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
    fn field<const N: usize>(&mut self, plan: &Plan) -> Result<(), Woken> {
        let (lanes, Plan { past, coded, .. }) = (load::<N>(self.lanes, plan.start), plan);
        if differences(lanes, past.near) & !coded != 0 {
            return Err(Woken);
        } else if *coded == 0 {
            return Ok(());
        } else if let Some(guess) = past.steady(plan.times)
            && self.small::<N>(lanes - guess, *coded)
        {
            return Ok(());
        }
        let errors = (lanes - past.recent(plan.times)).to_array();
        let (mut widths, mut count) = (0, 0);
        each_lane!(lane in N {
            let error = zigzag(errors[lane]);
            if has(past.moving, lane) {
                self.out.residual(error, plan.order);
                (widths, count) = (widths + (u64::from(error) << 1 | 1).ilog2(), count + 1);
            } else if has(*coded, lane) && self.out.flag(error != 0) {
                self.out.number(error - 1, plan.order);
            }
        });
        self.tuner.note(plan.class, widths as i32 - (count * plan.spread) as i32, count as i32);
        Ok(())
    }
}

pub struct Reader<'a, 'b> {
    pub reader: BitReader<'b>,
    pub out: &'a mut Vec<i32>,
}

impl Reader<'_, '_> {
    /// The errors, if they are of at most one step.
    #[inline(always)]
    fn small<const N: usize>(&mut self, coded: u32) -> Result<Option<i32x4>, DecodeError> {
        let (bits, mut count, mut errors) = (self.reader.peek() as u32, 1, [0; 4]);
        let is_exact = bits & 1 == 1;
        let (told, mut off) = (if is_exact { 0 } else { coded }, 0);
        for (lane, error) in errors[..N].iter_mut().enumerate() {
            let is_off = told >> lane & bits >> count & 1;
            *error = is_off as i32 * (1 - (bits >> count & 2) as i32);
            (count, off) = (count + (told >> lane & 1) + is_off, off | is_off);
        }
        self.reader.skip(count)?;
        Ok((is_exact || off != 0).then(|| i32x4::from_array(errors)))
    }

    #[inline(always)]
    fn lanes<const N: usize>(&mut self, plan: &Plan) -> Result<i32x4, DecodeError> {
        if let Some(guess) = plan.past.steady(plan.times)
            && let Some(errors) = self.small::<N>(plan.coded)?
        {
            return Ok(guess + errors);
        }
        let mut errors = [0; 4];
        each_lane!(lane in N {
            if has(plan.past.moving, lane) {
                errors[lane] = unzigzag(self.reader.residual(plan.order)?);
            } else if has(plan.coded, lane) && self.reader.flag()? {
                errors[lane] = unzigzag(self.reader.number(plan.order)?.wrapping_add(1));
            }
        });
        Ok(plan.past.recent(plan.times) + i32x4::from_array(errors))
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
    fn field<const N: usize>(&mut self, plan: &Plan) -> Result<(), DecodeError> {
        let near = plan.past.near;
        let found = if plan.coded == 0 { near } else { self.lanes::<N>(plan)? };
        // An arc bends the guess of a lane that is not coded, too.
        let is_kept = (i32x4::splat(plan.coded as i32) & i32x4::from_array([1, 2, 4, 8]))
            .simd_eq(i32x4::ZERO);
        let lanes = (is_kept & near) | (!is_kept & found);
        self.out.extend_from_slice(&lanes.to_array()[..N]);
        Ok(())
    }
}

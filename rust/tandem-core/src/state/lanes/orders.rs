//! How large the errors of the guesses are expected to be.

use crate::wire::{BitReader, BitWriter, DecodeError};

const CLASSES: usize = 3;

/// The order of the code for each class of field, at most 15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orders(pub [u8; CLASSES]);

impl Default for Orders {
    fn default() -> Self {
        Self([3; CLASSES])
    }
}

impl Orders {
    #[inline]
    pub(super) fn of(&self, class: u8) -> u32 {
        self.0[usize::from(class)].into()
    }

    pub fn write(self, out: &mut BitWriter) {
        self.0.iter().for_each(|&order| out.bits(order.into(), 4));
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        Ok(Self([reader.bits(4)? as u8, reader.bits(4)? as u8, reader.bits(4)? as u8]))
    }
}

/// Fits the orders to the errors that were seen lately.
#[derive(Default)]
pub struct Tuner {
    widths: [i32; CLASSES],
    counts: [i32; CLASSES],
}

impl Tuner {
    /// `widths` is the sum of the bits of `count` errors, as if each were for one tick ahead.
    #[inline]
    pub(super) fn note(&mut self, class: u8, widths: i32, count: i32) {
        self.widths[usize::from(class)] += widths;
        self.counts[usize::from(class)] += count;
    }

    pub fn retune(&mut self, orders: &mut Orders) {
        for ((order, width), count) in
            orders.0.iter_mut().zip(&mut self.widths).zip(&mut self.counts)
        {
            if *count >= 32 {
                *order = (*width / *count).clamp(0, 15) as u8;
                (*width, *count) = (0, 0);
            }
        }
    }
}

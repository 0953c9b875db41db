//! Bit streams, lowest bit first, and the Exp-Golomb code that they mostly hold.

use std::hint::select_unpredictable;

use super::DecodeError;

/// Maps 0, -1, 1, -2, … to 0, 1, 2, 3, …
pub fn zigzag(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)) as u32
}

pub fn unzigzag(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

const LINEAR_STEPS: u32 = 3;

fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

/// A [number](BitWriter::number) as a count of zeros, and the bits after those with their count.
#[inline(always)]
pub(super) fn number_code(value: u32, order: u32) -> (u32, u64, u32) {
    let shifted = u64::from(value) + (1 << order);
    let width = shifted.ilog2();
    (width - order, (shifted ^ (1 << width)) << 1 | 1, width + 1)
}

/// Of fewer than eight bytes.
#[cold]
fn last_word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Default)]
pub struct BitWriter {
    words: Vec<u64>,
    partial: u64,
    used: u32,
}

impl BitWriter {
    pub fn clear(&mut self) {
        self.words.clear();
        (self.partial, self.used) = (0, 0);
    }

    pub fn bit_len(&self) -> usize {
        self.words.len() * 64 + self.used as usize
    }

    /// Writes `value`, which must fit in `count` bits, at most 64.
    #[inline(always)]
    pub fn bits(&mut self, value: u64, count: u32) {
        debug_assert!(value <= low_bits(count));
        self.partial |= value << self.used;
        self.used += count;
        if self.used >= 64 {
            self.spill(value, count);
        }
    }

    #[inline(never)]
    fn spill(&mut self, value: u64, count: u32) {
        self.words.push(self.partial);
        self.used -= 64;
        self.partial = value.checked_shr(count - self.used).unwrap_or(0);
    }

    /// Writes what `next` gives, which is fewer than 64 bits each time, until that is `None`. It is
    /// told the length so far. This keeps its state in registers, and takes no branch for a full word.
    #[inline(always)]
    pub fn extend(&mut self, mut next: impl FnMut(usize) -> Option<(u64, u32)>) {
        const STAGED: usize = 16;
        let (mut partial, mut length) = (self.partial, self.bit_len());
        loop {
            let (mut words, mut full) = ([0; STAGED], 0);
            while full < STAGED
                && let Some((value, count)) = next(length)
            {
                debug_assert!(count < 64 && value <= low_bits(count));
                let used = length as u32 % 64;
                let (word, is_full) = (partial | value << used, used + count >= 64);
                words[full] = word;
                partial = select_unpredictable(is_full, value >> 1 >> (63 - used), word);
                (full, length) = (full + usize::from(is_full), length + count as usize);
            }
            self.words.extend_from_slice(&words[..full]);
            if full < STAGED {
                break;
            }
        }
        (self.partial, self.used) = (partial, length as u32 % 64);
    }

    /// Writes `value` and returns it, to branch on.
    #[inline(always)]
    pub fn flag(&mut self, value: bool) -> bool {
        self.bits(value.into(), 1);
        value
    }

    /// Takes `order + 1` bits for values under 2^`order`, and two more for each doubling.
    #[inline(always)]
    pub fn number(&mut self, value: u32, order: u32) {
        let (zeros, rest, count) = number_code(value, order);
        if zeros + count <= 64 {
            self.bits(rest << zeros, zeros + count);
        } else {
            self.bits(0, zeros);
            self.bits(rest, count);
        }
    }

    /// As [`BitWriter::number`], but shorter for errors that cluster about 2^`order`: it takes one
    /// more bit for each multiple of that, up to [`LINEAR_STEPS`].
    #[inline(always)]
    pub fn residual(&mut self, value: u32, order: u32) {
        let steps = value >> order;
        if steps < LINEAR_STEPS {
            self.bits((u64::from(value ^ steps << order) << 1 | 1) << steps, steps + 1 + order);
        } else {
            self.bits(0, LINEAR_STEPS);
            self.number(value - (LINEAR_STEPS << order), order);
        }
    }

    pub fn optional(&mut self, value: Option<u16>, count: u32) {
        if self.flag(value.is_some()) {
            self.bits(value.unwrap_or(0).into(), count);
        }
    }

    pub fn signed(&mut self, value: i32, order: u32) {
        self.number(zigzag(value), order);
    }

    /// Writes the length, then the bytes.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u32, 2);
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|word| self.bits(u64::from_le_bytes(*word), 64));
        rest.iter().for_each(|&byte| self.bits(byte.into(), 8));
    }

    /// Writes the first `count` bits of what [`BitWriter::append_words`] gave.
    #[inline(always)]
    pub fn splice(&mut self, words: &[u64], count: u32) {
        let whole = count as usize / 64;
        words[..whole].iter().for_each(|&word| self.bits(word, 64));
        self.bits(words[whole], count % 64);
    }

    /// All its bits, if they are fewer than 64.
    #[inline(always)]
    pub fn only_word(&self) -> Option<u64> {
        self.words.is_empty().then_some(self.partial)
    }

    pub fn append_words(&self, out: &mut Vec<u64>) {
        out.extend_from_slice(&self.words);
        out.push(self.partial);
    }

    pub fn append_bytes(&self, out: &mut Vec<u8>) {
        out.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        out.extend_from_slice(&self.partial.to_le_bytes()[..self.used.div_ceil(8) as usize]);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.bit_len().div_ceil(8));
        self.append_bytes(&mut bytes);
        bytes
    }
}

#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    fn remaining(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    /// At least the next 57 bits, with zeros past the end.
    #[inline(always)]
    pub(crate) fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("it is eight bytes")),
            None => last_word(&self.bytes[start..]),
        };
        word >> (self.position % 8)
    }

    /// Reads up to 57 bits.
    #[inline(always)]
    pub fn bits(&mut self, count: u32) -> Result<u64, DecodeError> {
        let value = self.peek() & low_bits(count);
        self.skip(count).map(|()| value)
    }

    #[inline(always)]
    pub(crate) fn skip(&mut self, count: u32) -> Result<(), DecodeError> {
        if count as usize > self.remaining() {
            return Err(DecodeError::Truncated);
        }
        self.position += count as usize;
        Ok(())
    }

    #[inline(always)]
    pub fn flag(&mut self) -> Result<bool, DecodeError> {
        Ok(self.bits(1)? == 1)
    }

    #[inline(always)]
    pub fn number(&mut self, order: u32) -> Result<u32, DecodeError> {
        const TOO_LARGE: DecodeError = DecodeError::Malformed("a number is too large");
        let zeros = self.peek().trailing_zeros();
        let width = zeros + order;
        if width > 32 {
            return Err(TOO_LARGE);
        }
        self.skip(zeros + 1)?;
        let shifted = self.bits(width)? | 1 << width;
        u32::try_from(shifted - (1 << order)).map_err(|_| TOO_LARGE)
    }

    #[inline(always)]
    pub fn residual(&mut self, order: u32) -> Result<u32, DecodeError> {
        let bits = self.peek();
        let steps = bits.trailing_zeros();
        if steps < LINEAR_STEPS {
            self.skip(steps + 1 + order)?;
            return Ok(steps << order | (bits >> (steps + 1)) as u32 & ((1 << order) - 1));
        }
        self.skip(LINEAR_STEPS)?;
        Ok(self.number(order)?.wrapping_add(LINEAR_STEPS << order))
    }

    /// Skips `count` bits if they are all zeros, and says whether it did.
    #[inline(always)]
    pub fn skip_zeros(&mut self, count: u32) -> Result<bool, DecodeError> {
        let are_zeros = self.peek().trailing_zeros() >= count;
        if are_zeros { self.skip(count).map(|()| true) } else { Ok(false) }
    }

    pub fn optional(&mut self, count: u32) -> Result<Option<u16>, DecodeError> {
        Ok(if self.flag()? { Some(self.bits(count)? as u16) } else { None })
    }

    #[inline(always)]
    pub fn signed(&mut self, order: u32) -> Result<i32, DecodeError> {
        self.number(order).map(unzigzag)
    }

    /// Appends to `out` what [`BitWriter::bytes`] wrote.
    pub fn bytes(&mut self, out: &mut Vec<u8>) -> Result<(), DecodeError> {
        let mut left = self.number(2)? as usize;
        if left > self.remaining() / 8 {
            return Err(DecodeError::Truncated);
        }
        while left > 0 {
            let count = left.min(7);
            out.extend_from_slice(&self.bits(8 * count as u32)?.to_le_bytes()[..count]);
            left -= count;
        }
        Ok(())
    }

    /// Fails unless only the padding of the last byte is left.
    pub fn finish(&self) -> Result<(), DecodeError> {
        let padding = self.remaining() < 8 && self.peek() == 0;
        if padding { Ok(()) } else { Err(DecodeError::TRAILING_BYTES) }
    }
}

/// The number nearest to `near` whose low 16 bits are `low`.
pub fn widen(low: u16, near: u32) -> u32 {
    near.wrapping_add_signed((low.wrapping_sub(near as u16) as i16).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_bytes_come_back_at_every_alignment() {
        let values = [0, 1, 2, 7, 8, 255, 65_536, u32::MAX - 1, u32::MAX];
        for (padding, order) in
            (0..64).flat_map(|padding| (0..25).map(move |order| (padding, order)))
        {
            let mut inner = BitWriter::default();
            values.iter().for_each(|&value| inner.number(value, order));
            values.iter().for_each(|&value| inner.residual(value, order));
            inner.bytes(b"seventeen letters");
            inner.signed(i32::MIN, order);
            let (mut outer, mut words) = (BitWriter::default(), Vec::new());
            inner.append_words(&mut words);
            outer.bits(0, padding);
            outer.splice(&words, inner.bit_len() as u32);

            let (bytes, mut text) = (outer.to_bytes(), Vec::new());
            let mut reader = BitReader::new(&bytes);
            (0..padding).for_each(|_| assert_eq!(reader.flag(), Ok(false)));
            values.iter().for_each(|&value| assert_eq!(reader.number(order), Ok(value)));
            values.iter().for_each(|&value| assert_eq!(reader.residual(order), Ok(value)));
            reader.bytes(&mut text).unwrap();
            assert_eq!(text, b"seventeen letters");
            assert_eq!(reader.signed(order), Ok(i32::MIN));
            assert_eq!(reader.finish(), Ok(()));
        }
    }

    #[test]
    fn a_length_beyond_the_packet_allocates_nothing() {
        let (mut writer, mut out) = (BitWriter::default(), Vec::new());
        writer.number(u32::MAX, 2);
        assert_eq!(BitReader::new(&writer.to_bytes()).bytes(&mut out), Err(DecodeError::Truncated));
        assert_eq!(out.capacity(), 0);
    }

    #[test]
    fn widening_crosses_the_wrap_both_ways() {
        assert_eq!(widen(2, 65_530), 65_538);
        assert_eq!(widen(65_530, 65_538), 65_530);
    }
}

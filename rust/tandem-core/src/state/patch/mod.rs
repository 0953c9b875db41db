//! A large value as its difference from the one before, whatever it holds.
//!
//! Patches travel reliably and in order. So both ends keep the *base*, the value that the last patch
//! made, and nothing has to be acknowledged or sent twice. The first base is empty.

mod matches;

use super::{Field, Scope, Source};
use crate::limits;
use crate::wire::DecodeError;
use matches::{Match, Matcher};

/// Each by its value's index in the layout.
pub type Patches = Vec<(u32, Vec<u8>)>;

/// New bytes, which stand in for as many of the base. Then how far to move in the base, and how many
/// bytes to copy from there.
type Step<'a> = (&'a [u8], i32, u32);

const MISFIT: DecodeError = DecodeError::Malformed("a patch does not fit its value");

/// Whether these bytes of the field travel as a patch.
#[inline]
pub fn is_patched(field: &Field, bytes: &[u8]) -> bool {
    bytes.len() > limits::WHOLE_VALUE_BYTES
        && field.scope != Scope::Spawn
        && matches!(field.source, Source::Property(_))
}

pub fn diff(base: &[u8], value: &[u8]) -> Vec<u8> {
    let (mut patch, mut last, mut uncopied) = (Vec::new(), Match::default(), base.len());
    let mut write = |step: Step| {
        postcard::to_io(&step, &mut patch).expect("a vector takes any step");
    };
    Matcher::new(base, value).for_each(|found| {
        let found = Match { len: found.len.min(uncopied), ..found };
        if found.len > 0 {
            let new = &value[last.value_end()..found.in_value];
            let jump = found.in_base as i32 - (last.base_end() + new.len()) as i32;
            write((new, jump, found.len as u32));
            (last, uncopied) = (found, uncopied - found.len);
        }
    });
    if last.value_end() < value.len() {
        write((&value[last.value_end()..], 0, 0));
    }
    patch
}

/// A patch may copy no more than the base holds, so a value grows only by bytes that were sent.
pub fn apply(base: &[u8], mut patch: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let most = base.len() + patch.len();
    let (mut value, mut place, mut uncopied) = (Vec::with_capacity(most), 0i64, base.len());
    while !patch.is_empty() {
        let ((new, jump, len), rest): (Step, _) = postcard::take_from_bytes(patch)?;
        value.extend_from_slice(new);
        uncopied = uncopied.checked_sub(len as usize).ok_or(MISFIT)?;
        place += new.len() as i64 + i64::from(jump);
        if len > 0 {
            let from = usize::try_from(place).ok().and_then(|place| base.get(place..));
            value.extend_from_slice(from.and_then(|it| it.get(..len as usize)).ok_or(MISFIT)?);
        }
        (place, patch) = (place + i64::from(len), rest);
    }
    if value.len() > limits::VALUE_BYTES { Err(MISFIT) } else { Ok(value) }
}

/// How much of its base a patch takes over, if it fits.
pub fn copied(mut patch: &[u8]) -> usize {
    let mut sum = 0usize;
    while let Ok(((_, _, len), rest)) = postcard::take_from_bytes::<Step>(patch) {
        (sum, patch) = (sum.saturating_add(len as usize), rest);
    }
    sum.min(limits::VALUE_BYTES)
}

/// The bases of one object's values, at one end of one direction.
#[derive(Default)]
pub(crate) struct Bases(Vec<(u32, Vec<u8>)>);

impl Bases {
    fn get(&self, index: u32) -> &[u8] {
        self.0.iter().find(|(other, _)| *other == index).map_or(&[], |(_, base)| base)
    }

    fn set(&mut self, index: u32, value: &[u8]) {
        self.0.retain(|(other, _)| *other != index);
        self.0.push((index, value.to_vec()));
    }

    /// The patch to send for a value.
    pub fn send(&mut self, index: u32, value: &[u8]) -> Vec<u8> {
        let patch = diff(self.get(index), value);
        self.set(index, value);
        patch
    }

    /// The values that patches make, for an object with `count` values. Their indices must rise.
    /// One that is malformed spoils them all.
    pub fn receive(&mut self, patches: &Patches, count: usize) -> Result<Patches, DecodeError> {
        let indices = patches.iter().map(|(index, _)| *index as usize);
        if !indices.chain([count]).is_sorted_by(|a, b| a < b) {
            return Err(MISFIT);
        }
        let values =
            patches.iter().map(|(index, patch)| Ok((*index, apply(self.get(*index), patch)?)));
        let values = values.collect::<Result<Patches, DecodeError>>()?;
        values.iter().for_each(|(index, value)| self.set(*index, value));
        Ok(values)
    }
}

#[cfg(test)]
mod tests;

//! The recent lanes of one object, in order of tick.

use prefetch_index::prefetch_index;

use crate::Tick;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<'a> {
    pub tick: Tick,
    /// The lanes were the same one tick earlier.
    pub resting: bool,
    pub lanes: &'a [i32],
}

/// A ring in one flat buffer. It starts small, because most objects never move.
pub struct History {
    /// Each row is the tick, the resting flag, then the lanes.
    rows: Box<[i32]>,
    stride: u16,
    newest: u16,
    len: u16,
    /// Both are powers of two.
    capacity: u16,
    limit: u16,
}

const HEAD: usize = 2;

impl History {
    pub fn new(lanes: usize, limit: u32) -> Self {
        let stride = lanes + HEAD;
        Self {
            rows: vec![0; 2 * stride].into(),
            stride: stride as u16,
            newest: 0,
            len: 0,
            capacity: 2,
            limit: limit.min(1 << 15).next_power_of_two() as u16,
        }
    }

    #[inline]
    fn start(&self, age: u32) -> usize {
        usize::from(self.newest.wrapping_sub(age as u16) & (self.capacity - 1))
            * usize::from(self.stride)
    }

    #[inline]
    fn tick(&self, age: u32) -> Tick {
        self.rows[self.start(age)] as Tick
    }

    /// The sample that has `age` newer ones.
    #[inline]
    pub fn get(&self, age: u32) -> Option<Sample<'_>> {
        (age < self.len.into()).then(|| {
            let row = &self.rows[self.start(age)..][..self.stride as usize];
            Sample { tick: row[0] as Tick, resting: row[1] != 0, lanes: &row[HEAD..] }
        })
    }

    /// Starts loading the sample of that age; -1 is where the next will go.
    #[inline]
    pub fn prefetch(&self, age: i32) {
        let start = self.start(age as u32);
        prefetch_index(&self.rows, start);
        prefetch_index(&self.rows, start + self.stride as usize - 1);
    }

    /// How many samples are newer than `tick`.
    #[inline]
    pub fn newer_than(&self, tick: Tick) -> u32 {
        // There is at most one sample a tick, so an object that keeps moving needs no search.
        let mut count = self.tick(0).saturating_sub(tick).min(self.len.into());
        if count < self.len.into() && self.tick(count) == tick {
            return count;
        }
        while count > 0 && self.tick(count - 1) <= tick {
            count -= 1;
        }
        count
    }

    /// The last sample at or before `tick`.
    #[inline]
    pub fn at(&self, tick: Tick) -> Option<Sample<'_>> {
        self.get(self.newer_than(tick))
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Replaces a sample of the same tick. When full, forgets the oldest.
    #[inline]
    pub fn insert(&mut self, sample: Sample) {
        let age = self.newer_than(sample.tick);
        if age == u32::from(self.len) || self.tick(age) != sample.tick {
            if self.len == self.capacity && self.capacity < self.limit {
                self.grow();
            }
            if age == u32::from(self.capacity) {
                return;
            }
            self.newest = self.newest.wrapping_add(1);
            self.len = self.capacity.min(self.len + 1);
            for newer in 0..age {
                let (from, to) = (self.start(newer + 1), self.start(newer));
                self.rows.copy_within(from..from + self.stride as usize, to);
            }
        }
        let start = self.start(age);
        let row = &mut self.rows[start..][..self.stride as usize];
        (row[0], row[1]) = (sample.tick as i32, sample.resting.into());
        row[HEAD..].copy_from_slice(sample.lanes);
    }

    #[cold]
    fn grow(&mut self) {
        let oldest = self.start(u32::from(self.len) - 1);
        self.rows.rotate_left(oldest);
        self.newest = self.len - 1;
        self.capacity = self.limit.min(self.capacity.saturating_mul(4));
        let mut rows = vec![0; usize::from(self.capacity) * usize::from(self.stride)];
        rows[..self.rows.len()].copy_from_slice(&self.rows);
        self.rows = rows.into();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_acts_like_a_sorted_map_that_forgets_the_oldest() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut history, mut model) = (History::new(1, 16), BTreeMap::new());
        for round in 0..2000 {
            let (tick, lane) = (round + random.u32(0..40), random.i32(..));
            history.insert(Sample { tick, resting: false, lanes: &[lane] });
            model.insert(tick, lane);
            if model.len() > 16 {
                model.pop_first();
            }
            let probe = round + random.u32(0..45);
            let expected = model.range(..=probe).next_back().map(|(&tick, &lane)| (tick, lane));
            assert_eq!(history.at(probe).map(|found| (found.tick, found.lanes[0])), expected);
        }
    }
}

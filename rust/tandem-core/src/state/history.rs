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
    /// Of the newest sample, so that finding another does not wait for that row.
    newest_tick: Tick,
    stride: u16,
    newest: u16,
    len: u16,
    /// The capacity is two to the first power, and may grow to two to the second.
    power: u8,
    most_power: u8,
}

const HEAD: usize = 2;

impl History {
    pub fn new(lanes: usize, limit: u32) -> Self {
        let stride = lanes + HEAD;
        Self {
            rows: vec![0; 2 * stride].into(),
            stride: stride as u16,
            newest_tick: 0,
            newest: 0,
            len: 0,
            power: 1,
            most_power: limit.min(1 << 15).next_power_of_two().ilog2() as u8,
        }
    }

    #[inline(always)]
    fn capacity(&self) -> u32 {
        1 << self.power
    }

    #[inline(always)]
    fn start(&self, age: u32) -> usize {
        (u32::from(self.newest).wrapping_sub(age) & (self.capacity() - 1)) as usize
            * usize::from(self.stride)
    }

    #[inline(always)]
    fn tick(&self, age: u32) -> Tick {
        self.rows[self.start(age)] as Tick
    }

    /// The sample that has `age` newer ones.
    #[inline(always)]
    pub fn get(&self, age: u32) -> Option<Sample<'_>> {
        (age < self.len.into()).then(|| {
            let row = &self.rows[self.start(age)..][..self.stride as usize];
            Sample { tick: row[0] as Tick, resting: row[1] != 0, lanes: &row[HEAD..] }
        })
    }

    /// Starts loading the sample of that age; -1 is where the next will go.
    #[inline(always)]
    pub fn prefetch(&self, age: i32) {
        let start = self.start(age as u32);
        prefetch_index(&self.rows, start);
        prefetch_index(&self.rows, start + self.stride as usize - 1);
    }

    /// How many samples are newer than `tick`.
    #[inline(always)]
    pub fn newer_than(&self, tick: Tick) -> u32 {
        // There is at most one sample a tick, so an object that keeps moving needs no search.
        let count = self.newest_tick.saturating_sub(tick);
        if count < self.len.into() && (count == 0 || self.tick(count) == tick) {
            return count;
        }
        self.search(tick)
    }

    #[inline(never)]
    fn search(&self, tick: Tick) -> u32 {
        let mut count = self.newest_tick.saturating_sub(tick).min(self.len.into());
        while count > 0 && self.tick(count - 1) <= tick {
            count -= 1;
        }
        count
    }

    /// The last sample at or before `tick`.
    #[inline(always)]
    pub fn at(&self, tick: Tick) -> Option<Sample<'_>> {
        match self.get(self.newest_tick.wrapping_sub(tick)) {
            Some(sample) if sample.tick == tick => Some(sample),
            _ => self.get(self.search(tick)),
        }
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Replaces a sample of the same tick. When full, forgets the oldest.
    #[inline(always)]
    pub fn insert(&mut self, sample: Sample) {
        let is_newest = self.len == 0 || sample.tick > self.newest_tick;
        let age = if is_newest {
            self.make_room();
            self.newest_tick = sample.tick;
            0
        } else {
            let Some(age) = self.make_room_at(sample.tick) else { return };
            age
        };
        let start = self.start(age);
        let row = &mut self.rows[start..][..self.stride as usize];
        (row[0], row[1]) = (sample.tick as i32, sample.resting.into());
        row[HEAD..].copy_from_slice(sample.lanes);
    }

    /// For a newest sample.
    #[inline(always)]
    fn make_room(&mut self) {
        if u32::from(self.len) == self.capacity() && self.power < self.most_power {
            self.grow();
        }
        self.newest = self.newest.wrapping_add(1);
        self.len = self.capacity().min(u32::from(self.len) + 1) as u16;
    }

    /// For any other. Returns its age, unless it is too old to be kept.
    #[cold]
    fn make_room_at(&mut self, tick: Tick) -> Option<u32> {
        let age = self.search(tick);
        if age < self.len.into() && self.tick(age) == tick {
            return Some(age);
        } else if age == self.capacity() && self.power >= self.most_power {
            return None;
        }
        self.make_room();
        for newer in 0..age {
            let (from, to) = (self.start(newer + 1), self.start(newer));
            self.rows.copy_within(from..from + self.stride as usize, to);
        }
        Some(age)
    }

    #[cold]
    fn grow(&mut self) {
        let oldest = self.start(u32::from(self.len) - 1);
        self.rows.rotate_left(oldest);
        self.newest = self.len - 1;
        self.power = self.most_power.min(self.power + 2);
        let mut rows = vec![0; self.capacity() as usize * usize::from(self.stride)];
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

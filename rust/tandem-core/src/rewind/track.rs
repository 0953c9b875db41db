//! A value over the last second, stored only where it changed.

use std::collections::VecDeque;

use crate::Tick;

pub struct Track<T> {
    changes: VecDeque<(Tick, T)>,
}

impl<T> Default for Track<T> {
    fn default() -> Self {
        Self { changes: VecDeque::new() }
    }
}

impl<T: Copy + PartialEq> Track<T> {
    pub fn clear(&mut self) {
        self.changes.clear();
    }

    pub fn last(&self) -> Option<&T> {
        self.changes.back().map(|(_, value)| value)
    }

    pub fn record(&mut self, tick: Tick, value: T, keep: u32) {
        self.changes.pop_back_if(|(last, _)| *last >= tick);
        if self.last() != Some(&value) {
            self.changes.push_back((tick, value));
        }
        while self.changes.get(1).is_some_and(|(second, _)| second.saturating_add(keep) <= tick) {
            self.changes.pop_front();
        }
    }

    /// The last change at or before `tick`, or else the first.
    #[inline]
    fn position(&self, tick: Tick) -> Option<usize> {
        let last = self.changes.len().checked_sub(1)?;
        // There is at most one change a tick, so a value that keeps changing needs no search.
        let mut position = last.saturating_sub(self.changes[last].0.saturating_sub(tick) as usize);
        while position < last && self.changes[position + 1].0 <= tick {
            position += 1;
        }
        Some(position)
    }

    #[inline]
    pub fn before(&self, time: f64) -> Option<&T> {
        Some(&self.changes[self.position(time as Tick)?].1)
    }

    /// The values of the ticks on either side of `time`, and the weight of the second.
    #[inline]
    pub fn around(&self, time: f64) -> Option<(&T, &T, f32)> {
        let tick = time as Tick;
        let position = self.position(tick)?;
        let (since, from) = &self.changes[position];
        Some(match self.changes.get(position + 1) {
            Some((next, to)) if *next == tick + 1 && *since <= tick => {
                (from, to, (time - f64::from(tick)) as f32)
            }
            _ => (from, from, 0.0),
        })
    }

    pub fn at(&self, time: f64, lerp: impl Fn(&T, &T, f32) -> T) -> Option<T> {
        self.around(time)
            .map(|(from, to, weight)| if weight == 0.0 { *from } else { lerp(from, to, weight) })
    }
}

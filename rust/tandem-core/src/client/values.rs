//! The versions of one object's values: the one that is shown, and those that wait for their tick.

use std::collections::VecDeque;

use crate::Tick;
use crate::state::Value;

pub(super) struct Version {
    pub tick: Tick,
    pub bytes: Value,
    /// It is to be set even if it is the same as before, in case the game changed it.
    pub forced: bool,
}

#[derive(Default)]
struct Versions {
    shown: Option<Version>,
    /// `shown` has not been handed to the game.
    fresh: bool,
    waiting: VecDeque<Version>,
    bits: u64,
}

impl Versions {
    fn advance(&mut self) {
        let next = self.waiting.pop_front().expect("a version waits");
        self.fresh |=
            next.forced || self.shown.as_ref().is_none_or(|shown| shown.bytes != next.bytes);
        self.shown = Some(next);
    }
}

pub(super) struct Values(Vec<Versions>);

impl Values {
    pub fn new(count: usize) -> Self {
        Self(std::iter::repeat_with(Versions::default).take(count).collect())
    }

    /// Past `most` waiting versions, the oldest is skipped. Returns the tick from which there is
    /// something to take for that. It took `size` bytes to send.
    pub fn insert(&mut self, index: usize, version: Version, size: usize, most: usize) -> Tick {
        let (versions, tick) = (&mut self.0[index], version.tick);
        versions.bits += 8 * size as u64;
        if versions.shown.as_ref().is_none_or(|shown| shown.tick <= version.tick) {
            let position = versions.waiting.partition_point(|other| other.tick <= version.tick);
            versions.waiting.insert(position, version);
            if versions.waiting.len() > most {
                versions.advance();
            }
        }
        if versions.fresh { 0 } else { tick.min(Tick::MAX - 1) }
    }

    /// Hands over each change that `is_due`, once, in order of tick. Returns the tick of the first
    /// that still waits, or `MAX`.
    pub fn take(
        &mut self,
        mut is_due: impl FnMut(usize, &Version) -> bool,
        mut change: impl FnMut(usize, Tick, &[u8]),
    ) -> Tick {
        let mut due = smallvec::SmallVec::<[_; 8]>::new();
        loop {
            for (index, versions) in self.0.iter_mut().enumerate() {
                if let Some(shown) = &versions.shown
                    && std::mem::take(&mut versions.fresh)
                {
                    change(index, shown.tick, &shown.bytes);
                }
                let next = versions.waiting.front().filter(|next| is_due(index, next));
                due.extend(next.map(|next| (next.tick, index)));
            }
            let Some(&(first, _)) = due.iter().min() else {
                let waiting = self.0.iter().filter_map(|versions| versions.waiting.front());
                return waiting.map(|next| next.tick.min(Tick::MAX - 1)).min().unwrap_or(Tick::MAX);
            };
            for (_, index) in due.drain(..).filter(|(tick, _)| *tick == first) {
                self.0[index].advance();
            }
        }
    }

    /// Skips to the versions of `tick`, and hands every value over again.
    pub fn restart(&mut self, tick: Tick) {
        for versions in &mut self.0 {
            while versions.waiting.front().is_some_and(|next| next.tick <= tick) {
                versions.advance();
            }
            versions.fresh = true;
        }
    }

    pub fn bits(&self) -> Vec<u64> {
        self.0.iter().map(|versions| versions.bits).collect()
    }

    pub fn at(&self, index: usize, tick: Tick) -> Option<&Version> {
        let versions = self.0.get(index)?;
        versions.waiting.iter().rfind(|version| version.tick <= tick).or(versions.shown.as_ref())
    }
}

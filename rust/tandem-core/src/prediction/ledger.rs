//! Matches the once-only effects of predicted ticks with the server's.

use crate::Tick;

/// Things that a predicted tick did and that must happen only once: events and spawns.
///
/// A late input moves an effect by a few ticks, so effects match when they are alike and at most
/// `tolerance` ticks apart.
pub struct Ledger<E> {
    entries: Vec<Entry<E>>,
}

impl<E> Default for Ledger<E> {
    fn default() -> Self {
        Self { entries: Vec::new() }
    }
}

struct Entry<E> {
    tick: Tick,
    effect: E,
    /// The prediction, as it now stands, includes it.
    predicted: bool,
    confirmed: bool,
}

impl<E> Ledger<E> {
    fn nearest(
        &mut self,
        tick: Tick,
        tolerance: u32,
        fits: impl Fn(&Entry<E>) -> bool,
    ) -> Option<&mut Entry<E>> {
        let near = self
            .entries
            .iter_mut()
            .filter(|entry| entry.tick.abs_diff(tick) <= tolerance && fits(entry));
        near.min_by_key(|entry| entry.tick.abs_diff(tick))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The ticks after `tick` are about to be replayed.
    pub fn rewind(&mut self, tick: Tick) {
        self.entries
            .iter_mut()
            .filter(|entry| entry.tick > tick)
            .for_each(|entry| entry.predicted = false);
    }

    /// A replayed tick has an effect. Returns the one that it already had, if any.
    pub fn replay(&mut self, tick: Tick, tolerance: u32, alike: impl Fn(&E) -> bool) -> Option<&E> {
        let entry =
            self.nearest(tick, tolerance, |entry| !entry.predicted && alike(&entry.effect))?;
        entry.predicted = true;
        Some(&entry.effect)
    }

    /// A replay has passed over this tick, so what that did still stands.
    pub fn keep(&mut self, tick: Tick) {
        for entry in self.entries.iter_mut().filter(|entry| entry.tick == tick) {
            entry.predicted = true;
        }
    }

    pub fn add(&mut self, tick: Tick, effect: E) {
        self.entries.push(Entry { tick, effect, predicted: true, confirmed: false });
    }

    /// The server had an effect. Returns the prediction of it, if there was one.
    pub fn confirm(
        &mut self,
        tick: Tick,
        tolerance: u32,
        alike: impl Fn(&E) -> bool,
    ) -> Option<&E> {
        let entry =
            self.nearest(tick, tolerance, |entry| !entry.confirmed && alike(&entry.effect))?;
        entry.confirmed = true;
        Some(&entry.effect)
    }

    /// Records an effect that only the server had, so that a replay does not repeat it.
    pub fn add_confirmed(&mut self, tick: Tick, effect: E) {
        self.entries.push(Entry { tick, effect, predicted: false, confirmed: true });
    }

    /// All of the server's effects up to `tick` have come. Returns the predictions that it denied.
    pub fn expire(&mut self, tick: Tick, tolerance: u32) -> Vec<E> {
        let expired =
            self.entries.extract_if(.., |entry| entry.tick.saturating_add(tolerance) < tick);
        expired.filter(|entry| !entry.confirmed).map(|entry| entry.effect).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effect_survives_a_replay_once_and_is_denied_only_if_the_server_lacked_it() {
        let (mut ledger, shot) = (Ledger::default(), |effect: &&str| effect.starts_with("shot"));
        ledger.add(10, "shot 1");
        ledger.add(12, "shot 2");
        ledger.rewind(9);
        assert_eq!(ledger.replay(10, 3, shot), Some(&"shot 1"));
        assert_eq!(ledger.replay(13, 3, shot), Some(&"shot 2"));
        assert_eq!(ledger.replay(13, 3, shot), None);

        assert_eq!(ledger.confirm(13, 3, shot), Some(&"shot 2"));
        assert!(ledger.expire(13, 3).is_empty());
        assert_eq!(ledger.expire(20, 3), ["shot 1"]);
    }
}

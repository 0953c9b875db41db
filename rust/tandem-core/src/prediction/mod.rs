//! What an owner remembers of its predictions, to check them when the server's word comes.

mod ledger;
mod motion;

use std::collections::VecDeque;

pub use ledger::Ledger;
pub use motion::{Contacts, Motion};

use crate::Tick;

/// The state that was predicted for the end of each recent tick.
pub struct Log<S> {
    states: VecDeque<(Tick, S)>,
    checked: Tick,
}

impl<S> Default for Log<S> {
    fn default() -> Self {
        Self { states: VecDeque::new(), checked: 0 }
    }
}

/// What to do about the server's state of a tick.
#[derive(Debug, PartialEq)]
pub enum Verdict<M> {
    /// The prediction was right, or that tick was dealt with before.
    Keep,
    /// Nothing was predicted for that tick. Take the state and replay; this is no correction.
    Adopt,
    /// Take the state and replay.
    Correct(M),
}

impl<S> Log<S> {
    const MAX_STATES: usize = 1024;

    /// Forgets what was recorded for this and later ticks, as a replay requires.
    pub fn record(&mut self, tick: Tick, state: S) {
        while self.states.pop_back_if(|(last, _)| *last >= tick).is_some() {}
        if self.states.len() == Self::MAX_STATES {
            self.states.pop_front();
        }
        self.states.push_back((tick, state));
    }

    pub fn get(&self, tick: Tick) -> Option<&S> {
        let position = self.states.binary_search_by_key(&tick, |(tick, _)| *tick).ok()?;
        Some(&self.states[position].1)
    }

    /// The last tick that was compared with the server's; 0 for none.
    pub fn checked(&self) -> Tick {
        self.checked
    }

    /// After the clock was set: the next state from the server is adopted.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// `mismatch` compares a prediction with the server's state of `tick`.
    pub fn check<M>(&mut self, tick: Tick, mismatch: impl FnOnce(&S) -> Option<M>) -> Verdict<M> {
        if tick <= self.checked {
            return Verdict::Keep;
        }
        self.checked = tick;
        while self.states.pop_front_if(|(first, _)| *first < tick).is_some() {}
        self.get(tick)
            .map_or(Verdict::Adopt, |state| mismatch(state).map_or(Verdict::Keep, Verdict::Correct))
    }
}

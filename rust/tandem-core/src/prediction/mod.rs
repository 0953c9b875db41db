//! What an owner remembers of its predictions, to check them when the server's word comes.

mod attachments;
mod forecast;
mod group;
mod ledger;
mod motion;
mod recall;
mod replay;
mod rigid;
mod track;

use std::collections::VecDeque;

pub use attachments::Attachments;
pub use forecast::{Forecast, Handling, forecast_group};
pub use group::{Member, Physics, reconcile_group};
pub use ledger::Ledger;
pub use motion::{Contacts, Motion};
pub use replay::{Predicted, predict, reconcile, remember};
pub use rigid::{Precision, Rigid};
pub use track::{Track, turn_between};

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
        // The ticks seldom have a gap, and a search would fetch several cold states.
        let guess = tick.checked_sub(self.states.front()?.0)? as usize;
        let position = match self.states.get(guess) {
            Some((found, _)) if *found == tick => guess,
            _ => self.states.binary_search_by_key(&tick, |(tick, _)| *tick).ok()?,
        };
        Some(&self.states[position].1)
    }

    pub fn last(&self) -> Option<&S> {
        self.states.back().map(|(_, state)| state)
    }

    /// The last tick that was compared with the server's; 0 for none.
    pub fn checked(&self) -> Tick {
        self.checked
    }

    /// An empty log whose object is simulated from the tick after `tick`, ahead of any state of the
    /// server's.
    pub fn after(tick: Tick) -> Self {
        Self { states: VecDeque::new(), checked: tick }
    }

    /// Leaves it without states, and returns those.
    fn take(&mut self) -> Self {
        Self { states: std::mem::take(&mut self.states), checked: 0 }
    }

    /// After the clock was set: the next state from the server is adopted.
    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

//! An input as those who only watch its object get it: as one value of that object.

use serde::{Deserialize, Serialize};

/// Snapshots may skip the tick of a press, so the last one stays for a while, with a count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    /// The input of this tick. Only what is held counts.
    pub held: Vec<u8>,
    pub presses: u8,
    /// The input of the last tick that had a press; empty once that is long ago.
    pub press: Vec<u8>,
    #[serde(skip)]
    press_age: u32,
}

impl Watched {
    /// Takes in one tick's input. A press is kept for `keep` ticks.
    pub fn advance(&mut self, input: &[u8], is_press: bool, keep: u32) {
        input.clone_into(&mut self.held);
        self.press_age = self.press_age.saturating_add(1);
        if is_press {
            (self.presses, self.press, self.press_age) =
                (self.presses.wrapping_add(1), input.into(), 0);
        } else if self.press_age > keep {
            self.press.clear();
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a vector takes any value")
    }

    /// Anything malformed is no input at all.
    pub fn decode(bytes: &[u8]) -> Self {
        postcard::from_bytes(bytes).unwrap_or_default()
    }
}

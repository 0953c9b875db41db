//! Bounds what one client can have sent to the others, who are dropped if they cannot keep up.

use std::time::Duration;

use tandem_core::Bucket;

use crate::limits;
use crate::schema::Field;

/// What an update in a crowd takes on a client's connection beside its arguments.
const ENVELOPE_BYTES: usize = 4;

pub struct RelayBudget(Bucket);

/// The one that a client keeps to.
impl Default for RelayBudget {
    fn default() -> Self {
        Self(Bucket::new(limits::RELAYED_BYTES_PER_SECOND, limits::RELAYED_BURST))
    }
}

impl RelayBudget {
    /// The one that a server enforces. What was sent during a stall arrives all at once.
    pub fn lenient() -> Self {
        let bunched = limits::RELAYED_BYTES_PER_SECOND * limits::STALL.as_secs_f64();
        Self(Bucket::new(limits::RELAYED_BYTES_PER_SECOND, 2.0 * limits::RELAYED_BURST + bunched))
    }

    /// Pays for an update, unless the budget is spent.
    pub fn admit(&mut self, now: Duration, field: &Field, args: &[u8]) -> bool {
        if !field.keywords.is_pushed_to(true) {
            return true;
        }
        if !self.0.has_token(now) {
            return false;
        }
        self.0.spend((args.len() + ENVELOPE_BYTES) as f64);
        true
    }
}

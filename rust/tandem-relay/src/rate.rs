//! Rate limits by the generic cell rate algorithm, whose whole state is one time.

use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Rate {
    per_second: f64,
    /// How much unused time can be saved up.
    burst: Duration,
}

impl Rate {
    pub fn new(per_second: f64, burst: Duration) -> Self {
        Self { per_second, burst }
    }
}

/// The time by which all that was spent is paid for.
#[derive(Clone, Copy, Default)]
pub struct Debt(Duration);

impl Debt {
    fn after(self, now: Duration, rate: Rate, amount: usize) -> Option<Self> {
        let cost = Duration::try_from_secs_f64(amount as f64 / rate.per_second).ok()?;
        let paid = self.0.max(now).checked_add(cost)?;
        if paid <= now + rate.burst { Some(Self(paid)) } else { None }
    }

    pub fn can_spend(self, now: Duration, rate: Rate, amount: usize) -> bool {
        self.after(now, rate, amount).is_some()
    }

    /// Spends all of the amount, or none.
    pub fn spend(&mut self, now: Duration, rate: Rate, amount: usize) -> bool {
        let Some(debt) = self.after(now, rate, amount) else { return false };
        *self = debt;
        true
    }

    pub fn is_paid(self, now: Duration) -> bool {
        self.0 <= now
    }
}

//! A token bucket, for every rate limit.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Bucket {
    per_second: f64,
    capacity: f64,
    tokens: f64,
    filled_at: Duration,
}

impl Bucket {
    /// Starts full.
    pub fn new(per_second: f64, capacity: f64) -> Self {
        Self { per_second, capacity, tokens: capacity, filled_at: Duration::ZERO }
    }

    fn refill(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.filled_at).as_secs_f64();
        self.tokens = (self.tokens + elapsed * self.per_second).min(self.capacity);
        self.filled_at = self.filled_at.max(now);
    }

    pub fn has_token(&mut self, now: Duration) -> bool {
        self.refill(now);
        self.tokens >= 1.0
    }

    pub fn is_full(&mut self, now: Duration) -> bool {
        self.refill(now);
        self.tokens >= self.capacity
    }

    /// May run into debt, so that something larger than the bucket can pass, and is paid for after.
    pub fn spend(&mut self, tokens: f64) {
        self.tokens -= tokens;
    }

    /// Pays for what has passed anyway.
    pub fn charge(&mut self, now: Duration, tokens: f64) {
        self.refill(now);
        self.spend(tokens);
    }

    pub fn take(&mut self, now: Duration) -> bool {
        let allowed = self.has_token(now);
        if allowed {
            self.spend(1.0);
        }
        allowed
    }
}

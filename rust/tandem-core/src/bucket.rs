//! A token bucket, for every rate limit.

use std::time::Duration;

use crate::limits;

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

/// The calls and the bytes that one peer may still send. Each refills in a second.
pub struct Allowance {
    calls: Bucket,
    bytes: Bucket,
}

impl Default for Allowance {
    fn default() -> Self {
        let bucket = |rate: f32| Bucket::new(rate.into(), rate.into());
        let (calls, bytes) = (limits::CALLS_PER_SECOND, limits::CALL_BYTES_PER_SECOND);
        Self { calls: bucket(calls), bytes: bucket(bytes) }
    }
}

impl Allowance {
    /// What a client may send before the server's queue of its calls is full. The second's worth that
    /// the server runs at once is left as slack.
    pub fn of_queue() -> Self {
        Self {
            calls: Bucket::new(limits::CALLS_PER_SECOND.into(), limits::QUEUED_MESSAGES as f64),
            bytes: Bucket::new(limits::CALL_BYTES_PER_SECOND.into(), limits::QUEUED_BYTES as f64),
        }
    }

    /// Pays for a message if it may pass.
    pub fn pay(&mut self, now: Duration, is_call: bool, bytes: usize) -> bool {
        let allowed = self.bytes.has_token(now) && (!is_call || self.calls.take(now));
        if allowed {
            self.bytes.spend(bytes as f64);
        }
        allowed
    }

    /// Pays for a call that has passed anyway.
    pub fn charge(&mut self, now: Duration, bytes: usize) {
        self.calls.charge(now, 1.0);
        self.bytes.charge(now, bytes as f64);
    }
}

//! Ends an attempt to join whose host has answered, and then stops.
//!
//! Each stage of joining has its own patience with a host that is busy. This is the one rule for a
//! host that is gone, at whichever stage it went.

use std::time::Duration;

use super::{Detail, RejectReason, Rejection};

/// From Godot's admission to the welcome, which a host sends in its next frame. Connections outlive
/// a stall of its game, by default of up to a minute.
const WELCOME_TIMEOUT: Duration = Duration::from_secs(120);

pub struct JoinWatch {
    timeout: Duration,
    /// The bytes that had come, and when that number last changed.
    heard: (u64, Duration),
    admitted_at: Option<Duration>,
}

impl JoinWatch {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, heard: (0, Duration::ZERO), admitted_at: None }
    }

    /// `received` counts the bytes from the host. Until the first, the transport keeps the time.
    pub fn check(
        &mut self,
        now: Duration,
        received: u64,
        is_admitted: bool,
    ) -> Result<(), Rejection> {
        if received != self.heard.0 {
            self.heard = (received, now);
        }
        if is_admitted {
            self.admitted_at.get_or_insert(now);
        }
        let is_silent = received > 0 && now >= self.heard.1 + self.timeout;
        if is_silent || self.admitted_at.is_some_and(|since| now >= since + WELCOME_TIMEOUT) {
            let detail = Detail::NoVerdict;
            return Err(Rejection::new(RejectReason::Unreachable, detail));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second in which it gives up, if in the first thousand.
    fn gives_up_at(received: impl Fn(u64) -> u64, admitted_from: u64) -> Option<u64> {
        let mut watch = JoinWatch::new(Duration::from_secs(5));
        (0..1000).find(|&second| {
            watch
                .check(Duration::from_secs(second), received(second), second >= admitted_from)
                .is_err()
        })
    }

    #[test]
    fn a_join_ends_one_timeout_after_the_hosts_last_word() {
        assert_eq!(gives_up_at(|second| second.min(1), u64::MAX), Some(6));
        assert_eq!(gives_up_at(|second| second.min(30), 20), Some(35));
    }

    #[test]
    fn a_slow_link_and_a_long_authentication_are_waited_for() {
        assert_eq!(gives_up_at(|second| second / 4, u64::MAX), None);
    }

    #[test]
    fn a_welcome_that_never_comes_is_a_failure() {
        assert_eq!(gives_up_at(|second| second, 3), Some(123));
    }
}

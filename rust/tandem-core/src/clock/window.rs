//! Recent measurements of the link.

use std::collections::VecDeque;

use super::Timing;

/// Delays in ticks, each with the local time at which it was measured.
#[derive(Default)]
pub struct DelayWindow {
    samples: VecDeque<(f64, f64)>,
    sorted: Vec<f64>,
}

impl DelayWindow {
    const MAX_SAMPLES: usize = 1024;

    /// Keeps the last `seconds`, less what a stall left behind: a delay far above all recent ones
    /// says nothing about the link as it is now.
    pub fn push(&mut self, now: f64, delay: f64, seconds: f32, timing: &Timing) {
        match self.samples.back_mut() {
            Some(last) if last.0 == now => last.1 = last.1.max(delay),
            _ => self.samples.push_back((now, delay)),
        }
        let since = |seconds| now - f64::from(timing.ticks(seconds));
        let (oldest, lately) = (since(seconds), since(0.25));
        let recent = self.samples.iter().rev().take_while(|(at, _)| *at >= lately);
        let ceiling =
            recent.fold(delay, |most, (_, delay)| most.max(*delay)) + f64::from(timing.ticks(0.1));
        self.samples.retain(|&(at, delay)| at >= oldest && delay <= ceiling);
        if self.samples.len() > Self::MAX_SAMPLES {
            self.samples.pop_front();
        }
    }

    /// The delay that `share` of the samples do not exceed.
    pub fn quantile(&mut self, share: f64) -> Option<f64> {
        self.sorted.clear();
        self.sorted.extend(self.samples.iter().map(|(_, delay)| delay));
        let rank = (self.sorted.len().checked_sub(1)? as f64 * share).ceil() as usize;
        Some(*self.sorted.select_nth_unstable_by(rank, f64::total_cmp).1)
    }
}

/// The share of packets lost, averaged over the last few hundred.
#[derive(Default)]
pub struct LossMeter {
    share: f32,
}

impl LossMeter {
    pub fn count(&mut self, lost: bool) {
        self.share += (f32::from(u8::from(lost)) - self.share) / 256.0;
    }

    /// How many packets in a row it is worth being ready to lose.
    pub fn spare_packets(&self) -> u32 {
        match self.share {
            ..0.0005 => 0,
            ..0.05 => 1,
            _ => 2,
        }
    }
}

//! Recent measurements of the link.

use std::collections::VecDeque;

use super::Timing;

/// Delays in ticks, each with the local time at which it was measured.
#[derive(Default)]
pub struct DelayWindow {
    samples: VecDeque<(f64, f64)>,
    /// The same delays, in rising order.
    sorted: Vec<f64>,
}

impl DelayWindow {
    const MAX_SAMPLES: usize = 1024;

    /// Keeps the last `seconds`, less what a stall left behind: a delay far above all recent ones
    /// says nothing about the link as it is now.
    pub fn push(&mut self, now: f64, delay: f64, seconds: f32, timing: &Timing) {
        let same = self.samples.pop_back_if(|(at, _)| *at == now);
        same.into_iter().for_each(|(_, delay)| self.forget(delay));
        let worst = same.map_or(delay, |(_, other)| other.max(delay));
        self.samples.push_back((now, worst));
        self.sorted.insert(self.rank_of(worst), worst);

        let since = |seconds| now - f64::from(timing.ticks(seconds));
        let (oldest, margin) = (since(seconds), f64::from(timing.ticks(0.1)));
        while let Some(&(at, delay)) = self.samples.front()
            && (at < oldest || self.samples.len() > Self::MAX_SAMPLES)
        {
            self.samples.pop_front();
            self.forget(delay);
        }
        if self.sorted.last().is_some_and(|highest| *highest > worst + margin) {
            let recent = self.samples.iter().rev().take_while(|(at, _)| *at >= since(0.25));
            let ceiling = recent.fold(worst, |most, (_, delay)| most.max(*delay)) + margin;
            self.samples.retain(|(_, delay)| delay.total_cmp(&ceiling).is_le());
            self.sorted.truncate(self.samples.len());
        }
    }

    fn forget(&mut self, delay: f64) {
        self.sorted.remove(self.rank_of(delay));
    }

    fn rank_of(&self, delay: f64) -> usize {
        self.sorted.partition_point(|other| other.total_cmp(&delay).is_lt())
    }

    /// The delay that `share` of the samples do not exceed.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        Some(self.sorted[(self.sorted.len().checked_sub(1)? as f64 * share).ceil() as usize])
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

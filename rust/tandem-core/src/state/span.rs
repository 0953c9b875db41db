//! Which two samples an object is drawn between.
//!
//! A client draws by this rule and the server rewinds by it, which is what makes a rewind exact.

use super::{Layout, Pose, Sample};
use crate::Tick;
use crate::clock::Timing;

#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    pub from: Sample<'a>,
    pub to: Sample<'a>,
    /// 0 at `from` and 1 at `to`; more when extrapolating.
    pub weight: f32,
}

impl<'a> Span<'a> {
    #[inline]
    pub fn hold(sample: Sample<'a>) -> Self {
        Self { from: sample, to: sample, weight: 0.0 }
    }

    /// `last` is the last sample at or before `time`, between `earlier` and `next`.
    /// `jumps(a, b)` says whether the object teleported after tick `a`, up to tick `b`.
    #[inline(always)]
    pub fn around(
        time: f64,
        [earlier, last, next]: [Option<Sample<'a>>; 3],
        timing: &Timing,
        jumps: impl Fn(Tick, Tick) -> bool,
    ) -> Option<Self> {
        let Some(last) = last else {
            return next.map(Self::hold);
        };
        let (from, to, time) = match (earlier, next) {
            (_, Some(next)) => (last, next, time),
            (Some(earlier), None) if !last.resting => {
                (earlier, last, time.min(f64::from(last.tick) + timing.extrapolation()))
            }
            _ => return Some(Self::hold(last)),
        };
        if jumps(from.tick, to.tick) {
            return Some(Self::hold(last));
        }
        // A resting object is not sent, so it was still there one snapshot before it was next seen.
        let start = if from.resting {
            from.tick.max(to.tick.saturating_sub(timing.interval))
        } else {
            from.tick
        };
        let weight = (time - f64::from(start)) / f64::from(to.tick - start);
        Some(Self { from, to, weight: weight.max(0.0) as f32 })
    }

    /// Parts of the pose that are not replicated are taken from `rest`.
    #[inline(always)]
    pub fn pose(&self, layout: &Layout, rest: &Pose) -> Pose {
        let from = layout.read_pose(self.from.lanes, rest);
        if self.weight == 0.0 {
            from
        } else {
            from.lerp(&layout.read_pose(self.to.lanes, rest), self.weight)
        }
    }

    /// The sample whose properties are shown: they step, and are never extrapolated.
    #[inline]
    pub fn current(&self) -> Sample<'a> {
        if self.weight >= 1.0 { self.to } else { self.from }
    }
}

//! Poses that are stamped with the shared clock, and drawn by the core's view clock and spans.
//!
//! A tick here is a millisecond.

use glam::{Quat, Vec3};
use tandem_core::Tick;
use tandem_core::clock::{Timing, ViewClock};
use tandem_core::limits::EXTRAPOLATION_SECONDS;
use tandem_core::state::{History, Pose, Sample, Span};

use crate::schema::Value;

/// What a schema might say. Any numeric types will do for the position and the rotation.
pub const DECLARATION: &str = "setPose(uint32 time, uint8 flags, int32/1000 position[3], int16/10000 rotation[4]) \
                               broadcast ram ownsend airecv;";

const RESTING: u8 = 1;
const JUMP: u8 = 2;
/// The other six bits of the flags count the jumps that the sender knows of, wrapping.
const ONE_JUMP: u8 = 4;
const LANES: usize = 8;

/// One update of the field in [`DECLARATION`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    /// The shared time in milliseconds, wrapping.
    time: u32,
    flags: u8,
    pub pose: Pose,
}

fn stamp(seconds: f64) -> u32 {
    (seconds * 1000.0) as i64 as u32
}

impl Report {
    pub fn to_args(&self) -> Vec<Value> {
        let list = |parts: &[f32]| {
            Value::List(parts.iter().map(|&part| Value::Float(part.into())).collect())
        };
        let Pose { position, rotation, .. } = self.pose;
        vec![
            Value::Int(self.time.into()),
            Value::Int(self.flags.into()),
            list(&position.to_array()),
            list(&rotation.to_array()),
        ]
    }

    /// `None` if the arguments have another shape, or are not finite.
    pub fn from_args(args: &[Value]) -> Option<Self> {
        fn floats<const N: usize>(values: &[Value]) -> Option<[f32; N]> {
            values
                .iter()
                .map(|value| value.as_f64().map(|real| real as f32))
                .collect::<Option<Vec<_>>>()?
                .try_into()
                .ok()
        }
        let [Value::Int(time), Value::Int(flags), Value::List(position), Value::List(rotation)] =
            args
        else {
            return None;
        };
        let rotation = glam::Vec4::from(floats(rotation)?)
            .try_normalize()
            .map_or(Quat::IDENTITY, Quat::from_vec4);
        let pose = Pose { position: Vec3::from(floats(position)?), rotation, ..Pose::IDENTITY };
        pose.is_finite().then_some(Self { time: *time as u32, flags: *flags as u8, pose })
    }
}

/// Decides when a pose is worth sending. After the last movement it says so once, then nothing.
#[derive(Default)]
pub struct Reporter {
    last: Option<Report>,
    due: f64,
    /// As in the flags, and until when a report with a lower count may still be on its way.
    jumps: (u8, f64),
}

impl Reporter {
    const IN_FLIGHT_SECONDS: f64 = 2.0;

    /// Takes note of any report of the object. False for one that a jump has overruled.
    pub fn hear(&mut self, time: f64, report: &Report) -> bool {
        let jumps = report.flags & !(RESTING | JUMP);
        let ahead = jumps.wrapping_sub(self.jumps.0) as i8;
        if ahead < 0 && time < self.jumps.1 {
            // A jump that crossed ours is obeyed, but the others go by our count.
            return report.flags & JUMP != 0;
        }
        if ahead != 0 {
            self.jumps = (jumps, time + Self::IN_FLIGHT_SECONDS);
        }
        true
    }

    pub fn poll(&mut self, time: f64, pose: Pose, rate: f32) -> Option<Report> {
        let interval = 1.0 / f64::from(rate.max(0.1));
        // The second test is for a clock that was set back.
        if time < self.due && self.due - time <= interval {
            return None;
        }
        let has_moved = |last: &Report| {
            !last.pose.position.abs_diff_eq(pose.position, 1e-4)
                || !last.pose.rotation.abs_diff_eq(pose.rotation, 1e-5)
        };
        let flags = match &self.last {
            Some(last) if has_moved(last) => 0,
            Some(last) if last.flags & RESTING != 0 => return None,
            _ => RESTING,
        };
        self.due = (self.due + interval).clamp(time + interval / 2.0, time + interval);
        Some(*self.last.insert(Report { time: stamp(time), flags: flags | self.jumps.0, pose }))
    }

    /// A pose that the others go to at once.
    pub fn jump(&mut self, time: f64, pose: Pose) -> Report {
        self.jumps = (self.jumps.0.wrapping_add(ONE_JUMP), time + Self::IN_FLIGHT_SECONDS);
        let flags = JUMP | RESTING | self.jumps.0;
        *self.last.insert(Report { time: stamp(time), flags, pose })
    }
}

/// The recent reports of one object, and where to draw it.
pub struct Track {
    /// The shared time of tick 0.
    origin: f64,
    timing: Timing,
    view: ViewClock,
    history: History,
    /// What prediction got wrong, as it fades, and when it was last faded.
    error: (Vec3, f64),
}

impl Track {
    /// A sender chooses its own stamps, so one is held to be at most this old or this far ahead.
    const OLDEST: i32 = -5000;
    const NEWEST: i32 = 100;
    /// The share of a prediction's error that is left after a second is e to the minus this.
    const FADE: f64 = 10.0;
    /// How far past the last report prediction goes. It has to cover two links and an interval.
    const PREDICTION_SECONDS: f32 = 0.3;

    /// Starts at rest at `pose`. `rate` is the sender's, in reports a second.
    pub fn new(time: f64, pose: Pose, rate: f32) -> Self {
        let (timing, history) = (Timing::new(1000, rate.max(0.1)), History::new(LANES, 64));
        let mut track = Self {
            origin: time - 10.0,
            timing,
            view: ViewClock::default(),
            history,
            error: (Vec3::ZERO, time),
        };
        track.insert(1, RESTING, &pose);
        track
    }

    pub fn push(&mut self, time: f64, report: &Report, predict: bool) {
        if !(1e4..1e9).contains(&self.ticks(time).round()) {
            *self = Self::new(time, self.newest(), 1000.0 / self.timing.interval as f32);
        }
        let now = self.ticks(time);
        let age = (report.time.wrapping_sub(stamp(time)) as i32).clamp(Self::OLDEST, Self::NEWEST);
        let tick = ((now + f64::from(age)) as Tick).max(self.view.newest() + 1);
        let before = self.pose_at(now).position;
        self.view.observe(now, tick, &self.timing);
        self.insert(tick, report.flags, &report.pose);
        let is_smoothed = predict && report.flags & JUMP == 0;
        let error = self.error.0 + before - self.pose_at(now).position;
        self.error.0 = if is_smoothed && error.length().is_finite() { error } else { Vec3::ZERO };
    }

    /// With `predict`, where the object should be by now; without, where it was a moment ago.
    pub fn pose(&mut self, time: f64, predict: bool) -> Pose {
        let now = self.ticks(time);
        let delayed = self.view.advance(now, &self.timing).min(self.view.newest().into());
        self.error =
            (self.error.0 * (Self::FADE * (self.error.1 - time).min(0.0)).exp() as f32, time);
        let pose = self.pose_at(if predict { now } else { delayed });
        Pose { position: pose.position + self.error.0, ..pose }
    }

    pub fn newest(&self) -> Pose {
        self.history.get(0).map_or(Pose::IDENTITY, |sample| read(&sample))
    }

    fn ticks(&self, time: f64) -> f64 {
        (time - self.origin) * 1000.0
    }

    fn insert(&mut self, tick: Tick, flags: u8, pose: &Pose) {
        let mut lanes = [i32::from(flags & JUMP); LANES];
        let parts = pose.position.to_array().into_iter().chain(pose.rotation.to_array());
        lanes.iter_mut().zip(parts).for_each(|(lane, part)| *lane = part.to_bits() as i32);
        self.history.insert(Sample { tick, resting: flags & RESTING != 0, lanes: &lanes });
    }

    fn pose_at(&self, time: f64) -> Pose {
        let age = self.history.newer_than(time as Tick);
        let samples =
            [Some(age + 1), Some(age), age.checked_sub(1)].map(|age| self.history.get(age?));
        let jumps = |_, to| self.history.at(to).is_some_and(|sample| sample.lanes[LANES - 1] != 0);
        // A span takes only its limit on extrapolation from the rate.
        let rate = (1000.0 * Self::PREDICTION_SECONDS / EXTRAPOLATION_SECONDS) as u32;
        let span = Span::around(time, samples, &Timing { rate, ..self.timing }, jumps);
        // Two reports a millisecond apart would give a speed that flings the object away.
        let pose = span.map(|span| read(&span.from).lerp(&read(&span.to), span.weight.min(20.0)));
        pose.filter(Pose::is_finite).unwrap_or_else(|| self.newest())
    }
}

fn read(sample: &Sample) -> Pose {
    let part = |lane: usize| f32::from_bits(sample.lanes[lane] as u32);
    let rotation = Quat::from_array([3, 4, 5, 6].map(part));
    Pose { position: Vec3::from([0, 1, 2].map(part)), rotation, ..Pose::IDENTITY }
}

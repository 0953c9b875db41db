//! An animation's progress as a straight line in time, so that nothing is sent while it just plays,
//! and the rules by which a peer keeps its own animation on that line.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::{Tick, limits};

/// Positions this many seconds apart count as the same.
const SLACK: f32 = 0.05;
/// How long a peer's own animation may differ before it is put right. A state that the simulating
/// peer is about to reach too is often reached a little earlier or later.
const PATIENCE_SECONDS: f64 = 0.25;
/// More changes than this are never ahead of the server at once.
const FORESEEN: usize = 64;

/// What one player, state machine, one-shot or the like plays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub state: String,
    pub is_playing: bool,
    /// Counts the changes of state and the restarts.
    pub starts: u8,
    pub tick: Tick,
    /// In the animation's seconds, at `tick`.
    pub position: f32,
    /// In those per second.
    pub speed: f32,
    pub length: f32,
    pub loops: bool,
}

/// A moment, and how exactly an animation can be read at it.
#[derive(Clone, Copy)]
pub struct Moment {
    /// In ticks.
    pub time: f64,
    /// Ticks a second.
    pub rate: f64,
    /// The length of a frame, in seconds.
    pub frame: f32,
}

impl Clock {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a vector takes any value")
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let clock: Self = postcard::from_bytes(bytes).ok()?;
        let is_valid = [clock.position, clock.speed, clock.length].iter().all(|it| it.abs() < 1e9)
            && clock.length >= 0.0
            && clock.state.len() <= 4 * limits::NAME_BYTES
            && !clock.state.contains('\0');
        is_valid.then_some(clock)
    }

    /// In seconds.
    pub fn age(&self, now: Moment) -> f64 {
        (now.time - f64::from(self.tick)).max(0.0) / now.rate
    }

    pub fn position_at(&self, now: Moment) -> f32 {
        let position = f64::from(self.position) + f64::from(self.speed) * self.age(now);
        if self.loops && self.length > 0.0 && self.speed != 0.0 {
            position.rem_euclid(self.length.into()) as f32
        } else {
            (position as f32).min(self.length).max(0.0)
        }
    }

    pub fn has_state_of(&self, other: &Self) -> bool {
        self.state == other.state && self.is_playing == other.is_playing
    }

    /// Whether `reading`, which was taken just now, is on this line.
    pub fn has_position_of(&self, reading: &Self, now: Moment) -> bool {
        let mut distance = (self.position_at(now) - reading.position).abs();
        if self.loops {
            distance = distance.min((self.length - distance).abs());
        }
        let speed = self.speed.abs().max(reading.speed.abs());
        distance <= 1e-3 + speed * (SLACK + now.frame)
    }

    /// Takes on `reading` if that has left the line, and returns whether it had. `is_seekable` if
    /// others can follow any jump and any change of speed, and not only a restart.
    pub fn follow(&mut self, reading: Self, now: Moment, is_seekable: bool) -> bool {
        let has_jumped = !self.has_position_of(&reading, now);
        let is_at_start = reading.position <= reading.speed.abs().max(1.0) * (SLACK + now.frame);
        // One that has only now been seen to move is near its start too.
        let is_restart = is_at_start && reading.position < self.position_at(now);
        let is_start = !self.has_state_of(&reading) || (has_jumped && (is_seekable || is_restart));
        let has_changed = is_start || has_jumped || (is_seekable && self.speed != reading.speed);
        if has_changed {
            let starts = self.starts.wrapping_add(is_start.into());
            *self = Self { starts, tick: now.time as Tick, ..reading };
        }
        has_changed
    }
}

/// Why an animation is to be made to match its clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// It has never been shown.
    Arrival,
    /// The simulating peer has changed it.
    Change,
    /// It has gone its own way.
    Repair,
}

/// One animation on a peer that does not simulate it.
#[derive(Default)]
pub struct Follower {
    shown: Option<Clock>,
    differs_since: Option<f64>,
    /// Where the object is predicted: what it was last seen to play, the state that it has been
    /// told to take, and the starts that its own scripts have made ahead of the server.
    seen: Option<Clock>,
    expected: Option<Clock>,
    foreseen: VecDeque<Clock>,
    /// What it plays was started here, and so is ahead of its clock.
    is_ahead: bool,
}

impl Follower {
    /// Where the object is predicted: notes what it plays at the predicted moment.
    pub fn foresee(&mut self, own: &Clock, ahead: Moment, is_seekable: bool) {
        let seen =
            self.seen.get_or_insert_with(|| Clock { tick: ahead.time as Tick, ..own.clone() });
        let starts = seen.starts;
        seen.follow(own.clone(), ahead, is_seekable);
        if seen.starts != starts && !self.expected.take().is_some_and(|it| it.has_state_of(own)) {
            if self.foreseen.len() == FORESEEN {
                self.foreseen.pop_front();
            }
            self.foreseen.push_back(seen.clone());
            self.is_ahead = true;
        }
    }

    /// Whether `own` is to be made to match `wanted`.
    pub fn cue(
        &mut self,
        wanted: &Clock,
        own: &Clock,
        now: Moment,
        is_seekable: bool,
    ) -> Option<Cue> {
        let patience = PATIENCE_SECONDS * now.rate;
        let is_new = self.shown.as_ref() != Some(wanted);
        let is_start = self.shown.as_ref().is_some_and(|it| it.starts != wanted.starts);
        let is_first = is_new && self.shown.replace(wanted.clone()).is_none();
        if is_start {
            let is_it = |own: &Clock| {
                own.has_state_of(wanted) && f64::from(own.tick.abs_diff(wanted.tick)) <= patience
            };
            let found = self.foreseen.iter().position(is_it);
            self.is_ahead = found.is_some();
            self.foreseen.drain(..found.map_or(0, |found| found + 1));
        }
        self.foreseen.retain(|own| f64::from(own.tick) + patience >= now.time);

        let has_state = wanted.has_state_of(own);
        let is_in_step = has_state && wanted.has_position_of(own, now);
        let is_exact = is_in_step && (wanted.speed - own.speed).abs() < 1e-4;
        let is_right = if is_seekable && !self.is_ahead { is_exact } else { has_state };
        if is_right || !self.foreseen.is_empty() {
            self.differs_since = None;
        } else {
            self.differs_since.get_or_insert(now.time);
        }
        let is_news = if is_seekable { is_new && !is_exact } else { is_start && !is_in_step };
        let cue = if is_first {
            Cue::Arrival
        } else if is_news && !self.is_ahead {
            Cue::Change
        } else if self.differs_since.is_some_and(|since| now.time - since > patience) {
            Cue::Repair
        } else {
            return None;
        };
        (self.expected, self.differs_since, self.is_ahead) = (Some(wanted.clone()), None, false);
        Some(cue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(tick: Tick) -> Moment {
        Moment { time: tick.into(), rate: 60.0, frame: 1.0 / 60.0 }
    }

    fn playing(state: &str, position: f32) -> Clock {
        let (state, is_playing) = (state.into(), true);
        Clock {
            state,
            is_playing,
            position,
            speed: 1.0,
            length: 2.0,
            loops: true,
            ..Clock::default()
        }
    }

    #[test]
    fn a_loop_is_sent_once_and_a_restart_again() {
        let mut clock = Clock::default();
        let mut follow =
            |tick: Tick, position| clock.follow(playing("run", position), at(tick), false);
        assert_eq!((0..3600).filter(|&tick| follow(tick, (tick % 120) as f32 / 60.0)).count(), 1);
        assert!(follow(3630, 0.0));
        assert_eq!((clock.starts, clock.position_at(at(3810))), (2, 1.0));
    }

    #[test]
    fn what_the_owner_has_started_itself_is_not_started_again_and_what_it_made_up_is_undone() {
        let (mut follower, idle) = (Follower::default(), playing("idle", 0.0));
        follower.foresee(&idle, at(12), true);
        assert_eq!(follower.cue(&idle, &idle, at(0), true), Some(Cue::Arrival));
        follower.foresee(&playing("jump", 0.0), at(100), true);
        let jump = Clock { starts: 1, tick: 101, ..playing("jump", 0.0) };
        assert_eq!(follower.cue(&jump, &playing("jump", 0.2), at(101), true), None);

        let wave = playing("wave", 0.0);
        follower.foresee(&wave, at(130), true);
        let repaired =
            (118..200).find(|&tick| follower.cue(&jump, &wave, at(tick), true).is_some());
        assert_eq!(repaired, Some(162));
    }

    #[test]
    fn a_clock_that_could_break_an_animation_is_refused() {
        let good = playing("run", 1.0);
        assert_eq!(Clock::decode(&good.encode()), Some(good.clone()));
        for bad in [playing("run", f32::NAN), playing("a\0", 0.0), Clock { length: -1.0, ..good }] {
            assert_eq!(Clock::decode(&bad.encode()), None);
        }
    }
}

//! Reads an `AnimationPlayer` as a clock, and makes one match a clock.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::animation::{Clock, Cue, Moment};

use super::{Part, Times, ask, number, pace};

/// Up to this many seconds are played and not skipped, so that their keys and signals are not lost.
const CATCH_UP: f32 = 0.25;

pub struct Player {
    pub node: Gd<Node>,
    pub part: Rc<Part>,
}

impl Player {
    fn ask(&self, method: &str, arguments: &[Variant]) -> Variant {
        ask(&self.node, method, arguments)
    }

    fn read(&self) -> Clock {
        let name = self.ask("get_assigned_animation", &[]);
        if !self.ask("has_animation", std::slice::from_ref(&name)).booleanize() {
            return Clock::default();
        }
        let animation = self.ask("get_animation", std::slice::from_ref(&name));
        // A stopped one has no position to ask for.
        let has_position = self.ask("is_animation_active", &[]).booleanize();
        let position = has_position.then(|| self.ask("get_current_animation_position", &[]));
        let pace = pace(&self.node);
        Clock {
            state: name.to_string(),
            is_playing: pace > 0.0 && self.ask("is_playing", &[]).booleanize(),
            position: position.as_ref().map_or(0.0, number),
            speed: pace * number(&self.ask("get_playing_speed", &[])),
            length: number(&animation.call("get_length", &[])),
            // One that plays back and forth changes its speed at each end.
            loops: number(&animation.call("get_loop_mode", &[])) == 1.0,
            ..Clock::default()
        }
    }

    pub fn record(&self, now: Moment) {
        self.part.record(self.read(), now, true);
    }

    pub(super) fn show(&self, times: Times) {
        let own = self.read();
        let Some((cue, wanted)) = self.part.cue(&own, times, true).zip(self.part.clock()) else {
            return;
        };
        let (name, position) = (wanted.state.to_variant(), wanted.position_at(times.now));
        if !self.ask("has_animation", std::slice::from_ref(&name)).booleanize() {
            if own.is_playing {
                self.ask("stop", &[]);
            }
            return;
        }
        let scale = number(&self.node.get("speed_scale"));
        let speed = wanted.speed / (scale * pace(&self.node));
        let speed = if speed.is_finite() { speed } else { 1.0 };
        let is_same = own.state == wanted.state;
        if wanted.is_playing {
            let blend = if cue == Cue::Arrival { 0.0 } else { -1.0 };
            self.ask("play", vslice![name, blend, speed, speed < 0.0]);
            if !is_same || !own.is_playing {
                self.ask("advance", vslice![0.0]);
            }
        } else if !is_same {
            self.ask("pause", &[]);
            self.ask("set_assigned_animation", &[name]);
        }
        if cue == Cue::Change && self.node.is_instance_valid() {
            self.catch_up(position);
        }
        if !wanted.is_playing {
            self.ask("pause", &[]);
        }
        if self.node.is_instance_valid() && (self.read().position - position).abs() > 1e-3 {
            // At the very start, the keys there are to be played.
            let is_restart = cue == Cue::Change && wanted.is_playing && position < CATCH_UP;
            self.ask("seek", vslice![if is_restart { 0.0 } else { position }, true, !is_restart]);
            if is_restart && self.node.is_instance_valid() {
                self.catch_up(position);
            }
        } else if !wanted.is_playing && !is_same {
            self.ask("seek", vslice![position, true, true]);
        }
    }

    /// Plays on to `position`, if that is a little ahead.
    fn catch_up(&self, position: f32) {
        let own = self.read();
        let seconds = (position - own.position) / own.speed;
        if seconds > 0.0 && seconds < CATCH_UP {
            // A hair more, so that it finishes if that is its end.
            self.ask("advance", vslice![seconds * pace(&self.node) + 1e-5]);
        }
    }
}

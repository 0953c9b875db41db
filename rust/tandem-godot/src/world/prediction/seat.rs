//! Keeps a rider on its platform as that is drawn.
//!
//! Its ticks run where the server will have the platform. Between them its node is moved back to
//! the platform that the player sees, and that shift comes and goes gradually.

use std::cell::Cell;

use glam::Vec3;
use godot::prelude::*;

use super::body::Body;

/// In this time, a shift gets about two thirds of the way to what it is to be.
const EASE_SECONDS: f32 = 0.1;

#[derive(Default)]
pub struct Seat {
    platform: Cell<Option<InstanceId>>,
    /// In the parent: the shift to that platform, and what is left of the last change of platform.
    shifts: Cell<[Vec3; 2]>,
    /// While it is shifted: the node's own position, and the one that it was given.
    applied: Cell<Option<[Vec3; 2]>>,
}

impl Seat {
    /// Gives the node its own position back.
    pub fn rise(&self, body: &Body) {
        if let Some([own, given]) = self.applied.take() {
            // A script may have moved it meanwhile.
            let position = body.spatial.position();
            body.spatial.clone().set_position(if position == given {
                own
            } else {
                position + own - given
            });
        }
    }

    pub fn sit(&self, body: &Body) {
        let ([shift, rest], own) = (self.shifts.get(), body.spatial.position());
        let given = own + shift + rest;
        if given != own && given.is_finite() {
            body.spatial.clone().set_position(given);
            self.applied.set(Some([own, given]));
        }
    }

    /// Once a tick. `platform` has the shift that would put the body on it.
    pub fn aim(&self, body: &Body, platform: Option<(InstanceId, Vec3)>) {
        let ([old, mut rest], (key, shift)) = (self.shifts.get(), platform.unzip());
        let shift = shift.filter(|shift| shift.is_finite()).unwrap_or_default();
        if self.platform.replace(key) != key {
            rest += old - shift;
        }
        if rest != Vec3::ZERO {
            let seconds = body.spatial.node().get_physics_process_delta_time() as f32;
            rest *= (-seconds / EASE_SECONDS).exp();
        }
        self.shifts.set([shift, if rest.length() < body.unit() { Vec3::ZERO } else { rest }]);
    }

    /// After a jump to another place.
    pub fn forget(&self) {
        self.platform.take();
        self.shifts.take();
    }
}

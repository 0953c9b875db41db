//! Keeps the rest of a space as it is during the replay of a group with rigid bodies.
//!
//! Every other rigid body is put to sleep, so only what the replayed ones touch can move or emit a
//! signal. That is all near them, and is put back afterwards.

use std::rc::Rc;

use ahash::AHashSet;
use glam::Vec3;
use godot::prelude::*;
use tandem_core::prediction::Rigid;

use super::body::FLAT_UNIT;
use super::census::{self, Counted, Kind};
use super::hush::{self, Hush};
use super::loose::Loose;
use crate::engine::spatial::{Spatial, vector_of};
use crate::engine::stepping::{Space, Stepper};
use crate::world::registry::Registry;

/// In units: how far from where it is a body at rest may get in a replay, or reach with its shapes.
const LEEWAY: f32 = 10_000.0;
/// One that moves may be taken back by as far as it gets in this time.
const LEEWAY_SECONDS: f32 = 0.5;

/// Where the replayed objects can get to, as spheres.
pub struct Surroundings {
    space: Rid,
    spheres: Vec<(Vec3, f32)>,
}

impl Surroundings {
    pub fn of<'a>(space: Rid, members: impl Iterator<Item = &'a Spatial>) -> Self {
        let sphere = |member: &Spatial| {
            let node = member.node();
            let velocity = ["linear_velocity", "velocity"].map(|name| vector_of(&node.get(name)));
            let speed = velocity.into_iter().flatten().next().unwrap_or_default().length();
            let unit = if member.is_flat() { 2.0 * FLAT_UNIT } else { 0.001 };
            (member.global().translation.into(), LEEWAY * unit + LEEWAY_SECONDS * speed)
        };
        Self { space, spheres: members.map(sphere).collect() }
    }

    fn contains(&self, position: Vec3, reach: f32) -> bool {
        self.spheres.iter().any(|(center, radius)| center.distance(position) < radius + reach)
    }

    /// Those that monitor.
    pub fn areas(&self) -> impl Iterator<Item = Rc<Counted>> {
        census::all(Kind::Area).into_iter().filter(|area| {
            area.space() == Some(self.space)
                && self.contains(area.position(), area.reach())
                && area.node.get("monitoring").booleanize()
        })
    }
}

enum Held {
    /// It was awake, with this state.
    Lulled(Rigid),
    /// It was asleep, with this transform.
    Sleeper(glam::Affine3A),
}

pub struct Hold {
    bodies: Vec<(Rc<Counted>, Held)>,
    hush: Hush,
    /// `None` in a forecast.
    stepped: Option<(Rc<dyn Stepper>, Loose)>,
}

impl Hold {
    /// Before the `members` are restored. Without a stepper, only their ticks can move anything.
    pub fn begin(
        space: Space,
        members: &[Spatial],
        stepper: Option<&Rc<dyn Stepper>>,
        registry: &Registry,
    ) -> Self {
        let (around, is_stepped) = (Surroundings::of(space.1, members.iter()), stepper.is_some());
        let keys: AHashSet<_> = members.iter().map(|it| it.node().instance_id()).collect();
        let (mut hush, mut bodies) = (Hush::default(), Vec::new());
        if is_stepped {
            for area in around.areas() {
                for pair in [hush::BODIES, hush::BODY_SHAPES, hush::AREAS, hush::AREA_SHAPES] {
                    hush.add(&area.node, pair);
                }
            }
        }
        let [monitor, sleep_signal] = ["contact_monitor", hush::SLEEP[0]].map(StringName::from);
        // Most bodies are frozen copies of the server's, and asking the engine about each is slow.
        let is_copy = |key| registry.of_key(key).is_some_and(|it| it.takeover.is_frozen());
        let at_stake = census::some(Kind::Rigid, |it| !is_copy(it.key) || it.has_monitor());
        for body in at_stake.into_iter().filter(|it| it.space() == Some(space.1)) {
            let Some(rigid) = &body.rigid else { continue };
            let is_near = around.contains(body.position(), 0.0);
            if is_near && is_stepped && body.node.get(&monitor).booleanize() {
                hush.add(&body.node, hush::BODIES);
                hush.add(&body.node, hush::BODY_SHAPES);
            }
            if !(is_near || is_stepped) || rigid.is_frozen() {
                continue;
            }
            let is_awake = !rigid.is_asleep();
            if (is_near || is_awake) && body.node.has_connections(&sleep_signal) {
                hush.add(&body.node, hush::SLEEP);
            }
            if keys.contains(&body.key) {
                continue;
            }
            if is_awake {
                let state = rigid.read();
                rigid.lull();
                bodies.push((body, Held::Lulled(state)));
            } else if is_near {
                let transform = body.spatial.local();
                bodies.push((body, Held::Sleeper(transform)));
            }
        }
        let stepped = stepper.map(|it| (it.clone(), Loose::hold(space, it.as_ref())));
        Self { bodies, hush, stepped }
    }

    /// Runs scripts.
    pub fn end(self) {
        for (body, held) in self.bodies.into_iter().filter(|(body, _)| body.is_present()) {
            let Some(rigid) = &body.rigid else { continue };
            let is_woken = !rigid.is_asleep();
            match held {
                Held::Lulled(state) => rigid.restore(&state),
                Held::Sleeper(transform) if is_woken || body.spatial.local() != transform => {
                    body.spatial.clone().set_local(&transform);
                    rigid.settle();
                }
                Held::Sleeper(_) => {}
            }
            if is_woken && self.stepped.is_none() && body.is_present() {
                rigid.drop_forces();
            }
        }
        if let Some((stepper, loose)) = self.stepped {
            loose.release(stepper.as_ref());
        }
        self.hush.end();
    }
}

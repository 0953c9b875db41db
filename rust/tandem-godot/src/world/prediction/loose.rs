//! Holds the moving bodies that are no `RigidBody` nodes during a replay: the bones of ragdolls, and
//! those that a script has made on the physics server.

use std::cell::RefCell;

use ahash::AHashSet;
use godot::prelude::*;

use super::server_body::{KINEMATIC, ServerBody, State};
use crate::engine::stepping::{Space, Stepper};

const MOTION: [State; 3] = [State::Transform, State::Velocity, State::Spin];

thread_local! {
    /// Bodies that can never be loose. A level has thousands, and no RID is used twice.
    static PASSED: RefCell<AHashSet<Rid>> = RefCell::default();
}

fn may_be_loose(body: ServerBody) -> bool {
    const OWNERS: [&str; 4] = ["CollisionObject2D", "CollisionObject3D", "TileMapLayer", "GridMap"];
    let Some(mut object) = body.object() else {
        return true;
    };
    let Some(&class) = OWNERS.iter().find(|class| object.is_class(**class)) else {
        return true;
    };
    // A script may name any node as its body's collider.
    let is_lent =
        OWNERS[..2].contains(&class) && object.call("get_rid", &[]) != body.rid.to_variant();
    is_lent || object.is_class("PhysicalBone3D")
}

struct Kept {
    body: ServerBody,
    motion: [Variant; 3],
    was_asleep: bool,
}

pub struct Loose(Vec<Kept>);

impl Loose {
    /// Puts those of a space to sleep.
    pub fn hold((dimension, space): Space, stepper: &dyn Stepper) -> Self {
        let (all, mut passed, mut kept) = (stepper.bodies(), PASSED.take(), Vec::new());
        if passed.len() > 2 * all.len() + 1024 {
            passed.clear();
        }
        for body in all.into_iter().map(|rid| ServerBody { dimension, rid }) {
            if passed.contains(&body.rid) {
                continue;
            } else if !may_be_loose(body) {
                passed.insert(body.rid);
            } else if body.mode() > KINEMATIC && body.space() == space {
                let (motion, was_asleep) = (MOTION.map(|state| body.get(state)), body.is_asleep());
                body.set(State::Sleeping, &true.to_variant());
                kept.push(Kept { body, motion, was_asleep });
            }
        }
        PASSED.set(passed);
        Self(kept)
    }

    pub fn release(self, stepper: &dyn Stepper) {
        if self.0.is_empty() {
            return;
        }
        // A replayed tick may have freed some.
        let alive: AHashSet<_> = stepper.bodies().into_iter().collect();
        for Kept { body, motion, was_asleep } in self.0 {
            if alive.contains(&body.rid) && !(was_asleep && body.is_asleep()) {
                MOTION.into_iter().zip(&motion).for_each(|(state, value)| body.set(state, value));
                body.set(State::Sleeping, &was_asleep.to_variant());
            }
        }
    }
}

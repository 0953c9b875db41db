//! Tries a stepper on one body that falls in a space of its own.

use std::cell::Cell;
use std::rc::Rc;

use godot::classes::physics_server_2d as flat;
use godot::classes::physics_server_3d as solid;
use godot::prelude::*;

use super::{Dimension, Stepper};
use crate::engine::spatial::{vector_of, vector_variant};

const GRAVITY: f32 = 100.0;
const DELTA: f32 = 1.0 / 64.0;
const STEPS: u32 = 3;

pub enum Outcome {
    Right,
    Wrong,
    Unmoved,
    /// The server is the engine's stand-in, which makes nothing.
    NoPhysics,
}

/// The number of a constant that both servers have.
macro_rules! both {
    ($dimension:expr, $($path:ident)::+) => {
        $dimension.pick(flat::$($path)::+.ord(), solid::$($path)::+.ord())
    };
}

pub fn observe(dimension: Dimension, stepper: &dyn Stepper) -> Outcome {
    let call = |method, arguments: &[Variant]| dimension.call(method, arguments);
    let create = |method| call(method, &[]).try_to().unwrap_or(Rid::Invalid);
    let space = create("space_create");
    if !space.is_valid() {
        return Outcome::NoPhysics;
    }
    let down = vector_variant(glam::Vec3::NEG_Y, dimension == Dimension::Flat);
    for (parameter, value) in [
        (both!(dimension, AreaParameter::GRAVITY), GRAVITY.to_variant()),
        (both!(dimension, AreaParameter::GRAVITY_VECTOR), down),
        (both!(dimension, AreaParameter::LINEAR_DAMP), 0.0.to_variant()),
    ] {
        call("area_set_param", vslice![space, parameter, value]);
    }
    call("space_set_active", vslice![space, true]);

    let shape = create(dimension.pick("circle_shape_create", "sphere_shape_create"));
    let body = create("body_create");
    let reports = Rc::new(Cell::new(0));
    let counter = reports.clone();
    let count = Callable::from_fn("tandem_fall", move |_| counter.set(counter.get() + 1));
    call("shape_set_data", vslice![shape, 0.5]);
    call("body_set_mode", vslice![body, both!(dimension, BodyMode::RIGID)]);
    call("body_add_shape", vslice![body, shape]);
    call("body_set_state_sync_callback", vslice![body, count]);
    call("body_set_space", vslice![body, space]);

    (0..STEPS).for_each(|_| stepper.step(space, DELTA));

    let state = |which| call("body_get_state", vslice![body, which]);
    let velocity = vector_of(&state(both!(dimension, BodyState::LINEAR_VELOCITY)));
    let transform = state(both!(dimension, BodyState::TRANSFORM));
    let height = match dimension {
        Dimension::Flat => transform.try_to::<Transform2D>().map(|it| it.origin.y),
        Dimension::Solid => transform.try_to::<Transform3D>().map(|it| it.origin.y),
    };
    call("space_set_active", vslice![space, false]);
    for rid in [body, shape, space] {
        call("free_rid", vslice![rid]);
    }
    match (velocity, height) {
        (Some(velocity), Ok(height)) => judge(-velocity.y, -height, reports.get()),
        _ => Outcome::Wrong,
    }
}

/// The depth lies between the exact one and that of an integrator which takes whole steps.
fn judge(speed: f32, depth: f32, reports: u32) -> Outcome {
    let time = STEPS as f32 * DELTA;
    let (exact, coarse) = (GRAVITY * time * time / 2.0, GRAVITY * time * (time + DELTA) / 2.0);
    if speed == 0.0 && depth == 0.0 {
        Outcome::Unmoved
    } else if (speed / (GRAVITY * time) - 1.0).abs() < 0.01
        && (0.99 * exact..1.01 * coarse).contains(&depth)
        && reports == STEPS
    {
        Outcome::Right
    } else {
        Outcome::Wrong
    }
}

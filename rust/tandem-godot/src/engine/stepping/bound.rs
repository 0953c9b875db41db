//! Stepping by `space_step` and `space_flush_queries`, which physics addons such as Rapier have.

use godot::prelude::*;

use super::{Dimension, Stepper};

const STEP: &str = "space_step";
const FLUSH: &str = "space_flush_queries";

pub struct Bound(Dimension);

pub fn find(dimension: Dimension) -> Option<Bound> {
    let server = dimension.server()?;
    (server.has_method(STEP) && server.has_method(FLUSH)).then_some(Bound(dimension))
}

impl Stepper for Bound {
    fn step(&self, space: Rid, delta: f32) {
        self.0.call(STEP, vslice![space, delta]);
        self.0.call(FLUSH, vslice![space]);
    }
}

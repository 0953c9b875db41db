//! Hides corrections, and the steps between ticks, by offsetting what is drawn and never the collider.

use std::cell::{Cell, RefCell};

use glam::Vec3;
use godot::prelude::*;

use super::Predictor;
use super::body::Body;
use crate::engine::spatial::Spatial;

/// How long a correction takes to fade.
const FADE_SECONDS: f32 = 0.1;

#[derive(Default)]
pub struct Smoothing {
    /// In the world, from where the body is to where it is drawn; and the seconds left to close that.
    error: Cell<(Vec3, f32)>,
    /// Where the body was before this physics step.
    previous: Cell<Option<Vec3>>,
    /// Each offset node, with its own position and the one that it was given.
    applied: RefCell<Vec<(Spatial, Vec3, Vec3)>>,
}

impl Smoothing {
    pub fn begin_step(&self, body: Option<&Body>) {
        self.previous.set(body.map(|body| body.spatial.position()));
    }

    pub fn absorb(&self, error: Vec3) {
        self.error.set((self.error.get().0 + error, FADE_SECONDS));
    }

    pub fn skip(&self) {
        self.error.take();
        self.previous.take();
    }

    pub fn remove_offsets(&self) {
        for (mut spatial, own, given) in
            self.applied.take().into_iter().filter(|(spatial, ..)| spatial.is_valid())
        {
            // A script may have moved it meanwhile.
            let position = spatial.position();
            spatial.set_position(Vec3::select(position.cmpeq(given), own, position));
        }
    }

    fn fade(&self, seconds: f32) -> Vec3 {
        let (error, left) = self.error.get();
        self.error.set(if seconds < left {
            (error * (1.0 - seconds / left), left - seconds)
        } else {
            Default::default()
        });
        self.error.get().0
    }
}

/// The node under `parent` that an entry of `visuals` names, from `predictor` or else from `parent`.
pub fn find_visual(predictor: &Gd<Node>, parent: &Gd<Node>, path: &NodePath) -> Option<Gd<Node>> {
    let node = predictor.get_node_or_null(path).or_else(|| parent.get_node_or_null(path))?;
    parent.is_ancestor_of(&node).then_some(node)
}

pub fn offset(
    predictor: &Predictor,
    body: &Body,
    fraction: Option<f32>,
    visuals: impl Iterator<Item = Gd<Node>>,
) {
    let (smoothing, node) = (&predictor.smoothing, &predictor.node);
    smoothing.remove_offsets();
    let mut offset = smoothing.fade(if fraction.is_some() {
        node.get_process_delta_time()
    } else {
        node.get_physics_process_delta_time()
    } as f32);
    if let Some((fraction, previous)) = fraction.zip(smoothing.previous.get()) {
        offset += body.spatial.frame().transform_vector3(previous - body.spatial.position())
            * (1.0 - fraction);
    }
    if offset == Vec3::ZERO {
        return;
    }
    for mut spatial in visuals.filter_map(|node| Spatial::of(&node)).collect::<Vec<_>>() {
        let own = spatial.position();
        let given = own + spatial.frame().inverse().transform_vector3(offset);
        if given.is_finite() {
            spatial.set_position(given);
            smoothing.applied.borrow_mut().push((spatial, own, given));
        }
    }
}

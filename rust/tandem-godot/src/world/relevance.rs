//! Gives the core what it needs to decide who gets what.

use ahash::AHashMap;
use glam::Vec3;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::server::{Focus, Server};

use super::entity::Phase;
use super::spatial::Spatial;
use super::{Entity, World};

/// Views that follow a node, each with its radius.
pub type Centers = AHashMap<PeerId, (Spatial, Option<f32>)>;

fn center_of(spatial: &Spatial) -> Option<Vec3> {
    (spatial.is_valid() && spatial.node().is_inside_tree())
        .then(|| spatial.ground_position(spatial.global().translation.into()))
}

impl World {
    /// Passes on a replica's priority and visibility.
    pub fn apply_delivery(&self, entity: &Entity) {
        if let Some(id) =
            entity.id.get().filter(|_| entity.phase.get() == Phase::Live && entity.is_alive())
        {
            let replica = entity.replica.bind();
            self.server(|server| {
                server.set_priority(id, replica.priority);
                server.set_always_relevant(id, replica.always_relevant);
                server.set_visibility(id, &replica.visibility);
            });
        }
    }

    pub(super) fn set_view(&self, peer: PeerId, center: &Variant, radius: f32) {
        let node = center.try_to::<Gd<Node>>().ok().as_ref().and_then(Spatial::of);
        let flat = center.try_to::<Vector2>().ok().map(|point| Vec3::new(point.x, 0.0, point.y));
        let point =
            flat.or_else(|| super::spatial::vector_of(center)).filter(|point| point.is_finite());
        if (!center.is_nil() && node.is_none() && point.is_none()) || radius.is_nan() {
            godot_error!(
                "set_view() takes a Node2D, a Node3D, a finite position or null as its center, and a number as its radius."
            );
            return;
        }
        let focus = Focus {
            center: point.or_else(|| center_of(node.as_ref()?)),
            radius: (radius >= 0.0).then_some(radius),
        };
        self.server(|server| server.set_focus(peer, focus));
        match node {
            Some(node) => self.centers.borrow_mut().insert(peer, (node, focus.radius)),
            None => self.centers.borrow_mut().remove(&peer),
        };
    }

    /// Before a sweep. No script runs here.
    pub(super) fn update_positions(&self) {
        if self.server(|server| server.wants_positions()) != Some(true) {
            return;
        }
        let registry = self.registry.borrow();
        self.server(|server: &mut Server| {
            for (&peer, (spatial, radius)) in self.centers.borrow().iter() {
                server.set_focus(peer, Focus { center: center_of(spatial), radius: *radius });
            }
            // Siblings mostly come in a row, and their local positions were just captured.
            let mut frame = None;
            for entity in registry.dense.iter().flatten().filter(|entity| entity.present.get()) {
                let binding = entity.binding.borrow();
                let (Some(id), Some(spatial), Some(binding)) =
                    (entity.id.get(), &entity.spatial, binding.as_ref())
                else {
                    continue;
                };
                let local = binding.transform.get().translation;
                let position = match (entity.frame.get(), frame) {
                    _ if !binding.parts.position => continue,
                    _ if entity.remote.get() || !local.is_finite() => spatial.global().translation,
                    (Some(key), Some((known, transform))) if key == known => {
                        glam::Affine3A::transform_point3a(&transform, local)
                    }
                    (key, _) => {
                        let transform = spatial.frame();
                        frame = key.map(|key| (key, transform));
                        transform.transform_point3a(local)
                    }
                };
                if position.is_finite() {
                    server.set_position(id, spatial.ground_position(position.into()));
                }
            }
        });
    }
}

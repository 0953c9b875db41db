//! Gives the core what it needs to decide who gets what.

use ahash::AHashMap;
use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::server::{Focus, Server};

use super::entity::Phase;
use super::{Entity, World};
use crate::engine::spatial::Spatial;

/// Views that follow a node, each with its radius.
pub type Centers = AHashMap<PeerId, (Spatial, Option<f32>)>;

fn center_of(spatial: &Spatial) -> Option<Vec3> {
    (spatial.is_valid() && spatial.node().is_inside_tree()).then(|| spatial.ground_position())
}

impl World {
    /// Passes on a replica's priority and visibility.
    pub fn apply_delivery(&self, entity: &Entity) {
        if let Some(id) =
            entity.id.get().filter(|_| entity.phase.get() == Phase::Live && entity.is_alive())
        {
            let replica = entity.replica.bind();
            let mut visibility = replica.visibility.clone();
            visibility.follow(&self.former_ids.borrow());
            self.server(|server| {
                server.set_priority(id, replica.priority);
                server.set_always_relevant(id, replica.always_relevant);
                server.set_visibility(id, &visibility);
            });
        }
    }

    /// The player who was `old` is back as `new`, or is gone for good.
    pub(super) fn pass_on_view(&self, old: PeerId, new: Option<PeerId>) {
        self.server(|server| server.pass_on_view(old, new));
        let centers = &mut *self.centers.borrow_mut();
        let center = centers.remove(&old);
        centers.extend(new.zip(center));
        for entity in self.registry.borrow().all().iter().filter(|entity| entity.is_alive()) {
            entity.replica.clone().bind_mut().visibility.pass_on(old, new);
        }
        let former_ids = &mut *self.former_ids.borrow_mut();
        former_ids.extend(new.map(|new| (old, new)));
        former_ids.retain(|_, now| {
            *now = new.filter(|_| *now == old).unwrap_or(*now);
            *now != old
        });
    }

    pub(super) fn set_view(&self, peer: PeerId, center: &Variant, radius: f32) {
        let node = center.try_to::<Gd<Node>>().ok().as_ref().and_then(Spatial::of);
        let flat = center
            .try_to::<Vector2>()
            .ok()
            .map(|point| Spatial::on_ground(crate::engine::spatial::from_2d(point), true));
        let point = flat
            .or_else(|| crate::engine::spatial::vector_of(center))
            .filter(|point| point.is_finite());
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
            let mut known: Option<(u32, bool, Affine3A)> = None;
            for row in self.watch.borrow().rows.iter().flatten() {
                let position = match known {
                    Some((parent, flat, frame))
                        if row.frame() == Some(parent) && flat == row.is_flat() =>
                    {
                        Spatial::on_ground(
                            frame.transform_point3(Vec3::from_array(
                                row.transform.origin.to_array(),
                            )),
                            flat,
                        )
                    }
                    _ => {
                        let entity = registry.of_id(row.id).filter(|entity| {
                            entity.binding().is_some_and(|binding| binding.parts.position)
                        });
                        let Some(spatial) = entity.as_ref().and_then(|entity| entity.spatial())
                        else {
                            continue;
                        };
                        known = row
                            .frame()
                            .map(|parent| (parent, spatial.is_flat(), spatial.frame()))
                            .or(known);
                        spatial.ground_position()
                    }
                };
                if position.is_finite() {
                    server.set_position(row.id, position);
                }
            }
        });
    }
}

//! Brings the overlaps of areas back to the start of a replay.
//!
//! Only a physics step updates them, and it finds them before it moves the bodies. So a tick sees
//! those of the places where the bodies were two ticks earlier.

use super::reconcile::Subject;
use crate::engine::stepping::Space;
use crate::world::prediction::census::{self, Kind};
use crate::world::prediction::hold::Surroundings;
use crate::world::prediction::rigid::flush_transform;

fn bits(node: &godot::prelude::Gd<godot::prelude::Node>, name: &str) -> i64 {
    node.get(name).try_to().unwrap_or(0)
}

/// Whether a replay of these can change what an area overlaps.
pub fn are_at_stake((_, space): Space, subjects: &[&Subject]) -> bool {
    if census::all(Kind::Area).is_empty() {
        return false;
    }
    let (mut layers, mut spatials) = (0, Vec::new());
    for subject in subjects {
        let Some(body) = &subject.predictor.body else { continue };
        let inner = subject.predictor.inner_colliders();
        layers = inner
            .iter()
            .chain([&body.spatial])
            .fold(layers, |layers, collider| layers | bits(&collider.node(), "collision_layer"));
        spatials.push(&body.spatial);
    }
    Surroundings::of(space, spatials.iter().copied()).areas().any(|area| {
        bits(&area.node, "collision_mask") & layers != 0
            || spatials
                .iter()
                .any(|it| it.node() == area.node || it.node().is_ancestor_of(&area.node))
    })
}

/// `subjects` have just been restored, and are again after `step`, which runs the physics once.
pub fn rewind(subjects: &[&Subject], delta: f32, step: impl FnOnce()) {
    let mut restores = Vec::new();
    for subject in subjects.iter().filter(|subject| subject.entity.present.get()) {
        let predictor = &subject.predictor;
        let Some(body) = &predictor.body else { continue };
        let (position, rigid) =
            (body.spatial.position(), predictor.rigid.as_ref().map(|it| it.read()));
        let Some(collider) = &predictor.collider else {
            flush_transform(&body.spatial);
            continue;
        };
        let velocity = rigid.map_or_else(|| body.velocity(), |rigid| rigid.velocity);
        body.shift(-velocity * delta);
        collider.teleport();
        if rigid.is_none() {
            body.spatial.clone().set_position(position);
        }
        restores.push((subject, rigid));
    }
    step();
    for (subject, rigid) in restores {
        if let Some((body, rigid)) = subject.rigid().zip(rigid) {
            body.restore(&rigid);
        }
    }
}

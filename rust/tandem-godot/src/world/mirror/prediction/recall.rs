//! Keeps a tick from seeing the wrong overlaps in a replay that does not step the physics.
//!
//! Only a step updates them, so every tick of such a replay would find those of the present. One that
//! had found others is not run again: what it did the first time is repeated.

use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::prediction::{Log, Predicted};

use super::reconcile::Subject;
use crate::engine::spatial::Spatial;
use crate::world::prediction::State;

fn is_area(object: &Gd<Object>) -> bool {
    object.is_class("Area3D") || object.is_class("Area2D")
}

/// The areas that overlap a body or an area, and what that detects itself.
fn touching(mut node: Gd<Node>) -> Vec<InstanceId> {
    // An area listens for the exit of all that it overlaps. Asking each area would take a search.
    let listeners = node.get_signal_connection_list("tree_exiting");
    let listener = |it: VarDictionary| it.get("callable")?.try_to::<Callable>().ok()?.object();
    let mut found: Vec<_> = listeners.iter_shared().filter_map(listener).filter(is_area).collect();
    let questions: &[&str] = if node.get("monitoring").booleanize() {
        &["get_overlapping_bodies", "get_overlapping_areas"]
    } else if node.get("contact_monitor").booleanize() {
        &["get_colliding_bodies"]
    } else {
        &[]
    };
    for &question in questions {
        if let Ok(Ok(others)) = node.try_call(question, &[]).map(|it| it.try_to::<AnyArray>()) {
            found.extend(others.iter_shared().filter_map(|it| it.try_to().ok()));
        }
    }
    found.iter().map(Gd::instance_id).collect()
}

impl Subject<'_> {
    /// The same for the same overlaps, in whatever order they began.
    fn digest_overlaps(&self) -> Option<u64> {
        let root = self.predictor.body.as_ref()?.spatial.clone();
        let inner = self.predictor.inner_colliders();
        let hasher = ahash::RandomState::with_seeds(1, 2, 3, 4);
        let mut digest = 0u64;
        for node in inner.iter().chain([&root]).map(Spatial::node) {
            let own = node.instance_id();
            for other in touching(node) {
                digest = digest.wrapping_add(hasher.hash_one((own, other)));
            }
        }
        Some(digest)
    }

    /// Before a tick: notes what it finds. Returns what it leads to if it is not to be run.
    pub(super) fn recall(&self, tick: Tick, before: Option<&Log<State>>) -> Option<State> {
        let found = self.digest_overlaps();
        let Some(before) = before.filter(|_| !self.is_stepped.get()) else {
            self.predictor.overlaps.set(found);
            return None;
        };
        // Off the old path, nobody knows what the tick should find.
        self.predictor.overlaps.set(None);
        let log = self.log().borrow();
        let (now, from, to) = (log.get(tick - 1)?, before.get(tick - 1)?, before.get(tick)?);
        if !now.motion.is_on_path(&from.motion, self.predictor.body.as_ref()?.unit()) {
            return None;
        }
        self.predictor.overlaps.set(to.overlaps);
        let is_misled = to.overlaps.is_some() && to.overlaps != found;
        is_misled.then(|| State { motion: now.motion.recall(&from.motion, &to.motion), ..*to })
    }
}

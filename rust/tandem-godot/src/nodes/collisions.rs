//! Finds the replicated bodies that a predicted one can run into, and that are not predicted with it.
//! A client has those in the past, so each touch is a correction.

use godot::classes::PackedScene;
use godot::prelude::*;

use super::{TandemPredictor, TandemReplica};
use crate::engine::child_of_class;
use crate::world::state::describe::{is_animatable, is_rigid};

const APART: &str = "or take it out of the predicted body's collision_mask";

fn body_class(node: &Gd<Node>) -> Option<&'static str> {
    ["PhysicsBody2D", "PhysicsBody3D"].into_iter().find(|class| node.is_class(*class))
}

fn is_predicted_by_server(body: &Gd<Node>) -> bool {
    child_of_class::<TandemPredictor>(body).is_some()
        && child_of_class::<TandemReplica>(body)
            .is_some_and(|it| it.bind().state_authority != TandemReplica::AUTHORITY_OWNER)
}

/// What would put it right, if `body` can run into `other` and a client does not predict that.
fn fix_for(body: &Gd<Node>, other: &Gd<Node>) -> Option<&'static str> {
    let bits = |node: &Gd<Node>, name| node.get(name).try_to::<i64>().unwrap_or(0);
    let replica = child_of_class::<TandemReplica>(other)?;
    let replica = replica.bind();
    let is_static = other.is_class("StaticBody2D") || other.is_class("StaticBody3D");
    if bits(body, "collision_mask") & bits(other, "collision_layer") == 0
        || !replica.sync_transform
        || (is_static && !is_animatable(other))
    {
        return None;
    }
    let can_be_predicted = is_rigid(other) || child_of_class::<TandemPredictor>(other).is_some();
    if replica.state_authority == TandemReplica::AUTHORITY_OWNER {
        Some("Give its TandemReplica AUTHORITY_SERVER and PREDICT_NEARBY")
    } else if !can_be_predicted {
        Some("Move it in _tandem_tick, with a TandemPredictor and PREDICT_NEARBY")
    } else if replica.prediction != TandemReplica::PREDICT_NEARBY {
        Some("Set its TandemReplica's prediction to PREDICT_NEARBY")
    } else {
        None
    }
}

/// The warning for the first such body in `scene`.
pub fn with_unpredicted(body: &Gd<Node>, scene: &Gd<Node>) -> Option<String> {
    let class = body_class(body).filter(|_| is_predicted_by_server(body))?;
    let others = scene.find_children_ex("*").type_(class).owned(false).done();
    let is_apart = |other: &Gd<Node>| other != body && !body.is_ancestor_of(other);
    let (other, fix) = others
        .iter_shared()
        .filter(is_apart)
        .find_map(|other| fix_for(body, &other).map(|fix| (other, fix)))?;
    Some(format!(
        "\"{}\" can collide with \"{}\", which is replicated but not predicted, and so causes corrections. {fix}, {APART}.",
        body.get_name(),
        scene.get_path_to(&other),
    ))
}

/// The warnings for the players that a spawner makes of `scene`, who also meet each other.
pub fn of_players(scene: &Gd<PackedScene>, spawner: &Gd<Node>) -> Vec<String> {
    let Some(player) = scene.can_instantiate().then(|| scene.instantiate()).flatten() else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if body_class(&player).is_some()
        && is_predicted_by_server(&player)
        && fix_for(&player, &player).is_some()
    {
        found.push(
            "Its players can collide with each other, and each client predicts only its own, which causes corrections. Set their TandemReplica's prediction to PREDICT_NEARBY, or take their layer out of their collision_mask.".into(),
        );
    }
    found.extend(spawner.get_owner().and_then(|level| with_unpredicted(&player, &level)));
    player.free();
    found
}

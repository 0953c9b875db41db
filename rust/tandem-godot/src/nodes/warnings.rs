//! The mistakes that the scene dock points out.
//!
//! A warning cannot be dismissed, so each is for a set-up that does not work as it stands. Those that
//! the running game logs too come from the same code as there.

use glam::Vec3;
use godot::classes::{MultiplayerSynchronizer, PackedScene};
use godot::prelude::*;
use tandem_core::rewind::Shape;

use super::{TandemAnimator, TandemInput, TandemPredictor, TandemReplica, collisions};
use crate::engine::placement::Placement;
use crate::engine::scenes::has_replica;
use crate::engine::spatial::Spatial;
use crate::engine::{ancestors_and_self, child_of_class};
use crate::world::state::describe::{Settings, is_rigid, sendable_value};
use crate::world::state::property::strings;
use crate::world::{Controls, Hook, Signature, choose_input, find_mixer, find_visual};

#[derive(Default)]
struct Warnings(Vec<String>);

impl Warnings {
    fn when(&mut self, is_wrong: bool, problem: impl Into<String>) {
        if is_wrong {
            self.0.push(problem.into());
        }
    }

    /// The root of a scene is let off, since the scene may be put inside an object.
    fn unless_replicated(&mut self, node: &Gd<Node>, consequence: &str) {
        self.when(
            node.get_owner().is_some() && object_around(node).is_none(),
            format!("No node above this one has a TandemReplica, so {consequence}."),
        );
    }

    fn unless_alone<T: Inherits<Node>>(&mut self, parent: &Gd<Node>) {
        self.when(
            children::<T>(parent).len() > 1,
            format!("Its parent has more than one {}. Keep one.", T::class_id()),
        );
    }

    /// The game's problems are worded to follow a node's name, and here begin a sentence. A name
    /// from the code keeps its spelling.
    fn finish(mut self) -> PackedStringArray {
        for problem in &mut self.0 {
            let is_name = problem.split(' ').next().is_some_and(|word| word.contains('_'));
            if !is_name && let Some(first) = problem.get_mut(..1) {
                first.make_ascii_uppercase();
            }
        }
        self.0.iter().map(GString::from).collect()
    }
}

fn children<T: Inherits<Node>>(node: &Gd<Node>) -> Vec<Gd<T>> {
    node.get_children().iter_shared().filter_map(|child| child.try_cast().ok()).collect()
}

fn object_around(node: &Gd<Node>) -> Option<Gd<Node>> {
    ancestors_and_self(node).find(|above| child_of_class::<TandemReplica>(above).is_some())
}

/// The parent within the scene. That of a scene's root belongs to the editor.
fn parent_in_scene(node: &Gd<Node>) -> Option<Gd<Node>> {
    node.get_owner().and(node.get_parent())
}

pub fn replica(replica: &Gd<TandemReplica>) -> PackedStringArray {
    let Some(parent) = parent_in_scene(&replica.clone().upcast()) else {
        return Warnings(vec!["Add it as a child of the node that it is to replicate.".into()])
            .finish();
    };
    let settings = Settings::read(&replica.clone().into_dyn().upcast(), &parent);
    let mut found = Warnings(settings.describe(&parent).1);
    found.unless_alone::<TandemReplica>(&parent);

    let spatial = Placement::of(&parent).is_some();
    let is_in_transform = |name: &str| match name.strip_prefix("global_").unwrap_or(name) {
        "position" | "transform" => spatial && settings.transform,
        "rotation" | "rotation_degrees" | "quaternion" | "basis" => spatial && settings.rotation,
        _ => false,
    };
    for name in settings.properties.iter().filter(|name| is_in_transform(name)) {
        found.0.push(format!(
            "\"{name}\" is sent twice, because sync_transform is on. Take it out of the properties."
        ));
    }
    for name in synchronized(&parent) {
        found.when(
            is_in_transform(&name) || settings.properties.contains(&name),
            format!("A MultiplayerSynchronizer also sets \"{name}\", and the two will fight. Leave it to one."),
        );
    }
    if replica.bind().prediction == TandemReplica::PREDICT_NEARBY {
        found.when(
            settings.owner_authority,
            "PREDICT_NEARBY has no effect with AUTHORITY_OWNER. Let the server simulate it.",
        );
        found.when(
            !is_rigid(&parent) && child_of_class::<TandemPredictor>(&parent).is_none(),
            "PREDICT_NEARBY needs a rigid body, or a TandemPredictor that moves its parent.",
        );
    }
    for listed in strings(&replica.bind().owner_only_rpcs) {
        found.when(
            listed != "*" && !is_rpc(&parent, &listed),
            format!("owner_only_rpcs names \"{listed}\", which is no @rpc method, so it protects nothing."),
        );
    }
    found.finish()
}

/// The properties of `node` that a stock synchronizer among its children sets.
fn synchronized(node: &Gd<Node>) -> Vec<String> {
    children::<MultiplayerSynchronizer>(node)
        .into_iter()
        .filter(|child| child.get_node_or_null(&child.get_root_path()).as_ref() == Some(node))
        .filter_map(|child| child.get_replication_config())
        .flat_map(|config| config.get_properties().iter_shared().collect::<Vec<_>>())
        .filter_map(|path| Some(path.to_string().trim_start_matches('.').strip_prefix(':')?.into()))
        .collect()
}

fn is_rpc(parent: &Gd<Node>, listed: &str) -> bool {
    let (path, method) = listed.rsplit_once(':').unwrap_or((".", listed));
    let table = || {
        parent.get_node_or_null(path)?.get_script()?.get_rpc_config().try_to::<AnyDictionary>().ok()
    };
    table().is_some_and(|table| table.get(&StringName::from(method).to_variant()).is_some())
}

pub fn predictor(predictor: &Gd<TandemPredictor>) -> PackedStringArray {
    let Some(parent) = parent_in_scene(&predictor.clone().upcast()) else {
        return Warnings(vec!["Add it as a child of the node that it is to predict.".into()])
            .finish();
    };
    let mut found = Warnings::default();
    let replica = child_of_class::<TandemReplica>(&parent);
    found.when(replica.is_none(), "Its parent needs a TandemReplica too.");
    found.unless_alone::<TandemPredictor>(&parent);
    found.when(
        !Signature::of(&parent, Hook::Tick).is_some_and(|function| function.takes(2)),
        "Its parent's script needs a function _tandem_tick(input, delta).",
    );
    found.0.extend(Hook::Tick.misspelling(&parent));
    found.when(
        parent.get_script().is_some_and(|it| moves_outside_tick(&it.get_source_code().to_string())),
        "Its parent calls move_and_slide() in _physics_process, which is not replayed. Move that into _tandem_tick.",
    );

    let scene = std::iter::successors(Some(parent.clone()), |node| node.get_owner()).last();
    found.0.extend(scene.and_then(|scene| collisions::with_unpredicted(&parent, &scene)));

    let inputs = parent.find_children_ex("*").type_("TandemInput").owned(false).done();
    let inputs: Vec<_> = inputs
        .iter_shared()
        .filter(|input| object_around(input) == object_around(&parent))
        .collect();
    found.0.extend(choose_input(&parent, Some(&predictor.clone().into_dyn().upcast()), &inputs).1);

    let (properties, visuals) =
        (predictor.bind().properties.clone(), predictor.bind().visuals.clone());
    for name in strings(&properties) {
        let refusal = sendable_value(&parent, &name).err();
        found.0.extend(refusal.map(|why| format!("\"{name}\" cannot be predicted: {why}.")));
    }
    for path in visuals.iter_shared() {
        let visual = find_visual(&predictor.clone().upcast(), &parent, &path);
        match visual.filter(|node| Spatial::of(node).is_some()) {
            Some(node) => found.when(
                ["CollisionShape2D", "CollisionShape3D", "CollisionPolygon2D", "CollisionPolygon3D"].iter().any(|class| node.is_class(*class)),
                format!("The visual \"{path}\" is a collider, which must stay exact. List only what is seen."),
            ),
            None => found.0.push(format!("The visual \"{path}\" is not a 2D or 3D node under its parent.")),
        }
    }
    found.finish()
}

/// Whether a GDScript's `_physics_process` calls the node's own `move_and_slide` on every run.
fn moves_outside_tick(source: &str) -> bool {
    let mut body = source
        .lines()
        .skip_while(|line| !line.starts_with("func _physics_process("))
        .skip(1)
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
        .take_while(|line| line.starts_with(char::is_whitespace))
        .take_while(|line| !line.trim().starts_with("return"))
        .peekable();
    let indent = body.peek().map_or(0, |line| line.len() - line.trim_start().len());
    body.any(|line| line.get(indent..).is_some_and(|code| code.starts_with("move_and_slide(")))
}

pub fn animator(animator: &Gd<TandemAnimator>) -> PackedStringArray {
    let Some(parent) = parent_in_scene(&animator.clone().upcast()) else {
        return Warnings(vec!["Add it beside the TandemReplica of an animated node.".into()])
            .finish();
    };
    let mut found = Warnings::default();
    let replica = child_of_class::<TandemReplica>(&parent);
    found.when(replica.is_none(), "Its parent needs a TandemReplica too.");
    let mixer_of = |it: &Gd<TandemAnimator>| find_mixer(&it.clone().upcast(), &it.bind().animation);
    let mixer = match mixer_of(animator) {
        Ok(mixer) => mixer,
        Err(problem) => {
            found.0.push(problem);
            return found.finish();
        }
    };
    let others = children::<TandemAnimator>(&parent);
    found.when(
        others.iter().filter(|other| mixer_of(other).as_ref() == Ok(&mixer)).count() > 1,
        "Another TandemAnimator has the same animation. Keep one.",
    );
    let drives_it = |tree: Gd<Node>| {
        let player = tree.get("anim_player").try_to::<NodePath>().unwrap_or_default();
        tree.get("active").booleanize() && tree.get_node_or_null(&player).as_ref() == Some(&mixer)
    };
    found.when(
        parent
            .find_children_ex("*")
            .type_("AnimationTree")
            .owned(false)
            .done()
            .iter_shared()
            .any(drives_it),
        "An AnimationTree plays the animations of that player. Set its animation to the tree.",
    );
    found.finish()
}

pub fn input(input: &Gd<TandemInput>) -> PackedStringArray {
    let mut found = Warnings(Controls::check(&input.clone().into_dyn().upcast()));
    found.when(
        input.get_script().is_none(),
        "Attach a script whose exported variables are the player's input.",
    );
    let node = input.clone().upcast::<Node>();
    found.when(
        Signature::of(&node, Hook::Gather).is_some_and(|function| !function.takes(0)),
        "Its script's _gather() must take no arguments.",
    );
    found.0.extend(Hook::Gather.misspelling(&node));
    found.unless_replicated(&node, "no client can own this input");
    found.finish()
}

/// `points` are the spawn points, each with its node if that is 2D or 3D.
pub fn spawner(
    spawner: &Gd<Node>,
    scene: Option<&Gd<PackedScene>>,
    is_scripted: bool,
    points: impl Iterator<Item = (NodePath, Option<Spatial>)>,
) -> PackedStringArray {
    let mut found = Warnings::default();
    found.when(
        scene.is_none() && !is_scripted,
        "Set its scene, or from a script its spawn_function.",
    );
    found.when(
        scene.and_then(|scene| scene.get_state()).is_some_and(|state| !has_replica(&state, true)),
        "The root of its scene has no TandemReplica, so no client would see the players. Add one.",
    );
    found.0.extend(scene.map(|scene| collisions::of_players(scene, spawner)).unwrap_or_default());
    for (path, point) in points {
        found.when(point.is_none(), format!("The spawn point \"{path}\" is not a 2D or 3D node."));
    }
    found.finish()
}

pub fn hitbox(node: &Gd<Node>, (shape, layers): (Shape, u32)) -> PackedStringArray {
    let mut found = Warnings::default();
    let is_empty = matches!(shape, Shape::Capsule { radius: 0.0, .. }) || shape.radius() == 0.0;
    found.when(is_empty, "It has no size, so nothing can hit it.");
    found.when(layers == 0, "It is on no collision layer, so nothing can hit it.");
    found.unless_replicated(node, "clients may see it somewhere else");
    found.finish()
}

pub fn ray(node: &Gd<Node>, target: Vec3, mask: u32) -> PackedStringArray {
    let mut found = Warnings::default();
    found.when(target == Vec3::ZERO, "Its target_position is zero, so it has no direction.");
    found.when(mask == 0, "Its collision_mask is empty, so it hits nothing.");
    found.unless_replicated(node, "it has no owner whose view it could use");
    found.finish()
}

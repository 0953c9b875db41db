//! Spawning from code: on the server, and in a client's predicted tick.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::{NetId, PeerId, Tick};

use super::branch::{Branch, descend};
use super::entity::{Entity, Made, Phase};
use super::nodes::replica_of;
use super::registry::Registry;
use super::state::arrival::{self, AUTHORITY_KEY, FirstValues, TRANSFORM_KEY, may_set};
use super::state::describe::Settings;
use super::state::property::Property;
use crate::engine::label;
use crate::engine::spatial::Spatial;

/// What `spawn` takes.
pub struct Order {
    pub owner: PeerId,
    pub transform: Variant,
    pub parent: Option<Gd<Node>>,
    pub properties: AnyDictionary,
    pub cause: Option<(NetId, Tick)>,
    /// Makes the owner the node's multiplayer authority on every peer.
    pub set_authority: bool,
}

pub fn set_transform(node: &Gd<Node>, transform: &Variant) -> Result<(), String> {
    let property = match (transform.get_type(), node.is_class("Node3D"), node.is_class("Node2D")) {
        (VariantType::NIL, ..) => return Ok(()),
        (VariantType::TRANSFORM3D, true, _) | (VariantType::TRANSFORM2D, _, true) => "transform",
        (VariantType::VECTOR3, true, _) | (VariantType::VECTOR2, _, true) => "position",
        (VariantType::VECTOR2, ..) if node.is_class("Control") => "position",
        (kind, ..) => {
            return Err(format!(
                "a {} is no transform for a {}",
                kind.godot_type_name(),
                node.get_class()
            ));
        }
    };
    node.clone().set(property, transform);
    Ok(())
}

impl Order {
    /// For what the tick of `source` spawns.
    pub fn from_tick(
        source: &Entity,
        tick: Tick,
        transform: Variant,
        properties: AnyDictionary,
    ) -> Self {
        let cause = source.id.get().map(|id| (id, tick));
        Self {
            owner: source.owner.get(),
            transform,
            parent: None,
            properties,
            cause,
            set_authority: false,
        }
    }
}

/// Logs why a new instance cannot be spawned, and frees it.
pub fn refuse(node: Gd<Node>, why: &str) -> Option<Rc<Entity>> {
    godot_error!("Cannot spawn {}: {why}.", label(&node));
    if node.is_instance_valid() {
        node.free();
    }
    None
}

/// Adds `node`, a new instance of a scene, to the tree. `enrol` runs just before that.
pub fn spawn(
    registry: &Rc<Registry>,
    branch: &Branch,
    node: Gd<Node>,
    order: Order,
    enrol: impl FnOnce(&Rc<Entity>),
) -> Option<Rc<Entity>> {
    let default =
        || branch.current_scene().filter(|scene| branch.contains(scene)).or_else(|| branch.root());
    let Some(mut parent) = order.parent.clone().or_else(default).filter(|it| branch.contains(it))
    else {
        return refuse(
            node,
            "its parent must be inside the tree, in the branch that this multiplayer serves",
        );
    };
    let entity = match prepare(registry, &node, order) {
        Ok(entity) => entity,
        Err(why) => return refuse(node, &why),
    };
    enrol(&entity);
    if parent.is_instance_valid()
        && let Some(namesake) =
            descend(parent.clone(), &node.get_name().to_string()).and_then(|it| registry.of(&it))
        && namesake.phase.get() == Phase::Dead
        && namesake.node != parent
    {
        namesake.give_up_name();
    }
    if parent.is_instance_valid() && parent.is_node_ready() {
        parent.add_child(&node);
    }
    if node.is_instance_valid() && !node.is_node_ready() && node.get_parent().is_none() {
        // A parent takes no new child while it is readying or removing the others.
        let mut orphan = node;
        let add = Callable::from_fn("tandem_spawn", move |_| match orphan.is_instance_valid() {
            true if parent.is_instance_valid() => parent.add_child(&orphan),
            true => orphan.queue_free(),
            false => {}
        });
        add.call_deferred(&[]);
    }
    entity.is_alive().then_some(entity)
}

fn prepare(registry: &Rc<Registry>, node: &Gd<Node>, order: Order) -> Result<Rc<Entity>, String> {
    if node.get_scene_file_path().is_empty() || node.get_parent().is_some() {
        return Err(
            "clients make it from its scene file, so it must be a new instance of a saved scene"
                .into(),
        );
    }
    let replica = replica_of(node).ok_or("its root needs a TandemReplica as a child")?;
    let scale = || Spatial::of(node).map(|spatial| spatial.scale()).unwrap_or_default();
    let own_scale = scale();
    set_transform(node, &order.transform)?;
    let is_rescaled = !scale().abs_diff_eq(own_scale, 1e-4);
    let entity = registry.adopt(node, replica).ok_or("it is replicated already")?;
    entity.owner.set(order.owner);

    let (settings, mut unlisted) = (Settings::read(&entity.replica, node), VarDictionary::new());
    let is_synced = match order.transform.get_type() {
        VariantType::NIL => true,
        VariantType::VECTOR2 | VariantType::VECTOR3 => settings.transform,
        _ => settings.transform && settings.rotation && (settings.scale || !is_rescaled),
    };
    if !is_synced {
        unlisted.set(TRANSFORM_KEY, &order.transform);
    }
    let mut first = FirstValues::default();
    for (key, value) in order.properties.iter_shared() {
        let name = key.stringify().to_string();
        // What the replica lists may be made in `_ready`.
        if !settings.properties.contains(&name) {
            Property::resolve(node, &name)?;
        }
        if name == "name" {
            // Clients are told the name anyway.
            node.clone().set_name(&StringName::from(&value.stringify()));
            continue;
        }
        if !may_set(&entity, &settings, &name) {
            return Err(format!(
                "clients would not take \"{name}\". List it in the TandemReplica's properties, or make it a variable of the root's script"
            ));
        }
        if !settings.properties.contains(&name) {
            unlisted.set(name.as_str(), &value);
        }
        first.add(&name, value);
    }
    if order.set_authority {
        node.clone().set_multiplayer_authority(order.owner.0);
        unlisted.set(AUTHORITY_KEY, order.owner.0);
    }
    let mut made = Made { properties: Vec::new(), cause: order.cause };
    if !unlisted.is_empty() {
        registry
            .own_codec()
            .encode(&unlisted.to_variant(), &mut made.properties)
            .map_err(|error| format!("its properties cannot be sent: {error}"))?;
    }
    entity.made.replace(Some(made));
    entity.first_values.replace(first);
    let registry = registry.clone();
    arrival::prepare(&entity, move |entity, stage| {
        arrival::apply_first_values(entity, stage, &registry.own_codec())
    });
    if !entity.is_alive() {
        return Err("a setter freed it".into());
    }
    Ok(entity)
}

//! Spawning from code, and the player spawners.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::{NetId, PeerId, Tick};

use super::arrival::{AUTHORITY_KEY, FirstValues, TRANSFORM_KEY, may_set};
use super::describe::Settings;
use super::entity::{Made, Phase, child_of_class, label};
use super::places::descend;
use super::property::Property;
use super::{Entity, World};
use crate::engine::spatial::Spatial;
use crate::nodes::{TandemPlayerSpawner, TandemReplica};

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

pub(super) fn set_transform(node: &Gd<Node>, transform: &Variant) -> Result<(), String> {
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

impl World {
    /// Adds `node`, a new instance of a scene, to the tree. On the server that spawns it for
    /// everyone. On failure it logs why and frees the node.
    pub fn spawn(&self, node: Gd<Node>, order: Order) -> Option<Rc<Entity>> {
        let (scene, parent) =
            (label(&node), order.parent.clone().or_else(|| self.default_parent()));
        let prepared =
            self.check_parent(parent).and_then(|parent| Ok((self.prepare(&node, order)?, parent)));
        let (entity, mut parent) = match prepared {
            Ok(prepared) => prepared,
            Err(why) => {
                godot_error!("Cannot spawn {scene}: {why}.");
                node.is_instance_valid().then(|| node.free());
                return None;
            }
        };
        let namesake = descend(parent.clone(), &node.get_name().to_string());
        namesake
            .and_then(|namesake| self.entity(&namesake))
            .filter(|namesake| namesake.phase.get() == Phase::Dead && namesake.node != parent)
            .inspect(|namesake| namesake.give_up_name());
        if parent.is_instance_valid() && parent.is_node_ready() {
            parent.add_child(&node);
        }
        if node.is_instance_valid() && !node.is_node_ready() && node.get_parent().is_none() {
            // A parent takes no new child while it is readying or removing the others.
            let mut orphan = node.clone();
            let add =
                Callable::from_fn("tandem_spawn", move |_| match orphan.is_instance_valid() {
                    true if parent.is_instance_valid() => parent.add_child(&orphan),
                    true => orphan.queue_free(),
                    false => {}
                });
            add.call_deferred(&[]);
        }
        self.announce_spawn(&entity);
        Some(entity).filter(|entity| entity.is_alive())
    }

    fn default_parent(&self) -> Option<Gd<Node>> {
        self.current_scene().filter(|scene| self.serves(scene)).or_else(|| self.root())
    }

    fn serves(&self, node: &Gd<Node>) -> bool {
        node.get_multiplayer().is_some_and(|api| Some(api) == self.link.api())
    }

    fn check_parent(&self, parent: Option<Gd<Node>>) -> Result<Gd<Node>, String> {
        parent.filter(|parent| self.serves(parent)).ok_or_else(|| {
            "its parent must be inside the tree, in the branch that this multiplayer serves".into()
        })
    }

    fn prepare(&self, node: &Gd<Node>, order: Order) -> Result<Rc<Entity>, String> {
        if node.get_scene_file_path().is_empty() || node.get_parent().is_some() {
            return Err("clients make it from its scene file, so it must be a new instance of a saved scene".into());
        }
        if self.is_authority() && !self.is_present(order.owner) {
            return Err(format!("its owner, peer {}, is not connected", order.owner.0));
        }
        let replica = child_of_class::<TandemReplica>(node)
            .ok_or("its root needs a TandemReplica as a child")?;
        let scale = || Spatial::of(node).map(|spatial| spatial.scale()).unwrap_or_default();
        let own_scale = scale();
        set_transform(node, &order.transform)?;
        let is_rescaled = !scale().abs_diff_eq(own_scale, 1e-4);
        let entity = self.adopt(node, &replica).ok_or("it is replicated already")?;
        entity.owner.set(order.owner);

        let (settings, mut unlisted) = (Settings::read(&replica, node), VarDictionary::new());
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
            self.own_codec()
                .encode(&unlisted.to_variant(), &mut made.properties)
                .map_err(|error| format!("its properties cannot be sent: {error}"))?;
        }
        entity.made.replace(Some(made));
        entity.first_values.replace(first);
        self.prepare_arrival(&entity);
        if !entity.is_alive() {
            return Err("a setter freed it".into());
        }
        if self.is_authority() {
            entity.spawned.set(true);
            self.enrol(&entity);
        }
        Ok(entity)
    }

    /// On the server. Clients lose it now, and its node is freed at the end of the frame.
    pub fn despawn(&self, entity: &Rc<Entity>) -> Error {
        let node = &entity.node;
        if self.publisher.borrow().stock.contains(&entity.key) {
            godot_error!(
                "Cannot despawn {}: a MultiplayerSpawner made it. Call queue_free() on it.",
                label(node)
            );
            return Error::ERR_UNAUTHORIZED;
        }
        // What happened before must reach the clients first, and a level's node must be known before it
        // can be struck off.
        if entity.phase.get() != Phase::Fresh || !entity.spawned.get() {
            self.publish();
        }
        if !entity.is_alive() {
            return Error::OK;
        }
        node.clone().queue_free();
        let family = self.family(node);
        for member in family.iter().filter(|member| !Rc::ptr_eq(member, entity)) {
            // A level's node that it was only carrying is struck off.
            member.published.borrow_mut().home.take_if(|home| {
                Gd::<Node>::try_from_instance_id(home.level)
                    .is_ok_and(|level| level == *node || node.is_ancestor_of(&level))
            });
        }
        for member in family.iter().rev() {
            member.phase.set(Phase::Dead);
            self.retire(member);
        }
        self.send();
        Error::OK
    }

    pub fn add_spawner(&self, spawner: Gd<TandemPlayerSpawner>) {
        self.spawners.borrow_mut().push(spawner);
    }

    pub fn remove_spawner(&self, spawner: InstanceId) {
        self.spawners.borrow_mut().retain(|other| other.instance_id_unchecked() != spawner);
    }

    /// On the server: whether `peer` is a player, and if so whether it has the current scene.
    pub fn player_state(&self, peer: PeerId) -> Option<bool> {
        if peer == PeerId::SERVER {
            return (!self.room.get().is_dedicated).then(|| !self.is_loading_scene());
        }
        if self.absent.borrow().contains(&peer) {
            return Some(false);
        }
        self.server(|server| server.has_client(peer).then(|| server.is_loaded(peer)))?
    }

    /// Gives each player that has loaded its node, and takes those of players that are gone.
    pub(super) fn update_spawners(&self) {
        let spawners = self.spawners.borrow().clone();
        if spawners.is_empty() {
            return;
        }
        let Some(clients) = self.server(|server| server.clients().collect::<Vec<_>>()) else {
            return;
        };
        let peers: Vec<_> = [PeerId::SERVER].into_iter().chain(clients).collect();
        for spawner in spawners.iter().filter(|spawner| spawner.is_instance_valid()) {
            TandemPlayerSpawner::update(spawner, self, &peers);
        }
    }

    pub(super) fn clear_spawners(&self) {
        let spawners = self.spawners.borrow().clone();
        spawners
            .iter()
            .filter(|spawner| spawner.is_instance_valid())
            .for_each(|spawner| TandemPlayerSpawner::clear(spawner, self));
    }
}

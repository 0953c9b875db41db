//! `TandemPlayerSpawner`.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use tandem_core::PeerId;

use crate::engine::label;
use crate::engine::optional::empty_dictionary;
use crate::engine::spatial::{Spatial, transform_2d, transform_3d};
use crate::world::{Authority, Entity, Order, Spawner, World};

/// Spawns one owned instance of [member scene] for each player once it has loaded, the host
/// included, and removes it when that player leaves.
///
/// The instances go under this node's parent, each named by its peer id.
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct TandemPlayerSpawner {
    /// Its root needs a [TandemReplica].
    #[export]
    scene: Option<Gd<PackedScene>>,
    /// 2D or 3D nodes at which players appear, in turn.
    #[export]
    spawn_points: Array<NodePath>,
    /// If off, a player appears only through [method respawn].
    #[export]
    #[init(val = true)]
    auto_spawn: bool,
    /// A leaver's node stays, and the server owns it.
    #[export]
    keep_on_leave: bool,
    /// Also makes each player the multiplayer authority of its node, for scripts that rely on that.
    #[export]
    set_authority: bool,
    /// Used in place of [member scene]: takes the peer id and returns a new instance of a scene, or
    /// `null` for no node. It runs on the server only.
    #[var]
    #[init(val = Callable::invalid())]
    spawn_function: Callable,
    /// The players that have been served, with their nodes.
    players: BTreeMap<PeerId, Option<Rc<Entity>>>,
    spawned: usize,
    world: Weak<World>,
    base: Base<Node>,
}

impl Spawner for Gd<TandemPlayerSpawner> {
    fn key(&self) -> InstanceId {
        self.instance_id_unchecked()
    }

    fn update(&self, authority: &Authority, peers: &[PeerId]) {
        let gone: Vec<_> = self
            .bind()
            .players
            .keys()
            .copied()
            .filter(|&peer| authority.player_state(peer).is_none())
            .collect();
        for peer in gone.into_iter().take_while(|_| self.is_instance_valid()) {
            let keep = self.bind().keep_on_leave;
            TandemPlayerSpawner::remove(self, authority, peer, keep);
        }
        for &peer in peers.iter().take_while(|_| self.is_instance_valid() && self.is_inside_tree())
        {
            let due = self.bind().auto_spawn
                && !self.bind().players.contains_key(&peer)
                && self.is_node_ready();
            if due && authority.player_state(peer) == Some(true) {
                TandemPlayerSpawner::add(self, authority, peer);
            }
        }
    }

    /// Godot's authority is fixed when a node is spawned, so
    /// with `set_authority` the node is removed, and the player gets another once it has loaded.
    fn rename_player(&self, authority: &Authority, old: PeerId, new: PeerId) {
        if self.bind().set_authority {
            return TandemPlayerSpawner::remove(self, authority, old, false);
        }
        let mut this = self.clone();
        let players = &mut this.bind_mut().players;
        if let Some(entity) = players.remove(&old) {
            players.insert(new, entity);
        }
    }

    fn clear(&self, authority: &Authority) {
        let peers: Vec<_> = self.bind().players.keys().copied().collect();
        peers
            .into_iter()
            .take_while(|_| self.is_instance_valid())
            .for_each(|peer| TandemPlayerSpawner::remove(self, authority, peer, false));
    }
}

impl TandemPlayerSpawner {
    fn remove(this: &Gd<Self>, authority: &Authority, peer: PeerId, keep: bool) {
        let entity = this.clone().bind_mut().players.remove(&peer).flatten();
        if let Some(entity) = entity.filter(|entity| !keep && entity.is_alive()) {
            // A node that was out of the tree for a while is a new object.
            let entity = authority.shared.registry.of(&entity.node).unwrap_or(entity);
            if entity.id.get().is_some() {
                authority.despawn(&entity);
            }
            entity.give_up_name();
        }
    }

    fn add(this: &Gd<Self>, authority: &Authority, peer: PeerId) -> Option<Gd<Node>> {
        this.clone().bind_mut().players.insert(peer, None);
        let (function, scene) = (this.bind().spawn_function.clone(), this.bind().scene.clone());
        let mut node = match scene.filter(|scene| scene.can_instantiate()) {
            _ if function.is_valid() => {
                let made = crate::engine::direct::try_call(&function, &[peer.0.to_variant()])
                    .and_then(|made| made.try_to::<Option<Gd<Node>>>().ok());
                if made.is_none() && this.is_instance_valid() {
                    authority.shared.registry.complaints.complain(&this.clone().upcast(), "its spawn_function must take the peer, and return a node or null. Call instantiate() on a scene.");
                }
                made??
            }
            Some(scene) => scene.instantiate()?,
            None => {
                authority.shared.registry.complaints.complain(
                    &this.clone().upcast(),
                    "it has nothing to spawn. Set its scene or its spawn_function.",
                );
                return None;
            }
        };
        let entity = if node.is_inside_tree() {
            // The function spawned it by itself.
            let entity = authority.shared.registry.of(&node)?;
            authority.try_set_owner(&entity, peer);
            entity
        } else if this.is_instance_valid() {
            node.set_name(&peer.0.to_string());
            let transform = this.clone().bind_mut().next_point(&node);
            let set_authority = this.bind().set_authority;
            authority.spawn(
                node,
                Order {
                    owner: peer,
                    transform,
                    parent: this.get_parent(),
                    properties: empty_dictionary().0,
                    cause: None,
                    set_authority,
                },
            )?
        } else {
            node.free();
            return None;
        };
        if this.is_instance_valid() {
            this.clone().bind_mut().players.insert(peer, Some(entity.clone()));
        }
        entity.is_alive().then(|| entity.node.clone())
    }

    fn find_point(&self, path: &NodePath) -> Option<Spatial> {
        Spatial::of(&self.base().get_node_or_null(path)?)
    }

    /// The next spawn point within the parent, or nil to leave `player` where it is.
    fn next_point(&mut self, player: &Gd<Node>) -> Variant {
        let Some(path) = self
            .spawned
            .checked_rem(self.spawn_points.len())
            .map(|index| self.spawn_points.at(index))
        else {
            return Variant::nil();
        };
        self.spawned += 1;
        let Some((point, player)) = self.find_point(&path).zip(Spatial::of(player)) else {
            let unbound = self.base_mut();
            godot_error!(
                "{}: the spawn point \"{path}\" and the player must both be 2D or 3D nodes.",
                label(&unbound)
            );
            return Variant::nil();
        };
        let parent = self.base().get_parent().as_ref().and_then(Spatial::of);
        let relative =
            parent.map_or(point.global(), |parent| parent.global().inverse() * point.global());
        let pose = tandem_core::state::Pose {
            scale: player.scale(),
            ..tandem_core::state::Pose::from_affine(&relative)
        }
        .to_affine();
        if point.is_flat() {
            transform_2d(&pose).to_variant()
        } else {
            transform_3d(&pose).to_variant()
        }
    }
}

#[godot_api]
impl INode for TandemPlayerSpawner {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::ENTER_TREE
            && let Some(world) = super::world_of(&self.to_gd().upcast())
        {
            world.shared.spawners.borrow_mut().push(Rc::new(self.to_gd()));
            self.world = Rc::downgrade(&world);
        } else if what == NodeNotification::EXIT_TREE
            && let Some(world) = std::mem::take(&mut self.world).upgrade()
        {
            world
                .shared
                .spawners
                .borrow_mut()
                .retain(|other| other.key() != self.base().instance_id());
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let points =
            self.spawn_points.iter_shared().map(|path| (path.clone(), self.find_point(&path)));
        // Its script may set spawn_function.
        let is_scripted = self.base().get_script().is_some();
        super::warnings::spawner(&self.to_gd().upcast(), self.scene.as_ref(), is_scripted, points)
    }
}

#[godot_api]
impl TandemPlayerSpawner {
    /// Replaces the node of `peer` with a new one at the next spawn point, and returns that. Server
    /// only. Logs an error and returns `null` if `peer` is not a player. One whose slot is held for a
    /// rejoin only loses its node, and [member auto_spawn] gives it another when it is back.
    #[func(gd_self)]
    fn respawn(this: Gd<Self>, peer: i32) -> Option<Gd<Node>> {
        let (world, peer) = (this.bind().world.upgrade(), PeerId(peer));
        let Some(authority) =
            world.and_then(|world| world.authority()).filter(|it| it.player_state(peer).is_some())
        else {
            godot_error!(
                "{}: respawn() works only on the server, inside the tree, and for a player; peer {} is none here.",
                label(&this.upcast()),
                peer.0
            );
            return None;
        };
        Self::remove(&this, &authority, peer, false);
        if !this.is_instance_valid() || !authority.players.is_present(peer) {
            return None;
        }
        Self::add(&this, &authority, peer)
    }

    /// The node of `peer` on the server, or `null` if it has none.
    #[func]
    fn get_player_node(&self, peer: i32) -> Option<Gd<Node>> {
        let entity = self.players.get(&PeerId(peer))?.as_ref()?;
        entity.is_listed().then(|| entity.node.clone())
    }
}

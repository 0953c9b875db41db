//! Making, finding and freeing replicated objects.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::{NetId, PeerId};

use super::TandemWorld;
use crate::engine::optional::{Optional, empty_array, empty_dictionary, nil, null};
use crate::nodes::TandemReplica;
use crate::value::Nodes;
use crate::world::{Order, child_of_class, label};

#[godot_api(secondary)]
impl TandemWorld {
    /// Makes an instance of `scene`, whose root needs a [TandemReplica], on every peer. Server only.
    ///
    /// `transform` is a transform or a position within `parent`, which is the current scene by
    /// default. `properties` may name what the replica lists and variables of the root's script.
    /// All is set before `_ready` everywhere. Logs an error and returns `null` on failure.
    #[func(gd_self)]
    fn spawn(
        this: Gd<Self>,
        scene: Option<Gd<PackedScene>>,
        #[opt(default = 1)] owner: i32,
        #[opt(default = nil())] transform: Optional<Variant>,
        #[opt(default = null())] parent: Optional<Option<Gd<Node>>>,
        #[opt(default = empty_dictionary())] properties: Optional<AnyDictionary>,
    ) -> Option<Gd<Node>> {
        let world = Self::on_server(&this, "spawn")?;
        let Some(node) =
            scene.filter(|scene| scene.can_instantiate()).and_then(|scene| scene.instantiate())
        else {
            godot_error!("spawn() needs a scene that can be instantiated.");
            return None;
        };
        let order = Order {
            owner: PeerId(owner),
            transform: transform.0,
            parent: parent.0,
            properties: properties.0,
            cause: None,
            set_authority: false,
        };
        Some(world.spawn(node, order)?.node.clone())
    }

    /// Frees a replicated node on every peer. Server only. `queue_free()` does the same.
    #[func(gd_self)]
    fn despawn(this: Gd<Self>, node: Option<Gd<Node>>) -> Error {
        let Some(world) = Self::on_server(&this, "despawn") else {
            return Error::ERR_UNAUTHORIZED;
        };
        world
            .require(node, "despawn")
            .map_or(Error::ERR_INVALID_PARAMETER, |(entity, _)| world.despawn(&entity))
    }

    /// Adds a [TandemReplica] to a node that every peer has at the same path. Call it on each peer,
    /// before or after connecting. `options` are further properties of the replica.
    ///
    /// Returns the net id. That is 0 on failure, and on a client until the server has named the node.
    #[func(gd_self)]
    fn replicate(
        this: Gd<Self>,
        node: Option<Gd<Node>>,
        #[opt(default = empty_array())] properties: Optional<AnyArray>,
        #[opt(default = empty_dictionary())] options: Optional<AnyDictionary>,
    ) -> i64 {
        let (world, Some(mut node)) = (Self::current(&this), node) else {
            godot_error!("replicate() needs a node.");
            return 0;
        };
        if child_of_class::<TandemReplica>(&node).is_some() {
            godot_error!("Cannot replicate {}: it has a TandemReplica already.", label(&node));
            return 0;
        }
        let mut replica = TandemReplica::new_alloc();
        replica.set_name("TandemReplica");
        replica.bind_mut().auto_spawn = false;
        replica.bind_mut().properties =
            properties.0.iter_shared().map(|name| name.stringify()).collect();
        for (key, value) in options.0.iter_shared() {
            if let Err(why) = TandemReplica::set_option(&replica, &key.stringify(), &value) {
                godot_error!("Cannot replicate {}: {why}.", label(&node));
                replica.free();
                return 0;
            }
        }
        node.add_child(&replica);
        if replica.is_instance_valid() && replica.get_parent().is_none() {
            replica.free();
        }
        if !world.is_authority() {
            world.retry_now();
        }
        node.is_instance_valid()
            .then(|| world.replicated(&node))
            .flatten()
            .map_or(0, |(_, id)| id.to_number())
    }

    /// A number that names the node on every peer, and is never used again; 0 if it has none.
    #[func]
    fn get_net_id(&self, node: Option<Gd<Node>>) -> i64 {
        let found = node.and_then(|node| self.world.replicated(&node));
        found.filter(|(entity, _)| entity.is_listed()).map_or(0, |(_, id)| id.to_number())
    }

    /// `null` if this peer has no such object.
    #[func(gd_self)]
    fn get_node_by_net_id(this: Gd<Self>, id: i64) -> Option<Gd<Node>> {
        let world = this.bind().world.clone();
        world.node_of(NetId::from_number(id)?, PeerId::SERVER)
    }
}

//! Objects, ownership, relevance and named calls.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::rpc::{NamedRule, Target};
use tandem_core::state::Source;
use tandem_core::wire::CallMode;
use tandem_core::{NetId, PeerId};

use super::TandemWorld;
use crate::nodes::TandemReplica;
use crate::optional::{Optional, empty_array, empty_dictionary, null};
use crate::world::named::Registration;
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
        #[opt(default = Optional(Variant::nil()))] transform: Optional<Variant>,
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
        (!world.is_authority()).then(|| world.retry_now());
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
    #[func]
    fn get_node_by_net_id(&self, id: i64) -> Option<Gd<Node>> {
        let entity = self.world.entity_of(NetId::from_number(id)?)?;
        entity.is_listed().then(|| entity.node.clone())
    }

    /// 0 if the node is not replicated.
    #[func]
    fn get_owner_peer(&self, node: Option<Gd<Node>>) -> i32 {
        node.and_then(|node| self.world.replicated(&node))
            .map_or(0, |(entity, _)| entity.owner.get().0)
    }

    /// Server only. It does not change the node's multiplayer authority.
    #[func(gd_self)]
    fn set_owner_peer(this: Gd<Self>, node: Option<Gd<Node>>, peer: i32) -> Error {
        let world = Self::current(&this);
        world.require(node, "set_owner_peer").map_or(Error::ERR_INVALID_PARAMETER, |(entity, _)| {
            world.try_set_owner(&entity, PeerId(peer))
        })
    }

    /// Whether this peer owns the node.
    #[func]
    fn is_owner(&self, node: Option<Gd<Node>>) -> bool {
        self.get_owner_peer(node) == self.world.local_id().0
    }

    /// Asks the server's [member TandemReplica.ownership_filter]. [signal owner_changed] follows if
    /// it agrees. On the server itself a refusal returns `ERR_UNAUTHORIZED`.
    #[func(gd_self)]
    fn request_ownership(this: Gd<Self>, node: Option<Gd<Node>>) -> Error {
        let world = Self::current(&this);
        world
            .require(node, "request_ownership")
            .map_or(Error::ERR_INVALID_PARAMETER, |(entity, id)| {
                world.request_ownership(&entity, id)
            })
    }

    /// Gives the node back to the server. Owner only.
    #[func(gd_self)]
    fn release_ownership(this: Gd<Self>, node: Option<Gd<Node>>) -> Error {
        let world = Self::current(&this);
        world
            .require(node, "release_ownership")
            .map_or(Error::ERR_INVALID_PARAMETER, |(entity, id)| {
                world.release_ownership(&entity, id)
            })
    }

    /// Sets the replicated node around which `peer` sees the world; `null` for the default. Server only.
    #[func(gd_self)]
    fn set_pawn(this: Gd<Self>, peer: i32, node: Option<Gd<Node>>) {
        if let Some(world) = Self::on_server(&this, "set_pawn")
            .filter(|world| world.require_peer(PeerId(peer), "set_pawn"))
        {
            let pawn = node.map(|node| world.require(Some(node), "set_pawn").map(|(_, id)| id));
            (pawn != Some(None))
                .then(|| world.server(|server| server.set_pawn(PeerId(peer), pawn.flatten())));
        }
    }

    /// By default the first object that `peer` owns; `null` if it has none. A client knows only that default.
    #[func(gd_self)]
    fn get_pawn(this: Gd<Self>, peer: i32) -> Option<Gd<Node>> {
        let (world, peer) = (Self::current(&this), PeerId(peer));
        world.publish();
        let chosen = world.server(|server| server.pawn(peer)).map(|pawn| world.entity_of(pawn?));
        let first = || {
            world
                .registry
                .borrow()
                .all()
                .into_iter()
                .find(|entity| entity.id.get().is_some() && entity.owner.get() == peer)
        };
        chosen
            .unwrap_or_else(first)
            .filter(|entity| entity.is_listed())
            .map(|entity| entity.node.clone())
    }

    /// Overrides what `peer` sees. Server only. `center` is a node to follow or a position, in place
    /// of the pawn. A `radius` of 0 sends everything. The defaults undo it.
    #[func(gd_self)]
    fn set_view(
        this: Gd<Self>,
        peer: i32,
        #[opt(default = Optional(Variant::nil()))] center: Optional<Variant>,
        #[opt(default = -1.0)] radius: f32,
    ) {
        if let Some(world) = Self::on_server(&this, "set_view")
            .filter(|world| world.require_peer(PeerId(peer), "set_view"))
        {
            world.set_view(PeerId(peer), &center.0, radius);
        }
    }

    /// Makes `callable` callable by `name` through [method call_rpc]. Call it on every peer. An empty
    /// callable removes the name.
    ///
    /// With `owner_only`, a client may call it only on a node that it owns. With `server_only`, no
    /// client may call it.
    #[func]
    fn register_rpc(
        &self,
        name: GString,
        callable: Callable,
        #[opt(default = 0)] target: i32,
        #[opt(default = false)] owner_only: bool,
        #[opt(default = true)] reliable: bool,
        #[opt(default = false)] server_only: bool,
    ) {
        let Some(&target) =
            [Target::Server, Target::Owner, Target::All, Target::Others].get(target as usize)
        else {
            return godot_error!(
                "Cannot register the RPC \"{name}\": {target} is not one of the TARGET_ constants."
            );
        };
        let mode = if reliable { CallMode::Reliable } else { CallMode::Unreliable };
        let registration =
            Registration { callable, rule: NamedRule { target, owner_only, server_only }, mode };
        let mut named = self.world.named.borrow_mut();
        let old = if registration.callable.is_null() {
            named.remove(&name.to_string())
        } else {
            named.insert(name.to_string(), registration)
        };
        drop((named, old));
    }

    /// Calls what [method register_rpc] registered, through the server. With `node`, a replicated one,
    /// it runs only where that is relevant, and gets it as its first argument.
    #[func(gd_self)]
    fn call_rpc(
        this: Gd<Self>,
        name: GString,
        #[opt(default = empty_array())] args: Optional<AnyArray>,
        #[opt(default = null())] node: Optional<Option<Gd<Node>>>,
    ) -> Error {
        Self::current(&this).call_named(&name.to_string(), &args.0, node.0.as_ref())
    }

    /// For each object: `node`, `bytes` of state sent or received so far, and `properties`, a
    /// dictionary of how many of those each property took. The transform and all that is quantised
    /// are together under `"transform"`. A server starts counting at the first call.
    #[func]
    fn get_traffic(&self) -> Array<VarDictionary> {
        let (world, mut all) = (&self.world, Array::new());
        world.server(|server| server.meter_traffic());
        for entity in world.registry.borrow().all().iter().filter(|entity| entity.present.get()) {
            let Some((id, binding)) = entity.id.get().zip(entity.binding()) else {
                continue;
            };
            let sent = world.server(|server| server.traffic(id).cloned());
            let traffic = sent
                .or_else(|| world.client(|client| Some(client.replica(id)?.traffic())))
                .flatten()
                .unwrap_or_default();
            let mut properties: VarDictionary = vdict! { "transform" => (traffic.total.saturating_sub(traffic.values.iter().sum()) / 8) as i64 };
            for (field, &bits) in
                binding.layout.values.iter().zip(&traffic.values).filter(|&(_, &bits)| bits > 0)
            {
                let name = if let Source::Property(name) = &field.source {
                    name.as_str()
                } else {
                    "prediction"
                };
                properties.set(name.replace('\0', "").as_str(), (bits / 8) as i64);
            }
            all.push(&vdict! { "node" => &entity.node, "bytes" => (traffic.total / 8) as i64, "properties" => &properties });
        }
        all
    }

    /// Saves a server the work of counting for [method get_traffic], until that is next called. The
    /// totals stay as they are. On a client it does nothing.
    #[func]
    fn stop_counting_traffic(&self) {
        self.world.server(|server| server.stop_metering());
    }
}

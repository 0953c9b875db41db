//! Making, finding and freeing replicated objects.

use godot::classes::ClassDb;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::{NetId, PeerId};

use super::TandemWorld;
use crate::engine::label;
use crate::engine::optional::{Optional, empty_array, empty_dictionary, nil, null};
use crate::value::Nodes;
use crate::world::Order;
use crate::world::nodes::replica_of;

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
        let authority = Self::on_server(&this, "spawn")?;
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
        Some(authority.spawn(node, order)?.node.clone())
    }

    /// Frees a replicated node on every peer. Server only. `queue_free()` does the same.
    #[func(gd_self)]
    fn despawn(this: Gd<Self>, node: Option<Gd<Node>>) -> Error {
        let Some(authority) = Self::on_server(&this, "despawn") else {
            return Error::ERR_UNAUTHORIZED;
        };
        Self::require(&this, node, "despawn")
            .map_or(Error::ERR_INVALID_PARAMETER, |(entity, _)| authority.despawn(&entity))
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
        if replica_of(&node).is_some() {
            godot_error!("Cannot replicate {}: it has a TandemReplica already.", label(&node));
            return 0;
        }
        let mut replica = ClassDb::singleton().instantiate("TandemReplica").to::<Gd<Node>>();
        replica.set_name("TandemReplica");
        replica.set("auto_spawn", &false.to_variant());
        let names: PackedStringArray =
            properties.0.iter_shared().map(|name| name.stringify()).collect();
        replica.set("properties", &names.to_variant());
        for (key, value) in options.0.iter_shared() {
            if let Err(why) = set_option(&mut replica, &key.stringify(), &value) {
                godot_error!("Cannot replicate {}: {why}.", label(&node));
                replica.free();
                return 0;
            }
        }
        node.add_child(&replica);
        if replica.is_instance_valid() && replica.get_parent().is_none() {
            replica.free();
        }
        if let Some(mirror) = world.mirror() {
            mirror.retry_now();
        }
        if !node.is_instance_valid() {
            return 0;
        }
        world.shared.registry.replicated(&node).map_or(0, |(_, id)| id.to_number())
    }

    /// A number that names the node on every peer, and is never used again; 0 if it has none.
    #[func]
    fn get_net_id(&self, node: Option<Gd<Node>>) -> i64 {
        let found = node.and_then(|node| self.world.shared.registry.replicated(&node));
        found.filter(|(entity, _)| entity.is_listed()).map_or(0, |(_, id)| id.to_number())
    }

    /// `null` if this peer has no such object.
    #[func(gd_self)]
    fn get_node_by_net_id(this: Gd<Self>, id: i64) -> Option<Gd<Node>> {
        let world = this.bind().world.clone();
        world.shared.registry.node_of(NetId::from_number(id)?, PeerId::SERVER)
    }
}

/// Sets a property by name, or says why it cannot.
fn set_option(node: &mut Gd<Node>, name: &GString, value: &Variant) -> Result<(), String> {
    let name = StringName::from(name);
    let (old, new) = (node.get(&name).get_type(), value.get_type());
    let fits = old == new
        || matches!(
            (old, new),
            (VariantType::FLOAT, VariantType::INT)
                | (VariantType::PACKED_STRING_ARRAY, VariantType::ARRAY)
        );
    match old {
        VariantType::NIL => Err(format!("TandemReplica has no property \"{name}\"")),
        _ if !fits => {
            Err(format!("the option \"{name}\" must be of type {}", old.godot_type_name()))
        }
        _ => {
            node.set(&name, value);
            Ok(())
        }
    }
}

//! Who owns an object.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;

use super::TandemWorld;

#[godot_api(secondary)]
impl TandemWorld {
    /// 0 if the node is not replicated.
    #[func]
    fn get_owner_peer(&self, node: Option<Gd<Node>>) -> i32 {
        node.and_then(|node| self.world.owner_of_node(&node)).map_or(0, |owner| owner.0)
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
        node.and_then(|node| self.world.owner_of_node(&node)) == Some(self.world.local_id())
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
}

//! Who owns an object.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;

use super::TandemWorld;
use crate::world::{Entity, Side, World};

impl World {
    /// A client's predicted spawn has an owner before it has an id.
    fn owner_of_node(&self, node: &Gd<Node>) -> Option<PeerId> {
        let entity = self.shared.registry.of(node)?;
        let is_predicted = self.mirror().is_some() && entity.made.borrow().is_some();
        (entity.id.get().is_some() || is_predicted).then(|| entity.owner.get())
    }

    pub fn try_set_owner(&self, entity: &Rc<Entity>, owner: PeerId) -> Error {
        let Some(authority) = self.authority() else {
            godot_error!(
                "Only the server can give {} an owner. On a client, call request_ownership().",
                entity.label()
            );
            return Error::ERR_UNAUTHORIZED;
        };
        authority.try_set_owner(entity, owner)
    }
}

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
        Self::require(&this, node, "set_owner_peer")
            .map_or(Error::ERR_INVALID_PARAMETER, |(entity, _)| {
                world.try_set_owner(&entity, PeerId(peer))
            })
    }

    /// Whether this peer owns the node.
    #[func]
    fn is_owner(&self, node: Option<Gd<Node>>) -> bool {
        node.and_then(|node| self.world.owner_of_node(&node))
            == Some(self.world.shared.link.local_id())
    }

    /// Asks the server's [member TandemReplica.ownership_filter]. [signal owner_changed] follows if
    /// it agrees. On the server itself a refusal returns `ERR_UNAUTHORIZED`.
    #[func(gd_self)]
    fn request_ownership(this: Gd<Self>, node: Option<Gd<Node>>) -> Error {
        let world = Self::current(&this);
        let Some((entity, id)) = Self::require(&this, node, "request_ownership") else {
            return Error::ERR_INVALID_PARAMETER;
        };
        match world.side() {
            Side::Authority(authority) if authority.consider_request(&entity, PeerId::SERVER) => {}
            Side::Authority(_) => return Error::ERR_UNAUTHORIZED,
            Side::Mirror(mirror) => {
                mirror.client.get().request_ownership(id);
                mirror.send();
            }
        }
        Error::OK
    }

    /// Gives the node back to the server. Owner only.
    #[func(gd_self)]
    fn release_ownership(this: Gd<Self>, node: Option<Gd<Node>>) -> Error {
        let world = Self::current(&this);
        let Some((entity, id)) = Self::require(&this, node, "release_ownership") else {
            return Error::ERR_INVALID_PARAMETER;
        };
        if entity.owner.get() != world.shared.link.local_id() {
            godot_error!(
                "Cannot release {}: peer {} owns it.",
                entity.label(),
                entity.owner.get().0
            );
            return Error::ERR_UNAUTHORIZED;
        }
        if let Some(mirror) = world.mirror() {
            mirror.release_ownership(&entity, id);
        }
        Error::OK
    }
}

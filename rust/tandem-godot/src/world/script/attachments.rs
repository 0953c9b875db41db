//! Carrying and throwing.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;

use super::TandemWorld;
use crate::engine::label;
use crate::engine::optional::{Optional, nil};
use crate::engine::spatial::{Spatial, vector_of};
use crate::world::state::describe::Settings;
use crate::world::{Entity, World};

fn refuse(function: &str, node: Option<&Gd<Node>>, why: &str) -> Error {
    godot_error!("Cannot {function} {}: {why}.", node.map_or("null".into(), label));
    Error::ERR_INVALID_PARAMETER
}

/// The node's entity, if this peer may attach and detach it now.
fn item_of(world: &World, node: Option<&Gd<Node>>, function: &str) -> Result<Rc<Entity>, Error> {
    if world.mirror().is_some_and(|mirror| !mirror.prediction.is_in_tick.get()) {
        godot_error!(
            "On a client, {function}() works only inside the _tandem_tick of an object that the server simulates too. Elsewhere, ask the server with an RPC."
        );
        return Err(Error::ERR_UNAUTHORIZED);
    }
    let item = node.and_then(|node| world.shared.registry.of(node));
    item.filter(|item| item.present.get() && item.spatial().is_some()).ok_or_else(|| {
        refuse(function, node, "it must be a 2D or 3D node in the tree with a TandemReplica")
    })
}

#[godot_api(secondary)]
impl TandemWorld {
    /// Has `node`, a replicated object, take the position and rotation of `socket` from now on, on every
    /// peer. `socket` is any 2D or 3D node of another replicated object, the holder. The two stop
    /// colliding, and a rigid body is frozen. If the holder goes, `node` is dropped where it is.
    ///
    /// Call it on the server, or in a `_tandem_tick`. A client that predicts that tick sees the result at
    /// once, and loses it if the server does not do the same.
    #[func(gd_self)]
    fn attach(this: Gd<Self>, node: Option<Gd<Node>>, socket: Option<Gd<Node>>) -> Error {
        let world = Self::current(&this);
        let item = match item_of(&world, node.as_ref(), "attach") {
            Ok(item) => item,
            Err(error) => return error,
        };
        let refuse = |why: &str| refuse("attach", node.as_ref(), why);
        let (attachments, flat) = (&world.shared.attachments, item.spatial().map(Spatial::is_flat));
        let socket = socket.filter(|it| it.is_inside_tree()).as_ref().and_then(Spatial::of);
        let holder = socket.as_ref().and_then(|it| world.shared.registry.around(&it.node()));
        let Some((socket, holder)) = socket.zip(holder.filter(|it| it.present.get())) else {
            return refuse(
                "the socket must be a 2D or 3D node inside a replicated object in the tree",
            );
        };
        let settings = Settings::read(&item.replica, &item.node);
        if Some(socket.is_flat()) != flat {
            return refuse("it and the socket must be both 2D or both 3D");
        } else if attachments.would_circle(&item, &socket.node()) {
            return refuse("the socket moves with it");
        } else if !attachments.has_room(&holder, &item) {
            return refuse(&format!(
                "one object can hold at most {} others",
                tandem_core::limits::HELD_ITEMS
            ));
        } else if !settings.transform || (settings.owner_authority && !settings.sends_server_writes)
        {
            return refuse(
                "its replica needs sync_transform, and with AUTHORITY_OWNER send_server_writes",
            );
        }
        attachments.attach(&world.side(), &item, holder, socket);
        Error::OK
    }

    /// Lets go of what [method attach] has attached, where that may be called. A rigid or a character
    /// body gets `velocity`, which is global, or else the holder's.
    ///
    /// Returns `ERR_DOES_NOT_EXIST`, and logs nothing, if `node` is not attached.
    #[func(gd_self)]
    fn detach(
        this: Gd<Self>,
        node: Option<Gd<Node>>,
        #[opt(default = nil())] velocity: Optional<Variant>,
    ) -> Error {
        let world = Self::current(&this);
        let item = match item_of(&world, node.as_ref(), "detach") {
            Ok(item) => item,
            Err(error) => return error,
        };
        let is_flat = velocity.0.get_type() == VariantType::VECTOR2;
        let fits = item.spatial().is_some_and(|it| it.is_flat() == is_flat);
        let given = vector_of(&velocity.0).filter(|it| it.is_finite() && fits);
        if given.is_none() && !velocity.0.is_nil() {
            return refuse(
                "detach",
                node.as_ref(),
                "the velocity must be null, or a finite Vector3 in 3D or Vector2 in 2D",
            );
        }
        match world.shared.attachments.detach(&world.side(), &item, given) {
            true => Error::OK,
            false => Error::ERR_DOES_NOT_EXIST,
        }
    }

    /// The socket that `node` is attached to, or `null`. In a replay, as of the tick that is replayed.
    #[func]
    fn get_socket(&self, node: Option<Gd<Node>>) -> Option<Gd<Node>> {
        self.world.shared.attachments.socket_of(&*self.world.shared.registry.of(&node?)?)
    }

    /// The objects that are attached to `node`, or to a socket inside it.
    #[func]
    fn get_attached(&self, node: Option<Gd<Node>>) -> Array<Gd<Node>> {
        node.iter().flat_map(|node| self.world.shared.attachments.items_in(node)).collect()
    }
}

//! From where each client sees the world.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::PeerId;

use super::TandemWorld;
use crate::engine::optional::{Optional, nil};
use crate::world::World;

impl TandemWorld {
    /// Like `on_server`, and logs an error unless `peer` is the server or connected to it.
    fn on_server_with(this: &Gd<Self>, peer: PeerId, function: &str) -> Option<Rc<World>> {
        let world = Some(Self::on_server(this, function)?).filter(|world| world.is_present(peer));
        if world.is_none() {
            godot_error!("{function}() was given peer {}, who is not connected.", peer.0);
        }
        world
    }
}

#[godot_api(secondary)]
impl TandemWorld {
    /// Sets the replicated node around which `peer` sees the world; `null` for the default. Server only.
    #[func(gd_self)]
    fn set_pawn(this: Gd<Self>, peer: i32, node: Option<Gd<Node>>) {
        let Some(world) = Self::on_server_with(&this, PeerId(peer), "set_pawn") else {
            return;
        };
        let pawn = match node.map(|node| world.require(Some(node), "set_pawn")) {
            Some(Some((_, id))) => Some(id),
            Some(None) => return,
            None => None,
        };
        world.server(|server| server.set_pawn(PeerId(peer), pawn));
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
        #[opt(default = nil())] center: Optional<Variant>,
        #[opt(default = -1.0)] radius: f32,
    ) {
        if let Some(world) = Self::on_server_with(&this, PeerId(peer), "set_view") {
            world.set_view(PeerId(peer), &center.0, radius);
        }
    }
}

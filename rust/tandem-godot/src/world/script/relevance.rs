//! From where each client sees the world.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::PeerId;

use super::TandemWorld;
use crate::engine::optional::{Optional, nil};
use crate::world::Authority;

impl TandemWorld {
    /// Like `on_server`, and logs an error unless `peer` is the server or connected to it.
    fn on_server_with(this: &Gd<Self>, peer: PeerId, function: &str) -> Option<Rc<Authority>> {
        let authority = Self::on_server(this, function)?;
        if !authority.players.is_present(peer) {
            godot_error!("{function}() was given peer {}, who is not connected.", peer.0);
            return None;
        }
        Some(authority)
    }
}

#[godot_api(secondary)]
impl TandemWorld {
    /// Sets the replicated node around which `peer` sees the world; `null` for the default. Server only.
    #[func(gd_self)]
    fn set_pawn(this: Gd<Self>, peer: i32, node: Option<Gd<Node>>) {
        let Some(authority) = Self::on_server_with(&this, PeerId(peer), "set_pawn") else {
            return;
        };
        let pawn = match node.map(|node| Self::require(&this, Some(node), "set_pawn")) {
            Some(Some((_, id))) => Some(id),
            Some(None) => return,
            None => None,
        };
        authority.server.get().set_pawn(PeerId(peer), pawn);
    }

    /// By default the first object that `peer` owns; `null` if it has none. A client knows only that default.
    #[func(gd_self)]
    fn get_pawn(this: Gd<Self>, peer: i32) -> Option<Gd<Node>> {
        let (world, peer) = (Self::current(&this), PeerId(peer));
        let registry = &world.shared.registry;
        let pawn = match world.authority() {
            Some(authority) => {
                authority.publisher.publish();
                registry.of_id(authority.server.get().pawn(peer)?)?
            }
            None => registry
                .all()
                .into_iter()
                .find(|it| it.id.get().is_some() && it.owner.get() == peer)?,
        };
        pawn.is_listed().then(|| pawn.node.clone())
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
        if let Some(authority) = Self::on_server_with(&this, PeerId(peer), "set_view") {
            authority.players.set_view(PeerId(peer), &center.0, radius);
        }
    }
}

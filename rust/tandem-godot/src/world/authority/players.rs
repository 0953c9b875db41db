//! Who is there, and from where each sees the world.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use ahash::AHashMap;
use glam::Vec3;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::server::{Focus, Server};

use crate::engine::spatial::{Spatial, from_2d, vector_of};
use crate::world::PeerVisibility;
use crate::world::side::Core;

pub struct Players {
    server: Rc<Core<Server>>,
    /// Clients whose slots the session holds. One whose link is only suspended is still served.
    pub absent: RefCell<BTreeSet<PeerId>>,
    /// Views that follow a node, each with its radius.
    centers: RefCell<AHashMap<PeerId, (Spatial, Option<f32>)>>,
}

fn center_of(spatial: &Spatial) -> Option<Vec3> {
    (spatial.is_valid() && spatial.node().is_inside_tree()).then(|| spatial.ground_position())
}

impl Players {
    pub(super) fn new(server: Rc<Core<Server>>) -> Self {
        Self { server, absent: RefCell::default(), centers: RefCell::default() }
    }

    pub fn clients(&self) -> Vec<PeerId> {
        self.server.get().clients().collect()
    }

    /// Whether `peer` is the server or one of its clients.
    pub fn is_present(&self, peer: PeerId) -> bool {
        peer == PeerId::SERVER
            || (self.server.get().has_client(peer) && !self.absent.borrow().contains(&peer))
    }

    /// The player who was `old` is back as `new`, or is gone for good.
    pub(super) fn pass_on_view(&self, old: PeerId, new: Option<PeerId>) {
        self.server.get().pass_on_view(old, new);
        PeerVisibility::pass_on(old, new);
        let centers = &mut *self.centers.borrow_mut();
        let center = centers.remove(&old);
        centers.extend(new.zip(center));
    }

    pub fn set_view(&self, peer: PeerId, center: &Variant, radius: f32) {
        let node = center.try_to::<Gd<Node>>().ok().as_ref().and_then(Spatial::of);
        let flat =
            center.try_to::<Vector2>().ok().map(|point| Spatial::on_ground(from_2d(point), true));
        let point = flat.or_else(|| vector_of(center)).filter(|point| point.is_finite());
        if (!center.is_nil() && node.is_none() && point.is_none()) || radius.is_nan() {
            godot_error!(
                "set_view() takes a Node2D, a Node3D, a finite position or null as its center, and a number as its radius."
            );
            return;
        }
        let focus = Focus {
            center: point.or_else(|| center_of(node.as_ref()?)),
            radius: (radius >= 0.0).then_some(radius),
        };
        self.server.get().set_focus(peer, focus);
        match node {
            Some(node) => self.centers.borrow_mut().insert(peer, (node, focus.radius)),
            None => self.centers.borrow_mut().remove(&peer),
        };
    }

    pub(super) fn follow_centers(&self) {
        for (&peer, (spatial, radius)) in self.centers.borrow().iter() {
            self.server
                .get()
                .set_focus(peer, Focus { center: center_of(spatial), radius: *radius });
        }
    }
}

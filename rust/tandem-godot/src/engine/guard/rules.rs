//! What may be used off the main thread. Whatever is not named here may not.

use godot::classes::node::ProcessThreadGroup;
use godot::prelude::*;

use crate::engine::ancestors_and_self;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Shares nothing with another object. Any thread may use it.
    Data,
    /// Any thread may make it, set it up and free it. It is *bound* once it has entered the tree,
    /// or has done anything else by which the main thread may know of it.
    Node,
    /// Belongs to the main thread, though another may drop the last reference.
    Service,
}

/// How far the effects of a node's method go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It runs no script and asks the tree nothing. Any thread may call it on a node that is outside
    /// the tree or in a sub-thread group, which is Godot's own rule.
    Own,
    /// The same until the node is bound.
    OwnUntilBound,
    Shared,
}

pub fn kind_of(class: &str, base: &str) -> Kind {
    match class {
        "TandemDatagram" | "TandemGridMath" | "TandemPoseTrack" | "TandemSchema" => Kind::Data,
        _ if matches!(base, "Node" | "Node2D" | "Node3D") => Kind::Node,
        _ => Kind::Service,
    }
}

/// `None` leaves it to whether the method is a property's getter or setter, which are `Own`.
pub fn reach_of(class: &str, method: &str) -> Option<Reach> {
    match (class, method) {
        ("TandemReplica", "set_owner_peer") => Some(Reach::OwnUntilBound),
        ("TandemReplica", "set_visible_to" | "teleport") | ("TandemInput", "is_local") => {
            Some(Reach::Own)
        }
        _ => None,
    }
}

pub fn is_in_sub_thread_group(node: &Gd<Node>) -> bool {
    let mut groups = ancestors_and_self(node).map(|node| node.get_process_thread_group());
    groups.find(|&group| group != ProcessThreadGroup::INHERIT)
        == Some(ProcessThreadGroup::SUB_THREAD)
}

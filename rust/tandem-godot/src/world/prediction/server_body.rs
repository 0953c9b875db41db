//! A body of either physics server, which may have no node.

use godot::classes::{PhysicsServer2D, PhysicsServer3D, physics_server_2d, physics_server_3d};
use godot::prelude::*;

use crate::engine::stepping::Dimension;

/// Both servers number their states and modes alike.
#[derive(Clone, Copy)]
pub enum State {
    Transform,
    Velocity,
    Spin,
    Sleeping,
}

pub const STATIC: i32 = 0;
pub const KINEMATIC: i32 = 1;

#[derive(Clone, Copy)]
pub struct ServerBody {
    pub dimension: Dimension,
    pub rid: Rid,
}

/// Runs the same code on the body's server, whose constants are in `$names`.
macro_rules! ask {
    ($body:expr, |$server:ident, $names:ident| $code:expr) => {
        match $body.dimension {
            Dimension::Flat => {
                #[allow(unused_imports)]
                use physics_server_2d as $names;
                let $server = &mut PhysicsServer2D::singleton();
                $code
            }
            Dimension::Solid => {
                #[allow(unused_imports)]
                use physics_server_3d as $names;
                let $server = &mut PhysicsServer3D::singleton();
                $code
            }
        }
    };
}

impl ServerBody {
    pub fn get(self, state: State) -> Variant {
        ask!(self, |server, names| {
            server.body_get_state(self.rid, names::BodyState::from_ord(state as i32))
        })
    }

    pub fn set(self, state: State, value: &Variant) {
        ask!(self, |server, names| {
            server.body_set_state(self.rid, names::BodyState::from_ord(state as i32), value)
        })
    }

    pub fn is_asleep(self) -> bool {
        self.get(State::Sleeping).booleanize()
    }

    pub fn mode(self) -> i32 {
        ask!(self, |server, names| server.body_get_mode(self.rid).ord())
    }

    pub fn set_mode(self, mode: i32) {
        ask!(self, |server, names| server.body_set_mode(self.rid, names::BodyMode::from_ord(mode)))
    }

    pub fn space(self) -> Rid {
        ask!(self, |server, names| server.body_get_space(self.rid))
    }

    pub fn direct_state(self) -> Variant {
        ask!(self, |server, names| server.body_get_direct_state(self.rid).to_variant())
    }

    /// What a collision with it names as the collider.
    pub fn object(self) -> Option<Gd<Object>> {
        let id = ask!(self, |server, names| server.body_get_object_instance_id(self.rid));
        Gd::try_from_instance_id(InstanceId::try_from_i64(id as i64)?).ok()
    }
}

//! The two physics servers, whose methods have the same names.

use godot::classes::{Engine, ProjectSettings};
use godot::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dimension {
    Flat,
    Solid,
}

impl Dimension {
    pub const ALL: [Self; 2] = [Self::Flat, Self::Solid];

    pub fn of(is_flat: bool) -> Self {
        if is_flat { Self::Flat } else { Self::Solid }
    }

    pub(super) fn pick<T>(self, flat: T, solid: T) -> T {
        if self == Self::Flat { flat } else { solid }
    }

    pub(super) fn class(self) -> &'static str {
        self.pick("PhysicsServer2D", "PhysicsServer3D")
    }

    /// `None` in an engine that was built without it.
    pub(super) fn server(self) -> Option<Gd<Object>> {
        let engine = Engine::singleton();
        if engine.has_singleton(self.class()) { engine.get_singleton(self.class()) } else { None }
    }

    pub(super) fn has_physics(self) -> bool {
        let setting = self.pick("physics/2d/physics_engine", "physics/3d/physics_engine");
        self.server().is_some()
            && ProjectSettings::singleton().get_setting_with_override(setting).to_string()
                != "Dummy"
    }

    /// Calls the server. The result is nil if that fails.
    pub fn call(self, method: &str, arguments: &[Variant]) -> Variant {
        let result = self.server().and_then(|mut server| server.try_call(method, arguments).ok());
        result.unwrap_or_default()
    }

    /// The `World2D` or `World3D` that a node is in, which owns the space.
    pub fn world_of(self, node: &Gd<Node>) -> Option<Gd<Resource>> {
        let viewport = node.get_viewport()?;
        Some(match self {
            Self::Flat => viewport.find_world_2d()?.upcast(),
            Self::Solid => viewport.find_world_3d()?.upcast(),
        })
    }

    /// The space of the world that a node is in.
    pub fn space_of(self, node: &Gd<Node>) -> Option<Rid> {
        let viewport = node.get_viewport()?;
        Some(match self {
            Self::Flat => viewport.find_world_2d()?.get_space(),
            Self::Solid => viewport.find_world_3d()?.get_space(),
        })
    }
}

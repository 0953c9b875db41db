//! Distributed objects in a build without the feature `objects`.
//!
//! The classes keep their names, so that a script or a scene that makes one is told what is missing.

use godot::global::Error;
use godot::prelude::*;
use tandem_transport::MissingFeature;

const MISSING: MissingFeature = MissingFeature("objects");

macro_rules! absent_classes {
    ($($class:ident extends $base:ident by $interface:ident;)*) => {$(
        /// This build of Tandem has no distributed objects. Making one logs an error.
        #[derive(GodotClass)]
        #[class(base = $base)]
        struct $class {}

        #[godot_api]
        impl $interface for $class {
            fn init(_base: Base<$base>) -> Self {
                godot_error!("{}: {MISSING}", stringify!($class));
                Self {}
            }
        }
    )*};
}

absent_classes! {
    TandemAIRepository extends Node by INode;
    TandemClientRepository extends Node by INode;
    TandemConnections extends Node by INode;
    TandemDatagram extends RefCounted by IRefCounted;
    TandemObject extends Node by INode;
    TandemPoseTrack extends RefCounted by IRefCounted;
    TandemServerRepository extends Node by INode;
}

/// This build of Tandem has no distributed objects, so no schema can be parsed.
#[derive(GodotClass)]
#[class(init, tool, base = Resource)]
struct TandemSchema {}

#[godot_api]
impl TandemSchema {
    /// Fails with `ERR_UNAVAILABLE`.
    #[func]
    fn parse(&self, _source: GString) -> Error {
        Error::ERR_UNAVAILABLE
    }

    /// Fails with `ERR_UNAVAILABLE`.
    #[func]
    fn parse_file(&self, _path: GString) -> Error {
        Error::ERR_UNAVAILABLE
    }

    /// Names the feature that is missing.
    #[func]
    fn get_error(&self) -> GString {
        (&MISSING.to_string()).into()
    }
}

/// Only the first import of a project with a `.dc` file needs this, and no such file loads here.
pub fn register_loader() {}

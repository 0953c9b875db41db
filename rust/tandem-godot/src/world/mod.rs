//! `TandemWorld`: replication, prediction and lag compensation.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::wire::Topic;

use crate::api::{Link, LinkEvent};

pub struct World {}

/// Replication, prediction and lag compensation: `multiplayer.world`.
#[derive(GodotClass)]
#[class(no_init, tool, base = RefCounted)]
pub struct TandemWorld {}

impl TandemWorld {
    pub fn create(_world: Rc<World>) -> Gd<Self> {
        Gd::from_object(Self {})
    }
}

impl World {
    pub fn new(_link: Rc<Link>) -> Rc<Self> {
        Rc::new(Self {})
    }

    pub fn is_in_use(&self) -> bool {
        false
    }

    pub fn begin_tick(&self) {}

    pub fn end_tick(&self) {}

    pub fn begin_frame(&self) {}

    pub fn publish(&self) {}

    pub fn on_link_event(&self, _event: LinkEvent) {}

    pub fn on_message(&self, _from: PeerId, _topic: Topic, _payload: &[u8]) {}

    pub fn on_configuration(&self, _object: &Gd<Object>, _configuration: &Variant, _added: bool) {}

    pub fn intercept_rpc(
        &self,
        _peer: i32,
        _object: &Gd<Object>,
        _method: &StringName,
        _args: &VarArray,
    ) -> Option<Error> {
        None
    }

    pub fn change_scene(&self, _path: &GString) -> Error {
        Error::ERR_UNAVAILABLE
    }
}

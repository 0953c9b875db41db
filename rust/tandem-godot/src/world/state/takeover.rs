//! Keeps the engine from moving a node that another peer simulates.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use glam::Affine3A;
use godot::classes::node::PhysicsInterpolationMode;
use godot::classes::{PhysicsServer2D, PhysicsServer3D, VehicleWheel3D};
use godot::prelude::*;

use super::describe::{is_animatable, is_rigid};
use crate::engine::spatial::Spatial;

pub const FREEZING: [&str; 2] = ["freeze_mode", "freeze"];
pub const KINEMATIC: i32 = 1;
/// Godot Physics divides by a kinematic vehicle's inverse mass, which is 0, to brake each wheel that
/// has no engine force. This one spares it that, and moves nothing.
const IDLE_FORCE: f32 = 1e-20;

#[derive(Default)]
pub struct Takeover {
    /// The node's own settings, for when it is given back.
    interpolation: Cell<Option<PhysicsInterpolationMode>>,
    freezing: RefCell<Option<[Variant; 2]>>,
    /// Before each tick the engine sets the node to where the physics has it, which is a step behind,
    /// and in the wrong place under a parent that has moved since.
    pub is_written_back: Cell<bool>,
    /// It is an animatable body that takes back any move until then.
    pub syncs_to_physics: Cell<bool>,
    /// On the server: the transform that the engine has just overwritten.
    overwritten: Rc<Cell<Option<Affine3A>>>,
    has_hook: Cell<bool>,
}

fn wheels(node: &Gd<Node>) -> Vec<Gd<VehicleWheel3D>> {
    node.get_children().iter_shared().filter_map(|child| child.try_cast().ok()).collect()
}

/// `hook` runs just before the engine gives the node the state of its body.
fn set_hook(node: &Gd<Node>, spatial: &Spatial, hook: &Callable) {
    let body = node.clone().call("get_rid", &[]).try_to().unwrap_or(Rid::Invalid);
    if spatial.is_flat() {
        PhysicsServer2D::singleton().body_set_force_integration_callback(body, hook);
    } else {
        PhysicsServer3D::singleton().body_set_force_integration_callback(body, hook);
    }
}

impl Takeover {
    pub fn is_frozen(&self) -> bool {
        self.freezing.borrow().is_some()
    }

    /// What the game has made `freeze` or `freeze_mode`, while the node's own are Tandem's.
    #[inline]
    pub fn own_value(&self, name: &str) -> Option<Variant> {
        let freezing = self.freezing.borrow();
        Some(freezing.as_ref()?[FREEZING.iter().position(|own| *own == name)?].clone())
    }

    /// Returns whether the property is one of those.
    pub fn set_own_value(&self, name: &str, value: &Variant) -> bool {
        let (mut freezing, index) =
            (self.freezing.borrow_mut(), FREEZING.iter().position(|own| *own == name));
        freezing.as_mut().zip(index).map(|(own, index)| own[index] = value.clone()).is_some()
    }

    /// The mode that the game has given the node.
    pub fn own_interpolation(&self, node: &Gd<Node>) -> PhysicsInterpolationMode {
        self.interpolation.get().unwrap_or_else(|| node.get_physics_interpolation_mode())
    }

    /// Makes `own` that mode, whatever the node has had since.
    pub fn give_interpolation(&self, node: &Gd<Node>, own: PhysicsInterpolationMode) {
        self.interpolation.update(|kept| kept.and(Some(own)));
        let mode = self.interpolation.get().map_or(own, |_| PhysicsInterpolationMode::OFF);
        node.clone().set_physics_interpolation_mode(mode);
    }

    /// `body` is the same node, if it is a rigid or an animatable body.
    pub fn begin(&self, node: &Gd<Node>, body: Option<&Spatial>, freezes: bool, on_server: bool) {
        let mut node = node.clone();
        if !on_server {
            self.interpolation.set(Some(node.get_physics_interpolation_mode()));
            node.set_physics_interpolation_mode(PhysicsInterpolationMode::OFF);
        }
        let Some(spatial) = body else {
            return;
        };
        if freezes && is_rigid(&node) {
            self.freezing.replace(Some(FREEZING.map(|name| node.get(name))));
            freeze(&node);
        }
        self.syncs_to_physics.set(is_animatable(&node) && node.get("sync_to_physics").booleanize());
        self.is_written_back
            .set(self.syncs_to_physics.get() || (self.is_frozen() && !spatial.is_flat()));

        let is_vehicle = self.is_frozen() && node.is_class("VehicleBody3D");
        if is_vehicle || (on_server && self.is_written_back.get()) {
            let (body, overwritten) = (spatial.clone(), self.overwritten.clone());
            let hook = Callable::from_fn("tandem_before_sync", move |_| {
                if on_server && overwritten.get().is_none() {
                    overwritten.set(Some(body.local()));
                }
                for mut wheel in if is_vehicle { wheels(&body.node()) } else { Vec::new() } {
                    if wheel.get_engine_force() == 0.0 {
                        wheel.set_engine_force(IDLE_FORCE);
                    }
                }
            });
            set_hook(&node, spatial, &hook);
            self.has_hook.set(true);
        }
    }

    pub fn end(&self, node: &Gd<Node>, spatial: Option<&Spatial>) {
        let mut node = node.clone();
        if let Some(mode) = self.interpolation.take() {
            node.set_physics_interpolation_mode(mode);
        }
        if self.has_hook.take()
            && let Some(spatial) = spatial
        {
            self.undo_write_back(spatial);
            set_hook(&node, spatial, &Callable::invalid());
            for mut wheel in
                wheels(&node).into_iter().filter(|it| it.get_engine_force() == IDLE_FORCE)
            {
                wheel.set_engine_force(0.0);
            }
        }
        for (name, value) in
            self.freezing.take().into_iter().flat_map(|own| FREEZING.into_iter().zip(own))
        {
            node.set(name, &value);
        }
        self.is_written_back.set(false);
        self.syncs_to_physics.set(false);
    }

    /// Freezes the body again if a script has thawed it, which then counts as the game's own setting.
    pub fn renew(&self, node: &Gd<Node>) {
        if !self.is_frozen() {
            return;
        }
        for (name, frozen) in FREEZING.into_iter().zip([KINEMATIC.to_variant(), true.to_variant()])
        {
            let value = node.get(name);
            if value != frozen {
                self.set_own_value(name, &value);
                freeze(node);
            }
        }
    }

    /// On the server, at the start of a tick: only a script's move may count as a write.
    pub fn undo_write_back(&self, spatial: &Spatial) {
        if let Some(transform) =
            self.overwritten.take().filter(|it| !it.abs_diff_eq(spatial.local(), 1e-5))
        {
            self.place(spatial, || spatial.clone().set_local(&transform));
        }
    }

    /// Runs `set`, which moves the node, so that both the node and its body get there.
    #[inline]
    pub fn place(&self, spatial: &Spatial, set: impl Fn()) {
        if !self.syncs_to_physics.get() || !spatial.node().is_inside_tree() {
            return set();
        }
        let mut node = spatial.node();
        node.call("set_notify_local_transform", &[false.to_variant()]);
        set();
        let transform = spatial.local();
        node.call("set_notify_local_transform", &[true.to_variant()]);
        // This one reaches the body, and is taken back from the node.
        spatial.clone().set_local(&transform);
        node.call("set_notify_local_transform", &[false.to_variant()]);
        spatial.clone().set_local(&transform);
        node.call("set_notify_local_transform", &[true.to_variant()]);
    }
}

fn freeze(node: &Gd<Node>) {
    let mut node = node.clone();
    node.set("freeze_mode", &KINEMATIC.to_variant());
    node.set("freeze", &true.to_variant());
    // The last physics step left a 2D body's global transform marked as stale. Until that is read,
    // moving the node does not move its collider.
    if node.is_inside_tree() {
        node.call("get_global_transform", &[]);
    }
}

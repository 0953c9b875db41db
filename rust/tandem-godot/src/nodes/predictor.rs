//! `TandemPredictor`.

use std::rc::{Rc, Weak};

use godot::classes::notify::NodeNotification;
use godot::prelude::*;

use crate::engine::optional::{Optional, empty_array, empty_dictionary};
use crate::world::{Predictor, PredictorNode, PredictorSettings, Step, World};

/// Calls its parent's `_tandem_tick(input, delta)` once a tick on the server, and ahead of the
/// server on the owner, who so moves without delay.
///
/// `input` is a copy of the parent's [TandemInput], or else the owner's [method TandemWorld.set_input]
/// bytes. When the server's result differs, the owner takes it and replays the later ticks. That
/// rewinds the transform, a character body's velocity and contacts, and [member properties].
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct TandemPredictor {
    /// All else that `_tandem_tick` changes and depends on, such as ammo and cooldowns. Only the owner
    /// is sent these, unless the [TandemReplica] lists them too.
    #[export]
    pub properties: PackedStringArray,
    /// The nodes under the parent that are seen, such as its mesh and camera. They glide over
    /// corrections and between ticks, while the collider stays exact.
    #[export]
    pub visuals: Array<NodePath>,
    /// Which [TandemInput] `_tandem_tick` is given, if the object has several. If empty, it is the one
    /// whose `class_name` is the type of the function's first parameter. If that leaves a choice, it
    /// is the first, and an error says so. It is read at the first tick.
    #[export]
    #[var(hint = NODE_PATH_VALID_TYPES, hint_string = "TandemInput")]
    pub input_node: NodePath,
    attachment: Option<(Weak<World>, Gd<Node>)>,
    base: Base<Node>,
}

#[godot_dyn]
impl PredictorNode for TandemPredictor {
    fn settings(&self) -> PredictorSettings {
        PredictorSettings {
            properties: self.properties.clone(),
            visuals: self.visuals.clone(),
            input_node: self.input_node.clone(),
        }
    }
}

impl TandemPredictor {
    fn attached(this: &Gd<Self>) -> Option<(Rc<World>, Gd<Node>)> {
        let attached = this
            .bind()
            .attachment
            .as_ref()
            .and_then(|(world, parent)| Some((world.upgrade()?, parent.clone())));
        if attached.is_none() {
            godot_error!("A TandemPredictor works only inside the tree.");
        }
        attached
    }
}

#[godot_api]
impl INode for TandemPredictor {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::ENTER_TREE => {
                let this = self.to_gd();
                if let Some((world, parent)) =
                    super::world_of(&this.clone().upcast()).zip(this.get_parent())
                {
                    self.attachment = Some((Rc::downgrade(&world), parent.clone()));
                    let _reentrant = self.base_mut();
                    let step = Step::Method(this.into_dyn().upcast());
                    world.set_predictor(parent.instance_id(), Some(Predictor::new(parent, step)));
                }
            }
            NodeNotification::EXIT_TREE => {
                if let Some((world, parent)) = self.attachment.take()
                    && let Some(world) = world.upgrade()
                {
                    let _reentrant = self.base_mut();
                    world.set_predictor(parent.instance_id_unchecked(), None);
                }
            }
            _ => {}
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        super::warnings::predictor(&self.to_gd())
    }
}

#[godot_api]
impl TandemPredictor {
    /// [method emit_event] was called. It comes once on every peer that sees the object, and on the
    /// owner at once.
    #[signal]
    fn event(name: GString, args: VarArray);

    /// On the owner: the server did not have an [signal event] that was predicted.
    #[signal]
    fn event_cancelled(name: GString, args: VarArray);

    /// Call it inside `_tandem_tick` for what must happen only once, such as a sound. A replay does
    /// not repeat it. The server's event counts as the same one if its arguments are equal, but for
    /// small differences in real numbers and vectors.
    #[func(gd_self)]
    fn emit_event(
        this: Gd<Self>,
        name: GString,
        #[opt(default = empty_array())] args: Optional<AnyArray>,
    ) {
        if let Some((world, parent)) = Self::attached(&this) {
            world.side().emit_event(&parent, &name.to_string(), &args.0);
        }
    }

    /// Call it inside `_tandem_tick` to spawn a projectile for the same owner, as
    /// [method TandemWorld.spawn] does. The owner has it at once; it becomes the server's object, or is
    /// freed if the server spawns none. A replay returns the same node, or `null` if that is gone.
    ///
    /// Give the projectile a predictor of its own, and it flies on without a hitch.
    #[func(gd_self)]
    fn spawn(
        this: Gd<Self>,
        scene: Option<Gd<PackedScene>>,
        transform: Variant,
        #[opt(default = empty_dictionary())] properties: Optional<AnyDictionary>,
    ) -> Option<Gd<Node>> {
        let (world, parent) = Self::attached(&this)?;
        let Some(scene) = scene.filter(|scene| scene.can_instantiate()) else {
            godot_error!("spawn() needs a scene that can be instantiated.");
            return None;
        };
        world.side().spawn_from_tick(&parent, &scene, transform, properties.0)
    }
}

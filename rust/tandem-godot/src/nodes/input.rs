//! `TandemInput`.

use std::rc::{Rc, Weak};

use godot::classes::notify::NodeNotification;
use godot::prelude::*;

use crate::world::{Controls, InputNode, InputSettings, World};

/// A player's input. Extend it with a script, whose exported variables are packed and sent each tick.
///
/// Define `_gather()` to fill them in. It runs every frame, and like the node's input callbacks only
/// on the owner of the object that this is part of. On the server the variables hold that player's
/// input for the current tick. A [TandemPredictor] passes a quantised copy to `_tandem_tick`.
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct TandemInput {
    /// Variables that are presses. Setting one makes it act in exactly one tick, also when packets
    /// are lost, after which it goes back to its initial value.
    #[export]
    pub events: PackedStringArray,
    /// Variable names with `[min, max, bits]`. The server clamps them to the range.
    #[export]
    pub quantize: VarDictionary,
    /// The other clients that have the object get the variables too, in time with its motion. It is
    /// read when the object enters the tree.
    #[export]
    pub visible_to_others: bool,
    attachment: Option<(Weak<World>, Rc<Controls>)>,
    base: Base<Node>,
}

#[godot_dyn]
impl InputNode for TandemInput {
    fn settings(&self) -> InputSettings {
        InputSettings {
            events: self.events.clone(),
            quantize: self.quantize.clone(),
            visible_to_others: self.visible_to_others,
        }
    }
}

#[godot_api]
impl INode for TandemInput {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::ENTER_TREE => {
                let this = self.to_gd();
                if let Some(world) = super::world_of(&this.clone().upcast()) {
                    let controls = self.attachment.take().map_or_else(
                        || Rc::new(Controls::new(this.into_dyn().upcast())),
                        |(_, known)| known,
                    );
                    world.shared.inputs.add(controls.clone());
                    self.attachment = Some((Rc::downgrade(&world), controls));
                }
            }
            NodeNotification::READY => {
                if let Some((_, controls)) = self.attachment.clone() {
                    let local = self.is_local();
                    let _reentrant = self.base_mut();
                    controls.set_local(local);
                }
            }
            NodeNotification::EXIT_TREE => {
                if let Some((world, controls)) = &self.attachment {
                    controls.present.set(false);
                    if let Some(world) = world.upgrade() {
                        world.shared.inputs.remove(controls);
                    }
                }
            }
            _ => {}
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        super::warnings::input(&self.to_gd())
    }
}

#[godot_api]
impl TandemInput {
    /// Whether this peer owns the object, and so gathers its input. On the server that is so for
    /// objects of owner 1, such as bots.
    #[func]
    fn is_local(&self) -> bool {
        self.attachment.as_ref().is_some_and(|(world, controls)| {
            controls.present.get()
                && world.upgrade().is_some_and(|it| it.shared.inputs.is_local(&controls.node))
        })
    }
}

//! `TandemInput`.

use std::rc::{Rc, Weak};

use godot::classes::notify::NodeNotification;
use godot::prelude::*;

use crate::world::{Controls, World};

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

#[godot_api]
impl INode for TandemInput {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::ENTER_TREE => {
                let this = self.to_gd();
                if let Some(world) = super::world_of(&this.clone().upcast()) {
                    let controls = self
                        .attachment
                        .take()
                        .map_or_else(|| Rc::new(Controls::new(this)), |(_, known)| known);
                    world.add_controls(controls.clone());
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
                    world.upgrade().inspect(|world| world.remove_controls(controls));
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
        let world = self
            .attachment
            .as_ref()
            .and_then(|(world, controls)| world.upgrade().filter(|_| controls.present.get()));
        world.is_some_and(|world| world.is_local(&self.to_gd().upcast()))
    }
}

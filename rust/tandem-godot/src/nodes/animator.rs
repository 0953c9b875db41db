//! `TandemAnimator`.

use std::rc::{Rc, Weak};

use godot::classes::notify::NodeNotification;
use godot::prelude::*;

use crate::world::{Animator, AnimatorNode, World};

/// Keeps an [AnimationPlayer] or an [AnimationTree] the same on every peer, late joiners too. It
/// goes beside a [TandemReplica].
///
/// Play animations, set parameters, travel and fire one-shots as usual, on the peer that simulates
/// the object. Nothing is sent while an animation just plays.
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct TandemAnimator {
    /// The [AnimationPlayer] or [AnimationTree]. If a tree drives the player, name the tree.
    #[export]
    #[var(hint = NODE_PATH_VALID_TYPES, hint_string = "AnimationPlayer,AnimationTree")]
    pub animation: NodePath,
    animator: Rc<Animator>,
    world: Weak<World>,
    base: Base<Node>,
}

#[godot_dyn]
impl AnimatorNode for TandemAnimator {
    fn animation(&self) -> NodePath {
        self.animation.clone()
    }

    fn animator(&self) -> Rc<Animator> {
        self.animator.clone()
    }
}

#[godot_api]
impl INode for TandemAnimator {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::ENTER_TREE {
            let this = self.to_gd();
            if let Some(world) = super::world_of(&this.clone().upcast()) {
                world.shared.animators.add(this.into_dyn().upcast());
                self.world = Rc::downgrade(&world);
            }
        } else if what == NodeNotification::EXIT_TREE
            && let Some(world) = std::mem::take(&mut self.world).upgrade()
        {
            world.shared.animators.remove(self.base().instance_id());
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        super::warnings::animator(&self.to_gd())
    }
}

//! Reads and restores the motion of a `Control`. Its position is its offset from its anchors.

use glam::{Quat, Vec3};
use godot::classes::Control;
use godot::prelude::*;
use tandem_core::prediction::Motion;
use tandem_core::state::Pose;

use crate::engine::placement::{Parts, Placement};

const WHOLE: Parts = Parts { position: true, rotation: true, scale: true };

pub fn read(control: &Gd<Control>, motion: &mut Motion) {
    let (pose, _) = Placement::Control(control.clone()).read(WHOLE);
    (motion.position, motion.scale) = (pose.position, pose.scale);
    motion.angles = Vec3::Z * control.get_rotation();
}

pub fn restore(control: &Gd<Control>, motion: &Motion) {
    // A pose would wrap the angle, and round it.
    control.clone().set_rotation(motion.angles.z);
    let pose = Pose { position: motion.position, rotation: Quat::IDENTITY, scale: motion.scale };
    Placement::Control(control.clone()).write(
        &pose,
        None,
        Parts { rotation: false, ..WHOLE },
        true,
    );
}

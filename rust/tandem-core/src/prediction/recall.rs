//! Repeats what a tick did without running it, for a replay in which it would be misinformed.

use super::Motion;

/// In units, and in units a second: within these of its old path, an object meets what it met then.
const NEAR: (f32, f32) = (250.0, 1000.0);

/// The value that a tick has left alone keeps its correction.
fn merged<T: PartialEq + Clone>(now: &T, from: &T, to: &T) -> T {
    if from == to { now.clone() } else { to.clone() }
}

impl Motion {
    /// Whether a correction has left the object on its `old` path. `unit` is too small to see.
    pub fn is_on_path(&self, old: &Self, unit: f32) -> bool {
        let velocity = |motion: &Self| motion.rigid.map_or(motion.velocity, |it| it.velocity);
        self.distance(old) <= NEAR.0 * unit
            && velocity(self).distance(velocity(old)) <= NEAR.1 * unit
            && self.attachments == old.attachments
    }

    /// This state after a tick that had led `from` one nearly like it `to` another.
    pub fn recall(&self, from: &Self, to: &Self) -> Self {
        let shape = |motion: &Self| (motion.angles, motion.scale, motion.basis);
        let (angles, scale, basis) = merged(&shape(self), &shape(from), &shape(to));
        let values = self.values.iter().zip(&from.values).zip(&to.values);
        Self {
            position: to.position + (self.position - from.position),
            velocity: to.velocity + (self.velocity - from.velocity),
            angles,
            scale,
            basis,
            values: values.map(|((now, from), to)| merged(now, from, to)).collect(),
            ..to.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;

    fn at(x: f32, values: [u8; 2]) -> Motion {
        let values = values.map(|value| [value][..].into()).into();
        Motion { position: Vec3::X * x, values, ..Motion::default() }
    }

    #[test]
    fn a_recalled_tick_does_the_same_again_and_keeps_the_correction() {
        let (from, to, corrected) = (at(1.0, [9, 0]), at(2.0, [9, 1]), at(1.125, [5, 0]));
        assert!(corrected.is_on_path(&from, 0.001) && !to.is_on_path(&from, 0.001));
        assert_eq!(corrected.recall(&from, &to), at(2.125, [5, 1]));
    }
}

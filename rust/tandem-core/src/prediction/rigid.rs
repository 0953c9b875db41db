//! The state of a rigid body between two physics steps, when no force is pending.

use glam::{Quat, Vec3, Vec4};

use super::motion::{read_vector, write_vector};
use crate::wire::{BitReader, BitWriter, DecodeError};

/// No physics engine is given a number beyond this.
const LARGEST: f32 = 1e9;

/// A 2D body lies in the plane z = 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rigid {
    /// These two are in the parent, and the velocities in the world.
    pub position: Vec3,
    pub rotation: Quat,
    pub velocity: Vec3,
    pub spin: Vec3,
    /// The two velocities as a script reads them, where that differs. A vehicle's node is given them
    /// before its wheels act.
    pub shown: Option<[Vec3; 2]>,
    pub is_asleep: bool,
    pub is_frozen: bool,
}

/// How finely a rigid body is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Exact,
    /// To a quarter of a millimetre, in half the bytes.
    Metres,
    /// To 1/128 of a pixel.
    Pixels,
}

/// A step, and the Exp-Golomb order of the usual count of steps.
type Grid = (f32, u32);

impl Precision {
    /// For a position, a velocity, a rotation's parts and a spin.
    fn grids(self) -> [Option<Grid>; 4] {
        let length = match self {
            Self::Exact => return [None; 4],
            Self::Metres => 1.0 / 4096.0,
            Self::Pixels => 1.0 / 128.0,
        };
        [(length, 16), (4.0 * length, 10), (1.0 / 32768.0, 14), (1.0 / 1024.0, 8)].map(Some)
    }
}

fn write(vector: Vec3, grid: Option<Grid>, out: &mut BitWriter) {
    let Some((step, order)) = grid else {
        return write_vector(vector, out);
    };
    for count in (vector / step).round().as_ivec3().to_array() {
        if out.flag(count != 0) {
            out.signed(count, order);
        }
    }
}

fn read(grid: Option<Grid>, reader: &mut BitReader) -> Result<Vec3, DecodeError> {
    let vector = match grid {
        None => read_vector(reader)?,
        Some((step, order)) => {
            let mut part = || {
                let count = if reader.flag()? { reader.signed(order)? } else { 0 };
                Ok::<_, DecodeError>(count as f32 * step)
            };
            Vec3::new(part()?, part()?, part()?)
        }
    };
    if vector.abs().max_element() > LARGEST {
        return Err(DecodeError::Malformed("a body is too far or too fast"));
    }
    Ok(vector)
}

impl Rigid {
    pub(super) fn write(&self, precision: Precision, out: &mut BitWriter) {
        if out.flag(precision != Precision::Exact) {
            out.flag(precision == Precision::Pixels);
        }
        let [length, speed, part, turn] = precision.grids();
        write(self.position, length, out);
        write(self.rotation.xyz(), part, out);
        write(Vec3::X * self.rotation.w, part, out);
        let mut velocities = |[velocity, spin]: [Vec3; 2], is_last: bool| {
            write(velocity, speed, out);
            write(spin, turn, out);
            if !is_last {
                out.flag(self.shown.is_some());
            }
        };
        velocities([self.velocity, self.spin], false);
        if let Some(shown) = self.shown {
            velocities(shown, true);
        }
        out.flag(self.is_asleep);
        out.flag(self.is_frozen);
    }

    pub(super) fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        let precision = match reader.flag()? {
            false => Precision::Exact,
            true if reader.flag()? => Precision::Pixels,
            true => Precision::Metres,
        };
        let [length, speed, part, turn] = precision.grids();
        let position = read(length, reader)?;
        let parts: Vec4 = read(part, reader)?.extend(read(part, reader)?.x);
        if (parts.length() - 1.0).abs() > 0.01 {
            return Err(DecodeError::Malformed("a rotation is not one"));
        }
        let is_exact = precision == Precision::Exact;
        let rotation = Quat::from_vec4(if is_exact { parts } else { parts.normalize() });
        let (velocity, spin) = (read(speed, reader)?, read(turn, reader)?);
        let shown = match reader.flag()? {
            true => Some([read(speed, reader)?, read(turn, reader)?]),
            false => None,
        };
        let (is_asleep, is_frozen) = (reader.flag()?, reader.flag()?);
        Ok(Self { position, rotation, velocity, spin, shown, is_asleep, is_frozen })
    }

    /// The first part that differs by more than `slack` times what rounding can explain. `unit` is a
    /// length too small to see. Sleep is left out, since each peer has its own timer for it.
    pub fn mismatch(&self, other: &Self, unit: f32, slack: f32) -> Option<&'static str> {
        let far = |a: Vec3, b: Vec3, tolerance: f32| {
            !a.abs_diff_eq(b, slack * tolerance + 2e-7 * a.abs().max_element())
        };
        let turn = 2.0 * (self.rotation.inverse() * other.rotation).xyz().length();
        [
            (self.is_frozen != other.is_frozen, "freeze"),
            (far(self.position, other.position, unit), "position"),
            (turn > slack * 2e-3, "rotation"),
            (far(self.velocity, other.velocity, 10.0 * unit), "linear_velocity"),
            (far(self.spin, other.spin, 0.02), "angular_velocity"),
        ]
        .into_iter()
        .find_map(|(differs, name)| differs.then_some(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::Motion;

    fn tumbling() -> Motion {
        let rigid = Rigid {
            position: Vec3::new(31.7, 0.43, -12.9),
            rotation: Quat::from_scaled_axis(Vec3::new(0.3, 2.9, -0.2)),
            velocity: Vec3::new(7.1, -0.3, 2.2),
            spin: Vec3::new(0.1, 1.3, 0.0),
            ..Rigid::default()
        };
        Motion { rigid: Some(rigid), ..Motion::default() }
    }

    #[test]
    fn the_owner_gets_a_body_exactly_and_damage_is_refused() {
        let mut motion = tumbling();
        motion.rigid.as_mut().unwrap().shown = Some([Vec3::X, Vec3::Y * 0.3]);
        let bytes = motion.encode();
        assert_eq!(Motion::decode(&bytes), Ok(motion));
        assert!((0..bytes.len()).all(|length| Motion::decode(&bytes[..length]).is_err()));
    }

    #[test]
    fn others_get_it_smaller_and_never_so_coarse_as_to_need_a_replay() {
        for (precision, unit) in [(Precision::Metres, 0.001), (Precision::Pixels, 1.0 / 32.0)] {
            let bytes = tumbling().encode_as(precision);
            assert!(bytes.len() <= 30, "{} bytes", bytes.len());
            let coarse = Motion::decode(&bytes).unwrap().rigid.unwrap();
            assert_eq!(coarse.mismatch(&tumbling().rigid.unwrap(), unit, 0.25), None);
        }
    }

    #[test]
    fn a_state_that_would_break_the_physics_is_refused() {
        let rigid = tumbling().rigid.unwrap();
        let flat = Rigid { rotation: Quat::from_vec4(Vec4::ZERO), ..rigid };
        for rigid in [flat, Rigid { velocity: Vec3::X * 1e30, ..rigid }] {
            assert!(Motion::decode(&Motion { rigid: Some(rigid), ..tumbling() }.encode()).is_err());
        }
    }
}

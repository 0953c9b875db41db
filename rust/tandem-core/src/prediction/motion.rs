//! The state that is predicted. An owner that has got it wrong is sent it exactly, so quantisation
//! never causes a correction.

use crc::Crc;
use glam::{Affine3A, EulerRot, Quat, Vec3};

use super::Attachments;
use super::{Precision, Rigid};
use crate::state::{Pose, Value};
use crate::wire::{BitReader, BitWriter, DecodeError};
use crate::{NetId, Tick};

/// What a character body touches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Contacts {
    pub floor: bool,
    pub ceiling: bool,
    /// Its normal.
    pub wall: Option<Vec3>,
    /// It has a floor and a wall, and the engine will carry it along with the wall.
    pub leans: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Motion {
    /// In the parent.
    pub position: Vec3,
    /// A node keeps either its Euler angles and scale or its basis, and derives the other with
    /// rounding. Collisions amplify even that, so all three are kept.
    pub angles: Vec3,
    pub scale: Vec3,
    pub basis: [Vec3; 3],
    pub velocity: Vec3,
    pub contacts: Contacts,
    /// Where, in the same parent, the moving platform was that it last stood on.
    pub ground: Option<Affine3A>,
    pub values: Vec<Value>,
    /// A rigid body has this in place of all but the values.
    pub rigid: Option<Rigid>,
    pub attachments: Attachments,
    /// How fast its time runs, unless that is as usual. 0 while it is paused.
    pub pace: Option<f32>,
}

pub(super) fn write_vector(vector: Vec3, out: &mut BitWriter) {
    for part in vector.to_array() {
        if out.flag(part != 0.0) && out.flag(part != 1.0) {
            out.bits(part.to_bits().into(), 32);
        }
    }
}

pub(super) fn read_vector(reader: &mut BitReader) -> Result<Vec3, DecodeError> {
    let mut part = || match reader.flag()? {
        true if reader.flag()? => Ok::<_, DecodeError>(f32::from_bits(reader.bits(32)? as u32)),
        nonzero => Ok(f32::from(u8::from(nonzero))),
    };
    Some(Vec3::new(part()?, part()?, part()?))
        .filter(|vector| vector.is_finite())
        .ok_or(DecodeError::Malformed("a number is not finite"))
}

fn write_optional(vector: Option<Vec3>, out: &mut BitWriter) {
    out.flag(vector.is_some());
    if let Some(vector) = vector {
        write_vector(vector, out);
    }
}

fn read_optional(reader: &mut BitReader) -> Result<Option<Vec3>, DecodeError> {
    reader.flag()?.then(|| read_vector(reader)).transpose()
}

impl Motion {
    /// What its owner is sent in place of a state that comes with the group. It decodes to none.
    pub const IN_GROUP: &[u8] = &[0];

    /// What it is sent if its digest was right.
    pub const AS_CLAIMED: &[u8] = &[2];

    /// Equal for two states of an object and a tick that have no [`Motion::mismatch`] at a tenth of
    /// `unit`, but for those on two sides of a rounding. Different for nearly all others.
    pub fn digest(&self, tick: Tick, id: NetId, unit: f32) -> u16 {
        const CRC: Crc<u16> = Crc::<u16>::new(&crc::CRC_16_IBM_3740);
        let rounded = Self {
            position: (self.position / (unit / 10.0)).round(),
            angles: (self.angles / 2.5e-4).round(),
            scale: (self.scale / 1e-3).round(),
            basis: Default::default(),
            velocity: (self.velocity / unit).round(),
            contacts: Contacts { floor: self.contacts.floor, ..Contacts::default() },
            ..self.clone()
        };
        let mut digest = CRC.digest();
        [tick, id.index].iter().for_each(|number| digest.update(&number.to_le_bytes()));
        digest.update(&rounded.encode());
        digest.finalize()
    }

    pub fn encode(&self) -> Vec<u8> {
        self.encode_as(Precision::Exact)
    }

    /// Only a rigid body is ever sent coarsely.
    pub fn encode_as(&self, precision: Precision) -> Vec<u8> {
        let mut out = BitWriter::default();
        out.flag(self.rigid.is_some());
        match &self.rigid {
            Some(rigid) => rigid.write(precision, &mut out),
            None => self.write_node(&mut out),
        }
        out.number(self.values.len() as u32, 0);
        self.values.iter().for_each(|value| out.bytes(value));
        self.attachments.write(&mut out);
        if let Some(pace) = self.pace {
            if self.attachments == Attachments::default() {
                out.flag(false);
            }
            out.flag(true);
            out.bits(pace.to_bits().into(), 32);
        }
        out.to_bytes()
    }

    fn write_node(&self, out: &mut BitWriter) {
        [self.position, self.angles, self.velocity, self.scale]
            .into_iter()
            .chain(self.basis)
            .for_each(|vector| write_vector(vector, out));
        out.flag(self.contacts.floor);
        out.flag(self.contacts.ceiling);
        let ground = self.ground.as_ref().map(Pose::from_affine);
        write_optional(self.contacts.wall, out);
        if self.contacts.floor && self.contacts.wall.is_some() {
            out.flag(self.contacts.leans);
        }
        write_optional(ground.map(|ground| ground.position), out);
        if let Some(ground) = ground {
            write_vector(ground.rotation.to_scaled_axis(), out);
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let reader = &mut BitReader::new(bytes);
        let motion = match reader.flag()? {
            true => Self { rigid: Some(Rigid::read(reader)?), ..Self::default() },
            false => Self::read_node(reader)?,
        };
        let value = |reader: &mut BitReader| {
            let mut bytes = Vec::new();
            reader.bytes(&mut bytes).map(|()| bytes.into())
        };
        let values = (0..reader.number(0)?).map(|_| value(reader)).collect::<Result<_, _>>()?;
        let has_more = reader.finish().is_err();
        let attachments = Attachments::read(reader)?;
        let has_pace = reader.finish().is_err() && reader.flag()?;
        if has_more && !has_pace && attachments == Attachments::default() {
            return Err(DecodeError::Malformed("a motion has bits to spare"));
        }
        let pace = has_pace.then(|| reader.bits(32)).transpose()?;
        let pace = pace.map(|bits| f32::from_bits(bits as u32));
        if pace.is_some_and(|pace| !(0.0..f32::INFINITY).contains(&pace)) {
            return Err(DecodeError::Malformed("a pace is negative or not finite"));
        }
        reader.finish()?;
        Ok(Self { values, attachments, pace, ..motion })
    }

    fn read_node(reader: &mut BitReader) -> Result<Self, DecodeError> {
        let (position, angles, velocity) =
            (read_vector(reader)?, read_vector(reader)?, read_vector(reader)?);
        let scale = read_vector(reader)?;
        let basis = [read_vector(reader)?, read_vector(reader)?, read_vector(reader)?];
        let (floor, ceiling, wall) = (reader.flag()?, reader.flag()?, read_optional(reader)?);
        let leans = floor && wall.is_some() && reader.flag()?;
        let contacts = Contacts { floor, ceiling, wall, leans };
        let ground = match read_optional(reader)? {
            Some(position) => Some(Affine3A::from_rotation_translation(
                Quat::from_scaled_axis(read_vector(reader)?),
                position,
            )),
            None => None,
        };
        Ok(Self {
            position,
            angles,
            scale,
            basis,
            velocity,
            contacts,
            ground: ground.filter(Affine3A::is_finite),
            ..Self::default()
        })
    }

    /// Between the two positions.
    pub fn distance(&self, other: &Self) -> f32 {
        let position = |motion: &Self| motion.rigid.map_or(motion.position, |it| it.position);
        position(self).distance(position(other))
    }

    /// Moves the server's state onto the platform as the client had it in that tick. A client draws
    /// a replicated platform in the past, so only the place on the platform can agree.
    ///
    /// Platforms further apart than `reach` are taken to be different ones.
    pub fn rebase(&mut self, ground: Option<Affine3A>, reach: f32) {
        let same = self
            .ground
            .zip(ground)
            .filter(|(theirs, ours)| theirs.translation.distance(ours.translation) <= reach);
        if let Some((theirs, ours)) = same {
            let moved = (ours * theirs.inverse()).transform_point3(self.position);
            self.position = if moved.is_finite() { moved } else { self.position };
        }
        self.ground = same.map(|(_, ours)| ours);
    }

    /// Whether a [`Motion::mismatch`] is only the engine's own. Its collision solver leaves a body
    /// anywhere within the safe margin, by the order in which it happens to meet the contacts.
    pub fn is_within_margin(&self, other: &Self, unit: f32) -> bool {
        self.mismatch(other, 10.0 * unit).is_none()
    }

    /// The first part that differs by more than rounding can explain. `unit` is a length too
    /// small to see.
    pub fn mismatch(&self, other: &Self, unit: f32) -> Option<&'static str> {
        let far = |a: Vec3, b: Vec3, tolerance: f32| {
            !a.abs_diff_eq(b, tolerance + 2e-7 * a.abs().max_element())
        };
        let rotation = |angles: Vec3| Quat::from_euler(EulerRot::YXZ, angles.y, angles.x, angles.z);
        let turned =
            (rotation(self.angles).inverse() * rotation(other.angles)).xyz().length() > 5e-4;
        [
            (far(self.position, other.position, unit), "position"),
            (turned, "rotation"),
            (far(self.scale, other.scale, 1e-3), "scale"),
            (far(self.velocity, other.velocity, 10.0 * unit), "velocity"),
            (self.contacts.floor != other.contacts.floor, "is_on_floor"),
        ]
        .into_iter()
        .find_map(|(differs, name)| differs.then_some(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_comes_back_exactly_and_damage_is_refused() {
        let motion = Motion {
            position: Vec3::new(0.1, 0.0, -1e5),
            angles: Vec3::Y * 0.3,
            basis: [Vec3::X, Vec3::Y * 0.999, Vec3::NEG_Z],
            velocity: Vec3::X / 3.0,
            contacts: Contacts { floor: true, ceiling: false, wall: Some(Vec3::Z), leans: true },
            ground: Some(Affine3A::from_translation(Vec3::ONE)),
            values: vec![[1, 2][..].into(), Value::new()],
            ..Motion::default()
        };
        let bytes = motion.encode();
        assert_eq!(Motion::decode(&bytes), Ok(motion));
        assert!((0..bytes.len()).all(|length| Motion::decode(&bytes[..length]).is_err()));
    }

    #[test]
    fn a_pace_comes_back_unless_no_clock_could_have_it() {
        let paced = |pace| Motion { pace: Some(pace), ..Motion::default() };
        for pace in [0.0, 0.25, 3.0] {
            assert_eq!(Motion::decode(&paced(pace).encode()), Ok(paced(pace)));
        }
        for pace in [-1.0, f32::NAN, f32::INFINITY] {
            assert!(Motion::decode(&paced(pace).encode()).is_err());
        }
    }

    #[test]
    fn riders_agree_wherever_each_side_has_the_platform() {
        let on = |x: f32| Motion {
            position: Vec3::new(x + 0.5, 1.0, 0.0),
            ground: Some(Affine3A::from_translation(Vec3::X * x)),
            ..Motion::default()
        };
        let (mut server, client) = (on(3.0), on(2.2));
        assert_eq!(server.mismatch(&client, 0.001), Some("position"));
        server.rebase(client.ground, 5.0);
        assert_eq!(server.mismatch(&client, 0.001), None);
    }
}

//! Positions, rotations and scales, to lanes and back. A 2D pose lies in the plane z = 0.

use glam::{Affine3A, DVec3, Quat, Vec3, Vec4};

use super::{Coding, LaneField, Layout, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub position: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
}

impl Pose {
    pub const IDENTITY: Self =
        Self { position: Vec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE };

    /// A mirrored transform has a negative scale along all three axes, as in Godot.
    #[inline]
    pub fn scale_of(transform: &Affine3A) -> Vec3 {
        let basis = transform.matrix3;
        Vec3::new(basis.x_axis.length(), basis.y_axis.length(), basis.z_axis.length())
            * 1f32.copysign(basis.determinant())
    }

    /// A transform that is flattened to nothing along an axis gets no rotation.
    #[inline]
    pub fn from_affine(transform: &Affine3A) -> Self {
        let (basis, scale) = (transform.matrix3, Self::scale_of(transform));
        let shrink = scale.recip();
        let [x, y, z] = [basis.x_axis * shrink.x, basis.y_axis * shrink.y, basis.z_axis * shrink.z];
        // Each row is the quaternion times four times one of its parts. That of the largest part
        // is the most exact, and a table picks it without a branch.
        let squares =
            1.0 + Vec4::new(x.x - y.y - z.z, y.y - x.x - z.z, z.z - x.x - y.y, x.x + y.y + z.z);
        let rows = [
            [squares.x, x.y + y.x, x.z + z.x, y.z - z.y],
            [x.y + y.x, squares.y, y.z + z.y, z.x - x.z],
            [x.z + z.x, y.z + z.y, squares.z, x.y - y.x],
            [y.z - z.y, z.x - x.z, x.y - y.x, squares.w],
        ];
        let rotation = Quat::from_array(rows[largest(squares)]).normalize();
        let rotation = if rotation.is_finite() { rotation } else { Quat::IDENTITY };
        Self { position: transform.translation.into(), rotation, scale }
    }

    pub fn to_affine(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }

    pub fn is_finite(&self) -> bool {
        self.position.is_finite() && self.rotation.is_finite() && self.scale.is_finite()
    }

    /// The rotation of a 2D pose, in radians from -π to π.
    pub fn angle(&self) -> f32 {
        let rotation = self.rotation * 1f32.copysign(self.rotation.w);
        2.0 * rotation.z.atan2(rotation.w)
    }

    /// A `weight` over 1 extrapolates.
    pub fn lerp(&self, to: &Self, weight: f32) -> Self {
        if weight == 0.0 || self == to {
            return *self;
        }
        Self {
            position: self.position + (to.position - self.position) * weight,
            rotation: self.rotation.slerp(to.rotation, weight).normalize(),
            scale: self.scale + (to.scale - self.scale) * weight,
        }
    }
}

impl LaneField {
    /// Fills this field's lanes, if it is a part of the pose.
    #[inline]
    pub fn write_pose(&self, pose: &Pose, lanes: &mut [i32]) {
        match (&self.source, self.coding) {
            (Source::Position, _) => self.write_vector(pose.position, lanes),
            (Source::Scale, _) => self.write_vector(pose.scale, lanes),
            (Source::Rotation, Coding::Quaternion) => write_quaternion(pose.rotation, lanes),
            (Source::Rotation, coding) => lanes[0] = coding.quantize(pose.angle().into()),
            _ => {}
        }
    }

    #[inline]
    pub fn write_vector(&self, vector: Vec3, lanes: &mut [i32]) {
        for (lane, value) in lanes.iter_mut().zip(vector.to_array()) {
            *lane = self.coding.quantize(value.into());
        }
    }

    /// Components that have no lane are taken from `rest`.
    #[inline]
    pub fn read_vector(&self, lanes: &[i32], rest: Vec3) -> Vec3 {
        let mut vector = rest.as_dvec3().to_array();
        for (value, &lane) in vector.iter_mut().zip(lanes) {
            *value = self.coding.restore(lane);
        }
        DVec3::from_array(vector).as_vec3()
    }
}

/// The place of the first of the largest parts; 3 if none compares.
#[inline]
fn largest(parts: Vec4) -> usize {
    (parts.cmpeq(Vec4::splat(parts.max_element())).bitmask() | 8).trailing_zeros() as usize
}

#[inline]
fn write_quaternion(rotation: Quat, lanes: &mut [i32]) {
    let parts = rotation.to_array();
    let largest = largest(Vec4::from(rotation).abs());
    let sign = 1f32.copysign(parts[largest]);
    lanes[0] = largest as i32;
    for other in 1..4 {
        lanes[other] = Coding::Quaternion.quantize((parts[(largest + other) % 4] * sign).into());
    }
}

/// Gives a unit quaternion whatever the lanes hold.
fn read_quaternion(lanes: &[i32]) -> Quat {
    let largest = (lanes[0] & 3) as usize;
    let mut parts = [0.0; 4];
    for other in 1..4 {
        parts[(largest + other) % 4] = Coding::Quaternion.restore(lanes[other]) as f32;
    }
    parts[largest] = (1.0 - Vec4::from_array(parts).length_squared()).max(0.0).sqrt();
    Quat::from_array(parts).normalize()
}

impl Layout {
    /// The pose in `lanes`; parts that are not replicated are taken from `rest`.
    pub fn read_pose(&self, lanes: &[i32], rest: &Pose) -> Pose {
        let mut pose = *rest;
        for (field, range) in self.lane_ranges() {
            let lanes = &lanes[range];
            match (&field.source, field.coding) {
                (Source::Position, _) => pose.position = field.read_vector(lanes, Vec3::ZERO),
                (Source::Scale, _) => pose.scale = field.read_vector(lanes, Vec3::ONE),
                (Source::Rotation, Coding::Quaternion) => pose.rotation = read_quaternion(lanes),
                (Source::Rotation, coding) => {
                    pose.rotation = Quat::from_rotation_z(coding.restore(lanes[0]) as f32)
                }
                _ => {}
            }
        }
        pose
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_rotation_comes_back_within_a_tenth_of_a_degree() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let rotation = Quat::from_array([(); 4].map(|()| random.f32() - 0.5)).normalize();
            let mut lanes = [0; 4];
            write_quaternion(rotation, &mut lanes);
            let error =
                (read_quaternion(&lanes).as_dquat() * rotation.as_dquat().inverse()).xyz().length();
            assert!((2.0 * error).to_degrees() < 0.1);
        }
    }

    #[test]
    fn a_transform_gives_back_its_pose_and_a_flat_one_no_rotation() {
        let mut random = fastrand::Rng::with_seed(2);
        for round in 0..10_000 {
            let rotation = Quat::from_array([(); 4].map(|()| random.f32() - 0.5)).normalize();
            let size = Vec3::from_array([(); 3].map(|()| 0.1 + 9.0 * random.f32()));
            let scale = if round % 2 == 0 { size } else { -size };
            let found = Pose::from_affine(&Pose { position: size, rotation, scale }.to_affine());
            assert!(found.rotation.dot(rotation).abs() > 1.0 - 1e-6);
            assert!(found.scale.abs_diff_eq(scale, 1e-4) && found.position == size);
        }
        for scale in [Vec3::ZERO, Vec3::new(1.0, 0.0, 1.0)] {
            let flat = Pose { scale, rotation: Quat::from_rotation_x(1.0), ..Pose::IDENTITY };
            assert_eq!(Pose::from_affine(&flat.to_affine()).rotation, Quat::IDENTITY);
        }
    }

    #[test]
    fn hostile_lanes_still_give_a_rotation() {
        assert!(read_quaternion(&[-7, i32::MAX, i32::MIN, 5]).is_normalized());
    }
}

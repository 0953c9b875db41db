//! Positions, rotations and scales, to lanes and back. A 2D pose lies in the plane z = 0.

use glam::{Affine3A, BVec3, BVec4A, DVec3, Mat3A, Quat, Vec3, Vec3A, Vec4, Vec4Swizzles};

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
    #[inline(always)]
    pub fn scale_of(transform: &Affine3A) -> Vec3 {
        let basis = transform.matrix3;
        Vec3::new(basis.x_axis.length(), basis.y_axis.length(), basis.z_axis.length())
            * 1f32.copysign(basis.determinant())
    }

    /// A transform that is flattened to nothing along an axis gets no rotation.
    #[inline(always)]
    pub fn from_affine(transform: &Affine3A) -> Self {
        Self::with_shear(transform, Self::scale_of(transform)).0
    }

    /// Splits a transform that has this scale. If its axes are not square, it also gives how far
    /// y leans toward x, and z toward x and y.
    #[inline(always)]
    pub fn with_shear(transform: &Affine3A, scale: Vec3) -> (Self, Option<[f32; 3]>) {
        let (basis, shrink) = (transform.matrix3, scale.recip());
        let [x, mut y, mut z] =
            [basis.x_axis * shrink.x, basis.y_axis * shrink.y, basis.z_axis * shrink.z];
        let mut shear = None;
        if Vec3A::new(x.dot(y), x.dot(z), y.dot(z)).abs().cmpgt(Vec3A::splat(2e-4)).any() {
            let upright = y.reject_from_normalized(x).normalize();
            // Rounded, so that turning the object does not change it.
            let leans = (Vec3::new(x.dot(y), x.dot(z), upright.dot(z)) * 65536.0).round() / 65536.0;
            shear = leans.is_finite().then(|| leans.to_array());
            (y, z) = (upright, x.cross(upright));
        }
        // Each row is the quaternion times four times one of its parts. That of the largest part
        // is the most exact, and is picked without a branch.
        let squares =
            1.0 + Vec4::new(x.x - y.y - z.z, y.y - x.x - z.z, z.z - x.x - y.y, x.x + y.y + z.z);
        let (xy, xz, yz) = (x.y + y.x, x.z + z.x, y.z + z.y);
        let (wx, wy, wz) = (y.z - z.y, z.x - x.z, x.y - y.x);
        let most = Vec4::splat(squares.max_element());
        let row = Vec4::new(wx, wy, wz, squares.w);
        let row = Vec4::select(squares.zzzz().cmpeq(most), Vec4::new(xz, yz, squares.z, wz), row);
        let row = Vec4::select(squares.yyyy().cmpeq(most), Vec4::new(xy, squares.y, yz, wy), row);
        let row = Vec4::select(squares.xxxx().cmpeq(most), Vec4::new(squares.x, xy, xz, wx), row);
        let rotation = Quat::from_vec4(row).normalize();
        let rotation = if rotation.is_finite() { rotation } else { Quat::IDENTITY };
        (Self { position: transform.translation.into(), rotation, scale }, shear)
    }

    /// The pose of a transform that is finite and not sheared.
    pub fn of_plain(transform: &Affine3A) -> Option<Self> {
        let (pose, shear) = Self::with_shear(transform, Self::scale_of(transform));
        (pose.is_finite() && shear.is_none()).then_some(pose)
    }

    #[inline(always)]
    pub fn to_affine(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }

    /// The reverse of [`Pose::with_shear`].
    #[inline(always)]
    pub fn to_sheared(&self, shear: Option<[f32; 3]>) -> Affine3A {
        match shear {
            Some(leans) => self.to_leaning(leans),
            None => self.to_affine(),
        }
    }

    #[cold]
    fn to_leaning(self, [a, b, c]: [f32; 3]) -> Affine3A {
        // A lean that was rounded to 1 must not flatten it.
        let rest = |squares: f32| (1.0 - squares).max(1e-6).sqrt();
        let (y, z) = (Vec3A::new(a, rest(a * a), 0.0), Vec3A::new(b, c, rest(b * b + c * c)));
        let matrix3 = Mat3A::from_quat(self.rotation)
            * Mat3A::from_cols(Vec3A::X, y, z)
            * Mat3A::from_diagonal(self.scale);
        Affine3A { matrix3, translation: self.position.into() }
    }

    pub(super) fn magnified(self, factor: f32) -> Self {
        Self { position: self.position * factor, scale: self.scale * factor, ..self }
    }

    /// The axes along which it is mirrored.
    #[inline(always)]
    pub fn mirror(&self) -> BVec3 {
        self.scale.cmplt(Vec3::ZERO)
    }

    pub fn is_finite(&self) -> bool {
        self.position.is_finite() && self.rotation.is_finite() && self.scale.is_finite()
    }

    /// The rotation of a 2D pose, in radians from -π to π.
    pub fn angle(&self) -> f32 {
        let rotation = self.rotation * 1f32.copysign(self.rotation.w);
        2.0 * rotation.z.atan2(rotation.w)
    }

    /// A `weight` over 1 extrapolates all but the scale, which a shrink would take through zero.
    #[inline(always)]
    pub fn lerp(&self, to: &Self, weight: f32) -> Self {
        if weight == 0.0 || self == to {
            return *self;
        }
        let position = self.position + (to.position - self.position) * weight;
        // Half-way through a flip it would be squashed, or on its side.
        if self.mirror() != to.mirror() {
            return Self { position, ..*if weight < 1.0 { self } else { to } };
        }
        Self {
            position,
            rotation: turn(self.rotation, to.rotation, weight),
            scale: if weight < 1.0 {
                self.scale + (to.scale - self.scale) * weight
            } else {
                to.scale
            },
        }
    }
}

/// Over less than 11°, the straight line between two quaternions stays within 0.002° of the arc.
#[inline(always)]
fn turn(from: Quat, to: Quat, weight: f32) -> Quat {
    if weight <= 1.0 && from.dot(to).abs() > 0.995 {
        from.lerp(to, weight)
    } else {
        from.slerp(to, weight).normalize()
    }
}

/// A rotation means nothing without the mirror that goes with it, so they share a lane. In 3D this
/// bit is for all axes, and in 2D the angle has a multiple of the next number added: 1 for x, 2 for y.
const MIRRORED: i32 = 4;
const FLAT_MIRROR: i32 = 1 << 13;

/// Below this a scale's steps shrink with it. Even steps would take a small scale to zero, which the
/// engine cannot invert.
const SMALL_SCALE: f32 = 0.125;
/// The room that those steps take, which reaches down to 3e-10.
const SMALL_SCALE_ROOM: f32 = 2.5;

/// From a scale to the number that is quantised. Inlined, its logarithm would be taken ahead of the
/// loop over the fields, also for the many objects that send no scale.
#[inline(never)]
fn stretch(scale: f32) -> f32 {
    let size = scale.abs();
    let beyond = match size {
        0.0 => return 0.0,
        SMALL_SCALE.. => size - SMALL_SCALE,
        _ => SMALL_SCALE * (size / SMALL_SCALE).ln(),
    };
    (SMALL_SCALE_ROOM + beyond).max(0.01).copysign(scale)
}

#[inline(always)]
fn unstretch(number: f32) -> f32 {
    if number == 0.0 {
        return 0.0;
    }
    let beyond = number.abs() - SMALL_SCALE_ROOM;
    let size = if beyond < 0.0 {
        SMALL_SCALE * (beyond / SMALL_SCALE).exp()
    } else {
        SMALL_SCALE + beyond
    };
    size.copysign(number)
}

impl LaneField {
    /// Fills this field's lanes, if it is a part of the pose.
    #[inline(always)]
    pub fn write_pose(&self, pose: &Pose, lanes: &mut [i32]) {
        match (&self.source, self.coding) {
            (Source::Position, _) => self.write_vector(pose.position, lanes),
            (Source::Scale, _) => self.write_vector(pose.scale.map(stretch), lanes),
            (Source::Rotation, Coding::Quaternion) => {
                write_quaternion(pose.rotation, lanes);
                lanes[0] |= if pose.scale.x < 0.0 { MIRRORED } else { 0 };
            }
            (Source::Rotation, coding) => {
                let mirror = (pose.mirror().bitmask() & 3) as i32;
                lanes[0] = coding.quantize(pose.angle().into()).wrapping_add(mirror * FLAT_MIRROR);
            }
            _ => {}
        }
    }

    #[inline(always)]
    pub fn write_vector(&self, vector: Vec3, lanes: &mut [i32]) {
        for (lane, value) in lanes.iter_mut().zip(vector.to_array()) {
            *lane = self.coding.quantize(value.into());
        }
    }

    /// Components that have no lane are taken from `rest`.
    #[inline(always)]
    pub fn read_vector(&self, lanes: &[i32], rest: Vec3) -> Vec3 {
        if let (Coding::Step(_), &[x, y, z]) = (self.coding, lanes) {
            return Vec3::from_array([x, y, z].map(|lane| self.coding.restore(lane) as f32));
        }
        let mut vector = rest.as_dvec3().to_array();
        for (value, &lane) in vector.iter_mut().zip(lanes) {
            *value = self.coding.restore(lane);
        }
        DVec3::from_array(vector).as_vec3()
    }
}

/// The place of the first of the largest parts; 3 if none compares.
#[inline(always)]
fn largest(parts: Vec4) -> usize {
    (parts.cmpeq(Vec4::splat(parts.max_element())).bitmask() | 8).trailing_zeros() as usize
}

#[inline(always)]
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
#[inline(always)]
fn read_quaternion(lanes: &[i32]) -> Quat {
    let [a, b, c] = [1, 2, 3].map(|other| Coding::Quaternion.restore(lanes[other]) as f32);
    let others = a * a + b * b + c * c;
    let parts = Vec4::new((1.0 - others).max(0.0).sqrt(), a, b, c);
    // Moves the largest to its place without a branch, which the processor could not foresee.
    let parts = Vec4::select(BVec4A::splat(lanes[0] & 1 != 0), parts.wxyz(), parts);
    let parts = Vec4::select(BVec4A::splat(lanes[0] & 2 != 0), parts.zwxy(), parts);
    Quat::from_vec4(if others > 1.0 { parts.normalize() } else { parts })
}

impl Layout {
    /// Fills the lanes that are parts of the pose.
    pub fn write_pose(&self, pose: &Pose, lanes: &mut [i32]) {
        self.lane_ranges().for_each(|(field, range)| field.write_pose(pose, &mut lanes[range]));
    }

    /// The pose in `lanes`; parts that are not replicated are taken from `rest`.
    #[inline(always)]
    pub fn read_pose(&self, lanes: &[i32], rest: &Pose) -> Pose {
        let mut pose = *rest;
        for (field, range) in self.lane_ranges() {
            let lanes = &lanes[range];
            match (&field.source, field.coding) {
                (Source::Position, _) => pose.position = field.read_vector(lanes, Vec3::ZERO),
                (Source::Scale, _) => {
                    pose.scale = field.read_vector(lanes, Vec3::splat(stretch(1.0))).map(unstretch)
                }
                (Source::Rotation, Coding::Quaternion) => {
                    pose.rotation = read_quaternion(lanes);
                    let size = pose.scale.abs();
                    pose.scale = if lanes[0] & MIRRORED == 0 { size } else { -size };
                }
                (Source::Rotation, coding) => {
                    let mirror = lanes[0].wrapping_add(FLAT_MIRROR / 2).div_euclid(FLAT_MIRROR);
                    let angle = coding.restore(lanes[0].wrapping_sub(mirror * FLAT_MIRROR));
                    pose.rotation = Quat::from_rotation_z(angle as f32);
                    let (size, axes) =
                        (pose.scale.abs(), [mirror & 1 != 0, mirror & 2 != 0, false]);
                    pose.scale = Vec3::select(BVec3::from_array(axes), -size, size);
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
    fn a_small_turn_is_drawn_as_along_the_arc() {
        let from = Quat::from_rotation_x(1.0);
        for (degrees, weight) in (1..40).flat_map(|it| [0.2, 0.5, 0.8, 3.0].map(|w| (it, w))) {
            let step =
                |share: f32| from * Quat::from_rotation_y(share * (degrees as f32).to_radians());
            for sign in [1.0, -1.0] {
                let drawn = turn(from, step(1.0) * sign, weight).as_dquat();
                let error = (drawn * step(weight).as_dquat().inverse()).xyz().length();
                assert!((2.0 * error).to_degrees() < 0.01, "{degrees}° at {weight}");
            }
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
    fn a_sheared_or_mirrored_transform_comes_back_whole() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let transform = Affine3A::from_cols_array(&[(); 12].map(|()| random.f32() * 4.0 - 2.0));
            if transform.matrix3.determinant().abs() > 1.0 {
                let (pose, shear) = Pose::with_shear(&transform, Pose::scale_of(&transform));
                assert!(pose.to_sheared(shear).abs_diff_eq(transform, 2e-3));
            }
        }
    }

    #[test]
    fn the_mirror_travels_with_the_rotation_and_flips_in_one_step() {
        let flat = [Vec3::ONE, Vec3::new(-1.0, 1.0, 1.0), Vec3::new(1.0, -1.0, 1.0)];
        for (coding, lanes, scales) in [
            (Coding::Step(1.0 / 1024.0), 1, &flat[..]),
            (Coding::Quaternion, 4, &[Vec3::ONE, Vec3::NEG_ONE]),
        ] {
            let field = LaneField { source: Source::Rotation, coding, lanes, blended: true };
            let layout = Layout { lane_fields: vec![field.clone()], ..Layout::default() };
            for (&scale, angle) in scales.iter().flat_map(|scale| [(scale, -3.1), (scale, 3.1)]) {
                let pose = Pose { rotation: Quat::from_rotation_z(angle), scale, ..Pose::IDENTITY };
                let mut lanes = vec![0; lanes.into()];
                field.write_pose(&pose, &mut lanes);
                let found = layout.read_pose(&lanes, &Pose::IDENTITY);
                assert!(found.to_affine().abs_diff_eq(pose.to_affine(), 2e-3));
                assert_eq!(Pose::IDENTITY.lerp(&found, 0.5).scale, Vec3::ONE);
            }
        }
    }

    #[test]
    fn a_small_scale_keeps_its_precision_and_only_zero_comes_back_as_zero() {
        let coding = Coding::Step(0.001);
        let field = LaneField { source: Source::Scale, coding, lanes: 2, blended: true };
        let layout = Layout { lane_fields: vec![field.clone()], ..Layout::default() };
        let through = |size: f32| {
            let mut lanes = [0; 2];
            field.write_pose(
                &Pose { scale: Vec3::new(size, -size, 1.0), ..Pose::IDENTITY },
                &mut lanes,
            );
            layout.read_pose(&lanes, &Pose::IDENTITY).scale
        };
        for size in [1e-9, 1e-5, 4e-4, 0.0254, 0.124, 0.126, 0.7, 300.0] {
            let tolerance = f32::min(0.0041 * size, 0.00055);
            assert!(through(size).abs_diff_eq(Vec3::new(size, -size, 1.0), tolerance), "{size}");
        }
        for size in [0.0, 0.5, 1.0, 2.0] {
            assert_eq!(through(size), Vec3::new(size, -size, 1.0));
        }
        assert!(through(1e-30).x > 0.0);
    }

    #[test]
    fn a_shrink_is_not_carried_on_through_zero() {
        let [from, to] = [2.0, 1e-8].map(|it| Pose { scale: Vec3::splat(it), ..Pose::IDENTITY });
        for weight in [1.0, 2.0, 7.0] {
            assert_eq!(from.lerp(&to, weight).scale, to.scale);
        }
    }

    #[test]
    fn hostile_lanes_still_give_a_rotation() {
        assert!(read_quaternion(&[-7, i32::MAX, i32::MIN, 5]).is_normalized());
    }
}

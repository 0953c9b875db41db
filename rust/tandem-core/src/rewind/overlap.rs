//! Whether two shapes touch, under any transforms: the distance algorithm of Gilbert, Johnson and
//! Keerthi, which asks a shape for nothing but its furthest point in a direction.

use glam::{Affine3A, DMat3, DVec3};

use super::Shape;

/// Shapes that are this close touch.
const GAP: f64 = 1e-4;
/// Round shapes are only ever approached, and after this many steps they are as good as touching.
const STEPS: usize = 64;

impl Shape {
    fn furthest(&self, transform: &Affine3A, direction: DVec3) -> DVec3 {
        let transform = transform.as_daffine3();
        let direction = transform.matrix3.transpose() * direction;
        transform.transform_point3(match *self {
            Self::Capsule { radius, half_height } => {
                direction.normalize_or_zero() * f64::from(radius)
                    + DVec3::Y * f64::from(half_height).copysign(direction.y)
            }
            Self::Box { half_size } => half_size.as_dvec3().copysign(direction),
        })
    }

    /// Of a sphere that holds it under `transform`.
    pub fn reach(&self, transform: &Affine3A) -> f32 {
        self.radius() * super::largest_scale(transform)
    }

    pub fn touches(&self, at: &Affine3A, other: &Self, other_at: &Affine3A) -> bool {
        // The point nearest to zero that has been found among the differences of the shapes' points.
        let mut nearest = (at.translation - other_at.translation).as_dvec3();
        let mut corners = vec![nearest];
        for _ in 0..STEPS {
            if nearest.length() <= GAP {
                return true;
            }
            let corner = self.furthest(at, -nearest) - other.furthest(other_at, nearest);
            if !corner.is_finite() || corner.dot(nearest) > 0.5 * GAP * nearest.length() {
                return false;
            }
            corners.push(corner);
            (nearest, corners) = nearest_face(&corners);
        }
        true
    }
}

/// The point of a simplex that is nearest to zero, and the corners of the face that it lies in.
fn nearest_face(corners: &[DVec3]) -> (DVec3, Vec<DVec3>) {
    let mut best = (corners[0], vec![corners[0]]);
    for chosen in 2..1usize << corners.len() {
        let is_chosen = |index: &usize| chosen >> index & 1 == 1;
        let face: Vec<_> = (0..corners.len()).filter(is_chosen).map(|it| corners[it]).collect();
        if let Some(point) = foot(&face)
            && point.length_squared() < best.0.length_squared()
        {
            best = (point, face);
        }
    }
    best
}

/// The foot of the perpendicular from zero, if that is inside the face.
fn foot(face: &[DVec3]) -> Option<DVec3> {
    let edge = |index: usize| face.get(index + 1).map_or(DVec3::ZERO, |it| *it - face[0]);
    let edges = DMat3::from_cols(edge(0), edge(1), edge(2));
    // An edge that the face lacks gets the weight zero.
    let lacking = DVec3::from_array([1, 2, 3].map(|index| f64::from(index >= face.len())));
    let products = edges.transpose() * edges + DMat3::from_diagonal(lacking);
    let weights = products.inverse() * (edges.transpose() * -face[0]);
    let is_inside = weights.cmpge(DVec3::ZERO).all() && weights.element_sum() <= 1.0;
    is_inside.then(|| face[0] + edges * weights)
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;

    const SHAPES: [Shape; 4] = [
        Shape::Capsule { radius: 0.7, half_height: 0.0 },
        Shape::Capsule { radius: 0.4, half_height: 0.8 },
        Shape::Box { half_size: Vec3::new(0.3, 0.9, 0.6) },
        Shape::Box { half_size: Vec3::new(50.0, 20.0, 0.0) },
    ];

    #[test]
    fn shapes_touch_when_their_furthest_points_have_just_met_and_not_before() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut vector = || Vec3::from_array([(); 3].map(|()| random.f32() * 2.0 - 1.0));
        for round in 0..1600 {
            let (a, b) = (SHAPES[round % 4], SHAPES[round / 4 % 4]);
            let [at, other_at] = [(); 2].map(|()| {
                let rotation = Quat::from_scaled_axis(vector() * 3.0);
                Affine3A::from_scale_rotation_translation(vector() * 0.5 + 1.0, rotation, vector())
            });
            let direction = vector().normalize().as_dvec3();
            let meeting = a.furthest(&at, direction) - b.furthest(&other_at, -direction);
            let moved = |by: DVec3| Affine3A::from_translation(by.as_vec3()) * other_at;
            assert!(!a.touches(&at, &b, &moved(meeting + direction * 0.001)), "{round}");
            let centered = (at.translation - other_at.translation).as_dvec3();
            for share in [0.001, 0.5, 1.0] {
                assert!(a.touches(&at, &b, &moved(meeting.lerp(centered, share))), "{round}");
            }
        }
    }

    #[test]
    fn rectangles_in_one_plane_touch_as_in_2d() {
        let touches = |x: f32| {
            let turned = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
            let at = Affine3A::from_rotation_translation(turned, Vec3::new(x, 30.0, 0.0));
            SHAPES[3].touches(&Affine3A::IDENTITY, &SHAPES[3], &at)
        };
        assert_eq!([0.0, 69.9, 70.1, f32::NAN].map(touches), [true, true, false, false]);
    }
}

//! Rays against spheres, capsules and boxes. In the plane z = 0 these are the 2D shapes.

use glam::{Affine3A, DVec3, Vec3};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Along local Y, with the centres of its caps `half_height` from its own. At 0 it is a sphere.
    Capsule {
        radius: f32,
        half_height: f32,
    },
    Box {
        half_size: Vec3,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    pub origin: Vec3,
    /// Of length 1.
    pub direction: Vec3,
    pub length: f32,
    /// Widens [`Ray::passes`], to find what may touch a shape. A cast takes no notice of it.
    pub girth: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub distance: f32,
    pub normal: Vec3,
}

impl Ray {
    /// `None` unless all is finite, the direction is not zero and the length not negative.
    pub fn new(origin: Vec3, direction: Vec3, length: f32) -> Option<Self> {
        let direction = direction.as_dvec3().try_normalize()?.as_vec3();
        (origin.is_finite() && length.is_finite() && length >= 0.0).then_some(Self {
            origin,
            direction,
            length,
            girth: 0.0,
        })
    }

    pub fn at(&self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }

    /// Whether it comes within `radius` of `center`.
    #[inline(always)]
    pub fn passes(&self, center: Vec3, radius: f32) -> bool {
        let (offset, radius) = (center - self.origin, radius + self.girth);
        let along = offset.dot(self.direction).max(0.0).min(self.length);
        (offset - self.direction * along).length_squared() <= radius * radius
    }
}

/// The first crossing of the sphere around zero by `origin + t * direction`.
fn enter_sphere(origin: DVec3, direction: DVec3, radius: f64) -> Option<f64> {
    let (a, b) = (direction.length_squared(), origin.dot(direction));
    let discriminant = b * b - a * (origin.length_squared() - radius * radius);
    Some((-b - discriminant.sqrt()) / a).filter(|&t| t >= 0.0)
}

impl Shape {
    /// Of a sphere that holds it.
    pub fn radius(&self) -> f32 {
        match *self {
            Self::Capsule { radius, half_height } => radius + half_height,
            Self::Box { half_size } => half_size.length(),
        }
    }

    /// A ray that starts inside hits at distance 0, with the normal against it.
    pub fn cast(&self, transform: &Affine3A, ray: &Ray) -> Option<Hit> {
        if !ray.passes(
            transform.translation.into(),
            1.02 * self.radius() * super::largest_scale(transform),
        ) {
            return None;
        }
        let inverse = transform.matrix3.inverse();
        let origin = inverse.mul_vec3(ray.origin - Vec3::from(transform.translation)).as_dvec3();
        let direction = inverse.mul_vec3(ray.direction).as_dvec3();
        if !origin.is_finite() || !direction.is_finite() {
            return None;
        }
        let (distance, normal) = match *self {
            Self::Capsule { radius, half_height } => {
                cast_capsule(origin, direction, radius.into(), half_height.into())
            }
            Self::Box { half_size } => cast_box(origin, direction, half_size.as_dvec3()),
        }?;
        let normal = inverse
            .transpose()
            .mul_vec3(normal.as_vec3())
            .try_normalize()
            .unwrap_or(-ray.direction);
        (distance as f32 <= ray.length).then_some(Hit { distance: distance as f32, normal })
    }
}

fn cast_capsule(
    origin: DVec3,
    direction: DVec3,
    radius: f64,
    half_height: f64,
) -> Option<(f64, DVec3)> {
    let from_axis = |point: DVec3| point - DVec3::Y * point.y.max(-half_height).min(half_height);
    if from_axis(origin).length() <= radius {
        return Some((0.0, DVec3::ZERO));
    }
    let side = enter_sphere(origin.with_y(0.0), direction.with_y(0.0), radius)
        .filter(|t| (origin.y + t * direction.y).abs() <= half_height);
    let caps =
        [half_height, -half_height].map(|y| enter_sphere(origin - DVec3::Y * y, direction, radius));
    let distance = caps.into_iter().chain([side]).flatten().min_by(f64::total_cmp)?;
    Some((distance, from_axis(origin + direction * distance)))
}

fn cast_box(origin: DVec3, direction: DVec3, half_size: DVec3) -> Option<(f64, DVec3)> {
    let (mut enter, mut leave, mut normal) = (0.0, f64::INFINITY, DVec3::ZERO);
    for axis in 0..3 {
        if direction[axis] == 0.0 {
            if origin[axis].abs() > half_size[axis] {
                return None;
            }
            continue;
        }
        let facing = -direction[axis].signum();
        let crossing = |side: f64| (side * half_size[axis] - origin[axis]) / direction[axis];
        if crossing(facing) > enter {
            (enter, normal) = (crossing(facing), DVec3::AXES[axis] * facing);
        }
        leave = leave.min(crossing(-facing));
    }
    (enter <= leave).then_some((enter, normal))
}

#[cfg(test)]
mod tests {
    use glam::Quat;

    use super::*;

    fn contains(shape: &Shape, point: Vec3) -> bool {
        match *shape {
            Shape::Capsule { radius, half_height } => {
                (point - Vec3::Y * point.y.clamp(-half_height, half_height)).length() <= radius
            }
            Shape::Box { half_size } => point.abs().cmple(half_size).all(),
        }
    }

    #[test]
    fn a_cast_agrees_with_marching_along_the_ray() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut vector = || Vec3::from_array([(); 3].map(|()| random.f32() * 2.0 - 1.0));
        let mut hits = 0;
        for round in 0..900 {
            let shape = match round % 3 {
                0 => Shape::Capsule { radius: 0.7, half_height: 0.0 },
                1 => Shape::Capsule { radius: 0.4, half_height: 0.8 },
                _ => Shape::Box { half_size: Vec3::new(0.3, 0.9, 0.6) },
            };
            let transform = Affine3A::from_scale_rotation_translation(
                vector() * 0.5 + 1.0,
                Quat::from_scaled_axis(vector() * 3.0),
                vector(),
            );
            let (origin, inverse) = (vector() * 4.0, transform.inverse());
            let ray = Ray::new(origin, vector() - origin, 8.0).unwrap();
            let inside =
                |distance: f32| contains(&shape, inverse.transform_point3(ray.at(distance)));
            let marched =
                (0..4000).map(|step| step as f32 * 0.002).find(|&distance| inside(distance));
            let hit = shape.cast(&transform, &ray);
            assert!(hit.is_some() || marched.is_none());
            if let Some((hit, marched)) = hit.zip(marched) {
                assert!((hit.distance - marched).abs() < 0.003);
                assert!(hit.normal.is_normalized() && hit.normal.dot(ray.direction) <= 0.0);
                hits += 1;
            } else if let Some(graze) = hit {
                assert!(contains(&shape, inverse.transform_point3(ray.at(graze.distance)) * 0.99));
            }
        }
        assert!((200..800).contains(&hits));
    }
}

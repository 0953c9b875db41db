//! Rules out most rigs for a ray, without a look at any of them.

use glam::Vec3;

use super::Ray;
use crate::server::Sight;

/// Where a rig has lately been: within `radius`, and `speed` more for each tick back, of `center`.
#[derive(Clone, Copy)]
pub struct Bound {
    pub(super) center: Vec3,
    pub(super) radius: f32,
    pub(super) speed: f32,
}

impl Bound {
    pub const ANYWHERE: Self = Self { center: Vec3::ZERO, radius: f32::INFINITY, speed: 0.0 };
}

const WIDTH: usize = 16;

/// Each number beside its like, so that the processor tests several at once.
#[derive(Default)]
struct Block {
    x: [f32; WIDTH],
    y: [f32; WIDTH],
    z: [f32; WIDTH],
    radius: [f32; WIDTH],
    speed: [f32; WIDTH],
}

#[derive(Default)]
pub struct Sieve {
    blocks: Vec<Block>,
    len: usize,
}

impl Sieve {
    pub fn push(&mut self, Bound { center, radius, speed }: Bound) {
        self.blocks.resize_with(self.len / WIDTH + 1, Block::default);
        let (block, at) = (&mut self.blocks[self.len / WIDTH], self.len % WIDTH);
        (block.x[at], block.y[at], block.z[at]) = center.into();
        (block.radius[at], block.speed[at]) = (radius, speed);
        self.len += 1;
    }

    /// The numbers of those that may have been in the ray's way, as a client saw them.
    pub fn near(&self, ray: &Ray, sight: &Sight) -> Vec<usize> {
        self.within(ray, sight.age() + 1.0 + sight.reach())
    }

    fn within(&self, ray: &Ray, ticks: f32) -> Vec<usize> {
        let (mut found, ticks) = (Vec::new(), ticks.min(f32::MAX));
        for (place, Block { x, y, z, radius, speed }) in self.blocks.iter().enumerate() {
            let mut passes = [0u32; WIDTH];
            for at in 0..WIDTH {
                let center = Vec3::new(x[at], y[at], z[at]);
                passes[at] = ray.passes(center, radius[at] + speed[at] * ticks).into();
            }
            if passes != [0; WIDTH] {
                let numbers = (place * WIDTH..self.len).zip(passes);
                found.extend(numbers.filter(|(_, passes)| *passes != 0).map(|(number, _)| number));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_what_is_near_or_could_have_come_from_there() {
        let mut sieve = Sieve::default();
        for number in 0..40 {
            let (center, speed) = (Vec3::new(5.0, number as f32, 0.0), f32::from(number == 30));
            sieve.push(if number == 20 {
                Bound::ANYWHERE
            } else {
                Bound { center, radius: 1.5, speed }
            });
        }
        let ray = Ray::new(Vec3::ZERO, Vec3::X, 10.0).unwrap();
        assert_eq!(sieve.within(&ray, 28.0), [0, 1, 20]);
        assert_eq!(sieve.within(&ray, 29.0), [0, 1, 20, 30]);
        assert_eq!(sieve.within(&ray, f32::INFINITY), [0, 1, 20, 30]);
    }
}

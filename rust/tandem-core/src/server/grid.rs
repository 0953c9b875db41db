//! Finds the objects near a point: a hashed grid over the x-z plane, built anew for each sweep.

use glam::Vec3;

#[derive(Default)]
pub struct Grid {
    cells_per_unit: f32,
    /// Where each bucket starts in `points`, and where the last ends.
    starts: Vec<u32>,
    points: Vec<(Vec3, u32)>,
}

impl Grid {
    fn cell(&self, position: Vec3) -> [i32; 2] {
        // Truncation makes the cells at zero twice as wide, which is harmless and needs no `floor`.
        [position.x, position.z].map(|value| (value * self.cells_per_unit) as i32)
    }

    fn bucket(&self, [x, z]: [i32; 2]) -> usize {
        let buckets = self.starts.len() - 1;
        (z as u32).wrapping_mul(0x9e37_79b1).wrapping_add(x as u32) as usize & (buckets - 1)
    }

    pub fn build(&mut self, positions: &[Option<Vec3>], cell_size: f32) {
        self.cells_per_unit = cell_size.recip();
        self.starts.clear();
        self.starts.resize(positions.len().next_power_of_two() + 1, 0);
        for &position in positions.iter().flatten() {
            let bucket = self.bucket(self.cell(position));
            self.starts[bucket] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.points.resize(total as usize, (Vec3::ZERO, 0));
        for (index, position) in positions.iter().enumerate() {
            if let &Some(position) = position {
                let bucket = self.bucket(self.cell(position));
                self.starts[bucket] -= 1;
                self.points[self.starts[bucket] as usize] = (position, index as u32);
            }
        }
    }

    /// Visits each object within `radius` at least once, and some that are further.
    #[inline]
    pub fn around(&self, center: Vec3, radius: f32, mut visit: impl FnMut(Vec3, u32)) {
        let mut search = |points: &[(Vec3, u32)]| {
            points.iter().for_each(|&(position, index)| visit(position, index));
        };
        let (low, high) = (self.cell(center - radius), self.cell(center + radius));
        let width = |axis: usize| f64::from(high[axis]) - f64::from(low[axis]) + 1.0;
        if width(0) * width(1) > self.points.len() as f64 / 4.0 {
            return search(&self.points);
        }
        for z in low[1]..=high[1] {
            for x in low[0]..=high[0] {
                let bucket = self.bucket([x, z]);
                search(
                    &self.points[self.starts[bucket] as usize..self.starts[bucket + 1] as usize],
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_finds_what_a_full_search_finds() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut point = || Vec3::from_array([(); 3].map(|()| random.f32() * 200.0 - 100.0));
        let mut positions: Vec<_> =
            (0..3000).map(|index| (index % 7 != 0).then(&mut point)).collect();
        positions.extend([Vec3::NAN, Vec3::INFINITY, Vec3::MIN].map(Some));
        let mut grid = Grid::default();
        grid.build(&positions, 10.0);
        for radius in [5.0, 20.0, 45.0, 500.0, 1e18] {
            let (center, mut found) = (point(), BTreeSet::new());
            grid.around(center, radius, |at, index| {
                if at.distance(center) <= radius {
                    found.insert(index);
                }
            });
            let within = |&index: &u32| {
                positions[index as usize].is_some_and(|at| at.distance(center) <= radius)
            };
            assert_eq!(found, (0..positions.len() as u32).filter(within).collect());
        }
    }
}

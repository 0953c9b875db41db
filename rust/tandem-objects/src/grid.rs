//! Maps a plane to zones.

use glam::{IVec2, Vec2};

/// A square of `size` by `size` cells, centred on the origin. Its zones run row by row from
/// [`FIRST_ZONE`](Self::FIRST_ZONE), and the cells at its edge reach outwards without end.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    cell: f32,
    size: i32,
}

impl Grid {
    /// The zones below are free for what belongs to the whole grid.
    pub const FIRST_ZONE: u32 = 1000;
    pub const MAX_SIZE: i32 = 32768;
    /// The widest view that fits in one interest.
    pub const MAX_RADIUS: i32 = 15;
    /// How far past its border a cell keeps an object, in cells, so that one on the line stays put.
    const MARGIN: f32 = 0.1;

    pub fn new(cell: f32, size: i32) -> Self {
        Self { cell: cell.max(1e-3), size: size.clamp(1, Self::MAX_SIZE) }
    }

    pub fn zone_at(&self, point: Vec2) -> u32 {
        self.zone(self.in_cells(point).as_ivec2())
    }

    /// The zone for an object that is at `point` and has been in `zone`.
    pub fn follow(&self, zone: u32, point: Vec2) -> u32 {
        let distance = self
            .cell_of(zone)
            .map(|cell| (self.in_cells(point) - cell.as_vec2() - 0.5).abs().max_element());
        if !point.is_finite() || distance.is_some_and(|distance| distance <= 0.5 + Self::MARGIN) {
            zone
        } else {
            self.zone_at(point)
        }
    }

    /// The cells within `radius` of `zone` on both axes; none if that is not a cell.
    pub fn around(&self, zone: u32, radius: i32) -> Vec<u32> {
        let Some(centre) = self.cell_of(zone) else { return Vec::new() };
        let radius = radius.clamp(0, Self::MAX_RADIUS);
        let span = |middle: i32| (middle - radius).max(0)..=(middle + radius).min(self.size - 1);
        span(centre.y)
            .flat_map(|y| span(centre.x).map(move |x| self.zone(IVec2::new(x, y))))
            .collect()
    }

    fn in_cells(&self, point: Vec2) -> Vec2 {
        let size = self.size as f32;
        (point / self.cell + size / 2.0).max(Vec2::ZERO).min(Vec2::splat(size - 0.5))
    }

    fn zone(&self, cell: IVec2) -> u32 {
        Self::FIRST_ZONE + (cell.y.max(0) * self.size + cell.x.max(0)) as u32
    }

    fn cell_of(&self, zone: u32) -> Option<IVec2> {
        let index = i32::try_from(zone.checked_sub(Self::FIRST_ZONE)?).ok()?;
        (index < self.size * self.size).then(|| IVec2::new(index % self.size, index / self.size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_run_row_by_row_and_the_edge_takes_all_beyond_it() {
        let grid = Grid::new(10.0, 4);
        let zones = [(-20.0, -20.0), (-0.1, -15.0), (0.0, 0.0), (1e30, 1e30), (-1e9, 15.0)];
        assert_eq!(zones.map(|point| grid.zone_at(point.into()) - 1000), [0, 1, 10, 15, 12]);
        assert_eq!(grid.around(1000, 1), [1000, 1001, 1004, 1005]);
        assert_eq!(grid.around(1010, 1).len(), 9);
        assert!(grid.around(1016, 1).is_empty());
    }

    #[test]
    fn an_object_on_a_border_keeps_its_cell() {
        let grid = Grid::new(10.0, 4);
        assert_eq!(grid.follow(1010, Vec2::new(-0.9, 5.0)), 1010);
        assert_eq!(grid.follow(1010, Vec2::new(-1.1, 5.0)), 1009);
        assert_eq!(grid.follow(1010, Vec2::NAN), 1010);
    }
}

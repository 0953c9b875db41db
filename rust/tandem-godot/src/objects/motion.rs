//! The arithmetic behind the scripts `TandemSmoothObject` and `TandemGridObject`.

use glam::{Quat, Vec2, Vec3};
use godot::prelude::*;
use tandem_core::state::Pose;
use tandem_objects::grid::Grid;
use tandem_objects::smooth::{self, Report, Reporter, Track};

use super::values;

/// Used by [code]TandemSmoothObject[/code]. Times are those of the shared clock, in seconds.
#[derive(GodotClass)]
#[class(init, base = RefCounted)]
pub struct TandemPoseTrack {
    reporter: Reporter,
    track: Option<Track>,
}

#[godot_api]
impl TandemPoseTrack {
    /// The line that a smooth object's dclass needs.
    #[func]
    fn get_declaration() -> GString {
        smooth::DECLARATION.into()
    }

    /// The arguments of [code]setPose[/code] if one is due at [param rate] a second, or else none.
    /// A [param jump] is always due.
    #[func]
    fn report(&mut self, time: f64, transform: Transform3D, rate: f32, jump: bool) -> VarArray {
        let columns = transform.basis.to_cols().map(|column| Vec3::from(column.to_array()));
        let affine = glam::Affine3A::from_cols(
            columns[0].into(),
            columns[1].into(),
            columns[2].into(),
            transform.origin.to_array().into(),
        );
        let pose = Pose { scale: Vec3::ONE, ..Pose::from_affine(&affine) };
        let report = match (pose.is_finite(), jump) {
            (false, _) => None,
            (true, true) => Some(self.reporter.jump(time, pose)),
            (true, false) => self.reporter.poll(time, pose, rate),
        };
        report.map(|report| values::to_array(&report.to_args())).unwrap_or_default()
    }

    /// Takes in the arguments of a [code]setPose[/code]. Returns false if they make no sense, or if their
    /// sender had not yet heard of a teleport.
    #[func]
    fn push(&mut self, time: f64, args: AnyArray, rate: f32, predict: bool) -> bool {
        let report = values::to_values(&args).ok().and_then(|args| Report::from_args(&args));
        let Some(report) = report.filter(|report| self.reporter.hear(time, report)) else {
            return false;
        };
        match &mut self.track {
            Some(track) => track.push(time, &report, predict),
            None => self.track = Some(Track::new(time, report.pose, rate)),
        }
        true
    }

    /// Where to draw the object at [param time].
    #[func]
    fn sample(&mut self, time: f64, predict: bool) -> Transform3D {
        to_transform(self.track.as_mut().map_or(Pose::IDENTITY, |track| track.pose(time, predict)))
    }

    /// The pose that was pushed last.
    #[func]
    fn get_newest(&self) -> Transform3D {
        to_transform(self.track.as_ref().map_or(Pose::IDENTITY, Track::newest))
    }
}

fn to_transform(pose: Pose) -> Transform3D {
    let matrix = glam::Mat3::from_quat(if pose.rotation.is_normalized() {
        pose.rotation
    } else {
        Quat::IDENTITY
    });
    let [a, b, c] = matrix.to_cols_array_2d().map(Vector3::from_array);
    Transform3D::new(Basis::from_cols(a, b, c), Vector3::from_array(pose.position.to_array()))
}

/// Used by [code]TandemGridObject[/code].
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct TandemGridMath {}

#[godot_api]
impl TandemGridMath {
    /// The zone at [param point] for an object that has been in [param zone], which may be 0.
    #[func]
    fn follow(cell_size: f32, grid_size: i64, zone: i64, point: Vector2) -> i64 {
        grid(cell_size, grid_size).follow(zone as u32, Vec2::new(point.x, point.y)).into()
    }

    /// The cells within [param radius] of [param zone]; none if that is not a cell.
    #[func]
    fn around(grid_size: i64, zone: i64, radius: i64) -> PackedInt64Array {
        let radius = radius.clamp(0, Grid::MAX_RADIUS.into()) as i32;
        grid(1.0, grid_size).around(zone as u32, radius).into_iter().map(i64::from).collect()
    }
}

fn grid(cell_size: f32, size: i64) -> Grid {
    Grid::new(cell_size, size.clamp(1, Grid::MAX_SIZE.into()) as i32)
}

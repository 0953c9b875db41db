//! Hitboxes and their history, kept apart from the physics world so that no body is ever moved.

mod overlap;
mod shape;
mod sieve;
mod track;

use glam::{Affine3A, Vec3};

pub use shape::{Hit, Ray, Shape};
pub use sieve::{Bound, Sieve};

use crate::server::Sight;
use crate::state::Pose;
use crate::{NetId, Tick};
use track::Track;

/// One hitbox. `K` is the game's name for it.
pub struct Part<K> {
    pub key: K,
    pub shape: Shape,
    pub layers: u32,
    /// Relative to the rig's root.
    offsets: Track<Affine3A>,
}

/// The hitboxes that move with one replicated object, or with one node that is not replicated.
pub struct Rig<K> {
    pub object: Option<NetId>,
    pub parts: Vec<Part<K>>,
    /// The root's parent in the world, and the root in that.
    frames: Track<Affine3A>,
    roots: Track<Pose>,
    centers: Track<Vec3>,
    /// Bounds over the last history or two: of the parts around the root, and of its move in a tick.
    radius: Peak,
    speed: Peak,
    /// No part was added since the last record.
    recorded: bool,
}

/// A maximum that forgets.
#[derive(Default)]
struct Peak {
    current: f32,
    previous: f32,
    period: u32,
}

impl Peak {
    fn raise(&mut self, value: f32, period: u32) {
        if std::mem::replace(&mut self.period, period) != period {
            self.previous = std::mem::take(&mut self.current);
        }
        self.current = self.current.max(value);
    }

    fn get(&self) -> f32 {
        self.current.max(self.previous)
    }
}

fn lerp_affine(from: &Affine3A, to: &Affine3A, weight: f32) -> Affine3A {
    Pose::from_affine(from).lerp(&Pose::from_affine(to), weight).to_affine()
}

fn largest_scale(transform: &Affine3A) -> f32 {
    let basis = transform.matrix3;
    basis
        .x_axis
        .length_squared()
        .max(basis.y_axis.length_squared())
        .max(basis.z_axis.length_squared())
        .sqrt()
}

impl<K> Rig<K> {
    pub fn new(object: Option<NetId>) -> Self {
        Self {
            object,
            parts: Vec::new(),
            frames: Track::default(),
            roots: Track::default(),
            centers: Track::default(),
            radius: Peak::default(),
            speed: Peak::default(),
            recorded: false,
        }
    }

    pub fn add(&mut self, key: K, shape: Shape, layers: u32) {
        self.recorded = false;
        self.parts.push(Part { key, shape, layers, offsets: Track::default() });
    }

    /// After a teleport.
    pub fn forget(&mut self) {
        self.frames.clear();
        self.roots.clear();
        self.centers.clear();
    }

    pub fn has_history(&self) -> bool {
        self.roots.last().is_some()
    }

    /// How far from the root the parts have lately reached; `None` until all were recorded.
    pub fn radius(&self) -> Option<f32> {
        self.recorded.then(|| self.radius.get())
    }

    /// `offset` gives each part relative to the root. `keep` is the history's length in ticks.
    pub fn record(
        &mut self,
        tick: Tick,
        keep: u32,
        frame: Affine3A,
        root: Pose,
        mut offset: impl FnMut(&K) -> Affine3A,
    ) {
        let world = frame * root.to_affine();
        let (center, period) = (Vec3::from(world.translation), tick / keep);
        self.speed.raise(self.centers.last().map_or(0.0, |last| last.distance(center)), period);
        self.frames.record(tick, frame, keep);
        self.roots.record(tick, root, keep);
        self.centers.record(tick, center, keep);
        self.recorded = true;
        let scale = largest_scale(&world);
        for part in &mut self.parts {
            let offset = offset(&part.key);
            self.radius.raise(
                scale
                    * (offset.translation.length() + largest_scale(&offset) * part.shape.radius()),
                period,
            );
            part.offsets.record(tick, offset, keep);
        }
    }

    /// The slack covers quantisation.
    fn widest(&self) -> f32 {
        self.radius.get() * 1.02 + 0.02
    }

    /// For a [`Sieve`], if clients draw it at their view time.
    pub fn bound(&self) -> Bound {
        let (radius, speed) = (self.widest(), self.speed.get());
        self.centers.last().map_or(Bound::ANYWHERE, |&center| Bound { center, radius, speed })
    }

    /// A cheap test that rules out most rigs.
    pub fn may_be_hit(&self, ray: &Ray, sight: &Sight) -> bool {
        let Some(center) = self.centers.before(sight.time()) else {
            return false;
        };
        let drift = if self.speed.get() > 0.0 { self.speed.get() * sight.reach() } else { 0.0 };
        ray.passes(*center, self.widest() + drift)
            || self.object.is_some_and(|id| !sight.is_interpolated(id))
            || self.object.is_some_and(|id| sight.claimed_pose(id).is_some())
    }

    /// The root in the world, if the client predicted it. That is the client's word, and counts only
    /// as far from the true place as the object could have gone, had it turned back unforeseen.
    fn root_as_predicted(&self, sight: &Sight) -> Option<Affine3A> {
        let (position, rotation) = sight.claimed_pose(self.object?)?;
        let pose = Pose { position, rotation, ..*self.roots.last()? };
        let (mut root, center) = (*self.frames.last()? * pose.to_affine(), *self.centers.last()?);
        let reach = 2.0 * self.speed.get() * sight.age() + self.radius.get() / 4.0;
        let offset = (Vec3::from(root.translation) - center).clamp_length_max(reach.max(0.0));
        root.translation = (center + offset).into();
        root.is_finite().then_some(root)
    }

    /// The root in the world, as the client drew it.
    pub fn root_as_seen(&self, sight: &Sight) -> Option<Affine3A> {
        if let Some(root) = self.root_as_predicted(sight) {
            return Some(root);
        }
        let actual = self.roots.at(sight.time(), Pose::lerp)?;
        let drawn = self.object.and_then(|id| sight.drawn_pose(id, &actual)).unwrap_or(actual);
        Some(self.frames.at(sight.time(), lerp_affine)? * drawn.to_affine())
    }

    /// The parts that the ray may hit, each in the world as the client drew it.
    pub fn parts_as_seen(
        &self,
        sight: &Sight,
        ray: Option<&Ray>,
    ) -> impl Iterator<Item = (&Part<K>, Affine3A)> {
        let root = self.root_as_seen(sight).filter(|root| {
            ray.is_none_or(|ray| ray.passes(root.translation.into(), self.radius.get() * 1.02))
        });
        let (time, ray) = (sight.time(), ray.copied());
        root.into_iter().flat_map(move |root| {
            let scale = largest_scale(&root);
            self.parts.iter().filter_map(move |part| {
                // Blending rotations is slow, so first see whether the ray comes near at all.
                let (from, to, weight) = part.offsets.around(time)?;
                let center = root.transform_point3a(from.translation.lerp(to.translation, weight));
                let radius =
                    scale * largest_scale(from).max(largest_scale(to)) * part.shape.radius();
                let near = ray.is_none_or(|ray| ray.passes(center.into(), radius * 1.02));
                near.then(|| {
                    (part, root * if weight == 0.0 { *from } else { lerp_affine(from, to, weight) })
                })
            })
        })
    }
}

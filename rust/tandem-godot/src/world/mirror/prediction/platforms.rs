//! Shows each tick of a character the platforms where the server has them in that tick.
//!
//! A replicated platform is drawn in the past, and any other is where the present has it. So each
//! has a track of its recent poses, which also guesses the next ones, and a stand-in that is put there.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use ahash::AHashMap;
use glam::{Affine3A, Vec3};
use godot::classes::ProjectSettings;
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::client::Client;
use tandem_core::prediction::Track;
use tandem_core::state::Pose;

use crate::world::prediction::body::{Body, unit_of};
use crate::world::prediction::census::{self, Counted, Kind};
use crate::world::prediction::rigid::Collider;
use crate::world::prediction::stand_in::StandIn;
use crate::world::{Entity, Shared};

/// In units: a character further than this from a platform's shapes does not touch it in one tick.
const LEEWAY: f32 = 4000.0;

pub struct Platform {
    counted: Rc<Counted>,
    collider: Collider,
    track: RefCell<Track>,
    /// Its node follows the server, and so is drawn behind its track.
    pub is_replicated: bool,
    stand_in: OnceCell<StandIn>,
    /// The stand-in has been given this step's shapes.
    is_fresh: Cell<bool>,
}

impl Platform {
    fn pose(&self, tick: Tick) -> Pose {
        self.track.borrow().at(tick).unwrap_or(Pose::IDENTITY)
    }

    /// As [`Ground`](crate::world::prediction::body::Ground) has it.
    pub fn transform(&self, tick: Tick, rider: &Body) -> Affine3A {
        rider.as_ground(&self.pose(tick).to_affine())
    }

    pub fn drawn(&self, rider: &Body) -> Affine3A {
        rider.as_ground(&self.collider.global())
    }

    fn follow_server(&self, entity: &Entity, client: &Client) -> Option<()> {
        let (replica, spatial) = (client.replica(entity.id.get()?)?, &self.counted.spatial);
        let (sample, binding) = (replica.newest(), entity.binding()?);
        let rest = spatial.pose(&spatial.local());
        let pose = binding.extras.get().zoom_out(replica.layout().read_pose(sample.lanes, &rest));
        let pose = Pose::from_affine(&(spatial.frame() * pose.to_affine()));
        let tick = sample.tick.max(if sample.resting { client.complete_tick() } else { 0 });
        // The body of one that is not synced to the physics gets there a step after its node.
        let tick = tick.saturating_add((!entity.takeover.syncs_to_physics.get()).into());
        let track = &mut *self.track.borrow_mut();
        if track.newest_tick().is_some_and(|last| replica.jumps(last, tick)) {
            track.clear();
        }
        track.record(tick, Pose { scale: Pose::scale_of(&spatial.global()), ..pose });
        Some(())
    }
}

#[derive(Default)]
pub struct Platforms(RefCell<AHashMap<InstanceId, Rc<Platform>>>);

/// The platforms whose stand-ins are in place, until this is dropped.
pub struct Staged(Vec<Rc<Platform>>);

impl Drop for Staged {
    fn drop(&mut self) {
        self.0.iter().filter_map(|platform| platform.stand_in.get()).for_each(StandIn::leave);
    }
}

/// Such a server takes no change before its next step.
fn is_threaded(is_flat: bool) -> bool {
    let name = format!("physics/{}/run_on_separate_thread", if is_flat { "2d" } else { "3d" });
    ProjectSettings::singleton().get_setting_with_override(name.as_str()).booleanize()
}

impl Platforms {
    pub fn get(&self, key: InstanceId) -> Option<Rc<Platform>> {
        self.0.borrow().get(&key).filter(|platform| platform.counted.is_present()).cloned()
    }

    pub fn clear(&self) {
        self.0.take();
    }

    /// Once a physics step, before any replay. `next` is the next tick to be predicted.
    pub fn observe(&self, shared: &Shared, client: &Client, next: Tick) {
        let (mut known, mut kept) = (self.0.take(), AHashMap::new());
        let Some(timing) = client.timing() else { return };
        for counted in census::all(Kind::Platform) {
            let entity = shared.registry.of_key(counted.key).filter(|it| it.id.get().is_some());
            // One that this client runs itself is rewound, or has no other past.
            if entity
                .as_ref()
                .is_some_and(|it| shared.predictions.of(it).is_some() && !it.remote.get())
            {
                continue;
            }
            let entity =
                entity.filter(|it| it.remote.get() && it.binding().is_some_and(|it| it.has_pose()));
            let old = known.remove(&counted.key).filter(|it| it.is_replicated == entity.is_some());
            let new = || {
                let collider = Collider::of(&counted.node)?;
                (!is_threaded(counted.spatial.is_flat())).then(|| {
                    Rc::new(Platform {
                        collider,
                        track: Track::new(timing.rate, unit_of(&counted.spatial)).into(),
                        is_replicated: entity.is_some(),
                        stand_in: OnceCell::new(),
                        is_fresh: Cell::new(false),
                        counted: counted.clone(),
                    })
                })
            };
            let Some(platform) = old.or_else(new) else { continue };
            platform.is_fresh.set(false);
            match entity {
                Some(entity) => _ = platform.follow_server(&entity, client),
                None => {
                    let pose = Pose::from_affine(&platform.collider.global());
                    platform.track.borrow_mut().record(next, pose);
                }
            }
            if platform.track.borrow().newest_tick().is_some() {
                kept.insert(counted.key, platform);
            }
        }
        self.0.replace(kept);
    }

    /// Puts those that `rider` may touch where they are in `tick`. `at` is where it is in the world.
    pub fn stage(&self, rider: &Body, at: Vec3, ground: Option<InstanceId>, tick: Tick) -> Staged {
        let is_in_play = |platform: &&Rc<Platform>| {
            let counted = &platform.counted;
            (ground == Some(counted.key) || platform.track.borrow().is_moving())
                && counted.is_present()
                && counted.spatial.is_flat() == rider.spatial.is_flat()
                && platform.pose(tick).position.distance(at)
                    < counted.reach() + LEEWAY * rider.unit()
        };
        let mut staged: Vec<_> = self.0.borrow().values().filter(is_in_play).cloned().collect();
        if staged.is_empty() {
            return Staged(staged);
        }
        let mut node = rider.spatial.node();
        // An exception names the platform's own body.
        let passed = node.call("get_collision_exceptions", &[]).try_to::<AnyArray>().ok();
        staged.retain(|platform| {
            let own = &platform.counted.node;
            !node.is_ancestor_of(own)
                && !own.is_ancestor_of(&node)
                && !passed.as_ref().is_some_and(|it| it.contains(&own.to_variant()))
        });
        let seconds = (node.get_physics_process_delta_time() as f32).max(1e-6);
        for platform in &staged {
            let stand_in =
                platform.stand_in.get_or_init(|| StandIn::new(platform.counted.spatial.clone()));
            if !platform.is_fresh.replace(true) {
                stand_in.refresh();
            }
            stand_in.enter(&platform.pose(tick.saturating_sub(1)), &platform.pose(tick), seconds);
        }
        Staged(staged)
    }
}

impl Staged {
    pub fn get(&self, key: InstanceId) -> Option<&Rc<Platform>> {
        self.0.iter().find(|platform| platform.counted.key == key && platform.counted.is_present())
    }
}

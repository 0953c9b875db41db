//! Time, input, prediction and lag compensation.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::rewind::Shape;

use super::TandemWorld;
use crate::optional::{Optional, empty_array};
use crate::world::spatial::{Spatial, from_2d, from_3d};
use crate::world::{Predictor, Query, Step, World, label};

impl World {
    /// Logs an error unless `peer` is the server or connected to it.
    pub(super) fn require_peer(&self, peer: PeerId, function: &str) -> bool {
        let present = self.is_present(peer);
        if !present {
            godot_error!("{function}() was given peer {}, who is not connected.", peer.0);
        }
        present
    }
}

fn nodes(list: &AnyArray) -> Vec<Gd<Node>> {
    list.iter_shared().filter_map(|node| node.try_to().ok()).collect()
}

#[godot_api(secondary)]
impl TandemWorld {
    /// Whether the current tick has been simulated before, and is being corrected.
    #[func]
    fn is_replaying(&self) -> bool {
        self.world.predictions.is_replaying()
    }

    /// In ticks. On a client, the moment at which remote objects are drawn. On the server, the moment
    /// that `peer` sent with its current input, or the present if it has none.
    #[func]
    fn get_view_time(&self, #[opt(default = 0)] peer: i32) -> f64 {
        let claimed =
            self.world.server(|server| Some(server.input(PeerId(peer))?.frame.view.time)).flatten();
        claimed
            .or_else(|| self.world.client(|client| client.view().time))
            .unwrap_or(self.world.tick().into())
    }

    /// Sets this peer's input, up to 256 bytes. It is sent with every tick from the next, until changed.
    #[func]
    fn set_input(&self, bytes: PackedByteArray) -> Error {
        self.world.set_input(bytes.as_slice())
    }

    /// The input of `peer` for this tick. A lost one repeats the last for up to 250 ms, and is then
    /// empty. A client knows only its own.
    #[func]
    fn get_input(&self, peer: i32) -> PackedByteArray {
        self.world.raw_input(PeerId(peer)).into()
    }

    /// On the server, counts of a client's inputs: `received`, `applied` in their own tick, `late`,
    /// `duplicates`, and of ticks that were `repeated` or `missing` for lack of one. `waited` is the
    /// ticks that the applied ones spent waiting. All are 0 for any other peer.
    #[func]
    fn get_input_stats(&self, peer: i32) -> VarDictionary {
        let stats = self
            .world
            .server(|server| server.input_stats(PeerId(peer)))
            .flatten()
            .unwrap_or_default();
        vdict! {
            "received" => stats.received as i64, "applied" => stats.applied as i64, "late" => stats.late as i64,
            "repeated" => stats.repeated as i64, "missing" => stats.missing as i64,
            "duplicates" => stats.duplicates as i64, "waited" => stats.waited as i64,
        }
    }

    /// Calls `step(node, input, delta)` once a tick on the server, and ahead of it on the owner. Call
    /// it on both. An empty callable turns it off.
    ///
    /// `input` is the owner's bytes, or a copy of the node's [TandemInput]. A replay rewinds the
    /// transform, a character body's motion, and the replicated properties that `step` changes.
    #[func(gd_self)]
    fn predict(this: Gd<Self>, node: Option<Gd<Node>>, step: Callable) -> Error {
        let world = Self::current(&this);
        match node {
            Some(node) if step.is_null() => world.remove_predictor(node.instance_id()),
            Some(node) if step.is_valid() && world.entity(&node).is_some() => {
                world.add_predictor(Rc::new(Predictor::new(node, Step::Callable(step))))
            }
            node => {
                let node = node.as_ref().map_or("null".into(), label);
                godot_error!(
                    "Cannot predict {node}: that takes a node in the tree with a TandemReplica, and a valid function."
                );
                return Error::ERR_INVALID_PARAMETER;
            }
        }
        Error::OK
    }

    /// On the owner: `corrections`, `replayed_ticks`, `last_error` and `max_error` (distances), and
    /// `last_mismatch`, the name of what differed first. Empty if the node is not predicted.
    ///
    /// `adjustments` counts the replays of a character body that was off by under 1 cm (0.3 pixels).
    /// The engine's collisions cause those by themselves, in corners.
    #[func]
    fn get_prediction_stats(&self, node: Option<Gd<Node>>) -> VarDictionary {
        let Some(predictor) =
            node.and_then(|node| self.world.predictions.of(&*self.world.entity(&node)?))
        else {
            return VarDictionary::new();
        };
        let stats = predictor.stats.borrow();
        vdict! {
            "corrections" => stats.corrections as i64, "adjustments" => stats.adjustments as i64,
            "replayed_ticks" => stats.replayed_ticks as i64,
            "last_error" => stats.last_error, "max_error" => stats.max_error, "last_mismatch" => stats.last_mismatch.as_str(),
        }
    }

    /// Gives a 2D or 3D node a hitbox on layer 1: a sphere, or a capsule whose caps are centred
    /// `half_height` up and down its local Y. A radius of 0 removes it.
    #[func]
    fn set_hitbox(
        &self,
        node: Option<Gd<Node>>,
        radius: f32,
        #[opt(default = 0.0)] half_height: f32,
    ) -> Error {
        let is_length = |length: f32| length.is_finite() && length >= 0.0;
        let Some(spatial) = node
            .as_ref()
            .and_then(Spatial::of)
            .filter(|_| is_length(radius) && is_length(half_height))
        else {
            godot_error!(
                "set_hitbox() takes a Node2D or a Node3D, and a finite radius and half height of 0 or more."
            );
            return Error::ERR_INVALID_PARAMETER;
        };
        self.world
            .set_hitbox(spatial, (radius > 0.0).then_some(Shape::Capsule { radius, half_height }));
        Error::OK
    }

    /// The first hitbox on a ray, as `peer` saw the world when it made its current input: `collider`
    /// (the node that the hitbox serves), `hitbox`, `position`, `normal` and `distance`. Empty on a
    /// miss, and if level geometry is in the way.
    ///
    /// For peer 0, for the host, and on a client, it sees the present. An older view than
    /// `max_rewind_ms` is brought forward to that. The nodes in `ignore` are passed through, with all
    /// inside them. `collision_mask` selects among hitboxes and geometry alike.
    #[func]
    #[expect(clippy::too_many_arguments)]
    fn raycast_past(
        &self,
        origin: Vector3,
        direction: Vector3,
        #[opt(default = 100.0)] distance: f32,
        #[opt(default = 0)] peer: i32,
        #[opt(default = empty_array())] ignore: Optional<AnyArray>,
        #[opt(default = 400)] max_rewind_ms: i64,
        #[opt(default = 0xFFFF_FFFF)] collision_mask: i64,
    ) -> VarDictionary {
        let (origin, direction, ignore) = (from_3d(origin), from_3d(direction), nodes(&ignore.0));
        self.world.raycast(&Query {
            flat: false,
            origin,
            direction,
            distance,
            peer: PeerId(peer),
            ignore,
            max_rewind_ms: max_rewind_ms as f64,
            mask: collision_mask as u32,
        })
    }

    /// [method raycast_past] for 2D hitboxes.
    #[func]
    #[expect(clippy::too_many_arguments)]
    fn raycast_past_2d(
        &self,
        origin: Vector2,
        direction: Vector2,
        #[opt(default = 100.0)] distance: f32,
        #[opt(default = 0)] peer: i32,
        #[opt(default = empty_array())] ignore: Optional<AnyArray>,
        #[opt(default = 400)] max_rewind_ms: i64,
        #[opt(default = 0xFFFF_FFFF)] collision_mask: i64,
    ) -> VarDictionary {
        let (origin, direction, ignore) = (from_2d(origin), from_2d(direction), nodes(&ignore.0));
        self.world.raycast(&Query {
            flat: true,
            origin,
            direction,
            distance,
            peer: PeerId(peer),
            ignore,
            max_rewind_ms: max_rewind_ms as f64,
            mask: collision_mask as u32,
        })
    }

    /// Every hitbox where [method raycast_past] would find it for `peer`, to draw them: `collider`,
    /// `hitbox`, the global `transform`, and `shape`, `radius`, `height` and `size` as in [TandemHitbox3D].
    #[func]
    fn get_rewound_hitboxes(
        &self,
        #[opt(default = 0)] peer: i32,
        #[opt(default = 400)] max_rewind_ms: i64,
    ) -> Array<VarDictionary> {
        self.world.rewound_hitboxes(PeerId(peer), max_rewind_ms as f64)
    }
}

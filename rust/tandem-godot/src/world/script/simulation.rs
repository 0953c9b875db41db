//! Time, input and prediction.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::input::Channel;

use super::TandemWorld;
use crate::engine::label;
use crate::engine::optional::{self, Optional};
use crate::engine::spatial::Spatial;
use crate::engine::stepping::Dimension;
use crate::world::prediction::mode;
use crate::world::{Predictor, Side, Step};

#[godot_api(secondary)]
impl TandemWorld {
    /// Whether the current tick has been simulated before, and is being corrected.
    #[func]
    fn is_replaying(&self) -> bool {
        self.world.mirror().is_some_and(|mirror| mirror.prediction.is_replaying.get())
    }

    /// [constant PHYSICS_REPLAY] where the physics can be stepped by hand and the setting
    /// `tandem/physics/replay` is on, else [constant PHYSICS_FORECAST]. It answers for the physics of
    /// `node`, 2D or 3D, or without one for both. The next tick tries the stepping out, and if that
    /// fails the answer changes.
    #[func]
    fn get_physics_mode(
        &self,
        #[opt(default = optional::null())] node: Optional<Option<Gd<Node>>>,
    ) -> i32 {
        let is_replay = match node.0.as_ref().and_then(Spatial::of) {
            Some(spatial) => mode::is_replay(&[Dimension::of(spatial.is_flat())]),
            None => mode::is_replay(&Dimension::ALL),
        };
        if is_replay { Self::PHYSICS_REPLAY } else { Self::PHYSICS_FORECAST }
    }

    /// In ticks. On a client, the moment at which remote objects are drawn. On the server, the moment
    /// that `peer` sent with its current input, or the present if it has none.
    #[func]
    fn get_view_time(&self, #[opt(default = 0)] peer: i32) -> f64 {
        match self.world.side() {
            Side::Authority(authority) => {
                let server = authority.server.get();
                server
                    .input(PeerId(peer))
                    .map_or(server.tick().into(), |input| input.frame.view.time)
            }
            Side::Mirror(mirror) => mirror.view().time,
        }
    }

    /// Sets this peer's input, up to 256 bytes. It is sent with every tick from the next, until changed.
    #[func]
    fn set_input(&self, bytes: PackedByteArray) -> Error {
        self.world.shared.inputs.set_raw(bytes.as_slice(), self.world.side().view())
    }

    /// The input of `peer` for this tick. A lost one repeats the last for up to 250 ms, and is then
    /// empty. A client knows only its own.
    #[func]
    fn get_input(&self, peer: i32) -> PackedByteArray {
        self.world.side().input_on(PeerId(peer), Channel::Raw).unwrap_or_default().0.into()
    }

    /// On the server, counts of a client's inputs: `received`, `applied` in their own tick, `late`,
    /// `duplicates`, and of ticks that were `repeated` or `missing` for lack of one. `waited` is the
    /// ticks that the applied ones spent waiting. All are 0 for any other peer.
    #[func]
    fn get_input_stats(&self, peer: i32) -> VarDictionary {
        let stats = self
            .world
            .authority()
            .and_then(|it| it.server.get().input_stats(PeerId(peer)))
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
            Some(node) if step.is_null() => world.set_predictor(node.instance_id(), None),
            Some(node) if step.is_valid() && world.shared.registry.of(&node).is_some() => world
                .set_predictor(
                    node.instance_id(),
                    Some(Predictor::new(node, Step::Callable(step))),
                ),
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
        let Some(predictor) = node.and_then(|node| {
            self.world.shared.predictions.of(&*self.world.shared.registry.of(&node)?)
        }) else {
            return VarDictionary::new();
        };
        let stats = predictor.stats.borrow();
        vdict! {
            "corrections" => stats.corrections as i64, "adjustments" => stats.adjustments as i64,
            "replayed_ticks" => stats.replayed_ticks as i64,
            "last_error" => stats.last_error, "max_error" => stats.max_error, "last_mismatch" => stats.last_mismatch.as_str(),
        }
    }
}

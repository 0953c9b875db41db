//! `TandemWorld`: what scripts see of the world. Each call is checked here and passed on.

mod attachments;
mod named;
mod objects;
mod ownership;
mod relevance;
mod rewind;
mod simulation;
mod traffic;

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::server::Config;

use super::{Authority, Entity, World};
use crate::engine::label;
use crate::settings;

pub(super) fn initial_config() -> Config {
    let amount = |name, value: f32| if is_amount(name, value.into()) { value } else { 0.0 };
    Config {
        snapshot_rate: amount("tandem/snapshot_rate", settings::SNAPSHOT_RATE.get()),
        relevance_enabled: settings::RELEVANCE_ENABLED.get(),
        relevance_radius: amount("tandem/relevance_radius", settings::RELEVANCE_RADIUS.get()),
        bandwidth_limit: settings::BANDWIDTH_LIMIT.get(),
        incremental: settings::INCREMENTAL_REPLICATION.get(),
        reliable: settings::RELIABLE_REPLICATION.get(),
        ..Config::default()
    }
}

/// Replication, prediction and lag compensation: `multiplayer.world`.
///
/// It works over any [MultiplayerPeer], and offline as a server with no clients. The properties
/// count on the server, and start with the project settings of the same names under `tandem/`.
#[derive(GodotClass)]
#[class(no_init, tool, base = RefCounted)]
pub struct TandemWorld {
    world: Rc<World>,
    /// The current physics tick. On a client it is the tick being predicted, ahead of the server's.
    #[var(get, no_set)]
    tick: PhantomVar<i64>,
    /// Snapshots a second; 0 for one each tick.
    #[var(get, set)]
    snapshot_rate: PhantomVar<f32>,
    /// Whether distance decides what a client gets. [method TandemReplica.set_visible_to] always counts.
    #[var(get = is_relevance_enabled, set)]
    relevance_enabled: PhantomVar<bool>,
    /// A client gets only the objects this close to its pawn or view; 0 for all. One that has
    /// lost both keeps its last centre, and one that never had either gets only what is always relevant.
    #[var(get, set)]
    relevance_radius: PhantomVar<f32>,
    /// A client also predicts the objects with [constant TandemReplica.PREDICT_NEARBY] this close to one
    /// that it owns and predicts. Until it is set, it is 10 metres, or 600 pixels in 2D.
    #[var(get, set)]
    prediction_radius: PhantomVar<f32>,
    /// Bytes a second for each client; 0 for no limit. Past it objects take turns by priority.
    #[var(get, set)]
    bandwidth_limit: PhantomVar<i64>,
    /// Also sends each resting object about every two seconds.
    #[var(get = is_incremental_replication, set)]
    incremental_replication: PhantomVar<bool>,
    /// Every snapshot arrives, in order, whatever the limit. A client 30 seconds behind is dropped.
    #[var(get = is_reliable_replication, set)]
    reliable_replication: PhantomVar<bool>,
    base: Base<RefCounted>,
}

impl TandemWorld {
    pub fn create(world: Rc<World>) -> Gd<Self> {
        let object = Gd::from_init_fn(|base| Self {
            world: world.clone(),
            tick: PhantomVar::default(),
            snapshot_rate: PhantomVar::default(),
            relevance_enabled: PhantomVar::default(),
            relevance_radius: PhantomVar::default(),
            prediction_radius: PhantomVar::default(),
            bandwidth_limit: PhantomVar::default(),
            incremental_replication: PhantomVar::default(),
            reliable_replication: PhantomVar::default(),
            base,
        });
        world.shared.signals.object.get_or_init(|| object.instance_id());
        object
    }

    /// The world, once it has noticed a peer that a script closed.
    fn current(this: &Gd<Self>) -> Rc<World> {
        let world = this.bind().world.clone();
        world.shared.link.refresh();
        world
    }

    /// Logs what to do instead unless this is the server.
    fn on_server(this: &Gd<Self>, function: &str) -> Option<Rc<Authority>> {
        let authority = Self::current(this).authority();
        if authority.is_none() {
            godot_error!(
                "Only the server can call {function}(). On a client, ask the server with an RPC."
            );
        }
        authority
    }

    fn configure(&self, change: impl FnOnce(&mut Config)) {
        let mut config = self.world.shared.config.get();
        change(&mut config);
        self.world.shared.config.set(config);
        if let Some(authority) = self.world.authority() {
            authority.server.get().configure(config);
        }
    }

    /// Logs an error unless `node` is replicated.
    fn require(
        this: &Gd<Self>,
        node: Option<Gd<Node>>,
        function: &str,
    ) -> Option<(Rc<Entity>, NetId)> {
        let found =
            node.as_ref().and_then(|node| this.bind().world.shared.registry.replicated(node));
        if found.is_none() {
            let node = node.as_ref().map_or("null".into(), label);
            godot_error!(
                "{function}() needs a replicated node, which {node} is not. Give it a TandemReplica and add it to the tree on the server."
            );
        }
        found
    }
}

fn is_amount(name: &str, value: f64) -> bool {
    let valid = (0.0..=f64::from(u32::MAX)).contains(&value);
    if !valid {
        godot_error!(
            "{name} cannot be {value}. Use a positive number up to {}, or 0 to turn it off.",
            u32::MAX
        );
    }
    valid
}

#[godot_api]
impl TandemWorld {
    /// A named RPC runs on the server.
    #[constant]
    const TARGET_SERVER: i32 = 0;
    /// A named RPC runs on the owner of its node.
    #[constant]
    const TARGET_OWNER: i32 = 1;
    /// A named RPC runs on the server and every client, the caller included.
    #[constant]
    const TARGET_ALL: i32 = 2;
    /// A named RPC runs on every peer but the caller.
    #[constant]
    const TARGET_OTHERS: i32 = 3;

    /// A correction rewinds the predicted rigid bodies, and steps the physics again.
    #[constant]
    const PHYSICS_REPLAY: i32 = 0;
    /// A correction moves the predicted rigid bodies towards where the server's state puts them by now.
    #[constant]
    const PHYSICS_FORECAST: i32 = 1;

    /// An object was spawned, or on a client came into view. It is not sent for a level's own nodes.
    #[signal]
    fn spawned(node: Gd<Node>);

    /// An object was despawned, or on a client left the view. The node is about to be freed.
    #[signal]
    fn despawned(node: Gd<Node>);

    /// On every peer that has the object.
    #[signal]
    fn owner_changed(node: Gd<Node>, peer: i64);

    /// A tick's predictors have run, and its `_physics_process` calls are next. Not sent for replays.
    #[signal]
    fn ticked(tick: i64);

    #[func]
    fn get_tick(&self) -> i64 {
        self.world.side().tick().into()
    }

    #[func]
    fn get_snapshot_rate(&self) -> f32 {
        self.world.shared.config.get().snapshot_rate
    }

    #[func]
    fn set_snapshot_rate(&self, rate: f32) {
        if is_amount("snapshot_rate", rate.into()) {
            self.configure(|config| config.snapshot_rate = rate);
        }
    }

    #[func]
    fn is_relevance_enabled(&self) -> bool {
        self.world.shared.config.get().relevance_enabled
    }

    #[func]
    fn set_relevance_enabled(&self, enabled: bool) {
        self.configure(|config| config.relevance_enabled = enabled);
    }

    #[func]
    fn get_relevance_radius(&self) -> f32 {
        self.world.shared.config.get().relevance_radius
    }

    #[func]
    fn set_relevance_radius(&self, radius: f32) {
        if is_amount("relevance_radius", radius.into()) {
            self.configure(|config| config.relevance_radius = radius);
        }
    }

    #[func]
    fn get_prediction_radius(&self) -> f32 {
        let predictions = &self.world.shared.predictions;
        predictions.nearby.radius(predictions.is_flat())
    }

    #[func]
    fn set_prediction_radius(&self, radius: f32) {
        if is_amount("prediction_radius", radius.into()) {
            self.world.shared.predictions.nearby.set_radius(radius);
        }
    }

    #[func]
    fn get_bandwidth_limit(&self) -> i64 {
        self.world.shared.config.get().bandwidth_limit.into()
    }

    #[func]
    fn set_bandwidth_limit(&self, limit: i64) {
        if is_amount("bandwidth_limit", limit as f64) {
            self.configure(|config| config.bandwidth_limit = limit as u32);
        }
    }

    #[func]
    fn is_incremental_replication(&self) -> bool {
        self.world.shared.config.get().incremental
    }

    #[func]
    fn set_incremental_replication(&self, enabled: bool) {
        self.configure(|config| config.incremental = enabled);
    }

    #[func]
    fn is_reliable_replication(&self) -> bool {
        self.world.shared.config.get().reliable
    }

    #[func]
    fn set_reliable_replication(&self, enabled: bool) {
        self.configure(|config| config.reliable = enabled);
    }
}

//! The objects that have a tick function, which runs on the server and ahead of it on the owner.

pub mod body;
pub mod census;
mod control;
pub mod hold;
mod hush;
mod loose;
pub mod mode;
mod nearby;
mod predictor;
pub mod rigid;
mod seat;
mod server_body;
mod shapes;
pub mod stand_in;
mod visuals;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ahash::AHashMap;
use godot::prelude::*;
use tandem_core::Lineup;
use tandem_core::PeerId;
use tandem_core::input::Channel;

pub use predictor::{Effect, Mismatch, Predictor, State, Step, pace_of};
pub use visuals::find_visual;

use super::entity::{Entity, Phase};
use super::input::{Bytes, Inputs, borrowed};
use super::nodes::replica_of;
use super::registry::Registry;
use crate::engine::label;
use crate::engine::spatial::Spatial;
use nearby::Nearby;

pub struct Predictions {
    registry: Rc<Registry>,
    inputs: Rc<Inputs>,
    /// In the order in which they tick.
    list: RefCell<Lineup<i64, Rc<Predictor>>>,
    by_node: RefCell<AHashMap<InstanceId, Rc<Predictor>>>,
    /// How many of them are rigid bodies.
    rigid_count: Cell<usize>,
    pub nearby: Nearby,
}

impl Predictions {
    pub fn new(registry: Rc<Registry>, inputs: Rc<Inputs>) -> Self {
        Self {
            registry,
            inputs,
            list: RefCell::default(),
            by_node: RefCell::default(),
            rigid_count: Cell::new(0),
            nearby: Nearby::default(),
        }
    }

    pub fn has_rigid(&self) -> bool {
        self.rigid_count.get() > 0
    }

    /// Whether the predicted objects are 2D ones.
    pub fn is_flat(&self) -> bool {
        let entities = self.subjects().map(|(_, entity)| entity).chain(self.nearby.all());
        entities.filter_map(|entity| Some(entity.spatial()?.is_flat())).next().unwrap_or(false)
    }

    fn count(&self, predictor: &Predictor, change: isize) {
        if predictor.rigid.is_some() {
            self.rigid_count.update(|count| count.saturating_add_signed(change));
        }
        if predictor.rigid.is_some() || !self.nearby.is_empty() {
            self.nearby.has_changed.set(true);
        }
    }

    pub fn of(&self, entity: &Entity) -> Option<Rc<Predictor>> {
        self.by_node.borrow().get(&entity.key).cloned()
    }

    pub fn all(&self) -> Vec<Rc<Predictor>> {
        self.list.borrow().to_vec()
    }

    #[inline]
    pub fn is_in_use(&self) -> bool {
        !self.list.borrow().is_empty()
    }

    /// Returns whether the node had one.
    pub fn replace(&self, node: InstanceId, predictor: Option<Predictor>) -> bool {
        let old = self.by_node.borrow_mut().remove(&node);
        if let Some(old) = &old {
            self.list.borrow_mut().remove(&node.to_i64());
            self.count(old, -1);
            old.removed.set(true);
            old.smoothing.remove_offsets();
            old.cancel_spawns();
        }
        if let Some(predictor) = predictor.map(Rc::new) {
            self.count(&predictor, 1);
            self.by_node.borrow_mut().insert(node, predictor.clone());
            self.list.borrow_mut().push(node.to_i64(), predictor);
        }
        old.is_some()
    }

    /// The predictor's entity, if both are there to be ticked.
    pub fn subject(&self, predictor: &Predictor) -> Option<Rc<Entity>> {
        if predictor.removed.get() {
            return None;
        } else if !predictor.node.is_instance_valid() {
            self.replace(predictor.key, None);
            return None;
        }
        let entity = self.registry.of(&predictor.node);
        if entity.is_none()
            && predictor.node.is_inside_tree()
            && replica_of(&predictor.node).is_none()
        {
            self.registry.complaints.complain(
                &predictor.node,
                "it cannot be predicted without a TandemReplica. Add one as its child.",
            );
        }
        entity.filter(|entity| {
            entity.present.get() && entity.phase.get() != Phase::Dead && entity.node.is_node_ready()
        })
    }

    /// Each predictor that is there to be ticked once its turn comes, with its entity.
    pub fn subjects(&self) -> impl Iterator<Item = (Rc<Predictor>, Rc<Entity>)> {
        self.all()
            .into_iter()
            .filter_map(|predictor| self.subject(&predictor).map(|it| (predictor, it)))
    }

    /// Calls the tick function with the current tick's input.
    pub fn run_step(
        &self,
        predictor: &Predictor,
        entity: &Entity,
        input_on: impl Fn(PeerId, Channel) -> Bytes,
    ) {
        predictor.prepare(entity);
        if !entity.present.get()
            || !entity.node.can_process()
            || entity.node.is_queued_for_deletion()
        {
            return;
        }
        let input_on = |peer, channel| {
            predictor.channel.set(Some(channel));
            input_on(peer, channel)
        };
        let cached =
            predictor.controls.borrow().upgrade().filter(|controls| controls.present.get());
        let controls = cached.or_else(|| self.inputs.controls_of(entity, &predictor.step));
        predictor.controls.replace(controls.as_ref().map(Rc::downgrade).unwrap_or_default());
        let input = match controls {
            Some(controls) if !self.inputs.prepare(&controls) => return,
            Some(controls) => controls.copy(borrowed(&self.inputs.input_of(&controls, input_on))),
            None => {
                let (bytes, _) = input_on(entity.owner.get(), Channel::Raw).unwrap_or_default();
                PackedByteArray::from(bytes).to_variant()
            }
        };
        if entity.present.get() {
            predictor.run(entity, &input, &self.registry.own_codec());
        }
    }

    /// The predictor and the entity of a node that calls `function`. Logs an error unless it has
    /// them, and `is_in_tick` holds for it.
    pub fn source_of_effect(
        &self,
        node: &Gd<Node>,
        function: &str,
        is_in_tick: impl FnOnce(&Rc<Entity>) -> bool,
    ) -> Option<(Rc<Predictor>, Rc<Entity>)> {
        let entity = self.registry.of(node).filter(is_in_tick);
        let found = entity.and_then(|entity| Some((self.of(&entity)?, entity)));
        if found.is_none() {
            godot_error!(
                "{}: {function}() works only inside _tandem_tick, on a node with a TandemReplica.",
                label(node)
            );
        }
        found
    }

    /// The node has jumped, and nobody is to see it glide.
    pub fn teleport(&self, entity: &Entity) {
        entity.teleported.set(true);
        self.skip_smoothing(entity);
        entity.skip_interpolation();
    }

    pub fn skip_smoothing(&self, entity: &Entity) {
        if let Some(predictor) = self.of(entity) {
            predictor.smoothing.skip();
        }
    }

    pub fn restart_all(&self) {
        for predictor in self.all() {
            predictor.is_member.set(false);
            predictor.is_awaited.set(false);
            predictor.restart();
            predictor.cancel_spawns();
            if matches!(predictor.step, Step::Free) {
                self.replace(predictor.key, None);
            }
        }
    }

    /// Ticks see the visuals, and a camera or a ray among them, where they belong.
    pub fn remove_offsets(&self) {
        self.all().iter().for_each(|predictor| predictor.smoothing.remove_offsets());
    }

    /// With the fraction of a tick in each frame, and with `None` after each tick. Which of the two
    /// counts depends on whether the engine interpolates the node itself.
    pub fn smooth_visuals(&self, fraction: Option<f32>) {
        for (predictor, entity) in self.subjects() {
            let smoothing = &predictor.smoothing;
            if entity.is_held.get() {
                smoothing.remove_offsets();
                smoothing.end_fades();
            } else if let Some(body) = &predictor.body
                && (predictor.step.companion().is_some() || smoothing.finds_visuals.get())
                && (!entity.remote.get() || smoothing.is_handing_over())
                && entity.node.is_physics_interpolated_and_enabled() == fraction.is_none()
            {
                smoothing.show(&body.spatial, fraction, || visuals_of(&predictor));
            }
        }
    }
}

fn visuals_of(predictor: &Predictor) -> Vec<Spatial> {
    let mut found = Vec::new();
    if let Some(companion) = predictor.step.companion() {
        let paths = companion.dyn_bind().settings().visuals;
        let find = |path| Spatial::of(&find_visual(companion, &predictor.node, &path)?);
        found.extend(paths.iter_shared().filter_map(find));
    }
    if found.is_empty() && predictor.smoothing.finds_visuals.get() {
        visuals::find_all_visuals(&predictor.node, &mut found);
    }
    found
}

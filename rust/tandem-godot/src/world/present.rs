//! Sets a client's nodes to the state that is due in this frame.
//!
//! First all that is to be set is worked out while the core is borrowed. Only then is it set, since
//! that runs scripts.

use std::rc::Rc;

use glam::Vec3;
use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::client::{Client, Replica};
use tandem_core::clock::Timing;
use tandem_core::state::{Pose, Span};

use super::apply::{Action, between, perform};
use super::entity::Registry;
use super::{Entity, World};
use crate::direct::prefetch;
use crate::value;

#[derive(Default)]
pub struct Scratch {
    actions: Vec<(Rc<Entity>, Action)>,
    /// Predicted objects that the server has just taken over, each with how far off it is drawn.
    blends: Vec<(Rc<Entity>, Vec3)>,
    last_time: f64,
}

/// How an entity is shown.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// At the view time.
    Remote,
    /// The newest of everything: for a node that is new, or about to be simulated here.
    Newest,
    /// The newest of what its prediction does not cover.
    Predicted,
}

impl World {
    pub(super) fn present(&self, fraction: f64) {
        let mut scratch = self.drawing.take();
        let time = self.client(|client| {
            let time = client.begin_frame(fraction);
            let registry = self.registry.borrow();
            warm_up(client, &registry);
            client.for_each_changing(|replica, time, timing| {
                let Some(Some(entity)) = registry.dense.get(replica.slot as usize) else {
                    return false;
                };
                let blending =
                    scratch.blends.iter().any(|(blended, _)| Rc::ptr_eq(blended, entity));
                blending.then(|| entity.binding().map(|binding| binding.pose.take()));
                if entity.remote.get() || !replica.layout().owner_authority {
                    self.plan(
                        entity,
                        replica,
                        self.mode_of(entity),
                        time,
                        timing,
                        &mut scratch.actions,
                    );
                }
                blending
            });
            time
        });
        if !scratch.blends.is_empty() {
            scratch.blend(time.unwrap_or_default());
        }
        scratch.last_time = time.unwrap_or_default();
        scratch.actions.drain(..).for_each(|(entity, action)| perform(&entity, action));
        // A script that ran meanwhile may have begun a blend.
        scratch.blends.append(&mut self.drawing.take().blends);
        self.drawing.set(scratch);
    }

    fn mode_of(&self, entity: &Entity) -> Mode {
        match entity.remote.get() {
            true => Mode::Remote,
            false
                if self.predictions.of(entity).is_some_and(|predictor| predictor.is_running()) =>
            {
                Mode::Predicted
            }
            false => Mode::Newest,
        }
    }

    /// Sets one node's state at once.
    pub(super) fn present_now(&self, entity: &Rc<Entity>) {
        let mut actions = Vec::new();
        self.client(|client| {
            let (time, timing) = (client.view().time, client.timing()?);
            let replica = client.replica_mut(entity.id.get()?)?;
            let mode = self.mode_of(entity);
            entity.binding()?.forget();
            self.plan(entity, replica, mode, time, &timing, &mut actions);
            Some(())
        });
        actions.into_iter().for_each(|(entity, action)| perform(&entity, action));
    }

    /// Draws the entity at `position` for now, and eases it over to where the server has it.
    pub(super) fn blend_from(&self, entity: &Rc<Entity>, position: Vec3) {
        if let Some(mut spatial) =
            entity.spatial.as_ref().filter(|_| entity.remote.get() && entity.present.get()).cloned()
        {
            let mut scratch = self.drawing.take();
            scratch.blends.push((entity.clone(), position - spatial.position()));
            self.drawing.set(scratch);
            spatial.set_position(position);
        }
    }

    #[inline]
    fn plan(
        &self,
        entity: &Rc<Entity>,
        replica: &mut Replica,
        mode: Mode,
        time: f64,
        timing: &Timing,
        actions: &mut Vec<(Rc<Entity>, Action)>,
    ) {
        let binding = entity.binding.borrow();
        let Some(binding) = binding.as_ref() else {
            return;
        };
        let (forced, is_stale) = (replica.take_refresh(), binding.is_stale.take());
        let mut act = |action| actions.push((entity.clone(), action));
        let predictor = (mode == Mode::Predicted).then(|| self.predictions.of(entity)).flatten();
        let is_predicted =
            |source| predictor.as_ref().is_some_and(|predictor| predictor.covers(source));
        let span = if mode == Mode::Remote {
            replica.span(time, timing)
        } else {
            Span::hold(replica.newest())
        };
        if binding.has_pose() && mode != Mode::Predicted {
            let pose = span.pose(&binding.layout, &Pose::IDENTITY);
            if binding.pose.replace(Some(pose)) != Some(pose) || forced || mode == Mode::Newest {
                act(Action::Pose(pose));
            }
        }
        for (index, slot) in binding.lane_slots.iter().enumerate() {
            let own = &span.current().lanes[slot.lanes.clone()];
            let last = &mut binding.lanes.borrow_mut()[slot.lanes.clone()];
            let step = last != own || is_stale || mode == Mode::Newest;
            last.copy_from_slice(own);
            let mut numbers = binding.numbers(slot, own);
            let between = slot.interpolated && span.weight > 0.0 && span.weight < 1.0;
            if between {
                let to = binding.numbers(slot, &span.to.lanes[slot.lanes.clone()]);
                numbers = numbers.map(|index, from| {
                    from + (to.as_slice()[index] - from) * f64::from(span.weight)
                });
            }
            if !is_predicted(&binding.layout.lane_fields[slot.field].source) {
                act(Action::Lanes {
                    slot: index,
                    value: numbers.to_variant(),
                    step: step || !slot.interpolated,
                });
            }
        }
        let (shown, next) = (span.current().tick, span.to.tick);
        replica.take_values(
            if mode == Mode::Remote { shown } else { Tick::MAX },
            |index, bytes| {
                let slot = binding.value_slots.iter().position(|slot| {
                    slot.index == index && !is_predicted(&binding.layout.values[index].source)
                });
                if let Some((slot, value)) =
                    slot.and_then(|slot| Some((slot, value::decode(bytes)?)))
                {
                    binding.value_slots[slot].bytes.replace(bytes.into());
                    act(Action::Value { slot, value, step: true });
                }
            },
        );
        for (index, slot) in binding
            .value_slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| slot.interpolated && shown < next)
        {
            if let Some((from, to, weight)) =
                replica.value_span(slot.index, [shown, next], time, timing)
                && let Some(value) = value::decode(from)
                    .zip(value::decode(to))
                    .and_then(|(from, to)| between(&from, &to, weight))
            {
                act(Action::Value { slot: index, value, step: false });
            }
        }
    }
}

/// Has the processor fetch what the frame is about to read, many objects at a time.
fn warm_up(client: &Client, registry: &Registry) {
    let entities = || {
        client
            .changing()
            .filter_map(|(slot, replica)| Some((registry.dense.get(slot)?.as_ref()?, replica)))
    };
    for (entity, replica) in entities() {
        prefetch(replica, 1);
        prefetch(Rc::as_ptr(entity), 2);
    }
    for (entity, _) in entities() {
        entity.binding.borrow().iter().for_each(|binding| prefetch(Rc::as_ptr(binding), 3));
        prefetch(entity.node.obj_sys(), 2);
    }
}

impl Scratch {
    fn blend(&mut self, time: f64) {
        const SECONDS: f64 = 0.25;
        let elapsed =
            (time - self.last_time) / f64::from(Engine::singleton().get_physics_ticks_per_second());
        for (entity, offset) in &mut self.blends {
            *offset *= (-elapsed / SECONDS).exp() as f32;
            if offset.length() < 0.001 {
                *offset = Vec3::ZERO;
            }
            for (_, action) in
                self.actions.iter_mut().filter(|(other, _)| Rc::ptr_eq(other, entity))
            {
                if let Action::Pose(pose) = action {
                    pose.position += *offset;
                }
            }
        }
        self.blends.retain(|(entity, offset)| *offset != Vec3::ZERO && entity.id.get().is_some());
    }
}

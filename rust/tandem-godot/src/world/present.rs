//! Works out what of a client's nodes is to be set in this frame.
//!
//! That happens while the core is borrowed. Only afterwards is it set, since that runs scripts.

use std::rc::Rc;

use glam::Vec3;
use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::client::{Client, Drawing, Replica};
use tandem_core::state::{Pose, PoseExtras, Source, Span};
use tandem_core::wire::messages::Write;

use super::assign::Stage;
use super::binding::Binding;
use super::entity::Registry;
use super::perform::{Action, Data};
use super::slot::Carrier;
use super::{Entity, World};
use crate::engine::direct::prefetch;

type Actions = Vec<(Rc<Entity>, Action)>;

#[derive(Default)]
pub struct Scratch {
    actions: Actions,
    /// Predicted objects that the server has just taken over, each with how far off it is drawn.
    blends: Vec<(Rc<Entity>, Vec3)>,
    last_time: f64,
}

/// How an entity is shown.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// At the view time.
    Remote,
    /// The newest of everything: for a node that is about to be simulated or predicted here.
    Newest,
    /// The newest of what its prediction does not cover.
    Predicted,
}

/// What a pass over the objects sets.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Everything,
    /// The poses of this frame are set already.
    Values,
}

impl World {
    pub(super) fn present(&self, pass: Pass) {
        let mut scratch = self.drawing.take();
        let time = self.client(|client| {
            let registry = self.registry.borrow();
            if pass == Pass::Everything {
                warm_up(client, &registry);
            }
            client.for_each_changing(|replica, drawing| {
                if pass == Pass::Values && !replica.has_pending_values() {
                    return true;
                }
                let Some(Some(entity)) = registry.dense.get(replica.index as usize) else {
                    // A node that is made later is given every value.
                    replica.take_values(None, drawing, |_, _, _| {});
                    return false;
                };
                let blending =
                    scratch.blends.iter().any(|(blended, _)| Rc::ptr_eq(blended, entity));
                if blending {
                    entity.binding().map(|binding| binding.pose.take());
                }
                if entity.remote.get() || !replica.layout().owner_authority {
                    self.plan(entity, replica, drawing.time, drawing, &mut scratch.actions);
                } else {
                    replica.take_values(None, drawing, |_, _, _| {});
                    plan_writes(entity, replica, drawing, &mut scratch.actions);
                }
                blending
            });
            client.view().time
        });
        if !scratch.blends.is_empty() {
            scratch.blend(time.unwrap_or_default());
        }
        scratch.last_time = time.unwrap_or_default();
        let mut actions = std::mem::take(&mut scratch.actions);
        self.drawing.set(scratch);
        self.perform(&mut actions, Stage::Running);
        let mut scratch = self.drawing.take();
        scratch.actions = actions;
        self.drawing.set(scratch);
    }

    fn mode_of(&self, entity: &Entity) -> Mode {
        if entity.remote.get() {
            Mode::Remote
        } else if self.predictions.of(entity).is_some_and(|predictor| predictor.is_running()) {
            Mode::Predicted
        } else {
            Mode::Newest
        }
    }

    /// Sets one node's state at once, as of the event that is running if the view has not reached it.
    /// At any stage but the last, every value is set anew.
    pub(super) fn present_now(&self, entity: &Rc<Entity>, stage: Stage) {
        let (mut actions, Some((id, binding))) =
            (Vec::new(), entity.id.get().zip(entity.binding()))
        else {
            return;
        };
        binding.forget();
        self.client(|client| {
            client.visit(id, |replica, drawing| {
                if stage != Stage::Running {
                    replica.restart_values(drawing.released);
                }
                self.plan(
                    entity,
                    replica,
                    drawing.time.max(drawing.released.into()),
                    drawing,
                    &mut actions,
                );
            })
        });
        if stage != Stage::Running {
            let first = entity.first_values.borrow().assignments();
            actions
                .extend(first.into_iter().map(|it| (entity.clone(), Action::First(Box::new(it)))));
        }
        self.perform(&mut actions, stage);
    }

    /// For an object that this client simulates.
    pub(super) fn take_writes(&self, entity: &Rc<Entity>) {
        let mut actions = Vec::new();
        self.client(|client| {
            client.visit(entity.id.get()?, |replica, drawing| {
                plan_writes(entity, replica, drawing, &mut actions)
            })
        });
        self.perform(&mut actions, Stage::Running);
    }

    /// Draws the entity at `position` for now, and eases it over to where the server has it.
    pub(super) fn blend_from(&self, entity: &Rc<Entity>, position: Vec3) {
        if let Some(mut spatial) =
            entity.spatial().filter(|_| entity.remote.get() && entity.present.get()).cloned()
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
        time: f64,
        drawing: &Drawing,
        actions: &mut Actions,
    ) {
        let binding = entity.binding.borrow();
        let Some(binding) = binding.as_ref() else {
            return;
        };
        let (mode, start) = (self.mode_of(entity), actions.len());
        let (forced, is_stale) = (replica.take_refresh(), binding.is_stale.take());
        let mut act = |action| actions.push((entity.clone(), action));
        let predictor = if mode == Mode::Predicted { self.predictions.of(entity) } else { None };
        let is_predicted =
            |source| predictor.as_ref().is_some_and(|predictor| predictor.covers(source));
        let span = match mode {
            Mode::Remote => replica.span(time, &drawing.timing),
            Mode::Newest | Mode::Predicted => Span::hold(replica.latest()),
        };
        let pose = (binding.has_pose() && mode != Mode::Predicted)
            .then(|| span.pose(&binding.layout, &Pose::IDENTITY));
        if binding.has_lane_slots {
            let sample = replica.stepped(&span, drawing);
            for slot in &binding.slots {
                let Carrier::Lanes { field, lanes, .. } = &slot.carrier else {
                    continue;
                };
                if is_predicted(&binding.layout.lane_fields[*field].source) {
                    continue;
                }
                let sample =
                    if slot.is_blended || slot.is_velocity { span.current() } else { sample };
                let (own, next) = (&sample.lanes[lanes.clone()], &span.to.lanes[lanes.clone()]);
                let last = &mut binding.lanes.borrow_mut()[lanes.clone()];
                let blends =
                    slot.is_blended && span.weight > 0.0 && span.weight < 1.0 && own != next;
                // A packet that came late may have taken away the state that it was blending to.
                let is_stranded = slot.is_between.get() && !blends;
                if last != own || is_stale || forced || slot.is_velocity || is_stranded {
                    act(Action::Step(slot.clone(), sample.tick, Data::lanes(own)));
                }
                last.copy_from_slice(own);
                if blends {
                    act(Action::between(slot, [own, next].map(Data::lanes), span.weight.into()));
                }
            }
        }
        let (shown, next) = (span.current().tick, span.to.tick);
        replica.take_values(
            (mode == Mode::Remote).then_some(shown),
            drawing,
            |index, tick, bytes| {
                let source = &binding.layout.values[index].source;
                match (source, binding.value_slot(index)) {
                    (Source::PoseExtras, _) if binding.extras_index.is_some() => {
                        take_extras(binding, bytes)
                    }
                    (Source::Input(ordinal), _) => act(Action::Input(*ordinal, bytes.into())),
                    (_, Some(slot)) if !is_predicted(source) && !bytes.is_empty() => {
                        act(Action::Step(slot.clone(), tick, Data::Bytes(bytes.into())));
                    }
                    _ => {}
                }
            },
        );
        if binding.has_blended_values && shown < next {
            for slot in binding.slots.iter().filter(|slot| slot.is_blended) {
                if let Some(index) = slot.value_index()
                    && let Some((from, to, weight)) =
                        replica.value_span(index, [shown, next], time, &drawing.timing)
                {
                    act(Action::between(
                        slot,
                        [from, to].map(|bytes| Data::Bytes(bytes.into())),
                        weight,
                    ));
                }
            }
        }
        if let Some(pose) = pose {
            let is_new = binding.pose.replace(Some(pose)) != Some(pose);
            if is_new || forced || binding.has_new_extras.get() || mode == Mode::Newest {
                // Setters find the node in place.
                actions.insert(start, (entity.clone(), Action::Pose(pose)));
            }
        }
    }
}

fn take_extras(binding: &Binding, bytes: &[u8]) {
    binding.extras.set(PoseExtras::decode(bytes));
    binding.has_new_extras.set(true);
}

fn plan_writes(
    entity: &Rc<Entity>,
    replica: &mut Replica,
    drawing: &Drawing,
    actions: &mut Actions,
) {
    while let Some(write) = replica.take_write(drawing) {
        let Some(binding) = entity.binding() else {
            return;
        };
        let (tick, start): (Tick, _) = (write.tick, actions.len());
        for slot in &binding.slots {
            let data = match slot.carrier {
                Carrier::Lanes { field, .. } => {
                    entry(&write.lanes, field).map(|it| Data::lanes(it))
                }
                Carrier::Value(index) => {
                    entry(&write.values, index).map(|it| Data::Bytes(it[..].into()))
                }
                Carrier::Spawn(_) | Carrier::First => None,
            };
            actions
                .extend(data.map(|data| (entity.clone(), Action::Step(slot.clone(), tick, data))));
        }
        let Write { lanes, values, teleported, .. } = write;
        let extras = binding
            .extras_index
            .and_then(|index| entry(&values, index))
            .map(|it| PoseExtras::decode(it));
        actions.insert(start, (entity.clone(), Action::written_pose(lanes, extras, teleported)));
    }
}

fn entry<T>(entries: &[(u32, T)], index: usize) -> Option<&T> {
    entries.iter().find(|(other, _)| *other as usize == index).map(|(_, entry)| entry)
}

/// Has the processor fetch what the frame is about to read, many objects at a time.
fn warm_up(client: &Client, registry: &Registry) {
    let entities = || {
        client.changing().filter_map(|replica| {
            Some((registry.dense.get(replica.index as usize)?.as_ref()?, replica))
        })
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
    pub fn is_blending(&self, entity: &Rc<Entity>) -> bool {
        self.blends.iter().any(|(blended, _)| Rc::ptr_eq(blended, entity))
    }

    fn blend(&mut self, time: f64) {
        const SECONDS: f64 = 0.25;
        let elapsed =
            (time - self.last_time) / f64::from(Engine::singleton().get_physics_ticks_per_second());
        for (entity, offset) in &mut self.blends {
            *offset *= (-elapsed / SECONDS).exp() as f32;
            if offset.length() < 0.001 {
                *offset = Vec3::ZERO;
            }
            let extras = entity.binding().map(|binding| binding.extras.get()).unwrap_or_default();
            for (_, action) in
                self.actions.iter_mut().filter(|(other, _)| Rc::ptr_eq(other, entity))
            {
                if let Action::Pose(pose) = action {
                    pose.position += extras.zoom_in(Pose { position: *offset, ..*pose }).position;
                }
            }
        }
        self.blends.retain(|(entity, offset)| *offset != Vec3::ZERO && entity.id.get().is_some());
    }
}

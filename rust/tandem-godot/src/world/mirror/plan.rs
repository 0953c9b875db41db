//! Works out what of a client's nodes is to be set in this frame.
//!
//! That happens while the core is borrowed. Only afterwards is it set, since that runs scripts.

use std::rc::Rc;

use glam::Vec3;
use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::client::{Client, Drawing, Replica};
use tandem_core::state::{Pose, PoseExtras, Source};
use tandem_core::wire::messages::Write;

use super::action::{Action, Data};
use crate::engine::prefetch::prefetch_shared;
use crate::world::Entity;
use crate::world::prediction::{Predictions, Predictor};
use crate::world::state::binding::Binding;
use crate::world::state::slot::Carrier;

pub type Actions = Vec<(Rc<Entity>, Action)>;

#[derive(Default)]
pub struct Plan {
    /// These are set first, so that setters find every node in place.
    pub poses: Vec<(Rc<Entity>, Pose)>,
    /// Those of one object are in a row.
    pub actions: Actions,
}

/// Predicted objects that the server has just taken over, each with how far off it is drawn.
#[derive(Default)]
pub struct Blends {
    pub offsets: Vec<(Rc<Entity>, Vec3)>,
    last_time: f64,
}

/// How an entity is shown.
enum Mode {
    /// At this view time.
    Remote(f64),
    /// The newest of everything: for a node that is about to be simulated or predicted here.
    Newest,
    /// The newest of what its prediction does not cover.
    Predicted(Rc<Predictor>),
}

impl Mode {
    #[inline(always)]
    fn time(&self) -> Option<f64> {
        if let Self::Remote(time) = self { Some(*time) } else { None }
    }
}

/// What a pass over the objects sets.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Everything,
    /// The poses of this frame are set already.
    Values,
}

/// `entities` are by `Replica::index`.
pub fn plan_all(
    client: &mut Client,
    entities: &[Option<Rc<Entity>>],
    predictions: &Predictions,
    blends: &mut Blends,
    pass: Pass,
    out: &mut Plan,
) {
    let fetch = |upcoming| {
        if pass == Pass::Everything {
            warm_up(upcoming, entities);
        }
    };
    client.for_each_changing_after(fetch, |replica, drawing| {
        if pass == Pass::Values && !replica.has_pending_values() {
            return true;
        }
        let Some(Some(entity)) = entities.get(replica.index as usize) else {
            // A node that is made later is given every value.
            replica.take_values(None, drawing, |_, _, _| {});
            return false;
        };
        let is_blending = !blends.offsets.is_empty() && blends.contains(entity);
        if is_blending && let Some(binding) = entity.binding() {
            binding.pose.take();
        }
        if entity.remote.get() || !replica.layout().owner_authority {
            plan(entity, predictions, replica, drawing.time, drawing, out);
        } else {
            replica.take_values(None, drawing, |_, _, _| {});
            plan_writes(entity, replica, drawing, &mut out.actions);
        }
        is_blending
    });
    blends.advance(client.view().time, &mut out.poses);
}

#[inline(always)]
pub fn plan(
    entity: &Rc<Entity>,
    predictions: &Predictions,
    replica: &mut Replica,
    time: f64,
    drawing: &Drawing,
    out: &mut Plan,
) {
    let binding = entity.binding.borrow();
    let Some(binding) = binding.as_ref() else {
        return;
    };
    let mode = match entity.remote.get() {
        true => Mode::Remote(time),
        false => predictions
            .of(entity)
            .filter(|it| it.is_running())
            .map_or(Mode::Newest, Mode::Predicted),
    };
    let (forced, is_stale) = (replica.take_refresh(), binding.is_stale.take());
    if binding.has_lane_slots || binding.has_blended_values || replica.has_pending_values() {
        plan_properties(
            entity,
            binding,
            replica,
            &mode,
            forced || is_stale,
            drawing,
            &mut out.actions,
        );
    }
    if binding.has_pose() && !matches!(mode, Mode::Predicted(_)) {
        let pose = replica.pose(mode.time(), &drawing.timing);
        let is_new = binding.pose.replace(Some(pose)) != Some(pose);
        if is_new || forced || binding.has_new_extras.get() || matches!(mode, Mode::Newest) {
            out.poses.push((entity.clone(), pose));
        }
    }
}

/// `is_forced` if lanes are to be set even where they have not changed.
#[inline(never)]
fn plan_properties(
    entity: &Rc<Entity>,
    binding: &Binding,
    replica: &mut Replica,
    mode: &Mode,
    is_forced: bool,
    drawing: &Drawing,
    actions: &mut Actions,
) {
    let mut act = |action| actions.push((entity.clone(), action));
    let is_predicted = |source| matches!(mode, Mode::Predicted(it) if it.covers(source));
    let span = replica.shown_span(mode.time(), &drawing.timing);
    if binding.has_lane_slots {
        let sample = replica.stepped(&span, drawing);
        for slot in &binding.slots {
            let Carrier::Lanes { field, lanes, .. } = &slot.carrier else {
                continue;
            };
            if is_predicted(&binding.layout.lane_fields[*field].source) {
                continue;
            }
            let sample = if slot.is_blended || slot.is_velocity { span.current() } else { sample };
            let (own, next) = (&sample.lanes[lanes.clone()], &span.to.lanes[lanes.clone()]);
            let last = &mut binding.lanes.borrow_mut()[lanes.clone()];
            let blends = slot.is_blended && span.weight > 0.0 && span.weight < 1.0 && own != next;
            // A packet that came late may have taken away the state that it was blending to.
            let is_stranded = slot.is_between.get() && !blends;
            if last != own || is_forced || slot.is_velocity || is_stranded {
                act(Action::Step(slot.clone(), sample.tick, Data::lanes(own)));
            }
            last.copy_from_slice(own);
            if blends {
                act(Action::between(slot, [own, next].map(Data::lanes), span.weight.into()));
            }
        }
    }
    let (shown, next) = (span.current().tick, span.to.tick);
    replica.take_values(mode.time().map(|_| shown), drawing, |index, tick, bytes| {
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
    });
    if let Some(time) = mode.time().filter(|_| binding.has_blended_values && shown < next) {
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
}

fn take_extras(binding: &Binding, bytes: &[u8]) {
    binding.extras.set(PoseExtras::decode(bytes));
    binding.has_new_extras.set(true);
}

pub fn plan_writes(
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

/// Has the processor fetch what the frame is about to read of two objects.
#[inline(always)]
fn warm_up([near, far]: [u32; 2], entities: &[Option<Rc<Entity>>]) {
    if let Some(Some(entity)) = entities.get(far as usize) {
        prefetch_shared(entity, 4);
    }
    if let Some(Some(entity)) = entities.get(near as usize)
        && let Some(binding) = &*entity.binding.borrow()
    {
        prefetch_shared(binding, 4);
    }
}

impl Blends {
    pub fn contains(&self, entity: &Rc<Entity>) -> bool {
        self.offsets.iter().any(|(blended, _)| Rc::ptr_eq(blended, entity))
    }

    fn advance(&mut self, time: f64, poses: &mut [(Rc<Entity>, Pose)]) {
        const SECONDS: f64 = 0.25;
        let ticks = time - std::mem::replace(&mut self.last_time, time);
        if self.offsets.is_empty() {
            return;
        }
        let elapsed = ticks / f64::from(Engine::singleton().get_physics_ticks_per_second());
        for (entity, offset) in &mut self.offsets {
            *offset *= (-elapsed / SECONDS).exp() as f32;
            if offset.length() < 0.001 {
                *offset = Vec3::ZERO;
            }
            let extras = entity.binding().map(|binding| binding.extras.get()).unwrap_or_default();
            for (_, pose) in poses.iter_mut().filter(|(other, _)| Rc::ptr_eq(other, entity)) {
                pose.position += extras.zoom_in(Pose { position: *offset, ..*pose }).position;
            }
        }
        self.offsets.retain(|(entity, offset)| *offset != Vec3::ZERO && entity.id.get().is_some());
    }
}

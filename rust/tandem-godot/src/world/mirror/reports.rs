//! Which objects this client simulates, and the reports of their states.

use std::cell::RefCell;
use std::rc::Rc;

use tandem_core::client::Client;
use tandem_core::state::Value;
use tandem_core::wire::value::Accept;
use tandem_core::{Lineup, NetId};

use super::bodies::Bodies;
use super::perform::Presenter;
use crate::link::Link;
use crate::value::EncodeError;
use crate::world::Shared;
use crate::world::entity::{Entity, Phase};
use crate::world::prediction::Predictions;
use crate::world::registry::Registry;
use crate::world::side::Core;
use crate::world::state::assign::Stage;
use crate::world::state::binding::Binding;
use crate::world::state::changes::{Changes, Problem};
use crate::world::state::slot::Carrier;

pub struct Reporter {
    client: Rc<Core<Client>>,
    link: Rc<Link>,
    registry: Rc<Registry>,
    predictions: Rc<Predictions>,
    presenter: Rc<Presenter>,
    simulated: RefCell<Lineup<NetId, Rc<Entity>>>,
    /// Of the objects that it does not simulate.
    pub bodies: Bodies,
}

impl Reporter {
    pub fn new(shared: &Shared, client: Rc<Core<Client>>, presenter: Rc<Presenter>) -> Self {
        Self {
            client,
            presenter,
            link: shared.link.clone(),
            registry: shared.registry.clone(),
            predictions: shared.predictions.clone(),
            simulated: RefCell::default(),
            bodies: Bodies::default(),
        }
    }

    pub fn simulates(&self, entity: &Rc<Entity>) -> bool {
        let simulated = self.simulated.borrow();
        entity.id.get().and_then(|id| simulated.get(&id)).is_some_and(|it| Rc::ptr_eq(it, entity))
    }

    pub fn forget(&self, id: NetId) {
        self.simulated.borrow_mut().remove(&id);
    }

    /// Hands the node to the server's states, or to this client's own simulation or prediction.
    pub fn update_authority(&self, entity: &Rc<Entity>) {
        let (Some(binding), Some(id)) = (entity.binding(), entity.id.get()) else {
            return;
        };
        let (owns, by_owner) =
            (entity.owner.get() == self.link.local_id(), binding.layout.owner_authority);
        self.forget(id);
        if owns && by_owner {
            self.simulated.borrow_mut().push(id, entity.clone());
        }
        binding.forget();
        // A rigid body is predicted only with the group, but for the time before the server knows of it.
        let is_predicted = self.predictions.of(entity).is_some_and(|it| {
            it.is_member.get()
                || it.is_awaited.get()
                || (owns && (it.rigid.is_none() || it.provisional.get()))
        });
        entity.set_remote(!(is_predicted || (owns && by_owner)), false);
        if entity.takeover.is_written_back.get() && !binding.is_guarded.replace(true) {
            self.bodies.add(entity);
        }
        if entity.remote.get() {
            binding.slots.iter().for_each(|slot| drop(slot.foreseen.take()));
        }
        self.client.get().mark_changing(id);
    }

    /// Gives the node all that the server has said of it.
    pub fn show_latest(&self, entity: &Rc<Entity>) {
        if self.simulates(entity) {
            self.presenter.take_writes(entity);
        } else {
            self.presenter.present_now(entity, Stage::Running);
        }
    }

    pub fn report_all(&self) {
        let simulated = self.simulated.borrow().to_vec();
        simulated.iter().for_each(|entity| self.report(entity, false));
    }

    /// Before it gives the object up.
    pub fn report_last(&self, entity: &Rc<Entity>) {
        if self.simulates(entity) {
            self.report(entity, false);
        }
    }

    /// A call must find on the server the properties that were set before it.
    #[inline]
    pub fn report_before_call(&self) {
        let simulated = self.simulated.borrow().to_vec();
        if !simulated.is_empty() {
            simulated.iter().for_each(|entity| self.report(entity, true));
            self.client.get().flush_reports();
            self.client.send();
        }
    }

    fn report(&self, entity: &Rc<Entity>, is_for_call: bool) {
        // What its `_ready` overwrites is put back before anything is sent.
        let is_settled = entity.present.get() && !entity.first_values.borrow().is_arriving;
        let (Some(binding), Phase::Live, true) = (entity.binding(), entity.phase.get(), is_settled)
        else {
            return;
        };
        if let Some(placement) = &entity.placement {
            entity.zoom.set(placement.zoom(&entity.node));
        }
        let mut changes = binding.read(entity, true, &self.registry.own_codec());
        changes.values.retain(|(slot, _)| slot.is_listed());
        if has_stepped(&binding, &changes) {
            binding.has_unflushed_lanes.set(true);
        }
        let flushes_lanes = is_for_call && binding.has_unflushed_lanes.take();
        if is_for_call && changes.values.is_empty() && !flushes_lanes {
            return;
        }
        // The server would refuse a resource that a client may not name.
        let codec = self.registry.codec(self.link.local_id(), Accept::Data);
        changes.values.retain(|(slot, bytes)| {
            let is_allowed = codec.decode(bytes).is_some();
            if !is_allowed {
                Problem::Unsendable(slot.clone(), EncodeError::NotForClients).report(entity);
            }
            is_allowed
        });
        let mut values: Vec<Option<Value>> = vec![None; binding.layout.values.len()];
        changes.by_index(&binding).for_each(|(index, bytes)| values[index] = Some(bytes));
        let lanes = changes.lanes.clone().unwrap_or_else(|| binding.lanes.borrow().clone());
        if let Some(id) = entity.id.get() {
            let teleported = entity.teleported.take() || changes.is_reframed(&binding);
            self.client.get().report(id, &lanes, &values, teleported);
            if flushes_lanes {
                self.client.get().flush_lanes(id);
            }
        }
        for (slot, bytes) in &changes.values {
            self.presenter.referrers.want(entity, slot, bytes.clone());
        }
        changes.commit(entity, &binding, &self.registry.own_codec());
    }
}

/// Whether a quantised property has changed that is not blended, and so is no part of the motion.
fn has_stepped(binding: &Binding, changes: &Changes) -> bool {
    let (Some(new), old) = (&changes.lanes, binding.lanes.borrow()) else {
        return false;
    };
    binding.slots.iter().filter(|slot| slot.is_listed() && !slot.is_blended).any(|slot| {
        matches!(&slot.carrier, Carrier::Lanes { lanes, .. } if new[lanes.clone()] != old[lanes.clone()])
    })
}

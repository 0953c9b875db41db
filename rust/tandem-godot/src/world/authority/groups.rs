//! Reads the objects that clients predict together, for the core's server.
//!
//! A rigid body is read after the physics step, at the start of the next tick: before it, the forces
//! that the tick applied are pending, and nothing can read those.

use std::cell::RefCell;
use std::rc::Rc;

use tandem_core::prediction::{Motion, Precision};
use tandem_core::server::{Candidate, MemberState, Server};
use tandem_core::{NetId, PeerId};

use crate::world::prediction::rigid::{RigidBody, flush_transform};
use crate::world::side::Core;
use crate::world::{Entity, Predictor, Shared};

/// How often the groups are chosen anew.
const CHOICE_SECONDS: f32 = 0.1;

pub struct Groups {
    shared: Rc<Shared>,
    server: Rc<Core<Server>>,
    /// The members that wait for the physics step.
    bodies: RefCell<Vec<(Rc<Entity>, RigidBody)>>,
}

impl Groups {
    pub fn new(shared: Rc<Shared>, server: Rc<Core<Server>>) -> Self {
        Self { shared, server, bodies: RefCell::default() }
    }

    /// Whether no client can have a group, or has had one until now.
    pub fn is_idle(&self) -> bool {
        let predictions = &self.shared.predictions;
        !predictions.nearby.has_changed.get()
            && !predictions.has_rigid()
            && self.shared.attachments.carried().is_empty()
            && predictions.nearby.is_empty()
    }

    /// After the snapshots, when each client has been given this tick's new objects.
    pub fn end_tick(&self) {
        if self.is_idle() {
            return;
        }
        let predictions = &self.shared.predictions;
        let has_changed = predictions.nearby.has_changed.take();
        let is_due = {
            let server = self.server.get();
            if server.clients().next().is_none() {
                return;
            }
            has_changed || server.tick().is_multiple_of(server.timing().ticks(CHOICE_SECONDS))
        };
        if is_due {
            let candidates = self.candidates();
            self.server.get().choose_groups(&candidates);
        }
        let members = self.server.get().group_members();
        for entity in members.into_iter().filter_map(|id| self.shared.registry.of_id(id)) {
            let predictor = predictions.of(&entity);
            let body = match &predictor {
                Some(predictor) => predictor.rigid.clone(),
                None if entity.present.get() => {
                    predictions.nearby.body_of(&entity).or_else(|| RigidBody::of(&entity.node))
                }
                None => None,
            };
            match (body, predictor) {
                (Some(body), _) => self.bodies.borrow_mut().push((entity, body)),
                (None, Some(predictor)) => self.read(&entity, &predictor, Precision::Exact),
                (None, None) => {}
            }
        }
    }

    /// Before anything else in a tick.
    pub fn read_bodies(&self) {
        for (entity, body) in self.bodies.take().iter().filter(|(it, _)| it.present.get()) {
            flush_transform(body.spatial());
            match self.shared.predictions.of(entity) {
                Some(predictor) => self.read(entity, &predictor, body.precision()),
                None => self.read_free(entity, body),
            }
        }
    }

    /// Once the tick has its inputs.
    pub fn send(&self) {
        self.server.get().send_groups();
    }

    fn candidate(&self, entity: &Entity, predictor: Option<&Predictor>) -> Option<Candidate> {
        let binding = entity.binding().filter(|_| entity.present.get())?;
        let (spatial, nearby) = (entity.spatial()?, &self.shared.predictions.nearby);
        let is_owned = predictor.is_some() && entity.owner.get() != PeerId::SERVER;
        let attachments = &self.shared.attachments;
        let is_shared = match binding.is_rigid {
            true => nearby.contains(entity) || attachments.is_shared(entity),
            false => nearby.contains(entity) && predictor.is_some(),
        };
        let carrier = attachments.carrier_of(entity).filter(|_| binding.is_rigid);
        if binding.layout.owner_authority || !(is_owned || is_shared || carrier.is_some()) {
            return None;
        }
        Some(Candidate {
            id: entity.id.get()?,
            position: spatial.global().translation.into(),
            is_flat: spatial.is_flat(),
            is_rigid: binding.is_rigid,
            radius: is_owned.then(|| nearby.radius(spatial.is_flat())),
            is_shared,
            carrier,
        })
    }

    fn candidates(&self) -> Vec<Candidate> {
        let predictions = &self.shared.predictions;
        let ticked = predictions
            .subjects()
            .map(|(predictor, entity)| self.candidate(&entity, Some(&predictor)));
        let mut carried = self.shared.attachments.carried();
        carried.retain(|entity| !predictions.nearby.contains(entity));
        let free = predictions
            .nearby
            .all()
            .into_iter()
            .chain(carried)
            .filter(|it| predictions.of(it).is_none());
        ticked.chain(free.map(|entity| self.candidate(&entity, None))).flatten().collect()
    }

    fn read(&self, entity: &Entity, predictor: &Predictor, precision: Precision) {
        let (Some(id), Some(_)) = (entity.id.get(), self.shared.predictions.subject(predictor))
        else {
            return;
        };
        predictor.prepare(entity);
        let mut motion = self.shared.read_predicted(predictor, entity).motion;
        let own = motion.encode();
        predictor.withhold_private(&mut motion);
        let (shared, channel) = (motion.encode_as(precision), predictor.channel.get());
        self.file(entity, id, MemberState { own, shared, channel });
    }

    /// A body without a tick function.
    fn read_free(&self, entity: &Entity, body: &RigidBody) {
        if let Some(id) = entity.id.get() {
            let attachments = self.shared.attachments.read(entity);
            let (rigid, pace) =
                (Some(body.read()), crate::world::prediction::pace_of(&entity.node));
            let motion = Motion { attachments, rigid, pace, ..Motion::default() };
            let shared = motion.encode_as(body.precision());
            self.file(entity, id, MemberState { own: shared.clone(), shared, channel: None });
        }
    }

    fn file(&self, entity: &Entity, id: NetId, state: MemberState) {
        let fits = self.server.get().set_member(id, state);
        if !fits && entity.is_alive() {
            let most = tandem_core::limits::MEMBER_BYTES;
            entity.complain(&format!("it is not predicted together with other objects, because its state is over {most} bytes. List less in its TandemPredictor's properties."));
        }
    }
}

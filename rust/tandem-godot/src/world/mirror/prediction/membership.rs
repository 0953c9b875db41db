//! Takes objects into this client's group and out of it, as the server says, without a visible jump.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use glam::Affine3A;
use godot::obj::InstanceId;
use tandem_core::client::{Client, Group};
use tandem_core::prediction::{Log, Rigid};
use tandem_core::state::Pose;
use tandem_core::wire::group::Drawn;
use tandem_core::{NetId, Tick, limits};

use super::tolerance;
use crate::world::mirror::perform::Presenter;
use crate::world::mirror::reports::Reporter;
use crate::world::side::Core;
use crate::world::state::assign::Stage;
use crate::world::{Entity, Predictor, Shared, Step};

/// A press is sent with the view of its own frame, which may be this many before its tick.
const FRAMES_KEPT: usize = 32;

type Member = (Rc<Predictor>, Rc<Entity>);

pub struct Membership {
    shared: Rc<Shared>,
    client: Rc<Core<Client>>,
    presenter: Rc<Presenter>,
    reporter: Rc<Reporter>,
    /// The server's last word.
    pub group: RefCell<Rc<Group>>,
    /// The nearest first.
    members: RefCell<Vec<Member>>,
    /// Rigid bodies that a predicted tick has just taken, each with that tick. The server makes them
    /// members a round trip later, by when they may have been thrown.
    taken: RefCell<Vec<(Member, Tick)>>,
    /// Free bodies that have left, and keep a predictor until their visuals have caught up.
    leavers: RefCell<Vec<Rc<Predictor>>>,
    /// By view time: where recent frames showed the members that can be shot at.
    frames: RefCell<VecDeque<(f64, Vec<Drawn>)>>,
}

/// An object that has just become a member, and where it was last drawn.
pub struct Arrival(Member, Affine3A);

/// Before a replay: each awaited item that is in flight, with its state.
pub struct Flights(Vec<(InstanceId, Rigid)>);

impl Arrival {
    /// Once the object has been brought to the present.
    pub fn smooth(&self) {
        let Self((predictor, entity), drawn) = self;
        if let Some(spatial) = entity.spatial().filter(|_| entity.present.get()) {
            predictor.smoothing.hand_over(spatial, drawn);
        }
    }
}

impl Membership {
    pub fn new(
        shared: Rc<Shared>,
        client: Rc<Core<Client>>,
        presenter: Rc<Presenter>,
        reporter: Rc<Reporter>,
    ) -> Self {
        Self {
            shared,
            client,
            presenter,
            reporter,
            group: RefCell::default(),
            members: RefCell::default(),
            taken: RefCell::default(),
            leavers: RefCell::default(),
            frames: RefCell::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.members.borrow().is_empty()
    }

    /// Returns the new members, or `None` if the server has said nothing new.
    pub fn update(&self) -> Option<Vec<Arrival>> {
        self.drop_leavers();
        let group = Rc::new(self.client.get().take_group()?);
        self.group.replace(group.clone());
        let members: Vec<_> = group.members.iter().filter_map(|it| self.find(it.id)).collect();
        for old in self.members.replace(members.clone()) {
            if members.iter().any(|(predictor, _)| Rc::ptr_eq(predictor, &old.0)) {
                continue;
            } else if self.taken.borrow().iter().any(|((it, _), _)| Rc::ptr_eq(it, &old.0)) {
                old.0.is_member.set(false);
                old.0.is_awaited.set(true);
            } else {
                self.leave(&old);
            }
        }
        Some(members.into_iter().filter_map(|member| self.enter(member)).collect())
    }

    /// Before the object is despawned.
    pub fn dismiss(&self, entity: &Rc<Entity>) {
        let place = self.members.borrow().iter().position(|(_, other)| Rc::ptr_eq(other, entity));
        if let Some(place) = place {
            let member = self.members.borrow_mut().remove(place);
            self.leave(&member);
        }
        self.give_up(|(_, other), _| Rc::ptr_eq(other, entity));
    }

    /// A predicted tick is about to attach the item.
    pub fn take(&self, item: &Entity, tick: Tick) {
        let found = item.id.get().and_then(|id| self.find(id));
        let Some((predictor, entity)) = found.filter(|(it, _)| it.rigid.is_some()) else {
            return;
        };
        self.taken.borrow_mut().retain(|((other, _), _)| !Rc::ptr_eq(other, &predictor));
        self.taken.borrow_mut().push(((predictor.clone(), entity.clone()), tick));
        if entity.remote.get() {
            predictor.is_awaited.set(true);
            predictor.smoothing.finds_visuals.set(true);
            predictor.log.replace(Log::after(tick.saturating_sub(1)));
            self.reporter.update_authority(&entity);
        }
    }

    fn flight_of(&self, (predictor, entity): &Member) -> Option<Rigid> {
        let is_free = entity.present.get() && self.shared.attachments.socket_of(entity).is_none();
        predictor
            .rigid
            .as_ref()
            .filter(|_| is_free && predictor.is_awaited.get())
            .map(|it| it.read())
    }

    pub fn flights(&self) -> Flights {
        let taken = self.taken.borrow();
        Flights(taken.iter().filter_map(|(it, _)| Some((it.0.key, self.flight_of(it)?))).collect())
    }

    /// After any replay. That has no state for an awaited item to go back to, and only throws it anew.
    pub fn resume(&self, Flights(flights): Flights) {
        if self.taken.borrow().is_empty() {
            return;
        }
        let complete = self.client.get().complete_tick();
        let oldest = complete.saturating_sub(tolerance(&self.client));
        let before = |member: &Member| flights.iter().find(|it| it.0 == member.0.key);
        let is_denied =
            |member: &Member| before(member).is_none() && self.flight_of(member).is_some();
        self.give_up(|member, tick| tick < oldest || is_denied(member));
        let taken = self.taken.borrow().clone();
        for (member, _) in &taken {
            if let Some(((_, state), body)) = before(member).zip(member.0.rigid.as_ref())
                && self.flight_of(member).is_some_and(|now| now != *state)
            {
                body.restore(state);
            }
        }
    }

    /// Stops waiting for these items.
    fn give_up(&self, is_over: impl Fn(&Member, Tick) -> bool) {
        let is_over = |(member, tick): &mut (Member, Tick)| is_over(member, *tick);
        let over: Vec<_> = self.taken.borrow_mut().extract_if(.., is_over).collect();
        for (member, _) in over {
            if member.0.is_awaited.take() {
                self.leave(&member);
            }
        }
    }

    /// `None` while the object has no node in the place that the server's state is for.
    fn find(&self, id: NetId) -> Option<Member> {
        let entity = self.shared.registry.of_id(id)?;
        let binding = entity.binding().filter(|it| !it.layout.owner_authority)?;
        if self.client.get().replica(id)?.is_leaving() || !entity.present.get() {
            return None;
        }
        let predictions = &self.shared.predictions;
        if binding.is_rigid && entity.node.is_node_ready() && predictions.of(&entity).is_none() {
            predictions.replace(entity.key, Some(Predictor::new(entity.node.clone(), Step::Free)));
        }
        let predictor = predictions.of(&entity).filter(|it| it.body.is_some())?;
        predictions.subject(&predictor).map(|entity| (predictor, entity))
    }

    fn enter(&self, (predictor, entity): Member) -> Option<Arrival> {
        if self.client.is_closed() || !entity.present.get() || predictor.is_member.replace(true) {
            return None;
        }
        predictor.is_awaited.set(false);
        predictor.find_colliders();
        if predictor.rigid.is_some() || entity.remote.get() {
            predictor.smoothing.finds_visuals.set(true);
        }
        if !entity.remote.get() {
            return None;
        }
        // The engine has put a frozen body back by a step.
        if let Some((binding, pose)) =
            entity.binding().and_then(|it| it.pose.get().map(|pose| (it, pose)))
        {
            binding.set_pose(&entity, pose);
        }
        let drawn = predictor.smoothing.drawn(entity.spatial()?, 1.0);
        predictor.restart();
        self.reporter.update_authority(&entity);
        Some(Arrival((predictor, entity), drawn))
    }

    fn leave(&self, (predictor, entity): &Member) {
        predictor.is_member.set(false);
        if matches!(predictor.step, Step::Free) {
            self.leavers.borrow_mut().push(predictor.clone());
        }
        let stays = predictor.rigid.is_none() && entity.owner.get() == self.shared.link.local_id();
        let (Some(spatial), true) = (entity.spatial(), entity.present.get() && !stays) else {
            return;
        };
        let drawn = predictor.smoothing.drawn(spatial, 1.0);
        if let Some(rigid) = &predictor.rigid {
            rigid.stop();
        }
        predictor.restart();
        self.reporter.update_authority(entity);
        // The server's values were passed over while the prediction had its own.
        self.presenter.restart_values(entity);
        self.presenter.present_now(entity, Stage::Running);
        if entity.present.get() {
            predictor.collider.iter().for_each(|collider| collider.teleport());
            predictor.smoothing.hand_over(spatial, &drawn);
        }
    }

    fn drop_leavers(&self) {
        for predictor in self.leavers.take() {
            if predictor.is_member.get() || predictor.is_awaited.get() || predictor.removed.get() {
                continue;
            }
            if predictor.smoothing.is_handing_over() && predictor.node.is_instance_valid() {
                self.leavers.borrow_mut().push(predictor);
            } else {
                self.shared.predictions.replace(predictor.key, None);
            }
        }
    }

    /// After a frame's visuals are placed.
    pub fn note_drawn(&self, fraction: f32) {
        let (members, frames) = (self.members.borrow(), &mut *self.frames.borrow_mut());
        if members.is_empty() {
            return frames.clear();
        }
        let drawn = |(predictor, entity): &Member| {
            let is_target = entity.present.get()
                && entity.owner.get() != self.shared.link.local_id()
                && self.shared.hitboxes.serves(entity.key);
            let spatial = entity.spatial().filter(|_| is_target)?;
            let local = spatial.frame().inverse() * predictor.smoothing.drawn(spatial, fraction);
            // The server keeps the scale, and with it any mirror.
            let own = spatial.pose(&spatial.local());
            let turn = Pose::from_affine(&(local * own.to_affine().inverse())).rotation;
            Some(Drawn::new(entity.id.get()?, local.translation.into(), turn * own.rotation))
        };
        frames.truncate(FRAMES_KEPT - 1);
        let drawn = members.iter().filter_map(drawn).take(limits::DRAWN_MEMBERS).collect();
        frames.push_front((self.client.get().view().time, drawn));
    }

    /// What an input that was made at this view time says of the group.
    pub fn receipt(&self, time: f64) -> Option<Vec<u8>> {
        self.client.get().group_receipt(|| {
            let frames = self.frames.borrow();
            let frame = frames.iter().find(|(shown, _)| *shown <= time);
            frame.map(|(_, drawn)| drawn.clone()).unwrap_or_default()
        })
    }
}

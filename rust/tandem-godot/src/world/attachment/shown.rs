//! Which attachments a client shows: the predicted ones, and the others at the view time.

use std::rc::Rc;

use glam::Vec3;
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::prediction::Attachments as Held;
use tandem_core::state::{Grasp, Socket};

use super::Attachments;
use crate::world::Entity;

impl Attachments {
    /// The server has said something of how the item is held.
    pub fn watch(&self, item: InstanceId) {
        self.watched.borrow_mut().entry(item).or_default();
    }

    /// The prediction has changed how it is held, as of `tick`.
    pub(super) fn claim(&self, item: &Entity, tick: Tick) {
        self.watched.borrow_mut().insert(item.key, tick);
        // The server's poses are from before that.
        item.is_held.set(true);
    }

    /// Leaves out of the server's state what this client has no nodes for, and so could never predict.
    pub fn keep_known(&self, entity: &Entity, held: &mut Held) {
        held.socket.take_if(|socket| self.resolve(entity, *socket).is_none());
        held.items.retain(|&(id, path)| {
            let address = entity.id.get().map(|holder| Socket { holder, path });
            self.present(id)
                .zip(address)
                .is_some_and(|(item, it)| self.resolve(&item, it).is_some())
        });
    }

    /// Goes back to the server's state of `tick`.
    pub fn restore(&self, entity: &Rc<Entity>, held: &Held, tick: Tick) {
        let now = self.read(entity);
        if now == *held {
            return;
        }
        let set = |item: &Rc<Entity>, socket| {
            self.set(item, socket, Vec3::ZERO);
            self.claim(item, tick);
        };
        if now.socket != held.socket {
            set(entity, held.socket);
        }
        let dropped = now.items.iter().filter(|it| !held.items.contains(it)).map(|it| (it.0, None));
        let taken = held.items.iter().filter(|it| !now.items.contains(it));
        for (id, path) in dropped.chain(taken.map(|it| (it.0, Some(it.1)))) {
            if let Some(item) = self.present(id) {
                set(&item, entity.id.get().zip(path).map(|(holder, path)| Socket { holder, path }));
            }
        }
    }

    fn set(&self, item: &Rc<Entity>, socket: Option<Socket>, velocity: Vec3) {
        match socket.and_then(|socket| self.resolve(item, socket)) {
            Some((holder, socket)) => self.take(item, holder, socket),
            None => self.release(item, velocity),
        }
    }

    fn is_predicted(&self, entity: &Entity) -> bool {
        !entity.remote.get() && self.predictions.of(entity).is_some_and(|it| it.is_running())
    }

    /// After the poses of the view time `time` are set. The server may do in one tick what this client
    /// predicted for another, up to `tolerance` earlier.
    pub fn show(&self, time: f64, tolerance: u32) {
        for grip in self.all().iter().filter(|grip| !grip.is_whole()) {
            self.release(&grip.item, Vec3::ZERO);
        }
        let watched = self.watched.borrow().clone();
        for (key, claimed) in watched {
            let item = self.registry.of_key(key);
            if !item.is_some_and(|item| self.show_item(&item, time, claimed, tolerance)) {
                self.watched.borrow_mut().remove(&key);
            }
        }
    }

    /// Returns whether it must be looked at again.
    fn show_item(&self, item: &Rc<Entity>, time: f64, claimed: Tick, tolerance: u32) -> bool {
        if !item.present.get() {
            item.is_held.set(false);
            return item.id.get().is_some();
        }
        let (binding, grip) = (item.binding(), self.grip_of(item));
        let (wanted, velocity) = match binding.as_ref().map(|it| it.extras.get().grasp) {
            Some(Grasp::Held(socket)) => (Some(socket), Vec3::ZERO),
            Some(Grasp::Thrown(velocity)) => (None, Vec3::from_array(velocity)),
            Some(Grasp::Free) | None => (None, Vec3::ZERO),
        };
        let differs = wanted != grip.as_ref().and_then(|grip| grip.address());
        let is_ahead =
            claimed > 0 && time < f64::from(claimed) + f64::from(tolerance * u32::from(differs));
        let holders =
            [grip.map(|it| it.holder.clone()), wanted.and_then(|it| self.present(it.holder))];
        let is_predicted = holders.iter().flatten().chain([item]).any(|it| self.is_predicted(it));
        if !is_predicted && !is_ahead {
            self.set(item, wanted, velocity);
        }
        let is_gripped = self.grip_of(item).is_some();
        let is_held = is_gripped || (item.remote.get() && (is_ahead || is_predicted));
        item.is_held.set(is_held);
        if let (Some(binding), true) = (binding, item.remote.get() && !is_held)
            && let Some(pose) = binding.pose.get()
        {
            binding.set_pose(item, pose);
        }
        is_held || is_ahead || wanted.is_some()
    }
}

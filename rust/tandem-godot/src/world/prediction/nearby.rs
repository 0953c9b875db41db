//! The objects with `PREDICT_NEARBY`, and how near that is.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::rigid::RigidBody;
use crate::world::Entity;

type Entry = (Rc<Entity>, Option<RigidBody>);

#[derive(Default)]
pub struct Nearby {
    /// Those in the tree, by their nodes' ids.
    entities: RefCell<BTreeMap<i64, Entry>>,
    /// `None` until the game sets one.
    radius: Cell<Option<f32>>,
    /// The server is to choose the groups again in this tick.
    pub has_changed: Cell<bool>,
}

impl Nearby {
    /// Its replica has entered or left the tree, or has another setting.
    pub fn update(&self, entity: &Rc<Entity>) {
        let key = entity.key.to_i64();
        if entity.present.get() && entity.replica.dyn_bind().rules().predicts_nearby {
            let body = RigidBody::of(&entity.node);
            self.entities.borrow_mut().insert(key, (entity.clone(), body));
            self.has_changed.set(true);
        } else if self.entities.borrow_mut().remove(&key).is_some() {
            self.has_changed.set(true);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entities.borrow().is_empty()
    }

    pub fn contains(&self, entity: &Entity) -> bool {
        self.entities.borrow().contains_key(&entity.key.to_i64())
    }

    pub fn all(&self) -> Vec<Rc<Entity>> {
        self.entities.borrow().values().map(|(entity, _)| entity.clone()).collect()
    }

    pub fn body_of(&self, entity: &Entity) -> Option<RigidBody> {
        self.entities.borrow().get(&entity.key.to_i64())?.1.clone()
    }

    /// In metres, or in pixels.
    pub fn radius(&self, is_flat: bool) -> f32 {
        self.radius.get().unwrap_or(if is_flat { 600.0 } else { 10.0 })
    }

    pub fn set_radius(&self, radius: f32) {
        self.radius.set(Some(radius));
        self.has_changed.set(true);
    }
}

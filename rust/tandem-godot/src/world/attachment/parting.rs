//! An item that has been let go inside its holder goes on ignoring that until it is out, or the
//! physics would shoot it out.

use std::cell::Cell;
use std::rc::Rc;

use godot::classes::{ClassDb, Engine};
use godot::prelude::*;
use tandem_core::Tick;

use crate::world::Entity;

/// One that is still inside after this long is left to the physics.
const PATIENCE_SECONDS: u32 = 1;
/// No replay goes back to a parting that is this old.
const KEPT_SECONDS: u32 = 4;

pub struct Parting {
    item: Rc<Entity>,
    holder: Rc<Entity>,
    /// The first tick after the release, and the first in which the two were apart.
    since: Cell<Option<Tick>>,
    apart: Cell<Option<Tick>>,
}

/// Whether the two collide with each other. Nodes that are no bodies are left alone.
pub fn set_colliding(item: &Entity, holder: &Entity, collides: bool) {
    let method =
        if collides { "remove_collision_exception_with" } else { "add_collision_exception_with" };
    for (from, to) in [(item, holder), (holder, item)] {
        if [from, to].iter().all(|it| it.node.is_instance_valid() && it.node.has_method(method)) {
            // Jolt would list it twice.
            if !collides {
                from.node.clone().call("remove_collision_exception_with", vslice![to.node]);
            }
            from.node.clone().call(method, vslice![to.node]);
        }
    }
}

impl Parting {
    /// The two must be ignoring each other.
    pub fn new(item: Rc<Entity>, holder: Rc<Entity>) -> Self {
        Self { item, holder, since: Cell::new(None), apart: Cell::new(None) }
    }

    /// Before the physics step of `tick`, which may be replayed. Returns whether to keep it.
    pub fn step(&self, tick: Tick) -> bool {
        let since = self.since.get().map_or(tick, |since| since.min(tick));
        self.since.set(Some(since));
        let seconds =
            (tick - since) / Engine::singleton().get_physics_ticks_per_second().max(1) as u32;
        if seconds >= KEPT_SECONDS || !self.item.present.get() || !self.holder.present.get() {
            return false;
        }
        if self.apart.get().is_none_or(|apart| tick <= apart) {
            let is_inside = seconds < PATIENCE_SECONDS && self.overlaps() == Some(true);
            if self.apart.replace((!is_inside).then_some(tick)).is_none() != is_inside {
                set_colliding(&self.item, &self.holder, !is_inside);
            }
        }
        true
    }

    pub fn end(&self) {
        if self.apart.get().is_none() {
            set_colliding(&self.item, &self.holder, true);
        }
    }

    fn overlaps(&self) -> Option<bool> {
        let mut item = self.item.node.clone();
        let (class, world) = match self.item.spatial()?.is_flat() {
            _ if !item.has_method("get_shape_owners") => return None,
            true => ("PhysicsShapeQueryParameters2D", "get_world_2d"),
            false => ("PhysicsShapeQueryParameters3D", "get_world_3d"),
        };
        let object = |value: Variant| value.try_to::<Gd<Object>>().ok();
        let mut space = object(object(item.call(world, &[]))?.get("direct_space_state"))?;
        let mut query = ClassDb::singleton().instantiate(class).try_to::<Gd<RefCounted>>().ok()?;
        let owners = item.call("get_shape_owners", &[]).try_to::<PackedInt32Array>().ok()?;
        for &owner in owners.as_slice() {
            let node = object(item.call("shape_owner_get_owner", vslice![owner]));
            let at =
                node.map_or_else(|| item.get("global_transform"), |it| it.get("global_transform"));
            query.set("transform", &at);
            for index in
                0..item.call("shape_owner_get_shape_count", vslice![owner]).try_to().ok()?
            {
                let index: i32 = index;
                query.set("shape", &item.call("shape_owner_get_shape", vslice![owner, index]));
                let hits =
                    space.call("intersect_shape", vslice![query]).try_to::<AnyArray>().ok()?;
                let collider = |hit: Variant| {
                    hit.try_to::<AnyDictionary>().ok()?.get(&"collider_id".to_variant())
                };
                if hits
                    .iter_shared()
                    .filter_map(collider)
                    .any(|id| id == self.holder.key.to_variant())
                {
                    return Some(true);
                }
            }
        }
        Some(false)
    }
}

//! The tree's areas, rigid bodies and platforms, replicated or not. The physics servers list none
//! of them. The count starts when it is first asked for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ahash::AHashSet;
use glam::Vec3;
use godot::classes::Engine;
use godot::prelude::*;

use super::rigid::RigidBody;
use super::shapes;
use crate::engine::scene_tree;
use crate::engine::spatial::Spatial;
use crate::engine::stepping::Dimension;
use crate::world::state::describe::{is_animatable, is_rigid};

/// For how many physics frames an object is taken to keep its space, its size and its monitor.
const FRESH_FRAMES: u64 = 60;

#[derive(Clone, Copy)]
pub enum Kind {
    Area,
    Rigid,
    Platform,
}

pub struct Counted {
    pub node: Gd<Node>,
    pub spatial: Spatial,
    pub key: InstanceId,
    pub rigid: Option<RigidBody>,
    space: Cached<Option<Rid>>,
    reach: Cached<f32>,
    monitors: Cached<bool>,
}

#[derive(Default)]
struct Cached<T: Copy>(Cell<Option<(u64, T)>>);

impl<T: Copy> Cached<T> {
    fn get(&self, find: impl FnOnce() -> T) -> T {
        let now = FRAME.get();
        let (then, value) = (self.0.get())
            .filter(|(then, _)| now < then + FRESH_FRAMES)
            .unwrap_or_else(|| (now, find()));
        self.0.set(Some((then, value)));
        value
    }
}

impl Counted {
    pub fn is_present(&self) -> bool {
        self.node.is_instance_valid() && self.node.is_inside_tree()
    }

    pub fn space(&self) -> Option<Rid> {
        self.space.get(|| Dimension::of(self.spatial.is_flat()).space_of(&self.node))
    }

    /// How far from its origin its shapes reach.
    pub fn reach(&self) -> f32 {
        self.reach.get(|| shapes::reach(&self.spatial))
    }

    /// Whether it reports its contacts. It may be gone.
    pub fn has_monitor(&self) -> bool {
        self.monitors.get(|| self.is_present() && self.node.get("contact_monitor").booleanize())
    }

    pub fn position(&self) -> Vec3 {
        self.spatial.global().translation.into()
    }
}

#[derive(Default)]
struct Census {
    tree: Option<InstanceId>,
    lists: [Vec<Rc<Counted>>; 3],
    keys: AHashSet<InstanceId>,
    /// At this many, those that are gone are dropped even though nobody has asked.
    sweep_at: usize,
}

thread_local! {
    /// All worlds share it, since it looks at every node that is added.
    static CENSUS: RefCell<Census> = RefCell::default();
    static FRAME: Cell<u64> = const { Cell::new(0) };
}

impl Census {
    fn sweep(&mut self, list: usize) {
        self.lists[list].retain(|it| it.is_present() || !self.keys.remove(&it.key));
    }
}

/// Those that are in the tree.
pub fn all(kind: Kind) -> Vec<Rc<Counted>> {
    start();
    FRAME.set(Engine::singleton().get_physics_frames());
    CENSUS.with_borrow_mut(|census| {
        census.sweep(kind as usize);
        census.lists[kind as usize].clone()
    })
}

/// The same for those that are `wanted`, which is asked first, also of some that are gone.
pub fn some(kind: Kind, wanted: impl Fn(&Counted) -> bool) -> Vec<Rc<Counted>> {
    start();
    FRAME.set(Engine::singleton().get_physics_frames());
    let listed = CENSUS.with_borrow(|census| census.lists[kind as usize].clone());
    listed.into_iter().filter(|it| wanted(it) && it.is_present()).collect()
}

/// The handles must go before the engine does.
pub fn release() {
    CENSUS.take();
}

fn start() {
    let Some(mut tree) = scene_tree() else { return };
    let id = Some(tree.instance_id());
    if CENSUS.with_borrow_mut(|census| std::mem::replace(&mut census.tree, id)) == id {
        return;
    }
    let on_added = Callable::from_fn("tandem_census", |arguments| {
        if let Some(node) = arguments.first().and_then(|node| node.try_to().ok()) {
            offer(node);
        }
    });
    tree.connect("node_added", &on_added);
    if let Some(root) = crate::engine::nullable(tree.get_root()) {
        for class in ["CollisionObject2D", "CollisionObject3D"] {
            root.find_children_ex("*")
                .type_(class)
                .owned(false)
                .done()
                .iter_shared()
                .for_each(offer);
        }
    }
}

fn offer(node: Gd<Node>) {
    let Some(spatial) = Spatial::of(&node) else { return };
    let [object, area] = match spatial.is_flat() {
        true => ["CollisionObject2D", "Area2D"],
        false => ["CollisionObject3D", "Area3D"],
    };
    let kind = if !node.is_class(object) {
        return;
    } else if node.is_class(area) {
        Kind::Area
    } else if is_rigid(&node) {
        Kind::Rigid
    } else if is_animatable(&node) {
        Kind::Platform
    } else {
        return;
    };
    let key = node.instance_id();
    CENSUS.with_borrow_mut(|census| {
        if census.keys.len() >= census.sweep_at {
            (0..census.lists.len()).for_each(|list| census.sweep(list));
            census.sweep_at = 2 * census.keys.len() + 64;
        }
        if census.keys.insert(key) {
            let ((space, reach, monitors), rigid) = (Default::default(), RigidBody::of(&node));
            let counted = Counted { node, spatial, key, rigid, space, reach, monitors };
            census.lists[kind as usize].push(Rc::new(counted));
        }
    });
}

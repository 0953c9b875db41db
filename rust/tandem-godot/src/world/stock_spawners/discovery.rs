//! Finds each spawner as it enters the tree. It tells its API nothing until it spawns, and on the
//! receiving side never.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use godot::classes::MultiplayerSpawner;
use godot::prelude::*;

use crate::world::World;

thread_local! {
    /// They share one connection, since it is called for every node that is added.
    static WORLDS: RefCell<Vec<Weak<World>>> = RefCell::default();
    static WATCHED_TREE: Cell<Option<InstanceId>> = Cell::default();
}

impl World {
    pub fn watch_for_spawners(self: &Rc<Self>, tree: &mut Gd<SceneTree>) {
        WORLDS.with_borrow_mut(|worlds| {
            worlds.retain(|world| world.strong_count() > 0);
            worlds.push(Rc::downgrade(self));
        });
        if WATCHED_TREE.replace(Some(tree.instance_id())) != Some(tree.instance_id()) {
            let on_added = Callable::from_fn("tandem_node_added", |arguments| {
                if let Some(node) = arguments.first().and_then(|node| node.try_to().ok()) {
                    offer(node);
                }
            });
            tree.connect("node_added", &on_added);
        }
        // The first object's replica may come after its spawner.
        if let Some(root) = self.shared.branch.root() {
            let found = root.find_children_ex("*").type_("MultiplayerSpawner").owned(false).done();
            found.iter_shared().filter(|node| node.is_inside_tree()).for_each(offer);
        }
    }
}

fn offer(node: Gd<Node>) {
    let Ok(spawner) = node.try_cast::<MultiplayerSpawner>() else {
        return;
    };
    let serves = |world: &Rc<World>| world.shared.branch.contains(&spawner.clone().upcast());
    let world = WORLDS.with_borrow(|worlds| worlds.iter().filter_map(Weak::upgrade).find(serves));
    if let Some(world) = world {
        world.add_stock_spawner(&spawner);
    }
}

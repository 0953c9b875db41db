//! Stock synchronizers inside the objects that Tandem spawns.
//!
//! The engine does not know that such a node is on some peers only. So each synchronizer gets a
//! visibility filter, which passes a peer from the moment that it has said that it has the node.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use ahash::{AHashMap, AHashSet};
use godot::classes::MultiplayerSynchronizer;
use godot::classes::multiplayer_synchronizer::VisibilityUpdateMode;
use godot::prelude::*;
use tandem_core::{NetId, PeerId};

use super::branch::Branch;
use super::entity::{Entity, Phase};
use super::nodes::replica_of;
use super::registry::Registry;
use super::stock_spawners::{Gate, StockSpawners};
use crate::engine::{ancestors_and_self, stock};
use crate::link::{Link, Role};

#[derive(Clone)]
struct Filtered {
    synchronizer: Gd<MultiplayerSynchronizer>,
    filter: Callable,
    /// It is in a node that a stock spawner made, whose spawn carries its properties.
    is_stock_spawned: bool,
    /// By which the engine names it to peers, also after a node on that path has been renamed.
    path: NodePath,
}

impl Filtered {
    fn has_stale_path(&self) -> bool {
        !self.is_stock_spawned
            && self.synchronizer.is_instance_valid()
            && self.synchronizer.is_inside_tree()
            && self.synchronizer.is_multiplayer_authority()
            && self.synchronizer.get_path() != self.path
    }
}

pub struct Synchronizers {
    link: Rc<Link>,
    registry: Rc<Registry>,
    branch: Rc<Branch>,
    spawners: Rc<StockSpawners>,
    /// By the node of the object that they are in, and the other way round.
    by_object: RefCell<AHashMap<InstanceId, Vec<Filtered>>>,
    objects: RefCell<AHashMap<InstanceId, InstanceId>>,
    /// Scenes that were lately found to have no replica. A level may have a great many children.
    plain: RefCell<AHashSet<InstanceId>>,
}

impl Synchronizers {
    pub fn new(
        link: Rc<Link>,
        registry: Rc<Registry>,
        branch: Rc<Branch>,
        spawners: Rc<StockSpawners>,
    ) -> Self {
        Self {
            link,
            registry,
            branch,
            spawners,
            by_object: RefCell::default(),
            objects: RefCell::default(),
            plain: RefCell::default(),
        }
    }

    /// Whether no object holds a stock synchronizer or spawner.
    pub fn is_empty(&self) -> bool {
        self.by_object.borrow().is_empty() && self.spawners.is_empty()
    }

    /// Whether Tandem spawns `node`, whose replica may not have entered the tree yet.
    fn is_spawned(&self, node: &Gd<Node>) -> bool {
        // Any other new scene on a client is its own, or a stock spawner's.
        if self.link.role() == Role::Client {
            return self
                .registry
                .of(node)
                .is_some_and(|it| it.spawned.get() || it.made.borrow().is_some());
        }
        if let Some(entity) = self.registry.of(node) {
            let is_unpublished = entity.phase.get() != Phase::Live && entity.is_alive();
            return entity.spawned.get() || (is_unpublished && self.branch.is_spawned(&entity));
        }
        let is_scene = node.get_owner().is_none() && !node.get_scene_file_path().is_empty();
        if !is_scene || self.plain.borrow().contains(&node.instance_id()) {
            return false;
        }
        let Some(replica) = replica_of(node) else {
            let plain = &mut self.plain.borrow_mut();
            if plain.len() > 64 {
                plain.clear();
            }
            plain.insert(node.instance_id());
            return false;
        };
        // One that comes back from a pool has had an entity.
        let former = replica.dyn_bind().entity();
        match former {
            Some(former) => self.branch.is_spawned(&former),
            None => self.branch.is_new_instance(node, &replica),
        }
    }

    /// The object without which a peer lacks `node`, and the gate if a spawner of that object made it.
    pub fn object_around(&self, node: &Gd<Node>) -> Option<(InstanceId, Option<Rc<Gate>>)> {
        ancestors_and_self(node).find_map(|node| match self.spawners.gate_of(node.instance_id()) {
            Some(gate) => Some((gate.object, Some(gate))),
            None => self.is_spawned(&node).then(|| (node.instance_id(), None)),
        })
    }

    /// Returns the object that it is in, if that has an entity yet.
    pub fn add(&self, synchronizer: &Gd<MultiplayerSynchronizer>) -> Option<Rc<Entity>> {
        self.remove(synchronizer);
        let (object, gate) = self.object_around(&synchronizer.clone().upcast())?;
        let (world, around) = (self.registry.world.clone(), gate.as_ref().map(Rc::downgrade));
        let filter = Callable::from_fn("tandem_has_node", move |arguments| {
            let peer = PeerId(arguments.first().and_then(|peer| peer.try_to().ok()).unwrap_or(0));
            if around.as_ref().and_then(Weak::upgrade).is_some_and(|it| !it.is_released.get()) {
                return false;
            }
            world.upgrade().is_none_or(|world| world.is_on_peer(object, peer))
        });
        synchronizer.clone().add_visibility_filter(&filter);
        self.objects.borrow_mut().insert(synchronizer.instance_id(), object);
        let filtered = Filtered {
            synchronizer: synchronizer.clone(),
            filter,
            is_stock_spawned: gate.is_some(),
            path: synchronizer.get_path(),
        };
        self.by_object.borrow_mut().entry(object).or_default().push(filtered);
        self.registry.of_key(object)
    }

    pub fn remove(&self, synchronizer: &Gd<MultiplayerSynchronizer>) {
        let id = synchronizer.instance_id();
        let Some(object) = self.objects.borrow_mut().remove(&id) else {
            return;
        };
        let by_object = &mut self.by_object.borrow_mut();
        let inside = by_object.entry(object).or_default();
        for mut gone in inside.extract_if(.., |it| it.synchronizer.instance_id_unchecked() == id) {
            gone.synchronizer.remove_visibility_filter(&gone.filter);
        }
        if inside.is_empty() {
            by_object.remove(&object);
        }
    }

    fn inside(&self, entity: &Entity) -> Vec<Filtered> {
        let by_object = self.by_object.borrow();
        let inside = by_object.get(&entity.key).into_iter().flatten();
        inside.filter(|it| it.synchronizer.is_instance_valid()).cloned().collect()
    }

    /// For a live object that has synchronizers or spawners: the clients that are the authority of one.
    pub fn senders(&self, entity: &Entity) -> Option<(NetId, Vec<PeerId>)> {
        let mut senders = self.spawners.authorities(entity.key);
        let inside = self.inside(entity);
        senders.extend(inside.iter().map(|it| PeerId(it.synchronizer.get_multiplayer_authority())));
        if senders.is_empty() || entity.phase.get() != Phase::Live {
            return None;
        }
        senders.retain(|&peer| peer != PeerId::SERVER);
        senders.sort_unstable();
        senders.dedup();
        Some((entity.id.get()?, senders))
    }

    /// Has their filters asked again. Peer 0 is everyone.
    pub fn refresh(&self, entity: &Entity, peer: PeerId) {
        self.spawners.refresh(entity.key, peer);
        let inside = self.inside(entity);
        if inside.is_empty() || (peer.0 != 0 && !self.link.inner().get_peers().contains(peer.0)) {
            return;
        }
        let has_new_copy = peer.0 != 0
            && self.registry.world.upgrade().is_some_and(|it| it.is_on_peer(entity.key, peer));
        for mut filtered in inside {
            // The peer would look for its new copy under the path that it was first sent.
            if has_new_copy && filtered.has_stale_path() {
                stock::restart_synchronizer(&mut filtered.synchronizer);
            }
            if filtered.synchronizer.is_instance_valid() {
                filtered.synchronizer.update_visibility_ex().for_peer(peer.0).done();
            }
        }
    }

    /// What the server sends with the object's spawn. It leaves out a synchronizer that some peer may
    /// not be meant to see.
    pub fn properties_to_send(&self, entity: &Entity) -> Vec<String> {
        let own = self.inside(entity).into_iter().filter(|it| !it.is_stock_spawned);
        spawn_properties(entity, own.filter(is_public).map(|it| it.synchronizer))
    }

    /// What a client lets the object's spawn set.
    pub fn properties_to_take(entity: &Entity) -> Vec<String> {
        let found =
            entity.node.find_children_ex("*").type_("MultiplayerSynchronizer").owned(false).done();
        spawn_properties(entity, found.iter_shared().filter_map(|node| node.try_cast().ok()))
    }
}

/// What `synchronizers` would send of the object with a stock spawn.
fn spawn_properties(
    entity: &Entity,
    synchronizers: impl Iterator<Item = Gd<MultiplayerSynchronizer>>,
) -> Vec<String> {
    let mut names = Vec::new();
    for synchronizer in synchronizers {
        let (Some(mut config), Some(root)) = (
            synchronizer.get_replication_config(),
            synchronizer.get_node_or_null(&synchronizer.get_root_path()),
        ) else {
            continue;
        };
        for path in
            config.get_properties().iter_shared().filter(|path| config.property_get_spawn(path))
        {
            let names_of = NodePath::from(&GString::from(&path.get_concatenated_names()));
            let target = if names_of.is_empty() {
                Some(root.clone())
            } else {
                root.get_node_or_null(&names_of)
            };
            let name = match target {
                Some(target) if target == entity.node => {
                    path.get_concatenated_subnames().to_string()
                }
                Some(target) if entity.node.is_ancestor_of(&target) => {
                    format!(
                        "{}:{}",
                        entity.node.get_path_to(&target),
                        path.get_concatenated_subnames()
                    )
                }
                _ => continue,
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

/// The engine tells of other filters only by processing for them.
fn is_public(Filtered { synchronizer, filter, .. }: &Filtered) -> bool {
    let mut synchronizer = synchronizer.clone();
    synchronizer.remove_visibility_filter(filter);
    let is_filtered = synchronizer.is_processing_internal()
        || synchronizer.is_physics_processing_internal()
        || synchronizer.get_visibility_update_mode() == VisibilityUpdateMode::NONE;
    synchronizer.add_visibility_filter(filter);
    !is_filtered
        && synchronizer.is_visibility_public()
        && synchronizer.get_multiplayer_authority() == PeerId::SERVER.0
}

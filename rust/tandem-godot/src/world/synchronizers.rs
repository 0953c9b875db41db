//! Stock synchronizers inside the objects that Tandem spawns.
//!
//! The engine does not know that such a node is on some peers only. So each synchronizer gets a
//! visibility filter, which passes a peer from the moment that it has said that it has the node.

use ahash::{AHashMap, AHashSet};
use godot::classes::MultiplayerSynchronizer;
use godot::classes::multiplayer_synchronizer::VisibilityUpdateMode;
use godot::prelude::*;
use tandem_core::PeerId;

use super::entity::{Phase, ancestors_and_self, child_of_class};
use super::{Entity, World};
use crate::nodes::TandemReplica;

#[derive(Clone)]
struct Filtered {
    synchronizer: Gd<MultiplayerSynchronizer>,
    filter: Callable,
}

#[derive(Default)]
pub struct Synchronizers {
    /// By the node of the object that they are in, and the other way round.
    by_object: AHashMap<InstanceId, Vec<Filtered>>,
    objects: AHashMap<InstanceId, InstanceId>,
    /// Scenes that were lately found to have no replica. A level may have a great many children.
    plain: AHashSet<InstanceId>,
}

impl World {
    /// The nearest node around `node` that Tandem spawns. Its replica may not have entered the tree yet.
    fn spawned_around(&self, node: &Gd<Node>) -> Option<InstanceId> {
        let found = ancestors_and_self(node).find(|node| match self.entity(node) {
            Some(entity) if entity.phase.get() == Phase::Live => entity.spawned.get(),
            Some(entity) => entity.spawned.get() || (entity.is_alive() && self.is_spawned(&entity)),
            None if node.is_node_ready()
                || node.get_owner().is_some()
                || node.get_scene_file_path().is_empty() =>
            {
                false
            }
            None if self.synchronizers.borrow().plain.contains(&node.instance_id()) => false,
            None => {
                let replica = child_of_class::<TandemReplica>(node);
                let plain = &mut self.synchronizers.borrow_mut().plain;
                if plain.len() > 64 {
                    plain.clear();
                }
                if replica.is_none() {
                    plain.insert(node.instance_id());
                }
                replica.is_some_and(|replica| self.is_new_instance(node, &replica))
            }
        });
        found.map(|node| node.instance_id())
    }

    /// Just before the engine starts a synchronizer.
    pub fn add_synchronizer(&self, synchronizer: &Gd<MultiplayerSynchronizer>) {
        self.remove_synchronizer(synchronizer);
        let Some(object) = self.spawned_around(&synchronizer.clone().upcast()) else {
            return;
        };
        let world = self.this.clone();
        let filter = Callable::from_fn("tandem_has_node", move |arguments| {
            let peer = PeerId(arguments.first().and_then(|peer| peer.try_to().ok()).unwrap_or(0));
            world.upgrade().is_none_or(|world| world.peer_has_node(object, peer))
        });
        synchronizer.clone().add_visibility_filter(&filter);
        {
            let all = &mut *self.synchronizers.borrow_mut();
            all.objects.insert(synchronizer.instance_id(), object);
            all.by_object
                .entry(object)
                .or_default()
                .push(Filtered { synchronizer: synchronizer.clone(), filter });
        }
        let entity = self.registry.borrow().of_node(object);
        entity.inspect(|entity| self.announce_synchronizers(entity));
    }

    pub fn remove_synchronizer(&self, synchronizer: &Gd<MultiplayerSynchronizer>) {
        let all = &mut *self.synchronizers.borrow_mut();
        let Some(object) = all.objects.remove(&synchronizer.instance_id()) else {
            return;
        };
        let inside = all.by_object.entry(object).or_default();
        for mut gone in inside.extract_if(.., |it| {
            it.synchronizer.instance_id_unchecked() == synchronizer.instance_id()
        }) {
            gone.synchronizer.remove_visibility_filter(&gone.filter);
        }
        if inside.is_empty() {
            all.by_object.remove(&object);
        }
    }

    fn synchronizers_in(&self, entity: &Entity) -> Vec<Filtered> {
        let all = self.synchronizers.borrow();
        let inside = all.by_object.get(&entity.key).into_iter().flatten();
        inside.filter(|it| it.synchronizer.is_instance_valid()).cloned().collect()
    }

    fn peer_has_node(&self, object: InstanceId, peer: PeerId) -> bool {
        let Some(entity) = self.registry.borrow().of_node(object) else {
            return false;
        };
        let Some(id) = entity.id.get() else {
            // A client's own instance is no business of Tandem's, unless the server is to take it over.
            return !self.is_authority() && entity.made.borrow().is_none();
        };
        // After a move, its path is one that the clients do not have yet.
        let on_server = self.server(|server| !entity.is_queued.get() && server.has_node(peer, id));
        let on_client = || {
            self.client(|client| {
                Some(peer == PeerId::SERVER || client.replica(id)?.audience.contains(&peer))
            })
        };
        on_server.or_else(|| on_client()?).unwrap_or(false)
    }

    /// Tells the core that the object has synchronizers, if it has, and has their filters asked again.
    pub(super) fn announce_synchronizers(&self, entity: &Entity) {
        let inside = self.synchronizers_in(entity);
        let Some(id) =
            entity.id.get().filter(|_| !inside.is_empty() && entity.phase.get() == Phase::Live)
        else {
            return;
        };
        let senders = inside.iter().map(|it| PeerId(it.synchronizer.get_multiplayer_authority()));
        let senders = senders.filter(|&peer| peer != PeerId::SERVER).collect();
        self.server(|server| server.set_senders(id, senders));
        self.client(|client| client.announce_node(id));
    }

    /// Peer 0 is everyone.
    pub(super) fn update_synchronizers(&self, entity: &Entity, peer: PeerId) {
        let inside = self.synchronizers_in(entity);
        if inside.is_empty() || (peer.0 != 0 && !self.link.inner().get_peers().contains(peer.0)) {
            return;
        }
        for Filtered { mut synchronizer, .. } in inside {
            if synchronizer.is_instance_valid() {
                synchronizer.update_visibility_ex().for_peer(peer.0).done();
            }
        }
    }

    /// The properties that the object's synchronizers would send with a stock spawn. The server leaves
    /// out those of a synchronizer that some peer may not be meant to see.
    pub(super) fn spawn_properties(&self, entity: &Entity) -> Vec<String> {
        let synchronizers: Vec<_> = if self.is_authority() {
            self.synchronizers_in(entity)
                .into_iter()
                .filter(is_public)
                .map(|it| it.synchronizer)
                .collect()
        } else {
            let found = entity
                .node
                .find_children_ex("*")
                .type_("MultiplayerSynchronizer")
                .owned(false)
                .done();
            found.iter_shared().filter_map(|node| node.try_cast().ok()).collect()
        };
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
}

/// The engine tells of other filters only by processing for them.
fn is_public(Filtered { synchronizer, filter }: &Filtered) -> bool {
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

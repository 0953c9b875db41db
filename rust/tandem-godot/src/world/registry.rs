//! The entities of a world, by node and by net id.

use std::cell::{Ref, RefCell};
use std::rc::{Rc, Weak};

use ahash::{AHashMap, AHashSet};
use godot::prelude::*;
use tandem_core::wire::value::Accept;
use tandem_core::{NetId, PeerId};

use super::complaints::Complaints;
use super::entity::Phase;
use super::nodes::Replica;
use super::{Entity, Side, World};
use crate::engine::ancestors_and_self;
use crate::engine::direct::parent_of;
use crate::value::{Codec, Nodes};

pub struct Registry {
    pub world: Weak<World>,
    pub complaints: Rc<Complaints>,
    by_node: RefCell<AHashMap<InstanceId, Rc<Entity>>>,
    /// Each with its place in `dense`.
    by_id: RefCell<AHashMap<NetId, (Rc<Entity>, u32)>>,
    dense: RefCell<Vec<Option<Rc<Entity>>>>,
    /// Nodes that a stock spawner made.
    stock: RefCell<AHashSet<InstanceId>>,
}

impl Registry {
    pub(super) fn new(world: Weak<World>) -> Self {
        Self {
            world,
            complaints: Rc::default(),
            by_node: RefCell::default(),
            by_id: RefCell::default(),
            dense: RefCell::default(),
            stock: RefCell::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_node.borrow().is_empty()
    }

    pub fn of(&self, node: &Gd<Node>) -> Option<Rc<Entity>> {
        self.of_key(node.instance_id_unchecked())
    }

    pub fn of_key(&self, node: InstanceId) -> Option<Rc<Entity>> {
        self.by_node.borrow().get(&node).cloned()
    }

    pub fn of_id(&self, id: NetId) -> Option<Rc<Entity>> {
        Some(self.by_id.borrow().get(&id)?.0.clone())
    }

    /// The same on the server, where it takes no search.
    #[inline]
    pub fn published(&self, id: NetId) -> Option<Rc<Entity>> {
        let all = self.dense.borrow();
        all.get(id.index as usize)?.as_ref().filter(|entity| entity.id.get() == Some(id)).cloned()
    }

    /// The entity of a node that has a net id.
    pub fn replicated(&self, node: &Gd<Node>) -> Option<(Rc<Entity>, NetId)> {
        let entity = self.of(node)?;
        entity.id.get().map(|id| (entity, id))
    }

    /// The entity that a node is, or is part of.
    pub fn around(&self, node: &Gd<Node>) -> Option<Rc<Entity>> {
        self.of(node).or_else(|| ancestors_and_self(&parent_of(node)?).find_map(|it| self.of(&it)))
    }

    /// The entities of a node and of all inside it.
    pub fn family(&self, node: &Gd<Node>) -> Vec<Rc<Entity>> {
        let replicas = node.find_children_ex("*").type_("TandemReplica").owned(false).done();
        replicas.iter_shared().filter_map(|replica| self.of(&replica.get_parent()?)).collect()
    }

    /// In the order in which their nodes were made.
    pub fn all(&self) -> Vec<Rc<Entity>> {
        let mut all: Vec<_> = self.by_node.borrow().values().cloned().collect();
        all.sort_by_key(|entity| entity.key.to_i64());
        all
    }

    /// By `NetId::index` on the server, and by `Replica::index` on a client: for the loops of every tick.
    pub fn dense(&self) -> Ref<'_, Vec<Option<Rc<Entity>>>> {
        self.dense.borrow()
    }

    /// The entity of a replica's parent, which need not be in the tree yet. `None` if the node has
    /// another replica.
    pub fn adopt(&self, node: &Gd<Node>, mut replica: Replica) -> Option<Rc<Entity>> {
        if let Some(known) = self.of(node).filter(|known| known.replica.is_instance_valid()) {
            return (known.replica.instance_id() == replica.instance_id()).then_some(known);
        }
        // One that returns to the tree has its first values and its home with it.
        let former = replica.dyn_bind().entity().filter(|former| {
            former.world.ptr_eq(&self.world)
                && former.key == node.instance_id()
                && former.phase.get() == Phase::Inert
        });
        let entity = former.unwrap_or_else(|| {
            Rc::new(Entity::new(
                node.clone(),
                replica.clone(),
                self.world.clone(),
                self.complaints.clone(),
            ))
        });
        self.by_node.borrow_mut().insert(entity.key, entity.clone());
        replica.dyn_bind_mut().attach(entity.clone());
        Some(entity)
    }

    pub fn remove(&self, entity: &Rc<Entity>) {
        let by_node = &mut self.by_node.borrow_mut();
        if by_node.get(&entity.key).is_some_and(|known| Rc::ptr_eq(known, entity)) {
            by_node.remove(&entity.key);
        }
    }

    pub fn assign(&self, entity: &Rc<Entity>, id: NetId, place: u32) {
        entity.id.set(Some(id));
        self.by_id.borrow_mut().insert(id, (entity.clone(), place));
        let dense = &mut self.dense.borrow_mut();
        if dense.len() <= place as usize {
            dense.resize(place as usize + 1, None);
        }
        dense[place as usize] = Some(entity.clone());
    }

    /// Takes an entity's id away, and gives its node back to the game.
    pub fn unbind(&self, entity: &Rc<Entity>) {
        if let Some((_, place)) =
            entity.id.take().and_then(|id| self.by_id.borrow_mut().remove(&id))
        {
            self.dense.borrow_mut()[place as usize].take_if(|held| held.id.get().is_none());
        }
        if entity.phase.get() != Phase::Dead {
            entity.phase.set(Phase::Inert);
            entity.set_remote(false, false);
        }
        entity.is_held.set(false);
        entity.binding.take();
        entity.made.take();
        entity.last_state.take();
        entity.reported.take();
        if !entity.present.get() {
            self.remove(entity);
        }
    }

    pub fn is_stock(&self, node: InstanceId) -> bool {
        self.stock.borrow().contains(&node)
    }

    pub fn set_stock(&self, node: InstanceId, is_stock: bool) {
        let stock = &mut self.stock.borrow_mut();
        if is_stock {
            stock.insert(node)
        } else {
            stock.remove(&node)
        };
    }

    pub fn codec(&self, sender: PeerId, accept: Accept) -> Codec<'_> {
        Codec { nodes: Some(self), sender, accept, ..Codec::PLAIN }
    }

    /// For what the server sent, and for what this peer has itself.
    #[inline]
    pub fn own_codec(&self) -> Codec<'_> {
        self.codec(PeerId::SERVER, Accept::Data)
    }
}

impl Nodes for Registry {
    fn id_of(&self, node: &Gd<Node>) -> Option<NetId> {
        self.of(node)?.id.get()
    }

    fn node_of(&self, id: NetId, sender: PeerId) -> Option<Gd<Node>> {
        let entity = match self.world.upgrade()?.side() {
            // Ids are easy to guess, and a client must not reach what is hidden from it.
            Side::Authority(authority) if !authority.sees(sender, id) => return None,
            Side::Authority(_) => self.of_id(id)?,
            Side::Mirror(mirror) => self.of_id(id).or_else(|| mirror.hasten_spawn(id))?,
        };
        entity.is_listed().then(|| entity.node.clone())
    }
}

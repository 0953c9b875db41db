//! `TandemReplica`.

use std::rc::Rc;

use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use tandem_core::PeerId;

use crate::engine::classes::to_node;
use crate::world::state::describe::Settings;
use crate::world::state::property::strings;
use crate::world::{Entity, PeerVisibility, ReplicaNode, Rules, World};

/// Replicates its parent, which may be 2D, 3D, a [Control] or a plain node.
///
/// On the server, adding an instance of a scene that holds one to the tree spawns it on the clients
/// under the same parent and name, and freeing it despawns it. One that is part of a level is
/// matched by its path. What is replicated, and how finely, is read once, by the end of the tick in
/// which it enters the tree.
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct TandemReplica {
    /// Whether a new instance of its scene is spawned on the clients. If not, it is matched by path.
    #[export]
    #[init(val = true)]
    pub auto_spawn: bool,

    /// Replicates the position and the rotation within the parent, with any mirror, skew and `top_level`.
    #[export_group(name = "Sync")]
    #[export]
    #[init(val = true)]
    pub sync_transform: bool,
    /// Turn it off to leave the rotation out.
    #[export]
    #[init(val = true)]
    pub sync_rotation: bool,
    /// Replicates the scale, in steps of 0.001.
    #[export]
    pub sync_scale: bool,
    /// Replicates `velocity`, or a rigid body's `linear_velocity`.
    #[export]
    pub sync_velocity: bool,
    /// Replicates `angular_velocity`.
    #[export]
    pub sync_angular_velocity: bool,
    /// Further properties: `"health"`, `"Child:property"` or `"Child:property:x"`. They may hold
    /// any data, replicated nodes and saved resources.
    #[export]
    pub properties: PackedStringArray,
    /// Properties that are read only after [method announce_change], and not in every tick. For a
    /// large container that seldom changes. They need not be in [member properties] too.
    #[export]
    pub announced_properties: PackedStringArray,

    /// The step of the position. 0 is the default: 1 mm, or 1/16 pixel in 2D.
    #[export_group(name = "Precision")]
    #[export(range = (0.0, 1.0, 0.0001, or_greater))]
    pub position_precision: f64,
    /// Property names with `[min, max, bits]`, for numbers, vectors and colours. They are clamped to
    /// the range, and cost only a few bits while they change smoothly.
    #[export]
    pub quantize: VarDictionary,

    /// Clients draw it smoothly, a little in the past. If off, each update shows as it arrives.
    /// The server's setting counts.
    #[export_group(name = "Interpolation")]
    #[export]
    #[init(val = true)]
    pub interpolate: bool,
    /// Which of the properties are blended between updates. The rest step at the view time.
    #[export]
    pub interpolated_properties: PackedStringArray,
    /// Makes a rigid body kinematic where it is not simulated.
    #[export]
    #[init(val = true)]
    pub freeze_remote: bool,

    /// Every client gets it at any distance.
    #[export_group(name = "Visibility")]
    #[export]
    #[var(set)]
    pub always_relevant: bool,
    /// Its share of [member TandemWorld.bandwidth_limit] when that is short.
    #[export(range = (0.01, 100.0, 0.01, or_greater))]
    #[var(set)]
    #[init(val = 1.0)]
    pub priority: f32,
    /// Properties that only the owner is sent.
    #[export]
    pub owner_only_properties: PackedStringArray,

    /// Who simulates it. With [constant AUTHORITY_OWNER] the server takes the owner's word for all
    /// of its state.
    #[export_group(name = "Authority")]
    #[export(enum = (Server, Owner))]
    pub state_authority: i32,
    /// Which clients predict it. That takes a [TandemPredictor], or with [constant PREDICT_NEARBY] just
    /// a rigid body. The server's setting counts.
    #[export(enum = (Owner, Nearby))]
    #[var(set)]
    pub prediction: i32,
    /// With [constant AUTHORITY_OWNER]: what the server's scripts change reaches the owner, and wins.
    #[export]
    #[init(val = true)]
    pub send_server_writes: bool,
    /// What a client's scripts change, where it does not simulate the node, is put back within two
    /// seconds. If off, it stays until the next change comes.
    #[export]
    #[init(val = true)]
    pub undo_client_writes: bool,
    /// `@rpc` methods that no client but the owner may call: `"method"`, `"Child:method"`, or `"*"`.
    #[export]
    pub owner_only_rpcs: PackedStringArray,
    /// The peer that owns it. Set it on the server, before or after `add_child`.
    #[var(get, set)]
    #[init(val = 1)]
    owner_peer: i32,
    /// On the server, answers [method TandemWorld.request_ownership]: takes the peer and returns
    /// whether it may own the node. Unset, it refuses all.
    #[var]
    #[init(val = Callable::invalid())]
    pub ownership_filter: Callable,

    visibility: PeerVisibility,
    entity: Option<Rc<Entity>>,
    base: Base<Node>,
}

#[godot_dyn]
impl ReplicaNode for TandemReplica {
    fn settings(&self) -> Settings {
        let owner_only = strings(&self.owner_only_properties);
        let (announced, mut properties) = (strings(&self.announced_properties), Vec::new());
        for name in strings(&self.properties).iter().chain(&owner_only).chain(&announced) {
            if !properties.contains(name) {
                properties.push(name.clone());
            }
        }
        let owner_authority = self.state_authority == Self::AUTHORITY_OWNER;
        Settings {
            transform: self.sync_transform,
            rotation: self.sync_transform && self.sync_rotation,
            scale: self.sync_scale,
            velocity: self.sync_velocity,
            angular_velocity: self.sync_angular_velocity,
            precision: self.position_precision,
            interpolate: self.interpolate,
            owner_authority,
            undoes_client_writes: self.undo_client_writes,
            sends_server_writes: self.send_server_writes,
            spawn_only: Vec::new(),
            properties,
            owner_only,
            announced,
            interpolated: strings(&self.interpolated_properties),
            quantize: self.quantize.clone().upcast_any_dictionary(),
        }
    }

    fn rules(&self) -> Rules<'_> {
        Rules {
            auto_spawn: self.auto_spawn,
            freeze_remote: self.freeze_remote,
            always_relevant: self.always_relevant,
            predicts_nearby: self.prediction == Self::PREDICT_NEARBY,
            priority: self.priority,
            owner: PeerId(self.get_owner_peer()),
            visibility: &self.visibility,
            ownership_filter: &self.ownership_filter,
            owner_only_rpcs: &self.owner_only_rpcs,
        }
    }

    fn entity(&self) -> Option<Rc<Entity>> {
        self.entity.clone()
    }

    fn attach(&mut self, entity: Rc<Entity>) {
        self.entity = Some(entity);
    }
}

impl TandemReplica {
    fn attached(&self) -> Option<(Rc<World>, Rc<Entity>)> {
        let entity = self.entity.clone()?;
        Some((entity.world.upgrade()?, entity))
    }

    fn apply_delivery(&mut self) {
        self.tell_world(|world, entity| {
            if let Some(authority) = world.authority() {
                authority.publisher.apply_delivery(entity);
            }
        });
    }

    /// Runs `action` on its world, if it has one. Scripts may use this node meanwhile.
    fn tell_world(&mut self, action: impl FnOnce(&World, &Rc<Entity>)) {
        if let Some((world, entity)) = self.attached() {
            let _reentrant = self.base_mut();
            action(&world, &entity);
        }
    }
}

#[godot_api]
impl INode for TandemReplica {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::ENTER_TREE => {
                let this = self.to_gd();
                let _reentrant = self.base_mut();
                if let Some(world) = super::world_of(&to_node(&this)) {
                    world.on_replica_entered(this.into_dyn().upcast());
                }
            }
            NodeNotification::EXIT_TREE => self.tell_world(World::on_replica_exited),
            NodeNotification::PATH_RENAMED => {
                if let Some(authority) = self.attached().and_then(|(world, _)| world.authority()) {
                    self.tell_world(|_, entity| authority.publisher.on_renamed(entity));
                }
            }
            NodeNotification::PREDELETE => {
                // Nothing may refer to this object any more, so it cannot be lent out.
                if let Some((world, entity)) = self.attached() {
                    world.on_replica_freed(&entity);
                }
            }
            _ => {}
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        super::warnings::replica(&self.to_gd())
    }
}

#[godot_api]
impl TandemReplica {
    /// The server simulates it, and its owner may predict it.
    #[constant]
    pub const AUTHORITY_SERVER: i32 = 0;
    /// Its owner simulates it. For co-op games, since a player can then cheat.
    #[constant]
    pub const AUTHORITY_OWNER: i32 = 1;
    /// Only its owner predicts it.
    #[constant]
    pub const PREDICT_OWNER: i32 = 0;
    /// So does each client that predicts an object of its own within [member TandemWorld.prediction_radius].
    /// Those clients are sent its input and its predictor's properties.
    #[constant]
    pub const PREDICT_NEARBY: i32 = 1;

    /// A listed property has a new value. Where the object is simulated, this comes at the end of the tick.
    #[signal]
    fn property_changed(name: GString, old_value: Variant);

    /// Call it on moving the node in a jump, where it is simulated: nobody sees it glide there, and
    /// no rewound ray hits it at the old place.
    #[func(gd_self)]
    fn teleport(this: Gd<Self>) {
        let attached = this.bind().attached();
        if let Some((world, entity)) = attached {
            world.teleport(&entity);
        }
    }

    /// Has one of the [member announced_properties] read at the end of this tick, and sent if it has
    /// changed. It does nothing on a client that does not simulate the node.
    #[func]
    fn announce_change(&self, property: GString) {
        let name = property.to_string();
        let name = name.trim();
        if !strings(&self.announced_properties).iter().any(|listed| listed == name) {
            return godot_error!(
                "Cannot announce a change of \"{name}\": it is not in the replica's announced_properties. Add it there."
            );
        }
        if let Some((world, entity)) = self.attached() {
            world.announce_change(&entity, name);
        }
    }

    /// Hides the object, and all inside it, from a client or shows it again. Peer 0 sets it for
    /// everyone, those who join later too. It counts on the server.
    #[func]
    fn set_visible_to(&mut self, peer: i32, visible: bool) {
        self.visibility.set((peer != 0).then_some(PeerId(peer)), visible);
        self.apply_delivery();
    }

    #[func]
    fn set_always_relevant(&mut self, always: bool) {
        self.always_relevant = always;
        self.apply_delivery();
    }

    #[func]
    fn set_prediction(&mut self, prediction: i32) {
        if ![Self::PREDICT_OWNER, Self::PREDICT_NEARBY].contains(&prediction) {
            return godot_error!(
                "prediction cannot be {prediction}. Use PREDICT_OWNER or PREDICT_NEARBY."
            );
        }
        self.prediction = prediction;
        self.tell_world(World::update_prediction);
    }

    #[func]
    fn set_priority(&mut self, priority: f32) {
        self.priority = priority;
        self.apply_delivery();
    }

    #[func]
    pub fn get_owner_peer(&self) -> i32 {
        self.entity.as_ref().map_or(self.owner_peer, |entity| entity.owner.get().0)
    }

    #[func]
    fn set_owner_peer(&mut self, peer: i32) {
        self.owner_peer = peer;
        match &self.entity {
            Some(entity) if entity.id.get().is_none() => entity.owner.set(PeerId(peer)),
            _ => self.tell_world(|world, entity| _ = world.try_set_owner(entity, PeerId(peer))),
        }
    }
}

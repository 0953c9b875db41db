//! What other peers' spawners have made here.
//!
//! A sender hears late that this peer has lost an object. Until then it goes on spawning and
//! despawning through the spawners inside it, and the engine would log each of those packets.

use ahash::AHashMap;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::screen::relayed_peer;

const SPAWN: u8 = 4;
const DESPAWN: u8 = 5;
const COMMAND_MASK: u8 = 7;
const RELAY_HEADER_BYTES: usize = 6;
/// Past this many nodes, a spawn that comes too late is left to the engine to refuse.
const MOST_NODES: usize = 1 << 16;

/// A sender, and its number for a spawner or a node.
type Number = (PeerId, u32);

#[derive(Clone, Copy)]
pub enum Command {
    Spawn { spawner: Number, node: Number },
    Despawn { node: Number },
}

impl Command {
    /// `None` for any other packet, and for one that the server is to relay.
    #[inline]
    pub fn read(from: PeerId, packet: &[u8]) -> Option<Self> {
        let (sender, packet) = match relayed_peer(packet) {
            Some(source) if from == PeerId::SERVER => (source, &packet[RELAY_HEADER_BYTES..]),
            _ => (from, packet),
        };
        let number =
            |at: usize| Some((sender, u32::from_le_bytes(*packet.get(at..)?.first_chunk()?)));
        match packet.first()? & COMMAND_MASK {
            SPAWN => Some(Self::Spawn { spawner: number(2)?, node: number(6)? }),
            DESPAWN => Some(Self::Despawn { node: number(1)? }),
            _ => None,
        }
    }
}

struct Made {
    spawner: InstanceId,
    node: InstanceId,
}

#[derive(Default)]
pub struct Received {
    /// The packet that the engine is working on.
    current: Option<Command>,
    spawners: AHashMap<Number, (InstanceId, NodePath)>,
    /// `None` once its spawner has left the tree.
    nodes: AHashMap<Number, Option<Made>>,
}

impl Received {
    /// Whether the engine is to get the packet. `is_there` looks for a spawner.
    pub fn admit(
        &mut self,
        command: Command,
        is_there: impl FnOnce(InstanceId, &NodePath) -> bool,
    ) -> bool {
        self.current = Some(command);
        match command {
            Command::Spawn { spawner, node } => {
                let is_late = self.nodes.len() < MOST_NODES
                    && self.spawners.get(&spawner).is_some_and(|(id, path)| !is_there(*id, path));
                if is_late {
                    self.nodes.insert(node, None);
                }
                !is_late
            }
            Command::Despawn { node } => !matches!(self.nodes.remove(&node), Some(None)),
        }
    }

    pub fn on_spawned(&mut self, spawner: &Gd<Node>, node: &Gd<Node>) {
        if let Some(Command::Spawn { spawner: source, node: number }) = self.current.take() {
            let made = Made { spawner: spawner.instance_id(), node: node.instance_id() };
            self.spawners.insert(source, (made.spawner, spawner.get_path()));
            self.nodes.insert(number, Some(made));
        }
    }

    /// Returns the nodes that the spawner had made.
    pub fn remove_spawner(&mut self, spawner: InstanceId) -> Vec<InstanceId> {
        let nodes = self.nodes.values_mut();
        nodes.filter_map(|it| Some(it.take_if(|made| made.spawner == spawner)?.node)).collect()
    }

    pub fn remove_sender(&mut self, peer: PeerId) {
        self.spawners.retain(|(sender, _), _| *sender != peer);
        self.nodes.retain(|(sender, _), _| *sender != peer);
    }
}

//! Holds calls in Godot's own format to the rules of replicated nodes.
//!
//! The engine runs any `any_peer` call that reaches it, and has no hook to refuse one. So each peer
//! shows a [`Screen`] every packet just before the engine gets it. Calls on other nodes, and all
//! that the server itself sends, pass as they are.
//!
//! A sender names a node's path once, and then calls it by a number. The engine never holds a
//! number that the screen lacks or takes for another node; whatever would upset that is dropped.

mod packet;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use ahash::AHashMap;

pub use packet::{may_concern, relayed_peer};

use crate::bucket::Allowance;
use crate::{PeerId, limits};
use packet::{Command, Target};

/// What one sender's paths may add up to, each counted with `PATH_COST` more. Like the engine, the
/// screen has to keep them for as long as the sender is connected.
const PATH_BYTES: usize = 64 << 20;
const PATH_COST: usize = 64;

/// Names a node for as long as it lives, and no other after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeKey(pub i64);

/// How a call stands with the node that it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Freed,
    NotReplicated,
    Allowed,
    Refused,
}

/// What the screen asks of the scene tree.
pub trait Tree {
    fn local_id(&self) -> PeerId;
    fn has_replicas(&self) -> bool;
    /// Whether any replicated node keeps a method to its owner.
    fn has_rules(&self) -> bool;
    fn find(&self, path: &str) -> Option<NodeKey>;
    /// Whether the node is alive and in the tree.
    fn exists(&self, node: NodeKey) -> bool;
    /// `method` is the engine's number for it.
    fn standing(&self, caller: PeerId, node: NodeKey, method: u16) -> Standing;
    /// A call is about to run, and counts against the caller's calls in Tandem's format too.
    fn charge(&self, caller: PeerId, bytes: usize);
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    /// The engine gets this in its place.
    Replace(Vec<u8>),
    /// The engine does not get it, or not until [`Screen::release`] gives it back.
    Withhold,
    /// The same, and its sender has gone over a bound.
    Overflow(PeerId),
}

/// A packet as it came. `qos` is whatever its receiver needs to queue it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival<L, B> {
    pub from: PeerId,
    pub qos: L,
    pub reliable: bool,
    pub bytes: B,
}

struct Sender<L> {
    paths: AHashMap<u32, (NodeKey, Box<str>)>,
    path_bytes: usize,
    allowance: Allowance,
    waiting: VecDeque<Arrival<L, Vec<u8>>>,
    waiting_bytes: usize,
    /// How many of its next calls have had their wait.
    released: usize,
}

impl<L> Sender<L> {
    fn new() -> Self {
        Self {
            paths: AHashMap::new(),
            path_bytes: 0,
            allowance: Allowance::default(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            released: 0,
        }
    }

    fn name(&mut self, tree: &impl Tree, caller: PeerId, number: u32, path: &[u8]) -> Verdict {
        let (Ok(path), false) = (str::from_utf8(path), self.paths.contains_key(&number)) else {
            return Verdict::Withhold;
        };
        if let Some(node) = tree.find(path) {
            self.path_bytes = self.path_bytes.saturating_add(path.len() + PATH_COST);
            if self.path_bytes > PATH_BYTES {
                return Verdict::Overflow(caller);
            }
            self.paths.insert(number, (node, path.into()));
        }
        Verdict::Pass
    }
}

pub struct Screen<L> {
    senders: AHashMap<PeerId, Sender<L>>,
    now: Duration,
    /// False only if no call waits.
    may_hold_calls: bool,
}

impl<L> Default for Screen<L> {
    fn default() -> Self {
        Self { senders: AHashMap::new(), now: Duration::ZERO, may_hold_calls: false }
    }
}

impl<L: Copy> Screen<L> {
    /// Call when the engine admits a peer.
    pub fn add_peer(&mut self, peer: PeerId) {
        self.senders.insert(peer, Sender::new());
    }

    pub fn remove_peer(&mut self, peer: PeerId) {
        self.senders.remove(&peer);
    }

    pub fn advance(&mut self, elapsed: Duration) {
        self.now += elapsed;
    }

    /// Decides on the packet that the engine is about to get.
    pub fn judge(&mut self, tree: &impl Tree, arrival: Arrival<L, &[u8]>) -> Verdict {
        let Some((caller, start)) = packet::origin(tree.local_id(), arrival.from, arrival.bytes)
            .filter(|&(caller, _)| caller != PeerId::SERVER)
        else {
            return Verdict::Pass;
        };
        match Command::read(&arrival.bytes[start..]) {
            Some(Command::Name { number, path }) => match self.senders.get_mut(&caller) {
                Some(sender) => sender.name(tree, caller, number, path),
                None => Verdict::Withhold,
            },
            Some(Command::Call { node, method }) if tree.has_replicas() => {
                let Some((standing, path)) = self.look_up(tree, caller, node, method) else {
                    return self.judge_unknown(tree, caller, arrival);
                };
                // The engine may have tied the number to yet another node since.
                let readdressed =
                    path.and_then(|path| packet::readdress(arrival.bytes, start, path));
                match standing {
                    Standing::Freed | Standing::NotReplicated => None,
                    Standing::Allowed => self.delay(tree, caller, arrival),
                    Standing::Refused => Some(Verdict::Withhold),
                }
                .unwrap_or_else(|| readdressed.map_or(Verdict::Pass, Verdict::Replace))
            }
            // Its sender hears of a despawn a round trip late, and the engine would log each state.
            Some(Command::Sync) if tree.has_replicas() => {
                let paths = self.senders.get(&caller).map(|sender| &sender.paths);
                let is_gone = |number| {
                    let known = paths.and_then(|paths| paths.get(&number));
                    known.is_some_and(|(node, path)| {
                        !tree.exists(*node) && tree.find(path).is_none()
                    })
                };
                match packet::drop_states(arrival.bytes, start, is_gone) {
                    Some(rest) if rest.is_empty() => Verdict::Withhold,
                    rest => rest.map_or(Verdict::Pass, Verdict::Replace),
                }
            }
            None if tree.has_replicas() => self.judge_unknown(tree, caller, arrival),
            _ => Verdict::Pass,
        }
    }

    /// A newer engine may run a packet that means nothing to the screen. So it counts as a call, and
    /// is refused wherever any call could be.
    fn judge_unknown(
        &mut self,
        tree: &impl Tree,
        caller: PeerId,
        arrival: Arrival<L, &[u8]>,
    ) -> Verdict {
        if tree.has_rules() {
            log::debug!(
                "Dropped a packet from peer {}: it may be a call, of an unknown form.",
                caller.0
            );
            return Verdict::Withhold;
        }
        self.delay(tree, caller, arrival).unwrap_or(Verdict::Pass)
    }

    /// Also returns the node's path if its number is that of a node which has been freed.
    fn look_up(
        &self,
        tree: &impl Tree,
        caller: PeerId,
        node: Target,
        method: u16,
    ) -> Option<(Standing, Option<&str>)> {
        let at = |path| {
            tree.find(path).map_or(Standing::Freed, |node| tree.standing(caller, node, method))
        };
        match node {
            Target::Path(path) => Some((at(str::from_utf8(path).ok()?), None)),
            Target::Number(number) => {
                let (node, path) = self.senders.get(&caller)?.paths.get(&number)?;
                Some(match tree.standing(caller, *node, method) {
                    Standing::Freed => (at(path), Some(path)),
                    standing => (standing, None),
                })
            }
        }
    }

    /// The verdict on a call that may not run yet. Past the rate reliable calls wait, in order.
    fn delay(
        &mut self,
        tree: &impl Tree,
        caller: PeerId,
        Arrival { from, qos, reliable, bytes }: Arrival<L, &[u8]>,
    ) -> Option<Verdict> {
        let Some(sender) = self.senders.get_mut(&caller) else {
            return Some(Verdict::Withhold);
        };
        if sender.released > 0
            || sender.waiting.is_empty() && sender.allowance.pay(self.now, true, bytes.len())
        {
            sender.released = sender.released.saturating_sub(1);
            tree.charge(caller, bytes.len());
            return None;
        }
        if reliable {
            if sender.waiting.len() >= limits::QUEUED_MESSAGES
                || sender.waiting_bytes + bytes.len() > limits::QUEUED_BYTES
            {
                return Some(Verdict::Overflow(caller));
            }
            sender.waiting_bytes += bytes.len();
            sender.waiting.push_back(Arrival { from, qos, reliable, bytes: bytes.to_vec() });
            self.may_hold_calls = true;
        } else {
            log::debug!("Dropped an unreliable call from peer {}: it is over its rate.", caller.0);
        }
        Some(Verdict::Withhold)
    }

    /// The number and the bytes of a peer's calls that wait.
    pub fn waiting(&self, peer: PeerId) -> (usize, usize) {
        self.senders.get(&peer).map_or((0, 0), |it| (it.waiting.len(), it.waiting_bytes))
    }

    /// The waiting calls whose turn has come. They must be the next packets to be judged.
    pub fn release(&mut self) -> Vec<Arrival<L, Vec<u8>>> {
        let mut due = Vec::new();
        if !std::mem::take(&mut self.may_hold_calls) {
            return due;
        }
        for sender in self.senders.values_mut() {
            sender.released = 0;
            while let Some(size) = sender.waiting.front().map(|call| call.bytes.len())
                && sender.allowance.pay(self.now, true, size)
            {
                sender.waiting_bytes -= size;
                sender.released += 1;
                due.extend(sender.waiting.pop_front());
            }
            self.may_hold_calls |= !sender.waiting.is_empty();
        }
        due
    }
}

//! Chooses the objects that each client predicts together, and sends it their states of one tick.
//!
//! After a tick: [`Server::choose_groups`] now and then, and [`Server::set_member`] for each of
//! [`Server::group_members`]. Then [`Server::send_groups`], once the next tick has its inputs.

use ahash::AHashMap;
use glam::Vec3;

use super::Server;
use super::viewer::{Stage, Viewer};
use crate::input::Channel;
use crate::wire::Topic;
use crate::wire::group::{Member, Part, Receipt};
use crate::wire::messages::Transient;
use crate::{NetId, PeerId, Tick, limits};

/// A member counts as this much nearer than it is, so that it does not flicker in and out.
const HYSTERESIS: f32 = 0.85;
/// The most of a client's own objects that join its group without being rigid bodies. The others
/// are predicted each by itself.
const MOST_OWN_MEMBERS: usize = 8;
/// How many ticks of another player's input are passed on.
const INPUTS_AHEAD: u32 = 4;

/// An object that some client may predict.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub id: NetId,
    /// In the world.
    pub position: Vec3,
    pub is_flat: bool,
    pub is_rigid: bool,
    /// Its owner predicts it, and with it what is shared within this distance.
    pub radius: Option<f32>,
    /// Any client nearby predicts it.
    pub is_shared: bool,
    /// This client does even if it is not shared, having held it just now.
    pub carrier: Option<PeerId>,
}

/// A member at the end of a tick.
#[derive(Clone, Debug, Default)]
pub struct MemberState {
    /// A `Motion` for its owner, and one for the others.
    pub own: Vec<u8>,
    pub shared: Vec<u8>,
    /// The input that its tick is given.
    pub channel: Option<Channel>,
}

struct Sent {
    id: NetId,
    state: Vec<u8>,
    /// Every message from this tick on had that state.
    since: Tick,
}

/// One client's group.
#[derive(Default)]
pub(super) struct Group {
    chosen: Vec<NetId>,
    sent: Vec<Sent>,
    /// Former members, each with the tick in which it left.
    former: Vec<(NetId, Tick)>,
    /// The newest state that was sent, and the newest that the client has.
    last: Tick,
    acknowledged: Tick,
    /// Bytes that may be sent.
    credit: f32,
}

impl Group {
    /// Whether the client may be drawing the object ahead of the server.
    pub fn has_had(&self, id: NetId) -> bool {
        self.sent.iter().any(|sent| sent.id == id) || self.former.iter().any(|it| it.0 == id)
    }

    fn is_idle(&self) -> bool {
        self.chosen.is_empty() && self.sent.is_empty() && self.former.is_empty()
    }
}

impl Viewer {
    fn choose_group(&mut self, own: &[&Candidate], shared: &[&Candidate]) {
        let mut own: Vec<_> = own.iter().filter(|it| self.has(it.id.index)).collect();
        own.sort_by_key(|it| !it.is_rigid);
        let is_own = |other: &Candidate| own.iter().any(|it| it.id == other.id);
        let mut near = Vec::new();
        let is_offered = |it: &Candidate| it.is_shared || it.carrier == Some(self.peer);
        for other in shared.iter().filter(|it| is_offered(it) && self.has(it.id.index)) {
            let alike = own.iter().filter(|it| it.is_flat == other.is_flat);
            let share = alike
                .filter_map(|it| Some(it.position.distance(other.position) / it.radius?))
                .fold(f32::INFINITY, f32::min);
            let is_member = share * HYSTERESIS <= 1.0 && self.group.chosen.contains(&other.id);
            if (is_member || share <= 1.0) && !is_own(other) {
                near.push((if is_member { share * HYSTERESIS } else { share }, other.id));
            }
        }
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        let bodies = own.iter().filter(|it| it.is_rigid).count();
        own.truncate(if bodies == 0 && near.is_empty() { 0 } else { bodies + MOST_OWN_MEMBERS });
        let chosen = own.iter().map(|it| it.id).chain(near.into_iter().map(|(_, id)| id));
        self.group.chosen = chosen.take(limits::GROUP_MEMBERS).collect();
    }

    pub(super) fn receipt(&self) -> Option<Receipt> {
        Some(Receipt::decode(self.inputs.current()?.frame.get(Channel::Group)?))
    }
}

fn split(tick: Tick, members: Vec<Member>) -> Vec<Part> {
    let part = |number: usize| Part { tick, number: number as u8, count: 0, members: Vec::new() };
    let (mut parts, mut size) = (vec![part(0)], 0);
    for member in members {
        size += member.size();
        if size > limits::PACKET_BYTES - 16 {
            size = member.size();
            parts.push(part(parts.len()));
        }
        let last = parts.len() - 1;
        parts[last].members.push(member);
    }
    let count = parts.len() as u8;
    parts.iter_mut().for_each(|part| part.count = count);
    parts
}

impl Server {
    /// A client has a group only if it predicts a rigid body, or something shared is near.
    pub fn choose_groups(&mut self, candidates: &[Candidate]) {
        self.has_groups = true;
        let mut own = AHashMap::<PeerId, Vec<_>>::new();
        for candidate in candidates.iter().filter(|it| it.radius.is_some()) {
            if let Some(owner) = self.owner(candidate.id) {
                own.entry(owner).or_default().push(candidate);
            }
        }
        let shared: Vec<_> =
            candidates.iter().filter(|it| it.is_shared || it.carrier.is_some()).collect();
        for viewer in self.viewers.values_mut() {
            match own.get(&viewer.peer).filter(|_| viewer.stage == Stage::Loaded) {
                Some(own) => viewer.choose_group(own, &shared),
                None => viewer.group.chosen.clear(),
            }
        }
    }

    /// The members of all groups, each once.
    pub fn group_members(&self) -> Vec<NetId> {
        let groups = self.viewers.values().map(|viewer| &viewer.group.chosen);
        let mut members: Vec<_> = groups.flatten().copied().collect();
        members.sort_unstable();
        members.dedup();
        members
    }

    /// Whether its owner gets its state with a group, and so need not be sent it alone.
    pub fn is_in_owners_group(&self, id: NetId) -> bool {
        if !self.has_groups {
            return false;
        }
        let viewer = self.owner(id).and_then(|owner| self.viewers.get(&owner));
        viewer.is_some_and(|viewer| viewer.group.sent.iter().any(|sent| sent.id == id))
    }

    /// Returns false, and leaves the object out of all groups, if its state is too large.
    #[must_use]
    pub fn set_member(&mut self, id: NetId, state: MemberState) -> bool {
        let fits = state.own.len().max(state.shared.len()) <= limits::MEMBER_BYTES;
        if fits {
            self.members.insert(id, state);
        }
        fits
    }

    /// The inputs of the tick that has begun, and of the next ones that have come early.
    fn inputs_ahead(&self, owner: PeerId, channel: Channel) -> (Vec<Vec<u8>>, bool) {
        let Some((first, is_repeated)) = self.input_on(owner, channel) else {
            return (Vec::new(), false);
        };
        let buffer = self.viewers.get(&owner).map(|viewer| &viewer.inputs);
        let early = (1..INPUTS_AHEAD).map_while(|ahead| buffer?.waiting(self.tick + ahead));
        let mut inputs = vec![first.to_vec()];
        inputs.extend(early.map_while(|frame| Some(frame.get(channel)?.to_vec())));
        while let [.., before, last] = &inputs[..]
            && (before == last || inputs.iter().map(Vec::len).sum::<usize>() > limits::INPUT_BYTES)
        {
            inputs.pop();
        }
        (inputs, is_repeated)
    }

    fn members_for(&self, viewer: &Viewer, states: &AHashMap<NetId, MemberState>) -> Vec<Member> {
        let member = |&id: &NetId| {
            let (state, owner) = (states.get(&id)?, self.owner(id)?);
            let is_own = owner == viewer.peer;
            let (inputs, is_repeated) = match state.channel {
                Some(channel) if !is_own => self.inputs_ahead(owner, channel),
                _ => Default::default(),
            };
            let state = if is_own { &state.own } else { &state.shared }.clone();
            viewer.has(id.index).then_some(Member { id, state, inputs, is_repeated })
        };
        viewer.group.chosen.iter().filter_map(member).collect()
    }

    /// Sends the states that were set, which are those of the end of the last tick.
    pub fn send_groups(&mut self) {
        if !std::mem::take(&mut self.has_groups) {
            return;
        }
        let (states, tick, timing) =
            (std::mem::take(&mut self.members), self.tick - 1, self.timing);
        let mut due = Vec::new();
        for viewer in self.viewers.values_mut().filter(|viewer| !viewer.group.is_idle()) {
            self.has_groups = true;
            let heard = viewer.receipt().map_or(0, |receipt| receipt.tick);
            let group = &mut viewer.group;
            group.acknowledged = group.acknowledged.max(heard.min(group.last));
            group.former.retain(|(_, left)| tick - left <= timing.ticks(limits::GROUP_SECONDS));
            // The snapshots keep at least half of a link that is short.
            let share = if viewer.limit > 0.0 { viewer.limit / 2.0 } else { f32::INFINITY };
            let allowance = share.min(limits::GROUP_BYTES_PER_SECOND) / timing.rate as f32;
            group.credit = (group.credit + allowance).min(allowance * timing.interval as f32);
            let knows_end = group.chosen.is_empty()
                && group.sent.is_empty()
                && group.former.iter().all(|(_, left)| *left <= group.acknowledged);
            let is_there = tick.saturating_sub(viewer.heard) <= timing.ticks(limits::LAG_SECONDS);
            if group.credit > 0.0 && tick - group.last >= timing.interval && is_there && !knows_end
            {
                due.push(viewer.peer);
            }
        }
        for peer in due {
            let mut members = self.members_for(&self.viewers[&peer], &states);
            let viewer = self.viewers.get_mut(&peer).expect("it was just there");
            viewer.group.note(tick, &mut members);
            for part in split(tick, members) {
                let size = self.outbox.serialize(peer, Topic::Transient, &Transient::Group(part));
                viewer.group.credit -= size as f32;
                viewer.credit -= size as f32;
                viewer.unnumbered += size;
            }
        }
    }
}

impl Group {
    /// Remembers a message, and leaves out of it the states that the client has.
    fn note(&mut self, tick: Tick, members: &mut [Member]) {
        let mut before = std::mem::take(&mut self.sent);
        for member in members {
            let old = before.iter().position(|sent| sent.id == member.id);
            let same = old.map(|at| before.swap_remove(at)).filter(|old| old.state == member.state);
            let sent = same.unwrap_or_else(|| Sent {
                id: member.id,
                state: member.state.clone(),
                since: tick,
            });
            if sent.since <= self.acknowledged {
                member.state.clear();
            }
            self.sent.push(sent);
        }
        self.former.extend(before.into_iter().map(|sent| (sent.id, tick)));
        self.last = tick;
    }
}

//! The server's half of the world.
//!
//! Each tick goes: [`Server::begin_tick`], the game's simulation, the capture of every object
//! that changed, [`Server::finish_capture`], [`Server::send_snapshots`]. Objects may come and go
//! and calls be made at any point. All work per client reads captured state, never the game's.

mod acks;
mod audience;
mod calls;
mod capture;
mod claims;
mod columns;
mod congestion;
mod encoder;
mod events;
mod grid;
mod groups;
mod inbox;
mod interest;
mod lifecycle;
mod objects;
mod ownership;
mod patches;
mod relays;
mod seen;
mod snapshot;
mod viewer;
mod writes;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ahash::AHashMap;

pub use claims::Outcome;
pub use groups::{Candidate, MemberState};
pub use interest::{Focus, Visibility};
pub use objects::{Description, KindId, Traffic};
pub use ownership::OwnerState;
pub use relays::Relays;
pub use seen::Sight;
pub use writes::Delivery as WriteDelivery;

use crate::clock::Timing;
use crate::input::{Channel, Input, InputStats};
use crate::session::Detail;
use crate::wire::messages::Down;
use crate::wire::{Call, CallMode, Outbox, Place};
use crate::{Lineup, NetId, PeerId, Tick, limits};
use encoder::Encoder;
use grid::Grid;
use objects::{Absences, Objects};
use viewer::{Stage, Viewer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// Ticks a second.
    pub tick_rate: u32,
    /// Snapshots a second; 0 for every tick.
    pub snapshot_rate: f32,
    /// Whether distance counts at all.
    pub relevance_enabled: bool,
    /// 0 for everything.
    pub relevance_radius: f32,
    /// Bytes a second for each client; 0 for no limit.
    pub bandwidth_limit: u32,
    /// What the transport adds to a snapshot, which counts against the limit.
    pub packet_overhead: u32,
    /// Keep each packet of a snapshot to [`limits::NARROW_PACKET_BYTES`].
    pub narrow_packets: bool,
    /// Also send resting objects, in rotation.
    pub incremental: bool,
    /// Send every state reliably.
    pub reliable: bool,
}

impl Config {
    fn packet_bytes(&self) -> usize {
        if self.narrow_packets { limits::NARROW_PACKET_BYTES } else { limits::PACKET_BYTES }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            tick_rate: 60,
            snapshot_rate: 0.0,
            relevance_enabled: true,
            relevance_radius: 0.0,
            bandwidth_limit: 0,
            packet_overhead: 0,
            narrow_packets: false,
            incremental: false,
            reliable: false,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// The client has the current scene.
    Loaded(PeerId),
    /// The caller sees the object, if there is one. Whether it may make the call is not checked.
    Call {
        from: PeerId,
        call: Call,
        mode: CallMode,
    },
    OwnershipRequested {
        from: PeerId,
        object: NetId,
    },
    /// From the object's owner.
    OwnershipReleased(NetId),
    /// State from the owner that simulates the object, now due.
    Reported(NetId, OwnerState),
    /// A client has made the object's node, or has lost it. See [`Server::has_node`].
    AudienceChanged(NetId, PeerId),
    /// The client is already removed from the world; close its connection.
    Expelled {
        peer: PeerId,
        detail: Detail,
    },
}

pub struct Server {
    config: Config,
    timing: Timing,
    tick: Tick,
    /// The last tick whose state is complete.
    captured: Tick,
    /// The last tick whose snapshots were sent.
    ended: Tick,
    /// The game has made an event in this tick, as opposed to objects only coming into view.
    has_events: bool,
    /// Objects were spawned since the last [`Server::publish`].
    has_new_objects: bool,
    /// Objects that changed parent in this tick, and those whose owner is to be sent a write.
    moved: Lineup<NetId>,
    written: Vec<NetId>,
    /// Some client has spawns that wait for room on its link.
    has_backlog: bool,
    /// Reaches 1 when a snapshot is due.
    snapshot_due: f32,
    epoch: u32,
    scene: Option<String>,
    has_left_scene: bool,
    objects: Objects,
    viewers: BTreeMap<PeerId, Viewer>,
    foci: AHashMap<PeerId, interest::Choice>,
    /// Level nodes that are gone. Those inside an object are listed with that object.
    removed: Absences,
    /// Objects with reports that are not yet due.
    reported: BTreeSet<NetId>,
    /// The input of the server itself, which has any number of bots and so no bound.
    own_input: AHashMap<Channel, Vec<u8>>,
    /// The states for the next messages to the groups.
    members: AHashMap<NetId, MemberState>,
    /// Some client may have a group, or may have yet to hear of its end.
    has_groups: bool,
    sweep_due: bool,
    /// Some client's messages may be waiting for its rate.
    has_waiting: bool,
    workload: usize,
    grid: Grid,
    staged: capture::Staged,
    encoder: Encoder,
    columns: columns::Columns,
    scratch: snapshot::Scratch,
    events: VecDeque<Event>,
    /// The caller sends these and clears it.
    pub outbox: Outbox,
}

impl Server {
    /// `tick` is the last one that has passed.
    pub fn new(config: Config, tick: Tick) -> Self {
        Self {
            config,
            timing: Timing::new(config.tick_rate, config.snapshot_rate),
            tick: tick.max(1),
            captured: tick.max(1),
            ended: tick.max(1),
            has_events: false,
            has_new_objects: false,
            moved: Lineup::default(),
            written: Vec::new(),
            has_backlog: false,
            snapshot_due: 0.0,
            epoch: 0,
            scene: None,
            has_left_scene: false,
            objects: Objects::default(),
            viewers: BTreeMap::new(),
            foci: AHashMap::new(),
            removed: Absences::default(),
            reported: BTreeSet::new(),
            own_input: AHashMap::new(),
            members: AHashMap::new(),
            has_groups: false,
            sweep_due: false,
            has_waiting: false,
            workload: 0,
            grid: Grid::default(),
            staged: capture::Staged::default(),
            encoder: Encoder::default(),
            columns: columns::Columns::default(),
            scratch: snapshot::Scratch::default(),
            events: VecDeque::new(),
            outbox: Outbox::default(),
        }
    }

    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The tick to which a change made now belongs: between two ticks, the next.
    pub fn moment(&self) -> Tick {
        self.tick.max(self.ended + 1)
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    pub fn configure(&mut self, config: Config) {
        let old = std::mem::replace(&mut self.config, config);
        if old == config {
            return;
        }
        if (old.relevance_enabled, old.relevance_radius)
            != (config.relevance_enabled, config.relevance_radius)
        {
            self.viewers.values_mut().for_each(|viewer| viewer.stale = true);
            self.sweep_due = true;
        }
        let timing = Timing::new(config.tick_rate, config.snapshot_rate);
        if std::mem::replace(&mut self.timing, timing) != timing {
            for viewer in self.viewers.values_mut().filter(|it| it.stage >= Stage::Loading) {
                viewer.control(&Down::Timing(timing, self.tick), self.tick, &mut self.outbox);
            }
        }
    }

    /// A peer has connected. Calls to it are held until it is greeted and has loaded.
    pub fn add_client(&mut self, peer: PeerId) {
        self.viewers.entry(peer).or_insert_with(|| Viewer::new(peer, self.tick));
    }

    /// The peer speaks Tandem.
    pub fn greet_client(&mut self, peer: PeerId) {
        self.add_client(peer);
        if let Some(viewer) =
            self.viewers.get_mut(&peer).filter(|viewer| viewer.stage == Stage::Connected)
        {
            if viewer.has_missed_calls {
                return self.expel(peer, Detail::SlowToLoad);
            }
            (viewer.stage, viewer.heard) = (Stage::Loading, self.tick);
            viewer.control(&Down::Timing(self.timing, self.tick), self.tick, &mut self.outbox);
            let path = if self.has_left_scene { None } else { self.scene.clone() };
            viewer.event(&Down::Scene { epoch: self.epoch, path }, self.tick, &mut self.outbox);
            self.send_held_calls(peer);
        }
    }

    /// Its objects stay its own until the caller says otherwise, and its view and what is hidden
    /// from it stay until [`Server::pass_on_view`].
    pub fn remove_client(&mut self, peer: PeerId) {
        if let Some(center) = self.viewers.remove(&peer).and_then(|it| it.last_center.get()) {
            self.foci.entry(peer).or_default().last_center = Some(center);
        }
        for object in self.objects.iter_mut() {
            object.audience.retain(|&other| other != peer);
            object.reported_bases.retain(|(other, _)| *other != peer);
        }
    }

    pub fn clients(&self) -> impl Iterator<Item = PeerId> {
        self.viewers.keys().copied()
    }

    pub fn has_client(&self, peer: PeerId) -> bool {
        self.viewers.contains_key(&peer)
    }

    pub fn is_loaded(&self, peer: PeerId) -> bool {
        self.viewers.get(&peer).is_some_and(|viewer| viewer.stage == Stage::Loaded)
    }

    /// Tells every client, now and later, to load `path`. Despawn the old scene's objects first.
    /// `keep` picks the removed nodes that were not part of it.
    pub fn change_scene(&mut self, path: String, keep: impl Fn(&Place) -> bool) {
        self.removed.retain(|(place, _)| keep(place));
        self.foci.values_mut().for_each(|choice| choice.last_center = None);
        self.epoch += 1;
        (self.scene, self.has_left_scene) = (Some(path), false);
        let message = Down::Scene { epoch: self.epoch, path: self.scene.clone() };
        for viewer in self.viewers.values_mut().filter(|viewer| viewer.stage >= Stage::Loading) {
            viewer.event(&message, self.tick, &mut self.outbox);
            viewer.last_center.take();
            if viewer.stage == Stage::Loaded {
                viewer.knows_removed.clone_from(&self.removed);
            }
            viewer.stage = viewer.stage.min(Stage::Loading);
        }
    }

    /// While the game is in another scene, by its own doing, newcomers are not told to load one.
    pub fn note_current_scene(&mut self, current: &str) {
        self.has_left_scene = self.scene.as_deref() != Some(current);
    }

    pub fn begin_tick(&mut self) -> Tick {
        self.tick += 1;
        let mut expelled = Vec::new();
        for viewer in self.viewers.values_mut() {
            viewer.inputs.advance(self.tick, &self.timing);
            if viewer.is_hopelessly_behind(self.tick, self.config.reliable, &self.timing) {
                expelled.push((viewer.peer, viewer.stage));
            }
        }
        for (peer, stage) in expelled {
            self.expel(
                peer,
                if stage == Stage::Loading { Detail::SlowToLoad } else { Detail::SlowLink },
            );
        }
        self.drain_inboxes();
        self.release_reports();
        self.sweep_due |= self.uses_distance() && self.tick.is_multiple_of(self.timing.ticks(0.1));
        self.tick
    }

    /// What `peer` does in this tick.
    pub fn input(&self, peer: PeerId) -> Option<Input<'_>> {
        self.viewers.get(&peer)?.inputs.current()
    }

    /// The bytes on one channel of any peer's input, the server's too, and whether they already
    /// served an earlier tick.
    pub fn input_on(&self, peer: PeerId, channel: Channel) -> Option<(&[u8], bool)> {
        match peer {
            PeerId::SERVER => Some((self.own_input.get(&channel)?, false)),
            _ => self.input(peer)?.on(channel),
        }
    }

    pub fn set_own_input(&mut self, input: AHashMap<Channel, Vec<u8>>) {
        self.own_input = input;
    }

    pub fn input_stats(&self, peer: PeerId) -> Option<InputStats> {
        Some(self.viewers.get(&peer)?.inputs.stats)
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn expel(&mut self, peer: PeerId, detail: Detail) {
        self.remove_client(peer);
        self.events.push_back(Event::Expelled { peer, detail });
    }
}

impl Viewer {
    fn is_hopelessly_behind(&mut self, now: Tick, reliable: bool, timing: &Timing) -> bool {
        let lag = self.unconfirmed.front().map_or(0, |&(sent, _)| now - sent);
        self.unconfirmed_bytes + self.channel_bytes > limits::UNCONFIRMED_BYTES + self.relays.bytes
            || self.relays.ticks_stuck(now) > timing.ticks(limits::STUCK_SECONDS)
            || (reliable && lag > timing.ticks(limits::RELIABLE_LAG_SECONDS))
    }
}

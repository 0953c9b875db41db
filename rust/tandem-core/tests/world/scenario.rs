//! A small game on the core. In every frame it checks that no client shows a state that the
//! server never had.

use std::collections::BTreeMap;

use glam::Vec3;
use tandem_core::client::{self, Client};
use tandem_core::input::{Channel, Frame};
use tandem_core::server::{self, Config, Description, KindId, Server};
use tandem_core::state::{Coding, Field, LaneField, Layout, Scope, Source};
use tandem_core::wire::group::Drawn;
use tandem_core::wire::messages::Write;
use tandem_core::wire::{Call, Kind, Origin, Place};
use tandem_core::{NetId, PeerId, Tick};

use crate::link::{Link, RATE, Wire};

pub const PUBLIC: usize = 0;
pub const SECRET: usize = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// In millimetres.
    pub position: [i32; 3],
    pub values: [Vec<u8>; 2],
}

pub struct Thing {
    pub state: State,
    pub parent: Option<NetId>,
    past: BTreeMap<Tick, State>,
}

#[derive(Default)]
pub struct Copy {
    pub state: State,
    pub parent: Option<NetId>,
    /// Every public value that it has shown.
    pub history: Vec<Vec<u8>>,
}

pub struct Seen {
    /// A call's name, or else the kind of event.
    pub what: String,
    pub view: f64,
    /// The server's tick at that moment.
    pub now: Tick,
    pub states: BTreeMap<NetId, State>,
}

type Predict = Box<dyn Fn(&mut Client, Tick)>;

#[derive(Default)]
pub struct Guest {
    pub client: Client,
    pub link: Link,
    pub down: Wire,
    pub up: Wire,
    pub copies: BTreeMap<NetId, Copy>,
    pub calls: Vec<Call>,
    /// Each call, spawn, move and despawn as it ran.
    pub seen: Vec<Seen>,
    pub writes: Vec<Write>,
    /// Its process does not run.
    pub frozen: bool,
    pub never_loads: bool,
    /// Sent in each tick, if any.
    pub held: Option<Vec<u8>>,
    pub press: Option<Vec<u8>>,
    /// The group as it was last taken, and where each input says that members were drawn.
    pub group: client::Group,
    pub drawn: Vec<Drawn>,
    /// Runs after each tick's input is given.
    pub predict: Option<Predict>,
    loading: Option<u32>,
}

pub struct Scenario {
    pub server: Server,
    pub things: BTreeMap<NetId, Thing>,
    gone: BTreeMap<NetId, Thing>,
    pub guests: BTreeMap<PeerId, Guest>,
    pub events: Vec<server::Event>,
    pub random: fastrand::Rng,
    /// Each message that was delivered, and whether it went up.
    pub recording: Option<Vec<(bool, tandem_core::wire::Topic, Vec<u8>)>>,
    /// Of the next things.
    pub kind: KindId,
    pub value_count: usize,
    now: f64,
    moves: Vec<(NetId, Option<NetId>)>,
}

pub fn layout() -> Layout {
    let value =
        |name: &str, scope| Field { source: Source::Property(name.into()), scope, blended: false };
    Layout {
        lane_fields: vec![LaneField {
            source: Source::Position,
            coding: Coding::Step(0.001),
            lanes: 3,
            blended: true,
        }],
        values: vec![value("public", Scope::Everyone), value("secret", Scope::Owner)],
        interpolated: true,
        ..Layout::default()
    }
}

pub fn metres(position: [i32; 3]) -> Vec3 {
    Vec3::from_array(position.map(|lane| (f64::from(lane) * 0.001) as f32))
}

impl Scenario {
    pub fn new(seed: u64, config: Config) -> Self {
        let mut server = Server::new(Config { tick_rate: RATE, ..config }, 65_000);
        let kind = server.register_kind(Kind { scene: "thing".into(), layout: layout() }).unwrap();
        let (things, gone, guests) = Default::default();
        Self {
            server,
            things,
            gone,
            guests,
            events: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            recording: None,
            kind,
            value_count: 2,
            now: 0.0,
            moves: Vec::new(),
        }
    }

    pub fn join(&mut self, link: Link) -> PeerId {
        let peer = PeerId(self.random.i32(2..));
        self.server.greet_client(peer);
        self.guests.insert(peer, Guest { link, ..Guest::default() });
        self.guest(peer).client.greet(peer);
        peer
    }

    pub fn guest(&mut self, peer: PeerId) -> &mut Guest {
        self.guests.get_mut(&peer).unwrap()
    }

    pub fn state(&mut self, id: NetId) -> &mut State {
        &mut self.things.get_mut(&id).unwrap().state
    }

    pub fn spawn(&mut self, position: [i32; 3], owner: PeerId, parent: Option<NetId>) -> NetId {
        let id = self.server.reserve().unwrap();
        let description = Description {
            kind: self.kind,
            parent: Place { base: parent, path: ".".into() },
            name: format!("Thing{}", id.index),
            order: Default::default(),
            origin: Origin::Spawned { properties: Vec::new(), cause: None },
            owner,
            position: Some(metres(position)),
        };
        self.server.spawn(id, description, &position, vec![Default::default(); self.value_count]);
        let state = State { position, ..State::default() };
        self.things.insert(id, Thing { past: BTreeMap::from([(0, state.clone())]), state, parent });
        id
    }

    pub fn despawn(&mut self, id: NetId) {
        if let Some(thing) = self.things.get_mut(&id)
            && thing.past.values().next_back() != Some(&thing.state)
        {
            self.server.set_last_lanes(id, &thing.state.position);
            (0..2).for_each(|index| self.server.set_value(id, index, &thing.state.values[index]));
            thing.past.insert(self.server.moment(), thing.state.clone());
        }
        self.server.despawn(id);
        self.gone.extend(self.things.extract_if(.., |&id, _| self.server.owner(id).is_none()));
    }

    pub fn reparent(&mut self, id: NetId, parent: Option<NetId>) {
        self.moves.push((id, parent));
    }

    pub fn run(&mut self, seconds: f64) {
        self.run_with(seconds, |_| {});
    }

    /// `simulate` is the game's part of each server tick.
    pub fn run_with(&mut self, seconds: f64, mut simulate: impl FnMut(&mut Self)) {
        for _ in 0..(seconds * f64::from(RATE)).round() as u32 {
            self.now += 1.0;
            self.begin_tick();
            simulate(self);
            self.end_tick();
            for peer in self.guests.keys().copied().collect::<Vec<_>>() {
                self.step_guest(peer);
            }
        }
    }

    /// The clients run, and the server does not.
    pub fn stall(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.now += 1.0;
            for peer in self.guests.keys().copied().collect::<Vec<_>>() {
                self.step_guest(peer);
            }
        }
    }

    fn begin_tick(&mut self) {
        for (&peer, guest) in &mut self.guests {
            for (topic, payload) in guest.up.receive(self.now) {
                self.server.handle_packet(peer, topic, &payload).unwrap();
                self.recording
                    .iter_mut()
                    .for_each(|recording| recording.push((true, topic, payload.clone())));
            }
        }
        self.server.begin_tick();
        self.events.extend(std::iter::from_fn(|| self.server.poll_event()));
    }

    fn end_tick(&mut self) {
        for (&id, thing) in &mut self.things {
            self.server.set_lanes(id, &thing.state.position);
            self.server.set_position(id, metres(thing.state.position));
            (0..2).for_each(|index| self.server.set_value(id, index, &thing.state.values[index]));
            if thing.past.values().next_back() != Some(&thing.state) {
                thing.past.insert(self.server.tick(), thing.state.clone());
            }
        }
        self.server.finish_capture();
        for (id, parent) in std::mem::take(&mut self.moves) {
            let mut ancestors = std::iter::successors(parent, |id| self.things.get(id)?.parent);
            if self.things.contains_key(&id)
                && ancestors.all(|other| other != id && self.things.contains_key(&other))
            {
                self.server.move_object(
                    id,
                    Place { base: parent, path: ".".into() },
                    "Moved".into(),
                    Default::default(),
                );
                self.things.get_mut(&id).unwrap().parent = parent;
            }
        }
        self.server.send_snapshots();
        for message in self.server.outbox.iter() {
            if let Some(guest) = self.guests.get_mut(&message.to) {
                guest.down.send(&message, self.now, &guest.link, &mut self.random);
            }
        }
        self.server.outbox.clear();
    }

    fn step_guest(&mut self, peer: PeerId) {
        let guest = self.guests.get_mut(&peer).unwrap();
        if guest.frozen {
            return;
        }
        let truth = |id: NetId, tick: Tick| {
            let thing = self.things.get(&id).or(self.gone.get(&id)).unwrap();
            thing.past.range(..=tick).next_back().unwrap().1
        };
        for (topic, payload) in guest.down.receive(self.now + 0.5) {
            guest.client.handle_packet(0.0, topic, &payload).unwrap();
            self.recording
                .iter_mut()
                .for_each(|recording| recording.push((false, topic, payload.clone())));
            while let Some(event) = guest.client.poll_event() {
                if event == client::Event::ReliableStates {
                    guest.client.begin_frame(0.0);
                    guest.draw(peer, truth);
                }
            }
        }
        if guest.client.has_urgent_events() {
            guest.run_events(peer, self.server.tick(), truth, &mut self.random);
        }
        if guest.loading.take_if(|left| *left == 0).is_some() {
            guest.client.scene_loaded();
        }
        guest.loading = guest.loading.map(|left| left - 1);
        if let Some(group) = guest.client.take_group() {
            guest.group = group;
        }
        for tick in guest.client.begin_step().ticks() {
            let mut frame = Frame::default();
            (frame.press, frame.view) = (guest.press.is_some(), guest.client.view());
            if let Some(bytes) = guest.press.take().or(guest.held.clone()) {
                assert!(frame.add(Channel::Raw, &bytes));
            }
            if let Some(receipt) = guest.client.group_receipt(|| guest.drawn.clone()) {
                assert!(frame.add(Channel::Group, &receipt));
            }
            guest.client.set_input(tick, frame);
            guest.predict.iter().for_each(|predict| predict(&mut guest.client, tick));
        }
        guest.client.end_step();
        guest.client.begin_frame(self.random.f64() * 0.9);
        guest.draw(peer, truth);
        guest.run_events(peer, self.server.tick(), truth, &mut self.random);
        guest.client.outbox.iter().for_each(|message| {
            guest.up.send(&message, self.now + 0.5, &guest.link, &mut self.random)
        });
        guest.client.outbox.clear();
    }

    /// Panics unless the guest has exactly the things that `relevant` picks, as they are now.
    pub fn assert_synced(&self, peer: PeerId, relevant: impl Fn(NetId) -> bool) {
        let guest = &self.guests[&peer];
        let expected: Vec<_> = self.things.keys().copied().filter(|&id| relevant(id)).collect();
        assert_eq!(guest.copies.keys().copied().collect::<Vec<_>>(), expected);
        for (id, copy) in &guest.copies {
            let (thing, owner) = (&self.things[id], self.server.owner(*id).unwrap());
            assert_eq!((copy.state.position, copy.parent), (thing.state.position, thing.parent));
            assert_eq!(copy.state.values[PUBLIC], thing.state.values[PUBLIC]);
            assert_eq!(guest.client.replica(*id).unwrap().owner, owner);
            assert!(owner != peer || copy.state.values[SECRET] == thing.state.values[SECRET]);
        }
    }
}

impl Guest {
    fn run_events<'a>(
        &mut self,
        peer: PeerId,
        now: Tick,
        truth: impl Fn(NetId, Tick) -> &'a State + std::marker::Copy,
        random: &mut fastrand::Rng,
    ) {
        while let Some(event) = self.client.poll_due() {
            let what = match &event {
                client::Event::Call(call) => Some(call.name.clone()),
                client::Event::Spawned(..) => Some("spawn".into()),
                client::Event::Moved { .. } => Some("move".into()),
                client::Event::Despawned(_) => Some("despawn".into()),
                client::Event::Packet(_) => Some("packet".into()),
                _ => None,
            };
            if let Some(what) = what.filter(|_| self.seen.len() < 500) {
                let states =
                    self.copies.iter().map(|(&id, copy)| (id, copy.state.clone())).collect();
                self.seen.push(Seen { what, view: self.client.view().time, now, states });
            }
            let needs_state = matches!(event, client::Event::States | client::Event::Spawned(..));
            self.on_event(event, random);
            if needs_state {
                self.draw(peer, truth);
            }
        }
        self.draw(peer, truth);
    }

    fn on_event(&mut self, event: client::Event, random: &mut fastrand::Rng) {
        match event {
            client::Event::Scene(path) => {
                self.loading = (!self.never_loads).then(|| path.map_or(0, |_| random.u32(0..30)))
            }
            client::Event::Spawned(id, client::Spawned { parent, .. }) => {
                assert!(
                    parent.base.is_none_or(|base| self.copies.contains_key(&base)),
                    "a child came before its parent"
                );
                assert!(
                    self.copies
                        .insert(id, Copy { parent: parent.base, ..Copy::default() })
                        .is_none()
                );
            }
            client::Event::Moved { id, parent, .. } => {
                assert!(parent.base.is_none_or(|base| self.copies.contains_key(&base)));
                self.copies.get_mut(&id).unwrap().parent = parent.base;
            }
            client::Event::Despawned(id) => {
                self.copies.remove(&id).unwrap();
                assert!(
                    self.copies.values().all(|copy| copy.parent != Some(id)),
                    "a parent left before its child"
                );
            }
            client::Event::Call(call) => self.calls.push(call),
            _ => {}
        }
    }

    fn draw<'a>(&mut self, peer: PeerId, truth: impl Fn(NetId, Tick) -> &'a State) {
        self.client.for_each_changing(|replica, drawing| {
            let (copy, id) = (self.copies.get_mut(&replica.id).unwrap(), replica.id);
            let span = replica.span(drawing.time, &drawing.timing);
            for sample in [span.from, span.to] {
                let position = truth(id, sample.tick).position;
                assert_eq!(sample.lanes, position, "{peer:?} has a position that never was");
            }
            let drawn = span.current().tick;
            copy.state.position = span.current().lanes.try_into().unwrap();
            replica.take_values(Some(drawn), drawing, |index, tick, bytes| {
                if index == PUBLIC {
                    // A reliable state of the last tick may hold a value of this one.
                    assert!(
                        [tick, tick + 1].iter().any(|&it| truth(id, it).values[PUBLIC] == bytes)
                    );
                }
                if index == PUBLIC && copy.history.last().is_none_or(|last| last != bytes) {
                    copy.history.push(bytes.to_vec());
                }
                if let Some(value) = copy.state.values.get_mut(index) {
                    *value = bytes.to_vec();
                }
            });
            self.writes.extend(std::iter::from_fn(|| replica.take_write(drawing)));
            false
        });
    }
}

//! A client's half of the world. It holds every object's state whether or not the game has a
//! node for it, so decoding never depends on the game.
//!
//! Local time is the count of physics steps, with the fraction of the next one that has passed.

mod claims;
mod control;
mod drawing;
mod group;
mod replica;
mod replicas;
mod reports;
mod snapshot;
mod timeline;
mod values;

use std::collections::VecDeque;
use std::sync::Arc;

use ahash::AHashMap;

pub use drawing::Drawing;
pub use group::Group;
pub use replica::Replica;

use crate::calls::Backlog;
use crate::clock::{LeadClock, Steps, Timing, ViewClock};
use crate::input::{Channel, Frame, Input, InputSender, View};
use crate::siblings::Order;
use crate::state::codec::Decoded;
use crate::wire::messages::{Report, Transient, Up, parse};
use crate::wire::{
    BitWriter, Call, CallMode, CallOrder, DecodeError, Origin, Outbox, Place, Presence, Topic,
};
use crate::{NetId, PeerId, Tick};
use replica::SharedKind;
use replicas::Replicas;
use snapshot::Received;
use timeline::Timeline;

/// Idle input goes with the replies to snapshots, and by itself only if those stay away this long.
const IDLE_REPLY_SECONDS: f32 = 0.2;

/// Where the server has an object, and how a client comes by its node.
#[derive(Clone, Debug, PartialEq)]
pub struct Spawned {
    pub parent: Place,
    pub name: String,
    pub order: Order,
    pub origin: Origin,
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// The server's ticks a second.
    TickRate(u32),
    /// States came reliably. Show them before a burst of more pushes them out of the history.
    ReliableStates,
    /// The server's tick emitted this on an object that this client owns. Unless its prediction had
    /// it too, pass it to [`Client::schedule_call`] at once.
    Foreseeable(Call),
    /// Another client has made the object's node, or has lost it.
    AudienceChanged(NetId, PeerId),

    /// The events from here on come from [`Client::poll_due`].
    ///
    /// Show the state that is due, which the next event must find in place.
    States,
    /// Load this scene, if there is one, and then call [`Client::scene_loaded`].
    Scene(Option<String>),
    Spawned(NetId, Spawned),
    /// It is gone or out of view. Its last state can be read until the next poll.
    Despawned(NetId),
    Presence(Place, Presence),
    Moved {
        id: NetId,
        parent: Place,
        name: String,
        order: Order,
    },
    Ordered(NetId, Order),
    OwnerChanged(NetId),
    Call(Call),
    /// One that was given to [`Client::hold_packet`].
    Packet(Vec<u8>),
}

#[derive(Default)]
pub struct Client {
    /// `None` until the server's hello.
    local_id: Option<PeerId>,
    backlog: Backlog,
    /// `None` until the server has said.
    timing: Option<Timing>,
    epoch: u32,
    step: u32,
    lead: LeadClock,
    view_clock: ViewClock,
    view: View,
    kinds: AHashMap<u32, Arc<SharedKind>>,
    replicas: Replicas,
    timeline: Timeline,
    last_parent: Place,
    controls: u32,
    /// A snapshot has said that the server knows that count. If it was overtaken, the next says otherwise.
    is_confirmed: bool,
    received: Received,
    /// Every reliable message sent up to this tick has come.
    complete: Tick,
    /// A later tick for which that will hold, with the count of messages that it takes.
    completing: Option<(Tick, u32)>,
    inputs: InputSender,
    claims: claims::Claims,
    groups: group::Groups,
    reports: Vec<Report>,
    has_reported_values: bool,
    call_order: CallOrder,
    reply_due: bool,
    replies: u32,
    /// The step of the last.
    replied: u32,
    decoded: Decoded,
    updates: Vec<snapshot::Pending>,
    writer: BitWriter,
    events: VecDeque<Event>,
    /// The caller sends these and clears it.
    pub outbox: Outbox,
}

impl Client {
    /// The server has said hello, to the peer `local_id`.
    pub fn greet(&mut self, local_id: PeerId) {
        self.local_id = Some(local_id);
        for (call, mode) in self.backlog.take() {
            self.call(call, mode);
        }
    }

    pub fn timing(&self) -> Option<Timing> {
        self.timing
    }

    /// The last tick that was predicted.
    pub fn tick(&self) -> Tick {
        self.lead.tick()
    }

    /// Whether input for [`Client::tick`] can be expected to arrive in time.
    pub fn is_synced(&self) -> bool {
        self.lead.is_synced()
    }

    /// What the last frame showed.
    pub fn view(&self) -> View {
        self.view
    }

    /// Every reliable event of the server's up to this tick has come, and has run.
    pub fn complete_tick(&self) -> Tick {
        self.complete.min(self.timeline.first_tick().map_or(Tick::MAX, |tick| tick - 1))
    }

    /// Takes in one packet, at `fraction` of the way to the next step. A malformed one changes nothing.
    pub fn handle_packet(
        &mut self,
        fraction: f64,
        topic: Topic,
        payload: &[u8],
    ) -> Result<(), DecodeError> {
        let now = f64::from(self.step) + fraction;
        match topic {
            Topic::Tick => self.receive_snapshot(now, payload, false),
            Topic::Control => self.receive_control(now, payload),
            Topic::Transient => {
                match parse(payload)? {
                    Transient::Call { call, order, moment } => match self.call_order.admit(order) {
                        Some(_) => self.schedule_unordered(moment.unwrap_or_default(), call, false),
                        None => {
                            log::debug!("Dropped the call {:?}: a later one came first.", call.name)
                        }
                    },
                    Transient::OnChannel { call, channel, moment } => {
                        self.schedule_unordered(moment, call, true);
                        self.send(&Up::Received(channel));
                    }
                    Transient::Group(part) => self.groups.receive(part)?,
                    Transient::Reports(_) => {
                        return Err(DecodeError::Malformed("only a client sends it"));
                    }
                }
                Ok(())
            }
            Topic::Hello | Topic::Session => Err(DecodeError::Malformed("not for the world")),
        }
    }

    /// The next event that has no moment to wait for. [`Client::poll_due`] has the others.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Starts a physics step. Give each of its ticks an input, simulate them, then call
    /// [`Client::end_step`].
    pub fn begin_step(&mut self) -> Steps {
        self.step += 1;
        match &self.timing {
            Some(timing) => self.lead.advance(self.step, timing),
            None => Steps { first: 0, count: 0, jumped: false },
        }
    }

    /// The game has left out this many physics steps, because its frames take too long.
    pub fn skip_steps(&mut self, count: u32) {
        self.step += count;
    }

    pub fn set_input(&mut self, tick: Tick, frame: Frame) {
        if let Some(timing) = &self.timing {
            self.inputs.push(tick, frame, timing);
        }
    }

    /// The input that was given for a recent tick, or what the server makes up for lack of one.
    pub fn input(&self, tick: Tick) -> Option<Input<'_>> {
        self.inputs.at(tick, self.timing.as_ref()?)
    }

    /// The bytes on one channel of that input, and whether they already served an earlier tick.
    pub fn input_on(&self, tick: Tick, channel: Channel) -> Option<(&[u8], bool)> {
        self.input(tick)?.on(channel)
    }

    pub fn end_step(&mut self) {
        self.send_reports();
        let pause = self.timing.map_or(0, |timing| timing.ticks(IDLE_REPLY_SECONDS));
        let is_overdue = self.step - self.replied >= pause && self.inputs.is_running(self.tick());
        if self.reply_due || is_overdue || self.inputs.has_news(self.tick()) {
            self.reply();
        }
    }

    /// Starts a frame at `fraction` of the way to the next step, and returns the time to draw.
    pub fn begin_frame(&mut self, fraction: f64) -> f64 {
        // The sooner the server hears, the newer its baselines. With input, it hears each step anyway.
        let tick = self.tick();
        if self.reply_due && !self.inputs.is_running(tick) && !self.inputs.has_news(tick) {
            self.reply();
        }
        if let Some(timing) = self.timing
            && self.view_clock.newest() > 0
        {
            let time = self.view_clock.advance(f64::from(self.step) + fraction, &timing);
            self.view =
                View { time, packet: self.received.newest(), missing: self.received.missing() };
        }
        self.view.time
    }

    fn reply(&mut self) {
        self.reply_due = false;
        (self.replies, self.replied) = (self.replies + 1, self.step);
        self.writer.clear();
        let controls = Some(self.controls).filter(|_| !self.is_confirmed);
        let reply = self.received.reply(self.step, self.replies, controls);
        reply.write(&mut self.writer);
        let ticks = [self.lead.first_in_reach(self.step), self.lead.tick()];
        self.inputs.write(ticks, self.step, &reply, &mut self.writer);
        self.outbox.write(PeerId::SERVER, Topic::Tick, |bytes| self.writer.append_bytes(bytes));
    }

    fn send(&mut self, message: &Up) {
        self.outbox.serialize(PeerId::SERVER, Topic::Control, message);
    }

    /// The scene of the last [`Event::Scene`] is ready for its objects.
    pub fn scene_loaded(&mut self) {
        self.send(&Up::Loaded { epoch: self.epoch });
    }

    /// A call from before the server's hello waits for it. Returns false if too many do.
    pub fn call(&mut self, call: Call, mode: CallMode) -> bool {
        if self.local_id.is_none() {
            return self.backlog.push(call, mode);
        }
        if call.goes_reliably(mode) {
            self.send(&Up::Call(call));
        } else {
            let message = self.call_order.wrap(call, mode, None);
            self.outbox.serialize(PeerId::SERVER, Topic::Transient, &message);
        }
        if let CallMode::OnChannel(channel) = mode {
            self.outbox.set_channel(channel);
        }
        true
    }

    pub fn request_ownership(&mut self, id: NetId) {
        self.send(&Up::Request(id));
    }

    /// Says that the object's node is made, and holds stock synchronizers.
    pub fn announce_node(&mut self, id: NetId) {
        self.send(&Up::HasNode(id));
    }

    /// An object whose spawn has run, and whose despawn has not.
    pub fn replica(&self, id: NetId) -> Option<&Replica> {
        Some(&self.replicas[*self.replicas.shown.get(&id)?])
    }

    pub fn replica_mut(&mut self, id: NetId) -> Option<&mut Replica> {
        let index = *self.replicas.shown.get(&id)?;
        Some(&mut self.replicas[index])
    }

    /// The objects that the server has in this client's view, whether or not their spawns have run.
    pub fn replicas(&self) -> impl Iterator<Item = &Replica> {
        self.replicas.all.iter().filter(|replica| replica.live)
    }
}

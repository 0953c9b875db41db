//! A client's half of the world. It holds every object's state whether or not the game has a
//! node for it, so decoding never depends on the game.
//!
//! Local time is the count of physics steps, with the fraction of the next one that has passed.

mod control;
mod replica;
mod reports;
mod snapshot;

use std::collections::VecDeque;
use std::sync::Arc;

use ahash::AHashMap;
use fixedbitset::FixedBitSet;

pub use replica::Replica;

use crate::clock::{LeadClock, Steps, Timing, ViewClock};
use crate::input::{Frame, Input, InputSender, View};
use crate::state::codec::Decoded;
use crate::wire::messages::{Report, Transient, Up, parse};
use crate::wire::{
    BitWriter, Call, CallMode, CallOrder, DecodeError, Origin, Outbox, Place, Topic,
};
use crate::{NetId, PeerId, Tick};
use replica::SharedKind;
use snapshot::Received;

#[derive(Debug, PartialEq)]
pub enum Event {
    /// The server's ticks a second.
    TickRate(u32),
    /// Load this scene, if there is one, and then call [`Client::scene_loaded`].
    Scene(Option<String>),
    Spawned {
        id: NetId,
        parent: Place,
        name: String,
        origin: Origin,
    },
    /// It is gone or out of view.
    Despawned(NetId),
    Removed {
        place: Place,
        removed: bool,
    },
    Moved {
        id: NetId,
        parent: Place,
        name: String,
    },
    OwnerChanged(NetId),
    /// States came reliably. Show them before a burst of more pushes them out of the history.
    ReliableStates,
    Call(Call),
}

#[derive(Default)]
pub struct Client {
    /// `None` until the server has said.
    timing: Option<Timing>,
    epoch: u32,
    step: u32,
    lead: LeadClock,
    view_clock: ViewClock,
    view: View,
    kinds: AHashMap<u32, Arc<SharedKind>>,
    /// By slot. A despawned object stays until its slot is used again, for packets still on their way.
    replicas: Vec<Replica>,
    slots: AHashMap<NetId, u32>,
    /// Slots that may look different in the next frame.
    changing: FixedBitSet,
    last_parent: Place,
    controls: u32,
    received: Received,
    /// Every reliable message sent up to this tick has come.
    complete: Tick,
    /// A later tick for which that will hold, with the count of messages that it takes.
    completing: Option<(Tick, u32)>,
    inputs: InputSender,
    reports: Vec<Report>,
    call_order: CallOrder,
    reply_due: bool,
    replies: u32,
    decoded: Decoded,
    updates: Vec<snapshot::Pending>,
    writer: BitWriter,
    events: VecDeque<Event>,
    /// The caller sends these and clears it.
    pub outbox: Outbox,
}

impl Client {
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

    /// Every reliable message that the server sent up to this tick has come.
    pub fn complete_tick(&self) -> Tick {
        self.complete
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
                if let Transient::Call { call, order } = parse(payload)?
                    && self.call_order.admit(order).is_some()
                {
                    self.receive_call(call);
                }
                Ok(())
            }
            Topic::Hello | Topic::Session => Err(DecodeError::Malformed("not for the world")),
        }
    }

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

    pub fn set_input(&mut self, tick: Tick, frame: Frame) {
        if let Some(timing) = &self.timing {
            self.inputs.push(tick, frame, timing);
        }
    }

    /// The input that was given for a recent tick, or what the server makes up for lack of one.
    pub fn input(&self, tick: Tick) -> Option<Input<'_>> {
        self.inputs.at(tick, self.timing.as_ref()?)
    }

    pub fn end_step(&mut self) {
        self.send_reports();
        if self.reply_due || self.inputs.has_news(self.tick()) {
            self.reply();
        }
    }

    /// Starts a frame at `fraction` of the way to the next step, and returns the time to draw.
    pub fn begin_frame(&mut self, fraction: f64) -> f64 {
        // The sooner the server hears, the newer its baselines. With input, it hears each step anyway.
        if self.reply_due && !self.inputs.has_news(self.tick()) {
            self.reply();
        }
        if let Some(timing) = self.timing.filter(|_| self.view_clock.newest() > 0) {
            let time = self.view_clock.advance(f64::from(self.step) + fraction, &timing);
            self.view =
                View { time, packet: self.received.newest(), missing: self.received.missing() };
        }
        self.view.time
    }

    fn reply(&mut self) {
        self.reply_due = false;
        self.replies += 1;
        self.writer.clear();
        self.received.reply(self.step, self.replies, self.controls).write(&mut self.writer);
        self.inputs.write(self.lead.tick(), self.step, &mut self.writer);
        self.outbox.write(PeerId::SERVER, Topic::Tick, |bytes| self.writer.append_bytes(bytes));
    }

    fn send(&mut self, message: &Up) {
        self.outbox.serialize(PeerId::SERVER, Topic::Control, message);
    }

    /// The scene of the last [`Event::Scene`] is ready for its objects.
    pub fn scene_loaded(&mut self) {
        self.send(&Up::Loaded { epoch: self.epoch });
    }

    pub fn call(&mut self, call: Call, mode: CallMode) {
        if mode == CallMode::Reliable {
            self.send(&Up::Call(call));
        } else {
            self.outbox.serialize(
                PeerId::SERVER,
                Topic::Transient,
                &self.call_order.wrap(call, mode),
            );
        }
    }

    pub fn request_ownership(&mut self, id: NetId) {
        self.send(&Up::Request(id));
    }

    pub fn replica(&self, id: NetId) -> Option<&Replica> {
        self.replicas.get(*self.slots.get(&id)? as usize)
    }

    pub fn replica_mut(&mut self, id: NetId) -> Option<&mut Replica> {
        self.replicas.get_mut(*self.slots.get(&id)? as usize)
    }

    pub fn replicas(&self) -> impl Iterator<Item = &Replica> {
        self.replicas.iter().filter(|replica| replica.live)
    }

    /// Has the object visited in the next frame even if nothing new comes for it.
    pub fn mark_changing(&mut self, id: NetId) {
        if let Some(&slot) = self.slots.get(&id) {
            self.changing.insert(slot as usize);
        }
    }

    /// The objects that [`Client::for_each_changing`] will visit, by slot.
    pub fn changing(&self) -> impl Iterator<Item = (usize, &Replica)> {
        self.changing.ones().map(|slot| (slot, &self.replicas[slot]))
    }

    /// Visits each object that may look different in this frame. `visit` returns whether to go on
    /// visiting it although it has shown all that it has.
    pub fn for_each_changing(&mut self, mut visit: impl FnMut(&mut Replica, f64, &Timing) -> bool) {
        let Some(timing) = self.timing else {
            return;
        };
        for (block, bits) in self.changing.as_mut_slice().iter_mut().enumerate() {
            let mut left = *bits;
            while left != 0 {
                let bit = left.trailing_zeros();
                left &= left - 1;
                let replica = &mut self.replicas[block * usize::BITS as usize + bit as usize];
                if !replica.live
                    || (!visit(replica, self.view.time, &timing)
                        && replica.is_settled(self.view.time, &timing))
                {
                    *bits &= !(1 << bit);
                }
            }
        }
    }
}

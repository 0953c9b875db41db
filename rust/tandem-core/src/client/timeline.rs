//! The server's events wait here for their moment of the drawn motion.
//!
//! They always run in the order in which the server made them. One on an object that this client
//! predicts or simulates does not wait, and so brings forward all that were made before it.

use std::collections::VecDeque;

use super::{Client, Event};
use crate::siblings::Order;
use crate::wire::messages::Moment;
use crate::wire::{Call, Place};
use crate::{NetId, PeerId, Tick, limits};

/// An object is named by its index.
pub(super) enum Happening {
    Spawn(u32),
    Despawn(u32),
    Move {
        object: u32,
        parent: Place,
        name: String,
        order: Order,
    },
    Order(u32, Order),
    Owner {
        object: u32,
        owner: PeerId,
        grant: u32,
    },
    Call(Option<u32>, Call),
    Prelude(u32, Vec<(u32, Vec<u8>)>),
    Marker,
    /// One that needs nothing of the core as it runs.
    Plain(Event),
}

/// What an event waits for, besides those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pace {
    /// The view time.
    Drawn,
    /// Nothing.
    Next,
    /// Nothing, and neither do those before it.
    Urgent,
}

struct Entry {
    happening: Happening,
    size: usize,
    /// How many reliable messages came before it.
    controls: u32,
    /// These three are set at the end of its tick. The tick is 0 if it needs no state.
    tick: Tick,
    pace: Pace,
    deadline: f64,
}

/// A call that came outside the order of the events.
struct Unordered {
    moment: Moment,
    call: Call,
    deadline: f64,
    /// It came on a transfer channel, and must neither be lost nor overtake an event.
    is_reliable: bool,
}

#[derive(Default)]
pub(super) struct Timeline {
    entries: VecDeque<Entry>,
    bytes: usize,
    /// How many of the first entries have had the end of their tick, and how many must run now.
    ended: usize,
    urgent: usize,
    /// In order of moment.
    unordered: VecDeque<Unordered>,
    /// What the reliable ones among those take up, and whether they are to run at once.
    channel_bytes: usize,
    is_ending: bool,
    /// Values up to this tick are due, wherever the view is.
    pub released: Tick,
    /// The game must be shown the state before the next event.
    needs_state: bool,
    /// A value was held back for a spawn, which may since have run.
    pub holds_values: bool,
    has_spawned: bool,
    /// The object of the last event, if that was its despawn. Its last state can still be read.
    despawned: Option<u32>,
    /// The object of the last event, if that was a prelude.
    prelude: Option<u32>,
}

const MAX_UNRELIABLE: usize = 4096;

impl Timeline {
    /// The tick of the next event, if the view has reached it. Later values wait until it has run.
    pub fn barrier(&self, view: f64) -> Option<Tick> {
        let reliable = self.entries.iter().take(self.ended).next().map(|entry| entry.tick);
        reliable.filter(|&tick| f64::from(tick) <= view).map(|tick| tick.max(self.released))
    }

    pub fn first_tick(&self) -> Option<Tick> {
        self.entries.iter().take(self.ended).map(|entry| entry.tick).find(|&tick| tick > 0)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn release(&mut self, tick: Tick) {
        self.needs_state |= tick > self.released;
        self.released = self.released.max(tick);
    }
}

impl Client {
    /// No event waits for the view for longer than any snapshot does.
    fn deadline(&self) -> f64 {
        let patience = |timing: &crate::clock::Timing| {
            3 * timing.interval + timing.ticks(limits::VIEW_DELAY_SECONDS)
        };
        f64::from(self.step) + f64::from(self.timing.as_ref().map_or(0, patience))
    }

    pub(super) fn schedule(&mut self, happening: Happening, size: usize) {
        let (controls, timeline) = (self.controls, &mut self.timeline);
        let is_last_ended = timeline.ended == timeline.entries.len();
        let needs_no_end = match happening {
            Happening::Plain(Event::Packet(_)) => is_last_ended,
            // With no objects there is no state to wait for.
            Happening::Call(None, _) => timeline.is_empty() && self.replicas.live.is_empty(),
            _ => false,
        };
        let entry = Entry { happening, size, controls, tick: 0, pace: Pace::Next, deadline: 0.0 };
        timeline.entries.push_back(entry);
        timeline.bytes += size;
        timeline.ended += usize::from(needs_no_end);
        if timeline.entries.len() > limits::WAITING_EVENTS
            || timeline.bytes > limits::WAITING_EVENT_BYTES
        {
            self.make_all_due();
        }
    }

    pub(super) fn schedule_unordered(&mut self, moment: Moment, call: Call, is_reliable: bool) {
        let (deadline, timeline) = (self.deadline(), &mut self.timeline);
        let has_room = if is_reliable {
            timeline.channel_bytes <= 2 * limits::UNCONFIRMED_BYTES
        } else {
            timeline.unordered.len() < MAX_UNRELIABLE && call.arguments.len() <= limits::VALUE_BYTES
        };
        if !has_room {
            return log::debug!("Dropped the call {:?}: too many wait.", call.name);
        }
        if is_reliable {
            timeline.channel_bytes += call.size();
        }
        let position = timeline.unordered.partition_point(|other| other.moment <= moment);
        timeline.unordered.insert(position, Unordered { moment, call, deadline, is_reliable });
    }

    pub(super) fn end_tick(&mut self, tick: Tick) {
        let deadline = self.deadline();
        for position in self.timeline.ended..self.timeline.entries.len() {
            let pace = self.pace_of(&self.timeline.entries[position].happening);
            let entry = &mut self.timeline.entries[position];
            (entry.tick, entry.pace, entry.deadline) = (tick, pace, deadline);
            if pace == Pace::Urgent {
                self.timeline.urgent = position + 1;
            }
            if let Happening::Spawn(index) = entry.happening {
                self.replicas[index].begin_at(tick);
            }
        }
        self.timeline.ended = self.timeline.entries.len();
        self.complete = self.complete.max(tick);
    }

    fn pace_of(&self, happening: &Happening) -> Pace {
        match *happening {
            // The client has the node already, or did not foresee it.
            Happening::Spawn(index) if self.replicas[index].has_cause() => Pace::Drawn,
            Happening::Spawn(object)
            | Happening::Despawn(object)
            | Happening::Move { object, .. }
            | Happening::Order(object, _)
            | Happening::Prelude(object, _)
            | Happening::Owner { object, .. }
            | Happening::Call(Some(object), _) => self.pace_on(object),
            Happening::Plain(Event::Scene(_)) => Pace::Urgent,
            Happening::Plain(Event::Packet(_)) => Pace::Next,
            _ if self.replicas.shown.is_empty() => Pace::Next,
            _ => Pace::Drawn,
        }
    }

    fn pace_on(&self, object: u32) -> Pace {
        let replica = &self.replicas[object];
        if self.local_id.is_some_and(|peer| replica.is_run_by(peer)) {
            Pace::Urgent
        } else if replica.layout().interpolated {
            Pace::Drawn
        } else {
            Pace::Next
        }
    }

    /// The connection is about to end. Makes every event due, and returns whether there are any.
    pub fn flush_events(&mut self) -> bool {
        self.make_all_due();
        self.timeline.unordered.iter_mut().for_each(|waiting| waiting.deadline = f64::MIN);
        let was_ending = std::mem::replace(&mut self.timeline.is_ending, true);
        self.has_waiting_events() || (self.timeline.channel_bytes > 0 && !was_ending)
    }

    fn make_all_due(&mut self) {
        if self.timeline.ended < self.timeline.entries.len() {
            self.end_tick(self.view_clock.newest().max(self.complete).saturating_add(1));
        }
        self.timeline.urgent = self.timeline.entries.len();
    }

    /// Whether [`Client::poll_due`] has events that should not wait for the next frame.
    pub fn has_urgent_events(&self) -> bool {
        self.timeline.urgent > 0 || (self.timeline.is_ending && self.timeline.channel_bytes > 0)
    }

    /// Whether any reliable event waits. Other reliable packets from the server must then be given
    /// to [`Client::hold_packet`], or they would overtake it.
    #[inline]
    pub fn has_waiting_events(&self) -> bool {
        !self.timeline.is_empty()
    }

    /// Whether the next event is a packet that was held, and is due.
    pub fn is_packet_next(&self) -> bool {
        let next = self.timeline.entries.iter().take(self.timeline.ended).next();
        next.is_some_and(|entry| matches!(entry.happening, Happening::Plain(Event::Packet(_))))
    }

    /// Whether events have run whose moment the view has not reached.
    pub fn is_ahead_of_view(&self) -> bool {
        f64::from(self.timeline.released) > self.view.time
    }

    pub fn hold_packet(&mut self, packet: Vec<u8>) {
        let size = packet.len();
        self.schedule(Happening::Plain(Event::Packet(packet)), size);
    }

    /// Gives back a [`Event::Foreseeable`] that the prediction did not have.
    pub fn schedule_call(&mut self, call: Call) {
        let size = call.arguments.len();
        match call.object.map(|id| self.replicas.live.get(&id)) {
            // Its object has gone, or has not yet come.
            Some(None) => log::debug!("Dropped the call {:?}: its node is gone.", call.name),
            object => self.schedule(Happening::Call(object.flatten().copied(), call), size),
        }
    }

    fn has_reached(&self, tick: Tick, deadline: f64) -> bool {
        self.view.time >= f64::from(tick) || f64::from(self.step) > deadline
    }

    /// The next event whose moment has come. Call it after [`Client::begin_frame`], and show the
    /// state once more after the last.
    pub fn poll_due(&mut self) -> Option<Event> {
        if let Some(index) = self.timeline.despawned.take() {
            self.replicas.remove(index);
        }
        loop {
            let reliable = self.timeline.entries.front().filter(|entry| {
                let is_due =
                    entry.pace != Pace::Drawn || self.has_reached(entry.tick, entry.deadline);
                self.timeline.urgent > 0 || (self.timeline.ended > 0 && is_due)
            });
            let reliable = reliable.map(|entry| (entry.tick, entry.controls));
            if let Some(position) = self.due_unordered(reliable.map(|(_, controls)| controls)) {
                if self.timeline.take_needs_state(false) {
                    return Some(Event::States);
                }
                let Unordered { call, is_reliable, .. } =
                    self.timeline.unordered.remove(position)?;
                if is_reliable {
                    self.timeline.channel_bytes -= call.size();
                }
                if call.object.is_none_or(|id| self.replicas.shown.contains_key(&id)) {
                    return Some(Event::Call(call));
                }
                log::debug!("Dropped the call {:?}: its node is gone.", call.name);
                continue;
            }
            let timeline = &mut self.timeline;
            timeline.release(reliable?.0);
            let is_spawn = matches!(timeline.entries[0].happening, Happening::Spawn(_));
            if timeline.take_needs_state(is_spawn) {
                return Some(Event::States);
            }
            let entry = timeline.entries.pop_front()?;
            timeline.bytes -= entry.size;
            (timeline.ended, timeline.urgent) =
                (timeline.ended - 1, timeline.urgent.saturating_sub(1));
            if let Some(object) = timeline.prelude.take() {
                self.replicas[object].finish_prelude();
                self.replicas.changing.insert(object as usize);
                timeline.needs_state = true;
            }
            if let Some(event) = self.run(entry.happening) {
                return Some(event);
            }
        }
    }

    /// `next` is the place of the reliable event that is due, if one is.
    fn due_unordered(&mut self, next: Option<u32>) -> Option<usize> {
        let first = self.timeline.unordered.front()?;
        let waiting = self.timeline.entries.front().map(|entry| entry.controls);
        let is_next = waiting.is_none_or(|controls| first.moment.controls <= controls);
        let is_late = f64::from(self.step) > first.deadline
            && (!first.is_reliable || (is_next && first.moment.controls <= self.controls));
        let is_complete = |moment: Moment| self.complete >= moment.tick;
        let is_due =
            is_complete(first.moment) && self.has_reached(first.moment.tick, first.deadline);
        if (is_next && (is_due || next.is_some())) || (is_late && next.is_none()) {
            let tick = first.moment.tick;
            self.timeline.release(tick.min(self.complete));
            return Some(0);
        }
        // Where nothing is drawn in the past there is no moment to wait for.
        let waits_for_nothing = |waiting: &Unordered| match waiting.call.object {
            _ if waiting.is_reliable => false,
            Some(id) => self.replicas.shown.get(&id).is_some_and(|&object| {
                is_complete(waiting.moment) && self.pace_on(object) != Pace::Drawn
            }),
            None => self.replicas.live.is_empty() && self.timeline.is_empty(),
        };
        self.timeline.unordered.iter().position(waits_for_nothing)
    }

    /// Runs a spawn of the tick that is being run out of its turn, because a node that came just
    /// before it names it. `None` if there is no such spawn.
    pub fn take_spawn(&mut self, id: NetId) -> Option<Event> {
        let index = *self.replicas.live.get(&id)?;
        let is_due = self.replicas[index].is_due(self.timeline.released);
        if is_due && !self.replicas.shown.contains_key(&id) {
            return self.run(Happening::Spawn(index));
        }
        None
    }

    fn run(&mut self, happening: Happening) -> Option<Event> {
        Some(match happening {
            Happening::Spawn(index) => {
                let spawn = self.replicas[index].spawn.take()?;
                let id = self.replicas[index].id;
                self.replicas.shown.insert(id, index);
                self.replicas[index].is_shown = true;
                self.replicas.changing.insert(index as usize);
                self.timeline.has_spawned = true;
                Event::Spawned(id, *spawn)
            }
            Happening::Despawn(index) => {
                self.timeline.despawned = Some(index);
                Event::Despawned(self.replicas[index].id)
            }
            Happening::Move { object, parent, name, order } => {
                self.replicas[object].finish_move();
                self.replicas.changing.insert(object as usize);
                Event::Moved { id: self.replicas[object].id, parent, name, order }
            }
            Happening::Order(object, order) => Event::Ordered(self.replicas[object].id, order),
            Happening::Owner { object, owner, grant } => {
                let replica = &mut self.replicas[object];
                replica.hand_over(owner, grant);
                Event::OwnerChanged(replica.id)
            }
            Happening::Call(_, call) => Event::Call(call),
            Happening::Prelude(object, values) => {
                self.replicas[object].begin_prelude(&values, &self.timing?);
                self.replicas.changing.insert(object as usize);
                (self.timeline.prelude, self.timeline.needs_state) = (Some(object), true);
                return None;
            }
            Happening::Marker => return None,
            Happening::Plain(event) => event,
        })
    }
}

impl Timeline {
    fn take_needs_state(&mut self, is_spawn: bool) -> bool {
        // A row of spawns is not interrupted for each.
        let frees_values = !is_spawn && self.holds_values && std::mem::take(&mut self.has_spawned);
        let is_needed = std::mem::take(&mut self.needs_state) || frees_values;
        self.holds_values &= !is_needed;
        is_needed
    }
}

//! What a client sends. Nothing in it is trusted: a malformed packet changes nothing, and each
//! client has a rate past which its reliable messages wait and the others are dropped.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;

use super::viewer::{Stage, Viewer};
use super::{Event, Server};
use crate::bucket::Allowance;
use crate::clock::Timing;
use crate::input::{Bases, read_frames};
use crate::session::Detail;
use crate::state::patch;
use crate::wire::messages::{Down, Transient, Up, parse};
use crate::wire::ticks::{Feedback, Reply};
use crate::wire::{BitReader, Call, CallMode, Callee, DecodeError, Topic, widen};
use crate::{NetId, PeerId, Tick, limits};

/// For how long after a rewind another is expected, as from a trigger that is held.
const REWINDING_SECONDS: f32 = 3.0;

#[derive(Default)]
pub(super) struct Inbox {
    allowance: Allowance,
    /// Counted in ticks.
    now: Duration,
    queue: VecDeque<(Up, usize)>,
    queued_bytes: usize,
    serial: u8,
    /// Low bits of the latest "first tick that could use it, less the client's step".
    arrival: Option<u16>,
    lost: bool,
    /// Low bits of the step of the last reply.
    heard: u16,
    bases: Bases,
    /// The last tick in which the game rewound to this client's view.
    pub rewound: Cell<Option<Tick>>,
    /// Ticks from a snapshot to its acknowledgement, as a slowly falling peak.
    pub round_trip: f32,
    /// Too many of its calls wait for another client.
    is_held_up: bool,
}

impl Inbox {
    fn pay(&mut self, is_call: bool, bytes: usize) -> bool {
        self.allowance.pay(self.now, is_call, bytes)
    }

    pub fn take_feedback(&mut self, now: Tick, timing: &Timing) -> Option<Feedback> {
        let step = (now as u16).wrapping_sub(self.arrival.take()?);
        let lately = now.saturating_sub(timing.ticks(REWINDING_SECONDS));
        let wants_views = self.rewound.get().is_some_and(|tick| tick >= lately);
        Some(Feedback {
            step,
            lost: std::mem::take(&mut self.lost),
            heard: self.heard,
            wants_views,
        })
    }
}

/// These come with every tick or spawn of an object, so only their bytes count.
fn is_call(message: &Up) -> bool {
    !matches!(
        message,
        Up::Report(_)
            | Up::PatchedReport(..)
            | Up::FlushReports
            | Up::FlushLanes(_)
            | Up::HasNode(_)
    )
}

/// What a message of `size` bytes counts as. A patch makes as much work as the whole value.
fn weight(message: &Up, size: usize) -> usize {
    let Up::PatchedReport(_, patches) = message else { return size };
    patches.iter().fold(size, |sum, (_, bytes)| sum.saturating_add(patch::copied(bytes)))
}

fn check_call(call: &Call) -> Result<(), DecodeError> {
    let is_allowed = call.name.len() <= limits::NAME_BYTES
        && call.arguments.len() <= limits::CALL_BYTES
        && !matches!(call.callee, Callee::Event(_));
    is_allowed.then_some(()).ok_or(DecodeError::Malformed("a client may not make this call"))
}

impl Server {
    pub fn handle_packet(
        &mut self,
        from: PeerId,
        topic: Topic,
        payload: &[u8],
    ) -> Result<(), DecodeError> {
        let Some(viewer) =
            self.viewers.get_mut(&from).filter(|viewer| viewer.stage >= Stage::Loading)
        else {
            return Ok(());
        };
        match topic {
            Topic::Tick => viewer.receive_reply(payload, self.tick, &self.timing),
            Topic::Control => {
                let message = parse(payload)?;
                // Another client may be waiting for this, so it must not wait itself.
                if let Up::Received(channel) = message {
                    viewer.confirm_on_channel(channel);
                    return Ok(());
                }
                let inbox = &mut viewer.inbox;
                if inbox.queue.is_empty()
                    && !inbox.is_held_up
                    && inbox.pay(is_call(&message), weight(&message, payload.len()))
                {
                    return self.receive_reliable(from, message);
                }
                // One call may be larger than the queue.
                let largest = inbox.queue.front().map_or(0, |(_, size)| *size).max(payload.len());
                inbox.queue.push_back((message, payload.len()));
                inbox.queued_bytes += payload.len();
                self.has_waiting = true;
                if inbox.queue.len() > limits::QUEUED_MESSAGES
                    || inbox.queued_bytes - largest > limits::QUEUED_BYTES
                {
                    self.expel(from, Detail::TooManyCalls);
                }
                Ok(())
            }
            Topic::Transient => match parse(payload)? {
                Transient::Call { call, order, .. } => {
                    let allowed = viewer.inbox.pay(true, payload.len());
                    check_call(&call)?;
                    let why = match viewer.call_order.admit(order) {
                        Some(mode) if allowed => return self.receive_call(from, call, mode),
                        Some(_) => "it is over its rate",
                        None => "a later one came first",
                    };
                    log::debug!("Dropped the call {:?} from peer {}: {why}.", call.name, from.0);
                    Ok(())
                }
                Transient::Reports(reports) if viewer.inbox.pay(false, payload.len()) => {
                    self.receive_reports(from, &reports)
                }
                Transient::Reports(_) => {
                    log::debug!("Dropped states from peer {}: it is over its rate.", from.0);
                    Ok(())
                }
                Transient::OnChannel { .. } | Transient::Group(_) => {
                    Err(DecodeError::Malformed("only a server sends it"))
                }
            },
            Topic::Hello | Topic::Session => Err(DecodeError::Malformed("not for the world")),
        }
    }

    /// Counts a call that came in Godot's own format against the client's rate.
    pub fn charge_call(&mut self, from: PeerId, bytes: usize) {
        if let Some(Viewer { inbox, .. }) = self.viewers.get_mut(&from) {
            inbox.allowance.charge(inbox.now, bytes);
        }
    }

    /// The number and the bytes of a client's reliable messages that wait for its rate.
    pub fn waiting(&self, peer: PeerId) -> (usize, usize) {
        let viewer = if self.has_waiting { self.viewers.get(&peer) } else { None };
        viewer.map_or((0, 0), |it| (it.inbox.queue.len(), it.inbox.queued_bytes))
    }

    /// The same for each client that has any.
    pub fn all_waiting(&self) -> Vec<(PeerId, (usize, usize))> {
        if !self.has_waiting {
            return Vec::new();
        }
        let all = self.clients().map(|peer| (peer, self.waiting(peer)));
        all.filter(|(_, (count, _))| *count > 0).collect()
    }

    pub(super) fn drain_inboxes(&mut self) {
        let relays = self.viewers.values().filter(|viewer| viewer.relays.bytes > 0);
        let held_up: Vec<_> = relays.flat_map(|viewer| viewer.relays.waiting_callers()).collect();
        let mut due = Vec::new();
        self.has_waiting = false;
        for (&peer, Viewer { inbox, .. }) in &mut self.viewers {
            inbox.now += Duration::from_secs(1) / self.timing.rate;
            inbox.is_held_up = held_up.contains(&peer);
            while !inbox.is_held_up
                && let Some((is_call, weight, size)) = inbox
                    .queue
                    .front()
                    .map(|(message, size)| (is_call(message), weight(message, *size), *size))
                && inbox.pay(is_call, weight)
            {
                inbox.queued_bytes -= size;
                due.extend(inbox.queue.pop_front().map(|(message, _)| (peer, message)));
            }
            self.has_waiting |= !inbox.queue.is_empty();
        }
        for (peer, message) in due {
            if let Err(why) = self.receive_reliable(peer, message) {
                log::debug!("Dropped a message from peer {}: {why}.", peer.0);
            }
        }
    }

    fn receive_reliable(&mut self, from: PeerId, message: Up) -> Result<(), DecodeError> {
        match message {
            Up::Loaded { epoch } if epoch == self.epoch => self.admit_to_scene(from),
            Up::Call(call) => return self.receive_call(from, call, CallMode::Reliable),
            Up::Report(report) => return self.receive_reports(from, &[report]),
            Up::PatchedReport(report, patches) => {
                return self.receive_patched_report(from, &report, &patches);
            }
            Up::Request(object) if self.sees(from, object) => {
                self.events.push_back(Event::OwnershipRequested { from, object });
            }
            Up::Release(object) if self.owner(object) == Some(from) => {
                self.release_reports_of(object, Tick::MAX);
                self.events.push_back(Event::OwnershipReleased(object));
            }
            Up::FlushReports => self.release_values_of(from),
            Up::HasNode(object) => self.join_audience(object, from),
            Up::FlushLanes(object) if self.owner(object) == Some(from) => {
                self.release_reports_of(object, Tick::MAX);
            }
            Up::Request(_) | Up::Release(_) | Up::FlushLanes(_) => {
                log::debug!(
                    "Dropped {message:?} from peer {}: the object is gone, or not its own.",
                    from.0
                );
            }
            Up::Loaded { .. } | Up::Received(_) => {}
        }
        Ok(())
    }

    fn receive_call(
        &mut self,
        from: PeerId,
        call: Call,
        mode: CallMode,
    ) -> Result<(), DecodeError> {
        check_call(&call)?;
        // A call on an object that has just gone is no fault of the client's.
        if call.object.is_none_or(|object| self.sees(from, object)) {
            self.events.push_back(Event::Call { from, call, mode });
        } else {
            log::debug!(
                "Dropped the call {:?} from peer {}: its node is gone or hidden.",
                call.name,
                from.0
            );
        }
        Ok(())
    }

    pub fn sees(&self, peer: PeerId, id: NetId) -> bool {
        self.objects.get(id).is_some()
            && self.viewers.get(&peer).is_some_and(|viewer| viewer.has(id.index))
    }

    fn admit_to_scene(&mut self, peer: PeerId) {
        let Some(viewer) =
            self.viewers.get_mut(&peer).filter(|viewer| viewer.stage == Stage::Loading)
        else {
            return;
        };
        (viewer.stage, viewer.stale) = (Stage::Loaded, true);
        let known = std::mem::take(&mut viewer.knows_removed);
        for (place, presence) in self.removed.iter().filter(|it| known.get(&it.0) != Some(it)) {
            viewer.event(&Down::Presence(place.clone(), *presence), self.tick, &mut self.outbox);
        }
        self.sweep_due = true;
        self.send_held_calls(peer);
        self.events.push_back(Event::Loaded(peer));
    }
}

impl Viewer {
    fn receive_reply(
        &mut self,
        payload: &[u8],
        now: Tick,
        timing: &Timing,
    ) -> Result<(), DecodeError> {
        if payload.len() > limits::PACKET_BYTES + limits::FRAME_BYTES {
            return Err(DecodeError::Malformed("it is too long"));
        }
        let mut reader = BitReader::new(payload);
        let reply = Reply::read(&mut reader)?;
        let Some(frames) = read_frames(&reply, self.packets, &mut self.inbox.bases, &mut reader)?
        else {
            return Ok(());
        };

        self.confirm(reply.controls.unwrap_or(0));
        self.receive_acks(&reply, now, timing);

        let inbox = &mut self.inbox;
        inbox.lost |= reply.serial != (inbox.serial + 1) % 16;
        inbox.serial = reply.serial;
        let arrival = (now as u16).wrapping_add(1).wrapping_sub(reply.step);
        inbox.arrival = Some(
            inbox.arrival.filter(|worst| worst.wrapping_sub(arrival) as i16 > 0).unwrap_or(arrival),
        );
        inbox.heard = reply.step;

        // A frame was gathered a round trip ago, plus its age in this packet, and showed what had
        // come by then, less the delay of drawing. No honest view is older.
        let newest = frames.first().map_or(0, |(tick, _)| *tick);
        let drawing = timing.interval + timing.ticks(limits::VIEW_DELAY_SECONDS);
        let earliest = f64::from(now) - f64::from(inbox.round_trip) - f64::from(drawing);
        for (tick, mut frame) in frames.into_iter().rev() {
            frame.view.time =
                frame.view.time.max(earliest - f64::from(newest - tick)).min(now.into());
            self.inputs.receive(tick, frame, now, timing);
        }
        Ok(())
    }

    fn receive_acks(&mut self, reply: &Reply, now: Tick, timing: &Timing) {
        let Some(first) = self.sent.front().map(|sent| sent.number) else {
            return;
        };
        let newest = widen(reply.packet, self.packets);
        let Some(sent) = self.sent.get(newest.wrapping_sub(first) as usize) else {
            return;
        };
        // With reliable replication, a packet counts as acknowledged from the start.
        let is_news = !sent.acked || sent.tick > self.heard;
        let newer = Some(sent.tick).filter(|&tick| tick > self.heard);
        self.heard = self.heard.max(sent.tick);
        if is_news || self.inbox.round_trip == 0.0 {
            self.inbox.round_trip =
                (self.inbox.round_trip * 0.98).max((now - sent.tick) as f32 + 1.0);
        }
        // Oldest first, so that an entry ends with its two newest ticks.
        let mut end = (newest - first) as usize + 1;
        let mut had = smallvec::SmallVec::<[_; Reply::MAX_RUNS]>::new();
        for (index, &run) in reply.runs.iter().enumerate() {
            let start = end.saturating_sub(run as usize);
            if index % 2 == 0 {
                had.push(start..end);
            }
            end = start;
        }
        had.into_iter().rev().flatten().for_each(|position| self.acknowledge(position, timing));
        if let Some(sent) = newer {
            self.congestion.observe(sent, now, timing);
        }
    }
}

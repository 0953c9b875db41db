//! What servers and AIs share: a place on the bus, and knowing who else is there.

mod history;
mod listener;
mod outbox;
mod recovery;
mod stream;
mod warnings;

use std::time::Duration;

use ahash::{AHashMap, AHashSet};
pub use listener::{Listener, News};
use outbox::Outbox;
use recovery::Recovery;
use warnings::{MAX_WARNINGS, Warnings};

use crate::bus::{Bus, Bytes, Complaint, Status, Subject};
use crate::wire::{self, CatchUp, Header, Note, Presence, Role};
use crate::{ProcessId, limits};

/// Long enough to hear two heartbeats of everyone.
const SETTLING: Duration = limits::HEARTBEAT.saturating_mul(2);
/// How soon a repository that is at work asks again for a subscription that was refused. It is longer
/// than [`limits::SILENCE`], which counts from each new link.
const RESUBSCRIBING: Duration = Duration::from_secs(5);

pub struct Peer {
    pub role: Role,
    pub presence: Presence,
    heard: Duration,
}

pub struct Member {
    pub id: ProcessId,
    pub peers: AHashMap<ProcessId, Peer>,
    pub warnings: Warnings,
    bus: Box<dyn Bus>,
    /// That of the last frame.
    header: Header,
    /// With the time when each was subscribed to.
    subjects: AHashMap<Subject, Duration>,
    presence: Presence,
    outbox: Outbox,
    recovery: Recovery,
    status: Status,
    /// When the present connection came up.
    since: Duration,
    polled: Duration,
    settled: bool,
    /// The bus has refused it something. It asks for a new link at this time.
    retry_at: Option<Duration>,
    /// Those that were reported for having another schema or protocol.
    strangers: AHashSet<ProcessId>,
}

impl Member {
    pub fn new(bus: Box<dyn Bus>, role: Role, schema: u32) -> Self {
        let id = ProcessId(fastrand::u32(1..1 << 31));
        let outbox = Outbox::new(bus.frame_limit());
        let (peers, warnings, since, settled, strangers) = Default::default();
        let mut member = Self {
            id,
            peers,
            warnings,
            bus,
            header: Header { version: wire::VERSION, from: id, serial: 0, schema, role, link: 0 },
            subjects: AHashMap::new(),
            presence: Presence::default(),
            outbox,
            recovery: Recovery::default(),
            status: Status::Connecting,
            since,
            polled: Duration::ZERO,
            settled,
            retry_at: None,
            strangers,
        };
        member.subscribe(Subject::Everyone);
        member.subscribe(Subject::Process(id));
        member
    }

    /// Whether it has been on the bus for long enough to know who else is, and was refused nothing
    /// in that time. It then stays so.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.status, Status::Up(_))
    }

    pub fn ais(&self) -> impl Iterator<Item = (ProcessId, &Presence)> {
        self.peers
            .iter()
            .filter(|(_, peer)| peer.role == Role::Ai)
            .map(|(&id, peer)| (id, &peer.presence))
    }

    pub fn announce(&mut self, presence: Presence) {
        self.presence = presence;
        let frame = (Header { serial: 0, ..self.header }, Note::Alive(presence));
        self.bus.set_heartbeat(Some(wire::to_bytes(&frame)));
    }

    pub fn subscribe(&mut self, subject: Subject) {
        self.subjects.entry(subject).or_insert(self.polled);
        self.bus.subscribe(subject);
    }

    pub fn unsubscribe(&mut self, subject: Subject) {
        self.subjects.remove(&subject);
        self.bus.unsubscribe(subject);
    }

    pub fn send(&mut self, subject: Subject, note: &Note) {
        self.send_to_all([subject], note);
    }

    pub fn send_to_all(
        &mut self,
        subjects: impl IntoIterator<Item = impl Into<Subject>>,
        note: &Note,
    ) {
        let bytes = wire::to_bytes(note);
        for subject in subjects {
            match note {
                Note::Update { .. } => self.outbox.push(subject.into(), &bytes),
                _ => self.outbox.push_in_order(subject.into(), &bytes),
            }
        }
    }

    /// The serial of the last frame so far. It has the last note that was not an update.
    pub fn last_serial(&self) -> u64 {
        self.header.serial + self.outbox.len() as u64
    }

    pub fn flush(&mut self) {
        for (subject, body) in self.outbox.drain() {
            self.header.serial += 1;
            self.bus.publish(subject, self.header.frame(&body));
            if self.bus.is_remote() {
                self.recovery.history.push(self.polled, subject, body);
            }
        }
    }

    pub fn warn(&mut self, text: String) {
        self.warnings.push(text);
    }

    fn take_frames(&mut self, now: Duration) -> (Vec<Bytes>, Status) {
        self.skip_pause(now);
        let mut frames = Vec::new();
        let status = self.bus.poll(&mut frames);
        (frames, status)
    }

    /// For after the frames that came with the status.
    fn take_status(&mut self, now: Duration, status: Status) {
        match (std::mem::replace(&mut self.status, status.clone()), &status) {
            (Status::Connecting | Status::Up(_), Status::Down(cause)) => {
                self.warn(format!("The bus cannot be reached ({cause}). Tandem keeps trying."));
            }
            (before, Status::Up(_)) if before != status => {
                self.since = now;
                self.outbox.set_frame_limit(self.bus.frame_limit());
                if before != Status::Connecting {
                    self.header.link = self.header.link.wrapping_add(1);
                    self.announce(self.presence);
                    self.recovery.fall_behind();
                }
            }
            _ => {}
        }
        self.take_complaints(now);
        if self.is_connected() {
            let has_listened = !self.bus.is_remote() || now >= self.since + SETTLING;
            self.settled |= has_listened && self.retry_at.is_none();
        }
    }

    /// Returns those who have missed frames for good, each with the last that it heard.
    fn recover(&mut self, now: Duration) -> Vec<(ProcessId, u64)> {
        if !self.is_connected() {
            return Vec::new();
        }
        // Whoever is not cut off has asked by now.
        if now > self.since + limits::STALL {
            self.recovery.history.forget_before(now - limits::STALL);
        }
        // These go out at once, ahead of the numbered frames that a page does not have.
        let mut notes = Outbox::new(self.bus.frame_limit());
        let mut send = |to, note: CatchUp| {
            notes.push(Subject::Process(to), &wire::to_bytes(&Note::CatchUp(note)));
        };
        self.recovery.ask(now, self.peers.keys().copied(), &mut send);
        let too_late = self.recovery.answer(now, &mut send);
        for (subject, body) in notes.drain() {
            self.bus.publish(subject, Header { serial: 0, ..self.header }.frame(&body));
        }
        if self.bus.is_remote() && self.recovery.take_mark(now) {
            self.outbox.push_in_order(Subject::Everyone, &[]);
        }
        too_late
    }

    /// A request from before the subscription was for whoever had the object then.
    fn was_subscribed(&self, subject: Subject, time: Duration) -> bool {
        self.subjects.get(&subject).is_some_and(|&since| time >= since)
    }

    fn report_loss(&mut self, cause: &str) {
        let text = format!(
            "{cause}. Stored fields are repaired, and the other updates from that time are lost. \
             Clients that they concern are asked to join again."
        );
        self.warnings.push_unless_recent(self.polled, text);
    }

    /// A bus only ever says no, so it has agreed once it says nothing for as long as settling takes.
    /// Nor does it always say which subscription it means. A new link asks for them all, and what
    /// the others miss by that is replayed.
    fn take_complaints(&mut self, now: Duration) {
        for complaint in self.bus.take_complaints() {
            let text = match complaint {
                Complaint::Refused(text) | Complaint::RefusedSubscription(text)
                    if !self.settled =>
                {
                    self.retry_at.get_or_insert(now + SETTLING);
                    text
                }
                Complaint::RefusedSubscription(text) => {
                    self.retry_at.get_or_insert(now + RESUBSCRIBING);
                    text
                }
                Complaint::Refused(text) | Complaint::Overloaded(text) => text,
            };
            self.warnings.push_unless_recent(now, text);
        }
        if self.retry_at.take_if(|due| now >= *due).is_some() && self.is_connected() {
            self.since = now;
            self.bus.reconnect();
        }
    }

    /// If the whole process stood still, so did the thread of the bus, which has yet to read what
    /// the others said meanwhile. That time is not their silence, and not time spent listening.
    fn skip_pause(&mut self, now: Duration) {
        let pause = now.saturating_sub(self.polled + limits::HEARTBEAT);
        self.polled = now;
        if !pause.is_zero() {
            self.since += pause;
            self.peers.values_mut().for_each(|peer| peer.heard += pause);
        }
    }

    /// Reads a frame's header, and tells whether its publisher is new. Nothing for a stranger's.
    fn admit(&mut self, now: Duration, frame: &mut &[u8]) -> Option<(Header, bool)> {
        let (ours, header) = (self.header, wire::read::<Header>(frame)?);
        if (header.version, header.schema) != (ours.version, ours.schema) {
            if self.strangers.len() < MAX_WARNINGS && self.strangers.insert(header.from) {
                let cause = if header.version == ours.version {
                    "its schema differs from this one's, if only in a name or a default".into()
                } else {
                    format!(
                        "the versions of Tandem differ. It has protocol {}, and this one has protocol {}",
                        header.version, ours.version
                    )
                };
                self.warn(format!("A repository on the bus is ignored: {cause}."));
            }
            return None;
        }
        let is_new = !self.peers.contains_key(&header.from);
        let peer = Peer { role: header.role, presence: Presence::default(), heard: now };
        self.peers.entry(header.from).or_insert(peer).heard = now;
        Some((header, is_new))
    }

    /// Silence says nothing while the bus is down, so it counts from the last connection.
    fn take_silent(&mut self, now: Duration) -> Vec<(ProcessId, Role)> {
        if !self.bus.is_remote() || !self.is_connected() {
            return Vec::new();
        }
        let since = self.since;
        let silent = self.peers.extract_if(|_, peer| now > peer.heard.max(since) + limits::SILENCE);
        silent.map(|(id, peer)| (id, peer.role)).collect()
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.bus.set_heartbeat(None);
        self.send(Subject::Everyone, &Note::Gone);
        self.flush();
    }
}

/// Goes round a large set, a bounded part at a time.
pub struct Round<T> {
    remaining: Vec<T>,
    due: Duration,
}

impl<T> Round<T> {
    pub fn new() -> Self {
        Self { remaining: Vec::new(), due: Duration::ZERO }
    }

    /// The next part, if it is time for one. `all` starts a new round.
    pub fn next(&mut self, now: Duration, all: impl Iterator<Item = T>) -> Option<Vec<T>> {
        if now < self.due {
            return None;
        }
        self.due = now + limits::AUDIT;
        if self.remaining.is_empty() {
            self.remaining.extend(all);
        }
        Some(self.remaining.split_off(self.remaining.len().saturating_sub(limits::AUDIT_SIZE)))
    }
}

//! What an endpoint does with all that its transports report.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason, Ending, Farewell, Rejection};
use tandem_core::wire::MARKED_PREFIX;

use super::control::Control;
use super::intake::{Intake, Overflow};
use super::ledger::Ledger;
use super::link::{Handle, Link, Stage};
use super::outbox::Outbox;
use super::probe::Probe;
use super::relaying::Relayed;
use super::{Applicant, Endpoint, Event, Packet, Role};
use crate::batch::{Batch, Frame};
use crate::secure::credential;
use crate::{Dialect, Mode, Qos, Remote, TransportEvent};

/// While nobody takes the events, unreliable packets are dropped once this many bytes wait,
pub(super) const UNRELIABLE_BOUND: usize = 8 << 20;
/// and at this many nothing more is read, so that the connections time out.
const RELIABLE_BOUND: usize = 256 << 20;
const APPLICATION_TIMEOUT: Duration = Duration::from_secs(10);
/// A server's connections outlive a stall of its game, by default of up to a minute.
const VERDICT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_CONTROL_BYTES: usize = 2048;
/// From one connection in one poll. A frame can be one byte, and costs far more to hand over.
const MAX_FRAMES_AT_ONCE: usize = 1 << 20;

impl Endpoint {
    /// Sends what is queued, and reads what has arrived.
    pub fn poll(&mut self, now: Duration) {
        if self.event_bytes >= RELIABLE_BOUND && self.closing.is_none() {
            return;
        }
        self.finish_batches(now);
        self.pace_relays();
        match self.role {
            Role::Server(Some(limits)) => self.enforce(now, limits.backlog_bytes),
            _ => self.enforce(now, usize::MAX),
        }
        let mut arrivals = std::mem::take(&mut self.arrivals);
        for transport in 0..self.transports.len() {
            self.transports[transport].poll(now, &mut arrivals);
            for arrival in arrivals.drain(..) {
                let handle = |connection| Handle { transport, connection };
                match arrival {
                    TransportEvent::Opened { connection, remote, dialect, claimed } => {
                        self.open(now, handle(connection), remote, dialect, claimed);
                    }
                    TransportEvent::Received { connection, qos, message } => {
                        self.receive(now, handle(connection), qos, message);
                    }
                    TransportEvent::Closed { connection, farewell } => {
                        let farewell = self.as_heard(farewell);
                        if !self.suspend(handle(connection), &farewell) {
                            self.on_closed(now, handle(connection), farewell);
                        }
                    }
                    TransportEvent::Failed(rejection) => match self.suspended_client() {
                        Some(handle) => self.on_redial_failed(handle, &rejection),
                        None => self.events.push_back(Event::Failed(rejection)),
                    },
                }
            }
        }
        self.arrivals = arrivals;
        self.go_on_closing(now);
    }

    /// Lets waiting packets through, and ends connections that are silent or cannot keep up.
    fn enforce(&mut self, now: Duration, max_backlog: usize) {
        let (mut released, mut dropped) = (Vec::new(), Vec::new());
        let (mut draining, mut departed) = (Vec::new(), Vec::new());
        self.backlog_bound = 0;
        for (&handle, link) in &mut self.links {
            match (link.stage, &mut link.intake) {
                (Stage::Silent(deadline), _) if now > deadline => {
                    dropped.push((handle, Detail::ConnectionLost))
                }
                (Stage::Applying(deadline), _) if now > deadline => {
                    dropped.push((handle, Detail::NoVerdict));
                }
                (Stage::Draining(_), _) => draining.push(handle),
                (Stage::Member(from), Some(intake)) => {
                    released.extend(
                        std::iter::from_fn(|| intake.release(now))
                            .map(|packet| Packet { from, ..packet }),
                    );
                    if let Some((farewell, deadline)) = &link.departure {
                        if intake.is_settled() || now > *deadline {
                            departed.push((handle, farewell.clone()));
                        }
                        continue;
                    }
                    let backlog = link.backlog(self.transports[handle.transport].as_ref());
                    self.backlog_bound = self.backlog_bound.max(backlog);
                    if link.relayed.own(backlog) > max_backlog || link.relayed.is_stuck(now) {
                        dropped.push((handle, Detail::SlowLink));
                    }
                }
                _ => {}
            }
        }
        released.into_iter().for_each(|packet| self.deliver(packet));
        draining.into_iter().for_each(|handle| self.drain_link(now, handle));
        departed.into_iter().for_each(|(handle, farewell)| self.forget(handle, farewell));
        for (handle, detail) in dropped {
            self.end(now, handle, Farewell::new(DisconnectReason::Timeout, detail));
        }
    }

    fn open(
        &mut self,
        now: Duration,
        handle: Handle,
        remote: Remote,
        dialect: Dialect,
        claimed: Option<PeerId>,
    ) {
        if let Some(old) = self.suspended_client() {
            return self.ask_to_resume(old, handle, remote);
        }
        let (is_room, is_server, window) = (self.is_room(), self.is_server(), self.window());
        let is_tandem = dialect == Dialect::Tandem;
        let transport = self.transports[handle.transport].as_mut();
        if self.closing.is_some() {
            return transport.abandon(now, handle.connection);
        }
        let mut link = Link {
            handle,
            remote,
            dialect,
            stage: Stage::Applied,
            last_channel: transport.last_channel(handle.connection),
            probe: (is_room && is_tandem).then(Probe::default),
            intake: None,
            outbox: (is_tandem && !is_server).then(|| Outbox::new(window, !is_room)),
            ticket: None,
            ledger: (is_room && is_tandem).then(Ledger::default),
            is_suspended: false,
            farewell: None,
            departure: None,
            relayed: Relayed::default(),
            batch: Batch::new(),
            frames: (now, 0),
        };
        let peer = claimed.unwrap_or_else(|| PeerId(fastrand::i32(2..)));
        let mut member = None;
        match &self.role {
            Role::Client(None) => member = Some(PeerId::SERVER),
            Role::Client(Some(application)) => {
                link.stage = Stage::Applying(now + VERDICT_TIMEOUT);
                let binding = transport.binding(handle.connection).unwrap_or_default();
                link.send_control(
                    transport,
                    &Control::Apply(credential::sign(application, binding)),
                );
            }
            Role::Server(_) if peer.0 < 2 => {
                log::debug!("Refused {remote}: {} is not a client's id.", peer.0);
                return transport.abandon(now, handle.connection);
            }
            Role::Server(None) if self.refusing || self.peers.contains_key(&peer) => {
                let why =
                    if self.refusing { "new clients are refused" } else { "its id is in use" };
                log::debug!("Refused {remote}: {why}.");
                return transport.abandon(now, handle.connection);
            }
            Role::Server(None) => (member, link.intake) = (Some(peer), Some(Intake::new(None))),
            Role::Server(Some(limits)) => {
                link.intake = Some(Intake::new(Some(limits)));
                if dialect == Dialect::Stock {
                    let applicant = Applicant { handle, remote, peer, application: None };
                    self.events.push_back(Event::Applied(Box::new(applicant)));
                } else {
                    link.stage = Stage::Silent(now + APPLICATION_TIMEOUT);
                }
            }
        }
        self.links.insert(handle, link);
        if let Some(peer) = member {
            self.enrol(handle, peer);
        }
    }

    fn receive(&mut self, now: Duration, handle: Handle, qos: Qos, message: Vec<u8>) {
        let Some(link) = self.links.get_mut(&handle) else { return };
        if link.dialect == Dialect::Stock {
            return self.take_packet(now, handle, qos, message);
        }
        let remote = link.remote;
        if link.frames.0 != now {
            link.frames = (now, 0);
        }
        // A malformed batch changes nothing, so all of it is checked first.
        let mut rest = &message[..];
        while !rest.is_empty() {
            if let Err(why) = Frame::read(&mut rest) {
                self.malformed += 1;
                return log::debug!("Dropped a batch from {remote}: {why}.");
            }
            link.frames.1 += 1;
            if link.frames.1 > MAX_FRAMES_AT_ONCE {
                let detail = Detail::TooManyPackets;
                let farewell = Farewell::new(DisconnectReason::ProtocolViolation, detail);
                return self.end(now, handle, farewell);
            }
        }
        let mut rest = &message[..];
        while let Ok(frame) = Frame::read(&mut rest) {
            match frame {
                Frame::Packet { mode, marked, body } => {
                    let prefix = if marked { &MARKED_PREFIX[..] } else { &[] };
                    self.take_packet(now, handle, Qos { mode, ..qos }, [prefix, body].concat());
                }
                Frame::Control(body) => {
                    if body.len() <= MAX_CONTROL_BYTES
                        && let Ok(control) = postcard::from_bytes(body)
                    {
                        self.take_control(now, handle, control);
                    } else {
                        self.malformed += 1;
                        log::debug!("Dropped a control frame from {remote}: it is malformed.");
                    }
                }
            }
        }
    }

    fn take_packet(&mut self, now: Duration, handle: Handle, qos: Qos, data: Vec<u8>) {
        let Some(link) = self.links.get_mut(&handle) else { return };
        let (from, admitted) = match link.stage {
            Stage::Member(peer) => (peer, true),
            // Another channel can overtake `Admitted`, and a server sends packets only to members.
            Stage::Applying(_) if qos.mode == Mode::Reliable => {
                self.enrol(handle, PeerId::SERVER);
                return self.take_packet(now, handle, qos, data);
            }
            Stage::Draining(_) => {
                return log::debug!("Dropped a packet from {}: it was disconnected.", link.remote);
            }
            // A stock client starts sending at once. The sender is filled in on release.
            _ if link.dialect == Dialect::Stock => (PeerId(0), false),
            _ => return log::debug!("Dropped a packet from {}: it is not admitted.", link.remote),
        };
        if let (Mode::Reliable, Some(ledger)) = (qos.mode, &mut link.ledger) {
            ledger.count(qos.channel);
        }
        let packet = Packet { from, qos, data };
        let verdict = match &mut link.intake {
            Some(intake) => intake.offer(now, packet, admitted),
            None => Ok(Some(packet)),
        };
        match verdict {
            Ok(Some(packet)) => self.deliver(packet),
            Ok(None) => {}
            Err(Overflow) => {
                let detail = Detail::TooMuchData;
                self.end(now, handle, Farewell::new(DisconnectReason::ProtocolViolation, detail));
            }
        }
    }

    fn take_control(&mut self, now: Duration, handle: Handle, control: Control) {
        let is_client = !self.is_server();
        let Some(link) = self.links.get_mut(&handle) else { return };
        match (control, link.stage, &mut link.probe) {
            (Control::Ping(ping), _, Some(probe)) => probe.on_ping(now, ping),
            (Control::Pong(pong), _, Some(probe)) => probe.on_pong(now, pong),
            (Control::Apply(application), Stage::Silent(_), _) if application.peer.0 >= 2 => {
                let binding = self.transports[handle.transport].binding(handle.connection);
                let Some(application) =
                    credential::verify(application, binding.unwrap_or_default())
                else {
                    return self.end(now, handle, DisconnectReason::ProtocolViolation.into());
                };
                link.stage = Stage::Applied;
                let applicant = Applicant {
                    handle,
                    remote: link.remote,
                    peer: application.peer,
                    application: Some(application),
                };
                self.events.push_back(Event::Applied(Box::new(applicant)));
            }
            (Control::Terms { window, ticket }, _, _) => {
                if let Some(outbox) = link.outbox.as_mut().filter(|outbox| !outbox.is_open) {
                    (outbox.window, link.ticket) = (window as usize, ticket);
                }
            }
            (Control::Admitted, stage, _) if is_client => {
                link.outbox.iter_mut().for_each(|outbox| outbox.is_open = true);
                if let Stage::Applying(_) = stage {
                    self.enrol(handle, PeerId::SERVER);
                }
            }
            (Control::Credit(taken), _, _) => {
                link.outbox.iter_mut().for_each(|outbox| outbox.on_credit(taken));
            }
            (Control::Received(counts), _, _) => {
                link.ledger.iter_mut().for_each(|ledger| ledger.confirm(&counts));
            }
            (Control::Resume { peer, ticket, received }, Stage::Silent(_), _) => {
                self.answer_resume(now, handle, peer, ticket, &received);
            }
            (Control::Resumed(received), _, _) if is_client && link.is_suspended => {
                link.resume(self.transports[handle.transport].as_mut(), &received);
            }
            (Control::Rejected(Rejection { reason, detail }), Stage::Applying(_), _) => {
                self.links.remove(&handle);
                let detail = detail.cleaned();
                self.events.push_back(Event::Failed(Rejection { reason, detail }));
            }
            (Control::Goodbye(farewell), _, _) => {
                let farewell =
                    if is_client { self.as_heard(farewell) } else { DisconnectReason::Quit.into() };
                self.transports[handle.transport].disconnect(now, handle.connection, &farewell);
                self.on_closed(now, handle, farewell);
            }
            _ => log::debug!("Dropped a control frame from {}: it is out of turn.", link.remote),
        }
    }

    /// The other side's reason, as this side should understand it.
    fn as_heard(&self, farewell: Farewell) -> Farewell {
        match (self.is_server(), farewell.reason) {
            (false, DisconnectReason::Quit) => DisconnectReason::ServerShutdown.into(),
            (false, reason) | (true, reason @ DisconnectReason::Timeout) => {
                Farewell::new(reason, farewell.detail)
            }
            (true, _) => DisconnectReason::Quit.into(),
        }
    }

    /// Drops a link, and reports its end to whoever has heard of it.
    pub(super) fn forget(&mut self, handle: Handle, farewell: Farewell) {
        match self.links.remove(&handle).map(|link| link.stage) {
            Some(Stage::Member(peer)) => {
                self.peers.remove(&peer);
                self.events.push_back(Event::Disconnected(peer, farewell));
            }
            Some(Stage::Draining(_)) => {}
            Some(_) if !self.is_server() => {
                self.events.push_back(Event::Failed(Ending::Closed(farewell).into_rejection()));
            }
            _ => {}
        }
    }
}

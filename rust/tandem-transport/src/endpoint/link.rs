//! One connection, as an endpoint keeps it.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::Farewell;

use super::control::Control;
use super::intake::Intake;
use super::ledger::{Ledger, Ticket};
use super::outbox::Outbox;
use super::probe::Probe;
use super::relaying::Relayed;
use crate::batch::{Batch, Frame};
use crate::{Connection, Dialect, Mode, Qos, Remote, Transport};

/// Names a connection among all of an endpoint's transports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Handle {
    pub transport: usize,
    pub connection: Connection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// A server waits for the application until this time.
    Silent(Duration),
    /// The application awaits its verdict.
    Applied,
    /// A client waits for that until this time.
    Applying(Duration),
    Member(PeerId),
    /// This side has ended it, and delivers what is queued until this time.
    Draining(Duration),
}

pub(super) struct Link {
    pub handle: Handle,
    pub remote: Remote,
    pub dialect: Dialect,
    pub stage: Stage,
    pub last_channel: u8,
    pub probe: Option<Probe>,
    pub intake: Option<Intake>,
    /// On a client of a Tandem server.
    pub outbox: Option<Outbox>,
    /// Set if the link can be resumed. Only then are sent packets kept.
    pub ticket: Option<Ticket>,
    /// In a room, between Tandem peers.
    pub ledger: Option<Ledger>,
    /// Its connection is lost, and it waits for another.
    pub is_suspended: bool,
    /// The last word of a link that is draining.
    pub farewell: Option<Farewell>,
    /// The client has gone. That is reported once its packets have been dealt with, or at this time.
    pub departure: Option<(Farewell, Duration)>,
    /// On a room's server.
    pub relayed: Relayed,
    pub batch: Batch,
    /// The time of the last poll that brought frames, and how many.
    pub frames: (Duration, usize),
}

impl Link {
    pub fn send(&mut self, transport: &mut dyn Transport, qos: Qos, packet: &[u8]) {
        let is_held = qos.mode == Mode::Reliable
            && self.outbox.as_mut().is_some_and(|outbox| outbox.hold(qos.channel, packet));
        if !is_held {
            self.transmit(transport, qos, packet);
        }
    }

    fn transmit(&mut self, transport: &mut dyn Transport, qos: Qos, packet: &[u8]) {
        if let (Mode::Reliable, Some(_), Some(ledger)) = (qos.mode, &self.ticket, &mut self.ledger)
        {
            ledger.keep(qos.channel, packet);
        }
        match self.dialect {
            _ if self.is_suspended => {}
            Dialect::Stock => transport.send(self.handle.connection, qos, packet),
            Dialect::Tandem => self.push(transport, qos, Frame::packet(qos.mode, packet)),
        }
    }

    /// Sends again what the other side has not had.
    pub fn replay(&mut self, transport: &mut dyn Transport) {
        let Some(ledger) = self.ledger.take() else { return };
        for (channel, packet) in ledger.unconfirmed() {
            let mode = Mode::Reliable;
            self.push(transport, Qos { channel, mode }, Frame::packet(mode, packet));
        }
        self.ledger = Some(ledger);
    }

    /// The bytes of reliable packets that wait for the other side.
    pub fn backlog(&self, transport: &dyn Transport) -> usize {
        let kept = self.ledger.as_ref().map_or(0, Ledger::bytes);
        // A ledger hears of arrivals late, so on a live link it counts only if it is far behind.
        let sent = if self.is_suspended {
            kept
        } else {
            transport.backlog(self.handle.connection).max(kept / 4)
        };
        sent + self.batch.len() + self.outbox.as_ref().map_or(0, Outbox::bytes)
    }

    /// Does nothing for a stock peer.
    pub fn send_control(&mut self, transport: &mut dyn Transport, control: &Control) {
        let qos = match control {
            Control::Ping(_) | Control::Pong(_) => Qos::UNRELIABLE,
            _ => Qos::RELIABLE,
        };
        if self.dialect == Dialect::Tandem
            && let Ok(bytes) = postcard::to_stdvec(control)
        {
            self.push(transport, qos, Frame::Control(&bytes));
        }
    }

    fn push(&mut self, transport: &mut dyn Transport, qos: Qos, frame: Frame) {
        let (connection, limit) = (self.handle.connection, transport.batch_bytes());
        self.batch.push(qos, frame, limit, |qos, batch| transport.send(connection, qos, batch));
    }

    /// Hands the open batch to the transport, with whatever else is due.
    pub fn finish_batch(&mut self, now: Duration, transport: &mut dyn Transport) {
        for (channel, packet) in self.outbox.as_mut().map(Outbox::release).unwrap_or_default() {
            self.transmit(transport, Qos { channel, mode: Mode::Reliable }, &packet);
        }
        if let Some(taken) = self.intake.as_mut().and_then(Intake::report) {
            self.send_control(transport, &Control::Credit(taken));
        }
        if let (Some(_), Some(ledger)) = (&self.ticket, &mut self.ledger)
            && let Some(counts) = ledger.report(now)
        {
            self.send_control(transport, &Control::Received(counts));
        }
        while let Some(probe) =
            self.probe.as_mut().and_then(|probe| probe.poll(now, !self.batch.is_empty()))
        {
            self.send_control(transport, &probe);
        }
        let connection = self.handle.connection;
        self.batch.finish(|qos, batch| transport.send(connection, qos, batch));
    }
}

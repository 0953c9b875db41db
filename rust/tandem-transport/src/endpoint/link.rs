//! One connection, as an endpoint keeps it.

use std::time::Duration;

use tandem_core::PeerId;

use super::control::Control;
use super::intake::Intake;
use super::probe::Probe;
use crate::batch::{Batch, Frame};
use crate::{Connection, Dialect, Lane, Remote, Transport};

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
}

pub(super) struct Link {
    pub handle: Handle,
    pub remote: Remote,
    pub dialect: Dialect,
    pub stage: Stage,
    pub last_channel: u8,
    pub probe: Option<Probe>,
    pub intake: Option<Intake>,
    pub batch: Batch,
    /// The time of the last poll that brought frames, and how many.
    pub frames: (Duration, usize),
}

impl Link {
    pub fn send(&mut self, transport: &mut dyn Transport, lane: Lane, packet: &[u8]) {
        match self.dialect {
            Dialect::Stock => transport.send(self.handle.connection, lane, packet),
            Dialect::Tandem => self.push(transport, lane, Frame::packet(lane.mode, packet)),
        }
    }

    /// Does nothing for a stock peer.
    pub fn send_control(&mut self, transport: &mut dyn Transport, control: &Control) {
        let lane = match control {
            Control::Ping(_) | Control::Pong(_) => Lane::UNRELIABLE,
            _ => Lane::RELIABLE,
        };
        if self.dialect == Dialect::Tandem
            && let Ok(bytes) = postcard::to_stdvec(control)
        {
            self.push(transport, lane, Frame::Control(&bytes));
        }
    }

    fn push(&mut self, transport: &mut dyn Transport, lane: Lane, frame: Frame) {
        let (connection, limit) = (self.handle.connection, transport.batch_bytes());
        self.batch.push(lane, frame, limit, |lane, batch| transport.send(connection, lane, batch));
    }

    /// Hands the open batch to the transport, with any probes that are due.
    pub fn finish_batch(&mut self, now: Duration, transport: &mut dyn Transport) {
        while let Some(probe) =
            self.probe.as_mut().and_then(|probe| probe.poll(now, !self.batch.is_empty()))
        {
            self.send_control(transport, &probe);
        }
        let connection = self.handle.connection;
        self.batch.finish(|lane, batch| transport.send(connection, lane, batch));
    }
}

//! The state of the objects that this client simulates.
//!
//! Motion goes unreliably, since the next tick replaces it. Values, teleports and the state in
//! which an object comes to rest go reliably, so no acknowledgement is needed.

use super::Client;
use crate::state::{Value, codec};
use crate::wire::Topic;
use crate::wire::messages::{Report, Transient, Up};
use crate::{NetId, PeerId, limits};

/// What was last reported.
#[derive(Default)]
pub(super) struct Reporter {
    serial: u32,
    lanes: Vec<i32>,
    values: Vec<Option<Value>>,
    /// The lanes have gone only unreliably.
    unsure: bool,
}

impl Client {
    /// Gives this tick's state of an owned object, in the server's layout. A value of `None` is
    /// left as it is.
    pub fn report(&mut self, id: NetId, lanes: &[i32], values: &[Option<Value>], teleported: bool) {
        let (tick, step) = (self.tick(), self.step);
        let Some(replica) = self.replica_mut(id) else {
            return;
        };
        assert_eq!(
            (lanes.len(), values.len()),
            (replica.kind.classes.len(), replica.layout().values.len())
        );
        let reporter = replica.reporter.get_or_insert_default();
        reporter.values.resize(values.len(), None);
        let changes = values
            .iter()
            .zip(&reporter.values)
            .map(|(new, old)| new.as_deref().filter(|_| new != old));
        let moved = reporter.lanes != lanes;
        let reliable = teleported
            || (reporter.unsure && !moved)
            || changes.clone().any(|change| change.is_some());
        if !reliable && !moved {
            return;
        }
        let state = codec::write_alone(
            lanes,
            false,
            &replica.kind.classes,
            teleported.then_some(0),
            changes,
        );
        // The count must go on rising when an object was hidden from its owner, and is back.
        reporter.serial = (reporter.serial + 1).max(step);
        reporter.unsure = !reliable;
        lanes.clone_into(&mut reporter.lanes);
        for (old, new) in
            reporter.values.iter_mut().zip(values).filter(|(_, new)| reliable && new.is_some())
        {
            old.clone_from(new);
        }
        let report =
            Report { object: id, grant: replica.grant, serial: reporter.serial, tick, state };
        if reliable {
            self.send(&Up::Report(report));
        } else {
            self.reports.push(report);
        }
    }

    /// Gives the object back to the server, in the state that was last reported.
    pub fn release_ownership(&mut self, id: NetId) {
        if let Some(replica) = self.replica(id)
            && let Some(reporter) = replica.reporter.as_ref().filter(|reporter| reporter.unsure)
        {
            let (lanes, values) = (reporter.lanes.clone(), reporter.values.clone());
            self.report(id, &lanes, &values, false);
        }
        self.send(&Up::Release(id));
    }

    pub(super) fn send_reports(&mut self) {
        const OVERHEAD: usize = 24;
        while !self.reports.is_empty() {
            let mut size = 0;
            let fitting = self.reports.iter().take_while(|report| {
                size += report.state.len() + OVERHEAD;
                size <= limits::PACKET_BYTES
            });
            let count = fitting.count().max(1);
            let batch = Transient::Reports(self.reports.drain(..count).collect());
            self.outbox.serialize(PeerId::SERVER, Topic::Transient, &batch);
        }
    }
}

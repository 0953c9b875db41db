//! The state of the objects that this client simulates.
//!
//! Motion goes unreliably, since the next tick replaces it. Values, teleports and the state in
//! which an object comes to rest go reliably, so no acknowledgement is needed.

use super::Client;
use crate::state::patch::{Patches, is_patched};
use crate::state::{Value, codec};
use crate::wire::Topic;
use crate::wire::messages::{Report, Transient, Up};
use crate::{NetId, PeerId, limits};

/// What was last reported.
#[derive(Default)]
pub(super) struct Reporter {
    serial: u32,
    lanes: Vec<i32>,
    /// The lanes have gone only unreliably.
    unsure: bool,
}

impl Reporter {
    /// The server may have ignored them.
    pub fn forget_lanes(&mut self) {
        self.lanes.clear();
    }
}

impl Client {
    /// Gives this tick's state of an owned object, in the server's layout: its lanes, and the values
    /// that have changed.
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
        let (has_changes, mut patches) = (values.iter().any(Option::is_some), Patches::new());
        let moved = reporter.lanes != lanes;
        let reliable = teleported || (reporter.unsure && !moved) || has_changes;
        if !reliable && !moved {
            return;
        }
        let fields = (0..).zip(values.iter().zip(&replica.kind.kind.layout.values));
        let changes = fields.map(|(index, (value, field))| match value.as_deref() {
            Some(bytes) if is_patched(field, bytes) => {
                patches.push((index, replica.reported_bases.send(index, bytes)));
                None
            }
            whole => whole,
        });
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
        let report =
            Report { object: id, grant: replica.grant, serial: reporter.serial, tick, state };
        self.has_reported_values |= has_changes;
        if !patches.is_empty() {
            self.send(&Up::PatchedReport(report, patches));
        } else if reliable {
            self.send(&Up::Report(report));
        } else {
            self.reports.push(report);
        }
    }

    /// Before a call, which must find the reported values in place on the server.
    pub fn flush_reports(&mut self) {
        if std::mem::take(&mut self.has_reported_values) {
            self.send(&Up::FlushReports);
        }
    }

    /// The same for a call that must find an object's lanes in place.
    pub fn flush_lanes(&mut self, id: NetId) {
        self.report_reliably(id);
        self.send(&Up::FlushLanes(id));
    }

    /// Gives the object back to the server, in the state that was last reported.
    pub fn release_ownership(&mut self, id: NetId) {
        self.report_reliably(id);
        self.send(&Up::Release(id));
    }

    fn report_reliably(&mut self, id: NetId) {
        if let Some(replica) = self.replica(id)
            && let Some(reporter) = replica.reporter.as_ref().filter(|reporter| reporter.unsure)
            && reporter.lanes.len() == replica.kind.classes.len()
        {
            let (lanes, values) =
                (reporter.lanes.clone(), vec![None; replica.layout().values.len()]);
            self.report(id, &lanes, &values, false);
        }
    }

    pub(super) fn send_reports(&mut self) {
        const OVERHEAD: usize = 24;
        while !self.reports.is_empty() {
            let mut size = 0;
            let fitting = self.reports.iter().take_while(|report| {
                size += report.state.len() + OVERHEAD;
                size <= limits::NARROW_PACKET_BYTES
            });
            let count = fitting.count().max(1);
            let batch = Transient::Reports(self.reports.drain(..count).collect());
            self.outbox.serialize(PeerId::SERVER, Topic::Transient, &batch);
        }
    }
}

//! Who owns an object, and the state that an owner with authority reports.

use super::objects::Object;
use super::{Event, Server};
use crate::state::Source;
use crate::state::codec::{self, Decoded};
use crate::state::patch::{Bases, Patches};
use crate::wire::DecodeError;
use crate::wire::messages::{Down, Report};
use crate::{Lineup, NetId, PeerId, Tick};

/// What changed in an object that its owner simulates.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnerState {
    /// Which of the server's writes the owner had seen. Pass the state to [`Server::overrule`].
    pub grant: u32,
    /// `None` if newer ones have come since.
    pub lanes: Option<Vec<i32>>,
    /// By index in the layout.
    pub values: Vec<(usize, Vec<u8>)>,
    pub teleported: bool,
}

pub(super) struct PendingReport {
    serial: u32,
    due: Tick,
    state: OwnerState,
}

impl Object {
    /// `None` for a client that neither has simulated it nor `is_owner`.
    fn bases_of(&mut self, peer: PeerId, is_owner: bool) -> Option<&mut Bases> {
        let all = &mut self.details.reported_bases;
        if is_owner && all.iter().all(|(other, _)| *other != peer) {
            all.push((peer, Bases::default()));
        }
        all.iter_mut().find(|(other, _)| *other == peer).map(|(_, bases)| bases)
    }
}

impl Server {
    pub fn owner(&self, id: NetId) -> Option<PeerId> {
        Some(self.objects.owner_of(self.objects.get(id)?))
    }

    /// For a client; the server's own objects are not listed.
    pub fn owned_by(&self, peer: PeerId) -> Vec<NetId> {
        self.objects.owned.get(&peer).map(Lineup::to_vec).unwrap_or_default()
    }

    pub fn set_owner(&mut self, id: NetId, owner: PeerId) {
        self.hand_over(id, owner, None);
    }

    /// The same, where an owner with authority is to start from lanes that are newer than the last
    /// capture.
    pub fn hand_over(&mut self, id: NetId, owner: PeerId, start: Option<&[i32]>) {
        let Some(old) = self.owner(id).filter(|&old| old != owner) else {
            return;
        };
        self.publish_new_objects();
        // The exact state is captured only while a client predicts, so it may be long out of date.
        if old == PeerId::SERVER
            && let Some(object) = self.objects.get(id)
            && let Some(index) = object.kind.kind.layout.value_index(&Source::Predicted)
        {
            self.set_value(id, index, &[]);
        }
        self.objects.set_owner(id, owner);
        self.has_events = true;
        // After a move, the lanes to start from are under the new parent.
        let tick = if self.moved.get(&id).is_some() { self.moment() } else { self.captured };
        let object = self.objects.get_mut(id).expect("it has an owner");
        object.grant += 1;
        (object.first_grant, object.writes) = (object.grant, None);
        object.reports.clear();
        object.newest_report = 0;
        // Patches from the old owner may be on their way, and its later ones may build on those.
        if old != PeerId::SERVER && object.kind.kind.layout.owner_authority {
            object.bases_of(old, true);
        }
        // No update builds on this state, since such an owner is sent none.
        let start = if object.kind.kind.layout.owner_authority { start } else { None };
        let start = start.map(|lanes| {
            let values = object.values_since(0, true);
            codec::write_alone(lanes, false, &object.kind.classes, None, values)
        });
        for viewer in self.viewers.values_mut() {
            let Some(slot) = viewer.slot_of(id.index) else {
                continue;
            };
            // The new owner lacks what only owners get, and one with authority was sent nothing.
            if viewer.peer == old || viewer.peer == owner {
                viewer.ledger.doubt(slot);
                viewer.send_patches(object, viewer.peer == owner, self.captured, &mut self.outbox);
            }
            if viewer.peer == owner
                && let Some(state) = &start
            {
                viewer.control(&Down::State { slot, tick, state }, tick, &mut self.outbox);
                viewer.rebase(slot, tick);
            } else if viewer.peer == old || viewer.peer == owner {
                viewer.send_state(object, owner, 0, self.captured, &mut self.outbox);
            }
            viewer.event(
                &Down::Owner { slot, owner, grant: object.grant },
                self.tick,
                &mut self.outbox,
            );
        }
        self.reconsider(id);
    }

    /// One that is malformed spoils them all.
    pub(super) fn receive_reports(
        &mut self,
        from: PeerId,
        reports: &[Report],
    ) -> Result<(), DecodeError> {
        let states = reports.iter().map(|report| self.read_report(from, report));
        for (report, state) in reports.iter().zip(states.collect::<Result<Vec<_>, _>>()?) {
            state.into_iter().for_each(|state| self.queue_report(report, state));
        }
        Ok(())
    }

    pub(super) fn receive_patched_report(
        &mut self,
        from: PeerId,
        report: &Report,
        patches: &Patches,
    ) -> Result<(), DecodeError> {
        let state = self.read_report(from, report)?;
        let Some(object) = self.objects.get_mut(report.object) else {
            return Ok(());
        };
        let count = object.values.len();
        let Some(bases) = object.bases_of(from, state.is_some()) else {
            return Ok(());
        };
        let values = bases.receive(patches, count)?;
        if let Some(mut state) = state {
            state.values.extend(values.into_iter().map(|(index, bytes)| (index as usize, bytes)));
            state.values.sort_by_key(|(index, _)| *index);
            self.queue_report(report, state);
        }
        Ok(())
    }

    /// `None` unless `from` simulates the object.
    fn read_report(
        &self,
        from: PeerId,
        report: &Report,
    ) -> Result<Option<OwnerState>, DecodeError> {
        let Some(object) = self.objects.get(report.object).filter(|object| {
            self.objects.owner_of(object) == from
                && (object.first_grant..=object.grant).contains(&report.grant)
                && object.kind.kind.layout.owner_authority
        }) else {
            log::debug!("Dropped a state from peer {}: it does not simulate that object.", from.0);
            return Ok(None);
        };
        let mut decoded = Decoded::default();
        let update = decoded.read_alone(
            &report.state,
            report.tick,
            &object.kind.classes,
            object.values.len(),
        )?;
        Ok(Some(OwnerState {
            grant: report.grant,
            values: decoded
                .values_of(&update)
                .map(|(index, bytes)| (index, bytes.to_vec()))
                .collect(),
            teleported: update.teleport.is_some(),
            lanes: Some(decoded.lanes),
        }))
    }

    /// An owner runs ahead as it does for input, so a report waits for its tick and loses its jitter.
    fn queue_report(&mut self, report: &Report, state: OwnerState) {
        let (id, longest_wait) = (report.object, self.timing.ticks(0.5));
        let object = self.objects.get_mut(id).expect("the report was read by its layout");
        let position = object.reports.partition_point(|pending| pending.serial < report.serial);
        let due = report.tick.min(self.tick + longest_wait);
        object.reports.insert(position, PendingReport { serial: report.serial, due, state });
        self.reported.insert(id);
        if object.reports.len() > 4 * longest_wait as usize {
            self.release_reports_of(id, Tick::MAX);
        }
    }

    pub(super) fn release_reports(&mut self) {
        let mut reported = std::mem::take(&mut self.reported);
        reported.retain(|&id| self.release_reports_of(id, self.tick));
        self.reported = reported;
    }

    /// The owner's next call must find its values in place. Its motion goes on waiting.
    pub(super) fn release_values_of(&mut self, owner: PeerId) {
        for &id in &self.reported {
            if !self.objects.is_simulated_by(id.index, owner) {
                continue;
            }
            let reports = self.objects.get_mut(id).into_iter().flat_map(|it| &mut it.reports);
            for report in reports.filter(|report| !report.state.values.is_empty()) {
                let (grant, values) =
                    (report.state.grant, std::mem::take(&mut report.state.values));
                let state = OwnerState { grant, lanes: None, values, teleported: false };
                self.events.push_back(Event::Reported(id, state));
            }
        }
    }

    /// Returns whether any are left.
    pub(super) fn release_reports_of(&mut self, id: NetId, until: Tick) -> bool {
        let Some(object) = self.objects.get_mut(id) else {
            return false;
        };
        while let Some(mut report) = object.reports.pop_front_if(|report| report.due <= until) {
            if report.serial <= object.newest_report {
                report.state.lanes = None;
            }
            object.newest_report = object.newest_report.max(report.serial);
            self.events.push_back(Event::Reported(id, report.state));
        }
        !object.reports.is_empty()
    }
}

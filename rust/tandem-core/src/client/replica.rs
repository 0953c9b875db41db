//! What a client has of one object.

use std::collections::VecDeque;
use std::sync::Arc;

use super::reports::Reporter;
use super::values::{Values, Version};
use super::{Drawing, Spawned};
use crate::clock::Timing;
use crate::server::Traffic;
use crate::state::codec::{Decoded, Update};
use crate::state::lanes::Classes;
use crate::state::patch::{Bases, Patches};
use crate::state::{History, Layout, Pose, Sample, Source, Span};
use crate::wire::messages::{Keyframe, Spawn, Write};
use crate::wire::{DecodeError, Kind, Origin};
use crate::{NetId, PeerId, Tick};

pub(super) struct SharedKind {
    pub number: u32,
    pub kind: Kind,
    pub classes: Classes,
}

/// What every update reads comes first, to share a cache line.
#[repr(C, align(64))]
pub struct Replica {
    pub(super) history: History,
    pub(super) kind: Arc<SharedKind>,
    /// Updates up to this tick were for another object in the slot.
    pub(super) since: Tick,
    /// A small number that no other object of this client has at the same time.
    pub index: u32,
    /// It is drawn from this tick on, and not yet from that: it changes parent in both.
    drawn_from: Tick,
    drawn_until: Tick,
    /// No version of a value before this tick is yet to be handed over; `MAX` if none is.
    values_from: Tick,
    /// The server has it in this client's view; the game has had its spawn and not its despawn.
    pub(super) live: bool,
    pub(super) is_shown: bool,
    has_teleported: bool,
    /// The lanes were sent whole, in case the game changed them.
    refreshed: bool,
    /// The bits of state that have come.
    pub bits: u64,
    /// By which packets name it.
    pub slot: u32,
    pub id: NetId,
    pub owner: PeerId,
    /// The owner once all handovers that have come have run.
    pub(super) next_owner: PeerId,
    pub(super) grant: u32,
    pub(super) reporter: Option<Reporter>,
    /// Until its spawn runs.
    pub(super) spawn: Option<Box<Spawned>>,
    /// The ticks of the moves that have come and not run.
    moves: VecDeque<Tick>,
    pub(super) writes: VecDeque<Write>,
    /// For each call with a prelude that has come and not run: the last tick whose values it may
    /// find, and the grant of the last write before it.
    preludes: VecDeque<(Tick, u32)>,
    /// The other clients that have its node, if this one must know.
    pub audience: Vec<PeerId>,
    values: Values,
    /// Of the large values that come, and of those that it reports.
    pub(super) bases: Bases,
    pub(super) reported_bases: Bases,
    teleports: VecDeque<Tick>,
}

impl Replica {
    pub(super) fn new(spawn: &Spawn, kind: Arc<SharedKind>, timing: &Timing) -> Self {
        Self {
            id: spawn.id,
            slot: spawn.slot,
            index: 0,
            owner: spawn.owner,
            next_owner: spawn.owner,
            bits: 0,
            values_from: Tick::MAX,
            has_teleported: false,
            refreshed: false,
            live: true,
            is_shown: false,
            grant: spawn.grant,
            since: spawn.tick,
            drawn_from: Tick::MAX,
            drawn_until: Tick::MAX,
            history: History::new(kind.classes.len(), timing.history() + 2),
            reporter: None,
            spawn: None,
            moves: VecDeque::new(),
            writes: VecDeque::new(),
            preludes: VecDeque::new(),
            audience: Vec::new(),
            values: Values::new(kind.kind.layout.values.len()),
            bases: Bases::default(),
            reported_bases: Bases::default(),
            teleports: VecDeque::new(),
            kind,
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.kind.kind
    }

    /// Equal for objects of one kind on one connection.
    pub fn kind_number(&self) -> u32 {
        self.kind.number
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.kind.kind.layout
    }

    #[inline]
    pub(super) fn apply(
        &mut self,
        tick: Tick,
        update: &Update,
        decoded: &Decoded,
        forced: bool,
        timing: &Timing,
    ) {
        let lanes = &decoded.lanes[update.lanes.clone()];
        self.history.insert(Sample { tick, resting: update.resting, lanes });
        self.refreshed |= forced;
        self.add_extras(tick, update.teleport, decoded.values_of(update), forced, timing);
    }

    pub(super) fn fits(&self, keyframe: &Keyframe) -> bool {
        keyframe.lanes.as_ref().is_none_or(|(lanes, _)| lanes.len() == self.kind.classes.len())
            && self.has_values(&keyframe.values)
    }

    pub(super) fn has_values(&self, values: &[(u32, Vec<u8>)]) -> bool {
        values.iter().all(|(index, _)| (*index as usize) < self.layout().values.len())
    }

    /// It must [fit](Self::fits).
    pub(super) fn apply_keyframe(&mut self, keyframe: &Keyframe, timing: &Timing) {
        if let Some((lanes, resting)) = &keyframe.lanes {
            self.history.insert(Sample { tick: keyframe.tick, resting: *resting, lanes });
        }
        let values = keyframe.values.iter().map(|(index, bytes)| (*index as usize, &bytes[..]));
        self.add_extras(keyframe.tick, keyframe.teleport, values, false, timing);
    }

    pub(super) fn apply_patches(
        &mut self,
        tick: Tick,
        patches: &Patches,
        timing: &Timing,
    ) -> Result<(), DecodeError> {
        let values = self.bases.receive(patches, self.kind.kind.layout.values.len())?;
        for ((index, bytes), (_, patch)) in values.into_iter().zip(patches) {
            self.bits += 8 * patch.len() as u64;
            let version = Version { tick, bytes: bytes.into(), forced: true };
            let due =
                self.values.insert(index as usize, version, patch.len(), timing.history() as usize);
            self.values_from = self.values_from.min(due);
        }
        Ok(())
    }

    #[inline]
    fn add_extras<'a>(
        &mut self,
        tick: Tick,
        teleport: Option<Tick>,
        values: impl Iterator<Item = (usize, &'a [u8])>,
        forced: bool,
        timing: &Timing,
    ) {
        if let Some(teleport) = teleport.filter(|teleport| !self.teleports.contains(teleport)) {
            if self.teleports.len() > timing.history() as usize {
                self.teleports.pop_front();
            }
            self.teleports.push_back(teleport);
            self.has_teleported = true;
        }
        for (index, bytes) in values {
            let version = Version { tick, bytes: bytes.into(), forced };
            let due = self.values.insert(index, version, bytes.len(), timing.history() as usize);
            self.values_from = self.values_from.min(due);
        }
    }

    /// Its spawn belongs to this tick.
    pub(super) fn begin_at(&mut self, tick: Tick) {
        self.drawn_from = tick;
    }

    pub(super) fn is_due(&self, released: Tick) -> bool {
        self.drawn_from <= released
    }

    pub(super) fn is_gone(&self) -> bool {
        !self.is_shown && self.spawn.is_none()
    }

    pub(super) fn has_cause(&self) -> bool {
        self.spawn
            .as_ref()
            .is_some_and(|it| matches!(it.origin, Origin::Spawned { cause: Some(_), .. }))
    }

    pub(super) fn add_move(&mut self, tick: Tick) {
        self.moves.push_back(tick);
        self.drawn_until = self.moves[0];
    }

    pub(super) fn finish_move(&mut self) {
        self.drawn_from = self.moves.pop_front().unwrap_or(self.drawn_from);
        self.drawn_until = self.moves.front().copied().unwrap_or(Tick::MAX);
    }

    pub(super) fn add_prelude(&mut self, tick: Tick) {
        let grant = self.writes.back().map_or(0, |write| write.grant);
        self.preludes.push_back((tick.saturating_sub(1), grant));
    }

    pub(super) fn begin_prelude(&mut self, values: &[(u32, Vec<u8>)], timing: &Timing) {
        let values = values.iter().map(|(index, bytes)| (*index as usize, &bytes[..]));
        self.add_extras(self.values_end(), None, values, false, timing);
    }

    pub(super) fn finish_prelude(&mut self) {
        self.preludes.pop_front();
    }

    /// Values after this tick wait for a call.
    fn values_end(&self) -> Tick {
        self.preludes.front().map_or(Tick::MAX, |&(tick, _)| tick)
    }

    /// Whether its newest state is under a parent that the game has not given it yet, or is its last.
    pub fn is_leaving(&self) -> bool {
        !self.live || !self.moves.is_empty()
    }

    pub(super) fn hand_over(&mut self, owner: PeerId, grant: u32) {
        (self.owner, self.grant, self.reporter) = (owner, grant, None);
        self.writes.retain(|write| write.grant > grant);
    }

    /// Whether `peer` simulates or predicts it, or is about to.
    pub(super) fn is_run_by(&self, peer: PeerId) -> bool {
        let is_predicted = || {
            let index = self.layout().value_index(&Source::Predicted);
            index.and_then(|index| self.value_at(index, Tick::MAX)).is_some_and(|it| !it.is_empty())
        };
        [self.owner, self.next_owner].contains(&peer)
            && (self.layout().owner_authority || is_predicted())
    }

    #[inline]
    pub fn newest(&self) -> Sample<'_> {
        self.history.get(0).expect("an object is born with a sample")
    }

    /// Starts loading the samples that drawing it will read, that many ticks before the newest.
    #[inline(always)]
    pub(super) fn prefetch(&self, delay: i32) {
        self.history.prefetch(0);
        self.history.prefetch(delay - 1);
        self.history.prefetch(delay);
    }

    /// The newest sample under the parent that the game has given it.
    #[inline]
    pub fn latest(&self) -> Sample<'_> {
        if self.drawn_until == Tick::MAX {
            return self.newest();
        }
        let last = self.drawn_until.saturating_sub(1).max(self.drawn_from.min(self.drawn_until));
        self.history.at(last).unwrap_or(self.newest())
    }

    /// Whether it teleported after tick `from`, up to tick `to`.
    #[inline]
    pub fn jumps(&self, from: Tick, to: Tick) -> bool {
        self.has_teleported
            && self.teleports.iter().any(|&teleport| from < teleport && teleport <= to)
    }

    /// The [span](Self::span) of a view time, or else the [latest](Self::latest) sample alone.
    #[inline(always)]
    pub fn shown_span(&self, time: Option<f64>, timing: &Timing) -> Span<'_> {
        match time {
            Some(time) => self.span(time, timing),
            None => Span::hold(self.latest()),
        }
    }

    /// The pose of that. It is a function of its own so that all of it is compiled for speed.
    #[inline(never)]
    pub fn pose(&self, time: Option<f64>, timing: &Timing) -> Pose {
        self.shown_span(time, timing).pose(self.layout(), &Pose::IDENTITY)
    }

    /// What to draw at the view time `time`.
    #[inline(always)]
    pub fn span(&self, time: f64, timing: &Timing) -> Span<'_> {
        if !self.layout().interpolated {
            return Span::hold(self.latest());
        }
        let time = time.max(self.drawn_from.into());
        let newer = self.history.newer_than((time as Tick).min(self.drawn_until.saturating_sub(1)));
        let next = newer.checked_sub(1).and_then(|age| self.history.get(age));
        let (last, next) = (self.history.get(newer), next.filter(|it| it.tick < self.drawn_until));
        // Nothing follows the last state of an object that is going.
        let earlier = if self.live && next.is_none() { self.history.get(newer + 1) } else { None };
        Span::around(time, [earlier, last, next], timing, |from, to| self.jumps(from, to))
            .unwrap_or(Span::hold(self.newest()))
    }

    /// The sample for lanes that step, where the motion shows `span`.
    #[inline]
    pub fn stepped<'a>(&'a self, span: &Span<'a>, drawing: &Drawing) -> Sample<'a> {
        let current = span.current();
        self.history.at(drawing.released).filter(|it| it.tick > current.tick).unwrap_or(current)
    }

    #[inline(always)]
    pub(super) fn is_settled(&self, drawing: &Drawing) -> bool {
        let newest = self.newest();
        let coasting = if newest.resting { 0.0 } else { drawing.timing.extrapolation() };
        self.values_from == Tick::MAX
            && (!self.layout().owner_authority || self.writes.is_empty())
            && (!self.layout().interpolated || drawing.time >= f64::from(newest.tick) + coasting)
    }

    /// Whether [`Replica::take_values`] or [`Replica::take_write`] may have anything.
    #[inline]
    pub fn has_pending_values(&self) -> bool {
        self.values_from != Tick::MAX || (self.layout().owner_authority && !self.writes.is_empty())
    }

    /// Hands over each change of a value that is due, once, in order of tick. `drawn` is the tick of
    /// the sample that is shown, or `None` for the newest of everything.
    #[inline]
    pub fn take_values(
        &mut self,
        drawn: Option<Tick>,
        drawing: &Drawing,
        change: impl FnMut(usize, Tick, &[u8]),
    ) {
        if self.values_from == Tick::MAX {
            return;
        }
        let layout = &self.kind.kind.layout;
        let (blended, stepping) = match drawn {
            Some(drawn) if layout.interpolated => {
                (drawn, drawing.values_until(drawn.max(drawing.time as Tick)))
            }
            _ => (self.drawn_until.saturating_sub(1), Tick::MAX),
        };
        let (blended, stepping) = (blended.min(self.values_end()), stepping.min(self.values_end()));
        if self.values_from > blended.max(stepping) {
            return;
        }
        let is_due = |index: usize, version: &Version| match layout.values[index].blended {
            true => version.tick <= blended,
            false => version.tick <= stepping && !drawing.must_hold(version.tick, &version.bytes),
        };
        self.values_from = self.values.take(is_due, change);
    }

    /// Makes `take_values` hand over every value again, as of `tick` or later: for a new node.
    pub fn restart_values(&mut self, tick: Tick) {
        self.values.restart(tick.min(self.values_end()).max(self.since));
        self.values_from = 0;
    }

    /// The next of the server's writes to an object that this client simulates, if it is due.
    /// Reports count for the fields in it from now on.
    pub fn take_write(&mut self, drawing: &Drawing) -> Option<Write> {
        let (until, last) = (self.drawn_until, self.preludes.front().map(|&(_, grant)| grant));
        let write = self.writes.pop_front_if(|write| {
            let mut values = write.values.iter();
            write.tick < until
                && last.is_none_or(|grant| write.grant <= grant)
                && !values.any(|(_, bytes)| drawing.must_hold(write.tick, bytes))
        })?;
        self.grant = self.grant.max(write.grant);
        self.reporter.iter_mut().for_each(Reporter::forget_lanes);
        Some(write)
    }

    /// Whether the pose is to be set even if it is as before.
    pub fn take_refresh(&mut self) -> bool {
        std::mem::take(&mut self.refreshed)
    }

    pub fn traffic(&self) -> Traffic {
        Traffic { total: self.bits, values: self.values.bits() }
    }

    /// A value as of `tick`, which is no earlier than the last one taken.
    pub fn value_at(&self, index: usize, tick: Tick) -> Option<&[u8]> {
        Some(&self.values.at(index, tick)?.bytes)
    }

    /// For a value that changes between two samples: both versions, and how far `time` is between.
    pub fn value_span(
        &self,
        index: usize,
        [from, to]: [Tick; 2],
        time: f64,
        timing: &Timing,
    ) -> Option<(&[u8], &[u8], f64)> {
        let (old, new) = (self.values.at(index, from)?, self.values.at(index, to)?);
        // One that was not being sent was at rest until the snapshot before.
        let start =
            if old.tick == from { from } else { from.max(to.saturating_sub(timing.interval)) };
        let weight = (time - f64::from(start)) / (f64::from(to) - f64::from(start));
        (old.bytes != new.bytes && weight > 0.0).then_some((&old.bytes, &new.bytes, weight))
    }
}

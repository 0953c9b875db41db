//! What a client has of one object.

use std::collections::VecDeque;
use std::sync::Arc;

use super::reports::Reporter;
use crate::clock::Timing;
use crate::server::Traffic;
use crate::state::codec::{Decoded, Update};
use crate::state::{History, Layout, Sample, Span, Value};
use crate::wire::Kind;
use crate::{NetId, PeerId, Tick};

pub(super) struct SharedKind {
    pub number: u32,
    pub kind: Kind,
    pub classes: Vec<u8>,
}

struct Version {
    tick: Tick,
    bytes: Value,
    /// It is to be set even if it is the same as before, in case the game changed it.
    forced: bool,
}

/// One value: the version that is shown, and those that wait for their tick.
#[derive(Default)]
struct Timeline {
    shown: Option<Version>,
    /// `shown` has not been handed to the game.
    fresh: bool,
    waiting: VecDeque<Version>,
}

impl Timeline {
    fn advance(&mut self) {
        let next = self.waiting.pop_front().expect("a version waits");
        self.fresh |=
            next.forced || self.shown.as_ref().is_none_or(|shown| shown.bytes != next.bytes);
        self.shown = Some(next);
    }
}

/// What every update reads comes first, to share a cache line.
#[repr(C, align(64))]
pub struct Replica {
    pub(super) history: History,
    pub(super) kind: Arc<SharedKind>,
    /// Updates up to this tick were for another object in the slot, or under another parent.
    pub(super) since: Tick,
    /// A small number that no other object of this client has at the same time.
    pub slot: u32,
    pub(super) live: bool,
    /// Some value may have a version that was not handed over.
    values_pending: bool,
    /// The lanes were sent whole, in case the game changed them.
    refreshed: bool,
    /// The bits of state that have come.
    pub bits: u64,
    pub id: NetId,
    pub owner: PeerId,
    value_bits: Vec<u64>,
    pub(super) grant: u32,
    pub(super) reporter: Option<Reporter>,
    values: Vec<Timeline>,
    teleports: VecDeque<Tick>,
}

impl Replica {
    pub(super) fn new(
        id: NetId,
        slot: u32,
        owner: PeerId,
        kind: Arc<SharedKind>,
        timing: &Timing,
    ) -> Self {
        let values = kind.kind.layout.values.len();
        Self {
            id,
            slot,
            owner,
            bits: 0,
            value_bits: vec![0; values],
            values_pending: false,
            refreshed: false,
            live: true,
            grant: 0,
            since: 0,
            history: History::new(kind.classes.len(), timing.history() + 2),
            reporter: None,
            values: std::iter::repeat_with(Timeline::default).take(values).collect(),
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
        self.history.insert(Sample {
            tick,
            resting: update.resting,
            lanes: &decoded.lanes[update.lanes.clone()],
        });
        self.refreshed |= forced;
        if let Some(teleport) =
            update.teleport.filter(|teleport| !self.teleports.contains(teleport))
        {
            if self.teleports.len() > timing.history() as usize {
                self.teleports.pop_front();
            }
            self.teleports.push_back(teleport);
        }
        for (index, bytes) in decoded.values_of(update) {
            self.values_pending = true;
            self.value_bits[index] += 8 * bytes.len() as u64;
            let timeline = &mut self.values[index];
            if timeline.shown.as_ref().is_none_or(|shown| shown.tick <= tick) {
                let position = timeline.waiting.partition_point(|version| version.tick <= tick);
                timeline.waiting.insert(position, Version { tick, bytes: bytes.into(), forced });
                if timeline.waiting.len() > timing.history() as usize {
                    timeline.advance();
                }
            }
        }
    }

    #[inline]
    pub fn newest(&self) -> Sample<'_> {
        self.history.get(0).expect("an object is born with a sample")
    }

    /// Whether it teleported after tick `from`, up to tick `to`.
    pub fn jumps(&self, from: Tick, to: Tick) -> bool {
        self.teleports.iter().any(|&teleport| from < teleport && teleport <= to)
    }

    /// What to draw at the view time `time`.
    #[inline]
    pub fn span(&self, time: f64, timing: &Timing) -> Span<'_> {
        if !self.layout().interpolated {
            return Span::hold(self.newest());
        }
        let newer = self.history.newer_than(time as Tick);
        let next = newer.checked_sub(1).and_then(|age| self.history.get(age));
        let samples = [self.history.get(newer + 1), self.history.get(newer), next];
        Span::around(time, samples, timing, |from, to| self.jumps(from, to))
            .expect("an object is born with a sample")
    }

    #[inline]
    pub(super) fn is_settled(&self, time: f64, timing: &Timing) -> bool {
        let newest = self.newest();
        let coasting = if newest.resting { 0.0 } else { timing.extrapolation() };
        !self.layout().interpolated || time >= f64::from(newest.tick) + coasting
    }

    /// Hands over each change of a value up to `tick`, once, in order of tick.
    #[inline]
    pub fn take_values(&mut self, tick: Tick, mut change: impl FnMut(usize, &[u8])) {
        while self.values_pending {
            for (index, timeline) in self.values.iter_mut().enumerate() {
                if let Some(shown) =
                    timeline.shown.as_ref().filter(|_| std::mem::take(&mut timeline.fresh))
                {
                    change(index, &shown.bytes);
                }
            }
            let waiting =
                self.values.iter().filter_map(|timeline| Some(timeline.waiting.front()?.tick));
            let next = waiting.min();
            self.values_pending = next.is_some();
            let Some(next) = next.filter(|&next| next <= tick) else {
                return;
            };
            for timeline in &mut self.values {
                if timeline.waiting.front().is_some_and(|version| version.tick == next) {
                    timeline.advance();
                }
            }
        }
    }

    /// Makes `take_values` hand over every value again, for a new node.
    pub fn refresh_values(&mut self) {
        self.values.iter_mut().for_each(|timeline| timeline.fresh = true);
        self.values_pending = true;
    }

    /// Whether the pose is to be set even if it is as before.
    pub fn take_refresh(&mut self) -> bool {
        std::mem::take(&mut self.refreshed)
    }

    pub fn traffic(&self) -> Traffic {
        Traffic { total: self.bits, values: self.value_bits.clone() }
    }

    fn version_at(&self, index: usize, tick: Tick) -> Option<&Version> {
        let timeline = self.values.get(index)?;
        timeline
            .waiting
            .iter()
            .rev()
            .find(|version| version.tick <= tick)
            .or(timeline.shown.as_ref())
    }

    /// A value as of `tick`, which is no earlier than the last one taken.
    pub fn value_at(&self, index: usize, tick: Tick) -> Option<&[u8]> {
        Some(&self.version_at(index, tick)?.bytes)
    }

    /// For a value that changes between two samples: both versions, and how far `time` is between.
    pub fn value_span(
        &self,
        index: usize,
        [from, to]: [Tick; 2],
        time: f64,
        timing: &Timing,
    ) -> Option<(&[u8], &[u8], f64)> {
        let (old, new) = (self.version_at(index, from)?, self.version_at(index, to)?);
        // One that was not being sent was at rest until the snapshot before.
        let start =
            if old.tick == from { from } else { from.max(to.saturating_sub(timing.interval)) };
        let weight = (time - f64::from(start)) / (f64::from(to) - f64::from(start));
        (old.bytes != new.bytes && weight > 0.0).then_some((&old.bytes, &new.bytes, weight))
    }
}

//! The updates that most clients need, coded ahead in the order of the objects.
//!
//! A column holds every wanted object's update for one set of acknowledged ticks. Filling the
//! columns reads each object once and in order, and a client's loop then reads only its column.

use fixedbitset::FixedBitSet;

use super::acks::{Acked, ones};
use super::encoder::{Code, Encoder};
use super::objects::Objects;
use super::viewer::Viewer;
use crate::Tick;

/// Clients beyond this many distinct sets are served one update at a time.
const MAX_COLUMNS: usize = 32;

#[derive(Default)]
struct Column {
    acked: Acked,
    wanted: FixedBitSet,
    /// By object index; stale where it is not wanted.
    codes: Vec<Option<Code>>,
}

#[derive(Default)]
pub(super) struct Columns {
    all: Vec<Column>,
    used: usize,
    wanted: FixedBitSet,
    order: Vec<u32>,
    ages: Vec<i32>,
}

impl Columns {
    pub fn clear(&mut self) {
        self.used = 0;
    }

    fn position(&self, acked: Acked) -> Option<usize> {
        self.all[..self.used].iter().position(|column| column.acked == acked)
    }

    /// Asks for the updates of the viewer's slots that are awake and in step.
    pub fn want(&mut self, viewer: &Viewer, objects: &Objects) {
        let acked = viewer.acks.common();
        let position = self.position(acked).unwrap_or(self.used);
        if position == MAX_COLUMNS || viewer.awake.is_clear() {
            return;
        }
        self.all.resize_with(self.all.len().max(position + 1), Column::default);
        let column = &mut self.all[position];
        if position == self.used {
            self.used += 1;
            column.acked = acked;
            column.wanted.clear();
            column.wanted.grow(objects.all.len());
            column.codes.resize(objects.all.len(), None);
        }
        let words = viewer.awake.as_slice().iter().zip(viewer.acks.in_step());
        for (place, (awake, in_step)) in words.enumerate() {
            for slot in ones(place, awake & in_step) {
                column.wanted.insert(viewer.objects[slot as usize] as usize);
            }
        }
    }

    pub fn fill(&mut self, now: Tick, objects: &Objects, encoder: &mut Encoder) {
        let columns = &mut self.all[..self.used];
        self.wanted.clear();
        columns.iter().for_each(|column| self.wanted.union_with(&column.wanted));
        self.order.clear();
        self.order.extend(self.wanted.ones().map(|index| index as u32));
        self.ages.clear();
        let ticks = columns.iter().flat_map(|column| column.acked).chain([now]);
        self.ages.extend(ticks.map(|tick| now.wrapping_sub(tick) as i32));
        self.ages.sort_unstable();
        self.ages.dedup();
        let oldest = columns.iter().map(|column| column.acked[0]).min().unwrap_or(now);
        for (position, &index) in self.order.iter().enumerate() {
            objects.prefetch(|ahead| self.order.get(position + ahead).copied(), &self.ages);
            objects.prefetch_values(|ahead| self.order.get(position + ahead).copied(), oldest);
            for column in columns.iter_mut().filter(|column| column.wanted[index as usize]) {
                column.codes[index as usize] = encoder.shared(objects, index, column.acked);
            }
        }
    }

    /// Empty if there is no such column.
    pub fn get(&self, acked: Acked) -> &[Option<Code>] {
        self.position(acked).map_or(&[], |position| &self.all[position].codes)
    }
}

//! Which states of its objects one client has acknowledged.
//!
//! Objects that keep changing are in every snapshot, and so all have the same two newest ticks.
//! Those are kept as a set, which an acknowledgement moves on a word at a time.

use prefetch_index::prefetch_index;

use crate::Tick;

/// The two newest ticks whose state of a slot the client has, newest first, and its anchor: an older
/// one that it shares with most slots and clients. 0 for none.
pub(super) type Acked = [Tick; 3];

/// A few of many slots: each word that is not empty, with its place, in rising order.
pub(super) struct SlotSet(Vec<(u32, usize)>);

impl Default for SlotSet {
    /// With room for a packet full of neighbours.
    fn default() -> Self {
        Self(Vec::with_capacity(16))
    }
}

fn split(slot: u32) -> (usize, usize) {
    ((slot / usize::BITS) as usize, 1 << (slot % usize::BITS))
}

/// The numbers whose bits are set in the word at `place`.
#[inline]
pub(super) fn ones(place: usize, mut word: usize) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(place as u32 * usize::BITS + bit)
    })
}

impl SlotSet {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// `slots` must rise, and be above all that are in it.
    #[inline]
    pub fn extend(&mut self, slots: impl Iterator<Item = u32>) {
        let mut last = self.0.pop().unwrap_or_default();
        for (place, bit) in slots.map(split) {
            if place != last.0 as usize {
                self.0.extend(Some(last).filter(|(_, word)| *word != 0));
                last = (place as u32, 0);
            }
            last.1 |= bit;
        }
        self.0.extend(Some(last).filter(|(_, word)| *word != 0));
    }

    pub fn contains(&self, slot: u32) -> bool {
        let (place, bit) = split(slot);
        let found = self.0.binary_search_by_key(&(place as u32), |&(place, _)| place);
        found.is_ok_and(|index| self.0[index].1 & bit != 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|&(place, word)| ones(place as usize, word))
    }
}

/// A tick, and the slots whose state of it the client has.
#[derive(Default)]
struct Anchor {
    tick: Tick,
    slots: Vec<usize>,
}

/// The [`Acked`] of each slot.
#[derive(Default)]
pub(super) struct Acks {
    /// The three newest ticks of any slot.
    ticks: [Tick; 3],
    /// Slots that have the first two of those, and slots that have the last two because their
    /// packet of the newest tick is not acknowledged yet.
    in_step: Vec<usize>,
    behind: Vec<usize>,
    /// For the slots in neither set.
    own: Vec<[Tick; 2]>,
    /// The one in use, and the next, which is still too recent to tell a speed by.
    anchors: [Anchor; 2],
}

impl Acks {
    /// What the slots that are in step have.
    pub fn common(&self) -> Acked {
        [self.ticks[0], self.ticks[1], self.anchors[0].tick]
    }

    /// The set of those slots, as its words.
    pub fn in_step(&self) -> impl Iterator<Item = usize> {
        let anchor = &self.anchors[0];
        let without = if anchor.tick == 0 { usize::MAX } else { 0 };
        self.in_step.iter().zip(&anchor.slots).map(move |(word, has)| word & (has | without))
    }

    pub fn prefetch(&self) {
        prefetch_index(&self.in_step, 0);
        prefetch_index(&self.anchors[0].slots, 0);
    }

    #[inline]
    pub fn prefetch_slot(&self, slot: u32) {
        prefetch_index(&self.own, slot as usize);
    }

    pub fn get(&self, slot: u32) -> Acked {
        let ((place, bit), [newest, older], anchor) =
            (split(slot), self.pair(slot), &self.anchors[0]);
        [newest, older, if anchor.slots[place] & bit != 0 { anchor.tick } else { 0 }]
    }

    fn pair(&self, slot: u32) -> [Tick; 2] {
        let (place, bit) = split(slot);
        if self.in_step[place] & bit != 0 {
            [self.ticks[0], self.ticks[1]]
        } else if self.behind[place] & bit != 0 {
            [self.ticks[1], self.ticks[2]]
        } else {
            self.own[slot as usize]
        }
    }

    /// The client is sure to get the slot's state of `tick`, and nothing older counts.
    pub fn restart(&mut self, slot: u32, tick: Tick) {
        let (place, bit) = split(slot);
        if slot as usize >= self.own.len() {
            self.own.resize(slot as usize + 1, [0; 2]);
            self.in_step.resize(place + 1, 0);
            self.behind.resize(place + 1, 0);
            self.anchors.iter_mut().for_each(|anchor| anchor.slots.resize(place + 1, 0));
        }
        self.anchors.iter_mut().for_each(|anchor| anchor.slots[place] &= !bit);
        self.set(slot, [tick, 0]);
    }

    /// The slot is then not in step until its next acknowledgement.
    fn set(&mut self, slot: u32, acked: [Tick; 2]) {
        let (place, bit) = split(slot);
        self.own[slot as usize] = acked;
        self.in_step[place] &= !bit;
        self.behind[place] &= !bit;
    }

    pub fn single_out(&mut self, slot: u32) {
        self.set(slot, self.pair(slot));
    }

    /// The client has a packet of `tick` with these slots. One that has a newer state ignores that,
    /// which also covers what was sent for an earlier object in the slot.
    pub fn acknowledge(&mut self, tick: Tick, slots: &SlotSet, anchor_interval: u32) {
        if tick > self.ticks[0] && !slots.0.is_empty() {
            if self.ticks[0] / anchor_interval > self.anchors[1].tick / anchor_interval {
                self.anchors.swap(0, 1);
                self.anchors[1].tick = self.ticks[0];
                self.anchors[1].slots.clone_from(&self.in_step);
            }
            self.move_on(tick);
        }
        for &(place, word) in &slots.0 {
            let place = place as usize;
            let followers = if tick == self.ticks[0] { word & self.behind[place] } else { 0 };
            self.behind[place] &= !followers;
            self.in_step[place] |= followers;
            for slot in ones(place, word & !self.in_step[place]) {
                let [newest, _] = self.pair(slot);
                if tick > newest {
                    self.set(slot, [tick, newest]);
                    if [tick, newest] == self.ticks[..2] {
                        self.in_step[place] |= split(slot).1;
                    }
                }
            }
        }
    }

    fn move_on(&mut self, tick: Tick) {
        let [first, second, third] = self.ticks;
        for (place, word) in self.behind.iter_mut().enumerate() {
            ones(place, std::mem::take(word))
                .for_each(|slot| self.own[slot as usize] = [second, third]);
        }
        std::mem::swap(&mut self.behind, &mut self.in_step);
        self.ticks = [tick, first, second];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_acts_like_two_ticks_for_each_slot_and_anchors_only_what_the_client_has() {
        const SLOTS: u32 = 150;
        let mut random = fastrand::Rng::with_seed(9);
        let (mut acks, mut model, mut in_step) = (Acks::default(), [[0; 2]; SLOTS as usize], 0);
        (0..SLOTS).for_each(|slot| acks.restart(slot, 0));
        let (mut had, mut anchored) = (vec![Vec::new(); SLOTS as usize], 0);
        for round in 20..6000 {
            // Each tick has two packets, of which some are lost, late or thin.
            let tick = round / 2 - if random.f32() < 0.1 { random.u32(0..4) } else { 0 };
            let share = [0.0, 0.5, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0][random.usize(..8)];
            let half = if round % 2 == 0 { 0..70 } else { 70..SLOTS };
            let slots: Vec<_> = half.filter(|_| random.f32() < share).collect();
            let mut set = SlotSet::default();
            set.extend(slots.iter().copied());
            assert_eq!(set.iter().collect::<Vec<_>>(), slots);
            acks.acknowledge(tick, &set, 8);
            for &slot in &slots {
                let acked = &mut model[slot as usize];
                if tick > acked[0] {
                    *acked = [tick, acked[0]];
                    had[slot as usize].push(tick);
                }
            }
            let reborn = random.u32(..SLOTS);
            model[reborn as usize] = [tick + 2, 0];
            acks.restart(reborn, tick + 2);
            had[reborn as usize].clear();
            acks.single_out(random.u32(..SLOTS));
            for slot in 0..SLOTS {
                let [newest, older, anchor] = acks.get(slot);
                assert_eq!([newest, older], model[slot as usize]);
                assert!(anchor == 0 || had[slot as usize].contains(&anchor));
                anchored += u32::from(anchor > 0);
                assert_eq!(set.contains(slot), slots.contains(&slot));
            }
            in_step += acks.in_step.iter().map(|word| word.count_ones()).sum::<u32>();
        }
        assert!(in_step > 1000 * SLOTS, "the sets are hardly used: {in_step}");
        assert!(anchored > 1000 * SLOTS, "the anchors are hardly used: {anchored}");
    }
}

//! Codes each object once a tick for each distinct baseline. Clients that have acknowledged the
//! same ticks share the bits, so a further client costs a copy.

use super::acks::Acked;
use super::objects::{Object, Objects};
use crate::state::codec::{self, Head};
use crate::state::lanes::{Baseline, Orders, Predictor, Tuner};
use crate::wire::BitWriter;
use crate::{PeerId, Tick, limits};

const END: u32 = u32::MAX;

/// One update, as bits.
#[derive(Clone, Copy)]
pub struct Code {
    /// Its bits if they fit here, or else where they start among the encoder's words.
    word: u64,
    baseline: Baseline,
    pub bits: u16,
    has_lanes: bool,
    /// The object's owner needs another, or none.
    pub spares_owner: bool,
}

impl Code {
    pub fn baseline(&self) -> Option<Baseline> {
        self.has_lanes.then_some(self.baseline)
    }

    /// Its bits after `count` others, with the count of all, if that is under 64.
    #[inline(always)]
    pub fn after(&self, (bits, count): (u64, u32)) -> Option<(u64, u32)> {
        let all = count + u32::from(self.bits);
        (all < 64).then(|| (bits | self.word << count, all))
    }
}

/// What [`Encoder::find`] has coded in this tick.
struct Found {
    acked: Acked,
    for_owner: bool,
    /// The next of the same object.
    next: u32,
    code: Option<Code>,
}

#[derive(Default)]
pub struct Encoder {
    tick: Tick,
    /// No baseline is older than this many ticks.
    window: u32,
    pub orders: Orders,
    tuner: Tuner,
    found: Vec<Found>,
    words: Vec<u64>,
    writer: BitWriter,
}

impl Encoder {
    pub fn begin(&mut self, tick: Tick, window: u32) {
        (self.tick, self.window) = (tick, window);
        self.tuner.retune(&mut self.orders);
        self.found.clear();
        self.words.clear();
    }

    #[inline]
    pub fn copy(&self, code: &Code, out: &mut BitWriter) {
        if code.bits < 64 {
            out.bits(code.word, code.bits.into());
        } else {
            out.splice(&self.words[code.word as usize..], code.bits.into());
        }
    }

    /// The update for any client that has the ticks `acked`. `None` if that depends on what else
    /// the client was sent, as it does once the object has come to rest.
    #[inline]
    pub fn shared(&mut self, objects: &Objects, index: u32, acked: Acked) -> Option<Code> {
        let hot = &objects.hot[index as usize];
        if hot.settles < self.tick || acked[0] >= self.tick {
            return None;
        }
        let spares_owner =
            hot.owner != PeerId::SERVER && (hot.owner_authority || hot.settles_for_owner > 0);
        Some(Code { spares_owner, ..self.code(objects.at(index)?, acked, false)? })
    }

    /// The update of an object for a client that has the ticks `acked`, or zeros for all of it.
    /// `None` if it is too large for a snapshot.
    pub fn find(
        &mut self,
        objects: &mut Objects,
        index: u32,
        acked: Acked,
        for_owner: bool,
    ) -> Option<Code> {
        let hot = &mut objects.hot[index as usize];
        let first = if hot.encoded_in == self.tick { hot.encoding } else { END };
        let mut candidate = first;
        while let Some(found) = self.found.get(candidate as usize) {
            if found.acked == acked && found.for_owner == for_owner {
                return found.code;
            }
            candidate = found.next;
        }
        (hot.encoded_in, hot.encoding) = (self.tick, self.found.len() as u32);
        let code = self.code(objects.at(index).expect("views hold live objects"), acked, for_owner);
        self.found.push(Found { acked, for_owner, next: first, code });
        code
    }

    fn code(&mut self, object: &Object, acked: Acked, for_owner: bool) -> Option<Code> {
        let baseline = self.encode(object, acked, for_owner);
        let (start, bits) = (self.words.len() as u64, self.writer.bit_len());
        if bits > 8 * limits::UPDATE_BYTES {
            return None;
        }
        let word = self.writer.only_word().unwrap_or_else(|| {
            self.writer.append_words(&mut self.words);
            start
        });
        Some(Code {
            word,
            baseline: baseline.unwrap_or_default(),
            bits: bits as u16,
            has_lanes: baseline.is_some(),
            spares_owner: false,
        })
    }

    fn encode(&mut self, object: &Object, acked: Acked, for_owner: bool) -> Option<Baseline> {
        let latest = object.latest();
        let teleport = object.teleport_since(acked[0], self.tick);
        let values = || object.values_since(acked[0], for_owner);
        let extras = teleport.is_some()
            || (object.values_changed > acked[0] && values().any(|value| value.is_some()));
        self.writer.clear();
        let baseline = if latest.tick > acked[0] {
            let mut predictor = Predictor::absolute(&object.kind.classes, self.orders);
            self.base(&mut predictor, object, acked);
            let flags = [latest.tick < self.tick, extras];
            codec::write_lanes(&predictor, latest.lanes, flags, &mut self.tuner, &mut self.writer);
            Some(predictor.baseline)
        } else {
            Head::without_lanes(extras).write(&mut self.writer);
            None
        };
        if extras {
            codec::write_extras(teleport, values(), &mut self.writer);
        }
        baseline
    }

    /// The client resolves a baseline to its last sample at or before that tick. So the state of
    /// an object that has long rested can be named by the tick before it moved.
    #[inline(always)]
    fn base<'a>(
        &self,
        predictor: &mut Predictor<'a>,
        object: &'a Object,
        [newest, older, anchor]: Acked,
    ) -> Option<()> {
        let history = &object.history;
        let changes = history.newer_than(newest);
        let near = history.get(changes)?;
        let has_far = near.tick == newest && older > 0 && self.tick - older <= self.window;
        let far = if has_far { history.at(older) } else { None };
        let (age, gap) = match far {
            Some(_) => (self.tick - newest, newest - older),
            None => (self.tick - history.get(changes - 1)?.tick + 1, 0),
        };
        let baseline =
            (age <= self.window).then_some(Baseline { age: age as u16, gap: gap as u16 })?;
        predictor.base_on(baseline, near.lanes, far.unwrap_or(near).lanes);
        predictor.anchor_on(self.anchor_age(anchor)?, history.at(anchor)?.lanes)
    }

    /// How many ticks back a client's anchor lies, unless it has none that is recent enough.
    #[inline]
    pub fn anchor_age(&self, anchor: Tick) -> Option<u16> {
        let back = self.tick.saturating_sub(anchor);
        (anchor > 0 && back <= self.window).then_some(back as u16)
    }
}

//! Codes each object once a tick for each distinct baseline. Clients that have acknowledged the
//! same ticks share the bits, so a further client costs a copy.

use super::objects::{Object, Objects};
use crate::Tick;
use crate::state::codec::{self, Baseline, Head, Orders, Predictor, Tuner};
use crate::wire::BitWriter;

const END: u32 = u32::MAX;

pub struct Encoding {
    acked: [Tick; 2],
    for_owner: bool,
    /// The next of the same object.
    next: u32,
    object: u32,
    uses: u32,
    /// Its bits if they fit here, or else where they start among the encoder's words.
    word: u64,
    /// `None` if it has no lanes.
    pub baseline: Option<Baseline>,
    pub bits: u32,
}

#[derive(Default)]
pub struct Encoder {
    tick: Tick,
    /// No baseline is older than this many ticks.
    window: u32,
    pub orders: Orders,
    pub metering: bool,
    tuner: Tuner,
    encodings: Vec<Encoding>,
    words: Vec<u64>,
    writer: BitWriter,
}

impl Encoder {
    pub fn begin(&mut self, tick: Tick, window: u32) {
        (self.tick, self.window) = (tick, window);
        self.tuner.retune(&mut self.orders);
        self.encodings.clear();
        self.words.clear();
    }

    #[inline]
    pub fn get(&self, encoding: u32) -> &Encoding {
        &self.encodings[encoding as usize]
    }

    #[inline]
    pub fn copy(&mut self, encoding: u32, out: &mut BitWriter) {
        let encoding = &mut self.encodings[encoding as usize];
        encoding.uses += 1;
        if encoding.bits < 64 {
            out.bits(encoding.word, encoding.bits);
        } else {
            out.splice(&self.words[encoding.word as usize..], encoding.bits);
        }
    }

    /// The update of an object for a client that has the ticks `acked`, or `[0, 0]` for all of it.
    #[inline]
    pub fn find(
        &mut self,
        objects: &mut Objects,
        index: u32,
        acked: [Tick; 2],
        for_owner: bool,
    ) -> u32 {
        let hot = &mut objects.hot[index as usize];
        let first = if hot.encoded_in == self.tick { hot.encoding } else { END };
        let mut candidate = first;
        while let Some(encoding) = self.encodings.get(candidate as usize) {
            if encoding.acked == acked && encoding.for_owner == for_owner {
                return candidate;
            }
            candidate = encoding.next;
        }
        let new = self.encodings.len() as u32;
        (hot.encoded_in, hot.encoding) = (self.tick, new);
        let baseline =
            self.encode(objects.at(index).expect("views hold live objects"), acked, for_owner);
        let (start, bits) = (self.words.len() as u64, self.writer.bit_len() as u32);
        self.writer.append_words(&mut self.words);
        let word = self.words.pop_if(|_| bits < 64).unwrap_or(start);
        self.encodings.push(Encoding {
            acked,
            for_owner,
            next: first,
            object: index,
            uses: 0,
            word,
            baseline,
            bits,
        });
        new
    }

    fn encode(&mut self, object: &Object, acked: [Tick; 2], for_owner: bool) -> Option<Baseline> {
        let latest = object.history.get(0).expect("an object is born with a sample");
        let teleport = object.teleport_since(acked[0], self.tick);
        let values = object.values_since(acked[0], for_owner);
        let extras = teleport.is_some()
            || (object.values_changed > acked[0] && values.clone().any(|value| value.is_some()));
        let head = Head { lanes: latest.tick > acked[0], resting: latest.tick < self.tick, extras };
        self.writer.clear();
        head.write(&mut self.writer);
        let baseline = head.lanes.then(|| {
            let predictor = self
                .predictor(object, acked)
                .unwrap_or(Predictor::absolute(&object.kind.classes, self.orders));
            predictor.write(latest.lanes, &mut self.tuner, &mut self.writer);
            predictor.baseline
        });
        if extras {
            codec::write_extras(teleport, values, &mut self.writer);
        }
        baseline
    }

    /// The client resolves a baseline to its last sample at or before that tick. So the state of
    /// an object that has long rested can be named by the tick before it moved.
    fn predictor<'a>(
        &self,
        object: &'a Object,
        [newest, older]: [Tick; 2],
    ) -> Option<Predictor<'a>> {
        let history = &object.history;
        let changes = history.newer_than(newest);
        let near = history.get(changes)?;
        let far = history
            .at(older)
            .filter(|_| near.tick == newest && older > 0 && self.tick - older <= self.window);
        let (age, gap) = match far {
            Some(_) => (self.tick - newest, newest - older),
            None => (self.tick - history.get(changes - 1)?.tick + 1, 0),
        };
        (age <= self.window).then(|| Predictor {
            baseline: Baseline { age: age as u16, gap: gap as u16 },
            near: near.lanes,
            far: far.unwrap_or(near).lanes,
            classes: &object.kind.classes,
            orders: self.orders,
        })
    }

    /// Charges the bits that were copied this tick to their objects.
    pub fn meter(&self, objects: &mut Objects) {
        for encoding in self.encodings.iter().filter(|encoding| encoding.uses > 0) {
            if let Some(object) = &mut objects.all[encoding.object as usize] {
                object.charge(encoding.bits, encoding.acked[0], encoding.for_owner, encoding.uses);
            }
        }
    }
}

impl Object {
    pub(super) fn charge(&mut self, bits: u32, since: Tick, for_owner: bool, copies: u32) {
        let mut traffic = std::mem::take(&mut self.traffic);
        traffic.total += u64::from(bits) * u64::from(copies);
        for (total, value) in traffic.values.iter_mut().zip(self.values_since(since, for_owner)) {
            *total += value.map_or(0, |bytes| 8 * bytes.len() as u64 * u64::from(copies));
        }
        self.traffic = traffic;
    }
}

//! Reads the bit-packed messages of protocol 3, as docs/protocol.md has them.
//!
//! A server may choose its bits as it likes, so what it writes cannot be compared with a recording.
//! This reader stands in for the released one: it shares no code with the core, and never changes.

use std::collections::BTreeMap;

use tandem_core::state::{Layout, Source};
use tandem_core::wire::messages::Keyframe;

struct Bits<'a>(&'a [u8], usize);

impl Bits<'_> {
    fn flag(&mut self) -> bool {
        self.1 += 1;
        self.0[(self.1 - 1) / 8] >> ((self.1 - 1) % 8) & 1 == 1
    }

    fn bits(&mut self, count: u32) -> i64 {
        (0..count).map(|bit| i64::from(self.flag()) << bit).sum()
    }

    fn optional(&mut self, count: u32) -> Option<i64> {
        self.flag().then(|| self.bits(count))
    }

    fn number(&mut self, order: u32) -> i64 {
        let width =
            order + std::iter::repeat_with(|| self.flag()).take_while(|one| !one).count() as u32;
        (1 << width) + self.bits(width) - (1 << order)
    }

    fn signed(&mut self, order: u32) -> i64 {
        unzigzag(self.number(order))
    }

    fn bytes(&mut self) -> Vec<u8> {
        (0..self.number(2)).map(|_| self.bits(8) as u8).collect()
    }

    fn finish(mut self) {
        assert_eq!(self.bits((8 - self.1 as u32 % 8) % 8), 0);
        assert_eq!(self.1, 8 * self.0.len());
    }
}

fn unzigzag(number: i64) -> i64 {
    if number % 2 == 0 { number / 2 } else { -(number + 1) / 2 }
}

/// What a client knows of an object at its newest tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub tick: i64,
    pub resting: bool,
    pub lanes: Vec<i32>,
    pub teleported: Option<i64>,
    pub values: Vec<Option<Vec<u8>>>,
}

pub struct Object {
    pub state: State,
    classes: Vec<usize>,
    past: BTreeMap<i64, Vec<i32>>,
}

impl Object {
    pub fn new(layout: &Layout) -> Self {
        let classes = layout.lane_fields.iter().flat_map(|field| {
            let class =
                [Source::Position, Source::Rotation].iter().position(|it| *it == field.source);
            vec![class.unwrap_or(2); field.lanes.into()]
        });
        let state = State { values: vec![None; layout.values.len()], ..State::default() };
        Self { state, classes: classes.collect(), past: BTreeMap::new() }
    }

    /// A state in a reliable message.
    pub fn read_alone(&mut self, tick: u32, bytes: &[u8]) {
        let mut bits = Bits(bytes, 0);
        self.read(tick.into(), (0, 0), [3; 3], &mut bits);
        bits.finish();
    }

    pub fn take_keyframe(&mut self, keyframe: &Keyframe) {
        let tick = keyframe.tick.into();
        if let Some((lanes, resting)) = keyframe.lanes.clone() {
            self.past.insert(tick, lanes.clone());
            if tick >= self.state.tick {
                (self.state.tick, self.state.resting, self.state.lanes) = (tick, resting, lanes);
            }
        }
        self.state.teleported = self.state.teleported.max(keyframe.teleport.map(i64::from));
        for (index, bytes) in &keyframe.values {
            self.state.values[*index as usize] = Some(bytes.clone());
        }
    }

    fn at(&self, tick: i64) -> Vec<i32> {
        self.past.range(..=tick).next_back().unwrap().1.clone()
    }

    fn read(&mut self, tick: i64, baseline: (i64, i64), orders: [i64; 3], bits: &mut Bits) {
        let (has_lanes, resting, has_extras) = match bits.flag() {
            true => (true, false, false),
            false if bits.flag() => (true, bits.flag(), bits.flag()),
            false => (false, true, bits.flag()),
        };
        let lanes =
            if has_lanes { self.read_lanes(tick, baseline, orders, bits) } else { self.at(tick) };
        self.past.insert(tick, lanes.clone());
        if tick >= self.state.tick {
            (self.state.tick, self.state.resting, self.state.lanes) = (tick, resting, lanes);
        }
        if has_extras {
            let teleported = bits.flag().then(|| tick - bits.number(1));
            self.state.teleported = self.state.teleported.max(teleported);
            for value in &mut self.state.values {
                *value = bits.flag().then(|| bits.bytes()).or(value.take());
            }
        }
    }

    fn read_lanes(
        &self,
        tick: i64,
        (age, gap): (i64, i64),
        orders: [i64; 3],
        bits: &mut Bits,
    ) -> Vec<i32> {
        let at = |back| if age == 0 { vec![0; self.classes.len()] } else { self.at(tick - back) };
        let (reach, spread) = match (age, gap) {
            (0, _) => (0, 8),
            (_, 0) => (0, age.ilog2() + 3),
            _ => (256 * age / gap, ((age * (age + gap)).ilog2() - 1) * 7 / 8),
        };
        let lane = |((near, far), &class): ((i32, i32), &usize)| {
            let order = (orders[class] as u32 + spread).min(24);
            let error = match near == far {
                true if bits.flag() => bits.number(order) + 1,
                true => 0,
                false => bits.number(order),
            };
            let ahead = (i64::from(near.wrapping_sub(far)) * reach + 128) >> 8;
            (i64::from(near) + ahead + unzigzag(error)) as i32
        };
        at(age).into_iter().zip(at(age + gap)).zip(&self.classes).map(lane).collect()
    }
}

/// Applies a snapshot to the objects by slot, and returns its header in words.
pub fn read_snapshot(bytes: &[u8], objects: &mut BTreeMap<u32, Object>) -> String {
    let mut bits = Bits(bytes, 0);
    let (packet, tick, controls, dependent) =
        (bits.bits(16), bits.bits(32), bits.optional(16), bits.flag());
    let feedback = bits.optional(16).map(|step| (step, bits.flag(), bits.optional(16)));
    let (orders, stride) = ([(); 3].map(|()| bits.bits(4)), bits.bits(3) as u32);
    let (mut slot, mut baseline) = (0, (1, 1));
    loop {
        match bits.number(stride) {
            1 => baseline = (bits.number(1), bits.number(1)),
            2 => break,
            code => {
                slot += (code - 2).max(0) as u32;
                objects.get_mut(&slot).unwrap().read(tick, baseline, orders, &mut bits);
                slot += 1;
            }
        }
    }
    bits.finish();
    format!("snapshot {:?}", (packet, tick, controls, dependent, feedback, orders, stride))
}

/// A reply and each of its inputs, in words.
pub fn read_reply(bytes: &[u8]) -> Vec<String> {
    let mut bits = Bits(bytes, 0);
    let head = (bits.bits(16), bits.bits(4), bits.number(8), bits.bits(16));
    let runs: Vec<_> = (0..bits.number(1)).map(|_| bits.number(2)).collect();
    let mut lines = vec![format!("reply {head:?} {runs:?}")];
    let (mut tick, mut age, mut packet, mut input) = (0, 0, 0, Vec::new());
    while bits.flag() {
        (tick, age, packet) = match lines.len() {
            1 => (bits.bits(32), bits.signed(12), bits.bits(16)),
            _ => (tick - 1 - bits.number(0), age + bits.signed(4), packet - bits.signed(1)),
        };
        let (missing, press) = (bits.optional(8).unwrap_or(0) as u8, bits.flag());
        if !bits.flag() {
            input = bits.bytes();
        } else if !bits.flag() {
            input
                .iter_mut()
                .for_each(|byte| *byte = bits.optional(8).map_or(*byte, |new| new as u8));
        }
        let time = tick as f64 - age as f64 / 256.0;
        let view = format!("View {{ time: {time:?}, packet: {packet}, missing: {missing} }}");
        lines.push(format!(
            "input {tick} Frame {{ bytes: {input:?}, press: {press}, view: {view} }}"
        ));
    }
    bits.finish();
    lines
}

//! Reads the bit-packed messages of protocol 4, as docs/protocol.md has them.
//!
//! A server may choose its bits as it likes, so what it writes cannot be compared with a recording.
//! This reader stands in for the released one: it shares no code with the core, and never changes.

mod guesses;

use std::collections::BTreeMap;

use tandem_core::state::{Coding, Layout, Source};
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

    fn zeros(&mut self, most: u32) -> u32 {
        (0..most).take_while(|_| !self.flag()).count() as u32
    }

    fn residual(&mut self, order: u32) -> i64 {
        match self.zeros(3) {
            3 => (3 << order) + self.number(order),
            steps => (i64::from(steps) << order) + self.bits(order),
        }
    }

    /// Bytes as they differ from others.
    fn changes(&mut self, like: &[u8]) -> Vec<u8> {
        if !self.flag() {
            return self.bytes();
        }
        let (mut bytes, mut at) = (like.to_vec(), 0);
        while self.flag() {
            at += self.number(3) as usize;
            for _ in 0..=self.number(1) {
                bytes[at] = self.bits(8) as u8;
                at += 1;
            }
        }
        bytes
    }

    fn signed(&mut self, order: u32) -> i64 {
        unzigzag(self.number(order))
    }

    fn uint(&mut self) -> i64 {
        self.bits(7) + if self.flag() { self.uint() << 7 } else { 0 }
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

fn widen(low: i64, near: i64) -> i64 {
    near + i64::from((low - near) as i16)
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
    /// The class, the number of lanes, and whether it is a quaternion.
    fields: Vec<(usize, usize, bool)>,
    past: BTreeMap<i64, Vec<i32>>,
    bases: BTreeMap<u32, Vec<u8>>,
}

impl Object {
    pub fn new(layout: &Layout) -> Self {
        let fields = layout.lane_fields.iter().map(|field| {
            let class =
                [Source::Position, Source::Rotation].iter().position(|it| *it == field.source);
            (class.unwrap_or(2), field.lanes.into(), field.coding == Coding::Quaternion)
        });
        let state = State { values: vec![None; layout.values.len()], ..State::default() };
        Self { state, fields: fields.collect(), past: BTreeMap::new(), bases: BTreeMap::new() }
    }

    /// A state in a reliable message.
    pub fn read_alone(&mut self, tick: u32, bytes: &[u8]) {
        let mut bits = Bits(bytes, 0);
        self.read(tick.into(), [0; 3], [3; 3], &mut bits);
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

    /// The value that a patch makes.
    pub fn patch(&mut self, index: u32, patch: &[u8]) -> Vec<u8> {
        let base = self.bases.entry(index).or_default();
        let (mut bits, mut value, mut place) = (Bits(patch, 0), Vec::new(), 0);
        while bits.1 < 8 * patch.len() {
            let count = bits.uint();
            value.extend((0..count).map(|_| bits.bits(8) as u8));
            let start = place + count + unzigzag(bits.uint());
            place = start + bits.uint();
            value.extend((start..place).map(|at| base[at as usize]));
        }
        base.clone_from(&value);
        value
    }

    fn at(&self, tick: i64) -> Vec<i32> {
        self.past.range(..=tick).next_back().unwrap().1.clone()
    }

    fn read(&mut self, tick: i64, [age, gap, anchor]: [i64; 3], orders: [i64; 3], bits: &mut Bits) {
        let (has_extras, flags) = match bits.zeros(3) {
            0 => (false, Some([false, true, false])),
            1 => (false, Some([false; 3])),
            2 => (bits.flag(), bits.flag().then(|| [(); 3].map(|()| bits.flag()))),
            _ => panic!("no head starts so"),
        };
        let [resting, anchored, wakes] = flags.unwrap_or([true, false, false]);
        let times = [age, gap, if anchored { anchor - age } else { 0 }];
        let lanes = match flags {
            Some(_) => self.read_lanes(tick, times, wakes, orders, bits),
            None => self.at(tick),
        };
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
        times @ [age, gap, span]: [i64; 3],
        wakes: bool,
        orders: [i64; 3],
        bits: &mut Bits,
    ) -> Vec<i32> {
        let at = |back| if age == 0 { vec![0; 99] } else { self.at(tick - back) };
        let states = [age, age + gap, age + gap.max(span)].map(at);
        let spread = match (age, gap) {
            (0, _) => 8,
            (_, 0) => age.ilog2() + 3,
            _ => ((age * (age + gap)).ilog2() - 1) * 7 / 8,
        };
        let mut all = Vec::new();
        for &(class, count, is_quaternion) in &self.fields {
            let mut past = states.each_ref().map(|it| it[all.len()..][..count].to_vec());
            let mut wakes = wakes;
            if is_quaternion {
                let is_alike = |first| past.iter().all(|state| state[0] == first);
                let is_coded = wakes || !is_alike(past[0][0]);
                let first = past[0][0] + if is_coded { bits.signed(0) as i32 } else { 0 };
                wakes |= !is_alike(first);
                past = past.map(|state| guesses::recast(&state, first));
                all.push(first);
            }
            let [near, far, old] = &past;
            let is_coded =
                |&lane: &usize| wakes || near[lane] != far[lane] || near[lane] != old[lane];
            let (mut lanes, coded): (_, Vec<_>) =
                (near.clone(), (0..near.len()).filter(is_coded).collect());
            let small = guesses::steady(&past, times, is_quaternion).filter(|_| !coded.is_empty());
            let small = small.and_then(|guess| {
                let is_exact = bits.flag();
                let mut error = || if !is_exact && bits.flag() { 1 - 2 * bits.bits(1) } else { 0 };
                let errors: Vec<_> = coded.iter().map(|_| error()).collect();
                (is_exact || errors.iter().any(|&error| error != 0)).then_some((guess, errors))
            });
            let (guess, errors) = small.unwrap_or_else(|| {
                let order = (orders[class] as u32 + spread).min(24);
                let error = |&lane: &usize| match near[lane] == far[lane] {
                    true if bits.flag() => bits.number(order) + 1,
                    true => 0,
                    false => bits.residual(order),
                };
                (
                    guesses::recent(&past, times, is_quaternion),
                    coded.iter().map(error).map(unzigzag).collect(),
                )
            });
            for (&lane, error) in coded.iter().zip(errors) {
                lanes[lane] = (guess[lane] + error) as i32;
            }
            all.extend(lanes);
        }
        all
    }
}

/// What one client and its server remember.
#[derive(Default)]
pub struct Peers {
    pub objects: BTreeMap<u32, Object>,
    pub tick: i64,
    /// The tick, age and bytes of the first input of each reply, by its step.
    inputs: BTreeMap<i64, (i64, i64, Vec<u8>)>,
}

impl Peers {
    /// Applies a snapshot to the objects, and returns its header in words.
    pub fn read_snapshot(&mut self, bytes: &[u8]) -> String {
        let mut bits = Bits(bytes, 0);
        let packet = bits.bits(16);
        let tick = if bits.flag() { widen(bits.bits(16), self.tick) } else { bits.bits(32) };
        self.tick = self.tick.max(tick);
        let (controls, dependent) = (bits.optional(16), bits.flag());
        let feedback = (bits.optional(16))
            .map(|step| (step, bits.flag(), (step + bits.signed(1)) as u16, bits.flag()));
        let updates =
            bits.flag().then(|| ([(); 3].map(|()| bits.bits(4)), bits.number(4), bits.bits(3)));
        let (mut slot, mut age, mut gap) = (0, 1, 1);
        while let Some((orders, anchor, stride)) = updates {
            let start = bits.1;
            let code = match stride {
                0 if bits.zeros(3) == 3 => bits.number(0) + 1,
                0 => {
                    bits.1 = start;
                    0
                }
                _ => bits.number(stride as u32 - 1),
            };
            match code {
                1 => (age, gap) = (bits.number(1), bits.number(1)),
                2 => break,
                code => {
                    slot += (code - 2).max(0) as u32;
                    let object = self.objects.get_mut(&slot).unwrap();
                    object.read(tick, [age, gap, anchor], orders, &mut bits);
                    slot += 1;
                }
            }
        }
        bits.finish();
        format!("snapshot {:?}", (packet, tick, controls, dependent, feedback, updates))
    }

    /// A reply and each of its inputs, in words.
    pub fn read_reply(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut bits = Bits(bytes, 0);
        let head @ (step, _, _, newest) =
            (bits.bits(16), bits.bits(4), bits.flag().then(|| bits.number(8)), bits.bits(16));
        let runs: Vec<_> = (0..bits.number(1)).map(|_| bits.number(2)).collect();
        let mut lines = vec![format!("reply {head:?} {runs:?}")];
        let (mut tick, mut age, mut packet, mut input) = (0, 0, newest, Vec::new());
        while bits.flag() {
            let is_first = lines.len() == 1;
            if !is_first {
                (tick, age) = (tick - 1 - bits.number(0), age + bits.signed(4));
            } else if let Some(back) = bits.optional(5) {
                (tick, age, input) = self.inputs[&(step - 1 - back)].clone();
                (tick, age) = (tick + back + 1 + bits.signed(0), age + bits.signed(4));
            } else {
                (tick, age) = (bits.bits(32), bits.signed(12));
            }
            packet -= bits.signed(1);
            let claim = if is_first { bits.optional(16) } else { None };
            let (missing, press) = (bits.optional(8).unwrap_or(0) as u8, bits.flag());
            let is_idle = !press && bits.flag();
            input = bits.changes(&input);
            if is_first {
                self.inputs.insert(step, (tick, age, input.clone()));
            }
            let time = tick as f64 - age as f64 / 256.0;
            let view = format!("View {{ time: {time:?}, packet: {packet}, missing: {missing} }}");
            lines.push(format!(
                "input {tick} Frame {{ bytes: {input:?}, press: {press}, view: {view}, \
                 is_idle: {is_idle}, claim: {claim:?} }}"
            ));
        }
        bits.finish();
        lines
    }
}

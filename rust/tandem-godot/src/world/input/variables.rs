//! The exported variables of an input script, and how each is packed.

use godot::classes::Script;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use tandem_core::state::Range;
use tandem_core::wire::{BitReader, BitWriter};

use crate::value::{self, Numbers};
use crate::world::InputSettings;
use crate::world::state::property::{parse_range, script_variables, strings};

pub struct Variable {
    pub name: StringName,
    /// What it is when there is no input, and what a press falls back to.
    pub rest: Variant,
    pub is_event: bool,
    range: Option<Range>,
    /// Packing would change its value at rest, and so make a press of it. A flag stands for that.
    flags_rest: bool,
}

impl Variable {
    fn new(name: StringName, rest: Variant, is_event: bool, range: Option<Range>) -> Self {
        let (plain, mut out) =
            (Self { name, rest, is_event, range, flags_rest: false }, BitWriter::default());
        plain.pack(&plain.rest, &mut out);
        let unpacked = plain.unpack(&mut BitReader::new(&out.to_bytes()));
        Self { flags_rest: is_event && unpacked != plain.rest, ..plain }
    }

    pub fn pack(&self, value: &Variant, out: &mut BitWriter) {
        let value = if value.get_type() == self.rest.get_type() { value } else { &self.rest };
        if self.flags_rest && !out.flag(*value != self.rest) {
            return;
        }
        match (Numbers::of(value), self.range) {
            _ if value.get_type() == VariantType::BOOL => _ = out.flag(value.booleanize()),
            (Some(numbers), Some(range)) => numbers
                .as_slice()
                .iter()
                .for_each(|&number| out.bits(range.quantize(number).into(), range.bits.into())),
            (Some(numbers), None) if !numbers.is_integer() => numbers
                .as_slice()
                .iter()
                .for_each(|&number| out.bits((number as f32).to_bits().into(), 32)),
            _ => {
                let mut bytes = Vec::new();
                out.bytes(if value::encode(value, &mut bytes).is_ok() { &bytes } else { &[] });
            }
        }
    }

    /// Whatever the bits are, the value has the right type, is in range and is finite.
    pub fn unpack(&self, reader: &mut BitReader) -> Variant {
        if self.flags_rest && !reader.flag().unwrap_or(false) {
            return self.fresh_rest();
        }
        let value = match (Numbers::of(&self.rest), self.range) {
            _ if self.rest.get_type() == VariantType::BOOL => {
                reader.flag().ok().map(|flag| flag.to_variant())
            }
            (Some(like), range) if range.is_some() || !like.is_integer() => {
                let number = |reader: &mut BitReader| match range {
                    Some(range) => Some(range.restore(reader.bits(range.bits.into()).ok()? as u32)),
                    None => Some(f32::from_bits(reader.bits(32).ok()? as u32).into()),
                };
                let numbers = like.map(|_, _| number(reader).unwrap_or(f64::NAN));
                numbers
                    .as_slice()
                    .iter()
                    .all(|number| number.is_finite())
                    .then(|| numbers.to_variant())
            }
            _ => {
                let mut bytes = Vec::new();
                reader.bytes(&mut bytes).ok().and_then(|()| value::decode_finite(&bytes))
            }
        };
        value
            .filter(|value| value.get_type() == self.rest.get_type())
            .unwrap_or_else(|| self.fresh_rest())
    }

    /// All that two peers must agree on for its bits to mean the same.
    pub fn shape(&self) -> String {
        let range = self.range.map(|range| (range.min, range.max, range.bits));
        format!("{} {} {} {range:?};", self.name, self.rest.get_type().ord(), self.flags_rest)
    }

    /// A script may change an array in place, so each gets its own.
    pub fn fresh_rest(&self) -> Variant {
        match self.rest.get_type() {
            VariantType::ARRAY | VariantType::DICTIONARY => {
                self.rest.call("duplicate", &[true.to_variant()])
            }
            kind if kind.ord() >= VariantType::PACKED_BYTE_ARRAY.ord() => {
                self.rest.call("duplicate", &[])
            }
            _ => self.rest.clone(),
        }
    }
}

/// `blank` is an instance that still has the script's initial values.
pub fn variables_of(
    settings: InputSettings,
    script: Option<Gd<Script>>,
    blank: &Gd<Node>,
) -> (Vec<Variable>, Vec<String>) {
    let (events, quantize) = (strings(&settings.events), settings.quantize);
    let (mut variables, mut problems) = (Vec::new(), Vec::new());
    // One C# script lists them in different orders in the editor and in an export.
    let mut names: Vec<_> =
        script_variables(script, PropertyUsageFlags::STORAGE).into_iter().collect();
    names.sort_unstable();
    for name in names {
        let rest = blank.get(&name);
        if rest.is_nil() || value::encode(&rest, &mut Vec::new()).is_err() {
            problems.push(format!("the exported variable \"{name}\" cannot be sent as input. Give it a plain type, or use @onready in place of @export."));
            continue;
        }
        let range = quantize.get(name.as_str()).map(|entry| {
            Numbers::of(&rest)
                .ok_or("only numbers and vectors can be quantised")
                .and(parse_range(&entry))
        });
        if let Some(Err(why)) = range {
            problems.push(format!("the quantize entry for \"{name}\" is ignored: {why}."));
        }
        let range = range.and_then(Result::ok);
        variables.push(Variable::new((&name).into(), rest, events.contains(&name), range));
    }
    for name in
        events.into_iter().chain(quantize.keys_array().iter_shared().map(|key| key.to_string()))
    {
        if !variables.iter().any(|variable| variable.name == name.as_str()) {
            problems.push(format!("events or quantize names \"{name}\", which is not an exported variable of its script."));
        }
    }
    (variables, problems)
}

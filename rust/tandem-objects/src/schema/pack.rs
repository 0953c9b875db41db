//! Values to bytes: little-endian, without padding, with lengths counted in bytes.

use super::number::Ranges;
use super::types::{Kind, Parameter, Simple};
use super::unpack::Reader;
use super::{MAX_FIELD_BYTES, Value, ValueError};

type Packing = Result<(), ValueError>;

pub(super) fn members(parameters: &[Parameter], values: &[Value], out: &mut Vec<u8>) -> Packing {
    if parameters.len() != values.len() {
        let (wanted, got) = (parameters.len(), values.len());
        return Err(ValueError::new(format!("expected {wanted} value(s), got {got}")));
    }
    for (index, (parameter, value)) in parameters.iter().zip(values).enumerate() {
        one(parameter, value, out).map_err(|error| error.within(&parameter.name, index))?;
    }
    Ok(())
}

pub(super) fn one(parameter: &Parameter, value: &Value, out: &mut Vec<u8>) -> Packing {
    let prefix = |bytes| if parameter.shape.size.is_some() { 0 } else { bytes };
    match (&parameter.shape.kind, value) {
        (_, Value::Packed(bytes)) => {
            Reader::<false>::all(std::slice::from_ref(parameter), bytes)?;
            out.extend(bytes);
        }
        (Kind::Simple { written, layout: Simple::Number, .. }, _) => written.pack(value, out)?,
        (Kind::Simple { written, layout: Simple::Bytes { prefix: bytes, .. }, .. }, _) => {
            let content = bytes_of(value)?;
            written.ranges.check_length(content.len(), "bytes")?;
            with_length(prefix(*bytes), out, |out| {
                out.extend(content.iter());
                Ok(())
            })?;
        }
        (Kind::Simple { layout: Simple::LegacyArray(element), .. }, _) => {
            array(element, &Ranges::default(), 2, value, out)?;
        }
        (Kind::Array { element, counts }, _) => array(element, counts, prefix(2), value, out)?,
        (Kind::Struct(class), Value::List(values)) => members(&class.members, values, out)?,
        (Kind::Tuple(parameters), Value::List(values)) => members(parameters, values, out)?,
        (Kind::Switch(switch), Value::List(values)) if !values.is_empty() => {
            let start = out.len();
            one(&switch.key, &values[0], out).map_err(|error| error.within(&switch.key.name, 0))?;
            let case = switch.case(&out[start..]).ok_or_else(no_case)?;
            members(case, &values[1..], out)?;
        }
        (Kind::Switch(_), _) => return Err(value.mismatch("an array that starts with the key")),
        _ => return Err(value.mismatch("an array of the struct's members")),
    }
    within_bounds(out.len())
}

pub(super) fn no_case() -> ValueError {
    ValueError::new("the switch has no case for this key")
}

pub(super) fn within_bounds(bytes: usize) -> Packing {
    if bytes > MAX_FIELD_BYTES {
        return Err(ValueError::new(format!("a field holds at most {MAX_FIELD_BYTES} bytes")));
    }
    Ok(())
}

fn bytes_of(value: &Value) -> Result<std::borrow::Cow<'_, [u8]>, ValueError> {
    let byte = |item: &Value| match item {
        Value::Int(number) => u8::try_from(*number).ok(),
        _ => None,
    };
    match value {
        Value::Text(text) => Some(text.as_bytes().into()),
        Value::Bytes(bytes) => Some(bytes.into()),
        Value::List(items) => items.iter().map(byte).collect(),
        _ => None,
    }
    .ok_or_else(|| value.mismatch("a string or bytes"))
}

fn array(
    element: &Parameter,
    counts: &Ranges,
    prefix: usize,
    value: &Value,
    out: &mut Vec<u8>,
) -> Packing {
    with_length(prefix, out, |out| match (value, element.as_byte()) {
        (Value::List(items), _) => {
            counts.check_length(items.len(), "elements")?;
            items.iter().enumerate().try_for_each(|(index, item)| {
                one(element, item, out).map_err(|error| error.within("", index))
            })
        }
        (Value::Text(_) | Value::Bytes(_), Some(number)) => {
            let content = bytes_of(value)?;
            counts.check_length(content.len(), "elements")?;
            content.chunks(1).try_for_each(|byte| number.unpack(byte).map(drop))?;
            out.extend(content.iter());
            Ok(())
        }
        _ => Err(value.mismatch("an array")),
    })
}

fn with_length(
    prefix: usize,
    out: &mut Vec<u8>,
    body: impl FnOnce(&mut Vec<u8>) -> Packing,
) -> Packing {
    let start = out.len() + prefix;
    out.resize(start, 0);
    body(out)?;
    let length = out.len() - start;
    if prefix == 2 && length > usize::from(u16::MAX) {
        return Err(ValueError::new(format!("{length} bytes are more than the 65535 that fit")));
    }
    out[start - prefix..start].copy_from_slice(&length.to_le_bytes()[..prefix]);
    Ok(())
}

/// What the schema says, or else the least that each type allows.
pub(super) fn defaults(parameters: &[Parameter], out: &mut Vec<u8>) -> Packing {
    parameters.iter().try_for_each(|parameter| default(parameter, out))
}

fn default(parameter: &Parameter, out: &mut Vec<u8>) -> Packing {
    let prefix = |bytes| if parameter.shape.size.is_some() { 0 } else { bytes };
    match (&parameter.default, &parameter.shape.kind) {
        (Some(bytes), _) => out.extend(bytes.iter()),
        (_, Kind::Simple { written, layout: Simple::Number, .. }) => written.pack_default(out),
        (_, Kind::Simple { written, layout: Simple::Bytes { prefix: bytes, .. }, .. }) => {
            let length = written.ranges.first() as usize;
            within_bounds(length)?;
            with_length(prefix(*bytes), out, |out| {
                out.resize(out.len() + length, 0);
                Ok(())
            })?;
        }
        (_, Kind::Simple { .. }) => out.extend([0, 0]),
        (_, Kind::Array { element, counts }) => with_length(prefix(2), out, |out| {
            (0..counts.first() as usize).try_for_each(|_| default(element, out))
        })?,
        (_, Kind::Struct(class)) => defaults(&class.members, out)?,
        (_, Kind::Tuple(parameters)) => defaults(parameters, out)?,
        (_, Kind::Switch(switch)) => match switch.cases.first() {
            Some((key, case)) => {
                out.extend(key);
                defaults(case, out)?;
            }
            None => {
                default(&switch.key, out)?;
                defaults(switch.default.as_ref().ok_or_else(no_case)?, out)?;
            }
        },
    }
    within_bounds(out.len())
}

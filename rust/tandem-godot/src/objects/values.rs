//! Variants to a schema's values and back.

use godot::prelude::*;
use tandem_objects::schema::{Field, MAX_FIELD_BYTES, Value};

use super::{Outcome, invalid};

/// Deeper than any schema, so that only an array that holds itself gets here.
const MAX_DEPTH: usize = 40;

pub fn pack(field: &Field, args: &AnyArray) -> Outcome<Vec<u8>> {
    let values = to_values(args).map_err(|cause| invalid(format!("{}: {cause}", field.name)))?;
    Ok(field.pack(&values)?)
}

pub fn to_values(args: &AnyArray) -> Result<Vec<Value>, String> {
    items(args, 0, &mut (2 * MAX_FIELD_BYTES))
}

fn items(array: &AnyArray, depth: usize, room: &mut usize) -> Result<Vec<Value>, String> {
    if array.len() > *room || depth >= MAX_DEPTH {
        return Err("the arguments are too large or too deep".into());
    }
    *room -= array.len();
    array.iter_shared().map(|item| to_value(&item, depth + 1, room)).collect()
}

fn to_value(variant: &Variant, depth: usize, room: &mut usize) -> Result<Value, String> {
    use VariantType as Type;
    let floats =
        |parts: &[f32]| Value::List(parts.iter().map(|&part| Value::Float(part.into())).collect());
    let integers =
        |parts: &[i32]| Value::List(parts.iter().map(|&part| Value::Int(part.into())).collect());
    Ok(match variant.get_type() {
        Type::BOOL => Value::Int(variant.to::<bool>().into()),
        Type::INT => Value::Int(variant.to::<i64>().into()),
        Type::FLOAT => Value::Float(variant.to()),
        Type::STRING | Type::STRING_NAME => Value::Text(variant.stringify().to_string()),
        Type::PACKED_BYTE_ARRAY => Value::Bytes(variant.to::<PackedByteArray>().to_vec()),
        Type::VECTOR2 => floats(&variant.to::<Vector2>().to_array()),
        Type::VECTOR3 => floats(&variant.to::<Vector3>().to_array()),
        Type::VECTOR2I => integers(&variant.to::<Vector2i>().to_array()),
        Type::VECTOR3I => integers(&variant.to::<Vector3i>().to_array()),
        Type::ARRAY => Value::List(items(&variant.to(), depth, room)?),
        other => {
            // The packed arrays.
            let array = godot::global::type_convert(variant, Type::ARRAY.ord().into());
            if other.ord() < Type::PACKED_BYTE_ARRAY.ord() {
                return Err(format!(
                    "a value of type {} cannot be sent",
                    godot::global::type_string(other.ord().into())
                ));
            }
            Value::List(items(&array.to(), depth, room)?)
        }
    })
}

pub fn to_array(values: &[Value]) -> VarArray {
    values.iter().map(to_variant).collect()
}

fn to_variant(value: &Value) -> Variant {
    match value {
        Value::Int(number) => (*number as i64).to_variant(),
        Value::Float(number) => number.to_variant(),
        Value::Text(content) => text(content).to_variant(),
        Value::Bytes(bytes) | Value::Packed(bytes) => {
            PackedByteArray::from(&bytes[..]).to_variant()
        }
        Value::List(items) => to_array(items).to_variant(),
    }
}

/// Godot's strings cannot hold a NUL. At the end it is padding, and elsewhere it is replaced.
pub fn text(content: &str) -> GString {
    let characters = content.trim_end_matches('\0').chars();
    let characters: Vec<char> =
        characters.map(|c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c }).collect();
    GString::from(&characters[..])
}

//! Variants to bytes.

use godot::meta::inspect::ElementType;
use godot::prelude::*;
use tandem_core::limits::{VALUE_BYTES, VALUE_DEPTH};
use tandem_core::wire::value::{Leaf, NIL, Type, write_array, write_dictionary, write_leaf};

use super::plain::{Plain, match_plain};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("it holds a value of type {}, which cannot be sent; send an id or a path instead", .0.godot_type_name())]
    Unsendable(VariantType),
    #[error("it is nested more than {VALUE_DEPTH} deep, or holds itself")]
    TooDeep,
    #[error("it is larger than {VALUE_BYTES} bytes")]
    TooLarge,
}

/// Replaces the contents of `out`.
#[inline]
pub fn encode(value: &Variant, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    encode_with_objects(value, false, out)
}

/// With `objects`, these are sent whole in Godot's own format.
pub fn encode_with_objects(
    value: &Variant,
    objects: bool,
    out: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    out.clear();
    write(value, objects, 0, out)
}

/// A container that is typed by a class arrives untyped.
fn element_type(element: ElementType) -> Type {
    if let ElementType::Builtin(kind) = element { kind.ord() as Type } else { NIL }
}

/// Asked before anything is copied, too: an array can hold one long string a great many times.
fn fits(bytes: usize) -> Result<(), EncodeError> {
    if bytes > VALUE_BYTES { Err(EncodeError::TooLarge) } else { Ok(()) }
}

fn write(
    value: &Variant,
    objects: bool,
    depth: usize,
    out: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    let kind = value.get_type();
    let number = kind.ord() as Type;
    match kind {
        VariantType::NIL => write_leaf(&Leaf::Nil, out),
        VariantType::BOOL => write_leaf(&Leaf::Bool(value.booleanize()), out),
        VariantType::INT => write_leaf(&Leaf::Int(value.to()), out),
        VariantType::FLOAT => write_leaf(&Leaf::Float(value.to()), out),
        VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH => {
            let text = value.stringify();
            fits(text.len())?;
            write_leaf(&Leaf::Text(number, &text.to_string()), out);
        }
        VariantType::PACKED_STRING_ARRAY => {
            let texts: PackedStringArray = value.to();
            fits(texts.as_slice().iter().map(|text| 1 + text.len()).sum())?;
            let texts: Vec<_> = texts.as_slice().iter().map(GString::to_string).collect();
            write_leaf(&Leaf::Texts(texts.iter().map(String::as_str).collect()), out);
        }
        VariantType::ARRAY | VariantType::DICTIONARY if depth == VALUE_DEPTH => {
            return Err(EncodeError::TooDeep);
        }
        VariantType::ARRAY => {
            let array: AnyArray = value.to();
            write_array(element_type(array.element_type()), array.len(), out);
            array.iter_shared().try_for_each(|element| write(&element, objects, depth + 1, out))?;
        }
        VariantType::DICTIONARY => {
            let dictionary: AnyDictionary = value.to();
            let kinds = [dictionary.key_element_type(), dictionary.value_element_type()];
            write_dictionary(kinds.map(element_type), dictionary.len(), out);
            let (keys, values) = (dictionary.keys_array(), dictionary.values_array());
            for (key, element) in keys.iter_shared().zip(values.iter_shared()) {
                write(&key, objects, depth + 1, out)?;
                write(&element, objects, depth + 1, out)?;
            }
        }
        VariantType::OBJECT if objects => {
            let bytes = godot::global::var_to_bytes_with_objects(value);
            write_leaf(&Leaf::Object(bytes.as_slice()), out);
        }
        _ => match_plain!(
            kind,
            T,
            write_leaf(&Leaf::Plain(number, T::bytes_of(&[value.to()])), out),
            {
                let elements: PackedArray<T> = value.to();
                let bytes = T::bytes_of(elements.as_slice());
                fits(bytes.len())?;
                write_leaf(&Leaf::Packed(number, bytes), out);
            },
            return Err(EncodeError::Unsendable(kind))
        ),
    }
    fits(out.len())
}

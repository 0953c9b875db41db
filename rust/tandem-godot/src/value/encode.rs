//! Variants to bytes.

use godot::meta::inspect::ElementType;
use godot::prelude::*;
use tandem_core::limits::{VALUE_BYTES, VALUE_DEPTH};

use super::{EncodeError, Plain, SHORT_FLOAT, TRUE, match_plain};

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
    Encoder { out, objects }.value(value, 0)
}

struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    objects: bool,
}

impl Encoder<'_> {
    fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.out.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.out.push(value as u8);
    }

    fn plain<T: Plain>(&mut self, values: &[T]) {
        // SAFETY: a plain type has no padding, so all these bytes are initialised.
        self.out.extend_from_slice(unsafe {
            std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values))
        });
    }

    fn list<T: Plain>(&mut self, values: &[T]) {
        self.number(values.len() as u64);
        self.plain(values);
    }

    fn text(&mut self, text: &GString) {
        self.list(text.to_string().as_bytes());
    }

    /// A container that is typed by a class arrives untyped.
    fn element_type(&mut self, element: ElementType) {
        self.out.push(if let ElementType::Builtin(kind) = element { kind.ord() as u8 } else { 0 });
    }

    fn value(&mut self, value: &Variant, depth: usize) -> Result<(), EncodeError> {
        let (kind, tag) = (value.get_type(), self.out.len());
        self.out.push(kind.ord() as u8);
        match kind {
            VariantType::NIL => {}
            VariantType::BOOL if value.booleanize() => self.out[tag] = TRUE,
            VariantType::BOOL => {}
            VariantType::INT => {
                let value: i64 = value.to();
                self.number(((value << 1) ^ (value >> 63)) as u64);
            }
            VariantType::FLOAT => match value.to::<f64>() {
                long if f64::from(long as f32) == long => {
                    self.out[tag] = SHORT_FLOAT;
                    self.plain(&[long as f32]);
                }
                long => self.plain(&[long]),
            },
            VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH => {
                self.text(&value.stringify())
            }
            VariantType::PACKED_STRING_ARRAY => {
                let texts: PackedStringArray = value.to();
                self.number(texts.len() as u64);
                texts.as_slice().iter().for_each(|text| self.text(text));
            }
            VariantType::ARRAY | VariantType::DICTIONARY if depth == VALUE_DEPTH => {
                return Err(EncodeError::TooDeep);
            }
            VariantType::ARRAY => {
                let array: AnyArray = value.to();
                self.element_type(array.element_type());
                self.number(array.len() as u64);
                array.iter_shared().try_for_each(|element| self.value(&element, depth + 1))?;
            }
            VariantType::DICTIONARY => {
                let dictionary: AnyDictionary = value.to();
                self.element_type(dictionary.key_element_type());
                self.element_type(dictionary.value_element_type());
                self.number(dictionary.len() as u64);
                for (key, element) in dictionary
                    .keys_array()
                    .iter_shared()
                    .zip(dictionary.values_array().iter_shared())
                {
                    self.value(&key, depth + 1)?;
                    self.value(&element, depth + 1)?;
                }
            }
            VariantType::OBJECT if self.objects => {
                self.list(godot::global::var_to_bytes_with_objects(value).as_slice())
            }
            _ => match_plain!(
                kind,
                T,
                self.plain(&[value.to::<T>()]),
                self.list(value.to::<PackedArray<T>>().as_slice()),
                return Err(EncodeError::Unsendable(kind))
            ),
        }
        if self.out.len() > VALUE_BYTES { Err(EncodeError::TooLarge) } else { Ok(()) }
    }
}

//! Bytes to Variants. Malformed bytes give `None` and make the engine log nothing.

use godot::prelude::*;
use godot::sys::{self, GodotFfi};
use tandem_core::limits::{VALUE_BYTES, VALUE_DEPTH};

use super::{Plain, SHORT_FLOAT, TRUE, match_plain};

pub fn decode(bytes: &[u8]) -> Option<Variant> {
    decode_with_objects(bytes, false)
}

/// Also refuses NaN and infinity, at any depth.
pub fn decode_finite(bytes: &[u8]) -> Option<Variant> {
    Decoder { rest: bytes, objects: false, finite: true }.whole()
}

pub fn decode_with_objects(bytes: &[u8], objects: bool) -> Option<Variant> {
    Decoder { rest: bytes, objects, finite: false }.whole()
}

struct Decoder<'a> {
    rest: &'a [u8],
    objects: bool,
    finite: bool,
}

impl<'a> Decoder<'a> {
    fn whole(mut self) -> Option<Variant> {
        (self.rest.len() <= VALUE_BYTES).then(|| self.value(0))?.filter(|_| self.rest.is_empty())
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// Every element takes a byte at least, which bounds what a count can make us allocate.
    fn count(&mut self) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|&count| count <= self.rest.len())
    }

    fn plain<T: Plain>(&mut self) -> Option<T> {
        let bytes = self.rest.split_off(..size_of::<T>())?;
        let acceptable = match T::FLOAT_BYTES {
            4 if self.finite => {
                bytes.as_chunks().0.iter().all(|&float| f32::from_le_bytes(float).is_finite())
            }
            8 if self.finite => {
                bytes.as_chunks().0.iter().all(|&float| f64::from_le_bytes(float).is_finite())
            }
            _ => true,
        };
        // SAFETY: there are enough bytes, and any bytes make a valid plain value.
        acceptable.then(|| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
    }

    fn list<T: Plain>(&mut self) -> Option<Vec<T>> {
        (0..self.count()?).map(|_| self.plain()).collect()
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.count()?;
        std::str::from_utf8(self.rest.split_off(..length)?).ok().filter(|text| !text.contains('\0'))
    }

    fn kind(byte: u8) -> Option<VariantType> {
        VariantType::try_from_ord(byte.into()).filter(|kind| kind.ord() < VariantType::MAX.ord())
    }

    fn element_type(&mut self) -> Option<VariantType> {
        Self::kind(self.byte()?).filter(|&kind| kind != VariantType::OBJECT)
    }

    fn element(&mut self, kind: VariantType, depth: usize) -> Option<Variant> {
        self.value(depth + 1)
            .filter(|element| kind == VariantType::NIL || element.get_type() == kind)
    }

    fn value(&mut self, depth: usize) -> Option<Variant> {
        let kind = match self.byte()? {
            TRUE => return Some(true.to_variant()),
            SHORT_FLOAT => return Some(self.plain::<f32>()?.to_variant()),
            byte => Self::kind(byte)?,
        };
        Some(match kind {
            VariantType::NIL => Variant::nil(),
            VariantType::BOOL => false.to_variant(),
            VariantType::INT => {
                self.number().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))?.to_variant()
            }
            VariantType::FLOAT => self.plain::<f64>()?.to_variant(),
            VariantType::STRING => self.text()?.to_variant(),
            VariantType::STRING_NAME => StringName::from(self.text()?).to_variant(),
            VariantType::NODE_PATH => {
                NodePath::from(self.text().filter(|path| !path.contains("::"))?).to_variant()
            }
            VariantType::PACKED_STRING_ARRAY => (0..self.count()?)
                .map(|_| self.text().map(GString::from))
                .collect::<Option<PackedStringArray>>()?
                .to_variant(),
            VariantType::ARRAY | VariantType::DICTIONARY if depth == VALUE_DEPTH => return None,
            VariantType::ARRAY => self.array(depth)?,
            VariantType::DICTIONARY => self.dictionary(depth)?,
            VariantType::OBJECT if self.objects => {
                godot::global::bytes_to_var_with_objects(&self.list::<u8>()?.into())
            }
            _ => match_plain!(
                kind,
                T,
                self.plain::<T>()?.to_variant(),
                PackedArray::<T>::from(self.list::<T>()?).to_variant(),
                return None
            ),
        })
    }

    fn array(&mut self, depth: usize) -> Option<Variant> {
        let (kind, mut array) = (self.element_type()?, VarArray::new());
        if kind != VariantType::NIL {
            let (class, script) = (StringName::default(), Variant::nil());
            // SAFETY: the array is new and empty, and it is used only through calls that check types.
            unsafe {
                sys::interface_fn!(array_set_typed)(
                    array.sys_mut(),
                    kind.sys(),
                    class.string_sys(),
                    script.var_sys(),
                )
            };
        }
        for _ in 0..self.count()? {
            array.push(&self.element(kind, depth)?);
        }
        Some(array.to_variant())
    }

    fn dictionary(&mut self, depth: usize) -> Option<Variant> {
        let (keys, values, mut dictionary) =
            (self.element_type()?, self.element_type()?, VarDictionary::new());
        if (keys, values) != (VariantType::NIL, VariantType::NIL) {
            let (class, script) = (StringName::default(), Variant::nil());
            let (class, script) = (class.string_sys(), script.var_sys());
            // SAFETY: the dictionary is new and empty, and what is put in has its types.
            unsafe {
                sys::interface_fn!(dictionary_set_typed)(
                    dictionary.sys_mut(),
                    keys.sys(),
                    class,
                    script,
                    values.sys(),
                    class,
                    script,
                )
            };
        }
        for _ in 0..self.count()? {
            dictionary.set(&self.element(keys, depth)?, &self.element(values, depth)?);
        }
        Some(dictionary.to_variant())
    }
}

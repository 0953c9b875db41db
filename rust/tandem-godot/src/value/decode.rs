//! Bytes to Variants. Malformed bytes give `None` and make the engine log nothing.

use godot::prelude::*;
use godot::sys::{self, GodotFfi};
use tandem_core::wire::value::{Accept, Build, Leaf, NIL, Type, read};

use super::plain::{Plain, match_plain};

pub fn decode(bytes: &[u8]) -> Option<Variant> {
    read::<Variants>(bytes, Accept::Data)
}

/// Also refuses NaN and infinity, at any depth.
pub fn decode_finite(bytes: &[u8]) -> Option<Variant> {
    read::<Variants>(bytes, Accept::Finite)
}

pub fn decode_with_objects(bytes: &[u8], objects: bool) -> Option<Variant> {
    read::<Variants>(bytes, if objects { Accept::Objects } else { Accept::Data })
}

fn variant_type(kind: Type) -> Option<VariantType> {
    VariantType::try_from_ord(kind.into())
}

struct Variants;

impl<'a> Build<'a> for Variants {
    type Value = Variant;

    #[inline]
    fn leaf(leaf: Leaf<'a>) -> Option<Variant> {
        Some(match leaf {
            Leaf::Nil => Variant::nil(),
            Leaf::Bool(value) => value.to_variant(),
            Leaf::Int(value) => value.to_variant(),
            Leaf::Float(value) => value.to_variant(),
            Leaf::Text(kind, text) => match variant_type(kind)? {
                VariantType::STRING_NAME => StringName::from(text).to_variant(),
                VariantType::NODE_PATH => NodePath::from(text).to_variant(),
                _ => text.to_variant(),
            },
            Leaf::Texts(texts) => {
                texts.into_iter().map(GString::from).collect::<PackedStringArray>().to_variant()
            }
            Leaf::Plain(kind, bytes) | Leaf::Packed(kind, bytes) => match_plain!(
                variant_type(kind)?,
                T,
                T::all_in(bytes).next()?.to_variant(),
                PackedArray::from(T::all_in(bytes).collect::<Vec<_>>()).to_variant(),
                return None
            ),
            Leaf::Object(bytes) => godot::global::bytes_to_var_with_objects(&bytes.into()),
        })
    }

    fn array(kind: Type, elements: impl Iterator<Item = Option<Variant>>) -> Option<Variant> {
        let mut array = VarArray::new();
        if kind != NIL {
            let (class, script) = (StringName::default(), Variant::nil());
            // SAFETY: the array is new and empty, and it is used only through calls that check types.
            unsafe {
                sys::interface_fn!(array_set_typed)(
                    array.sys_mut(),
                    variant_type(kind)?.sys(),
                    class.string_sys(),
                    script.var_sys(),
                )
            };
        }
        for element in elements {
            array.push(&element?);
        }
        Some(array.to_variant())
    }

    fn dictionary(
        [keys, values]: [Type; 2],
        entries: impl Iterator<Item = Option<[Variant; 2]>>,
    ) -> Option<Variant> {
        let mut dictionary = VarDictionary::new();
        if (keys, values) != (NIL, NIL) {
            let (class, script) = (StringName::default(), Variant::nil());
            let (class, script) = (class.string_sys(), script.var_sys());
            // SAFETY: the dictionary is new and empty, and what is put in has its types.
            unsafe {
                sys::interface_fn!(dictionary_set_typed)(
                    dictionary.sys_mut(),
                    variant_type(keys)?.sys(),
                    class,
                    script,
                    variant_type(values)?.sys(),
                    class,
                    script,
                )
            };
        }
        for entry in entries {
            let [key, value] = entry?;
            dictionary.set(&key, &value);
        }
        Some(dictionary.to_variant())
    }
}

//! Bytes to Variants.

use godot::classes::{ClassDb, ResourceLoader, Script};
use godot::prelude::*;
use godot::sys::{self, GodotFfi};
use tandem_core::wire::value::{Build, Element, Leaf, NIL, OBJECT, Type};

use super::plain::{Plain, match_plain};
use super::{Codec, resources};

fn variant_type(kind: Type) -> Option<VariantType> {
    VariantType::try_from_ord(kind.into())
}

/// The type of a container's elements, as the engine takes it.
struct Typing {
    kind: VariantType,
    class: StringName,
    script: Option<Gd<Script>>,
}

impl Typing {
    /// A class that this side lacks leaves the container untyped. No script is loaded for it.
    fn of(Element { kind, class, script: path }: Element) -> Option<Self> {
        let plain = |kind| Self { kind, class: StringName::default(), script: None };
        if kind != OBJECT {
            return variant_type(kind).map(plain);
        }
        let cached = if resources::is_game_file(path) {
            ResourceLoader::singleton().get_cached_ref(path)
        } else {
            None
        };
        let script = cached.and_then(|script| script.try_cast::<Script>().ok());
        if script.is_some() == path.is_empty() || !ClassDb::singleton().class_exists(class) {
            return Some(plain(VariantType::NIL));
        }
        Some(Self { kind: VariantType::OBJECT, class: class.into(), script })
    }

    fn script(&self) -> Variant {
        self.script.as_ref().map_or(Variant::nil(), Gd::to_variant)
    }

    /// The reader has checked all but the class of an object.
    fn admits(&self, value: &Variant) -> bool {
        if self.kind != VariantType::OBJECT {
            return true;
        }
        let Ok(object) = value.try_to::<Gd<Object>>() else {
            return value.is_nil();
        };
        let mut scripts =
            std::iter::successors(object.get_script(), |script| script.get_base_script());
        object.is_class(self.class.to_string().as_str())
            && self.script.as_ref().is_none_or(|wanted| scripts.any(|script| script == *wanted))
    }
}

impl<'a> Build<'a> for Codec<'_> {
    type Value = Variant;

    #[inline]
    fn leaf(&self, leaf: Leaf<'a>) -> Option<Variant> {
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
            Leaf::Node(id) => self
                .nodes?
                .node_of(id, self.sender)
                .map_or(Variant::nil(), |node| node.to_variant()),
            Leaf::Resource(path) => {
                self.nodes?;
                resources::load(path, self.sender)?.to_variant()
            }
        })
    }

    fn array(
        &self,
        kind: Element,
        elements: impl Iterator<Item = Option<Variant>>,
    ) -> Option<Variant> {
        let mut array = VarArray::new();
        if kind.kind == NIL {
            for element in elements {
                array.push(&element?);
            }
            return Some(array.to_variant());
        }
        let typing = Typing::of(kind)?;
        if typing.kind != VariantType::NIL {
            let script = typing.script();
            // SAFETY: the array is new and empty, and it is used only through calls that check types.
            unsafe {
                sys::interface_fn!(array_set_typed)(
                    array.sys_mut(),
                    typing.kind.sys(),
                    typing.class.string_sys(),
                    script.var_sys(),
                )
            };
        }
        for element in elements {
            array.push(&element.filter(|element| typing.admits(element))?);
        }
        Some(array.to_variant())
    }

    fn dictionary(
        &self,
        [keys, values]: [Element; 2],
        entries: impl Iterator<Item = Option<[Variant; 2]>>,
    ) -> Option<Variant> {
        let (mut dictionary, keys, values) =
            (VarDictionary::new(), Typing::of(keys)?, Typing::of(values)?);
        if (keys.kind, values.kind) != (VariantType::NIL, VariantType::NIL) {
            let scripts = [keys.script(), values.script()];
            // SAFETY: the dictionary is new and empty, and what is put in has its types.
            unsafe {
                sys::interface_fn!(dictionary_set_typed)(
                    dictionary.sys_mut(),
                    keys.kind.sys(),
                    keys.class.string_sys(),
                    scripts[0].var_sys(),
                    values.kind.sys(),
                    values.class.string_sys(),
                    scripts[1].var_sys(),
                )
            };
        }
        for entry in entries {
            let [key, value] =
                entry.filter(|[key, value]| keys.admits(key) && values.admits(value))?;
            dictionary.set(&key, &value);
        }
        Some(dictionary.to_variant())
    }
}

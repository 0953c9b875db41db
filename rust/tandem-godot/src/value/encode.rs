//! Variants to bytes.

use godot::classes::Resource;
use godot::meta::inspect::ElementType;
use godot::prelude::*;
use tandem_core::limits::{VALUE_DEPTH, VALUE_ELEMENTS};
use tandem_core::wire::value::{
    Accept, Element, Leaf, NIL, OBJECT, Type, write_array, write_characters, write_dictionary,
    write_leaf,
};

use super::plain::{Plain, match_plain};
use super::{Codec, resources};
use crate::engine::find_node;
use crate::engine::insides::{Entries, Insides, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("it holds a value of type {}, which cannot be sent; send an id or a path instead", .0.godot_type_name())]
    Unsendable(VariantType),
    #[error(
        "it holds a script or a scene, which no peer may make another load; send a name for it instead"
    )]
    CodeOrScene,
    #[error(
        "it holds a resource that a client may not name; list its folder in tandem/client_resource_folders"
    )]
    NotForClients,
    #[error("it is nested more than {VALUE_DEPTH} deep, or holds itself")]
    TooDeep,
    #[error("it is larger than {0} bytes")]
    TooLarge(usize),
    #[error("it holds more than {VALUE_ELEMENTS} elements; use packed arrays")]
    TooMany,
}

/// An [`Element`] that owns its names.
#[derive(Default)]
struct ElementNames(Type, String, String);

impl ElementNames {
    fn of(element: ElementType) -> Self {
        match element {
            ElementType::Builtin(kind) => Self(kind.ord() as Type, String::new(), String::new()),
            ElementType::Class(class) => Self(OBJECT, class.to_string(), String::new()),
            ElementType::ScriptClass(script) => {
                script.script().map_or_else(Self::default, |script| {
                    // A class inside a script has no path, so its container arrives untyped.
                    let (class, path) = (script.get_instance_base_type(), script.get_path());
                    Self(
                        if path.is_empty() { NIL } else { OBJECT },
                        class.to_string(),
                        path.to_string(),
                    )
                })
            }
            _ => Self::default(),
        }
    }

    fn element(&self) -> Element<'_> {
        Element { kind: self.0, class: &self.1, script: &self.2 }
    }
}

#[inline]
fn count(elements: usize, room: &mut usize) -> Result<(), EncodeError> {
    room.checked_sub(elements).map(|left| *room = left).ok_or(EncodeError::TooMany)
}

/// Before the elements of an array or a dictionary.
#[inline]
fn enter(elements: usize, depth: usize, room: &mut usize) -> Result<(), EncodeError> {
    if depth == VALUE_DEPTH { Err(EncodeError::TooDeep) } else { count(elements, room) }
}

impl Codec<'_> {
    /// Asked before anything is copied, too: an array can hold one long string a great many times.
    #[inline(always)]
    fn fits(&self, bytes: usize) -> Result<(), EncodeError> {
        if bytes > self.most_bytes { Err(EncodeError::TooLarge(self.most_bytes)) } else { Ok(()) }
    }

    fn write_object(&self, value: &Variant, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        const UNSENDABLE: EncodeError = EncodeError::Unsendable(VariantType::OBJECT);
        let nodes = self.nodes.ok_or(UNSENDABLE)?;
        let path;
        let named = if !value.booleanize() {
            // It is null, or has been freed.
            Ok(Leaf::Nil)
        } else if let Some(node) = value.object_id().and_then(find_node) {
            // One that waits in a pool is no object, for now.
            let is_pooled =
                || node.get_children().iter_shared().any(|it| it.is_class("TandemReplica"));
            match nodes.id_of(&node) {
                Some(id) => Ok(Leaf::Node(id)),
                None if is_pooled() => Ok(Leaf::Nil),
                None => Err(UNSENDABLE),
            }
        } else if let Ok(resource) = value.try_to::<Gd<Resource>>() {
            path = resources::path_of(&resource, self.sender);
            path.as_deref().map(Leaf::Resource).map_err(EncodeError::clone)
        } else {
            Err(UNSENDABLE)
        };
        if named.is_err() && self.accept == Accept::Objects {
            let bytes = godot::global::var_to_bytes_with_objects(value);
            write_leaf(&Leaf::Object(bytes.as_slice()), out);
        } else {
            write_leaf(&named?, out);
        }
        Ok(())
    }

    /// `room` is how many more elements the value may hold.
    #[inline]
    pub(super) fn write(
        &self,
        value: &Variant,
        depth: usize,
        out: &mut Vec<u8>,
        room: &mut usize,
    ) -> Result<(), EncodeError> {
        // Encoding a whole object runs its getters, which could change a container as it is read.
        match Insides::get().filter(|_| self.accept != Accept::Objects) {
            Some(insides) => self.write_in_place(insides, value, depth, out, room),
            None => self.write_through_engine(value, depth, out, room),
        }?;
        self.fits(out.len())
    }

    /// It is inlined into the loops over elements, so that a number takes no call.
    #[inline(always)]
    fn write_in_place(
        &self,
        insides: Insides,
        value: &Variant,
        depth: usize,
        out: &mut Vec<u8>,
        room: &mut usize,
    ) -> Result<(), EncodeError> {
        // SAFETY: only whole objects run scripts as they are encoded.
        match unsafe { insides.view(value) } {
            View::Leaf(leaf) => write_leaf(&leaf, out),
            View::Text(kind, characters) => {
                self.fits(out.len() + characters.len())?;
                write_characters(kind, characters, out);
            }
            View::Array(kind, elements) => {
                self.write_elements(insides, kind, elements, depth, out, room)?
            }
            View::Dictionary(kinds, len, entries) => {
                enter(len, depth, room)?;
                write_dictionary([kinds[0].into(), kinds[1].into()], len, out);
                self.write_entries(insides, entries, depth, out, room)?;
            }
            View::Other => self.write_through_engine(value, depth, out, room)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn write_elements(
        &self,
        insides: Insides,
        kind: Type,
        elements: &[Variant],
        depth: usize,
        out: &mut Vec<u8>,
        room: &mut usize,
    ) -> Result<(), EncodeError> {
        enter(elements.len(), depth, room)?;
        write_array(kind.into(), elements.len(), out);
        for element in elements {
            self.write_in_place(insides, element, depth + 1, out, room)?;
            self.fits(out.len())?;
        }
        Ok(())
    }

    #[inline(never)]
    fn write_entries(
        &self,
        insides: Insides,
        entries: Entries,
        depth: usize,
        out: &mut Vec<u8>,
        room: &mut usize,
    ) -> Result<(), EncodeError> {
        for [key, value] in entries {
            self.write_in_place(insides, key, depth + 1, out, room)?;
            self.write_in_place(insides, value, depth + 1, out, room)?;
            self.fits(out.len())?;
        }
        Ok(())
    }

    #[inline(never)]
    fn write_through_engine(
        &self,
        value: &Variant,
        depth: usize,
        out: &mut Vec<u8>,
        room: &mut usize,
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
                self.fits(text.len())?;
                write_leaf(&Leaf::Text(number, &text.to_string()), out);
            }
            VariantType::PACKED_STRING_ARRAY => {
                let texts: PackedStringArray = value.to();
                count(texts.len(), room)?;
                self.fits(texts.as_slice().iter().map(|text| 1 + text.len()).sum())?;
                let texts: Vec<_> = texts.as_slice().iter().map(GString::to_string).collect();
                write_leaf(&Leaf::Texts(texts.iter().map(String::as_str).collect()), out);
            }
            VariantType::ARRAY => {
                let array: AnyArray = value.to();
                enter(array.len(), depth, room)?;
                write_array(ElementNames::of(array.element_type()).element(), array.len(), out);
                array
                    .iter_shared()
                    .try_for_each(|element| self.write(&element, depth + 1, out, room))?;
            }
            VariantType::DICTIONARY => {
                let dictionary: AnyDictionary = value.to();
                enter(dictionary.len(), depth, room)?;
                let kinds = [dictionary.key_element_type(), dictionary.value_element_type()];
                let kinds = kinds.map(ElementNames::of);
                write_dictionary(
                    kinds.each_ref().map(ElementNames::element),
                    dictionary.len(),
                    out,
                );
                let (keys, values) = (dictionary.keys_array(), dictionary.values_array());
                for (key, element) in keys.iter_shared().zip(values.iter_shared()) {
                    self.write(&key, depth + 1, out, room)?;
                    self.write(&element, depth + 1, out, room)?;
                }
            }
            VariantType::OBJECT => self.write_object(value, out)?,
            _ => match_plain!(
                kind,
                T,
                write_leaf(&Leaf::Plain(number, T::bytes_of(&[value.to()])), out),
                {
                    let elements: PackedArray<T> = value.to();
                    let bytes = T::bytes_of(elements.as_slice());
                    self.fits(bytes.len())?;
                    write_leaf(&Leaf::Packed(number, bytes), out);
                },
                return Err(EncodeError::Unsendable(kind))
            ),
        }
        Ok(())
    }
}

//! Reads a Variant where it lies in the engine's memory.
//!
//! A script can change a container in place, so only reading all of it shows that it has not. Through
//! the engine's interface that takes fifteen times as long. The layouts here are those of Godot 4.6.
//! They are tried once against what the interface says, and if they are wrong nothing is read this way.

use std::mem::MaybeUninit;
use std::ptr::{from_ref, null};
use std::sync::OnceLock;

use godot::prelude::*;
use godot::sys::{self, GodotFfi};
use tandem_core::wire::value::{Leaf, OBJECT, Type};

#[repr(C)]
struct RawVariant {
    kind: u32,
    data: Data,
}

#[repr(C, align(8))]
union Data {
    flag: u8,
    integer: i64,
    float: f64,
    bytes: [u8; 16],
    text: *const u32,
    name: *const RawName,
    array: *const RawArray,
    dictionary: *const RawDictionary,
}

const _: () = assert!(size_of::<RawVariant>() == size_of::<Variant>());

/// `StringName::_Data`.
#[repr(C)]
struct RawName {
    _counts: [u32; 2],
    text: *const u32,
}

/// `ContainerTypeValidate`.
#[repr(C)]
struct Typing {
    kind: u32,
    _class_script_and_label: [usize; 3],
}

/// `ArrayPrivate`.
#[repr(C)]
struct RawArray {
    _count_and_proxy: [MaybeUninit<usize>; 2],
    elements: *const RawVariant,
    _read_only: usize,
    typing: Typing,
}

/// `DictionaryPrivate`.
#[repr(C)]
struct RawDictionary {
    _count_read_only_and_tables: [MaybeUninit<usize>; 4],
    first: *const Entry,
    last: *const Entry,
    _capacity: u32,
    len: u32,
    typings: [Typing; 2],
}

/// `HashMapElement`.
#[repr(C)]
struct Entry {
    next: *const Entry,
    _previous: usize,
    pair: [RawVariant; 2],
}

/// Each key and value of a dictionary, in its order.
pub struct Entries<'a>(Option<&'a Entry>);

impl<'a> Iterator for Entries<'a> {
    type Item = [&'a Variant; 2];

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.0?;
        // SAFETY: the dictionary does not change while it is viewed.
        unsafe {
            self.0 = entry.next.as_ref();
            Some([&*from_ref(&entry.pair[0]).cast(), &*from_ref(&entry.pair[1]).cast()])
        }
    }
}

pub enum View<'a> {
    Leaf(Leaf<'a>),
    /// A string or a string name, in UTF-32.
    Text(Type, &'a [u32]),
    /// Each with the types of its elements, which are no objects.
    Array(Type, &'a [Variant]),
    Dictionary([Type; 2], usize, Entries<'a>),
    /// It has to be read through the engine.
    Other,
}

/// Proves that the layouts are right.
#[derive(Clone, Copy)]
pub struct Insides {
    /// How many words before its elements a string or a vector has its length.
    length_at: usize,
}

impl Insides {
    #[inline]
    pub fn get() -> Option<Self> {
        static FOUND: OnceLock<Option<Insides>> = OnceLock::new();
        // SAFETY: it follows no pointer before the engine has given the same one.
        *FOUND.get_or_init(|| unsafe { Self::try_layouts() })
    }

    #[cold]
    unsafe fn try_layouts() -> Option<Self> {
        let name = StringName::from("thirteen long");
        let (text, mut array) = (GString::from(&name), Array::<i64>::new());
        // Its capacity, which lies beside its length, is then another number.
        (0..13).for_each(|number| array.push(number));
        let mut dictionary = Dictionary::<i64, f64>::new();
        (0..2).for_each(|key| dictionary.set(key, 0.5));
        let all =
            [text.to_variant(), name.to_variant(), array.to_variant(), dictionary.to_variant()];
        // SAFETY: each Variant is of the type that is read from it, and the indices and keys exist.
        unsafe {
            let engine = sys::thread_safe();
            let all = all.each_ref().map(|value| &(*from_ref(value).cast::<RawVariant>()).data);
            let characters: *const u32 =
                (engine.string_operator_index_const)(text.string_sys(), 0).cast();
            let elements: *const RawVariant =
                (engine.array_operator_index_const)(array.sys(), 0).cast();
            let [first, last] = [0, 1].map(|key| {
                let value = (engine.dictionary_operator_index_const)(
                    dictionary.sys(),
                    key.to_variant().var_sys(),
                );
                let offset = std::mem::offset_of!(Entry, pair) + size_of::<RawVariant>();
                value.cast::<Entry>().cast_const().wrapping_byte_sub(offset)
            });
            let (raw_array, raw) = (all[2].array, all[3].dictionary);
            let is_right = all[0].text == characters
                && (*all[1].name).text == characters
                && (*raw_array).elements == elements
                && (*raw_array).typing.kind == sys::GDEXTENSION_VARIANT_TYPE_INT as u32
                && ((*raw).first, (*raw).last, (*raw).len) == (first, last, 2)
                && ((*first).next, (*last).next) == (last, null())
                && (*raw).typings[0].kind == sys::GDEXTENSION_VARIANT_TYPE_INT as u32
                && (*raw).typings[1].kind == sys::GDEXTENSION_VARIANT_TYPE_FLOAT as u32;
            let mut candidates = [2, 1].into_iter().map(|length_at| Self { length_at });
            candidates.find(|it| {
                is_right && it.slice(elements).len() == 13 && it.text(characters).len() == 13
            })
        }
    }

    #[inline(always)]
    pub(super) unsafe fn slice<'a, T>(self, elements: *const T) -> &'a [T] {
        if elements.is_null() {
            return &[];
        }
        // SAFETY: the caller gives the elements of one of the engine's vectors.
        unsafe {
            std::slice::from_raw_parts(
                elements,
                *elements.cast::<u64>().sub(self.length_at) as usize,
            )
        }
    }

    /// Without its closing NUL.
    #[inline(always)]
    unsafe fn text<'a>(self, characters: *const u32) -> &'a [u32] {
        // SAFETY: a string is such a vector.
        unsafe { self.slice(characters) }.split_last().map_or(&[], |(_, text)| text)
    }

    /// # Safety
    /// No container in the value may change while the view is in use, so no script may run.
    #[inline(always)]
    pub unsafe fn view(self, value: &Variant) -> View<'_> {
        // SAFETY: the layouts were tried, and each arm reads the field of its type.
        unsafe {
            let RawVariant { kind, data } = &*from_ref(value).cast::<RawVariant>();
            let number = *kind as Type;
            let plain = |size| View::Leaf(Leaf::Plain(number, &data.bytes[..size]));
            match (VariantType { ord: *kind as i32 }) {
                VariantType::NIL => View::Leaf(Leaf::Nil),
                VariantType::BOOL => View::Leaf(Leaf::Bool(data.flag != 0)),
                VariantType::INT => View::Leaf(Leaf::Int(data.integer)),
                VariantType::FLOAT => View::Leaf(Leaf::Float(data.float)),
                VariantType::STRING => View::Text(number, self.text(data.text)),
                VariantType::STRING_NAME => {
                    View::Text(number, self.text(data.name.as_ref().map_or(null(), |it| it.text)))
                }
                VariantType::VECTOR2 | VariantType::VECTOR2I => plain(8),
                VariantType::VECTOR3 | VariantType::VECTOR3I => plain(12),
                VariantType::VECTOR4
                | VariantType::VECTOR4I
                | VariantType::RECT2
                | VariantType::RECT2I
                | VariantType::PLANE
                | VariantType::QUATERNION
                | VariantType::COLOR => plain(16),
                VariantType::ARRAY => match (*data.array).typing.kind as Type {
                    OBJECT => View::Other,
                    kind => View::Array(kind, self.slice((*data.array).elements.cast())),
                },
                VariantType::DICTIONARY => {
                    let RawDictionary { first, len, typings: [keys, values], .. } =
                        &*data.dictionary;
                    match [keys.kind as Type, values.kind as Type] {
                        [OBJECT, _] | [_, OBJECT] => View::Other,
                        kinds => View::Dictionary(kinds, *len as usize, Entries(first.as_ref())),
                    }
                }
                _ => View::Other,
            }
        }
    }
}

//! Bytes to values. The bytes may be anyone's.

use super::{
    ARRAY, BOOL, DICTIONARY, Element, FLOAT, INT, LAST_TYPE, Leaf, NIL, NODE, NODE_PATH, Number,
    OBJECT, PACKED_STRING_ARRAY, RESOURCE, SHORT_FLOAT, STRING, STRING_NAME, TRUE, Type,
    element_shape, plain_shape,
};
use crate::NetId;
use crate::limits::{CALL_BYTES, VALUE_DEPTH, VALUE_ELEMENTS};

/// Makes values of what was read. An element of `None` is malformed, and so is its container.
///
/// No text holds a NUL, no node path an empty subname, and elements have their container's type.
/// Where that is an object they may be nil, and their class is not checked.
pub trait Build<'a> {
    type Value;

    fn leaf(&self, leaf: Leaf<'a>) -> Option<Self::Value>;

    fn array(
        &self,
        kind: Element<'a>,
        elements: impl Iterator<Item = Option<Self::Value>>,
    ) -> Option<Self::Value>;

    /// `kinds` and each entry are the key's, then the value's.
    fn dictionary(
        &self,
        kinds: [Element<'a>; 2],
        entries: impl Iterator<Item = Option<[Self::Value; 2]>>,
    ) -> Option<Self::Value>;
}

/// What may be in a value, at any depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accept {
    /// No NaN, infinity or whole object.
    Finite,
    /// No whole object. Nodes and resources are only named.
    Data,
    Objects,
}

/// `None` unless `bytes` are exactly one value.
#[inline]
pub fn read<'a, B: Build<'a>>(bytes: &'a [u8], accept: Accept, build: &B) -> Option<B::Value> {
    let mut reader = Reader::new(bytes, accept)?;
    let value = reader.value(build, NIL, 0)?;
    reader.rest.is_empty().then_some(value)
}

/// The same for an array, of which it gives `take` each element.
#[inline]
pub fn read_elements<'a, B: Build<'a>>(
    bytes: &'a [u8],
    accept: Accept,
    build: &B,
    mut take: impl FnMut(B::Value),
) -> Option<()> {
    let mut reader = Reader::new(bytes.strip_prefix(&[ARRAY])?, accept)?;
    let kind = reader.element_type()?;
    for _ in 0..reader.elements()? {
        take(reader.value(build, kind.kind, 1)?);
    }
    reader.rest.is_empty().then_some(())
}

struct Reader<'a> {
    rest: &'a [u8],
    accept: Accept,
    /// How many more it may hold.
    elements: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    fn new(bytes: &'a [u8], accept: Accept) -> Option<Self> {
        (bytes.len() <= CALL_BYTES).then_some(Self {
            rest: bytes,
            accept,
            elements: VALUE_ELEMENTS,
        })
    }

    #[inline]
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    #[inline]
    fn varint<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.rest).ok()?;
        self.rest = rest;
        Some(value)
    }

    /// Every element takes a byte at least, which bounds what a count can make us allocate.
    #[inline]
    fn count(&mut self) -> Option<usize> {
        self.varint::<usize>().filter(|&count| count <= self.rest.len())
    }

    /// A count of things that each take far more memory than they take bytes here.
    #[inline]
    fn elements(&mut self) -> Option<usize> {
        let count = self.count()?;
        self.elements = self.elements.checked_sub(count)?;
        Some(count)
    }

    #[inline]
    fn numbers(&mut self, length: usize, number: Number) -> Option<&'a [u8]> {
        self.rest.split_off(..length).filter(|bytes| match number {
            Number::Single if self.accept == Accept::Finite => {
                bytes.as_chunks().0.iter().all(|&float| f32::from_le_bytes(float).is_finite())
            }
            Number::Double if self.accept == Accept::Finite => {
                bytes.as_chunks().0.iter().all(|&float| f64::from_le_bytes(float).is_finite())
            }
            _ => true,
        })
    }

    #[inline]
    fn counted(&mut self, (size, number): (usize, Number)) -> Option<&'a [u8]> {
        let length = self.count()? * size;
        self.numbers(length, number)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.counted((1, Number::Integer))?).ok().filter(|text| !text.contains('\0'))
    }

    fn element_type(&mut self) -> Option<Element<'a>> {
        match self.byte().filter(|&kind| kind <= LAST_TYPE)? {
            OBJECT => Some(Element { kind: OBJECT, class: self.text()?, script: self.text()? }),
            kind => Some(kind.into()),
        }
    }

    fn value<B: Build<'a>>(&mut self, build: &B, wanted: Type, depth: usize) -> Option<B::Value> {
        let tag = self.byte()?;
        let kind = match tag {
            TRUE => BOOL,
            SHORT_FLOAT => FLOAT,
            NODE | RESOURCE => OBJECT,
            NIL if wanted == OBJECT => OBJECT,
            _ => tag,
        };
        match kind {
            _ if wanted != NIL && kind != wanted => None,
            ARRAY | DICTIONARY if depth == VALUE_DEPTH => None,
            ARRAY => {
                let kind = self.element_type()?;
                build.array(
                    kind,
                    (0..self.elements()?).map(|_| self.value(build, kind.kind, depth + 1)),
                )
            }
            DICTIONARY => {
                let (keys, values) = (self.element_type()?, self.element_type()?);
                let entries = (0..self.elements()?).map(|_| {
                    Some([
                        self.value(build, keys.kind, depth + 1)?,
                        self.value(build, values.kind, depth + 1)?,
                    ])
                });
                build.dictionary([keys, values], entries)
            }
            _ => build.leaf(self.leaf(tag)?),
        }
    }

    #[inline]
    fn leaf(&mut self, tag: u8) -> Option<Leaf<'a>> {
        Some(match tag {
            NIL => Leaf::Nil,
            BOOL | TRUE => Leaf::Bool(tag == TRUE),
            INT => Leaf::Int(self.varint()?),
            FLOAT => {
                Leaf::Float(f64::from_le_bytes(*self.numbers(8, Number::Double)?.first_chunk()?))
            }
            SHORT_FLOAT => Leaf::Float(
                f32::from_le_bytes(*self.numbers(4, Number::Single)?.first_chunk()?).into(),
            ),
            STRING | STRING_NAME => Leaf::Text(tag, self.text()?),
            NODE_PATH => Leaf::Text(tag, self.text().filter(|path| !path.contains("::"))?),
            PACKED_STRING_ARRAY => {
                Leaf::Texts((0..self.elements()?).map(|_| self.text()).collect::<Option<_>>()?)
            }
            NODE => Leaf::Node(NetId::from_number(self.varint::<u64>()?.try_into().ok()?)?),
            RESOURCE => Leaf::Resource(self.text()?),
            OBJECT if self.accept == Accept::Objects => {
                Leaf::Object(self.counted((1, Number::Integer))?)
            }
            _ => match plain_shape(tag) {
                Some((size, number)) => Leaf::Plain(tag, self.numbers(size, number)?),
                None => Leaf::Packed(tag, self.counted(element_shape(tag)?)?),
            },
        })
    }
}

//! The types of parameters, and what follows from them for the layout.

use std::fmt::Write;
use std::sync::Arc;

use super::Class;
use super::number::{Format, Number, Ranges};

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    /// May be empty.
    pub name: String,
    pub shape: Arc<Shape>,
    /// Packed.
    pub default: Option<Arc<[u8]>>,
}

#[derive(Debug)]
pub(super) struct Shape {
    pub kind: Kind,
    /// Its size in bytes, if Panda3D takes that for fixed. A fixed count of such elements has no
    /// length before it.
    pub size: Option<usize>,
    /// How many parts a walk over the type or its default visits. Both measures are bounded.
    pub weight: usize,
    pub depth: usize,
}

#[derive(Debug)]
pub(super) enum Kind {
    /// One of the language's own types. `written` has what was said of it, for the hash.
    Simple {
        code: u8,
        written: Number,
        layout: Simple,
    },
    Array {
        element: Parameter,
        counts: Ranges,
    },
    Struct(Arc<Class>),
    /// A method inside a struct, or as the key of a switch.
    Tuple(Vec<Parameter>),
    Switch(Switch),
}

#[derive(Debug)]
pub(super) enum Simple {
    /// As `written`.
    Number,
    /// `prefix` is the size of the length, and `written` has the lengths that are allowed.
    Bytes {
        is_text: bool,
        prefix: usize,
    },
    LegacyArray(Parameter),
}

#[derive(Debug)]
pub(super) struct Switch {
    pub name: String,
    pub key: Parameter,
    /// The key as a method, if it is one, for the hash.
    pub key_method: Option<String>,
    /// Each packed key, and the members after it.
    pub cases: Vec<(Vec<u8>, Vec<Parameter>)>,
    pub default: Option<Vec<Parameter>>,
}

impl Switch {
    pub fn case(&self, key: &[u8]) -> Option<&[Parameter]> {
        let found = self.cases.iter().find(|(value, _)| value == key);
        found.map(|(_, members)| members).or(self.default.as_ref()).map(Vec::as_slice)
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Vec<Parameter>> {
        self.cases.iter().map(|(_, members)| members).chain(&self.default)
    }

    fn size(&self) -> Option<usize> {
        let size = total_size(&self.cases.first()?.1)?;
        let same = self.bodies().all(|members| total_size(members) == Some(size));
        if !same {
            return None;
        }
        Some(self.key.shape.size?.saturating_add(size))
    }
}

fn total_size(members: &[Parameter]) -> Option<usize> {
    members.iter().try_fold(0usize, |sum, member| Some(sum.saturating_add(member.shape.size?)))
}

impl Parameter {
    pub fn of(kind: Kind) -> Self {
        let size = match &kind {
            Kind::Simple { written, layout: Simple::Number, .. } => Some(written.bytes),
            Kind::Simple { written, layout: Simple::Bytes { .. }, .. } => {
                written.ranges.only_value()
            }
            Kind::Simple { .. } | Kind::Array { .. } => None,
            Kind::Struct(class) => total_size(&class.members),
            Kind::Tuple(members) => total_size(members),
            Kind::Switch(switch) => switch.size(),
        };
        Self::sized(kind, size)
    }

    /// `self[a][b]`. Panda3D decides on each level's length prefix from `self` alone.
    pub fn array(self, dimensions: Vec<Ranges>) -> Self {
        let base = self.shape.size;
        dimensions.into_iter().rev().fold(self, |element, counts| {
            let size =
                counts.only_value().zip(base).map(|(count, size)| count.saturating_mul(size));
            Self::sized(Kind::Array { element, counts }, size)
        })
    }

    fn sized(kind: Kind, size: Option<usize>) -> Self {
        let (parts, repeats): (Vec<&Parameter>, f64) = match &kind {
            Kind::Simple { .. } => (Vec::new(), 1.0),
            Kind::Array { element, counts } => (vec![element], counts.first()),
            Kind::Struct(class) => (class.members.iter().collect(), 1.0),
            Kind::Tuple(members) => (members.iter().collect(), 1.0),
            Kind::Switch(switch) => (
                switch
                    .bodies()
                    .flat_map(|body| body.iter().chain([&switch.key]))
                    .chain([&switch.key])
                    .collect(),
                1.0,
            ),
        };
        let inner = parts.iter().fold(0usize, |sum, part| sum.saturating_add(part.shape.weight));
        let weight = inner.saturating_mul((repeats as usize).max(1)).saturating_add(1);
        let depth = 1 + parts.iter().map(|part| part.shape.depth).max().unwrap_or(0);
        let shape = Arc::new(Shape { kind, size, weight, depth });
        Self { name: String::new(), shape, default: None }
    }

    /// The type, if it is a number of one byte: an array of those may be given as a string.
    pub fn as_byte(&self) -> Option<&Number> {
        match &self.shape.kind {
            Kind::Simple { written, layout: Simple::Number, .. } if written.bytes == 1 => {
                Some(written)
            }
            _ => None,
        }
    }

    /// Appends all that decides what packed bytes mean. Names and limits do not.
    pub fn describe(&self, out: &mut String) {
        match &self.shape.kind {
            Kind::Simple { code, written, layout } => {
                out.push_str(SIMPLE_TYPES[usize::from(*code)].0);
                if written.divisor != 1 {
                    let _ = write!(out, "/{}", written.divisor);
                }
                if let (Simple::Bytes { .. }, Some(size)) = (layout, self.shape.size) {
                    let _ = write!(out, "({size})");
                }
            }
            Kind::Array { element, counts } => {
                element.describe(out);
                let count = self.shape.size.and(counts.only_value());
                let _ =
                    write!(out, "[{}]", count.map(|count| count.to_string()).unwrap_or_default());
            }
            Kind::Struct(class) => describe_all(&class.members, out),
            Kind::Tuple(members) => describe_all(members, out),
            Kind::Switch(switch) => {
                out.push_str("switch ");
                switch.key.describe(out);
                for (key, members) in &switch.cases {
                    let _ = write!(out, " {key:?}");
                    describe_all(members, out);
                }
                switch.default.iter().for_each(|members| describe_all(members, out));
            }
        }
    }
}

pub(super) fn describe_all(members: &[Parameter], out: &mut String) {
    out.push('(');
    for (index, member) in members.iter().enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        member.describe(out);
    }
    out.push(')');
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Number,
    Text,
    Blob,
    Array,
    Pairs,
}

/// In the order of Panda3D's type codes. The numbers are the type's own, its elements' or its
/// length's.
pub(super) const SIMPLE_TYPES: [(&str, Family, Format, usize); 20] = [
    ("int8", Family::Number, Format::Signed, 1),
    ("int16", Family::Number, Format::Signed, 2),
    ("int32", Family::Number, Format::Signed, 4),
    ("int64", Family::Number, Format::Signed, 8),
    ("uint8", Family::Number, Format::Unsigned, 1),
    ("uint16", Family::Number, Format::Unsigned, 2),
    ("uint32", Family::Number, Format::Unsigned, 4),
    ("uint64", Family::Number, Format::Unsigned, 8),
    ("float64", Family::Number, Format::Float, 8),
    ("string", Family::Text, Format::Unsigned, 2),
    ("blob", Family::Blob, Format::Unsigned, 2),
    ("blob32", Family::Blob, Format::Unsigned, 4),
    ("int16array", Family::Array, Format::Signed, 2),
    ("int32array", Family::Array, Format::Signed, 4),
    ("uint16array", Family::Array, Format::Unsigned, 2),
    ("uint32array", Family::Array, Format::Unsigned, 4),
    ("int8array", Family::Array, Format::Signed, 1),
    ("uint8array", Family::Array, Format::Unsigned, 1),
    ("uint32uint8array", Family::Pairs, Format::Unsigned, 4),
    ("char", Family::Number, Format::Char, 1),
];

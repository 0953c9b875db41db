//! A parameter: its type, its limits, its name, its dimensions and its default.

use std::sync::Arc;

use super::{MAX_DEPTH, Parsed, Parser, too_deep};
use crate::schema::lexer::{Token, mistake};
use crate::schema::number::{Format, Number, Ranges, round};
use crate::schema::types::{Family, Kind, Parameter, SIMPLE_TYPES, Simple};

const MAX_WEIGHT: usize = 1 << 19;

/// A simple type while it is read: a divisor or a modulus may still follow the name.
struct Draft {
    code: usize,
    divisor: u32,
    modulus: Option<f64>,
    ranges: Ranges,
}

impl Draft {
    fn new(code: usize) -> Self {
        Self { code, divisor: 1, modulus: None, ranges: Ranges::default() }
    }

    fn finish(self) -> Result<Parameter, String> {
        let (name, family, format, bytes) = SIMPLE_TYPES[self.code];
        let is_numeric = !matches!(family, Family::Text | Family::Blob) && format != Format::Char;
        if !is_numeric && (self.divisor != 1 || self.modulus.is_some()) {
            return Err(format!("a {name} takes no divisor and no modulus"));
        }
        let scale = |value| value * f64::from(self.divisor);
        let ranges = self.ranges.map(|bound| match format {
            Format::Float => scale(bound),
            _ => round(scale(bound)),
        });
        let modulus = self.modulus.map(scale);
        let written = Number { format, bytes, divisor: self.divisor, modulus, ranges };
        let (least, most) = written.limits();
        let fits = |value: f64| {
            family != Family::Pairs
                && (format == Format::Float || (least as f64..=most as f64).contains(&value))
        };
        if !written.ranges.0.iter().all(|&(low, high)| fits(low) && fits(high)) {
            return Err(format!("the range ({}) does not fit in {name}", self.ranges));
        }
        if modulus.is_some_and(|modulus| modulus <= 0.0 || !fits(round(modulus).max(1.0) - 1.0)) {
            return Err(format!("the modulus must be above 0 and fit in {name}"));
        }
        let number =
            |written| Parameter::of(Kind::Simple { code: 0, written, layout: Simple::Number });
        let layout = match family {
            Family::Number => Simple::Number,
            Family::Text | Family::Blob => {
                Simple::Bytes { is_text: family == Family::Text, prefix: bytes }
            }
            // Panda3D hashes a legacy array's divisor and modulus, but applies neither.
            Family::Array => Simple::LegacyArray(number(Number {
                ranges: written.ranges.clone(),
                ..Number::plain(format, bytes)
            })),
            Family::Pairs => {
                let pair = [4, 1].map(|bytes| number(Number::plain(Format::Unsigned, bytes)));
                Simple::LegacyArray(Parameter::of(Kind::Tuple(pair.into())))
            }
        };
        Ok(Parameter::of(Kind::Simple { code: self.code as u8, written, layout }))
    }
}

enum Base {
    Simple(Draft),
    Other(Parameter),
}

impl Parser<'_> {
    pub(super) fn parameter(&mut self) -> Parsed<Parameter> {
        let at = self.at();
        let mut base = self.base_type()?;
        let (mut dimensions, mut name) = (Vec::new(), None);
        loop {
            if let Base::Simple(draft) = &mut base
                && dimensions.is_empty()
                && self.modifier(draft)?
            {
                continue;
            }
            if matches!(self.peek(0), Token::Mark(b'/' | b'%')) {
                return mistake(
                    self.at(),
                    "only a built-in number takes a divisor or a modulus, before any '['",
                );
            } else if dimensions.len() > MAX_DEPTH {
                return too_deep(at);
            } else if self.eat(b'[') {
                dimensions.push(self.counts()?);
            } else if name.is_none() && self.peek_name().is_some() {
                name = self.name();
            } else {
                break;
            }
        }
        let mut parameter = match base {
            Base::Simple(draft) => draft.finish().or_else(|cause| mistake(at, cause))?,
            Base::Other(parameter) => parameter,
        }
        .array(dimensions);
        if parameter.shape.depth > MAX_DEPTH {
            return too_deep(at);
        }
        if parameter.shape.weight > MAX_WEIGHT {
            return mistake(at, format!("this type has more than {MAX_WEIGHT} parts"));
        }
        parameter.name = name.unwrap_or_default().to_owned();
        if self.eat(b'=') {
            parameter.default = Some(self.packed_literal(&parameter, "default")?.into());
        }
        Ok(parameter)
    }

    fn base_type(&mut self) -> Parsed<Base> {
        let at = self.at();
        if let Some(code) = SIMPLE_TYPES.iter().position(|simple| self.eat_word(simple.0)) {
            return Ok(Base::Simple(Draft::new(code)));
        }
        Ok(Base::Other(if self.eat_word("struct") {
            Parameter::of(Kind::Struct(Arc::new(self.nested(|parser| parser.class(true))?)))
        } else if self.eat_word("switch") {
            self.nested(Self::switch)?.1
        } else if let Some(name) = self.name() {
            match self.schema.types.get(name) {
                Some(known) => known.clone(),
                None => {
                    return mistake(
                        at,
                        format!("unknown type '{name}': declare it, or load its file, first"),
                    );
                }
            }
        } else {
            return self.expected("a type");
        }))
    }

    /// Reads a range, a divisor or a modulus, if one comes next.
    fn modifier(&mut self, draft: &mut Draft) -> Parsed<bool> {
        if self.eat(b'(') {
            draft.ranges = self.ranges(b')')?;
        } else if self.eat(b'%') {
            draft.modulus = Some(self.bound()?);
        } else if self.eat(b'/') {
            match *self.peek(0) {
                Token::Integer(divisor @ 1..=0xffff_ffff) => draft.divisor = divisor as u32,
                _ => return self.expected("a divisor from 1 to 4294967295"),
            }
            self.next += 1;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn counts(&mut self) -> Parsed<Ranges> {
        let at = self.at();
        let counts = self.ranges(b']')?;
        let is_count =
            |bound: f64| bound.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&bound);
        if !counts.0.iter().all(|&(low, high)| is_count(low) && is_count(high)) {
            return mistake(at, "the size of an array must be a whole number, 0 or more");
        }
        Ok(counts)
    }

    fn ranges(&mut self, close: u8) -> Parsed<Ranges> {
        let mut ranges: Vec<(f64, f64)> = Vec::new();
        while !self.eat(close) {
            if !ranges.is_empty() && !self.eat(b',') {
                return self.expected(&format!("',' or {}", Token::Mark(close)));
            }
            let at = self.at();
            let low = self.bound()?;
            let high = if self.eat(b'-') { self.bound()? } else { low };
            if high < low {
                return mistake(at, "this range ends before it starts");
            }
            if ranges.iter().any(|other| low <= other.1 && other.0 <= high) {
                return mistake(at, "this range overlaps an earlier one");
            }
            ranges.push((low, high));
        }
        Ok(Ranges(ranges))
    }

    fn bound(&mut self) -> Parsed<f64> {
        if let Token::Quoted(content) = self.peek(0)
            && let [byte] = content[..]
        {
            self.next += 1;
            return Ok(byte.into());
        }
        Ok(self.number()?.as_f64().unwrap_or_default())
    }
}

//! Bytes to values, checking every length and range. The bytes may be anyone's.

use super::number::{Format, Ranges, not_finite};
use super::pack::{no_case, within_bounds};
use super::types::{Kind, Parameter, Simple};
use super::{MAX_FIELD_BYTES, Value, ValueError};

/// Builds the values only if `KEEP`.
pub(super) struct Reader<'a, const KEEP: bool> {
    rest: &'a [u8],
    /// How many more parts may be read. Some take no bytes, so the length does not bound them.
    budget: usize,
    /// Whether NaN and the infinities are refused.
    finite_only: bool,
}

impl<'a, const KEEP: bool> Reader<'a, KEEP> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, budget: 2 * MAX_FIELD_BYTES, finite_only: false }
    }

    pub fn all(parameters: &[Parameter], bytes: &'a [u8]) -> Result<Vec<Value>, ValueError> {
        Self::new(bytes).read_to_end(parameters)
    }

    pub fn all_finite(parameters: &[Parameter], bytes: &'a [u8]) -> Result<Vec<Value>, ValueError> {
        Self { finite_only: true, ..Self::new(bytes) }.read_to_end(parameters)
    }

    fn read_to_end(mut self, parameters: &[Parameter]) -> Result<Vec<Value>, ValueError> {
        within_bounds(self.rest.len())?;
        let values = self.members(parameters, Vec::new())?;
        match self.rest.len() {
            0 => Ok(values),
            extra => Err(ValueError::new(format!("{extra} byte(s) are left over"))),
        }
    }

    /// How much of `bytes` the parameters take.
    pub fn measure(parameters: &[Parameter], bytes: &'a [u8]) -> Option<usize> {
        let mut reader = Self::new(bytes);
        reader.members(parameters, Vec::new()).ok()?;
        Some(bytes.len() - reader.rest.len())
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], ValueError> {
        self.rest.split_off(..count).ok_or_else(|| ValueError::new("the data ends too soon"))
    }

    fn take_counted(&mut self, prefix: usize) -> Result<&'a [u8], ValueError> {
        let length = self.take(prefix)?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
        self.take(length)
    }

    fn members(
        &mut self,
        parameters: &[Parameter],
        mut values: Vec<Value>,
    ) -> Result<Vec<Value>, ValueError> {
        for (index, parameter) in parameters.iter().enumerate() {
            let value =
                self.one(parameter).map_err(|error| error.within(&parameter.name, index))?;
            if KEEP {
                values.push(value);
            }
        }
        Ok(values)
    }

    fn one(&mut self, parameter: &Parameter) -> Result<Value, ValueError> {
        self.budget =
            self.budget.checked_sub(1).ok_or_else(|| ValueError::new("too many values"))?;
        let size = parameter.shape.size;
        match &parameter.shape.kind {
            Kind::Simple { written, layout: Simple::Number, .. } => {
                match written.unpack(self.take(written.bytes)?)? {
                    Value::Float(real) if self.finite_only && !real.is_finite() => {
                        Err(not_finite(real))
                    }
                    value => Ok(value),
                }
            }
            Kind::Simple { written, layout: Simple::Bytes { is_text, prefix }, .. } => {
                let content = match size {
                    Some(size) => self.take(size)?,
                    None => self.take_counted(*prefix)?,
                };
                written.ranges.check_length(content.len(), "bytes")?;
                if *is_text {
                    return Self::text(content);
                }
                Ok(Value::Bytes(if KEEP { content.to_vec() } else { Vec::new() }))
            }
            Kind::Simple { layout: Simple::LegacyArray(element), .. } => {
                self.array(element, &Ranges::default(), None)
            }
            Kind::Array { element, counts } => {
                self.array(element, counts, size.and(counts.only_value()))
            }
            Kind::Struct(class) => self.members(&class.members, Vec::new()).map(Value::List),
            Kind::Tuple(parameters) => self.members(parameters, Vec::new()).map(Value::List),
            Kind::Switch(switch) => {
                let before = self.rest;
                let key = self.one(&switch.key)?;
                let case =
                    switch.case(&before[..before.len() - self.rest.len()]).ok_or_else(no_case)?;
                self.members(case, Vec::from_iter(KEEP.then_some(key))).map(Value::List)
            }
        }
    }

    fn text(content: &[u8]) -> Result<Value, ValueError> {
        let text = str::from_utf8(content).map_err(|_| ValueError::new("the text is not UTF-8"))?;
        Ok(Value::Text(if KEEP { text.to_owned() } else { String::new() }))
    }

    /// Without a `fixed` count, the length in bytes comes first.
    fn array(
        &mut self,
        element: &Parameter,
        counts: &Ranges,
        fixed: Option<usize>,
    ) -> Result<Value, ValueError> {
        let mut after = None;
        if fixed.is_none() {
            let content = self.take_counted(2)?;
            after = Some(std::mem::replace(&mut self.rest, content));
        }
        let is_text = element.as_byte().is_some_and(|number| number.format == Format::Char);
        let (content, mut values, mut count) = (self.rest, Vec::new(), 0);
        while fixed.map_or(!self.rest.is_empty(), |fixed| count < fixed) {
            let value = self.one(element).map_err(|error| error.within("", count))?;
            if KEEP && !is_text {
                values.push(value);
            }
            count += 1;
        }
        counts.check_length(count, "elements")?;
        self.rest = after.unwrap_or(self.rest);
        if is_text { Self::text(&content[..count]) } else { Ok(Value::List(values)) }
    }
}

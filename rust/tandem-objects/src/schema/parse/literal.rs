//! The values of defaults and of cases.

use super::{Parsed, Parser};
use crate::schema::lexer::{Token, mistake};
use crate::schema::types::Parameter;
use crate::schema::{MAX_FIELD_BYTES, Value, pack};

impl Parser<'_> {
    /// Reads a value of `parameter`'s type. `role` is what a message calls it.
    pub(super) fn packed_literal(&mut self, parameter: &Parameter, role: &str) -> Parsed<Vec<u8>> {
        let (at, mut bytes, mut room) = (self.at(), Vec::new(), MAX_FIELD_BYTES);
        let values = self.literal(&mut room)?;
        let packed = match &values[..] {
            [value] => pack::one(parameter, value, &mut bytes),
            _ => return mistake(at, "a value can only be repeated inside brackets"),
        };
        packed
            .or_else(|error| mistake(at, format!("this {role} does not fit its type: {error}")))?;
        Ok(bytes)
    }

    /// One value, or several for `value * count`.
    fn literal(&mut self, room: &mut usize) -> Parsed<Vec<Value>> {
        if self.name_before(b'=') {
            self.next += 2;
        }
        let at = self.at();
        let value = match self.peek(0).clone() {
            Token::Quoted(bytes) => {
                self.next += 1;
                return Ok(vec![Value::Bytes(bytes)]);
            }
            Token::Mark(open @ (b'{' | b'[' | b'(')) => {
                self.next += 1;
                let close = if open == b'(' { b')' } else { open + 2 };
                return Ok(vec![self.nested(|parser| parser.list(close, room))?]);
            }
            Token::Hex(bytes) => {
                self.next += 1;
                Value::Packed(bytes)
            }
            _ => self.number()?,
        };
        let mut count = 1;
        if self.eat(b'*') {
            let Token::Integer(repeats) = *self.peek(0) else { return self.expected("a count") };
            count = usize::try_from(repeats).unwrap_or(usize::MAX);
            self.next += 1;
        }
        let each = if let Value::Packed(bytes) = &value { bytes.len().max(1) } else { 1 };
        match room.checked_sub(count.saturating_mul(each)) {
            Some(left) => *room = left,
            None => return mistake(at, "this value is too large for a field"),
        }
        Ok(vec![value; count])
    }

    fn list(&mut self, close: u8, room: &mut usize) -> Parsed<Value> {
        let mut items = Vec::new();
        if self.eat(b',') {
            self.expect(close)?;
            return Ok(Value::List(items));
        }
        while !self.eat(close) {
            items.extend(self.literal(room)?);
            if !self.eat(b',') {
                self.expect(close)?;
                break;
            }
        }
        Ok(Value::List(items))
    }

    pub(super) fn number(&mut self) -> Parsed<Value> {
        let sign = if !self.eat(b'+') && self.eat(b'-') { -1 } else { 1 };
        let value = match *self.peek(0) {
            Token::Integer(number) => Value::Int(i128::from(sign) * i128::from(number)),
            Token::Real(number) => Value::Float(f64::from(sign) * number),
            _ => return self.expected("a number"),
        };
        self.next += 1;
        Ok(value)
    }
}

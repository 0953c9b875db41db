//! Numeric types, with their divisor, modulus and ranges.

use std::fmt::{self, Display};

use super::{Value, ValueError};

/// Closed intervals. None at all means no limit.
#[derive(Clone, Debug, Default)]
pub(super) struct Ranges(pub Vec<(f64, f64)>);

impl Ranges {
    pub fn allow(&self, value: f64) -> bool {
        self.0.is_empty() || self.0.iter().any(|&(low, high)| low <= value && value <= high)
    }

    pub fn only_value(&self) -> Option<usize> {
        match self.0[..] {
            [(low, high)] if low == high => Some(low as usize),
            _ => None,
        }
    }

    pub fn first(&self) -> f64 {
        self.0.first().map_or(0.0, |range| range.0)
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self(self.0.iter().map(|&(low, high)| (change(low), change(high))).collect())
    }

    pub fn check_length(&self, length: usize, unit: &str) -> Result<(), ValueError> {
        if self.allow(length as f64) {
            return Ok(());
        }
        Err(ValueError::new(format!("a length of {length} {unit} is out of range ({self})")))
    }
}

impl Display for Ranges {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, (low, high)) in self.0.iter().enumerate() {
            write!(out, "{}{low}", if index > 0 { ", " } else { "" })?;
            if high != low {
                write!(out, " to {high}")?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Signed,
    Unsigned,
    Float,
    Char,
}

#[derive(Clone, Debug)]
pub(super) struct Number {
    pub format: Format,
    pub bytes: usize,
    pub divisor: u32,
    /// Like `ranges`, this has been multiplied by the divisor.
    pub modulus: Option<f64>,
    pub ranges: Ranges,
}

pub(super) fn round(value: f64) -> f64 {
    (value + 0.5).floor()
}

pub(super) fn not_finite(real: f64) -> ValueError {
    ValueError::new(format!("{real} is not a finite number"))
}

impl Number {
    pub fn plain(format: Format, bytes: usize) -> Self {
        Self { format, bytes, divisor: 1, modulus: None, ranges: Ranges::default() }
    }

    /// The least and the greatest integer that fit.
    pub fn limits(&self) -> (i128, i128) {
        let count = 1i128 << (8 * self.bytes);
        if self.format == Format::Signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    pub fn pack(&self, value: &Value, out: &mut Vec<u8>) -> Result<(), ValueError> {
        let raw = match value {
            Value::Int(number) if self.format != Format::Float => self.scale_integer(*number),
            Value::Text(text) if self.bytes == 1 => {
                match text.chars().map(u8::try_from).collect::<Vec<_>>()[..] {
                    [Ok(byte)] => byte.into(),
                    _ => return Err(value.mismatch("one Latin-1 character")),
                }
            }
            Value::Bytes(bytes) if self.bytes == 1 && bytes.len() == 1 => bytes[0].into(),
            _ => {
                let real = value.as_f64().ok_or_else(|| value.mismatch("a number"))?;
                let scaled = self.scale_real(real);
                if self.format == Format::Float {
                    self.check(scaled)?;
                    out.extend(scaled.to_le_bytes());
                    return Ok(());
                }
                if !scaled.is_finite() {
                    return Err(not_finite(real));
                }
                round(scaled) as i128
            }
        };
        let (least, most) = self.limits();
        self.check(raw as f64)?;
        if !(least..=most).contains(&raw) {
            return Err(self.out_of_range(raw as f64, &Ranges(vec![(least as f64, most as f64)])));
        }
        out.extend(&raw.to_le_bytes()[..self.bytes]);
        Ok(())
    }

    fn scale_integer(&self, number: i128) -> i128 {
        let scaled = number.saturating_mul(self.divisor.into());
        match self.modulus {
            Some(modulus) => scaled.rem_euclid((round(modulus) as i128).max(1)),
            // Scripts have no unsigned integer, so they hold the upper half of one as negative.
            None if self.bytes == 8 && self.format == Format::Unsigned && self.divisor == 1 => {
                i64::try_from(scaled).map_or(scaled, |bits| (bits as u64).into())
            }
            None => scaled,
        }
    }

    fn scale_real(&self, real: f64) -> f64 {
        let scaled = real * f64::from(self.divisor);
        let Some(modulus) = self.modulus else { return scaled };
        if scaled < 0.0 { (modulus - -scaled % modulus) % modulus } else { scaled % modulus }
    }

    fn check(&self, raw: f64) -> Result<(), ValueError> {
        if self.ranges.allow(raw) { Ok(()) } else { Err(self.out_of_range(raw, &self.ranges)) }
    }

    fn out_of_range(&self, raw: f64, ranges: &Ranges) -> ValueError {
        let unscale = |raw| raw / f64::from(self.divisor);
        ValueError::new(format!("{} is out of range ({})", unscale(raw), ranges.map(unscale)))
    }

    /// Zero if that is allowed, else the start of the first range.
    pub fn pack_default(&self, out: &mut Vec<u8>) {
        let raw = if self.ranges.allow(0.0) { 0.0 } else { self.ranges.first() };
        match self.format {
            Format::Float => out.extend(raw.to_le_bytes()),
            _ => out.extend(&(raw as i128).to_le_bytes()[..self.bytes]),
        }
    }

    /// `bytes` has this type's size.
    pub fn unpack(&self, bytes: &[u8]) -> Result<Value, ValueError> {
        let negative = self.format == Format::Signed && bytes[self.bytes - 1] >= 0x80;
        let mut wide = [if negative { 0xff } else { 0 }; 16];
        wide[..self.bytes].copy_from_slice(bytes);
        let raw = i128::from_le_bytes(wide);
        let real =
            if self.format == Format::Float { f64::from_bits(raw as u64) } else { raw as f64 };
        self.check(real)?;
        // Rounding can give the modulus itself, but nothing that packs a value gives more.
        if let Some(modulus) = self.modulus
            && !(0.0..=modulus.ceil()).contains(&real)
        {
            return Err(self.out_of_range(real, &Ranges(vec![(0.0, modulus)])));
        }
        Ok(match self.format {
            Format::Char => Value::Text(char::from(bytes[0]).into()),
            Format::Signed | Format::Unsigned if self.divisor == 1 => Value::Int(raw),
            _ => Value::Float(real / f64::from(self.divisor)),
        })
    }
}

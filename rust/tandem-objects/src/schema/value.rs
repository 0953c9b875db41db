//! Arguments, apart from any layout.

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i128),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// An array; the members of a struct; or the key of a switch and the members of its case.
    List(Vec<Value>),
    /// Bytes that are in the layout already: a schema's `<0a0b>`.
    Packed(Vec<u8>),
}

impl Value {
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn mismatch(&self, wanted: &str) -> ValueError {
        let found = match self {
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Text(_) => "a string",
            Self::Bytes(_) | Self::Packed(_) => "bytes",
            Self::List(_) => "an array",
        };
        ValueError::new(format!("expected {wanted}, got {found}"))
    }
}

/// Why arguments do not fit a field, and which of them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{cause}", if path.is_empty() { "" } else { ": " })]
pub struct ValueError {
    path: String,
    cause: String,
}

impl ValueError {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self { path: String::new(), cause: cause.into() }
    }

    /// Adds the enclosing part to the path: its name, or failing that its index.
    pub(super) fn within(mut self, name: &str, index: usize) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = match name {
            "" => format!("[{index}]{dot}{}", self.path),
            _ => format!("{name}{dot}{}", self.path),
        };
        self
    }
}

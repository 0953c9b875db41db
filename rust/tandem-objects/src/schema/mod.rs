//! `.dc` schemas: the language, Panda3D's hash of it, and Panda3D's layout of a field's arguments.

mod class;
mod fingerprint;
mod hash;
mod keywords;
mod lexer;
mod number;
mod pack;
mod parse;
mod types;
mod unpack;
mod value;

use std::sync::Arc;

use ahash::AHashMap;
pub use class::{Class, ClassId, Field, FieldId};
pub use keywords::Keywords;
pub use value::{Value, ValueError};

/// The most that the packed arguments of one field may take.
pub const MAX_FIELD_BYTES: usize = 256 << 10;

/// A mistake in a schema. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}:{column}: {cause}")]
pub struct SchemaError {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub cause: String,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// Structs too, because they take up numbers.
    classes: Vec<Arc<Class>>,
    class_ids: AHashMap<String, ClassId>,
    /// The members of structs too, for the same reason.
    fields: Vec<Arc<Field>>,
    /// What each typedef, struct, dclass and named switch stands for as a type.
    types: AHashMap<String, types::Parameter>,
    /// The keywords that a `keyword` line has named.
    declared_keywords: Vec<String>,
}

impl Schema {
    /// Adds the declarations in `source`. After a mistake the schema is as it was.
    pub fn parse(&mut self, file: &str, source: &[u8]) -> Result<(), SchemaError> {
        let text = lexer::decode(source);
        let mut grown = self.clone();
        parse::parse(&mut grown, &text).map_err(|mistake| {
            let (line, column) = lexer::position(&text, mistake.at);
            SchemaError { file: file.to_owned(), line, column, cause: mistake.cause }
        })?;
        *self = grown;
        Ok(())
    }

    /// The files that `source` names in lines of the form `// include "other.dc"`, which to
    /// Panda3D are comments.
    pub fn includes(source: &[u8]) -> Vec<String> {
        let name = |line: &str| {
            let rest = line.trim().strip_prefix("//")?.trim_start().strip_prefix("include")?;
            let name = rest.trim_start().strip_prefix('"')?.strip_suffix('"')?;
            name.ends_with(".dc").then(|| name.to_owned())
        };
        String::from_utf8_lossy(&lexer::decode(source))
            .split(['\r', '\n'])
            .filter_map(name)
            .collect()
    }

    /// The number that Panda3D's `DCFile.get_hash()` gives.
    pub fn hash(&self) -> u32 {
        hash::of_classes(&self.classes)
    }

    /// Covers the hash, and every name and default that the hash leaves out.
    pub fn fingerprint(&self) -> u32 {
        fingerprint::of(self)
    }

    /// In the order of declaration, without structs.
    pub fn dclasses(&self) -> impl Iterator<Item = &Arc<Class>> {
        self.classes.iter().filter(|class| !class.is_struct)
    }

    pub fn dclass(&self, id: ClassId) -> Option<&Arc<Class>> {
        self.classes.get(usize::from(id)).filter(|class| !class.is_struct)
    }

    pub fn dclass_named(&self, name: &str) -> Result<&Arc<Class>, UnknownName> {
        let found = self.class_ids.get(name).and_then(|&id| self.dclass(id));
        found.ok_or_else(|| UnknownName::Class(name.to_owned()))
    }

    pub fn field(&self, id: FieldId) -> Option<&Arc<Field>> {
        self.fields.get(usize::from(id))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownName {
    #[error("the schema has no dclass called '{0}'")]
    Class(String),
    #[error("the dclass {0} has no field called '{1}'")]
    Field(String, String),
}

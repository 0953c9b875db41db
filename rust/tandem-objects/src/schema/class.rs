//! Classes and their fields.

use std::sync::Arc;

use ahash::AHashMap;

use super::keywords::KeywordList;
use super::types::{Kind, Parameter, describe_all};
use super::unpack::Reader;
use super::{Keywords, UnknownName, Value, ValueError, pack};

pub type ClassId = u16;
/// Unique in the schema, and the same as Panda3D's field number.
pub type FieldId = u16;

#[derive(Debug)]
pub struct Field {
    pub id: FieldId,
    pub name: String,
    pub keywords: Keywords,
    pub(super) written: KeywordList,
    pub(super) form: Form,
    /// Those of all its atoms in a row, if it is molecular.
    pub(super) parameters: Vec<Parameter>,
}

#[derive(Debug)]
pub(super) enum Form {
    Atomic,
    Molecular(Vec<Arc<Field>>),
    Parameter,
}

impl Field {
    /// Gives only what [`check`](Self::check) accepts, since a client hangs up on anything else.
    pub fn pack(&self, args: &[Value]) -> Result<Vec<u8>, ValueError> {
        let mut out = Vec::new();
        pack::members(&self.parameters, args, &mut out).map_err(|error| self.blame(error))?;
        self.check(&out).map(|()| out)
    }

    pub fn unpack(&self, bytes: &[u8]) -> Result<Vec<Value>, ValueError> {
        Reader::<true>::all(&self.parameters, bytes).map_err(|error| self.blame(error))
    }

    /// Fails just when [`unpack`](Self::unpack) would, but builds nothing.
    pub fn check(&self, bytes: &[u8]) -> Result<(), ValueError> {
        Reader::<false>::all(&self.parameters, bytes).map(drop).map_err(|error| self.blame(error))
    }

    /// Like [`check`](Self::check), and every number must be finite.
    pub fn check_from_client(&self, bytes: &[u8]) -> Result<(), ValueError> {
        let checked = Reader::<false>::all_finite(&self.parameters, bytes);
        checked.map(drop).map_err(|error| self.blame(error))
    }

    pub fn pack_default(&self) -> Result<Vec<u8>, ValueError> {
        let mut out = Vec::new();
        pack::defaults(&self.parameters, &mut out).map_err(|error| self.blame(error))?;
        self.check(&out).map(|()| out)
    }

    fn blame(&self, error: ValueError) -> ValueError {
        error.within(&self.name, 0)
    }

    /// Whether it was declared like a variable and not like a method.
    pub fn is_parameter(&self) -> bool {
        matches!(self.form, Form::Parameter)
    }

    /// The atomic fields of a molecular one; empty for any other.
    pub fn atoms(&self) -> &[Arc<Field>] {
        match &self.form {
            Form::Molecular(atoms) => atoms,
            _ => &[],
        }
    }

    /// Each atom with its share of `bytes`, which have been checked; or else the field itself.
    pub fn split<'a>(&'a self, mut bytes: &'a [u8]) -> impl Iterator<Item = (&'a Field, &'a [u8])> {
        let whole = self.atoms().is_empty().then_some((self, bytes));
        whole.into_iter().chain(self.atoms().iter().map_while(move |atom| {
            let share;
            (share, bytes) = bytes.split_at(Reader::<false>::measure(&atom.parameters, bytes)?);
            Some((&**atom, share))
        }))
    }

    /// Its types as text, which changes whenever the same bytes would mean something else.
    pub fn layout(&self) -> String {
        let mut text = String::new();
        describe_all(&self.parameters, &mut text);
        text
    }

    pub(super) fn as_member(&self) -> Option<Parameter> {
        match self.form {
            Form::Molecular(_) => None,
            Form::Parameter => self.parameters.first().cloned(),
            Form::Atomic => {
                let tuple = Parameter::of(Kind::Tuple(self.parameters.clone()));
                Some(Parameter { name: self.name.clone(), ..tuple })
            }
        }
    }
}

/// A dclass or a struct.
#[derive(Debug, Default)]
pub struct Class {
    pub id: ClassId,
    pub name: String,
    pub(super) is_struct: bool,
    pub(super) parents: Vec<Arc<Class>>,
    /// A struct's method that has the struct's name. It has no number, and is packed first.
    pub(super) constructor: Option<Field>,
    pub(super) own: Vec<Arc<Field>>,
    /// Inherited ones too, by number.
    fields: Vec<Arc<Field>>,
    by_name: AHashMap<String, Arc<Field>>,
    /// What it holds as the type of a parameter.
    pub(super) members: Vec<Parameter>,
}

impl Class {
    /// With the inherited ones, in the order of declaration.
    pub fn fields(&self) -> &[Arc<Field>] {
        &self.fields
    }

    pub fn field(&self, id: FieldId) -> Option<&Arc<Field>> {
        self.fields.binary_search_by_key(&id, |field| field.id).ok().map(|at| &self.fields[at])
    }

    pub fn field_named(&self, name: &str) -> Result<&Arc<Field>, UnknownName> {
        self.by_name.get(name).ok_or_else(|| UnknownName::Field(self.name.clone(), name.to_owned()))
    }

    /// Like [`Field::split`], for an object of this class. An inherited molecular field may name an
    /// atom that has been declared again: its share goes to the new field if that is alike, and
    /// else to none.
    pub fn split<'a>(
        &'a self,
        field: &'a Field,
        bytes: &'a [u8],
    ) -> impl Iterator<Item = (&'a Field, &'a [u8])> {
        field.split(bytes).filter_map(move |(atom, share)| {
            if atom.id == field.id || self.field(atom.id).is_some() {
                return Some((atom, share));
            }
            let new = self.by_name.get(&atom.name).filter(|new| new.atoms().is_empty())?;
            let is_alike = new.keywords == atom.keywords && new.layout() == atom.layout();
            (is_alike && new.check(share).is_ok()).then_some((&**new, share))
        })
    }

    /// Where two parents have a field of one name, the earlier parent's counts.
    pub(super) fn inherit(&mut self, parent: Arc<Class>) {
        for (name, field) in &parent.by_name {
            self.by_name.entry(name.clone()).or_insert_with(|| field.clone());
        }
        self.parents.push(parent);
    }

    pub(super) fn add(&mut self, field: Arc<Field>) {
        if !field.name.is_empty() {
            self.by_name.insert(field.name.clone(), field.clone());
        }
        self.own.push(field);
    }

    pub(super) fn finish(&mut self) {
        // Panda3D does not pass on a struct's unnamed members.
        let unnamed = self.own.iter().filter(|field| field.name.is_empty());
        self.fields = self.by_name.values().chain(unnamed).cloned().collect();
        self.fields.sort_by_key(|field| field.id);
        let all = self.constructor.iter().chain(self.fields.iter().map(|field| &**field));
        self.members = all.filter_map(Field::as_member).collect();
    }
}

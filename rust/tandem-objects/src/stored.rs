//! The last values of an object's fields.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::schema::{Class, Field, FieldId, Keywords};
use crate::wire::Fields;

/// Packed, and in order of number.
#[derive(Clone, Debug, Default)]
pub struct Stored(Vec<(FieldId, SmallVec<[u8; 32]>)>);

impl Stored {
    pub fn get(&self, field: FieldId) -> Option<&[u8]> {
        self.0.binary_search_by_key(&field, |entry| entry.0).ok().map(|at| &self.0[at].1[..])
    }

    pub fn set(&mut self, field: FieldId, args: &[u8]) {
        match self.0.binary_search_by_key(&field, |entry| entry.0) {
            Ok(at) => self.0[at].1 = SmallVec::from_slice(args),
            Err(at) => self.0.insert(at, (field, SmallVec::from_slice(args))),
        }
    }

    pub fn remove(&mut self, field: FieldId) {
        self.0.retain(|entry| entry.0 != field);
    }

    /// Sets `field` of an object of `class`, or each of its atoms.
    pub fn keep(&mut self, class: &Class, field: &Field, args: &[u8]) {
        class.split(field, args).for_each(|(atom, args)| self.set(atom.id, args));
    }

    /// The arguments of `field`, or those of its atoms in a row, if all have a value.
    pub fn read(&self, class: &Class, field: &Field) -> Option<Vec<u8>> {
        if field.atoms().is_empty() {
            return self.get(field.id).map(<[u8]>::to_vec);
        }
        let share = |atom: &Arc<Field>| self.get(class.field_named(&atom.name).ok()?.id);
        Some(field.atoms().iter().map(share).collect::<Option<Vec<_>>>()?.concat())
    }

    pub fn iter(&self) -> impl Iterator<Item = (FieldId, &[u8])> {
        self.0.iter().map(|(field, args)| (*field, &args[..]))
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, args)| args.len()).sum()
    }

    /// Those that come with the object, and have one of the keywords of `audience`.
    pub fn shown(&self, class: &Class, audience: Keywords) -> Fields<'_> {
        let is_shown = |keywords: Keywords| keywords.any(Keywords::KEPT) && keywords.any(audience);
        self.iter()
            .filter(|&(id, _)| class.field(id).is_some_and(|field| is_shown(field.keywords)))
            .collect()
    }
}

impl<'a> FromIterator<(FieldId, &'a [u8])> for Stored {
    fn from_iter<T: IntoIterator<Item = (FieldId, &'a [u8])>>(fields: T) -> Self {
        let mut stored = Self::default();
        fields.into_iter().for_each(|(field, args)| stored.set(field, args));
        stored
    }
}

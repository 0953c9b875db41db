//! `dclass` and `struct`.

use std::sync::Arc;

use super::{Parsed, Parser};
use crate::schema::class::Form;
use crate::schema::keywords::KeywordList;
use crate::schema::lexer::{Token, mistake};
use crate::schema::types::{Kind, Parameter};
use crate::schema::{Class, Field};

impl Parser<'_> {
    pub(super) fn top_level_class(&mut self, is_struct: bool) -> Parsed<()> {
        let at = self.at();
        let mut class = self.class(is_struct)?;
        class.id = next_id(at, self.schema.classes.len(), "classes")?;
        let class = Arc::new(class);
        self.define(at, &class.name, Parameter::of(Kind::Struct(class.clone())))?;
        self.schema.class_ids.insert(class.name.clone(), class.id);
        self.schema.classes.push(class);
        Ok(())
    }

    /// What follows the word `dclass` or `struct`.
    pub(super) fn class(&mut self, is_struct: bool) -> Parsed<Class> {
        let mut class = Class::default();
        class.is_struct = is_struct;
        match self.name() {
            Some(name) => class.name = name.to_owned(),
            None if is_struct => {}
            None => return self.expected("a name for the dclass"),
        }
        if self.eat(b':') {
            class.inherit(self.parent(is_struct)?);
            while self.eat(b',') {
                class.inherit(self.parent(is_struct)?);
            }
        }
        self.expect(b'{')?;
        while !self.eat(b'}') {
            if !self.eat(b';') {
                self.field(&mut class)?;
            }
        }
        class.finish();
        Ok(class)
    }

    fn parent(&mut self, is_struct: bool) -> Parsed<Arc<Class>> {
        let at = self.at();
        let Some(name) = self.name() else { return self.expected("the name of a parent") };
        match self.schema.class_ids.get(name).map(|&id| &self.schema.classes[usize::from(id)]) {
            Some(parent) if parent.is_struct == is_struct => Ok(parent.clone()),
            Some(_) => {
                mistake(at, "a dclass can only inherit from dclasses, and a struct from structs")
            }
            None => {
                mistake(at, format!("unknown parent '{name}': declare it, or load its file, first"))
            }
        }
    }

    fn field(&mut self, class: &mut Class) -> Parsed<()> {
        let at = self.at();
        let (name, form, parameters) = if self.name_before(b'(') {
            let (name, parameters) = self.method()?;
            (name, Form::Atomic, parameters)
        } else if self.name_before(b':') {
            let name = self.name().unwrap_or_default().to_owned();
            let atoms = self.atoms(class)?;
            let parameters = atoms.iter().flat_map(|atom| atom.parameters.clone()).collect();
            (name, Form::Molecular(atoms), parameters)
        } else {
            let parameter = self.parameter()?;
            if parameter.name.is_empty() && !class.is_struct {
                return self.expected("a name for the field");
            }
            (parameter.name.clone(), Form::Parameter, vec![parameter])
        };
        let written = match &form {
            Form::Molecular(atoms) => atoms[0].written.clone(),
            _ if class.is_struct => KeywordList::default(),
            _ => self.keywords(),
        };
        if let Token::Word(word) = *self.peek(0) {
            if self.is_keyword(word) {
                return mistake(
                    self.at(),
                    "a molecular field or a struct's member takes no keywords",
                );
            }
            if matches!(self.peek(1), Token::Mark(b';') | Token::Word(_))
                && self.peek_name().is_some()
            {
                return mistake(self.at(), format!("unknown keyword '{word}'"));
            }
        }
        self.expect(b';')?;
        let id = next_id(at, self.schema.fields.len(), "fields")?;
        let field = Field { id, name, keywords: written.built_in(), written, form, parameters };
        self.add_field(at, class, field)
    }

    fn add_field(&mut self, at: usize, class: &mut Class, field: Field) -> Parsed<()> {
        let name = &field.name;
        if !name.is_empty() && *name == class.name {
            if !class.is_struct
                || class.constructor.is_some()
                || !matches!(field.form, Form::Atomic)
            {
                return mistake(at, format!("a field cannot have the name of its class, '{name}'"));
            }
            class.constructor = Some(field);
            return Ok(());
        }
        if !name.is_empty() && class.own.iter().any(|other| other.name == *name) {
            return mistake(at, format!("there is already a field called '{name}'"));
        }
        let field = Arc::new(field);
        self.schema.fields.push(field.clone());
        class.add(field);
        Ok(())
    }

    /// `name(parameters)`.
    pub(super) fn method(&mut self) -> Parsed<(String, Vec<Parameter>)> {
        let name = self.name().unwrap_or_default().to_owned();
        self.expect(b'(')?;
        let mut parameters = Vec::new();
        while !self.eat(b')') {
            if !parameters.is_empty() && !self.eat(b',') {
                return self.expected("',' or ')'");
            }
            parameters.push(self.parameter()?);
        }
        Ok((name, parameters))
    }

    /// `: a, b`.
    fn atoms(&mut self, class: &Class) -> Parsed<Vec<Arc<Field>>> {
        let mut atoms: Vec<Arc<Field>> = Vec::new();
        while self.eat(if atoms.is_empty() { b':' } else { b',' }) {
            let at = self.at();
            let Some(name) = self.name() else { return self.expected("the name of a field") };
            let atom = class.field_named(name).or_else(|error| mistake(at, error.to_string()))?;
            if !matches!(atom.form, Form::Atomic) {
                return mistake(at, format!("'{name}' is not an atomic field"));
            }
            if let Some(first) =
                atoms.first().filter(|first| first.written.names != atom.written.names)
            {
                return mistake(
                    at,
                    format!("'{name}' must have the same keywords as '{}'", first.name),
                );
            }
            atoms.push(atom.clone());
        }
        Ok(atoms)
    }

    fn keywords(&mut self) -> KeywordList {
        let mut list = KeywordList::default();
        while let Token::Word(word) = *self.peek(0)
            && self.is_keyword(word)
        {
            list.declared |= self.is_declared_keyword(word);
            list.names.push(word.to_owned());
            self.next += 1;
        }
        list.names.sort();
        list.names.dedup();
        list
    }
}

fn next_id(at: usize, count: usize, things: &str) -> Parsed<u16> {
    u16::try_from(count).or_else(|_| mistake(at, format!("a schema holds at most 65536 {things}")))
}

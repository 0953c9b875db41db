//! Panda3D's hash of a schema: a sum of numbers, each weighted by the next of 10,000 primes.

use std::sync::{Arc, LazyLock};

use super::class::Form;
use super::keywords::KeywordList;
use super::number::{Format, Ranges};
use super::types::{Kind, Parameter, Switch};
use super::{Class, Field};

static PRIMES: LazyLock<Vec<u32>> = LazyLock::new(|| {
    const TEN_THOUSANDTH: usize = 104_729;
    let (mut composite, mut primes) = (vec![false; TEN_THOUSANDTH + 1], Vec::new());
    for number in 2..=TEN_THOUSANDTH {
        if !composite[number] {
            primes.push(number as u32);
            (number..=TEN_THOUSANDTH)
                .step_by(number)
                .for_each(|multiple| composite[multiple] = true);
        }
    }
    primes
});

/// What Panda3D has for the number of something that has none.
const UNNUMBERED: i64 = -1;

pub(super) fn of_classes(classes: &[Arc<Class>]) -> u32 {
    let mut hash = Hash::default();
    // Stands for Panda3D's default rules of inheritance.
    hash.number(1);
    hash.count(classes);
    classes.iter().for_each(|class| hash.class(class));
    hash.sum
}

#[derive(Default)]
struct Hash {
    sum: u32,
    terms: usize,
}

impl Hash {
    fn number(&mut self, number: i64) {
        let term = PRIMES[self.terms % PRIMES.len()].wrapping_mul(number as u32);
        self.sum = self.sum.wrapping_add(term);
        self.terms += 1;
    }

    /// As x86 turns a double into an int.
    fn real(&mut self, real: f64) {
        let fits = real.trunc() >= i32::MIN.into() && real.trunc() <= i32::MAX.into();
        self.number(if fits { real as i64 } else { i32::MIN.into() });
    }

    fn count<T>(&mut self, items: &[T]) {
        self.number(items.len() as i64);
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.count(bytes.as_ref());
        bytes.as_ref().iter().for_each(|&byte| self.number(byte.into()));
    }

    fn class(&mut self, class: &Class) {
        self.bytes(&class.name);
        if class.is_struct {
            self.number(1);
        }
        self.count(&class.parents);
        for parent in &class.parents {
            self.number(if parent.is_struct { UNNUMBERED } else { parent.id.into() });
        }
        if let Some(constructor) = &class.constructor {
            self.method(
                &constructor.name,
                UNNUMBERED,
                &constructor.parameters,
                &constructor.written,
            );
        }
        self.count(&class.own);
        class.own.iter().for_each(|field| self.field(field));
    }

    fn field(&mut self, field: &Field) {
        match &field.form {
            Form::Atomic => {
                self.method(&field.name, field.id.into(), &field.parameters, &field.written)
            }
            Form::Molecular(atoms) => {
                self.bytes(&field.name);
                self.number(field.id.into());
                self.count(atoms);
                atoms.iter().for_each(|atom| self.field(atom));
            }
            Form::Parameter => {
                if !field.written.names.is_empty() {
                    self.keywords(&field.written);
                }
                self.parameters(&field.parameters);
            }
        }
    }

    fn method(
        &mut self,
        name: &str,
        number: i64,
        parameters: &[Parameter],
        keywords: &KeywordList,
    ) {
        self.bytes(name);
        self.number(number);
        self.count(parameters);
        self.parameters(parameters);
        self.keywords(keywords);
    }

    fn keywords(&mut self, keywords: &KeywordList) {
        if keywords.declared {
            self.count(&keywords.names);
            keywords.names.iter().for_each(|name| self.bytes(name));
        } else {
            self.number(keywords.built_in().0.into());
        }
    }

    fn parameters(&mut self, parameters: &[Parameter]) {
        parameters.iter().for_each(|parameter| self.parameter(parameter));
    }

    fn parameter(&mut self, parameter: &Parameter) {
        match &parameter.shape.kind {
            Kind::Simple { code, written, .. } => {
                self.number((*code).into());
                self.number(written.divisor.into());
                written.modulus.into_iter().for_each(|modulus| self.real(modulus));
                self.ranges(&written.ranges, written.format);
            }
            Kind::Array { element, counts } => {
                self.parameter(element);
                self.ranges(counts, Format::Unsigned);
            }
            Kind::Struct(class) => self.class(class),
            Kind::Tuple(parameters) => self.parameters(parameters),
            Kind::Switch(switch) => self.switch(switch),
        }
    }

    fn ranges(&mut self, ranges: &Ranges, format: Format) {
        if !ranges.0.is_empty() {
            self.count(&ranges.0);
        }
        for bound in ranges.0.iter().flat_map(|&(low, high)| [low, high]) {
            match format {
                Format::Float => self.real(bound),
                _ => self.number(bound as i128 as i64),
            }
        }
    }

    fn switch(&mut self, switch: &Switch) {
        let key = |hash: &mut Self| match (&switch.key_method, &switch.key.shape.kind) {
            (Some(name), Kind::Tuple(parameters)) => {
                hash.method(name, UNNUMBERED, parameters, &KeywordList::default());
            }
            _ => hash.parameter(&switch.key),
        };
        let body = |hash: &mut Self, members: &[Parameter]| {
            hash.number(members.len() as i64 + 1);
            key(hash);
            hash.parameters(members);
        };
        self.bytes(&switch.name);
        key(self);
        self.count(&switch.cases);
        for (value, members) in &switch.cases {
            self.bytes(value);
            body(self, members);
        }
        switch.default.iter().for_each(|members| body(self, members));
    }
}

//! What peers compare. Panda3D's hash leaves out defaults and the names of variable-like fields,
//! struct members and parameters, so two schemas with one hash can swap what their values mean.

use ring::digest::{Context, SHA256};

use super::types::{Kind, Parameter};
use super::{Field, Schema};

pub(super) fn of(schema: &Schema) -> u32 {
    let mut print = Fingerprint(Context::new(&SHA256));
    print.bytes(&schema.hash().to_le_bytes());
    for class in &schema.classes {
        print.bytes(class.name.as_bytes());
        class.constructor.iter().for_each(|field| print.field(field));
        class.own.iter().for_each(|field| print.field(field));
    }
    let digest = print.0.finish();
    u32::from_le_bytes(std::array::from_fn(|at| digest.as_ref()[at]))
}

struct Fingerprint(Context);

impl Fingerprint {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0.update(&(bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
    }

    fn field(&mut self, field: &Field) {
        self.bytes(field.name.as_bytes());
        field.parameters.iter().for_each(|parameter| self.parameter(parameter));
    }

    fn parameter(&mut self, parameter: &Parameter) {
        self.bytes(parameter.name.as_bytes());
        self.bytes(parameter.default.as_deref().unwrap_or_default());
        match &parameter.shape.kind {
            // A struct is among the classes.
            Kind::Simple { .. } | Kind::Struct(_) => {}
            Kind::Array { element, .. } => self.parameter(element),
            Kind::Tuple(members) => members.iter().for_each(|member| self.parameter(member)),
            Kind::Switch(switch) => {
                self.parameter(&switch.key);
                switch.bodies().flatten().for_each(|member| self.parameter(member));
            }
        }
    }
}

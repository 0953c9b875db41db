//! Finds the script or the scene for a view, and the member of it that takes a field.

use std::cell::RefCell;

use ahash::AHashMap;
use godot::classes::{ProjectSettings, Script};
use godot::prelude::*;
use tandem_objects::schema::Field;

use super::object::TandemObject;
use super::{Outcome, attempt, invalid};

#[derive(Clone)]
pub enum Handler {
    Method(StringName),
    Property(StringName),
}

#[derive(Default)]
pub struct Views {
    /// `None` for a name that was looked for in vain.
    sources: RefCell<AHashMap<String, Option<Gd<Resource>>>>,
    /// By script and field name.
    handlers: RefCell<AHashMap<InstanceId, AHashMap<String, Option<Handler>>>>,
}

impl Views {
    pub fn register(&self, name: &GString, source: Option<Gd<Resource>>) -> Outcome {
        let source =
            source.filter(|source| source.is_class("PackedScene") || source.is_class("Script"));
        let source =
            source.ok_or_else(|| invalid(format!("the view {name} needs a script or a scene")))?;
        if let Ok(script) = source.clone().try_cast::<Script>() {
            check(&script, &name.to_string())?;
        }
        self.sources.borrow_mut().insert(name.to_string(), Some(source));
        Ok(())
    }

    /// The view for the first of the `suffixes` that has one, or else a plain object. Runs scripts.
    pub fn instantiate(&self, dclass: &str, suffixes: &[&str]) -> Gd<TandemObject> {
        let found = suffixes
            .iter()
            .map(|suffix| format!("{dclass}{suffix}"))
            .find_map(|name| Some((self.source(&name)?, name)));
        let view = found.and_then(|(source, name)| attempt("Tandem", || make(source, &name)).ok());
        view.unwrap_or_else(TandemObject::new_alloc)
    }

    fn source(&self, name: &str) -> Option<Gd<Resource>> {
        if let Some(known) = self.sources.borrow().get(name) {
            return known.clone();
        }
        let classes = ProjectSettings::singleton().get_global_class_list();
        let entry =
            classes.iter_shared().find(|entry| entry.get_or_nil("class").to_string() == name);
        let script = entry.and_then(|entry| {
            attempt("Tandem", || {
                Ok(try_load::<Script>(&entry.get_or_nil("path").stringify())?.upcast())
            })
            .ok()
        });
        self.sources.borrow_mut().insert(name.to_owned(), script.clone());
        script
    }

    /// Only a script's own members count, so that a field called `setName` or `free` is not the engine's.
    pub fn handler(&self, view: &Gd<TandemObject>, field: &Field) -> Option<Handler> {
        let script = view.get_script()?;
        let mut handlers = self.handlers.borrow_mut();
        let handlers = handlers.entry(script.instance_id()).or_default();
        if let Some(known) = handlers.get(&field.name) {
            return known.clone();
        }
        handlers.entry(field.name.clone()).or_insert(look_up(script, field)).clone()
    }
}

fn look_up(script: Gd<Script>, field: &Field) -> Option<Handler> {
    let exact = GString::from(&field.name);
    let names = [exact.clone(), exact.to_snake_case()];
    let among = |members: Array<VarDictionary>| {
        let has = |name: &&GString| {
            members.iter_shared().any(|member| member.get_or_nil("name").stringify() == **name)
        };
        names.iter().find(has).map(StringName::from)
    };
    if let Some(method) = among(script.get_script_method_list()) {
        Some(Handler::Method(method))
    } else if field.is_parameter() {
        among(script.get_script_property_list()).map(Handler::Property)
    } else {
        None
    }
}

fn check(script: &Gd<Script>, name: &str) -> Outcome {
    if script.get_instance_base_type() == "TandemObject" && script.can_instantiate() {
        return Ok(());
    }
    Err(invalid(format!("the script of the view {name} must compile and extend TandemObject")))
}

fn make(source: Gd<Resource>, name: &str) -> Outcome<Gd<TandemObject>> {
    match source.try_cast::<Script>() {
        Ok(script) => {
            check(&script, name)?;
            let mut view = TandemObject::new_alloc();
            view.set_script(&script);
            Ok(view)
        }
        Err(other) => {
            let root = other.try_cast::<PackedScene>().ok().and_then(|scene| scene.instantiate());
            let view = root.and_then(|root| root.try_cast().map_err(Gd::free).ok());
            view.ok_or_else(|| {
                invalid(format!("the root of the scene for the view {name} must be a TandemObject"))
            })
        }
    }
}

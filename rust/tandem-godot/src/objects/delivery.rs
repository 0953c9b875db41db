//! Makes views, calls them and ends them. All of this runs scripts, which may free any node, delete
//! any object or stop the repository; so each step looks again for what it needs.

use std::rc::Rc;
use std::sync::Arc;

use godot::prelude::*;
use tandem_objects::schema::{Field, Keywords};
use tandem_objects::{ClientId, ObjectId};

use super::host::{Host, Kind};
use super::object::{Binding, TandemObject};
use super::views::Handler;
use super::{emit, values};
use crate::engine::direct::try_set;
use crate::value::Numbers;

/// Far less than would overflow the stack.
const MAX_DEPTH: u32 = 64;

impl Host {
    /// The view enters the tree, gets its stored fields, and then `_generated`.
    pub fn generate(self: &Rc<Self>, id: ObjectId, kind: Kind) -> Option<Gd<TandemObject>> {
        let class = self.facts(id, |facts| facts.class.clone())?;
        let suffixes: &[&str] = match kind {
            Kind::Owner => &["OV"],
            Kind::Main if !self.is_ai() => &[""],
            Kind::Main if id.is_global() => &["UD", "AI"],
            Kind::Main => &["AI"],
        };
        let mut view = self.views.instantiate(&class.name, suffixes);
        let (Ok(mut repository), Some(location)) =
            (Gd::<Node>::try_from_instance_id(self.node), self.facts(id, |facts| facts.location))
        else {
            view.queue_free();
            return None;
        };
        view.set_name(&format!("{}{}_{}", class.name, suffixes[0], id.0));
        let node = view.instance_id();
        view.bind_mut().binding =
            Some(Binding { host: Rc::downgrade(self), node, id, kind, class, location });
        self.nodes.borrow_mut().insert((id, kind), node);
        repository.add_child(&view);
        self.deliver_stored(id, kind);
        TandemObject::generated(self.view(id, kind)?);
        emit(self.view(id, kind)?.instance_id(), "generated", &[]);
        self.view(id, kind)
    }

    pub fn deliver_stored(&self, id: ObjectId, kind: Kind) {
        let fields = self.facts(id, |facts| facts.class.clone());
        for field in fields.iter().flat_map(|class| class.fields()) {
            // Read one at a time, since a setter may set a later field.
            if let Some(Some(args)) =
                self.facts(id, |facts| facts.fields.get(field.id).map(<[u8]>::to_vec))
                && self.is_for(kind, field)
            {
                self.deliver(id, kind, field, &args, None);
            }
        }
    }

    /// What only the owner may know goes only to the owner view.
    pub fn is_for(&self, kind: Kind, field: &Field) -> bool {
        self.is_ai() || field.keywords.any(Keywords::known_to(kind == Kind::Owner))
    }

    /// A molecular field goes to the methods of its atoms, unless it has one of its own.
    pub fn deliver(
        &self,
        id: ObjectId,
        kind: Kind,
        field: &Field,
        args: &[u8],
        sender: Option<ClientId>,
    ) {
        let Some(mut view) = self.view(id, kind) else { return };
        let Some(handler) = self.views.handler(&view, field) else {
            let atoms = field.atoms().iter().map(Arc::as_ref).zip(field.split(args));
            return atoms.for_each(|(atom, (_, args))| self.deliver(id, kind, atom, args, sender));
        };
        let Ok(args) = field.unpack(args).map(|args| values::to_array(&args)) else { return };
        if self.depth.get() == MAX_DEPTH {
            return godot_error!(
                "Tandem: fields call each other more than {MAX_DEPTH} deep. Does the method for {} \
                 call set_field, where it should call send_update?",
                field.name
            );
        }
        self.depth.update(|depth| depth + 1);
        let outer = self.sender.replace(sender);
        match handler {
            Handler::Method(name) => drop(view.callv(&name, &args)),
            Handler::Property(name) => {
                set_variable(&view, &name, &args.front().unwrap_or_default())
            }
        }
        self.sender.set(outer);
        self.depth.update(|depth| depth - 1);
    }

    /// Tells the views that their object has moved.
    pub fn relocate(&self, id: ObjectId) {
        for kind in [Kind::Main, Kind::Owner] {
            if let Some((mut view, location)) =
                self.view(id, kind).zip(self.facts(id, |facts| facts.location))
            {
                let moved = view
                    .bind_mut()
                    .binding
                    .as_mut()
                    .map(|binding| std::mem::replace(&mut binding.location, location));
                if moved != Some(location) {
                    emit(view.instance_id(), "moved", &[]);
                }
            }
        }
    }

    /// The view gets `_disabled`, the repository emits `signal`, and the view is freed.
    pub fn disable(&self, id: ObjectId, kind: Kind, signal: Option<&str>) {
        let Some(node) = self.nodes.borrow_mut().remove(&(id, kind)) else { return };
        let view = || Gd::<TandemObject>::try_from_instance_id(node).ok();
        if let Some(view) = view() {
            TandemObject::disabled(view);
        }
        emit(node, "disabled", &[]);
        if let Some((signal, view)) = signal.zip(view()) {
            emit(self.node, signal, &[view.to_variant()]);
        }
        if let Some(mut view) = view() {
            view.queue_free();
        }
    }
}

/// A list arrives as an untyped array, and also fits a typed array or a vector.
fn set_variable(view: &Gd<TandemObject>, name: &StringName, value: &Variant) {
    let (object, label) = (view.to_variant(), view.get_name());
    if try_set(&object, name, value) || !view.is_instance_valid() {
        return;
    }
    let converted = value.try_to::<VarArray>().ok().and_then(|list| {
        let current = view.get(name);
        if current.get_type() == VariantType::ARRAY {
            let typed = current.call("duplicate", &[]);
            typed.call("clear", &[]);
            typed.call("assign", std::slice::from_ref(value));
            return (typed.call("size", &[]) == (list.len() as i64).to_variant()).then_some(typed);
        }
        let numbers: Option<Vec<f64>> =
            list.iter_shared().map(|item| item.try_to_relaxed().ok()).collect();
        let (like, numbers) = Numbers::of(&current).zip(numbers)?;
        (like.len() == numbers.len()).then(|| like.map(|index, _| numbers[index]).to_variant())
    });
    if view.is_instance_valid() && !converted.is_some_and(|value| try_set(&object, name, &value)) {
        godot_error!(
            "Tandem: the variable {name} of {label} has a type that does not fit its field."
        );
    }
}

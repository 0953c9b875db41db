//! Sets properties to the values that another peer has. Setters run scripts here.

use std::cell::RefCell;
use std::rc::Rc;

use ahash::AHashMap;
use godot::classes::Script;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use tandem_core::state::Value;

use super::property::{Property, script_variables};
use super::slot::Slot;
use crate::casts::named_setters;
use crate::value::{self, Codec};
use crate::world::Entity;

/// How far a node has come in joining the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Before `_enter_tree`: only what runs no setter.
    Outside,
    /// Before `_ready`.
    Inside,
    /// Just after it: what it overwrote, and each setter that could not yet reach its children.
    Ready,
    Running,
}

#[derive(Clone)]
pub struct Assignment {
    pub slot: Rc<Slot>,
    pub value: Variant,
    /// The value encoded; empty if it cannot be.
    pub bytes: Value,
}

impl Assignment {
    pub fn new(slot: &Rc<Slot>, value: Variant, bytes: Value) -> Self {
        Self { slot: slot.clone(), value, bytes }
    }

    /// `lanes` are the slot's own.
    pub fn of_lanes(
        entity: &Entity,
        slot: &Rc<Slot>,
        lanes: &[i32],
        codec: &Codec,
    ) -> Option<Self> {
        let value = slot.restore(lanes, &slot.get(entity)?)?;
        let bytes = if slot.is_velocity { Value::new() } else { slot.bytes_of(&value, codec) };
        Some(Self::new(slot, value, bytes))
    }
}

/// The variables of a script and its bases that have a setter.
fn variables_with_setters(script: &Gd<Script>) -> Vec<String> {
    let methods = script.get_script_method_list();
    let methods: Vec<_> =
        methods.iter_shared().filter_map(|method| Some(method.get("name")?.to_string())).collect();
    // GDScript calls an inline setter `@name_setter`.
    let inline = methods.iter().filter_map(|it| it.strip_prefix('@')?.strip_suffix("_setter"));
    let mut variables: Vec<_> = inline.map(String::from).collect();
    for script in std::iter::successors(Some(script.clone()), |script| script.get_base_script()) {
        // Of an inner class only the functions' names are known.
        let by_name = || {
            let mut all = script_variables(Some(script.clone()), PropertyUsageFlags::NONE);
            all.retain(|variable| {
                let setter = format!("set_{}", variable.trim_start_matches('_'));
                methods.iter().any(|method| method.ends_with(&setter))
            });
            all
        };
        variables.extend(named_setters(&script).unwrap_or_else(by_name));
    }
    variables
}

fn has_setter(property: &Property) -> bool {
    thread_local!(static KNOWN: RefCell<AHashMap<InstanceId, Rc<[String]>>> = RefCell::default());
    let Some((script, name)) = property.script_variable() else {
        return false;
    };
    let known = KNOWN.with_borrow(|known| known.get(&script).cloned());
    let variables = known.unwrap_or_else(|| {
        let found = Gd::try_from_instance_id(script).map(|it| variables_with_setters(&it));
        let variables: Rc<[String]> = found.unwrap_or_default().into();
        KNOWN.with_borrow_mut(|known| known.insert(script, variables.clone()));
        variables
    });
    !variables.is_empty() && variables.contains(&name.to_string())
}

pub fn runs_setter(entity: &Entity, slot: &Slot) -> bool {
    let known = slot.runs_setter.get();
    let found = known.or_else(|| Some(has_setter(&*slot.property(entity)?)));
    slot.runs_setter.set(found);
    found == Some(true)
}

/// Whether the slot must wait until its node is inside the tree.
pub fn waits_for_tree(entity: &Entity, slot: &Slot) -> bool {
    !entity.is_alive()
        || slot.property(entity).is_none_or(|it| it.needs_tree() || runs_setter(entity, slot))
}

/// Sets them all, whatever their order: one that another's setter clamps or resets is set again.
/// Returns each listed property that this changed, with its value before.
pub fn assign(
    entity: &Entity,
    all: &[Assignment],
    stage: Stage,
    codec: &Codec,
) -> Vec<(Rc<Slot>, Variant)> {
    let mut batch = Vec::with_capacity(all.len());
    for assignment in all {
        if assignment.slot.is_velocity {
            set_velocity(entity, assignment);
        } else if stage != Stage::Outside || !waits_for_tree(entity, &assignment.slot) {
            batch.push((assignment, None::<Variant>));
        }
    }
    let mut last_wrong = Vec::new();
    for pass in 0..=batch.len() {
        let (mut wrong, mut has_set) = (Vec::new(), false);
        for (position, (Assignment { slot, value, bytes }, old)) in
            batch.iter_mut().map(|(it, old)| (*it, old)).enumerate()
        {
            let Some(now) = slot.get(entity) else {
                continue;
            };
            let held = slot.bytes_of(&now, codec);
            let is_opaque = bytes.is_empty() || slot.has_named_nodes.get();
            let is_same = if is_opaque { now == *value } else { held == *bytes };
            // Only what a setter has made of the value may differ by rounding.
            let is_right = is_same || (old.is_some() && value::is_close(&now, value));
            let is_owed = pass == 0 && stage == Stage::Ready && slot.was_set_early.take();
            slot.held.replace(held);
            if !is_right {
                wrong.push(position);
            }
            let gives_up = pass > 0 && last_wrong == [position] && pass + 1 > all.len().min(2);
            if is_owed || !(is_right || gives_up) {
                slot.set(entity, value, &now);
                has_set = true;
                if !is_right {
                    old.get_or_insert(now);
                }
                if matches!(stage, Stage::Outside | Stage::Inside) && entity.is_alive() {
                    slot.was_set_early.set(
                        slot.property(entity).is_some_and(|it| it.script_variable().is_some()),
                    );
                }
            }
        }
        let is_stuck = pass > 1 && wrong == last_wrong;
        last_wrong = wrong;
        if !has_set || is_stuck {
            break;
        }
    }
    let mut changed = Vec::new();
    for (position, (assignment, old)) in batch.into_iter().enumerate() {
        let slot = &assignment.slot;
        let mut is_right = slot.was_ever_found();
        if last_wrong.contains(&position)
            && let Some(now) = slot.get(entity)
        {
            slot.held.replace(slot.bytes_of(&now, codec));
            is_right =
                *slot.held.borrow() == assignment.bytes || value::is_close(&now, &assignment.value);
        }
        if matches!(stage, Stage::Ready | Stage::Running) {
            slot.failures.update(|count| if is_right { 0 } else { count.saturating_add(1) });
        }
        if let (Some(old), true) = (old, slot.is_listed()) {
            changed.push((slot.clone(), old));
        }
    }
    changed
}

/// A body's own idea of its velocity may be out of date with the physics server's, so it is always
/// set. But a frozen body would carry what stands on it along at this speed as well as by its motion.
fn set_velocity(entity: &Entity, Assignment { slot, value, .. }: &Assignment) {
    if !entity.takeover.is_frozen() {
        slot.set(entity, value, value);
    }
}

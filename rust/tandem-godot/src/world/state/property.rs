//! A property that a node lists by name: `health`, `Child:property` or `Child:property:x`.

use std::cell::OnceCell;
use std::rc::Rc;

use godot::builtin::VariantOperator;
use godot::classes::{ClassDb, Engine, Script};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use tandem_core::state::Range;

use super::tiles::Tiles;
use crate::engine::direct::{Direct, script_id};
use crate::engine::is_alive;
use crate::value::Blend;
use crate::world::animation::{Part, find_part, is_part};

#[derive(Clone)]
pub struct Property {
    target: Gd<Node>,
    name: StringName,
    /// The whole path, for a part of a property.
    indexed: Option<NodePath>,
    /// The target is a descendant, and so may be freed before the node.
    foreign: bool,
    /// Whether it is one of the engine's, once that has been looked up.
    is_native: OnceCell<bool>,
    /// It is no property of the target, but a part of the animation that the target keeps in step.
    part: Option<Rc<Part>>,
    tiles: Option<Rc<Tiles>>,
}

impl Property {
    /// The error says what is wrong with `listed`.
    pub fn resolve(node: &Gd<Node>, listed: &str) -> Result<Self, String> {
        if is_part(listed) {
            let (target, part) = find_part(node, listed).ok_or("there is no TandemAnimator")?;
            let (name, is_native) = (listed.into(), OnceCell::from(true));
            return Ok(Self {
                target,
                name,
                indexed: None,
                foreign: true,
                is_native,
                part: Some(part),
                tiles: None,
            });
        }
        let has = |node: &Gd<Node>, name: &str| {
            name.to_variant()
                .evaluate(&node.to_variant(), VariantOperator::IN)
                .is_some_and(|found| found.booleanize())
                // In the editor a node has only the variables that its script exports.
                || (Engine::singleton().is_editor_hint() && script_declares(node, name))
        };
        let (target, path) = match listed.split_once(':') {
            None => (node.clone(), listed),
            Some(("", path)) => (node.clone(), path),
            Some((head, path)) => match node.get_node_or_null(head) {
                Some(child) => (child, path),
                None if has(node, head) => (node.clone(), listed),
                None => return Err(format!("there is no child \"{head}\"")),
            },
        };
        let (name, indexed) = match path.split_once(':') {
            Some((name, _)) => (name, Some(NodePath::from(path))),
            None => (path, None),
        };
        if !has(&target, name) {
            return Err(format!("there is no property \"{name}\""));
        }
        let property = Self {
            foreign: target != *node,
            tiles: (indexed.is_none() && Tiles::is_property(&target, name)).then(Rc::default),
            target,
            name: name.into(),
            indexed,
            is_native: OnceCell::new(),
            part: None,
        };
        if property.indexed.is_some()
            && property.can_be_read()
            && !Engine::singleton().is_editor_hint()
            && property.get().is_none_or(|value| value.is_nil())
        {
            return Err(format!("\"{name}\" has no part \"{}\"", &path[name.len() + 1..]));
        }
        Ok(property)
    }

    /// Its name, if it is a whole property of the node itself.
    pub fn own_name(&self) -> Option<&StringName> {
        (!self.foreign && self.indexed.is_none()).then_some(&self.name)
    }

    pub fn is_gone(&self) -> bool {
        self.foreign && !is_alive(&self.target)
    }

    /// The engine has no global transform for a node outside the tree.
    pub fn can_be_read(&self) -> bool {
        self.target.is_inside_tree() || !self.name.to_string().starts_with("global_")
    }

    /// Whether it is one of the engine's that has no setter, such as a timer's `time_left`.
    pub fn is_read_only(&self) -> bool {
        let (mut classes, class) =
            (ClassDb::singleton(), StringName::from(&self.target.get_class()));
        !classes.class_get_property_getter(&class, &self.name).is_empty()
            && classes.class_get_property_setter(&class, &self.name).is_empty()
            && (self.indexed.is_none()
                || self.target.get(&self.name).get_type() != VariantType::OBJECT)
    }

    /// The script that it is a variable of, and its name there.
    pub fn script_variable(&self) -> Option<(InstanceId, &StringName)> {
        let script = script_id(&self.target)?;
        let is_native = self.is_native.get_or_init(|| {
            let class = StringName::from(&self.target.get_class());
            !ClassDb::singleton().class_get_property_getter(&class, &self.name).is_empty()
        });
        (!is_native).then_some((script, &self.name))
    }

    /// Whether it is one of the engine's that can be set only inside the tree.
    pub fn needs_tree(&self) -> bool {
        let name = self.name.to_string();
        name.starts_with("global_") || name == "playing"
    }

    /// The engine marks its angles for the inspector, and so can a script with `@export_range`.
    pub fn blend(&self) -> Blend {
        let name = self.name.to_string();
        if self.part.is_some() {
            return Blend::Linear;
        } else if name.ends_with("_degrees") {
            return Blend::DEGREES;
        } else if name.ends_with("rotation") && self.script_variable().is_none() {
            return Blend::RADIANS;
        }
        let is_own = |property: &VarDictionary| property.get("name") == Some(name.to_variant());
        let own = self.target.get_property_list().iter_shared().find(is_own);
        let hint = own.and_then(|own| own.get("hint_string")).unwrap_or_default().to_string();
        match hint
            .split(',')
            .map(str::trim)
            .find(|word| word.starts_with("radians") || *word == "degrees")
        {
            Some("degrees") => Blend::DEGREES,
            Some(_) => Blend::RADIANS,
            None => Blend::Linear,
        }
    }

    /// `None` once the target is freed.
    #[inline]
    pub fn get(&self) -> Option<Variant> {
        if let Some(part) = &self.part {
            return Some(part.get());
        }
        // SAFETY: it is called only for a target that is alive.
        let get = || unsafe { Direct::calls().get(self.target.obj_sys(), &self.name) };
        is_alive(&self.target).then(|| match (&self.indexed, &self.tiles) {
            (None, None) => get(),
            (None, Some(tiles)) => tiles.in_order(get()),
            (Some(path), _) => self.target.get_indexed(path),
        })
    }

    pub fn set(&self, value: &Variant) {
        if let Some(part) = &self.part {
            part.set(value);
        } else if is_alive(&self.target) {
            match &self.indexed {
                // SAFETY: it is alive.
                None => unsafe { Direct::calls().set(self.target.obj_sys(), &self.name, value) },
                Some(path) => self.target.clone().set_indexed(path, value),
            }
        }
    }
}

/// The names of a script's variables that have the flags `also`.
pub fn script_variables(script: Option<Gd<Script>>, also: PropertyUsageFlags) -> Vec<String> {
    let wanted = (also | PropertyUsageFlags::SCRIPT_VARIABLE).ord();
    let name_of = |property: VarDictionary| {
        let usage: u64 = property.get("usage")?.try_to::<PropertyUsageFlags>().ok()?.ord();
        if usage & wanted == wanted { Some(property.get("name")?.to_string()) } else { None }
    };
    let properties = script.map(|script| script.get_script_property_list()).unwrap_or_default();
    properties.iter_shared().filter_map(name_of).collect()
}

pub fn script_declares(node: &Gd<Node>, name: &str) -> bool {
    script_variables(node.get_script(), PropertyUsageFlags::NONE).iter().any(|own| own == name)
}

/// Reads an entry of a `quantize` dictionary. The error says what is wrong with it.
pub fn parse_range(entry: &Variant) -> Result<Range, &'static str> {
    let parts = entry.try_to_relaxed::<AnyArray>().ok().filter(|parts| parts.len() == 3);
    let number = |index| parts.as_ref()?.at(index).try_to_relaxed::<f64>().ok();
    let (Some(min), Some(max), Some(bits)) = (number(0), number(1), number(2)) else {
        return Err("it must be [min, max, bits]");
    };
    let range = Range { min, max, bits: if bits.fract() == 0.0 { bits as u8 } else { 0 } };
    if range.is_valid() {
        Ok(range)
    } else {
        Err("min must be less than max, and bits a whole number from 1 to 32")
    }
}

pub fn strings(array: &PackedStringArray) -> Vec<String> {
    array
        .as_slice()
        .iter()
        .map(|text| text.to_string().trim().to_owned())
        .filter(|text| !text.is_empty())
        .collect()
}

//! One property of a replicated node: how it travels, and what it was last known to be.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use godot::prelude::*;
use tandem_core::state::{Coding, Range, Value};
use tandem_core::{NetId, Tick};

use super::property::Property;
use crate::engine::prefetch::prefetch_shared;
use crate::value::{Blend, Codec, EncodeError, Numbers};
use crate::world::Entity;

#[derive(Clone, Debug, PartialEq)]
pub enum Carrier {
    /// Its place among the layout's lane fields, and among the lanes.
    Lanes { field: usize, lanes: std::ops::Range<usize>, coding: Coding },
    /// Its place among the layout's values.
    Value(usize),
    /// The same, for one that is sent only with the spawn.
    Spawn(usize),
    /// A first value of `spawn()`.
    First,
}

/// Whether a property is to be read for changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Announcement {
    /// It is read in every tick.
    NotNeeded,
    Awaited,
    Made,
    /// It has been read since, and what that found may still have to be sent.
    Heard,
}

impl Announcement {
    pub fn renewed(self) -> Self {
        if self == Self::NotNeeded { self } else { Self::Made }
    }

    /// Just before the property is read.
    pub fn heard(self) -> Self {
        if self == Self::Made { Self::Heard } else { self }
    }

    /// All that the read found is dealt with. An announcement since then still counts.
    pub fn settled(self) -> Self {
        if self == Self::Heard { Self::Awaited } else { self }
    }
}

pub struct Slot {
    /// As listed.
    pub name: String,
    pub carrier: Carrier,
    /// A velocity, which is not listed by name and which the engine changes by itself.
    pub is_velocity: bool,
    pub is_blended: bool,
    pub range: Option<Range>,
    pub announcement: Cell<Announcement>,
    /// Looked up again while it is missing: `_ready` may make it, and a child may be replaced.
    property: RefCell<Option<Rc<Property>>>,
    blend: OnceCell<Blend>,
    /// As the peer that simulates it has it. Empty until that is known.
    pub wanted: RefCell<Value>,
    /// As this node had it when it was last read, or just after it was last set.
    pub held: RefCell<Value>,
    /// The replicated nodes in `wanted`.
    pub nodes: RefCell<Vec<NetId>>,
    /// How often in a row it could not be found, or set.
    pub failures: Cell<u8>,
    /// Once that has been looked up.
    pub runs_setter: Cell<Option<bool>>,
    /// It was set before `_ready`, when its setter could not yet do all its work.
    pub was_set_early: Cell<bool>,
    /// The last audit found it changed, and the server has said nothing of it since.
    pub is_suspect: Cell<bool>,
    /// It was last set to a blend of two states.
    pub is_between: Cell<bool>,
    /// A node without an id is coded as null, so its bytes may hide one that it holds.
    pub has_named_nodes: Cell<bool>,
    /// Once this client's own tick has changed it: the values that it has had ahead of the server.
    pub foreseen: RefCell<Option<VecDeque<(Tick, Value)>>>,
    /// As the last tick left it.
    pub last_foreseen: RefCell<Value>,
}

impl Slot {
    pub fn new(name: &str, carrier: Carrier) -> Self {
        Self {
            name: name.into(),
            carrier,
            is_velocity: false,
            is_blended: false,
            range: None,
            announcement: Cell::new(Announcement::NotNeeded),
            property: RefCell::default(),
            blend: OnceCell::new(),
            wanted: RefCell::default(),
            held: RefCell::default(),
            nodes: RefCell::default(),
            failures: Cell::new(0),
            runs_setter: Cell::new(None),
            was_set_early: Cell::new(false),
            is_suspect: Cell::new(false),
            is_between: Cell::new(false),
            has_named_nodes: Cell::new(false),
            foreseen: RefCell::default(),
            last_foreseen: RefCell::default(),
        }
    }

    pub fn with(self, is_velocity: bool, is_blended: bool, range: Option<Range>) -> Self {
        Self { is_velocity, is_blended, range, ..self }
    }

    /// Its place among the layout's values.
    pub fn value_index(&self) -> Option<usize> {
        match self.carrier {
            Carrier::Value(index) | Carrier::Spawn(index) => Some(index),
            Carrier::Lanes { .. } | Carrier::First => None,
        }
    }

    /// Whether it is a value that has to be looked at in every tick.
    pub fn is_polled(&self) -> bool {
        // One that is missing when it is announced may still be made.
        let is_announced =
            self.announcement.get() != Announcement::NotNeeded && self.was_ever_found();
        self.value_index().is_some() && !is_announced
    }

    /// Whether the replica lists it, and so keeps it the same everywhere.
    pub fn is_listed(&self) -> bool {
        !self.is_velocity && matches!(self.carrier, Carrier::Lanes { .. } | Carrier::Value(_))
    }

    /// The entity must be alive.
    #[inline]
    pub fn property(&self, entity: &Entity) -> Option<Rc<Property>> {
        let known = self.property.borrow().clone().filter(|property| !property.is_gone());
        known.or_else(|| {
            let found = Rc::new(Property::resolve(&entity.node, &self.name).ok()?);
            self.property.replace(Some(found.clone()));
            Some(found)
        })
    }

    #[inline]
    pub fn prefetch_property(&self) {
        self.property.borrow().iter().for_each(|property| prefetch_shared(property, 2));
    }

    /// As last found.
    pub fn known_property(&self) -> Option<Rc<Property>> {
        self.property.borrow().clone()
    }

    pub fn was_ever_found(&self) -> bool {
        self.property.borrow().is_some()
    }

    pub fn blend(&self, entity: &Entity) -> Option<Blend> {
        let property = self.property(entity)?;
        Some(self.blend.get().copied().unwrap_or_else(|| {
            let blend = property.blend();
            *self.blend.get_or_init(|| blend)
        }))
    }

    /// `None` if it is missing, or the node is.
    #[inline]
    pub fn get(&self, entity: &Entity) -> Option<Variant> {
        if !entity.is_alive() {
            return None;
        }
        let property = self.property(entity)?;
        if !entity.present.get() && !property.can_be_read() {
            return None;
        }
        entity.takeover.own_value(&self.name).or_else(|| property.get())
    }

    /// `old` is what it holds.
    pub fn set(&self, entity: &Entity, value: &Variant, old: &Variant) {
        if entity.is_alive()
            && !entity.takeover.set_own_value(&self.name, value)
            && let Some(property) = self.property(entity)
        {
            property.set(&typed_like(old, value).unwrap_or_else(|| value.clone()));
        }
    }

    /// Shows `read` the bytes of a value of it, rounded as it travels.
    #[inline]
    fn encode<R>(
        &self,
        value: &Variant,
        codec: &Codec,
        read: impl FnOnce(&[u8]) -> R,
    ) -> Result<R, EncodeError> {
        thread_local!(static BYTES: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
        let mut bytes = BYTES.take();
        let encoded = match self.range.and_then(|range| Some((range, Numbers::of(value)?))) {
            Some((range, numbers)) => {
                let rounded = numbers.map(|_, number| range.restore(range.quantize(number)));
                codec.encode(&rounded.to_variant(), &mut bytes)
            }
            None => codec.encode(value, &mut bytes),
        };
        let result = encoded.map(|()| read(&bytes));
        BYTES.set(bytes);
        result
    }

    /// Empty for what cannot be sent.
    pub fn bytes_of(&self, value: &Variant, codec: &Codec) -> Value {
        self.encode(value, codec, |bytes| bytes.into()).unwrap_or_default()
    }

    /// The bytes of `value`, unless the node held just those.
    #[inline]
    pub fn change_of(&self, value: &Variant, codec: &Codec) -> Result<Option<Value>, EncodeError> {
        self.encode(value, codec, |bytes| (self.held.borrow()[..] != *bytes).then(|| bytes.into()))
    }

    /// Its value from its own lanes, in the type of `like`.
    pub fn restore(&self, lanes: &[i32], like: &Variant) -> Option<Variant> {
        let Carrier::Lanes { coding, .. } = &self.carrier else {
            return None;
        };
        let like = Numbers::of(like).filter(|like| like.len() == lanes.len())?;
        Some(like.map(|index, _| coding.restore(lanes[index])).to_variant())
    }
}

/// A container of a class inside a script arrives untyped, which a typed variable would not take.
fn typed_like(old: &Variant, value: &Variant) -> Option<Variant> {
    let is_container = matches!(old.get_type(), VariantType::ARRAY | VariantType::DICTIONARY);
    let has_script = |method| old.call(method, &[]).booleanize();
    if !is_container
        || old.get_type() != value.get_type()
        || value.call("is_typed", &[]).booleanize()
    {
        return None;
    }
    let is_of_class = match old.get_type() {
        VariantType::ARRAY => has_script("get_typed_script"),
        _ => has_script("get_typed_key_script") || has_script("get_typed_value_script"),
    };
    is_of_class.then(|| {
        let typed = old.call("duplicate", &[]);
        typed.call("assign", std::slice::from_ref(value));
        typed
    })
}

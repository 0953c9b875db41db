//! Reads a GDScript's variables where they lie in the engine's memory.
//!
//! Asking the engine follows three pointers, one after the other, and in a large world each is a wait
//! for memory. Their places are found once, with a script that is made for it. If they are not as in
//! Godot 4.6, nothing is read this way.

use std::cell::Cell;
use std::ptr::{from_ref, null};
use std::rc::Rc;
use std::sync::OnceLock;

use godot::classes::GDScript;
use godot::prelude::*;

use super::direct::ObjectPtr;
use super::guard::binds::has_class;
use super::insides::Insides;
use super::prefetch::prefetch;

/// Their count is what the script's table of them is known by.
const TRIAL_VARIABLES: u32 = 13;
const TRIAL: &str = "extends Node
var first: int
var second: int: get = read
func read() -> int: return first
func point_out(look: Callable) -> Variant: return look.call(first)
";

/// `GDScriptInstance`, up to where builds differ.
#[repr(C)]
struct Instance {
    class: usize,
    _owner_id: u64,
    owner: ObjectPtr,
    script: ObjectPtr,
}

/// `HashMap`.
#[repr(C)]
struct Table {
    _elements_and_hashes: [usize; 2],
    first: *const Member,
    last: *const Member,
    _capacity: u32,
    len: u32,
}

/// An element of `GDScript::member_indices`.
#[repr(C)]
struct Member {
    next: *const Member,
    _previous: usize,
    name: usize,
    info: MemberInfo,
}

#[repr(C)]
struct MemberInfo {
    place: u32,
    _setter: usize,
    getter: usize,
}

/// Two names are equal if these are.
fn identity(name: &StringName) -> usize {
    // SAFETY: a name is one pointer.
    unsafe { *name.string_sys().cast() }
}

/// The first of `words` words from `start` at which `is_it` holds, in bytes.
fn search(start: usize, words: usize, is_it: impl Fn(usize) -> bool) -> Option<usize> {
    (0..words).map(|word| start + word * size_of::<usize>()).find(|&offset| is_it(offset))
}

#[inline(always)]
unsafe fn at<T>(object: *const impl Sized, offset: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { object.byte_add(offset).cast::<T>().read_unaligned() }
}

/// One node's variables. It stays equal until the node gets another script, or that is reloaded.
#[derive(Clone, Copy, PartialEq)]
pub struct Variables {
    instance: *const Instance,
    values: *const Variant,
    len: usize,
    script_id: u64,
}

impl Variables {
    /// # Safety
    /// No script has run since these were found, and `place` is one of theirs.
    #[inline(always)]
    pub unsafe fn get(&self, place: u32) -> &Variant {
        // SAFETY: the caller's promise.
        unsafe { &*self.values.add(place as usize) }
    }

    #[inline(always)]
    pub fn prefetch(&self, place: u32) {
        prefetch(self.values.wrapping_add(place as usize), 1);
    }
}

/// Where the engine keeps each thing, in bytes.
#[derive(Clone, Copy)]
pub struct Places {
    /// In any object.
    id: usize,
    instance: usize,
    /// In a script's instance, with what marks it as GDScript's.
    values: usize,
    class: usize,
    /// In a script.
    table: usize,
    insides: Insides,
}

impl Places {
    pub fn get() -> Option<Self> {
        static FOUND: OnceLock<Option<Places>> = OnceLock::new();
        *FOUND.get_or_init(|| {
            has_class(&"GDScript".into()).then_some(())?;
            let (mut script, node) = (GDScript::new_gd(), Node::new_alloc());
            let more = (2..TRIAL_VARIABLES).map(|number| format!("var more_{number}: int\n"));
            script.set_source_code(&format!("{TRIAL}{}", String::from_iter(more)));
            script.reload();
            // SAFETY: both are new.
            let found = unsafe { Self::try_layouts(&script, node.clone()) };
            node.free();
            found
        })
    }

    /// A node and a script are both larger than what is searched of them.
    #[cold]
    unsafe fn try_layouts(script: &Gd<GDScript>, mut node: Gd<Node>) -> Option<Self> {
        const OBJECT_WORDS: usize = 40;
        const SCRIPT_WORDS: usize = 96;
        let (object, raw_script) = (node.obj_sys(), script.obj_sys());
        // SAFETY: each pointer is followed only once it has been seen to behave as what it is taken for.
        unsafe {
            let words = || at::<[usize; OBJECT_WORDS]>(object, 0);
            let own_id = node.instance_id().to_i64();
            let id = search(0, OBJECT_WORDS, |offset| at::<i64>(object, offset) == own_id)?;
            node.set_script(script);
            let with_script = words();
            node.set_script(None::<&Gd<GDScript>>);
            let without = words();
            let mut cleared = (0..OBJECT_WORDS).filter(|&it| with_script[it] != without[it]);
            let word = cleared.next().filter(|&it| without[it] == 0 && cleared.next().is_none())?;
            node.set_script(script);
            let raw: *const Instance = at(object, word * size_of::<usize>());
            raw.as_ref().filter(|it| (it.owner, it.script) == (object, raw_script))?;

            // An argument is passed as a pointer to the variable itself.
            let first = Rc::new(Cell::new(null()));
            let seen = first.clone();
            let look = Callable::from_fn("tandem_look", move |arguments| {
                seen.set(arguments.first().map_or(null(), |it| from_ref::<Variant>(it)));
            });
            node.try_call("point_out", &[look.to_variant()]).ok()?;
            let is_first = |offset| !first.get().is_null() && first.get() == at(raw, offset);
            let values = search(size_of::<Instance>(), 8, is_first)?;

            let is_table = |offset| {
                let table: Table = at(raw_script, offset);
                table.len == TRIAL_VARIABLES && !table.first.is_null() && !table.last.is_null()
            };
            let found = Self {
                id,
                instance: word * size_of::<usize>(),
                values,
                class: (*raw).class,
                // The dictionaries' trial has shown that a table is laid out like this.
                insides: Insides::get()?,
                table: search(0, SCRIPT_WORDS, is_table)?,
            };
            let variables = found.variables(object)?;
            let places =
                ["first", "second", "more_7"].map(|name| found.place_of(&variables, &name.into()));
            (variables.len == TRIAL_VARIABLES as usize && places == [Some(0), None, Some(7)])
                .then_some(found)
        }
    }

    /// `None` unless it has a GDScript.
    ///
    /// # Safety
    /// The object is alive.
    #[inline(always)]
    pub unsafe fn variables(&self, object: ObjectPtr) -> Option<Variables> {
        // SAFETY: the layouts were tried, and every kind of instance starts with its class.
        unsafe {
            let instance: *const Instance = at(object, self.instance);
            if instance.is_null() || at::<usize>(instance, 0) != self.class {
                return None;
            }
            let values: *const Variant = at(instance, self.values);
            let (len, script_id) =
                (self.insides.slice(values).len(), at((*instance).script, self.id));
            Some(Variables { instance, values, len, script_id })
        }
    }

    /// Of a variable that has no getter.
    ///
    /// # Safety
    /// No script has run since the variables were found.
    pub unsafe fn place_of(&self, variables: &Variables, name: &StringName) -> Option<u32> {
        // SAFETY: the instance keeps its script alive.
        unsafe {
            let table: Table = at((*variables.instance).script, self.table);
            let mut all = std::iter::successors(table.first.as_ref(), |it| it.next.as_ref());
            let MemberInfo { place, getter, .. } = all.find(|it| it.name == identity(name))?.info;
            (getter == 0 && (place as usize) < variables.len).then_some(place)
        }
    }

    /// Starts loading what [`Places::variables`] reads, if they are still as `known`.
    #[inline(always)]
    pub fn prefetch(&self, object: ObjectPtr, known: &Variables) {
        prefetch(object.wrapping_byte_add(self.instance), 1);
        prefetch(known.instance, 1);
        prefetch(known.instance.wrapping_byte_add(self.values), 1);
        prefetch(known.values.wrapping_byte_sub(size_of::<u64>()), 1);
    }
}

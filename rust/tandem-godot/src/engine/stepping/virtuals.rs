//! Stepping by the physics server's virtual methods, which the main loop calls and scripts cannot.
//! All knowledge of the engine's C++ layout is in this file.
//!
//! The server declares, in this order: `free_rid`, `set_active`, `init`, `step`, `sync`,
//! `flush_queries`, `end_sync`, `finish`, `is_flushing_queries` and `get_process_info`. The first
//! two and the last are bound, and a bind holds a pointer to its member. Under the Itanium ABI on
//! x86-64, that of a virtual method is its offset in the vtable plus one, followed by a zero.
//!
//! Their distances do not prove the order in between. So a version or an ABI is added below only
//! after `suites/physics/stepping_test.gd` has passed on it, and then to `docs/physics-modes.md`.

use godot::classes::{Engine, Os};
use godot::prelude::*;

use super::{Dimension, Stepper};
use crate::engine::direct::ObjectPtr;
use crate::engine::guard::binds;
use crate::engine::scene_tree;

const TRIED_VERSIONS: [[i64; 3]; 1] = [[4, 6, 3]];
/// An engine that MSVC has compiled holds the address of a thunk, and fails [`slot_of`].
const IS_TRIED_ABI: bool = cfg!(all(
    target_arch = "x86_64",
    target_pointer_width = "64",
    any(target_os = "linux", target_os = "windows")
));

/// The words of a `MethodBind`. One with debugging also has the names of its arguments.
const NAME_WORD: usize = 2;
const CLASS_WORD: usize = 3;
const MEMBER_WORD: usize = 9;
const DEBUG_MEMBER_WORD: usize = 11;

/// Slots, counted from that of `set_active`.
const STEP: usize = 2;
const SYNC: usize = 3;
const FLUSH_QUERIES: usize = 4;
const END_SYNC: usize = 5;
const IS_FLUSHING_QUERIES: usize = 7;
const GET_PROCESS_INFO: usize = 8;

/// The server has a few hundred methods, so a greater offset is something else.
const PLAUSIBLE_SLOTS: std::ops::Range<usize> = 100..1000;

type Method = unsafe extern "C" fn(ObjectPtr);

pub struct Virtuals {
    dimension: Dimension,
    /// It lives for longer than the main loop.
    server: ObjectPtr,
    step: unsafe extern "C" fn(ObjectPtr, real),
    sync: Method,
    flush_queries: Method,
    end_sync: Method,
    is_flushing_queries: unsafe extern "C" fn(ObjectPtr) -> bool,
}

fn is_tried_version() -> bool {
    let version = Engine::singleton().get_version_info();
    let number = |key| version.get(key).and_then(|it| it.try_to().ok()).unwrap_or(-1);
    TRIED_VERSIONS.contains(&["major", "minor", "patch"].map(number))
        && version.get("status") == Some("stable".to_variant())
}

/// The place in the vtable of a bound method.
fn slot_of(class: &str, method: &str, hash: i64) -> Option<usize> {
    let bind = binds::find(class, method, hash).cast::<usize>();
    if bind.is_null() {
        return None;
    }
    let member = if Os::singleton().is_debug_build() { DEBUG_MEMBER_WORD } else { MEMBER_WORD };
    let (class, method) = (StringName::from(class), StringName::from(method));
    // SAFETY: a `StringName` is one pointer. In the tried versions every compiler's bind reaches to
    // the member's first word. The second is read only if the first is no address.
    unsafe {
        let holds = |word: usize, name: &StringName| {
            bind.add(word).read() == name.string_sys().cast::<usize>().read()
        };
        if !holds(NAME_WORD, &method) || !holds(CLASS_WORD, &class) {
            return None;
        }
        let offset = bind.add(member).read();
        let slot = offset / size_of::<usize>();
        let is_virtual = offset % size_of::<usize>() == 1 && PLAUSIBLE_SLOTS.contains(&slot);
        (is_virtual && bind.add(member + 1).read() == 0).then_some(slot)
    }
}

/// Only reads.
pub fn find(dimension: Dimension) -> Option<Virtuals> {
    if !IS_TRIED_ABI || !is_tried_version() {
        return None;
    }
    let (class, server) = (dimension.class(), dimension.server()?);
    let first = slot_of(class, "set_active", 2586408642)?;
    let before = slot_of(class, "free_rid", 2722037293)?;
    let last = slot_of(class, "get_process_info", dimension.pick(576496006, 1332958745))?;
    if before + 1 != first || last != first + GET_PROCESS_INFO || !server.is_class(class) {
        return None;
    }
    let server = server.obj_sys();
    // SAFETY: the server is of the class, which has `Object` as its only base. So it starts with its
    // vtable, and that reaches to `last`. The signatures are those of the tried versions.
    unsafe {
        let table = server.cast::<*const Option<Method>>().read().add(first);
        Some(Virtuals {
            dimension,
            server,
            step: table.add(STEP).cast::<Option<_>>().read()?,
            sync: table.add(SYNC).read()?,
            flush_queries: table.add(FLUSH_QUERIES).read()?,
            end_sync: table.add(END_SYNC).read()?,
            is_flushing_queries: table.add(IS_FLUSHING_QUERIES).cast::<Option<_>>().read()?,
        })
    }
}

impl Virtuals {
    /// The server steps all its active spaces and does not list them. These are the viewports'.
    fn other_spaces(&self, own: Rid) -> Vec<Rid> {
        let viewports = scene_tree().map(|tree| tree.get_nodes_in_group("_viewports"));
        let mut spaces = Vec::new();
        for viewport in viewports.unwrap_or_default().iter_shared() {
            match self.dimension.space_of(&viewport) {
                Some(space) if space != own && !spaces.contains(&space) => spaces.push(space),
                _ => {}
            }
        }
        spaces
    }

    fn set_active(&self, spaces: &[Rid], is_active: bool) {
        for &space in spaces {
            self.dimension.call("space_set_active", vslice![space, is_active]);
        }
    }
}

impl Stepper for Virtuals {
    fn step(&self, space: Rid, delta: f32) {
        // SAFETY: it only reads a flag.
        let is_flushing = unsafe { (self.is_flushing_queries)(self.server) };
        if is_flushing || !Engine::singleton().is_in_physics_frame() {
            return;
        }
        let mut others = self.other_spaces(space);
        if !others.is_empty() {
            // A server on its own thread has yet to hear of what was set since its last step.
            // SAFETY: in a physics frame the server is between `sync` and `end_sync`, as after this.
            unsafe {
                (self.end_sync)(self.server);
                (self.sync)(self.server);
            }
        }
        others.retain(|&other| self.dimension.call("space_is_active", vslice![other]).booleanize());
        self.set_active(&others, false);
        // SAFETY: these are the calls, in their order, that the main loop makes between two frames.
        unsafe {
            (self.end_sync)(self.server);
            (self.step)(self.server, delta);
            (self.sync)(self.server);
            (self.flush_queries)(self.server);
        }
        self.set_active(&others, true);
    }
}

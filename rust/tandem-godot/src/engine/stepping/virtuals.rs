//! Stepping by the physics server's virtual methods, which the main loop calls and scripts cannot.
//! All knowledge of the engine's C++ layout is in this file.
//!
//! The server declares, in this order: `free_rid`, `set_active`, `init`, `step`, `sync`,
//! `flush_queries`, `end_sync`, `finish`, `is_flushing_queries` and `get_process_info`. The first
//! two and the last are bound, and a bind holds a pointer to its member. Under the Itanium ABI on
//! x86-64, that of a virtual method is its offset in the vtable plus one, followed by a zero.
//!
//! The server steps all its active spaces, and has no call that lists them or its bodies. So those are
//! read from its tables of RIDs. A table is known by its shape, and by holding a RID of its kind.
//!
//! The methods' distances do not prove the order in between. So a version or an ABI is added below
//! only after `suites/physics/stepping_test.gd` has passed on it, and then to
//! `docs/physics-modes.md`.

use std::cell::OnceCell;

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

/// The engine's own servers. The singleton wraps one, which was made just before it.
const SERVERS: [&str; 3] = ["GodotPhysicsServer2D", "GodotPhysicsServer3D", "JoltPhysicsServer3D"];
/// The low bits of an instance id are a slot, and the rest count the objects ever made.
const SLOT_BITS: u32 = 24;
/// Each of those servers has both tables within this many words.
const TABLE_WORDS: usize = 256;
const CHUNK_ENTRIES: u32 = 8192;

/// The start of an `RID_PtrOwner`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Table {
    chunks: *const *const Entry,
    free_lists: usize,
    chunk_entries: u32,
    capacity: u32,
    count: u32,
    most_chunks: u32,
}

#[repr(C)]
struct Entry {
    object: usize,
    /// The high half of the RID, whose low half is the entry's index. Negative while unused.
    validator: i32,
}

impl Table {
    /// With room for 2^18 or 2^20 RIDs.
    fn is_plausible(&self) -> bool {
        self.chunk_entries == CHUNK_ENTRIES
            && [33, 129].contains(&self.most_chunks)
            && self.capacity.is_multiple_of(CHUNK_ENTRIES)
            && self.capacity / CHUNK_ENTRIES <= self.most_chunks
            && self.count <= self.capacity
            && !self.chunks.is_null()
    }

    /// `table` must be one of a living server.
    unsafe fn rids(table: *const Self) -> impl Iterator<Item = Rid> {
        // SAFETY: the caller's promise.
        let Self { chunks, capacity, count, .. } = unsafe { table.read() };
        let rid = move |index: u32| {
            // SAFETY: a table has its capacity in whole chunks, and never moves or frees one.
            let validator = unsafe {
                let chunk = chunks.add((index / CHUNK_ENTRIES) as usize).read();
                (*chunk.add((index % CHUNK_ENTRIES) as usize)).validator
            };
            (validator > 0).then(|| Rid::new((validator as u64) << 32 | u64::from(index)))
        };
        (0..capacity).filter_map(rid).take(count as usize)
    }
}

struct Tables {
    spaces: *const Table,
    bodies: *const Table,
}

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
    tables: OnceCell<Option<Tables>>,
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
            tables: OnceCell::new(),
        })
    }
}

/// The server inside the singleton, if that is one of the engine's own.
fn inner_server(dimension: Dimension) -> Option<Gd<Object>> {
    let outer = dimension.server()?.instance_id().to_i64();
    let (serial, slot) = (outer >> SLOT_BITS, outer & ((1 << SLOT_BITS) - 1));
    // The engine's count of slots is a power of two, and it logs an error for any beyond.
    let slots = (slot as u64 + 1).next_power_of_two() as i64;
    let ids = (1..=8).flat_map(|age| (0..slots).map(move |it| (serial - age) << SLOT_BITS | it));
    ids.filter_map(|id| Gd::<Object>::try_from_instance_id(InstanceId::try_from_i64(id)?).ok())
        .find(|it| it.is_class(dimension.class()) && SERVERS.iter().any(|name| it.is_class(*name)))
}

/// `space` is any that exists. It makes a body, and frees that again.
fn find_tables(dimension: Dimension, space: Rid) -> Option<Tables> {
    let words = inner_server(dimension)?.obj_sys().cast::<usize>();
    let body = dimension.call("body_create", &[]).try_to::<Rid>().ok()?;
    // SAFETY: the search ends at the table, which is inside the server. Only numbers are read until
    // four of them fit a table.
    let holding = |rid: Rid| unsafe {
        let mut tables = (0..TABLE_WORDS).map(|word| words.add(word).cast::<Table>().cast_const());
        tables.find(|&it| it.read().is_plausible() && Table::rids(it).any(|other| other == rid))
    };
    let found = holding(space).zip(holding(body));
    dimension.call("free_rid", vslice![body]);
    found.map(|(spaces, bodies)| Tables { spaces, bodies })
}

impl Virtuals {
    /// Has a server on its own thread do what it was told since its last step, such as free a RID.
    /// Returns false at a time when it cannot be stepped.
    fn catch_up(&self) -> bool {
        // SAFETY: it only reads a flag.
        let is_flushing = unsafe { (self.is_flushing_queries)(self.server) };
        if is_flushing || !Engine::singleton().is_in_physics_frame() {
            return false;
        }
        // SAFETY: in a physics frame the server is between `sync` and `end_sync`, as after this.
        unsafe {
            (self.end_sync)(self.server);
            (self.sync)(self.server);
        }
        true
    }

    /// Without the tables, only those of the viewports are known.
    fn other_spaces(&self, own: Rid) -> Vec<Rid> {
        let mut spaces = Vec::new();
        if let Some(tables) = self.tables.get_or_init(|| find_tables(self.dimension, own)) {
            // SAFETY: the server lives for longer than the main loop.
            spaces.extend(unsafe { Table::rids(tables.spaces) });
        } else if let Some(tree) = scene_tree() {
            let viewports = tree.get_nodes_in_group("_viewports");
            spaces.extend(viewports.iter_shared().filter_map(|it| self.dimension.space_of(&it)));
            spaces.sort_unstable();
            spaces.dedup();
        }
        spaces.retain(|&space| space != own);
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
        if !self.catch_up() {
            return;
        }
        let mut others = self.other_spaces(space);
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

    fn bodies(&self) -> Vec<Rid> {
        match self.tables.get() {
            // SAFETY: the server lives for longer than the main loop.
            Some(Some(tables)) if self.catch_up() => {
                unsafe { Table::rids(tables.bodies) }.collect()
            }
            _ => Vec::new(),
        }
    }
}

//! Names that are used in every tick. Making a `StringName` takes a lock and a hash.

use std::cell::RefCell;
use std::rc::Rc;

use godot::prelude::*;

macro_rules! names {
    ($($field:ident = $text:literal,)* ; $($key:ident),*) => {
        pub struct Names { $(pub $field: StringName,)* $(pub $key: Variant,)* }

        fn make() -> Names {
            Names { $($field: $text.into(),)* $($key: stringify!($key).to_variant(),)* }
        }
    };
}

names! {
    property_changed = "property_changed",
    tandem_tick = "_tandem_tick",
    tandem_tick_in_csharp = "_TandemTick",
    gather = "_gather",
    gather_in_csharp = "_Gather",
    call = "call",
    spawned = "spawned",
    despawned = "despawned",
    ticked = "ticked",
    ready = "ready",
    tree_entered = "tree_entered",
    ; collider, hitbox, position, normal, distance
}

thread_local! {
    static NAMES: RefCell<Option<Rc<Names>>> = const { RefCell::new(None) };
}

pub fn get() -> Rc<Names> {
    NAMES.with_borrow_mut(|names| names.get_or_insert_with(|| Rc::new(make())).clone())
}

/// The names must go before the engine does.
pub fn release() {
    NAMES.take();
}

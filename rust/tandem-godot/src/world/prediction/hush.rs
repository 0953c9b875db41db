//! Keeps the signals of areas and contacts from repeating in a replay.
//!
//! Their listeners are taken off while it runs. Entries and exits that cancel each other are
//! dropped, and the rest are emitted once at its end.

use std::cell::RefCell;
use std::rc::Rc;

use godot::prelude::*;

/// Each signal with the one that undoes it.
pub type Pair = [&'static str; 2];

pub const BODIES: Pair = ["body_entered", "body_exited"];
pub const BODY_SHAPES: Pair = ["body_shape_entered", "body_shape_exited"];
pub const AREAS: Pair = ["area_entered", "area_exited"];
pub const AREA_SHAPES: Pair = ["area_shape_entered", "area_shape_exited"];
pub const SLEEP: Pair = ["sleeping_state_changed"; 2];

struct Emission {
    source: Gd<Node>,
    signal: &'static str,
    arguments: Vec<Variant>,
}

/// One signal of one object.
struct Tap {
    source: Gd<Node>,
    signal: &'static str,
    /// Each with its flags.
    listeners: Vec<(Callable, Variant)>,
    recorder: Callable,
}

#[derive(Default)]
pub struct Hush {
    taps: Vec<Tap>,
    emissions: Rc<RefCell<Vec<Emission>>>,
}

impl Hush {
    pub fn add(&mut self, source: &Gd<Node>, [first, second]: Pair) {
        if source.has_connections(first) || (first != second && source.has_connections(second)) {
            self.tap(source.clone(), first, second);
            if first != second {
                self.tap(source.clone(), second, first);
            }
        }
    }

    fn tap(&mut self, mut source: Gd<Node>, signal: &'static str, opposite: &'static str) {
        let listener =
            |it: VarDictionary| Some((it.get("callable")?.try_to().ok()?, it.get("flags")?));
        let listeners: Vec<(Callable, _)> =
            source.get_signal_connection_list(signal).iter_shared().filter_map(listener).collect();
        for (listener, _) in &listeners {
            source.disconnect(signal, listener);
        }
        let (emissions, own) = (self.emissions.clone(), source.clone());
        let recorder = Callable::from_fn("tandem_hush", move |arguments| {
            let arguments: Vec<_> = arguments.iter().map(|&it| it.clone()).collect();
            let emissions = &mut *emissions.borrow_mut();
            let key = own.instance_id_unchecked();
            let undone = emissions.iter().position(|it| {
                it.source.instance_id_unchecked() == key
                    && it.signal == opposite
                    && it.arguments == arguments
            });
            match undone {
                Some(index) => drop(emissions.remove(index)),
                None => emissions.push(Emission { source: own.clone(), signal, arguments }),
            }
        });
        connect(&mut source, signal, &recorder, &0.to_variant());
        self.taps.push(Tap { source, signal, listeners, recorder });
    }

    /// Runs scripts.
    pub fn end(self) {
        for Tap { mut source, signal, listeners, recorder } in self.taps {
            if !source.is_instance_valid() {
                continue;
            }
            source.disconnect(signal, &recorder);
            for (listener, flags) in listeners {
                let is_counted = flags.try_to::<i64>().unwrap_or(0) & REFERENCE_COUNTED != 0;
                if listener.is_valid() && (is_counted || !source.is_connected(signal, &listener)) {
                    connect(&mut source, signal, &listener, &flags);
                }
            }
        }
        let is_freed = |it: &Variant| it.get_type() == VariantType::OBJECT && !it.booleanize();
        for Emission { mut source, signal, arguments } in self.emissions.take() {
            // A body that is no node is named by its RID, with null beside it.
            if source.is_instance_valid() && !arguments.first().is_some_and(is_freed) {
                source.emit_signal(signal, &arguments);
            }
        }
    }
}

const REFERENCE_COUNTED: i64 = 8;

/// godot-rust's own `connect` would keep track of the connection.
fn connect(source: &mut Gd<Node>, signal: &str, listener: &Callable, flags: &Variant) {
    source.call("connect", &[signal.to_variant(), listener.to_variant(), flags.clone()]);
}

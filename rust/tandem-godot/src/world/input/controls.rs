//! The state of one `TandemInput`: its presses are latched, and its input is shown to scripts.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;

use godot::classes::ClassDb;
use godot::prelude::*;
use tandem_core::input::{View, Watched};
use tandem_core::wire::{BitReader, BitWriter};

use super::Hook;
use super::variables::{Variable, variables_of};
use crate::world::InputNode;

pub struct Controls {
    pub node: DynGd<Node, dyn InputNode>,
    pub present: Cell<bool>,
    /// Its place among the input nodes of its object.
    pub ordinal: Cell<Option<u32>>,
    /// If it is visible to others: as the server last sent it.
    pub watched: RefCell<Option<Watched>>,
    /// Where it is only watched: the presses that are yet to be shown, and whether one is.
    presses: RefCell<VecDeque<Vec<u8>>>,
    shows_press: Cell<bool>,
    variables: OnceCell<Vec<Variable>>,
    digest: OnceCell<u32>,
    /// Another instance of the script, which is given to `_tandem_tick`.
    copy: OnceCell<Option<Gd<Node>>>,
    /// The values and the view of the first frame with a press since the last tick.
    latch: RefCell<Option<(Vec<Variant>, View)>>,
    /// This tick's presses show in the node's own variables.
    showing: Cell<bool>,
    /// Which input callbacks the script had before they were turned off.
    muted: Cell<Option<[bool; 4]>>,
}

impl Drop for Controls {
    fn drop(&mut self) {
        if let Some(copy) = self.copy.take().flatten().filter(Gd::is_instance_valid) {
            copy.free();
        }
    }
}

impl Controls {
    pub fn new(node: DynGd<Node, dyn InputNode>) -> Self {
        Self {
            node,
            present: Cell::new(true),
            ordinal: Cell::new(None),
            watched: RefCell::default(),
            presses: RefCell::default(),
            shows_press: Cell::new(false),
            variables: OnceCell::new(),
            digest: OnceCell::new(),
            copy: OnceCell::new(),
            latch: RefCell::default(),
            showing: Cell::new(false),
            muted: Cell::new(None),
        }
    }

    pub fn as_node(&self) -> Gd<Node> {
        Gd::clone(&self.node)
    }

    /// Reads the script's variables, once. Returns a sentence for each mistake.
    pub fn prepare(&self) -> Vec<String> {
        if self.variables.get().is_some() {
            return Vec::new();
        }
        let (script, settings) = (self.node.get_script(), self.node.dyn_bind().settings());
        let mut copy = ClassDb::singleton().instantiate("TandemInput").to::<Gd<Node>>();
        copy.set_script(script.as_ref());
        let (variables, mut problems) = variables_of(settings, script, &copy);
        problems.extend(Hook::Gather.misspelling(&copy));
        let _ = (self.variables.set(variables), self.copy.set(Some(copy)));
        problems
    }

    /// The mistakes in a node's set-up, for the editor.
    pub fn check(node: &DynGd<Node, dyn InputNode>) -> Vec<String> {
        let settings = node.dyn_bind().settings();
        variables_of(settings, node.get_script(), node).1
    }

    /// Equal on two peers if they pack and unpack alike. It must be prepared.
    pub fn digest(&self) -> u32 {
        *self.digest.get_or_init(|| {
            let shapes = self.variables.get().into_iter().flatten().map(Variable::shape);
            GString::from(&shapes.collect::<String>()).hash_u32()
        })
    }

    fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.variables.get().into_iter().flatten().take_while(|_| self.present.get())
    }

    /// Notes a press, and clears it from the node so that it counts once.
    pub fn sample(&self, view: View) {
        let mut node = self.as_node();
        let is_pressed =
            |variable: &Variable, value: &Variant| variable.is_event && *value != variable.rest;
        if !self
            .variables()
            .any(|variable| variable.is_event && is_pressed(variable, &node.get(&variable.name)))
        {
            return;
        }
        let values: Vec<_> = self.variables().map(|variable| node.get(&variable.name)).collect();
        let (mut latched, view) = self.latch.take().unwrap_or((values.clone(), view));
        for ((variable, value), latched) in self.variables().zip(values).zip(&mut latched) {
            if is_pressed(variable, &value) {
                *latched = value;
                node.set(&variable.name, &variable.fresh_rest());
            }
        }
        self.latch.replace(Some((latched, view)));
    }

    /// The input for one tick, and the view of its press if it has one.
    pub fn take(&self, view: View) -> (Vec<u8>, Option<View>) {
        if !self.showing.get() {
            self.sample(view);
        }
        let (latch, node, mut out) = (self.latch.take(), self.as_node(), BitWriter::default());
        // A paused player gathers nothing, and must not go on running. A node that is only
        // disabled may be filled in by another script.
        let is_paused = self.present.get() && !node.can_process() && node.get_tree().is_paused();
        let latch = if is_paused { None } else { latch };
        for (index, variable) in self.variables().enumerate() {
            match latch.as_ref().and_then(|(values, _)| values.get(index)) {
                Some(value) => variable.pack(value, &mut out),
                None if variable.is_event || is_paused => variable.pack(&variable.rest, &mut out),
                None => variable.pack(&node.get(&variable.name), &mut out),
            }
        }
        (out.to_bytes(), latch.map(|(_, view)| view))
    }

    /// `input` is the bytes and whether they are repeated, or `None` for no input at all.
    fn unpack(&self, input: Option<(&[u8], bool)>) -> Vec<Variant> {
        let (bytes, repeated) = input.unwrap_or_default();
        let mut reader = BitReader::new(bytes);
        let value = |variable: &Variable| {
            let value = variable.unpack(&mut reader);
            if repeated && variable.is_event { variable.fresh_rest() } else { value }
        };
        self.variables().map(value).collect()
    }

    /// The quantised copy, set to `input`.
    pub fn copy(&self, input: Option<(&[u8], bool)>) -> Variant {
        let Some(mut copy) = self.copy.get().cloned().flatten().filter(Gd::is_instance_valid)
        else {
            return Variant::nil();
        };
        self.variables()
            .zip(self.unpack(input))
            .for_each(|(variable, value)| copy.set(&variable.name, &value));
        copy.to_variant()
    }

    /// Sets the node's own variables for `_physics_process`: all on the server, and on the owner
    /// only the presses, which [`Controls::release`] clears again.
    pub fn show(&self, input: Option<(&[u8], bool)>, local: bool) {
        let mut node = self.as_node();
        for (variable, value) in self.variables().zip(self.unpack(input)) {
            if !local || (variable.is_event && value != variable.rest) {
                node.set(&variable.name, &value);
                self.showing.set(local);
            }
        }
    }

    pub fn has_press(&self, input: Option<(&[u8], bool)>) -> bool {
        let mut values = self.variables().zip(self.unpack(input));
        values.any(|(variable, value)| variable.is_event && value != variable.rest)
    }

    /// Sets either the presses or all the other variables.
    fn show_part(&self, bytes: &[u8], presses: bool) {
        let values = self.variables().zip(self.unpack(Some((bytes, false))));
        for (variable, value) in values.filter(|(variable, _)| variable.is_event == presses) {
            self.as_node().set(&variable.name, &value);
        }
    }

    pub fn show_held(&self, bytes: &[u8]) {
        self.show_part(bytes, false);
    }

    pub fn queue_press(&self, bytes: Vec<u8>) {
        const MOST: usize = 8;
        let mut presses = self.presses.borrow_mut();
        if presses.len() < MOST {
            presses.push_back(bytes);
        }
    }

    /// Each press stays from the start of one physics step to the start of the next.
    pub fn show_next_press(&self) {
        let next = self.presses.borrow_mut().pop_front();
        if self.shows_press.replace(next.is_some()) || next.is_some() {
            self.show_part(&next.unwrap_or_default(), true);
        }
    }

    pub fn release(&self) {
        if self.showing.take() {
            self.variables()
                .filter(|variable| variable.is_event)
                .for_each(|variable| self.as_node().set(&variable.name, &variable.fresh_rest()));
        }
    }

    /// Lets the script's input callbacks run only on the owner.
    pub fn set_local(&self, local: bool) {
        let mut node = self.as_node();
        let flags = match (self.muted.get(), local) {
            (Some(flags), true) => {
                self.muted.set(None);
                // What the server was last told must not count as a press here.
                self.showing.set(true);
                self.release();
                flags
            }
            (None, false) if node.is_node_ready() => {
                let flags = [
                    node.is_processing_input(),
                    node.is_processing_shortcut_input(),
                    node.is_processing_unhandled_input(),
                    node.is_processing_unhandled_key_input(),
                ];
                self.muted.set(Some(flags));
                self.latch.take();
                [false; 4]
            }
            _ => return,
        };
        node.set_process_input(flags[0]);
        node.set_process_shortcut_input(flags[1]);
        node.set_process_unhandled_input(flags[2]);
        node.set_process_unhandled_key_input(flags[3]);
    }
}

//! Gathers this peer's input, and shows any peer's in its input nodes.

mod controls;
mod hooks;
mod tick_function;
mod variables;
mod watched;

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use ahash::AHashMap;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::input::{Channel, View};
use tandem_core::{Lineup, PeerId, limits};

pub use controls::Controls;
pub use hooks::Hook;
pub use tick_function::{Signature, choose_input};

use super::registry::Registry;
use super::{Entity, Step};
use crate::engine::ancestors_and_self;
use crate::link::Link;

/// Bytes, and whether they already served an earlier tick.
pub type Bytes = Option<(Vec<u8>, bool)>;

pub fn borrowed(bytes: &Bytes) -> Option<(&[u8], bool)> {
    bytes.as_ref().map(|(bytes, repeated)| (&bytes[..], *repeated))
}

pub fn owned(bytes: Option<(&[u8], bool)>) -> Bytes {
    bytes.map(|(bytes, repeated)| (bytes.to_vec(), repeated))
}

/// What `set_input` was last given.
struct Raw {
    bytes: Vec<u8>,
    /// Of that frame, until the bytes are first sent.
    view: Option<View>,
}

type Nodes = Lineup<*const Controls, Rc<Controls>>;

pub struct Inputs {
    link: Rc<Link>,
    registry: Rc<Registry>,
    nodes: RefCell<Nodes>,
    /// The same, by each node above them.
    inside: RefCell<AHashMap<InstanceId, Nodes>>,
    raw: RefCell<Option<Raw>>,
}

impl Inputs {
    pub(super) fn new(link: Rc<Link>, registry: Rc<Registry>) -> Self {
        Self {
            link,
            registry,
            nodes: RefCell::default(),
            inside: RefCell::default(),
            raw: RefCell::default(),
        }
    }

    pub fn is_in_use(&self) -> bool {
        !self.nodes.borrow().is_empty() || self.raw.borrow().is_some()
    }

    pub fn add(&self, controls: Rc<Controls>) {
        controls.present.set(true);
        controls.ordinal.set(None);
        for above in ancestors_and_self(&controls.as_node()).skip(1) {
            let inside = &mut self.inside.borrow_mut();
            inside
                .entry(above.instance_id())
                .or_default()
                .push(Rc::as_ptr(&controls), controls.clone());
        }
        self.nodes.borrow_mut().push(Rc::as_ptr(&controls), controls);
    }

    /// As it leaves the tree, under the nodes that it entered with.
    pub fn remove(&self, controls: &Rc<Controls>) {
        for above in ancestors_and_self(&controls.as_node()).skip(1) {
            if let Entry::Occupied(mut inside) = self.inside.borrow_mut().entry(above.instance_id())
            {
                inside.get_mut().remove(&Rc::as_ptr(controls));
                if inside.get().is_empty() {
                    inside.remove();
                }
            }
        }
        self.nodes.borrow_mut().remove(&Rc::as_ptr(controls));
    }

    /// Whether this peer owns the object that `node` is part of. The server has all that is in none.
    pub fn is_local(&self, node: &Gd<Node>) -> bool {
        match self.registry.around(node) {
            Some(entity) => entity.id.get().is_some() && entity.owner.get() == self.link.local_id(),
            None => self.link.local_id() == PeerId::SERVER,
        }
    }

    pub fn set_raw(&self, bytes: &[u8], view: View) -> Error {
        if bytes.len() > limits::INPUT_BYTES {
            godot_error!(
                "set_input() takes at most {} bytes, not {}. Send large data with an RPC.",
                limits::INPUT_BYTES,
                bytes.len()
            );
            return Error::ERR_INVALID_PARAMETER;
        }
        let raw = &mut *self.raw.borrow_mut();
        if raw.as_ref().map_or(&[][..], |raw| &raw.bytes) != bytes {
            *raw = Some(Raw { bytes: bytes.to_vec(), view: Some(view) });
        }
        Error::OK
    }

    #[inline]
    pub fn for_each_present(&self, mut action: impl FnMut(&Controls)) {
        if self.nodes.borrow().is_empty() {
            return;
        }
        let nodes = self.nodes.borrow().to_vec();
        for controls in nodes.iter().filter(|controls| controls.present.get()) {
            action(controls);
        }
    }

    /// Runs `action` on each input node that is ready, with whether it is this peer's.
    pub fn for_each_ready(&self, mut action: impl FnMut(&Controls, bool)) {
        self.for_each_present(|controls| {
            if controls.node.is_node_ready() && self.prepare(controls) {
                let local = self.is_local(&controls.node);
                controls.set_local(local);
                action(controls, local);
            }
        });
    }

    /// Returns whether it is still there.
    pub fn prepare(&self, controls: &Controls) -> bool {
        controls.prepare().iter().for_each(|problem| self.complain(controls, problem));
        controls.present.get()
    }

    fn complain(&self, controls: &Controls, problem: &str) {
        self.registry.complaints.complain(&controls.node, problem);
    }

    /// Once a frame, after remote objects were drawn.
    pub fn gather(&self, view: View) {
        self.for_each_ready(|controls, local| {
            if !local {
                return;
            }
            let mut node = controls.as_node();
            if node.can_process()
                && let Some(gather) = Hook::Gather.on(&node)
                && node.try_call(&gather, &[]).is_err()
            {
                self.complain(controls, "its _gather() must take no arguments.");
            }
            if controls.present.get() {
                controls.sample(view);
            }
        });
    }

    /// Fixes this peer's input for a tick. `add` takes each part, and returns whether it fits.
    ///
    /// Returns whether it holds a press, and the view in which it was made.
    pub fn collect(&self, view: View, mut add: impl FnMut(Channel, &[u8]) -> bool) -> (bool, View) {
        let (mut raw_view, mut press_view) = (None, None);
        // Once used, an empty input is sent too: silence would make the server repeat the last.
        if let Some(raw) = &mut *self.raw.borrow_mut()
            && add(Channel::Raw, &raw.bytes)
        {
            raw_view = raw.view.take();
        }
        self.for_each_ready(|controls, local| {
            if !local {
                return;
            }
            let channel = self.channel(controls);
            if channel.as_ref().is_some_and(|(entity, _)| !self.agrees_with_server(entity, controls)) {
                return;
            }
            let (bytes, press) = controls.take(view);
            if !controls.present.get() {
                return;
            }
            if bytes.len() > limits::INPUT_BYTES || channel.is_some_and(|(_, channel)| !add(channel, &bytes)) {
                let (one, all) = (limits::INPUT_BYTES, limits::FRAME_BYTES);
                return self.complain(controls, &format!("its input is not sent, because it is over {one} bytes or takes this player's over {all}. Quantise it, or send large data with an RPC."));
            }
            if press.is_some() {
                press_view = press_view.or(press);
                controls.show(Some((&bytes, false)), true);
            }
        });
        (press_view.is_some(), press_view.or(raw_view).unwrap_or(view))
    }

    /// This tick's input of a node, of those that `input_on` has for each peer and channel.
    pub fn input_of(
        &self,
        controls: &Controls,
        input_on: impl Fn(PeerId, Channel) -> Bytes,
    ) -> Bytes {
        let (entity, channel) = self.channel(controls)?;
        input_on(entity.owner.get(), channel)
    }

    fn channel(&self, controls: &Controls) -> Option<(Rc<Entity>, Channel)> {
        let entity = self.registry.around(&controls.as_node())?;
        let channel = Channel::Node(entity.id.get()?, self.ordinal(controls)?);
        Some((entity, channel))
    }

    /// Its place among the input nodes of its object.
    fn ordinal(&self, controls: &Controls) -> Option<u32> {
        if controls.ordinal.get().is_none() {
            let node = controls.as_node();
            let entity = self.registry.around(&node)?;
            let siblings =
                entity.node.find_children_ex("*").type_("TandemInput").owned(false).done();
            // Objects inside this one come and go, and have their own.
            let mut own = siblings.iter_shared().filter(|other| {
                self.registry.around(other).is_some_and(|around| Rc::ptr_eq(&around, &entity))
            });
            controls.ordinal.set(own.position(|other| other == node).map(|index| index as u32));
        }
        controls.ordinal.get()
    }

    /// Logs an error if the server would read the input's bits as other variables.
    fn agrees_with_server(&self, entity: &Entity, controls: &Controls) -> bool {
        let place = entity.binding().zip(controls.ordinal.get());
        let servers = place.and_then(|(it, place)| it.layout.inputs.get(place as usize).copied());
        let agrees = self.link.local_id() == PeerId::SERVER
            || servers.is_none_or(|digest| digest == controls.digest());
        if !agrees {
            self.complain(controls, "its input is not used, because the server's has other variables, types or quantize entries. Use the same scene on both sides.");
        }
        agrees
    }

    /// On the server, as it takes an object back: the last owner's input must not stay held.
    pub fn rest(&self, entity: &Rc<Entity>) {
        if entity.is_alive() {
            for controls in self.own_controls(entity).iter().filter(|it| it.present.get()) {
                controls.show(None, false);
            }
        }
    }

    fn own_controls(&self, entity: &Entity) -> Vec<Rc<Controls>> {
        let belongs = |controls: &&Rc<Controls>| {
            self.registry.around(&controls.as_node()).is_some_and(|it| it.key == entity.key)
        };
        let inside = self.inside.borrow();
        inside
            .get(&entity.key)
            .into_iter()
            .flat_map(Lineup::iter)
            .filter(belongs)
            .cloned()
            .collect()
    }

    /// The input node that an object's tick function is given, if it has any.
    pub fn controls_of(&self, entity: &Entity, step: &Step) -> Option<Rc<Controls>> {
        let own = self.own_controls(entity);
        if own.is_empty() {
            return None;
        }
        let nodes: Vec<_> = own.iter().map(|controls| controls.as_node()).collect();
        let (index, doubt) = choose_input(&entity.node, step.companion(), &nodes);
        if let Some(doubt) = doubt {
            entity.complain(&doubt);
        }
        own.into_iter().nth(index)
    }
}

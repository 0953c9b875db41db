//! Gathers this peer's input, and looks up any peer's for the current tick.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::input::{Channel, Frame, Input, View};
use tandem_core::{PeerId, Tick, limits};

use super::{Controls, Entity, Step, World};

#[derive(Default)]
pub struct Inputs {
    nodes: Vec<Rc<Controls>>,
    /// What `set_input` was last given, and until it is first sent, the view of that frame.
    raw: Vec<u8>,
    raw_view: Option<View>,
    raw_used: bool,
    /// On the server: its own raw input for this tick.
    host_raw: Vec<u8>,
}

impl Inputs {
    pub fn is_in_use(&self) -> bool {
        !self.nodes.is_empty() || self.raw_used
    }
}

/// Bytes, and whether they already served an earlier tick.
pub type Bytes = Option<(Vec<u8>, bool)>;

pub fn borrowed(bytes: &Bytes) -> Option<(&[u8], bool)> {
    bytes.as_ref().map(|(bytes, repeated)| (&bytes[..], *repeated))
}

impl World {
    pub fn add_controls(&self, controls: Rc<Controls>) {
        controls.present.set(true);
        controls.ordinal.set(None);
        self.inputs.borrow_mut().nodes.push(controls);
    }

    pub fn remove_controls(&self, controls: &Rc<Controls>) {
        self.inputs.borrow_mut().nodes.retain(|other| !Rc::ptr_eq(other, controls));
    }

    /// Whether this peer owns the object that `node` is part of.
    pub fn is_local(&self, node: &Gd<Node>) -> bool {
        self.entity_around(node).map_or(self.is_authority(), |entity| {
            entity.id.get().is_some() && entity.owner.get() == self.local_id()
        })
    }

    pub(super) fn has_remote_input(&self) -> bool {
        self.server(|server| server.clients().any(|peer| server.input(peer).is_some()))
            == Some(true)
    }

    pub(super) fn set_input(&self, bytes: &[u8]) -> Error {
        if bytes.len() > limits::INPUT_BYTES {
            godot_error!(
                "set_input() takes at most {} bytes, not {}. Send large data with an RPC.",
                limits::INPUT_BYTES,
                bytes.len()
            );
            return Error::ERR_INVALID_PARAMETER;
        }
        let (view, inputs) = (self.view(), &mut *self.inputs.borrow_mut());
        if inputs.raw != bytes {
            (inputs.raw, inputs.raw_view, inputs.raw_used) = (bytes.to_vec(), Some(view), true);
        }
        Error::OK
    }

    fn view(&self) -> View {
        self.client(|client| client.view()).unwrap_or_default()
    }

    /// Runs `action` on each input node that is ready, with whether it is this peer's.
    fn each_controls(&self, mut action: impl FnMut(&Controls, bool)) {
        let nodes = self.inputs.borrow().nodes.clone();
        for controls in
            nodes.iter().filter(|controls| controls.present.get() && controls.node.is_node_ready())
        {
            let node = controls.as_node();
            controls.prepare().iter().for_each(|problem| self.complain(&node, problem));
            if controls.present.get() {
                let local = self.is_local(&node);
                controls.set_local(local);
                action(controls, local);
            }
        }
    }

    /// Once a frame, after remote objects were drawn.
    pub(super) fn gather_inputs(&self) {
        self.each_controls(|controls, local| {
            let (mut node, gather) = (controls.as_node(), &crate::engine::names::get().gather);
            if local
                && node.can_process()
                && node.has_method(gather)
                && node.try_call(gather, &[]).is_err()
            {
                self.complain(&node, "its _gather() must take no arguments.");
            }
            if local && controls.present.get() {
                controls.sample(self.view());
            }
        });
    }

    fn channel(&self, controls: &Controls) -> Option<(Rc<Entity>, Channel)> {
        let entity = self.entity_around(&controls.as_node())?;
        let channel = Channel::Node(entity.id.get()?, self.ordinal(controls)?);
        Some((entity, channel))
    }

    /// Its place among the input nodes of its object.
    pub(super) fn ordinal(&self, controls: &Controls) -> Option<u32> {
        if controls.ordinal.get().is_none() {
            let node = controls.as_node();
            let entity = self.entity_around(&node)?;
            let siblings =
                entity.node.find_children_ex("*").type_("TandemInput").owned(false).done();
            // Objects inside this one come and go, and have their own.
            let mut own = siblings.iter_shared().filter(|other| {
                self.entity_around(other).is_some_and(|around| Rc::ptr_eq(&around, &entity))
            });
            controls.ordinal.set(own.position(|other| other == node).map(|index| index as u32));
        }
        controls.ordinal.get()
    }

    /// On a client. Logs an error if the server would read the input's bits as other variables.
    pub(super) fn agrees_with_server(&self, entity: &Entity, controls: &Controls) -> bool {
        let place = entity.binding().zip(controls.ordinal.get());
        let servers = place.and_then(|(it, place)| it.layout.inputs.get(place as usize).copied());
        let agrees = servers.is_none_or(|digest| digest == controls.digest());
        if !agrees {
            self.complain(&controls.as_node(), "its input is not used, because the server's has other variables, types or quantize entries. Use the same scene on both sides.");
        }
        agrees
    }

    fn complain_oversized(&self, controls: &Controls) {
        let (one, all) = (limits::INPUT_BYTES, limits::FRAME_BYTES);
        self.complain(&controls.as_node(), &format!("its input is not sent, because it is over {one} bytes or takes this player's over {all}. Quantise it, or send large data with an RPC."));
    }

    /// On a client: fixes the input of a tick.
    pub(super) fn submit_input(&self, tick: Tick) {
        let mut frame = Frame::default();
        let (view, mut press_view) = (self.view(), None);
        let raw_view = {
            let inputs = &mut *self.inputs.borrow_mut();
            // Once used, an empty input is sent too: silence would make the server repeat the last.
            let added = inputs.raw_used && frame.add(Channel::Raw, &inputs.raw);
            inputs.raw_view.take().filter(|_| added)
        };
        self.each_controls(|controls, local| {
            let channel = local.then(|| self.channel(controls)).flatten();
            let Some((_, channel)) =
                channel.filter(|(it, _)| self.agrees_with_server(it, controls))
            else {
                return;
            };
            let (bytes, press) = controls.take(view);
            if !controls.present.get() {
                return;
            } else if !frame.add(channel, &bytes) {
                return self.complain_oversized(controls);
            }
            press_view = press_view.or(press);
            press.inspect(|_| controls.show(Some((&bytes, false)), true));
        });
        (frame.press, frame.view) = (press_view.is_some(), press_view.or(raw_view).unwrap_or(view));
        self.client(|client| client.set_input(tick, frame));
    }

    /// On the server: fixes its own input for this tick, and shows everyone's in their nodes.
    pub(super) fn apply_inputs(&self) {
        {
            let inputs = &mut *self.inputs.borrow_mut();
            inputs.host_raw.clone_from(&inputs.raw);
        }
        self.each_controls(|controls, local| {
            let (bytes, press) =
                if local { controls.take(View::default()) } else { Default::default() };
            let fits = bytes.len() <= limits::INPUT_BYTES;
            controls.current.replace((local && fits).then_some(bytes));
            if !controls.present.get() {
                return;
            } else if !fits {
                self.complain_oversized(controls);
            }
            if !local || press.is_some() {
                controls.show(borrowed(&self.input_of(controls)), local);
            }
            self.share_input(controls);
        });
    }

    /// On a client, at the start of a physics step.
    pub(super) fn show_watched_presses(&self) {
        let nodes = self.inputs.borrow().nodes.clone();
        nodes
            .iter()
            .filter(|controls| controls.present.get())
            .for_each(|controls| controls.show_next_press());
    }

    pub(super) fn release_presses(&self) {
        let nodes = self.inputs.borrow().nodes.clone();
        nodes
            .iter()
            .filter(|controls| controls.present.get())
            .for_each(|controls| controls.release());
    }

    /// On the server, as it takes an object back: the last owner's input must not stay held.
    pub(super) fn rest_inputs(&self, entity: &Rc<Entity>) {
        if entity.is_alive() {
            for controls in self.own_controls(entity).iter().filter(|it| it.present.get()) {
                controls.show(None, false);
            }
        }
    }

    pub(super) fn own_controls(&self, entity: &Entity) -> Vec<Rc<Controls>> {
        let belongs = |controls: &&Rc<Controls>| {
            entity.node.is_ancestor_of(&controls.node)
                && self
                    .entity_around(&controls.as_node())
                    .is_some_and(|nearest| nearest.key == entity.key)
        };
        self.inputs.borrow().nodes.iter().filter(belongs).cloned().collect()
    }

    /// The input node that an object's tick function is given, if it has any.
    pub(super) fn controls_of(&self, entity: &Rc<Entity>, step: &Step) -> Option<Rc<Controls>> {
        let own = self.own_controls(entity);
        if own.is_empty() {
            return None;
        }
        let predictor = match step {
            Step::Method(predictor) => Some(predictor),
            Step::Callable(_) => None,
        };
        let nodes: Vec<_> = own.iter().map(|controls| controls.node.clone()).collect();
        let (index, doubt) = crate::nodes::choose_input(&entity.node, predictor, &nodes);
        doubt.inspect(|doubt| self.complain(&entity.node, doubt));
        own.into_iter().nth(index)
    }

    pub(super) fn input_of(&self, controls: &Controls) -> Bytes {
        let own = controls.current.borrow().clone().filter(|_| self.is_authority());
        own.map(|bytes| (bytes, false)).or_else(|| {
            self.channel(controls)
                .and_then(|(entity, channel)| self.received(entity.owner.get(), channel))
        })
    }

    pub(super) fn raw_input(&self, peer: PeerId) -> Vec<u8> {
        if peer == PeerId::SERVER && self.is_authority() {
            return self.inputs.borrow().host_raw.clone();
        }
        self.received(peer, Channel::Raw).map(|(bytes, _)| bytes).unwrap_or_default()
    }

    fn received(&self, peer: PeerId, channel: Channel) -> Bytes {
        let (tick, own) = (self.tick(), peer == self.local_id());
        let bytes = |input: Option<Input>| {
            input.and_then(|input| Some((input.frame.get(channel)?.to_vec(), input.repeated)))
        };
        self.server(|server| bytes(server.input(peer)))
            .or_else(|| self.client(|client| bytes(client.input(tick).filter(|_| own))))?
    }
}

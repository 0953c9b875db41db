//! Carries events from the engine to the session, the world and the API's signals.

use std::cell::Cell;
use std::rc::{Rc, Weak};
use std::time::Duration;

use godot::classes::Engine;
use godot::global::Error;
use godot::meta::AsArg;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::wire::{self, MARK, Topic};

use super::screening::Screening;
use super::{Link, LinkEvent, Role};
use crate::engine::scene_tree;
use crate::session::TandemSession;
use crate::world::{TandemWorld, World};

pub struct Hub {
    pub link: Rc<Link>,
    pub session: Gd<TandemSession>,
    pub world: Rc<World>,
    pub world_object: Gd<TandemWorld>,
    pub(super) screening: Screening,
    /// How many stock synchronizers use this API.
    pub(super) synchronizers: Cell<u32>,
    follows_tree: Cell<bool>,
    pub(super) polling: Cell<bool>,
    end_of_tick: Callable,
    /// Making a name takes a lock and a hash.
    packet_signals: [StringName; 2],
}

/// A callable that runs `handler` for as long as the hub lives.
fn callback(
    hub: &Weak<Hub>,
    handler: impl Fn(&Rc<Hub>, &[&Variant]) + 'static,
) -> impl Fn(&[&Variant]) + 'static {
    let hub = hub.clone();
    move |args| {
        if let Some(hub) = hub.upgrade() {
            // A script may drop the last reference to the API from inside the handler.
            let _api = hub.link.api();
            handler(&hub, args);
        }
    }
}

fn peer_argument(args: &[&Variant]) -> PeerId {
    PeerId(args.first().and_then(|id| id.try_to().ok()).unwrap_or(0))
}

impl Hub {
    pub(super) fn new(api: InstanceId) -> Rc<Self> {
        let hub = Rc::new_cyclic(|hub| {
            let link = Rc::new(Link::new(api, hub.clone()));
            let world = World::new(link.clone());
            Self {
                session: TandemSession::create(link.clone()),
                world_object: TandemWorld::create(world.clone()),
                world,
                link,
                screening: Screening::default(),
                synchronizers: Cell::new(0),
                follows_tree: Cell::new(false),
                polling: Cell::new(false),
                end_of_tick: Callable::from_fn(
                    "tandem_end_tick",
                    callback(hub, |hub, _| hub.end_tick()),
                ),
                packet_signals: ["peer_packet", "network_peer_packet"].map(StringName::from),
            }
        });
        hub.listen("peer_connected", |hub, args| hub.on_peer_connected(peer_argument(args)));
        hub.listen("peer_disconnected", |hub, args| hub.on_peer_disconnected(peer_argument(args)));
        hub.listen("peer_packet", Self::on_packet);
        for signal in [
            "connected_to_server",
            "connection_failed",
            "server_disconnected",
            "peer_authenticating",
            "peer_authentication_failed",
        ] {
            hub.listen(signal, move |hub, args| {
                hub.refresh_role();
                hub.emit(signal, &args.iter().map(|&arg| arg.clone()).collect::<Vec<_>>());
            });
        }
        hub
    }

    fn listen(self: &Rc<Self>, signal: &str, handler: impl Fn(&Rc<Self>, &[&Variant]) + 'static) {
        let handler = Callable::from_fn("tandem_forward", callback(&Rc::downgrade(self), handler));
        // In the editor, godot-rust's own `connect` would keep track of this and warn on exit.
        self.link.inner().call("connect", &[signal.to_variant(), handler.to_variant()]);
    }

    fn emit(&self, signal: impl AsArg<StringName>, args: &[Variant]) {
        if let Some(mut api) = self.link.api() {
            api.upcast_mut::<Object>().emit_signal(signal, args);
        }
    }

    /// Called on the first use of a feature: greets the peers and starts following the ticks.
    pub fn activate(self: &Rc<Self>) {
        self.notice_scene_change();
        if self.link.activate() {
            self.follow_tree();
        }
    }

    /// The default API is made before the tree is the main loop, so this may take a second try.
    fn follow_tree(self: &Rc<Self>) {
        let (Some(mut tree), Some(api)) = (scene_tree(), self.link.api()) else {
            return;
        };
        if Engine::singleton().is_editor_hint() || self.follows_tree.replace(true) {
            return;
        }
        let hub = Rc::downgrade(self);
        // The engine tells callables apart by identity, so that each API gets its own connection.
        let tick = callback(&hub, |hub, _| hub.begin_tick());
        tree.connect("physics_frame", &Callable::from_linked_fn("tandem_tick", &api, tick));
        let frame = callback(&hub, |hub, _| hub.world.begin_frame());
        tree.connect("process_frame", &Callable::from_linked_fn("tandem_frame", &api, frame));
    }

    fn begin_tick(self: &Rc<Self>) {
        // The engine polls only in the idle frame, which would cost a frame of latency. But every
        // poll also sends the state of the stock synchronizers, so they rule out an extra one.
        if self.synchronizers.get() == 0 && self.world.is_in_use() && self.is_polled_by_tree() {
            self.poll();
        }
        self.refresh_role();
        let rate = Engine::singleton().get_physics_ticks_per_second().max(1);
        self.screening.screen.borrow_mut().advance(Duration::from_secs(1) / rate as u32);
        self.world.begin_tick();
        self.end_of_tick.call_deferred(&[]);
    }

    fn end_tick(&self) {
        self.link.flush_follows.set(true);
        self.world.end_tick();
        self.link.flush_follows.set(false);
    }

    /// The tree does not know an API that a script drives by hand.
    fn is_polled_by_tree(&self) -> bool {
        let Some(tree) = scene_tree().filter(|tree| tree.is_multiplayer_poll_enabled()) else {
            return false;
        };
        let serving = tree.get_multiplayer_ex().for_path(&self.link.inner().get_root_path()).done();
        serving.map(|api| api.instance_id()) == self.link.api().map(|api| api.instance_id())
    }

    pub(super) fn poll(self: &Rc<Self>) -> Error {
        if self.link.is_active() && !self.follows_tree.get() {
            self.follow_tree();
        }
        let nested = self.polling.replace(true);
        if !nested && !self.screening.is_replaying.get() {
            self.release_calls();
        }
        // A script may set another peer while the engine is inside this one.
        let _peer = self.link.attachment.borrow().screened.clone();
        let result = self.link.with_sender(None, || self.link.inner().poll());
        self.polling.set(nested);
        self.refresh_role();
        if !nested {
            self.link.remove_stand_in();
            self.expel_offenders();
            TandemSession::on_poll(&self.session);
            self.world.run_urgent_events();
        }
        result
    }

    pub(super) fn refresh_role(&self) {
        let (id, had_server) = (self.link.local_id(), self.link.has_server());
        if let Some(role) = self.link.read_role() {
            self.review_stranding(id, had_server, role);
            self.announce(LinkEvent::Reset(role));
        }
        self.notice_scene_change();
    }

    fn announce(&self, event: LinkEvent) {
        self.screening.on_link_event(event);
        // To the world, a stranded client is one that no server has answered.
        let is_stranded = event == LinkEvent::Reset(Role::Offline) && self.link.is_stranded();
        self.world.on_link_event(if is_stranded { LinkEvent::Reset(Role::Client) } else { event });
        TandemSession::on_link_event(&self.session, event);
    }

    fn on_peer_connected(&self, peer: PeerId) {
        self.refresh_role();
        self.link.add_peer(peer);
        self.announce(LinkEvent::Connected(peer));
        self.emit("peer_connected", &[peer.0.to_variant()]);
        self.emit("network_peer_connected", &[peer.0.to_variant()]);
    }

    fn on_peer_disconnected(&self, peer: PeerId) {
        self.forget_peer(peer);
        self.emit("peer_disconnected", &[peer.0.to_variant()]);
        self.emit("network_peer_disconnected", &[peer.0.to_variant()]);
    }

    pub(super) fn forget_peer(&self, peer: PeerId) {
        if self.link.remove_peer(peer) {
            self.announce(LinkEvent::Disconnected(peer));
        }
    }

    fn on_packet(self: &Rc<Self>, args: &[&Variant]) {
        let &[sender, packet] = args else {
            return;
        };
        let Ok(bytes) = packet.try_to::<PackedByteArray>() else {
            return;
        };
        match bytes.as_slice().strip_prefix(&MARK) {
            Some(message) => self.on_message(peer_argument(args), message),
            None => {
                let args = [sender.clone(), packet.clone()];
                self.packet_signals.iter().for_each(|signal| self.emit(signal, &args));
            }
        }
    }

    fn on_message(self: &Rc<Self>, from: PeerId, message: &[u8]) {
        let Some((topic, payload)) = wire::open(message).filter(|_| self.link.may_talk_to(from))
        else {
            return;
        };
        match topic {
            Topic::Hello => {
                self.activate();
                if self.link.hear_hello(from, payload) {
                    self.announce(LinkEvent::Greeted(from));
                }
            }
            _ if !self.link.is_greeted(from) => {}
            Topic::Session => TandemSession::on_message(&self.session, from, payload),
            _ => self.world.on_message(from, topic, payload),
        }
    }
}

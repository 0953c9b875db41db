//! The order of a poll and of a tick, and the one place that routes events between the link, the
//! session, the world and the API's signals.

mod screening;

use std::cell::Cell;
use std::rc::{Rc, Weak};
use std::time::Duration;

use godot::classes::{Engine, MultiplayerApi, SceneTree};
use godot::global::Error;
use godot::meta::AsArg;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::greetings::{Heard, Ignored};
use tandem_core::wire::{MARK, Topic};

use crate::engine::{pulse, scene_tree};
use crate::link::{self, Link, LinkEvent, Outlet, Role};
use crate::peer::{Filter, WeakFilter};
use crate::session::{self, TandemSession};
use crate::world::{self, TandemWorld, World};
use screening::Screening;

pub struct Runtime {
    pub link: Rc<Link>,
    pub session: Gd<TandemSession>,
    pub world: Rc<World>,
    pub world_object: Gd<TandemWorld>,
    screening: Rc<Screening>,
    /// How many stock synchronizers use this API.
    pub synchronizers: Cell<u32>,
    /// How many stock synchronizers and spawned nodes do, Tandem's own included.
    pub stock_users: Cell<u32>,
    /// The inner API may have a peer whose authentication can time out.
    is_authenticating: Cell<bool>,
    /// Whether the tree has this API for its root path. `None` once either may have changed.
    pub is_in_tree: Cell<Option<bool>>,
    follows_tree: Cell<bool>,
    end_of_tick: Callable,
    /// Making a name takes a lock and a hash.
    packet_signals: [StringName; 2],
}

/// Runs `action` if the API is still there, and keeps it there: a script may drop it meanwhile.
fn with<R>(runtime: &Weak<Runtime>, action: impl FnOnce(&Rc<Runtime>) -> R) -> Option<R> {
    let runtime = runtime.upgrade()?;
    let _api = runtime.link.hold_api()?;
    Some(action(&runtime))
}

fn callback(
    runtime: &Weak<Runtime>,
    handler: impl Fn(&Rc<Runtime>, &[&Variant]) + 'static,
) -> impl Fn(&[&Variant]) + 'static {
    let runtime = runtime.clone();
    move |args| _ = with(&runtime, |runtime| handler(runtime, args))
}

fn outlet<E: 'static>(runtime: &Weak<Runtime>, route: fn(&Rc<Runtime>, E)) -> Outlet<E> {
    let runtime = runtime.clone();
    Box::new(move |event| _ = with(&runtime, |runtime| route(runtime, event)))
}

fn peer_argument(args: &[&Variant]) -> PeerId {
    PeerId(args.first().and_then(|id| id.try_to().ok()).unwrap_or(0))
}

impl Runtime {
    pub fn new(api: InstanceId) -> Rc<Self> {
        crate::diagnostics::follow_setting();
        let runtime = Rc::new_cyclic(|runtime| {
            let screening = Rc::new_cyclic(|screening: &Weak<Screening>| {
                let filter = WeakFilter(Some(screening.clone()));
                let link = Rc::new(Link::new(api, filter, outlet(runtime, Self::route_link)));
                Screening::new(link.clone(), World::new(link, outlet(runtime, Self::route_world)))
            });
            let (link, world, this) =
                (screening.link.clone(), screening.world.clone(), runtime.clone());
            let requests = move |request| {
                with(&this, |runtime| runtime.route_session(request))
                    .unwrap_or(Error::ERR_UNCONFIGURED)
            };
            Self {
                session: TandemSession::create(link.clone(), Box::new(requests)),
                world_object: TandemWorld::create(world.clone()),
                world,
                link,
                screening,
                synchronizers: Cell::new(0),
                stock_users: Cell::new(0),
                is_authenticating: Cell::new(false),
                is_in_tree: Cell::new(None),
                follows_tree: Cell::new(false),
                end_of_tick: Callable::from_fn(
                    "tandem_end_tick",
                    callback(runtime, |runtime, _| runtime.end_tick()),
                ),
                packet_signals: ["peer_packet", "network_peer_packet"].map(StringName::from),
            }
        });
        runtime.listen("peer_connected", |runtime, args| {
            runtime.on_peer_connected(peer_argument(args))
        });
        runtime.listen("peer_disconnected", |runtime, args| {
            runtime.on_peer_disconnected(peer_argument(args))
        });
        runtime.listen("peer_packet", Self::on_packet);
        for signal in [
            "connected_to_server",
            "connection_failed",
            "server_disconnected",
            "peer_authenticating",
            "peer_authentication_failed",
        ] {
            runtime.listen(signal, move |runtime, args| {
                runtime.is_authenticating.update(|was| was || signal == "peer_authenticating");
                runtime.refresh_role();
                runtime.emit(signal, &args.iter().map(|&arg| arg.clone()).collect::<Vec<_>>());
            });
        }
        runtime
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
        self.link.notice_scene_change();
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
        let runtime = Rc::downgrade(self);
        // The engine tells callables apart by identity, so that each API gets its own connection.
        let own_tree = tree.clone();
        let tick = callback(&runtime, move |runtime, _| runtime.begin_tick(&own_tree));
        tree.connect("physics_frame", &Callable::from_linked_fn("tandem_tick", &api, tick));
        let frame = callback(&runtime, |runtime, _| runtime.world.begin_frame());
        tree.connect("process_frame", &Callable::from_linked_fn("tandem_frame", &api, frame));
        self.world.watch_for_spawners(&mut tree);
    }

    fn begin_tick(self: &Rc<Self>, tree: &Gd<SceneTree>) {
        // The engine polls only in the idle frame, which would cost a frame of latency. But every
        // poll also sends the state of the stock synchronizers, so with those the engine is left out.
        if self.world.is_in_use() && self.is_polled_by(tree) {
            if self.synchronizers.get() == 0 {
                self.poll();
            } else {
                self.link.receive();
            }
        }
        self.refresh_role();
        self.describe_room();
        self.screening.advance(Duration::from_secs(1) / pulse::tick_rate());
        self.world.begin_tick();
        self.end_of_tick.call_deferred(&[]);
    }

    fn end_tick(&self) {
        self.link.flush_follows.set(true);
        self.world.end_tick();
        self.link.flush_follows.set(false);
    }

    /// The tree does not know an API that a script drives by hand.
    fn is_polled_by(&self, tree: &Gd<SceneTree>) -> bool {
        let is_in_tree = self.is_in_tree.get().unwrap_or_else(|| {
            let path = self.link.inner().get_root_path();
            let serving = crate::engine::nullable(tree.get_multiplayer_ex().for_path(&path).done());
            serving.map(|api| api.instance_id()) == self.link.api().map(|api| api.instance_id())
        });
        self.is_in_tree.set(Some(is_in_tree));
        is_in_tree && tree.is_multiplayer_poll_enabled()
    }

    /// Whether a poll has nothing to do, as in a game that is offline and uses no feature.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.link.is_alone()
            && !self.link.is_active()
            && self.stock_users.get() == 0
            && !self.is_authenticating.get()
            && !self.link.is_stranded()
            && TandemSession::is_idle(&self.session)
    }

    pub fn poll(self: &Rc<Self>) -> Error {
        if self.link.is_active() && !self.follows_tree.get() {
            self.follow_tree();
        }
        let nested = self.link.is_polling.replace(true);
        if !nested && !self.screening.is_replaying() {
            self.screening.release_calls();
        }
        // Snapshots and input need nothing of the inner API, and most polls find no more than those.
        let needs_inner = nested
            || self.screening.is_replaying()
            || self.stock_users.get() > 0
            || self.is_authenticating.get()
            || !(self.link.is_alone() || self.link.receive_all());
        let result = if needs_inner { self.poll_inner() } else { Error::OK };
        self.link.is_polling.set(nested);
        self.refresh_role();
        if !nested {
            self.link.remove_stand_in();
            self.world.log_refused_calls();
            self.screening.expel_offenders();
            TandemSession::on_poll(&self.session);
            if let Some(mirror) = self.world.mirror() {
                mirror.run_urgent_events();
            }
        }
        result
    }

    fn poll_inner(&self) -> Error {
        let mut inner = self.link.inner();
        // A script may set another peer while the engine is inside this one.
        let _peer = inner.get_multiplayer_peer();
        let result = self.link.with_sender(None, || inner.poll());
        if self.is_authenticating.get() {
            self.is_authenticating.set(!inner.get_authenticating_peers().is_empty());
        }
        result
    }

    pub fn refresh_role(&self) {
        let (id, had_server) = (self.link.local_id(), self.link.has_server());
        if let Some(role) = self.link.read_role() {
            if self.link.review_stranding(had_server) {
                self.strand(id);
            }
            self.announce(LinkEvent::Reset(role));
        }
        self.link.notice_scene_change();
    }

    fn announce(&self, event: LinkEvent) {
        self.screening.on_link_event(event);
        self.describe_room();
        if let LinkEvent::Disconnected(peer) = event
            && TandemSession::holds_slot(&self.session, peer)
            && let Some(authority) = self.world.authority()
        {
            authority.hold_slot(peer);
        }
        // To the world, a stranded client is one that no server has answered.
        let is_stranded = event == LinkEvent::Reset(Role::Offline) && self.link.is_stranded();
        self.world.on_link_event(if is_stranded { LinkEvent::Reset(Role::Client) } else { event });
        TandemSession::on_link_event(&self.session, event);
        self.describe_room();
    }

    fn describe_room(&self) {
        let session = self.session.bind();
        self.world.shared.room.set(world::Room {
            is_dedicated: session.is_dedicated(),
            is_encrypted: session.is_encrypted(),
            is_on_steam: session.is_on_steam(),
        });
    }

    /// A join that fails strands nobody: the game is still in the scene that it was the server of.
    fn strand(&self, id: PeerId) {
        if TandemSession::has_joined(&self.session) {
            self.link.begin_stranding(id, self.world.shared.branch.level_in_play());
        }
    }

    fn route_link(self: &Rc<Self>, request: link::Request) {
        match request {
            link::Request::Refresh => self.refresh_role(),
            link::Request::Replay(packets) => self.screening.replay(packets, || _ = self.poll()),
            link::Request::Strand => self.strand(self.link.local_id()),
            link::Request::Unstrand => self.world.on_link_event(LinkEvent::Reset(Role::Offline)),
        }
    }

    fn route_session(&self, request: session::Request) -> Error {
        match (request, self.world.authority()) {
            (session::Request::ChangeScene(path), _) => return self.world.change_scene(&path),
            (session::Request::Hold(peer), Some(authority)) => authority.hold_slot(peer),
            (session::Request::Transfer(old, new), Some(authority)) => {
                authority.welcome_back(old, new)
            }
            (session::Request::Release(peer), Some(authority)) => authority.release_slot(peer),
            // The room has closed since, and its slots with it.
            (_, None) => {}
        }
        Error::OK
    }

    fn route_world(self: &Rc<Self>, event: world::Event) {
        let session = &self.session;
        match event {
            world::Event::SceneLoaded(path) => TandemSession::on_scene_loaded(session, &path),
            world::Event::SceneMissing => TandemSession::on_scene_mismatch(session),
            world::Event::PlayerLoaded(peer, is_loaded) => {
                TandemSession::on_player_loaded(session, peer, is_loaded);
            }
        }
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

    pub fn forget_peer(&self, peer: PeerId) {
        if self.link.remove_peer(peer) {
            self.announce(LinkEvent::Disconnected(peer));
        }
    }

    fn on_packet(self: &Rc<Self>, args: &[&Variant]) {
        let Some(Ok(first)) = args.get(1).map(|packet| packet.try_to::<PackedByteArray>()) else {
            return;
        };
        let (from, mut api) = (peer_argument(args), None);
        self.on_raw_packet(from, first.as_slice(), &mut api);
        self.link.read_raw_packets(from, |bytes| self.on_raw_packet(from, bytes, &mut api));
    }

    /// `api` is looked up when it is first needed.
    fn on_raw_packet(
        self: &Rc<Self>,
        from: PeerId,
        bytes: &[u8],
        api: &mut Option<Gd<MultiplayerApi>>,
    ) {
        match bytes.strip_prefix(&MARK) {
            // The screen has withheld a packet.
            Some([]) => {}
            Some(message) => self.on_message(from, message),
            None => {
                *api = api.take().or_else(|| self.link.api());
                let Some(api) = api else { return };
                let args = [from.0.to_variant(), PackedByteArray::from(bytes).to_variant()];
                let [signal, old_signal] = &self.packet_signals;
                api.emit_signal(signal, &args);
                if api.has_connections(old_signal) {
                    api.emit_signal(old_signal, &args);
                }
            }
        }
    }

    fn on_message(self: &Rc<Self>, from: PeerId, message: &[u8]) {
        match self.link.hear(from, message) {
            Ok(Heard::Message(Topic::Session, payload)) => {
                TandemSession::on_message(&self.session, from, payload);
            }
            Ok(Heard::Message(topic, payload)) => self.world.on_message(from, topic, payload),
            Ok(Heard::Hello { is_first }) => {
                self.activate();
                if is_first {
                    self.announce(LinkEvent::Greeted(from));
                }
            }
            // Our hello tells it that the versions differ.
            Err(Ignored::OtherVersion(_)) => self.activate(),
            Err(_) => {}
        }
    }
}

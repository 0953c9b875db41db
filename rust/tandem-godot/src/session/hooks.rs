//! What the runtime tells and asks the session. It holds no borrow meanwhile.

use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, RoomInfo, Status};

use super::TandemSession;
use super::connect::Connection;
use crate::engine::scenes::has_scene;
use crate::link::{LinkEvent, Role};

impl TandemSession {
    /// A script has asked for the session.
    pub fn on_use(this: &Gd<Self>) {
        if !this.bind().used {
            this.clone().bind_mut().used = true;
            Self::introduce(this);
        }
    }

    fn introduce(this: &Gd<Self>) {
        if this.bind().used && this.bind().link.is_greeted(PeerId::SERVER) {
            Self::change(this, |session| session.core.introduce());
        }
    }

    pub fn on_link_event(this: &Gd<Self>, event: LinkEvent) {
        match event {
            LinkEvent::Reset(_) if this.bind().connection.swapping => {}
            // This can come from deep inside the inner API, so the signals wait for the poll's end.
            LinkEvent::Reset(Role::Offline) => this.clone().bind_mut().follow_reset(Role::Offline),
            LinkEvent::Reset(role) => Self::change(this, |session| session.follow_reset(role)),
            LinkEvent::Connected(peer) => Self::change(this, |session| {
                session.core.peer_connected(peer, session.link.local_id());
                if session.loaded_early.take() == Some(peer) {
                    session.core.set_loaded(peer, true);
                }
            }),
            LinkEvent::Greeted(_) => Self::introduce(this),
            LinkEvent::Disconnected(peer) => Self::change(this, |session| {
                session.core.peer_disconnected(session.now(), peer, session.departure_reason(peer));
            }),
        }
    }

    fn departure_reason(&self, peer: PeerId) -> DisconnectReason {
        // A peer that is still connected is being dropped by a script.
        self.peer().map_or(DisconnectReason::Quit, |own| {
            own.bind().departure_reason(peer).unwrap_or(DisconnectReason::Kicked)
        })
    }

    /// The API's peer has closed, or a script has set another.
    fn follow_reset(&mut self, role: Role) {
        let current = self.link.network_peer();
        let old = self.peer().filter(|old| current == Some(old.clone().upcast()));
        let ending = old.and_then(|old| old.bind().ending());
        self.meter.restart();
        if self.connection.is_own
            && let Some(ending) = ending
        {
            self.core.connection_lost(self.now(), ending);
            self.connection.is_spent = true;
            return;
        }
        let has_closed = role == Role::Offline && current.is_some();
        self.core.close(match ending {
            Some(ending) => ending,
            None if has_closed => self.core.unexplained_ending(),
            None => DisconnectReason::Quit.into(),
        });
        let peer = self.link.tandem_peer();
        self.connection =
            Connection { peer: peer.as_ref().map(Gd::instance_id), ..Connection::default() };
        if self.simulation != Default::default()
            && let Some(mut peer) = peer
        {
            peer.bind_mut().simulate(self.simulation);
        }
        match role {
            Role::Offline => {}
            Role::Server => {
                self.core.open_server(RoomInfo { rejoin_ms: 0, ..self.describe_room() }, 0)
            }
            Role::Client => self.core.open_client(false),
        }
    }

    /// A message of `Topic::Session`, from a greeted client on the server or from the server.
    pub fn on_message(this: &Gd<Self>, from: PeerId, payload: &[u8]) {
        Self::change(this, |session| {
            if let Err(why) = session.core.handle_message(session.now(), from, payload, has_scene) {
                session.link.count_malformed(from, &why);
            }
        });
    }

    /// Whether this peer is in someone else's room, or is trying to get back into it.
    pub fn has_joined(this: &Gd<Self>) -> bool {
        let session = this.bind();
        session.core.status() == Status::Client || session.core.is_rejoining()
    }

    /// Whether the objects of `peer`, who has just disconnected, should wait for its return.
    pub fn holds_slot(this: &Gd<Self>, peer: PeerId) -> bool {
        let session = this.bind();
        session.core.would_hold(peer, session.departure_reason(peer))
    }

    /// On any peer: the scene that the server asked for is in the tree.
    pub fn on_scene_loaded(this: &Gd<Self>, path: &GString) {
        Self::change(this, |session| session.core.scene_loaded(&path.to_string()));
    }

    /// On the server: a player, the host included, has the current scene or began to load another.
    /// A client that joins is not loaded until this says so.
    pub fn on_player_loaded(this: &Gd<Self>, peer: PeerId, loaded: bool) {
        Self::change(this, |session| match session.core.player(peer) {
            Some(_) => session.core.set_loaded(peer, loaded),
            None => session.loaded_early = loaded.then_some(peer),
        });
    }

    /// On a client: it cannot load the server's scene.
    pub fn on_scene_mismatch(this: &Gd<Self>) {
        Self::change(this, |session| session.core.lack_scene());
    }

    /// Whether the connection is one that the session made, which it encrypts.
    pub fn is_encrypted(&self) -> bool {
        self.connection.is_own
    }

    /// Whether the server has no player of its own.
    pub fn is_dedicated(&self) -> bool {
        // The world asks as soon as the peer is set, which is before the room is open.
        let is_opening = self.core.status() == Status::Local && self.link.role() == Role::Server;
        if is_opening { self.dedicated } else { self.core.room().dedicated }
    }
}

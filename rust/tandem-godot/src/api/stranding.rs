//! A client whose connection ends without the game asking for it is *stranded*: it is offline, but
//! its level was built as a client's, so it does not become that level's server.

use godot::classes::SceneTree;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Ending};

use super::{Hub, Link, LinkEvent, Role, scene_tree};
use crate::peer::TandemPeer;
use crate::session::TandemSession;

/// It counts only while the role is offline, and so outlasts attempts to rejoin.
#[derive(Clone, Copy)]
pub(super) struct Stranding {
    /// What the client was called.
    pub id: PeerId,
    /// The scene that it was playing, or was loading for the server.
    level: Option<InstanceId>,
    /// The tree's current scene, which is another one if the API serves a branch.
    scene: Option<InstanceId>,
    has_refused_call: bool,
}

fn current_scene() -> Option<InstanceId> {
    scene_tree().as_deref().and_then(SceneTree::get_current_scene).map(|it| it.instance_id())
}

impl Stranding {
    /// False while the old scene leaves the tree, and true before the new one enters it.
    fn has_scene_changed(&self) -> bool {
        let current = current_scene();
        self.level.is_some_and(|level| !level.lookup_validity())
            || (current.is_some() && current != self.scene && current != self.level)
    }
}

impl Link {
    pub(super) fn stranding(&self) -> Option<Stranding> {
        self.stranding.get().filter(|_| self.role() == Role::Offline)
    }

    pub fn is_stranded(&self) -> bool {
        self.stranding().is_some()
    }

    /// Before the session hangs up on the server's word.
    pub fn strand(&self) {
        if let Some(hub) = self.hub.upgrade() {
            hub.strand(self.local_id());
        }
    }

    /// The game has moved on, so offline it is its own server again. This can run scripts.
    pub fn end_stranding(&self) {
        let was_stranded = self.is_stranded();
        self.stranding.take();
        if was_stranded && let Some(hub) = self.hub.upgrade() {
            hub.world.on_link_event(LinkEvent::Reset(Role::Offline));
        }
    }

    /// A `TandemPeer` tells who closed it. Any other first reports a server that goes by itself.
    fn was_closed_by_game(&self, had_server: bool) -> bool {
        let Some(own) = self.network_peer().and_then(|peer| peer.try_cast::<TandemPeer>().ok())
        else {
            return had_server;
        };
        let ending = own.bind().ending();
        matches!(ending, Some(Ending::Closed(farewell)) if farewell.reason == DisconnectReason::Quit)
    }

    /// The offline peer would run a call to the server here, as if this were the server.
    pub(super) fn refuse_stranded_call(&self, method: &StringName) -> Error {
        if let Some(stranding) = self.stranding().filter(|it| !it.has_refused_call) {
            self.stranding.set(Some(Stranding { has_refused_call: true, ..stranding }));
            godot_error!(
                "Cannot call the RPC {method}: the connection to the server has ended. Change the \
                 scene, or call session.leave() to play on alone."
            );
        }
        Error::ERR_CONNECTION_ERROR
    }
}

impl Hub {
    /// A join that fails strands nobody: the game is still in the scene that it was the server of.
    fn strand(&self, id: PeerId) {
        if TandemSession::has_joined(&self.session) {
            let (level, scene) = (self.world.level_in_play(), current_scene());
            self.link.stranding.set(Some(Stranding { id, level, scene, has_refused_call: false }));
        }
    }

    /// The connection that `id` had is over, and the role is now `role`.
    pub(super) fn review_stranding(&self, id: PeerId, had_server: bool, role: Role) {
        let has_closed = role == Role::Offline && self.link.network_peer().is_some();
        if role == Role::Server || (has_closed && self.link.was_closed_by_game(had_server)) {
            self.link.stranding.take();
        } else if has_closed {
            self.strand(id);
        }
    }

    /// The tree has no signal that comes before a new scene's scripts run, so whatever they could
    /// ask calls this first. It can run scripts.
    #[inline]
    pub(super) fn notice_scene_change(&self) {
        if self.link.stranding().is_some_and(|stranding| stranding.has_scene_changed()) {
            self.link.end_stranding();
        }
    }

    /// The id that scripts see.
    pub(super) fn unique_id(&self) -> i32 {
        self.notice_scene_change();
        match self.link.stranding.get() {
            Some(stranding) if self.link.network_peer().is_none() => stranding.id.0,
            _ => self.link.inner().get_unique_id(),
        }
    }
}

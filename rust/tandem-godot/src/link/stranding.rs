//! A client whose connection ends without the game asking for it is *stranded*: it is offline, but
//! its level was built as a client's, so it does not become that level's server.

use godot::classes::SceneTree;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Ending};

use super::{Link, Request, Role};
use crate::engine::scene_tree;
use crate::peer::TandemPeer;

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
        if self.role() == Role::Offline { self.stranding.get() } else { None }
    }

    pub fn is_stranded(&self) -> bool {
        self.stranding().is_some()
    }

    /// Before the session hangs up on the server's word.
    pub fn strand(&self) {
        (self.requests)(Request::Strand);
    }

    /// The game has moved on, so offline it is its own server again. This can run scripts.
    pub fn end_stranding(&self) {
        let was_stranded = self.is_stranded();
        self.stranding.take();
        if was_stranded {
            (self.requests)(Request::Unstrand);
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
    pub fn refuse_stranded_call(&self, method: &StringName) -> Error {
        if let Some(stranding) = self.stranding().filter(|it| !it.has_refused_call) {
            self.stranding.set(Some(Stranding { has_refused_call: true, ..stranding }));
            godot_error!(
                "Cannot call the RPC {method}: the connection to the server has ended. Change the \
                 scene, or call session.leave() to play on alone."
            );
        }
        Error::ERR_CONNECTION_ERROR
    }

    /// The client that was called `id` has lost its server while it played `level`.
    pub fn begin_stranding(&self, id: PeerId, level: Option<InstanceId>) {
        self.stranding.set(Some(Stranding {
            id,
            level,
            scene: current_scene(),
            has_refused_call: false,
        }));
    }

    /// The role has just changed. Returns whether the connection ended without the game asking for it.
    pub fn review_stranding(&self, had_server: bool) -> bool {
        let has_closed = self.role() == Role::Offline && self.network_peer().is_some();
        if self.role() == Role::Server || (has_closed && self.was_closed_by_game(had_server)) {
            self.stranding.take();
            return false;
        }
        has_closed
    }

    /// The tree has no signal that comes before a new scene's scripts run, so whatever they could
    /// ask calls this first. It can run scripts.
    #[inline]
    pub fn notice_scene_change(&self) {
        if self.stranding().is_some_and(|stranding| stranding.has_scene_changed()) {
            self.end_stranding();
        }
    }

    /// The id that scripts see.
    pub fn unique_id(&self) -> i32 {
        self.notice_scene_change();
        match self.stranding.get() {
            Some(stranding) if self.network_peer().is_none() => stranding.id.0,
            _ => self.inner().get_unique_id(),
        }
    }
}

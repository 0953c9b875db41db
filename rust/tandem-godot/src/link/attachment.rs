//! The `MultiplayerPeer` that is set, and the role that follows from it.

use godot::classes::multiplayer_peer::ConnectionStatus;
use godot::classes::{MultiplayerPeer, OfflineMultiplayerPeer};
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::greetings::Greetings;
use tandem_transport::Packet;

use super::{Link, Role};
use crate::peer::{TandemPeer, TandemScreenedPeer, WeakFilter};

/// The peers that were open when the role was last read.
#[derive(Default)]
pub(super) struct Attachment {
    pub open: Option<Gd<MultiplayerPeer>>,
    /// The same, if it is Tandem's own.
    pub own: Option<Gd<TandemPeer>>,
    /// Its count of openings then.
    openings: u32,
    /// What the inner API has in place of a peer of another kind, open or not.
    pub screened: Option<Gd<TandemScreenedPeer>>,
    /// Whether a peer has been set since.
    is_stale: bool,
    /// There was none but the offline peer, not even a closed one.
    is_alone: bool,
    /// What the inner API has in place of `null` until its poll is over.
    stand_in: Option<Gd<MultiplayerPeer>>,
}

fn is_offline(peer: &Gd<MultiplayerPeer>) -> bool {
    peer.clone().try_cast::<OfflineMultiplayerPeer>().is_ok()
}

impl Link {
    /// The `multiplayer_peer` that scripts see.
    pub fn peer(&self) -> Option<Gd<MultiplayerPeer>> {
        let peer = self.inner.get_multiplayer_peer();
        let peer = peer.filter(|peer| self.attachment.borrow().stand_in.as_ref() != Some(peer));
        let peer = peer?.try_cast::<TandemScreenedPeer>();
        Some(peer.map_or_else(|peer| peer, |screened| screened.bind().peer.clone()))
    }

    /// The same, unless that is the offline peer.
    pub fn network_peer(&self) -> Option<Gd<MultiplayerPeer>> {
        self.peer().filter(|peer| !is_offline(peer))
    }

    /// Gives the inner API a peer whose packets are screened. This can run scripts.
    pub fn set_peer(&self, peer: Option<Gd<MultiplayerPeer>>) {
        let old = self.peer();
        if peer == old {
            if !self.has_reopened() {
                return;
            }
            // Only another peer makes the inner API forget those of the last connection.
            self.inner().set_multiplayer_peer(Gd::null_arg());
        }
        let peer = peer.map(|peer| match peer.try_cast::<TandemPeer>() {
            Ok(own) => own.upcast(),
            Err(peer) if is_offline(&peer) => peer,
            Err(peer) => TandemScreenedPeer::around(peer, self.filter.clone()).upcast(),
        });
        let peer = peer.or_else(|| self.stand_in());
        self.inner().set_multiplayer_peer(peer.as_ref());
        // The inner API keeps its old peer if the new one is closed.
        let current = self.inner.get_multiplayer_peer();
        for (peer, filter) in [(old, WeakFilter::default()), (current.clone(), self.filter.clone())]
        {
            if let Some(mut own) = peer.and_then(|peer| peer.try_cast::<TandemPeer>().ok()) {
                own.bind_mut().filter = filter;
            }
        }
        let screened = current.and_then(|peer| peer.try_cast().ok());
        let _old = std::mem::replace(&mut self.attachment.borrow_mut().screened, screened);
        self.attachment.borrow_mut().is_stale = true;
    }

    /// Whether Tandem's own peer was closed and opened again since the role was read.
    fn has_reopened(&self) -> bool {
        let attachment = self.attachment.borrow();
        let own = attachment.own.as_ref().map(Gd::bind);
        own.is_some_and(|own| own.id().is_some() && own.openings != attachment.openings)
    }

    /// After a step of authentication the engine's poll reads on without looking whether a script
    /// has taken its peer away.
    fn stand_in(&self) -> Option<Gd<MultiplayerPeer>> {
        let authenticates = self.inner.get_auth_callback().is_valid()
            || !self.inner().get_authenticating_peers().is_empty();
        if !authenticates || !self.is_polling.get() {
            return None;
        }
        let stand_in = OfflineMultiplayerPeer::new_gd().upcast();
        Some(self.attachment.borrow_mut().stand_in.insert(stand_in).clone())
    }

    pub fn remove_stand_in(&self) {
        let stand_in = self.attachment.borrow_mut().stand_in.take();
        if stand_in.is_some() && stand_in == self.inner.get_multiplayer_peer() {
            self.inner().set_multiplayer_peer(Gd::null_arg());
        }
    }

    /// The peer that the role was read from, if it is Tandem's own.
    pub fn tandem_peer(&self) -> Option<Gd<TandemPeer>> {
        self.attachment.borrow().own.clone()
    }

    /// In place of a poll of the inner API, if it returns true. See [`TandemPeer::receive_all`].
    pub fn receive_all(&self) -> bool {
        let own = if self.attachment.borrow().is_stale { None } else { self.tandem_peer() };
        own.is_some_and(|mut own| own.bind_mut().receive_all())
    }

    /// Shows `read` each raw packet from `from` that the engine would read next, where the peer is
    /// Tandem's own. The engine would ask the peer six questions about each, only to pass it on.
    pub fn read_raw_packets(&self, from: PeerId, mut read: impl FnMut(&[u8])) {
        let Some(mut own) = self.tandem_peer() else { return };
        let openings = self.attachment.borrow().openings;
        loop {
            // A script may have dropped the sender, or closed, reopened or replaced the peer.
            let is_current = {
                let attachment = self.attachment.borrow();
                let id = attachment.own.as_ref().map(Gd::instance_id_unchecked);
                !attachment.is_stale && id == Some(own.instance_id_unchecked())
            };
            if !is_current || !self.is_connected(from) {
                return;
            }
            let packet = {
                let mut own = own.bind_mut();
                if own.openings == openings { own.take_raw_packet(from) } else { None }
            };
            let Some(packet) = packet else { return };
            read(&packet[1..]);
        }
    }

    pub(super) fn connected_peer(&self) -> Option<Gd<MultiplayerPeer>> {
        let peer = self.attachment.borrow().open.clone();
        peer.filter(|peer| peer.get_connection_status() == ConnectionStatus::CONNECTED)
    }

    /// Makes these the next packets that the engine reads.
    pub fn put_back(&self, packets: impl DoubleEndedIterator<Item = Packet>) {
        let attachment = &mut *self.attachment.borrow_mut();
        if let Some(own) = &mut attachment.own {
            own.bind_mut().put_back(packets);
        } else if let Some(screened) = &mut attachment.screened {
            screened.bind_mut().released.extend(packets);
        }
    }

    /// Whether it has no peer but the offline one, and the role says so.
    #[inline]
    pub fn is_alone(&self) -> bool {
        matches!(*self.attachment.borrow(), Attachment { is_alone: true, is_stale: false, .. })
    }

    /// Reads the role from the peer. Returns it if the connection is a new one.
    #[inline]
    pub fn read_role(&self) -> Option<Role> {
        if self.is_alone() {
            return None;
        }
        // This is asked several times a frame, and Tandem's own peer can answer without the engine.
        if let Attachment { own: Some(own), openings, is_stale: false, .. } =
            &*self.attachment.borrow()
            && let own = own.bind()
            && (own.id(), own.openings) == (Some(self.local_id()), *openings)
        {
            return None;
        }
        self.ask_for_role()
    }

    #[inline(never)]
    fn ask_for_role(&self) -> Option<Role> {
        if let Attachment { screened: Some(screened), is_stale: false, .. } =
            &*self.attachment.borrow()
            && screened.bind().is_lingering()
        {
            return None;
        }
        let peer = self.network_peer();
        let is_alone = peer.is_none();
        let open =
            peer.filter(|peer| peer.get_connection_status() != ConnectionStatus::DISCONNECTED);
        let id = open.as_ref().map_or(PeerId::SERVER, |peer| PeerId(peer.get_unique_id()));
        let role = match open {
            None => Role::Offline,
            Some(_) if id == PeerId::SERVER => Role::Server,
            Some(_) => Role::Client,
        };
        // A WebSocket client learns its id only once it is connected.
        let old_id = self.local_id.replace(id);
        // The same peer may have been closed and opened again since the last look.
        let is_reopened =
            self.has_reopened() || (role == Role::Client && old_id != id && old_id.0 > 1);
        let mut attachment = self.attachment.borrow_mut();
        (attachment.is_stale, attachment.is_alone) = (false, is_alone);
        if self.role.replace(role) == role && open == attachment.open && !is_reopened {
            return None;
        }
        self.greetings.replace(Greetings::new(role == Role::Server));
        self.malformed.set(0);
        attachment.own = open.clone().and_then(|peer| peer.try_cast().ok());
        attachment.openings = attachment.own.as_ref().map_or(0, |own| own.bind().openings);
        // Freeing a scripted peer runs its script, so that comes after the borrow has ended.
        let _old = std::mem::replace(&mut attachment.open, open);
        drop(attachment);
        Some(role)
    }
}

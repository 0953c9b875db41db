//! The clients of a server, and what waits to be sent to each.

use std::time::Duration;

use ahash::AHashMap;
use tandem_core::Bucket;

use super::packets::Packets;
use crate::relay::RelayBudget;
use crate::wire::{self, LastUpdate, ToClient, UpdateCoder};
use crate::{ClientId, ObjectId, ProcessId, Scope, limits};

pub struct Interest {
    pub scopes: Vec<Scope>,
    /// The serial that has yet to be confirmed.
    pub unconfirmed: Option<u32>,
}

pub struct Session {
    pub authenticated: bool,
    pub interests: AHashMap<u32, Interest>,
    pub globals: Vec<ObjectId>,
    pub zone_changes: Bucket,
    pub relayed: RelayBudget,
    /// When it last lost sight or ownership of each object. Its packets may predate that.
    pub losses: AHashMap<ObjectId, Duration>,
    /// For each AI, the serial of the last frame that had an update of this client's for it.
    pub last_requests: AHashMap<ProcessId, u64>,
    out: Packets,
    last_update: LastUpdate,
}

impl Session {
    /// Each as often as it is held.
    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        let zones = self.interests.values().flat_map(|interest| &interest.scopes).copied();
        zones.chain(self.globals.iter().copied().map(Scope::Global))
    }

    /// The bytes that wait for the next flush.
    pub fn queued(&self) -> usize {
        self.out.bytes()
    }

    pub fn is_swamped(&self) -> bool {
        self.queued() > limits::CLIENT_BACKLOG
    }
}

#[derive(Default)]
pub struct Sessions {
    pub by_id: AHashMap<ClientId, Session>,
    opened: u32,
    /// Those that have something to be sent.
    busy: Vec<ClientId>,
    last_words: Vec<(ClientId, Packets)>,
}

impl Sessions {
    pub fn open(&mut self, server: ProcessId, authenticated: bool) -> ClientId {
        self.opened = self.opened.wrapping_add(1);
        let client = ClientId::new(server, self.opened);
        let zone_changes =
            Bucket::new(limits::ZONE_CHANGES_PER_SECOND, 4.0 * limits::ZONE_CHANGES_PER_SECOND);
        let (interests, globals, losses, out, last_update) = Default::default();
        self.by_id.insert(
            client,
            Session {
                authenticated,
                interests,
                globals,
                zone_changes,
                relayed: RelayBudget::lenient(),
                losses,
                last_requests: AHashMap::new(),
                out,
                last_update,
            },
        );
        client
    }

    /// For all but updates.
    pub fn send(&mut self, client: ClientId, message: &ToClient) {
        if let Some(session) = self.writable(client) {
            session.out.push(|out| wire::write(message, out));
        }
    }

    #[inline]
    pub fn send_update(&mut self, client: ClientId, update: &mut UpdateCoder) {
        if let Some(session) = self.writable(client) {
            let message = update.follow(&mut session.last_update);
            session.out.push(|out| out.extend_from_slice(message));
        }
    }

    /// It must be written to. Nothing for a client that is gone, is swamped or is another server's.
    #[inline]
    fn writable(&mut self, client: ClientId) -> Option<&mut Session> {
        let session = self.by_id.get_mut(&client).filter(|session| !session.is_swamped())?;
        if session.queued() == 0 {
            self.busy.push(client);
        }
        Some(session)
    }

    pub fn send_leave(&mut self, client: ClientId, id: ObjectId, now: Duration) {
        self.note_loss(client, id, now);
        self.send(client, &ToClient::Leave(id));
    }

    pub fn note_loss(&mut self, client: ClientId, id: ObjectId, now: Duration) {
        if let Some(session) = self.by_id.get_mut(&client) {
            session.losses.insert(id, now);
        }
    }

    pub fn forget_losses(&mut self, now: Duration) {
        for session in self.by_id.values_mut() {
            session.losses.retain(|_, when| now < *when + limits::GRACE);
        }
    }

    /// Sets aside what was queued for a client that is about to be ejected. False if it is gone.
    pub fn keep_last_words(&mut self, client: ClientId) -> bool {
        let Some(session) = self.by_id.get_mut(&client) else { return false };
        if !session.is_swamped() {
            self.last_words.push((client, std::mem::take(&mut session.out)));
        }
        true
    }

    /// Gives the clients that had more waiting than they may. Those are sent nothing.
    pub fn flush(&mut self, mut send: impl FnMut(ClientId, &[u8])) -> Vec<ClientId> {
        for (client, mut packets) in self.last_words.drain(..) {
            packets.drain(|packet| send(client, packet));
        }
        let mut swamped = Vec::new();
        for client in self.busy.drain(..) {
            let Some(session) = self.by_id.get_mut(&client) else { continue };
            if session.is_swamped() {
                swamped.push(client);
                continue;
            }
            session.out.drain(|packet| send(client, packet));
        }
        swamped
    }
}

//! The server's side of a session: clients as they come, go, and come back.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use super::admission::Ban;
use super::lobby::LobbyError;
use super::message::{Change, Notice, Request, encode};
use super::{
    Candidate, Command, Detail, DisconnectReason, Event, Farewell, Player, RoomInfo, Session,
    Status,
};
use crate::{Bucket, PeerId};

/// Each request goes on to every client, so lines of chat have this ration, and changes another.
const REQUESTS_PER_SECOND: f64 = 10.0;
const REQUEST_BURST: f64 = 60.0;

/// What only the server knows of a client.
pub(super) struct Seat {
    /// `None` if the client did not come through admission.
    pub candidate: Option<Candidate>,
    /// Its slot will not be held.
    pub leaving: bool,
    /// It is sent the roster. A client whose game never uses the session is not.
    subscribed: bool,
    /// This side has ended its connection.
    dropped: bool,
    pub held_until: Option<Duration>,
    /// Its slot is held, and the transport still has it as a peer.
    pub suspended: bool,
    lines: Bucket,
    changes: Bucket,
}

#[derive(Default)]
pub(super) struct Host {
    pub seats: BTreeMap<PeerId, Seat>,
    /// Admitted by the room, and not yet by Godot.
    pub arrivals: BTreeMap<PeerId, (Candidate, Player)>,
    /// The latest name and readiness of clients that have used up their ration.
    waiting: BTreeMap<PeerId, (Option<String>, Option<bool>)>,
    pub bans: Vec<Ban>,
    pub last_uid: u32,
    /// The server has the new scene, and waits for the players to have it.
    pub awaits_players: bool,
}

impl Session {
    /// Becomes a server. The session must be local.
    pub fn open_server(&mut self, room: RoomInfo, online_id: u64) {
        self.reset(Status::Server, PeerId::SERVER);
        self.host.last_uid = 1;
        self.events.push_back(Event::Joined(PeerId::SERVER));
        if !room.dedicated {
            self.publish(Notice::Joined(Player { online_id, ..self.host_player() }));
        }
        self.roster.room = room;
    }

    /// Applies a notice here, and sends it to the clients if it made a difference.
    pub(super) fn publish(&mut self, notice: Notice) {
        let message = encode(&notice);
        if self.roster.apply(notice, &mut self.events) {
            let listeners = self.host.seats.iter().filter(|(_, seat)| seat.subscribed);
            self.commands.extend(listeners.map(|(&peer, _)| Command::Send(peer, message.clone())));
        }
    }

    pub(super) fn seat(&self, peer: PeerId) -> Result<&Seat, LobbyError> {
        self.require_authority()?;
        self.host.seats.get(&peer).ok_or(LobbyError::NoSuchClient(peer.0))
    }

    pub(super) fn client_connected(&mut self, peer: PeerId) {
        let (candidate, player) = self.host.arrivals.remove(&peer).unzip();
        let player = player.unwrap_or_else(|| {
            self.host.last_uid += 1;
            Player::new(peer, self.host.last_uid, "")
        });
        let old_peer = candidate.as_ref().and_then(|candidate| self.slot_of(candidate));
        match old_peer.and_then(|old_peer| self.player(old_peer)).cloned() {
            Some(old) => {
                self.displace(old.id);
                self.host.seats.remove(&old.id);
                let player = Player { uid: old.uid, ready: old.ready, data: old.data, ..player };
                self.publish(Notice::Rejoined { player, old_peer: old.id });
            }
            None => self.publish(Notice::Joined(player)),
        }
        let applied = candidate.as_ref().is_some_and(|candidate| candidate.application.is_some());
        let ration = || Bucket::new(REQUESTS_PER_SECOND, REQUEST_BURST);
        let seat = Seat {
            candidate,
            leaving: false,
            subscribed: false,
            dropped: false,
            held_until: None,
            suspended: false,
            lines: ration(),
            changes: ration(),
        };
        self.host.seats.insert(peer, seat);
        if applied {
            self.welcome(peer, old_peer);
        }
        if let Some(old_peer) = old_peer {
            self.commands.push_back(Command::Transfer(old_peer, peer));
        }
    }

    fn welcome(&mut self, peer: PeerId, old_peer: Option<PeerId>) {
        if let Some(seat) = self.host.seats.get_mut(&peer).filter(|seat| !seat.subscribed) {
            seat.subscribed = true;
            let notice = Notice::Welcome {
                room: self.roster.room.clone(),
                players: self.roster.players.clone(),
                old_peer,
            };
            self.commands.push_back(Command::Send(peer, encode(&notice)));
        }
    }

    /// Whether the slot of `peer` is held if its connection ends now for `reason`.
    pub fn would_hold(&self, peer: PeerId, reason: DisconnectReason) -> bool {
        self.host.seats.get(&peer).is_some_and(|seat| {
            // A game that quits without leaving the room may be about to restart.
            let by_accident = seat.dropped
                || matches!(reason, DisconnectReason::Timeout | DisconnectReason::Quit);
            let has_key = seat.candidate.as_ref().and_then(Candidate::key).is_some();
            self.room().rejoin_ms > 0 && has_key && by_accident && !seat.leaving
        })
    }

    pub(super) fn client_disconnected(
        &mut self,
        now: Duration,
        peer: PeerId,
        reason: DisconnectReason,
    ) {
        if self.would_hold(peer, reason)
            && let Some(seat) = self.host.seats.get_mut(&peer)
        {
            (seat.subscribed, seat.suspended) = (false, false);
            self.host.waiting.remove(&peer);
            seat.held_until
                .get_or_insert(now + Duration::from_millis(self.roster.room.rejoin_ms.into()));
            self.publish(Notice::Changed(peer, Change::Dropped));
            self.check_all_loaded();
        } else {
            self.vacate(peer);
        }
    }

    fn vacate(&mut self, peer: PeerId) {
        if let Some(seat) = self.host.seats.remove(&peer) {
            if seat.suspended {
                self.commands.push_back(Command::Drop(peer, DisconnectReason::Timeout.into()));
            }
            self.publish(Notice::Left(peer));
            self.commands.push_back(Command::Release(peer));
            self.check_all_loaded();
        }
    }

    /// Gives up the slots that have been held for long enough.
    pub fn expire_slots(&mut self, now: Duration) {
        if self.room().rejoin_ms == 0 {
            return;
        }
        let is_over = |seat: &Seat| seat.held_until.is_some_and(|until| now >= until);
        let expired: Vec<_> = self
            .host
            .seats
            .iter()
            .filter(|(_, seat)| is_over(seat))
            .map(|(&peer, _)| peer)
            .collect();
        expired.into_iter().for_each(|peer| self.vacate(peer));
    }

    /// Ends the connection of a player who has come in by another, and keeps the slot.
    pub(super) fn displace(&mut self, peer: PeerId) {
        self.drop_client(peer, Detail::JoinedElsewhere);
    }

    fn drop_client(&mut self, peer: PeerId, detail: Detail) {
        let is_connected =
            |seat: &&mut Seat| !seat.dropped && (seat.suspended || seat.held_until.is_none());
        if let Some(seat) = self.host.seats.get_mut(&peer).filter(is_connected) {
            let farewell = Farewell::new(DisconnectReason::Kicked, detail);
            if std::mem::take(&mut seat.subscribed) && seat.candidate.is_none() {
                self.commands
                    .push_back(Command::Send(peer, encode(&Notice::Goodbye(farewell.clone()))));
            }
            seat.dropped = true;
            self.commands.push_back(Command::Drop(peer, farewell));
        }
    }

    /// The player stays listed until the connection has ended.
    pub fn kick(&mut self, peer: PeerId, detail: impl Into<Detail>) -> Result<(), LobbyError> {
        if self.seat(peer)?.held_until.is_some() {
            self.vacate(peer);
        }
        self.host.seats.entry(peer).and_modify(|seat| seat.leaving = true);
        self.drop_client(peer, detail.into());
        Ok(())
    }

    pub(super) fn handle_request(&mut self, now: Duration, from: PeerId, request: Request) {
        let Some(seat) = self.host.seats.get_mut(&from).filter(|seat| !seat.dropped) else {
            return log::debug!("Dropped a request from peer {}: it is not in the room.", from.0);
        };
        match request {
            Request::Leave => seat.leaving = true,
            Request::Name(name) => {
                self.host.waiting.entry(from).or_default().0 = Some(super::text::name(&name));
            }
            Request::Ready(ready) => self.host.waiting.entry(from).or_default().1 = Some(ready),
            Request::Chat(_) if !seat.lines.has_token(now) => {
                log::debug!("Dropped a line of peer {}: it is over the rate of chat.", from.0);
            }
            Request::Chat(line) => {
                seat.lines.spend(1.0);
                match super::text::chat(&line) {
                    Ok(line) => self.publish(Notice::Chat(from, line)),
                    Err(why) => log::debug!("Dropped a line of peer {}: {why}.", from.0),
                }
            }
        }
        self.grant_change(now, from);
    }

    /// Applies the names and readiness that were asked for too fast, as the rations allow.
    pub fn grant_changes(&mut self, now: Duration) {
        let peers: Vec<_> = self.host.waiting.keys().copied().collect();
        peers.into_iter().for_each(|peer| self.grant_change(now, peer));
    }

    fn grant_change(&mut self, now: Duration, peer: PeerId) {
        let Entry::Occupied(waiting) = self.host.waiting.entry(peer) else { return };
        let Some(seat) = self.host.seats.get_mut(&peer).filter(|seat| !seat.dropped) else {
            waiting.remove();
            return;
        };
        if !seat.changes.take(now) {
            return;
        }
        let (name, ready) = waiting.remove();
        if let Some(name) = name {
            self.publish(Notice::Changed(peer, Change::Name(name)));
            self.welcome(peer, None);
        }
        if let Some(ready) = ready {
            self.publish(Notice::Changed(peer, Change::Ready(ready)));
        }
    }

    /// Shares the routes that have changed. A player who is away keeps its last.
    pub fn update_routes(&mut self, mut is_relayed: impl FnMut(PeerId) -> Option<bool>) {
        let has_changed = |it: &&Player| it.connected && is_relayed(it.id) == Some(!it.relayed);
        let changed = self.roster.players.iter().filter(has_changed);
        for (peer, relayed) in changed.map(|it| (it.id, !it.relayed)).collect::<Vec<_>>() {
            self.publish(Notice::Changed(peer, Change::Relayed(relayed)));
        }
    }

    /// Shares the pings that have changed by enough to notice.
    pub fn update_pings(&mut self, mut measure: impl FnMut(PeerId) -> Option<Duration>) {
        let changed = self.roster.players.iter().filter_map(|player| {
            let ping = u16::try_from(measure(player.id)?.as_millis()).unwrap_or(u16::MAX);
            (ping.abs_diff(player.ping_ms) > player.ping_ms / 16).then_some((player.id, ping))
        });
        let pings: Vec<_> = changed.collect();
        if !pings.is_empty() {
            self.publish(Notice::Pings(pings));
        }
    }
}

//! Who may come into a room.

use serde::{Deserialize, Serialize};

use super::host::Seat;
use super::lobby::LobbyError;
use super::{Detail, Player, RejectReason, Rejection, Session, text};
use crate::PeerId;

/// The public key by which a player is known again. The transport has checked that it is theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlayerKey(pub [u8; 32]);

/// What a client says about itself when it asks to join. `Key` is first the client's secret, then
/// the proof that travels, and on the server the [`PlayerKey`] that was proved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Application<Key = PlayerKey> {
    /// The id that it would like; like a stock ENet client, it picks its own.
    pub peer: PeerId,
    pub game_id: String,
    pub game_version: String,
    pub name: String,
    pub key: Key,
    /// It lost its link, and wants its own slot or none.
    pub resuming: bool,
}

impl<Key> Application<Key> {
    pub fn with_key<Other>(self, key: Other) -> Application<Other> {
        let Self { peer, game_id, game_version, name, resuming, .. } = self;
        Application { peer, game_id, game_version, name, key, resuming }
    }
}

/// A client at the door.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub peer: PeerId,
    /// What a ban applies to, beside the key: an address, a network or an account.
    pub party: u128,
    pub is_on_lan: bool,
    pub online_id: u64,
    /// `None` for one of Godot's own peers.
    pub application: Option<Application>,
}

impl Candidate {
    pub(super) fn key(&self) -> Option<PlayerKey> {
        self.application.as_ref().map(|application| application.key)
    }
}

/// The host's settings at the moment that a client asks.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub game_id: String,
    pub game_version: String,
    pub allow_late_join: bool,
    pub lan_only: bool,
    pub refusing: bool,
}

pub(super) struct Ban {
    party: u128,
    key: Option<PlayerKey>,
    detail: Detail,
}

impl Session {
    /// Applies the room's rules, and returns the player that the candidate would become.
    pub fn screen(&self, policy: &Policy, candidate: &Candidate) -> Result<Player, Rejection> {
        use RejectReason::{Banned, GameInProgress, Refused, ServerFull, VersionMismatch};
        let reject = |reason, detail: Detail| Err(Rejection::new(reason, detail));
        let application = candidate.application.as_ref();
        let is_banned = |ban: &&Ban| {
            ban.party == candidate.party || ban.key.is_some() && ban.key == candidate.key()
        };
        if policy.lan_only && !candidate.is_on_lan {
            return reject(Refused, Detail::LanOnly);
        }
        if let Some(ban) = self.host.bans.iter().find(is_banned) {
            return reject(Banned, ban.detail.clone());
        }
        if application.is_some_and(|application| application.game_id != policy.game_id) {
            return reject(VersionMismatch, Detail::OtherGame);
        }
        if let Some(application) =
            application.filter(|application| application.game_version != policy.game_version)
        {
            let [room, yours] = [&policy.game_version, &application.game_version]
                .map(|version| text::clean_and_cut(version, text::MAX_NAME_BYTES));
            return reject(VersionMismatch, Detail::OtherVersion { room, yours });
        }
        if self.player(candidate.peer).is_some() || self.host.arrivals.contains_key(&candidate.peer)
        {
            return reject(Refused, Detail::IdInUse);
        }
        let name = text::name(application.map_or("", |application| &application.name));
        if let Some(old) = self.slot_of(candidate).and_then(|peer| self.player(peer)) {
            let (id, online_id) = (candidate.peer, candidate.online_id);
            return Ok(Player {
                id,
                name,
                online_id,
                connected: true,
                loaded: false,
                ..old.clone()
            });
        }
        let newcomers =
            self.host.arrivals.values().filter(|(candidate, _)| self.slot_of(candidate).is_none());
        if application.is_some_and(|application| application.resuming) {
            reject(Refused, Detail::SlotExpired)
        } else if policy.refusing {
            reject(Refused, Detail::NotAccepting)
        } else if self.room().started && !policy.allow_late_join {
            reject(GameInProgress, Detail::GameStarted)
        } else if self.players().len() + newcomers.count() >= self.room().max_players as usize {
            reject(ServerFull, Detail::RoomFull)
        } else {
            // A stock client can report neither, and must not hold the others up.
            let (ready, loaded) = (application.is_none(), application.is_none());
            let player = Player::new(candidate.peer, self.host.last_uid + 1, &name);
            Ok(Player { ready, loaded, online_id: candidate.online_id, ..player })
        }
    }

    /// The player whose slot the candidate's key opens. That player may still seem connected, as
    /// a restart can be quicker than a timeout.
    pub(super) fn slot_of(&self, candidate: &Candidate) -> Option<PeerId> {
        if self.room().rejoin_ms == 0 {
            return None;
        }
        let key = candidate.key()?;
        let opens = |seat: &Seat| {
            !seat.leaving && seat.candidate.as_ref().and_then(Candidate::key) == Some(key)
        };
        self.host.seats.iter().find(|(_, seat)| opens(seat)).map(|(&peer, _)| peer)
    }

    /// Keeps a place for a candidate who passed [`screen`](Self::screen), until Godot admits it.
    pub fn reserve(&mut self, candidate: Candidate, player: Player) {
        self.host.last_uid = self.host.last_uid.max(player.uid);
        if let Some(old_peer) = self.slot_of(&candidate) {
            self.displace(old_peer);
        }
        self.host.arrivals.insert(candidate.peer, (candidate, player));
    }

    /// Frees the places of those who went before Godot admitted them.
    pub fn retain_reservations(&mut self, mut is_connected: impl FnMut(PeerId) -> bool) {
        self.host.arrivals.retain(|&peer, _| is_connected(peer));
    }

    /// Kicks a player, and keeps its key and its address out until the room closes.
    pub fn ban(&mut self, peer: PeerId, detail: &str) -> Result<(), LobbyError> {
        let candidate = self.seat(peer)?.candidate.as_ref().ok_or(LobbyError::NoAdmission)?;
        let detail = Detail::from(detail).cleaned();
        let detail = if detail.is_empty() { Detail::Banned } else { detail };
        self.host.bans.push(Ban {
            party: candidate.party,
            key: candidate.key(),
            detail: detail.clone(),
        });
        self.kick(peer, detail)
    }

    pub fn clear_bans(&mut self) {
        self.host.bans.clear();
    }
}

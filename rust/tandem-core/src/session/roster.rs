//! The room and its players, as every peer knows them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::replace;

use serde::{Deserialize, Serialize};

use super::message::{Change, Notice};
use super::{Event, text};
use crate::PeerId;

/// The most players that a roster takes; ENet has no more connections than this.
const MAX_PLAYERS: usize = 4096;
/// The most that one player's keys and values may add up to.
pub(super) const MAX_DATA_BYTES: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoomInfo {
    pub name: String,
    /// Counts the host's own player, if there is one.
    pub max_players: u32,
    pub dedicated: bool,
    /// How long a dropped player's slot is held.
    pub rejoin_ms: u32,
    pub started: bool,
    /// What everyone was last told to load; empty if nothing.
    pub scene: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Player {
    pub id: PeerId,
    /// Stays the same when the player comes back with another id.
    pub uid: u32,
    pub name: String,
    pub ready: bool,
    pub loaded: bool,
    /// False while the slot is held.
    pub connected: bool,
    pub ping_ms: u16,
    /// The Steam account, or 0.
    pub online_id: u64,
    /// The values are the game's, encoded.
    pub data: BTreeMap<String, Vec<u8>>,
    /// Its datagrams go through the game's relay.
    pub relayed: bool,
}

impl RoomInfo {
    pub fn max_clients(&self) -> u32 {
        self.max_players.saturating_sub((!self.dedicated).into())
    }
}

impl Player {
    pub(super) fn new(id: PeerId, uid: u32, name: &str) -> Self {
        let (name, data) = (text::name(name), BTreeMap::new());
        Self {
            id,
            uid,
            name,
            ready: false,
            loaded: false,
            connected: true,
            ping_ms: 0,
            online_id: 0,
            data,
            relayed: false,
        }
    }

    /// A player as the server describes it, held to the rules that the server should have kept.
    fn checked(mut self) -> Self {
        let mut used = 0;
        self.data.retain(|key, value| {
            used += key.len() + value.len();
            used <= MAX_DATA_BYTES
        });
        Self { name: text::name(&self.name), ..self }
    }

    pub(super) fn has_room_for(&self, key: &str, value: &[u8]) -> bool {
        let others = self.data.iter().filter(|(other, _)| *other != key);
        let used: usize = others.map(|(key, value)| key.len() + value.len()).sum();
        used + key.len() + value.len() <= MAX_DATA_BYTES
    }

    /// Returns whether that made a difference.
    fn change(&mut self, change: Change) -> bool {
        match change {
            Change::Name(name) => replace(&mut self.name, text::name(&name)) != self.name,
            Change::Ready(ready) => replace(&mut self.ready, ready) != ready,
            Change::Loaded(loaded) => replace(&mut self.loaded, loaded) != loaded,
            Change::Relayed(relayed) => replace(&mut self.relayed, relayed) != relayed,
            Change::Dropped => replace(&mut self.connected, false),
            Change::Data(key, None) => self.data.remove(&key).is_some(),
            Change::Data(key, Some(value)) => {
                self.has_room_for(&key, &value)
                    && self.data.insert(key, value.clone()) != Some(value)
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Roster {
    pub room: RoomInfo,
    pub players: Vec<Player>,
}

impl Roster {
    pub fn get(&self, peer: PeerId) -> Option<&Player> {
        self.players.iter().find(|player| player.id == peer)
    }

    fn get_mut(&mut self, peer: PeerId) -> Option<&mut Player> {
        self.players.iter_mut().find(|player| player.id == peer)
    }

    /// Returns whether the notice made a difference. Text is cleaned again, as a server is trusted
    /// no more than a client with what a player will read.
    pub fn apply(&mut self, notice: Notice, events: &mut VecDeque<Event>) -> bool {
        let before = events.len();
        match notice {
            Notice::Welcome { room, players, .. } => self.adopt(room, players, events),
            Notice::Joined(player) => {
                if self.get(player.id).is_none() && self.players.len() < MAX_PLAYERS {
                    let player = player.checked();
                    events.push_back(Event::PlayerJoined(player.id, player.name.clone()));
                    self.players.push(player);
                }
            }
            Notice::Rejoined { player, old_peer } => {
                if (player.id == old_peer || self.get(player.id).is_none())
                    && let Some(slot) = self.get_mut(old_peer)
                {
                    events.push_back(Event::PlayerRejoined { peer: player.id, old_peer });
                    *slot = player.checked();
                }
            }
            Notice::Left(peer) => {
                let gone = self.players.extract_if(.., |player| player.id == peer);
                events.extend(gone.map(|_| Event::PlayerLeft(peer)));
            }
            Notice::Changed(peer, change) => {
                let has_loaded = matches!(change, Change::Loaded(true));
                if self.get_mut(peer).is_some_and(|player| player.change(change)) {
                    events.push_back(Event::PlayerChanged(peer));
                    if has_loaded {
                        events.push_back(Event::PlayerLoaded(peer));
                    }
                }
            }
            Notice::Pings(pings) => {
                for (peer, ping_ms) in pings.into_iter().take(MAX_PLAYERS) {
                    self.get_mut(peer).into_iter().for_each(|player| player.ping_ms = ping_ms);
                }
                return true;
            }
            Notice::Chat(peer, line) => match text::chat(&line) {
                Ok(line) => events.push_back(Event::Chat(peer, line)),
                Err(why) => log::debug!("Dropped a line of peer {}: {why}.", peer.0),
            },
            Notice::Started => {
                if !replace(&mut self.room.started, true) {
                    events.push_back(Event::GameStarted);
                }
            }
            Notice::Returned => {
                if replace(&mut self.room.started, false) {
                    events.push_back(Event::ReturnedToLobby);
                }
            }
            Notice::AllLoaded => events.push_back(Event::AllPlayersLoaded),
            Notice::Goodbye(_) => {}
        }
        events.len() > before
    }

    /// Takes the server's whole roster, and tells the game only what differs from this one.
    fn adopt(&mut self, room: RoomInfo, mut players: Vec<Player>, events: &mut VecDeque<Event>) {
        players.truncate(MAX_PLAYERS);
        let mut listed = BTreeSet::new();
        players.retain(|player| listed.insert(player.id));
        let mut known = std::mem::take(&mut self.players);
        let is_same =
            |old: &Player, new: &Player| old.id == new.id || old.uid == new.uid && old.uid != 0;
        let gone = known.extract_if(.., |old| !players.iter().any(|new| is_same(old, new)));
        events.extend(gone.map(|old| Event::PlayerLeft(old.id)));
        for player in players {
            let Some(old) = known.iter().find(|old| is_same(old, &player)) else {
                self.apply(Notice::Joined(player), events);
                continue;
            };
            let player = player.checked();
            if old.id != player.id {
                events.push_back(Event::PlayerRejoined { peer: player.id, old_peer: old.id });
            } else if *old != player {
                events.push_back(Event::PlayerChanged(player.id));
            }
            self.players.push(player);
        }
        self.apply(if room.started { Notice::Started } else { Notice::Returned }, events);
        self.room =
            RoomInfo { name: text::clean_and_cut(&room.name, text::MAX_NAME_BYTES), ..room };
    }
}

//! Lists a game's public lobbies every few seconds.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use data_encoding::HEXLOWER;

use super::Steam;
use crate::Advert;
use crate::search::game_digest;

pub(super) const GAME_KEY: &str = "tandem_game";
pub(super) const ADVERT_KEY: &str = "tandem_room";
const INTERVAL: Duration = Duration::from_secs(5);

pub(super) fn game_tag(game_id: &str) -> String {
    HEXLOWER.encode(&game_digest(game_id))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundLobby {
    pub id: u64,
    pub advert: Advert,
}

pub struct LobbySearch {
    steam: Arc<dyn Steam>,
    tag: String,
    answer: Option<Receiver<Vec<u64>>>,
    ask_at: Duration,
    lobbies: Vec<FoundLobby>,
}

impl LobbySearch {
    pub fn new(steam: Arc<dyn Steam>, game_id: &str) -> Self {
        Self {
            steam,
            tag: game_tag(game_id),
            answer: None,
            ask_at: Duration::ZERO,
            lobbies: Vec::new(),
        }
    }

    /// By name.
    pub fn lobbies(&self) -> &[FoundLobby] {
        &self.lobbies
    }

    /// Returns whether the list has changed.
    pub fn poll(&mut self, now: Duration) -> bool {
        let listed = self.answer.as_ref().and_then(|answer| answer.try_recv().ok());
        // Steam takes up to 20 seconds to answer, and a new request would cancel the last.
        if listed.is_some() {
            (self.answer, self.ask_at) = (None, now + INTERVAL);
        } else if now >= self.ask_at {
            let (sender, answer) = mpsc::channel();
            self.steam.list_lobbies(
                GAME_KEY,
                &self.tag,
                Box::new(move |lobbies| _ = sender.send(lobbies)),
            );
            (self.answer, self.ask_at) = (Some(answer), now + INTERVAL * 6);
        }
        let Some(listed) = listed else { return false };
        let mut lobbies: Vec<_> = listed.into_iter().filter_map(|id| self.read(id)).collect();
        lobbies.sort_by(|a, b| (&a.advert.name, a.id).cmp(&(&b.advert.name, b.id)));
        std::mem::replace(&mut self.lobbies, lobbies) != self.lobbies
    }

    fn read(&self, id: u64) -> Option<FoundLobby> {
        let advert: Advert = postcard::from_bytes(
            &HEXLOWER.decode(self.steam.lobby_data(id, ADVERT_KEY)?.as_bytes()).ok()?,
        )
        .ok()?;
        Some(FoundLobby { id, advert: advert.cleaned() })
    }
}

//! Finding the rooms that are listed on the relay.
//!
//! A listing is a search's [`Reply`] without the room's address. The relay gives them a page at a
//! time, in the order of their ids. A search starts at a random id and goes round, so that where
//! there are too many, every room is still seen by someone.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use tandem_core::session::Detail;
use tandem_rendezvous::{Answer, Ask, Listing, RoomId};

use super::relay::{RelayClient, explain};
use super::{JoinCode, Outbox, RelayUrl};
use crate::{Advert, Datagrams, Remote, Reply};

const ROUND_INTERVAL: Duration = Duration::from_secs(2);
/// The list is emptied when the relay has been silent for this long.
const PATIENCE: Duration = Duration::from_secs(3);
const MAX_LISTED_ROOMS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedRoom {
    /// It has no secret.
    pub code: JoinCode,
    /// That of the same room in a search of the local network.
    pub id: u64,
    pub advert: Advert,
}

impl ListedRoom {
    pub(crate) fn encode(id: u64, advert: Advert) -> Vec<u8> {
        Reply { token: 0, room: id, advert: without_address(advert) }.encode()
    }

    fn decode(Listing { room, advert }: &Listing) -> Option<Self> {
        let Reply { room: id, advert, .. } = Reply::decode(advert)?;
        Some(Self { code: JoinCode::of_listed(*room)?, id, advert: without_address(advert) })
    }
}

fn without_address(advert: Advert) -> Advert {
    Advert { ip: None, port: 0, websocket_port: None, ..advert }
}

/// One reading of the list.
#[derive(Default)]
struct Round {
    rooms: BTreeMap<RoomId, ListedRoom>,
    pages: usize,
    has_wrapped: bool,
}

pub struct RelaySearch {
    socket: Box<dyn Datagrams>,
    relay: RelayClient,
    start: RoomId,
    round: Round,
    rooms: Vec<ListedRoom>,
    error: Option<Detail>,
}

impl RelaySearch {
    pub fn begin(
        socket: impl Datagrams + 'static,
        url: RelayUrl,
        game_id: &str,
    ) -> io::Result<Self> {
        let (mut relay, start) = (RelayClient::new(url, game_id), JoinCode::draw()?.room);
        relay.ask(Ask::List { after: Some(start) }, Duration::ZERO);
        let (socket, round) = (Box::new(socket), Round::default());
        Ok(Self { socket, relay, start, round, rooms: Vec::new(), error: None })
    }

    pub fn rooms(&self) -> &[ListedRoom] {
        &self.rooms
    }

    /// Why the relay gives no list.
    pub fn error(&self) -> Option<&Detail> {
        self.error.as_ref()
    }

    /// Returns whether the rooms have changed.
    pub fn poll(&mut self, now: Duration) -> bool {
        let (mut outbox, mut answer) = (Outbox::new(), None);
        self.socket.set_time(now);
        self.socket.receive(&mut |from, datagram| {
            let heard = from.socket().and_then(|it| self.relay.handle(it, datagram, &mut outbox));
            if matches!(heard, Some(Answer::Rooms { .. } | Answer::Refused(_))) {
                answer = heard;
            }
        });
        let outcome = match answer {
            Some(Answer::Rooms { rooms, more }) => self.take_page(now, &rooms, more).map(Ok),
            Some(Answer::Refused(refusal)) => {
                self.relay.rest_until(now + ROUND_INTERVAL);
                Some(Err(explain(refusal)))
            }
            _ if self.relay.silence(now) >= PATIENCE => Some(Err(self.relay.explain_silence())),
            _ => None,
        };
        self.relay.poll(now, &mut outbox);
        outbox.iter().for_each(|(to, datagram)| self.socket.send(Remote::Ip(*to), datagram));
        self.socket.flush();
        let Some(outcome) = outcome else { return false };
        self.error = outcome.as_ref().err().cloned();
        std::mem::replace(&mut self.rooms, outcome.unwrap_or_default()) != self.rooms
    }

    /// Returns the whole list at the end of a round.
    fn take_page(
        &mut self,
        now: Duration,
        page: &[Listing],
        more: bool,
    ) -> Option<Vec<ListedRoom>> {
        let round = &mut self.round;
        let readable = page.iter().filter_map(|it| Some((it.room, ListedRoom::decode(it)?)));
        round.rooms.extend(readable.take(MAX_LISTED_ROOMS - round.rooms.len()));
        round.pages += 1;
        let next = page.last().filter(|_| more).map(|listing| listing.room);
        let is_over = round.rooms.len().max(round.pages) >= MAX_LISTED_ROOMS
            || round.has_wrapped && next.is_none_or(|next| next >= self.start);
        round.has_wrapped |= next.is_none();
        // A page does not say which request it answers.
        self.relay.disown_requests();
        self.relay.rest_until(now);
        if !is_over {
            self.relay.ask(Ask::List { after: next }, now);
            return None;
        }
        self.relay.ask(Ask::List { after: Some(self.start) }, now + ROUND_INTERVAL);
        Some(std::mem::take(&mut self.round).rooms.into_values().collect())
    }
}

//! A host's room on the relay. Registering again is all that keeps it, so it also moves the room
//! to a new address, and opens it on a relay that has restarted.

use std::io;
use std::time::Duration;

use tandem_core::session::Detail;
use tandem_rendezvous::{Answer, Ask, Key, Member, REGISTER_INTERVAL, ROOM_LIFETIME, Refusal};

use super::relay::{RelayClient, explain};
use super::{JoinCode, Outbox, random};

/// So that a relay which says that every room is taken is not asked without pause.
const REDRAW_DELAY: Duration = Duration::from_millis(250);

pub(super) struct Registration {
    code: JoinCode,
    key: Key,
    advert: Option<Vec<u8>>,
    /// The relay's last word, until that is too old. `None` before the first.
    standing: Option<Result<(), Detail>>,
    /// How long the first word may take.
    timeout: Duration,
}

impl Registration {
    pub fn new(code: JoinCode, timeout: Duration, relay: &mut RelayClient) -> io::Result<Self> {
        let registration = Self { code, key: random()?, advert: None, standing: None, timeout };
        registration.register(relay, Duration::ZERO);
        Ok(registration)
    }

    fn register(&self, relay: &mut RelayClient, due: Duration) {
        let (room, key, advert) = (self.code.room, self.key, self.advert.clone());
        relay.ask(Ask::Register { room, key, advert }, due);
    }

    /// The room's code, or why it has none. `None` while the relay may still give its first answer.
    pub fn code(&self) -> Option<Result<&JoinCode, &Detail>> {
        Some(self.standing.as_ref()?.as_ref().map(|()| &self.code))
    }

    pub fn list(&mut self, advert: Option<Vec<u8>>, relay: &mut RelayClient) {
        if advert != self.advert {
            self.advert = advert;
            self.register(relay, Duration::ZERO);
        }
    }

    pub fn poll(&mut self, now: Duration, relay: &RelayClient) {
        // A relay that is back within the room's lifetime has made no difference.
        let patience = if self.standing == Some(Ok(())) { ROOM_LIFETIME } else { self.timeout };
        if relay.silence(now) >= patience || relay.fault().is_some() {
            self.standing = Some(Err(relay.explain_silence()));
        }
    }

    pub fn handle(&mut self, now: Duration, answer: &Answer, relay: &mut RelayClient) {
        match *answer {
            Answer::Registered { .. } => {
                self.standing = Some(Ok(()));
                relay.rest_until(now + REGISTER_INTERVAL);
            }
            Answer::Refused(Refusal::Taken) => {
                if let Ok(other) = JoinCode::draw() {
                    self.code.room = other.room;
                }
                self.standing = None;
                relay.disown_requests();
                self.register(relay, now + REDRAW_DELAY);
            }
            // It answers a signal: the relay has lost the room.
            Answer::Refused(Refusal::NoSuchRoom) => relay.doubt(now),
            Answer::Refused(refusal) => {
                self.standing = Some(Err(explain(refusal)));
                relay.rest_until(now + REGISTER_INTERVAL);
            }
            _ => {}
        }
    }

    pub fn signal(&self, guest: Member, signal: Vec<u8>) -> Ask {
        Ask::ToGuest { room: self.code.room, key: self.key, guest, signal }
    }

    /// Nobody waits for the answer, so it is said twice. Failing that, the room expires.
    pub fn close(&self, relay: &mut RelayClient, outbox: &mut Outbox) {
        relay.stop_asking();
        for _ in 0..2 {
            relay.tell(Ask::Close { room: self.code.room, key: self.key }, outbox);
        }
    }
}

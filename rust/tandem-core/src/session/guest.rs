//! The client's side of a session.

use std::time::Duration;

use super::message::{Notice, Request, encode};
use super::{
    Command, Detail, DisconnectReason, Ending, Event, Farewell, Player, RejectReason, Rejection,
    Session, Status,
};
use crate::{Bucket, PeerId};

/// Half of what the server lets through, so that it never has to drop an honest client's line.
const LINES_PER_SECOND: f64 = 5.0;
const LINE_BURST: f64 = 30.0;

pub(super) struct Guest {
    /// It came through admission, so the server is sure to send a welcome.
    applied: bool,
    pub welcomed: bool,
    /// The server can be sent requests.
    pub greeted: bool,
    pub unsent: Vec<Request>,
    /// Set while it is trying to get its slot back.
    pub rejoin_until: Option<Duration>,
    pub lines: Bucket,
}

impl Default for Guest {
    fn default() -> Self {
        let lines = Bucket::new(LINES_PER_SECOND, LINE_BURST);
        Self {
            applied: false,
            welcomed: false,
            greeted: false,
            unsent: Vec::new(),
            rejoin_until: None,
            lines,
        }
    }
}

impl Session {
    /// Starts an attempt to join. The session must be local. `applied` is false for a peer that
    /// the game made itself, whose server may not have Tandem at all.
    pub fn open_client(&mut self, applied: bool) {
        self.reset(Status::Connecting, PeerId(0));
        self.guest.applied = applied;
    }

    /// Until a welcome comes, which it may never do, the roster is made from Godot's peers.
    pub(super) fn met(&mut self, peer: PeerId, local: PeerId) {
        self.local = local;
        if self.guest.applied || self.guest.welcomed {
            return;
        }
        let is_first = std::mem::replace(&mut self.status, Status::Client) == Status::Connecting;
        if is_first {
            self.events.push_back(Event::Joined(local));
        }
        self.roster.apply(Notice::Joined(Player::new(peer, 0, "")), &mut self.events);
        if is_first {
            self.roster.apply(Notice::Joined(Player::new(local, 0, &self.name)), &mut self.events);
        }
    }

    pub(super) fn peer_left(&mut self, peer: PeerId) {
        if !self.guest.applied && !self.guest.welcomed && peer != PeerId::SERVER {
            self.roster.apply(Notice::Left(peer), &mut self.events);
        }
    }

    /// Call once the server has answered the hello and the game has used the session.
    pub fn introduce(&mut self) {
        if !self.is_authority() && !std::mem::replace(&mut self.guest.greeted, true) {
            self.request(&Request::Name(self.name.clone()));
            std::mem::take(&mut self.guest.unsent).iter().for_each(|request| self.request(request));
        }
    }

    pub(super) fn request(&mut self, request: &Request) {
        if self.guest.greeted {
            self.commands.push_back(Command::Send(PeerId::SERVER, encode(request)));
        }
    }

    /// Tells the server that this client goes on purpose, just before it does.
    pub fn give_up_slot(&mut self) {
        self.request(&Request::Leave);
    }

    /// Ends the connection, as this build cannot load the room's scene.
    pub fn lack_scene(&mut self) {
        let detail = Detail::SceneMissing;
        let ending = if self.status == Status::Connecting && !self.is_rejoining() {
            Ending::NeverConnected(Rejection::new(RejectReason::SceneMismatch, detail))
        } else {
            Ending::Closed(Farewell::new(DisconnectReason::ProtocolViolation, detail))
        };
        self.give_up_slot();
        self.commands.push_back(Command::Close(ending));
    }

    /// What to tell the game when a peer that gives no reasons has closed.
    pub fn unexplained_ending(&self) -> Ending {
        match self.status {
            Status::Connecting => Ending::NeverConnected(Rejection::new(
                RejectReason::Unreachable,
                Detail::ServerUnreachable,
            )),
            Status::Client => Ending::Closed(Farewell::new(
                DisconnectReason::ServerShutdown,
                Detail::ConnectionEnded,
            )),
            Status::Local | Status::Server => DisconnectReason::Quit.into(),
        }
    }

    pub(super) fn handle_notice(&mut self, notice: Notice, has_scene: impl FnOnce(&str) -> bool) {
        match notice {
            Notice::Goodbye(Farewell { reason, detail }) => {
                self.commands
                    .push_back(Command::Close(Ending::Closed(Farewell::new(reason, detail))));
            }
            Notice::Welcome { ref room, old_peer, .. } if !self.guest.welcomed => {
                let is_new = self.status == Status::Connecting && self.guest.rejoin_until.is_none();
                if is_new && !room.scene.is_empty() && !has_scene(&room.scene) {
                    return self.lack_scene();
                }
                (self.status, self.guest.welcomed, self.guest.rejoin_until) =
                    (Status::Client, true, None);
                if is_new {
                    self.events.push_back(Event::Joined(self.local));
                }
                self.roster.apply(notice, &mut self.events);
                if is_new && let Some(old_peer) = old_peer {
                    self.events.push_back(Event::PlayerRejoined { peer: self.local, old_peer });
                }
            }
            Notice::Welcome { .. } => log::debug!("Dropped a second welcome from the server."),
            Notice::Rejoined { old_peer, .. } if self.guest.welcomed && old_peer == self.local => {
                (self.status, self.guest.rejoin_until) = (Status::Client, None);
                self.roster.apply(notice, &mut self.events);
            }
            _ if self.guest.welcomed => _ = self.roster.apply(notice, &mut self.events),
            _ => log::debug!("Dropped a notice from the server: it came before the welcome."),
        }
    }

    /// The connection ended by itself. If the room holds this client's slot it
    /// [is rejoining](Self::is_rejoining), and should connect again; otherwise it is closed.
    pub fn connection_lost(&mut self, now: Duration, ending: Ending) {
        let is_outage = matches!(
            ending,
            Ending::Closed(Farewell { reason: DisconnectReason::Timeout, .. })
                | Ending::NeverConnected(Rejection { reason: RejectReason::Unreachable, .. })
        );
        if is_outage && self.guest.welcomed && self.guest.applied {
            let hold = Duration::from_millis(self.roster.room.rejoin_ms.into());
            let rejoin_until = self.guest.rejoin_until.or(Some(now + hold));
            self.guest = Guest { applied: true, rejoin_until, ..Guest::default() };
            self.status = Status::Connecting;
        }
        self.guest.greeted = false;
        if !is_outage || !self.is_rejoining() || self.has_missed_rejoin(now) {
            self.close(ending);
        }
    }

    pub fn is_rejoining(&self) -> bool {
        self.guest.rejoin_until.is_some()
    }

    /// Whether the time for getting the slot back is over.
    pub fn has_missed_rejoin(&self, now: Duration) -> bool {
        self.guest.rejoin_until.is_some_and(|until| now >= until)
    }
}

//! Talks to the relay: finds its address, shows it a cookie, and asks until it answers.

use std::net::SocketAddr;
use std::time::Duration;

use tandem_core::session::Detail;
use tandem_rendezvous::{Answer, Ask, Cookie, Game, Refusal, Reply, Request, Ticket, Unreadable};

use super::{Outbox, RelayUrl, nonce};
use crate::search::game_digest;
use crate::{Lookup, Remote};

const RETRY: Duration = Duration::from_millis(250);
/// After this many tries in a row they come more slowly, and go to each of the relay's addresses.
const QUICK_TRIES: u32 = 12;
const SLOW_RETRY: Duration = Duration::from_secs(1);
/// How often a relay that stays silent is looked up again. The network may not have been up.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(10);
/// The least time between two questions that come from doubt, and not from the schedule.
const DOUBT_INTERVAL: Duration = Duration::from_secs(1);

/// The request that is sent until it is answered, and again later.
struct Question {
    ask: Ask,
    due: Duration,
    /// Since when it has waited for an answer, and how often it was sent in that time.
    waiting: Option<(Duration, u32)>,
}

pub(super) struct RelayClient {
    url: RelayUrl,
    game: Game,
    lookup: Option<Lookup>,
    next_lookup: Duration,
    /// The one in use is the first.
    addresses: Vec<SocketAddr>,
    /// Whether the first has answered lately.
    is_settled: bool,
    token: u64,
    cookie: Cookie,
    question: Option<Question>,
    next_doubt: Duration,
    /// To send again if the relay wants another cookie.
    last_signal: Option<Ask>,
    /// Why its silence is no surprise.
    fault: Option<Detail>,
    /// This socket's address, as the relay sees it.
    pub seen: Option<SocketAddr>,
    pub ticket: Option<Ticket>,
}

impl RelayClient {
    pub fn new(url: RelayUrl, game_id: &str) -> Self {
        Self {
            url,
            game: game_digest(game_id),
            lookup: None,
            next_lookup: Duration::ZERO,
            addresses: Vec::new(),
            is_settled: false,
            token: nonce(),
            cookie: Cookie::default(),
            question: None,
            next_doubt: Duration::ZERO,
            last_signal: None,
            fault: None,
            seen: None,
            ticket: None,
        }
    }

    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// The room's TURN server, in the family by which the relay is reached if it has that.
    pub fn turn_server(&self) -> Option<SocketAddr> {
        let (relay, named) = (self.addresses.first()?, &self.ticket.as_ref()?.server);
        let alike = named.iter().find(|server| server.is_ipv4() == relay.is_ipv4());
        Remote::from_socket(*alike.or(named.first()).unwrap_or(relay)).socket()
    }

    /// Replaces the question, and asks it at `due`.
    pub fn ask(&mut self, ask: Ask, due: Duration) {
        let waiting = self.question.take().and_then(|question| question.waiting);
        self.question = Some(Question { ask, due, waiting });
    }

    /// Makes the relay's answers to all earlier requests count for nothing.
    pub fn disown_requests(&mut self) {
        self.token = nonce();
    }

    /// The question has its answer, and is next asked at `due`.
    pub fn rest_until(&mut self, due: Duration) {
        if let Some(question) = &mut self.question {
            (question.due, question.waiting) = (due, None);
        }
    }

    /// Asks early, since this socket's public address or its ticket may have changed.
    pub fn doubt(&mut self, now: Duration) {
        if let Some(question) = &mut self.question
            && question.waiting.is_none()
            && now >= self.next_doubt
        {
            (question.due, self.next_doubt) = (now, now + DOUBT_INTERVAL);
        }
    }

    pub fn stop_asking(&mut self) {
        self.question = None;
    }

    /// For how long the question has had no answer.
    pub fn silence(&self, now: Duration) -> Duration {
        let waiting = self.question.as_ref().and_then(|question| question.waiting);
        waiting.map_or(Duration::ZERO, |(since, _)| now.saturating_sub(since))
    }

    /// What is known to be wrong with the relay.
    pub fn fault(&self) -> Option<&Detail> {
        self.fault.as_ref()
    }

    /// What to say of a relay that does not answer.
    pub fn explain_silence(&self) -> Detail {
        let unreachable = || Detail::RelayUnreachable { address: self.url.to_string() };
        self.fault.clone().unwrap_or_else(unreachable)
    }

    /// Sends a request that is not repeated.
    pub fn tell(&mut self, ask: Ask, outbox: &mut Outbox) {
        self.send(&ask, outbox);
        self.last_signal = Some(ask);
    }

    fn send(&self, ask: &Ask, outbox: &mut Outbox) {
        if let Some(&to) = self.addresses.first() {
            let Self { token, cookie, game, .. } = *self;
            outbox.push((to, Request { token, cookie, game, ask: ask.clone() }.encode()));
        }
    }

    pub fn poll(&mut self, now: Duration, outbox: &mut Outbox) {
        let Some(mut question) = self.question.take() else { return };
        if now >= question.due {
            let (_, tries) = question.waiting.get_or_insert((now, 0));
            self.is_settled &= *tries < QUICK_TRIES;
            if !self.is_settled {
                self.look_up(now);
            }
            if !self.addresses.is_empty() {
                if !self.is_settled && *tries > 0 {
                    self.addresses.rotate_left(1);
                }
                question.due = now + if *tries < QUICK_TRIES { RETRY } else { SLOW_RETRY };
                *tries = tries.saturating_add(1);
                self.send(&question.ask, outbox);
            }
        }
        self.question = Some(question);
    }

    fn look_up(&mut self, now: Duration) {
        if self.lookup.is_none() && now >= self.next_lookup {
            self.next_lookup = now + LOOKUP_INTERVAL;
            self.lookup = Some(Lookup::start(&self.url.host, self.url.port));
        }
        match self.lookup.as_ref().and_then(Lookup::poll) {
            None => return,
            Some(Ok(found)) => {
                self.addresses = found.into_iter().filter_map(Remote::socket).collect();
                self.fault.take_if(|fault| matches!(fault, Detail::RelayNotFound { .. }));
            }
            Some(Err(_)) if self.addresses.is_empty() => {
                self.fault = Some(Detail::RelayNotFound { address: self.url.to_string() });
            }
            Some(Err(_)) => {}
        }
        self.lookup = None;
    }

    /// Takes a datagram from one of the relay's addresses.
    pub fn handle(
        &mut self,
        from: SocketAddr,
        datagram: &[u8],
        outbox: &mut Outbox,
    ) -> Option<Answer> {
        let index = self.addresses.iter().position(|&address| address == from)?;
        let answer = match Reply::decode(datagram) {
            _ if self.is_settled && index != 0 => return None,
            Ok(Reply { token, answer }) if token == self.token => answer,
            Err(Unreadable::Version { token, .. }) if token == self.token => {
                self.fault = Some(Detail::RelayVersion);
                return None;
            }
            _ => {
                log::debug!("Dropped a datagram from the relay: it answers nothing that is asked.");
                return None;
            }
        };
        self.addresses.rotate_left(index);
        (self.is_settled, self.fault) = (true, None);
        match &answer {
            Answer::Cookie { cookie, .. } if *cookie != self.cookie => {
                self.cookie = *cookie;
                let signal = self.last_signal.take();
                let question = self.question.as_ref().map(|question| &question.ask);
                question.into_iter().chain(&signal).for_each(|ask| self.send(ask, outbox));
            }
            Answer::Registered { seen, ticket } | Answer::Found { seen, ticket } => {
                self.seen = Remote::from_socket(*seen).socket();
                self.ticket = Some(ticket.clone());
            }
            _ => {}
        }
        Some(answer)
    }
}

pub(super) fn explain(refusal: Refusal) -> Detail {
    match refusal {
        Refusal::NoSuchRoom => Detail::UnknownCode,
        Refusal::TooManyRooms => Detail::TooManyRooms,
        Refusal::TooManyGuesses => Detail::TooManyCodes,
        Refusal::Taken | Refusal::Full => Detail::RelayFull,
    }
}

//! Counters, and Prometheus's text form of them.

use std::collections::BTreeMap;
use std::fmt::Write;

use tandem_rendezvous::Refusal;

/// Why a datagram got no answer, and was not passed on.
#[derive(Clone, Copy, Debug)]
pub enum Dropped {
    Malformed,
    Unpadded,
    Requests,
    Addresses,
    Bandwidth,
    NoAllocation,
    NoPeer,
}

const DROPPED: [&str; 7] =
    ["malformed", "unpadded", "requests", "addresses", "bandwidth", "no_allocation", "no_peer"];
const REFUSED: [&str; 5] = ["no_such_room", "taken", "too_many_rooms", "too_many_guesses", "full"];

#[derive(Default)]
pub struct Counters {
    pub received: u64,
    pub unsent: u64,
    pub rooms_opened: u64,
    pub guests: u64,
    pub refused_browsers: u64,
    pub other_versions: u64,
    pub relayed_datagrams: u64,
    pub relayed_bytes: u64,
    dropped: [u64; DROPPED.len()],
    refused: [u64; REFUSED.len()],
    turn_errors: BTreeMap<u16, u64>,
}

pub struct Gauges {
    pub rooms: usize,
    pub listed_rooms: usize,
    pub allocations: usize,
    pub browsers: usize,
    pub addresses: usize,
}

impl Counters {
    pub fn count_dropped(&mut self, reason: Dropped) {
        self.dropped[reason as usize] += 1;
    }

    pub fn count_refused(&mut self, reason: Refusal) {
        self.refused[reason as usize] += 1;
    }

    pub fn count_turn_error(&mut self, code: u16) {
        *self.turn_errors.entry(code).or_default() += 1;
    }

    pub fn text(&self, gauges: &Gauges) -> String {
        let mut text = String::new();
        for (name, help, value) in [
            ("rooms", "Open rooms.", gauges.rooms as u64),
            ("listed_rooms", "Open rooms that are listed.", gauges.listed_rooms as u64),
            ("allocations", "Peers that use the relay's own TURN.", gauges.allocations as u64),
            ("browsers", "Open WebSockets.", gauges.browsers as u64),
            ("addresses", "Addresses whose limits are kept.", gauges.addresses as u64),
            ("received_datagrams_total", "Datagrams of any kind.", self.received),
            ("unsent_datagrams_total", "Datagrams that the system would not send.", self.unsent),
            ("rooms_opened_total", "Rooms that were opened.", self.rooms_opened),
            ("guests_total", "Guests that found a room.", self.guests),
            ("refused_browsers_total", "WebSockets past a limit.", self.refused_browsers),
            ("other_versions_total", "Requests of another protocol version.", self.other_versions),
            ("relayed_datagrams_total", "Datagrams passed on by TURN.", self.relayed_datagrams),
            ("relayed_bytes_total", "Their payload.", self.relayed_bytes),
        ] {
            family(&mut text, name, help, [(String::new(), value)]);
        }
        let reason = |reason: &str| format!("{{reason=\"{reason}\"}}");
        let dropped = DROPPED.map(reason).into_iter().zip(self.dropped);
        family(&mut text, "dropped_datagrams_total", "Datagrams that were ignored.", dropped);
        let refused = REFUSED.map(reason).into_iter().zip(self.refused);
        family(&mut text, "refusals_total", "Requests about rooms that were refused.", refused);
        let errors = self.turn_errors.iter().map(|(code, &n)| (format!("{{code=\"{code}\"}}"), n));
        family(&mut text, "turn_errors_total", "Error responses of STUN and TURN.", errors);
        text
    }
}

fn family(
    text: &mut String,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, u64)>,
) {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let _ = writeln!(text, "# HELP tandem_relay_{name} {help}\n# TYPE tandem_relay_{name} {kind}");
    for (labels, value) in samples {
        let _ = writeln!(text, "tandem_relay_{name}{labels} {value}");
    }
}

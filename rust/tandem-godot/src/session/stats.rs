//! Traffic figures, and the link simulator.

use std::collections::VecDeque;
use std::time::Duration;

use godot::classes::Engine;
use godot::prelude::*;
use tandem_transport::Traffic;

use super::TandemSession;
use crate::link::Role;
use crate::peer;

const RATE_WINDOW: Duration = Duration::from_secs(1);

/// The totals at the first poll of each frame of the last second.
#[derive(Default)]
pub(super) struct Meter {
    frame: u64,
    samples: VecDeque<(Duration, Traffic)>,
}

impl Meter {
    pub fn restart(&mut self) {
        self.samples.clear();
    }

    pub fn sample(&mut self, now: Duration, total: Traffic) {
        let frame = Engine::singleton().get_process_frames();
        if std::mem::replace(&mut self.frame, frame) != frame {
            self.samples.push_back((now, total));
        }
        while self.samples.len() > 2 && self.samples[1].0 + RATE_WINDOW <= now {
            self.samples.pop_front();
        }
    }

    /// The seconds and the bytes sent and received, from the sample at `index` to the last.
    fn since(&self, index: usize) -> (f64, u64, u64) {
        let Some(((start, before), (end, after))) =
            self.samples.get(index).zip(self.samples.back())
        else {
            return (0.0, 0, 0);
        };
        (
            (*end - *start).as_secs_f64(),
            after.sent.saturating_sub(before.sent),
            after.received.saturating_sub(before.received),
        )
    }
}

#[godot_api(secondary)]
impl TandemSession {
    /// Makes this peer's connections worse, for testing, now and in later rooms.
    ///
    /// Adds `latency_ms` to the round trip, half each way; varies it by up to `jitter_ms`; and
    /// drops `loss_percent` of the datagrams each way, on average `loss_burst` in a row. Each way
    /// carries `bytes_per_second` (0: any number), and loses what does not fit a queue of
    /// `queue_bytes` for that. Three zeros turn it off. Needs a [TandemPeer], and logs an error for
    /// a value out of range.
    #[func]
    fn set_simulation(
        &mut self,
        latency_ms: f64,
        jitter_ms: f64,
        loss_percent: f64,
        #[opt(default = 0)] bytes_per_second: i32,
        #[opt(default = 65536)] queue_bytes: i32,
        #[opt(default = 1.0)] loss_burst: f64,
    ) {
        let simulation = match peer::simulation(
            latency_ms,
            jitter_ms,
            loss_percent,
            bytes_per_second,
            queue_bytes,
            loss_burst,
        ) {
            Ok(simulation) => simulation,
            Err(problem) => return self.unbound(|| godot_error!("{problem}.")),
        };
        self.simulation = simulation;
        match self.peer() {
            Some(mut peer) => peer.bind_mut().simulate(simulation),
            None if self.link.role() == Role::Offline => {}
            None => self.unbound(|| {
                godot_warn!(
                    "session.set_simulation() has no effect: multiplayer_peer is not a TandemPeer."
                )
            }),
        }
    }

    /// This peer's traffic, without IP, UDP and TCP headers. All zero unless it is a [TandemPeer].
    ///
    /// `bytes_sent` and `bytes_received` are for the last frame, `upload_rate` and `download_rate`
    /// in bytes a second. `rtt_ms` and `loss` (from 0 to 1) are on a server the clients' mean.
    /// `malformed_packets` counts those that could not be read, over any peer.
    #[func]
    fn get_stats(&self) -> VarDictionary {
        let (_, sent, received) = self.meter.since(self.meter.samples.len().saturating_sub(2));
        let (seconds, uploaded, downloaded) = self.meter.since(0);
        let rate = |bytes: u64| if seconds > 0.0 { bytes as f64 / seconds } else { 0.0 };
        let qualities = self.peer().map(|peer| peer.bind().qualities()).unwrap_or_default();
        let count = qualities.len().max(1) as f64;
        let round_trips: Duration = qualities.iter().map(|quality| quality.round_trip).sum();
        let losses = qualities.iter().fold(0.0, |sum, quality| sum + f64::from(quality.loss));
        let malformed = self.peer().map_or(0, |peer| peer.bind().malformed());
        vdict! {
            "bytes_sent" => sent as i64,
            "bytes_received" => received as i64,
            "upload_rate" => rate(uploaded),
            "download_rate" => rate(downloaded),
            "rtt_ms" => round_trips.as_secs_f64() * 1000.0 / count,
            "loss" => losses / count,
            "malformed_packets" => (self.link.malformed() + malformed) as i64,
        }
    }
}

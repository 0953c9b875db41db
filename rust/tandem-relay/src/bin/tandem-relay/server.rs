//! The loop between the socket and the relay, and the view of it that other threads get.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use ring::rand::{self, SystemRandom};
use signal_hook::consts::{SIGINT, SIGTERM};
use tandem_relay::{Config, Relay};

use crate::socket::{Batch, Socket};

const TICK: Duration = Duration::from_secs(1);
/// A loop that has not come round for this long is unhealthy.
const STALL: Duration = Duration::from_secs(5);

/// What the loop last published. Readers never wait for the loop, so they can tell that it hangs.
#[derive(Clone)]
pub struct Monitor(Arc<Mutex<(Instant, String)>>);

impl Monitor {
    fn lock(&self) -> MutexGuard<'_, (Instant, String)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_healthy(&self) -> bool {
        self.lock().0.elapsed() < STALL
    }

    pub fn metrics(&self) -> String {
        self.lock().1.clone()
    }
}

pub struct Server {
    socket: Socket,
    relay: Relay,
    monitor: Monitor,
    is_stopped: Arc<AtomicBool>,
    unsent: u64,
}

impl Server {
    pub fn new(socket: Socket, config: Config) -> io::Result<Self> {
        let secret = rand::generate(&SystemRandom::new())
            .map_err(|_| io::Error::other("the system gives no random numbers"))?;
        // In a container the relay is process 1, which no signal ends unless it is handled.
        let is_stopped = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, is_stopped.clone())?;
        }
        let monitor = Monitor(Arc::new(Mutex::new((Instant::now(), String::new()))));
        let relay = Relay::new(config, secret.expose());
        let mut server = Self { socket, relay, monitor, is_stopped, unsent: 0 };
        server.tick(Duration::ZERO);
        Ok(server)
    }

    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    fn tick(&mut self, now: Duration) {
        self.relay.tick(now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        self.relay.count_unsent(std::mem::take(&mut self.unsent));
        *self.monitor.lock() = (Instant::now(), self.relay.metrics());
    }

    pub fn run(mut self) -> io::Result<()> {
        let (started, mut next_tick, mut batch) = (Instant::now(), TICK, Batch::new());
        let mut now = Duration::ZERO;
        while !self.is_stopped.load(Ordering::Relaxed) {
            self.socket.receive(&mut batch, next_tick.saturating_sub(now))?;
            now = started.elapsed();
            for (from, datagram) in batch.datagrams() {
                self.relay.handle(now, from, datagram, &mut |to, bytes| {
                    self.unsent += u64::from(!self.socket.send(to, bytes));
                });
            }
            if now >= next_tick {
                self.tick(now);
                next_tick = now + TICK;
            }
        }
        Ok(())
    }
}

//! The loop between the sockets and the relay, and the view of it that other threads get.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use mio::{Events, Poll};
use ring::rand::{self, SystemRandom};
use signal_hook::consts::{SIGINT, SIGTERM};
use tandem_relay::{Config, Relay};

use crate::socket::{self, Batch, Socket};
use crate::web::{Turn, Web};

const TICK: Duration = Duration::from_secs(1);
/// How often browsers are looked after while datagrams keep coming.
const BUSY_POLL: Duration = Duration::from_millis(1);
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
    poll: Poll,
    socket: Socket,
    web: Option<Web>,
    relay: Relay,
    monitor: Monitor,
    is_stopped: Arc<AtomicBool>,
    unsent: u64,
}

impl Server {
    pub fn new(mut socket: Socket, mut web: Option<Web>, config: Config) -> io::Result<Self> {
        let poll = Poll::new()?;
        socket.register(poll.registry())?;
        web.iter_mut().try_for_each(|web| web.register(poll.registry()))?;
        let secret = rand::generate(&SystemRandom::new())
            .map_err(|_| io::Error::other("the system gives no random numbers"))?;
        // In a container the relay is process 1, which no signal ends unless it is handled.
        let is_stopped = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, is_stopped.clone())?;
        }
        let monitor = Monitor(Arc::new(Mutex::new((Instant::now(), String::new()))));
        let relay = Relay::new(config, secret.expose());
        let mut server = Self { poll, socket, web, relay, monitor, is_stopped, unsent: 0 };
        server.tick(Duration::ZERO);
        Ok(server)
    }

    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    fn tick(&mut self, now: Duration) {
        self.relay.tick(now, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        self.relay.count_unsent(std::mem::take(&mut self.unsent));
        let certificate = self.web.as_mut().and_then(|web| web.certificate.as_mut());
        if let Some(Err(error)) = certificate.map(|certificate| certificate.refresh()) {
            crate::warn(&format!("{error}; the old certificate stays"));
        }
        *self.monitor.lock() = (Instant::now(), self.relay.metrics());
    }

    pub fn run(mut self) -> io::Result<()> {
        let (started, mut next_tick, mut batch) = (Instant::now(), TICK, Batch::new());
        let (mut events, mut next_poll) = (Events::with_capacity(256), Duration::ZERO);
        while !self.is_stopped.load(Ordering::Relaxed) {
            let has_more = self.socket.receive(&mut batch);
            let mut now = started.elapsed();
            for (from, datagram) in batch.datagrams() {
                self.relay.handle(now, from, datagram, &mut |to, bytes| {
                    self.unsent += u64::from(!self.socket.send(to, bytes));
                });
            }
            events.clear();
            if !has_more || now >= next_poll {
                let sweep = self.web.as_ref().and_then(Web::deadline).unwrap_or(next_tick);
                let until = if has_more { now } else { sweep.min(next_tick) };
                if let Err(error) = self.poll.poll(&mut events, Some(until.saturating_sub(now)))
                    && error.kind() != io::ErrorKind::Interrupted
                {
                    return Err(error);
                }
                now = started.elapsed();
                next_poll = now + BUSY_POLL;
            }
            if let Some(web) = &mut self.web {
                let registry = self.poll.registry();
                let turn =
                    &mut Turn { now, relay: &mut self.relay, socket: &self.socket, registry };
                for event in events.iter().filter(|event| event.token() != socket::TOKEN) {
                    web.handle(turn, event.token());
                }
                web.keep_up(turn);
            }
            if now >= next_tick {
                self.tick(now);
                next_tick = now + TICK;
            }
        }
        Ok(())
    }
}

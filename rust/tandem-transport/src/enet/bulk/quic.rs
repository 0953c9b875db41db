//! One end of a QUIC connection that has no socket, address or keys of its own.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use quinn_proto::{
    ClientConfig, Connection, ConnectionHandle, ConnectionId, DatagramEvent, Endpoint,
    EndpointConfig, RandomConnectionIdGenerator, ServerConfig, TransportConfig,
};

use super::keys::Clear;
use super::window::Window;

/// The most that a sender has handed to QUIC and not had acknowledged.
const SEND_WINDOW: u32 = 4 << 20;
/// About 900 packets. QUIC gives up on a stream of which it holds more than 1,024 pieces.
pub(super) const STREAM_WINDOW: u32 = 1 << 20;
/// More than the channels, each of which has one stream that is unfinished.
const STREAMS: u32 = 512;
/// How often something is sent to a peer that does not answer.
const PROBE_INTERVAL: Duration = Duration::from_millis(200);
/// QUIC wants to be told an address. Nothing is ever sent to it.
const PEER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Handshake,
    /// The sender has finished the handshake, and does not know whether the receiver has.
    Finished,
    Confirmed,
}

impl Stage {
    fn of(connection: &Connection, before: Self) -> Self {
        if connection.is_handshaking() {
            Self::Handshake
        } else if before == Self::Confirmed
            || connection.side().is_server()
            || connection.stats().frame_rx.handshake_done > 0
        {
            Self::Confirmed
        } else {
            Self::Finished
        }
    }
}

pub(super) struct Quic {
    endpoint: Endpoint,
    connection: Option<(ConnectionHandle, Connection)>,
    window: Window,
    /// The zeros that end each datagram.
    unsent: usize,
    /// What QUIC takes for the transport's time 0. Only differences from it matter.
    origin: Instant,
    stage: Stage,
    /// The datagrams received since the last [`transmit`](Self::transmit).
    unanswered: usize,
    last_sent: Duration,
    scratch: Vec<u8>,
}

impl Quic {
    /// The sender of the streams is QUIC's client.
    pub fn new(is_sender: bool, now: Duration, round_trip: Duration, clear: Clear) -> Self {
        let origin = Instant::now();
        let window = Window::new(origin + now, round_trip);
        let mut transport = TransportConfig::default();
        transport
            .max_concurrent_bidi_streams(0_u32.into())
            .max_concurrent_uni_streams(if is_sender { 0 } else { STREAMS }.into())
            .stream_receive_window(STREAM_WINDOW.into())
            .receive_window((2 * SEND_WINDOW).into())
            .send_window(SEND_WINDOW.into())
            .max_idle_timeout(None)
            .mtu_discovery_config(None)
            .datagram_receive_buffer_size(None)
            .initial_rtt(round_trip.max(Duration::from_millis(20)))
            // Jitter reorders far more than three packets, so only time tells that one is lost.
            .packet_threshold(u32::MAX)
            .time_threshold(1.25)
            .congestion_controller_factory(Arc::new(window.clone()));
        let transport = Arc::new(transport);
        let mut config = EndpointConfig::new(Arc::new(clear));
        config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(0)));
        let mut server = ServerConfig::new(Arc::new(clear), Arc::new(clear));
        server.transport_config(transport.clone());
        let server = (!is_sender).then(|| Arc::new(server));
        // Nothing here is secret, and without chance a recorded or fuzzed transfer can be replayed.
        let mut endpoint = Endpoint::new(Arc::new(config), server, false, Some([0; 32]));
        let mut connection = None;
        if is_sender {
            let mut client = ClientConfig::new(Arc::new(clear));
            client.transport_config(transport);
            client.initial_dst_cid_provider(Arc::new(|| ConnectionId::new(&[0; 8])));
            connection = endpoint.connect(origin + now, client, PEER, "").ok();
        }
        Self {
            endpoint,
            connection,
            window,
            unsent: clear.unsent,
            origin,
            stage: Stage::Handshake,
            unanswered: 0,
            last_sent: now,
            scratch: Vec::new(),
        }
    }

    /// `None` until a receiver has heard its sender.
    pub fn connection(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut().map(|(_, connection)| connection)
    }

    /// Only a peer that breaks the protocol closes it.
    pub fn is_broken(&self) -> bool {
        self.connection.as_ref().is_some_and(|(_, connection)| connection.is_closed())
    }

    /// QUIC remembers 64 ranges of packets to acknowledge, which one poll can exceed under jitter.
    pub fn must_answer(&self) -> bool {
        self.unanswered >= 32
    }

    pub fn receive(&mut self, now: Duration, datagram: &[u8]) {
        if self.is_broken() {
            return;
        }
        self.unanswered += 1;
        let Self { endpoint, connection, scratch, unsent, .. } = self;
        let mut bytes = BytesMut::zeroed(datagram.len() + *unsent);
        bytes[..datagram.len()].copy_from_slice(datagram);
        let now = self.origin + now;
        scratch.clear();
        match (endpoint.handle(now, PEER, None, None, bytes, scratch), connection.as_mut()) {
            (Some(DatagramEvent::ConnectionEvent(_, event)), Some((_, connection))) => {
                connection.handle_event(event);
            }
            (Some(DatagramEvent::NewConnection(incoming)), None) => {
                *connection = endpoint.accept(incoming, now, scratch, None).ok();
            }
            (Some(DatagramEvent::NewConnection(incoming)), Some(_)) => endpoint.ignore(incoming),
            _ => {}
        }
    }

    /// Runs the timers, and gives `send` the datagrams that may go now.
    pub fn transmit(&mut self, now: Duration, round_trip: Duration, mut send: impl FnMut(&[u8])) {
        self.unanswered = 0;
        self.window.set_guess(round_trip);
        let Some((handle, connection)) = &mut self.connection else { return };
        let is_quiet = now >= self.last_sent + PROBE_INTERVAL;
        // QUIC's back-off has no bound, and would outlast a blackout by as long again.
        let patience = PROBE_INTERVAL + 3 * self.window.round_trip();
        let stage = Stage::of(connection, self.stage);
        if std::mem::replace(&mut self.stage, stage) != stage {
            // A blackout in the handshake counts as a round trip, and as the only one so far.
            connection.path_changed(self.origin + now);
        }
        let is_far = |timer: &Instant| *timer > self.origin + now + patience;
        if let Some(timer) = connection.poll_timeout().filter(is_far) {
            if stage == Stage::Confirmed {
                if is_quiet {
                    connection.ping();
                }
            } else if now >= self.last_sent + patience {
                // A ping cannot be read before the handshake ends, so the wait is skipped.
                self.origin = timer - now;
            }
        }
        let instant = self.origin + now;
        connection.handle_timeout(instant);
        while let Some(event) = connection.poll_endpoint_events() {
            if let Some(answer) = self.endpoint.handle_event(*handle, event) {
                connection.handle_event(answer);
            }
        }
        let mut allowance = if connection.side().is_client() {
            self.window.allowance(instant).max(usize::from(is_quiet))
        } else {
            usize::MAX
        };
        while allowance > 0 {
            self.scratch.clear();
            let Some(sent) = connection.poll_transmit(instant, 1, &mut self.scratch) else { break };
            send(&self.scratch[..sent.size.saturating_sub(self.unsent)]);
            allowance = allowance.saturating_sub(sent.size);
            self.last_sent = now;
        }
    }
}

//! The four ways to make an ENet transport: server or client, plain or in a room.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rusty_enet::{Host, HostSettings};
use tandem_core::PeerId;

use super::Enet;
use super::channels::SYSTEM_CHANNELS;
use super::dial::Dial;
use super::guard::Guard;
use super::wire::Wire;
use crate::resolve::MAX_CANDIDATES;
use crate::secure::{self, Caller, Gate, Progress};
use crate::{Datagrams, Lookup};

const MAX_CHANNELS: usize = 255;
const MAX_SLOTS: usize = 4095;
/// Slots beyond a room's capacity, for clients that are being checked or told that it is full.
const SPARE_SLOTS: usize = 144;
/// A room's datagrams fit the smallest IPv6 link, so that they pass through tunnels and VPNs.
const ROOM_DATAGRAM_BYTES: usize = 1232;
/// About as long as a stock client keeps trying.
const PLAIN_CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// The arguments of Godot's own ENet peer. Zero means no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlainOptions {
    /// The transfer channels beside channel 0 that a client asks for. A server grants all.
    pub channels: u8,
    pub in_bandwidth: u32,
    pub out_bandwidth: u32,
}

#[derive(Clone, Debug)]
pub struct RoomOptions {
    /// Empty for none.
    pub password: String,
    /// Server only: also take Godot's own peers, without encryption.
    pub allow_stock: bool,
    /// How long a client waits for the first answer.
    pub connect_timeout: Duration,
    /// A connection ends after this much silence.
    pub timeout: Duration,
}

impl RoomOptions {
    /// A stock client cannot give a password.
    pub(crate) fn takes_stock(&self) -> bool {
        self.allow_stock && self.password.is_empty()
    }
}

fn invalid(error: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, error.to_string())
}

/// For a host that has no connection yet.
pub(super) fn set_mtu(host: &mut Host<Wire>, mtu: u16) -> io::Result<()> {
    host.set_mtu(mtu).map_err(invalid)?;
    // An unused slot keeps the size that it was made with until it is reset.
    host.peers_mut().for_each(|peer| peer.reset());
    Ok(())
}

impl Enet {
    /// A server that stock clients can join.
    pub fn server(
        datagrams: impl Datagrams + 'static,
        max_clients: usize,
        options: PlainOptions,
    ) -> io::Result<Self> {
        Self::new(Wire::new(Box::new(datagrams), Guard::PlainServer), max_clients, options, None)
    }

    /// A client that can join a stock server.
    pub fn client(
        datagrams: impl Datagrams + 'static,
        server: Lookup,
        peer: PeerId,
        options: PlainOptions,
    ) -> io::Result<Self> {
        let wire = Wire::new(Box::new(datagrams), Guard::PlainClient { tandem: Vec::new() });
        let channels = match options.channels {
            0 => MAX_CHANNELS,
            count => (usize::from(count) + SYSTEM_CHANNELS).min(MAX_CHANNELS),
        };
        let dial = Some(Dial::new(server, peer, channels, PLAIN_CONNECT_TIMEOUT));
        Ok(Self { dial, ..Self::new(wire, MAX_CANDIDATES, options, None)? })
    }

    pub fn room_server(
        datagrams: impl Datagrams + 'static,
        max_clients: usize,
        options: &RoomOptions,
    ) -> io::Result<Self> {
        let guard = Guard::RoomServer {
            gate: Box::new(Gate::new(&options.password)?),
            allow_stock: options.takes_stock(),
            attempts: Default::default(),
        };
        let slots = (max_clients + SPARE_SLOTS).min(MAX_SLOTS);
        Self::new(
            Wire::new(Box::new(datagrams), guard),
            slots,
            PlainOptions::default(),
            Some(options.timeout),
        )
    }

    pub fn room_client(
        datagrams: impl Datagrams + 'static,
        server: Lookup,
        peer: PeerId,
        options: &RoomOptions,
    ) -> io::Result<Self> {
        let caller = Caller::new(&options.password, peer.0 as u64);
        let wire = Wire::new(
            Box::new(datagrams),
            Guard::Calling { caller, asked: Vec::new(), server: None, outcome: Progress::None },
        );
        let dial = Some(Dial::new(server, peer, MAX_CHANNELS, options.connect_timeout));
        Ok(Self { dial, ..Self::new(wire, 1, PlainOptions::default(), Some(options.timeout))? })
    }

    fn new(
        wire: Wire,
        slots: usize,
        options: PlainOptions,
        timeout: Option<Duration>,
    ) -> io::Result<Self> {
        let clock = Arc::new(AtomicU64::new(0));
        let milliseconds = Arc::clone(&clock);
        let settings = HostSettings {
            peer_limit: slots,
            channel_limit: MAX_CHANNELS,
            incoming_bandwidth_limit: Some(options.in_bandwidth).filter(|&limit| limit > 0),
            outgoing_bandwidth_limit: Some(options.out_bandwidth).filter(|&limit| limit > 0),
            // ENet takes time 0 for "never".
            time: Box::new(move || Duration::from_millis(milliseconds.load(Relaxed) + 1)),
            seed: Some(fastrand::u32(..)),
            // Not from the default, whose clock would link wasm-bindgen into a web build.
            compressor: None,
            checksum: None,
        };
        let mut host = Host::new(wire, settings).map_err(invalid)?;
        if timeout.is_some() {
            let bytes = ROOM_DATAGRAM_BYTES.min(host.socket().pipe.largest_datagram());
            let mtu = (bytes - secure::OVERHEAD) as u16;
            set_mtu(&mut host, mtu)?;
        }
        let slots = std::iter::repeat_with(|| None).take(slots).collect();
        let (opened, dial, next_sweep, attendance) = Default::default();
        Ok(Self { host, clock, slots, opened, dial, timeout, next_sweep, attendance })
    }
}

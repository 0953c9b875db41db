//! The players: a host and a guest for each room, each with a socket and an address of its own.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};
use tandem_rendezvous::{Answer, Ask, Kind, REGISTER_INTERVAL, Reply, RoomId};

use crate::peer::{CHANNEL, Peer, channel_data};
use crate::process::Program;

const PAYLOAD_BYTES: usize = 200;
const ADVERT: [u8; 64] = [1; 64];
/// After falling behind, it sends this many before it reads again.
const BURST: u64 = 16;
/// What has not arrived this long after the last one that did is lost.
const SILENCE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    Relayed,
}

pub struct Sample {
    pub sent: u64,
    /// Of each datagram that arrived, shortest first.
    pub delays: Vec<Duration>,
}

impl Sample {
    pub fn delay(&self, share: f64) -> Duration {
        self.delays[(self.delays.len() as f64 * share) as usize]
    }
}

struct Player {
    peer: Peer<UdpSocket>,
    /// The same socket, which the poll watches.
    socket: mio::net::UdpSocket,
    address: SocketAddr,
}

pub struct Crowd {
    /// Room `n` has the host `2n` and the guest `2n + 1`.
    players: Vec<Player>,
    observer: Peer<UdpSocket>,
    poll: Poll,
    started: Instant,
    registered: u32,
}

impl Crowd {
    pub fn gather(relay: &Program, rooms: u32) -> Self {
        let (poll, mut players) = (Poll::new().unwrap(), Vec::new());
        for room in 0..rooms {
            let [mut host, mut guest] = [2 * room, 2 * room + 1].map(|number| {
                relay.peer(&Ipv4Addr::from_bits(0x7f01_0000 + number).to_string(), number.into())
            });
            host.advertise(room, &ADVERT).unwrap();
            guest.find(room).unwrap();
            host.connect(&mut guest);
            for peer in [host, guest] {
                peer.link.set_nonblocking(true).unwrap();
                let mut socket = mio::net::UdpSocket::from_std(peer.link.try_clone().unwrap());
                poll.registry()
                    .register(&mut socket, Token(players.len()), Interest::READABLE)
                    .unwrap();
                players.push(Player { address: socket.local_addr().unwrap(), peer, socket });
            }
        }
        let observer = relay.peer("127.0.0.1", 0);
        Self { players, observer, poll, started: Instant::now(), registered: 0 }
    }

    /// All players in turn send to the other in their room, at an even pace.
    pub fn run(&mut self, route: Route, per_second: u32, window: Duration) -> Sample {
        let mut datagram = channel_data(CHANNEL, &[0; PAYLOAD_BYTES]);
        let delays = Vec::with_capacity((window.as_secs_f64() * f64::from(per_second)) as usize);
        let (mut sample, mut events) = (Sample { sent: 0, delays }, Events::with_capacity(64));
        let (start, mut heard_at) = (Instant::now(), Instant::now());
        while start.elapsed() < window || heard_at.elapsed() < SILENCE {
            let elapsed = start.elapsed();
            let due = (elapsed.as_secs_f64() * f64::from(per_second)) as u64;
            while elapsed < window && sample.sent < due {
                let index = sample.sent as usize % self.players.len();
                let to = match route {
                    Route::Direct => self.players[index ^ 1].address,
                    Route::Relayed => self.players[index].peer.turn_server(),
                };
                datagram[4..12]
                    .copy_from_slice(&(self.started.elapsed().as_nanos() as u64).to_le_bytes());
                self.players[index].socket.send_to(&datagram, to).unwrap();
                sample.sent += 1;
                if sample.sent.is_multiple_of(BURST) {
                    break;
                }
            }
            self.register();
            self.poll.poll(&mut events, Some(Duration::ZERO)).unwrap();
            for event in &events {
                if self.receive(event.token().0, &mut sample.delays) {
                    heard_at = Instant::now();
                }
            }
        }
        assert!(!sample.delays.is_empty(), "nothing arrived");
        sample.delays.sort_unstable();
        sample
    }

    /// Whether any of the game's datagrams came.
    fn receive(&mut self, index: usize, delays: &mut Vec<Duration>) -> bool {
        let (player, mut buffer, before) = (&mut self.players[index], [0; 512], delays.len());
        while let Ok(length) = player.socket.recv(&mut buffer) {
            if Kind::of(&buffer) == Some(Kind::ChannelData) {
                assert_eq!(length, 4 + PAYLOAD_BYTES);
                let sent_at = u64::from_le_bytes(buffer[4..12].try_into().unwrap());
                delays.push(self.started.elapsed() - Duration::from_nanos(sent_at));
            } else if let Ok(Reply { answer: Answer::Cookie { cookie, .. }, .. }) =
                Reply::decode(&buffer[..length])
            {
                player.peer.cookie = cookie;
            }
        }
        delays.len() > before
    }

    /// The hosts keep their rooms, as real ones do.
    fn register(&mut self) {
        let rooms = self.players.len() as u32 / 2;
        if self.started.elapsed() > REGISTER_INTERVAL / rooms * self.registered {
            let room = self.registered % rooms;
            let Player { peer, socket, .. } = &self.players[2 * room as usize];
            let ask =
                Ask::Register { room: RoomId(room), key: peer.key, advert: Some(ADVERT.into()) };
            socket.send_to(&peer.request(ask), peer.relay).unwrap();
            self.registered += 1;
        }
    }

    /// Panics unless the relay still lists every room.
    pub fn check_rooms(&mut self) {
        let (mut listed, mut after) = (0, None);
        while let Some(Answer::Rooms { rooms, .. }) = self.observer.ask(Ask::List { after })
            && let Some(last) = rooms.last()
        {
            (listed, after) = (listed + rooms.len(), Some(last.room));
        }
        assert_eq!(listed, self.players.len() / 2, "rooms were lost");
    }
}

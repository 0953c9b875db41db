//! `tandem-relay`, with a hostile room, a stranger, and a room of bystanders.

#[path = "../../../tandem-relay/tests/relay/net.rs"]
mod net;
#[path = "../../../tandem-relay/tests/relay/peer.rs"]
mod peer;

use std::time::Duration;

use stun_types::attribute::{AttributeType, RawAttribute};
use stun_types::message::{BINDING, MessageClass, Method};
use stun_types::prelude::*;
use tandem_relay::{Config, Path, Relay};
use tandem_rendezvous::{Answer, Ask, Kind, Reply, Request, RoomId, pad_stun};
use turn_types::attribute::{ChannelNumber, Data, Lifetime, RequestedTransport};
use turn_types::message::{ALLOCATE, CHANNEL_BIND, CREATE_PERMISSION, REFRESH, SEND};

use self::net::{Net, Port};
use self::peer::{CHANNEL, Link, Peer, channel_data, peer_address, stun};
use super::Target;
use crate::script::{self, Step};

pub const TARGET: Target = Target { run, seeds, megabytes: 1 };

/// An action's remainder by 4 is one of these, and its quotient picks the sender.
const RAW: u8 = 0;
/// With the sender's cookie, and padded.
const PROVED: u8 = 1;
/// A method, and attributes of a type, a one-byte length and a value; signed by the sender.
const SIGNED: u8 = 2;
const WAIT: u8 = 3;

const ROOM: RoomId = RoomId(1);
const COOKIE_AT: usize = 17;
/// Less than a permission lasts, so that the bystanders need not refresh theirs.
const LONGEST_WAIT: u64 = 299;

struct Scene {
    net: Net,
    /// A host, its guest, and a stranger.
    senders: [Peer<Port>; 3],
    bystanders: (Peer<Port>, Peer<Port>),
}

impl Scene {
    fn new() -> Self {
        let net = Net::new();
        let (mut host, mut guest) = net.pair(ROOM.0);
        host.connect(&mut guest);
        let mut bystanders = (net.peer(), net.peer());
        // The fuzzer would find a small number, and so rightly be let in.
        (bystanders.0.game, bystanders.1.game) = ([0xa7; 16], [0xa7; 16]);
        bystanders.0.host(0x9e37_79b9).unwrap();
        bystanders.1.find(0x9e37_79b9).unwrap();
        bystanders.0.connect(&mut bystanders.1);
        Self { senders: [host, guest, net.peer()], net, bystanders }
    }
}

fn signed(sender: &Peer<Port>, bytes: &[u8]) -> Vec<u8> {
    let Some((&method, mut rest)) = bytes.split_first() else { return Vec::new() };
    let mut attributes = Vec::new();
    while let [high, low, length, tail @ ..] = rest
        && let Some((value, tail)) = tail.split_at_checked((*length).into())
    {
        let kind = u16::from_be_bytes([*high, *low]);
        // The writer keeps integrity and fingerprints to itself. They come as `RAW`.
        if ![0x0008, 0x001c, 0x8028].contains(&kind) {
            attributes.push(RawAttribute::new(AttributeType::new(kind), value));
        }
        rest = tail;
    }
    let attributes: Vec<_> = attributes.iter().take(64).map(|attribute| attribute as _).collect();
    sender.signed(Method::new(method.into()), &attributes)
}

/// What a game does with such bytes, and that they mean the same when written again.
fn decode(bytes: &[u8]) {
    if let Ok(request) = Request::decode(bytes) {
        assert_eq!(Request::decode(&request.encode()), Ok(request));
    }
    if let Ok(reply) = Reply::decode(bytes) {
        assert_eq!(Reply::decode(&reply.encode()), Ok(reply));
    }
    pad_stun(&mut bytes.to_vec());
}

/// The same bytes from a browser, which is alone at its relay and so can reach nobody.
fn browse(steps: &[Step]) {
    let (mut relay, mut now) = (Relay::new(Config::default(), [0; 32]), Duration::ZERO);
    let stream = relay.open_stream(now, net::address("127.0.0.1:1")).unwrap();
    let mut send = |to: Path, _: &[u8]| panic!("a datagram went to {}", to.remote);
    for &(action, bytes) in steps {
        now += Duration::from_millis(u64::from(action) * 4);
        relay.handle_message(now, stream, bytes, &mut send);
        relay.handle_pong(now, stream, &mut send);
        assert!(std::iter::from_fn(|| relay.poll_stream(now, stream)).count() <= steps.len() + 2);
    }
    relay.close_stream(stream);
}

fn run(_: u8, steps: &[Step]) -> usize {
    browse(steps);
    let Scene { net, mut senders, mut bystanders } = Scene::new();
    let addresses = senders.each_ref().map(|sender| sender.link.address);
    let (mut waited, mut depth) = (0, 0);
    for &(action, bytes) in steps {
        let sender = &mut senders[usize::from(action / 4) % 3];
        let mut datagram = bytes.to_vec();
        match action % 4 {
            RAW => {}
            PROVED => {
                datagram.resize(datagram.len().max(1200), 0);
                datagram[COOKIE_AT..][..16].copy_from_slice(&sender.cookie);
            }
            SIGNED => datagram = signed(sender, bytes),
            _ => {
                let seconds = (bytes.len() as u64 * 10).min(LONGEST_WAIT - waited);
                waited += seconds;
                net.wait(seconds);
                continue;
            }
        }
        decode(&datagram);
        sender.link.send(sender.relay, &datagram);
        let sent = net.drain();
        assert!(sent.len() <= 1);
        for (to, bytes) in sent {
            assert!(addresses.contains(&to), "a datagram went to {to}");
            // Only a game's own datagram may grow, by the header of a `Data` indication.
            let is_data = bytes.starts_with(&[0, 0x17]) && sender.link.address != addresses[2];
            assert!(bytes.len() <= datagram.len() || is_data, "an answer outgrew its request");
            if Kind::of(&bytes) == Some(Kind::Rendezvous)
                && let Ok(Reply { answer: Answer::Cookie { cookie, .. }, .. }) =
                    Reply::decode(&bytes)
            {
                sender.cookie = cookie;
            }
            depth += 1;
        }
    }
    assert!(bystanders.0.reaches(&mut bystanders.1) && bystanders.1.reaches(&mut bystanders.0));
    depth
}

fn call(method: Method, attributes: &[&dyn AttributeWrite]) -> Vec<u8> {
    let mut bytes = vec![method.value() as u8];
    for raw in attributes.iter().map(|attribute| attribute.to_raw()) {
        bytes.extend(raw.get_type().value().to_be_bytes());
        bytes.push(raw.value.len() as u8);
        bytes.extend(&*raw.value);
    }
    bytes
}

fn seeds() -> Vec<Vec<u8>> {
    let Scene { senders: [mut host, mut guest, _], mut bystanders, .. } = Scene::new();
    let (room, key, signal) = (ROOM, host.key, b"signal".to_vec());
    guest.ask(Ask::ToHost { room, key: guest.key, signal: signal.clone() });
    let Some(Answer::FromGuest { guest: caller, .. }) = host.hear() else { unreachable!() };
    let asks = [
        Ask::Register { room, key, advert: Some(b"advert".to_vec()) },
        Ask::List { after: Some(RoomId(0)) },
        Ask::Find { room, key: guest.key },
        Ask::ToHost { room, key: guest.key, signal: signal.clone() },
        Ask::ToGuest { room, key, guest: caller.member, signal },
        Ask::Close { room, key },
    ];
    let requests = asks.clone().map(|ask| (PROVED, host.request(ask)[..96].to_vec()));
    let replies =
        asks.into_iter().filter_map(|ask| Some(Reply { token: 1, answer: host.ask(ask)? }));
    let replies: Vec<_> = replies.map(|reply| (RAW, reply.encode())).collect();

    let udp = RequestedTransport::new(RequestedTransport::UDP);
    let [peer, other] =
        [&mut guest, &mut bystanders.0].map(|peer| peer_address(peer.allocate().unwrap()));
    let turn = vec![
        (RAW, channel_data(CHANNEL, b"data")),
        (SIGNED, call(CHANNEL_BIND, &[&ChannelNumber::new(CHANNEL + 1), &other])),
        (RAW, channel_data(CHANNEL + 1, b"astray")),
        (WAIT, vec![0; 3]),
        (RAW, vec![0xf5, 1, 0]),
        (SIGNED, call(REFRESH, &[&Lifetime::new(0)])),
        (SIGNED, call(ALLOCATE, &[&udp])),
        (SIGNED, call(CREATE_PERMISSION, &[&peer])),
        (RAW, stun(MessageClass::Indication, SEND, &[&peer, &Data::new(b"data")])),
        (RAW + 4, channel_data(CHANNEL, b"back")),
        (RAW, host.signed(REFRESH, &[])),
        (RAW + 8, host.signed(BINDING, &[])),
    ];
    let from_stranger = requests.clone().map(|(action, bytes)| (action + 8, bytes));
    let scripts = [[&requests[..], &replies].concat(), from_stranger.into(), turn];
    scripts.map(|steps| script::write(0, steps)).into()
}

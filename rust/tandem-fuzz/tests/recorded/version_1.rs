//! Today's build meets one of protocol 1, whose bytes these are.

use tandem_core::greetings::{Greetings, Ignored};
use tandem_core::session::RejectReason;
use tandem_core::{PeerId, wire};
use tandem_fuzz::play::link::{self, Lone, Side};
use tandem_fuzz::play::{GUEST, heard_by};
use tandem_transport::{Endpoint, Event};

use crate::recording::unhex;

const KNOCK: &str = "7f54616e64656d0000010000000000000000000000000000000000000000000000002dff40ba";
/// What a room of either version answers to a knock of the other.
const OTHER_VERSION: &str = "7f54616e64656d0001000b786a8c";
const CONNECT: &str = "8fff003d82ff00010000ffff0000057000010000000000ff000000000000000000001388\
                       0000000200000002858dae140000000200546401";
const CONNECTED: &str = "8000003d01ff00010001003d8bff0002000013880000002000000000";
const HELLO: &str = "03d75a9e31c40bf286000100";

#[test]
fn a_room_and_a_client_each_say_that_the_versions_differ() {
    let options = link::options("", false);
    assert_eq!(Lone::of_room(true, Some(&options)).send(&unhex(KNOCK)), [unhex(OTHER_VERSION)]);

    let mut client = Lone::of_room(false, Some(&options));
    client.side.poll();
    client.send(&unhex(OTHER_VERSION));
    let [Event::Failed(why)] = &client.side.events[..] else { panic!("{:?}", client.side.events) };
    assert_eq!(why.reason, RejectReason::VersionMismatch);
    assert_eq!(why.detail.to_string(), "The host runs another version of the game's network code.");
}

/// They take each other for stock peers, so the hello travels whole and outside a batch.
#[test]
fn hand_made_peers_connect_and_learn_of_the_difference_from_the_hello() {
    let mut server = Lone::new(true, None, |enet| Side::new(true, Endpoint::server(enet)));
    server.side.now = link::STEP;
    let mut verify = server.send(&unhex(CONNECT)).remove(0);
    assert_eq!(verify.pop(), Some(2), "the old client knows only a trailer that ends in 1");
    server.send(&unhex(CONNECTED));

    let mut client = Lone::new(false, None, |enet| Side::new(false, Endpoint::client(enet)));
    let today = link::play(None);
    let mut verify = heard_by(false, &today).flatten().next().unwrap().to_vec();
    *verify.last_mut().unwrap() = 1;
    client.side.poll();
    client.send(&verify);

    for (mut lone, peer) in [(server, GUEST), (client, PeerId::SERVER)] {
        lone.send(&unhex(&format!("8000007986000001000c{HELLO}")));
        let [Event::Connected(_), Event::Packet(hello)] = &lone.side.events[..] else {
            panic!("{:?}", lone.side.events)
        };
        let message = hello.data.strip_prefix(&wire::MARKED_PREFIX).unwrap();
        let mut greetings = Greetings::new(lone.side.is_server);
        greetings.add(peer);
        assert_eq!(greetings.hear(peer, message).err(), Some(Ignored::OtherVersion(1)));
    }
}

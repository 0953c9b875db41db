//! What is sent outside any conversation, with no field left at its default.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use glam::{Affine3A, Quat, Vec3};
use tandem_core::prediction::{Contacts, Motion, Precision, Rigid};
use tandem_core::wire::group::{Drawn, Member, Part, Receipt};
use tandem_core::wire::messages::Transient;
use tandem_transport::steam::LobbyOptions;
use tandem_transport::{Advert, Datagrams, MemoryNetwork, Remote};

#[allow(dead_code, reason = "the transport's own tests use the rest")]
#[path = "../../../tandem-transport/tests/virtual_time/fake_steam.rs"]
mod fake_steam;

pub fn advert() -> Advert {
    Advert {
        name: "Den".into(),
        ip: Some(std::net::Ipv4Addr::LOCALHOST.into()),
        port: 7777,
        websocket_port: Some(7778),
        players: 2,
        max_players: 8,
        has_password: true,
        scene: "res://level.tscn".into(),
    }
}

pub fn moving() -> Motion {
    Motion {
        position: Vec3::new(0.5, 1.0, 0.0),
        angles: Vec3::Y * 0.25,
        scale: Vec3::ONE,
        basis: [Vec3::X, Vec3::Y * 2.0, Vec3::NEG_Z],
        velocity: Vec3::X * -3.0,
        contacts: Contacts { floor: true, ceiling: false, wall: Some(Vec3::Z), leans: true },
        ground: Some(Affine3A::from_translation(Vec3::Y)),
        values: vec![[2, 6][..].into()],
        ..Motion::default()
    }
}

pub fn tumbling() -> Motion {
    let rigid = Rigid {
        position: Vec3::new(0.5, 1.0, -20.25),
        rotation: Quat::from_xyzw(0.5, -0.5, 0.5, 0.5),
        velocity: Vec3::X * -3.0,
        spin: Vec3::Y * 0.25,
        shown: Some([Vec3::X * -2.5, Vec3::ZERO]),
        is_asleep: false,
        is_frozen: true,
    };
    Motion { rigid: Some(rigid), values: vec![[2, 6][..].into()], ..Motion::default() }
}

pub fn group_part() -> Transient {
    let (state, inputs) = (tumbling().encode_as(Precision::Metres), vec![vec![1], vec![2]]);
    let cart = Member { id: super::world::CART, state, inputs, is_repeated: true };
    let hero = Member {
        id: super::world::HERO,
        state: Vec::new(),
        inputs: Vec::new(),
        is_repeated: false,
    };
    Transient::Group(Part { tick: 300, number: 0, count: 1, members: vec![hero, cart] })
}

pub fn receipt() -> Receipt {
    Receipt { tick: 300, drawn: vec![Drawn::new(super::world::CART, Vec3::Y, Quat::IDENTITY)] }
}

/// What a room of the game called "game" puts in its lobby.
pub fn steam_data(advert: Advert) -> BTreeMap<String, String> {
    let cloud = Arc::default();
    let steam = fake_steam::FakeSteam::sign_in(&cloud, &MemoryNetwork::default(), 1, &[]);
    let patience = Duration::from_secs(1);
    let lobby = steam.host(false, 8, LobbyOptions { timeout: patience, memory: patience });
    lobby.publish("game", Some(advert));
    (0..2).for_each(|_| steam.poll(Duration::ZERO));
    cloud.lock().unwrap().lobbies.values().next().unwrap().data.clone()
}

/// The datagrams that a host and its client make of a message from the other.
pub fn steam_datagrams(message: &[u8]) -> Vec<Vec<u8>> {
    let (cloud, network, patience) =
        (Arc::default(), MemoryNetwork::default(), Duration::from_secs(9));
    let users = [1, 2].map(|it| fake_steam::FakeSteam::sign_in(&cloud, &network, it, &[]));
    let host = users[0].host(false, 8, LobbyOptions { timeout: patience, memory: patience });
    let client = users[1].join(1000, patience);
    let poll = |second| users.iter().for_each(|user| user.poll(Duration::from_secs(second)));
    (0..3).for_each(poll);
    let mut sockets = [host.listen(), client.dial().0];
    sockets[1].send(Remote::Steam(1, 0), &[]);
    sockets[0].receive(&mut |_, _| {});
    let [one, two] = [1, 2].map(|it| Remote::Ip(fake_steam::address(it)));
    network.deliver(one, two, message);
    network.deliver(two, one, message);
    let mut datagrams = Vec::new();
    sockets.iter_mut().for_each(|it| it.receive(&mut |_, bytes| datagrams.push(bytes.to_vec())));
    (3..5).for_each(poll);
    datagrams
}

/// What a search for that game makes of a lobby.
pub fn steam_advert(data: BTreeMap<String, String>) -> Option<Advert> {
    let cloud = Arc::default();
    let steam = fake_steam::FakeSteam::sign_in(&cloud, &MemoryNetwork::default(), 1, &[]);
    cloud.lock().unwrap().lobbies.entry(1).or_default().data = data;
    let search = steam.search("game");
    (0..2).for_each(|_| steam.poll(Duration::ZERO));
    search.lobbies().first().map(|lobby| lobby.advert.clone())
}

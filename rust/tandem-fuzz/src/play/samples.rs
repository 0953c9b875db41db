//! What is sent outside any conversation, with no field left at its default.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use glam::{Affine3A, Vec3};
use tandem_core::prediction::{Contacts, Motion};
use tandem_transport::steam::{Lobby, LobbySearch};
use tandem_transport::{Advert, MemoryNetwork};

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
        contacts: Contacts { floor: true, ceiling: false, wall: Some(Vec3::Z) },
        ground: Some(Affine3A::from_translation(Vec3::Y)),
        values: vec![[2, 6][..].into()],
    }
}

/// What a room of the game called "game" puts in its lobby.
pub fn steam_data(advert: Advert) -> BTreeMap<String, String> {
    let cloud = Arc::default();
    let steam = fake_steam::FakeSteam::sign_in(&cloud, &MemoryNetwork::default(), 1);
    let lobby = Lobby::create(steam.clone(), false, 8);
    steam.run_callbacks();
    lobby.publish("game", Some(advert));
    cloud.lock().unwrap().lobbies.values().next().unwrap().data.clone()
}

/// What a search for that game makes of a lobby.
pub fn steam_advert(data: BTreeMap<String, String>) -> Option<Advert> {
    let cloud = Arc::default();
    let steam = fake_steam::FakeSteam::sign_in(&cloud, &MemoryNetwork::default(), 1);
    cloud.lock().unwrap().lobbies.entry(1).or_default().data = data;
    let mut search = LobbySearch::new(steam.clone(), "game");
    search.poll(Duration::ZERO);
    steam.run_callbacks();
    search.poll(Duration::ZERO);
    search.lobbies().first().map(|lobby| lobby.advert.clone())
}

//! The backend that calls Valve's library, with no Steam client behind that.

#![cfg(all(feature = "steam", target_os = "linux"))]

mod flat_api;

use std::time::Duration;

use steamworks::sys;
use tandem_core::session::Detail;
use tandem_transport::steam::{self, LobbyOptions, LobbyState, Steam};
use tandem_transport::{Advert, Datagrams, Remote};

use flat_api::{ACCOUNT, LOBBY, client, post};

#[test]
fn every_call_and_callback_reaches_its_counterpart() {
    let backend = steam::linked_backend().unwrap();
    let steam = Steam::new(backend.clone(), std::iter::empty());
    let mut now = Duration::ZERO;
    let mut calls = || {
        for _ in 0..4 {
            now += Duration::from_millis(250);
            steam.poll(now);
        }
        std::mem::take(&mut client().calls).join(", ")
    };
    let timeout = Duration::from_secs(9);
    let host = steam.host(true, 4, LobbyOptions { timeout, memory: timeout });
    host.publish("game", Some(Advert { name: "Den".into(), max_players: 4, ..Advert::default() }));
    let made = "configure 11 2097152, configure 10 2097152, create 1 12, type 1, limit 12";
    assert_eq!((calls().as_str(), host.state()), (made, LobbyState::Open(LOBBY)));

    let search = steam.search("game");
    assert_eq!(calls(), "filter tandem_game 0, filter tandem_space 0, distance 3");
    assert_eq!(search.lobbies()[0].advert.name, "Den");
    drop(search);

    let (guest, stranger) = (steam.join(LOBBY, timeout), steam.join(5, timeout));
    assert_eq!(calls(), "join 5");
    assert!(
        matches!(stranger.state(), LobbyState::Failed(it) if it.detail == Detail::SteamFriendsOnly)
    );
    let (mut listening, mut heard) = (host.listen(), Vec::new());
    guest.dial().0.send(Remote::Steam(ACCOUNT, 0), b"hello");
    listening.receive(&mut |from, bytes| heard.push((from.to_string(), bytes.to_vec())));
    assert_eq!(heard, [(format!("Steam account {ACCOUNT}"), b"hello".to_vec())]);
    assert_eq!(backend.send(7, b"hello"), 3);

    let kicked = sys::LobbyKicked_t {
        m_ulSteamIDLobby: LOBBY,
        m_ulSteamIDAdmin: 0,
        m_bKickedDueToDisconnect: 1,
    };
    post(sys::LobbyKicked_t_k_iCallback as i32, kicked);
    post(sys::GameLobbyJoinRequested_t_k_iCallback as i32, [6_u64, 7]);
    assert_eq!((calls(), steam.take_invitation()), (format!("join {LOBBY}"), Some(6)));

    assert!(steam.invite_friends(&host));
    backend.accept(7);
    backend.set_lobby_owner(LOBBY, 7);
    drop((host, guest));
    assert_eq!(calls(), format!("invite to {LOBBY}, accept 7, owner 7, leave {LOBBY}"));
}

//! A room in which a player comes, talks, drops out, comes back and is kicked.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{
    Application, Candidate, Command, DisconnectReason, PlayerKey, Policy, RoomInfo, Session,
};

use super::{BYSTANDER, GUEST, Moment};

pub fn application(peer: PeerId) -> Application {
    let [game_id, game_version, name] = ["game", "1.2", "Zoë"].map(String::from);
    Application { peer, game_id, game_version, name, key: PlayerKey([5; 32]), resuming: false }
}

fn admit(server: &mut Session, peer: PeerId) {
    let policy = Policy { game_id: "game".into(), game_version: "1.2".into(), ..Policy::default() };
    let application = Some(application(peer));
    let candidate = Candidate { peer, party: 1, is_on_lan: true, online_id: 77, application };
    let player = server.screen(&policy, &candidate).unwrap();
    server.reserve(candidate, player);
    server.peer_connected(peer, PeerId::SERVER);
}

/// The guest came through a peer of the game's own, and the bystander through admission.
pub fn host() -> Session {
    let mut server = Session::new("Host");
    let (name, scene) = ("Den".into(), "res://level.tscn".into());
    server.open_server(
        RoomInfo { name, scene, max_players: 8, rejoin_ms: 900, ..RoomInfo::default() },
        0,
    );
    admit(&mut server, BYSTANDER);
    server.peer_connected(GUEST, PeerId::SERVER);
    server
}

pub fn guest(applied: bool) -> Session {
    let mut client = Session::new("Ann");
    client.open_client(applied);
    client.peer_connected(PeerId::SERVER, GUEST);
    client.introduce();
    client
}

/// Carries out a session's commands as far as they are messages for `to`.
pub fn messages(session: &mut Session, to: PeerId) -> Vec<Vec<u8>> {
    let commands = std::iter::from_fn(|| session.poll_command());
    let message = |command| match command {
        Command::Send(peer, message) if peer == to => Some(message.to_vec()),
        _ => None,
    };
    commands.filter_map(message).collect()
}

pub fn play() -> Vec<Moment> {
    const NOW: Duration = Duration::ZERO;
    let acts: [fn(&mut Session, &mut Session); 14] = [
        |_, _| {},
        |_, client| client.set_name("Annie"),
        |_, client| client.set_ready(true).unwrap(),
        |_, client| client.send_chat(NOW, "héllo").unwrap(),
        |server, _| server.set_player_data(GUEST, "team", Some(vec![2, 4])).unwrap(),
        |server, _| server.update_pings(|peer| Some(Duration::from_millis(90 * peer.0 as u64))),
        |server, _| server.peer_disconnected(NOW, BYSTANDER, DisconnectReason::Timeout),
        |server, _| admit(server, PeerId(4)),
        |server, _| server.peer_disconnected(NOW, PeerId(4), DisconnectReason::Kicked),
        |server, _| {
            server.start_game(true).unwrap();
            server.scene_loaded("res://level.tscn");
            server.set_loaded(GUEST, true);
        },
        |server, _| {
            server.return_to_lobby().unwrap();
            server.set_player_data(GUEST, "team", None).unwrap();
        },
        |server, _| admit(server, PeerId(5)),
        |_, client| client.give_up_slot(),
        |server, _| server.kick(GUEST, "Bye.").unwrap(),
    ];
    let (mut server, mut client, mut moments) = (host(), guest(false), Vec::new());
    for act in acts {
        act(&mut server, &mut client);
        for message in messages(&mut client, PeerId::SERVER) {
            server.handle_message(NOW, GUEST, &message, |_| true).unwrap();
            moments.push(Moment::Up(message));
        }
        for message in messages(&mut server, GUEST) {
            client.handle_message(NOW, PeerId::SERVER, &message, |_| true).unwrap();
            moments.push(Moment::Down(message));
        }
    }
    moments
}

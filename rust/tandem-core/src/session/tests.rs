//! A server's session and its clients', wired together by hand.

use proptest::collection::vec;
use proptest::prelude::*;

use super::message::{Request, encode};
use super::*;

const ANN: PeerId = PeerId(2);
const BOB: PeerId = PeerId(3);

struct Room {
    server: Session,
    clients: Vec<(PeerId, Session)>,
    policy: Policy,
    now: Duration,
}

fn candidate(peer: PeerId, key: u8) -> Candidate {
    let [game_id, game_version, name] = Default::default();
    let application = Application {
        peer,
        game_id,
        game_version,
        name,
        key: PlayerKey([key; 32]),
        resuming: false,
    };
    Candidate {
        peer,
        party: key.into(),
        is_on_lan: true,
        online_id: 0,
        application: Some(application),
    }
}

fn events(session: &mut Session) -> Vec<Event> {
    std::iter::from_fn(|| session.poll_event()).collect()
}

impl Room {
    fn new(max_players: u32, rejoin_ms: u32) -> Self {
        let mut server = Session::new("Host");
        server.open_server(RoomInfo { max_players, rejoin_ms, ..RoomInfo::default() }, 0);
        Self { server, clients: Vec::new(), policy: Policy::default(), now: Duration::ZERO }
    }

    fn verdict(&self, candidate: &Candidate) -> Result<u32, RejectReason> {
        self.server
            .screen(&self.policy, candidate)
            .map(|player| player.uid)
            .map_err(|rejection| rejection.reason)
    }

    fn reserve(&mut self, candidate: Candidate) {
        let player = self.server.screen(&self.policy, &candidate).unwrap();
        self.server.reserve(candidate, player);
    }

    fn join(&mut self, peer: PeerId, key: u8) {
        let mut client = Session::new("");
        client.open_client(true);
        self.connect(peer, key, client);
    }

    fn connect(&mut self, peer: PeerId, key: u8, mut client: Session) {
        self.reserve(candidate(peer, key));
        self.server.peer_connected(peer, PeerId::SERVER);
        client.peer_connected(PeerId::SERVER, peer);
        client.introduce();
        self.clients.push((peer, client));
        self.exchange();
    }

    fn exchange(&mut self) {
        for (peer, client) in &mut self.clients {
            while let Some(Command::Send(_, message)) = client.poll_command() {
                self.server.handle_message(self.now, *peer, &message, |_| true).unwrap();
            }
        }
        while let Some(command) = self.server.poll_command() {
            let Command::Send(to, message) = command else { continue };
            for (_, client) in self.clients.iter_mut().filter(|(peer, _)| *peer == to) {
                client.handle_message(self.now, PeerId::SERVER, &message, |_| true).unwrap();
            }
        }
    }
}

#[test]
fn a_reserved_place_counts_until_its_client_goes() {
    let mut room = Room::new(2, 0);
    room.reserve(candidate(ANN, 1));
    assert_eq!(room.verdict(&candidate(BOB, 2)), Err(RejectReason::ServerFull));
    assert_eq!(room.verdict(&candidate(ANN, 2)), Err(RejectReason::Refused));
    room.server.retain_reservations(|_| false);
    assert!(room.verdict(&candidate(BOB, 2)).is_ok());
}

#[test]
fn a_ban_follows_the_key_and_the_address() {
    let mut room = Room::new(8, 0);
    room.join(ANN, 1);
    room.server.ban(ANN, "").unwrap();
    assert_eq!(
        room.verdict(&Candidate { party: 9, ..candidate(BOB, 1) }),
        Err(RejectReason::Banned)
    );
    assert_eq!(
        room.verdict(&Candidate { party: 1, ..candidate(BOB, 9) }),
        Err(RejectReason::Banned)
    );
    assert!(room.verdict(&candidate(BOB, 9)).is_ok());
}

#[test]
fn lan_only_refuses_the_rest_of_the_world() {
    let mut room = Room::new(8, 0);
    let outsider = Candidate { is_on_lan: false, ..candidate(ANN, 1) };
    assert!(room.verdict(&outsider).is_ok());
    room.policy.lan_only = true;
    assert_eq!(room.verdict(&outsider), Err(RejectReason::Refused));
}

#[test]
fn only_the_key_opens_a_held_slot_and_only_in_time() {
    let mut room = Room::new(2, 5000);
    room.join(ANN, 1);
    room.server.start_game(true).unwrap();
    room.server.peer_disconnected(room.now, ANN, DisconnectReason::Timeout);
    room.server.expire_slots(Duration::from_millis(4999));
    assert_eq!(room.verdict(&candidate(BOB, 1)), Ok(2));
    assert_eq!(room.verdict(&candidate(ANN, 2)), Err(RejectReason::Refused));
    room.policy.allow_late_join = true;
    assert_eq!(room.verdict(&candidate(BOB, 2)), Err(RejectReason::ServerFull));

    room.server.expire_slots(Duration::from_secs(5));
    assert_eq!(events(&mut room.server).last(), Some(&Event::PlayerLeft(ANN)));
    assert_eq!(room.verdict(&candidate(BOB, 1)), Ok(3));
}

#[test]
fn a_returning_client_hears_only_what_changed() {
    let mut room = Room::new(8, 5000);
    room.join(ANN, 1);
    let (_, mut ann) = room.clients.remove(0);
    events(&mut ann);
    ann.connection_lost(room.now, DisconnectReason::Timeout.into());
    assert!(ann.is_rejoining());
    room.join(BOB, 2);

    room.connect(PeerId(4), 1, ann);
    let expected = [
        Event::PlayerRejoined { peer: PeerId(4), old_peer: ANN },
        Event::PlayerJoined(BOB, "Player".into()),
    ];
    assert_eq!(events(&mut room.clients[1].1), expected);
    assert!(room.clients.iter().all(|(_, client)| client.players() == room.server.players()));
}

#[test]
fn the_server_cleans_and_rations_what_a_client_sends() {
    let mut room = Room::new(8, 0);
    room.join(ANN, 1);
    events(&mut room.server);
    let not_utf8 = [2, 2, 0xff, 0xfe].into();
    let requests = [
        Request::Chat("a\u{1b}b".into()),
        Request::Chat("x".repeat(201)),
        Request::Name("n\n".repeat(99)),
    ];
    for message in requests.iter().map(encode).chain([not_utf8]) {
        _ = room.server.handle_message(room.now, ANN, &message, |_| true);
    }
    assert_eq!(
        events(&mut room.server),
        [Event::Chat(ANN, "ab".into()), Event::PlayerChanged(ANN)]
    );
    assert_eq!(room.server.player(ANN).unwrap().name, "n ".repeat(24).trim_end());

    (0..1000).for_each(|_| {
        room.server
            .handle_message(room.now, ANN, &encode(&Request::Chat("spam".into())), |_| true)
            .unwrap()
    });
    assert_eq!(events(&mut room.server).len(), 58);
}

#[test]
fn the_last_of_too_many_changes_counts_and_costs_no_chat() {
    let mut room = Room::new(8, 0);
    room.join(ANN, 1);
    events(&mut room.server);
    let client = &mut room.clients[0].1;
    for count in 1..=500 {
        client.set_name(&format!("Ann {count}"));
        client.set_ready(count == 500).unwrap();
    }
    client.send_chat(room.now, "hello").unwrap();
    room.exchange();
    let heard = events(&mut room.server);
    assert!(heard.len() <= 61 && heard.contains(&Event::Chat(ANN, "hello".into())));

    room.server.grant_changes(Duration::from_millis(200));
    room.exchange();
    let ann = room.clients[0].1.player(ANN).unwrap();
    assert_eq!((ann.name.as_str(), ann.ready), ("Ann 500", true));
}

#[test]
fn all_players_loaded_comes_once_for_each_scene() {
    let mut room = Room::new(8, 0);
    room.join(ANN, 1);
    room.join(BOB, 2);
    let all_loaded = |room: &mut Room| events(&mut room.server).contains(&Event::AllPlayersLoaded);
    room.server.scene_loaded("res://level.tscn");
    room.server.set_loaded(ANN, true);
    assert!(!all_loaded(&mut room));
    room.server.peer_disconnected(room.now, BOB, DisconnectReason::Quit);
    assert!(all_loaded(&mut room));
    room.join(PeerId(4), 3);
    room.server.set_loaded(PeerId(4), true);
    assert!(!all_loaded(&mut room));
}

proptest! {
    #[test]
    fn no_message_breaks_the_promises(messages in vec(vec(0_u8..12, 0..24), 0..30), applied: bool) {
        let mut client = Session::new("");
        client.open_client(applied);
        client.peer_connected(PeerId::SERVER, ANN);
        let mut room = Room::new(8, 0);
        room.join(ANN, 1);
        for message in &messages {
            _ = client.handle_message(Duration::ZERO, PeerId::SERVER, message, |_| true);
            _ = room.server.handle_message(Duration::ZERO, ANN, message, |_| true);
        }
        client.close(DisconnectReason::Quit.into());
        let mut told = events(&mut client);
        told.retain(|event| matches!(event, Event::Joined(_) | Event::Rejected(_) | Event::Left(_)));
        prop_assert!(matches!(told[..], [Event::Rejected(_)] | [Event::Joined(ANN), Event::Left(_)]));
        prop_assert_eq!(room.server.players().len(), 2);
    }
}

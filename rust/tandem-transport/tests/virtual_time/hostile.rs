//! Datagrams that are recorded, replayed, altered or made up.

use tandem_core::PeerId;
use tandem_transport::*;

use crate::harness::*;

/// A whole session, with a packet each way, and all its datagrams.
fn recorded(
    mut game: Scenario,
    join: impl FnOnce(&mut Scenario) -> usize,
) -> (Scenario, Vec<(Remote, Remote, Vec<u8>)>) {
    game.network.take_recording();
    let client = join(&mut game);
    game.send_up(client, Qos::RELIABLE, b"a private line");
    game.send_down(client, Qos::UNRELIABLE, b"a private line");
    game.send_down(client, Qos::RELIABLE, &[5; 4000]);
    game.run(1.0);
    let recording = game.network.take_recording();
    (game, recording)
}

fn shows(recording: &[(Remote, Remote, Vec<u8>)], text: &str) -> bool {
    recording
        .iter()
        .any(|(_, _, bytes)| bytes.windows(text.len()).any(|part| part == text.as_bytes()))
}

#[test]
fn a_recording_of_a_room_shows_nothing() {
    let (_, plain) = recorded(Scenario::plain(), Scenario::connect_plain);
    assert!(shows(&plain, "private"));
    for password in ["", "sesame"] {
        let (game, recording) = recorded(Scenario::room(password), |game| game.join(password));
        assert_eq!(game.server.data(), [b"a private line"]);
        assert!(!["sesame", "private", "Secret Name"].iter().any(|text| shows(&recording, text)));
    }
}

#[test]
fn replayed_and_altered_datagrams_change_nothing() {
    for password in ["", "sesame"] {
        let (mut game, recording) = recorded(Scenario::room(password), |game| game.join(password));
        let before = (game.server.events.clone(), game.clients[0].events.clone());
        for (from, to, datagram) in &recording {
            game.network.deliver(*from, *to, datagram);
            game.network.deliver(Remote::Ip(address("10.0.0.66:1")), *to, datagram);
            for index in 0..datagram.len() {
                let mut altered = datagram.clone();
                altered[index] ^= 1;
                game.network.deliver(*from, *to, &altered);
                game.network.deliver(*from, *to, &datagram[..index]);
            }
            game.step();
        }
        game.run(15.0);
        assert_eq!((game.server.events.clone(), game.clients[0].events.clone()), before);
        game.send_up(0, Qos::RELIABLE, b"still here");
        game.run_until(|game| game.server.packets().len() == 2);
    }
}

#[test]
fn no_answer_to_a_stranger_is_larger_than_its_request() {
    let (_, recording) = recorded(Scenario::room("sesame"), |game| game.join("sesame"));
    // Knock, cookie, guess, counter, proof, welcome.
    for exchange in recording[..6].chunks(2) {
        assert_eq!(exchange[1].0, Remote::Ip(address(SERVER)));
        assert!(exchange[1].2.len() <= exchange[0].2.len());
    }
}

#[test]
fn half_open_handshakes_from_one_address_keep_nobody_else_out() {
    let mut game = Scenario::room("sesame");
    let stallers: Vec<_> = (0..300).map(|_| game.knock_from("10.0.0.66", "barley")).collect();
    game.run(0.03);
    stallers.into_iter().for_each(|client| game.clients[client].frozen = true);
    let guest = game.knock("sesame");
    assert!(game.run_until(|game| game.clients[guest].connected() == 1) < 1.0);
}

/// Without encryption a mutation can be a valid datagram, so all that is promised is survival.
#[test]
fn mutated_datagrams_never_stop_a_plain_server() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let (mut game, recording) = recorded(Scenario::plain(), Scenario::connect_plain);
        let bystander = game.connect_plain();
        for _ in 0..1000 {
            let (from, to, mut datagram) = random.choice(&recording).unwrap().clone();
            for _ in 0..random.usize(1..4) {
                let index = random.usize(..datagram.len().min(56));
                datagram[index] = random.choice([0, 0xff, random.clone().u8(..)]).unwrap();
            }
            datagram.truncate(random.usize(..datagram.len() * 8));
            game.network.deliver(from, to, &datagram);
            game.step();
        }
        game.send_down(bystander, Qos::RELIABLE, b"fine");
        game.run_until(|game| game.clients[bystander].data() == [b"fine"]);
    }
}

#[test]
fn half_open_connections_from_one_address_keep_nobody_else_out() {
    let mut game = Scenario::new(|socket| {
        let enet = Enet::room_server(socket, 8, &room_options("")).unwrap();
        Endpoint::room_server(vec![Box::new(enet)], Limits::default())
    });
    let server = Remote::Ip(address(SERVER));
    let is_sealed = |datagram: &[u8]| !datagram.starts_with(b"\x7fTandem");
    game.network.take_recording();
    // Each falls silent once it has asked ENet to connect. The gate lets in 64 every five seconds.
    for _wave in 0..4 {
        let first = game.clients.len();
        (0..60).for_each(|_| _ = game.knock_from("10.0.0.66", ""));
        for _ in 0..520 {
            game.step();
            for (from, to, datagram) in game.network.take_recording() {
                if to == server && is_sealed(&datagram) {
                    game.clients[usize::from(from.socket().unwrap().port()) - 1000].frozen = true;
                }
            }
        }
        assert!(game.clients[first..].iter().all(|side| side.frozen));
    }
    let guest = game.knock("");
    assert!(game.run_until(|game| game.clients[guest].connected() == 1) < 1.0);
}

#[test]
fn a_stranger_cannot_answer_in_the_servers_place() {
    let (_, recording) = recorded(Scenario::room("sesame"), |game| game.join("sesame"));
    let (_, client, cookie) = &recording[1];
    for (answerer, is_taken) in
        [("192.0.2.9:7777", false), ("10.0.0.1:7778", false), ("10.0.0.9:7777", true)]
    {
        let mut game = Scenario::room("sesame");
        game.knock("sesame");
        game.step();
        game.network.take_recording();
        let answerer = Remote::Ip(address(answerer));
        game.network.deliver(answerer, *client, cookie);
        game.run(1.0);
        let guessed = game.network.take_recording().iter().any(|(_, to, _)| *to == answerer);
        assert_eq!((guessed, game.clients[0].connected()), (is_taken, usize::from(!is_taken)));
    }
}

#[test]
fn a_client_that_is_not_admitted_cannot_fill_the_servers_memory() {
    let mut game = Scenario::room("");
    game.admits = false;
    let socket = game.network.bind(address("10.0.0.66:1"));
    let mut enet = Enet::room_client(socket, lookup(), PeerId(9), &room_options("")).unwrap();
    let mut events = Vec::new();
    let mut run = |enet: &mut Enet, events: &mut Vec<_>, steps| {
        for _ in 0..steps {
            game.step();
            enet.poll(game.now, events);
        }
    };
    run(&mut enet, &mut events, 20);
    let TransportEvent::Opened { connection, .. } = events[0] else { panic!("{events:?}") };
    (0..40).for_each(|_| enet.send(connection, Qos::RELIABLE, &[0; 100_000]));
    run(&mut enet, &mut events, 500);
    assert!(enet.backlog(connection) > 3_400_000, "{}", enet.backlog(connection));
}

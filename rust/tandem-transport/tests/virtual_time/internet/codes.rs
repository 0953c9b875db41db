//! What a code lets its holder do, and what it keeps from everyone else.

use std::net::SocketAddr;

use tandem_core::session::{Detail, DisconnectReason, RejectReason};
use tandem_relay::Config;
use tandem_rendezvous::{Answer, Ask, Refusal, Reply, Request};
use tandem_transport::{Interfaces, Remote};

use super::game::{Game, HOST};
use super::net::Nat::{KeepsPorts, RandomPorts};
use super::net::{Datagram, RELAY};

/// The code with another symbol at `index`.
fn mistyped(code: &str, index: usize) -> String {
    let other = if &code[index..=index] == "2" { "3" } else { "2" };
    [&code[..index], other, &code[index + 1..]].concat()
}

#[test]
fn a_wrong_code_is_refused_at_once_and_the_host_sends_only_to_the_relay() {
    let mut game = Game::hosted(KeepsPorts, "");
    let (home, code) = (game.home(KeepsPorts), game.code());
    for wrong in [&mistyped(&code, 0), &mistyped(&code, 9), &code[..5], "AAAAAAAAAA"] {
        let seconds = game.time(|game| {
            assert_eq!(game.attempt(home, wrong, ""), Some(Detail::UnknownCode), "{wrong}");
        });
        assert!(seconds < 1.0, "{seconds}");
        let rejection = game.sides.last().unwrap().rejection().unwrap();
        assert_eq!(rejection.reason, RejectReason::Unreachable);
    }
    game.adjust = |options| options.game_id = "another".into();
    assert_eq!(game.attempt(home, &code, ""), Some(Detail::UnknownCode));
    assert!(game.net().log.iter().all(|it| it.to == RELAY || it.from == RELAY));
}

#[test]
fn a_room_with_a_password_needs_that_and_the_code() {
    let mut game = Game::hosted(KeepsPorts, "sesame");
    let code = game.code();
    assert_eq!(game.attempt(0, &code, ""), Some(Detail::PasswordNeeded));
    assert_eq!(game.attempt(0, &code, "other"), Some(Detail::WrongCodeOrPassword));
    assert_eq!(game.attempt(0, &mistyped(&code, 7), "sesame"), Some(Detail::WrongCodeOrPassword));
    assert_eq!(game.attempt(0, &code[..5], "sesame"), Some(Detail::UnknownCode));
    assert_eq!(game.attempt(0, &code, "sesame"), None);
}

#[test]
fn a_host_that_has_the_room_and_not_the_secret_cannot_pose() {
    let mut game = Game::hosted(KeepsPorts, "");
    let code = game.code();
    // It would let anyone in. The guest's code is that of another host, with the same first half.
    game.enet(HOST).list(Some(Default::default()));
    assert_eq!(game.attempt(0, &mistyped(&code, 5), ""), Some(Detail::UnknownCode));
    assert_eq!(game.sides[HOST].connected(), 0);
}

#[test]
fn the_relay_sees_neither_the_secret_nor_a_local_address_nor_the_game() {
    let mut game = Game::playing(RandomPorts, RandomPorts);
    let secret = game.code().split_off(5);
    let id = game.sides[1].id;
    game.sides[HOST].endpoint.send(id, tandem_transport::Qos::RELIABLE, b"a secret move").unwrap();
    game.run_until(|game| !game.sides[1].packets().is_empty());
    // An address as an offer has it: its family, 10.0.0.2, and the port 7777.
    for word in [secret.as_bytes(), &[0, 10, 0, 0, 2, 0xe1, 0x3c], b"secret move"] {
        let has_word = |it: &Datagram| it.bytes.windows(word.len()).any(|part| part == word);
        assert!(!game.net().log.iter().any(has_word), "{word:?}");
    }
}

#[test]
fn a_relayed_guest_counts_as_its_own_address() {
    let mut game = Game::playing(RandomPorts, RandomPorts);
    let other = game.home(RandomPorts);
    let (second, neighbour) = (game.join(other), game.join(1));
    assert!([1, second, neighbour].iter().all(|&guest| game.is_relayed(guest)));
    let party = |ip: [u8; 4]| Remote::Ip((ip, 1).into()).party();
    let parties = [1, second, neighbour].map(|guest| game.remote(guest).party());
    assert_eq!(parties, [2, 3, 2].map(|last| party([198, 51, 100, last])));
}

#[test]
fn wrong_secrets_are_limited_for_each_address_and_for_the_room() {
    let mut game = Game::hosted(KeepsPorts, "");
    let wrong = mistyped(&game.code(), 9);
    let guess_at_once = |game: &mut Game, homes: &[usize]| {
        let first = game.sides.len();
        for &home in homes {
            game.sides.push(game.caller(home, &wrong, ""));
        }
        let seconds =
            game.run_until(|game| game.sides[first..].iter().all(|it| !it.events.is_empty()));
        let details: Vec<_> =
            game.sides.drain(first..).map(|it| it.rejection().unwrap().detail.clone()).collect();
        assert!(details.contains(&Detail::TooManyCodes), "{details:?}");
        (details.iter().filter(|&it| *it == Detail::UnknownCode).count(), seconds)
    };
    let (guesser, friend) = (game.home(KeepsPorts), game.home(KeepsPorts));
    assert_eq!(guess_at_once(&mut game, &[guesser; 10]).0, 5);
    game.join(friend);

    game.run(20.0);
    let crowd: Vec<_> = (0..80).map(|_| game.home(KeepsPorts)).collect();
    let (guesses, seconds) = guess_at_once(&mut game, &crowd);
    assert!(guesses >= 50 && guesses as f64 <= 50.0 + 5.0 * seconds, "{guesses} in {seconds}");
    game.run(1.0);
    game.join(friend);
}

#[test]
fn a_guest_can_aim_only_so_many_probes_and_none_at_a_special_address() {
    let mut game = Game::hosted(RandomPorts, "");
    game.adjust = |options| {
        let special = ["127.0.0.1:9", "169.254.1.1:9", "224.0.0.1:9", "255.255.255.255:9"];
        let bystanders = (1..50).map(|port| SocketAddr::from(([203, 0, 113, 1], port)));
        let special = special.into_iter().map(|it| it.parse().unwrap());
        options.interfaces = Interfaces::Only(special.chain(bystanders).collect());
    };
    let home = game.home(RandomPorts);
    game.join(home);
    game.run(10.0);
    let probed = |game: &Game| -> Vec<_> {
        let net = game.net();
        let by_host = net.log.iter().filter(|it| it.from.ip() == net.homes[0].public);
        by_host.map(|it| it.to).filter(|to| to.port() < 50).collect()
    };
    let mut targets = probed(&game);
    assert!(targets.len() < 60, "{}", targets.len());
    targets.sort();
    targets.dedup();
    assert_eq!(targets, [1, 2, 3].map(|port| SocketAddr::from(([203, 0, 113, 1], port))));

    game.adjust = |options| {
        let bystanders = (1..50).map(|port| SocketAddr::from(([203, 0, 113, 1], port)));
        options.interfaces = Interfaces::Only(bystanders.collect());
    };
    game.net().log.clear();
    let code = game.code();
    for _ in 0..40 {
        let home = game.home(RandomPorts);
        game.sides.push(game.caller(home, &code, ""));
    }
    game.run(4.0);
    let probes = probed(&game).len();
    assert!((1000..=400 * 5).contains(&probes), "{probes}");
}

#[test]
fn the_code_of_a_room_that_closed_or_crashed_is_refused_in_time() {
    let mut game = Game::hosted(KeepsPorts, "");
    let code = game.code();
    game.sides[HOST].frozen = true;
    let seconds = game.time(|it| assert_eq!(it.attempt(0, &code, ""), Some(Detail::HostSilent)));
    assert!(seconds < 5.1, "{seconds}");
    game.sides[HOST].endpoint.close(game.now, &DisconnectReason::ServerShutdown.into());
    game.run(0.1);
    assert_eq!(game.attempt(0, &code, ""), Some(Detail::UnknownCode));
}

#[test]
fn without_the_relay_both_sides_say_so_and_the_local_network_still_joins() {
    let mut game = Game::new();
    game.relay = None;
    let home = game.home(KeepsPorts);
    game.host(home, "");
    let unreachable = Detail::RelayUnreachable { address: RELAY.to_string() };
    let seconds = game.time(|game| {
        assert_eq!(game.attempt(home, "K7QM2XW9RD", ""), Some(unreachable.clone()));
    });
    assert!(seconds < 5.1, "{seconds}");
    assert_eq!(game.standing(HOST), Some(Err(unreachable)));
    let neighbour = game.join_next_door();
    assert!(game.exchange(neighbour) < 0.05);
}

#[test]
fn a_host_that_the_relay_refuses_says_why_and_gets_its_code_later() {
    let mut game = Game::new();
    game.start_relay(Config { rooms_per_address: 1, ..Config::default() });
    let home = game.home(KeepsPorts);
    game.host(home, "");
    game.run(1.0);
    let second = game.host(home, "");
    game.run(1.0);
    assert_eq!(game.standing(second), Some(Err(Detail::TooManyRooms)));
    game.sides[HOST].endpoint.close(game.now, &DisconnectReason::ServerShutdown.into());
    assert!(game.run_until(|game| matches!(game.standing(second), Some(Ok(_)))) < 5.5);
}

/// The host's latest request, and its sender.
fn last_request(game: &Game) -> (Request, SocketAddr) {
    let read = |it: &Datagram| Some((Request::decode(&it.bytes).ok()?, it.from));
    game.net().log.iter().rev().find_map(read).unwrap()
}

#[test]
fn a_host_whose_room_is_taken_gets_another_code() {
    let mut game = Game::hosted(KeepsPorts, "");
    let (old, (Request { token, ask, .. }, to)) = (game.code(), last_request(&game));
    assert!(matches!(ask, Ask::Register { .. }));
    let taken = |token| Reply { token, answer: Answer::Refused(Refusal::Taken) }.encode();
    game.net().launch(Datagram { from: RELAY, to, bytes: taken(token ^ 1) });
    game.run(1.0);
    assert_eq!(game.code(), old);
    game.net().launch(Datagram { from: RELAY, to, bytes: taken(token) });
    game.run(1.0);
    assert_ne!(game.code(), old);
    game.join(0);
}

#[test]
fn a_relay_of_another_version_is_named() {
    let mut game = Game::new();
    game.relay = None;
    let home = game.home(KeepsPorts);
    game.sides.push(game.caller(home, "K7QM2XW9RD", ""));
    game.run(0.1);
    let (Request { token, .. }, to) = last_request(&game);
    let mut bytes = Reply::other_version(token);
    bytes[8] += 1;
    game.net().launch(Datagram { from: RELAY, to, bytes });
    game.run(0.1);
    assert_eq!(game.sides[0].rejection().unwrap().detail, Detail::RelayVersion);
}

#[test]
fn damaged_and_repeated_datagrams_end_no_game() {
    for nat in [KeepsPorts, RandomPorts] {
        let mut game = Game::playing(nat, nat);
        game.run(2.0);
        let (recording, mut random) = (game.net().log.clone(), fastrand::Rng::with_seed(1));
        for _ in 0..20_000 {
            let mut datagram = random.choice(&recording).unwrap().clone();
            let at = random.usize(..datagram.bytes.len());
            match random.u8(..3) {
                0 => datagram.bytes.truncate(at),
                1 => datagram.bytes[at] = random.u8(..),
                _ => {}
            }
            if datagram.to != RELAY {
                game.net().launch(datagram);
            }
        }
        game.run(15.0);
        assert!(game.exchange(1) < 0.1);
        assert_eq!((game.is_relayed(1), game.sides[HOST].connected()), (nat == RandomPorts, 1));
    }
}

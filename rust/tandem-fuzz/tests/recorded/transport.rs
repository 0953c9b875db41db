//! ENet's greeting, batches, the handshake, WebSocket messages, and adverts.

use std::time::Duration;

use tandem_core::session::{Detail, DisconnectReason, Farewell, RejectReason, Rejection};
use tandem_fuzz::handshake::{self, COOKIE, GUESS, PROOF, REFUSED};
use tandem_fuzz::play::link::{self, Lone, Side, Tap};
use tandem_fuzz::play::samples::{advert, steam_advert, steam_data};
use tandem_fuzz::play::tcp::{BINARY, Line};
use tandem_fuzz::play::{GUEST, Moment, heard_by};
use tandem_transport::{Event, Query, Reply};

use crate::recording::{
    assert_has_every_variant, assert_written_as_recorded, brief, hex, replay, take,
};

fn describe(side: &mut Side) -> Vec<String> {
    let line = |event| match event {
        Event::Applied(applicant) => format!("applied {:?}", applicant.application),
        Event::Packet(packet) => format!("packet {:?} {}", packet.qos, brief(&packet.data)),
        other => format!("{other:?}"),
    };
    side.events.drain(..).map(line).collect()
}

/// Each frame alone, after its channel, and without the clock of a ping or a pong.
fn frames(moments: &[Moment]) -> Vec<Moment> {
    let mut frames = Vec::new();
    for is_up in [true, false] {
        for message in heard_by(is_up, moments).flatten() {
            let mut rest = &message[2..];
            while !rest.is_empty() {
                let header = take::<usize>(&mut rest);
                let mut body =
                    rest.split_off(..(header >> 3).checked_sub(1).unwrap_or(rest.len())).unwrap();
                if header & 7 == 6 && body[0] <= 1 {
                    postcard::from_bytes::<u16>(&body[1..]).unwrap();
                    body = &body[..1];
                }
                let frame = [&[message[0], header as u8 & 7], body].concat();
                frames.push(if is_up { Moment::Up(frame) } else { Moment::Down(frame) });
            }
        }
    }
    frames
}

#[test]
fn batches_are_read_and_written_as_recorded() {
    let mut taps = [Tap::new(true), Tap::new(false)];
    let recorded = replay("batches", link::play_batches, |moment| {
        let (tap, message) = match moment {
            Moment::Step => return Vec::new(),
            Moment::Up(message) => (&mut taps[0], message),
            Moment::Down(message) => (&mut taps[1], message),
        };
        tap.say(message);
        describe(&mut tap.side)
    });
    assert_written_as_recorded(&frames(&link::play_batches()), &frames(&recorded));
}

/// Tickets are random, so each is recorded as sevens.
#[test]
fn credit_and_resuming_are_written_as_recorded() {
    let (moments, sides) = link::play_outage();
    for side in sides {
        let is_last_packet = |it: &&Event| matches!(it, Event::Packet(it) if it.data == [8; 1400]);
        assert_eq!(side.events.iter().filter(is_last_packet).count(), 1);
    }
    let mut today = frames(&moments);
    today.retain_mut(|moment| {
        let (Moment::Up(frame) | Moment::Down(frame)) = moment else { return false };
        match frame[1..] {
            [6, 6, ..] => frame[6..22].fill(7),
            [6, 9, ..] => frame[4..20].fill(7),
            _ => {}
        }
        matches!(frame[1..], [6, 6..=10, ..])
    });
    let recorded = replay(
        "resuming",
        || today.clone(),
        |moment| {
            let (Moment::Up(frame) | Moment::Down(frame)) = moment else { unreachable!() };
            let mut rest = &frame[3..];
            let counts = take::<Vec<(u8, u64)>>;
            let line = match frame[2] {
                6 => format!("terms {:?}", take::<(u64, Option<[u8; 16]>)>(&mut rest)),
                7 => format!("credit {:?}", take::<(u64, u64)>(&mut rest)),
                8 => format!("received {:?}", counts(&mut rest)),
                9 => {
                    format!("resume {:?}", (take::<(i32, [u8; 16])>(&mut rest), counts(&mut rest)))
                }
                _ => format!("resumed {:?}", counts(&mut rest)),
            };
            assert!(rest.is_empty(), "{line}");
            vec![line]
        },
    );
    assert_written_as_recorded(&today, &recorded);
}

#[test]
fn a_recorded_transfer_arrives_by_its_detour() {
    let today = || {
        let moments = link::play_transfer(false).into_iter();
        moments.filter(|moment| !matches!(moment, Moment::Down(_))).collect()
    };
    let mut server = Lone::of_room(true, None);
    replay("detour", today, |moment| {
        match moment {
            Moment::Up(datagram) => drop(server.send(datagram)),
            _ => server.side.step(),
        }
        describe(&mut server.side)
    });
}

#[test]
fn a_rejection_is_read_as_recorded_and_every_reason_keeps_its_number() {
    let rejections = || {
        (0..8)
            .map(|reason| Moment::Down(vec![0, 2, 6, 4, reason, 0, 3, b'N', b'o', b'.']))
            .collect()
    };
    replay("rejections", rejections, |moment| {
        let (Moment::Down(message), mut tap) = (moment, Tap::new(false)) else { unreachable!() };
        tap.say(message);
        let mut lines = describe(&mut tap.side);
        let number = take::<Rejection>(&mut &message[4..]).reason as u8;
        let farewell = postcard::from_bytes::<Farewell>(&message[4..]).ok();
        lines.push(format!(
            "number {number}; as a farewell {:?}",
            farewell.map(|it| (it.reason, it.reason as u8))
        ));
        lines
    });
    assert_has_every_variant::<RejectReason>(0..8);
    assert_has_every_variant::<DisconnectReason>(0..5);
}

/// A template is also a key in games' translations.
#[test]
fn every_code_of_a_reason_keeps_its_number_and_its_template() {
    let details = Detail::TEMPLATES.iter().map(|(_, template)| Detail::from_sentence(template));
    let today = Vec::from_iter(details.map(|it| Moment::Down(postcard::to_stdvec(&it).unwrap())));
    let recorded = replay(
        "details",
        || today.clone(),
        |moment| {
            let Moment::Down(bytes) = moment else { unreachable!() };
            vec![format!("{:?}", take::<Detail>(&mut &bytes[..]).code_and_template())]
        },
    );
    assert_written_as_recorded(&today, &recorded);
}

/// A server's datagrams answer to the client's random numbers, so only the client's are recorded.
#[test]
fn a_recorded_enet_client_is_known_for_tandem_and_heard() {
    let today = || {
        link::play(None).into_iter().filter(|moment| !matches!(moment, Moment::Down(_))).collect()
    };
    let mut server = Lone::of_room(true, None);
    replay("enet", today, |moment| {
        match moment {
            Moment::Up(datagram) => drop(server.send(datagram)),
            _ => server.side.now += link::STEP,
        }
        describe(&mut server.side)
    });
    for (is_server, length) in [(true, 56), (false, 52)] {
        let today = link::play(None);
        let first = heard_by(is_server, &today).flatten().next().unwrap();
        assert_eq!((first.len(), &first[length - 4..]), (length, &b"\0Td\x02"[..]));
    }
}

/// Keys are random, so a recorded proof for a room with a password is refused as a wrong one.
#[test]
fn recorded_handshakes_get_the_same_kinds_of_answer() {
    for (name, password) in [("handshake", ""), ("handshake_password", "secret")] {
        let options = link::options(password, false);
        let is_request =
            |moment: &Moment| matches!(moment, Moment::Up(it) if handshake::unframe(it).is_some());
        let today = || link::play(Some(&options)).into_iter().filter(is_request).collect();
        let (mut server, mut cookie) = (Lone::of_room(true, Some(&options)), Vec::new());
        replay(name, today, |moment| {
            let Moment::Up(datagram) = moment else { unreachable!() };
            let mut request = handshake::unframe(datagram).unwrap().to_vec();
            if [GUESS, PROOF].contains(&request[0]) {
                request[1..17].copy_from_slice(&cookie);
            }
            let answer = server.send(&handshake::frame(&request)).remove(0);
            let answer = handshake::unframe(&answer).unwrap();
            if answer[0] == COOKIE {
                cookie = answer[1..17].to_vec();
            }
            vec![format!(
                "message {} is answered by {}, of {} bytes",
                request[0],
                answer[0],
                answer.len()
            )]
        });
    }
}

#[test]
fn every_refusal_keeps_its_number() {
    let refusal = |number| handshake::frame(&[REFUSED, number]);
    let options = link::options("", false);
    let knock = |room, version| {
        Lone::of_room(true, room).send(&handshake::frame(&handshake::knock(version)))
    };
    assert_eq!([knock(Some(&options), 1), knock(None, 3)], [[refusal(0)], [refusal(1)]]);
    replay(
        "refusals",
        || (0..4).map(refusal).map(Moment::Down).collect(),
        |moment| {
            let (Moment::Down(datagram), mut client) =
                (moment, Lone::of_room(false, Some(&options)))
            else {
                unreachable!()
            };
            client.side.poll();
            client.send(datagram);
            let [Event::Failed(rejection)] = &client.side.events[..] else {
                panic!("{:?}", client.side.events)
            };
            vec![format!("{:?}", rejection.reason)]
        },
    );
}

#[test]
fn version_1_and_today_agree_on_keys_in_either_role() {
    let plain = link::play(None);
    let connect = &heard_by(true, &plain).flatten().next().unwrap()[..52];
    for password in ["", "secret"] {
        let options = link::options(password, false);
        let mut server = Lone::of_room(true, Some(&options));
        let (mut keys, _) = server.secure(password);
        let verify = server.send(&keys.seal(connect)).remove(0);
        assert_eq!(keys.open(&verify).unwrap()[4], 0x83);
        let (keys, connect) = Lone::of_room(false, Some(&options)).secure(password);
        assert_eq!(keys.open(&connect[0]).unwrap()[4], 0x82);
    }
}

#[test]
fn version_1_and_today_agree_over_a_websocket() {
    let [(mut server, mut to_server), (mut client, to_client)] = [true, false].map(|is_server| {
        let mut line = Line::new(is_server);
        line.upgrade(true);
        let keys = line.secure();
        (line, keys)
    });
    let application = to_client.open(&client.read_frame().1).unwrap();
    assert_eq!(hex(&application[..4]), "00020602");
    assert_eq!(to_client.sign(&application), application);
    server.write_frame(BINARY, &to_server.seal(&to_server.sign(&application)));
    assert_eq!(hex(&to_server.open(&server.read_frame().1).unwrap()), "00020603");
    server.side.events.clear();
    for piece in [&b"\x05\x03\x04\x01"[..], b"\x05\x02\x02"] {
        server.write_frame(BINARY, &to_server.seal(piece));
    }
    assert_eq!(describe(&mut server.side), ["packet Qos { channel: 5, mode: Reliable } 0102"]);
    server.side.endpoint.disconnect(
        Duration::ZERO,
        GUEST,
        Farewell::new(DisconnectReason::Kicked, "Bye."),
    );
    let mut pieces = std::iter::repeat_with(|| to_server.open(&server.read_frame().1).unwrap());
    let before = pieces.position(|piece| piece.ends_with(b"Bye.")).unwrap() as u8;
    // The close frame waits for the receipt of those, the verdict and the goodbye.
    server.write_frame(BINARY, &to_server.seal(&[0, 4, before + 2, 0]));
    assert_eq!(server.read_frame(), (0x88, [&4003u16.to_be_bytes()[..], b"Bye."].concat()));
}

#[test]
fn a_search_is_read_and_written_as_recorded() {
    let (query, reply) =
        (Query { game: [9; 16], token: 300 }, Reply { token: 300, room: 7, advert: advert() });
    let today = vec![Moment::Up(query.encode()), Moment::Down(reply.encode())];
    let recorded = replay(
        "search",
        || today.clone(),
        |moment| match moment {
            Moment::Up(datagram) => Vec::from_iter(
                Query::decode(datagram).map(|it| format!("{:?}", (it.game, it.token))),
            ),
            Moment::Down(datagram) => Vec::from_iter(
                Reply::decode(datagram).map(|it| format!("{:?}", (it.token, it.room, it.advert))),
            ),
            Moment::Step => unreachable!(),
        },
    );
    assert_written_as_recorded(&today, &recorded);
}

/// The packet is the lobby's data, as lines of `key=value`.
#[test]
fn a_steam_lobby_is_read_and_written_as_recorded() {
    let lines = steam_data(advert()).into_iter().map(|(key, value)| format!("{key}={value}\n"));
    let today = vec![Moment::Down(lines.collect::<String>().into())];
    let recorded = replay(
        "steam",
        || today.clone(),
        |moment| {
            let Moment::Down(text) = moment else { unreachable!() };
            let pairs =
                str::from_utf8(text).unwrap().lines().filter_map(|line| line.split_once('='));
            vec![format!(
                "{:?}",
                steam_advert(pairs.map(|(key, value)| (key.into(), value.into())).collect())
                    .unwrap()
            )]
        },
    );
    assert_written_as_recorded(&today, &recorded);
}

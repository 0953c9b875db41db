//! What a host can do with what a joiner showed it.

use tandem_core::PeerId;
use tandem_core::session::DisconnectReason;
use tandem_transport::*;

use crate::harness::*;

/// Steps the game and a bare transport, until that has an event of which `wanted` makes something.
fn wait_for<T>(
    game: &mut Scenario,
    bare: &mut Enet,
    wanted: impl Fn(TransportEvent) -> Option<T>,
) -> T {
    let mut events = Vec::new();
    let found = (0..500).find_map(|_| {
        game.step();
        bare.poll(game.now, &mut events);
        events.drain(..).find_map(&wanted)
    });
    found.expect("it never happened")
}

#[test]
fn a_host_cannot_show_a_joiners_application_to_another_room() {
    for password in ["", "sesame"] {
        let options = room_options(password);
        let mut trap = Scenario::room(password);
        trap.server.endpoint.close(trap.now, &DisconnectReason::Quit.into());
        let mut host = Enet::room_server(trap.network.bind(address(SERVER)), 4, &options).unwrap();
        trap.knock(password);
        let shown = wait_for(&mut trap, &mut host, |event| match event {
            TransportEvent::Received { message, qos: Qos::RELIABLE, .. } => Some(message),
            _ => None,
        });
        assert!(shown.windows(11).any(|bytes| bytes == b"Secret Name"));

        let mut game = Scenario::room(password);
        let socket = game.network.bind(address("10.0.0.9:9"));
        let mut impostor = Enet::room_client(socket, lookup(), PeerId(100), &options).unwrap();
        let connection = wait_for(&mut game, &mut impostor, |event| match event {
            TransportEvent::Opened { connection, .. } => Some(connection),
            _ => None,
        });
        impostor.send(connection, Qos::RELIABLE, &shown);
        let farewell = wait_for(&mut game, &mut impostor, |event| match event {
            TransportEvent::Closed { farewell, .. } => Some(farewell),
            _ => None,
        });
        assert_eq!(farewell.reason, DisconnectReason::ProtocolViolation);
        assert!(game.server.events.is_empty());
    }
}

#[test]
fn a_room_knows_a_key_again_on_another_connection() {
    let mut game = Scenario::room("");
    game.admits = false;
    game.knock("");
    game.knock_from("10.0.0.3", "");
    game.run_until(|game| game.waiting.len() == 2);
    let key = |index: usize| game.waiting[index].application.as_ref().map(|it| it.key);
    assert!(key(0).is_some());
    assert_eq!(key(0), key(1));
}

//! A room's messages.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Command, Player, RoomInfo, Session};
use tandem_fuzz::play::{GUEST, Moment, room};

use crate::recording::{assert_written_as_recorded, replay};

/// The events, and the whole roster.
fn describe(session: &mut Session) -> Vec<String> {
    let mut lines: Vec<_> =
        std::iter::from_fn(|| session.poll_event()).map(|event| format!("{event:?}")).collect();
    while let Some(command) = session.poll_command() {
        lines.extend(matches!(command, Command::Close(_)).then(|| format!("{command:?}")));
    }
    let RoomInfo { name, max_players, dedicated, rejoin_ms, started, scene, .. } = session.room();
    lines.push(format!("room {:?}", (name, max_players, dedicated, rejoin_ms, started, scene)));
    for Player { id, uid, name, ready, loaded, connected, ping_ms, online_id, data, .. } in
        session.players()
    {
        lines.push(format!(
            "player {:?}",
            (id.0, uid, name, ready, loaded, connected, ping_ms, online_id, data)
        ));
    }
    lines
}

#[test]
fn a_room_is_read_and_written_as_recorded() {
    let (mut server, mut client) = (room::host(), room::guest(true));
    let mut known = [describe(&mut server), describe(&mut client)];
    let recorded = replay("session", room::play, |moment| {
        let (session, from, message, known) = match moment {
            Moment::Up(message) => (&mut server, GUEST, message, &mut known[0]),
            Moment::Down(message) => (&mut client, PeerId::SERVER, message, &mut known[1]),
            Moment::Step => unreachable!(),
        };
        session.handle_message(Duration::ZERO, from, message, |_| true).unwrap();
        let before = std::mem::replace(known, describe(session));
        known
            .iter()
            .filter(|line| !before.contains(line) || line.starts_with(char::is_uppercase))
            .cloned()
            .collect()
    });
    assert_written_as_recorded(&room::play(), &recorded);
}

//! Datagrams from anyone: ENet, a room's handshake and cipher, batches, control frames and detours.
//!
//! No answer in a handshake is larger than its request, and only the holder of the keys is heard.

use std::time::Duration;

use tandem_transport::Endpoint;

use super::{STEP, Target, WAIT, steps_of};
use crate::handshake::{self, COOKIE, GUESS, PROOF};
use crate::play::link::{self, Lone, Side, Tap};
use crate::script::{self, Step};

/// ENet reserves up to 64 MiB for the packets that a connection has begun.
pub const TARGET: Target = Target { run, seeds, megabytes: 72 };

/// The bits of the setup.
const IS_SERVER: u8 = 1;
const BATCHES: u8 = 2;
const ROOM: u8 = 4;
/// Without `ROOM`: a server has no admission, like a `TandemPeer` that is made by hand.
const PASSWORD: u8 = 8;
const SECURED: u8 = 16;
const ALLOW_STOCK: u8 = 32;
/// The side sends a transfer of its own.
const TRANSFERS: u8 = 64;

/// The actions. With `ELSEWHERE` the datagram comes from another port.
const RAW: u8 = 0;
const HANDSHAKE: u8 = 1;
const SEALED: u8 = 2;
const LOSE: u8 = 3;
const ELSEWHERE: u8 = 128;

fn password(setup: u8) -> &'static str {
    if setup & PASSWORD == 0 { "" } else { "secret" }
}

fn seeds() -> Vec<Vec<u8>> {
    let (datagrams, batches, mut seeds) = (link::play(None), link::play_batches(), Vec::new());
    let (outage, _) = link::play_outage();
    for side in [0, IS_SERVER] {
        let steps = |moments, action| steps_of(side == IS_SERVER, moments, action);
        seeds.push(script::write(side | BATCHES, steps(&batches, RAW)));
        seeds.push(script::write(side | BATCHES, steps(&outage, RAW)));
        for (setup, moments) in [(TRANSFERS, side == IS_SERVER), (0, side != IS_SERVER)]
            .map(|(setup, from_server)| (setup, link::play_transfer(from_server)))
        {
            seeds.push(script::write(side | setup, steps_of(side == IS_SERVER, &moments, RAW)));
        }
        for setup in [side, side | PASSWORD] {
            seeds.push(script::write(setup, steps(&datagrams, RAW)));
            let game = link::play(Some(&link::options(password(setup), false)));
            let heard = steps_of(side == IS_SERVER, &game, RAW);
            let messages = heard.iter().filter_map(|(_, datagram)| handshake::unframe(datagram));
            seeds.push(script::write(setup | ROOM, messages.map(|message| (HANDSHAKE, message))));
        }
        seeds.push(script::write(side | ROOM | SECURED, steps(&datagrams, SEALED)));
    }
    seeds.push(script::write(IS_SERVER | ROOM | ALLOW_STOCK, steps_of(true, &datagrams, RAW)));
    seeds
}

fn run(setup: u8, steps: &[Step]) -> usize {
    if setup & BATCHES == 0 {
        return run_datagrams(setup, steps);
    }
    let mut tap = Tap::new(setup & IS_SERVER != 0);
    for &(action, message) in steps {
        if action % 8 < STEP { tap.say(message) } else { tap.step() }
    }
    tap.side.events.len()
}

fn run_datagrams(setup: u8, steps: &[Step]) -> usize {
    let is_server = setup & IS_SERVER != 0;
    let room =
        (setup & ROOM != 0).then(|| link::options(password(setup), setup & ALLOW_STOCK != 0));
    let mut lone = Lone::new(is_server, room.as_ref(), |enet| match setup & (ROOM | PASSWORD) {
        PASSWORD if is_server => Side::new(true, Endpoint::server(enet)),
        0 | PASSWORD if !is_server => Side::new(false, Endpoint::client(enet)),
        _ => Side::of_room(is_server, enet),
    });
    lone.side.transfers = setup & TRANSFERS != 0;
    let mut keys =
        room.as_ref().filter(|_| setup & SECURED != 0).map(|room| lone.secure(&room.password).0);
    if !is_server && room.is_some() {
        // A client hears nobody before it has knocked.
        lone.side.poll();
    }
    let (port, mut cookie, mut answers, mut was_sealed) = (lone.from.port(), [0; 16], 0, false);
    for &(action, bytes) in steps {
        lone.from.set_port(port + u16::from(action & ELSEWHERE));
        match (action % 8, &mut keys) {
            (STEP, _) => lone.side.step(),
            (WAIT, _) => lone.side.now += Duration::from_secs(4),
            (HANDSHAKE, _) => answers += shake(&mut lone, bytes, &mut cookie),
            (SEALED, Some(keys)) => {
                was_sealed = true;
                lone.send(&keys.seal(&keys.sign(bytes)));
            }
            (LOSE, Some(keys)) => keys.sent += 100 * bytes.len() as u32,
            _ => _ = lone.send(bytes),
        }
    }
    if is_server
        && !was_sealed
        && room.is_some_and(|room| !room.allow_stock || !room.password.is_empty())
    {
        assert_eq!(lone.side.events, [], "a stranger was heard");
    }
    lone.side.events.len() + answers
}

/// Counts the answers. A gate's cookies differ in every run, so the last one goes into each request.
fn shake(lone: &mut Lone, message: &[u8], cookie: &mut [u8; 16]) -> usize {
    let (mut message, mut answers) = (message.to_vec(), 0);
    if let Some([GUESS | PROOF, stale @ ..]) = message.first_chunk_mut::<17>() {
        *stale = *cookie;
    }
    let request = handshake::frame(&message);
    for answer in lone.send(&request) {
        let Some(message) = handshake::unframe(&answer) else { continue };
        assert!(!lone.side.is_server || answer.len() <= request.len(), "{answer:?}");
        if let Some([COOKIE, fresh @ ..]) = message.first_chunk::<17>() {
            *cookie = *fresh;
        }
        answers += 1;
    }
    answers
}

#[cfg(test)]
mod tests {
    use tandem_transport::Event;

    use super::*;

    #[test]
    fn a_replayed_transfer_gets_through_quic_in_either_direction() {
        for is_server in [true, false] {
            let moments = link::play_transfer(!is_server);
            let mut lone = Lone::of_room(is_server, None);
            for heard in crate::play::heard_by(is_server, &moments) {
                match heard {
                    Some(datagram) => drop(lone.send(datagram)),
                    None => lone.side.step(),
                }
            }
            let is_transfer =
                |it: &Event| matches!(it, Event::Packet(it) if it.data == link::TRANSFER);
            assert!(lone.side.events.iter().any(is_transfer), "{is_server}");
        }
    }
}

//! Faults that fuzzing, or writing its targets, has brought to light, each as small as it will go.

use std::time::Duration;

use glam::{Affine3A, Vec3};
use tandem_core::PeerId;
use tandem_core::prediction::Motion;
use tandem_core::server::{self, Config};
use tandem_core::session::RoomInfo;
use tandem_core::state::{Coding, LaneField, Layout, Range, Source};
use tandem_core::wire::messages::{Report, Transient};
use tandem_core::wire::{Call, Callee, Topic};
use tandem_fuzz::play::GUEST;
use tandem_fuzz::play::heard_by;
use tandem_fuzz::play::link::{self, Lone};
use tandem_fuzz::play::room;
use tandem_fuzz::play::world::{CART, Host};
use tandem_transport::{Endpoint, Event};

/// The packets that a server makes of fragments, each a count, a number, an offset and a length.
fn reassembled(command: u8, total: u32, fragments: &[[u32; 4]]) -> Vec<Vec<u8>> {
    let mut server = Lone::new(true, None, |enet| link::Side::new(true, Endpoint::server(enet)));
    let game = link::play(None);
    let verify = server.send(&heard_by(true, &game).flatten().next().unwrap()[..52]).remove(0);
    let header = [0x80, 0, 0, 1];
    server.send(&[&header[..], &[1, 0xff, 0, 1, 0, 1], &verify[2..4]].concat());
    for (&[count, number, offset, length], serial) in fragments.iter().zip(1..) {
        let serial = if command == 0x88 { serial } else { 0 };
        let mut datagram = [&header[..], &[command, 0, 0, serial, 0, 1]].concat();
        datagram.extend((length as u16).to_be_bytes());
        datagram.extend([count, number, total, offset].map(u32::to_be_bytes).concat());
        datagram.extend(vec![7; length as usize]);
        server.send(&datagram);
    }
    let data = |event| if let Event::Packet(packet) = event { Some(packet.data) } else { None };
    server.side.events.into_iter().filter_map(data).collect()
}

#[test]
fn fragments_that_leave_a_gap_do_not_hand_over_old_memory() {
    const SIZE: u32 = 1364;
    for command in [0x88, 0x0c] {
        let packets = |fragments: &[_]| reassembled(command, 2000, fragments);
        let (first, last) = ([2, 0, 0, SIZE], [2, 1, SIZE, 2000 - SIZE]);
        assert_eq!(packets(&[first, last]), [[7; 2000]]);
        for gapped in [
            &[[1, 0, 0, SIZE]][..],
            &[[2, 0, 0, 1000], last],
            &[first, [2, 1, 1999, 1]],
            &[first, [2, 1, SIZE, 1]],
            &[first, [2, 1, 0, SIZE]],
        ] {
            assert_eq!(packets(gapped).len(), 0, "{gapped:?}");
        }
    }
}

#[test]
fn nobody_can_connect_to_a_client_and_so_become_its_server() {
    let game = link::play(None);
    let request = &heard_by(true, &game).flatten().next().unwrap()[..52];
    let mut server = Lone::of_room(true, None);
    assert_eq!(server.send(request).len(), 1, "a server answers it");

    let mut client = Lone::new(false, None, |enet| link::Side::new(false, Endpoint::client(enet)));
    client.side.poll();
    client.from.set_port(9);
    assert_eq!(client.send(request), Vec::<Vec<u8>>::new());

    // In a room its one slot is free once the server has hung up, and only that has the keys.
    let room = link::options("", false);
    let mut client = Lone::of_room(false, Some(&room));
    let (mut keys, _) = client.secure("");
    client.send(&keys.seal(&[0, 0, 4, 0xff, 0, 1, 0, 0, 0, 0]));
    assert_eq!(client.side.events.len(), 1);
    assert_eq!(client.send(&keys.seal(request)), Vec::<Vec<u8>>::new());
}

/// Whether a server takes each of the messages, and what its game then hears.
fn outcome(messages: &[Transient]) -> (Vec<bool>, Vec<server::Event>) {
    let mut host = Host::new(Config::default());
    let taken = messages.iter().map(|message| {
        host.server
            .handle_packet(GUEST, Topic::Transient, &postcard::to_stdvec(message).unwrap())
            .is_ok()
    });
    (taken.collect(), host.step())
}

#[test]
fn a_malformed_report_spoils_those_before_it() {
    let report =
        |state: &[u8]| Report { object: CART, grant: 0, serial: 1, tick: 0, state: state.into() };
    let (taken, events) = outcome(&[Transient::Reports(vec![report(&[1])])]);
    assert_eq!((taken, events.len()), (vec![true], 1));
    assert_eq!(
        outcome(&[Transient::Reports(vec![report(&[1]), report(&[])])]),
        (vec![false], vec![])
    );
}

#[test]
fn a_malformed_call_does_not_overtake_the_next() {
    let call = |callee, order| {
        let call = Call { object: None, callee, name: "f".into(), arguments: Vec::new(), peer: 1 };
        Transient::Call { call, order: Some(order), moment: None }
    };
    let (taken, events) = outcome(&[call(Callee::Event(0), 9), call(Callee::Named, 1)]);
    assert_eq!((taken, events.len()), (vec![false, true], 1));
}

#[test]
fn a_server_cannot_code_a_pose_as_infinite() {
    let is_valid = |source| {
        let coding = Coding::Range(Range { min: -1e300, max: 1e300, bits: 8 });
        let lane_fields = vec![LaneField { source, coding, lanes: 1, blended: true }];
        Layout { lane_fields, ..Layout::default() }.is_valid()
    };
    let sources = [Source::Property("a".into()), Source::Position, Source::Rotation, Source::Scale];
    assert_eq!(sources.map(is_valid), [true, false, false, false]);
}

#[test]
fn a_place_on_a_platform_stays_finite() {
    let ground = Some(Affine3A::from_rotation_y(0.8));
    let mut motion = Motion { position: Vec3::MAX, ground, ..Motion::default() };
    motion.rebase(Some(Affine3A::IDENTITY), 1.0);
    assert!(motion.position.is_finite());
}

#[test]
fn a_welcome_cannot_list_a_player_twice() {
    let (mut client, host) = (room::guest(false), room::host());
    let player = &host.players()[0];
    // The first kind of notice: a room, its players and no old peer.
    let welcome = (0u8, RoomInfo::default(), vec![player, player], None::<PeerId>);
    let welcome = postcard::to_stdvec(&welcome).unwrap();
    _ = client.handle_message(Duration::ZERO, PeerId::SERVER, &welcome, |_| true);
    assert_eq!(client.players(), std::slice::from_ref(player));
}

#[test]
fn a_malformed_batch_or_control_frame_is_counted_and_changes_nothing() {
    let mut tap = tandem_fuzz::play::link::Tap::new(false);
    let (too_short, no_such_frame, admitted) = ([9 << 3 | 4, 1], [6, 99], [6, 3]);
    for (batch, malformed, events) in [(too_short, 1, 0), (no_such_frame, 2, 0), (admitted, 2, 1)] {
        tap.say(&[[0, 2], batch].concat());
        assert_eq!((tap.side.endpoint.malformed(), tap.side.events.len()), (malformed, events));
    }
}

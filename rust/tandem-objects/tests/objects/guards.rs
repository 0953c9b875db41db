//! Packets that Tandem's own client would never send.

use tandem_core::session::DisconnectReason;
use tandem_objects::bus::Subject;
use tandem_objects::client::Client;
use tandem_objects::wire::{ToClient, ToServer, to_bytes};
use tandem_objects::{ObjectId, limits};

use crate::cluster::{Cluster, GATE, at, blob, watched_thing};

#[test]
fn each_broken_rule_ejects_with_its_reason_and_changes_nothing() {
    let mut cluster = Cluster::new(1);
    let (id, hidden, witness) =
        (cluster.create(0, 5), cluster.create(0, 6), cluster.join(1, &[5, 6]));
    cluster.create_gate(1);
    let update = |id, name, args: &[u8]| {
        to_bytes(&ToServer::Update { id, field: cluster.field(name).id, args })
    };
    let interest = |handle, count| {
        to_bytes(&ToServer::SetInterest {
            handle,
            serial: 0,
            parent: fastrand::u32(2..),
            zones: (0..count).collect(),
        })
    };
    let aim =
        |angle: f64, step: f64| [&angle.to_le_bytes()[..], &[8, 0], &step.to_le_bytes()].concat();
    let cases = [
        (vec![update(id, "setColor", &[10])], "setColor.color: 10 is out of range (0 to 9)"),
        (vec![update(id, "setColor", &[1])], "Only the object's owner"),
        (vec![update(id, "setHp", &[1])], "neither clsend nor ownsend"),
        (vec![update(id, "say", b"\x09\x00123456789")], "9 bytes is out of range (0 to 8)"),
        (vec![update(id, "say", b"\x02\x00a")], "ends too soon"),
        (vec![update(id, "say", b"\x01\x00ab")], "left over"),
        (vec![update(id, "say", b"\x01\x00\xff")], "not UTF-8"),
        (vec![update(id, "aim", &aim(f64::NAN, 0.0))], "aim.angle: NaN is not a finite number"),
        (vec![update(id, "aim", &aim(0.0, f64::INFINITY))], "aim.path[0]: inf is not a finite"),
        (vec![update(id, "knock", &[1])], "A Thing has no field knock"),
        (vec![update(hidden, "say", &[0, 0])], "cannot see"),
        (vec![update(GATE, "say", &[0, 0])], "A Gate has no field say"),
        (vec![to_bytes(&ToServer::Update { id, field: 999, args: &[] })], "no field 999"),
        (vec![to_bytes(&ToServer::FollowGlobal(id))], "not the id of a global"),
        (
            (1..=65).map(|id| to_bytes(&ToServer::FollowGlobal(ObjectId(id)))).collect(),
            "at most 64 global",
        ),
        (vec![interest(2, 1025)], "too much"),
        ((2..6).map(|handle| interest(handle, 1024)).collect(), "too much"),
        ((2..66).map(|handle| interest(handle, 1)).collect(), "too much"),
        ((0..20).map(|_| interest(2, 1024)).collect(), "too quickly"),
        (vec![vec![]], "malformed"),
    ];
    cluster.run(0.5);
    cluster.players[witness].events.clear();
    for (packets, reason) in cases {
        let cheat = cluster.join(0, &[5]);
        cluster.run(0.3);
        packets.iter().for_each(|packet| cluster.send_raw(cheat, packet));
        cluster.run(0.3);
        let farewell = cluster.players[cheat].ejection.as_ref().expect(reason);
        assert_eq!(farewell.reason, DisconnectReason::ProtocolViolation);
        assert!(farewell.detail.to_string().contains(reason), "{farewell:?} lacks {reason}");
    }
    assert!(cluster.players[witness].events.is_empty());
    assert!(cluster.heard_by_ais().is_empty());
}

#[test]
fn a_packet_that_crossed_an_objects_leaving_is_forgiven_for_a_while() {
    let (mut cluster, id, player) = watched_thing();
    cluster.ais[0].set_location(id, at(6)).unwrap();
    let late = to_bytes(&ToServer::Update { id, field: cluster.field("say").id, args: &[0, 0] });
    for (wait, ejected) in [(1.0, false), (limits::GRACE.as_secs_f64() + 1.0, true)] {
        cluster.run(wait);
        assert!(cluster.ai_events.is_empty());
        cluster.send_raw(player, &late);
        cluster.step();
        assert_eq!(cluster.players[player].ejection.is_some(), ejected);
    }
}

#[test]
fn a_client_cannot_grow_an_object_past_its_bound() {
    let (mut cluster, id, player) = watched_thing();
    let args = blob(200_000);
    for name in ["setA", "setB", "setB", "setC"] {
        assert_eq!(cluster.players[player].ejection, None);
        cluster.send_raw(
            player,
            &to_bytes(&ToServer::Update { id, field: cluster.field(name).id, args: &args }),
        );
        cluster.run(0.3);
    }
    assert!(
        cluster.players[player]
            .ejection
            .as_ref()
            .unwrap()
            .detail
            .to_string()
            .contains("setC is too large")
    );
    assert_eq!(cluster.ais[0].object(id).unwrap().fields.get(cluster.field("setC").id), None);
}

#[test]
fn opening_and_closing_a_zone_does_not_have_the_ais_send_it_each_time() {
    let mut cluster = Cluster::new(1);
    (0..1000).for_each(|_| _ = cluster.create(0, 5));
    let (player, mut tap, mut frames) = (cluster.join(0, &[5]), cluster.hub.join(), Vec::new());
    cluster.run(0.3);
    tap.subscribe(Subject::Process(cluster.players[player].id.server()));
    for step in 0..60 {
        cluster.players[player].client.set_interest(1, 1, vec![4 + step % 2]).unwrap();
        cluster.step();
    }
    tap.poll(&mut frames);
    assert!(frames.iter().map(|frame| frame.len()).sum::<usize>() < 1000);
    assert_eq!(cluster.players[player].client.objects().count(), 1000);
}

#[test]
fn a_change_of_interest_costs_what_it_sends() {
    let mut cluster = Cluster::new(1);
    (0..10_000).for_each(|_| _ = cluster.create(0, 5));
    let player = cluster.join(0, &[5]);
    cluster.run(0.3);
    for step in 0..400 {
        let zones = vec![4 + step % 2];
        let change = ToServer::SetInterest { handle: 1, serial: 1, parent: 1, zones };
        cluster.send_raw(player, &to_bytes(&change));
        cluster.servers[0].flush(|_, _| {});
    }
    assert!(cluster.servers[0].take_ejections()[0].1.detail.to_string().contains("too quickly"));
}

fn damaged(mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..fastrand::usize(1..4) {
        let at = fastrand::usize(..bytes.len().max(1));
        match fastrand::u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, fastrand::u8(..)),
            _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << fastrand::u8(..8)),
        }
    }
    bytes
}

#[test]
fn damaged_packets_leave_a_server_serving() {
    let mut cluster = Cluster::new(1);
    let (id, witness) = (cluster.create(0, 5), cluster.join(0, &[5]));
    let samples = [
        to_bytes(&ToServer::Update { id, field: cluster.field("say").id, args: b"\x02\x00hi" }),
        to_bytes(&ToServer::SetInterest { handle: 1, serial: 1, parent: 1, zones: vec![4, 5, 6] }),
        to_bytes(&ToServer::FollowGlobal(GATE)),
    ];
    for _ in 0..300 {
        let players: Vec<usize> = (0..20).map(|_| cluster.join(0, &[5])).collect();
        cluster.step();
        players.iter().for_each(|&player| {
            cluster.send_raw(player, &damaged(fastrand::choice(&samples).unwrap().clone()))
        });
        cluster.step();
        cluster.players.drain(1..).for_each(|player| cluster.servers[0].remove_client(player.id));
    }
    assert!(cluster.heard_by(witness).len() > 10 && cluster.sees(witness, id));
}

#[test]
fn damaged_frames_leave_a_server_serving() {
    let mut cluster = Cluster::new(1);
    let mut tap = cluster.hub.join();
    tap.subscribe(Subject::Zone(at(5)));
    let player = cluster.join(0, &[5]);
    for _ in 0..3000 {
        let id = cluster.create(0, 5);
        cluster.set(id, "setHp", &[1]);
        cluster.ais[0].delete(id, false).unwrap();
        cluster.ais[0].flush();
        let mut frames = Vec::new();
        tap.poll(&mut frames);
        frames
            .into_iter()
            .for_each(|frame| tap.publish(Subject::Zone(at(5)), damaged(frame.to_vec())));
        cluster.servers[0].poll(cluster.now);
        cluster.servers[0].flush(|_, _| {});
    }
    cluster.servers[0].remove_client(cluster.players[player].id);
    let (id, player) = (cluster.create(0, 5), cluster.join(0, &[5]));
    cluster.run(5.0);
    assert_eq!(
        cluster.players[player].client.objects().map(|(id, _)| id).collect::<Vec<_>>(),
        [id]
    );
}

#[test]
fn a_client_refuses_or_survives_damaged_packets() {
    let cluster = Cluster::new(1);
    let (id, field) = (ObjectId(1 << 31), cluster.field("setHp").id);
    let enter =
        ToClient::Enter { id, class: 0, location: at(5), owned: true, fields: vec![(field, &[7])] };
    let packet = to_bytes(&(
        enter,
        ToClient::Update { id, field, args: &[8] },
        ToClient::Pong { ping: 1, time: 2 },
    ));
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut client = Client::new(cluster.schema.clone());
        client.handle_packet(cluster.now, damaged(packet.clone()));
        if std::iter::from_fn(|| client.next_event().transpose()).any(|event| event.is_err()) {
            refused += 1;
        }
        assert!(
            client
                .objects()
                .flat_map(|(_, object)| object.fields.get(field))
                .all(|hp| hp[0] <= 100)
        );
    }
    assert!(refused > 5000);
}

//! What is sent while the bus is away arrives when it is back: once, and in order.

use tandem_core::session::DisconnectReason;
use tandem_objects::wire::LOST_TOUCH;
use tandem_objects::{ObjectId, limits};

use crate::cluster::{Cluster, GATE, Player, at, blob, world};
use crate::database::Scratch;

fn send_count(cluster: &mut Cluster, id: ObjectId, number: u16) {
    cluster.send(0, id, "count", &number.to_le_bytes());
}

#[test]
fn a_clients_updates_outlast_a_long_outage() {
    let (mut cluster, id) = world(1);
    for number in 0..200 {
        cluster.plug_all(!(20..180).contains(&number));
        send_count(&mut cluster, id, number);
        cluster.run(1.0);
    }
    let sent: Vec<_> = (0..200).map(u16::to_le_bytes).collect();
    assert_eq!(cluster.heard_by_ais(), sent);
    assert_eq!(cluster.heard_by(1), sent);
    assert!(cluster.players.iter().all(|player| player.ejection.is_none()));
}

#[test]
fn nothing_is_lost_or_repeated_while_connections_come_and_go() {
    for seed in 0..150 {
        let (mut cluster, id) = world(seed);
        for number in 0..300 {
            // Often enough in for nobody to be taken for dead.
            if number % 30 < 4 {
                cluster.plug_all(true);
            } else if fastrand::u8(..3) == 0 {
                cluster.plugs[fastrand::usize(..4)].set(fastrand::u8(..3) > 0);
            }
            send_count(&mut cluster, id, number);
            cluster.step();
        }
        cluster.plug_all(true);
        cluster.run(3.0);
        let sent: Vec<_> = (0..300).map(u16::to_le_bytes).collect();
        assert_eq!(cluster.heard_by_ais(), sent, "seed {seed}");
        assert_eq!(cluster.heard_by(1), sent, "seed {seed}");
    }
}

#[test]
fn one_ais_requests_reach_another_that_was_cut_off() {
    let (mut cluster, _) = world(1);
    let knock = cluster.field("knock");
    cluster.create_gate(1);
    cluster.run(2.0 * limits::STALL.as_secs_f64());
    cluster.plugs[3].set(false);
    cluster.ais[0].send_to_object(GATE, &knock, &[1]);
    cluster.run(10.0);
    cluster.plugs[3].set(true);
    cluster.run(0.5);
    assert_eq!(cluster.heard_by_ais(), [[1]]);
}

#[test]
fn a_request_is_not_repeated_to_an_objects_next_holder() {
    let (mut cluster, _) = world(1);
    cluster.create_gate(0);
    cluster.plugs[3].set(false);
    cluster.send(0, GATE, "knock", &[1]);
    cluster.run(0.5);
    cluster.ais[0].delete(GATE, false).unwrap();
    cluster.create_gate(1);
    cluster.run(0.2);
    cluster.send(0, GATE, "knock", &[2]);
    cluster.run(0.5);
    cluster.plugs[3].set(true);
    cluster.run(0.5);
    assert_eq!(cluster.heard_by_ais(), [[1], [2]]);
}

#[test]
fn an_ai_whose_object_was_loaded_elsewhere_meanwhile_leaves_its_requests_alone() {
    let scratch = Scratch::new();
    let mut cluster = Cluster::with_database(1, Some(&scratch.0));
    let (thing, count) =
        (cluster.schema.dclass_named("Thing").unwrap().clone(), cluster.field("count"));
    let id = cluster.ais[0].create(&thing, at(5), &[], true).unwrap();
    cluster.step();
    cluster.plugs[2].set(false);
    cluster.run(4.0);
    cluster.ais[1].load(id, at(5)).unwrap();
    cluster.plugs[2].set(true);
    cluster.run(0.5);
    cluster.ais.iter_mut().for_each(|ai| ai.send_to_object(id, &count, &[1, 0]));
    cluster.run(0.2);
    assert!(cluster.ais[0].take_warnings().iter().any(|text| text.contains("gets no requests")));
    assert_eq!(cluster.heard_by_ais().len(), 2);
    let mark = cluster.field("setMark");
    cluster.ais[0].send_to_object(id, &mark, &[3]);
    cluster.run(0.2);
    let marks = cluster.ais.iter().map(|ai| ai.object(id).unwrap().fields.get(mark.id));
    assert!(marks.eq([None, Some(&[3][..])]));
}

#[test]
fn a_client_that_was_given_up_is_not_heard_afterwards() {
    let (mut cluster, id) = world(1);
    send_count(&mut cluster, id, 1);
    cluster.run(0.2);
    cluster.plugs[0].set(false);
    send_count(&mut cluster, id, 2);
    cluster.run(5.0);
    cluster.plugs[0].set(true);
    cluster.run(1.5);
    assert_eq!(cluster.heard_by_ais(), [[1, 0]]);
    assert!(cluster.players[0].ejection.is_some());
}

fn has_warned(warnings: Vec<String>) -> bool {
    warnings.iter().any(|warning| warning.contains("are lost"))
}

fn lost_touch(cluster: &Cluster) -> Vec<bool> {
    let has_lost_touch = |player: &Player| {
        player.ejection.as_ref().is_some_and(|farewell| {
            farewell.reason == DisconnectReason::Timeout
                && farewell.detail.to_string() == LOST_TOUCH
        })
    };
    cluster.players.iter().map(has_lost_touch).collect()
}

#[test]
fn an_outage_that_outgrows_what_is_kept_is_reported_and_repaired() {
    let shout = blob(65_532);
    let fits = limits::REPLAY_BYTES / shout.len();
    for (count, is_lost) in [(fits - 2, false), (fits + 1, true)] {
        let (mut cluster, id) = world(1);
        cluster.create(1, 6);
        cluster.join(0, &[6]);
        cluster.run(0.3);
        cluster.plug_all(false);
        cluster.set(id, "setHp", &[7]);
        (0..count).for_each(|_| cluster.set(id, "shout", &shout));
        cluster.run(1.0);
        cluster.plug_all(true);
        cluster.run(4.0);
        assert_eq!(has_warned(cluster.servers[0].take_warnings()), is_lost);
        assert_eq!(has_warned(cluster.ais[0].take_warnings()), is_lost);
        assert_eq!(lost_touch(&cluster), [is_lost, is_lost, false]);
        assert_eq!(cluster.heard_by(0).len(), if is_lost { 0 } else { 1 + count });
        let again = cluster.join(0, &[5]);
        cluster.run(0.3);
        let fields = &cluster.players[again].client.object(id).unwrap().fields;
        assert_eq!(fields.get(cluster.field("setHp").id), Some(&[7][..]));
    }
}

#[test]
fn a_client_whose_update_an_ai_can_no_longer_get_is_told_and_no_other() {
    for (seconds, is_lost) in [(50.0, false), (70.0, true)] {
        let (mut cluster, id) = world(1);
        let other = cluster.create(1, 5);
        cluster.send(1, id, "count", &[1, 0]);
        cluster.run(0.3);
        cluster.plugs[2].set(false);
        send_count(&mut cluster, id, 2);
        cluster.send(1, other, "count", &[3, 0]);
        cluster.run(seconds);
        cluster.plugs[2].set(true);
        cluster.run(2.0);
        assert_eq!(cluster.heard_by_ais().contains(&&[2, 0][..]), !is_lost);
        assert_eq!(has_warned(cluster.ais[0].take_warnings()), is_lost);
        assert_eq!(lost_touch(&cluster), [is_lost, false]);
    }
}

#[test]
fn what_an_ai_sent_while_it_was_cut_off_for_minutes_still_arrives() {
    let (mut cluster, _) = world(1);
    let knock = cluster.field("knock");
    cluster.create_gate(1);
    cluster.run(0.3);
    cluster.plugs[2].set(false);
    cluster.ais[0].send_to_object(GATE, &knock, &[1]);
    cluster.run(3.0 * limits::STALL.as_secs_f64());
    cluster.plugs[2].set(true);
    cluster.run(2.0);
    assert_eq!(cluster.heard_by_ais(), [[1]]);
    assert_eq!(lost_touch(&cluster), [false, false]);
}

#[test]
fn a_repository_that_dies_during_an_outage_is_not_missed_silently() {
    let (mut cluster, _) = world(1);
    cluster.plug_all(false);
    cluster.run(1.0);
    cluster.ais.pop();
    cluster.plug_all(true);
    cluster.run(4.0);
    assert!(has_warned(cluster.ais[0].take_warnings()));
}

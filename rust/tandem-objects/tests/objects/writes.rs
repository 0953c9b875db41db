//! However the writes to a stored field cross or are dropped, everyone ends with the AI's value.

use tandem_objects::ObjectId;

use crate::cluster::{Cluster, GATE, at, world};

/// The first AI's, and then each player's.
fn values(cluster: &Cluster, id: ObjectId, name: &str) -> Vec<Option<u8>> {
    let seen = cluster.players.iter().map(|player| &player.client.object(id).unwrap().fields);
    let all = [&cluster.ais[0].object(id).unwrap().fields].into_iter().chain(seen);
    all.map(|fields| fields.get(cluster.field(name).id).map(|args| args[0])).collect()
}

#[test]
fn the_later_of_two_writers_hears_the_other_and_then_its_own_value() {
    for name in ["setX", "setMark", "setNote"] {
        let (mut cluster, id) = world(1);
        cluster.send(0, id, name, &[1]);
        cluster.send(1, id, name, &[2]);
        cluster.run(0.15);
        assert_eq!(values(&cluster, id, name), [Some(2); 3]);
        assert_eq!([cluster.heard_by(0), cluster.heard_by(1)], [vec![[2]], vec![[1], [2]]]);
    }
}

#[test]
fn a_clrecv_field_is_not_pushed_if_only_the_ai_writes_it_or_chooses_who_gets_it() {
    let (mut cluster, id) = world(1);
    cluster.set(id, "setBadge", &[1]);
    cluster.send(0, id, "setLetter", &[2]);
    cluster.run(1.5);
    assert_eq!(values(&cluster, id, "setBadge"), [Some(1), Some(0), Some(0)]);
    assert_eq!(values(&cluster, id, "setLetter"), [Some(2), Some(2), None]);
    assert!(cluster.players.iter().all(|player| player.events.is_empty()));
}

#[test]
fn a_lone_writer_hears_nothing_and_never_goes_back() {
    let (mut cluster, id) = world(1);
    for value in 1..=100 {
        cluster.send(0, id, "setXY", &[value, value]);
        cluster.step();
        assert_eq!(values(&cluster, id, "setY")[1], Some(value));
    }
    cluster.run(3.0);
    assert_eq!((cluster.heard_by(0).len(), cluster.heard_by(1).len()), (0, 100));
}

#[test]
fn an_owners_private_field_converges_with_the_ais_write() {
    let (mut cluster, id) = world(1);
    cluster.ais[0].set_owner(id, Some(cluster.players[0].id)).unwrap();
    cluster.run(0.15);
    cluster.send(0, id, "setDiary", &[1]);
    cluster.set(id, "setDiary", &[2]);
    cluster.run(0.15);
    assert_eq!(values(&cluster, id, "setDiary"), [Some(1), Some(1), None]);
}

#[test]
fn a_write_that_crossed_the_loss_of_ownership_is_taken_back() {
    for before in [None, Some(3)] {
        let (mut cluster, id) = world(1);
        cluster.ais[0].set_owner(id, Some(cluster.players[0].id)).unwrap();
        if let Some(color) = before {
            cluster.set(id, "setColor", &[color]);
        }
        cluster.run(0.15);
        cluster.ais[0].set_owner(id, None).unwrap();
        cluster.send(0, id, "setColor", &[9]);
        cluster.run(1.3);
        assert_eq!(values(&cluster, id, "setColor"), [before; 3]);
        assert_eq!(cluster.heard_by(0).last().map(|args| args[0]), before);
    }
}

#[test]
fn writes_to_a_global_object_converge_from_the_moment_it_is_asked_for() {
    let (mut cluster, _) = world(1);

    cluster.create_gate(0);
    for player in 0..2 {
        cluster.follow_gate(player);
        cluster.send(player, GATE, "setSign", &[player as u8]);
    }
    cluster.run(1.3);
    assert_eq!(values(&cluster, GATE, "setSign"), [Some(1); 3]);
}

#[test]
fn any_mix_of_writes_moves_handovers_and_loss_ends_in_one_value() {
    for seed in 0..200 {
        let (mut cluster, id) = world(seed);
        cluster.join(0, &[5]);
        cluster.lose_everywhere([0.0, 0.1, 0.4][seed as usize % 3]);
        for _ in 0..fastrand::usize(1..200) {
            let (player, value) = (fastrand::usize(..3), fastrand::u8(..10));
            let client = cluster.players[player].id;
            let owns = cluster.players[player].client.object(id).map(|object| object.owned);
            let name = fastrand::choice(["setX", "setNote", "setTitle"]).unwrap();
            match (fastrand::u8(..14), owns) {
                (0 | 9, _) => cluster.set(id, name, &[value]),
                (1, _) => cluster.ais[0].set_owner(id, Some(client)).unwrap(),
                (2, _) => cluster.ais[0].set_location(id, at(5 + u32::from(value == 0))).unwrap(),
                (3, Some(_)) => cluster.send(player, id, "setX", &[value]),
                (4, Some(_)) => cluster.send(player, id, "setY", &[value]),
                (5, Some(_)) => cluster.send(player, id, "setXY", &[value, 9 - value]),
                (6, Some(true)) => cluster.send(player, id, "setColor", &[value]),
                (7, Some(_)) => cluster.send(player, id, "setNote", &[value]),
                (8, Some(true)) => cluster.send(player, id, "setTitle", &[value]),
                _ => cluster.step(),
            }
        }
        cluster.ais[0].set_location(id, at(5)).unwrap();
        cluster.lose_everywhere(0.0);
        cluster.run(4.5);
        for name in ["setX", "setY", "setColor", "setNote", "setTitle"] {
            let values = values(&cluster, id, name);
            assert_eq!(values, [values[0]; 4], "{name}, seed {seed}");
        }
    }
}

//! Whatever happens and whatever the bus loses, each client ends up with just what it should see.

use std::collections::BTreeMap;
use std::time::Duration;

use tandem_core::session::DisconnectReason;
use tandem_objects::bus::Subject;
use tandem_objects::wire::{self, Note, Presence, Role};
use tandem_objects::{ObjectId, ProcessId, ai, client};

use crate::cluster::{Cluster, GATE, at, watched_thing};

struct Game {
    cluster: Cluster,
    /// Each with its AI.
    objects: Vec<(usize, ObjectId)>,
    zones: Vec<Vec<u32>>,
}

impl Game {
    fn new(seed: u64) -> Self {
        let mut cluster = Cluster::new(seed);
        let zones = (0..6).map(|index| cluster.join(index % 2, &[0])).map(|_| vec![0]).collect();
        Self { cluster, objects: Vec::new(), zones }
    }

    fn act(&mut self) {
        let Self { cluster, objects, zones } = self;
        let (zone, player) = (fastrand::u32(0..8), fastrand::usize(..zones.len()));
        if objects.len() < 20 {
            let ai = fastrand::usize(..2);
            return objects.push((ai, cluster.create(ai, zone)));
        }
        let index = fastrand::usize(..objects.len());
        let (ai, id) = objects[index];
        let field = cluster.field(fastrand::choice(["setHp", "setGold"]).unwrap());
        let (say, owner) =
            (cluster.field("say"), fastrand::bool().then_some(cluster.players[player].id));
        match fastrand::u8(..12) {
            0 => cluster.ais[ai].delete(objects.swap_remove(index).1, false).unwrap(),
            1..=3 => cluster.ais[ai].set_location(id, at(zone)).unwrap(),
            4 => cluster.ais[ai].set_owner(id, owner).unwrap(),
            5 => {
                zones[player] = (0..fastrand::u32(0..4)).map(|_| fastrand::u32(0..8)).collect();
                cluster.players[player].client.set_interest(1, 1, zones[player].clone()).unwrap();
            }
            6 if cluster.sees(player, id) => {
                cluster.players[player].client.send_update(id, &say, &[0, 0]).unwrap()
            }
            _ => cluster.ais[ai].set_field(id, &field, &[fastrand::u8(..=100)]).unwrap(),
        }
    }

    fn play(&mut self, steps: usize) {
        for _ in 0..steps {
            (0..fastrand::usize(..12)).for_each(|_| self.act());
            self.cluster.step();
        }
    }

    #[track_caller]
    fn assert_converged(&self, seed: u64) {
        let (hp, gold) = (self.cluster.field("setHp").id, self.cluster.field("setGold").id);
        for (player, zones) in self.cluster.players.iter().zip(&self.zones) {
            let truth = self.objects.iter().filter_map(|&(ai, id)| {
                let object = self.cluster.ais[ai].object(id)?;
                let (location, owned) = (object.home.location(), object.owner == Some(player.id));
                let fields =
                    (object.fields.get(hp), if owned { object.fields.get(gold) } else { None });
                (owned || zones.contains(&location.zone)).then_some((id, (location, owned, fields)))
            });
            let seen = player.client.objects().map(|(id, object)| {
                (
                    id,
                    (
                        object.location,
                        object.owned,
                        (object.fields.get(hp), object.fields.get(gold)),
                    ),
                )
            });
            assert_eq!(seen.collect::<BTreeMap<_, _>>(), truth.collect(), "seed {seed}");
            assert_eq!(player.ejection, None, "seed {seed}");
        }
    }
}

#[test]
fn without_loss_clients_are_right_at_once() {
    for seed in 0..40 {
        let mut game = Game::new(seed);
        for _ in 0..20 {
            game.play(10);
            game.cluster.run(0.15);
            game.assert_converged(seed);
        }
    }
}

#[test]
fn after_heavy_loss_no_object_is_stale_missing_or_a_ghost() {
    for seed in 0..150 {
        let mut game = Game::new(seed);
        game.cluster.lose_everywhere([0.03, 0.3, 0.6][seed as usize % 3]);
        game.play(150);
        game.cluster.lose_everywhere(0.0);
        game.cluster.run(4.5);
        game.assert_converged(seed);
    }
}

#[test]
fn a_gap_is_repaired_without_waiting_for_an_audit() {
    let mut cluster = Cluster::new(1);
    let (id, player) = (cluster.create(0, 5), cluster.join(0, &[5]));
    let (hp, say) = (cluster.field("setHp"), cluster.field("say"));
    for value in 1..=10 {
        cluster.losses[2].set(1.0);
        cluster.ais[0].set_field(id, &hp, &[value]).unwrap();
        cluster.step();
        cluster.losses[2].set(0.0);
        cluster.ais[0].set_field(id, &say, &[0, 0]).unwrap();
        cluster.run(0.15);
        assert_eq!(
            cluster.players[player].client.object(id).unwrap().fields.get(hp.id),
            Some(&[value][..])
        );
    }
}

#[test]
fn an_interest_is_not_complete_while_part_of_the_answer_is_lost() {
    for seed in 0..12 {
        let mut cluster = Cluster::new(seed);
        let class = cluster.schema.dclass_named("Thing").unwrap().clone();
        let count = 6000;
        (0..count).for_each(|_| _ = cluster.ais[0].create(&class, at(5), &[], false));
        cluster.step();
        cluster.losses[2].set(0.3);
        let player = cluster.join(0, &[5]);
        let is_complete =
            |event: &client::Event| matches!(event, client::Event::InterestCompleted(_));
        for _ in 0..2000 {
            cluster.step();
            if cluster.players[player].events.iter().any(is_complete) {
                break;
            }
        }
        assert_eq!(
            cluster.players[player].events.iter().position(is_complete),
            Some(count + 1),
            "seed {seed}"
        );
    }
}

#[test]
fn a_silent_ais_objects_leave_within_five_seconds_and_return_with_it() {
    let mut cluster = Cluster::new(1);
    let (lost, kept, player) = (cluster.create(0, 5), cluster.create(1, 5), cluster.join(0, &[5]));
    cluster.run(1.0);
    cluster.losses[2].set(1.0);
    cluster.run(2.5);
    assert!(cluster.sees(player, lost));
    cluster.run(1.0);
    assert!(!cluster.sees(player, lost) && cluster.sees(player, kept));
    cluster.losses[2].set(0.0);
    cluster.run(0.2);
    assert!(cluster.sees(player, lost));
}

#[test]
fn a_client_that_was_given_up_with_its_server_does_not_play_on() {
    let mut cluster = Cluster::new(1);
    let (id, player) = (cluster.create(0, 5), cluster.join(0, &[]));
    let client = cluster.players[player].id;
    cluster.ais[0].set_owner(id, Some(client)).unwrap();
    cluster.losses[0].set(1.0);
    cluster.run(4.0);
    assert!(matches!(cluster.ai_events[..], [ai::Event::ClientLeft(left)] if left == client));
    cluster.losses[0].set(0.0);
    cluster.run(0.2);
    let farewell = cluster.players[player].ejection.as_ref().unwrap();
    assert!(
        farewell.reason == DisconnectReason::Timeout
            && farewell.detail.to_string().contains("join again")
    );
}

#[test]
fn a_pause_of_its_own_does_not_make_a_process_take_the_others_for_dead() {
    let mut cluster = Cluster::new(1);
    let (id, player) = (cluster.create(0, 5), cluster.join(0, &[5]));
    cluster.ais[0].set_owner(id, Some(cluster.players[player].id)).unwrap();
    cluster.run(0.5);
    cluster.players[player].events.clear();
    // The machine stands still, and then each process runs before it has heard the others.
    cluster.lose_everywhere(1.0);
    cluster.run(0.1);
    cluster.now += Duration::from_secs(20);
    cluster.run(0.1);
    cluster.lose_everywhere(0.0);
    cluster.run(2.0);
    assert!(cluster.ai_events.is_empty() && cluster.players[player].events.is_empty());
    assert_eq!(cluster.players[player].ejection, None);
}

#[test]
fn an_order_that_the_bus_lost_is_given_again() {
    let mut cluster = Cluster::new(1);
    cluster.servers[0].require_authentication = true;
    let (id, [guest, banned]) = (cluster.create(0, 5), [(); 2].map(|()| cluster.join(0, &[])));
    cluster.losses[2].set(1.0);
    cluster.ais[0].authenticate(cluster.players[guest].id);
    cluster.ais[0].eject(cluster.players[banned].id, "Banned.");
    cluster.step();
    cluster.losses[2].set(0.0);
    cluster.run(1.2);
    cluster.players[guest].client.add_interest(1, vec![5]).unwrap();
    cluster.run(3.0);
    assert!(cluster.sees(guest, id));
    assert_eq!(cluster.players[banned].ejection.as_ref().unwrap().detail.to_string(), "Banned.");
    assert_eq!(cluster.ai_events.len(), 2, "each AI hears once that a client has left");
}

#[test]
fn an_owner_that_gets_its_object_by_a_repair_has_been_let_in() {
    for outage in 0..40 {
        let mut cluster = Cluster::new(1);
        cluster.servers[0].require_authentication = true;
        let (id, player) = (cluster.create(0, 5), cluster.join(0, &[]));
        cluster.losses[2].set(1.0);
        cluster.ais[0].authenticate(cluster.players[player].id);
        cluster.ais[0].set_owner(id, Some(cluster.players[player].id)).unwrap();
        (0..=outage).for_each(|_| cluster.step());
        cluster.losses[2].set(0.0);
        (0..100).find(|_| (cluster.step(), cluster.sees(player, id)).1).unwrap();
        cluster.players[player].client.add_interest(1, vec![5]).unwrap();
        cluster.step();
        assert_eq!(cluster.players[player].ejection, None);
    }
}

#[test]
fn a_server_mirrors_only_what_its_clients_watch() {
    let mut cluster = Cluster::new(1);
    (0..100).for_each(|zone| _ = cluster.create(0, zone));
    let player = cluster.join(0, &[1, 2]);
    cluster.run(2.0);
    assert_eq!([0, 1].map(|at| cluster.servers[at].mirrored_count()), [2, 0]);
    cluster.servers[0].remove_client(cluster.players[player].id);
    cluster.run(2.1);
    assert_eq!(cluster.servers[0].mirrored_count(), 0);
}

#[test]
fn a_repository_with_another_schema_is_reported_once() {
    let mut cluster = Cluster::new(1);
    let mut other = (*cluster.schema).clone();
    other.parse("more.dc", b"dclass More {};").unwrap();
    let _stranger = ai::Ai::new(other.into(), cluster.hub.join(), None, cluster.now).unwrap();
    cluster.run(2.0);
    assert!(
        matches!(&cluster.servers[0].take_warnings()[..], [warning] if warning.contains("is ignored"))
    );
}

#[test]
fn a_run_of_updates_to_one_field_takes_three_bytes_each_beside_the_arguments() {
    let mut cluster = Cluster::new(1);
    let ids: Vec<ObjectId> = (0..50).map(|_| cluster.create(0, 5)).collect();
    let (player, hp) = (cluster.join(0, &[5]), cluster.field("setHp"));
    cluster.run(0.3);
    for (value, &id) in (1..).zip(ids.iter().rev()) {
        cluster.ais[0].set_field(id, &hp, &[value]).unwrap();
    }
    cluster.ais[0].flush();
    cluster.servers[0].poll(cluster.now);
    let client = &mut cluster.players[player].client;
    cluster.servers[0].flush(|_, packet| {
        assert_eq!(packet.len(), 9 + 49 * 4);
        client.handle_packet(cluster.now, packet.to_vec());
    });
    while client.next_event().unwrap().is_some() {}
    let values =
        ids.iter().rev().map(|&id| client.object(id).unwrap().fields.get(hp.id).unwrap()[0]);
    assert!(values.eq(1..=50));
}

#[test]
fn a_burst_goes_in_whole_messages_in_packets_that_fit_a_datagram() {
    let (mut cluster, id, player) = watched_thing();
    let hp = cluster.field("setHp");
    (0..600).for_each(|_| cluster.ais[0].set_field(id, &hp, &[1]).unwrap());
    cluster.ais[0].flush();
    cluster.servers[0].poll(cluster.now);
    let (client, mut sizes) = (&mut cluster.players[player].client, Vec::new());
    cluster.servers[0].flush(|_, packet| {
        sizes.push(packet.len());
        client.handle_packet(cluster.now, packet.to_vec());
    });
    assert_eq!(sizes, [1173, 1176, 56]);
    assert_eq!(std::iter::from_fn(|| client.next_event().unwrap()).count(), 600);
}

#[test]
fn of_two_global_objects_with_one_id_only_the_one_in_sight_gets_requests() {
    for is_deleted in [true, false] {
        let (mut cluster, id) = (Cluster::new(1), GATE);
        let (player, sign) = (cluster.join(0, &[]), cluster.field("setSign"));
        cluster.follow_gate(player);
        for ai in 0..2 {
            cluster.create_gate(ai);
            cluster.run(0.2);
        }
        assert!(cluster.ais[0].take_warnings()[0].contains("has object 7 too"));
        let mut holders = Vec::new();
        for value in [1, 2] {
            cluster.send(player, id, "setSign", &[value]);
            cluster.run(0.2);
            let has_it = |ai: &ai::Ai| {
                ai.object(id).is_some_and(|object| object.fields.get(sign.id) == Some(&[value]))
            };
            holders.push(cluster.ais.iter().position(has_it));
            if is_deleted {
                let _ = cluster.ais[1].delete(id, false);
            } else {
                cluster.plugs[3].set(false);
            }
            cluster.run(5.0);
        }
        assert_eq!((holders, cluster.ai_events.len()), (vec![Some(1), Some(0)], 2));
    }
}

#[test]
fn this_version_and_the_last_can_each_name_the_other_on_the_bus() {
    type Released = (u8, ProcessId, u64, u32, Role);
    let mut cluster = Cluster::new(1);
    let (mut old, mut frames) = (cluster.hub.join(), Vec::new());
    let header: Released = (2, ProcessId(9), 0, cluster.schema.hash(), Role::Ai);
    old.subscribe(Subject::Everyone);
    old.publish(Subject::Everyone, wire::to_bytes(&(header, Note::Alive(Presence::default()))));
    cluster.step();
    let warnings = cluster.servers[0].take_warnings();
    assert!(warnings[0].contains("versions of Tandem differ. It has protocol 2,"), "{warnings:?}");
    old.poll(&mut frames);
    assert_eq!(wire::read::<Released>(&mut &frames[0][..]).unwrap().0, wire::VERSION);
}

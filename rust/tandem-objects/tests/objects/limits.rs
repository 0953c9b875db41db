//! The limits of docs/limits.md that a script cannot reach, or not in good time.

use tandem_objects::ai::AiError;
use tandem_objects::bus::{Complaint, Hub, Subject};
use tandem_objects::limits;
use tandem_objects::wire::{ToClient, ToServer, to_bytes};

use crate::cluster::{Cluster, at, blob, watched_thing, world};

#[test]
fn zones_may_change_in_a_burst_and_then_at_a_rate() {
    let mut cluster = Cluster::new(1);
    let player = cluster.join(0, &[]);
    cluster.step();
    let mut parent = 1;
    let mut survives_moves = |cluster: &mut Cluster, moves| {
        for _ in 0..moves {
            parent += 1;
            let zones = (0..512).collect();
            let message = ToServer::SetInterest { handle: 1, serial: 0, parent, zones };
            cluster.send_raw(player, &to_bytes(&message));
        }
        cluster.run(1.0);
        cluster.players[player].ejection.is_none()
    };
    // Each move closes 512 zones and opens as many.
    assert_eq!(
        [16, 4, 4, 7].map(|moves| survives_moves(&mut cluster, moves)),
        [true, true, true, false]
    );
}

#[test]
fn a_client_is_dropped_when_too_much_waits_for_it() {
    for (bytes, dropped) in
        [(limits::CLIENT_BACKLOG - 4096, false), (limits::CLIENT_BACKLOG + (1 << 20), true)]
    {
        let (mut cluster, id, player) = watched_thing();
        let (say, args) = (cluster.field("say"), b"\x08\x0012345678");
        let message_bytes = to_bytes(&ToClient::NextUpdate { step: 0, args }).len();
        for _ in 0..bytes / message_bytes {
            cluster.ais[0].set_field(id, &say, args).unwrap();
        }
        cluster.step();
        assert_eq!(cluster.players[player].ejection.is_some(), dropped);
    }
}

#[test]
fn the_bus_keeps_only_so_much_for_a_member_that_does_not_read() {
    let hub = Hub::default();
    let (mut sender, mut reader) = (hub.join(), hub.join());
    reader.subscribe(Subject::Zone(at(5)));
    (0..70).for_each(|_| sender.publish(Subject::Zone(at(5)), vec![0; 1 << 20]));
    let mut frames = Vec::new();
    reader.poll(&mut frames);
    assert_eq!(frames.len(), limits::BUS_QUEUE >> 20);
    assert!(matches!(reader.take_complaints()[..], [Complaint::Overloaded(_)]));
}

#[test]
fn an_ai_runs_out_of_ids() {
    let mut cluster = Cluster::new(1);
    (0..1 << 18).for_each(|_| _ = cluster.create(0, 5));
    let class = cluster.schema.dclass_named("Thing").unwrap();
    assert!(matches!(cluster.ais[0].create(class, at(5), &[], false), Err(AiError::NoIds)));
}

#[test]
fn a_client_is_refused_what_would_swamp_the_others() {
    let (mut cluster, id) = world(1);
    let (loud, listener, field) = (0, 1, cluster.field("shout"));
    let sent = [(); 3].map(|()| {
        let client = &mut cluster.players[loud].client;
        let sent =
            (0..100).filter(|_| client.send_update(id, &field, &blob(65_528)).is_ok()).count();
        cluster.run(2.0);
        sent
    });
    assert_eq!(sent, [32, 4, 4]);
    assert_eq!(cluster.players[listener].events.len(), 40);
    assert!(cluster.players.iter().all(|player| player.ejection.is_none()));
}

#[test]
fn a_client_that_floods_the_others_anyway_is_the_one_to_go() {
    let (mut cluster, id) = world(1);
    let (loud, listener, field) = (0, 1, cluster.field("shout").id);
    let packet = to_bytes(&ToServer::Update { id, field, args: &blob(65_528) });
    (0..300).for_each(|_| cluster.send_raw(loud, &packet));
    cluster.run(0.3);
    assert!(
        cluster.players[loud].ejection.as_ref().unwrap().detail.to_string().contains("too quickly")
    );
    assert_eq!(cluster.players[listener].ejection, None);
}

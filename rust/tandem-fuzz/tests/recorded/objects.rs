//! Distributed objects: the messages of clients and of the bus.

use std::time::Instant;

use tandem_core::session::Application;
use tandem_fuzz::play::cluster::{self, SCHEMA};
use tandem_fuzz::play::tcp::{LOOPBACK, until};
use tandem_fuzz::play::{GUEST, Moment, link, room};
use tandem_objects::bus::{Hub, Subject, Target};
use tandem_objects::net::{Gateway, Ports};
use tandem_objects::smooth::Report;
use tandem_objects::wire::{self, Header, Note, ToClient, ToServer};
use tandem_objects::{ClientId, Location, ObjectId, ProcessId};
use tandem_transport::{Endpoint, Enet, Event, Host, Lookup, UdpSocket};

use crate::recording::{assert_has_every_variant, replay, take};

#[test]
fn a_client_and_its_server_are_read_and_written_as_recorded() {
    let (mut up, mut down) = (Vec::new(), Vec::new());
    replay(
        "objects_client",
        || cluster::play().0,
        |moment| {
            let mut lines = Vec::new();
            match moment {
                Moment::Step => {}
                Moment::Up(packet) => {
                    up.push(packet[0]);
                    let message = take::<ToServer>(&mut &packet[..]);
                    lines.push(format!("{message:?}"));
                    if let ToServer::Update { field, args, .. } = message {
                        let args = SCHEMA.field(field).unwrap().unpack(args).unwrap();
                        lines.push(format!("{args:?}"));
                        lines.extend(
                            Report::from_args(&args).map(|it| {
                                format!("{:.3} {:.3}", it.pose.position, it.pose.rotation)
                            }),
                        );
                    }
                }
                Moment::Down(packet) => {
                    let mut rest = &packet[..];
                    while let Some(&variant) = rest.first() {
                        down.push(variant);
                        lines.push(format!("{:?}", take::<ToClient>(&mut rest)));
                    }
                }
            }
            lines
        },
    );
    assert_has_every_variant::<ToServer>(up);
    assert_has_every_variant::<ToClient>(down);
}

#[test]
fn the_bus_is_read_and_written_as_recorded() {
    let today = || {
        let mut frames = cluster::play().1;
        wire::write(&Note::Absent(vec![ClientId(1 << 40)]), &mut frames[0]);
        frames.into_iter().map(Moment::Up).collect()
    };
    let mut variants = Vec::new();
    replay("objects_bus", today, |moment| {
        let Moment::Up(frame) = moment else { unreachable!() };
        let mut rest = &frame[..];
        let header = take::<Header>(&mut rest);
        assert_eq!((header.version, header.schema), (wire::VERSION, SCHEMA.fingerprint()));
        let mut lines = vec![format!("{header:?}")];
        while let Some(&variant) = rest.first() {
            variants.push(variant);
            let note = take::<Note>(&mut rest);
            lines.push(format!("{note:?}"));
            if let Note::Changed(state) = note {
                lines.push(format!(
                    "digest {}",
                    wire::digest([(state.id, state.born, state.version); 2].into_iter())
                ));
            }
        }
        lines
    });
    assert_has_every_variant::<Note>(variants);
}

#[test]
fn the_subjects_keep_their_names() {
    use Subject::{Ais, Everyone, Global, Object, Process, Zone};
    let (id, target) = (ObjectId(4), Target::parse("nats://localhost").unwrap());
    let subjects = [
        Everyone,
        Ais,
        Process(ProcessId(1)),
        Zone(Location { parent: 2, zone: 3 }),
        Global(id),
        Object(id),
    ];
    let names = ["everyone", "ais", "process.1", "zone.2.3", "global.4", "object.4"];
    assert_eq!(
        subjects.map(|it| target.subject(it)),
        names.map(|it| format!("tandem.default.{it}"))
    );
}

#[test]
fn a_server_admits_a_client_that_applies_as_version_3_does() {
    let ports = Ports { address: Some(LOOPBACK.into()), enet: 0, websocket: None };
    let mut gateway = Gateway::listen(SCHEMA.clone(), Hub::default().join(), ports, 1).unwrap();
    let game_version =
        format!("schema {:#010x}, names {:#010x}, protocol 3", SCHEMA.hash(), SCHEMA.fingerprint());
    let application =
        Application { game_id: "tandem-objects".into(), game_version, ..room::application(GUEST) }
            .with_key(tandem_transport::player_key("key"));
    let socket = UdpSocket::bind(Some(LOOPBACK.into()), 0).unwrap();
    let server = Lookup::start(&Host::Ip(LOOPBACK.into()), gateway.ports.enet);
    let enet = Enet::room_client(socket, server, GUEST, &link::options("", false)).unwrap();
    let (mut client, start) = (
        link::Side::new(false, Endpoint::room_client(Box::new(enet), application)),
        Instant::now(),
    );
    let verdict = until(|| {
        gateway.poll(cluster::START);
        client.now = start.elapsed() / 10;
        client.poll();
        client.events.pop()
    });
    assert_eq!(verdict, Event::Connected(tandem_core::PeerId::SERVER));
}

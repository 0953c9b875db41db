//! The world's messages, snapshots, inputs and predicted states.

use std::collections::BTreeMap;

use tandem_core::client::Client;
use tandem_core::input::{Bases, Channel, Frame, read_frames};
use tandem_core::prediction::{Motion, Precision};
use tandem_core::state::Pose;
use tandem_core::wire::group::Receipt;
use tandem_core::wire::messages::{Down, Transient, Up, parse};
use tandem_core::wire::ticks::{Reply, SnapshotHeader};
use tandem_core::wire::{self, BitReader, Kind, Topic};
use tandem_core::{Tick, limits};
use tandem_fuzz::play::samples::{group_part, moving, receipt, tumbling};
use tandem_fuzz::play::{Moment, world};

use crate::recording::{assert_has_every_variant, assert_written_as_recorded, brief, replay, take};
use crate::version_4::{Object, Peers, State};

fn games() -> [(&'static str, Vec<Moment>); 5] {
    let [usual, reliable, thrifty] = world::configs().map(world::play);
    [
        ("world", usual),
        ("world_reliable", reliable),
        ("world_thrifty", thrifty),
        ("world_crowd", world::play_crowd()),
        ("world_drift", world::play_drift()),
    ]
}

/// Reads each message with today's code and with that of version 4, which must agree.
#[derive(Default)]
struct Reader {
    client: Client,
    shown: BTreeMap<u32, State>,
    kinds: BTreeMap<u32, Kind>,
    theirs: Peers,
    bases: Bases,
}

impl Reader {
    fn read(&mut self, moment: &Moment) -> Vec<String> {
        let (Moment::Up(message) | Moment::Down(message)) = moment else { return Vec::new() };
        let (topic, mut payload) = wire::open(message).unwrap();
        if matches!(moment, Moment::Up(_)) {
            return match topic {
                Topic::Tick => self.reply(payload),
                Topic::Control => vec![format!("{:?}", take::<Up>(&mut payload))],
                _ => vec![format!("{:?}", take::<Transient>(&mut payload))],
            };
        }
        self.client.handle_packet(0.0, topic, payload).unwrap();
        let line = match topic {
            Topic::Tick => self.snapshot(payload),
            Topic::Control => self.control(take(&mut payload)),
            _ => format!("{:?}", take::<Transient>(&mut payload)),
        };
        [vec![line], self.changes()].concat()
    }

    fn control(&mut self, message: Down) -> String {
        match message {
            Down::Snapshot(payload) => return self.snapshot(payload),
            Down::Kind(number, ref kind) => _ = self.kinds.insert(number, kind.clone()),
            Down::Spawn(ref spawn) => {
                let mut object = Object::new(&self.kinds[&spawn.kind].layout);
                object.read_alone(spawn.tick, &spawn.state);
                self.theirs.objects.insert(spawn.slot, object);
            }
            Down::Keyframes(ref keyframes) => keyframes.iter().for_each(|keyframe| {
                self.theirs.objects.get_mut(&keyframe.slot).unwrap().take_keyframe(keyframe)
            }),
            Down::State { slot, tick, state } => {
                self.theirs.objects.get_mut(&slot).unwrap().read_alone(tick, state)
            }
            Down::Patches { slot, ref patches, .. } => {
                let object = self.theirs.objects.get_mut(&slot).unwrap();
                for (index, patch) in patches {
                    object.state.values[*index as usize] = Some(object.patch(*index, patch));
                }
            }
            Down::Write(ref write) => write.patches.iter().for_each(|(index, patch)| {
                self.theirs.objects.get_mut(&write.slot).unwrap().patch(*index, patch);
            }),
            _ => {}
        }
        format!("{message:?}").chars().take(700).collect()
    }

    fn snapshot(&mut self, payload: &[u8]) -> String {
        let SnapshotHeader { packet, tick, controls, dependent, feedback, updates, .. } =
            SnapshotHeader::read(self.theirs.tick as Tick, &mut BitReader::new(payload)).unwrap();
        let feedback = feedback.map(|it| (it.step, it.lost, it.heard, it.wants_views));
        let updates = updates.map(|it| (it.orders.0, it.anchor, it.stride.0));
        let line = format!("snapshot {:?}", (packet, tick, controls, dependent, feedback, updates));
        assert_eq!(line, self.theirs.read_snapshot(payload));
        line
    }

    /// A line for each object that the last message changed.
    fn changes(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for replica in self.client.replicas() {
            let (newest, layout) = (replica.newest(), replica.layout());
            let value = |index| replica.value_at(index, Tick::MAX).map(<[u8]>::to_vec);
            let teleported =
                (newest.tick - 64..=newest.tick).rfind(|&tick| replica.jumps(tick - 1, tick));
            let state = State {
                tick: newest.tick.into(),
                resting: newest.resting,
                lanes: newest.lanes.into(),
                teleported: teleported.map(i64::from),
                values: (0..layout.values.len()).map(value).collect(),
            };
            assert_eq!(
                state, self.theirs.objects[&replica.slot].state,
                "today's reading, and that of version 4"
            );
            let old = self.shown.insert(replica.slot, state.clone());
            if old.as_ref() != Some(&state) {
                let State { tick, resting, lanes, teleported, values } = state;
                let values: Vec<_> =
                    values.iter().map(|value| value.as_deref().map_or("-".into(), brief)).collect();
                lines.push(format!(
                    "slot {} {:?} {}",
                    replica.slot,
                    (tick, resting, &lanes, teleported),
                    values.join(" ")
                ));
                if old.is_none() {
                    let Pose { position, rotation, scale } =
                        layout.read_pose(&lanes, &Pose::IDENTITY);
                    let last = layout
                        .lane_fields
                        .last()
                        .unwrap()
                        .coding
                        .restore(lanes[lanes.len() - 1] & 63);
                    lines.push(format!(
                        "pose {position:.3} {rotation:.3} {scale:.3}, last lane {last:.3}"
                    ));
                }
            }
        }
        lines
    }

    fn reply(&mut self, payload: &[u8]) -> Vec<String> {
        let mut reader = BitReader::new(payload);
        let reply = Reply::read(&mut reader).unwrap();
        let frames = read_frames(&reply, 0, &mut self.bases, &mut reader).unwrap().unwrap();
        let Reply { step, serial, controls, packet, runs } = reply;
        let mut lines = vec![format!("reply {:?} {runs:?}", (step, serial, controls, packet))];
        lines.extend(frames.iter().map(|(tick, frame)| format!("input {tick} {frame:?}")));
        assert_eq!(
            lines,
            self.theirs.read_reply(payload),
            "today's reading, and that of version 4"
        );
        let channels = |(_, frame): &(Tick, Frame)| {
            format!(
                "channels {:?}",
                [Channel::Raw, Channel::Node(world::HERO, 1)].map(|it| frame.get(it))
            )
        };
        lines.extend(frames.first().map(channels));
        lines
    }
}

/// The recorded games have no group, and would have to send tens of kilobytes to cause the others.
fn rare_messages() -> Vec<Moment> {
    let (object, name) = (Some(world::HERO), "map".into());
    let call =
        wire::Call { object, callee: wire::Callee::Method, name, arguments: vec![1, 2], peer: 1 };
    let moment = wire::messages::Moment { tick: 300, controls: 9 };
    let down = (Topic::Transient as u8, Transient::OnChannel { call, channel: 3, moment });
    let up =
        |message: Up| Moment::Up(postcard::to_stdvec(&(Topic::Control as u8, message)).unwrap());
    vec![
        Moment::Down(postcard::to_stdvec(&down).unwrap()),
        Moment::Down(postcard::to_stdvec(&(Topic::Transient as u8, group_part())).unwrap()),
        up(Up::Received(3)),
        up(Up::FlushLanes(world::CART)),
    ]
}

#[test]
fn recorded_games_are_read_to_the_same_meaning_and_use_every_message() {
    let mut recorded = Vec::new();
    for (name, today) in games() {
        let mut reader = Reader::default();
        recorded.extend(replay(name, || today, |moment| reader.read(moment)));
    }
    recorded.extend(replay("world_channels", rare_messages, |moment| {
        vec![match moment {
            Moment::Down(message) => format!("{:?}", parse::<Transient>(&message[1..]).unwrap()),
            Moment::Up(message) => format!("{:?}", parse::<Up>(&message[1..]).unwrap()),
            _ => unreachable!(),
        }]
    }));
    let variants = |is_up, topic: Topic| {
        let messages = tandem_fuzz::play::heard_by(is_up, &recorded).flatten();
        messages.filter(move |message| message[0] == topic as u8).map(|message| message[1])
    };
    assert_has_every_variant::<Down>(variants(false, Topic::Control));
    assert_has_every_variant::<Up>(variants(true, Topic::Control));
    assert_has_every_variant::<Transient>(
        variants(true, Topic::Transient).chain(variants(false, Topic::Transient)),
    );
}

#[test]
fn version_4_reads_what_is_written_today() {
    for (name, today) in games() {
        let mut reader = Reader::default();
        let lines: Vec<_> = today.iter().flat_map(|moment| reader.read(moment)).collect();
        for kind in ["snapshot", "slot", "reply", "input"] {
            assert!(
                lines.iter().filter(|line| line.starts_with(kind)).count() >= 5,
                "{kind} in {name}"
            );
        }
    }
}

#[test]
fn a_predicted_state_is_read_and_written_as_recorded() {
    let bodies = [Precision::Exact, Precision::Metres, Precision::Pixels];
    let states = bodies.map(|it| tumbling().encode_as(it)).into_iter().chain([moving().encode()]);
    let today: Vec<_> = states.map(Moment::Down).chain([Moment::Up(receipt().encode())]).collect();
    let recorded = replay(
        "motion",
        || today.clone(),
        |moment| {
            vec![match moment {
                Moment::Down(bytes) => format!("{:?}", Motion::decode(bytes).unwrap()),
                Moment::Up(bytes) => format!("{:?}", Receipt::decode(bytes)),
                Moment::Step => unreachable!(),
            }]
        },
    );
    assert_written_as_recorded(&today, &recorded);
}

#[test]
fn a_predicted_state_has_the_digest_of_version_4() {
    assert_eq!(moving().digest(300, world::HERO, 0.001), 29845);
}

/// A receiver refuses what passes these, so none may rise without a new version, nor fall.
#[test]
fn the_limits_that_both_sides_know_are_those_of_version_4() {
    use limits::{FIELDS, FRAME_BYTES, INPUT_BYTES, KINDS, NAME_BYTES, VALUE_BYTES, VALUE_DEPTH};
    let known = [FIELDS, FRAME_BYTES, INPUT_BYTES, KINDS, NAME_BYTES, VALUE_BYTES, VALUE_DEPTH];
    assert_eq!(known, [524, 1000, 256, 1 << 16, 256, 1 << 20, 32]);
    assert_eq!([limits::CALL_BYTES, limits::VALUE_ELEMENTS], [16_383 << 10, 1 << 22]);
    assert_eq!((wire::PROTOCOL_VERSION, Reply::MAX_RUNS), (4, 16));
    assert_eq!([limits::GROUP_MEMBERS, limits::DRAWN_MEMBERS], [64, 8]);
}

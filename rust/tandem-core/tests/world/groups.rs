//! The objects that a client predicts together: who they are, and what it is sent of them.

use glam::{Affine3A, Quat, Vec3};
use tandem_core::client::Group;
use tandem_core::input::Channel;
use tandem_core::rewind::{Rig, Shape};
use tandem_core::server::{Candidate, Config, MemberState};
use tandem_core::state::Pose;
use tandem_core::wire::Topic;
use tandem_core::wire::group::Drawn;
use tandem_core::wire::messages::{Transient, parse};
use tandem_core::{NetId, PeerId, limits};

use crate::link::Link;
use crate::scenario::{Scenario, metres};

/// Every thing is shared, and predicted by its owner. Its state is its public value, `size` times.
fn serve(game: &mut Scenario, size: usize) {
    let candidate = |(&id, thing): (&NetId, &crate::scenario::Thing)| Candidate {
        id,
        position: metres(thing.state.position),
        is_flat: false,
        is_rigid: false,
        radius: Some(10.0),
        is_shared: true,
        carrier: None,
    };
    let candidates: Vec<_> = game.things.iter().map(candidate).collect();
    game.server.choose_groups(&candidates);
    for id in game.server.group_members() {
        let state =
            |first: u8| [&[first][..], &game.things[&id].state.values[0].repeat(size)].concat();
        let state = MemberState { own: state(1), shared: state(2), channel: Some(Channel::Raw) };
        let fits = state.own.len() <= limits::MEMBER_BYTES;
        assert_eq!(game.server.set_member(id, state), fits);
    }
    game.server.send_groups();
}

fn start(link: Link) -> (Scenario, PeerId, NetId) {
    let mut game = Scenario::new(1, Config::default());
    let guest = game.join(link);
    let own = game.spawn([0; 3], guest, None);
    game.run(1.0);
    (game, guest, own)
}

fn group(game: &mut Scenario, guest: PeerId) -> Group {
    game.guest(guest).group.clone()
}

fn ids(game: &mut Scenario, guest: PeerId) -> Vec<NetId> {
    group(game, guest).members.iter().map(|member| member.id).collect()
}

/// The bytes of group messages that come in a second.
fn measure(game: &mut Scenario, mut simulate: impl FnMut(&mut Scenario)) -> usize {
    game.recording = Some(Vec::new());
    game.run_with(1.0, &mut simulate);
    let sizes = game.recording.take().unwrap().into_iter().filter_map(|(_, topic, payload)| {
        let is_group =
            topic == Topic::Transient && matches!(parse(&payload), Ok(Transient::Group(_)));
        assert!(payload.len() <= limits::PACKET_BYTES || !is_group);
        is_group.then_some(payload.len())
    });
    sizes.sum()
}

#[test]
fn a_group_begins_near_a_shared_object_and_ends_a_little_further_out() {
    let (mut game, guest, own) = start(Link::TYPICAL);
    let other = game.spawn([0; 3], PeerId::SERVER, None);
    for (x, is_near) in [(11_000, false), (9_900, true), (11_000, true), (12_000, false)] {
        game.state(other).position[0] = x;
        game.run_with(1.0, |game| serve(game, 1));
        assert_eq!(ids(&mut game, guest), if is_near { vec![own, other] } else { Vec::new() });
        assert_eq!(game.server.is_in_owners_group(own), is_near);
    }
    assert_eq!(measure(&mut game, |game| serve(game, 1)), 0);
}

#[test]
fn a_group_holds_the_nearest_and_only_what_changes_is_sent_again() {
    let (mut game, guest, own) = start(Link::TYPICAL);
    let others: Vec<_> =
        (1..100).map(|x| game.spawn([100 * x, 0, 0], PeerId::SERVER, None)).collect();
    others.iter().for_each(|&id| game.state(id).values[0] = vec![7]);
    game.run_with(3.0, |game| serve(game, 40));
    assert_eq!(ids(&mut game, guest), [&[own], &others[..limits::GROUP_MEMBERS - 1]].concat());
    let members = group(&mut game, guest).members;
    assert_eq!(members[0].state, [1]);
    assert!(members[1..].iter().all(|it| it.state == [&[2][..], &[7; 40]].concat()));
    assert!(measure(&mut game, |game| serve(game, 40)) < 60 * 6 * limits::GROUP_MEMBERS);

    let bytes = measure(&mut game, |game| {
        let tick = game.server.tick() as u8;
        others.iter().for_each(|&id| game.state(id).values[0] = vec![tick]);
        serve(game, 40);
    });
    assert!((0.8..1.1).contains(&(bytes as f32 / limits::GROUP_BYTES_PER_SECOND)), "{bytes}");
    let Group { tick, members, .. } = group(&mut game, guest);
    assert!(members[1..].iter().all(|it| it.state[1] == (tick + 1) as u8), "all are of one tick");
}

#[test]
fn a_group_leaves_out_a_large_state_and_all_but_a_few_of_a_clients_own() {
    let (mut game, guest, own) = start(Link::CLEAN);
    let more: Vec<_> = (0..10).map(|_| game.spawn([0; 3], guest, None)).collect();
    let [small, large] = [0; 2].map(|_| game.spawn([0; 3], PeerId::SERVER, None));
    game.state(large).values[0] = vec![7];
    game.run_with(1.0, |game| serve(game, limits::MEMBER_BYTES));
    assert_eq!(ids(&mut game, guest), [&[own], &more[..7], &[small]].concat());
}

#[test]
fn a_group_that_the_server_says_nothing_of_is_given_up() {
    let (mut game, guest, _) = start(Link::CLEAN);
    game.spawn([0; 3], PeerId::SERVER, None);
    game.run_with(1.0, |game| serve(game, 1));
    game.run(1.8);
    assert_eq!(ids(&mut game, guest).len(), 2);
    game.run(0.3);
    assert_eq!(ids(&mut game, guest), []);
}

#[test]
fn a_neighbours_input_is_passed_on_before_the_server_uses_it() {
    let (mut game, guest, own) = start(Link::CLEAN);
    let friend = game.join(Link { rtt_ms: 100.0, jitter_ms: 40.0, ..Link::CLEAN });
    let theirs = game.spawn([1000, 0, 0], friend, None);
    (game.guest(guest).held, game.guest(friend).held) = (Some(vec![9]), Some(vec![1]));
    game.run_with(3.0, |game| serve(game, 1));
    game.guest(friend).held = Some(vec![2]);
    let (mut used, mut told) = (None, None);
    game.run_with(1.0, |game| {
        serve(game, 1);
        if game.server.input_on(friend, Channel::Raw) == Some((&[2], false)) {
            used.get_or_insert(game.server.tick());
        }
        let group = group(game, guest);
        if group.new_inputs.contains(&theirs) {
            assert!(told.replace(group).is_none(), "it is news once");
        }
    });
    let (used, told) = (used.unwrap(), told.unwrap());
    assert!(told.tick + 1 < used);
    let inputs = [used - 1, used, used + 1].map(|tick| told.input(theirs, tick));
    assert_eq!(inputs, [Some((&[1][..], false)), Some((&[2], false)), Some((&[2], true))]);
    assert_eq!(told.input(own, used), None);
}

#[test]
fn a_client_is_believed_about_a_member_only_as_far_as_that_could_have_moved() {
    let (mut game, guest, _) = start(Link { rtt_ms: 100.0, ..Link::CLEAN });
    let [near, far] = [0, 50_000].map(|x| game.spawn([x, 0, 0], PeerId::SERVER, None));
    let mut rigs = [near, far].map(|id| Rig::new(Some(id)));
    rigs.iter_mut().for_each(|rig| rig.add((), Shape::Box { half_size: Vec3::splat(0.1) }, 1));
    for (claim, others, believed) in [(0.3, 0, 0.3..0.31), (40.0, 0, 0.5..2.0), (0.3, 8, 0.0..0.01)]
    {
        let drawn = |id| Drawn::new(id, Vec3::Y * claim, Quat::IDENTITY);
        game.guest(guest).drawn =
            [vec![drawn(far); others], vec![drawn(near), drawn(far)]].concat();
        game.run_with(1.0, |game| {
            serve(game, 1);
            let tick = game.server.tick();
            for (rig, id) in rigs.iter_mut().zip([near, far]) {
                game.state(id).position[2] = 50 * (tick % 2) as i32;
                let pose = Pose { position: metres(game.state(id).position), ..Pose::IDENTITY };
                rig.record(tick, 62, Affine3A::IDENTITY, pose, |()| Affine3A::IDENTITY);
            }
        });
        let sight = game.server.sight(guest, 60.0).unwrap();
        let [near, far] = rigs.each_ref().map(|rig| rig.root_as_seen(&sight).unwrap().translation);
        assert!(believed.contains(&(near.y + 1e-4)), "{near}");
        assert_eq!(far.y, 0.0, "it is no member");
    }
}

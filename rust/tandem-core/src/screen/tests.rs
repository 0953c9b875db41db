use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

const OWNER: PeerId = PeerId(2);
const STRANGER: PeerId = PeerId(3);

/// A node's key is its index. "Door" is replicated, and its method 0 is its owner's.
struct Nodes {
    local: PeerId,
    has_rules: bool,
    paths: RefCell<Vec<Option<&'static str>>>,
}

impl Tree for Nodes {
    fn local_id(&self) -> PeerId {
        self.local
    }

    fn has_replicas(&self) -> bool {
        true
    }

    fn has_rules(&self) -> bool {
        self.has_rules
    }

    fn exists(&self, node: NodeKey) -> bool {
        self.paths.borrow()[node.0 as usize].is_some()
    }

    fn find(&self, path: &str) -> Option<NodeKey> {
        self.paths.borrow().iter().position(|&own| own == Some(path)).map(|at| NodeKey(at as i64))
    }

    fn standing(&self, caller: PeerId, node: NodeKey, method: u16) -> Standing {
        match self.paths.borrow()[node.0 as usize] {
            None => Standing::Freed,
            Some("Door") if method == 0 && caller != OWNER => Standing::Refused,
            Some("Door") => Standing::Allowed,
            Some(_) => Standing::NotReplicated,
        }
    }

    fn charge(&self, _caller: PeerId, _bytes: usize) {}
}

struct Receiver(Screen<()>, Nodes);

impl Receiver {
    fn new(local: PeerId) -> Self {
        let mut screen = Screen::default();
        [OWNER, STRANGER].into_iter().for_each(|peer| screen.add_peer(peer));
        Self(
            screen,
            Nodes { local, has_rules: true, paths: vec![Some("Door"), Some("Chat")].into() },
        )
    }

    fn judge(&mut self, from: PeerId, bytes: &[u8]) -> Verdict {
        self.0.judge(&self.1, Arrival { from, qos: (), reliable: true, bytes })
    }
}

fn name(number: u32, path: &str) -> Vec<u8> {
    [&[1][..], &[b'0'; 33], &number.to_le_bytes(), path.as_bytes(), &[0]].concat()
}

fn by_path(path: &str, method: u8) -> Vec<u8> {
    [&[0xa0, 6, 0, 0, 0x80, method][..], path.as_bytes(), &[0]].concat()
}

fn relayed(peer: i32, packet: &[u8]) -> Vec<u8> {
    [&[7, 3][..], &peer.to_le_bytes(), packet].concat()
}

#[test]
fn every_way_to_write_a_call_is_held_to_the_owner() {
    let mut server = Receiver::new(PeerId::SERVER);
    let calls = [
        by_path("Door", 0),
        by_path("Door\0Chat", 0),
        vec![0x80, 9, 0],
        vec![0x88, 9, 0],
        vec![0x90, 9, 0, 0],
        vec![0xe0, 9, 0, 0, 0, 0, 0],
        relayed(0, &[0x80, 9, 0]),
        relayed(-2, &by_path("Door", 0)),
    ];
    for (peer, verdict) in [(OWNER, Verdict::Pass), (STRANGER, Verdict::Withhold)] {
        assert_eq!(server.judge(peer, &name(9, "Door")), Verdict::Pass);
        for call in &calls {
            assert!(may_concern(peer, call));
            assert_eq!(server.judge(peer, call), verdict, "{call:?}");
        }
        assert_eq!(server.judge(peer, &[0x80, 9, 1]), Verdict::Pass);
        assert_eq!(server.judge(peer, &by_path("Chat", 0)), Verdict::Pass);
    }
}

#[test]
fn a_client_judges_a_relayed_call_by_its_first_sender() {
    let (mut client, call) = (Receiver::new(PeerId(4)), by_path("Door", 0));
    assert_eq!(client.judge(PeerId::SERVER, &relayed(STRANGER.0, &call)), Verdict::Withhold);
    assert_eq!(client.judge(PeerId::SERVER, &relayed(OWNER.0, &call)), Verdict::Pass);
    assert_eq!(client.judge(PeerId::SERVER, &call), Verdict::Pass);
}

#[test]
fn a_number_cannot_be_given_a_second_meaning() {
    let mut server = Receiver::new(PeerId::SERVER);
    server.judge(STRANGER, &name(9, "Door"));
    assert_eq!(server.judge(STRANGER, &name(9, "Chat")), Verdict::Withhold);
    assert_eq!(server.judge(STRANGER, &[0x80, 9, 0]), Verdict::Withhold);
}

#[test]
fn the_number_of_a_freed_node_stands_for_its_path() {
    let mut server = Receiver::new(PeerId::SERVER);
    for peer in [OWNER, STRANGER] {
        server.judge(peer, &name(9, "Door"));
    }
    server.1.paths.replace(vec![None, Some("Door")]);
    assert_eq!(server.judge(STRANGER, &[0x80, 9, 0]), Verdict::Withhold);
    assert_eq!(server.judge(OWNER, &[0x80, 9, 0]), Verdict::Replace(by_path("Door", 0)));
}

#[test]
fn past_the_rate_calls_wait_in_order_up_to_a_bound() {
    let mut server = Receiver::new(PeerId::SERVER);
    server.judge(OWNER, &name(9, "Door"));
    let call = |serial: usize| [&[0x80, 9, 0][..], &serial.to_le_bytes()].concat();
    let passed = (0..1000 + limits::QUEUED_MESSAGES)
        .filter(|&serial| server.judge(OWNER, &call(serial)) == Verdict::Pass);
    assert!(passed.eq(0..1000));
    assert_eq!(server.judge(OWNER, &call(0)), Verdict::Overflow(OWNER));
    assert_eq!(server.judge(OWNER, &by_path("Chat", 0)), Verdict::Pass);
    assert_eq!(server.judge(STRANGER, &by_path("Door", 1)), Verdict::Pass);

    server.0.advance(Duration::from_millis(500));
    let due: Vec<_> = server.0.release().into_iter().map(|call| call.bytes).collect();
    assert!(due.iter().cloned().eq((1000..1500).map(call)));
    assert!(due.iter().all(|call| server.judge(OWNER, call) == Verdict::Pass));
    assert_eq!(server.judge(OWNER, &call(0)), Verdict::Withhold);
}

#[test]
fn a_senders_paths_are_bounded() {
    let mut server = Receiver::new(PeerId::SERVER);
    let path = "a".repeat(1 << 20).leak();
    server.1.paths.borrow_mut().push(Some(path));
    let mut verdicts = (0..100).map(|number| server.judge(OWNER, &name(number, path)));
    assert_eq!(verdicts.position(|verdict| verdict == Verdict::Overflow(OWNER)), Some(63));
}

proptest! {
    #[test]
    fn junk_that_is_not_looked_at_would_have_passed(junk in vec(any::<u8>(), 0..48)) {
        let verdict = Receiver::new(PeerId::SERVER).judge(STRANGER, &junk);
        prop_assert!(may_concern(STRANGER, &junk) || verdict == Verdict::Pass);
    }
}

#[test]
fn the_states_of_synchronizers_that_are_gone_are_taken_out() {
    let state = |number: u8| [number, 0, 0, 0x80, 1, 0, 0, 0, 7];
    let sync = |numbers: &[u8]| {
        [vec![6, 0, 0], numbers.iter().flat_map(|&it| state(it)).collect()].concat()
    };
    let without_2 = |packet: &[u8]| packet::drop_states(packet, 0, |number| number == 2);
    assert_eq!(without_2(&sync(&[1, 2, 3])), Some(sync(&[1, 3])));
    assert_eq!(without_2(&sync(&[2])), Some(Vec::new()));
    assert_eq!(without_2(&sync(&[1, 3])), None);
    assert_eq!(without_2(&sync(&[2, 1])[..20]), None);
}

#[test]
fn a_packet_of_a_newer_engine_passes_only_where_no_rule_could_be_broken() {
    let mut server = Receiver::new(PeerId::SERVER);
    let unknown = [
        vec![0xb0, 9, 0, 0],
        vec![0x80, 9, 0],
        vec![1, 9],
        vec![7, 4, 0x80, 9, 0],
        relayed(0, &[7, 3, 1, 0, 0, 0, 0x80, 9, 0]),
    ];
    for (has_rules, verdict) in [(true, Verdict::Withhold), (false, Verdict::Pass)] {
        server.1.has_rules = has_rules;
        for packet in &unknown {
            assert!(may_concern(STRANGER, packet));
            assert_eq!(server.judge(STRANGER, packet), verdict, "{packet:?}");
        }
    }
}

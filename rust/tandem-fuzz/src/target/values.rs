//! The decoders that keep no state: Variants, predicted motion, text, addresses, adverts from the
//! LAN and from Steam, and Panda3D's datagrams. What each accepts survives a round trip.

use tandem_core::input::Watched;
use tandem_core::prediction::{Motion, Precision};
use tandem_core::session::text;
use tandem_core::state::{PoseExtras, patch};
use tandem_core::wire::value::{self, Accept, Build, Element, Leaf};
use tandem_objects::datagram::Datagram;
use tandem_transport::{Address, Advert, Query, Reply};

use super::Target;
use crate::play::samples::{advert, moving, steam_advert, steam_data, steam_datagrams, tumbling};
use crate::script::{self, Step};

pub const TARGET: Target = Target { run, seeds, megabytes: 4 };

/// By action. Each tells whether the bytes were accepted.
const DECODERS: [fn(&[u8]) -> bool; 8] =
    [variant, motion, chat, address, bus_address, search, steam_lobby, datagram];

fn run(_: u8, steps: &[Step]) -> usize {
    steps.iter().filter(|(action, bytes)| DECODERS[usize::from(action % 8)](bytes)).count()
}

fn seeds() -> Vec<Vec<u8>> {
    let nested = b"\x1b\x04\0\x02\x04\x01a\x1c\x02\x02\x02\x01\x02\x90\x03\x04\x01b\x1c\0\x04\x40\0\x41\0\0\x80\x3f\x16\x03a:b";
    let lobby = steam_data(advert()).remove("tandem_room").unwrap();
    let inputs: [(u8, &[u8]); 17] = [
        (0, nested),
        (0, b"\x1c\x18\x04Node\0\x03\0\x42\x81\x80\x40\x43\x07res://a"),
        (0, b"\x22\x02\x01a\x02\xc3\xa9"),
        (0, &[&[0x24, 1][..], &[0x3f; 12]].concat()),
        (0, &[&[0x11][..], &[0x3f; 36]].concat()),
        (1, &moving().encode()),
        (1, &tumbling().encode()),
        (1, &tumbling().encode_as(Precision::Metres)),
        (2, " Zo\u{eb}\t\u{202e}語 ".as_bytes()),
        (3, b"wss://[::1]:8/a?b"),
        (3, b"localhost:7777"),
        (3, b"steam:42"),
        (4, b"nats://a%40b:c@localhost:4222/name, tls://localhost"),
        (5, &Query { game: [1; 16], token: 5 }.encode()),
        (5, &Reply { token: 5, room: 6, advert: advert() }.encode()),
        (6, lobby.as_bytes()),
        (7, b"\x03\x02\0\0\0\x05\x02\0hi"),
    ];
    inputs.map(|step| script::write(0, [step])).into()
}

/// Reads a value only to write it again.
struct Rewrite;

impl<'a> Build<'a> for Rewrite {
    type Value = Vec<u8>;

    fn leaf(&self, leaf: Leaf<'a>) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        value::write_leaf(&leaf, &mut out);
        Some(out)
    }

    fn array(
        &self,
        kind: Element,
        elements: impl Iterator<Item = Option<Vec<u8>>>,
    ) -> Option<Vec<u8>> {
        let (elements, mut out) = (elements.collect::<Option<Vec<_>>>()?, Vec::new());
        value::write_array(kind, elements.len(), &mut out);
        Some([out, elements.concat()].concat())
    }

    fn dictionary(
        &self,
        kinds: [Element; 2],
        entries: impl Iterator<Item = Option<[Vec<u8>; 2]>>,
    ) -> Option<Vec<u8>> {
        let (entries, mut out) = (entries.collect::<Option<Vec<_>>>()?, Vec::new());
        value::write_dictionary(kinds, entries.len(), &mut out);
        Some([out, entries.concat().concat()].concat())
    }
}

fn variant(bytes: &[u8]) -> bool {
    let readings = [Accept::Finite, Accept::Data, Accept::Objects].map(|accept| {
        let written = value::read(bytes, accept, &Rewrite)?;
        assert_eq!(value::read(&written, accept, &Rewrite).as_ref(), Some(&written));
        assert_eq!(value::read(&bytes[..bytes.len() - 1], accept, &Rewrite), None);
        Some(written)
    });
    assert!(readings.is_sorted_by(|strict, lax| strict.is_none() || strict == lax));
    let as_arguments = value::read_elements(bytes, Accept::Data, &Rewrite, drop);
    assert_eq!(as_arguments.is_some(), readings[1].is_some() && bytes[0] == 28);
    assert!(value::named_nodes(bytes).len() <= value::mentions(bytes).len());
    // Its halves as a base and a patch, and as two values.
    let (base, rest) = bytes.split_at(bytes.len() / 2);
    assert!(patch::apply(base, rest).unwrap_or_default().len() <= bytes.len());
    assert_eq!(patch::apply(base, &patch::diff(base, rest)).as_deref(), Ok(rest));
    // These two take any bytes.
    let extras = PoseExtras::decode(bytes);
    assert_eq!(PoseExtras::decode(&extras.encode()), extras);
    assert_eq!(Watched::decode(&Watched::decode(bytes).encode()), Watched::decode(bytes));
    readings[1].is_some()
}

fn motion(bytes: &[u8]) -> bool {
    let Ok(motion) = Motion::decode(bytes) else { return false };
    let mut here = motion.clone();
    here.rebase(moving().ground, 5.0);
    assert!(here.position.is_finite(), "{motion:?}");
    here.mismatch(&moving(), 0.001);
    // The platform's rotation is rounded on its way.
    let exact = Motion { ground: None, ..motion };
    assert_eq!(Motion::decode(&exact.encode()), Ok(exact));
    true
}

fn chat(bytes: &[u8]) -> bool {
    let raw = String::from_utf8_lossy(bytes);
    let name = text::name(&raw);
    assert!((1..=text::MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control));
    assert_eq!(text::name(&name), name);
    text::chat(&raw).inspect(|line| assert_eq!(text::chat(line).as_ref(), Ok(line))).is_ok()
}

/// Only parses: nothing is looked up or called.
fn address(bytes: &[u8]) -> bool {
    let Ok(address) = Address::parse(&String::from_utf8_lossy(bytes), 7777) else { return false };
    let shown = match &address {
        Address::Enet { host, port } => format!("{host}:{port}"),
        Address::WebSocket { host, port, path, tls } => {
            format!("{}://{host}:{port}{path}", if *tls { "wss" } else { "ws" })
        }
        Address::SteamLobby(lobby) => format!("steam:{lobby}"),
    };
    assert!(shown.bytes().all(|byte| byte.is_ascii_graphic()), "{shown:?}");
    // A host called "steam" can be given only without a port.
    assert!(Address::parse(&shown, 1) == Ok(address) || shown.starts_with("steam:"), "{shown}");
    true
}

/// Likewise.
fn bus_address(bytes: &[u8]) -> bool {
    use tandem_objects::bus::{Subject, Target};
    let Ok(target) = Target::parse(&String::from_utf8_lossy(bytes)) else { return false };
    let subject = target.subject(Subject::Ais);
    assert!(subject.split('.').count() == 3 && !subject.contains([' ', '*', '>']), "{subject}");
    true
}

fn is_clean(advert: &Advert) -> bool {
    advert.name.len() <= text::MAX_NAME_BYTES
        && !(advert.name.clone() + &advert.scene).contains(char::is_control)
}

fn search(datagram: &[u8]) -> bool {
    let query =
        Query::decode(datagram).inspect(|query| assert!(query.encode().len() <= datagram.len()));
    let Some(reply) = Reply::decode(datagram) else { return query.is_some() };
    let advert = reply.advert.clone();
    assert!(is_clean(&advert));
    assert_eq!(Reply::decode(&reply.encode()).unwrap().advert, advert);
    true
}

fn steam_lobby(bytes: &[u8]) -> bool {
    assert!(steam_datagrams(bytes).iter().all(|datagram| *datagram == bytes[3..]));
    let mut data = steam_data(advert());
    data.insert("tandem_room".into(), String::from_utf8_lossy(bytes).into());
    steam_advert(data).inspect(|advert| assert!(is_clean(advert))).is_some()
}

/// Each byte that is read says how to read what follows it.
fn datagram(bytes: &[u8]) -> bool {
    let (mut datagram, mut copy) = (Datagram::from(bytes.to_vec()), Datagram::default());
    while let Ok(&[how]) = datagram.get_bytes(1) {
        copy.add_bytes(&[how]);
        let (size, signed, left) = (1 << (how >> 1 & 3), how >= 128, datagram.remaining());
        let written = match how & 1 {
            0 => datagram
                .get_integer(size, signed)
                .map(|value| copy.add_integer(value, size, signed)),
            _ => datagram.get_counted(size).map(|bytes| copy.add_counted(bytes, size)),
        };
        assert!(written.map_or(datagram.remaining() == left, |written| written.is_ok()));
    }
    assert_eq!(copy.bytes(), bytes);
    !bytes.is_empty()
}

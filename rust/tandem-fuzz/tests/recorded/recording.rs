//! A recording is text: `step`, `up HEX` and `down HEX`, each followed by what it means, indented.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tandem_fuzz::play::Moment;

const ADVICE: &str = "Peers of the recorded version would no longer understand this one. \
                      See \"Changing the format\" in docs/protocol.md";

pub fn hex(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(bytes)
}

/// For a meaning, which need not repeat a long payload.
pub fn brief(bytes: &[u8]) -> String {
    if bytes.len() > 32 { format!("{}..{}", hex(&bytes[..8]), bytes.len()) } else { hex(bytes) }
}

pub fn unhex(digits: &str) -> Vec<u8> {
    data_encoding::HEXLOWER.decode(digits.as_bytes()).unwrap()
}

fn parse(line: &str) -> Moment {
    let (word, digits) = line.split_once(' ').unwrap_or((line, ""));
    let bytes = unhex(digits);
    match word {
        "up" => Moment::Up(bytes),
        "down" => Moment::Down(bytes),
        "step" => Moment::Step,
        _ => panic!("a recording holds the line {line:?}"),
    }
}

fn show(moment: &Moment) -> String {
    match moment {
        Moment::Step => "step".into(),
        Moment::Up(bytes) => format!("up {}", hex(bytes)),
        Moment::Down(bytes) => format!("down {}", hex(bytes)),
    }
}

/// Gives each recorded moment to `read`, which must find the recorded meaning. Returns the moments.
///
/// With `TANDEM_RECORD` set, a recording that does not exist is made from `today`.
#[track_caller]
pub fn replay(
    name: &str,
    today: impl FnOnce() -> Vec<Moment>,
    mut read: impl FnMut(&Moment) -> Vec<String>,
) -> Vec<Moment> {
    let path =
        PathBuf::from(format!("{}/tests/recorded/packets/{name}.txt", env!("CARGO_MANIFEST_DIR")));
    if std::env::var_os("TANDEM_RECORD").is_some() && !path.exists() {
        let moments = today();
        let entry = |moment| [vec![show(moment)], read(moment)].concat().join("\n  ") + "\n";
        std::fs::write(path, moments.iter().map(entry).collect::<String>()).unwrap();
        return moments;
    }
    let text = std::fs::read_to_string(&path).unwrap_or_else(|why| panic!("{path:?}: {why}"));
    let (mut lines, mut moments) = (text.lines().zip(1..).peekable(), Vec::new());
    while let Some((line, number)) = lines.next() {
        let indented = std::iter::from_fn(|| lines.next_if(|(line, _)| line.starts_with("  ")));
        let meaning: Vec<_> = indented.map(|(line, _)| &line[2..]).collect();
        moments.push(parse(line));
        assert_eq!(read(&parse(line)), meaning, "{name}.txt:{number} is read otherwise. {ADVICE}");
    }
    moments
}

/// The same packets, in any order and number.
#[track_caller]
pub fn assert_written_as_recorded(today: &[Moment], recorded: &[Moment]) {
    let [today, recorded] = [today, recorded].map(|all| BTreeSet::from_iter(all.iter().map(show)));
    let differences = Vec::from_iter(today.symmetric_difference(&recorded));
    assert!(differences.is_empty(), "only one of today and then has {differences:#?}. {ADVICE}");
}

/// Takes a message off the front, which must be written back as it was.
#[track_caller]
pub fn take<'a, T: Deserialize<'a> + Serialize>(bytes: &mut &'a [u8]) -> T {
    let (message, rest) = postcard::take_from_bytes::<T>(bytes)
        .unwrap_or_else(|why| panic!("{} cannot be read: {why}. {ADVICE}", hex(bytes)));
    let written = postcard::to_stdvec(&message).unwrap();
    assert_eq!(hex(&written), hex(&bytes[..bytes.len() - rest.len()]), "{ADVICE}");
    *bytes = rest;
    message
}

/// `recorded` are the first bytes of the messages: a variant beyond them is one that was not known.
#[track_caller]
pub fn assert_has_every_variant<T: Deserialize<'static>>(recorded: impl IntoIterator<Item = u8>) {
    let exists = |variant: &u8| {
        let message = [&[*variant][..], &[0; 64]].concat().leak();
        postcard::from_bytes::<T>(message).is_ok()
    };
    let (known, name) = (BTreeSet::from_iter((0..64).filter(exists)), std::any::type_name::<T>());
    assert_eq!(known, BTreeSet::from_iter(recorded), "{name} has other variants. {ADVICE}");
}

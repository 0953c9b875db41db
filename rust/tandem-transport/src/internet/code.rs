//! Join codes as players read and type them: five symbols that find the room, and five that are
//! its secret.

use std::{fmt, io};

use tandem_core::session::{Detail, spelling};
use tandem_rendezvous::RoomId;

use super::random;
use crate::Address;

/// Without 0, 1, I, L and O, which look alike. Without vowels, so that a code spells no word and
/// hardly any host name is one.
const SYMBOLS: &[u8; 28] = b"23456789BCDFGHJKMNPQRSTVWXYZ";
const HALF: usize = 5;
const WHOLE: usize = 2 * HALF;
const BASE: u32 = SYMBOLS.len() as u32;
/// How many rooms there can be, and as many secrets.
const HALVES: u32 = BASE.pow(HALF as u32);

/// Shown as its symbols alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JoinCode {
    pub(super) room: RoomId,
    /// Empty for a room from the relay's list.
    pub(crate) secret: String,
}

fn spell(number: u32) -> String {
    let symbol = |place| char::from(SYMBOLS[(number / BASE.pow(place) % BASE) as usize]);
    (0..HALF as u32).rev().map(symbol).collect()
}

fn number_of(half: &str) -> Option<u32> {
    half.bytes().try_fold(0, |number, symbol| {
        Some(number * BASE + SYMBOLS.iter().position(|&known| known == symbol)? as u32)
    })
}

fn draw_half() -> io::Result<u32> {
    Ok((u64::from_le_bytes(random()?) % u64::from(HALVES)) as u32)
}

impl JoinCode {
    pub(crate) fn draw() -> io::Result<Self> {
        Ok(Self { room: RoomId(draw_half()?), secret: spell(draw_half()?) })
    }

    /// `None` if no code has that room.
    pub(super) fn of_listed(room: RoomId) -> Option<Self> {
        (room.0 < HALVES).then_some(Self { room, secret: String::new() })
    }

    /// Reads what a player typed to join; `None` if that is not meant as a code.
    ///
    /// In a game without a relay, whatever can be an address is one.
    pub fn recognise(text: &str, has_relay: bool) -> Option<Result<Self, Detail>> {
        if !has_relay && Address::parse(text, 1).is_ok() {
            return None;
        }
        let text = spelling::address(text).to_ascii_uppercase();
        let bare: String = text.chars().filter(|&it| it != '-' && !it.is_whitespace()).collect();
        if let Some(symbols) = bare.strip_prefix("CODE:") {
            return Some(Self::read(symbols));
        }
        // With one slip it is still a code, and its secret is not for a name server.
        let strays = bare.bytes().filter(|symbol| !SYMBOLS.contains(symbol)).count();
        let slips = strays + bare.len().abs_diff(WHOLE);
        let is_plain = bare.bytes().all(|symbol| symbol.is_ascii_alphanumeric());
        (is_plain && slips <= 1).then(|| Self::read(&bare))
    }

    fn read(symbols: &str) -> Result<Self, Detail> {
        let is_plain = symbols.bytes().all(|symbol| symbol.is_ascii_alphanumeric());
        if !is_plain || ![HALF, WHOLE].contains(&symbols.len()) {
            return Err(Detail::InvalidCode);
        }
        let (room, secret) = symbols.split_at(HALF);
        // A letter that no code has makes a wrong code like any other.
        let room = RoomId(number_of(room).unwrap_or(HALVES));
        Ok(Self { room, secret: secret.to_owned() })
    }
}

impl fmt::Display for JoinCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", spell(self.room.0), self.secret)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str, has_relay: bool) -> Option<Result<String, Detail>> {
        Some(JoinCode::recognise(text, has_relay)?.map(|code| code.to_string()))
    }

    #[test]
    fn a_code_is_read_however_it_is_typed() {
        for text in [
            "K7QM2XW9RD",
            " k7qm2-xw9rd\r\n",
            "K7Q M2X\u{a0}W9RD",
            "k7qm2 \u{2013} xw9rd\u{200b}",
            "Ｋ７ＱＭ２ＸＷ９ＲＤ",
            "code:K7QM2XW9RD",
            "Code： k7qm2 xw9rd",
        ] {
            assert_eq!(read(text, true), Some(Ok("K7QM2XW9RD".into())), "{text}");
        }
        assert_eq!(read("code:k7qm2", true), Some(Ok("K7QM2".into())));
    }

    #[test]
    fn an_address_is_no_code() {
        for text in
            ["gameserver", "my-desktop1", "localhost", "k7qm2", "k7qm2xw9rd:7777", "k7qm2xw9rd."]
        {
            assert_eq!(read(text, true), None, "{text}");
        }
        assert_eq!(read("k7qm2xw9rd", false), None);
        assert_eq!(read("code:23456", false), None);
        assert_eq!(read("k7qm2 xw9rd", false), Some(Ok("K7QM2XW9RD".into())));
    }

    #[test]
    fn a_slip_makes_a_wrong_code_and_no_host_name() {
        assert_eq!(read("K7QM2XW9RO", true), Some(Ok("K7QM2XW9RO".into())));
        let stray = JoinCode::recognise("A7QM2XW9RD", true).unwrap().unwrap();
        assert_eq!(JoinCode::of_listed(stray.room), None);
        for text in ["K7QM2XW9R", "K7QM2XW9RDD", "code:", "code:K7QM2X", "code:K7QMé"] {
            assert_eq!(read(text, true), Some(Err(Detail::InvalidCode)), "{text}");
        }
    }

    #[test]
    fn a_drawn_code_is_read_as_itself() {
        for _ in 0..100 {
            let code = JoinCode::draw().unwrap();
            assert_eq!(code.to_string().len(), 10);
            assert_eq!(JoinCode::recognise(&code.to_string(), true), Some(Ok(code)));
        }
    }

    proptest! {
        #[test]
        fn whatever_is_taken_for_a_code_has_its_length(text in "(code:)?[k7éＫ語 -]{0,12}") {
            if let Some(Ok(code)) = read(&text, true) {
                prop_assert!(code.len() == 5 || code.len() == 10);
            }
        }
    }
}

//! One spelling for what looks the same to a player, whichever keyboard or program it came from.

use icu_normalizer::ComposingNormalizerBorrowed as Normalizer;
use icu_properties::CodePointSetData;
use icu_properties::props::{Dash, DefaultIgnorableCodePoint, JoinControl, VariationSelector};

fn is_invisible(character: char) -> bool {
    CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

/// Invisible itself, but part of how an emoji or a script such as Persian is written.
fn shapes_its_neighbour(character: char) -> bool {
    CodePointSetData::new::<JoinControl>().contains(character)
        || CodePointSetData::new::<VariationSelector>().contains(character)
        || matches!(character, '\u{e0020}'..='\u{e007f}')
}

/// A space of any kind, a ligature such as `ﬁ`, or the full or half width of another character.
fn is_typography(character: char) -> bool {
    character.is_whitespace()
        || matches!(character, '\u{fb00}'..='\u{fb06}' | '\u{ff00}'..='\u{ffef}')
}

/// NFKC, without the space or line break that a keyboard or a paste leaves around it.
pub fn password(text: &str) -> String {
    Normalizer::new_nfkc().normalize(text).trim().to_owned()
}

/// NFKC without invisible characters, and with the dots and dashes of ASCII.
pub fn address(text: &str) -> String {
    let visible = text.chars().filter(|&character| !is_invisible(character));
    let plain = Normalizer::new_nfkc().normalize_iter(visible).map(|character| match character {
        '。' => '.',
        _ if CodePointSetData::new::<Dash>().contains(character) => '-',
        _ => character,
    });
    plain.collect::<String>().trim().to_owned()
}

/// NFC, without typography or what cannot be seen. Others read a name, and all of NFKC would change
/// the look of `x²`, `™` or `ㅋㅋ`.
pub(super) fn name(text: &str) -> String {
    let mut plain = String::new();
    for character in Normalizer::new_nfc().normalize_iter(text.chars()) {
        if is_typography(character) {
            plain.extend(Normalizer::new_nfkc().normalize_iter([character].into_iter()));
        } else {
            plain.push(character);
        }
    }
    let mut visible = String::new();
    for character in plain.chars() {
        let follows_other_script = visible.ends_with(|last: char| !last.is_ascii());
        if !is_invisible(character) || follows_other_script && shapes_its_neighbour(character) {
            visible.push(character);
        }
    }
    Normalizer::new_nfc().normalize(&visible).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::text;
    use super::*;

    #[test]
    fn names_that_look_the_same_are_the_same() {
        for (typed, expected) in [
            ("Zoe\u{308}", "Zoë"),
            ("Ａｄｍｉｎ", "Admin"),
            ("Ad\u{ad}min\u{2060}\u{200d}\u{fe0f}\u{3164}", "Admin"),
            ("Ann\u{a0}Lee\u{3000}", "Ann Lee"),
            ("\u{1112}\u{1161}\u{11ab}", "한"),
            ("ｶﾞ", "ガ"),
            ("So\u{fb01}a", "Sofia"),
            ("\u{3164}\u{ffa0}", "Player"),
        ] {
            assert_eq!(text::name(typed), expected);
        }
    }

    #[test]
    fn a_name_keeps_its_look() {
        for name in ["x² ™ ①", "ㅋㅋ", "น้ำ", "علی\u{200c}رضا", "👩\u{200d}🚀 ❤\u{fe0f}"]
        {
            assert_eq!(text::name(name), name);
        }
    }

    #[test]
    fn a_password_is_normalised_and_loses_only_the_space_around_it() {
        assert_eq!(password("cafe\u{301}\u{a0}１２"), "café 12");
        assert_eq!(password(" A\u{200d} b\r\n"), "A\u{200d} b");
    }

    proptest! {
        /// The sender, the server and the receiver each apply the rule.
        #[test]
        fn a_name_is_settled_at_once(
            typed in "[ae \u{7}\u{301}\u{323}\u{200d}\u{ad}\u{34f}\u{212a}\u{ff76}\u{ff9e}\u{ffe3}\u{3000}語]{0,40}"
        ) {
            let name = text::name(&typed);
            prop_assert_eq!(text::name(&name), name);
        }
    }
}

//! The one rule for text that a player writes and others read.
//!
//! Tabs and line breaks become spaces; other control characters, and the invisible ones that
//! change the direction of the text around them, are removed; then the ends are trimmed. A chat
//! line that is empty or too long after that is refused, and anything else is cut to length.
//! Bytes that are not UTF-8 never get this far: the message that holds them does not decode.

pub const MAX_NAME_BYTES: usize = 48;
pub const MAX_CHAT_BYTES: usize = 200;
pub const MAX_DETAIL_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChatError {
    #[error("the line is empty")]
    Empty,
    #[error("the line has {0} bytes of UTF-8, and the limit is {MAX_CHAT_BYTES}")]
    TooLong(usize),
}

fn clean(text: &str) -> String {
    let kept: String = text
        .chars()
        .filter_map(|character| match character {
            '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => Some(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200b}' | '\u{feff}' => None,
            '\u{200e}' | '\u{200f}' | '\u{61c}' => None,
            _ if character.is_control() => None,
            _ => Some(character),
        })
        .collect();
    kept.trim().to_owned()
}

/// Cleans `text`, and cuts it between two characters to at most `max_bytes`.
pub fn clean_and_cut(text: &str, max_bytes: usize) -> String {
    let text = clean(text);
    text[..text.floor_char_boundary(max_bytes)].trim_end().to_owned()
}

/// A player's name as everyone will see it; never empty.
pub fn name(text: &str) -> String {
    // The first cut bounds the work, and leaves room for what the spelling takes out.
    let spelled = super::spelling::name(&clean_and_cut(text, 8 * MAX_NAME_BYTES));
    let name = clean_and_cut(&spelled, MAX_NAME_BYTES);
    if name.is_empty() { "Player".to_owned() } else { name }
}

pub fn chat(text: &str) -> Result<String, ChatError> {
    let line = clean(text);
    match line.len() {
        0 => Err(ChatError::Empty),
        1..=MAX_CHAT_BYTES => Ok(line),
        length => Err(ChatError::TooLong(length)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_go() {
        assert_eq!(name(" A\u{7}n\u{202e}n\nLee\0 "), "Ann Lee");
        assert_eq!(name("\u{1b}\u{200b}\u{200e}\u{200f}\u{61c}"), "Player");
        assert_eq!(chat("[b]hi[/b] %s"), Ok("[b]hi[/b] %s".to_owned()));
    }

    #[test]
    fn a_long_name_is_cut_between_characters() {
        assert_eq!(name(&format!("a{}", "語".repeat(40))), format!("a{}", "語".repeat(15)));
    }

    #[test]
    fn chat_is_measured_in_bytes() {
        assert!(chat(&"é".repeat(100)).is_ok());
        assert_eq!(chat(&"é".repeat(101)), Err(ChatError::TooLong(202)));
        assert_eq!(chat(" \n"), Err(ChatError::Empty));
    }
}

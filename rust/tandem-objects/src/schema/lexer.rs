//! Splits a schema into tokens. It works on bytes, so a comment may be in any encoding.

use std::fmt::{self, Display};
use std::io::Read;

use data_encoding::HEXLOWER_PERMISSIVE;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A cause, and the offset in the decoded text where it lies.
pub(super) struct Mistake {
    pub at: usize,
    pub cause: String,
}

pub(super) fn mistake<T>(at: usize, cause: impl Into<String>) -> Result<T, Mistake> {
    Err(Mistake { at, cause: cause.into() })
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Integer(u64),
    Real(f64),
    Quoted(Vec<u8>),
    Hex(Vec<u8>),
    Mark(u8),
    End,
}

impl Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(word) => write!(out, "'{word}'"),
            Self::Integer(_) | Self::Real(_) => write!(out, "a number"),
            Self::Quoted(_) | Self::Hex(_) => write!(out, "a string"),
            Self::Mark(mark) => write!(out, "'{}'", char::from(*mark)),
            Self::End => write!(out, "the end of the file"),
        }
    }
}

/// Drops a byte-order mark, and turns UTF-16 into UTF-8. Other bytes stay as they are, as they do
/// for Panda3D, so a default keeps its value.
pub(super) fn decode(source: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut reader =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    reader.read_to_end(&mut text).expect("reading from memory cannot fail");
    text
}

/// The line and the column of an offset.
pub(super) fn position(text: &[u8], at: usize) -> (usize, usize) {
    let before = String::from_utf8_lossy(&text[..at]).replace("\r\n", "\n");
    let (index, last) = before.split(['\r', '\n']).enumerate().last().unwrap_or_default();
    (index + 1, last.chars().count() + 1)
}

/// The tokens with their offsets. The last is [`Token::End`].
pub(super) fn tokens(text: &[u8]) -> Result<Vec<(usize, Token<'_>)>, Mistake> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let rest = &text[at..];
        let (length, token) = match rest {
            [b'/', b'/', ..] => (run(rest, |byte| !matches!(byte, b'\r' | b'\n')), None),
            [b'/', b'*', body @ ..] => match body.windows(2).position(|pair| pair == b"*/") {
                Some(end) => (end + 4, None),
                None => return mistake(at, "this comment is never closed"),
            },
            // A no-break space, or the byte-order mark of a file that was appended to another.
            [0xc2, 0xa0, ..] => (2, None),
            [0xef, 0xbb, 0xbf, ..] => (3, None),
            [byte, ..] if byte.is_ascii_whitespace() || *byte == 0x1a => (1, None),
            _ => token(rest)
                .map(|(length, token)| (length, Some(token)))
                .or_else(|cause| mistake(at, cause))?,
        };
        tokens.extend(token.map(|token| (at, token)));
        at += length;
    }
    tokens.push((at, Token::End));
    Ok(tokens)
}

fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| belongs(byte)).count()
}

fn ascii(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}

fn token(text: &[u8]) -> Result<(usize, Token<'_>), String> {
    match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let length = run(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
            Ok((length, Token::Word(ascii(&text[..length]))))
        }
        [b'"' | b'\'', ..] => quoted(text),
        [b'<', body @ ..] => {
            let digits = run(body, |byte| byte.is_ascii_hexdigit());
            match (HEXLOWER_PERMISSIVE.decode(&body[..digits]), body.get(digits)) {
                (Ok(bytes), Some(b'>')) => Ok((digits + 2, Token::Hex(bytes))),
                _ => Err("expected pairs of hexadecimal digits, then '>'".into()),
            }
        }
        [mark, ..] if b"(){}[],;:=/%*.+-".contains(mark) => Ok((1, Token::Mark(*mark))),
        _ => {
            let found = String::from_utf8_lossy(&text[..text.len().min(4)]).chars().next();
            Err(format!("unexpected character {:?}", found.unwrap_or_default()))
        }
    }
}

fn number(text: &[u8]) -> Result<(usize, Token<'_>), String> {
    let digits = |from: usize| from + run(&text[from..], |byte| byte.is_ascii_digit());
    let integer = |digits: &[u8], radix, length| match u64::from_str_radix(ascii(digits), radix) {
        Ok(value) => Ok((length, Token::Integer(value))),
        Err(_) => Err("this is not a number of at most 64 bits".to_owned()),
    };
    if let [b'0', b'x' | b'X', rest @ ..] = text {
        let length = run(rest, |byte| byte.is_ascii_hexdigit());
        return integer(&rest[..length], 16, length + 2);
    }
    let whole = digits(0);
    if text.get(whole) != Some(&b'.') {
        return integer(&text[..whole], 10, whole);
    }
    let mut end = digits(whole + 1);
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
        text[end..]
    {
        end = digits(end + 2);
    }
    let real = ascii(&text[..end]).parse().ok().filter(|real: &f64| real.is_finite());
    real.map(|real| (end, Token::Real(real))).ok_or_else(|| "this number is too large".into())
}

fn quoted(text: &[u8]) -> Result<(usize, Token<'_>), String> {
    let (mut content, mut at) = (Vec::new(), 1);
    let coded = |digits: &[u8], most: usize, radix: u32| {
        let length = run(digits, |byte| char::from(byte).is_digit(radix)).min(most);
        (u32::from_str_radix(ascii(&digits[..length]), radix).unwrap_or(0) as u8, length)
    };
    loop {
        let (byte, length) = match &text[at..] {
            [] | [b'\r' | b'\n', ..] => return Err("this string is never closed".into()),
            [quote, ..] if *quote == text[0] => return Ok((at + 1, Token::Quoted(content))),
            [b'\\', b'x', digits @ ..] => {
                let (byte, length) = coded(digits, 2, 16);
                (byte, length + 2)
            }
            [b'\\', b'0'..=b'7', ..] => {
                let (byte, length) = coded(&text[at + 1..], 3, 8);
                (byte, length + 1)
            }
            [b'\\', b'\r', b'\n', ..] => (b'\n', 3),
            [b'\\', b'\r', ..] => (b'\n', 2),
            [b'\\', letter, ..] => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                (control.map_or(*letter, |index| 7 + index as u8), 2)
            }
            [byte, ..] => (*byte, 1),
        };
        content.push(byte);
        at += length;
    }
}

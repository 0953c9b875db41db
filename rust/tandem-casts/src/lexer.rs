//! Splits GDScript or C# into words, strings and signs, and drops the comments.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    GdScript,
    CSharp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// Its text is what lies between the quotes.
    String,
    Sign,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Of the text, in bytes.
    pub offset: usize,
    /// Set for the first token of a line that does not continue another with a backslash.
    pub indent: Option<usize>,
}

pub struct Tokens<'a> {
    list: Vec<Token<'a>>,
    /// For each bracket, the one that matches it.
    partners: Vec<Option<usize>>,
}

const PAIRS: [&str; 5] = ["->", ":=", "==", "!=", "=>"];

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str, language: Language) -> Self {
        let mut list = Vec::new();
        let (mut rest, mut indent) = (source.trim_start_matches('\u{feff}'), Some(0));
        while let Some(first) = rest.chars().next() {
            let offset = source.len() - rest.len();
            let mut length = first.len_utf8();
            if first == '\n' {
                indent = Some(0);
            } else if first.is_whitespace() {
                indent = indent.map(|indent| indent + 1);
            } else if let Some(skipped) = skipped_length(rest, language) {
                length = skipped;
            } else {
                let (kind, text);
                (kind, text, length) = read_token(rest, first, language);
                let (offset, text) = (offset + text.start, &rest[text]);
                list.push(Token { kind, text, offset, indent: indent.take() });
            }
            rest = &rest[length..];
        }
        Self { partners: match_brackets(&list), list }
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn get(&self, index: usize) -> Option<&Token<'a>> {
        self.list.get(index)
    }

    fn text_if(&self, index: usize, wanted: impl Fn(Kind) -> bool) -> &'a str {
        self.get(index).filter(|token| wanted(token.kind)).map_or("", |token| token.text)
    }

    /// The word or sign at `index`; empty for a string, and past either end.
    pub fn code(&self, index: usize) -> &'a str {
        self.text_if(index, |kind| kind != Kind::String)
    }

    /// The word or sign `distance` tokens before `index`.
    pub fn before(&self, index: usize, distance: usize) -> &'a str {
        self.code(index.wrapping_sub(distance))
    }

    pub fn word(&self, index: usize) -> &'a str {
        self.text_if(index, |kind| kind == Kind::Word)
    }

    pub fn string(&self, index: usize) -> &'a str {
        self.text_if(index, |kind| kind == Kind::String)
    }

    pub fn indent(&self, index: usize) -> Option<usize> {
        self.get(index)?.indent
    }

    pub fn partner(&self, index: usize) -> Option<usize> {
        *self.partners.get(index)?
    }

    /// The words and strings that are exactly `name`.
    pub fn find(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.count()).filter(move |&index| self.list[index].text == name)
    }

    /// The tokens without the space between them.
    pub fn spell(&self, range: Range<usize>) -> String {
        range.filter_map(|index| Some(self.get(index)?.text)).collect()
    }

    /// The token after this one, or after all that this bracket opens.
    pub fn skip(&self, index: usize) -> usize {
        self.partner(index).map_or(index, |partner| partner.max(index)) + 1
    }

    /// The expression that begins at `start`.
    pub fn expression(&self, start: usize) -> Range<usize> {
        let mut end = start;
        while end < self.count()
            && (end == start || self.indent(end).is_none())
            && !matches!(self.code(end), "," | ";" | ":" | ")" | "]" | "}")
        {
            end = self.skip(end);
        }
        start..end
    }

    /// What lies between the commas in the bracket at `open`.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let close = self.partner(open).unwrap_or(open);
        let (mut arguments, mut start, mut index) = (Vec::new(), open + 1, open + 1);
        while index <= close {
            if (index == close || self.code(index) == ",") && start < index {
                arguments.push(start..index);
                start = index + 1;
            }
            index = self.skip(index);
        }
        arguments
    }

    /// The chain of names, calls and subscripts that ends just before `end`.
    pub fn chain(&self, end: usize) -> Range<usize> {
        let mut start = end;
        while let Some(last) = start.checked_sub(1) {
            if let Some(open) = self.partner(last).filter(|&open| open < last) {
                start = open;
                let callee = self.before(open, 1);
                let is_applied = matches!(callee, ")" | "]")
                    || !(self.word(open.wrapping_sub(1)).is_empty() || is_keyword(callee));
                if !is_applied || self.indent(open).is_some() {
                    break;
                }
            } else if self.list[last].kind == Kind::Sign {
                break;
            } else if matches!(self.before(last, 1), "." | "/") {
                start = last - 1;
            } else {
                start = last - usize::from(matches!(self.before(last, 1), "$" | "%"));
                break;
            }
        }
        start..end
    }
}

/// Those that a bracket may follow without being a call.
fn is_keyword(word: &str) -> bool {
    ["if", "elif", "else", "while", "return", "and", "or", "not", "in", "await", "match"]
        .contains(&word)
}

/// Of the comment, or the backslash and line break, that `rest` begins with.
fn skipped_length(rest: &str, language: Language) -> Option<usize> {
    let line = || rest.find('\n').unwrap_or(rest.len());
    match (language, rest.as_bytes()) {
        (_, [b'#', ..]) | (Language::CSharp, [b'/', b'/', ..]) => Some(line()),
        (Language::CSharp, [b'/', b'*', ..]) => {
            Some(rest[2..].find("*/").map_or(rest.len(), |end| end + 4))
        }
        (Language::GdScript, [b'\\', ..]) => Some((line() + 1).min(rest.len())),
        _ => None,
    }
}

/// Returns its kind, where its text is, and its whole length.
fn read_token(rest: &str, first: char, language: Language) -> (Kind, Range<usize>, usize) {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_verbatim = language == Language::CSharp && rest.starts_with("@\"");
    if is_verbatim || first == '"' || first == '\'' {
        let (text, length) = read_string(rest, is_verbatim);
        (Kind::String, text, length)
    } else if is_word(first) {
        let length = rest.find(|letter| !is_word(letter)).unwrap_or(rest.len());
        (Kind::Word, 0..length, length)
    } else if matches!(first, '&' | '^') && rest[1..].starts_with(['"', '\'']) {
        let (text, length) = read_string(&rest[1..], false);
        (Kind::String, text.start + 1..text.end + 1, length + 1)
    } else {
        let is_pair = PAIRS.iter().any(|pair| rest.starts_with(pair));
        let length = if is_pair { 2 } else { first.len_utf8() };
        (Kind::Sign, 0..length, length)
    }
}

/// Returns where the text of the string that `rest` begins with is, and its whole length.
pub fn read_string(rest: &str, is_verbatim: bool) -> (Range<usize>, usize) {
    let (bytes, open) = (rest.as_bytes(), usize::from(is_verbatim));
    let is_triple = bytes[open..].starts_with(&[bytes[open]; 3]);
    let quotes = &bytes[open..open + if is_triple { 3 } else { 1 }];
    let start = open + quotes.len();
    let mut end = start;
    while end < bytes.len() && !bytes[end..].starts_with(quotes) {
        end += if bytes[end] == b'\\' && !is_verbatim { 2 } else { 1 };
    }
    (start..end.min(bytes.len()), (end + quotes.len()).min(bytes.len()))
}

fn match_brackets(list: &[Token]) -> Vec<Option<usize>> {
    let (mut partners, mut open) = (vec![None; list.len()], Vec::new());
    for (index, token) in list.iter().enumerate().filter(|(_, token)| token.kind == Kind::Sign) {
        if matches!(token.text, "(" | "[" | "{") {
            open.push(index);
        } else if matches!(token.text, ")" | "]" | "}")
            && let Some(opener) = open.pop()
        {
            (partners[opener], partners[index]) = (Some(index), Some(opener));
        }
    }
    partners
}

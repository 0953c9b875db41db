//! A recursive-descent parser, which stops at the first mistake. A name is declared before it is used.

mod class;
mod literal;
mod parameter;
mod switch;

use super::lexer::{self, Mistake, Token, mistake};
use super::types::{Parameter, SIMPLE_TYPES};
use super::{Keywords, Schema};

type Parsed<T> = Result<T, Mistake>;

/// How deep types and values may nest.
const MAX_DEPTH: usize = 32;
const RESERVED: [&str; 10] = [
    "dclass", "struct", "from", "import", "keyword", "typedef", "switch", "case", "default",
    "break",
];

struct Parser<'a> {
    schema: &'a mut Schema,
    tokens: Vec<(usize, Token<'a>)>,
    next: usize,
    depth: usize,
}

pub(super) fn parse(schema: &mut Schema, text: &[u8]) -> Parsed<()> {
    let mut parser = Parser { schema, tokens: lexer::tokens(text)?, next: 0, depth: 0 };
    while *parser.peek(0) != Token::End {
        parser.declaration()?;
    }
    Ok(())
}

impl<'a> Parser<'a> {
    fn declaration(&mut self) -> Parsed<()> {
        let name_at = self.tokens.get(self.next + 1).map_or(0, |token| token.0);
        if self.eat(b';') {
            Ok(())
        } else if self.eat_word("dclass") {
            self.top_level_class(false)
        } else if self.eat_word("struct") {
            self.top_level_class(true)
        } else if self.eat_word("switch") {
            let (name, switch) = self.switch()?;
            self.define(name_at, &name, switch)
        } else if self.eat_word("typedef") {
            let parameter = self.parameter()?;
            if parameter.name.is_empty() {
                return self.expected("a name for the type");
            }
            self.define(name_at, &parameter.name.clone(), parameter)
        } else if self.eat_word("keyword") {
            while let Token::Word(word) = *self.peek(0)
                && !is_reserved(word)
            {
                self.schema.declared_keywords.push(word.to_owned());
                self.next += 1;
            }
            Ok(())
        } else if self.eat_word("import") {
            self.path(b"./")
        } else if self.eat_word("from") {
            self.path(b"./")?;
            if !self.eat_word("import") {
                return self.expected("'import'");
            }
            if self.eat(b'*') { Ok(()) } else { self.path(b"/,") }
        } else {
            self.expected("dclass, struct, typedef, switch, keyword, import or from")
        }
    }

    /// Skips the names of an import. They point at Python code; views are found by class name.
    fn path(&mut self, separators: &[u8]) -> Parsed<()> {
        loop {
            if !matches!(self.peek(0), Token::Word(word) if !RESERVED.contains(word)) {
                return self.expected("a name to import");
            }
            self.next += 1;
            if !separators.iter().any(|&mark| self.eat(mark)) {
                return Ok(());
            }
        }
    }

    fn define(&mut self, at: usize, name: &str, parameter: Parameter) -> Parsed<()> {
        let unnamed = Parameter { name: String::new(), ..parameter };
        if !name.is_empty() && self.schema.types.insert(name.to_owned(), unnamed).is_some() {
            return mistake(at, format!("'{name}' is already declared"));
        }
        Ok(())
    }

    fn peek(&self, ahead: usize) -> &Token<'a> {
        self.tokens.get(self.next + ahead).map_or(&Token::End, |token| &token.1)
    }

    fn at(&self) -> usize {
        self.tokens[self.next].0
    }

    fn eat_token(&mut self, token: Token) -> bool {
        let found = *self.peek(0) == token;
        self.next += usize::from(found);
        found
    }

    fn eat(&mut self, mark: u8) -> bool {
        self.eat_token(Token::Mark(mark))
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    fn expect(&mut self, mark: u8) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(&Token::Mark(mark).to_string()) }
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        mistake(self.at(), format!("expected {what}, found {}", self.peek(0)))
    }

    fn is_declared_keyword(&self, word: &str) -> bool {
        self.schema.declared_keywords.iter().any(|known| known == word)
    }

    fn is_keyword(&self, word: &str) -> bool {
        Keywords::named(word).is_some() || self.is_declared_keyword(word)
    }

    fn peek_name(&self) -> Option<&'a str> {
        match *self.peek(0) {
            Token::Word(word) if !is_reserved(word) && !self.is_keyword(word) => Some(word),
            _ => None,
        }
    }

    fn name(&mut self) -> Option<&'a str> {
        let name = self.peek_name()?;
        self.next += 1;
        Some(name)
    }

    /// Whether a name and then `mark` come next.
    fn name_before(&self, mark: u8) -> bool {
        *self.peek(1) == Token::Mark(mark) && self.peek_name().is_some()
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return too_deep(self.at());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

fn too_deep<T>(at: usize) -> Parsed<T> {
    mistake(at, format!("this nests more than {MAX_DEPTH} levels deep"))
}

fn is_reserved(word: &str) -> bool {
    RESERVED.contains(&word) || SIMPLE_TYPES.iter().any(|simple| simple.0 == word)
}

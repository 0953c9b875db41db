//! `switch`, whose cases fall through until a `break`, as in C.

use super::{Parsed, Parser};
use crate::schema::lexer::{Token, mistake};
use crate::schema::types::{Kind, Parameter, Switch};

impl Parser<'_> {
    /// What follows the word `switch`. Gives its name too, which may be empty.
    pub(super) fn switch(&mut self) -> Parsed<(String, Parameter)> {
        let name = self.name().unwrap_or_default().to_owned();
        self.expect(b'(')?;
        let (key_method, key) = if self.name_before(b'(') || *self.peek(0) == Token::Mark(b'(') {
            let (method, parameters) = self.method()?;
            (Some(method), Parameter::of(Kind::Tuple(parameters)))
        } else {
            (None, self.parameter()?)
        };
        self.expect(b')')?;
        self.expect(b'{')?;
        // A case without a key is the default. Those from `open` on have met no `break` yet.
        let mut bodies: Vec<(Option<Vec<u8>>, Vec<Parameter>)> = Vec::new();
        let mut open = 0;
        while !self.eat(b'}') {
            let at = self.at();
            if self.eat(b';') {
                continue;
            }
            let is_case = self.eat_word("case");
            if is_case || self.eat_word("default") {
                let value = if is_case { Some(self.packed_literal(&key, "case")?) } else { None };
                self.expect(b':')?;
                if bodies.iter().any(|(other, _)| *other == value) {
                    return mistake(at, "the switch already has this case");
                }
                bodies.push((value, Vec::new()));
                continue;
            }
            if self.eat_word("break") {
                open = bodies.len();
            } else if open == bodies.len() {
                return self.expected("'case' or 'default'");
            } else {
                let member = self.parameter()?;
                for (_, members) in &mut bodies[open..] {
                    let taken = members.iter().chain([&key]).any(|other| other.name == member.name);
                    if taken && !member.name.is_empty() {
                        return mistake(
                            at,
                            format!("there is already a field called '{}'", member.name),
                        );
                    }
                    members.push(member.clone());
                }
            }
            self.expect(b';')?;
        }
        let mut switch =
            Switch { name: name.clone(), key, key_method, cases: Vec::new(), default: None };
        for (value, members) in bodies {
            match value {
                Some(value) => switch.cases.push((value, members)),
                None => switch.default = Some(members),
            }
        }
        Ok((name, Parameter::of(Kind::Switch(switch))))
    }
}

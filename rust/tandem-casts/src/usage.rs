//! Whether a project uses anything of Tandem's, gathered from one file after another.

use std::collections::HashSet;

use crate::lexer::{Kind, Tokens};
use crate::origin::{Origin, Origins, is_api_getter};
use crate::scopes::{Declaration, Scopes};
use crate::{ADDON, Engine, STOCK_API};

pub struct Usage<'a> {
    engine: &'a dyn Engine,
    is_certain: bool,
    /// The members of scripts that hold or return the default API.
    holders: HashSet<String>,
    /// The names, declared in other scripts, that a member of Tandem's API is asked of.
    receivers: HashSet<String>,
}

impl<'a> Usage<'a> {
    pub fn new(engine: &'a dyn Engine) -> Self {
        Self { engine, is_certain: false, holders: HashSet::new(), receivers: HashSet::new() }
    }

    pub fn is_found(&self) -> bool {
        self.is_certain || !self.holders.is_disjoint(&self.receivers)
    }

    /// A name or a path from anywhere in the project.
    pub fn note_name(&mut self, name: &str) {
        let is_addons = |path: &str| {
            path.contains(ADDON.trim_start_matches("res://"))
                && (path.ends_with(".gd") || path.ends_with(".tscn"))
        };
        // That is how an autoload is marked as a singleton.
        let name = name.trim_start_matches('*');
        self.is_certain |= if name.starts_with("uid://") {
            self.engine.resolve_uid(name).is_some_and(|path| is_addons(&path))
        } else {
            is_addons(name) || (name.starts_with("Tandem") && self.engine.is_tandem_class(name))
        };
    }

    pub fn note_script(&mut self, tokens: &Tokens) {
        let scopes = Scopes::new(tokens);
        let origins = Origins::new(&scopes);
        let holds_default = |declaration: &Declaration| {
            let annotation = declaration.annotation.map(|token| tokens.code(token));
            annotation == Some("MultiplayerAPI")
                || (annotation != Some(STOCK_API)
                    && origins.of_declared(declaration) == Origin::Default)
        };
        for member in scopes.declarations.iter().filter(|it| scopes.is_member(it)) {
            if holds_default(member) {
                self.holders.insert(tokens.word(member.name).to_owned());
            }
        }
        for (index, token) in (0..).map_while(|index| Some((index, tokens.get(index)?))) {
            if token.kind == Kind::Sign || only_asks(tokens, index) {
                continue;
            }
            self.note_name(token.text);
            let Some(end) = end_of_receiver(tokens, index) else { continue };
            if !self.engine.is_tandem_member(token.text) {
                continue;
            }
            let name = tokens.partner(end.wrapping_sub(1)).unwrap_or(end).wrapping_sub(1);
            if let Some(declaration) = scopes.resolve(name) {
                self.is_certain |= holds_default(declaration);
            } else if is_api_getter(tokens.code(name))
                || origins.of(tokens.chain(end)) == Origin::Default
            {
                self.is_certain = true;
            } else if !tokens.word(name).is_empty() {
                self.receivers.insert(tokens.word(name).to_owned());
            }
        }
    }
}

/// A string with which a script finds out whether Tandem is there.
fn only_asks(tokens: &Tokens, index: usize) -> bool {
    !tokens.string(index).is_empty()
        && (matches!(
            tokens.before(index, 2),
            "class_exists" | "is_class" | "ClassExists" | "IsClass"
        ) || [tokens.before(index, 1), tokens.code(index + 1)]
            .iter()
            .any(|it| matches!(*it, "==" | "!=")))
}

/// If this word or string names a member of some value, the token after that value.
fn end_of_receiver(tokens: &Tokens, index: usize) -> Option<usize> {
    let before = |distance| tokens.before(index, distance);
    if tokens.string(index).is_empty() {
        return (before(1) == ".").then(|| index - 1);
    }
    let is_accessor =
        ["get", "set", "call", "connect"].iter().any(|name| before(2).eq_ignore_ascii_case(name));
    match (before(3), before(1)) {
        (_, "[") => Some(index - 1),
        (".", "(") if is_accessor => Some(index - 3),
        _ => None,
    }
}

//! Follows a GDScript expression back to the API that it stands for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use crate::STOCK_API;
use crate::scopes::{Declaration, Kind, Scopes};

/// Through how many variables and calls a value is followed.
const MAX_DEPTH: usize = 32;
/// The path of the whole tree, as `set_multiplayer()` takes it.
const WHOLE_TREE: &str = "";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A `SceneMultiplayer` that this script made.
    Own,
    Unknown,
    /// At least sometimes the API that the engine made, which Tandem replaces.
    Default,
}

/// Whether this name gives a node's or the tree's API, in GDScript or C#.
pub fn is_api_getter(name: &str) -> bool {
    matches!(
        name,
        "multiplayer"
            | "get_multiplayer"
            | "create_default_interface"
            | "Multiplayer"
            | "GetMultiplayer"
            | "CreateDefaultInterface"
    )
}

pub struct Origins<'a> {
    scopes: &'a Scopes<'a>,
    /// The paths, as written, that the script gives an API of its own.
    own_branches: Vec<String>,
    /// By the token of a declaration's name.
    known: RefCell<HashMap<usize, Origin>>,
}

impl<'a> Origins<'a> {
    pub fn new(scopes: &'a Scopes<'a>) -> Self {
        let mut this = Self { scopes, own_branches: Vec::new(), known: RefCell::default() };
        let calls = scopes.tokens.find("set_multiplayer").filter(|&it| scopes.is_unconditional(it));
        let branches = calls.filter_map(|call| {
            let mut arguments = scopes.tokens.arguments(call + 1).into_iter();
            if this.of(arguments.next()?) != Origin::Own {
                return None;
            }
            Some(this.spell_path(arguments.next().unwrap_or_default()))
        });
        this.own_branches = branches.collect();
        this.known.take();
        this
    }

    pub fn of(&self, expression: Range<usize>) -> Origin {
        self.follow(expression, 0)
    }

    pub fn of_declared(&self, declaration: &Declaration) -> Origin {
        self.follow_declared(declaration, 0)
    }

    fn follow(&self, expression: Range<usize>, depth: usize) -> Origin {
        let (tokens, Range { start, end }) = (self.scopes.tokens, expression);
        if start >= end || depth > MAX_DEPTH {
            return Origin::Unknown;
        } else if tokens.code(start) == "(" && tokens.partner(start) == Some(end - 1) {
            return self.follow(start + 1..end - 1, depth + 1);
        } else if tokens.before(end, 2) == "as" {
            return self.follow(start..end - 2, depth + 1);
        } else if tokens.chain(end).start != start {
            let has_default = (start..end).any(|index| is_api_getter(tokens.code(index)));
            let is_choice = (start..end).any(|index| tokens.code(index) == "else");
            return if has_default && is_choice { Origin::Default } else { Origin::Unknown };
        }
        let open = if tokens.code(end - 1) == ")" { tokens.partner(end - 1) } else { None };
        let name = open.unwrap_or(end).wrapping_sub(1);
        if tokens.spell(start..end) == format!("{STOCK_API}.new()") {
            Origin::Own
        } else if let Some(declaration) = self.scopes.resolve(name) {
            self.follow_declared(declaration, depth + 1)
        } else if !is_api_getter(tokens.code(name)) {
            Origin::Unknown
        } else if self.is_own_branch(start, name) {
            Origin::Own
        } else {
            Origin::Default
        }
    }

    fn follow_declared(&self, declaration: &Declaration, depth: usize) -> Origin {
        if let Some(&known) = self.known.borrow().get(&declaration.name) {
            return known;
        }
        self.known.borrow_mut().insert(declaration.name, Origin::Unknown);
        let values = self.scopes.values(declaration).into_iter();
        let mut origin = values.map(|it| self.follow(it, depth)).max().unwrap_or(Origin::Unknown);
        if self.is_open_to_others(declaration) {
            origin = origin.max(Origin::Unknown);
        }
        self.known.borrow_mut().insert(declaration.name, origin);
        origin
    }

    /// Whether another script could pass the default API for it without an error.
    fn is_open_to_others(&self, declaration: &Declaration) -> bool {
        let tokens = self.scopes.tokens;
        let is_stock = declaration.annotation.is_some_and(|it| tokens.code(it) == STOCK_API);
        matches!(declaration.kind, Kind::Parameter(function, _)
            if !is_stock && !tokens.word(function).starts_with('_'))
    }

    /// For the chain from `start` that ends in the API's getter at `getter`.
    fn is_own_branch(&self, start: usize, getter: usize) -> bool {
        let tokens = self.scopes.tokens;
        if tokens.code(getter) == "create_default_interface" {
            return false;
        }
        let is_call = tokens.code(getter + 1) == "(";
        let path = match tokens.arguments(getter + 1).pop() {
            Some(path) if is_call => self.spell_path(path),
            _ => self.spell_path(start..getter) + "get_path()",
        };
        // `$Lobby.multiplayer` is served by the API of "/root/Main/Lobby".
        let child = tokens.spell(start..getter);
        let child = child.strip_prefix(['$', '%']).and_then(|child| child.strip_suffix('.'));
        let ends_in_child = |own: &str| child.is_some_and(|it| own.ends_with(&format!("/{it}")));
        self.own_branches.iter().any(|own| own == WHOLE_TREE || *own == path || ends_in_child(own))
    }

    /// A variable that is set only once stands for its value.
    fn spell_path(&self, mut path: Range<usize>) -> String {
        if path.len() == 1
            && let Some(variable) = self.scopes.resolve(path.start)
            && let [value] = &self.scopes.values(variable)[..]
            && !self.scopes.tokens.spell(value.clone()).is_empty()
        {
            path = value.clone();
        }
        self.scopes.tokens.spell(path).trim_start_matches("self.").to_owned()
    }
}

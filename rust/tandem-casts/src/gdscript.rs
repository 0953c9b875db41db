//! Decides which mentions of `SceneMultiplayer` in a GDScript are casts of the default API.

use std::ops::Range;

use crate::STOCK_API;
use crate::lexer::{Kind, Tokens};
use crate::origin::{Origin, Origins, is_api_getter};
use crate::scopes::Scopes;

/// Each token that takes a value for a `SceneMultiplayer` or makes one, and whether that value is
/// sure to be an API that the script made.
pub fn casts(tokens: &Tokens) -> Vec<(usize, bool)> {
    let scopes = Scopes::new(tokens);
    let origins = Origins::new(&scopes);
    let is_own = |mention| {
        let declared = scopes.declarations.iter().find(|it| it.annotation == Some(mention));
        if is_constructor(tokens, mention) {
            Some(true)
        } else if let Some(operand) = operand_of(tokens, mention) {
            Some(origins.of(operand) == Origin::Own)
        } else if !is_type(tokens, mention) {
            None
        } else if let Some(declared) = declared {
            Some(origins.of_declared(declared) == Origin::Own)
        } else {
            Some(!may_hold_default(tokens))
        }
    };
    tokens.find(STOCK_API).filter_map(|mention| Some((mention, is_own(mention)?))).collect()
}

fn is_constructor(tokens: &Tokens, start: usize) -> bool {
    tokens.code(start) == STOCK_API && tokens.spell(start + 1..start + 3) == ".new"
}

/// Not a string, a base class, or the holder of a constant or a constructor.
fn is_type(tokens: &Tokens, mention: usize) -> bool {
    tokens.code(mention) == STOCK_API
        && tokens.code(mention + 1) != "."
        && !matches!(tokens.before(mention, 1), "extends" | ".")
}

/// For a mention that is tied to no value, as in the type of an array. A script that makes its own
/// APIs and never asks for the default one means those.
fn may_hold_default(tokens: &Tokens) -> bool {
    let mut all = 0..tokens.count();
    all.clone().any(|index| is_api_getter(tokens.code(index)))
        || !all.any(|index| is_constructor(tokens, index))
}

/// The value that this mention casts, or tests the type of.
fn operand_of(tokens: &Tokens, mention: usize) -> Option<Range<usize>> {
    let before = |distance| tokens.before(mention, distance);
    let end = if tokens.get(mention)?.kind == Kind::String {
        if [before(3), before(2), before(1)] == [".", "is_class", "("] {
            mention - 3
        } else if matches!(before(1), "==" | "!=") && [before(5), before(4)] == [".", "get_class"] {
            mention - 5
        } else {
            return None;
        }
    } else if !is_type(tokens, mention) {
        return None;
    } else if matches!(before(1), "as" | "is") {
        mention - 1
    } else if [before(2), before(1)] == ["is", "not"] {
        mention - 2
    } else {
        let open =
            tokens.partner(mention + 1).filter(|&it| tokens.before(it, 1) == "is_instance_of");
        return tokens.arguments(open?).into_iter().next();
    };
    let chain = tokens.chain(end);
    // `as` binds more loosely than a choice, so its operand is then more than this chain.
    let is_chosen = before(1) == "as" && tokens.before(chain.start, 1) == "else";
    Some(if is_chosen { end..end } else { chain })
}

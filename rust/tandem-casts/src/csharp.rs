//! Finds casts to `SceneMultiplayer` in C#, where no variable takes the default API without one.

use crate::STOCK_API;
use crate::lexer::Tokens;

/// As [`crate::gdscript::casts`], but no value is followed, and so none is known to be the script's.
pub fn casts(tokens: &Tokens) -> Vec<(usize, bool)> {
    tokens.find(STOCK_API).filter(|&it| is_cast(tokens, it)).map(|it| (it, false)).collect()
}

fn is_cast(tokens: &Tokens, mention: usize) -> bool {
    let start = tokens.chain(mention + 1).start;
    let (before, after) = (tokens.before(start, 1), tokens.code(mention + 1));
    tokens.code(mention) == STOCK_API
        && match (before, after) {
            (_, ".") => false,
            ("(", ")") => !matches!(tokens.before(start, 2), "typeof" | "nameof" | "default"),
            ("as" | "is" | "not" | "case", _) => true,
            // An arm of a switch expression.
            _ => after == "=>" || tokens.code(mention + 2) == "=>" && matches!(before, "{" | ","),
        }
}

//! The engine does not tell which function `set = …` names, or that a variable has one.

use crate::lexer::{Language, Tokens};

/// The variables of a GDScript's outer class that are declared with `set = function`.
pub fn variables_with_named_setters(source: &str) -> Vec<String> {
    let tokens = Tokens::new(source, Language::GdScript);
    let (mut found, mut variable, mut is_outer, mut index) = (Vec::new(), None, true, 0);
    while index < tokens.count() {
        if let Some(indent) = tokens.indent(index) {
            is_outer = indent == 0;
            variable = if is_outer { None } else { variable };
        }
        match tokens.code(index) {
            "func" | "class" => (variable, is_outer) = (None, false),
            "var" => variable = is_outer.then(|| tokens.word(index + 1)),
            "set" if tokens.code(index + 1) == "=" && tokens.before(index, 1) != "var" => {
                found.extend(variable.take().map(String::from));
            }
            _ => {}
        }
        index = tokens.skip(index);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_found_and_nothing_else() {
        let source = "var a: set = apply
@export_range(0, 9) var b: int = 3: get = read, set = apply
var c := {
set = 1}:
\tget = read,
\tset = apply
var plain := {set = 1}  # : set = apply
var text := \"x: set = apply\"
var set = 1
class Inner:
\tvar inner: set = apply
func apply(value):
\tvar local = 1
\tset = value
";
        assert_eq!(variables_with_named_setters(source), ["a", "b", "c"]);
    }
}

//! The variables, parameters and functions of one GDScript, and what the script puts in each.

use std::ops::Range;

use crate::lexer::Tokens;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Variable,
    /// Of the function whose name is at that token, at that position.
    Parameter(usize, usize),
    Function,
}

pub struct Declaration {
    pub kind: Kind,
    /// The token of its name.
    pub name: usize,
    /// The first token of its type, or of what a function returns.
    pub annotation: Option<usize>,
    /// The tokens that can see it.
    scope: Range<usize>,
}

pub struct Scopes<'a> {
    pub tokens: &'a Tokens<'a>,
    pub declarations: Vec<Declaration>,
}

impl<'a> Scopes<'a> {
    pub fn new(tokens: &'a Tokens<'a>) -> Self {
        let mut this = Self { tokens, declarations: Vec::new() };
        for index in 0..tokens.count() {
            match tokens.code(index) {
                "var" | "const" => {
                    let scope = this.block_around(index);
                    // A local variable hides a member only from its own line on.
                    let is_member = scope.start == 0 || this.header_word(&scope) == "class";
                    let start = if is_member { scope.start } else { index };
                    this.declare(Kind::Variable, index + 1, start..scope.end);
                }
                "for" => this.declare(Kind::Variable, index + 1, index..this.end_of_body(index)),
                "func" | "signal" => this.declare_function(index),
                _ => {}
            }
        }
        this
    }

    fn declare(&mut self, kind: Kind, name: usize, scope: Range<usize>) {
        let annotation = (self.tokens.code(name + 1) == ":").then_some(name + 2);
        self.declarations.push(Declaration { kind, name, annotation, scope });
    }

    fn declare_function(&mut self, keyword: usize) {
        let is_lambda = self.tokens.code(keyword + 1) == "(";
        let (name, open) =
            if is_lambda { (keyword, keyword + 1) } else { (keyword + 1, keyword + 2) };
        let after = self.tokens.skip(open);
        let annotation = (self.tokens.code(after) == "->").then_some(after + 1);
        let scope = self.block_around(keyword);
        self.declarations.push(Declaration { kind: Kind::Function, name, annotation, scope });
        let body = open..self.end_of_body(keyword);
        for (position, parameter) in self.tokens.arguments(open).into_iter().enumerate() {
            self.declare(Kind::Parameter(name, position), parameter.start, body.clone());
        }
    }

    /// The first token of the line, and its indentation.
    fn line_of(&self, index: usize) -> (usize, usize) {
        (0..=index).rev().find_map(|it| Some((it, self.tokens.indent(it)?))).unwrap_or((0, 0))
    }

    /// The first line after `index` that is indented by less than `indent`.
    fn dedent_after(&self, mut index: usize, indent: usize) -> usize {
        loop {
            index = self.tokens.skip(index);
            if index >= self.tokens.count()
                || self.tokens.indent(index).is_some_and(|it| it < indent)
            {
                return index;
            }
        }
    }

    fn end_of_body(&self, header: usize) -> usize {
        self.dedent_after(header, self.line_of(header).1 + 1)
    }

    /// The block that holds this token, from the start of its header's line.
    fn block_around(&self, index: usize) -> Range<usize> {
        let indent = self.line_of(index).1;
        if indent == 0 {
            return 0..self.tokens.count();
        }
        // The last line of a header may begin with the bracket that closes its parameters.
        let is_header = |&line: &usize| {
            self.tokens.indent(line).is_some_and(|it| it < indent) && self.tokens.code(line) != ")"
        };
        (0..index).rev().find(is_header).unwrap_or(0)..self.dedent_after(index, indent)
    }

    fn header_word(&self, block: &Range<usize>) -> &'a str {
        self.tokens.code(block.start + usize::from(self.tokens.code(block.start) == "static"))
    }

    /// Whether this token is in a function's own block, and so under no condition.
    pub fn is_unconditional(&self, index: usize) -> bool {
        self.header_word(&self.block_around(index)) == "func"
            && !matches!(self.tokens.code(self.line_of(index).0), "if" | "elif" | "else")
    }

    /// Whether another script can reach it.
    pub fn is_member(&self, declaration: &Declaration) -> bool {
        declaration.scope == (0..self.tokens.count())
    }

    /// What the name at this token stands for, unless it is a member of another object.
    pub fn resolve(&self, index: usize) -> Option<&Declaration> {
        let (name, is_qualified) = (self.tokens.word(index), self.tokens.before(index, 1) == ".");
        if is_qualified && self.tokens.before(index, 2) != "self" {
            return None;
        }
        let visible = (self.declarations.iter())
            .filter(|it| self.tokens.word(it.name) == name && it.scope.contains(&index));
        if is_qualified {
            visible.max_by_key(|it| it.scope.len())
        } else {
            visible.min_by_key(|it| it.scope.len())
        }
    }

    /// The tokens that name it, its declaration among them.
    fn mentions(&self, name: usize) -> impl Iterator<Item = usize> {
        (self.tokens.find(self.tokens.word(name)))
            .filter(move |&index| self.resolve(index).is_some_and(|found| found.name == name))
    }

    /// The expressions that this script assigns to it, passes for it or returns from it, apart
    /// from `null`.
    pub fn values(&self, declaration: &Declaration) -> Vec<Range<usize>> {
        let (tokens, name) = (self.tokens, declaration.name);
        let mut values: Vec<_> = if declaration.kind == Kind::Function {
            let returns = (name..self.end_of_body(name)).filter(|&it| tokens.code(it) == "return");
            returns.map(|keyword| tokens.expression(keyword + 1)).collect()
        } else {
            let after = |mention| match declaration.annotation {
                Some(annotation) if mention == name => annotation + 1,
                _ => mention + 1,
            };
            (self.mentions(name).map(after))
                .filter(|&sign| matches!(tokens.code(sign), "=" | ":="))
                .map(|sign| tokens.expression(sign + 1))
                .collect()
        };
        if let Kind::Parameter(function, position) = declaration.kind {
            for call in self.mentions(function).filter(|&mention| mention != function) {
                if tokens.code(call + 1) == "(" {
                    values.extend(tokens.arguments(call + 1).into_iter().nth(position));
                } else {
                    // As a callable it may be given anything, for which an empty expression stands.
                    values.push(call..call);
                }
            }
        }
        values.retain(|value| tokens.spell(value.clone()) != "null");
        values
    }
}

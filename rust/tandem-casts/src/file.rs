//! Reads one file of a project, of whichever format.

use std::borrow::Cow;

use memchr::memmem;

use crate::lexer::{Kind, Language, Tokens};
use crate::usage::Usage;
use crate::{Cast, STOCK_API, TANDEM_API, csharp, gdscript, scene};

/// How much of a line is shown.
const MAX_EXCERPT_CHARS: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Script(Language),
    TextScene,
    BinaryScene,
    /// `project.godot`, which names the autoloads and the main scene.
    Settings,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "gd" => Some(Self::Script(Language::GdScript)),
            "cs" => Some(Self::Script(Language::CSharp)),
            "tscn" | "tres" => Some(Self::TextScene),
            "scn" => Some(Self::BinaryScene),
            "godot" => Some(Self::Settings),
            _ => None,
        }
    }

    pub fn is_rewritable(self) -> bool {
        matches!(self, Self::Script(Language::GdScript) | Self::TextScene)
    }
}

pub struct File {
    pub format: Format,
    pub contents: Vec<u8>,
}

impl File {
    fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.contents)
    }

    /// Calls `visit` with each script in the file.
    fn each_script(&self, mut visit: impl FnMut(&Tokens)) {
        let mut gdscript = |source: &str| visit(&Tokens::new(source, Language::GdScript));
        match self.format {
            Format::Script(language) => visit(&Tokens::new(&self.text(), language)),
            Format::TextScene => {
                scene::built_in_scripts(&self.text()).for_each(|it| gdscript(&it.source))
            }
            Format::BinaryScene => self.binary_scripts().for_each(gdscript),
            Format::Settings => {}
        }
    }

    fn binary_scripts(&self) -> impl Iterator<Item = &str> {
        scene::binary_strings(&self.contents)
            .filter(|it| it.contains('\n') && it.contains("extends"))
    }

    /// Outside comments, and whether or not in a cast.
    pub fn names_stock_api(&self) -> bool {
        let mut is_named = false;
        if memmem::find(&self.contents, STOCK_API.as_bytes()).is_some() {
            self.each_script(|tokens| is_named |= tokens.find(STOCK_API).next().is_some());
        }
        is_named
    }

    pub fn note_usage(&self, usage: &mut Usage) {
        match self.format {
            Format::Script(_) => {}
            Format::TextScene => scene::names(&self.text()).for_each(|name| usage.note_name(name)),
            Format::BinaryScene => {
                scene::binary_strings(&self.contents).for_each(|name| usage.note_name(name));
            }
            Format::Settings => {
                let text = self.text();
                for line in text.lines().filter(|line| !line.starts_with(';')) {
                    let tokens = Tokens::new(line, Language::GdScript);
                    let values = (0..).map_while(|index| tokens.get(index));
                    // A class that a setting names is the project's title, or the like.
                    let paths =
                        values.filter(|it| it.kind == Kind::String && it.text.contains("://"));
                    paths.for_each(|path| usage.note_name(path.text));
                }
            }
        }
        self.each_script(|tokens| usage.note_script(tokens));
    }

    /// One for each line that has any. In a binary scene, lines are those of its script.
    pub fn casts(&self, path: &str) -> Vec<Cast> {
        let in_text = |text: &str, format| -> Vec<Cast> {
            let cast_at = |(offset, is_own)| {
                let (before, after) = text.split_at(offset);
                let start = before.rfind('\n').map_or(0, |end| end + 1);
                let end = offset + after.find('\n').unwrap_or(after.len());
                let code = text[start..end].trim().chars().take(MAX_EXCERPT_CHARS).collect();
                let line = before.matches('\n').count() as u32 + 1;
                Cast { path: path.to_owned(), line, code, is_own }
            };
            offsets_of_casts(text, format).into_iter().map(cast_at).collect()
        };
        let mut casts = if self.format == Format::BinaryScene {
            let format = Format::Script(Language::GdScript);
            self.binary_scripts().flat_map(|source| in_text(source, format)).collect()
        } else {
            in_text(&self.text(), self.format)
        };
        casts.dedup_by(|next, first| {
            let is_same = (next.line, &next.code) == (first.line, &first.code);
            first.is_own &= next.is_own || !is_same;
            is_same
        });
        casts
    }
}

/// Where the name in each begins, in order, and its [`Cast::is_own`].
fn offsets_of_casts(text: &str, format: Format) -> Vec<(usize, bool)> {
    match format {
        Format::Script(language) => {
            let tokens = Tokens::new(text, language);
            let casts = match language {
                Language::GdScript => gdscript::casts(&tokens),
                Language::CSharp => csharp::casts(&tokens),
            };
            casts
                .into_iter()
                .filter_map(|(index, is_own)| Some((tokens.get(index)?.offset, is_own)))
                .collect()
        }
        Format::TextScene => scene::built_in_scripts(text)
            .flat_map(|script| {
                let casts = offsets_of_casts(&script.source, Format::Script(Language::GdScript));
                casts.into_iter().map(move |(offset, is_own)| (script.offsets[offset], is_own))
            })
            .filter(|&(offset, _)| text[offset..].starts_with(STOCK_API))
            .collect(),
        Format::BinaryScene | Format::Settings => Vec::new(),
    }
}

/// The text of the file at `path` with `TandemMultiplayer` in each cast, and nothing else changed.
/// C# cannot name an extension's class, and comes back as it is.
///
/// The APIs that a project makes itself must be rewritten with the rest: one that reached a
/// rewritten cast from another script would come out as `null`.
pub fn rewrite(path: &str, text: &str) -> String {
    let mut rewritten = text.to_owned();
    if let Some(format) = Format::of(path).filter(|format| format.is_rewritable()) {
        for (offset, _) in offsets_of_casts(text, format).into_iter().rev() {
            rewritten.replace_range(offset..offset + STOCK_API.len(), TANDEM_API);
        }
    }
    rewritten
}

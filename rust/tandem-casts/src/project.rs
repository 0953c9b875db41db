//! Walks a project's folder.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::file::{File, Format};
use crate::usage::Usage;
use crate::{ADDON, Engine, scene};

/// A line that takes a value for a `SceneMultiplayer`, or makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cast {
    /// With `res://`.
    pub path: String,
    /// From 1.
    pub line: u32,
    pub code: String,
    /// The value is an API that the script made, so the line works as it is.
    pub is_own: bool,
}

impl Cast {
    /// Whether [`rewrite`](crate::rewrite) mends it.
    pub fn is_rewritable(&self) -> bool {
        Format::of(&self.path).is_some_and(Format::is_rewritable)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Survey {
    /// The project names `SceneMultiplayer` and uses nothing of Tandem's, so it keeps that API.
    Stock,
    /// Tandem replaces the default API, which breaks those of these that are not a script's own.
    Replaced(Vec<Cast>),
}

/// Reads the scripts and scenes under `root`. A file that cannot be read is one that the engine
/// cannot load either, and is passed over.
pub fn survey(root: &Path, engine: &dyn Engine) -> Survey {
    let sources = sources(root);
    let mut casts = None;
    for source in &sources {
        if let Some(file) = source.read(engine).filter(File::names_stock_api) {
            casts.get_or_insert_with(Vec::new).extend(file.casts(&source.path));
        }
    }
    // Most projects never name the type, and are spared the slower search for what they use.
    match casts {
        Some(_) if !uses_tandem(&sources, engine) => Survey::Stock,
        casts => Survey::Replaced(casts.unwrap_or_default()),
    }
}

fn uses_tandem(sources: &[Source], engine: &dyn Engine) -> bool {
    let mut usage = Usage::new(engine);
    for file in sources.iter().filter_map(|source| source.read(engine)) {
        file.note_usage(&mut usage);
        if usage.is_found() {
            return true;
        }
    }
    false
}

struct Source {
    /// With `res://`.
    path: String,
    location: PathBuf,
    format: Format,
}

impl Source {
    fn read(&self, engine: &dyn Engine) -> Option<File> {
        let mut contents = std::fs::read(&self.location).ok()?;
        if self.format == Format::BinaryScene {
            contents = scene::unpack(contents, engine)?;
        }
        Some(File { format: self.format, contents })
    }
}

/// The files that the editor would list, without Tandem's own.
fn sources(root: &Path) -> Vec<Source> {
    let addon = root.join(ADDON.trim_start_matches("res://"));
    let is_listed = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_apart = entry.file_type().is_dir()
            && (entry.path() == addon
                || [".gdignore", "project.godot"].iter().any(|it| entry.path().join(it).exists()));
        entry.depth() == 0 || !(is_hidden || is_apart)
    };
    let source = |entry: DirEntry| {
        if !entry.file_type().is_file() {
            return None;
        }
        let format = Format::of(entry.file_name().to_str()?)?;
        let parts: Option<Vec<_>> =
            entry.path().strip_prefix(root).ok()?.iter().map(|part| part.to_str()).collect();
        let path = format!("res://{}", parts?.join("/"));
        Some(Source { path, location: entry.into_path(), format })
    };
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(is_listed).flatten().filter_map(source).collect()
}

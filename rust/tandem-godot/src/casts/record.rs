//! The result of the survey as an exported game carries it: the class of the default API, then a
//! line for each cast. It holds none of the game's code.

use godot::classes::{FileAccess, ResourceLoader};
use godot::prelude::*;
use tandem_casts::{Cast, STOCK_API, Survey, TANDEM_API};

pub const PATH: &str = "res://addons/tandem/default_api.txt";

pub fn write(survey: &Survey) -> String {
    match survey {
        Survey::Stock => STOCK_API.to_owned(),
        Survey::Replaced(casts) => casts.iter().fold(TANDEM_API.to_owned(), |text, cast| {
            format!("{text}\n{} {}", cast.line, cast.path)
        }),
    }
}

/// `None` unless the game was exported. Casts in files that the export left out are dropped.
pub fn read() -> Option<Survey> {
    if !FileAccess::file_exists(PATH) {
        return None;
    }
    let text = FileAccess::get_file_as_string(PATH).to_string();
    let mut rows = text.lines();
    if rows.next() == Some(STOCK_API) {
        return Some(Survey::Stock);
    }
    let casts = rows.filter_map(|row| {
        let (line, path) = row.split_once(' ')?;
        Some(Cast {
            path: path.to_owned(),
            line: line.parse().ok()?,
            code: String::new(),
            is_own: false,
        })
    });
    let is_exported = |cast: &Cast| ResourceLoader::singleton().exists(&cast.path);
    Some(Survey::Replaced(casts.filter(is_exported).collect()))
}

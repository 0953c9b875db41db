//! Which of a script's variables are declared with `set = function`. Only its source text tells, so
//! an export carries a list beside each script that has any.

use godot::classes::{FileAccess, Script};
use godot::prelude::*;
use tandem_casts::variables_with_named_setters;

fn list_path(script: &GString) -> String {
    format!("{script}.setters")
}

/// The path and content of the list for a file that is being exported, if it needs one.
pub fn list_for(path: &GString) -> Option<(String, String)> {
    if path.get_extension() != "gd" {
        return None;
    }
    let names = variables_with_named_setters(&FileAccess::get_file_as_string(path).to_string());
    (!names.is_empty()).then(|| (list_path(path), names.join("\n")))
}

/// Without those of its base. `None` for an inner class, which has neither text nor a file.
pub fn named_setters(script: &Gd<Script>) -> Option<Vec<String>> {
    if script.has_source_code() {
        return Some(variables_with_named_setters(&script.get_source_code().to_string()));
    }
    let path = script.get_path();
    if path.is_empty() {
        return None;
    }
    let list = list_path(&path);
    if !FileAccess::file_exists(&list) {
        return Some(Vec::new());
    }
    Some(FileAccess::get_file_as_string(&list).to_string().lines().map(String::from).collect())
}

//! Decides whether Tandem becomes the default API, and reports the casts that this breaks.
//!
//! A project that runs from its folder is surveyed as it starts. An exported one has no source
//! text, and carries the result of the survey instead.

mod engine;
#[cfg(not(target_family = "wasm"))]
mod export;
mod record;
mod setters;

use std::path::PathBuf;

use godot::classes::{Engine, MultiplayerApi, ProjectSettings, ResourceUid};
use godot::global::{PrintLevel, PrintRecord, PrintSource, print_custom};
use godot::prelude::*;
use tandem_casts::{Cast, Survey, TANDEM_API};

#[cfg(not(target_family = "wasm"))]
pub use export::ExportCheckOfTandem;
pub use setters::named_setters;

use crate::engine::guard::binds;
use crate::settings;

/// Before the tree makes its API.
pub fn choose_default_api() {
    if !binds::has_class(&"SceneMultiplayer".into()) {
        return godot_error!(
            "Tandem needs SceneMultiplayer, which this build of Godot lacks. Build the export \
             template with the multiplayer module."
        );
    }
    if !settings::REPLACE_DEFAULT_API.get() {
        return;
    }
    let Survey::Replaced(casts) = record::read().unwrap_or_else(survey) else {
        godot::global::print_verbose(vslice![
            "Tandem leaves Godot's own multiplayer API in place, because this project names \
             SceneMultiplayer and uses nothing of Tandem's."
        ]);
        return;
    };
    // The engine reports an unreferenced static string on exit unless this stays alive.
    std::mem::forget(MultiplayerApi::get_default_interface());
    MultiplayerApi::set_default_interface(TANDEM_API);
    // The editor has no Output panel yet, so its plugin reports them.
    if !Engine::singleton().is_editor_hint() {
        casts.iter().for_each(report);
    }
}

/// The casts that a game would report if it started now and, if there are any, the lines that
/// must be rewritten with them.
pub fn find() -> Vec<Cast> {
    match settings::REPLACE_DEFAULT_API.get().then(survey_with_own) {
        Some(Survey::Replaced(casts)) if casts.iter().any(|cast| !cast.is_own) => casts,
        _ => Vec::new(),
    }
}

/// With only the casts that count.
fn survey() -> Survey {
    let mut survey = survey_with_own();
    if let Survey::Replaced(casts) = &mut survey {
        casts.retain(|cast| !cast.is_own);
    }
    survey
}

/// Without the casts in accepted files.
fn survey_with_own() -> Survey {
    let root = location("res://");
    if cfg!(target_family = "wasm") || !root.is_absolute() || !root.join("project.godot").exists() {
        return Survey::Replaced(Vec::new());
    }
    let mut survey = tandem_casts::survey(&root, &engine::Godot);
    if let Survey::Replaced(casts) = &mut survey {
        for entry in settings::ACCEPTED_CAST_FILES.get().as_slice() {
            let accepted = ResourceUid::ensure_path(&entry.strip_edges());
            if !accepted.is_empty() {
                let accepted = root.join(location(&accepted.to_string()));
                casts.retain(|cast| !location(&cast.path).starts_with(&accepted));
            }
        }
    }
    survey
}

/// Where a `res://` path is on disk.
pub fn location(path: &str) -> PathBuf {
    ProjectSettings::singleton().globalize_path(path).to_string().into()
}

fn describe(cast @ Cast { path, line, .. }: &Cast) -> String {
    let remedy = if cast.is_rewritable() {
        "Write TandemMultiplayer, as the editor's Tandem Casts panel does in one click"
    } else if path.ends_with(".cs") {
        "Reach its members by name, with Multiplayer.Set() and Multiplayer.Call()"
    } else {
        "Write TandemMultiplayer in that built-in script"
    };
    format!(
        "{path}:{line}: multiplayer is not a SceneMultiplayer in a project that uses Tandem, so the \
         code that needs this type, such as authentication, is skipped or crashes. {remedy}; or add \
         the file to the project setting tandem/accepted_cast_files."
    )
}

/// As an error of that line, to which the editor can then jump.
pub fn report(cast: &Cast) {
    print_custom(PrintRecord {
        level: PrintLevel::Error,
        message: &describe(cast),
        rationale: None,
        source: Some(PrintSource { function: "", file: &cast.path, line: cast.line }),
        editor_notify: false,
    });
}

//! The editor's plugin.

use godot::classes::{EditorPlugin, IEditorPlugin};
use godot::prelude::*;
use tandem_casts::Cast;

use super::script;
use crate::casts::{self, ExportCheckOfTandem};
use crate::settings;

const PLUGIN: &str = "res://addons/tandem/editor/plugin.gd";

/// The editor adds one of these by itself. It takes `plugin.gd` as its own script, because the
/// editor passes its viewports' events only to a plugin that it has added.
#[derive(GodotClass)]
#[class(tool, init, internal, base = EditorPlugin)]
struct EditorPluginOfTandem {
    /// As of the last review.
    casts: Vec<Cast>,
    base: Base<EditorPlugin>,
}

/// For the scripts in `editor/casts`.
#[godot_api]
impl EditorPluginOfTandem {
    /// Surveys the project, reports the casts that are new, and returns all.
    #[func]
    fn review_casts(&mut self) -> Array<VarDictionary> {
        let known = std::mem::replace(&mut self.casts, casts::find());
        let mut rows = Array::new();
        for cast @ Cast { path, line, code, is_own } in &self.casts {
            let is_known = |old: &Cast| !old.is_own && old.path == *path && old.code == *code;
            if !is_own && !known.iter().any(is_known) {
                casts::report(cast);
            }
            rows.push(&vdict! {
                "path" => path.as_str(), "line" => *line, "code" => code.as_str(),
                "is_own" => *is_own, "is_rewritable" => cast.is_rewritable(),
            });
        }
        rows
    }

    #[func]
    fn rewrite_casts_in_text(&self, path: String, text: String) -> String {
        tandem_casts::rewrite(&path, &text)
    }

    /// Keeps its line ends and its byte order mark. Logs an error and returns false if it cannot.
    #[func]
    fn rewrite_casts_in_file(&self, path: String) -> bool {
        let location = casts::location(&path);
        let result = std::fs::read_to_string(&location)
            .and_then(|text| std::fs::write(&location, tandem_casts::rewrite(&path, &text)));
        if let Err(error) = &result {
            godot_error!("Cannot rewrite the casts in {path}: {error}.");
        }
        result.is_ok()
    }
}

#[godot_api]
impl IEditorPlugin for EditorPluginOfTandem {
    fn enter_tree(&mut self) {
        let export_check = ExportCheckOfTandem::new_gd();
        self.base_mut().add_export_plugin(&export_check);
        // The script's `_exit_tree` takes the place of any that this class has.
        let removal = self.base().callable("remove_export_plugin").bind(vslice![export_check]);
        self.base_mut().call("connect", vslice!["tree_exiting", removal]);
        let Some(script) = script(PLUGIN) else {
            self.review_casts();
            return;
        };
        let mut descriptions = VarDictionary::new();
        settings::DESCRIPTIONS.iter().for_each(|&(name, text)| descriptions.set(name, text));
        let mut this = self.base_mut();
        this.set_script(&script);
        this.call("start", &[descriptions.to_variant()]);
    }
}

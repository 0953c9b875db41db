//! Puts what only the source text tells into an export, and fails one that would ship a broken cast.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use godot::classes::editor_export_platform::ExportMessageType;
use godot::classes::{ConfigFile, EditorExportPlugin, IEditorExportPlugin, Os, Resource};
use godot::prelude::*;
use tandem_casts::{Cast, Survey};

use super::{describe, location, record, setters, survey};
use crate::engine::scene_tree;
use crate::settings;

const EXTENSION: &str = "res://addons/tandem/tandem.gdextension";

/// It is part of the library, because a project may leave out the editor's scripts.
#[derive(GodotClass)]
#[class(tool, init, internal, base = EditorExportPlugin)]
pub struct ExportCheckOfTandem {
    /// Empty if the export does not get Tandem's API.
    casts: Vec<Cast>,
    exported: HashSet<String>,
    /// Where the export may write its program and its pack, and when those were last written.
    outputs: Vec<(PathBuf, Option<SystemTime>)>,
    base: Base<EditorExportPlugin>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn has_library(features: &PackedStringArray) -> bool {
    let mut extension = ConfigFile::new_gd();
    extension.load(EXTENSION);
    let fits = |tags: &GString| tags.to_string().split('.').all(|tag| features.contains(tag));
    extension.get_section_keys("libraries").as_slice().iter().any(fits)
}

/// Godot 4.6 gives a plugin no way to stop an export, and on the command line it ends with status 0
/// whatever the messages say.
fn fail_on_exit() {
    let arguments = Os::singleton().get_cmdline_args();
    if arguments.as_slice().iter().any(|argument| argument.begins_with("--export-"))
        && let Some(tree) = scene_tree()
        && let Some(mut root) = crate::engine::nullable(tree.get_root())
    {
        let quit = tree.callable("quit").bind(vslice![1]);
        root.call("connect", vslice!["tree_exiting", quit]);
    }
}

#[godot_api]
impl IEditorExportPlugin for ExportCheckOfTandem {
    /// Plugins run in the order of their names, and those after "GDScript" are shown no script.
    fn get_name(&self) -> GString {
        "Addon Tandem casts".into()
    }

    fn export_begin(&mut self, features: PackedStringArray, _: bool, path: GString, _: u32) {
        let survey = survey();
        let bytes = PackedByteArray::from(record::write(&survey).as_bytes());
        self.base_mut().add_file(record::PATH, &bytes, false);

        let preset = self.base().get_export_preset();
        let replaces = preset.is_some_and(|preset| settings::REPLACE_DEFAULT_API.get_for(&preset));
        self.casts = match survey {
            Survey::Replaced(casts) if replaces && has_library(&features) => casts,
            _ => Vec::new(),
        };
        let program = location("res://").join(location(&path.to_string()));
        let outputs = [program.with_extension("pck"), program];
        self.outputs = outputs.map(|path| (path.clone(), modified(&path))).into();
    }

    fn export_file(&mut self, path: GString, _type: GString, _features: PackedStringArray) {
        if let Some((list, names)) = setters::list_for(&path) {
            self.base_mut().add_file(&list, &PackedByteArray::from(names.as_bytes()), false);
        }
        if !self.casts.is_empty() {
            self.exported.insert(path.to_string());
        }
    }

    fn export_end(&mut self) {
        let (mut casts, exported) =
            (std::mem::take(&mut self.casts), std::mem::take(&mut self.exported));
        casts.retain(|cast| exported.contains(&cast.path));
        if casts.is_empty() || !exported.contains(EXTENSION) {
            return;
        }
        for (path, before) in &self.outputs {
            if path.is_file()
                && modified(path) != *before
                && let Err(error) = std::fs::remove_file(path)
            {
                godot_error!("Cannot delete the failed export {}: {error}.", path.display());
            }
        }
        if let Some(mut platform) = self.base().get_export_platform() {
            let failure =
                "The export has failed because of these casts. Do not ship what is left of it.";
            for message in casts.iter().map(describe).chain([failure.to_owned()]) {
                platform.add_message(ExportMessageType::ERROR, "Tandem", &message);
            }
        }
        fail_on_exit();
    }

    // The engine requires these three, and calls them only for a plugin that asks to customise.
    fn customize_resource(&mut self, _: Gd<Resource>, _: GString) -> Option<Gd<Resource>> {
        None
    }

    fn customize_scene(&mut self, _: Gd<Node>, _: GString) -> Option<Gd<Node>> {
        None
    }

    fn get_customization_configuration_hash(&self) -> u64 {
        0
    }
}

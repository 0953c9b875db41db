//! Starts the addon's tools, which are scripts, without a plugin for the user to enable.
//!
//! A project may leave those scripts out, and then only loses the tools.

use godot::classes::{
    EditorPlugin, Engine, EngineDebugger, GDScript, IEditorPlugin, ResourceLoader,
};
use godot::prelude::*;

use crate::settings;

const PLUGIN: &str = "res://addons/tandem/editor/plugin.gd";
const PROBE: &str = "res://addons/tandem/stats/probe.gd";

fn script(path: &str) -> Option<Gd<GDScript>> {
    ResourceLoader::singleton().exists(path).then(|| try_load(path).ok())?
}

/// In a game that runs under the debugger, starts what answers the editor's tools.
pub fn start_probe() {
    if EngineDebugger::singleton().is_active()
        && !Engine::singleton().is_editor_hint()
        && let Some(mut probe) = script(PROBE)
    {
        probe.call("start", &[]);
    }
}

/// The editor adds one of these by itself. It takes `plugin.gd` as its own script, because the
/// editor passes its viewports' events only to a plugin that it has added.
#[derive(GodotClass)]
#[class(tool, init, internal, base = EditorPlugin)]
struct EditorPluginOfTandem {
    base: Base<EditorPlugin>,
}

#[godot_api]
impl IEditorPlugin for EditorPluginOfTandem {
    fn enter_tree(&mut self) {
        let Some(script) = script(PLUGIN) else {
            return;
        };
        let mut descriptions = VarDictionary::new();
        settings::DESCRIPTIONS.iter().for_each(|&(name, text)| descriptions.set(name, text));
        let mut this = self.base_mut();
        this.set_script(&script);
        this.call("start", &[descriptions.to_variant()]);
    }
}

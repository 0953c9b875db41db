//! Starts the addon's tools, which are scripts, without a plugin for the user to enable.
//!
//! A project may leave those scripts out, and then only loses the tools.

#[cfg(not(target_family = "wasm"))]
mod plugin;

use godot::classes::{Engine, EngineDebugger, GDScript, ResourceLoader};
use godot::prelude::*;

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

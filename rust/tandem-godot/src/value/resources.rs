//! Which resources a peer may name. Loading one runs the scripts that it holds.

use godot::classes::{Resource, ResourceLoader};
use godot::prelude::*;
use tandem_core::PeerId;

use super::EncodeError;
use crate::settings;

/// Merely loading one of these runs code.
const CODE_AND_SCENES: [&str; 7] = ["gd", "gdc", "cs", "gdextension", "tscn", "scn", "escn"];

fn is_code_or_scene(resource: &Gd<Resource>) -> bool {
    ["Script", "PackedScene", "GDExtension"].iter().any(|class| resource.is_class(*class))
}

/// Whether it is the one spelling of a file in the project.
pub fn is_game_file(path: &str) -> bool {
    let is_name = |part: &str| !["", ".", ".."].contains(&part) && !part.contains([':', '\\']);
    path.strip_prefix("res://").is_some_and(|rest| rest.split('/').all(is_name))
}

fn check_path(path: &str, sender: PeerId) -> Result<(), EncodeError> {
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_in_folder = |folder: &GString| {
        let folder = folder.strip_edges().simplify_path().to_string();
        let inside = path.strip_prefix(folder.trim_end_matches('/'));
        folder.starts_with("res://") && inside.is_some_and(|inside| inside.starts_with('/'))
    };
    if !is_game_file(path) {
        Err(EncodeError::Unsendable(VariantType::OBJECT))
    } else if CODE_AND_SCENES.contains(&extension.as_str()) {
        Err(EncodeError::CodeOrScene)
    } else if sender != PeerId::SERVER
        && !settings::CLIENT_RESOURCE_FOLDERS.get().as_slice().iter().any(is_in_folder)
    {
        Err(EncodeError::NotForClients)
    } else {
        Ok(())
    }
}

pub fn path_of(resource: &Gd<Resource>, sender: PeerId) -> Result<String, EncodeError> {
    if is_code_or_scene(resource) {
        return Err(EncodeError::CodeOrScene);
    }
    let path = resource.get_path().to_string();
    check_path(&path, sender).map(|()| path)
}

pub fn load(path: &str, sender: PeerId) -> Option<Gd<Resource>> {
    check_path(path, sender).ok()?;
    let mut loader = ResourceLoader::singleton();
    let resource = match loader.get_cached_ref(path) {
        None if loader.exists(path) => loader.load(path),
        cached => cached,
    };
    resource.filter(|resource| !is_code_or_scene(resource))
}

//! Answers the survey's questions.

use godot::classes::file_access::CompressionMode;
use godot::classes::{ClassDb, ProjectSettings, ResourceUid};
use godot::prelude::*;
use tandem_casts::{ADDON, STOCK_API, TANDEM_API};

pub struct Godot;

fn has_member(class: &str, name: &str) -> bool {
    let classes = ClassDb::singleton();
    classes.class_has_method(class, name)
        || classes.class_has_signal(class, name)
        || !classes.clone().class_get_property_getter(class, name).is_empty()
}

impl tandem_casts::Engine for Godot {
    fn is_tandem_class(&self, name: &str) -> bool {
        let is_addons = |script: VarDictionary| {
            let field = |key| script.get_or_nil(key).to_string();
            field("class") == name && field("path").starts_with(ADDON)
        };
        ClassDb::singleton().class_exists(name)
            || ProjectSettings::singleton().get_global_class_list().iter_shared().any(is_addons)
    }

    fn is_tandem_member(&self, name: &str) -> bool {
        has_member(TANDEM_API, name) && !has_member(STOCK_API, name)
    }

    fn resolve_uid(&self, uid: &str) -> Option<String> {
        let uids = ResourceUid::singleton();
        let id = uids.text_to_id(uid);
        if uids.has_id(id) { Some(uids.get_id_path(id).to_string()) } else { None }
    }

    fn decompress(&self, block: &[u8], size: usize, mode: u32) -> Vec<u8> {
        let mode = CompressionMode::try_from_ord(mode as i32);
        let unpacked = mode.map(|mode| PackedByteArray::from(block).decompress(size, mode));
        unpacked.and_then(Result::ok).map_or(Vec::new(), |bytes| bytes.to_vec())
    }
}

//! What `spawn()` gave a node that is not replicated anyway, as a client receives it.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::wire::value::named_nodes;

use crate::value::{self, Codec};
use crate::world::Entity;
use crate::world::spawning::set_transform;
use crate::world::state::arrival::{AUTHORITY_KEY, FirstValues, TRANSFORM_KEY, may_set};
use crate::world::state::assign::{Assignment, Stage, assign};
use crate::world::state::describe::Settings;

fn decode(bytes: &[u8], codec: &Codec) -> Option<AnyDictionary> {
    codec.decode(bytes)?.try_to().ok()
}

pub fn receive(entity: &Entity, bytes: &[u8], codec: &Codec) {
    let (Some(properties), true) = (decode(bytes, codec), entity.is_alive()) else {
        return;
    };
    let (settings, mut first) =
        (Settings::read(&entity.replica, &entity.node), FirstValues::default());
    for (key, value) in properties.iter_shared().take_while(|_| entity.is_alive()) {
        let name = key.stringify().to_string();
        if let (Ok(AUTHORITY_KEY), Ok(authority)) = (key.try_to(), value.try_to()) {
            entity.node.clone().set_multiplayer_authority(authority);
        } else if key == TRANSFORM_KEY.to_variant() {
            let mut bytes = Vec::new();
            if value::encode(&value, &mut bytes).is_ok()
                && let Some(finite) = value::decode_finite(&bytes)
                && let Err(why) = set_transform(&entity.node, &finite)
            {
                log::debug!("Dropped the first transform of {}: {why}.", entity.label());
            }
        } else if may_set(entity, &settings, &name) {
            first.add(&name, value);
        } else {
            entity.complain(&format!(
                "the server spawns it with {name:?}, which its script here does not declare."
            ));
        }
    }
    first.nodes = named_nodes(bytes);
    if !first.nodes.is_empty() {
        first.bytes = bytes.into();
    }
    entity.first_values.replace(first);
}

/// A node that they name has come or gone. A variable that the game has changed since is its own.
pub fn renew(entity: &Entity, codec: &Codec) {
    let (bytes, values) = {
        let first = entity.first_values.borrow();
        (first.bytes.clone(), first.assignments())
    };
    let Some(properties) = decode(&bytes, codec) else {
        return;
    };
    let mut renewed = Vec::new();
    for Assignment { slot, value, .. } in &values {
        let new = properties.get(&slot.name.to_variant()).unwrap_or_default();
        if new != *value && slot.get(entity).is_some_and(|now| value::is_close(&now, value)) {
            renewed.push(Assignment::new(slot, new, Default::default()));
        }
    }
    for old in &mut entity.first_values.borrow_mut().values {
        if let Some(new) = renewed.iter().find(|new| Rc::ptr_eq(&new.slot, &old.slot)) {
            old.value = new.value.clone();
        }
    }
    assign(entity, &renewed, Stage::Running, codec);
}

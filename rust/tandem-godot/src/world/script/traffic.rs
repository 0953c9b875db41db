//! What each object and property has cost in bytes.

use godot::prelude::*;
use tandem_core::state::Source;

use super::TandemWorld;
use crate::world::animation::is_part;
use crate::world::{Entity, Side, World};

fn bytes(bits: u64) -> i64 {
    (bits / 8) as i64
}

/// `None` for an object that has not been sent or received.
fn report(world: &World, entity: &Entity) -> Option<VarDictionary> {
    let (id, binding) = (entity.id.get()?, entity.binding()?);
    let traffic = match world.side() {
        Side::Authority(authority) => authority.server.get().traffic(id).cloned(),
        Side::Mirror(mirror) => mirror.client.get().replica(id).map(|replica| replica.traffic()),
    }
    .unwrap_or_default();
    let lanes = traffic.total.saturating_sub(traffic.values.iter().sum());
    let mut properties: VarDictionary = vdict! { "transform" => bytes(lanes) };
    let values = binding.layout.values.iter().zip(&traffic.values);
    for (field, &bits) in values.filter(|&(_, &bits)| bits > 0) {
        let name = match &field.source {
            Source::Property(name) if is_part(name) => "animation".into(),
            // The server names it, and Godot's strings end at a NUL.
            Source::Property(name) => name.replace('\0', ""),
            Source::Input(_) => "input".into(),
            Source::PoseExtras => "transform".into(),
            _ => "prediction".into(),
        };
        let earlier =
            properties.get(name.as_str()).and_then(|bytes| bytes.try_to().ok()).unwrap_or(0i64);
        properties.set(name.as_str(), earlier + bytes(bits));
    }
    Some(vdict! {
        "node" => &entity.node, "bytes" => bytes(traffic.total), "properties" => &properties,
    })
}

#[godot_api(secondary)]
impl TandemWorld {
    /// For each object: `node`, `bytes` of state sent or received so far, and `properties`, a
    /// dictionary of how many of those each property took. The transform and all that is quantised
    /// are together under `"transform"`. A server starts counting at the first call.
    #[func]
    fn get_traffic(&self) -> Array<VarDictionary> {
        if let Some(authority) = self.world.authority() {
            authority.server.get().meter_traffic();
        }
        let entities = self.world.shared.registry.all();
        let present = entities.iter().filter(|entity| entity.present.get());
        present.filter_map(|entity| report(&self.world, entity)).collect()
    }

    /// Saves a server the work of counting for [method get_traffic], until that is next called. The
    /// totals stay as they are. On a client it does nothing.
    #[func]
    fn stop_counting_traffic(&self) {
        if let Some(authority) = self.world.authority() {
            authority.server.get().stop_metering();
        }
    }
}

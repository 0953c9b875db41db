//! The state with which the server hands an object over to an owner with authority.

use tandem_core::state::Value;

use super::Entity;
use super::binding::{Binding, Change, Lanes};
use super::capture::announce_change;
use super::describe::Settings;

/// For an object that the server simulates and an owner is to take over: its state now, which
/// scripts may have changed since the last capture.
pub fn parting_state(entity: &Entity) -> Option<(Lanes, Vec<Option<Value>>)> {
    let layout = entity.binding()?.layout.clone();
    if !layout.owner_authority || entity.remote.get() || !entity.present.get() {
        return None;
    }
    let (mut values, mut is_finite) = (vec![None; layout.values.len()], true);
    // A binding of its own, so that the tick's capture still finds what has changed.
    let settings = Settings::read(&entity.replica, &entity.node);
    let (binding, _) = Binding::new(layout, &settings, &entity.node);
    // What it can no longer find by its path stays as captured.
    binding.lanes.replace(entity.binding()?.lanes.borrow().clone());
    let alive = || entity.present.get();
    let spatial = entity.spatial.as_ref();
    alive().then(|| {
        binding.capture(spatial, true, &mut Vec::new(), alive, |change| match change {
            Change::Value(slot, _, bytes) => values[slot.index] = Some(bytes.into()),
            Change::NotFinite => is_finite = false,
            _ => {}
        })
    });
    (is_finite && alive()).then(|| (binding.lanes.take(), values))
}

/// The tick's capture will take these changes for the owner's, and not announce them.
pub fn announce_parting(
    entity: &Entity,
    binding: &Binding,
    lanes: Lanes,
    values: &[Option<Value>],
) {
    let old = binding.lanes.replace(lanes.clone());
    for slot in binding.lane_slots.iter().filter(|slot| !slot.is_motion) {
        if old[slot.lanes.clone()] != lanes[slot.lanes.clone()] {
            announce_change(entity, binding, &Change::Quantized(slot, &old[slot.lanes.clone()]));
        }
    }
    for slot in &binding.value_slots {
        let old = slot.bytes.borrow().clone();
        if let Some(new) = values[slot.index].as_ref().filter(|new| **new != old) {
            announce_change(entity, binding, &Change::Value(slot, &old, new));
        }
    }
}

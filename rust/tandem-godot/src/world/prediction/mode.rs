//! Whether rigid bodies are replayed or forecast.

use std::rc::Rc;

use crate::engine::stepping::{self, Dimension, Stepper};
use crate::settings;

/// `None` where bodies are forecast. Only for use within a tick, and once a rigid body is predicted.
pub fn stepper(dimension: Dimension) -> Option<Rc<dyn Stepper>> {
    if settings::PHYSICS_REPLAY.get() { stepping::stepper(dimension) } else { None }
}

/// Whether bodies are replayed in each of these dimensions that has physics.
pub fn is_replay(dimensions: &[Dimension]) -> bool {
    if !settings::PHYSICS_REPLAY.get() {
        return false;
    }
    let outlooks: Vec<_> = dimensions.iter().copied().filter_map(stepping::outlook).collect();
    !outlooks.is_empty() && !outlooks.contains(&false)
}

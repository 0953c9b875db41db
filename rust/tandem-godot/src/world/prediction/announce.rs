//! `property_changed` on the owner, for the properties that its own prediction sets.

use crate::value;
use crate::world::World;

impl World {
    /// At the end of a step, so that a replay which ends where it began is silent.
    pub(super) fn announce_predicted(&self) {
        for predictor in self.predictions.all() {
            let mut announced = predictor.announced.take();
            let entity = self.subject(&predictor).filter(|entity| {
                !entity.remote.get()
                    && predictor.is_running()
                    && entity.replica.has_connections(&crate::names::get().property_changed)
            });
            let Some((binding, entity)) = entity.and_then(|it| Some((it.binding()?, it))) else {
                continue;
            };
            let layout = &binding.layout;
            let lanes = binding.lane_slots.iter();
            let values = binding.value_slots.iter();
            let fields = lanes
                .map(|slot| (&slot.property, &layout.lane_fields[slot.field].source))
                .chain(values.map(|slot| (&slot.property, &layout.values[slot.index].source)));
            announced.resize(binding.lane_slots.len() + binding.value_slots.len(), Vec::new());
            let fields = fields.take_while(|_| entity.present.get());
            for ((property, source), last) in fields.zip(&mut announced) {
                let mut bytes = Vec::new();
                let is_read =
                    property.get().is_some_and(|it| value::encode(&it, &mut bytes).is_ok());
                if is_read
                    && bytes != *last
                    && let Some(old) = value::decode(&std::mem::replace(last, bytes))
                    && predictor.covers(source)
                {
                    entity.emit_changed(source, old);
                }
            }
            predictor.announced.set(announced);
        }
    }
}

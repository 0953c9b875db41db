//! `property_changed` on the owner, for the properties that its own prediction sets.

use tandem_core::state::Value;

use crate::world::World;

impl World {
    /// At the end of a step, so that a replay which ends where it began is silent.
    pub(super) fn announce_predicted(&self) {
        for predictor in self.predictions.all() {
            let mut announced = predictor.announced.take();
            let entity = self.subject(&predictor).filter(|entity| {
                !entity.remote.get() && predictor.is_running() && entity.is_listened_to()
            });
            let Some((binding, entity)) = entity.and_then(|it| Some((it.binding()?, it))) else {
                continue;
            };
            announced.resize(binding.slots.len(), Value::new());
            for (slot, last) in binding.slots.iter().zip(&mut announced) {
                let (codec, now) = (self.own_codec(), slot.get(&entity));
                let bytes = now.map(|now| slot.bytes_of(&now, &codec)).unwrap_or_default();
                if !bytes.is_empty()
                    && bytes != *last
                    && let Some(old) = codec.decode(&std::mem::replace(last, bytes))
                    && predictor.covers_name(&slot.name)
                {
                    entity.emit_changed(&slot.name, old);
                }
            }
            predictor.announced.set(announced);
        }
    }
}

//! Listed properties that the owner's tick changes, and that its predictor does not rewind.
//!
//! The owner has each such change a round trip before the server tells it, and must not have it twice:
//! not from the server, and not from a replay.

use std::rc::Rc;

use tandem_core::Tick;
use tandem_core::state::Value;

use super::{Predictor, Step};
use crate::value;
use crate::world::slot::Slot;
use crate::world::{Entity, World};

/// More changes than this are never ahead of the server at once.
const MOST_FORESEEN: usize = 256;

impl World {
    /// Runs a tick of the owner's, and notes what it does to such properties.
    pub(super) fn foresee(
        &self,
        predictor: &Predictor,
        entity: &Entity,
        tick: Tick,
        run: impl FnOnce(),
    ) {
        let (codec, binding) = (
            self.own_codec(),
            entity.binding().filter(|_| matches!(predictor.step, Step::Method(_))),
        );
        let slots = binding.iter().flat_map(|binding| &binding.slots);
        let read =
            |slot: &Rc<Slot>| Some((slot.clone(), slot.bytes_of(&slot.get(entity)?, &codec)));
        let before: Vec<_> = slots
            .filter(|slot| slot.is_listed() && !predictor.covers_name(&slot.name))
            .filter_map(read)
            .collect();
        run();
        for (slot, before) in before {
            let Some(now) = slot.get(entity) else {
                continue;
            };
            let after = slot.bytes_of(&now, &codec);
            if self.predictions.is_replaying() {
                if let Some(value) = (after != before).then(|| codec.decode(&before)).flatten() {
                    slot.set(entity, &value, &now);
                }
            } else if after != before || slot.foreseen.borrow().is_some() {
                // It may also have changed by itself since the last tick, as a one-shot's request does.
                [before, after].into_iter().for_each(|bytes| note(&slot, tick, bytes));
            }
        }
    }

    /// Whether the owner has had the state that the server has just sent. `old` is the one before.
    pub(in crate::world) fn was_foreseen(&self, slot: &Slot, tick: Tick, old: &Value) -> bool {
        let Some(mut foreseen) = slot.foreseen.take() else {
            return false;
        };
        let (wanted, tolerance, codec) =
            (slot.wanted.borrow().clone(), self.tolerance(), self.own_codec());
        let is_close = |bytes: &Value| {
            *bytes == wanted
                || codec
                    .decode(bytes)
                    .zip(codec.decode(&wanted))
                    .is_some_and(|(a, b)| value::is_close(&a, &b))
        };
        let found = foreseen
            .iter()
            .position(|(at, bytes)| at.abs_diff(tick) <= tolerance && is_close(bytes));
        let is_known = found.is_some() || *old == wanted;
        match found {
            Some(position) => drop(foreseen.drain(..=position)),
            None if !is_known => foreseen.clear(),
            None => {}
        }
        if is_known {
            slot.held.replace(wanted);
        }
        slot.foreseen.replace(Some(foreseen));
        is_known
    }

    /// Whether this client's own prediction accounts for the property's value.
    pub(in crate::world) fn is_predicted(&self, entity: &Entity, slot: &Slot) -> bool {
        let Some(predictor) = self.predictions.of(entity).filter(|_| !entity.remote.get()) else {
            return false;
        };
        let complete = self.client(|client| client.complete_tick()).unwrap_or_default();
        let (tolerance, mut foreseen) = (self.tolerance(), slot.foreseen.borrow_mut());
        foreseen.iter_mut().for_each(|all| all.retain(|(tick, _)| tick + tolerance >= complete));
        predictor.covers_name(&slot.name) || foreseen.as_ref().is_some_and(|all| !all.is_empty())
    }
}

fn note(slot: &Slot, tick: Tick, bytes: Value) {
    let mut foreseen = slot.foreseen.borrow_mut();
    let foreseen = foreseen.get_or_insert_default();
    if slot.last_foreseen.replace(bytes.clone()) != bytes
        && (!foreseen.is_empty() || *slot.wanted.borrow() != bytes)
    {
        if foreseen.len() == MOST_FORESEEN {
            foreseen.pop_front();
        }
        foreseen.push_back((tick, bytes));
    }
}

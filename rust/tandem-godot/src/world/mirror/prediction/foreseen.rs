//! Listed properties that the owner's tick changes, and that its predictor does not rewind.
//!
//! The owner has each such change a round trip before the server tells it, and must not have it twice:
//! not from the server, and not from a replay.

use std::rc::Rc;

use tandem_core::Tick;
use tandem_core::state::Value;

use crate::value::Codec;
use crate::world::state::slot::Slot;
use crate::world::{Entity, Predictor};

/// More changes than this are never ahead of the server at once.
const MOST_FORESEEN: usize = 256;

/// Such properties, each with its value before a tick.
pub struct Watched(Vec<(Rc<Slot>, Value)>);

impl Watched {
    pub fn before_tick(predictor: &Predictor, entity: &Entity, codec: &Codec) -> Self {
        let (Some(binding), Some(_)) = (entity.binding(), predictor.step.companion()) else {
            return Self(Vec::new());
        };
        let slots = binding
            .slots
            .iter()
            .filter(|slot| slot.is_listed() && !predictor.covers_name(&slot.name));
        Self(
            slots
                .filter_map(|slot| Some((slot.clone(), slot.bytes_of(&slot.get(entity)?, codec))))
                .collect(),
        )
    }

    /// Notes what the tick did to them, or undoes that if it was a replay.
    pub fn after_tick(self, entity: &Entity, tick: Tick, is_replay: bool, codec: &Codec) {
        for (slot, before) in self.0 {
            let Some(now) = slot.get(entity) else {
                continue;
            };
            let after = slot.bytes_of(&now, codec);
            if is_replay {
                if after != before
                    && let Some(value) = codec.decode(&before)
                {
                    slot.set(entity, &value, &now);
                }
            } else if after != before || slot.foreseen.borrow().is_some() {
                // It may also have changed by itself since the last tick, as a one-shot's request does.
                [before, after].into_iter().for_each(|bytes| note(&slot, tick, bytes));
            }
        }
    }
}

/// Whether the owner has had the state that the server has just sent. `old` is the one before.
pub fn take(slot: &Slot, tick: Tick, old: &Value, tolerance: u32, codec: &Codec) -> bool {
    let Some(mut foreseen) = slot.foreseen.take() else {
        return false;
    };
    let wanted = slot.wanted.borrow().clone();
    let found = foreseen
        .iter()
        .position(|(at, bytes)| at.abs_diff(tick) <= tolerance && codec.is_close(bytes, &wanted));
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

/// Whether the owner has had a value since the tick `oldest` that the server has yet to send.
pub fn is_ahead(slot: &Slot, oldest: Tick) -> bool {
    slot.foreseen.borrow_mut().as_mut().is_some_and(|all| {
        all.retain(|(tick, _)| *tick >= oldest);
        !all.is_empty()
    })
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

//! Input that is `visible_to_others`: the server sends it on as a value of its object.

use std::rc::Rc;

use tandem_core::input::Watched;
use tandem_core::limits;
use tandem_core::state::{Field, Scope, Source};

use super::inputs::borrowed;
use super::{Controls, Entity, World};

/// How long a press is repeated for those who may have missed it.
const PRESS_SECONDS: f32 = 0.5;

/// The input nodes of an object, in order, and not those of objects inside it.
fn inputs_of(world: &World, entity: &Entity) -> Vec<Rc<Controls>> {
    let mut own: Vec<_> = world
        .own_controls(entity)
        .into_iter()
        .filter_map(|it| Some((world.ordinal(&it)?, it)))
        .collect();
    own.sort_by_key(|(ordinal, _)| *ordinal);
    own.into_iter().map(|(_, controls)| controls).collect()
}

impl World {
    /// On the server, for the object's layout.
    pub(super) fn input_digests(&self, entity: &Entity) -> Vec<u32> {
        let digest = |controls: Rc<Controls>| {
            let node = controls.as_node();
            controls.prepare().iter().for_each(|problem| self.complain(&node, problem));
            controls.digest()
        };
        inputs_of(self, entity).into_iter().map(digest).collect()
    }

    pub(super) fn visible_inputs(&self, entity: &Entity) -> Vec<Field> {
        let visible =
            inputs_of(self, entity).into_iter().filter(|it| it.node.bind().visible_to_others);
        let field = |ordinal| Field {
            source: Source::Input(ordinal),
            scope: Scope::Everyone,
            blended: true,
        };
        let mut fields: Vec<_> = visible.filter_map(|it| it.ordinal.get().map(field)).collect();
        if fields.len() > limits::VISIBLE_INPUTS {
            fields.truncate(limits::VISIBLE_INPUTS);
            let problem = format!("only its first {} inputs are visible_to_others.", fields.len());
            self.complain(&entity.node, &problem);
        }
        fields
    }

    /// On the server, once this tick's input is fixed.
    pub(super) fn share_input(&self, controls: &Controls) {
        if !controls.present.get() || !controls.node.bind().visible_to_others {
            return;
        }
        let (entity, ordinal) = (self.entity_around(&controls.as_node()), self.ordinal(controls));
        let field = entity.zip(ordinal).and_then(|(entity, ordinal)| {
            entity.id.get().zip(entity.binding()?.layout.value_index(&Source::Input(ordinal)))
        });
        let Some((id, index)) = field else {
            return;
        };
        let input = self.input_of(controls);
        let is_press = controls.has_press(borrowed(&input));
        self.server(|server| {
            let mut watched = controls.watched.borrow_mut();
            let watched = watched.get_or_insert_default();
            watched.advance(
                &input.unwrap_or_default().0,
                is_press,
                server.timing().ticks(PRESS_SECONDS),
            );
            server.set_value(id, index, &watched.encode());
        });
    }

    /// On a client. A press waits for the next tick, so that `_physics_process` sees it exactly once.
    pub(super) fn show_watched_input(&self, entity: &Entity, ordinal: u32, bytes: &[u8]) {
        let Some(binding) = entity.binding().filter(|_| entity.present.get()) else {
            return;
        };
        let is_it = |it: &Rc<Controls>| it.present.get() && it.ordinal.get() == Some(ordinal);
        let known = binding.inputs.borrow().iter().find(|it| is_it(it)).cloned();
        let found = known.or_else(|| {
            binding.inputs.replace(inputs_of(self, entity));
            binding.inputs.borrow().iter().find(|it| is_it(it)).cloned()
        });
        let Some(controls) = found else {
            return;
        };
        let new = Watched::decode(bytes);
        let old = controls.watched.replace(Some(new.clone()));
        if entity.owner.get() == self.local_id() {
            return;
        }
        controls.prepare().iter().for_each(|problem| self.complain(&entity.node, problem));
        if !self.agrees_with_server(entity, &controls) {
            return;
        }
        controls.show_held(&new.held);
        if old.is_some_and(|old| old.presses != new.presses) && !new.press.is_empty() {
            controls.queue_press(new.press);
        }
    }
}

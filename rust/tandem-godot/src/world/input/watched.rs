//! Input that is `visible_to_others`: the server sends it on as a value of its object.

use std::rc::Rc;

use tandem_core::input::Watched;
use tandem_core::limits;
use tandem_core::server::Server;
use tandem_core::state::{Field, Layout, Scope, Source};

use super::{Bytes, Controls, Inputs, borrowed};
use crate::world::Entity;
use crate::world::side::Core;

/// How long a press is repeated for those who may have missed it.
const PRESS_SECONDS: f32 = 0.5;

impl Inputs {
    /// The input nodes of an object, in order, and not those of objects inside it.
    fn in_order(&self, entity: &Entity) -> Vec<Rc<Controls>> {
        let mut own = self.own_controls(entity);
        own.retain(|controls| self.ordinal(controls).is_some());
        own.sort_by_key(|controls| controls.ordinal.get());
        own
    }

    /// On the server: adds the object's input nodes to its layout.
    pub fn describe(&self, entity: &Entity, layout: &mut Layout) {
        let mut visible = Vec::new();
        for controls in self.in_order(entity) {
            if self.prepare(&controls) && controls.node.dyn_bind().settings().visible_to_others {
                visible.extend(controls.ordinal.get());
            }
            layout.inputs.push(controls.digest());
        }
        if visible.len() > limits::VISIBLE_INPUTS {
            visible.truncate(limits::VISIBLE_INPUTS);
            entity.complain(&format!(
                "only its first {} inputs are visible_to_others.",
                visible.len()
            ));
        }
        let field = |ordinal| Field {
            source: Source::Input(ordinal),
            scope: Scope::Everyone,
            blended: true,
        };
        layout.values.extend(visible.into_iter().map(field));
    }

    /// On the server, once this tick's input is fixed.
    pub fn share(&self, controls: &Controls, input: Bytes, server: &Core<Server>) {
        if !controls.present.get() || !controls.node.dyn_bind().settings().visible_to_others {
            return;
        }
        let field = self.registry.around(&controls.node).and_then(|entity| {
            let source = Source::Input(self.ordinal(controls)?);
            entity.id.get().zip(entity.binding()?.layout.value_index(&source))
        });
        let Some((id, index)) = field else {
            return;
        };
        let (is_press, mut server) = (controls.has_press(borrowed(&input)), server.get());
        let mut watched = controls.watched.borrow_mut();
        let watched = watched.get_or_insert_default();
        watched.advance(
            &input.unwrap_or_default().0,
            is_press,
            server.timing().ticks(PRESS_SECONDS),
        );
        server.set_value(id, index, &watched.encode());
    }

    /// On a client. A press waits for the next tick, so that `_physics_process` sees it exactly once.
    pub fn show_watched(&self, entity: &Entity, ordinal: u32, bytes: &[u8]) {
        let (Some(binding), true) = (entity.binding(), entity.present.get()) else {
            return;
        };
        let is_it = |it: &Rc<Controls>| it.present.get() && it.ordinal.get() == Some(ordinal);
        let known = binding.inputs.borrow().iter().find(|it| is_it(it)).cloned();
        let found = known.or_else(|| {
            binding.inputs.replace(self.in_order(entity));
            binding.inputs.borrow().iter().find(|it| is_it(it)).cloned()
        });
        let Some(controls) = found else {
            return;
        };
        let new = Watched::decode(bytes);
        let old = controls.watched.replace(Some(new.clone()));
        if entity.owner.get() == self.link.local_id() {
            return;
        }
        if !self.prepare(&controls) || !self.agrees_with_server(entity, &controls) {
            return;
        }
        controls.show_held(&new.held);
        if old.is_some_and(|old| old.presses != new.presses) && !new.press.is_empty() {
            controls.queue_press(new.press);
        }
    }
}

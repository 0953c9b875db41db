//! What the server last saw of one object's properties, so that it encodes them only when they change.

use std::rc::Rc;

use godot::prelude::*;
use smallvec::SmallVec;

use crate::engine::direct::{Bits, ObjectPtr};
use crate::engine::variables::{Places, Variables};

struct Poll {
    /// `None` if that was of a type that can change in place.
    last: Option<Bits>,
    /// Among the script's variables. `None` if the engine has to be asked.
    place: Option<u32>,
    name: Rc<StringName>,
    /// While a text is held, no other can have its bits.
    text: Option<Box<Variant>>,
}

impl Poll {
    /// Returns whether it may have changed.
    #[inline(always)]
    fn note(&mut self, value: &Variant) -> bool {
        self.last.as_ref() != Some(Bits::of(value)) && self.note_other(value)
    }

    #[inline(never)]
    fn note_other(&mut self, value: &Variant) -> bool {
        let is_text = matches!(value.get_type(), VariantType::STRING | VariantType::STRING_NAME);
        self.text = is_text.then(|| Box::new(value.clone()));
        self.last = (is_text || Bits::is_plain(value.get_type())).then(|| *Bits::of(value));
        true
    }
}

#[derive(Default)]
pub struct Polls {
    /// Those that the places are among.
    variables: Option<Variables>,
    all: SmallVec<[Poll; 1]>,
}

/// What a look that runs no script has found.
#[derive(Clone, Copy, Default)]
pub struct Glance {
    pub has_changed: bool,
    /// Some are left for [`Polls::question`].
    pub has_questions: bool,
}

impl Polls {
    pub fn new(names: impl IntoIterator<Item = Rc<StringName>>) -> Self {
        let poll = |name| Poll { last: None, place: None, name, text: None };
        Self { variables: None, all: names.into_iter().map(poll).collect() }
    }

    #[inline(always)]
    pub fn prefetch(&self, node: ObjectPtr, places: Option<&Places>) {
        if let (Some(places), Some(variables)) = (places, &self.variables) {
            places.prefetch(node, variables);
            self.all.iter().flat_map(|poll| poll.place).for_each(|it| variables.prefetch(it));
        }
    }

    /// # Safety
    /// The node is alive.
    #[inline(always)]
    pub unsafe fn glance(&mut self, node: ObjectPtr, places: Option<&Places>) -> Glance {
        let mut glance = Glance::default();
        if self.all.is_empty() {
            return glance;
        }
        // SAFETY: the caller's promise.
        let variables = places.and_then(|places| unsafe { places.variables(node) });
        if variables != self.variables {
            // SAFETY: they have just been found.
            unsafe { self.locate(variables, places) };
        }
        for poll in &mut self.all {
            match (&variables, poll.place) {
                // SAFETY: the same, and the place is among them.
                (Some(all), Some(place)) => {
                    glance.has_changed |= poll.note(unsafe { all.get(place) })
                }
                _ => glance.has_questions = true,
            }
        }
        glance
    }

    #[cold]
    unsafe fn locate(&mut self, variables: Option<Variables>, places: Option<&Places>) {
        self.variables = variables;
        for poll in &mut self.all {
            let found = places.zip(variables.as_ref());
            // SAFETY: the caller has just found the variables.
            poll.place =
                found.and_then(|(places, all)| unsafe { places.place_of(all, &poll.name) });
        }
    }

    /// The first from `start` on that the engine has to be asked for, with its number.
    pub fn question(&self, start: usize) -> Option<(usize, Rc<StringName>)> {
        let mut rest = self.all.iter().enumerate().skip(start);
        rest.find(|(_, poll)| poll.place.is_none()).map(|(number, it)| (number, it.name.clone()))
    }

    /// Returns whether it may have changed.
    pub fn answer(&mut self, number: usize, value: &Variant) -> bool {
        self.all.get_mut(number).is_none_or(|poll| poll.note(value))
    }
}

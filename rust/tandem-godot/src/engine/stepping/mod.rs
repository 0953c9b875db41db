//! Advances one physics space by hand, which the engine has no public call for.
//!
//! Nothing here runs before a stepper or the outlook is asked for. A way of stepping is first found
//! by reading alone, and is handed out only once a body has fallen right under it.

mod bound;
mod fall;
mod server;
mod virtuals;

use std::cell::RefCell;
use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;

use super::scene_tree;
use fall::Outcome;
pub use server::Dimension;

/// A game may have stopped the physics server for a while, and a fall costs a whole space.
const FRAMES_BETWEEN_FALLS: u64 = 300;

pub type Space = (Dimension, Rid);

pub trait Stepper {
    /// Advances `space` and no other, and then runs its callbacks, which move the nodes and run
    /// scripts. Only for use within the tree's `physics_frame`.
    fn step(&self, space: Rid, delta: f32);

    /// All the bodies of its server, in any space. Empty if it cannot tell. For use as `step`.
    fn bodies(&self) -> Vec<Rid> {
        Vec::new()
    }
}

#[derive(Clone, Default)]
enum Finding {
    #[default]
    NotSought,
    /// The engine has no physics in this dimension.
    Absent,
    Unavailable,
    Unconfirmed(Rc<dyn Stepper>),
    /// Nothing moved under it in that physics frame.
    Stalled(Rc<dyn Stepper>, u64),
    Confirmed(Rc<dyn Stepper>),
}

thread_local! {
    static FINDINGS: RefCell<[Finding; 2]> = RefCell::default();
}

fn finding(dimension: Dimension) -> Finding {
    FINDINGS.with_borrow(|all| all[dimension as usize].clone())
}

fn note(dimension: Dimension, finding: Finding) -> Finding {
    FINDINGS.with_borrow_mut(|all| all[dimension as usize] = finding.clone());
    finding
}

/// Reads, and calls nothing that is not public.
fn seek(dimension: Dimension) -> Finding {
    let known = finding(dimension);
    if !matches!(known, Finding::NotSought) {
        return known;
    }
    let found = if !dimension.has_physics() {
        Finding::Absent
    } else if let Some(stepper) = bound::find(dimension) {
        Finding::Unconfirmed(Rc::new(stepper))
    } else if let Some(stepper) = virtuals::find(dimension) {
        Finding::Unconfirmed(Rc::new(stepper))
    } else {
        Finding::Unavailable
    };
    note(dimension, found)
}

/// Whether [`stepper`] is expected to give one. `None` if there is no such physics at all.
/// It can be asked at any time.
pub fn outlook(dimension: Dimension) -> Option<bool> {
    match seek(dimension) {
        Finding::Absent => None,
        found => Some(matches!(found, Finding::Unconfirmed(_) | Finding::Confirmed(_))),
    }
}

/// Only for use within the tree's `physics_frame`.
pub fn stepper(dimension: Dimension) -> Option<Rc<dyn Stepper>> {
    let now = || Engine::singleton().get_physics_frames();
    let stepper = match seek(dimension) {
        Finding::Confirmed(stepper) => return Some(stepper),
        Finding::Unconfirmed(stepper) => stepper,
        Finding::Stalled(stepper, then) if now() >= then + FRAMES_BETWEEN_FALLS => stepper,
        _ => return None,
    };
    if !Engine::singleton().is_in_physics_frame() || scene_tree()?.is_paused() {
        return None;
    }
    let result = match fall::observe(dimension, &*stepper) {
        Outcome::Right => Finding::Confirmed(stepper),
        Outcome::Unmoved => Finding::Stalled(stepper, now()),
        Outcome::Wrong => Finding::Unavailable,
        Outcome::NoPhysics => Finding::Absent,
    };
    match note(dimension, result) {
        Finding::Confirmed(stepper) => Some(stepper),
        _ => None,
    }
}

/// Confirms what [`outlook`] has promised. Only for use within the tree's `physics_frame`.
pub fn confirm_outlook() {
    for dimension in Dimension::ALL {
        if matches!(finding(dimension), Finding::Unconfirmed(_) | Finding::Stalled(..)) {
            stepper(dimension);
        }
    }
}

//! When a prediction is corrected, and in what order its ticks are then run again.

use std::cell::RefCell;

use super::Log;
use super::group::{Physics, start_of};
use crate::Tick;

/// An object that a client simulates ahead of the server. Any of these may run the game's code, so
/// the log is never borrowed across one.
pub trait Predicted {
    type State: Clone;

    fn log(&self) -> &RefCell<Log<Self::State>>;

    /// The server's newest state, with its tick, if that is later than `checked`.
    fn confirmed(&self, checked: Tick) -> Option<(Tick, Self::State)>;

    /// Whether what was predicted for a tick is as good as what the server had.
    fn agrees(&self, predicted: &Self::State, confirmed: &Self::State) -> bool;

    /// Goes back to the server's state of `tick`.
    fn restore(&self, tick: Tick, state: &Self::State);

    /// Simulates one tick. In a replay, `before` is what had been predicted the last time.
    fn step(&self, tick: Tick, before: Option<&Log<Self::State>>);

    /// `None` if the object is gone.
    fn save(&self) -> Option<Self::State>;
}

/// Simulates a tick, and remembers the result.
pub fn predict<P: Predicted>(object: &P, tick: Tick, before: Option<&Log<P::State>>) {
    object.step(tick, before);
    remember(object, tick);
}

/// Records the object as it is now, as what `tick` has led to.
pub fn remember<P: Predicted>(object: &P, tick: Tick) {
    if let Some(state) = object.save() {
        object.log().borrow_mut().record(tick, state);
    }
}

/// Restores each object whose prediction was wrong, and replays them together up to `present`, tick
/// by tick. A gap of over `longest` ticks is not replayed; the server's next state closes it.
///
/// `physics_of` is given those objects, if there are any, and they are returned.
pub fn reconcile<'a, P: Predicted, W: Physics>(
    objects: &'a [P],
    physics_of: impl FnOnce(Vec<&'a P>) -> W,
    present: Tick,
    longest: u32,
) -> Vec<&'a P> {
    let wrong = |object| Some((object, check(object).filter(|verdict| !verdict.agrees)?));
    let verdicts: Vec<_> = objects.iter().filter_map(wrong).collect();
    let corrected: Vec<_> = verdicts.iter().map(|(object, _)| *object).collect();
    if corrected.is_empty() {
        return corrected;
    }
    let (physics, mut replays) = (physics_of(corrected.clone()), Vec::new());
    physics.begin_replay();
    for (object, verdict) in verdicts {
        let from = start_of(verdict.tick, present, longest);
        replays.push((object, from, rewind(object, verdict, from)));
    }
    physics.rewound();
    let first = replays.iter().map(|(_, from, _)| *from).min().unwrap_or(present);
    for tick in first.saturating_add(1)..=present {
        for (object, _, before) in replays.iter().filter(|(_, from, _)| *from < tick) {
            predict(*object, tick, Some(before));
        }
        physics.step();
    }
    physics.end_replay();
    corrected
}

/// The server's state of a tick, and whether that was predicted.
pub(super) struct Verdict<S> {
    pub tick: Tick,
    pub state: S,
    pub agrees: bool,
}

/// Gives the object the server's state, as that of the tick `from`. Returns what had been predicted.
pub(super) fn rewind<P: Predicted>(
    object: &P,
    verdict: Verdict<P::State>,
    from: Tick,
) -> Log<P::State> {
    let before = object.log().borrow_mut().take();
    object.restore(verdict.tick, &verdict.state);
    object.log().borrow_mut().record(from, verdict.state);
    before
}

/// `None` if the server has said nothing new.
pub(super) fn check<P: Predicted>(object: &P) -> Option<Verdict<P::State>> {
    let checked = object.log().borrow().checked;
    let (tick, confirmed) = object.confirmed(checked)?;
    let predicted = {
        let log = &mut *object.log().borrow_mut();
        log.checked = tick;
        while log.states.pop_front_if(|(first, _)| *first < tick).is_some() {}
        log.get(tick).cloned()
    };
    let agrees = predicted.is_some_and(|predicted| object.agrees(&predicted, &confirmed));
    Some(Verdict { tick, state: confirmed, agrees })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Walks one unit a tick, and writes down each step.
    struct Walker<'a> {
        name: char,
        position: Cell<i32>,
        server: Cell<Option<(Tick, i32)>>,
        log: RefCell<Log<i32>>,
        steps: &'a RefCell<Vec<(char, Tick, Option<i32>)>>,
    }

    impl Predicted for Walker<'_> {
        type State = i32;

        fn log(&self) -> &RefCell<Log<i32>> {
            &self.log
        }

        fn confirmed(&self, checked: Tick) -> Option<(Tick, i32)> {
            self.server.get().filter(|(tick, _)| *tick > checked)
        }

        fn agrees(&self, predicted: &i32, confirmed: &i32) -> bool {
            predicted == confirmed
        }

        fn restore(&self, _: Tick, state: &i32) {
            self.position.set(*state);
        }

        fn step(&self, tick: Tick, before: Option<&Log<i32>>) {
            self.position.update(|position| position + 1);
            let before = before.and_then(|log| log.get(tick));
            self.steps.borrow_mut().push((self.name, tick, before.copied()));
        }

        fn save(&self) -> Option<i32> {
            Some(self.position.get())
        }
    }

    struct Still;

    impl Physics for Still {
        fn begin_replay(&self) {}

        fn step(&self) {}

        fn end_replay(&self) {}
    }

    /// Each has been predicted up to tick 10, and is at 10.
    fn walkers(steps: &RefCell<Vec<(char, Tick, Option<i32>)>>) -> [Walker<'_>; 3] {
        let walkers = ['a', 'b', 'c'].map(|name| Walker {
            name,
            position: Cell::new(0),
            server: Cell::new(None),
            log: RefCell::default(),
            steps,
        });
        for walker in &walkers {
            (1..=10).for_each(|tick| predict(walker, tick, None));
        }
        steps.take();
        walkers
    }

    #[test]
    fn only_the_mispredicted_are_replayed_and_they_take_each_tick_together() {
        let steps = RefCell::default();
        let walkers = walkers(&steps);
        for (walker, state) in walkers.iter().zip([(9, 50), (7, 7), (8, 20)]) {
            walker.server.set(Some(state));
        }
        assert_eq!(reconcile(&walkers, |_| Still, 10, 60).len(), 2);
        assert_eq!(steps.take(), [('c', 9, Some(9)), ('a', 10, Some(10)), ('c', 10, Some(10))]);
        assert_eq!(walkers.each_ref().map(|walker| walker.position.get()), [51, 10, 22]);

        walkers[2].server.set(Some((10, 22)));
        assert!(reconcile(&walkers, |_| Still, 10, 60).is_empty());
    }

    #[test]
    fn a_long_gap_takes_the_state_without_a_replay() {
        let steps = RefCell::default();
        let walkers = walkers(&steps);
        walkers[0].server.set(Some((2, 40)));
        assert_eq!(reconcile(&walkers, |_| Still, 10, 5).len(), 1);
        assert_eq!((walkers[0].position.get(), steps.take()), (40, Vec::new()));
    }
}

//! Objects that can touch each other: all go back to one tick, and are replayed with the physics.

use super::replay::{Verdict, check, rewind};
use super::{Log, Predicted};
use crate::Tick;

/// An object of a client's group. The server's states of all members are of one tick.
pub trait Member: Predicted {
    /// Whether the physics moves it. Its state of a tick is then the one after that tick's step.
    fn is_rigid(&self) -> bool;

    /// Whether it was run on another player's input that has since turned out to be different.
    fn has_new_input(&self) -> bool;
}

/// The physics world of a group.
pub trait Physics {
    fn begin_replay(&self);

    /// The objects have been restored, and the first tick is next.
    fn rewound(&self) {}

    /// What the engine does between two ticks.
    fn step(&self);

    fn end_replay(&self);
}

/// A member that is being replayed, with what had been predicted before.
pub(super) type Replay<'a, M> = (&'a M, Log<<M as Predicted>::State>);

/// Restores the members, the rigid bodies first so that a character finds what it stands on.
pub(super) fn rewind_all<'a, M: Member>(
    mut verdicts: Vec<(&'a M, Verdict<M::State>)>,
    from: Tick,
) -> Vec<Replay<'a, M>> {
    let mut order: Vec<_> = verdicts.drain(..).enumerate().collect();
    order.sort_by_key(|(_, (member, _))| !member.is_rigid());
    let mut replays: Vec<_> = order
        .into_iter()
        .map(|(place, (member, verdict))| (place, (member, rewind(member, verdict, from))))
        .collect();
    replays.sort_by_key(|(place, _)| *place);
    replays.into_iter().map(|(_, replay)| replay).collect()
}

/// Runs one tick of each member. `step` then moves the rigid bodies.
pub(super) fn replay_tick<M: Member>(replays: &[Replay<M>], tick: Tick, step: impl FnOnce()) {
    for (member, before) in replays {
        member.step(tick, Some(before));
        if !member.is_rigid() {
            super::remember(*member, tick);
        }
    }
    step();
    for (member, _) in replays.iter().filter(|(member, _)| member.is_rigid()) {
        super::remember(*member, tick);
    }
}

/// The tick that a replay up to `present` starts after. A gap of over `longest` is not replayed.
pub(super) fn start_of(tick: Tick, present: Tick, longest: u32) -> Tick {
    if present.saturating_sub(tick) > longest { present } else { tick }
}

/// If any member was mispredicted, replays them all up to `present`. Returns whether it did.
pub fn reconcile_group<M: Member>(
    members: &[M],
    physics: &impl Physics,
    present: Tick,
    longest: u32,
) -> bool {
    let verdicts: Vec<_> = members.iter().filter_map(|it| Some((it, check(it)?))).collect();
    let is_wrong =
        |(member, verdict): &&(&M, Verdict<_>)| !verdict.agrees || member.has_new_input();
    let Some((_, Verdict { tick, .. })) = verdicts.iter().find(is_wrong) else {
        return false;
    };
    let from = start_of(*tick, present, longest);
    physics.begin_replay();
    let replays = rewind_all(verdicts, from);
    physics.rewound();
    for tick in from.saturating_add(1)..=present {
        replay_tick(&replays, tick, || physics.step());
    }
    physics.end_replay();
    true
}

//! Tells each owner whether its prediction was right, and the exact state only if it was not.

use super::Server;
use crate::prediction::Motion;
use crate::state::Source;
use crate::{NetId, PeerId};

/// An object that a client predicts, at the end of a tick.
pub struct Outcome {
    pub id: NetId,
    /// With a length too small to see. `None` if the state goes with a group.
    pub motion: Option<(Motion, f32)>,
}

impl Server {
    /// Takes all of this tick's at once, since an owner has one claim for all that it predicts.
    pub fn set_outcomes(&mut self, mut outcomes: Vec<Outcome>) {
        outcomes.sort_unstable_by_key(|outcome| self.owner(outcome.id));
        let mut rest = &outcomes[..];
        while let Some(owner) = rest.first().map(|outcome| self.owner(outcome.id)) {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|it| self.owner(it.id) == owner));
            let was_foreseen = owner.is_some_and(|owner| self.was_foreseen(owner, own));
            own.iter().for_each(|outcome| _ = self.set_outcome(outcome, was_foreseen));
        }
    }

    fn was_foreseen(&self, owner: PeerId, own: &[Outcome]) -> bool {
        let digests = own.iter().filter_map(|Outcome { id, motion }| {
            motion.as_ref().map(|(motion, unit)| motion.digest(self.tick, *id, *unit))
        });
        let claim = self.input(owner).filter(|it| !it.repeated).and_then(|it| it.frame.claim);
        claim.is_some_and(|claim| claim == digests.fold(0, u16::wrapping_add))
    }

    fn set_outcome(&mut self, Outcome { id, motion }: &Outcome, was_foreseen: bool) -> Option<()> {
        let object = self.objects.get(*id)?;
        let index = object.kind.kind.layout.value_index(&Source::Predicted)?;
        let exact = motion.as_ref().map(|(motion, _)| motion.encode());
        let bytes = match &exact {
            None => Motion::IN_GROUP,
            // What is the same as before costs nothing either.
            Some(exact) if was_foreseen && object.values[index].bytes[..] != exact[..] => {
                Motion::AS_CLAIMED
            }
            Some(exact) => exact,
        };
        self.set_value(*id, index, bytes);
        Some(())
    }
}

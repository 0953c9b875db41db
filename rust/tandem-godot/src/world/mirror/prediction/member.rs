//! A predicted node as a member of the group, for the core's replays and forecasts.

use glam::Vec3;
use tandem_core::prediction::{Forecast, Handling, Member, Motion, Rigid};

use super::reconcile::Subject;
use crate::world::prediction::rigid::RigidBody;

impl Subject<'_> {
    /// `None` also once a script has taken the node away.
    pub fn rigid(&self) -> Option<&RigidBody> {
        self.predictor.rigid.as_ref().filter(|_| self.entity.present.get())
    }
}

impl Member for Subject<'_> {
    fn is_rigid(&self) -> bool {
        self.predictor.rigid.is_some()
    }

    fn has_new_input(&self) -> bool {
        let group = self.prediction.membership.group.borrow();
        self.entity.id.get().is_some_and(|id| group.new_inputs.contains(&id))
    }
}

impl Forecast for Subject<'_> {
    fn handling(&self) -> Handling {
        let gone = Handling { gravity: Vec3::ZERO, is_vehicle: false, unit: 1.0 };
        self.rigid().map_or(gone, RigidBody::handling)
    }

    fn has_jumped(&self) -> bool {
        !self.is_smooth.get() || self.has_resumed.get()
    }

    fn has_same_values(&self, predicted: &Motion, confirmed: &Motion) -> bool {
        predicted.attachments == confirmed.attachments
            && self.predictor.wrong_property(predicted, confirmed, &self.codec()).is_none()
    }

    fn place(&self, rigid: &Rigid) {
        if let Some(body) = self.rigid() {
            self.note_move();
            body.restore(rigid);
        }
    }

    fn free_share(&self, start: &Rigid, motion: Vec3) -> f32 {
        self.rigid().map_or(0.0, |body| {
            self.note_move();
            body.free_share(start, motion)
        })
    }
}

//! What is to be set in a client's node.

use std::rc::Rc;

use smallvec::SmallVec;
use tandem_core::Tick;
use tandem_core::state::{PoseExtras, Value};

use crate::world::state::assign::Assignment;
use crate::world::state::slot::Slot;

/// One state of a property.
pub enum Data {
    Bytes(Value),
    Lanes(SmallVec<[i32; 4]>),
}

/// The parts of its pose that the server has set in an object that this client simulates.
pub struct WrittenPose {
    pub lanes: Vec<(u32, Vec<i32>)>,
    pub extras: Option<PoseExtras>,
    pub teleported: bool,
}

pub enum Action {
    WrittenPose(Box<WrittenPose>),
    /// The property has this state from this tick on.
    Step(Rc<Slot>, Tick, Data),
    /// It is drawn this far between two states.
    Between(Box<(Rc<Slot>, [Data; 2], f64)>),
    First(Box<Assignment>),
    /// For the object's nth input node.
    Input(u32, Value),
}

impl Data {
    pub fn lanes(lanes: &[i32]) -> Self {
        Self::Lanes(lanes.into())
    }
}

impl Action {
    pub fn between(slot: &Rc<Slot>, states: [Data; 2], weight: f64) -> Self {
        Self::Between(Box::new((slot.clone(), states, weight)))
    }

    pub fn written_pose(
        lanes: Vec<(u32, Vec<i32>)>,
        extras: Option<PoseExtras>,
        teleported: bool,
    ) -> Self {
        Self::WrittenPose(Box::new(WrittenPose { lanes, extras, teleported }))
    }
}

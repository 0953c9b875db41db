//! The messages about a client's group: the objects that it predicts together.

use glam::{Quat, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use crate::{NetId, Tick, limits};

/// One packet of the group's state at the end of a tick. A state counts once all its parts have come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub tick: Tick,
    pub number: u8,
    pub count: u8,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub id: NetId,
    /// A [`Motion`](crate::prediction::Motion). Empty if it is as in the state that the client has
    /// acknowledged.
    pub state: Vec<u8>,
    /// For another player's object: its input in the next ticks, as far as the server has that. The
    /// last one is held.
    pub inputs: Vec<Vec<u8>>,
    /// The first of those has served an earlier tick, so its presses are spent.
    pub is_repeated: bool,
}

impl Member {
    /// The input for this many ticks after the first that follows the state, and whether it has
    /// served an earlier tick.
    pub fn input(&self, later: usize) -> Option<(&[u8], bool)> {
        match self.inputs.get(later) {
            Some(input) => Some((input, later == 0 && self.is_repeated)),
            None => Some((self.inputs.last()?, true)),
        }
    }

    /// At most how many bytes it takes.
    pub(crate) fn size(&self) -> usize {
        12 + self.state.len() + self.inputs.iter().map(|input| 2 + input.len()).sum::<usize>()
    }
}

/// What a client says of its group in each input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// Of the newest state that it has whole.
    pub tick: Tick,
    /// Where the frame of this input showed others' objects that it predicts.
    pub drawn: Vec<Drawn>,
}

/// In the object's parent. Its size is fixed, so that an input is cheap to code against the last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drawn {
    pub id: NetId,
    position: [f32; 3],
    rotation: [[u8; 2]; 4],
}

impl Drawn {
    pub fn new(id: NetId, position: Vec3, rotation: Quat) -> Self {
        let part = |part: f32| ((part * f32::from(i16::MAX)).round() as i16).to_le_bytes();
        Self { id, position: position.to_array(), rotation: rotation.to_array().map(part) }
    }

    /// `None` for numbers that are no pose.
    pub fn pose(&self) -> Option<(Vec3, Quat)> {
        let parts = Vec4::from_array(self.rotation.map(|part| i16::from_le_bytes(part).into()));
        let position = Some(Vec3::from_array(self.position)).filter(|it| it.length().is_finite());
        position.zip(parts.try_normalize().map(Quat::from_vec4))
    }
}

impl Receipt {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a vector takes any value")
    }

    /// Anything malformed says nothing.
    pub fn decode(bytes: &[u8]) -> Self {
        let receipt = postcard::from_bytes::<Self>(bytes).ok();
        receipt.filter(|it| it.drawn.len() <= limits::DRAWN_MEMBERS).unwrap_or_default()
    }
}

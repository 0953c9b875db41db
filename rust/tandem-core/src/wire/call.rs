//! Remote calls, and the order among those that may be lost.

use serde::{Deserialize, Serialize};

use super::messages::{Moment, Transient};
use crate::{NetId, Tick};

/// A remote call: a method of an object's node, or a function registered by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub object: Option<NetId>,
    pub callee: Callee,
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub arguments: Vec<u8>,
    /// On the way up, the target in the manner of `rpc_id`. On the way down, the first caller.
    pub peer: i32,
}

impl Call {
    /// About what it takes up while it waits.
    pub fn size(&self) -> usize {
        64 + self.name.len() + self.arguments.len()
    }

    /// One that spans a thousand datagrams would hardly ever arrive otherwise.
    pub(crate) fn goes_reliably(&self, mode: CallMode) -> bool {
        mode.is_reliable() || self.arguments.len() > crate::limits::VALUE_BYTES
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    Method,
    Named,
    /// An event that the object's simulation emitted in this tick.
    Event(Tick),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallMode {
    Reliable,
    Unreliable,
    /// Unreliable, and dropped if a later one came first.
    Ordered,
    /// Reliable, on a transfer channel other than 0. It keeps its order within that channel, and
    /// never holds up another.
    OnChannel(u8),
}

impl CallMode {
    pub fn is_reliable(self) -> bool {
        matches!(self, Self::Reliable | Self::OnChannel(_))
    }
}

/// Numbers one direction's ordered calls, and drops those that were overtaken.
#[derive(Default)]
pub(crate) struct CallOrder {
    sent: u32,
    received: u32,
}

impl CallOrder {
    pub fn wrap(&mut self, call: Call, mode: CallMode, moment: Option<Moment>) -> Transient {
        self.sent = self.sent.wrapping_add(1);
        Transient::Call { call, order: (mode == CallMode::Ordered).then_some(self.sent), moment }
    }

    /// The mode of a call that is to be run.
    pub fn admit(&mut self, order: Option<u32>) -> Option<CallMode> {
        let Some(order) = order else {
            return Some(CallMode::Unreliable);
        };
        (order.wrapping_sub(self.received) as i32 > 0).then(|| {
            self.received = order;
            CallMode::Ordered
        })
    }
}

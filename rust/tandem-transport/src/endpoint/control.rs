//! What two Tandem endpoints say to each other beside Godot's packets.

use serde::{Deserialize, Serialize};
use tandem_core::session::{Application, Farewell, Rejection};

use crate::secure::credential::Proof;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Control {
    /// Carries the sender's clock in milliseconds.
    Ping(u16),
    /// Carries the ping's time plus the time for which it was held.
    Pong(u16),
    Apply(Application<Proof>),
    Admitted,
    Rejected(Rejection),
    Goodbye(Farewell),
}

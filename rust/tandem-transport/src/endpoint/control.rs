//! What two Tandem endpoints say to each other beside Godot's packets.

use serde::{Deserialize, Serialize};
use tandem_core::PeerId;
use tandem_core::session::{Application, Farewell, Rejection};

use super::ledger::{Counts, Ticket};
use super::outbox::Credit;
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
    /// Just before `Admitted`, unless the window is the default and there is no ticket.
    Terms {
        window: u64,
        ticket: Option<Ticket>,
    },
    /// What the server has taken of the client's reliable packets, since the start.
    Credit(Credit),
    /// What has arrived, and need not be kept for a resumption.
    Received(Counts),
    /// In place of `Apply`, to go on with the streams of a connection that was lost.
    Resume {
        peer: PeerId,
        ticket: Ticket,
        received: Counts,
    },
    Resumed(Counts),
}

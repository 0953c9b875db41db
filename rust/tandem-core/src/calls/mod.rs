//! Who may make a remote call, and where it runs.

mod backlog;

pub(crate) use backlog::Backlog;

use crate::PeerId;

/// Whether a target in the manner of `rpc_id` (0: all, negative: all but that one) includes `peer`.
pub fn includes(target: i32, peer: PeerId) -> bool {
    target == 0 || target == peer.0 || (target < 0 && target.checked_neg() != Some(peer.0))
}

/// Who made a call, and where it runs. Methods, named calls and events all go by one of these.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub caller: PeerId,
    /// In the manner of `rpc_id`.
    pub target: i32,
    /// Whether the target may include the caller.
    pub call_local: bool,
    /// Whether the server passes a client's call on to other clients.
    pub relays: bool,
}

impl Route {
    /// From the server to every client.
    pub const BROADCAST: Self =
        Self { caller: PeerId::SERVER, target: 0, call_local: false, relays: true };

    pub fn runs_on(&self, peer: PeerId) -> bool {
        let is_reached = self.relays || self.caller == PeerId::SERVER || peer == PeerId::SERVER;
        is_reached && includes(self.target, peer) && (self.call_local || peer != self.caller)
    }
}

/// The rule of an `@rpc` method on a replicated node.
#[derive(Clone, Copy, Debug)]
pub struct MethodRule {
    /// The node's multiplayer authority, unless any peer may call.
    pub authority: Option<PeerId>,
    /// The object's owner, if no other client may call.
    pub owner: Option<PeerId>,
}

impl MethodRule {
    pub fn check(&self, caller: PeerId) -> Result<(), Refusal> {
        match (self.authority, self.owner) {
            (Some(authority), _) if authority != caller => Err(Refusal::NotAuthority(authority.0)),
            (_, Some(owner)) if owner != caller && caller != PeerId::SERVER => {
                Err(Refusal::NotOwner)
            }
            _ => Ok(()),
        }
    }
}

/// Where a named call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Server,
    Owner,
    /// The server and every client, the caller included.
    All,
    /// The same without the caller.
    Others,
}

/// The rule of a call that was registered by name.
#[derive(Clone, Copy, Debug)]
pub struct NamedRule {
    pub target: Target,
    pub owner_only: bool,
    pub server_only: bool,
}

impl NamedRule {
    /// `owner` is that of the call's object, if it has one.
    pub fn route(&self, caller: PeerId, owner: Option<PeerId>) -> Result<Route, Refusal> {
        let by_client = caller != PeerId::SERVER;
        if self.server_only && by_client {
            return Err(Refusal::NotServer);
        }
        if self.owner_only && by_client && owner.ok_or(Refusal::NoObject)? != caller {
            return Err(Refusal::NotOwner);
        }
        let target = match self.target {
            Target::Server => PeerId::SERVER.0,
            Target::Owner => owner.ok_or(Refusal::NoObject)?.0,
            Target::All | Target::Others => 0,
        };
        Ok(Route { caller, target, call_local: self.target != Target::Others, relays: true })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("its mode is \"authority\", and the node's authority is peer {0}")]
    NotAuthority(i32),
    #[error("only the node's owner may call it")]
    NotOwner,
    #[error("only the server may call it")]
    NotServer,
    #[error("it depends on an owner, so it needs a replicated node")]
    NoObject,
}

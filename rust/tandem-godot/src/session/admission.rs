//! Gives each applicant its verdict, before Godot hears of it.

use godot::prelude::*;
use tandem_core::session::{Candidate, Detail, Player, Policy, RejectReason, Rejection};
use tandem_transport::{Applicant, Remote};

use super::TandemSession;
use super::players::describe_with_address;
use crate::peer::TandemPeer;

impl TandemSession {
    pub(super) fn judge_applicants(this: &Gd<Self>, mut peer: Gd<TandemPeer>) {
        let mut this = this.clone();
        loop {
            let Some(applicant) = peer.bind_mut().next_applicant() else { return };
            let candidate = Candidate {
                peer: applicant.peer,
                party: applicant.remote.party(),
                is_on_lan: applicant.remote.is_local(),
                online_id: if let Remote::Steam(id, _) = applicant.remote { id } else { 0 },
                application: applicant.application.clone(),
            };
            let screen = |this: &Gd<Self>| {
                let session = this.bind();
                let player = session.core.screen(&session.policy(&peer), &candidate)?;
                Ok(Player { relayed: peer.bind().is_relayed(applicant.remote), ..player })
            };
            // The filter is a script, which may have changed the room.
            let verdict = screen(&this)
                .and_then(|player| Self::filter(&this, &player, &applicant))
                .and_then(|()| screen(&this));
            let admitted = verdict.is_ok() && peer.bind_mut().admit(&applicant);
            match verdict {
                Ok(player) if admitted => this.bind_mut().core.reserve(candidate, player),
                Ok(_) => peer.bind_mut().reject(
                    &applicant,
                    Rejection::new(RejectReason::Refused, Detail::AdmissionFailed),
                ),
                Err(rejection) => peer.bind_mut().reject(&applicant, rejection),
            }
        }
    }

    fn policy(&self, peer: &Gd<TandemPeer>) -> Policy {
        Policy {
            game_id: self.game_id.to_string(),
            game_version: self.game_version.to_string(),
            allow_late_join: self.allow_late_join,
            lan_only: self.lan_only,
            refusing: peer.is_refusing_new_connections(),
        }
    }

    /// A filter that is broken lets nobody in.
    fn filter(this: &Gd<Self>, player: &Player, applicant: &Applicant) -> Result<(), Rejection> {
        let filter = this.bind().admission_filter.clone();
        if filter.is_null() {
            return Ok(());
        }
        let player = describe_with_address(player, Some(applicant.remote)).to_variant();
        let answer = if filter.is_valid() { filter.call(&[player]) } else { Variant::nil() };
        let detail = match answer.get_type() {
            VariantType::STRING | VariantType::STRING_NAME if answer.to_string().is_empty() => {
                return Ok(());
            }
            VariantType::STRING | VariantType::STRING_NAME => {
                Detail::from(answer.to_string()).cleaned()
            }
            _ => {
                godot_error!(
                    "session.admission_filter must take a Dictionary and return a String, but \
                     {filter} gave {answer}. The player was refused."
                );
                Detail::FilterFailed
            }
        };
        Err(Rejection::new(RejectReason::Refused, detail))
    }
}

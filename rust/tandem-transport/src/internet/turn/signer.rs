//! STUN requests under long-term credentials (RFC 8489, section 9.2), and their schedule.

use std::time::Duration;

use tandem_rendezvous::{Ticket, pad_stun};
use turn_types::stun::attribute::{AttributeWrite, ErrorCode, Nonce, Realm, Username};
use turn_types::stun::message::{
    IntegrityAlgorithm, IntegrityKey, LongTermKeyCredentials, Message, MessageClass, MessageType,
    MessageWrite, MessageWriteExt, MessageWriteVec, Method, TransactionId,
};

use crate::internet::nonce;

const RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(2);

/// A request that is sent when it is due, and then again until it is answered.
pub(super) struct Transaction {
    pub id: TransactionId,
    due: Duration,
    tries: u32,
    /// Whether it was first sent with credentials.
    is_signed: bool,
}

impl Transaction {
    pub fn at(due: Duration) -> Self {
        let id = (u128::from(nonce()) << 32 ^ u128::from(nonce())).into();
        Self { id, due, tries: 0, is_signed: false }
    }

    /// Brings it forward, unless it is under way.
    pub fn hasten(&mut self, now: Duration) {
        if self.tries == 0 {
            self.due = self.due.min(now);
        }
    }

    /// Whether to send it now.
    pub fn poll(&mut self, now: Duration, signer: &Signer) -> bool {
        if now < self.due {
            return false;
        }
        self.is_signed |= self.tries == 0 && signer.challenge.is_some();
        self.tries = self.tries.saturating_add(1);
        self.due = now + SLOWEST_RETRY.min(RETRY * self.tries);
        true
    }
}

pub(super) enum Verdict {
    Granted,
    /// The server has asked for credentials, or for a new nonce.
    Again,
    Refused(u16),
}

struct Challenge {
    realm: Realm,
    nonce: Nonce,
    key: IntegrityKey,
}

pub(super) struct Signer {
    pub ticket: Ticket,
    challenge: Option<Challenge>,
}

impl Signer {
    pub fn new(ticket: &Ticket) -> Self {
        Self { ticket: ticket.clone(), challenge: None }
    }

    /// `None` if the ticket does not fit a message.
    pub fn request(
        &self,
        method: Method,
        id: TransactionId,
        attributes: &[&dyn AttributeWrite],
    ) -> Option<Vec<u8>> {
        let kind = MessageType::from_class_method(MessageClass::Request, method);
        let mut message = Message::builder(kind, id, MessageWriteVec::new());
        for attribute in attributes {
            message.add_attribute(*attribute).ok()?;
        }
        if let Some(Challenge { realm, nonce, key }) = &self.challenge {
            message.add_attribute(&Username::new(&self.ticket.username).ok()?).ok()?;
            message.add_attribute(realm).ok()?;
            message.add_attribute(nonce).ok()?;
            message.add_message_integrity_with_key(key, IntegrityAlgorithm::Sha1).ok()?;
        }
        let mut datagram = message.finish();
        pad_stun(&mut datagram);
        Some(datagram)
    }

    /// What the response to a transaction says; `None` for one that is to be ignored.
    pub fn judge(&mut self, transaction: &Transaction, response: &Message) -> Option<Verdict> {
        if response.has_class(MessageClass::Success) {
            response.validate_integrity_with_key(&self.challenge.as_ref()?.key).ok()?;
            return Some(Verdict::Granted);
        }
        let code = response.attribute::<ErrorCode>().ok()?.code();
        let is_challenge = code == ErrorCode::STALE_NONCE
            || code == ErrorCode::UNAUTHORIZED && !transaction.is_signed;
        if !is_challenge {
            return Some(Verdict::Refused(code));
        }
        let (realm, nonce): (Realm, _) = (response.attribute().ok()?, response.attribute().ok()?);
        let Ticket { username, password, .. } = self.ticket.clone();
        let credentials = LongTermKeyCredentials::new(username, password, realm.realm().into());
        let key = credentials.make_key(IntegrityAlgorithm::Sha1);
        self.challenge = Some(Challenge { realm, nonce, key });
        Some(Verdict::Again)
    }
}

//! STUN's part of a request: `Binding`, long-term credentials, and the response.

use std::time::Duration;

use data_encoding::HEXLOWER;
use stun_types::attribute::{
    AttributeType, ErrorCode, Nonce, Realm, UnknownAttributes, Username, XorMappedAddress,
};
use stun_types::message::{
    BINDING, IntegrityAlgorithm, IntegrityKey, LongTermKeyCredentials, Message, MessageWriteVec,
    StunWriteError,
};
use stun_types::prelude::*;

use super::allocations::Allocations;
use super::methods::{Call, Response, UNDERSTOOD};
use crate::Path;
use crate::exchange::Shared;
use crate::metrics::Dropped;
use crate::proof::Proofs;

const REALM: &str = "tandem";
const NONCE_PERIOD: Duration = Duration::from_secs(1800);

pub struct Requests {
    nonces: Proofs,
}

impl Requests {
    pub fn new(secret: &[u8]) -> Self {
        Self { nonces: Proofs::new(secret, "nonces", NONCE_PERIOD) }
    }

    pub fn answer(
        &self,
        allocations: &mut Allocations,
        shared: &mut Shared,
        now: Duration,
        from: Path,
        message: &Message,
    ) -> Result<Vec<u8>, Dropped> {
        let mut key = None;
        let response = if message.method() == BINDING {
            let seen = XorMappedAddress::new(from.remote, message.transaction_id());
            understood(message).map(|()| vec![Box::new(seen) as _])
        } else {
            match self.authenticate(shared, now, from, message) {
                Ok((username, its_key)) => {
                    key = Some(its_key);
                    let party = shared.parties.admit(now, from.remote.ip())?;
                    let call = Call { now, from, party, username: username.username(), message };
                    understood(message)
                        .and_then(|()| call.carry_out(allocations, &mut shared.parties))
                }
                Err(code) => Err(code),
            }
        };
        if let Err(code) = response {
            shared.counters.count_turn_error(code);
        }
        self.write(now, from, message, response, key).or(Err(Dropped::Malformed))
    }

    fn authenticate(
        &self,
        shared: &Shared,
        now: Duration,
        from: Path,
        message: &Message,
    ) -> Result<(Username, IntegrityKey), u16> {
        let (Ok(username), Ok(nonce)) =
            (message.attribute::<Username>(), message.attribute::<Nonce>())
        else {
            return Err(ErrorCode::UNAUTHORIZED);
        };
        let proof = HEXLOWER.decode(nonce.nonce().as_bytes()).unwrap_or_default();
        if !self.nonces.holds(now, from.remote, &proof) {
            return Err(ErrorCode::STALE_NONCE);
        }
        let password = shared.tickets.own_password(username.username());
        let key = LongTermKeyCredentials::new(username.username().into(), password, REALM.into())
            .make_key(IntegrityAlgorithm::Sha1);
        message.validate_integrity_with_key(&key).or(Err(ErrorCode::UNAUTHORIZED))?;
        Ok((username, key))
    }

    fn write(
        &self,
        now: Duration,
        to: Path,
        request: &Message,
        response: Response,
        key: Option<IntegrityKey>,
    ) -> Result<Vec<u8>, StunWriteError> {
        let mut out = match response {
            Ok(_) => Message::builder_success(request, MessageWriteVec::new()),
            Err(_) => Message::builder_error(request, MessageWriteVec::new()),
        };
        match response {
            Ok(attributes) => {
                for attribute in attributes {
                    out.add_attribute(&*attribute)?;
                }
            }
            Err(code) => {
                out.add_attribute(&ErrorCode::builder(code).build()?)?;
                if [ErrorCode::UNAUTHORIZED, ErrorCode::STALE_NONCE].contains(&code) {
                    let nonce = HEXLOWER.encode(&self.nonces.make(now, to.remote));
                    out.add_attribute(&Realm::new(REALM)?)?;
                    out.add_attribute(&Nonce::new(&nonce)?)?;
                } else if code == ErrorCode::UNKNOWN_ATTRIBUTE {
                    out.add_attribute(&UnknownAttributes::new(&unknown(request)))?;
                }
            }
        }
        if let Some(key) = key {
            out.add_message_integrity_with_key(&key, IntegrityAlgorithm::Sha1)?;
        }
        Ok(out.finish())
    }
}

fn unknown(message: &Message) -> Vec<AttributeType> {
    let kinds = message.iter_attributes().map(|(_, attribute)| attribute.get_type());
    kinds.filter(|kind| kind.comprehension_required() && !UNDERSTOOD.contains(kind)).collect()
}

fn understood(message: &Message) -> Result<(), u16> {
    if unknown(message).is_empty() { Ok(()) } else { Err(ErrorCode::UNKNOWN_ATTRIBUTE) }
}

//! A stand-in for QUIC's TLS, which only trades the transport parameters and protects nothing.
//! QUIC's packets travel inside an ENet connection, and are as safe as that is.

use std::any::Any;
use std::sync::Arc;

use bytes::BytesMut;
use quinn_proto::crypto::{
    AeadKey, ClientConfig, CryptoError, ExportKeyingMaterialError, HandshakeTokenKey, HeaderKey,
    HmacKey, KeyPair, Keys, PacketKey, ServerConfig, Session, UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectError, ConnectionId, Side, TransportError};

/// QUIC insists on datagrams of this size, for which a room's have no space. So each tag ends in
/// zeros, which are not sent.
const QUIC_DATAGRAM_BYTES: usize = 1200;
/// How many: as a rule, and where datagrams are as small as Steam's.
const UNSENT_BYTES: [usize; 2] = [28, 124];
/// Before those it has the packet's number. The header has only the low bits of that, and QUIC counts
/// on the tag to reject a packet which is so late that they mislead.
const NUMBER_BYTES: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Clear {
    pub unsent: usize,
}

impl Clear {
    /// For datagrams that have `space` bytes to travel in. Both sides must give the same.
    pub fn new(space: usize) -> Self {
        let [usual, narrow] = UNSENT_BYTES;
        Self { unsent: if space + usual >= QUIC_DATAGRAM_BYTES { usual } else { narrow } }
    }

    fn packet_keys(self) -> KeyPair<Box<dyn PacketKey>> {
        KeyPair { local: Box::new(self), remote: Box::new(self) }
    }

    fn keys(self) -> Keys {
        Keys {
            header: KeyPair { local: Box::new(self), remote: Box::new(self) },
            packet: self.packet_keys(),
        }
    }
}

/// Each side sends its parameters in the first packet space, and one byte in the second.
struct Handshake {
    clear: Clear,
    side: Side,
    ours: Vec<u8>,
    theirs: Option<Vec<u8>>,
    has_heard_finish: bool,
    steps_written: u8,
}

impl Handshake {
    fn start(clear: Clear, side: Side, parameters: &TransportParameters) -> Box<dyn Session> {
        let mut ours = Vec::new();
        parameters.write(&mut ours);
        Box::new(Self {
            clear,
            side,
            ours,
            theirs: None,
            has_heard_finish: false,
            steps_written: 0,
        })
    }
}

impl Session for Handshake {
    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        // The parameters are far smaller than a packet, so they come in one piece.
        match self.theirs {
            None => self.theirs = Some(bytes.to_vec()),
            Some(_) => self.has_heard_finish = self.steps_written >= 2,
        }
        Ok(false)
    }

    fn write_handshake(&mut self, out: &mut Vec<u8>) -> Option<Keys> {
        let is_client = self.side.is_client();
        let keys = match self.steps_written {
            0 if is_client || self.theirs.is_some() => {
                out.extend(&self.ours);
                self.steps_written = 1;
                return self.write_handshake(out);
            }
            1 if self.theirs.is_some() => self.clear.keys(),
            2 if !is_client || self.has_heard_finish => {
                out.push(0);
                self.clear.keys()
            }
            _ => return None,
        };
        self.steps_written += 1;
        Some(keys)
    }

    fn is_handshaking(&self) -> bool {
        !self.has_heard_finish
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        let read = |mut bytes| TransportParameters::read(self.side, &mut bytes);
        Ok(self.theirs.as_deref().map(read).transpose()?)
    }

    fn initial_keys(&self, _: &ConnectionId, _: Side) -> Keys {
        self.clear.keys()
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        Some(self.clear.packet_keys())
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        None
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        None
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        None
    }

    fn early_data_accepted(&self) -> Option<bool> {
        Some(false)
    }

    fn is_valid_retry(&self, _: &ConnectionId, _: &[u8], _: &[u8]) -> bool {
        false
    }

    fn export_keying_material(
        &self,
        _: &mut [u8],
        _: &[u8],
        _: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        Err(ExportKeyingMaterialError)
    }
}

impl ClientConfig for Clear {
    fn start_session(
        self: Arc<Self>,
        _: u32,
        _: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn Session>, ConnectError> {
        Ok(Handshake::start(*self, Side::Client, parameters))
    }
}

impl ServerConfig for Clear {
    fn initial_keys(&self, _: u32, _: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        Ok(self.keys())
    }

    fn retry_tag(&self, _: u32, _: &ConnectionId, _: &[u8]) -> [u8; 16] {
        [0; 16]
    }

    fn start_session(
        self: Arc<Self>,
        _: u32,
        parameters: &TransportParameters,
    ) -> Box<dyn Session> {
        Handshake::start(*self, Side::Server, parameters)
    }
}

impl PacketKey for Clear {
    fn encrypt(&self, number: u64, packet: &mut [u8], _: usize) {
        if let Some(tag) = packet.len().checked_sub(self.tag_len()) {
            packet[tag..][..NUMBER_BYTES].copy_from_slice(&(number as u32).to_le_bytes());
        }
    }

    fn decrypt(&self, number: u64, _: &[u8], payload: &mut BytesMut) -> Result<(), CryptoError> {
        let length = payload.len().checked_sub(self.tag_len()).ok_or(CryptoError)?;
        if !payload[length..].starts_with(&(number as u32).to_le_bytes()) {
            return Err(CryptoError);
        }
        payload.truncate(length);
        Ok(())
    }

    fn tag_len(&self) -> usize {
        NUMBER_BYTES + self.unsent
    }

    fn confidentiality_limit(&self) -> u64 {
        u64::MAX
    }

    fn integrity_limit(&self) -> u64 {
        u64::MAX
    }
}

impl HeaderKey for Clear {
    fn decrypt(&self, _: usize, _: &mut [u8]) {}

    fn encrypt(&self, _: usize, _: &mut [u8]) {}

    fn sample_size(&self) -> usize {
        0
    }
}

/// Signs the token that resets a connection. It is not zeros, so no packet ever ends in it.
impl HmacKey for Clear {
    fn sign(&self, _: &[u8], signature: &mut [u8]) {
        signature.fill(1);
    }

    fn signature_len(&self) -> usize {
        16
    }

    fn verify(&self, _: &[u8], _: &[u8]) -> Result<(), CryptoError> {
        Err(CryptoError)
    }
}

/// No address token is issued, and none is taken.
impl HandshakeTokenKey for Clear {
    fn aead_from_hkdf(&self, _: &[u8]) -> Box<dyn AeadKey> {
        Box::new(*self)
    }
}

impl AeadKey for Clear {
    fn seal(&self, _: &mut Vec<u8>, _: &[u8]) -> Result<(), CryptoError> {
        Ok(())
    }

    fn open<'a>(&self, _: &'a mut [u8], _: &[u8]) -> Result<&'a mut [u8], CryptoError> {
        Err(CryptoError)
    }
}

//! The engine's TLS, over a buffer in place of a socket.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};

use godot::classes::stream_peer_tls::Status;
use godot::classes::{ClassDb, StreamPeerBuffer, StreamPeerTls, TlsOptions, X509Certificate};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::session::Detail;
use tandem_transport::websocket::{ForeignTls, Trust};

/// The most that a record holds.
const RECORD_BYTES: i32 = 16 * 1024;

/// Gives the engine `input` to read during `act`, and returns what it wrote. The buffer has one
/// cursor, so `input` must be all that the engine reads before it writes.
fn exchange(buffer: &mut Gd<StreamPeerBuffer>, input: &[u8], act: impl FnOnce()) -> Vec<u8> {
    buffer.set_data_array(&input.into());
    act();
    buffer.get_data_array().as_slice().get(input.len()..).unwrap_or_default().to_vec()
}

/// What a server with these options answers to a client's hello.
pub(super) fn answer(options: &Gd<TlsOptions>, hello: &[u8]) -> Vec<u8> {
    let (mut tls, buffer) = (StreamPeerTls::new_gd(), StreamPeerBuffer::new_gd());
    exchange(&mut buffer.clone(), hello, || _ = tls.accept_stream(&buffer, options))
}

/// A template that was built without mbedTLS has the classes, and cannot make their objects.
pub(super) fn require_tls() -> Result<(), Detail> {
    if ClassDb::singleton().instantiate("StreamPeerTLS").booleanize() {
        return Ok(());
    }
    godot_error!("Tandem needs Godot's certificates, and this build lacks the mbedtls module.");
    Err(Detail::UnreadableBundle)
}

/// Trusts these authorities, or else the engine's default ones.
pub(super) fn trust(authorities: Option<Gd<X509Certificate>>) -> Trust {
    let options = Options(TlsOptions::client_ex().trusted_chain(authorities.as_ref()).done());
    Trust::Foreign(Box::new(move |name| Box::new(options.client(name))))
}

struct Options(Option<Gd<TlsOptions>>);

struct Client {
    tls: Gd<StreamPeerTls>,
    buffer: Gd<StreamPeerBuffer>,
    name: GString,
    options: Option<Gd<TlsOptions>>,
}

// SAFETY: the keep-alive thread polls an endpoint under the same lock as its owner. These objects
// have no script and no tie to a thread, and nothing else has them.
unsafe impl Send for Options {}
// SAFETY: as above.
unsafe impl Send for Client {}

impl Options {
    fn client(&self, name: &str) -> Client {
        let (tls, buffer) = (StreamPeerTls::new_gd(), StreamPeerBuffer::new_gd());
        Client { tls, buffer, name: name.into(), options: self.0.clone() }
    }
}

impl ForeignTls for Client {
    fn receive(
        &mut self,
        record: &[u8],
        plain: &mut VecDeque<u8>,
        outgoing: &mut Vec<u8>,
    ) -> io::Result<()> {
        let Self { tls, buffer, name, options } = self;
        let before = tls.get_status();
        outgoing.extend(exchange(&mut buffer.clone(), record, || match before {
            Status::DISCONNECTED if record.is_empty() => {
                tls.connect_to_stream_ex(&*buffer, &*name).client_options(options.as_ref()).done();
            }
            Status::HANDSHAKING => tls.poll(),
            Status::CONNECTED => {
                let bytes = tls.get_partial_data(RECORD_BYTES).get(1).unwrap_or_default();
                plain.extend(bytes.try_to::<PackedByteArray>().unwrap_or_default().as_slice());
            }
            _ => {}
        }));
        match (before, tls.get_status()) {
            (_, Status::HANDSHAKING | Status::CONNECTED) => Ok(()),
            (Status::CONNECTED, _) => Err(ErrorKind::ConnectionAborted.into()),
            _ => {
                Err(io::Error::new(ErrorKind::InvalidData, "Godot did not accept the certificate"))
            }
        }
    }

    fn send(&mut self, plain: &[u8], outgoing: &mut Vec<u8>) -> io::Result<()> {
        let mut error = Error::FAILED;
        match self.tls.get_status() {
            Status::HANDSHAKING => return Err(ErrorKind::WouldBlock.into()),
            Status::CONNECTED => {
                let put = || error = self.tls.put_data(&plain.into());
                outgoing.extend(exchange(&mut self.buffer, &[], put));
            }
            _ => {}
        }
        if error == Error::OK { Ok(()) } else { Err(ErrorKind::ConnectionAborted.into()) }
    }
}

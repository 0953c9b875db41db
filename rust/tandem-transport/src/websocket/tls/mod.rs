//! `wss://`, through `rustls`.

mod foreign;

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, ServerConfig,
    ServerConnection, SignatureScheme, StreamOwned,
};
use tandem_core::session::Detail;

use self::foreign::ForeignStream;
pub use self::foreign::ForeignTls;
use super::stream::{Metered, Stream};
use crate::Host;

/// `ring` is here for Noise anyway, and the other provider is a large C library.
#[allow(deprecated, reason = "it lacks post-quantum key exchange, as does the Noise inside")]
fn provider() -> crypto::CryptoProvider {
    crypto::ring::default_provider()
}

fn unusable(error: rustls::Error) -> Detail {
    Detail::UnusableCertificate { cause: error.to_string() }
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, Detail> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
    if found.is_empty() { Err(Detail::NoCertificate) } else { Ok(found) }
}

/// A server's certificate chain and key.
#[derive(Clone)]
pub struct Identity(Arc<ServerConfig>);

impl Identity {
    pub fn from_pem(chain: &str, key: &str) -> Result<Self, Detail> {
        Self::new(certificates(chain)?, key)
    }

    /// For a chain of which another library gives away only the first certificate, but which it
    /// shows whole to a client. `serve` is its server, and answers a client's first bytes.
    pub fn shown_by(
        serve: impl FnOnce(&[u8]) -> Vec<u8>,
        first: &str,
        key: &str,
    ) -> Result<Self, Detail> {
        let name = ServerName::from(std::net::Ipv4Addr::LOCALHOST);
        let mut client = ClientConnection::new(client_config(first)?, name).map_err(unusable)?;
        let mut hello = Vec::new();
        client.write_tls(&mut hello).map_err(|_| Detail::NoCertificate)?;
        let answer = serve(&hello);
        let mut unread = &answer[..];
        while client.peer_certificates().is_none() && client.read_tls(&mut unread).unwrap_or(0) > 0
        {
            client.process_new_packets().map_err(unusable)?;
        }
        Self::new(client.peer_certificates().ok_or(Detail::NoCertificate)?.to_vec(), key)
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: &str) -> Result<Self, Detail> {
        let key =
            PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| Detail::NoPrivateKey)?;
        let config = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .map_err(unusable)?;
        Ok(Self(config.into()))
    }

    pub(super) fn wrap(&self, tcp: Metered) -> Option<Stream> {
        Some(Box::new(StreamOwned::new(ServerConnection::new(Arc::clone(&self.0)).ok()?, tcp)))
    }
}

fn client_config(trusted: &str) -> Result<Arc<ClientConfig>, Detail> {
    let provider = provider();
    let pinned = certificates(trusted)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(pinned.iter().cloned());
    let verifier =
        Verifier { pinned, roots, algorithms: provider.signature_verification_algorithms };
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(config.into())
}

/// Makes a connection's TLS for the server of this name.
type Connect = dyn Fn(&str) -> Box<dyn ForeignTls> + Send;

/// Whom a client trusts.
pub enum Trust {
    /// These certificates: as authorities, or each as a server's very own.
    Listed(Arc<ClientConfig>),
    Foreign(Box<Connect>),
}

impl Trust {
    pub fn from_pem(pem: &str) -> Result<Self, Detail> {
        client_config(pem).map(Self::Listed)
    }

    pub(super) fn wrap(&self, host: &Host, tcp: Metered) -> io::Result<Stream> {
        let name = match host {
            Host::Ip(ip) => ServerName::from(*ip),
            Host::Zoned(ip, _) => ServerName::from(*ip),
            Host::Name(name) => name.clone().try_into().map_err(io::Error::other)?,
        };
        Ok(match self {
            Self::Listed(config) => {
                let tls = ClientConnection::new(Arc::clone(config), name);
                Box::new(StreamOwned::new(tls.map_err(io::Error::other)?, tcp))
            }
            Self::Foreign(connect) => Box::new(ForeignStream::start(connect(&name.to_str()), tcp)?),
        })
    }
}

/// The usual checks, but for a server that shows one of the trusted certificates itself. That is
/// how a self-signed one works, which has no authority and often no name.
#[derive(Debug)]
struct Verifier {
    pinned: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.pinned.contains(shown) {
            let parsed = ParsedCertificate::try_from(shown)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

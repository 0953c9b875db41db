//! The certificate, which is read again when its files change.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub struct Certificate {
    /// Of the chain, and of the key.
    files: [PathBuf; 2],
    changed: [Option<SystemTime>; 2],
    pub config: Arc<ServerConfig>,
}

fn changed(files: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    files.each_ref().map(|file| file.metadata().and_then(|it| it.modified()).ok())
}

#[allow(deprecated, reason = "it lacks post-quantum key exchange, as does the Noise inside")]
fn read([chain, key]: &[PathBuf; 2]) -> Result<Arc<ServerConfig>, String> {
    let text = |file: &Path| match std::fs::read_to_string(file) {
        Ok(text) => Ok(text.replace('\u{feff}', "")),
        Err(error) => Err(format!("cannot read {} as PEM text: {error}", file.display())),
    };
    let certificates: Vec<_> =
        CertificateDer::pem_slice_iter(text(chain)?.as_bytes()).flatten().collect();
    if certificates.is_empty() {
        return Err(format!("{} holds no certificate", chain.display()));
    }
    let private = PrivateKeyDer::from_pem_slice(text(key)?.as_bytes()).map_err(|_| {
        format!("{} holds no private key that is free of a password", key.display())
    })?;
    ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, private))
        .map(Arc::new)
        .map_err(|error| format!("cannot use {} with {}: {error}", chain.display(), key.display()))
}

impl Certificate {
    pub fn load(files: [PathBuf; 2]) -> Result<Self, String> {
        Ok(Self { changed: changed(&files), config: read(&files)?, files })
    }

    /// Keeps the old one if the new cannot be used, as between the writing of the two files.
    pub fn refresh(&mut self) -> Result<(), String> {
        if std::mem::replace(&mut self.changed, changed(&self.files)) != self.changed {
            self.config = read(&self.files)?;
        }
        Ok(())
    }
}

//! Godot's certificates, as the transport needs them for `wss://`.
//!
//! `X509Certificate.save_to_string()` writes the first certificate of several once for each, and
//! nothing gives away the bundle that is built into the engine. What cannot be read is left to
//! the engine's own TLS.

mod engine;

use godot::classes::{
    CryptoKey, FileAccess, Os, ProjectSettings, ResourceUid, TlsOptions, X509Certificate,
};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::session::Detail;
use tandem_transport::websocket::{Identity, Trust};

use crate::session::endpoints::Failure;

const OVERRIDE: &str = "network/tls/certificate_bundle_override";

fn count(pem: &str) -> usize {
    pem.matches("-----BEGIN CERTIFICATE-----").count()
}

pub(super) fn identity(
    mut chain: Gd<X509Certificate>,
    mut key: Gd<CryptoKey>,
) -> Result<Identity, Failure> {
    let (first, key_pem) = (chain.save_to_string().to_string(), key.save_to_string().to_string());
    // This also makes sure that the key is the certificate's, which the engine does not.
    let alone = Identity::from_pem(&first, &key_pem).map_err(Failure::invalid)?;
    match TlsOptions::server(&key, &chain) {
        Some(options) if count(&first) > 1 => {
            Identity::shown_by(|hello| engine::answer(&options, hello), &first, &key_pem)
                .map_err(Failure::invalid)
        }
        _ => Ok(alone),
    }
}

/// Whom Godot's own clients trust: the project's override, else the system, else the engine's bundle.
pub fn default_trust() -> Result<Trust, Detail> {
    let setting = ProjectSettings::singleton().get_setting_with_override(OVERRIDE);
    let path = setting.try_to::<GString>().unwrap_or_default();
    if path.is_empty() {
        let system = Os::singleton().get_system_ca_certificates().to_string();
        return Trust::from_pem(&system)
            .or_else(|_| engine::require_tls().map(|()| engine::trust(None)));
    }
    engine::require_tls()?;
    let (path, mut bundle) = (ResourceUid::ensure_path(&path), X509Certificate::new_gd());
    let is_loaded = FileAccess::file_exists(&path) && bundle.load(&path) == Error::OK;
    if !is_loaded {
        return Err(Detail::UnreadableBundle);
    }
    trust_from_file(bundle, &path)
}

/// Trusts these certificates, or else those that Godot does.
pub(super) fn trust(certificates: Option<Gd<X509Certificate>>) -> Result<Trust, Failure> {
    let Some(certificates) = certificates else {
        return default_trust().map_err(Failure::invalid);
    };
    let path = certificates.get_path();
    trust_from_file(certificates, &path).map_err(Failure::invalid)
}

fn trust_from_file(mut certificates: Gd<X509Certificate>, path: &GString) -> Result<Trust, Detail> {
    let mut pem = certificates.save_to_string().to_string();
    let number = count(&pem);
    if number > 1 {
        let file = FileAccess::file_exists(path).then(|| FileAccess::get_file_as_bytes(path));
        pem = String::from_utf8_lossy(file.unwrap_or_default().as_slice()).replace('\u{feff}', "");
        if count(&pem) < number {
            return Ok(engine::trust(Some(certificates)));
        }
    }
    Trust::from_pem(&pem)
}

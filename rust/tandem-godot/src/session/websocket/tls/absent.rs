//! `wss://` in a build without the feature `tls`.

use godot::classes::{CryptoKey, X509Certificate};
use godot::prelude::*;
use tandem_transport::MissingFeature;
use tandem_transport::websocket::{Identity, Trust};

use crate::session::endpoints::Failure;

const MISSING: MissingFeature = MissingFeature("tls");

pub(super) fn identity(
    _chain: Gd<X509Certificate>,
    _key: Gd<CryptoKey>,
) -> Result<Identity, Failure> {
    Err(MISSING.into())
}

pub(super) fn trust(_certificates: Option<Gd<X509Certificate>>) -> Result<Trust, Failure> {
    Err(MISSING.into())
}

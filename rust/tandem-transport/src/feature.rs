//! The error for what was left out of a build.

use std::io;

use tandem_core::session::Detail;

/// Holds the name of a Cargo feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", Detail::from(*self))]
pub struct MissingFeature(pub &'static str);

impl MissingFeature {
    /// The one that `error` was made from, if any.
    pub fn behind(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

impl From<MissingFeature> for Detail {
    fn from(MissingFeature(feature): MissingFeature) -> Self {
        if cfg!(target_os = "emscripten") {
            return Self::NotInBrowser;
        }
        Self::MissingFeature { feature: feature.to_owned() }
    }
}

impl From<MissingFeature> for io::Error {
    fn from(missing: MissingFeature) -> Self {
        Self::new(io::ErrorKind::Unsupported, missing)
    }
}

//! The error for what was left out of a build.

use std::io;

/// Holds the name of a Cargo feature. It reads as a sentence fit to show a player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("This build of Tandem was made without the feature \"{0}\".")]
pub struct MissingFeature(pub &'static str);

impl MissingFeature {
    /// The one that `error` was made from, if any.
    pub fn behind(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

impl From<MissingFeature> for io::Error {
    fn from(missing: MissingFeature) -> Self {
        Self::new(io::ErrorKind::Unsupported, missing)
    }
}

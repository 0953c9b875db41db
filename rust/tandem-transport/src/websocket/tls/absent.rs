//! `wss://` in a build without the feature `tls`.

use std::io;

use super::stream::{Metered, Stream};
use crate::Host;

pub enum Identity {}

impl Identity {
    pub(super) fn wrap(&self, _tcp: Metered) -> Option<Stream> {
        match *self {}
    }
}

pub enum Trust {}

impl Trust {
    pub(super) fn wrap(&self, _host: &Host, _tcp: Metered) -> io::Result<Stream> {
        match *self {}
    }
}

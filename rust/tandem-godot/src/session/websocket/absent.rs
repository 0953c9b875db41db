//! WebSockets in a build without the feature `sockets`.

use std::net::IpAddr;

use tandem_transport::{Host, MissingFeature, RoomOptions, Transport};

use super::TandemSession;
use super::endpoints::Failure;

const MISSING: MissingFeature = MissingFeature("sockets");

impl TandemSession {
    pub(super) fn listen_for_websockets(
        &self,
        _ip: Option<IpAddr>,
        _port: u16,
        _options: &RoomOptions,
    ) -> Result<Box<dyn Transport>, Failure> {
        Err(MISSING.into())
    }

    pub(super) fn dial_websocket(
        &self,
        _host: &Host,
        _port: u16,
        _path: &str,
        _is_secure: bool,
        _options: RoomOptions,
    ) -> Result<Box<dyn Transport>, Failure> {
        Err(MISSING.into())
    }
}

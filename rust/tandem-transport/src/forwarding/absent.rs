//! Port forwarding in a build without the feature `upnp`.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tandem_core::session::Detail;

use crate::MissingFeature;

pub enum Forwarding {}

impl Forwarding {
    pub fn begin(
        _ip: Option<IpAddr>,
        _udp_port: u16,
        _tcp_port: Option<u16>,
        _term: Duration,
    ) -> Result<Self, Detail> {
        Err(MissingFeature("upnp").into())
    }

    pub fn poll(&self) -> Option<Result<SocketAddr, Detail>> {
        match *self {}
    }
}

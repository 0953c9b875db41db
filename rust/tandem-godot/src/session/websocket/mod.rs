//! A room's WebSockets, from the session's properties.

#[cfg_attr(not(feature = "tls"), path = "tls/absent.rs")]
pub mod tls;

use std::net::IpAddr;

use tandem_core::session::Detail;
use tandem_transport::websocket::{Dial, Identity, Listener, WebSocket};
use tandem_transport::{Host, RoomOptions, Transport};

use super::TandemSession;
use super::endpoints::Failure;

impl TandemSession {
    pub(super) fn listen_for_websockets(
        &self,
        ip: Option<IpAddr>,
        port: u16,
        options: &RoomOptions,
    ) -> Result<Box<dyn Transport>, Failure> {
        let listener = Listener::bind(ip, port, self.identity()?, options)
            .map_err(|error| Failure::cannot_bind(&error, port))?;
        Ok(Box::new(WebSocket::server(listener, options.timeout)))
    }

    pub(super) fn dial_websocket(
        &self,
        host: &Host,
        port: u16,
        path: &str,
        is_secure: bool,
        options: RoomOptions,
    ) -> Result<Box<dyn Transport>, Failure> {
        let trust = if is_secure {
            Some(tls::trust(self.websocket_trusted_certificate.clone())?)
        } else {
            None
        };
        let timeout = options.timeout;
        let dial = Dial::new(host.clone(), port, path, trust, options);
        Ok(Box::new(WebSocket::client(dial, timeout)))
    }

    fn identity(&self) -> Result<Option<Identity>, Failure> {
        match (self.websocket_certificate.clone(), self.websocket_key.clone()) {
            (None, None) => Ok(None),
            (Some(chain), Some(key)) if !key.is_public_only() => {
                tls::identity(chain, key).map(Some)
            }
            _ => Err(Failure::invalid(Detail::IncompleteIdentity)),
        }
    }
}

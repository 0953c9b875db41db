//! Joining as a page does: through the engine's `WebSocketPeer`, which on the web is the browser's.

use godot::classes::{ClassDb, Engine, TlsOptions};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::session::Detail;
use tandem_transport::browser::{
    BUFFER_BYTES, BUFFER_MESSAGES, Browser, BrowserSocket, Site, SocketState,
};
use tandem_transport::websocket::WebSocket;
use tandem_transport::{Host, RelayUrl, RoomOptions, Transport, Tunnel};

use super::TandemSession;
use super::endpoints::Failure;

const CLASS: &str = "WebSocketPeer";
const STATE_CONNECTING: i32 = 0;
const STATE_OPEN: i32 = 1;
const STATE_CLOSING: i32 = 2;

struct Page {
    is_secure: bool,
    /// A real browser ignores them.
    tls: Option<Gd<TlsOptions>>,
}

struct Socket {
    peer: Gd<Object>,
    /// Of the calls that each message takes.
    count: StringName,
    get: StringName,
    put: StringName,
    poll: StringName,
    state: StringName,
}

// SAFETY: the keep-alive thread polls an endpoint under the same lock as its owner. These objects
// have no script and no tie to a thread, and nothing else has them.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Send for Socket {}

fn page_is_secure() -> Option<bool> {
    let engine = Engine::singleton();
    if !engine.has_singleton("JavaScriptBridge") {
        return None;
    }
    let location =
        engine.get_singleton("JavaScriptBridge")?.call("get_interface", vslice!["location"]);
    Some(location.try_to::<Gd<Object>>().ok()?.get("protocol").to_string() == "https:")
}

impl Browser for Page {
    fn is_secure(&self) -> bool {
        self.is_secure
    }

    fn connect(&self, url: &str, subprotocol: &str) -> Option<Box<dyn BrowserSocket>> {
        let mut peer: Gd<Object> = ClassDb::singleton().instantiate(CLASS).try_to().ok()?;
        peer.set(
            "supported_protocols",
            &PackedStringArray::from([subprotocol.into()]).to_variant(),
        );
        // The engine rounds its ring up to the next power of two.
        peer.set("inbound_buffer_size", &(BUFFER_BYTES as i64 - 1).to_variant());
        peer.set("outbound_buffer_size", &(BUFFER_BYTES as i64).to_variant());
        peer.set("max_queued_packets", &(BUFFER_MESSAGES as i64).to_variant());
        let error = peer.call("connect_to_url", vslice![url, self.tls]);
        if error != Error::OK.to_variant() {
            return None;
        }
        let [count, get, put, poll, state] =
            ["get_available_packet_count", "get_packet", "put_packet", "poll", "get_ready_state"]
                .map(StringName::from);
        Some(Box::new(Socket { peer, count, get, put, poll, state }))
    }
}

impl Socket {
    fn ready_state(&mut self) -> i32 {
        self.peer.call(&self.state, &[]).try_to().unwrap_or_default()
    }

    fn has_message(&mut self) -> bool {
        self.peer.call(&self.count, &[]).booleanize()
    }
}

impl BrowserSocket for Socket {
    fn state(&mut self) -> SocketState {
        if self.ready_state() == STATE_CONNECTING {
            self.peer.call(&self.poll, &[]);
        }
        match self.ready_state() {
            STATE_CONNECTING => SocketState::Connecting,
            STATE_OPEN | STATE_CLOSING => SocketState::Open,
            _ => {
                let code = self.peer.call("get_close_code", &[]).try_to().ok();
                let reason = self.peer.call("get_close_reason", &[]).to_string();
                SocketState::Closed(code.map(|code| (code, reason)))
            }
        }
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        // A browser fills the queue by itself.
        if !cfg!(target_family = "wasm") && !self.has_message() {
            self.peer.call(&self.poll, &[]);
        }
        if !self.has_message() {
            return None;
        }
        Some(self.peer.call(&self.get, &[]).try_to::<PackedByteArray>().ok()?.to_vec())
    }

    fn send(&mut self, message: &[u8]) {
        if self.ready_state() == STATE_OPEN {
            self.peer.call(&self.put, vslice![PackedByteArray::from(message)]);
        }
    }

    fn close(&mut self, code: u16, reason: &str) {
        self.peer.call("close", vslice![code, reason]);
    }
}

impl TandemSession {
    pub(super) fn is_browser(&self) -> bool {
        cfg!(target_family = "wasm") || self.act_as_browser
    }

    fn page(&self) -> Result<Box<dyn Browser>, Failure> {
        if !ClassDb::singleton().class_exists(CLASS) {
            return Err(Failure(Error::ERR_UNAVAILABLE, Detail::NoWebSocketModule));
        }
        let trusted = self.websocket_trusted_certificate.as_ref();
        let tls = trusted.and_then(|it| TlsOptions::client_ex().trusted_chain(it).done());
        Ok(Box::new(Page { is_secure: page_is_secure() == Some(true), tls }))
    }

    /// Without `tls` the address was one for UDP, and the room's own port stands for its WebSocket.
    pub(super) fn dial_from_page(
        &self,
        (host, mut port, path, tls): (&Host, u16, &str, Option<bool>),
        options: RoomOptions,
    ) -> Result<Box<dyn Transport>, Failure> {
        if tls.is_none() && i32::from(port) == self.default_port {
            port = self.websocket_port.try_into().unwrap_or(port);
        }
        let site = Site::new(self.page()?, host, port, path, tls).map_err(Failure::invalid)?;
        Ok(Box::new(WebSocket::in_browser(site, options)))
    }

    pub(super) fn tunnel(&self, url: &RelayUrl) -> Result<(Tunnel, RelayUrl), Failure> {
        url.through(self.page()?).map_err(Failure::invalid)
    }
}

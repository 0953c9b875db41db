//! `TandemConnections`.

use std::io;
use std::net::IpAddr;

use godot::global::Error;
use godot::prelude::*;
use tandem_objects::connections::{Connections, Event, Handle, SendError};
use tandem_objects::now;
use tandem_transport::Host;

use super::datagram::TandemDatagram;
use super::{Failure, Outcome, attempt, emit, invalid, poll_each_frame, status};

/// TCP and UDP for a protocol of your own, framed as Panda3D's connection classes do.
///
/// Nothing blocks and nothing is encrypted. Each socket has a handle, which is never 0; a method
/// that cannot open one logs why and returns 0. Freeing the node closes them all.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct TandemConnections {
    connections: Connections,
    _base: Base<Node>,
}

#[godot_api]
impl TandemConnections {
    /// A listener has taken a connection, or [method connect_tcp] has succeeded.
    #[signal]
    fn connection_opened(connection: i64);

    /// A TCP connection has ended or could not be made. Not emitted for [method close].
    #[signal]
    fn connection_lost(connection: i64, detail: GString);

    /// A datagram has come on a TCP connection or a UDP socket.
    #[signal]
    fn datagram_received(connection: i64, datagram: Gd<TandemDatagram>);

    /// Takes TCP connections on [param port], or on any free one for 0.
    #[func(gd_self)]
    fn listen_tcp(this: Gd<Self>, port: i64, #[opt(default = "*")] bind_address: GString) -> i64 {
        Self::open(this, "listen_tcp", |all| {
            Ok(all.listen_tcp(super::bind_address(&bind_address)?, super::port(port)?))
        })
    }

    /// Starts to connect. [signal connection_opened] or [signal connection_lost] follows.
    #[func(gd_self)]
    fn connect_tcp(this: Gd<Self>, host: GString, port: i64) -> i64 {
        Self::open(this, "connect_tcp", |all| {
            Ok(all.connect_tcp(&Host::parse(&host.to_string())?, super::port(port)?))
        })
    }

    /// Opens a UDP socket on [param port], or on any free one for 0.
    #[func(gd_self)]
    fn open_udp(
        this: Gd<Self>,
        #[opt(default = 0)] port: i64,
        #[opt(default = "*")] bind_address: GString,
    ) -> i64 {
        Self::open(this, "open_udp", |all| {
            Ok(all.open_udp(super::bind_address(&bind_address)?, super::port(port)?))
        })
    }

    /// Sends up to 65535 bytes on an open TCP connection. Returns [constant ERR_BUSY], without
    /// logging, while 4 MiB are waiting to go out on it.
    #[func]
    fn send(&mut self, connection: i64, datagram: Option<Gd<TandemDatagram>>) -> Error {
        transmit("send", datagram, |bytes| Ok(self.connections.send(connection as Handle, bytes)))
    }

    /// Sends up to 65505 bytes from a UDP socket to an IP address.
    #[func]
    fn send_to(
        &mut self,
        socket: i64,
        address: GString,
        port: i64,
        datagram: Option<Gd<TandemDatagram>>,
    ) -> Error {
        transmit("send_to", datagram, |bytes| {
            let ip: IpAddr = address
                .to_string()
                .trim()
                .parse()
                .map_err(|_| invalid(format!("'{address}' is not an IP address")))?;
            Ok(self.connections.send_to(socket as Handle, (ip, super::port(port)?).into(), bytes))
        })
    }

    /// Closes any kind of socket. A connection has five seconds to take what was sent on it.
    #[func]
    fn close(&mut self, handle: i64) {
        self.connections.close(now(), handle as Handle);
    }

    /// The port of a listener or a UDP socket, or 0.
    #[func]
    fn get_local_port(&self, handle: i64) -> i64 {
        self.connections.local_port(handle as Handle).map_or(0, i64::from)
    }

    /// The IP address at the other end of an open TCP connection, or an empty string.
    #[func]
    fn get_remote_address(&self, connection: i64) -> GString {
        let remote = self.connections.remote(connection as Handle);
        remote
            .map(|remote| GString::from(&remote.ip().to_canonical().to_string()))
            .unwrap_or_default()
    }

    #[func(gd_self)]
    fn _poll(mut this: Gd<Self>) {
        let node = this.instance_id();
        this.bind_mut().connections.poll(now());
        while let Some(event) = Gd::<Self>::try_from_instance_id(node)
            .ok()
            .and_then(|mut this| this.bind_mut().connections.next_event())
        {
            match event {
                Event::Opened(handle) => emit(node, "connection_opened", vslice![handle as i64]),
                Event::Lost(handle, detail) => {
                    emit(node, "connection_lost", vslice![handle as i64, GString::from(&detail)])
                }
                Event::Received { handle, from, datagram } => {
                    emit(
                        node,
                        "datagram_received",
                        vslice![handle as i64, TandemDatagram::received(datagram, Some(from))],
                    );
                }
            }
        }
    }
}

impl TandemConnections {
    fn open(
        mut this: Gd<Self>,
        method: &str,
        open: impl FnOnce(&mut Connections) -> Outcome<io::Result<Handle>>,
    ) -> i64 {
        poll_each_frame(&this.clone().upcast());
        let handle = attempt(&format!("TandemConnections.{method}"), || {
            Ok(open(&mut this.bind_mut().connections)??)
        });
        handle.map_or(0, |handle| handle as i64)
    }
}

fn transmit(
    method: &str,
    datagram: Option<Gd<TandemDatagram>>,
    send: impl FnOnce(&[u8]) -> Outcome<Result<(), SendError>>,
) -> Error {
    let lock = crate::engine::guard::lock_unbound();
    let whole = datagram.filter(|datagram| datagram.bind().error != Error::ERR_INVALID_PARAMETER);
    let sent =
        whole.ok_or_else(|| invalid("the datagram is null, or lacks a value that did not fit"));
    let sent = sent.and_then(|datagram| send(datagram.bind().data.bytes()));
    drop(lock);
    match sent {
        Ok(Ok(())) => Error::OK,
        Ok(Err(SendError::Backlog)) => Error::ERR_BUSY,
        failed => status(&format!("TandemConnections.{method}"), || failed?.map_err(Failure::from)),
    }
}

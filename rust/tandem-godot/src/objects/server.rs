//! `TandemServerRepository`.

use godot::global::Error;
use godot::prelude::*;
use tandem_objects::net::{Gateway, Ports};
use tandem_objects::{bus, now};

use super::schema::TandemSchema;
use super::{Failure, bind_address, emit, poll_each_frame, status, values, warn_all};

/// Lets clients into a world of distributed objects, and checks all that they send against the schema.
///
/// It runs no game logic. Its properties are read by [method listen].
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct TandemServerRepository {
    /// A client whose schema differs, if only in a name, is refused.
    #[export]
    schema: Option<Gd<TandemSchema>>,
    /// Such as [code]nats://127.0.0.1:4222[/code]. Empty for the bus within this process.
    #[export]
    bus_url: GString,
    /// If on, a client reaches only global objects until an AI repository authenticates it. A
    /// change applies to the clients that come afterwards.
    #[export]
    #[init(val = true)]
    require_authentication: bool,
    /// A TCP port on which to take [code]ws://[/code] clients too, or 0 for none. For
    /// [code]wss://[/code], put a proxy that speaks TLS in front of it.
    #[export(range = (0.0, 65535.0))]
    websocket_port: i64,
    /// The IP address to listen on, or [code]*[/code] for all.
    #[export]
    #[init(val = "*".into())]
    bind_address: GString,
    /// Further clients are refused, unless they can take the place of one that has not been
    /// authenticated in 15 seconds. At most 4000.
    #[export(range = (1.0, 4000.0))]
    #[init(val = 2000)]
    max_clients: i32,
    gateway: Option<Gateway>,
    _base: Base<Node>,
}

#[godot_api]
impl TandemServerRepository {
    /// A client was disconnected for breaking a rule, by an AI repository, or to make room.
    #[signal]
    fn client_ejected(client: i64, detail: GString);

    /// Takes clients on the UDP [param port], or on any free one for 0, and joins the bus. If the bus
    /// cannot be reached, it warns and keeps trying.
    #[func(gd_self)]
    fn listen(mut this: Gd<Self>, port: i64) -> Error {
        poll_each_frame(&this.clone().upcast());
        let mut this = this.bind_mut();
        status("TandemServerRepository.listen", || {
            if this.gateway.is_some() {
                return Err(Failure(Error::ERR_ALREADY_IN_USE, "it is listening already".into()));
            }
            let schema = TandemSchema::required(this.schema.as_ref())?;
            let websocket = Some(super::port(this.websocket_port)?).filter(|&port| port != 0);
            let ports = Ports {
                address: bind_address(&this.bind_address)?,
                enet: super::port(port)?,
                websocket,
            };
            let gateway = Gateway::listen(
                schema,
                bus::open(&this.bus_url.to_string())?,
                ports,
                this.max_clients.max(0) as usize,
            );
            let failure = |error| {
                Failure(Error::ERR_CANT_CREATE, format!("it cannot listen on {ports}: {error}"))
            };
            this.gateway = Some(gateway.map_err(failure)?);
            Ok(())
        })
    }

    /// Tells the clients that the server is shutting down, and frees the ports. So does freeing the node.
    #[func]
    fn close(&mut self) {
        self.gateway = None;
    }

    /// The UDP port that it listens on, or 0.
    #[func]
    fn get_port(&self) -> i64 {
        self.gateway.as_ref().map_or(0, |gateway| gateway.ports.enet.into())
    }

    /// How many clients are connected.
    #[func]
    fn get_client_count(&self) -> i64 {
        self.gateway.as_ref().map_or(0, |gateway| gateway.server.client_count() as i64)
    }

    #[func(gd_self)]
    fn _poll(mut this: Gd<Self>) {
        let (ejections, warnings) = {
            let Self { gateway: Some(gateway), require_authentication, .. } = &mut *this.bind_mut()
            else {
                return;
            };
            gateway.server.require_authentication = *require_authentication;
            (gateway.poll(now()), gateway.server.take_warnings())
        };
        let node = this.instance_id();
        warn_all("TandemServerRepository", warnings);
        for (client, farewell) in ejections {
            emit(
                node,
                "client_ejected",
                vslice![client.0 as i64, values::text(&farewell.detail.to_string())],
            );
        }
    }
}

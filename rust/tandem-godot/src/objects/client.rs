//! `TandemClientRepository`.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_objects::client::Event;
use tandem_objects::net::{Connection, Ending, Reason};
use tandem_objects::{ObjectId, now};

use super::host::{Host, Kind, Running, Side};
use super::object::TandemObject;
use super::schema::TandemSchema;
use super::views::Views;
use super::{Failure, Outcome, attempt, emit, invalid, status, uint32, values};

type View = Option<Gd<TandemObject>>;

/// A player's connection to a world of distributed objects. It makes a view for each object in sight.
///
/// A method that fails logs why.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct TandemClientRepository {
    /// The same as the server's.
    #[export]
    schema: Option<Gd<TandemSchema>>,
    views: Rc<Views>,
    running: Option<Running>,
    _base: Base<Node>,
}

#[godot_api]
impl TandemClientRepository {
    /// [method disconnect_from_server] was called.
    #[constant]
    const DISCONNECT_QUIT: i32 = Reason::Quit as i32;
    /// The server fell silent, this client could not keep up, or it had not signed in to a full server.
    #[constant]
    const DISCONNECT_TIMEOUT: i32 = Reason::Timeout as i32;
    /// An AI repository ejected this client.
    #[constant]
    const DISCONNECT_KICKED: i32 = Reason::Kicked as i32;
    /// One side sent what the schema or a limit forbids.
    #[constant]
    const DISCONNECT_PROTOCOL_VIOLATION: i32 = Reason::ProtocolViolation as i32;
    /// The server repository was closed.
    #[constant]
    const DISCONNECT_SERVER_SHUTDOWN: i32 = Reason::ServerShutdown as i32;
    /// The server has another schema, or another version of the protocol.
    #[constant]
    const DISCONNECT_SCHEMA_MISMATCH: i32 = Reason::SchemaMismatch as i32;
    /// No server answered at the address.
    #[constant]
    const DISCONNECT_UNREACHABLE: i32 = Reason::Unreachable as i32;
    /// The server is full, or has not reached its bus.
    #[constant]
    const DISCONNECT_REFUSED: i32 = Reason::Refused as i32;

    /// The server has let this client in, and the shared clock is set.
    #[signal]
    fn connected();

    /// The connection, or the attempt at one, has ended, and every object has left.
    /// [param detail] is a sentence fit to show as plain text.
    #[signal]
    fn disconnected(reason: i32, detail: GString);

    /// Every object that was in the interest's zones has entered.
    #[signal]
    fn interest_completed(handle: i64);

    /// An object has come into sight, and has its stored fields.
    #[signal]
    fn object_entered(object: Gd<TandemObject>);

    /// An object has gone out of sight. Its view is freed at the end of the frame.
    #[signal]
    fn object_left(object: Gd<TandemObject>);

    /// This client has become an object's owner. [param view] is the owner view.
    #[signal]
    fn owner_view_entered(view: Gd<TandemObject>);

    /// This client no longer owns the object. [param view] is freed at the end of the frame.
    #[signal]
    fn owner_view_left(view: Gd<TandemObject>);

    /// Starts to connect to [code]host:port[/code], or to a [code]ws://[/code] or [code]wss://[/code]
    /// address. If it returns [constant OK], [signal connected] or [signal disconnected] follows.
    #[func(gd_self)]
    fn connect_to_server(mut this: Gd<Self>, address: GString) -> Error {
        status("TandemClientRepository.connect_to_server", || {
            let node = this.clone().upcast();
            let mut this = this.bind_mut();
            if this.running.is_some() {
                return Err(Failure(
                    Error::ERR_ALREADY_IN_USE,
                    "call disconnect_from_server() first".into(),
                ));
            }
            let schema = TandemSchema::required(this.schema.as_ref())?;
            let side = Side::Client(Box::new(Connection::open(
                schema.clone(),
                &address.to_string(),
                || crate::session::websocket::tls::default_trust().map_err(|it| it.to_string()),
            )?));
            this.running = Some(Host::start(&node, schema, this.views.clone(), side));
            Ok(())
        })
    }

    /// Ends the connection, if there is one, and emits [signal disconnected] before it returns.
    #[func(gd_self)]
    fn disconnect_from_server(this: Gd<Self>) {
        Self::end(this, &Ending { reason: Reason::Quit, detail: "You left the world.".into() });
    }

    /// Asks for the objects in [param zones] of [param parent_id]. Returns a handle, or 0 after an
    /// error. [param zones] is an array of up to 1024 numbers, or one number.
    #[func(gd_self)]
    fn add_interest(this: Gd<Self>, parent_id: i64, zones: Variant) -> i64 {
        let handle = Self::run(&this, "add_interest", |host| {
            let (parent, zones) = (uint32("parent_id", parent_id)?, zone_list(&zones)?);
            Ok(host.client(|connection| connection.client.add_interest(parent, zones))??)
        });
        handle.map_or(0, i64::from)
    }

    /// Changes an interest, which then completes again. Objects in zones that stay keep their views.
    #[func(gd_self)]
    fn set_interest(this: Gd<Self>, handle: i64, parent_id: i64, zones: Variant) -> Error {
        let changed = Self::run(&this, "set_interest", |host| {
            let (handle, parent, zones) =
                (uint32("handle", handle)?, uint32("parent_id", parent_id)?, zone_list(&zones)?);
            Ok(host.client(|connection| connection.client.set_interest(handle, parent, zones))??)
        });
        changed.err().unwrap_or(Error::OK)
    }

    /// Closes an interest. Its objects leave, unless another interest has them or this client owns
    /// them. Does nothing when there is no connection.
    #[func]
    fn remove_interest(&self, handle: i64) -> Error {
        status("TandemClientRepository.remove_interest", || {
            let (Some(host), handle) = (self.host(), uint32("handle", handle)?) else {
                return Ok(());
            };
            Ok(host.client(|connection| connection.client.remove_interest(handle))??)
        })
    }

    /// The view of the global object [param id], which lasts as long as the connection. It can be
    /// used at once, and before the client is authenticated.
    #[func(gd_self)]
    fn get_global_object(this: Gd<Self>, dclass: GString, id: i64) -> View {
        let view = Self::run(&this, "get_global_object", |host| {
            let (class, id) =
                (host.schema.dclass_named(&dclass.to_string())?, ObjectId(uint32("id", id)?));
            host.client(|connection| connection.client.follow_global(class, id))??;
            Ok(host.view(id, Kind::Main).or_else(|| host.generate(id, Kind::Main)))
        });
        view.ok().flatten()
    }

    /// The view of an object in sight, or null.
    #[func]
    fn get_object(&self, id: i64) -> View {
        self.host()?.view_by_number(id, Kind::Main)
    }

    /// The owner view of an object that this client owns, or null.
    #[func]
    fn get_owner_view(&self, id: i64) -> View {
        self.host()?.view_by_number(id, Kind::Owner)
    }

    /// The views of all objects in sight, in order of id, without the owner views.
    #[func]
    fn get_objects(&self) -> Array<Gd<TandemObject>> {
        self.host().map(|host| host.main_views()).unwrap_or_default()
    }

    /// The server's time, in seconds since 1970. Until [signal connected] it is this machine's.
    #[func]
    fn get_network_time(&self) -> f64 {
        self.host().map_or_else(|| now().as_secs_f64(), |host| host.time())
    }

    /// Uses a script or a scene for the view [param name], such as [code]Avatar[/code] or
    /// [code]AvatarOV[/code], in place of the script that has this [code]class_name[/code].
    #[func]
    fn register_view(&self, name: GString, script_or_scene: Option<Gd<Resource>>) -> Error {
        status("TandemClientRepository.register_view", || {
            self.views.register(&name, script_or_scene)
        })
    }

    #[func(gd_self)]
    fn _poll(this: Gd<Self>) {
        let Some(host) = this.bind().host() else { return };
        let _ = host.client(|connection| connection.poll(now()));
        // It stops answering as soon as a script ends the connection or frees the node.
        while let Ok(next) = host.client(Connection::next_event) {
            match next {
                Ok(Some(event)) => dispatch(&host, event),
                Ok(None) => return host.flush(),
                Err(ending) => return Self::end(this, &ending),
            }
        }
    }

    #[func]
    fn _flush(&self) {
        if let Some(host) = self.host() {
            host.flush();
        }
    }
}

impl TandemClientRepository {
    fn host(&self) -> Option<Rc<Host>> {
        self.running.as_ref().map(|running| running.0.clone())
    }

    fn run<T>(
        this: &Gd<Self>,
        method: &str,
        body: impl FnOnce(&Rc<Host>) -> Outcome<T>,
    ) -> Result<T, Error> {
        let host = this.bind().host().ok_or_else(|| {
            Failure(Error::ERR_UNCONFIGURED, "call connect_to_server() first".into())
        });
        attempt(&format!("TandemClientRepository.{method}"), || body(&host?))
    }

    fn end(mut this: Gd<Self>, ending: &Ending) {
        let Some(host) = this.bind_mut().running.take().map(|running| running.0.clone()) else {
            return;
        };
        let ids: Vec<ObjectId> = host.nodes.borrow().keys().map(|(id, _)| *id).collect();
        ids.into_iter().rev().for_each(|id| leave(&host, id));
        emit(
            host.node,
            "disconnected",
            vslice![ending.reason as i32, values::text(&ending.detail)],
        );
    }
}

fn dispatch(host: &Rc<Host>, event: Event) {
    match event {
        Event::Ready => emit(host.node, "connected", &[]),
        Event::Entered(id) if id.is_global() => host.deliver_stored(id, Kind::Main),
        Event::Entered(id) => {
            host.generate(id, Kind::Main);
            match_ownership(host, id);
            if let Some(view) = host.view(id, Kind::Main) {
                emit(host.node, "object_entered", &[view.to_variant()]);
            }
        }
        Event::Field { id, field, args } => {
            for kind in
                [Kind::Main, Kind::Owner].into_iter().filter(|&kind| host.is_for(kind, &field))
            {
                host.deliver(id, kind, &field, &args, None);
            }
        }
        Event::Moved(id) => host.relocate(id),
        Event::OwnerChanged(id) => match_ownership(host, id),
        Event::Left(id) => leave(host, id),
        Event::InterestCompleted(handle) => emit(host.node, "interest_completed", vslice![handle]),
    }
}

fn match_ownership(host: &Rc<Host>, id: ObjectId) {
    if host.facts(id, |facts| facts.owned) != Some(true) {
        host.disable(id, Kind::Owner, Some("owner_view_left"));
    } else if host.view(id, Kind::Owner).is_none()
        && let Some(view) = host.generate(id, Kind::Owner)
    {
        emit(host.node, "owner_view_entered", &[view.to_variant()]);
    }
}

fn leave(host: &Host, id: ObjectId) {
    host.disable(id, Kind::Owner, Some("owner_view_left"));
    host.disable(id, Kind::Main, (!id.is_global()).then_some("object_left"));
}

fn zone_list(zones: &Variant) -> Outcome<Vec<u32>> {
    use tandem_objects::schema::Value;
    let zone = |value: &Value| match value {
        Value::Int(zone) => uint32("a zone", *zone as i64),
        _ => Err(invalid("zones must be an integer or an array of integers")),
    };
    match &values::to_values(&varray![zones].upcast_any_array()).map_err(invalid)?[..] {
        [Value::List(many)] => many.iter().map(zone).collect(),
        one => one.iter().map(zone).collect(),
    }
}

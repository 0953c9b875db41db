//! `TandemAIRepository`.

use std::path::PathBuf;
use std::rc::Rc;

use godot::classes::ProjectSettings;
use godot::global::Error;
use godot::prelude::*;
use tandem_objects::ai::{Ai, Event};
use tandem_objects::database::Database;
use tandem_objects::{ObjectId, bus, now};

use super::host::{Host, Kind, Running, Side, client_id, location};
use super::object::{TandemObject, no_args};
use super::schema::{TandemSchema, find};
use super::views::Views;
use super::{Failure, Outcome, attempt, emit, invalid, uint32, values, warn_all};
use crate::engine::optional::Optional;

type View = Option<Gd<TandemObject>>;

/// Holds distributed objects and runs their game logic, apart from the clients.
///
/// Its objects live until they are deleted or it is freed. A method that fails logs why.
#[derive(GodotClass)]
#[class(init, base = Node, rename = TandemAIRepository)]
pub struct TandemAiRepository {
    /// The same as that of the servers and the clients.
    #[export]
    schema: Option<Gd<TandemSchema>>,
    /// Such as [code]nats://127.0.0.1:4222[/code]. Empty for the bus within this process.
    #[export]
    bus_url: GString,
    /// The SQLite file for persistent objects, such as [code]user://world.db[/code]. Empty for none.
    /// AI repositories on one machine may share a file.
    #[export]
    database_path: GString,
    views: Rc<Views>,
    running: Option<Running>,
    _base: Base<Node>,
}

#[godot_api]
impl TandemAiRepository {
    /// The repository is on the bus and knows who else is. Create objects from here on. It is not
    /// emitted while NATS refuses the repository's subscriptions or heartbeats; a warning says why.
    #[signal]
    fn started();

    /// A client has left, or its server has. The objects that it owned have no owner now.
    #[signal]
    fn client_left(client: i64);

    /// Opens the database and joins the bus. If the bus cannot be reached, it warns and keeps trying.
    #[func(gd_self)]
    fn start(mut this: Gd<Self>) -> Error {
        super::status("TandemAIRepository.start", || {
            let node = this.clone().upcast();
            let mut this = this.bind_mut();
            if this.running.is_some() {
                return Err(Failure(Error::ERR_ALREADY_IN_USE, "it has started already".into()));
            }
            let schema = TandemSchema::required(this.schema.as_ref())?;
            let database = this.open_database()?;
            let ai =
                Ai::new(schema.clone(), bus::open(&this.bus_url.to_string())?, database, now())?;
            this.running =
                Some(Host::start(&node, schema, this.views.clone(), Side::Ai(Box::new(ai))));
            Ok(())
        })
    }

    /// Makes an object and returns its AI view, or null. [param fields] maps the names of stored
    /// fields to their arguments; a [code]required[/code] field that is left out gets its default.
    /// A [param persistent] object's [code]db[/code] fields are saved under its id.
    #[func(gd_self)]
    fn create_object(
        this: Gd<Self>,
        dclass: GString,
        parent_id: i64,
        zone: i64,
        #[opt(default = Optional(VarDictionary::new().upcast_any_dictionary()))] fields: Optional<
            AnyDictionary,
        >,
        #[opt(default = false)] persistent: bool,
    ) -> View {
        Self::make(&this, "create_object", |host| {
            let (class, location) =
                (host.schema.dclass_named(&dclass.to_string())?, location(parent_id, zone)?);
            let mut initial = Vec::new();
            for (name, value) in fields.0.iter_shared() {
                let field = class.field_named(&name.to_string())?;
                let args = value.try_to().unwrap_or_else(|_| varray![&value].upcast_any_array());
                initial.push((field.clone(), values::pack(field, &args)?));
            }
            Ok(host.ai(|ai| ai.create(class, location, &initial, persistent))??)
        })
    }

    /// Makes an object that has no location, which any client can reach by its [param id], from 1
    /// to 16777215. Its view gets every field that is sent to it.
    #[func(gd_self)]
    fn create_global_object(this: Gd<Self>, dclass: GString, id: i64) -> View {
        Self::make(&this, "create_global_object", |host| {
            let (class, id) =
                (host.schema.dclass_named(&dclass.to_string())?, ObjectId(uint32("id", id)?));
            host.ai(|ai| ai.create_global(class, id))??;
            Ok(id)
        })
    }

    /// Brings a persistent object back from the database. Returns null if there is none, if it is
    /// loaded anywhere, or if a saved field no longer fits the schema.
    #[func(gd_self)]
    fn load_object(this: Gd<Self>, id: i64, parent_id: i64, zone: i64) -> View {
        Self::make(&this, "load_object", |host| {
            let (id, location) = (ObjectId(uint32("id", id)?), location(parent_id, zone)?);
            host.ai(|ai| ai.load(id, location))??;
            Ok(id)
        })
    }

    /// The id of the saved object of [param dclass] whose [code]db[/code] field has these
    /// [param args], which may take up to 256 bytes. 0 if there is none, and -1 after an error.
    #[func(gd_self)]
    fn find_object(this: Gd<Self>, dclass: GString, field: GString, args: AnyArray) -> i64 {
        let found = Self::run(&this, "find_object", |host| {
            let (class, field) = (
                host.schema.dclass_named(&dclass.to_string())?,
                find(&host.schema, &dclass, &field)?,
            );
            let args = values::pack(field, &args)?;
            Ok(host.ai(|ai| ai.find(class, field, &args))??)
        });
        found.map_or(-1, |id| id.map_or(0, |id| id.0.into()))
    }

    /// Removes the object everywhere. A persistent one stays in the database, unless [param erase].
    #[func(gd_self)]
    fn delete_object(this: Gd<Self>, object: View, #[opt(default = false)] erase: bool) -> Error {
        Self::status(&this, "delete_object", |host| {
            let id = own_id(host, object)?;
            host.ai(|ai| ai.delete(id, erase))??;
            host.disable(id, Kind::Main, None);
            Ok(())
        })
    }

    /// A zone, 2147483648 or higher, that is not given to anyone else in the cluster.
    #[func(gd_self)]
    fn allocate_zone(this: Gd<Self>) -> i64 {
        Self::run(&this, "allocate_zone", |host| host.ai(Ai::allocate_zone)).map_or(0, i64::from)
    }

    /// Lets [param client] open interests and send to objects that are not global.
    #[func(gd_self)]
    fn authenticate_client(this: Gd<Self>, client: i64) -> Error {
        Self::status(&this, "authenticate_client", |host| {
            let client = client_id(client)?;
            host.ai(|ai| ai.authenticate(client))
        })
    }

    /// Makes [param client] the object's only owner; 0 for none. The owner sees it wherever it is.
    #[func(gd_self)]
    fn set_owner_client(this: Gd<Self>, object: View, client: i64) -> Error {
        Self::status(&this, "set_owner_client", |host| {
            let id = own_id(host, object)?;
            let owner = if client == 0 { None } else { Some(client_id(client)?) };
            Ok(host.ai(|ai| ai.set_owner(id, owner))??)
        })
    }

    /// Disconnects [param client], which is told the first 400 bytes of [param detail].
    #[func(gd_self)]
    fn eject(this: Gd<Self>, client: i64, #[opt(default = "")] detail: GString) -> Error {
        Self::status(&this, "eject", |host| {
            let client = client_id(client)?;
            host.ai(|ai| ai.eject(client, &detail.to_string()))
        })
    }

    /// Sends a field to the object [param id] in whichever AI repository has it, as a client would
    /// but with any field. If none has it, the update is lost.
    #[func(gd_self)]
    fn send_to_object(
        this: Gd<Self>,
        dclass: GString,
        id: i64,
        field: GString,
        #[opt(default = no_args())] args: Optional<AnyArray>,
    ) -> Error {
        Self::status(&this, "send_to_object", |host| {
            let (id, field) = (ObjectId(uint32("id", id)?), find(&host.schema, &dclass, &field)?);
            let args = values::pack(field, &args.0)?;
            host.ai(|ai| ai.send_to_object(id, field, &args))
        })
    }

    /// The view of one of this repository's own objects, or null.
    #[func]
    fn get_object(&self, id: i64) -> View {
        self.host()?.view_by_number(id, Kind::Main)
    }

    /// The views of all its objects, in order of id.
    #[func]
    fn get_objects(&self) -> Array<Gd<TandemObject>> {
        self.host().map(|host| host.main_views()).unwrap_or_default()
    }

    /// The shared time, in seconds since 1970. Here it is this machine's.
    #[func]
    fn get_network_time(&self) -> f64 {
        now().as_secs_f64()
    }

    /// Uses a script or a scene for the view [param name], such as [code]AvatarAI[/code], in place
    /// of the script that has this [code]class_name[/code].
    #[func]
    fn register_view(&self, name: GString, script_or_scene: Option<Gd<Resource>>) -> Error {
        super::status("TandemAIRepository.register_view", || {
            self.views.register(&name, script_or_scene)
        })
    }

    #[func(gd_self)]
    fn _poll(this: Gd<Self>) {
        let Some(host) = this.bind().host() else { return };
        let warnings = host.ai(|ai| {
            ai.poll(now());
            ai.take_warnings()
        });
        warn_all("TandemAIRepository", warnings.unwrap_or_default());
        while let Ok(Some(event)) = host.ai(Ai::next_event) {
            match event {
                Event::Started => emit(host.node, "started", &[]),
                Event::Field { id, field, args, sender } => {
                    host.deliver(id, Kind::Main, &field, &args, sender)
                }
                Event::ClientLeft(client) => {
                    emit(host.node, "client_left", vslice![client.0 as i64])
                }
            }
        }
        host.flush();
    }

    #[func]
    fn _flush(&self) {
        if let Some(host) = self.host() {
            host.flush();
        }
    }
}

impl TandemAiRepository {
    fn host(&self) -> Option<Rc<Host>> {
        self.running.as_ref().map(|running| running.0.clone())
    }

    fn open_database(&self) -> Outcome<Option<Database>> {
        if self.database_path.is_empty() {
            return Ok(None);
        }
        let path = PathBuf::from(
            ProjectSettings::singleton().globalize_path(&self.database_path).to_string(),
        );
        let failure = |error| {
            Failure(Error::ERR_CANT_OPEN, format!("{} cannot be used: {error}", path.display()))
        };
        Database::open(&path).map(Some).map_err(failure)
    }

    fn run<T>(
        this: &Gd<Self>,
        method: &str,
        body: impl FnOnce(&Rc<Host>) -> Outcome<T>,
    ) -> Result<T, Error> {
        let host = this
            .bind()
            .host()
            .ok_or_else(|| Failure(Error::ERR_UNCONFIGURED, "call start() first".into()));
        attempt(&format!("TandemAIRepository.{method}"), || body(&host?))
    }

    fn status(this: &Gd<Self>, method: &str, body: impl FnOnce(&Rc<Host>) -> Outcome) -> Error {
        Self::run(this, method, body).err().unwrap_or(Error::OK)
    }

    fn make(this: &Gd<Self>, method: &str, body: impl FnOnce(&Host) -> Outcome<ObjectId>) -> View {
        Self::run(this, method, |host| Ok(host.generate(body(host)?, Kind::Main))).ok().flatten()
    }
}

fn own_id(host: &Rc<Host>, object: View) -> Outcome<ObjectId> {
    let live =
        object.as_ref().and_then(TandemObject::live).filter(|(theirs, _)| Rc::ptr_eq(theirs, host));
    live.map(|(_, binding)| binding.id)
        .ok_or_else(|| invalid("the object is not one of this repository's, or has been deleted"))
}

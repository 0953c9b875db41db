//! `TandemObject`.

use std::rc::{Rc, Weak};
use std::sync::Arc;

use godot::classes::notify::NodeNotification;
use godot::global::Error;
use godot::prelude::*;
use tandem_objects::client::ClientError;
use tandem_objects::schema::{Class, Field, Keywords};
use tandem_objects::{Location, ObjectId};

use super::host::{Host, Kind, client_id, location};
use super::{Failure, Outcome, attempt, status, values};
use crate::engine::optional::Optional;

#[derive(Clone)]
pub struct Binding {
    pub host: Weak<Host>,
    /// The view. If another thread frees it, it is gone by the time that it hears so.
    pub node: InstanceId,
    pub id: ObjectId,
    pub kind: Kind,
    pub class: Arc<Class>,
    /// Kept here so that it can be read after the object has left.
    pub location: Location,
}

/// One view of a distributed object: the AI's, a client's, or its owner's.
///
/// A repository makes it, as its own child. A field that arrives calls the script's method of the
/// same name, or of that name in snake_case; a field that is declared like a variable sets the
/// script's variable if there is no such method. Freeing an AI's view deletes its object.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct TandemObject {
    /// The same in every process. Fits a [code]uint32[/code].
    #[var(get, no_set)]
    object_id: PhantomVar<i64>,
    /// The name of its class in the schema.
    #[var(get, no_set)]
    dclass: PhantomVar<GString>,
    /// With [member zone], where the object is. Any number, and usually another object's id.
    #[var(get, no_set)]
    parent_id: PhantomVar<i64>,
    /// See [member parent_id].
    #[var(get, no_set)]
    zone: PhantomVar<i64>,
    pub(super) binding: Option<Binding>,
    base: Base<Node>,
}

#[godot_api]
impl INode for TandemObject {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::PREDELETE
            && let Some(Binding { host, node, id, kind, .. }) = &self.binding
            && let Some(host) = host.upgrade()
            && host.nodes.borrow().get(&(*id, *kind)) == Some(node)
        {
            host.nodes.borrow_mut().remove(&(*id, *kind));
            if let Ok(deleted) = host.ai(|ai| ai.delete(*id, false)) {
                status("TandemObject.free", || Ok(deleted?));
            }
        }
    }
}

#[godot_api]
impl TandemObject {
    /// Emitted after [method _generated].
    #[signal]
    fn generated();

    /// Emitted after [method _disabled].
    #[signal]
    fn disabled();

    /// [member parent_id] or [member zone] has changed.
    #[signal]
    fn moved();

    /// Called once the view is in the tree and has been given its stored fields.
    #[func(virtual, gd_self)]
    pub(super) fn generated(_this: Gd<Self>) {}

    /// Called when the object is deleted or goes out of sight. The node is freed afterwards.
    /// On an AI only [method TandemAIRepository.delete_object] calls it, and the object is gone by
    /// then: set its last fields before that call.
    #[func(virtual, gd_self)]
    pub(super) fn disabled(_this: Gd<Self>) {}

    /// Sends [param field] to whoever its keywords name, but not to this view: a client's view is
    /// called only if another's write crossed this one, or the AI dropped it. Returns
    /// [constant ERR_INVALID_PARAMETER] and sends nothing if [param args] do not fit, and
    /// [constant ERR_DOES_NOT_EXIST], without logging, if the object has left. A client that sends
    /// a field that it may not send is ejected. A client's numbers must be finite, and it gets
    /// [constant ERR_BUSY] while it has sent other clients more than 2 MiB and 128 KiB a second.
    #[func(gd_self)]
    fn send_update(
        this: Gd<Self>,
        field: GString,
        #[opt(default = no_args())] args: Optional<AnyArray>,
    ) -> Error {
        Self::with_field(&this, "send_update", &field, &args.0, |host, id, field, args| {
            if host.is_ai() {
                return Ok(host.ai(|ai| ai.send_update(id, field, args))??);
            }
            send_from_client(host, id, field, args)
        })
    }

    /// AI only. Sends [param field] to one client that sees the object, and keeps nothing. The field
    /// must be [code]clrecv[/code] or [code]broadcast[/code], or [code]ownrecv[/code] for the owner.
    #[func(gd_self)]
    fn send_update_to(
        this: Gd<Self>,
        client: i64,
        field: GString,
        #[opt(default = no_args())] args: Optional<AnyArray>,
    ) -> Error {
        Self::with_field(&this, "send_update_to", &field, &args.0, |host, id, field, args| {
            let client = client_id(client)?;
            Ok(host.ai(|ai| ai.send_update_to(client, id, field, args))??)
        })
    }

    /// Like [method send_update], and then calls the field's method here too.
    #[func(gd_self)]
    fn set_field(
        this: Gd<Self>,
        field: GString,
        #[opt(default = no_args())] args: Optional<AnyArray>,
    ) -> Error {
        Self::with_field(&this, "set_field", &field, &args.0, |host, id, field, args| {
            if host.is_ai() {
                host.ai(|ai| ai.set_field(id, field, args))??;
            } else {
                send_from_client(host, id, field, args)?;
            }
            for kind in [Kind::Main, Kind::Owner] {
                host.deliver(id, kind, field, args, None);
            }
            Ok(())
        })
    }

    /// The last arguments of a [code]required[/code], [code]ram[/code] or [code]db[/code] field, as
    /// far as this process knows them. Empty if it has none.
    #[func(gd_self)]
    fn get_field(this: Gd<Self>, field: GString) -> VarArray {
        let Some((host, Binding { id, class, .. })) = Self::live(&this) else {
            return VarArray::new();
        };
        let read = || {
            let field = class.field_named(&field.to_string())?;
            let parts = host.facts(id, |facts| facts.fields.read(&class, field));
            Ok(parts.flatten().map(|bytes| field.unpack(&bytes)).transpose()?.unwrap_or_default())
        };
        values::to_array(&attempt(&format!("{}.get_field", class.name), read).unwrap_or_default())
    }

    /// AI only. Moves the object. A client that sees both places keeps its view.
    #[func(gd_self)]
    fn set_location(this: Gd<Self>, parent_id: i64, zone: i64) -> Error {
        Self::act(&this, "set_location", |host, binding| {
            let location = location(parent_id, zone)?;
            host.ai(|ai| ai.set_location(binding.id, location))??;
            host.relocate(binding.id);
            Ok(())
        })
    }

    /// On an AI, while a field's method runs: the client that sent the field. Otherwise 0, as it is
    /// after an [code]await[/code]. A client's id needs a [code]uint64[/code] in a schema.
    #[func]
    fn get_sender(&self) -> i64 {
        self.host().and_then(|host| host.sender.get()).map_or(0, |client| client.0 as i64)
    }

    /// On an AI, the client that owns the object. Otherwise 0.
    #[func]
    fn get_owner_client(&self) -> i64 {
        let owner = self
            .host()
            .zip(self.binding.as_ref())
            .and_then(|(host, binding)| host.facts(binding.id, |facts| facts.owner)?);
        owner.map_or(0, |client| client.0 as i64)
    }

    /// On a client, whether it owns the object. On an AI, whether any client does.
    #[func]
    fn is_owned(&self) -> bool {
        let owned = |(host, binding): (Rc<Host>, &Binding)| {
            host.facts(binding.id, |facts| facts.owned || facts.owner.is_some())
        };
        self.host().zip(self.binding.as_ref()).and_then(owned).unwrap_or(false)
    }

    /// Whether the schema lets this process send [param field] now. False if there is no such field.
    #[func(gd_self)]
    fn can_send(this: Gd<Self>, field: GString) -> bool {
        let Some((host, binding)) = Self::live(&this) else { return false };
        binding.class.field_named(&field.to_string()).is_ok_and(|field| {
            host.is_ai() || field.keywords.any(Keywords::sent_by(this.bind().is_owned()))
        })
    }

    /// The [TandemAIRepository] or [TandemClientRepository] that made this view.
    #[func]
    fn get_repository(&self) -> Option<Gd<Node>> {
        Gd::try_from_instance_id(self.host()?.node).ok()
    }

    #[func]
    fn get_object_id(&self) -> i64 {
        self.binding.as_ref().map_or(0, |binding| binding.id.0.into())
    }

    #[func]
    fn get_dclass(&self) -> GString {
        self.binding.as_ref().map(|binding| GString::from(&binding.class.name)).unwrap_or_default()
    }

    #[func]
    fn get_parent_id(&self) -> i64 {
        self.binding.as_ref().map_or(0, |binding| binding.location.parent.into())
    }

    #[func]
    fn get_zone(&self) -> i64 {
        self.binding.as_ref().map_or(0, |binding| binding.location.zone.into())
    }
}

fn send_from_client(host: &Host, id: ObjectId, field: &Field, args: &[u8]) -> Outcome {
    match host.client(|connection| connection.client.send_update(id, field, args))? {
        Err(error @ ClientError::Busy(_)) => Err(Failure(Error::ERR_BUSY, error.to_string())),
        sent => Ok(sent?),
    }
}

pub(super) fn no_args() -> Optional<AnyArray> {
    Optional(VarArray::new().upcast_any_array())
}

impl TandemObject {
    fn host(&self) -> Option<Rc<Host>> {
        self.binding.as_ref()?.host.upgrade()
    }

    /// Nothing once the view has been disabled, even if its object has come back since.
    pub(super) fn live(this: &Gd<Self>) -> Option<(Rc<Host>, Binding)> {
        let binding = this.bind().binding.clone()?;
        let host = binding.host.upgrade()?;
        let is_current =
            host.nodes.borrow().get(&(binding.id, binding.kind)) == Some(&this.instance_id());
        is_current.then_some((host, binding))
    }

    fn act(
        this: &Gd<Self>,
        method: &str,
        action: impl FnOnce(&Host, &Binding) -> Outcome,
    ) -> Error {
        match Self::live(this) {
            Some((host, binding)) => match action(&host, &binding) {
                Ok(()) => Error::OK,
                failed => {
                    status(&format!("{} {}: {method}", binding.class.name, binding.id.0), || failed)
                }
            },
            None if this.bind().binding.is_some() => Error::ERR_DOES_NOT_EXIST,
            None => status(&format!("TandemObject.{method}"), || {
                Err(Failure(
                    Error::ERR_UNCONFIGURED,
                    "no repository made this node; use create_object".into(),
                ))
            }),
        }
    }

    fn with_field(
        this: &Gd<Self>,
        method: &str,
        field: &GString,
        args: &AnyArray,
        action: impl FnOnce(&Host, ObjectId, &Field, &[u8]) -> Outcome,
    ) -> Error {
        Self::act(this, method, |host, binding| {
            let field = binding.class.field_named(&field.to_string())?;
            action(host, binding.id, field, &values::pack(field, args)?)
        })
    }
}

//! What a running AI or client repository shares with its views.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use godot::global::Error;
use godot::prelude::*;
use tandem_objects::ai::Ai;
use tandem_objects::net::Connection;
use tandem_objects::schema::{Class, Schema};
use tandem_objects::{ClientId, Location, ObjectId, Stored, now};

use super::object::TandemObject;
use super::views::Views;
use super::{Failure, Outcome, invalid, poll_each_frame, uint32};

pub enum Side {
    Ai(Box<Ai>),
    Client(Box<Connection>),
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The AI's, or the one that every client has.
    Main,
    Owner,
}

pub struct Host {
    pub node: InstanceId,
    pub schema: Arc<Schema>,
    pub views: Rc<Views>,
    pub side: RefCell<Side>,
    /// A script may have freed any of these.
    pub nodes: RefCell<BTreeMap<(ObjectId, Kind), InstanceId>>,
    /// The client whose field is being delivered.
    pub sender: Cell<Option<ClientId>>,
    /// How many deliveries are running, one inside the other.
    pub depth: Cell<u32>,
    flush_is_queued: Cell<bool>,
}

/// Owned by the repository node. A running handler may keep the host itself alive for longer.
pub struct Running(pub Rc<Host>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.flush();
        self.0.side.replace(Side::Stopped);
    }
}

/// What is known of an object.
pub struct Facts<'a> {
    pub class: &'a Arc<Class>,
    pub location: Location,
    pub fields: &'a Stored,
    /// On a client, whether it is the owner.
    pub owned: bool,
    /// On an AI.
    pub owner: Option<ClientId>,
}

impl Host {
    pub fn start(node: &Gd<Node>, schema: Arc<Schema>, views: Rc<Views>, side: Side) -> Running {
        poll_each_frame(node);
        let (node, side, (nodes, sender, depth, flush_is_queued)) =
            (node.instance_id(), side.into(), Default::default());
        Running(Rc::new(Self { node, schema, views, side, nodes, sender, depth, flush_is_queued }))
    }

    pub fn is_ai(&self) -> bool {
        matches!(*self.side.borrow(), Side::Ai(_))
    }

    /// `action` must run no script. What it sends goes out before the frame ends.
    pub fn ai<T>(&self, action: impl FnOnce(&mut Ai) -> T) -> Outcome<T> {
        self.queue_flush();
        match &mut *self.side.borrow_mut() {
            Side::Ai(ai) => Ok(action(ai)),
            _ => Err(Failure(
                Error::ERR_UNAUTHORIZED,
                "only a running AI repository and its views can do this".into(),
            )),
        }
    }

    /// Like [`ai`](Self::ai).
    pub fn client<T>(&self, action: impl FnOnce(&mut Connection) -> T) -> Outcome<T> {
        self.queue_flush();
        match &mut *self.side.borrow_mut() {
            Side::Client(connection) => Ok(action(connection)),
            _ => Err(Failure(Error::ERR_UNCONFIGURED, "the repository has stopped".into())),
        }
    }

    fn queue_flush(&self) {
        if !self.flush_is_queued.replace(true)
            && let Ok(mut node) = Gd::<Object>::try_from_instance_id(self.node)
        {
            node.call_deferred("_flush", &[]);
        }
    }

    pub fn flush(&self) {
        self.flush_is_queued.set(false);
        match &mut *self.side.borrow_mut() {
            Side::Ai(ai) => ai.flush(),
            Side::Client(connection) => connection.flush(now()),
            Side::Stopped => {}
        }
    }

    /// The shared time in seconds.
    pub fn time(&self) -> f64 {
        match &*self.side.borrow() {
            Side::Client(connection) => connection.client.time(now()),
            _ => now().as_secs_f64(),
        }
    }

    pub fn facts<T>(&self, id: ObjectId, read: impl FnOnce(Facts) -> T) -> Option<T> {
        match &*self.side.borrow() {
            Side::Ai(ai) => ai.object(id).map(|object| {
                let (class, fields, owner) = (&object.class, &object.fields, object.owner);
                read(Facts { class, location: object.home.location(), fields, owned: false, owner })
            }),
            Side::Client(connection) => connection.client.object(id).map(|object| {
                let (class, fields, owned) = (&object.class, &object.fields, object.owned);
                read(Facts { class, location: object.location, fields, owned, owner: None })
            }),
            Side::Stopped => None,
        }
    }

    pub fn view(&self, id: ObjectId, kind: Kind) -> Option<Gd<TandemObject>> {
        Gd::try_from_instance_id(*self.nodes.borrow().get(&(id, kind))?).ok()
    }

    pub fn view_by_number(&self, id: i64, kind: Kind) -> Option<Gd<TandemObject>> {
        self.view(ObjectId(id.try_into().ok()?), kind)
    }

    /// In order of id.
    pub fn main_views(&self) -> Array<Gd<TandemObject>> {
        let nodes = self.nodes.borrow();
        let main = nodes.iter().filter(|((_, kind), _)| *kind == Kind::Main);
        main.flat_map(|(_, &node)| Gd::<TandemObject>::try_from_instance_id(node)).collect()
    }
}

pub fn location(parent_id: i64, zone: i64) -> Outcome<Location> {
    Ok(Location { parent: uint32("parent_id", parent_id)?, zone: uint32("zone", zone)? })
}

pub fn client_id(client: i64) -> Outcome<ClientId> {
    ClientId::from_number(client).ok_or_else(|| {
        invalid(format!(
            "{client} is not a client: use what get_sender() returns, and send it as a uint64"
        ))
    })
}

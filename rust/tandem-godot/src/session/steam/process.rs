//! The process's one connection to Steam: through GodotSteam where the project has it, and otherwise
//! through Valve's library, in a build that links it. The two cannot share Steam's callbacks.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::session::Detail;
use tandem_transport::steam::{self, Steam};

use super::TandemSession;
use super::godot_steam::{self, Listener};
use crate::{engine, settings};

/// Every session asks for a poll, and so does every frame.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

struct Connection {
    steam: Rc<Steam>,
    /// `None` for Valve's library.
    listener: Option<Listener>,
    started: Instant,
    next_poll: Cell<Duration>,
    /// Those that may be in a room.
    sessions: RefCell<HashSet<InstanceId>>,
}

/// An invitation can come before the game hosts, joins or searches.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Vigil {
    Unwanted,
    Wanted,
    /// Connecting has failed, with this GodotSteam or without any.
    Failed(Option<InstanceId>),
}

thread_local! {
    static CONNECTION: RefCell<Option<Rc<Connection>>> = const { RefCell::new(None) };
    static VIGIL: Cell<Vigil> = const { Cell::new(Vigil::Unwanted) };
}

fn connection() -> Option<Rc<Connection>> {
    let connection = CONNECTION.with_borrow(Clone::clone)?;
    if connection.listener.as_ref().is_some_and(|listener| !listener.is_current()) {
        CONNECTION.take();
        return None;
    }
    Some(connection)
}

fn open() -> Result<Rc<Connection>, Detail> {
    if let Some(connection) = connection() {
        return Ok(connection);
    }
    let (backend, listener) = match godot_steam::singleton() {
        Some(singleton) => godot_steam::connect(singleton).map(|(it, ear)| (it, Some(ear)))?,
        None => (steam::linked_backend()?, None),
    };
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let connection = Rc::new(Connection {
        steam: Steam::new(backend, arguments),
        listener,
        started: Instant::now(),
        next_poll: Cell::default(),
        sessions: RefCell::default(),
    });
    CONNECTION.set(Some(connection.clone()));
    Ok(connection)
}

pub(super) fn current() -> Option<Rc<Steam>> {
    connection().map(|connection| connection.steam.clone())
}

/// Starts Steam if nothing has yet. A failure can be tried again.
pub(super) fn connect(session: InstanceId) -> Result<Rc<Steam>, Detail> {
    let connection = open()?;
    let mut sessions = connection.sessions.borrow_mut();
    sessions.retain(|session| session.lookup_validity());
    sessions.insert(session);
    Ok(connection.steam.clone())
}

pub(super) fn expect_invitations() {
    if VIGIL.get() == Vigil::Unwanted && !Engine::singleton().is_editor_hint() {
        VIGIL.set(Vigil::Wanted);
    }
}

pub fn follow_setting() {
    if settings::TRANSPORT.get() == TandemSession::TRANSPORT_STEAM {
        expect_invitations();
    }
}

/// When to start GodotSteam is for the game to say, so this only follows it.
fn keep_vigil() {
    let singleton = godot_steam::singleton();
    let failed = Vigil::Failed(singleton.as_ref().map(Gd::instance_id));
    if VIGIL.get() != failed && singleton.is_none_or(godot_steam::has_started) && open().is_err() {
        VIGIL.set(failed);
    }
}

/// Can run scripts.
pub fn poll() {
    match connection() {
        Some(connection) => {
            let now = connection.started.elapsed();
            if now >= connection.next_poll.get() {
                connection.next_poll.set(now + POLL_INTERVAL);
                connection.steam.poll(now);
            }
        }
        None if VIGIL.get() == Vigil::Unwanted => {}
        None => keep_vigil(),
    }
}

/// When the main loop ends. GodotSteam may be unloaded before Tandem is, so the last packets go now.
pub fn close() {
    VIGIL.set(Vigil::Unwanted);
    let Some(connection) = connection() else { return };
    for session in
        connection.sessions.take().into_iter().filter_map(engine::upgrade::<TandemSession>)
    {
        let peer = session.bind().is_on_steam().then(|| session.bind().peer());
        peer.flatten().iter_mut().for_each(|peer| peer.close());
    }
    connection.steam.close();
    tandem_transport::wait_until_closed();
    CONNECTION.take();
}

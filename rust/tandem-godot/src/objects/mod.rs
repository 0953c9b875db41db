//! Distributed objects. A repository node and its views share a [`host::Host`], so that no node is
//! bound while a script runs.
//!
//! `TandemSmoothObject` and `TandemGridObject` are scripts in the addon, because a Rust class
//! cannot extend another. Their arithmetic is in [`motion`].

mod ai;
mod client;
mod connections;
mod datagram;
mod delivery;
mod host;
mod motion;
mod object;
mod schema;
mod server;
mod values;
mod views;

use std::fmt::Display;
use std::net::IpAddr;

use godot::classes::Engine;
use godot::global::Error;
use godot::prelude::*;
pub use schema::register_loader;

/// A script's mistake, or something else that kept its call from working.
struct Failure(Error, String);

type Outcome<T = ()> = Result<T, Failure>;

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        invalid(error)
    }
}

fn invalid(cause: impl Display) -> Failure {
    Failure(Error::ERR_INVALID_PARAMETER, cause.to_string())
}

/// Runs the body of the method `name`, and logs its failure.
fn attempt<T>(name: &str, body: impl FnOnce() -> Outcome<T>) -> Result<T, Error> {
    body().map_err(|Failure(code, cause)| {
        godot_error!("{name}: {}.", cause.trim_end_matches('.'));
        code
    })
}

/// The same for a method that returns an `Error`.
fn status(name: &str, body: impl FnOnce() -> Outcome) -> Error {
    attempt(name, body).err().unwrap_or(Error::OK)
}

/// An id, a parent or a zone.
fn uint32(name: &str, value: i64) -> Outcome<u32> {
    u32::try_from(value)
        .map_err(|_| invalid(format!("{name} must be from 0 to 4294967295, not {value}")))
}

fn port(value: i64) -> Outcome<u16> {
    u16::try_from(value)
        .map_err(|_| invalid(format!("a port must be from 0 to 65535, not {value}")))
}

fn bind_address(text: &GString) -> Outcome<Option<IpAddr>> {
    match text.to_string().trim() {
        "*" => Ok(None),
        ip => ip
            .parse()
            .map(Some)
            .map_err(|_| invalid(format!("bind_address must be * or an IP address, not '{ip}'"))),
    }
}

/// Has the node's `_poll` called before each frame, even while the tree is paused.
fn poll_each_frame(node: &Gd<Node>) {
    let poll = Callable::from_object_method(node, "_poll");
    if let Some(mut tree) =
        Engine::singleton().get_main_loop().filter(|tree| tree.has_signal("process_frame"))
        && !tree.is_connected("process_frame", &poll)
    {
        tree.connect("process_frame", &poll);
    }
}

/// Does nothing if a script has freed the node.
fn emit(node: InstanceId, signal: &str, args: &[Variant]) {
    if let Ok(mut node) = Gd::<Object>::try_from_instance_id(node) {
        node.emit_signal(signal, args);
    }
}

fn warn_all(class: &str, warnings: Vec<String>) {
    warnings.iter().for_each(|warning| godot_warn!("{class}: {warning}"));
}

//! Joins clients to servers through Tandem's transports, with their encryption and rate limits.

mod connection;
mod gateway;
mod newcomers;

pub use connection::{ConnectError, Connection, Ending, Reason, dial};
pub use gateway::{Gateway, Ports};
use tandem_transport::RoomOptions;

use crate::schema::Schema;
use crate::{limits, wire};

pub const DEFAULT_PORT: u16 = 7198;
const GAME_ID: &str = "tandem-objects";

fn room_options() -> RoomOptions {
    RoomOptions {
        password: String::new(),
        allow_stock: false,
        connect_timeout: 2 * limits::CONNECTION_TIMEOUT,
        timeout: limits::CONNECTION_TIMEOUT,
    }
}

/// What a client and a server must agree on.
fn version(schema: &Schema) -> String {
    let (hash, names) = (schema.hash(), schema.fingerprint());
    format!("schema {hash:#010x}, names {names:#010x}, protocol {}", wire::VERSION)
}

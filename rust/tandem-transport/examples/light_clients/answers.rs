//! What the crowd tells the driver in each phase, in the JSON of `tests/bench/harness/main.gd`.

use tandem_core::Tick;
use tandem_core::client::Replica;
use tandem_core::state::{Pose, Source};

use crate::light_client::LightClient;

pub const PHASES: [&str; 5] = ["connect", "spawn", "measure", "stop", "dump"];

/// `None` while the phase is not complete.
pub fn answer(phase: &str, crowd: &[LightClient]) -> Option<String> {
    match phase {
        "connect" => crowd.iter().all(|client| client.connected).then(|| {
            format!(r#"{{"ids":[{}]}}"#, list(crowd.iter().map(|client| client.id.0.to_string())))
        }),
        "dump" => Some(format!(r#"{{"peers":[{}]}}"#, list(crowd.iter().map(holdings)))),
        _ => {
            let updates: u64 = crowd.iter().map(|client| client.updates).sum();
            let ticks: f64 = crowd.iter().map(|client| f64::from(client.newest_tick())).sum();
            Some(format!(r#"{{"ticks":{},"updates":{updates}}}"#, ticks / crowd.len() as f64))
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}

fn holdings(client: &LightClient) -> String {
    let entities = client.objects().map(|(name, replica)| {
        let pose = replica.layout().read_pose(replica.newest().lanes, &Pose::IDENTITY);
        let (position, rotation) = (pose.position.to_array(), pose.rotation.to_array());
        let health = health(replica).map_or("null".into(), |health| health.to_string());
        format!(r#""{}":[{position:?},{rotation:?},{health}]"#, name.trim_start_matches('E'))
    });
    format!(r#"{{"entities":{{{}}}}}"#, list(entities))
}

/// The addon sends an integer as Godot's number for that type, then a zigzag varint.
fn health(replica: &Replica) -> Option<i64> {
    const TYPE_INT: u8 = 2;
    let index = replica.layout().value_index(&Source::Property("health".into()))?;
    postcard::from_bytes(replica.value_at(index, Tick::MAX)?.strip_prefix(&[TYPE_INT])?).ok()
}

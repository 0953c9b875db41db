//! Real endpoints over a seeded, simulated link in memory.

mod delivery;
mod fake_browser;
mod fake_steam;
mod harness;
mod hostile;
mod internet;
mod limits;
mod links;
mod plain;
mod player_key;
mod relaying;
mod room;
mod steam;

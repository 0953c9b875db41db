//! Real endpoints over a seeded, simulated link in memory.

mod harness;
mod hostile;
mod plain;
mod room;

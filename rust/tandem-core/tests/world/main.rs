//! A real server and real clients over a seeded, simulated link, in virtual time.

mod calls;
mod convergence;
mod delivery;
mod groups;
mod hostile;
mod inputs;
mod limits;
mod link;
mod links;
mod patches;
mod rest;
mod rewind;
mod scenario;
mod timeline;
mod traffic;

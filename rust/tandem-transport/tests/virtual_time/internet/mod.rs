//! Rooms that are joined by a code, through simulated routers and the real relay's rules.

mod browsers;
mod changes;
mod codes;
mod game;
mod listing;
mod net;
mod routes;
mod web;

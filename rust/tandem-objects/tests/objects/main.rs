//! Schemas, the database, and whole clusters in virtual time. The Godot suites add real sockets,
//! NATS and Panda3D.

mod cluster;
mod convergence;
mod database;
mod guards;
mod limits;
mod motion;
mod outages;
mod schemas;
mod writes;

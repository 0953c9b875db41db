//! The relay's rules in virtual time, and the program on real sockets.

mod coturn;
mod limits;
mod net;
mod peer;
mod process;
mod program;
mod rooms;
mod turn;
mod web;

//! Detours in a web build. Its one kind of ENet connection has a bandwidth limit, and so takes none.

use std::time::Duration;

use rusty_enet::Peer;

use super::channels::Backlog;
use super::wire::Wire;
use crate::Qos;

#[derive(Default)]
pub(super) struct Bulk;

impl Bulk {
    pub fn is_open(&self, _: Qos) -> bool {
        false
    }

    pub fn divert(
        &mut self,
        _: Duration,
        _: &mut Peer<Wire>,
        _: &mut Backlog,
        _: Qos,
        _: &[u8],
    ) -> bool {
        false
    }

    pub fn intercept(
        &mut self,
        _: Duration,
        _: &mut Peer<Wire>,
        _: &mut Backlog,
        _: u8,
        _: &[u8],
    ) -> bool {
        false
    }

    pub fn drain(&mut self, _: impl FnMut(u8, Vec<u8>)) {}

    pub fn transmit(&mut self, _: Duration, _: &mut Peer<Wire>, _: &mut Backlog) {}

    pub fn is_in_use(&self) -> bool {
        false
    }

    pub fn is_broken(&self) -> bool {
        false
    }

    pub fn backlog(&self) -> usize {
        0
    }
}

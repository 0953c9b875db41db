//! UDP in a build without the feature `sockets`.

use std::io;
use std::net::IpAddr;

use crate::{Datagrams, MissingFeature, Remote};

pub enum UdpSocket {}

impl UdpSocket {
    pub fn bind(_ip: Option<IpAddr>, _port: u16) -> io::Result<Self> {
        Err(MissingFeature("sockets").into())
    }

    pub fn port(&self) -> u16 {
        match *self {}
    }
}

impl Datagrams for UdpSocket {
    fn send(&mut self, _to: Remote, _datagram: &[u8]) {
        match *self {}
    }

    fn flush(&mut self) {
        match *self {}
    }

    fn receive(&mut self, _take: &mut dyn FnMut(Remote, &[u8])) {
        match *self {}
    }
}

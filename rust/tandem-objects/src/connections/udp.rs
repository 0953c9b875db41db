//! UDP as Panda3D frames it: each datagram follows the sum of its bytes, as two little-endian bytes.

use std::net::{IpAddr, SocketAddr, UdpSocket};

use tandem_transport::sockets::Inbox;

use super::{DATAGRAMS_PER_POLL, SendError};

const MAX_BYTES: usize = 65_505;

pub struct Udp(pub UdpSocket);

fn checksum(datagram: &[u8]) -> [u8; 2] {
    datagram.iter().fold(0u16, |sum, &byte| sum.wrapping_add(byte.into())).to_le_bytes()
}

impl Udp {
    pub fn send(&self, mut to: SocketAddr, datagram: &[u8]) -> Result<(), SendError> {
        if datagram.len() > MAX_BYTES {
            return Err(SendError::TooLarge(MAX_BYTES));
        }
        if let (IpAddr::V4(ip), true) = (to.ip(), self.0.local_addr()?.is_ipv6()) {
            to.set_ip(ip.to_ipv6_mapped().into());
        }
        self.0.send_to(&[&checksum(datagram), datagram].concat(), to)?;
        Ok(())
    }

    /// Drops those whose sum is wrong.
    pub fn read(&self, mut take: impl FnMut(SocketAddr, &[u8])) {
        self.0.drain(DATAGRAMS_PER_POLL, &mut [0; 1 << 16], |from, received| {
            if let Some((sum, datagram)) = received.split_first_chunk()
                && *sum == checksum(datagram)
            {
                take(from, datagram);
            }
        });
    }
}

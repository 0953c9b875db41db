//! UDP as Panda3D frames it: each datagram follows the sum of its bytes, as two little-endian bytes.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};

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
        let mut buffer = [0; 1 << 16];
        for _ in 0..DATAGRAMS_PER_POLL {
            match self.0.recv_from(&mut buffer) {
                Ok((length, from)) => {
                    if let Some((sum, datagram)) = buffer[..length].split_first_chunk()
                        && *sum == checksum(datagram)
                    {
                        take(from, datagram);
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // Windows reports here that an earlier datagram met a closed port.
                Err(_) => {}
            }
        }
    }
}

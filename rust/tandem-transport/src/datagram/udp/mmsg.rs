//! Linux's calls that move many datagrams at once. All the crate's unsafe code is here.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV6, UdpSocket};
use std::os::fd::AsRawFd;
use std::{mem, ptr};

use libc::{iovec, mmsghdr, sockaddr_in, sockaddr_in6};
use socket2::SockAddr;

use super::GROUP;
use crate::datagram::{MAX_DATAGRAM_BYTES, Queue};

fn header(name: *mut libc::c_void, name_length: libc::socklen_t, data: *mut iovec) -> mmsghdr {
    // SAFETY: the struct holds only integers and pointers, for which zero is valid.
    let mut header: mmsghdr = unsafe { mem::zeroed() };
    header.msg_hdr.msg_name = name;
    header.msg_hdr.msg_namelen = name_length;
    header.msg_hdr.msg_iov = data;
    header.msg_hdr.msg_iovlen = 1;
    header
}

/// A datagram that the system refuses is skipped, so that one bad address holds up no other.
pub(super) fn send_all(socket: &UdpSocket, datagrams: &Queue<SocketAddr>) {
    let mut parts: Vec<(SockAddr, iovec)> = datagrams
        .iter()
        .map(|(&to, bytes)| {
            (to.into(), iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() })
        })
        .collect();
    let mut headers: Vec<mmsghdr> = parts
        .iter_mut()
        .map(|(to, data)| header(to.as_ptr().cast_mut().cast(), to.len(), data))
        .collect();
    let mut rest = &mut headers[..];
    while !rest.is_empty() {
        // SAFETY: each header points into `parts` and `datagrams`, which outlive the call, with
        // their true lengths. The call writes only to the headers.
        let sent =
            unsafe { libc::sendmmsg(socket.as_raw_fd(), rest.as_mut_ptr(), rest.len() as _, 0) };
        rest = &mut rest[sent.max(1) as usize..];
    }
}

/// Where datagrams are read to. Most reads find one or none, so the headers are made only once.
pub(super) struct Landing {
    headers: Vec<mmsghdr>,
    /// The headers point into these, which are never moved.
    names: Vec<sockaddr_in6>,
    _parts: Vec<iovec>,
    bytes: Vec<u8>,
}

// SAFETY: its pointers lead only into its own vectors.
unsafe impl Send for Landing {}

const NAME_BYTES: libc::socklen_t = size_of::<sockaddr_in6>() as _;

impl Landing {
    pub fn new() -> Self {
        // SAFETY: the struct holds only integers.
        let mut names = vec![unsafe { mem::zeroed::<sockaddr_in6>() }; GROUP];
        let mut bytes = vec![0u8; GROUP * MAX_DATAGRAM_BYTES];
        let part = |index| iovec {
            iov_base: bytes.as_mut_ptr().wrapping_add(index * MAX_DATAGRAM_BYTES).cast(),
            iov_len: MAX_DATAGRAM_BYTES,
        };
        let mut parts = Vec::from_iter((0..GROUP).map(part));
        let headers = (0..GROUP).map(|index| {
            let name = names.as_mut_ptr().wrapping_add(index).cast();
            header(name, NAME_BYTES, parts.as_mut_ptr().wrapping_add(index))
        });
        Self { headers: headers.collect(), names, _parts: parts, bytes }
    }

    /// Reads up to [`GROUP`] datagrams, and returns how many.
    pub fn receive(
        &mut self,
        socket: &UdpSocket,
        take: &mut impl FnMut(SocketAddr, &[u8]),
    ) -> usize {
        let headers = self.headers.as_mut_ptr();
        // SAFETY: each header points to its own part of `bytes` and `names`, with that part's length.
        let count =
            unsafe { libc::recvmmsg(socket.as_raw_fd(), headers, GROUP as _, 0, ptr::null_mut()) };
        let count = count.max(0) as usize;
        let slots = self.bytes.chunks_exact(MAX_DATAGRAM_BYTES);
        for ((header, name), slot) in self.headers[..count].iter_mut().zip(&self.names).zip(slots) {
            header.msg_hdr.msg_namelen = NAME_BYTES;
            if header.msg_hdr.msg_flags & libc::MSG_TRUNC == 0 {
                take(address(name), &slot[..header.msg_len as usize]);
            }
        }
        count
    }
}

fn address(name: &sockaddr_in6) -> SocketAddr {
    let port = u16::from_be(name.sin6_port);
    if i32::from(name.sin6_family) == libc::AF_INET6 {
        return SocketAddrV6::new(name.sin6_addr.s6_addr.into(), port, 0, name.sin6_scope_id)
            .into();
    }
    // SAFETY: `sockaddr_in` is smaller, no more aligned, and holds only integers.
    let name = unsafe { &*ptr::from_ref(name).cast::<sockaddr_in>() };
    (Ipv4Addr::from_bits(u32::from_be(name.sin_addr.s_addr)), port).into()
}

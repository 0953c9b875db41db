//! One TCP connection, on which each datagram follows its length as two little-endian bytes.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};

use super::{DATAGRAMS_PER_POLL, MAX_BACKLOG, SendError};

/// The most that is read ahead on one connection. The longest datagram fits.
const READ_BYTES: usize = 128 << 10;

pub struct Stream {
    socket: TcpStream,
    pub remote: SocketAddr,
    incoming: Vec<u8>,
    outgoing: VecDeque<u8>,
}

impl Stream {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        socket.set_nodelay(true)?;
        Ok(Self {
            remote: socket.peer_addr()?,
            socket,
            incoming: Vec::new(),
            outgoing: VecDeque::new(),
        })
    }

    pub fn queue(&mut self, datagram: &[u8]) -> Result<(), SendError> {
        let length =
            u16::try_from(datagram.len()).map_err(|_| SendError::TooLarge(u16::MAX.into()))?;
        if self.outgoing.len() + datagram.len() > MAX_BACKLOG {
            return Err(SendError::Backlog);
        }
        self.outgoing.extend(length.to_le_bytes());
        self.outgoing.extend(datagram);
        Ok(())
    }

    /// True once nothing is left to write.
    pub fn write(&mut self) -> io::Result<bool> {
        while !self.outgoing.is_empty() {
            match self.socket.write(self.outgoing.as_slices().0) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => drop(self.outgoing.drain(..count)),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return Ok(false);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Tells the other side that nothing follows what was written.
    pub fn finish(&self) {
        // It fails only if the connection has ended already.
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// Hands over the datagrams that are whole, even if the connection has ended after them.
    pub fn read(&mut self, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        let room = READ_BYTES - self.incoming.len();
        let outcome = (&self.socket).take(room as u64).read_to_end(&mut self.incoming);
        let (mut rest, mut taken) = (&self.incoming[..], 0);
        while taken < DATAGRAMS_PER_POLL
            && let Some((length, body)) = rest.split_first_chunk()
            && let Some((datagram, after)) =
                body.split_at_checked(u16::from_le_bytes(*length).into())
        {
            take(datagram);
            (rest, taken) = (after, taken + 1);
        }
        self.incoming.drain(..self.incoming.len() - rest.len());
        match outcome {
            // More may be waiting. A connection that has ended says so again.
            _ if taken == DATAGRAMS_PER_POLL => Ok(()),
            Ok(count) if count == room => Ok(()),
            Ok(_) if self.incoming.is_empty() => {
                Err(io::Error::other("the other side closed the connection"))
            }
            Ok(_) => Err(io::Error::other("the connection ended in the middle of a datagram")),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Whether the last read left a whole datagram for the next.
    pub fn has_datagram(&self) -> bool {
        let first = self.incoming.split_first_chunk();
        first.is_some_and(|(length, body)| body.len() >= u16::from_le_bytes(*length).into())
    }
}

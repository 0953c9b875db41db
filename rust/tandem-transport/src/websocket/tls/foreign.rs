//! A client's TLS that another library speaks, for when only that one knows whom to trust.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};

use crate::websocket::stream::Metered;

/// A record starts with its type, a version, and its length in two bytes.
const HEADER_BYTES: usize = 5;

/// One connection of such a library. It has no socket, and appends what it writes to `outgoing`.
/// An error of the kind `InvalidData` is a refusal, as it is from `rustls`.
pub trait ForeignTls: Send {
    /// Takes one whole record, or none to begin the handshake, and appends what it held to `plain`.
    fn receive(
        &mut self,
        record: &[u8],
        plain: &mut VecDeque<u8>,
        outgoing: &mut Vec<u8>,
    ) -> io::Result<()>;

    /// Fails with `WouldBlock` during the handshake.
    fn send(&mut self, plain: &[u8], outgoing: &mut Vec<u8>) -> io::Result<()>;
}

pub(super) struct ForeignStream {
    tls: Box<dyn ForeignTls>,
    tcp: Metered,
    /// The part of the next record that has come.
    record: Vec<u8>,
    plain: VecDeque<u8>,
    outgoing: Vec<u8>,
}

impl ForeignStream {
    pub fn start(mut tls: Box<dyn ForeignTls>, tcp: Metered) -> io::Result<Self> {
        let (record, mut plain, mut outgoing) = Default::default();
        tls.receive(&[], &mut plain, &mut outgoing)?;
        Ok(Self { tls, tcp, record, plain, outgoing })
    }

    fn fill_record(&mut self, length: usize) -> io::Result<()> {
        let missing = length.saturating_sub(self.record.len()) as u64;
        (&mut self.tcp).take(missing).read_to_end(&mut self.record)?;
        if self.record.len() < length { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    fn receive_record(&mut self) -> io::Result<()> {
        self.fill_record(HEADER_BYTES)?;
        let length = u16::from_be_bytes([self.record[3], self.record[4]]);
        self.fill_record(HEADER_BYTES + usize::from(length))?;
        let record = std::mem::take(&mut self.record);
        self.tls.receive(&record, &mut self.plain, &mut self.outgoing)
    }
}

impl Read for ForeignStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.plain.is_empty() {
            self.receive_record()?;
        }
        self.plain.read(buffer)
    }
}

impl Write for ForeignStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            self.flush()?;
            match self.tls.send(bytes, &mut self.outgoing) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.receive_record()?,
                result => return result.map(|()| bytes.len()),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        while !self.outgoing.is_empty() {
            match self.tcp.write(&self.outgoing)? {
                0 => return Err(ErrorKind::WriteZero.into()),
                length => _ = self.outgoing.drain(..length),
            }
        }
        Ok(())
    }
}

//! Bytes in the layout of Panda3D's `Datagram`, with the cursor of its `DatagramIterator`.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DatagramError {
    #[error("{wanted} byte(s) were asked for, and {left} are left")]
    PastTheEnd { wanted: usize, left: usize },
    #[error("{0} is out of range")]
    OutOfRange(i64),
    #[error("{0} bytes are more than its length can count")]
    TooLong(usize),
}

type Outcome<T = ()> = Result<T, DatagramError>;

/// Numbers are little-endian. A call that fails changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Datagram {
    bytes: Vec<u8>,
    cursor: usize,
}

impl From<Vec<u8>> for Datagram {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, cursor: 0 }
    }
}

impl Datagram {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.cursor
    }

    pub fn rewind(&mut self) {
        self.cursor = 0;
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// An integer of `size` bytes. Eight bytes take any value, as its bits.
    pub fn add_integer(&mut self, value: i64, size: usize, signed: bool) -> Outcome {
        let bytes = &value.to_le_bytes()[..size];
        if widen(bytes, signed) != value {
            return Err(DatagramError::OutOfRange(value));
        }
        self.add_bytes(bytes);
        Ok(())
    }

    /// `bytes`, after their length in `size` bytes.
    pub fn add_counted(&mut self, bytes: &[u8], size: usize) -> Outcome {
        self.add_integer(bytes.len() as i64, size, false)
            .map_err(|_| DatagramError::TooLong(bytes.len()))?;
        self.add_bytes(bytes);
        Ok(())
    }

    pub fn get_bytes(&mut self, wanted: usize) -> Outcome<&[u8]> {
        let left = self.remaining();
        let bytes = self.bytes[self.cursor..]
            .get(..wanted)
            .ok_or(DatagramError::PastTheEnd { wanted, left })?;
        self.cursor += wanted;
        Ok(bytes)
    }

    pub fn get_integer(&mut self, size: usize, signed: bool) -> Outcome<i64> {
        self.get_bytes(size).map(|bytes| widen(bytes, signed))
    }

    pub fn get_counted(&mut self, size: usize) -> Outcome<&[u8]> {
        let length = self.get_integer(size, false)? as usize;
        self.cursor -= size;
        Ok(&self.get_bytes(size.saturating_add(length))?[size..])
    }
}

fn widen(bytes: &[u8], signed: bool) -> i64 {
    let negative = signed && bytes.last().is_some_and(|&byte| byte >= 0x80);
    bytes.iter().rfold(-i64::from(negative), |value, &byte| value << 8 | i64::from(byte))
}

//! `TandemDatagram`.

use std::net::SocketAddr;

use godot::global::Error;
use godot::prelude::*;
use tandem_objects::datagram::{Datagram, DatagramError};

use super::{status, values};

/// Bytes in the layout of Panda3D's Datagram, read from the front and written at the end.
///
/// A read past the end logs nothing, since the bytes may be a stranger's: it returns zero or an
/// empty value, as do the reads after it, and sets [method get_error]. A value that does not fit
/// is not added; that logs an error and sets [method get_error] too.
#[derive(GodotClass)]
#[class(init, base = RefCounted)]
pub struct TandemDatagram {
    pub(super) data: Datagram,
    #[init(val = Error::OK)]
    pub(super) error: Error,
    source: Option<SocketAddr>,
}

#[godot_api]
impl TandemDatagram {
    /// A datagram that holds [param bytes].
    #[func]
    fn from_bytes(bytes: PackedByteArray) -> Gd<Self> {
        Self::received(bytes.to_vec(), None)
    }

    /// All its bytes, read or not.
    #[func]
    fn get_bytes(&self) -> PackedByteArray {
        self.data.bytes().into()
    }

    /// How many bytes have yet to be read.
    #[func]
    fn get_remaining_size(&self) -> i64 {
        self.data.remaining() as i64
    }

    /// [constant ERR_FILE_EOF] after a read past the end, [constant ERR_INVALID_PARAMETER] after a
    /// value that did not fit, and otherwise [constant OK].
    #[func]
    fn get_error(&self) -> Error {
        self.error
    }

    /// Starts reading from the front again, and forgets a read past the end.
    #[func]
    fn rewind(&mut self) {
        self.data.rewind();
        if self.error == Error::ERR_FILE_EOF {
            self.error = Error::OK;
        }
    }

    /// The IP address that it came from, or an empty string.
    #[func]
    fn get_address(&self) -> GString {
        self.source
            .map(|source| GString::from(&source.ip().to_canonical().to_string()))
            .unwrap_or_default()
    }

    /// The port that it came from, or 0.
    #[func]
    fn get_port(&self) -> i64 {
        self.source.map_or(0, |source| source.port().into())
    }

    /// Appends one byte, 1 or 0.
    #[func]
    fn add_bool(&mut self, value: bool) -> Error {
        self.add_uint8(value.into())
    }

    /// Reads one byte, which is true unless it is 0.
    #[func]
    fn get_bool(&mut self) -> bool {
        self.get_uint8() != 0
    }

    /// Appends an integer from -128 to 127.
    #[func]
    fn add_int8(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 1, true))
    }

    /// Reads what [method add_int8] wrote.
    #[func]
    fn get_int8(&mut self) -> i64 {
        self.get(|data| data.get_integer(1, true))
    }

    /// Appends an integer from -32768 to 32767.
    #[func]
    fn add_int16(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 2, true))
    }

    /// Reads what [method add_int16] wrote.
    #[func]
    fn get_int16(&mut self) -> i64 {
        self.get(|data| data.get_integer(2, true))
    }

    /// Appends an integer from -2147483648 to 2147483647.
    #[func]
    fn add_int32(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 4, true))
    }

    /// Reads what [method add_int32] wrote.
    #[func]
    fn get_int32(&mut self) -> i64 {
        self.get(|data| data.get_integer(4, true))
    }

    /// Appends any integer.
    #[func]
    fn add_int64(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 8, true))
    }

    /// Reads what [method add_int64] wrote.
    #[func]
    fn get_int64(&mut self) -> i64 {
        self.get(|data| data.get_integer(8, true))
    }

    /// Appends an integer from 0 to 255.
    #[func]
    fn add_uint8(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 1, false))
    }

    /// Reads what [method add_uint8] wrote.
    #[func]
    fn get_uint8(&mut self) -> i64 {
        self.get(|data| data.get_integer(1, false))
    }

    /// Appends an integer from 0 to 65535.
    #[func]
    fn add_uint16(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 2, false))
    }

    /// Reads what [method add_uint16] wrote.
    #[func]
    fn get_uint16(&mut self) -> i64 {
        self.get(|data| data.get_integer(2, false))
    }

    /// Appends an integer from 0 to 4294967295.
    #[func]
    fn add_uint32(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 4, false))
    }

    /// Reads what [method add_uint32] wrote.
    #[func]
    fn get_uint32(&mut self) -> i64 {
        self.get(|data| data.get_integer(4, false))
    }

    /// Appends the 64 bits of an integer, so a negative one stands for one above 2^63 - 1.
    #[func]
    fn add_uint64(&mut self, value: i64) -> Error {
        self.add(|data| data.add_integer(value, 8, false))
    }

    /// Reads what [method add_uint64] wrote.
    #[func]
    fn get_uint64(&mut self) -> i64 {
        self.get(|data| data.get_integer(8, false))
    }

    /// Appends a floating-point number of 4 bytes.
    #[func]
    fn add_float32(&mut self, value: f32) -> Error {
        self.add(|data| data.add_integer(value.to_bits().into(), 4, false))
    }

    /// Reads what [method add_float32] wrote.
    #[func]
    fn get_float32(&mut self) -> f32 {
        f32::from_bits(self.get(|data| data.get_integer(4, false)) as u32)
    }

    /// Appends a floating-point number of 8 bytes.
    #[func]
    fn add_float64(&mut self, value: f64) -> Error {
        self.add(|data| data.add_integer(value.to_bits() as i64, 8, false))
    }

    /// Reads what [method add_float64] wrote.
    #[func]
    fn get_float64(&mut self) -> f64 {
        f64::from_bits(self.get(|data| data.get_integer(8, false)) as u64)
    }

    /// Appends UTF-8 text after its length in 2 bytes.
    #[func]
    fn add_string(&mut self, value: GString) -> Error {
        self.add(|data| data.add_counted(value.to_string().as_bytes(), 2))
    }

    /// Reads what [method add_string] wrote. Bytes that are not text become U+FFFD.
    #[func]
    fn get_string(&mut self) -> GString {
        self.get(|data| {
            data.get_counted(2).map(|bytes| values::text(&String::from_utf8_lossy(bytes)))
        })
    }

    /// Appends bytes after their length in 2 bytes.
    #[func]
    fn add_blob(&mut self, value: PackedByteArray) -> Error {
        self.add(|data| data.add_counted(value.as_slice(), 2))
    }

    /// Reads what [method add_blob] wrote.
    #[func]
    fn get_blob(&mut self) -> PackedByteArray {
        self.get(|data| data.get_counted(2).map(PackedByteArray::from))
    }

    /// Appends UTF-8 text after its length in 4 bytes.
    #[func]
    fn add_string32(&mut self, value: GString) -> Error {
        self.add(|data| data.add_counted(value.to_string().as_bytes(), 4))
    }

    /// Reads what [method add_string32] wrote. Bytes that are not text become U+FFFD.
    #[func]
    fn get_string32(&mut self) -> GString {
        self.get(|data| {
            data.get_counted(4).map(|bytes| values::text(&String::from_utf8_lossy(bytes)))
        })
    }

    /// Appends bytes after their length in 4 bytes.
    #[func]
    fn add_blob32(&mut self, value: PackedByteArray) -> Error {
        self.add(|data| data.add_counted(value.as_slice(), 4))
    }

    /// Reads what [method add_blob32] wrote.
    #[func]
    fn get_blob32(&mut self) -> PackedByteArray {
        self.get(|data| data.get_counted(4).map(PackedByteArray::from))
    }

    /// Appends bytes without a length.
    #[func]
    fn append_data(&mut self, bytes: PackedByteArray) {
        self.data.add_bytes(bytes.as_slice());
    }

    /// Reads [param size] bytes.
    #[func]
    fn extract_bytes(&mut self, size: i64) -> PackedByteArray {
        self.get(|data| {
            data.get_bytes(size.try_into().unwrap_or(usize::MAX)).map(PackedByteArray::from)
        })
    }
}

impl TandemDatagram {
    pub(super) fn received(bytes: Vec<u8>, source: Option<SocketAddr>) -> Gd<Self> {
        Gd::from_object(Self { data: bytes.into(), error: Error::OK, source })
    }

    fn add(&mut self, write: impl FnOnce(&mut Datagram) -> Result<(), DatagramError>) -> Error {
        let code = status("TandemDatagram", || Ok(write(&mut self.data)?));
        if code != Error::OK {
            self.error = code;
        }
        code
    }

    fn get<T: Default>(
        &mut self,
        read: impl FnOnce(&mut Datagram) -> Result<T, DatagramError>,
    ) -> T {
        if self.error == Error::OK {
            match read(&mut self.data) {
                Ok(value) => return value,
                Err(_) => self.error = Error::ERR_FILE_EOF,
            }
        }
        T::default()
    }
}

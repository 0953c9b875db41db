//! Codes an update for each client in the shorter of its two forms.

use super::{ToClient, write};
use crate::ObjectId;
use crate::schema::FieldId;

/// Of one connection. Both its ends keep this.
pub type LastUpdate = Option<(ObjectId, FieldId)>;

/// One update on its way to many clients. Most of them had the same one before it, and share bytes.
pub struct UpdateCoder<'a> {
    id: ObjectId,
    field: FieldId,
    args: &'a [u8],
    /// What `bytes` follow, unless they are empty.
    after: LastUpdate,
    bytes: Vec<u8>,
}

impl<'a> UpdateCoder<'a> {
    pub fn new(id: ObjectId, field: FieldId, args: &'a [u8]) -> Self {
        Self { id, field, args, after: None, bytes: Vec::with_capacity(args.len() + 12) }
    }

    /// The message for a connection, on which it is now the `last`.
    #[inline]
    pub fn follow(&mut self, last: &mut LastUpdate) -> &[u8] {
        let after = last.replace((self.id, self.field));
        if self.bytes.is_empty() || after != self.after {
            self.code(after);
        }
        &self.bytes
    }

    fn code(&mut self, after: LastUpdate) {
        let Self { id, field, args, .. } = *self;
        let message = match after {
            Some((before, same)) if same == field => {
                ToClient::NextUpdate { step: id.0.wrapping_sub(before.0) as i32, args }
            }
            _ => ToClient::Update { id, field, args },
        };
        self.after = after;
        self.bytes.clear();
        write(&message, &mut self.bytes);
    }
}

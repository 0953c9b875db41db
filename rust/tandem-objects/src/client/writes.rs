//! A client's own writes to stored fields, which it shows before their AI has put them in order.
//!
//! The server echoes each write in its place among the object's updates. When the last echo of a
//! field has come, the field takes the AI's value, so writes that crossed end alike everywhere. A
//! write that was dropped has no echo: the client then asks the AI to settle the object, and the
//! answer comes after every echo that there will be.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::ObjectId;
use crate::schema::FieldId;

/// How long an echo may take before the client asks, and between two such questions.
const PATIENCE: Duration = Duration::from_secs(1);

/// An atomic field with writes on their way.
struct Unconfirmed {
    echoes_due: u64,
    /// The number of the last write.
    last: u64,
    ask_at: Duration,
    /// As the server last told it.
    agreed: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Writes {
    fields: BTreeMap<(ObjectId, FieldId), Unconfirmed>,
    count: u64,
}

impl Writes {
    /// `before` is the value that the write replaces here.
    pub fn add(&mut self, now: Duration, id: ObjectId, field: FieldId, before: Option<&[u8]>) {
        self.count += 1;
        let entry = self.fields.entry((id, field)).or_insert_with(|| Unconfirmed {
            echoes_due: 0,
            last: 0,
            ask_at: now,
            agreed: before.map(<[u8]>::to_vec),
        });
        entry.echoes_due += 1;
        entry.last = self.count;
        entry.ask_at = now + PATIENCE;
    }

    /// Notes a value that came from the server.
    pub fn hear(&mut self, id: ObjectId, field: FieldId, args: &[u8]) {
        if let Some(entry) = self.fields.get_mut(&(id, field)) {
            entry.agreed = Some(args.to_vec());
        }
    }

    /// Notes an echo. True if no later write is on its way, so that the field has this value.
    pub fn confirm(&mut self, id: ObjectId, field: FieldId, args: &[u8]) -> bool {
        match self.fields.get_mut(&(id, field)) {
            Some(entry) if entry.echoes_due > 1 => {
                entry.echoes_due -= 1;
                entry.agreed = Some(args.to_vec());
                false
            }
            _ => {
                self.fields.remove(&(id, field));
                true
            }
        }
    }

    /// The objects to ask about now, each with the number of the last write so far.
    pub fn overdue(&mut self, now: Duration) -> Vec<(ObjectId, u64)> {
        let mut questions = Vec::new();
        for (&(id, _), entry) in &mut self.fields {
            if now >= entry.ask_at {
                entry.ask_at = now + PATIENCE;
                questions.push((id, self.count));
            }
        }
        questions.dedup();
        questions
    }

    /// Takes a field that has not been written since the write numbered `through`, with its agreed value.
    pub fn settle(&mut self, id: ObjectId, through: u64) -> Option<(FieldId, Option<Vec<u8>>)> {
        let mut settled = self.fields.extract_if(range(id), |_, entry| entry.last <= through);
        settled.next().map(|((_, field), entry)| (field, entry.agreed))
    }

    pub fn fields_of(&self, id: ObjectId) -> Vec<FieldId> {
        self.fields.range(range(id)).map(|(&(_, field), _)| field).collect()
    }

    pub fn forget(&mut self, id: ObjectId, field: FieldId) {
        self.fields.remove(&(id, field));
    }

    pub fn forget_object(&mut self, id: ObjectId) {
        self.fields.extract_if(range(id), |_, _| true).for_each(drop);
    }
}

fn range(id: ObjectId) -> RangeInclusive<(ObjectId, FieldId)> {
    (id, 0)..=(id, FieldId::MAX)
}

//! The `db` fields of persistent objects, in SQLite.
//!
//! Classes and fields are stored by name, so a schema may grow and be reordered. Each call is one
//! transaction, which has reached the operating system when the call returns, and the disk after
//! [`Database::sync`]. AIs on one machine may share a file: an object names the AI that holds it,
//! and only that one can write to it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use crate::ids::free_block;
use crate::schema::{Class, Field, Keywords, Schema};
use crate::{ObjectId, ProcessId, Stored};

pub const FORMAT_VERSION: i32 = 1;
/// "TNDM".
const APPLICATION_ID: i32 = 0x544e_444d;
/// The longest value that an object can be found by. The index below has the same number.
const KEY_BYTES: usize = 256;

const TABLES: &str = "
    CREATE TABLE ids (next INTEGER NOT NULL);
    CREATE TABLE objects (id INTEGER PRIMARY KEY, dclass TEXT NOT NULL, holder INTEGER);
    CREATE TABLE fields (
        object INTEGER NOT NULL, name TEXT NOT NULL, layout TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (object, name)
    ) WITHOUT ROWID;
    CREATE INDEX fields_by_value ON fields (name, value) WHERE length(value) <= 256;
    INSERT INTO ids VALUES (0);";

#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error("the database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the file is another program's database")]
    Foreign,
    #[error("the database has format version {0}, and this Tandem reads version {FORMAT_VERSION}")]
    Version(i32),
    #[error("the database has no object {}", .0.0)]
    Missing(ObjectId),
    #[error("object {} is loaded in another AI repository", .0.0)]
    Held(ObjectId),
    #[error("object {} no longer fits the schema, and is left as it was saved: {}", .0.0, .1)]
    Misfit(ObjectId, String),
    #[error("objects can only be found by a db field of at most {KEY_BYTES} bytes")]
    NotAKey,
    #[error("the database has no ids left")]
    Full,
}

type Outcome<T> = Result<T, DatabaseError>;

pub struct Database {
    connection: Connection,
    /// Whether something was saved or erased since the last sync.
    unsynced: bool,
}

impl Database {
    /// Makes the file if there is none. A file that it cannot use is left untouched.
    pub fn open(path: &Path) -> Outcome<Self> {
        let mut database = Self { connection: Connection::open(path)?, unsynced: false };
        database.connection.busy_timeout(Duration::from_secs(5))?;
        let change = database.begin()?;
        let number = |query| change.query_row(query, [], |row| row.get::<_, i32>(0));
        let tables = number("SELECT count(*) FROM sqlite_master")?;
        match (number("PRAGMA application_id")?, number("PRAGMA user_version")?, tables) {
            (0, 0, 0) => {
                change.execute_batch(TABLES)?;
                change.pragma_update(None, "application_id", APPLICATION_ID)?;
                change.pragma_update(None, "user_version", FORMAT_VERSION)?;
            }
            (APPLICATION_ID, FORMAT_VERSION, _) => {}
            (APPLICATION_ID, version, _) => return Err(DatabaseError::Version(version)),
            _ => return Err(DatabaseError::Foreign),
        }
        change.commit()?;
        // SQLite does not wait for the lock that this needs, and another AI may be starting too.
        let use_log = || database.connection.pragma_update(None, "journal_mode", "WAL");
        for _ in (0..100).take_while(|_| use_log().is_err()) {
            std::thread::sleep(Duration::from_millis(20));
        }
        use_log()?;
        database.connection.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(database)
    }

    /// Returns once the disk has all that was saved. One wait serves any number of writes.
    pub fn sync(&mut self) -> Outcome<()> {
        if !std::mem::take(&mut self.unsynced) {
            return Ok(());
        }
        // SQLite syncs its whole log with any commit in this mode, and this write changes nothing.
        self.connection.pragma_update(None, "synchronous", "FULL")?;
        let committed = self.connection.pragma_update(None, "user_version", FORMAT_VERSION);
        self.connection.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(committed?)
    }

    fn begin(&mut self) -> rusqlite::Result<Transaction<'_>> {
        self.connection.transaction_with_behavior(TransactionBehavior::Immediate)
    }

    /// The block that new ids come from; 0 before the first.
    pub fn block(&self) -> Outcome<u32> {
        let next: u32 = self.connection.query_row("SELECT next FROM ids", [], |row| row.get(0))?;
        Ok(next >> ObjectId::PERSISTENT_BITS)
    }

    /// `taken` are the blocks of other databases.
    pub fn create(
        &mut self,
        holder: ProcessId,
        class: &Class,
        fields: &Stored,
        taken: &[u32],
    ) -> Outcome<ObjectId> {
        const BITS: u32 = ObjectId::PERSISTENT_BITS;
        self.unsynced = true;
        let change = self.begin()?;
        let mut id: u32 = change.query_row("SELECT next FROM ids", [], |row| row.get(0))?;
        if id.trailing_zeros() >= BITS {
            let mut query = change.prepare("SELECT DISTINCT id >> ? FROM objects")?;
            let used: Vec<u32> =
                query.query_map([BITS], |row| row.get(0))?.collect::<Result<_, _>>()?;
            let block = free_block(ObjectId::PERSISTENT_BLOCKS, |block| {
                used.contains(&block) || taken.contains(&block)
            });
            id = block.ok_or(DatabaseError::Full)? << BITS;
        }
        change.execute("UPDATE ids SET next = ?", [id.wrapping_add(1)])?;
        change
            .execute("INSERT INTO objects VALUES (?, ?, ?)", params![id, class.name, holder.0])?;
        write(
            &change,
            ObjectId(id),
            fields.iter().filter_map(|(field, args)| Some((&**class.field(field)?, args))),
        )?;
        change.commit()?;
        Ok(ObjectId(id))
    }

    /// Takes the object for `holder`, unless the AI that has it `is_alive`.
    pub fn load(
        &mut self,
        holder: ProcessId,
        id: ObjectId,
        schema: &Schema,
        is_alive: impl Fn(ProcessId) -> bool,
    ) -> Outcome<(Arc<Class>, Stored)> {
        let change = self.begin()?;
        let (name, current) = record(&change, id)?;
        if current.is_some_and(is_alive) {
            return Err(DatabaseError::Held(id));
        }
        let misfit = |cause: String| DatabaseError::Misfit(id, cause);
        let class = schema.dclass_named(&name).map_err(|error| misfit(error.to_string()))?;
        let mut fields = Stored::default();
        {
            let mut query =
                change.prepare_cached("SELECT name, layout, value FROM fields WHERE object = ?")?;
            for row in query.query_map([id.0], |row| <(String, String, Vec<u8>)>::try_from(row))? {
                let (name, layout, value) = row?;
                // The value of a field that has left the schema stays, in case that comes back.
                let Some(field) = class.field_named(&name).ok().filter(|field| is_saved(field))
                else {
                    continue;
                };
                if layout != field.layout() {
                    return Err(misfit(format!(
                        "{name} was {layout} and is now {}",
                        field.layout()
                    )));
                }
                field.check(&value).map_err(|error| misfit(error.to_string()))?;
                fields.set(field.id, &value);
            }
        }
        change.execute("UPDATE objects SET holder = ? WHERE id = ?", [holder.0, id.0])?;
        change.commit()?;
        Ok((class.clone(), fields))
    }

    /// Saves all of `fields` or none.
    pub fn save<'a>(
        &mut self,
        holder: ProcessId,
        id: ObjectId,
        fields: impl Iterator<Item = (&'a Field, &'a [u8])>,
    ) -> Outcome<()> {
        let change = self.begin_as_holder(holder, id)?;
        write(&change, id, fields)?;
        Ok(change.commit()?)
    }

    pub fn release(&mut self, holder: ProcessId, id: ObjectId) -> Outcome<()> {
        self.connection.execute(
            "UPDATE objects SET holder = NULL WHERE id = ? AND holder = ?",
            [id.0, holder.0],
        )?;
        Ok(())
    }

    pub fn erase(&mut self, holder: ProcessId, id: ObjectId) -> Outcome<()> {
        let change = self.begin_as_holder(holder, id)?;
        change.execute("DELETE FROM fields WHERE object = ?", [id.0])?;
        change.execute("DELETE FROM objects WHERE id = ?", [id.0])?;
        Ok(change.commit()?)
    }

    /// The object of `class` with the lowest id whose `field` was saved as `args`.
    pub fn find(&self, class: &Class, field: &Field, args: &[u8]) -> Outcome<Option<ObjectId>> {
        if !is_saved(field) || args.len() > KEY_BYTES {
            return Err(DatabaseError::NotAKey);
        }
        let mut query = self.connection.prepare_cached(
            "SELECT min(id) FROM fields INDEXED BY fields_by_value CROSS JOIN objects ON id = object
             WHERE name = ? AND value = ? AND length(value) <= 256 AND dclass = ?",
        )?;
        let id: Option<u32> =
            query.query_row(params![field.name, args, class.name], |row| row.get(0))?;
        Ok(id.map(ObjectId))
    }

    fn begin_as_holder(&mut self, holder: ProcessId, id: ObjectId) -> Outcome<Transaction<'_>> {
        self.unsynced = true;
        let change = self.begin()?;
        if record(&change, id)?.1 == Some(holder) {
            Ok(change)
        } else {
            Err(DatabaseError::Held(id))
        }
    }
}

fn is_saved(field: &Field) -> bool {
    field.keywords.any(Keywords::DB) && field.atoms().is_empty()
}

/// An object's class and holder.
fn record(change: &Transaction, id: ObjectId) -> Outcome<(String, Option<ProcessId>)> {
    let mut query = change.prepare_cached("SELECT dclass, holder FROM objects WHERE id = ?")?;
    let found = query
        .query_row([id.0], |row| Ok((row.get(0)?, row.get::<_, Option<u32>>(1)?.map(ProcessId))));
    found.optional()?.ok_or(DatabaseError::Missing(id))
}

fn write<'a>(
    change: &Transaction,
    id: ObjectId,
    fields: impl Iterator<Item = (&'a Field, &'a [u8])>,
) -> Outcome<()> {
    let mut statement =
        change.prepare_cached("INSERT OR REPLACE INTO fields VALUES (?, ?, ?, ?)")?;
    for (field, args) in fields.filter(|(field, _)| is_saved(field)) {
        statement.execute(params![id.0, field.name, field.layout(), args])?;
    }
    Ok(())
}

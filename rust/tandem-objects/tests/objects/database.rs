//! The file of persistent objects.

use std::path::PathBuf;

use tandem_objects::database::{Database, DatabaseError};
use tandem_objects::schema::Schema;
use tandem_objects::{ObjectId, ProcessId, Stored};

const FIRST: ProcessId = ProcessId(1);
const SECOND: ProcessId = ProcessId(2);

pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new() -> Self {
        let folder = std::env::temp_dir().join(format!("tandem-database-{}", fastrand::u64(..)));
        std::fs::create_dir(&folder).unwrap();
        Self(folder.join("world.db"))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        std::fs::remove_dir_all(self.0.parent().unwrap()).unwrap();
    }
}

fn schema(fields: &str) -> Schema {
    let mut schema = Schema::default();
    schema.parse("test.dc", format!("dclass Hero {{ {fields} }};").as_bytes()).unwrap();
    schema
}

fn save_hero(database: &mut Database) -> ObjectId {
    let fields = Stored::from_iter([(0, &[50][..])]);
    database
        .create(FIRST, schema("hp(uint8) db;").dclass_named("Hero").unwrap(), &fields, &[])
        .unwrap()
}

#[test]
fn a_saved_value_outlasts_every_change_of_schema() {
    let scratch = Scratch::new();
    let id = save_hero(&mut Database::open(&scratch.0).unwrap());
    let load = |fields| {
        let loaded =
            Database::open(&scratch.0).unwrap().load(FIRST, id, &schema(fields), |_| false);
        loaded
            .map(|(_, fields)| fields.iter().map(|(id, args)| (id, args[0])).collect::<Vec<_>>())
            .map_err(|error| error.to_string())
    };
    assert_eq!(load("mana(uint8) db;"), Ok(vec![]));
    assert!(load("hp(int8/10) db;").unwrap_err().contains("hp was (uint8) and is now (int8/10)"));
    assert!(load("hp(uint8(0-9)) db;").unwrap_err().contains("50 is out of range"));
    assert_eq!(load("mana(uint8) db; hp(uint8(0-99) renamed) db;"), Ok(vec![(1, 50)]));
}

#[test]
fn an_ai_that_was_taken_for_dead_can_no_longer_write() {
    let (scratch, schema) = (Scratch::new(), schema("hp(uint8) db;"));
    let [mut first, mut second] = [(); 2].map(|()| Database::open(&scratch.0).unwrap());
    let id = save_hero(&mut first);
    assert_ne!(save_hero(&mut second), id);
    assert!(matches!(second.load(SECOND, id, &schema, |_| true), Err(DatabaseError::Held(_))));
    second.load(SECOND, id, &schema, |_| false).unwrap();
    assert!(matches!(
        first.save(FIRST, id, schema.field(0).unwrap().split(&[1])),
        Err(DatabaseError::Held(_))
    ));
}

#[test]
fn ais_that_start_together_share_one_new_file() {
    for _ in 0..5 {
        let scratch = Scratch::new();
        let start = || save_hero(&mut Database::open(&scratch.0).unwrap()).0;
        let mut ids = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(start)).map(|thread| thread.join().unwrap())
        });
        ids.sort_unstable();
        assert_eq!(ids.map(|id| id - ids[0]), [0, 1, 2, 3]);
    }
}

#[test]
fn a_file_of_another_kind_or_version_is_refused_and_left_alone() {
    let [newer, foreign, text] = [(); 3].map(|()| Scratch::new());
    drop(Database::open(&newer.0).unwrap());
    rusqlite::Connection::open(&newer.0).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    rusqlite::Connection::open(&foreign.0)
        .unwrap()
        .execute_batch("CREATE TABLE songs (title)")
        .unwrap();
    std::fs::write(&text.0, "notes ".repeat(100)).unwrap();
    for (file, cause) in
        [(newer, "format version 2"), (foreign, "another program's"), (text, "not a database")]
    {
        let before = std::fs::read(&file.0).unwrap();
        assert!(Database::open(&file.0).err().unwrap().to_string().contains(cause), "{cause}");
        assert_eq!(std::fs::read(&file.0).unwrap(), before);
    }
}

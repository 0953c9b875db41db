//! A `.dc` file, and then bytes to unpack as each of its fields.
//!
//! A mistake leaves the schema as it was. Checking agrees with unpacking, and takes what was packed.

use tandem_objects::schema::{Field, Schema};

use super::Target;
use crate::script::{self, Step};

pub const TARGET: Target = Target { run, seeds, megabytes: 64 };

const SOURCES: [&str; 3] = [
    include_str!("../../../../godot_project/world/world.dc"),
    "// include \"more.dc\"\nfrom game.heroes import Hero/AI/OV\nimport rules\nkeyword p2p;
     typedef uint8(0-25) Shade = 1; typedef int16 Pair[2];
     struct Look { char('a','q') kind; Look(uint8 age); Pair at;
       switch (uint8 cut) { case 1: case 2: Shade skirt; break; default: int16%360/10 turn; };
       uint8 marks[2-4] = [7 * 3]; };
     /* A hero. */ dclass Base { uint16 level ram; };
     dclass Hero : Base { setLook(Look look, string name = \"A\\x41\\n\") required db;
       setX(int16/10 = -1.5) ram p2p; setY(blob(2) = <0aff>) ram p2p; setXY : setX, setY; };",
    "switch S (string key) { case \"a\": float64(-1.5-2.5)%7 f; break; case \"b\": };
     struct T { int8 a; uint32 b = 0x10; }; dclass A { a(int64/3, uint64, int32(-5--1, 7), S);
       b(int8array, int16array/10, uint32uint8array, uint16array, blob32, char[3], T[1-2][] t);
       c(T t = {1, 2}, string(1-4)[2]); };",
];

fn seeds() -> Vec<Vec<u8>> {
    let seed = |source: &str| {
        let mut schema = Schema::default();
        schema.parse("seed.dc", source.as_bytes()).unwrap();
        let defaults = fields(&schema).take(12).flat_map(Field::pack_default);
        script::write(0, [source.into()].into_iter().chain(defaults).map(|bytes| (0, bytes)))
    };
    let wide = "\u{feff}dclass A { f(); };".encode_utf16().flat_map(u16::to_le_bytes);
    SOURCES.map(seed).into_iter().chain([script::write(0, [(0, Vec::from_iter(wide))])]).collect()
}

fn fields(schema: &Schema) -> impl Iterator<Item = &Field> {
    (0..32).map_while(|id| schema.field(id)).map(|field| &**field)
}

fn run(_: u8, steps: &[Step]) -> usize {
    let Some(((_, source), packed)) = steps.split_first() else { return 0 };
    let mut schema = Schema::default();
    Schema::includes(source);
    if let Err(error) = schema.parse("fuzz.dc", source) {
        assert!(error.line >= 1 && error.column >= 1 && !error.cause.is_empty());
        assert!(schema.field(0).is_none() && schema.hash() == Schema::default().hash());
        return 0;
    }
    schema.hash();
    for field in fields(&schema) {
        field.layout();
        if let Ok(default) = field.pack_default() {
            check(field, &default);
        }
        packed.iter().take(16).for_each(|(_, bytes)| check(field, bytes));
    }
    fields(&schema).count()
}

fn check(field: &Field, bytes: &[u8]) {
    let values = field.unpack(bytes);
    assert_eq!(field.check(bytes).err(), values.as_ref().err().cloned());
    let Ok(values) = values else { return };
    assert_eq!(field.split(bytes).map(|(_, share)| share).collect::<Vec<_>>().concat(), bytes);
    if let Ok(packed) = field.pack(&values) {
        assert_eq!(field.check(&packed), Ok(()), "{}: {values:?}", field.layout());
    }
}

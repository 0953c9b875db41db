//! The `.dc` language. That hashes and bytes equal Panda3D's is tested against Panda3D itself.

use tandem_objects::Stored;
use tandem_objects::schema::{Schema, SchemaError, Value};

const SAMPLE: &str = "// Café
from game import Hero/AI/OV
keyword p2p;
typedef uint8(0-25) Shade = 1;
struct Look {
  char('a','q') kind;
  switch (uint8 cut) { case 1: Shade skirt; break; default: int16%360/10 turn; };
  uint8 marks[2-4] = [7 * 3];
};
/* A hero,
   naïve. */
dclass Hero {
  setLook(Look look, string name = \"A\\x41\\n\") required db;
  setX(int16/10 = -1.5) ram p2p;
  setY(blob(2) = <0aff>) ram p2p;
  setXY : setX, setY;
};
";

fn parse(source: impl AsRef<[u8]>) -> Result<Schema, SchemaError> {
    let mut schema = Schema::default();
    schema.parse("game.dc", source.as_ref()).map(|()| schema)
}

#[test]
fn defaults_come_from_the_schema_or_from_the_ranges() {
    let schema = parse(SAMPLE).unwrap();
    let default = |name| {
        schema.dclass_named("Hero").unwrap().field_named(name).unwrap().pack_default().unwrap()
    };
    assert_eq!(default("setLook"), b"a\x01\x01\x03\x00\x07\x07\x07\x03\x00AA\n");
    assert_eq!(default("setXY"), [0xf1, 0xff, 0x0a, 0xff]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let saved = |text: &str| {
        let windows = text.replace('\n', "\r\n");
        let utf16 = |unit: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{windows}").encode_utf16().flat_map(unit).collect()
        };
        let latin1 = windows.chars().map(|character| character as u8).collect();
        let marked = format!("\u{feff}{windows}").into_bytes();
        [
            latin1,
            marked,
            text.replace('\n', "\r").into_bytes(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ]
    };
    for bytes in saved(SAMPLE) {
        assert_eq!(parse(bytes).unwrap().hash(), parse(SAMPLE).unwrap().hash());
    }
    for bytes in saved(&SAMPLE.replace("naïve. */", "naïve. */ ?")) {
        assert_eq!(
            parse(bytes).unwrap_err().to_string(),
            "game.dc:11:14: unexpected character '?'"
        );
    }
}

#[test]
fn a_default_keeps_its_bytes_and_an_include_its_name_whatever_ends_the_lines() {
    for end in [&b"\n"[..], b"\r\n", b"\r"] {
        let lines: [&[u8]; 3] =
            [b"// include \"base.dc\"", b"dclass A { f(blob b = \"\xe9\\", b"z\"); };"];
        let source = lines.join(end);
        assert_eq!(Schema::includes(&source), ["base.dc"]);
        let schema = parse(source).unwrap();
        let field = schema.dclass_named("A").unwrap().field_named("f").unwrap();
        assert_eq!(field.pack_default().unwrap(), b"\x03\x00\xe9\nz");
    }
}

#[test]
fn a_mistake_is_reported_where_it_is() {
    // The mark stands just before the place.
    let cases = [
        ("dclass A : §B {};", "unknown parent 'B'"),
        ("dclass A { f(§Nope); };", "unknown type 'Nope'"),
        ("dclass A { f() §brodcast; };", "unknown keyword 'brodcast'"),
        ("dclass A { f() ram §g(); };", "expected ';', found 'g'"),
        ("dclass A { f(); §f(); };", "already a field called 'f'"),
        ("dclass A {}; struct §A {};", "already declared"),
        ("dclass A { f(§uint8(0-256)); };", "does not fit in uint8"),
        ("dclass A { f(uint8(0-5, §5-9)); };", "overlaps"),
        ("dclass A { f(§string/10); };", "takes no divisor"),
        ("dclass A { f(uint8/§0); };", "expected a divisor"),
        ("dclass A { f(§int8%200); };", "modulus"),
        ("dclass A { f(uint8 x = §300); };", "300 is out of range (0 to 255)"),
        ("dclass A { f() ram; g(); h : f, §g; };", "same keywords"),
        ("dclass A { h : §f; };", "no field called 'f'"),
        ("struct A { uint8 x §ram; };", "takes no keywords"),
        ("switch S (uint8) { case 1: §case 1: };", "already has this case"),
        ("typedef uint8 A[] = [§0 * 99999999999];", "too large"),
        ("typedef §uint8 A[60000][60000];", "parts"),
        ("dclass A { f(string = §\"open); };", "never closed"),
        ("dclass A {}; §/* open", "never closed"),
        ("dclass A { f();§", "found the end of the file"),
    ];
    for (marked, cause) in cases {
        let error = parse(format!("\n{}", marked.replace('§', ""))).unwrap_err();
        assert_eq!((error.line, error.column), (2, marked.find('§').unwrap() + 1), "{error}");
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn nesting_is_bounded_however_it_is_written() {
    let chain = |member: &str| {
        let link = |index: usize| {
            format!("struct S{} {{ {} }};", index + 1, member.replace('$', &format!("S{index}")))
        };
        format!("struct S0 {{}}; {}", (0..200).map(link).collect::<String>())
    };
    let brackets = format!("typedef uint8 A[] = {}", "[".repeat(100_000));
    for source in [
        "struct {".repeat(100_000),
        brackets,
        format!("typedef uint8 A{};", "[]".repeat(100_000)),
        chain("$ a;"),
    ] {
        assert!(parse(source).unwrap_err().cause.contains("levels deep"));
    }
    assert!(parse(chain("$ a; $ b;")).unwrap_err().cause.contains("parts"));
    let empty = parse("struct E {}; dclass A { f(E[]); };").unwrap();
    assert!(
        empty
            .field(0)
            .unwrap()
            .unpack(&[1, 0, 0])
            .unwrap_err()
            .to_string()
            .contains("too many values")
    );
}

#[test]
fn no_source_and_no_bytes_cause_a_panic_and_what_unpacks_packs_again() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut parsed, mut unpacked) = (0, 0);
    for _ in 0..20_000 {
        let (mut source, at) = (SAMPLE.as_bytes().to_vec(), random.usize(..SAMPLE.len()));
        match random.u8(..3) {
            0 => source.truncate(at),
            1 => drop(source.remove(at)),
            _ => source[at] = source[random.usize(..SAMPLE.len())],
        }
        let Ok(schema) = parse(source) else { continue };
        parsed += 1;
        for field in schema.dclasses().flat_map(|class| class.fields()) {
            let mut bytes = field.pack_default().unwrap_or_default();
            let at = random.usize(..=bytes.len());
            bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = random.u8(..));
            assert_eq!(field.check(&bytes).is_ok(), field.unpack(&bytes).is_ok());
            if let Ok(values) = field.unpack(&bytes) {
                assert_eq!(field.pack(&values).map(|again| again.len()), Ok(bytes.len()));
                unpacked += 1;
            }
        }
    }
    assert!(parsed > 1000 && unpacked > 1000);
}

#[test]
fn a_number_that_is_not_finite_fits_no_integer_and_no_range() {
    let schema = parse("dclass A { f(int32%360); g(float64(0-1)); };").unwrap();
    for value in [f64::NAN, f64::INFINITY] {
        assert!((0..2).all(|id| schema.field(id).unwrap().pack(&[Value::Float(value)]).is_err()));
    }
}

#[test]
fn what_a_receiver_would_refuse_is_never_packed() {
    let source = r#"dclass A { f(string); g(char[]); h(float64%360); i(string = "\xff"); };"#;
    let schema = parse(source).unwrap();
    let cases = [
        (Value::Bytes(vec![0xff]), "not UTF-8"),
        (Value::List(vec![Value::Text("é".into())]), "not UTF-8"),
        (Value::Float(f64::NAN), "out of range"),
    ];
    for (id, (value, cause)) in (0..).zip(cases) {
        assert!(schema.field(id).unwrap().pack(&[value]).unwrap_err().to_string().contains(cause));
    }
    assert!(schema.field(3).unwrap().pack_default().is_err());
}

#[test]
fn an_inherited_molecular_field_sets_a_redeclared_atom_only_if_that_is_alike() {
    let schema = parse(
        "dclass A { x(uint8) ram clsend; y(uint8) ram clsend; z(uint8) ram clsend; all : x, y, z; };
         dclass B : A { x(uint8 = 5) ram clsend; y(uint16) ram clsend; z(uint8) ram; };",
    )
    .unwrap();
    let (class, mut stored) = (schema.dclass_named("B").unwrap(), Stored::default());
    stored.keep(class, class.field_named("all").unwrap(), &[1, 2, 3]);
    assert_eq!(stored.iter().collect::<Vec<_>>(), [(class.field_named("x").unwrap().id, &[1][..])]);
}

#[test]
fn the_fingerprint_covers_what_the_hash_leaves_out() {
    let shapes = [
        "dclass Hero { uint16 $a ram; uint16 $b ram; };",
        "dclass Hero { move(int8 $a, int8 $b); };",
        "struct Pair { int8 $a; int8 $b; }; dclass Hero { set(Pair[]); };",
        "struct Pair { Pair(int8 $a, int8 $b); };",
        "struct Pair { both(int8 $a, int8 $b); };",
        "struct Pair { switch (uint8 kind) { case 1: int8 $a; int8 $b; break; }; };",
        "struct Pair { switch (uint8 $a) { default: int8 $b; }; };",
        "dclass Hero { greet(string text = \"$a\"); };",
    ];
    for shape in shapes {
        let [one, other] = [("gold", "health"), ("health", "gold")]
            .map(|(a, b)| parse(shape.replace("$a", a).replace("$b", b)).unwrap());
        assert_eq!(one.hash(), other.hash(), "{shape}");
        assert_ne!(one.fingerprint(), other.fingerprint(), "{shape}");
    }
}

#[test]
fn the_fingerprint_ignores_how_a_schema_is_written() {
    let other = SAMPLE.replace("Café", "Tea").replace("Shade", "Tint").replace("; ", ";\n\t");
    assert_eq!(parse(other).unwrap().fingerprint(), parse(SAMPLE).unwrap().fingerprint());
}

//! What IDL becomes, and what is refused.

use lazysimple_schema::from_arrow;
use lazysimple_thrift::ThriftSchema;

fn columns(schema: &ThriftSchema) -> Vec<String> {
    let column = |field: &arrow_schema::FieldRef| {
        let need = if field.is_nullable() { "" } else { " required" };
        format!(
            "{} {} {}{need}",
            field.metadata().get("PARQUET:field_id").unwrap(),
            field.name(),
            from_arrow(field).unwrap()
        )
    };
    schema.to_arrow().fields().iter().map(column).collect()
}

#[test]
fn every_construct_is_read_or_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let shared = "namespace * shared\ntypedef i64 (js.type = 'Long') Id\nenum Level { LOW, HIGH = 0x10 }\nconst Level USUAL = Level.HIGH";
    std::fs::write(folder.path().join("shared.thrift"), shared).unwrap();
    let idl = r#"
        # A comment, // another, and /* a third */
        include "shared.thrift"
        cpp_include "<vector>"
        const map<string, list<i32>> LIMITS = {"a}": [1, 2], 'b': []}
        service Rows extends Base { Row get(1: shared.Id id) throws (1: Failure why), oneway void ping() }
        exception Failure { 1: string why }
        /** Documentation. */
        struct Row {
            1: required shared.Id id,
            3: optional shared.Level level = shared.USUAL;
            2: map<byte, set<binary>> blobs (annotation = "x", bare)
            4: Choice choice
            5: list<Failure> failures = [{"why": "none"}]
            6: double ratio = -1.5e3
            7: uuid key
        } (final = "true")
        union Choice { 9: bool flag; 2: i16 number }
    "#;
    std::fs::write(folder.path().join("row.thrift"), idl).unwrap();
    let schema = format!("{}/row.thrift#Row", folder.path().display()).parse().unwrap();
    let expected = [
        "1 id bigint required",
        "3 level string",
        "2 blobs map<tinyint,array<binary>>",
        "4 choice uniontype<boolean,smallint>",
        "5 failures array<struct<why:string>>",
        "6 ratio double",
        "7 key string",
    ];
    assert_eq!(columns(&schema), expected);
}

#[test]
fn faults_are_named() {
    let deep = format!("struct A {{1: {}i32{} x}}", "list<".repeat(100_000), ">".repeat(100_000));
    let doubling: String =
        (0..40).map(|n| format!("struct S{n} {{1: S{0} a; 2: S{0} b}}\n", n + 1)).collect();
    let doubling = doubling + "struct S40 {1: i32 x} struct A {1: S0 s}";
    for (idl, cause) in [
        ("struct A {1: list<B> b} struct B {1: A a}", "recursive"),
        ("typedef B C typedef C B struct A {1: B b}", "recursive"),
        ("struct A {1: Missing m}", "Missing"),
        ("struct A {1: i32 x; 1: i32 y}", "id"),
        ("struct A {1: i32 x; 2: i32 x}", "name"),
        ("struct A {1: i8 x = 300}", "not a valid i8"),
        ("struct A {1: i32 x", "expected"),
        ("struct B {1: i32 x}", "name one of these: B"),
        (&deep, "deep"),
        (&doubling, "expands"),
    ] {
        let message = ThriftSchema::parse(idl, "A").unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

//! The Arrow types that a caller's schema may ask for.

use std::sync::Arc;

use arrow_schema::DataType::{self, *};
use arrow_schema::{Field, Schema, TimeUnit, UnionFields, UnionMode};
use lazysimple::{ErrorKind, LazySimpleReader, LossKind, Nesting, Options};
use serde_json::{Value, json};

use crate::reading::Outcome;

pub fn item(data_type: DataType) -> Arc<Field> {
    Arc::new(Field::new("item", data_type, true))
}

fn read_field(field: Field, text: &str) -> Outcome {
    let schema = Arc::new(Schema::new(vec![field]));
    let outcome = Outcome::of(LazySimpleReader::new(text.as_bytes(), schema.clone()));
    assert!(outcome.batches.iter().all(|batch| batch.schema() == schema));
    outcome
}

/// A type, three lines of it in the text that we write, and their values.
pub fn samples() -> Vec<(DataType, &'static str, Value)> {
    let members = || {
        UnionFields::try_new([5, 2], [Field::new("a", Int32, true), Field::new("b", Utf8, true)])
            .unwrap()
    };
    let dictionary = |key, value| Dictionary(Box::new(key), Box::new(value));
    let strings =
        ("é\n\\N\nlonger than twelve bytes\n", json!(["é", null, "longer than twelve bytes"]));
    let bytes = ("aGk=\n\\N\nAP8=\n", json!(["6869", null, "00ff"]));
    let lists = ("1\x022\n\\N\n3\x02\\N\n", json!([[1, 2], null, [3, null]]));
    let unions = ("1\x02x\n\\N\n0\x027\n", json!([[1, "x"], [0, null], [0, 7]]));
    let decimals = ("1.50\n\\N\n-0.01\n", json!(["150", null, "-1"]));
    [
        (UInt8, ("255\n\\N\n0\n", json!([255, null, 0]))),
        (UInt64, ("18446744073709551615\n\\N\n1\n", json!([u64::MAX, null, 1]))),
        (Decimal32(9, 2), decimals.clone()),
        (Decimal64(18, 2), decimals),
        (
            Timestamp(TimeUnit::Second, None),
            (
                "1970-01-01 00:00:01\n\\N\n1969-12-31 23:59:59\n",
                json!(["1000000000", null, "-1000000000"]),
            ),
        ),
        (
            Timestamp(TimeUnit::Millisecond, Some("+02:00".into())),
            ("1970-01-01 00:00:00.001 UTC\n\\N\n\\N\n", json!(["1000000", null, null])),
        ),
        (LargeUtf8, strings.clone()),
        (Utf8View, strings.clone()),
        (dictionary(Int8, Utf8), strings.clone()),
        (dictionary(UInt32, LargeUtf8), strings),
        (LargeBinary, bytes.clone()),
        (BinaryView, bytes.clone()),
        (FixedSizeBinary(2), bytes.clone()),
        (dictionary(Int16, Binary), bytes),
        (LargeList(item(Int32)), lists.clone()),
        (FixedSizeList(item(Int32), 2), lists),
        (Union(members(), UnionMode::Dense), unions.clone()),
        (Union(members(), UnionMode::Sparse), unions),
    ]
    .into_iter()
    .map(|(data_type, (text, values))| (data_type, text, values))
    .collect()
}

#[test]
fn every_accepted_layout_holds_the_values() {
    for (data_type, text, values) in samples() {
        let outcome = read_field(Field::new("c", data_type.clone(), true), &text.repeat(50));
        let rows: Vec<_> = values
            .as_array()
            .unwrap()
            .iter()
            .map(|value| json!([value]))
            .cycle()
            .take(150)
            .collect();
        assert_eq!(outcome.unwrap(), json!(rows), "{data_type}");
    }
}

#[test]
fn what_does_not_fit_a_layout_is_an_error() {
    let invalid = ErrorKind::Loss(LossKind::Invalid);
    let many: String = (0..200).map(|number| format!("{number}\n")).collect();
    for (data_type, text, kind) in [
        (UInt8, "-1", invalid),
        (FixedSizeBinary(3), "aGk=", invalid),
        (FixedSizeList(item(Int32), 2), "1", invalid),
        (Dictionary(Box::new(Int8), Box::new(Utf8)), &many, ErrorKind::Limit),
        (Duration(TimeUnit::Second), "1", ErrorKind::Schema),
        (Decimal128(5, -1), "1", ErrorKind::Schema),
    ] {
        assert_eq!(
            read_field(Field::new("c", data_type, true), text).error.unwrap().kind(),
            kind,
            "{text}"
        );
    }
}

#[test]
fn null_in_a_required_field_is_an_error_unless_its_parent_is_null() {
    let field = || {
        Field::new_struct(
            "s",
            vec![Field::new("a", Int32, true), Field::new("b", Int32, false)],
            true,
        )
    };
    let outcome = read_field(field(), "1\x022\n\\N\n3\n");
    let error = outcome.error.unwrap();
    assert_eq!(
        (error.kind(), error.column(), error.line()),
        (ErrorKind::Null, Some("s.b"), Some(3))
    );
    assert_eq!(outcome.rows, [json!([[1, 2]]), json!([null])]);
    assert_eq!(read_field(Field::new("c", Utf8, false), "a\n\\N\n").error.unwrap().line(), Some(2));
}

#[test]
fn arrays_nest_to_hives_last_level() {
    let options = Options::new().with_nesting(Nesting::Additional);
    let columns = format!("c {}string{}", "array<".repeat(153), ">".repeat(153));
    let rows = crate::reading::read(&columns, b"a\xffb\x02c", options).unwrap();
    let nest = |depth, innermost| (0..depth).fold(innermost, |inner, _| json!([inner]));
    assert_eq!(rows, json!([[[nest(151, json!(["a", "b"])), nest(151, json!(["c"]))]]]));
}

//! The flat dialect against what the Go package wrote, through Arrow and through serde.

use std::collections::BTreeMap;

use base64::prelude::*;
use lazysimple::{Dialect, Options};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use serde_json::{Value, json};

use crate::cases::{self, Case};
use crate::reading::read;

fn flat() -> Options {
    Options::new().with_dialect(Dialect::Flat)
}

fn refusal(case: &Case) -> Option<&'static str> {
    match case.text("id") {
        "list-of-struct" | "map-of-struct" => Some("struct of several fields"),
        "null-struct" => Some("NULL struct"),
        _ => None,
    }
}

/// Go's JSON in the form of `Outcome::rows`.
fn from_go(data_type: &arrow_schema::DataType, value: &Value) -> Value {
    use arrow_schema::DataType::*;
    match data_type {
        _ if value.is_null() => Value::Null,
        Float32 | Float64 => json!(format!("{:?}", value.as_f64().unwrap())),
        Binary => json!(
            BASE64_STANDARD
                .decode(value.as_str().unwrap())
                .unwrap()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        ),
        List(item) => {
            value.as_array().unwrap().iter().map(|value| from_go(item.data_type(), value)).collect()
        }
        Struct(fields) => fields
            .iter()
            .map(|field| from_go(field.data_type(), &value[field.name().to_uppercase()]))
            .collect(),
        Map(entry, _) => {
            let Struct(fields) = entry.data_type() else { unreachable!() };
            let key = |key: &String| {
                if fields[0].data_type() == &Utf8 { json!(key) } else { key.parse().unwrap() }
            };
            value
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| json!([key(name), from_go(fields[1].data_type(), value)]))
                .collect()
        }
        _ => value.clone(),
    }
}

#[test]
fn conformance_through_arrow() {
    let cases = cases::load("go-flat.jsonl");
    assert_eq!(cases.len(), 16);
    for case in cases {
        let (outcome, schema) =
            (read(case.text("columns"), case.text("text"), flat()), case.schema().unwrap());
        if let Some(words) = refusal(&case) {
            assert!(outcome.error.unwrap().message().contains(words));
            continue;
        }
        assert_eq!(
            outcome.rows,
            [from_go(&arrow_schema::DataType::Struct(schema.fields().clone()), &case.0["value"])],
            "{}",
            case.text("id")
        );
        let (text, _) = crate::writing::write(schema, &outcome.batches, flat()).unwrap();
        assert_eq!(text, format!("{}\n", case.text("text")).as_bytes());
    }
}

#[test]
fn a_null_struct_is_not_written() {
    let given = read("x int, s struct<a:int,b:string>", "1\x01\\N", Options::new());
    let error = crate::writing::write(
        given.batches[0].schema(),
        &given.batches,
        flat().with_mode(lazysimple::Mode::Hive),
    )
    .unwrap_err();
    assert_eq!(
        (error.column(), error.message()),
        (Some("s"), "the flat dialect cannot hold a NULL struct")
    );

    let mut encoder = lazysimple::Encoder::new(Vec::new()).with_options(flat());
    encoder.encode(&(1, Some((2, "b")))).unwrap();
    assert!(
        encoder.encode(&(1, None::<(i32, &str)>)).unwrap_err().message().contains("NULL struct")
    );
}

#[test]
fn conformance_through_serde() {
    fn check<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(id: &str, value: T) {
        let case =
            cases::load("go-flat.jsonl").into_iter().find(|case| case.text("id") == id).unwrap();
        let read = flat().from_slice::<T>(case.text("text").as_bytes());
        if let Some(words) = refusal(&case) {
            let error = read.unwrap_err();
            return assert!(error.message().contains(words), "{id}: {error}");
        }
        assert_eq!(read.unwrap().0, value, "{id}");
        assert_eq!(flat().to_vec(&value).unwrap().0, case.text("text").as_bytes(), "{id}");
    }
    fn map<K: Ord, V>(key: K, value: V) -> BTreeMap<K, V> {
        [(key, value)].into()
    }
    let text = String::from;
    check("readme", (true, 1, text("two"), vec![3, 4, 5], map(6, 7)));
    check("nested-struct", (1, (2, text("b")), 3));
    check("twice-nested-struct", (1, ((2, text("b")), vec![4, 5])));
    check("list-of-struct", (1, vec![(2, text("b"))]));
    check("list-of-one-field-struct", (1, vec![(2,), (3,)]));
    check("map-of-struct", (1, map(text("k"), (2, text("b")))));
    check("list-of-list", (1, vec![vec![1, 2], vec![3]]));
    check("list-of-map", (1, vec![map(text("a"), 1), map(text("b"), 2)]));
    check("map-of-list", (1, map(text("a"), vec![1, 2])));
    check("map-of-map", (1, map(text("a"), map(text("b"), 2))));
    check("nulls", (None::<i32>, None::<String>, None::<Vec<i32>>, None::<BTreeMap<i32, i32>>));
    check("null-struct", (1, None::<(Option<i32>, String)>, 3));
    check("empties", (0, text(""), Vec::<i32>::new(), BTreeMap::<i32, i32>::new()));
    check("null-elements", (1, vec![Some(1), None]));
    check("floats", (1.0, 1e7, 1e21, 1e-7, 0.000123, 2.5f32));
    check("bytes", (1, ByteBuf::from("hello")));
}

#[test]
fn spliced_structs_have_a_limit_of_depth() {
    use arrow_schema::{DataType, Field, Schema};
    let wrap = |field, _| Field::new_struct("s", vec![field], true);
    let schema = Schema::new(vec![(0..200).fold(Field::new("n", DataType::Int32, true), wrap)]);
    let options = lazysimple::Options::new().with_dialect(lazysimple::Dialect::Flat);
    let error = lazysimple::driver::Decoder::new(schema.into(), options, None).err().unwrap();
    assert!(error.message().contains("154 levels"), "{error}");
}

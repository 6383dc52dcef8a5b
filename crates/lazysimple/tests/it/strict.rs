//! `strict` mode, the kinds of loss, and what errors say.

use lazysimple::LossKind::{self, *};
use lazysimple::{ErrorKind, LazySimpleReader, Mode, Options};
use serde_json::{Value, json};

use crate::cases;
use crate::reading::{Outcome, read};

/// Commas, semicolons and colons keep the cases legible.
pub fn legible() -> Options {
    Options::new()
        .with_field_delimiter(b',')
        .with_collection_delimiter(b';')
        .with_map_key_delimiter(b':')
}

/// One row in Hive's canonical JSON, in the form of [`Outcome::rows`].
fn row(columns: &str, row: &Value) -> Value {
    crate::canonical::expected_row(lazysimple::schema(columns).unwrap().fields(), row)
}

#[test]
fn each_loss_is_an_error_until_its_kind_is_allowed() {
    let cases: &[(&str, &[u8], LossKind, &str, Value)] = &[
        ("int", b"1,2", Surplus, "", json!(1)),
        ("struct<a:int>", b"1;2", Surplus, "c", json!([1])),
        ("int", b"abc", Invalid, "c", json!(null)),
        ("tinyint", b"128", Invalid, "c", json!(null)),
        ("boolean", b"yes", Invalid, "c", json!(null)),
        ("float", b"1e39", Invalid, "c", json!("Infinity")),
        ("decimal(3,2)", b"9.995", Invalid, "c", json!(null)),
        ("date", b"2024-04-31", Invalid, "c", json!(null)),
        ("date", b"01/02/03", Invalid, "c", json!(null)),
        ("date", b"2024-04-30x", Invalid, "c", json!("2024-04-30")),
        ("timestamp", b"2024-04-30 01:02:03Z", Invalid, "c", json!(null)),
        (
            "timestamp with local time zone",
            b"2024-04-31",
            Invalid,
            "c",
            json!("2024-04-30T00:00:00.000000000Z"),
        ),
        ("uniontype<int,string>", b"2;a", Invalid, "c", json!(null)),
        ("uniontype<int,string>", b"1", Invalid, "c", json!(null)),
        ("binary", b"a b", Invalid, "c", json!("612062")),
        ("binary", b"aB==", Invalid, "c", json!("68")),
        ("map<string,int>", b"a", Invalid, "c", json!([["a", null]])),
        ("array<struct<x:int>>", b"1;y", Invalid, "c[].x", json!([[1], [null]])),
        ("int", b"-1.9", Precision, "c", json!(-1)),
        ("double", b"1e-400", Precision, "c", json!("0.0")),
        ("decimal(9,2)", b"1.005", Precision, "c", json!("1.01")),
        ("date", b"2024-04-30 01:02:03", Precision, "c", json!("2024-04-30")),
        (
            "timestamp",
            b"2024-04-30 01:02:03.1234567",
            Precision,
            "c",
            json!("2024-04-30T01:02:03.123456000"),
        ),
        ("varchar(2)", "é  ".as_bytes(), Length, "c", json!("é ")),
        ("char(2)", b"abc", Length, "c", json!("ab")),
        ("map<int,string>", b"1:a\xff", Encoding, "c.value", json!([[1, "a\u{fffd}"]])),
        ("map<int,int>", b"1:2;01:3", MapKey, "c", json!([[1, 2]])),
        ("map<string,int>", b"\\N:2;a:3", MapKey, "c", json!([["a", 3]])),
    ];
    for (hive_type, text, kind, path, value) in cases {
        let columns = format!("c {hive_type}");
        let others = LossKind::ALL.into_iter().filter(|other| other != kind);
        let error = read(&columns, text, legible().with_allowed(others))
            .error
            .unwrap_or_else(|| panic!("{hive_type} {text:?}"));
        assert_eq!(
            (error.kind(), error.column().unwrap_or(""), error.line()),
            (ErrorKind::Loss(*kind), *path, Some(1)),
            "{error}"
        );
        assert!(error.cures().last() == Some(&lazysimple::Cure::Allow(*kind)));
        for options in [legible().with_allowed([*kind]), legible().with_mode(Mode::Hive)] {
            let outcome = read(&columns, text, options);
            assert_eq!(outcome.counts(), [(*path, *kind, 1)], "{hive_type} {text:?}");
            assert_eq!(outcome.rows, [row(&columns, &json!([value]))], "{hive_type} {text:?}");
        }
    }
}

#[test]
fn plain_spellings_are_no_loss() {
    let midnight = "2024-01-31T00:00:00.000000000";
    // Type, text, the value in `strict` mode, and whether Hive reads it too.
    for (hive_type, text, value, hive_reads) in [
        ("int", "", json!(null), true),
        ("int", "null", json!(null), true),
        ("date", "NULL", json!(null), true),
        ("string", "null", json!("null"), true),
        ("int", " 12\t", json!(12), false),
        ("int", "12.0", json!(12), true),
        ("bigint", "1.5e3", json!(1500), false),
        ("boolean", "t", json!(true), false),
        ("boolean", " 0", json!(false), false),
        ("double", "nan", json!("NaN"), false),
        ("float", "-inf", json!("-Infinity"), false),
        ("decimal(9,2)", "1.500", json!("1.50"), true),
        ("date", "2024/01/31", json!("2024-01-31"), false),
        ("date", "2024-01-31 00:00:00.0", json!("2024-01-31"), true),
        ("timestamp", "2024-01-31", json!(midnight), false),
        ("timestamp", "2024/01/31 00:00:00", json!(midnight), false),
        ("timestamp", "2024-01-31T00:00:00", json!(midnight), true),
        ("timestamp with local time zone", "2024-01-31T01:00:00+01:00", json!(midnight), false),
        ("char(2)", "ab   ", json!("ab"), true),
        ("binary", "aGk", json!("6869"), true),
        ("binary", "aGk=", json!("6869"), true),
        ("struct<a:int,b:int>", "1", json!([1, null]), true),
        ("struct<a:int>", "1;;", json!([1]), true),
    ] {
        let (columns, line) = (format!("c {hive_type}"), format!("{text}\n"));
        let expected = row(&columns, &json!([value]));
        assert_eq!(
            read(&columns, &line, legible()).unwrap(),
            json!([expected]),
            "{hive_type} {text}"
        );
        let hive = read(&columns, &line, legible().with_mode(Mode::Hive));
        assert_eq!(hive.losses.count(Invalid), u64::from(!hive_reads), "{hive_type} {text}");
        assert_eq!(
            hive.rows,
            [if hive_reads { expected } else { json!([null]) }],
            "{hive_type} {text}"
        );
    }
}

#[test]
fn timestamp_formats_keep_every_digit() {
    let options = || {
        legible().with_timestamp_formats(["dd.MM.yyyy HH:mm:ss.SSSSSS", "yyyyMMdd hh:mm"]).unwrap()
    };
    let text = "29.02.2020 03:04:05.123456";
    assert_eq!(
        read("t timestamp", text, options()).rows,
        [row("t timestamp", &json!(["2020-02-29T03:04:05.123456000"]))]
    );
    assert_eq!(
        read("t timestamp", text, options().with_mode(Mode::Hive)).counts(),
        [("t", Precision, 1)]
    );
    assert!(
        read("t timestamp", "20200229 03:04", options())
            .error
            .unwrap()
            .worded_for(lazysimple::FrontEnd::Command)
            .to_string()
            .contains("AM or PM")
    );
    assert!(legible().with_timestamp_formats(["yyyy-ww"]).unwrap_err().message().contains("`ww`"));
}

#[test]
fn rows_need_only_agree_with_the_first() {
    let columns = "a int, b string, c string";
    assert_eq!(
        read(columns, "1,x\n2,y\n", legible()).unwrap(),
        json!([[1, "x", null], [2, "y", null]])
    );
    assert_eq!(
        read(columns, "1,x,y,\n2,x,y,\n", legible()).unwrap(),
        json!([[1, "x", "y"], [2, "x", "y"]])
    );
    let blanks = read(columns, "\n1,x,y\n\r\n2,x,y\n\n", legible());
    assert_eq!((blanks.rows.len(), blanks.losses.blank_lines()), (2, 3));
    let padded = read(columns, "1,x,y\n2\n3,x\n", legible().with_allowed([Ragged]));
    assert_eq!(padded.counts(), [("", Ragged, 2)]);
    assert_eq!(padded.unwrap(), json!([[1, "x", "y"], [2, null, null], [3, "x", null]]));
    assert_eq!(
        read(columns, "1,x,y\n2,x,y,z\n", legible().with_allowed([Ragged])).error.unwrap().kind(),
        ErrorKind::Loss(Surplus)
    );
}

#[test]
fn a_line_break_anywhere_inside_a_string_is_caught() {
    let schema =
        lazysimple::schema("a string, b array<string>, c map<string,string>, d string").unwrap();
    let clean = "one,two;three,key:value,last\n".repeat(3);
    // A break at the very start or end of a row only makes a blank line.
    for at in (1..clean.len()).filter(|&at| !clean[at - 1..=at].contains('\n')) {
        for (line_break, projection) in [("\n", &[0, 1, 2, 3][..]), ("\r", &[3]), ("\r\n", &[])] {
            let text = format!("{}{line_break}{}", &clean[..at], &clean[at..]);
            let reader = LazySimpleReader::new(text.as_bytes(), schema.clone())
                .with_options(legible().with_allowed([Invalid]));
            let error = Outcome::of(reader.with_projection(projection))
                .error
                .unwrap_or_else(|| panic!("{text:?}"));
            assert_eq!(error.kind(), ErrorKind::Loss(Ragged), "{text:?}");
        }
    }
}

#[test]
fn errors_name_the_place_the_cause_and_the_cure() {
    let message = |columns, text: &[u8], options| {
        let reader = LazySimpleReader::new(text, lazysimple::schema(columns).unwrap());
        Outcome::of(reader.with_options(options).with_file_name("part-0"))
            .error
            .unwrap()
            .worded_for(lazysimple::FrontEnd::Command)
            .to_string()
    };
    assert_eq!(
        message(
            "id int, n array<int>",
            b"id,n\r\n1,2\r\n3,4;x\x1b\r\n",
            legible().with_header_lines(1)
        ),
        "part-0, line 3, byte 15, column n[]: \"x\\x1b\" is not a valid INT\n  \
         `--allow invalid` reads such values as Hive does, mostly as NULL"
    );
    assert_eq!(
        message("a int, b string, c int", b"1,x,2\n3,y\nz,4\n", legible()),
        "part-0, line 2, byte 6: the row has 2 fields, but the first row has 3\n  \
         line 1: \"1,x,2\"\n  this row: \"3,y\"\n  \
         a line break or a delimiter inside a string breaks a row like this; either row may be the broken one\n  \
         `--allow ragged` pads short rows with NULL"
    );
    for (columns, text, cure) in [
        ("a int, b int", &b"1\t2\n"[..], "--delimiter '\\t'"),
        ("a string, b string", b"A,b\nx,y\n", "--skip-header 1"),
        ("a int, b int", b"first,second\n1,2\n", "--skip-header 1"),
        ("t timestamp", b"2020-01-02 03:04:05.123456789", "--timestamp-unit ns"),
        ("b binary", b"raw bytes", "hive.serialization.decode.binary.as.base64=false"),
        ("a int, b int", b"PAR1\x15\x04", "Parquet"),
    ] {
        let message = message(columns, text, legible());
        assert!(message.contains(cure), "{message}");
    }
}

/// Whether `strict` has every value that Hive has. It may have more.
fn keeps(strict: &Value, hive: &Value) -> bool {
    match (strict, hive) {
        (_, Value::Null) => true,
        (Value::Array(strict), Value::Array(hive)) => {
            let mut strict = strict.iter();
            hive.iter().all(|hive| strict.any(|strict| keeps(strict, hive)))
        }
        _ => strict == hive,
    }
}

#[test]
fn on_hives_cases_strict_fails_only_for_a_loss() {
    for case in cases::all().filter(|case| {
        !case.has("error") && !case.has("differs_in") || case.text("differs_in") == "bytes"
    }) {
        let (id, hive, strict) =
            (case.text("id"), case.read_as_hive(), case.read_with(|options| options));
        // Hive makes wrong rows of these, with no loss to count.
        let is_misread = |error: &lazysimple::Error| {
            error.message().contains("UTF-16")
                || error.cures().contains(&lazysimple::Cure::HiveMode)
        };
        if strict.error.as_ref().is_some_and(is_misread) {
            continue;
        }
        let lenient = case.read_with(|options| options.with_allowed(LossKind::ALL));
        assert!(lenient.error.is_none(), "{id}");
        assert_eq!(strict.error.is_some(), !lenient.losses.is_empty(), "{id}: {:?}", strict.error);
        if let Some(error) = strict.error {
            assert!(!hive.losses.is_empty(), "{id}: Hive lost nothing, but {error}");
        } else if strict.losses.blank_lines() == 0 && hive.losses.count(Precision) == 0 {
            let expected = case.normalise(&case.0["rows"]);
            assert!(
                keeps(&strict.rows.clone().into(), &expected.clone().into()),
                "{id}: {:?} is not {expected:?}",
                strict.rows
            );
            assert!(!hive.losses.is_empty() || strict.rows == expected, "{id}");
        }
    }
}

/// A dictionary with 8-bit keys overflows in `finish`, after its list has been reset.
#[test]
fn a_decoder_is_empty_after_a_batch_that_could_not_be_finished() {
    use arrow_schema::{DataType, Field, Schema};
    use lazysimple::driver::{Decoder, Splitter};

    let word = DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into());
    let words = Field::new_list("words", Field::new_list_field(word, true), true);
    let mut decoder = Decoder::new(Schema::new(vec![words]).into(), Options::new(), None).unwrap();
    let mut read = |text: &str| {
        let mut chunk = Splitter::new(text.as_bytes(), &Options::new()).next().unwrap().unwrap();
        decoder.decode(&mut chunk).unwrap();
        decoder.flush(&mut lazysimple::Losses::default())
    };
    let expected = read("a\x02b\n").unwrap();
    assert!(read(&(0..200).map(|number| format!("{number}\n")).collect::<String>()).is_err());
    assert_eq!(read("a\x02b\n").unwrap(), expected);
}

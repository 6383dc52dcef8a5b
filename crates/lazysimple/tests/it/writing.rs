//! The Arrow writer.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{
    ArrayRef, Date32Array, Float64Array, Int32Array, ListArray, MapArray, RecordBatch, StringArray,
    StructArray, TimestampSecondArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use fastrand::Rng;
use lazysimple::{
    Dialect, ErrorKind, LazySimpleReader, LazySimpleWriter, LossKind, Losses, Mode, Options,
};

use crate::layouts::item;
use crate::random::Table;
use crate::reading::{Outcome, read};
use crate::strict::legible;

pub fn write(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: Options,
) -> lazysimple::Result<(Vec<u8>, Losses)> {
    let mut writer = LazySimpleWriter::new(Vec::new(), schema).with_options(options);
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    writer.into_parts()
}

fn write_column(column: ArrayRef, options: Options) -> lazysimple::Result<(Vec<u8>, Losses)> {
    let batch = RecordBatch::try_from_iter([("c", column)]).unwrap();
    write(batch.schema(), &[batch], options)
}

fn strings(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

fn lists(rows: &[&[Option<&str>]]) -> ArrayRef {
    let mut builder = ListBuilder::new(StringBuilder::new());
    rows.iter().for_each(|row| builder.append_value(row.iter().copied()));
    Arc::new(builder.finish())
}

#[test]
fn every_layout_is_written_whole_or_sliced() {
    for (data_type, text, _) in crate::layouts::samples() {
        let schema = Arc::new(Schema::new(vec![Field::new("c", data_type.clone(), true)]));
        let batch = Outcome::of(LazySimpleReader::new(text.repeat(3).as_bytes(), schema.clone()))
            .batches
            .remove(0);
        let pieces = [batch.slice(3, 1), batch.slice(4, 0), batch.slice(4, 2)];
        assert_eq!(
            String::from_utf8(write(schema, &pieces, Options::new()).unwrap().0).unwrap(),
            text,
            "{data_type}"
        );
    }
}

#[test]
fn what_would_not_read_back_is_an_error_at_its_row_and_column() {
    let repeated = MapArray::new_from_strings(
        ["a", "b", "b"].into_iter(),
        &Int32Array::from(vec![1, 2, 3]),
        &[0, 1, 3],
    )
    .unwrap();
    let fold = TimestampSecondArray::from(vec![1_636_263_000, 1_636_266_600]).with_timezone("UTC");
    let cases: [(ArrayRef, Options, &str, &str); 10] = [
        (strings(&["a;b", "a,b"]), legible(), "c", "with_escape"),
        (strings(&["a", "a\rb"]), legible(), "c", "line end"),
        (strings(&["N", "\\N"]), legible(), "c", "read back as NULL"),
        (lists(&[&[Some("a:b")], &[Some("a"), Some("a;b")]]), legible(), "c[]", "separator"),
        (lists(&[&[Some(""), Some("")], &[Some("")]]), legible(), "c", "empty array"),
        (lists(&[&[None, None], &[None]]), legible(), "c", "read back as NULL"),
        (Arc::new(repeated), legible(), "c", "repeated"),
        (
            Arc::new(Int32Array::from(vec![1, -1])),
            legible().with_field_delimiter(b'-'),
            "c",
            "another delimiter",
        ),
        (Arc::new(Date32Array::from(vec![2_932_896, 2_932_897])), legible(), "c", "+10000-01-01"),
        (
            Arc::new(fold),
            legible().with_local_zone("America/New_York").unwrap(),
            "c",
            "same TIMESTAMP",
        ),
    ];
    for (column, options, path, words) in cases {
        let error = write_column(column.clone(), options.clone()).unwrap_err();
        assert_eq!(
            (error.kind(), error.row(), error.column()),
            (ErrorKind::Loss(LossKind::Ambiguous), Some(2), Some(path)),
            "{error}"
        );
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(
            write_column(column, options.with_mode(Mode::Hive))
                .unwrap()
                .1
                .count(LossKind::Ambiguous),
            1
        );
    }
}

#[test]
fn values_hidden_by_a_null_are_not_judged() {
    let (bad, nulls) = (strings(&["a\nb", "c"]), Some(NullBuffer::from(vec![false, true])));
    let list = ListArray::new(
        item(DataType::Utf8),
        OffsetBuffer::from_lengths([1, 1]),
        bad.clone(),
        nulls.clone(),
    );
    let structure = StructArray::new(vec![item(DataType::Utf8)].into(), vec![bad], nulls);
    for column in [Arc::new(list) as ArrayRef, Arc::new(structure)] {
        assert_eq!(write_column(column, Options::new()).unwrap().0, b"\\N\nc\n");
    }
}

#[test]
fn with_an_escape_strings_always_read_back() {
    let values =
        ["\u{feff}mark", "a,b;c\x01\x04", "\r\n", "\\N", "NULL", "null", "\\", "^n", "N", "é"];
    for (escape, marker) in [(b'\\', "\\N"), (b'^', "\\N"), (b'\\', "NULL"), (b'\\', "null")] {
        let options = legible().with_escape(escape).with_null(marker);
        let (text, _) = write_column(strings(&values), options.clone()).unwrap();
        assert_eq!(
            read("c string", text, options).unwrap(),
            serde_json::json!(values.map(|value| [value]))
        );
    }
}

#[test]
fn strict_mode_writes_the_header_and_footer_that_reading_skips() {
    let options = legible().with_header_lines(2).with_footer_lines(1).unwrap();
    assert_eq!(write_column(strings(&["x"]), options.clone()).unwrap().0, b"c\n\nx\n\n");
    assert_eq!(write_column(strings(&[]), options).unwrap().0, b"c\n\n\n");
}

#[test]
fn a_lone_columns_name_after_an_empty_string_is_data() {
    let (text, _) = write_column(strings(&["", "c"]), legible()).unwrap();
    assert_eq!(read("c string", &text, legible()).unwrap(), serde_json::json!([[""], ["c"]]));
}

#[test]
fn a_last_byte_that_starts_the_record_delimiter_is_refused() {
    let options = Options::new().with_encoding("Shift_JIS").unwrap();
    let write = |text| write_column(strings(&[text]), options.clone().with_record_delimiter("@@")?);
    assert_eq!(write("院x").unwrap().0, b"\x89@x@@");
    assert_eq!(write("院").unwrap_err().kind(), ErrorKind::Loss(LossKind::Ambiguous));
}

#[test]
fn floats_have_javas_layout_or_javascripts() {
    let values =
        [0.0, -0.0, 100.0, 0.001, 9.9e-4, 1e7, 123456789.125, 1e21, 1.5e-7, 5e-324, f64::MAX];
    for (dialect, expected) in [
        (
            Dialect::Hive,
            "0.0 -0.0 100.0 0.001 9.9E-4 1.0E7 1.23456789125E8 1.0E21 1.5E-7 4.9E-324 1.7976931348623157E308 ",
        ),
        (
            Dialect::Flat,
            "0 -0 100 0.001 0.00099 10000000 123456789.125 1e+21 1.5e-7 5e-324 1.7976931348623157e+308 ",
        ),
    ] {
        let (text, _) = write_column(
            Arc::new(Float64Array::from(values.to_vec())),
            Options::new().with_dialect(dialect),
        )
        .unwrap();
        assert_eq!(String::from_utf8(text).unwrap().replace('\n', " "), expected);
    }
}

#[test]
fn large_batches_keep_their_order_and_their_first_error() {
    let numbers: Vec<_> = (0..300_000).map(|number| number.to_string()).collect();
    let mut values: Vec<_> = numbers.iter().map(String::as_str).collect();
    assert!(
        write_column(strings(&values), Options::new()).unwrap().0
            == (numbers.join("\n") + "\n").as_bytes()
    );
    (values[200_000], values[290_000]) = ("\n", "\n");
    assert_eq!(write_column(strings(&values), Options::new()).unwrap_err().row(), Some(200_001));
}

#[test]
fn whatever_strict_mode_accepts_reads_back_equal() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::new(rng);
        let given =
            read(&table.row_type(), table.text(rng, 6, 40), table.options().with_mode(Mode::Hive));
        let mut options = table
            .relaid(rng)
            .options()
            .with_dialect(rng.choice([Dialect::Hive, Dialect::Flat]).unwrap())
            .with_base64(rng.bool());
        let awkward =
            |rng: &mut Rng| *rng.choice(b"\x01\x02\x03\x04\\^nr01-.:;= Ee\n\xc3\xa9").unwrap();
        options = match rng.u8(..12) {
            0 => options.with_field_delimiter(awkward(rng)),
            1 => {
                options.with_collection_delimiter(awkward(rng)).with_map_key_delimiter(awkward(rng))
            }
            2 => options.with_escape(awkward(rng)),
            3 => options.with_null([awkward(rng), awkward(rng)]),
            4 => options
                .with_record_delimiter(rng.choice(["|", "aa", "\r\n", "7"]).unwrap())
                .unwrap()
                .with_header_lines(rng.u64(..2)),
            5 => options.with_local_zone("Europe/Paris").unwrap().with_footer_lines(1).unwrap(),
            6 => options.with_multi_delimiter(rng.choice(["||", "aa", "é", "1"]).unwrap()).unwrap(),
            7 => options
                .with_encoding(rng.choice(["latin1", "Shift_JIS", "GB18030"]).unwrap())
                .unwrap(),
            _ => options,
        };
        for batch in &given.batches {
            for (first, count) in
                (0..batch.num_rows()).map(|row| (row, 1)).chain([(0, batch.num_rows())])
            {
                let rows = batch.slice(first, count);
                let Ok((text, _)) =
                    write(rows.schema(), std::slice::from_ref(&rows), options.clone())
                else {
                    refused += 1;
                    continue;
                };
                accepted += 1;
                let back = read(&table.row_type(), &text, options.clone());
                assert_eq!(
                    (back.error.map(|error| error.to_string()), back.rows),
                    (None, crate::canonical::rows(&rows)),
                    "seed {seed}: {} {options:?}",
                    text.escape_ascii()
                );
            }
        }
    }
    assert!(accepted > refused && refused > 1000, "{accepted} accepted, {refused} refused");
}

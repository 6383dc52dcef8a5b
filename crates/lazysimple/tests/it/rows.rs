//! The row API.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::sync::mpsc::sync_channel;

use fastrand::Rng;
use lazysimple::{
    Cancellation, Decoder, Dialect, Encoder, ErrorKind, LossKind, Mode, decode_all, encode_all,
    from_slice, from_str, to_string, to_vec,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::random::Table;
use crate::reading::read;
use crate::strict::legible;

#[derive(Serialize, Deserialize, PartialEq, Debug)]
struct Foo {
    b: bool,
    i: i64,
    s: String,
    ss: Vec<i64>,
    m: BTreeMap<i64, i64>,
}

#[test]
fn the_go_packages_example() {
    let foo = Foo { b: true, i: 1, s: "two".into(), ss: vec![3, 4, 5], m: [(6, 7), (8, 9)].into() };
    let text = "true\x011\x01two\x013\x024\x025\x016\x037\x028\x039";
    assert_eq!(to_string(&foo).unwrap(), text);
    assert_eq!(from_str::<Foo>(text).unwrap(), foo);
    assert_eq!(from_str::<Foo>(&format!("{text}\r\n")).unwrap(), foo);
    assert!(from_str::<Foo>(&format!("{text}\n{text}")).is_err());
}

#[test]
fn every_shape_of_rust_value() {
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    enum Shape {
        Point,
        Circle(f32),
        Line(u8, u8),
        Named { name: char },
    }
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Id(u128);
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Row {
        id: Id,
        #[serde(skip_serializing_if = "Option::is_none")]
        skipped: Option<String>,
        shapes: Vec<Shape>,
        set: BTreeSet<i8>,
        bytes: ByteBuf,
        address: std::net::Ipv4Addr,
    }
    let shapes =
        vec![Shape::Point, Shape::Circle(0.1), Shape::Line(1, 2), Shape::Named { name: 'é' }];
    let row = Row {
        id: Id(1 << 70),
        skipped: None,
        shapes,
        set: [-1, 2].into(),
        bytes: ByteBuf::from("hi"),
        address: [10, 0, 0, 1].into(),
    };
    let text = "1180591620717411303424,\\N,0:\\N;1:0.1;2:1\x042;3:é,-1;2,aGk=,10.0.0.1";
    assert_eq!(legible().to_vec(&row).unwrap().0, text.as_bytes());
    assert_eq!(legible().from_slice::<Row>(text.as_bytes()).unwrap().0, row);
    assert_eq!(
        (to_string(&[1, 2][..]).unwrap(), from_str::<Vec<u8>>("1\x022").unwrap()),
        ("1\x022".to_owned(), vec![1, 2])
    );
}

#[test]
fn strings_and_raw_bytes_are_borrowed() {
    #[derive(Deserialize)]
    struct Row<'a> {
        text: &'a str,
        bytes: &'a [u8],
        #[serde(borrow)]
        either: Cow<'a, str>,
    }
    let record = b"abc,\xff\x00,x\\,y";
    let options = legible().with_escape(b'\\');
    let (row, _) = options.clone().with_base64(false).from_slice::<Row>(record).unwrap();
    assert_eq!(
        (row.text.as_ptr(), row.bytes.as_ptr(), &*row.either),
        (record.as_ptr(), record[4..].as_ptr(), "x,y")
    );
    assert!(
        options
            .from_slice::<Row>(b"a,aGk=,b")
            .err()
            .unwrap()
            .to_string()
            .contains("with_base64(false)")
    );
}

#[test]
fn what_the_format_cannot_carry_is_named() {
    #[derive(Serialize, Deserialize, Debug)]
    struct Flattened {
        #[serde(flatten)]
        rest: HashMap<String, i32>,
    }
    #[derive(Deserialize, Debug)]
    #[serde(untagged)]
    enum Untagged {
        _Nothing(()),
    }
    #[derive(Serialize, Deserialize, Debug)]
    struct Deep(Vec<Deep>);
    let deep = (0..8).fold(Deep(vec![]), |inner, _| Deep(vec![inner, Deep(vec![])]));
    for (error, words) in [
        (to_vec(&BTreeMap::from([((1, 2), 3)])).unwrap_err(), "map key"),
        (from_str::<BTreeMap<Vec<i32>, i32>>("1\x032").unwrap_err(), "map key"),
        (to_vec(&Flattened { rest: HashMap::new() }).unwrap_err(), "flatten"),
        (from_str::<Untagged>("1").unwrap_err(), "untagged"),
        (to_vec(&deep).unwrap_err(), "nesting levels"),
        (from_str::<Deep>("x").unwrap_err(), "nesting levels"),
        (to_vec(&(Some(None::<i32>), 1)).unwrap_err(), "read back as NULL"),
        (from_str::<(i32, i32)>("1\x01\\N").unwrap_err(), "not nullable"),
    ] {
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn errors_have_the_line_and_the_path() {
    let mut decoder =
        Decoder::new(&b"true,1,a,,\n\ntrue,2,b,3;x,\ntrue,3\ntrue,4,d,,1:2;1:3\ntrue,5,e,,\n"[..])
            .with_options(legible())
            .rows::<Foo>();
    let outcomes: Vec<_> = decoder
        .by_ref()
        .map(|row| {
            row.map(|foo| foo.i).map_err(|error| {
                (
                    error.kind(),
                    error.line().unwrap(),
                    error.offset().unwrap(),
                    error.column().map(String::from),
                )
            })
        })
        .collect();
    let loss = |kind, line, offset, column: Option<&str>| {
        Err((ErrorKind::Loss(kind), line, offset, column.map(String::from)))
    };
    assert_eq!(
        outcomes,
        [
            Ok(1),
            loss(LossKind::Invalid, 3, 23, Some("ss[]")),
            loss(LossKind::Ragged, 4, 26, None),
            loss(LossKind::MapKey, 5, 47, Some("m")),
            Ok(5)
        ]
    );
    assert_eq!(decoder.losses().blank_lines(), 1);
    assert_eq!(
        Decoder::new(&b"b\x01i\x01s\x01ss\x01m\n"[..]).decode::<Foo>().unwrap_err().kind(),
        ErrorKind::Header
    );
}

#[test]
fn streams_take_a_line_delimiter_and_end_cleanly() {
    let mut encoder = Encoder::new(Vec::new()).with_line_delimiter(b'|');
    [(1, "a\nb"), (2, "")].iter().for_each(|row| encoder.encode(row).unwrap());
    let text = encoder.finish().unwrap();
    assert_eq!(text, b"1\x01a\nb|2\x01|");
    let mut decoder = Decoder::new(&text[..]).with_line_delimiter(b'|');
    assert_eq!(decoder.decode().unwrap(), Some((1, "a\nb")));
    assert_eq!(decoder.decode().unwrap(), Some((2, "")));
    assert_eq!(decoder.decode::<(i32, &str)>().unwrap(), None);
}

#[test]
fn a_record_is_given_as_soon_as_it_arrives() {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(b"1\n2").unwrap();
    assert_eq!(Decoder::new(reader).decode().unwrap(), Some(1));
}

/// Runs decode, `stage` and encode on a thread each, and gives the three results.
fn pipeline(
    input: impl Read + Send,
    output: impl Write + Send,
    stage: fn(i32) -> Result<i32, &'static str>,
) -> [Result<(), String>; 3] {
    let (cancellation, (decoded, inputs), (outputs, encoded)) =
        (&Cancellation::new(), sync_channel(2), sync_channel(2));
    std::thread::scope(|scope| {
        let stages = [
            scope.spawn(move || decode_all(&mut Decoder::new(input), decoded, cancellation)),
            scope.spawn(move || {
                for number in &inputs {
                    if outputs
                        .send(stage(number).map_err(|error| cancellation.fail(error))?)
                        .is_err()
                    {
                        break;
                    }
                }
                cancellation.check()
            }),
            scope.spawn(move || encode_all(&mut Encoder::new(output), encoded, cancellation)),
        ];
        stages.map(|stage| stage.join().unwrap().map_err(|error| error.to_string()))
    })
}

#[test]
fn the_first_error_of_any_stage_stops_the_others() {
    struct Endless;
    impl Read for Endless {
        fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
            buffer.write(&b"7\n".repeat(100))
        }
    }
    let mut output = Vec::new();
    assert_eq!(
        pipeline(&b"1\n2\n"[..], &mut output, |number| Ok(2 * number)),
        [Ok(()), Ok(()), Ok(())]
    );
    assert_eq!(output, b"2\n4\n");
    for (results, words) in [
        (pipeline(b"1\nx\n".chain(Endless), io::sink(), Ok), "line 2"),
        (pipeline(Endless, io::sink(), |_| Err("the middle")), "the middle"),
        (pipeline(Endless, &mut [0u8; 10][..], Ok), "whole buffer"),
    ] {
        assert!(
            results.iter().all(|result| result.as_ref().is_err_and(|error| error.contains(words))),
            "{results:?}"
        );
    }
}

#[derive(Serialize, Deserialize, PartialEq, Debug)]
enum Either {
    Number(Option<i16>),
    Words(Option<Vec<Option<String>>>),
}

/// Every kind of value that both paths have, all of them nullable.
type Mixed = (
    Option<i64>,
    Option<String>,
    Option<f64>,
    Option<Vec<Option<bool>>>,
    Option<Entries<i32, String>>,
    (Option<f32>, Option<ByteBuf>),
    Option<Either>,
    Option<Entries<String, Vec<(Option<i8>,)>>>,
);
const MIXED: &str = "a bigint, b string, c double, d array<boolean>, e map<int,string>, f struct<x:float,y:binary>, \
    g uniontype<smallint,array<string>>, h map<string,array<struct<z:tinyint>>>";

/// A map that keeps its order.
#[derive(PartialEq, Debug)]
struct Entries<K, V>(Vec<(K, Option<V>)>);

impl<K: Serialize, V: Serialize> Serialize for Entries<K, V> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> serde::de::Visitor<'de> for Entries<K, V> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
    }
}

#[test]
fn serde_and_arrow_read_and_write_alike() {
    let (mut compared, mut accepted) = (0, 0);
    for seed in 0..6000 {
        let rng = &mut Rng::with_seed(seed);
        let table =
            Table { columns: lazysimple_schema::parse_columns(MIXED).unwrap(), ..Table::new(rng) };
        let (text, mode) =
            (table.text(rng, 1, 60), rng.choice([Mode::Hive, Mode::Strict]).unwrap());
        let options = table
            .options()
            .with_mode(mode)
            .with_allowed(LossKind::ALL.into_iter().filter(|_| rng.u8(..8) > 0));
        let arrow = read(MIXED, &text, options.clone());
        let rows = match Decoder::new(&text[..])
            .with_options(options)
            .rows()
            .collect::<Result<Vec<Mixed>, _>>()
        {
            Ok(rows) => rows,
            // The Rust type cannot hold a NULL struct.
            Err(error)
                if error.kind() == ErrorKind::Null
                    && matches!(error.column(), Some("5" | "7.value[]")) =>
            {
                continue;
            }
            Err(error) => {
                assert!(arrow.error.is_some(), "seed {seed}: {error} in {}", text.escape_ascii());
                continue;
            }
        };
        assert!(arrow.error.is_none(), "seed {seed}: {:?}", arrow.error);
        for dialect in [Dialect::Hive, Dialect::Flat].into_iter().filter(|_| !rows.is_empty()) {
            let mode = rng.choice([Mode::Hive, Mode::Strict, Mode::Strict]).unwrap();
            let options = table.relaid(rng).options().with_dialect(dialect).with_mode(mode);
            let by_arrow =
                crate::writing::write(arrow.batches[0].schema(), &arrow.batches, options.clone())
                    .map(|(text, _)| text);
            if by_arrow.as_ref().is_err_and(|error| error.message().contains("NULL struct")) {
                continue;
            }
            let mut encoder = Encoder::new(Vec::new()).with_options(options.clone());
            let by_serde =
                rows.iter().try_for_each(|row| encoder.encode(row)).and_then(|()| encoder.finish());
            let shown = |text: &lazysimple::Result<Vec<u8>>| {
                text.as_ref().ok().map(|text| text.escape_ascii().to_string())
            };
            assert_eq!(
                shown(&by_serde),
                shown(&by_arrow),
                "seed {seed}: {by_serde:?} {by_arrow:?}"
            );
            compared += 1;
            if let (Ok(text), Mode::Strict) = (by_serde, mode) {
                let back: Result<Vec<Mixed>, _> =
                    Decoder::new(&text[..]).with_options(options).rows().collect();
                // As text, so that NaN equals itself.
                assert_eq!(
                    format!("{back:?}"),
                    format!("Ok({rows:?})"),
                    "seed {seed}: {}",
                    text.escape_ascii()
                );
                accepted += 1;
            }
        }
    }
    assert!(compared > 3000 && accepted > 1500, "{compared} compared, {accepted} accepted");
    assert!(from_slice::<Mixed>(b"\xff").is_err());
}

#[test]
fn unusable_options_fail_with_no_rows_too() {
    let options = lazysimple::Options::new()
        .with_multi_delimiter("||")
        .unwrap()
        .with_last_column_takes_rest(true);
    assert!(lazysimple::Encoder::new(Vec::new()).with_options(options).finish().is_err());
}

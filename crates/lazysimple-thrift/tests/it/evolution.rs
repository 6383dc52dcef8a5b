//! Old files under new schemas, and the verdicts of `diff`.

use arrow_array::{Array, StructArray};
use fastrand::Rng;
use lazysimple_schema::TableDefinition;
use lazysimple_table::{Format, TableBuilder};
use lazysimple_thrift::{Change, Protocol, ThriftSchema, diff, diff_definitions};

use crate::model::{Kind, Record, found, name};

fn schema(kind: &Kind) -> ThriftSchema {
    let mut idl = String::new();
    let name = kind.declare(&mut idl);
    ThriftSchema::parse(&idl, &name).unwrap()
}

fn change_safely(root: &mut Kind, rng: &mut Rng) {
    let record = root.some_record(rng).unwrap();
    let (index, is_union) = (rng.usize(..record.fields.len()), record.is_union);
    let field = &mut record.fields[index];
    match (rng.u8(..6), &mut field.kind) {
        (0, _) => field.name = name(rng),
        (1, _) if field.id != 1 && !is_union => _ = record.fields.remove(index),
        (2, _) if field.id != 1 => field.is_required = false,
        (3, Kind::Number(kind @ ("i8" | "i16"))) => *kind = "i32",
        (3, Kind::Number(kind @ "i32")) => *kind = rng.choice(["i64", "double"]).unwrap(),
        (4, _) => rng.shuffle(&mut record.fields),
        _ => record.add(rng, 0, false),
    }
}

fn history(rng: &mut Rng) -> Vec<Kind> {
    let mut versions = vec![Kind::Struct(Record::random(rng, false, 3))];
    for _ in 0..rng.u8(1..6) {
        let mut next = versions[versions.len() - 1].clone();
        (0..rng.u8(1..5)).for_each(|_| change_safely(&mut next, rng));
        versions.push(next);
    }
    versions
}

fn breaking(changes: Vec<Change>) -> Vec<String> {
    changes.iter().filter(|change| change.is_breaking).map(Change::to_string).collect()
}

#[test]
fn old_text_and_old_records_read_right_after_any_safe_changes() {
    for seed in 0..300 {
        let (rng, folder) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let versions = history(rng);
        let (schemas, newest) =
            (versions.iter().map(schema).collect::<Vec<_>>(), &versions[versions.len() - 1]);
        assert_eq!(breaking(diff(&schemas)), [""; 0], "seed {seed}");

        let mut expected = Vec::new();
        for (number, kind) in versions.iter().enumerate() {
            let values: Vec<_> = (0..20).map(|_| kind.value(rng)).collect();
            expected.extend(values.iter().map(|value| newest.expected(Some(value))));
            let text =
                values.iter().flat_map(|value| (kind.text(value, 0) + "\n").into_bytes()).collect();
            let records: Vec<_> = values.iter().flat_map(|value| kind.bytes(value)).collect();
            for (format, bytes) in [("Text", text), ("Records", records)] {
                let partition = folder.path().join(format!("{format}/version={number}"));
                std::fs::create_dir_all(&partition).unwrap();
                std::fs::write(partition.join("000000_0"), bytes).unwrap();
            }
        }
        for format in [Format::Text, Format::Records] {
            let written = |(number, schema): (usize, &ThriftSchema)| {
                (vec![format!("version={number}").parse().unwrap()], schema.clone())
            };
            let builder = TableBuilder::new(folder.path().join(format!("{format:?}")).into())
                .with_format(format);
            let builder = schema(newest).describe(
                builder,
                Protocol::Binary,
                schemas.iter().enumerate().map(written).collect(),
            );
            let mut rows = Vec::new();
            for batch in builder.unwrap().open().unwrap().read(None, None).unwrap() {
                let mut batch =
                    batch.unwrap_or_else(|error| panic!("seed {seed}, {format:?}: {error}"));
                batch.remove_column(batch.num_columns() - 1);
                let batch = StructArray::from(batch);
                rows.extend((0..batch.len()).map(|row| found(&batch, row)));
            }
            assert_eq!(rows, expected, "seed {seed}, {format:?}");
        }
    }
}

#[test]
fn each_forbidden_change_is_caught() {
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let mut versions = history(rng);
        let (last, place) = (versions[versions.len() - 1].clone(), rng.clone());
        let mut changed = |change: &dyn Fn(&mut Record)| {
            let mut next = last.clone();
            change(next.some_record(&mut place.clone()).unwrap());
            versions.push(next);
        };
        let is_union = last.clone().some_record(&mut place.clone()).unwrap().is_union;
        let retype = |record: &mut Record| {
            record
                .fields
                .iter_mut()
                .filter(|field| field.id == 1)
                .for_each(|field| field.kind = Kind::Text)
        };
        let remove = |record: &mut Record| record.fields.retain(|field| field.id != 1);
        let cause = match seed % 3 {
            0 => (changed(&retype), "its type changed").1,
            _ if is_union => (changed(&remove), "removed from a union").1,
            1 => {
                (changed(&|record| record.add(&mut place.clone(), 0, true)), "a new required field")
                    .1
            }
            _ => {
                (0..3).for_each(|_| changed(&remove));
                changed(&retype);
                "reuses the id 1"
            }
        };
        let caught = breaking(diff(&versions.iter().map(schema).collect::<Vec<_>>()));
        assert!(
            caught.len() == 1 && caught[0].contains(cause),
            "seed {seed}: {caught:?} is not {cause}"
        );
    }
}

#[test]
fn only_appending_is_safe_in_ddl() {
    let verdict = |new: &str| {
        let old = "a int, s struct<x:int,y:int>, b string";
        let history =
            [old, new].map(|columns| TableDefinition::parse_or_columns(columns, None).unwrap());
        breaking(diff_definitions(&history).unwrap()).len()
    };
    assert_eq!(verdict("A int, s struct<x:int,y:int,z:int>, b string, c date"), 0);
    assert_eq!(verdict("a int, s struct<x:int,y:int>"), 1);
    assert_eq!(verdict("a int, s struct<y:int,x:int>, b string"), 2);
    assert_eq!(verdict("a date, s struct<x:int,y:int>, b string"), 1);
    assert_eq!(verdict("a int, s struct<x:int,y:int>, c date, b string"), 1);
}

#[test]
fn giving_a_field_a_new_id_is_breaking() {
    let history = ["struct S {1: i32 a}", "struct S {2: i32 a}"]
        .map(|idl| ThriftSchema::parse(idl, "S").unwrap());
    assert_eq!(
        breaking(diff(&history)),
        ["a: moved from the id 1 to 2, so old files would lack it"]
    );
}

//! Partitions that have a location or a storage of their own.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use lazysimple_schema::TableDefinition;
use lazysimple_table::{
    Conversion, DeclaredPartition, Format, PartitionLocation, Split, Table, TableBuilder,
};

fn put(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn rows(table: &Table, splits: Vec<Split>) -> Vec<[i32; 3]> {
    let mut rows = Vec::new();
    for batch in table.read_splits(splits, None, None, None).unwrap() {
        let batch = batch.unwrap();
        let value =
            |column: usize, row| batch.column(column).as_primitive::<Int32Type>().value(row);
        rows.extend((0..batch.num_rows()).map(|row| [0, 1, 2].map(|column| value(column, row))));
    }
    rows
}

#[test]
fn each_partition_is_read_from_its_own_place_in_its_own_way() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    put(&at("t/day=1/0"), "1\x0110\n");
    put(&at("t/day=2/0"), "2,20\n");
    put(&at("t/day=3/0"), "left behind\n");
    put(&at("moved/0"), "3\x0130\n");
    put(&at("t/2024/04/0"), "4\x0140\n");
    put(&at("text"), "5\x0150\n");
    let columns = lazysimple::schema("a int, b int").unwrap();
    let text = TableBuilder::new(at("text").into()).with_schema(columns).open().unwrap();
    Conversion::new(text, Format::Parquet).to_directory(&at("t/day=5").into()).unwrap();

    let day = |day: &str| DeclaredPartition { values: vec![day.into()], ..Default::default() };
    let moved = PartitionLocation::Elsewhere(at("moved").display().to_string());
    let ddl = "CREATE TABLE t (a int, b int) PARTITIONED BY (day int)";
    let builder = TableBuilder::new(at("t").into())
        .with_definition(TableDefinition::parse(ddl, None).unwrap())
        .with_partition(DeclaredPartition {
            properties: [("field.delim".into(), ",".into())].into(),
            ..day("2")
        })
        .with_partition(DeclaredPartition { location: Some(moved), ..day("3") })
        .with_partition(DeclaredPartition {
            location: Some(PartitionLocation::Below("2024/04".into())),
            ..day("4")
        })
        .with_partition(DeclaredPartition { format: Some(Format::Parquet), ..day("5") });
    let table = builder.clone().open().unwrap();
    let expected = [1, 2, 3, 4, 5].map(|n| [n, 10 * n, n]);
    let sorted = |mut rows: Vec<[i32; 3]>| {
        rows.sort_unstable();
        rows
    };
    assert_eq!(sorted(rows(&table, table.splits(u64::MAX))), expected);
    assert!(table.notices()[0].contains("day=3 is not read"));

    // Another machine has only the builder and the splits.
    let sent = serde_json::to_string(&table.splits(u64::MAX)).unwrap();
    let elsewhere = builder.open_unlisted().unwrap();
    assert_eq!(sorted(rows(&elsewhere, serde_json::from_str(&sent).unwrap())), expected);

    let conversion = Conversion::new(table, Format::Parquet);
    assert!(conversion.to_directory(&at("moved/out").into()).is_err());
    conversion.to_directory(&at("out").into()).unwrap();
    let output = TableBuilder::new(at("out").into()).open().unwrap();
    assert_eq!(rows(&output, output.splits(u64::MAX)), expected);
}

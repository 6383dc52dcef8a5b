//! Frames from tables that the tests write by hand.

use lazysimple_polars::LazySimpleScan;
use lazysimple_schema::TableDefinition;
use lazysimple_table::{TableBuilder, TableWriter};
use polars::prelude::*;
use tempfile::TempDir;

fn table(definition: &str, files: &[(&str, &str)]) -> (LazySimpleScan, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let definition = TableDefinition::parse_or_columns(definition, None).unwrap();
    let builder = TableBuilder::new(folder.path().to_owned().into()).with_definition(definition);
    (LazySimpleScan::new(builder).unwrap(), folder)
}

#[test]
fn pushed_down_queries_equal_those_on_the_whole_frame() -> PolarsResult<()> {
    let files = [
        ("n=10/a", "5\x01e\n1\x01\\N\n"),
        ("n=9/a", "4\x01d\n2\x01b\n"),
        ("n=__HIVE_DEFAULT_PARTITION__/a", "3\x01c\n6\x01a\n"),
    ];
    let (scan, _folder) =
        table("CREATE TABLE t (id bigint, s string) PARTITIONED BY (n int)", &files);
    let whole = df!(
        "id" => [5i64, 1, 4, 2, 3, 6],
        "s" => [Some("e"), None, Some("d"), Some("b"), Some("c"), Some("a")],
        "n" => [Some(10), Some(10), Some(9), Some(9), None, None],
    )?;
    let queries: [fn(LazyFrame) -> LazyFrame; 17] = [
        |t| t,
        |t| t.select([len()]),
        |t| t.select([lit(1)]),
        |t| t.select([col("n"), col("id")]),
        |t| t.filter(col("n").eq(lit(9))).select([col("s")]),
        |t| t.filter(col("n").is_null().and(col("id").gt(lit(3)))),
        |t| t.filter(col("n").neq(lit(9))).select([len()]),
        |t| t.filter(col("n").eq(lit(9)).or(col("s").is_null())),
        |t| t.filter(col("n").eq(lit(11))),
        |t| t.filter(col("id").gt(col("id").mean())),
        |t| t.filter(col("n").eq(lit(9))).limit(1),
        |t| t.limit(3).filter(col("n").eq(lit(9))),
        |t| t.slice(1, 3),
        |t| t.tail(2),
        |t| t.with_row_index("row", None).filter(col("n").eq(lit(9))),
        |t| t.sort(["id"], Default::default()).limit(2),
        |t| {
            t.clone()
                .filter(col("id").lt(lit(3)))
                .inner_join(t, col("id"), col("id"))
                .sort(["id"], Default::default())
        },
    ];
    for (index, query) in queries.into_iter().enumerate() {
        let (found, expected) =
            (query(scan.lazy()?).collect()?, query(whole.clone().lazy()).collect()?);
        assert!(found.equals_missing(&expected), "query {index}: {found} is not {expected}");
    }
    Ok(())
}

#[test]
fn a_data_error_has_its_place_and_only_what_is_needed_is_parsed() -> PolarsResult<()> {
    let files = [("n=1/a", "1\x012\n"), ("n=2/a", "3\x014\n5\x01six\n")];
    let (scan, _folder) = table("CREATE TABLE t (a int, b int) PARTITIONED BY (n int)", &files);
    let failure = scan.lazy()?.collect().unwrap_err().to_string();
    assert!(failure.contains("n=2/a, line 2, byte 6, column b"), "{failure}");
    assert_eq!(scan.lazy()?.select([col("a")]).collect()?.height(), 3);
    assert_eq!(scan.lazy()?.filter(col("n").eq(lit(1))).collect()?.height(), 1);
    assert_eq!(scan.lazy()?.limit(2).collect()?.height(), 2);
    Ok(())
}

#[test]
fn nested_types_decimals_and_dates_survive_both_ways() -> Result<(), Box<dyn std::error::Error>> {
    let columns = "d decimal(9,2), day date, at timestamp, m map<string,array<int>>, s struct<a:binary,b:boolean>";
    let text = "-1.50\x012024-02-29\x019999-12-31 23:59:59.5\x01k\x031\x042\x02l\x03\\N\x01YQ==\x02true\n\\N\x01\\N\x01\\N\x01\\N\x01\\N\n";
    let (scan, folder) = table(columns, &[("a", text), ("b", text)]);
    let frame = scan.read()?;
    assert_eq!(frame["d"].get(0)?, AnyValue::Decimal(-150, 9, 2));
    assert_eq!(frame["day"].get(0)?, AnyValue::Date(19782));

    let out = folder.path().join("_out");
    TableWriter::default().to_file(lazysimple_polars::batches(&frame)?, &out.clone().into())?;
    assert_eq!(std::fs::read_to_string(&out)?, text.repeat(2));
    std::fs::remove_file(&out)?;
    TableWriter::default()
        .to_file(lazysimple_polars::batches(&frame.slice(1, 2))?, &out.clone().into())?;
    assert_eq!(
        std::fs::read_to_string(&out)?,
        text.split_inclusive('\n').rev().collect::<String>()
    );
    Ok(())
}

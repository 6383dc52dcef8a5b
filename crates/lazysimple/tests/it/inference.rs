//! Proposed schemas.

use fastrand::Rng;
use lazysimple::Options;
use lazysimple::driver::{Splitter, infer};
use lazysimple_schema::HiveType;

fn propose(text: &[u8], options: Options) -> lazysimple::Result<(String, Options)> {
    infer(
        |options| Splitter::new(text, options),
        options,
        lazysimple::driver::Inference {
            finds_delimiter: true,
            finds_header: true,
            rows: usize::MAX,
        },
    )
    .map(|(columns, options)| (HiveType::Struct(columns).to_string(), options))
}

#[test]
fn types_are_the_narrowest_that_keep_the_text() {
    for (text, expected) in [
        ("1\n\\N\n-2", "int"),
        ("1\n3000000000", "bigint"),
        ("1\n007", "string"),
        ("+1", "string"),
        ("1e5", "string"),
        ("1.50\n-22.25", "decimal(4,2)"),
        ("1.5\n0.25\n1.0E7\nNaN", "double"),
        ("0.12345678901234567890123\n1", "decimal(24,23)"),
        ("true\nnull", "boolean"),
        ("2024-02-29", "date"),
        ("2023-02-29", "string"),
        ("2024-02-29 01:02:03.5", "timestamp"),
        ("2024-02-29 01:02:03.123456789", "string"),
        ("1\x022\n3", "array<int>"),
        ("a\x031\x02b\x032\nc\x033", "map<string,int>"),
        ("a\x031\x02a\x032", "array<struct<f0:string,f1:int>>"),
        ("1\x02x\n2\x02y", "struct<f0:int,f1:string>"),
    ] {
        assert_eq!(
            propose(text.as_bytes(), Options::new()).unwrap().0,
            format!("struct<_c0:{expected}>"),
            "{text:?}"
        );
    }
}

#[test]
fn delimiter_and_header_are_found_and_late_rows_count() {
    let text = format!("\nid\tcode\tnote\n{}2\t007\tc\n", "1\t7\ta, b\n".repeat(200_000));
    let (columns, options) = propose(text.as_bytes(), Options::new()).unwrap();
    assert_eq!(columns, "struct<id:int,code:string,note:string>");
    assert_eq!(options, Options::new().with_field_delimiter(b'\t').with_header_lines(2));
    assert_eq!(propose(b"1,2\n3,4\n5\n", Options::new()).unwrap_err().line(), Some(3));
}

#[test]
fn a_proposed_schema_reads_without_loss() {
    let mut proposed = 0;
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let table = crate::random::Table::new(rng);
        let text = table.text(rng, 8, 100);
        if let Ok((columns, options)) =
            propose(&text, table.options().with_last_column_takes_rest(false))
        {
            let error = crate::reading::read(&columns, &text, options).error;
            assert!(error.is_none(), "seed {seed}: {columns}: {error:?}");
            proposed += 1;
        }
    }
    assert!(proposed > 800, "{proposed}");
}

#[test]
fn what_threads_see_in_different_chunks_adds_up() {
    let filler = "1\x011\x02x\x01k\x031\x011\n".repeat(150_000);
    let whole = "9".repeat(30);
    let text = format!(
        "{filler}1234.5\x011\x02x\x02y\x01k\x03x\x01{whole}\n{filler}0.123456789012345678\x011\x02x\x01k\x031\x010.1234567891\n"
    );
    let expected = "struct<_c0:decimal(22,18),_c1:string,_c2:map<string,string>,_c3:string>";
    assert_eq!(propose(text.as_bytes(), Options::new()).unwrap().0, expected);
}

#[test]
fn too_many_columns_are_refused() {
    let error = propose(&[1; 100_000], Options::new()).unwrap_err();
    assert_eq!(error.kind(), lazysimple::ErrorKind::Limit);
}

//! `hive` mode against what Hive 4.1 did.

use serde_json::{Value, json};

use crate::cases::{self, Case};

/// The rows of a case in which Hive's answer is a bug that `hive` mode does not copy, or `null`
/// where reading must fail.
fn corrected_rows(case: &Case) -> Value {
    let hive = case.0["rows"].clone();
    match (case.text("differs"), case.text("id").rsplit('/').next().unwrap()) {
        ("stale-boolean", "001") => {
            json!([[null], [true], [null], [null], [false], [null], [null], [null]])
        }
        ("stale-boolean", _) => json!([[[true, false]], [[null, null]]]),
        ("malformed-union", "011") => json!([["abc", null]]),
        ("malformed-union", "012") => json!([[[1, "abc"]], [null], [[0, 5]]]),
        ("malformed-union", _) => json!([[null]]),
        ("leap-day", _) => {
            serde_json::from_str(&hive.to_string().replace("-02-28T", "-02-29T")).unwrap()
        }
        ("pattern-order", "020") => json!([["2020-01-02T03:04:05.000000000"]]),
        ("pattern-order", _) => json!([["2020-01-02T00:00:00.000000000"]]),
        ("value-throws", "057") => json!([["2020-01-02T03:04:05.000000000Z"]]),
        ("value-throws", _) | ("timestamp-range", "056") => json!([[null]]),
        ("timestamp-range", _) => json!([[format!("{}000", &hive[0][0].as_str().unwrap()[..26])]]),
        ("equal-keys", _) => json!([[[["\u{fffd}", "a"]]]]),
        ("ignored-property", "052") => {
            json!([["2020-01-01T18:04:05.000000000Z", ["2020-01-01T18:04:05.000000000Z"]]])
        }
        ("ignored-property", "041") => json!([["2020-01-02T00:00:00.000000000", 1]]),
        ("ignored-property", "042") => json!([[true, 1]]),
        ("empty-file", _) => json!([]),
        // These have more after a block of size 0, and reading goes on. The rest must fail.
        ("damaged-codec", "007" | "009") => json!([[1, "a"], [2, "b"]]),
        ("damaged-codec", _) | ("ignored-property", "040") => Value::Null,
        ("raw-binary", _) => {
            let input = case.bytes("input_b64");
            json!([[input
                .trim_ascii_end()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()]])
        }
        ("old-delimiter-spelling", _) => json!([[["a,b", "c\u{2}d"]]]),
        (other, _) => panic!("{}: no rule for {other}", case.text("id")),
    }
}

#[test]
fn hive_mode_reads_what_hive_reads() {
    let (mut count, mut failures) = (0, Vec::new());
    for case in cases::all() {
        count += 1;
        if case.text("differs") == "refused-type" {
            assert!(case.schema().unwrap_err().message().contains("not supported"));
            continue;
        }
        let expected = match case.text("differs_in") {
            "rows" => Some(corrected_rows(&case))
                .filter(Value::is_array)
                .map(|rows| case.normalise(&rows)),
            _ => (!case.has("error")).then(|| case.normalise(&case.0["rows"])),
        };
        let outcome = case.read_as_hive();
        if outcome.error.is_none().then_some(&outcome.rows) != expected.as_ref() {
            failures.push(format!(
                "{}: {} gave {:?} {:?}, not {expected:?}",
                case.text("id"),
                case.text("input_text"),
                outcome.rows,
                outcome.error
            ));
        }
    }
    assert!(failures.is_empty(), "{} of {count} failed:\n{}", failures.len(), failures.join("\n"));
    assert!(count >= 1137, "only {count} cases ran");
}

#[test]
fn hive_mode_writes_what_hive_writes() {
    let mut count = 0;
    for case in cases::all().filter(|case| !case.has("error") && !case.has("differs")) {
        let options = case.options().unwrap().with_mode(lazysimple::Mode::Hive);
        let written =
            crate::writing::write(case.schema().unwrap(), &case.read_as_hive().batches, options);
        let expected = (!case.has("rewrite_error"))
            .then(|| case.bytes("rewritten_b64").escape_ascii().to_string());
        assert_eq!(
            written.ok().map(|(text, _)| text.escape_ascii().to_string()),
            expected,
            "{}",
            case.text("id")
        );
        count += 1;
    }
    assert!(count > 900, "only {count} cases ran");
}

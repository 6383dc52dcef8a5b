//! Random tables against real Hive. `scripts/judge test` builds the judge and runs this.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::prelude::*;
use fastrand::Rng;
use lazysimple::{LossKind, Mode};
use serde_json::{Value, json};

use crate::cases::Case;
use crate::random::Table;
use crate::reading::Outcome;
use crate::writing::write;

struct Hive(Child, BufReader<ChildStdout>);

impl Hive {
    fn start() -> Self {
        let classpath = std::env::var("JUDGE_CLASSPATH").expect("run this through scripts/judge");
        let mut child = Command::new("java")
            .args(["-cp", &classpath, "Judge"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self(child, answers)
    }

    /// What Hive reads from `text`, and writes from what it read.
    fn judge(&mut self, table: &Table, text: &[u8]) -> Case {
        let props: serde_json::Map<_, _> =
            table.properties.iter().map(|(key, value)| (key.to_string(), json!(value))).collect();
        let question = json!({"columns": table.row_type(), "props": props, "input_b64": BASE64_STANDARD.encode(text)});
        self.0.stdin.as_mut().unwrap().write_all(format!("{question}\n").as_bytes()).unwrap();
        let mut answer = String::new();
        self.1.read_line(&mut answer).unwrap();
        assert!(!answer.is_empty(), "Hive gave no answer");
        Case(serde_json::from_str(&answer).unwrap())
    }
}

impl Drop for Hive {
    fn drop(&mut self) {
        self.0.stdin = None;
        self.0.wait().unwrap();
    }
}

/// The listed difference from Hive, if any, that `ours` shows in its losses or `hive` in its rows.
fn listed_difference(ours: &Outcome, hive: &Case, in_bytes: bool) -> Option<&'static str> {
    let lost = |test: &dyn Fn(&str, LossKind, &str) -> bool| {
        ours.losses.iter().any(|(column, kind, count)| {
            count.examples.iter().any(|example| test(column, kind, example.message()))
        })
    };
    let mut strings = Vec::new();
    let mut left = vec![&hive.0["rows"]];
    while let Some(value) = left.pop() {
        strings.extend(value.as_str());
        left.extend(value.as_array().into_iter().flatten());
    }
    let is_timestamp = |text: &str| text.ends_with(".000000000") && text.contains('T');
    let leap_day = hive.0["props"]["timestamp.formats"].is_string()
        && strings.iter().any(|text| text.contains("-02-28T"));
    [
        ("malformed-union", lost(&|_, _, message| message.contains("union's tag"))),
        (
            "equal-keys",
            lost(&|column, kind, _| column.ends_with(".key") && kind == LossKind::Encoding),
        ),
        (
            "timestamp-range",
            lost(&|_, _, message| {
                message.contains("time unit") || message.contains("out of range for TIMESTAMP")
            }),
        ),
        ("leap-day", leap_day),
        ("invalid-utf8", ours.losses.count(LossKind::Encoding) > 0),
        (
            "garbled-year",
            strings.iter().any(|text| {
                is_timestamp(text) && (text.starts_with(['-', '+']) || text.starts_with("0000"))
            }),
        ),
    ]
    .into_iter()
    .enumerate()
    // The first four are differences in the rows, and the rest in the bytes.
    .find_map(|(index, (name, applies))| (applies && (index >= 4) == in_bytes).then_some(name))
}

#[test]
#[ignore = "needs Java: run `scripts/judge test`"]
fn hive_agrees_on_random_tables() {
    let tables: u64 = std::env::var("JUDGE_TABLES").map_or(2000, |count| count.parse().unwrap());
    let (mut hive, mut counts, mut failures) =
        (Hive::start(), std::collections::BTreeMap::<_, u64>::new(), Vec::new());
    for seed in 0..tables {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::new(rng);
        let (rows, dirty) = (rng.usize(1..6), rng.choice([0, 10, 60]).unwrap());
        let mut record = |check: &'static str,
                          difference: Option<String>,
                          excuse: Option<&'static str>| {
            *counts
                .entry((check, difference.as_ref().map_or("equal", |_| excuse.unwrap_or("FAILED"))))
                .or_default() += 1;
            failures.extend(
                difference
                    .filter(|_| excuse.is_none())
                    .map(|difference| format!("seed {seed}, {check}: {difference}")),
            );
        };
        let rows_differ = |ours: &[Value], case: &Case| {
            let theirs = case.normalise(&case.0["rows"]);
            (case.has("error") || ours != theirs).then(|| {
                let (ours, theirs) = (json!(ours), json!(theirs));
                format!(
                    "{} {} {}\n ours {ours}\n Hive {theirs} {}",
                    case.text("columns"),
                    case.0["props"],
                    case.bytes("input_b64").escape_ascii(),
                    case.text("error")
                )
            })
        };

        let case = hive.judge(&table, &table.text(rng, rows, dirty));
        let given = case.read_as_hive();
        let difference = rows_differ(&given.rows, &case);
        let agrees = difference.is_none();
        record("we read dirty text", difference, listed_difference(&given, &case, false));
        if !agrees || case.has("rewrite_error") {
            continue;
        }

        let (ours, theirs) = (
            write(case.schema().unwrap(), &given.batches, table.options().with_mode(Mode::Hive))
                .unwrap()
                .0,
            case.bytes("rewritten_b64"),
        );
        let difference = (ours != theirs).then(|| {
            format!(
                "{} {}\n ours {}\n Hive {}",
                table.row_type(),
                case.0["props"],
                ours.escape_ascii(),
                theirs.escape_ascii()
            )
        });
        record("we write Hive's bytes", difference, listed_difference(&given, &case, true));

        let rewritten = hive.judge(&table, &theirs);
        let back = rewritten.read_as_hive();
        record(
            "we read what Hive writes",
            rows_differ(&back.rows, &rewritten),
            listed_difference(&back, &rewritten, false),
        );

        let other = table.relaid(rng);
        if let Ok((text, _)) = write(case.schema().unwrap(), &given.batches, other.options()) {
            let read = hive.judge(&other, &text);
            record(
                "Hive reads what we write",
                rows_differ(&given.rows, &read),
                listed_difference(&Outcome::default(), &read, false),
            );
        }
    }
    counts.iter().for_each(|((check, outcome), count)| println!("{check}: {count} {outcome}"));
    assert!(failures.is_empty(), "{}", failures[..failures.len().min(8)].join("\n"));
    assert!(counts[&("Hive reads what we write", "equal")] > tables / 3);
}

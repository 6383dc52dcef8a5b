//! The row API beside the csv crate with serde, on one thread. Both borrow their strings.

use std::hint::black_box;
use std::time::Instant;

use lazysimple::{Decoder, Encoder};
use lazysimple_benches::workloads::Workload;
use serde::{Deserialize, Serialize};

use crate::Result;

/// So that the rows held for writing stay a modest size.
const MOST_BYTES: usize = 64_000_000;

#[derive(Serialize, Deserialize, PartialEq)]
struct Lineitem<'a>(
    i64,
    i64,
    i64,
    i32,
    f64,
    f64,
    f64,
    f64,
    &'a str,
    &'a str,
    &'a str,
    &'a str,
    &'a str,
    &'a str,
    &'a str,
    &'a str,
);

#[derive(Serialize, Deserialize, PartialEq)]
struct Log<'a>(&'a str, &'a str, &'a str, i32, &'a str, &'a str, &'a str);

// Together these repeat four fields 50 times.
macro_rules! sparse {
    ($($fields:tt)*) => {
        #[derive(Serialize, Deserialize, PartialEq)]
        struct Sparse<'a>($($fields)* $($fields)* $($fields)* $($fields)* $($fields)*);
    };
}
macro_rules! tenfold {
    ($($fields:tt)*) => {
        sparse!($($fields)* $($fields)* $($fields)* $($fields)* $($fields)* $($fields)* $($fields)* $($fields)* $($fields)* $($fields)*);
    };
}
tenfold!(Option<i64>, Option<&'a str>, Option<f64>, Option<i32>,);

/// Prints MB of Hive text a second: our reading and writing, then the csv crate's on the same rows.
pub fn time(workload: Workload, text: &[u8]) -> Result<()> {
    let text =
        &text[..memchr::memrchr(b'\n', &text[..text.len().min(MOST_BYTES)]).map_or(0, |at| at + 1)];
    let report = |job: &mut dyn FnMut() -> Result<()>| -> Result<()> {
        let mut best = f64::INFINITY;
        for _ in 0..3 {
            let start = Instant::now();
            job()?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{}", text.len() as f64 / 1e6 / best);
        Ok(())
    };
    macro_rules! race {
        ($row:ident) => {{
            let rows: Vec<$row> = text
                .split_inclusive(|&byte| byte == b'\n')
                .map(lazysimple::from_slice)
                .collect::<lazysimple::Result<_>>()?;
            let mut out = Vec::with_capacity(2 * text.len());
            report(&mut || {
                let mut decoder = Decoder::new(text);
                while black_box(decoder.decode::<$row>()?).is_some() {}
                Ok(())
            })?;
            report(&mut || {
                out.clear();
                let mut encoder = Encoder::new(&mut out);
                rows.iter().try_for_each(|row| encoder.encode(row))?;
                Ok(encoder.flush()?)
            })?;

            let write_csv = |out: &mut Vec<u8>| -> Result<()> {
                out.clear();
                let mut builder = csv::WriterBuilder::new();
                let mut writer = builder
                    .delimiter(1)
                    .has_headers(false)
                    .quote_style(csv::QuoteStyle::Never)
                    .buffer_capacity(64 << 10)
                    .from_writer(out);
                rows.iter().try_for_each(|row| writer.serialize(row))?;
                Ok(writer.flush()?)
            };
            // The csv crate reads its own text, in which NULL is an empty field.
            let read_csv = |text: &[u8], check: &mut dyn FnMut($row)| -> Result<()> {
                let mut builder = csv::ReaderBuilder::new();
                let mut reader = builder
                    .delimiter(1)
                    .has_headers(false)
                    .quoting(false)
                    .buffer_capacity(64 << 10)
                    .from_reader(text);
                let mut record = csv::StringRecord::new();
                while reader.read_record(&mut record)? {
                    check(record.deserialize(None)?);
                }
                Ok(())
            };
            write_csv(&mut out)?;
            let mut ours = rows.iter();
            read_csv(&out, &mut |row| {
                assert!(ours.next().is_some_and(|ours| *ours == row), "the csv crate disagrees")
            })?;
            report(&mut || read_csv(&out, &mut |row| _ = black_box(row)))?;
            report(&mut || write_csv(&mut out))
        }};
    }
    match workload {
        Workload::Lineitem => race!(Lineitem),
        Workload::Sparse => race!(Sparse),
        Workload::Logs => race!(Log),
        Workload::Events => Err("the csv crate has no nested values".into()),
        Workload::Sales => Err("the sales have no Rust type".into()),
    }
}

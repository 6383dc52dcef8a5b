//! Seeded property tests of the reader. [`Outcome`] validates every array on the way.

use std::io::{Seek, Write};

use fastrand::Rng;
use lazysimple::{LazySimpleReader, LossKind, Mode, Options};

use crate::random::Table;
use crate::reading::Outcome;

fn any_options(rng: &mut Rng, table: &Table) -> Options {
    let mut options = table
        .options()
        .with_rejects(true)
        .with_header_lines(rng.u64(..8).saturating_sub(5))
        .with_footer_lines(rng.usize(..8).saturating_sub(5))
        .unwrap();
    if rng.u8(..5) == 0 {
        options =
            options.with_record_delimiter(rng.choice(["\n", "\r\n", "aa", "é"]).unwrap()).unwrap();
    }
    if rng.u8(..8) == 0 {
        options = options.with_last_column_takes_rest(false).with_multi_delimiter("7").unwrap();
    } else if rng.u8(..8) == 0 {
        options = options.with_encoding("GBK").unwrap();
    }
    match rng.u8(..3) {
        0 => options,
        1 => options.with_mode(Mode::Hive),
        _ => options.with_allowed(LossKind::ALL.into_iter().filter(|_| rng.u8(..4) > 0)),
    }
}

fn file_with(text: &[u8]) -> std::fs::File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text).unwrap();
    file.rewind().unwrap();
    file
}

#[test]
fn chunks_threads_and_sources_change_nothing() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::new(rng);
        let (rows, dirty) = (rng.usize(..200), rng.choice([0, 5, 500]).unwrap());
        let mut text = [
            rng.choice([&b""[..], b"", b"\xef\xbb\xbf", b"\n\n"]).unwrap(),
            &table.text(rng, rows, dirty),
        ]
        .concat();
        text.truncate(text.len().saturating_sub(rng.usize(..2)));
        let (schema, options) =
            (lazysimple::schema(&table.row_type()).unwrap(), any_options(rng, &table));
        let limit = if rng.u8(..4) == 0 { rng.usize(..=rows) } else { usize::MAX };
        let whole = Outcome::of(
            LazySimpleReader::new(&text[..], schema.clone())
                .with_options(options.clone())
                .with_threads(1)
                .with_limit(limit),
        );
        for _ in 0..2 {
            let (chunk, batch, threads) =
                (1 + (rng.usize(..8192) >> rng.u8(..10)), rng.usize(1..100), rng.usize(1..5));
            macro_rules! cut_up {
                ($source:expr) => {
                    pool.install(|| {
                        let reader = LazySimpleReader::new($source, schema.clone())
                            .with_options(options.clone())
                            .with_limit(limit);
                        Outcome::of(
                            reader
                                .with_chunk_size(chunk)
                                .with_batch_size(batch)
                                .with_threads(threads),
                        )
                    })
                };
            }
            for outcome in [cut_up!(&text[..]), cut_up!(file_with(&text))] {
                assert_eq!(outcome.summary(), whole.summary(), "seed {seed}, chunks of {chunk}");
                assert!(outcome.batches.iter().all(|one| one.num_rows() <= batch));
            }
        }
    }
}

#[test]
fn byte_ranges_that_touch_give_each_row_once() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::new(rng);
        let text =
            [rng.choice([&b""[..], b"\xef\xbb\xbf"]).unwrap(), &table.text(rng, 12, 20)].concat();
        let (schema, options) = (
            lazysimple::schema(&table.row_type()).unwrap(),
            any_options(rng, &table).with_mode(Mode::Hive),
        );
        let whole = Outcome::of(
            LazySimpleReader::new(&text[..], schema.clone()).with_options(options.clone()),
        );
        let mut cuts: Vec<_> = (0..6)
            .map(|_| 1 + (rng.u64(..text.len() as u64) >> rng.u8(..6)))
            .chain([0, text.len() as u64])
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        let (mut rows, mut ragged) = (Vec::new(), 0);
        for range in cuts.windows(2).map(|cut| cut[0]..cut[1]) {
            let chunk = rng.usize(1..100);
            let from_file = LazySimpleReader::new(file_with(&text), schema.clone())
                .with_options(options.clone())
                .with_chunk_size(chunk);
            let from_slice = LazySimpleReader::new(&text[..], schema.clone())
                .with_options(options.clone())
                .with_chunk_size(chunk);
            let part = Outcome::of(from_file.with_byte_range(range.clone()));
            let streamed = Outcome::of(from_slice.with_byte_range(range.clone()));
            assert_eq!(part.summary(), streamed.summary(), "seed {seed}, {range:?}");
            ragged += part.losses.count(LossKind::Ragged);
            rows.extend(part.rows);
        }
        assert_eq!(
            (rows, ragged),
            (whole.rows, whole.losses.count(LossKind::Ragged)),
            "seed {seed}"
        );
    }
}

#[test]
fn a_projection_gives_the_same_values() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::new(rng);
        let text = table.text(rng, 70, 30);
        let reader = || {
            LazySimpleReader::new(&text[..], lazysimple::schema(&table.row_type()).unwrap())
                .with_options(table.options().with_mode(Mode::Hive))
        };
        let projection: Vec<_> =
            (0..rng.usize(..4)).map(|_| rng.usize(..table.columns.len())).collect();
        let select = |row: &serde_json::Value| {
            projection.iter().map(|&column| row[column].clone()).collect()
        };
        let expected: Vec<serde_json::Value> =
            Outcome::of(reader()).rows.iter().map(select).collect();
        assert_eq!(
            Outcome::of(reader().with_projection(projection.clone())).rows,
            expected,
            "seed {seed}"
        );
    }
}

#[test]
fn arbitrary_bytes_never_panic() {
    for seed in 0..4000 {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::new(rng);
        let alphabet: Vec<u8> = (0..rng.usize(1..30))
            .map(|_| {
                if rng.u8(..4) == 0 {
                    rng.u8(..)
                } else {
                    *rng.choice(b"\x01\x02\x03\x04\x05\n\r\\N019-.e: \xc3\xa9").unwrap()
                }
            })
            .collect();
        let text: Vec<u8> =
            (0..rng.usize(..600)).map(|_| *rng.choice(&alphabet).unwrap()).collect();
        let mut options = any_options(rng, &table);
        if rng.bool() {
            options = options
                .with_field_delimiter(*rng.choice(&alphabet).unwrap())
                .with_collection_delimiter(*rng.choice(&alphabet).unwrap());
            options =
                options.with_escape(rng.u8(11..0xa9)).with_null([*rng.choice(&alphabet).unwrap()]);
        }
        let outcome = crate::reading::read(&table.row_type(), &text, options);
        assert!(outcome.rows.len() <= text.len(), "seed {seed}");
        assert!(
            outcome
                .error
                .and_then(|error| error.offset())
                .is_none_or(|offset| offset <= text.len() as u64),
            "seed {seed}"
        );
    }
}

//! Files, pipes and thread pools behaving badly.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use lazysimple::{ErrorKind, LazySimpleReader, Mode, Options};
use serde_json::json;

use crate::reading::Outcome;

fn numbers(count: usize) -> Vec<u8> {
    (0..count).flat_map(|number| format!("{number}\n").into_bytes()).collect()
}

fn reader<R: Read>(source: R) -> LazySimpleReader<R> {
    LazySimpleReader::new(source, lazysimple::schema("n int").unwrap())
}

#[test]
fn a_byte_range_owns_the_records_that_start_after_its_start() {
    for (range, rows) in [
        (0..0, json!([[0]])),
        (0..2, json!([[0], [1]])),
        (2..4, json!([[2]])),
        (1..3, json!([[1]])),
        (6..99, json!([])),
    ] {
        assert_eq!(Outcome::of(reader(&numbers(4)[..]).with_byte_range(range)).unwrap(), rows);
    }
}

#[test]
fn a_file_is_read_from_its_position() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"skip\n1\n").unwrap();
    file.seek(SeekFrom::Start(5)).unwrap();
    assert_eq!(Outcome::of(reader(file)).unwrap(), json!([[1]]));
}

#[test]
fn a_file_that_shrinks_is_an_error() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&numbers(100_000)).unwrap();
    file.rewind().unwrap();
    let reader = reader(file.try_clone().unwrap());
    file.set_len(300_000).unwrap();
    let error = Outcome::of(reader).error.unwrap();
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(error.message().contains("became shorter"));
}

#[test]
fn a_failed_read_never_gives_half_a_record() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the cable"))
        }
    }
    let outcome = Outcome::of(reader(b"0000000000001\n2\n34".chain(Broken)).with_chunk_size(2));
    assert_eq!(outcome.rows, [json!([1]), json!([2])]);
    assert_eq!(outcome.error.unwrap().message(), "the cable");
}

#[test]
fn reading_stays_a_bounded_way_ahead_of_the_consumer() {
    struct Endless<'a>(&'a AtomicUsize);
    impl Read for Endless<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let start = self.0.fetch_add(buffer.len(), Ordering::Relaxed);
            buffer.iter_mut().zip(start..).for_each(|(byte, at)| *byte = b"123\n"[at % 4]);
            Ok(buffer.len())
        }
    }
    let bytes = AtomicUsize::new(0);
    let mut batches = reader(Endless(&bytes)).with_threads(2).with_chunk_size(4096).batches();
    assert_eq!(batches.by_ref().take(100).count(), 100);
    assert!(bytes.load(Ordering::Relaxed) as u64 - batches.bytes_read() <= 10 * 4096);
}

#[test]
fn reading_inside_a_pool_of_one_thread_does_not_deadlock() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let rows = pool.install(|| {
        Outcome::of(reader(&numbers(5000)[..]).with_threads(8).with_chunk_size(100)).rows
    });
    assert_eq!(rows.len(), 5000);
}

#[test]
fn short_rows_of_a_wide_table_come_in_small_batches() {
    let columns: Vec<_> = (0..2000).map(|index| format!("c{index} bigint")).collect();
    let text = vec![b'\n'; 5000];
    let reader = LazySimpleReader::new(&text[..], lazysimple::schema(&columns.join(",")).unwrap());
    let sizes: Vec<_> = reader
        .with_options(Options::new().with_mode(Mode::Hive))
        .batches()
        .map(|batch| batch.unwrap().num_rows())
        .collect();
    assert_eq!(sizes.iter().sum::<usize>(), 5000);
    assert!(sizes.iter().all(|&rows| rows < 2000), "{sizes:?}");
}

#[test]
fn a_record_with_no_end_is_refused() {
    assert_eq!(Outcome::of(reader(io::repeat(b'7'))).error.unwrap().kind(), ErrorKind::Limit);
}

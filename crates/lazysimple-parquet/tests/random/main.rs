//! Seeded random tables come back from our files, whose statistics agree with their values.
//! `PARQUET_SEEDS` sets how many.

mod round_trip;
mod tables;

use fastrand::Rng;
use tables::Tables;

fn check_seeds(default: u64, rows: usize) {
    let factor =
        std::env::var("PARQUET_SEEDS").map_or(1, |count| count.parse::<u64>().unwrap() / 1000);
    for seed in 0..default * factor.max(1) {
        eprintln!("seed {seed}");
        let mut tables = Tables { rng: Rng::with_seed(seed) };
        round_trip::check(&tables.batches(rows), &mut tables.rng);
    }
}

#[test]
fn small_tables() {
    check_seeds(1000, 150);
}

#[test]
fn tables_of_many_pages() {
    check_seeds(25, 30_000);
}

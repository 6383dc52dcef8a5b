//! Random nested tables come back from our Parquet, whose statistics agree with their values.

#![no_main]

#[path = "../../crates/lazysimple-parquet/tests/random/round_trip.rs"]
mod round_trip;
#[path = "../../crates/lazysimple-parquet/tests/random/tables.rs"]
mod tables;

libfuzzer_sys::fuzz_target!(|input: (u64, u16)| {
    let (seed, rows) = input;
    let mut tables = tables::Tables { rng: fastrand::Rng::with_seed(seed) };
    round_trip::check(&tables.batches(usize::from(rows) % 3000), &mut tables.rng);
});

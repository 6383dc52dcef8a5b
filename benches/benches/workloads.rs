//! One thread, in memory, for judging a change to the code. `scripts/bench` compares with peers.

use clap::ValueEnum;
use criterion::{Criterion, Throughput};
use lazysimple::{LazySimpleReader, LazySimpleWriter};
use lazysimple_benches::workloads::Workload;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for workload in Workload::value_variants() {
        let mut text = Vec::new();
        workload.generate(16_000_000, 1, &mut text).unwrap();
        let schema = lazysimple::schema(&workload.columns()).unwrap();
        let reader = || LazySimpleReader::new(&text[..], schema.clone()).with_threads(1);
        let count_rows = |reader: LazySimpleReader<_>| {
            reader.batches().map(|batch| batch.unwrap().num_rows()).sum::<usize>()
        };
        let batches: Vec<_> = reader().batches().map(Result::unwrap).collect();

        let mut group = criterion.benchmark_group(format!("{workload:?}").to_lowercase());
        group.throughput(Throughput::BytesDecimal(text.len() as u64));
        group.bench_function("read", |bench| bench.iter(|| count_rows(reader())));
        group.bench_function("count", |bench| {
            bench.iter(|| count_rows(reader().with_projection([])))
        });
        group.bench_function("write", |bench| {
            bench.iter(|| {
                let mut writer =
                    LazySimpleWriter::new(std::io::sink(), schema.clone()).with_threads(1);
                batches.iter().for_each(|batch| writer.write(batch).unwrap());
                writer.close().unwrap()
            })
        });
    }
    criterion.final_summary();
}

//! Each stage on a synthetic tree. `WHYDEX_BENCH_NOTES` sets its size.

use std::hint::black_box;
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use tempfile::tempdir;
use whydex::internals::{self, Opened};

fn text(criterion: &mut Criterion) {
    let texts: Vec<String> = (0..1000)
        .map(|number| internals::synthetic_note(1, number).1)
        .collect();
    let mut group = criterion.benchmark_group("text");
    group.throughput(Throughput::Bytes(
        texts.iter().map(|text| text.len() as u64).sum(),
    ));
    group.bench_function("parse", |bencher| {
        bencher.iter(|| {
            texts
                .iter()
                .map(|text| internals::parse(black_box(text)))
                .sum::<usize>()
        })
    });
    group.bench_function("analyse", |bencher| {
        bencher.iter(|| internals::analyse(black_box(&texts)))
    });
    group.finish();
}

fn index(criterion: &mut Criterion) {
    let notes = std::env::var("WHYDEX_BENCH_NOTES").map_or(10_000, |notes| notes.parse().unwrap());
    let (root, scratch) = (tempdir().unwrap(), tempdir().unwrap());
    internals::write_tree(root.path(), notes, 1).unwrap();
    // Younger files are read again at each refresh.
    std::thread::sleep(Duration::from_secs(3));
    let open = |scratch: &tempfile::TempDir| Opened::new(root.path(), scratch.path()).unwrap();
    let opened = open(&scratch);

    let mut group = criterion.benchmark_group(format!("{notes} notes"));
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.bench_function("build", |bencher| {
        bencher.iter_batched_ref(
            || tempdir().unwrap(),
            |empty| open(empty),
            BatchSize::PerIteration,
        )
    });
    group.bench_function("refresh", |bencher| bencher.iter(|| open(&scratch)));
    let mut queries = (0..notes.min(100))
        .map(|number| internals::synthetic_note(1, number).0.replace('-', " "))
        .collect::<Vec<_>>()
        .into_iter()
        .cycle();
    group.bench_function("query", |bencher| {
        bencher.iter(|| drop(opened.search(&queries.next().unwrap()).unwrap()))
    });
    group.bench_function("duplicates", |bencher| {
        bencher.iter(|| drop(opened.dupes().unwrap()))
    });
    group.finish();
}

criterion_group!(benches, text, index);
criterion_main!(benches);

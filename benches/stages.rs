//! Each stage on a synthetic tree. `WHYDEX_BENCH_NOTES` sets its size.

mod opened;

use std::hint::black_box;
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use tempfile::tempdir;
use whydex::synthetic;
use whydex_core::catalog::Filter;
use whydex_core::engine::{self, Embedding, Request};
use whydex_core::search::Query;
use whydex_sources::Viewer;
use whydex_text::Document;
use whydex_text::{Stemmer, mask_secrets, tokenize};

/// The total length of the texts' terms.
fn analyse(texts: &[String]) -> usize {
    let (mut stemmer, mut length) = (Stemmer::for_many_notes(), 0);
    for text in texts {
        tokenize(text, |token| length += stemmer.stem(token.text).len());
    }
    length
}

fn text(criterion: &mut Criterion) {
    let texts: Vec<String> = (0..1000)
        .map(|number| synthetic::note(1, number).1)
        .collect();
    let mut group = criterion.benchmark_group("text");
    group.throughput(Throughput::Bytes(
        texts.iter().map(|text| text.len() as u64).sum(),
    ));
    group.bench_function("parse", |bencher| {
        bencher.iter(|| {
            texts
                .iter()
                .map(|text| Document::parse(black_box(text), "note").body.len())
                .sum::<usize>()
        })
    });
    group.bench_function("mask", |bencher| {
        bencher.iter(|| {
            texts
                .iter()
                .map(|text| mask_secrets(black_box(text)).len())
                .sum::<usize>()
        })
    });
    group.bench_function("analyse", |bencher| {
        bencher.iter(|| analyse(black_box(&texts)))
    });
    group.finish();
}

fn index(criterion: &mut Criterion) {
    let notes = std::env::var("WHYDEX_BENCH_NOTES").map_or(10_000, |notes| notes.parse().unwrap());
    let (root, scratch) = (tempdir().unwrap(), tempdir().unwrap());
    synthetic::write_tree(root.path(), notes, 1).unwrap();
    // Younger files are read again at each refresh.
    std::thread::sleep(Duration::from_secs(3));
    let open = |scratch: &tempfile::TempDir| opened::open(root.path(), scratch.path()).unwrap();
    let (engine, fresh) = open(&scratch);
    let answer = |request: Request| {
        drop(
            engine
                .answer(&Viewer::Owner, &request, &fresh, Embedding::InBackground)
                .unwrap(),
        )
    };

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
        .map(|number| synthetic::note(1, number).0.replace('-', " "))
        .collect::<Vec<_>>()
        .into_iter()
        .cycle();
    group.bench_function("query", |bencher| {
        bencher.iter(|| {
            let query = Query::plain(&queries.next().unwrap(), Filter::default()).unwrap();
            answer(
                engine::Search {
                    query,
                    limit: 10,
                    explain: false,
                }
                .into(),
            )
        })
    });
    group.bench_function("duplicates", |bencher| {
        bencher.iter(|| {
            answer(
                engine::Dupes {
                    filter: Filter::default(),
                    threshold: whydex_core::dupes::DEFAULT_THRESHOLD,
                    words_only: true,
                    all: false,
                    involving: None,
                    with_verdicts: true,
                }
                .into(),
            )
        })
    });
    group.finish();
}

criterion_group!(benches, text, index);
criterion_main!(benches);

//! A cold build with whydex's inverter, against the same build with tantivy's own writer.
//!
//! `WHYDEX_BENCH_NOTES` sets the size of the synthetic tree, and `WHYDEX_BENCH_ROOT` names a folder
//! of real notes to use instead. The two take turns, so that a busy moment falls on both alike.

mod opened;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use tempfile::tempdir;
use whydex::synthetic;
use whydex_core::index::{Indexer, build_with};
use whydex_sources::Layout;
use whydex_sources::platform::cpu_time;

/// The program's own, since the two differ in how much they allocate.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PAIRS: usize = 7;

/// In seconds.
struct Cost {
    wall: f64,
    cpu: f64,
}

fn main() -> Result<()> {
    let (tree, scratch) = (tempdir()?, tempdir()?);
    let root = match std::env::var_os("WHYDEX_BENCH_ROOT") {
        Some(root) => PathBuf::from(root),
        None => {
            let notes = std::env::var("WHYDEX_BENCH_NOTES").map_or(Ok(10_000), |n| n.parse())?;
            synthetic::write_tree(tree.path(), notes, 1)?;
            tree.path().to_owned()
        }
    };
    let (_, fresh) = opened::open(&root, scratch.path())?;
    let layout = &fresh.catalog.layout;
    let (mut ours, mut stock) = (Vec::new(), Vec::new());
    for _ in 0..PAIRS {
        ours.push(build(layout, Indexer::Inverter)?);
        stock.push(build(layout, Indexer::Stock)?);
    }
    compare("wall", &ours, &stock, |cost| cost.wall);
    compare("CPU", &ours, &stock, |cost| cost.cpu);
    Ok(())
}

fn build(layout: &Layout, indexer: Indexer) -> Result<Cost> {
    let folder = tempdir()?;
    let (started, cpu_before) = (Instant::now(), cpu_time());
    build_with(indexer, layout, folder.path())?;
    Ok(Cost {
        wall: started.elapsed().as_secs_f64(),
        cpu: (cpu_time() - cpu_before).as_secs_f64(),
    })
}

fn compare(name: &str, ours: &[Cost], stock: &[Cost], seconds: fn(&Cost) -> f64) {
    let pairs = ours.iter().zip(stock);
    let savings = sorted(pairs.map(|(ours, stock)| 100.0 * (1.0 - seconds(ours) / seconds(stock))));
    println!(
        "{name:4}  inverter {:.3} s, stock writer {:.3} s: saves {:.0}% ({:.0}% to {:.0}%)",
        sorted(ours.iter().map(seconds))[PAIRS / 2],
        sorted(stock.iter().map(seconds))[PAIRS / 2],
        savings[PAIRS / 2],
        savings[0],
        savings[PAIRS - 1]
    );
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

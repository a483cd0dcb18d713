//! Times work by the wall and by the CPU, and tells how busy the machine is.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::spread::Spread;
use whydex_sources::platform::cpu_time;

const REPEATS: usize = 5;
/// Windows counts CPU time in ticks of 16 ms.
const PROBE: Duration = Duration::from_millis(if cfg!(windows) { 300 } else { 100 });

/// In milliseconds. The CPU time is that of all threads.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

pub(super) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Cost, T)> {
    let (started, cpu_before) = (Instant::now(), cpu_time());
    let result = work()?;
    let cost = Cost {
        wall: milliseconds(started.elapsed()),
        cpu: milliseconds(cpu_time().saturating_sub(cpu_before)),
    };
    Ok((cost, result))
}

/// Repeats `timed_work`, which is told how often it has run before.
pub(super) fn median_of<T>(timed_work: impl Fn(usize) -> Result<(Cost, T)>) -> Result<Cost> {
    let costs = (0..REPEATS).map(|nth| Ok(timed_work(nth)?.0));
    let costs: Vec<Cost> = costs.collect::<Result<_>>()?;
    let median = |part: fn(&Cost) -> f64| Spread::of(costs.iter().map(part).collect()).median;
    Ok(Cost {
        wall: median(|cost| cost.wall),
        cpu: median(|cost| cost.cpu),
    })
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// The share of their time that so many busy threads are denied. Unlike a load average, it is the
/// same measure on every system, and it sees a container's limits and a virtual machine's neighbours.
pub(super) fn load(threads: usize) -> Result<f64> {
    let threads = threads.min(std::thread::available_parallelism().map_or(1, usize::from));
    let (cost, ()) = timed(|| {
        let started = Instant::now();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| while started.elapsed() < PROBE {});
            }
        });
        Ok(())
    })?;
    Ok((1.0 - cost.cpu / (cost.wall * threads as f64)).clamp(0.0, 0.99))
}

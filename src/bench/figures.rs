//! A measurement as the lines of a table.

use super::report::Measurement;
use super::spread::Spread;

pub struct Figure {
    /// Its field in the JSON.
    pub name: &'static str,
    pub label: &'static str,
    pub kind: Kind,
    /// Times are in milliseconds, and sizes in megabytes.
    pub spread: Spread,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    WallTime,
    CpuTime,
    /// A part of the cold build's wall time.
    Phase,
    /// A wall time that whydex has no part in.
    Reference,
    /// Of files.
    Size,
    Memory,
    /// The one kind of which more is better.
    Rate,
}

impl Measurement {
    /// Those that it has.
    pub fn figures(&self) -> Vec<Figure> {
        use Kind::{CpuTime, Memory, Phase, Rate, Reference, Size, WallTime};
        let of_notes = |spread| Some(spread).filter(|_| self.archive.is_none());
        let archive = self.archive.as_ref();
        let (build, update) = match archive {
            Some(_) => ("Backfill", "One more turn"),
            None => ("Cold build", "One-note update"),
        };
        #[rustfmt::skip]
        let rows = [
            ("build_ms", build, WallTime, Some(self.build_ms)),
            ("build_cpu_ms", "  CPU", CpuTime, self.build_cpu_ms),
            ("walk_ms", "  walk", Phase, of_notes(self.walk_ms)),
            ("read_ms", "  read and parse", Phase, of_notes(self.read_ms)),
            ("index_ms", "  index", Phase, of_notes(self.index_ms)),
            ("commit_ms", "  commit", Phase, of_notes(self.commit_ms)),
            ("read_only_ms", "Only reading files", Reference, self.read_only_ms),
            ("notes_per_second", "Notes a second", Rate, of_notes(self.notes_per_second)),
            ("megabytes_per_second", "MB a second", Rate, Some(self.megabytes_per_second)),
            ("peak_memory_bytes", "Peak memory", Memory, self.peak_memory_bytes),
            ("archive_bytes", "Archive size", Size, archive.map(|it| it.archive_bytes)),
            ("index_bytes", "Index size", Size, Some(self.index_bytes)),
            ("refresh_ms", "Refresh, no change", WallTime, Some(self.refresh_ms)),
            ("refresh_cpu_ms", "  CPU", CpuTime, self.refresh_cpu_ms),
            ("update_ms", update, WallTime, Some(self.update_ms)),
            ("update_cpu_ms", "  CPU", CpuTime, self.update_cpu_ms),
            ("update_of_largest_ms", "  largest file", WallTime, archive.map(|it| it.update_of_largest_ms)),
            ("query_p50_ms", "Query p50", WallTime, Some(self.query_p50_ms)),
            ("query_p90_ms", "Query p90", WallTime, Some(self.query_p90_ms)),
            ("query_p99_ms", "Query p99", WallTime, Some(self.query_p99_ms)),
            ("search_ms", "Search, no daemon", WallTime, archive.map(|it| it.search_ms)),
            ("search_through_daemon_ms", "Search, daemon", WallTime, archive.map(|it| it.search_through_daemon_ms)),
            ("slowest_hook_ms", "Slowest hook", WallTime, archive.map(|it| it.slowest_hook_ms)),
        ];
        let figure = |(name, label, kind, spread): (_, _, _, Option<Spread>)| {
            let (Spread { median, min, max }, unit) = (
                spread?,
                if matches!(kind, Size | Memory) {
                    1e6
                } else {
                    1.0
                },
            );
            let [median, min, max] = [median, min, max].map(|value| value / unit);
            Some(Figure {
                name,
                label,
                kind,
                spread: Spread { median, min, max },
            })
        };
        rows.into_iter().filter_map(figure).collect()
    }
}

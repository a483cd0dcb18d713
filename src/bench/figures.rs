//! The figures that are measured: the one list by which they are saved, printed and compared.

use FigureKind::{CpuTime, Memory, Phase, Rate, Reference, Size, WallTime};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FigureKind {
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

/// Each figure's field in the JSON, its label and its kind, in the order of the table.
pub(super) const FIGURES: [(&str, &str, FigureKind); 23] = [
    ("build_ms", "Cold build", WallTime),
    ("build_cpu_ms", "  CPU", CpuTime),
    ("walk_ms", "  walk", Phase),
    ("read_ms", "  read and parse", Phase),
    ("index_ms", "  index", Phase),
    ("commit_ms", "  commit", Phase),
    ("read_only_ms", "Only reading files", Reference),
    ("notes_per_second", "Notes a second", Rate),
    ("megabytes_per_second", "MB a second", Rate),
    ("peak_memory_bytes", "Peak memory", Memory),
    ("archive_bytes", "Archive size", Size),
    ("index_bytes", "Index size", Size),
    ("refresh_ms", "Refresh, no change", WallTime),
    ("refresh_cpu_ms", "  CPU", CpuTime),
    ("update_ms", "One-note update", WallTime),
    ("update_cpu_ms", "  CPU", CpuTime),
    ("update_of_largest_ms", "  largest file", WallTime),
    ("query_p50_ms", "Query p50", WallTime),
    ("query_p90_ms", "Query p90", WallTime),
    ("query_p99_ms", "Query p99", WallTime),
    ("search_ms", "Search, no daemon", WallTime),
    ("search_through_daemon_ms", "Search, daemon", WallTime),
    ("slowest_hook_ms", "Slowest hook", WallTime),
];

/// A figure's label when turns are measured, or `None` if it is only about the notes beside them.
pub(super) fn label_for_turns(name: &str, label: &'static str) -> Option<&'static str> {
    match name {
        "build_ms" => Some("Backfill"),
        "update_ms" => Some("One more turn"),
        "walk_ms" | "read_ms" | "index_ms" | "commit_ms" | "notes_per_second" => None,
        _ => Some(label),
    }
}

//! What `bench` reports. No test here looks at how long anything takes.

use crate::world::*;

#[test]
fn measures_the_users_notes_and_leaves_no_trace() {
    let world = World::sample();
    let scratch = tempfile::tempdir().unwrap();
    let world = world.with_env("TMPDIR", arg(scratch.path()));
    let before = tree(&world.home);
    let saved = world
        .run(&["bench", "--json", "--runs", "2", "--threads", "1,2"])
        .ok();
    assert_eq!((tree(&world.home), tree(scratch.path()).len()), (before, 1));
    for (row, threads) in saved.rows().iter().zip([1, 2]) {
        assert_eq!(
            [&row["notes"], &row["threads"], &row["runs"]],
            [32, threads, 2]
        );
        assert!(row["hardware"]["cores"].as_u64() > Some(0));
        for field in
            "build_ms walk_ms read_ms index_ms commit_ms notes_per_second index_bytes refresh_ms update_ms query_p99_ms"
                .split(' ')
        {
            let [min, median, max] = ["min", "median", "max"].map(|part| row[field][part].as_f64().unwrap());
            assert!(0.0 < min && min <= median && median <= max, "{field}");
        }
    }
    write(
        &world.home.join("before.json"),
        format!("\u{feff}{}", saved.out.replace('\n', "\r\n")),
    );
    assert_has(
        &world
            .run(&[
                "bench",
                "--runs",
                "1",
                "--threads",
                "1",
                "--baseline",
                "before.json",
            ])
            .ok()
            .out,
        "% from the baseline's",
    );
}

#[test]
fn several_synthetic_sizes_are_drawn_as_bars() {
    let out = World::new()
        .run(&["bench", "--notes", "20,45", "--runs", "1"])
        .ok()
        .out;
    for part in [
        "20 synthetic notes",
        "45 synthetic notes",
        "read and parse",
        "each against the first",
        "█",
    ] {
        assert_has(&out, part);
    }
}

#[test]
fn bad_input_is_refused_before_any_work() {
    let world = World::new();
    world.run(&["bench"]).fails_with("no notes to measure");
    world.run(&["bench", "--notes", "0"]).fails_with("--notes");
    write(&world.home.join("other.json"), "{}");
    world
        .run(&["bench", "--notes", "1000000", "--baseline", "other.json"])
        .fails_with("other.json");
}

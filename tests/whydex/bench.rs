//! What `bench` reports. No test here looks at how long anything takes.

use serde_json::{Value, json};

use crate::world::*;

#[test]
fn measures_the_users_notes_and_leaves_no_trace() {
    let world = World::sample();
    let scratch = tempfile::tempdir().unwrap();
    let world = world.with_env(TEMPORARY, arg(scratch.path()));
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

#[test]
fn turns_are_measured_away_from_the_users_archive() {
    let world = World::sample();
    let before = tree(&world.home);
    let row = world.row(&["bench", "--turns", "30", "--runs", "1"]);
    assert_eq!(tree(&world.home), before);
    assert_eq!([&row["turns"], &row["transcripts"]], [30, 2]);
    for field in
        "build_ms read_only_ms archive_bytes search_ms search_through_daemon_ms slowest_hook_ms"
            .split(' ')
    {
        assert!(row[field]["median"].as_f64() > Some(0.0), "{field}");
    }
}

/// Compares a run that version 0.1 saved with itself, after `change` has made the two differ.
fn compare(change: impl Fn(&mut Value, &mut Value), flags: &[&str]) -> Ran {
    let saved = std::fs::read(format!("{PACKAGE}/tests/fixtures/bench-0.1.0.json")).unwrap();
    let mut old: Value = serde_json::from_slice(&saved).unwrap();
    old["build_ms"] = spread(1000.0, 10.0);
    let mut new = old.clone();
    change(&mut old, &mut new);
    let world = World::new();
    write(&world.home.join("old"), old.to_string());
    write(&world.home.join("new"), new.to_string());
    world.run(&[&["bench", "--compare", "old", "new"], flags].concat())
}

fn spread(median: f64, reach: f64) -> Value {
    json!({ "median": median, "min": median - reach, "max": median + reach })
}

#[test]
fn a_change_fails_the_gate_only_past_both_the_limit_and_the_noise() {
    for (median, reach, verdict, code) in [
        (1300.0, 10.0, "+30% from the baseline's 1000: worse", 1),
        (1080.0, 10.0, "+8% from the baseline's 1000: worse", 0),
        (
            1300.0,
            200.0,
            "+30% from the baseline's 1000: within the noise",
            0,
        ),
        (700.0, 10.0, "-30% from the baseline's 1000: better", 0),
    ] {
        let ran = compare(
            |_, new| new["build_ms"] = spread(median, reach),
            &["--max-regression", "10"],
        );
        assert_has(&ran.out, verdict);
        assert_eq!(
            (ran.code, ran.err.contains("build_ms is 30% worse")),
            (code, code == 1)
        );
    }
    compare(|_, new| new["build_ms"] = spread(9000.0, 0.0), &[]).ok();
    let slower = |_: &mut Value, new: &mut Value| new["notes_per_second"] = spread(1.0, 0.0);
    assert_eq!(compare(slower, &["--max-regression", "10%"]).code, 1);
}

#[test]
fn what_a_busy_machine_explains_is_noise_and_is_warned_of() {
    let busy_baseline = |old: &mut Value, new: &mut Value| {
        (old["load"], new["load"]) = (spread(0.5, 0.0), spread(0.0, 0.0));
        (new["build_ms"], new["outliers"]) = (spread(540.0, 5.0), json!(1));
    };
    let ran = compare(busy_baseline, &[]).ok();
    assert_has(&ran.out, "-46% from the baseline's 1000: within the noise");
    assert_has(&ran.err, "busy during the baseline");
    assert_has(&ran.err, "1 outlier");
}

#[test]
fn the_gate_passes_phases_and_jitter_and_not_a_larger_index() {
    for (figure, load, code) in [
        ("read_ms", 0.0, 0),
        ("build_ms", 0.0, 1),
        ("build_ms", 0.4, 0),
        ("build_cpu_ms", 0.4, 1),
    ] {
        let slower = |old: &mut Value, new: &mut Value| {
            (old[figure], new[figure]) = (spread(100.0, 0.0), spread(140.0, 0.0));
            (old["load"], new["load"]) = (spread(load, 0.0), spread(load, 0.0));
        };
        let ran = compare(slower, &["--max-regression", "10"]);
        assert_eq!(ran.code, code, "{figure} under {load}");
    }
    let larger = |old: &mut Value, new: &mut Value| {
        (old["index_bytes"], new["index_bytes"]) = (spread(1e6, 0.0), spread(1.2e6, 0.0));
        new["runs"] = json!(1);
    };
    assert_eq!(compare(larger, &["--max-regression", "10"]).code, 1);
}

#[test]
fn unlike_trees_are_not_compared() {
    for field in ["notes", "seed", "threads"] {
        compare(|_, new| new[field] = json!(7), &[]).fails_with("the baseline has no run of");
    }
    let grown = |old: &mut Value, new: &mut Value| {
        (old["seed"], new["seed"], new["notes"]) = (Value::Null, Value::Null, json!(9000));
    };
    compare(grown, &[]).fails_with("the trees differ");
    World::new()
        .run(&["bench", "--max-regression", "5"])
        .fails_with("--compare");
}

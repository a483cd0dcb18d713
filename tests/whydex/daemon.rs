//! The daemon's life, its socket, and what it does when events cannot be trusted.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;

use whydex_sources::platform::{connect, listen};

use crate::world::*;

/// Stops a daemon that `daemon start` left running, even if the test fails.
struct Started<'a>(&'a World);

impl Drop for Started<'_> {
    fn drop(&mut self) {
        self.0.run(&["daemon", "stop"]);
    }
}

#[test]
fn starts_once_and_stops_and_nothing_starts_it_unasked() {
    let world = World::sample().long_after();
    let _started = Started(&world);
    let without = world.rows(&["search", "database tests"]);
    assert_eq!(world.run(&["daemon", "status"]).code, 1);
    let pids: Vec<_> = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| world.row(&["daemon", "start"])["pid"].clone()))
            .map(|start| start.join().unwrap())
            .into()
    });
    assert!(
        pids.iter().all(|pid| pid.is_u64() && *pid == pids[0]),
        "{pids:?}"
    );
    world.run(&["daemon", "run"]).fails_with("already running");
    let mut through_it = world.command(&["search", "--json", "database tests"]);
    through_it.env("WHYDEX_FAULT", "daemon-only");
    assert_eq!(finish(&mut through_it, b"").rows(), without);
    assert_eq!(world.daemon_status()["answered"], 1);
    assert_has(
        &world.run(&["daemon", "stop"]).ok().out,
        &pids[0].to_string(),
    );
    assert_eq!(world.daemon_status()["state"], "stopped");
}

/// Windows has no signal for a process without a console.
#[test]
#[cfg(unix)]
fn ends_cleanly_on_sigterm() {
    let world = World::new();
    let mut daemon = world.daemon();
    let socket = PathBuf::from(text(&world.daemon_status()["socket"]));
    signal(daemon.0.id(), Signal::TERM);
    assert!(daemon.0.wait().unwrap().success() && !socket.exists());
}

#[test]
fn ends_when_its_folder_is_removed() {
    let world = World::new();
    let mut daemon = world.daemon();
    let socket = PathBuf::from(text(&world.daemon_status()["socket"]));
    let removed = fs::remove_dir_all(socket.parent().unwrap());
    // Under Wine the open lock keeps its name, and so its folder, until the daemon ends.
    assert!(removed.is_ok() || cfg!(wine), "{removed:?}");
    eventually("it has ended", || daemon.0.try_wait().unwrap().is_some());
}

#[test]
fn searches_are_answered_while_it_writes() {
    let world = World::daemon_only();
    world.put("app", "needle", "walrus");
    let _daemon = world.daemon();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..10).for_each(|_| world.fill(200)));
        for _ in 0..3 {
            scope.spawn(|| (0..8).for_each(|_| assert_eq!(world.found("walrus"), ["needle"])));
        }
        writer.join().unwrap();
    });
    assert_eq!(world.listed().len(), 201);
}

#[test]
fn slow_silent_and_oversized_requests_hold_up_nobody() {
    let world = World::sample().with_env("WHYDEX_FAULT", "daemon-only");
    let _daemon = world.daemon();
    let socket = world.daemon_status()["socket"].clone();
    let connect = || connect(text(&socket).as_ref()).unwrap();
    let _silent: Vec<_> = (0..10).map(|_| connect()).collect();
    let slow = connect();
    (&slow).write_all(b"{\"version\":").unwrap();
    (&connect()).write_all(b"not json\n").unwrap();
    let (greedy, piece) = (connect(), [b'x'; 1 << 16]);
    assert!((0..256).any(|_| (&greedy).write_all(&piece).is_err()));
    assert_eq!(world.found("clickstream")[0], "event-stream");
    assert_eq!(world.daemon_status()["answered"], 1);
}

#[test]
fn another_versions_daemon_is_not_used_and_a_newer_one_is_not_replaced() {
    let world = World::sample();
    let socket = PathBuf::from(text(&world.daemon_status()["socket"]));
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let mut listener = listen(&socket).unwrap();
    std::thread::spawn(move || {
        while let Ok(stream) = listener.accept() {
            let _ = BufReader::new(&stream).read_line(&mut String::new());
            let _ = (&stream).write_all(b"{\"version\":\"99.0.0\",\"body\":{\"Unknown\":1}}\n");
        }
    });
    assert_eq!(world.found("clickstream")[0], "event-stream");
    world
        .run(&["daemon", "start"])
        .fails_with("newer whydex 99.0.0");
    assert_eq!(world.daemon_status()["state"], "other-version");
}

#[test]
fn scans_and_says_so_when_events_cannot_be_trusted() {
    for (fault, reason) in [
        ("watch-limit", "limit on file watches"),
        ("lose-markers", "did not arrive"),
    ] {
        let world = World::new().with_env("WHYDEX_FAULT", &format!("daemon-only,{fault}"));
        world.put("app", "a", "text");
        let _daemon = world.daemon();
        world.put("app", "b", "walrus");
        assert_eq!(world.found("walrus"), ["b"]);
        assert_eq!(world.daemon_status()["answered"], 1);
        assert_has(
            &world.run(&["status"]).out,
            if cfg!(target_os = "linux") {
                reason
            } else {
                "scan"
            },
        );
    }
}

/// Only on Linux does the daemon watch.
#[test]
#[cfg(target_os = "linux")]
fn an_overflowing_queue_loses_no_write() {
    let world = World::daemon_only();
    let mut files = ["a", "b"].map(|name| fs::File::create(world.put("app", name, "")).unwrap());
    world.put("late", "c", "text");
    let daemon = world.daemon();
    freeze(&daemon.0);
    let capacity: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    // The kernel joins equal events that follow each other, so two files take turns.
    (0..capacity + 2000).for_each(|nth| files[nth % 2].write_all(b" ").unwrap());
    world.put("late", "c", "walrus");
    signal(daemon.0.id(), Signal::CONT);
    assert_eq!(world.found("walrus"), ["c"]);
    assert_has(text(&world.daemon_status()["scan_reason"]), "overflowed");
    world.put("late", "c", "zebra");
    assert_eq!(world.found("zebra"), ["c"]);
}

/// A daemon with a fault that the world's clients do not have.
fn faulty_daemon(world: &World, fault: &str, state: &str) -> Daemon {
    let mut command = world.command(&["daemon", "run"]);
    command.env("WHYDEX_FAULT", fault).stderr(Stdio::null());
    let daemon = Daemon(command.spawn().unwrap());
    eventually(state, || world.daemon_status()["state"] == state);
    daemon
}

#[track_caller]
fn assert_start_replaces(world: &World, mut daemon: Daemon) {
    let started = world.row(&["daemon", "start"]);
    assert_eq!(started["state"], "ready");
    assert_ne!(started["pid"], daemon.0.id());
    eventually("the old one has ended", || {
        daemon.0.try_wait().unwrap().is_some()
    });
}

fn delete_the_lock(world: &World) {
    let socket = PathBuf::from(text(&world.daemon_status()["socket"]));
    fs::remove_file(socket.with_file_name("daemon.lock")).unwrap();
}

#[test]
fn a_later_build_of_the_same_version_replaces_an_earlier_one_and_never_the_reverse() {
    let world = World::sample();
    let _started = Started(&world);
    let earlier = faulty_daemon(&world, "built-at:1", "other-version");
    assert_eq!(world.daemon_status()["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(world.found("clickstream")[0], "event-stream");
    assert_start_replaces(&world, earlier);

    let later = world.daemon_status()["pid"].clone();
    let mut start = world.command(&["daemon", "start"]);
    finish(start.env("WHYDEX_FAULT", "built-at:1"), b"").fails_with("newer whydex");
    assert_eq!(world.daemon_status()["pid"], later);
}

#[test]
fn a_daemon_that_is_frozen_in_its_first_build_is_replaced() {
    let world = World::sample();
    let _started = Started(&world);
    let daemon = faulty_daemon(&world, "hang-in-first-build", "starting");
    assert_eq!(world.found("clickstream")[0], "event-stream");
    freeze(&daemon.0);
    assert_eq!(world.daemon_status()["state"], "unresponsive");
    assert_start_replaces(&world, daemon);
}

#[test]
fn a_first_build_that_is_stuck_is_replaced_once_and_then_reported() {
    let world = World::new().with_env("WHYDEX_FAULT", "longest-stall:3");
    let _started = Started(&world);
    let daemon = faulty_daemon(&world, "hang-in-first-build", "starting");
    assert_start_replaces(&world, daemon);
    world.run(&["daemon", "stop"]).ok();

    let mut start = world.command(&["daemon", "start"]);
    start.env("WHYDEX_FAULT", "longest-stall:1,hang-in-first-build");
    finish(&mut start, b"").fails_with("made no progress");
    assert_eq!(world.daemon_status()["state"], "stopped");
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let world = World::new();
    world.config("exclude = 3");
    world.run(&["daemon", "start"]).fails_with("config.toml");
    assert_eq!(world.daemon_status()["state"], "stopped");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "the socket does not name its process")]
fn a_daemon_whose_lock_was_deleted_is_stopped_even_if_it_is_frozen() {
    for is_frozen in [false, true] {
        let world = World::new();
        let mut daemon = world.daemon();
        if is_frozen {
            freeze(&daemon.0);
        }
        delete_the_lock(&world);
        assert_eq!(world.daemon_status()["pid"], daemon.0.id());
        let stopped = world.run(&["daemon", "stop"]).ok();
        assert_has(&stopped.out, &daemon.0.id().to_string());
        eventually("it has ended", || daemon.0.try_wait().unwrap().is_some());
    }
}

#[test]
fn a_deleted_lock_is_made_again() {
    let world = World::new();
    let daemon = world.daemon();
    let socket = PathBuf::from(text(&world.daemon_status()["socket"]));
    delete_the_lock(&world);
    eventually("the lock is back", || {
        let lock = fs::read_to_string(socket.with_file_name("daemon.lock"));
        lock.is_ok_and(|pid| pid == daemon.0.id().to_string())
    });
    world.run(&["daemon", "run"]).fails_with("already running");
}

#[test]
fn the_log_is_bounded() {
    let world = World::sample();
    world.run(&["index"]).ok();
    let log = PathBuf::from(text(&world.daemon_status()["log"]));
    for _ in 0..3 {
        write(&log, "x".repeat(300_000));
        let _daemon = world.daemon();
        let written = fs::read_to_string(&log).unwrap();
        assert!(written.len() < 1000 && written.contains("is ready"));
    }
    let mut logs = files_in(log.parent().unwrap());
    logs.retain(|file| file.extension() == log.extension());
    assert_eq!(logs.len(), 2, "{logs:?}");
}

#[test]
fn the_debug_log_tells_what_happened_and_holds_no_query_and_no_text_of_a_note() {
    let world = World::daemon_only().with_env("WHYDEX_LOG", "debug");
    let note = "---\nname: marmot\nmodified: ferret\n---\nbadger";
    world.put("app", "a", note);
    let _daemon = world.daemon();
    world.put("app", "b", note);
    let mut logged = String::new();
    for query in ["badger", "walrus", "\"walrus badger\" project:walrus"] {
        for command in ["search", "why", "show"] {
            let ran = world.run(&[command, query]);
            logged.extend(ran.err.lines().filter(|line| line.contains(" DEBUG ")));
        }
    }
    assert_has(&logged, "the daemon answered");
    logged += &fs::read_to_string(text(&world.daemon_status()["log"])).unwrap();
    for part in ["answered in", "indexed 1", "has no clear date"] {
        assert_has(&logged, part);
    }
    for word in ["marmot", "ferret", "badger", "walrus"] {
        assert_lacks(&logged, word);
    }
}

#[test]
fn a_client_logs_why_it_works_alone_only_when_asked() {
    let world = World::sample();
    assert_eq!(world.run(&["list"]).ok().err, "");
    let world = world.with_env("WHYDEX_LOG", "DEBUG");
    assert_has(&world.run(&["list"]).ok().err, "nothing listens");
    let world = world.with_env("WHYDEX_LOG", "tantivy=trace");
    world.run(&["list"]).fails_with("WHYDEX_LOG must be");
}

#[test]
fn installs_and_removes_a_service() {
    let world = World::new();
    let unit = PathBuf::from(text(
        &world.row(&["daemon", "install", "--root", "my notes 100%"])["path"],
    ));
    assert!(unit.starts_with(&world.home));
    let program = std::path::absolute(BINARY).unwrap();
    assert_has(&fs::read_to_string(&unit).unwrap(), arg(&program));
    if let Ok(verified) = world
        .program("systemd-analyze", &["verify", arg(&unit)])
        .output()
    {
        let complaints = String::from_utf8_lossy(&verified.stderr);
        assert!(
            verified.status.success() && !complaints.contains("whydex"),
            "{complaints}"
        );
    }
    world
        .run(&["daemon", "uninstall", "--root", "my notes 100%"])
        .ok();
    assert!(!unit.exists());
}

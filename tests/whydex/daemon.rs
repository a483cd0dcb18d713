//! The daemon's life, its socket, and what it does when events cannot be trusted.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use rustix::process::Signal;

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
    let world = World::sample();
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
    assert_eq!(world.rows(&["search", "database tests"]), without);
    assert_eq!(world.daemon_status()["answered"], 1);
    assert_has(
        &world.run(&["daemon", "stop"]).ok().out,
        &pids[0].to_string(),
    );
    assert_eq!(world.daemon_status()["state"], "stopped");
}

#[test]
fn ends_cleanly_on_sigterm_and_when_its_folder_is_removed() {
    let world = World::new();
    let mut daemon = world.daemon();
    let socket = PathBuf::from(text(&world.daemon_status()["socket"]));
    signal(daemon.0.id(), Signal::TERM);
    assert!(daemon.0.wait().unwrap().success() && !socket.exists());
    let mut daemon = world.daemon();
    fs::remove_dir_all(socket.parent().unwrap()).unwrap();
    eventually("it has ended", || daemon.0.try_wait().unwrap().is_some());
}

#[test]
fn searches_are_answered_while_it_writes() {
    let world = World::new();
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
    let world = World::sample();
    let _daemon = world.daemon();
    let socket = world.daemon_status()["socket"].clone();
    let connect = || UnixStream::connect(text(&socket)).unwrap();
    let _silent: Vec<_> = (0..10).map(|_| connect()).collect();
    let mut slow = connect();
    slow.write_all(b"{\"version\":").unwrap();
    connect().write_all(b"not json\n").unwrap();
    assert!(connect().write_all(&vec![b'x'; 16 << 20]).is_err());
    assert_eq!(world.found("clickstream")[0], "event-stream");
    assert_eq!(world.daemon_status()["answered"], 1);
}

#[test]
fn another_versions_daemon_is_not_used_and_a_newer_one_is_not_replaced() {
    let world = World::sample();
    let socket = PathBuf::from(text(&world.daemon_status()["socket"]));
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = BufReader::new(&stream).read_line(&mut String::new());
            let _ = stream.write_all(b"{\"version\":\"99.0.0\",\"body\":{\"Unknown\":1}}\n");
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
        let world = World::new().with_env("WHYDEX_FAULT", fault);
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

#[test]
#[cfg(target_os = "linux")]
fn an_overflowing_queue_loses_no_write() {
    let world = World::new();
    let mut files = ["a", "b"].map(|name| fs::File::create(world.put("app", name, "")).unwrap());
    world.put("late", "c", "text");
    let daemon = world.daemon();
    signal(daemon.0.id(), Signal::STOP);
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

#[test]
fn the_log_is_bounded_and_holds_no_query() {
    let world = World::sample();
    world.run(&["index"]).ok();
    let log = write(
        text(&world.daemon_status()["log"]).as_ref(),
        "x".repeat(300_000),
    );
    let _daemon = world.daemon();
    world.found("clickstream");
    let written = fs::read_to_string(log).unwrap();
    assert!(
        written.len() < 1000 && written.contains("is ready") && !written.contains("clickstream")
    );
}

#[test]
fn installs_and_removes_a_service() {
    let world = World::new();
    let unit = PathBuf::from(text(
        &world.row(&["daemon", "install", "--root", "my notes 100%"])["path"],
    ));
    assert!(unit.starts_with(&world.home));
    assert_has(&fs::read_to_string(&unit).unwrap(), BINARY);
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

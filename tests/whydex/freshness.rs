//! A write that finished before a query began is in its answer. No test waits for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use crate::world::*;

fn set_mtime(path: &Path, mtime: SystemTime) {
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_modified(mtime).unwrap();
}

#[test]
fn notes_are_created_edited_renamed_and_deleted() {
    with_and_without_daemon(|world| {
        let path = world.put("app", "a", "walrus");
        assert_eq!(world.found("walrus"), ["a"]);
        write(&path, "zebra");
        assert_eq!(
            (world.found("walrus").len(), world.found("zebra").len()),
            (0, 1)
        );
        fs::rename(&path, path.with_file_name("b.md")).unwrap();
        assert_eq!(world.found("zebra"), ["b"]);
        fs::remove_file(path.with_file_name("b.md")).unwrap();
        assert!(world.listed().is_empty());
    });
}

#[test]
fn an_edit_that_keeps_size_and_mtime() {
    with_and_without_daemon(|world| {
        let path = world.put("app", "a", "word00");
        let mtime = fs::metadata(&path).unwrap().modified().unwrap();
        for nth in 10..20 {
            write(&path, format!("word{nth}"));
            set_mtime(&path, mtime);
            assert_eq!(world.found(&format!("word{nth}")), ["a"]);
        }
    });
}

#[test]
fn saves_by_rename_and_as_vim_makes_them() {
    with_and_without_daemon(|world| {
        let path = world.put("app", "a", "walrus first");
        world.listed();
        fs::rename(
            write(&path.with_added_extension("tmp.41.ab12cd"), "walrus zebra"),
            &path,
        )
        .unwrap();
        assert_eq!([world.found("zebra"), world.listed()], [["a"], ["a"]]);
        fs::rename(&path, path.with_file_name("a.md~")).unwrap();
        write(&path.with_file_name(".a.md.swp"), "walrus");
        write(&path, "walrus heron");
        assert_eq!([world.found("heron"), world.listed()], [["a"], ["a"]]);
    });
}

#[test]
fn many_files_deleted_between_two_queries() {
    with_and_without_daemon(|world| {
        let paths: Vec<_> = (0..24)
            .map(|nth| world.put("app", &format!("n{nth}"), format!("walrus {nth}")))
            .collect();
        assert_eq!(world.found("walrus").len(), 24);
        paths[1..]
            .iter()
            .for_each(|path| fs::remove_file(path).unwrap());
        assert_eq!(world.found("walrus"), ["n0"]);
    });
}

#[test]
fn folders_that_are_renamed_or_removed_and_made_again() {
    with_and_without_daemon(|world| {
        world.put("old", "a", "text");
        world.listed();
        fs::rename(
            world.memory("old").parent().unwrap(),
            world.memory("new").parent().unwrap(),
        )
        .unwrap();
        assert_eq!(world.row(&["list"])["project"], "new");
        world.put("new", "b", "text");
        assert_eq!(world.listed(), ["a", "b"]);
        for (folder, name) in [(world.memory("new"), "c"), (world.claude.clone(), "d")] {
            fs::remove_dir_all(folder).unwrap();
            world.put("new", name, "text");
            assert_eq!(world.listed(), [name]);
            world.put("new", name, format!("walrus{name}"));
            assert_eq!(world.found(&format!("walrus{name}")), [name]);
        }
    });
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn links_made_later_and_edits_to_their_targets() {
    with_and_without_daemon(|world| {
        world.put("app", "a", "text");
        world.listed();
        let target = write(&world.home.join("elsewhere/target.md"), "walrus");
        link(&target, &world.memory("app").join("soft.md"));
        assert_eq!(world.found("walrus"), ["soft"]);
        write(&target, "zebra");
        assert_eq!(world.found("zebra"), ["soft"]);
        fs::rename(write(&target.with_extension("new"), "heron"), &target).unwrap();
        assert_eq!(world.found("heron"), ["soft"]);

        link(world.home.join("later"), &world.memory("linked"));
        world.listed();
        write(&world.home.join("later/b.md"), "otter");
        assert_eq!(world.found("otter"), ["b"]);
    });
}

#[test]
fn an_edit_through_another_hard_link() {
    with_and_without_daemon(|world| {
        world.put("app", "a", "text");
        world.listed();
        let twin = write(&world.home.join("twin.md"), "text");
        fs::hard_link(&twin, world.memory("app").join("hard.md")).unwrap();
        world.listed();
        write(&twin, "badger");
        assert_eq!(world.found("badger"), ["hard"]);
    });
}

#[test]
#[cfg_attr(
    wine,
    ignore = "Wine gives a folder's last change as its time of creation"
)]
fn a_changed_config_or_marker() {
    with_and_without_daemon(|world| {
        world.put("one", "a", "text");
        let (repository, memory) = world.repository("code/two");
        write(&memory.join("b.md"), "text");
        assert_eq!(world.listed(), ["a", "b"]);
        world.config("exclude = [\"one\"]\n[roots]\nlater = \"~/later\"");
        assert_eq!(world.listed(), ["b"]);
        write(&world.home.join("later/projects/-p/memory/c.md"), "text");
        for folder in [repository, memory] {
            let marker = write(&folder.join(".whydexignore"), "");
            assert_eq!(world.listed(), ["c"]);
            fs::remove_file(marker).unwrap();
            assert_eq!(world.listed(), ["c"]);
            world.run(&["projects", "--lift", "two", "--yes"]).ok();
            assert_eq!(world.listed(), ["b", "c"]);
        }
    });
}

#[test]
fn only_what_changed_is_indexed_again() {
    let world = World::new();
    world.fill(30);
    assert_eq!(world.row(&["index"])["files_read"], 30);
    world.put("filler1", "filler1", "changed");
    assert_eq!(world.row(&["index"])["files_read"], 1);
    assert_eq!(world.row(&["index"])["files_read"], 0);
}

#[test]
fn old_files_are_trusted_by_their_stamps_and_every_change_still_shows() {
    let world = World::new().long_after();
    world.fill(30);
    let path = world.put("app", "a", "walrus");
    world.put(
        "app",
        "MEMORY",
        "# One\nfirst section\n# Two\nsecond section",
    );
    world.run(&["index"]).ok();
    let assert_read = |files: u32| {
        let report = world.row(&["index"]);
        assert_eq!(report["files_read"], files);
        assert_eq!(report["files_compared"], 0);
    };
    assert_read(0);
    let mtime = fs::metadata(&path).unwrap().modified().unwrap();
    write(&path, "osprey");
    set_mtime(&path, mtime);
    assert_read(1);
    assert_eq!(world.found("osprey"), ["a"]);
    fs::remove_file(&path).unwrap();
    assert!(world.found("osprey").is_empty());
    assert_read(0);
}

#[test]
fn recent_files_are_compared_by_content_also_after_the_clock_is_set_back() {
    let world = World::new().long_after();
    world.fill(30);
    world.run(&["index"]).ok();
    let world = world.with_env("WHYDEX_NOW", "2001-01-01T00:00:00Z");
    for _ in 0..2 {
        let report = world.row(&["index"]);
        assert_eq!(report["files_compared"], 30);
        assert_eq!(report["files_read"], 0);
    }
    let world = world.with_env("WHYDEX_NOW", "yesterday");
    world
        .run(&["index"])
        .fails_with("WHYDEX_NOW must be a time");
}

/// Only on Linux does the daemon watch.
#[test]
#[cfg(target_os = "linux")]
fn the_daemon_scans_only_the_folder_that_had_an_event() {
    let world = World::daemon_only();
    world.fill(40);
    world.run(&["list"]).fails_with("the daemon did not answer");
    let _daemon = world.daemon();
    let at_first = places_scanned(&world);
    assert_eq!(world.listed().len(), 40);
    assert_eq!(places_scanned(&world), at_first);
    // One rename is one event, so the background thread cannot split it into two scans.
    let saved = write(&world.home.join("saved"), "walrus");
    fs::rename(saved, world.memory("filler1").join("filler1.md")).unwrap();
    assert_eq!(world.found("walrus"), ["filler1"]);
    assert_eq!(places_scanned(&world), at_first + 1);
}

#[cfg(target_os = "linux")]
fn places_scanned(world: &World) -> u64 {
    world.daemon_status()["places_scanned"].as_u64().unwrap()
}

/// Only on Linux does the daemon watch.
#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_was_closed_for_a_while_is_found_again() {
    let name = "freshness::a_folder_that_was_closed_for_a_while_is_found_again";
    crate::unprivileged::as_an_ordinary_user(name, || {
        let world = World::daemon_only();
        world.put("app", "a", "walrus");
        let _daemon = world.daemon();
        let memory = world.memory("app");
        for (nth, folder) in memory.ancestors().take(3).enumerate() {
            set_mode(folder, 0).unwrap();
            let (found, status) = (world.found("walrus"), world.daemon_status());
            set_mode(folder, 0o700).unwrap();
            assert!(found.is_empty());
            assert_eq!(status["mode"], "scanning");
            assert_has(text(&status["scan_reason"]), "cannot be watched");

            assert_eq!(world.found("walrus"), ["a"]);
            assert_eq!(world.daemon_status()["mode"], "watching");
            world.put("app", "b", format!("zebra{nth}"));
            assert_eq!(world.found(&format!("zebra{nth}")), ["b"]);
        }
    });
}

#[test]
fn many_small_commits_on_many_cores_leave_a_small_index() {
    let world = World::new().with_env("RAYON_NUM_THREADS", "64");
    world.fill(100);
    let _daemon = world.daemon();
    for nth in 0..80 {
        world.put(
            &format!("filler{}", nth % 20),
            &format!("filler{nth}"),
            format!("edited e{nth}x"),
        );
        assert_eq!(world.found(&format!("e{nth}x")).len(), 1);
    }
    let edited = world.row(&["status"])["index"].clone();
    assert!(edited["segments"].as_u64().unwrap() <= 10, "{edited}");
    assert!(files_in(edited["path"].as_str().unwrap().as_ref()).len() <= 71);
}

const WORDS: [&str; 8] = [
    "walrus", "zebra", "heron", "otter", "badger", "ferret", "marmot", "osprey",
];

fn change_something(world: &World, random: &mut fastrand::Rng) {
    let mut project = || world.memory(&format!("p{}", random.u8(..3)));
    let (folder, other_folder) = (project(), project());
    let mut file = |folder: &PathBuf| {
        folder.join(["a.md", "b.md", "c.md", "sub/d.md", "MEMORY.md"][random.usize(..5)])
    };
    let (path, other) = (file(&folder), file(&other_folder));
    let text: Vec<&str> = (0..random.usize(1..12))
        .map(|_| WORDS[random.usize(..8)])
        .collect();
    let text = text.join(" ");
    let save = |path: &PathBuf| {
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, &text))
    };
    let outside = world.home.join("outside.md");
    // An operation that the tree does not allow just now is one more thing that must change
    // nothing.
    let _ = match random.u8(..16) {
        0..=4 => save(&path),
        5 => save(&path.with_extension("tmp"))
            .and_then(|()| fs::rename(path.with_extension("tmp"), path)),
        6 => fs::remove_file(path),
        7 | 8 => fs::rename(path, other),
        9 => fs::remove_dir_all(&folder).and_then(|()| save(&path)),
        10 => fs::rename(
            folder.parent().unwrap(),
            world
                .memory(&format!("p{}", random.u8(..5)))
                .parent()
                .unwrap(),
        ),
        11 => symlink(&outside, path),
        12 => save(&outside),
        13 => fs::rename(folder.join("sub"), other_folder.join("sub")),
        14 => fs::remove_file(folder.join(".whydexignore"))
            .or_else(|_| fs::write(folder.join(".whydexignore"), "")),
        _ => return world.config(format!("exclude = [\"p{}\"]", random.u8(..9))),
    };
}

fn take_scores(rows: &mut [Value]) -> Vec<f64> {
    rows.iter_mut()
        .filter_map(|row| row.as_object_mut()?.remove("score")?.as_f64())
        .collect()
}

/// Another home folder with the same notes, config and data, and no cache.
fn without_the_cache(world: &World) -> World {
    let mut twin = World::new();
    twin.claude = world.claude.clone();
    twin.env = world.env.clone();
    twin.env.retain(|(name, _)| name != "WHYDEX_FAULT");
    for file in files_in(&world.data())
        .into_iter()
        .chain([world.config_file()])
    {
        if let Ok(bytes) = fs::read(&file) {
            write(
                &twin.home.join(file.strip_prefix(&world.home).unwrap()),
                bytes,
            );
        }
    }
    twin
}

fn follows_a_fresh_build(world: &World, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for step in 0..40 {
        (0..random.u8(1..4)).for_each(|_| change_something(world, &mut random));
        let query = [WORDS[random.usize(..8)], WORDS[random.usize(..8)]].join(" ");
        for arguments in [
            &["search", "--json", "--limit", "50", &query][..],
            &["list", "--json"],
        ] {
            let mut kept = world.run(arguments).rows();
            let mut fresh = without_the_cache(world).run(arguments).rows();
            let (kept_scores, fresh_scores) = (take_scores(&mut kept), take_scores(&mut fresh));
            assert_eq!(kept, fresh, "seed {seed}, step {step}");
            for (kept, fresh) in kept_scores.into_iter().zip(fresh_scores) {
                assert!((kept - fresh).abs() < 1e-4, "seed {seed}, step {step}");
            }
        }
    }
}

#[test]
fn random_operations_give_the_answers_of_a_fresh_build() {
    with_and_without_daemon(|world| follows_a_fresh_build(world, 1));
    follows_a_fresh_build(&World::new().long_after(), 2);
}

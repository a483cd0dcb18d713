//! Damage, a cut export or a cut migration costs only what it hit.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::talk::*;
use crate::world::*;

const PAGE: usize = 4096;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(PACKAGE).join("tests/fixtures").join(name)).unwrap()
}

/// The turn `b` is private, and `gone` is forgotten but still in its transcript.
fn archived() -> (World, Vec<u8>) {
    let world = World::new();
    let open = Talk::in_repository(&world, "app");
    open.turn("a", "the walrus is grey", "Yes.");
    let private = Talk::in_repository(&world, "payroll");
    private.turn("b", "the walrus salary", "It is high.");
    Talk::in_repository(&world, "old").turn("gone", "the walrus left", "Bye.");
    world.config("private = ['payroll']");
    world.enable_archive();
    world.run(&["archive", "forget", "gone", "--yes"]).ok();
    open.expire();
    private.expire();
    let bytes = fs::read(world.archive_file()).unwrap();
    (world, bytes)
}

fn found(world: &World) -> Vec<String> {
    sorted(keys(&world.rows(&["search", "walrus"])))
}

#[test]
fn a_page_without_turns_costs_none_with_or_without_the_cache() {
    let (world, whole) = archived();
    for (number, page) in whole.chunks(PAGE).enumerate() {
        if memchr::memmem::find(page, b"walrus").is_some() {
            continue;
        }
        let mut bytes = whole.clone();
        bytes[number * PAGE..][..PAGE].fill(0);
        write(&world.archive_file(), &whole);
        assert_eq!(found(&world), ["a", "b"]);
        write(&world.archive_file(), &bytes);
        assert_eq!(found(&world), ["a", "b"], "page {number}");
        fs::remove_dir_all(world.cache()).unwrap();
        assert_eq!(found(&world), ["a", "b"], "page {number}");
        let exported = world.run(&["archive", "export"]).ok();
        assert_has(&exported.err, "archive repair");
        assert_has(&exported.out, "is grey");
        assert_lacks(&exported.out, "salary");
    }
}

#[test]
fn a_changed_letter_in_a_folder_makes_no_turn_public() {
    let (world, mut bytes) = archived();
    let field = memchr::memmem::find_iter(&bytes, b"payroll\",\"folder").next();
    bytes[field.unwrap()] ^= 1;
    write(&world.archive_file(), &bytes);
    assert_lacks(&world.export(&[]), "salary");
    assert_has(&world.export(&["--private"]), "salary");
}

#[test]
fn a_repair_saves_the_rest_and_keeps_the_old_file_until_something_is_forgotten() {
    let (world, mut bytes) = archived();
    assert_eq!(world.row(&["archive", "repair"])["damaged"], false);
    let flipped = memchr::memmem::find(&bytes, b"is grey").unwrap();
    bytes[flipped] ^= 1;
    bytes.truncate(bytes.len() - PAGE);
    write(&world.archive_file(), &bytes);
    fs::remove_dir_all(world.cache()).unwrap();
    assert_eq!(found(&world), ["b"]);
    world.run(&["archive", "repair"]).fails_with("--yes");
    let plan = world.row(&["archive", "repair", "--dry-run"]);
    assert_eq!((&plan["saved"], &plan["lost"]), (&json!(1), &json!(1)));
    let mut killed = world.command(&["archive", "repair", "--yes"]);
    finish(killed.env("WHYDEX_FAULT", "kill-in-archive:0"), b"");
    assert_eq!(fs::read(world.archive_file()).unwrap(), bytes);

    let repaired = world.row(&["archive", "repair", "--yes"]);
    let kept = Path::new(text(&repaired["kept"]));
    assert_eq!(fs::read(kept).unwrap(), bytes);
    assert_eq!(world.row(&["archive", "status"])["enabled"], true);
    Talk::in_repository(&world, "new").turn("c", "a new walrus", "Hello.");
    assert_eq!(found(&world), ["b", "c"]);
    let forgot = world.run(&["archive", "forget", "b", "--yes"]).ok();
    assert_has(&forgot.err, "which a repair kept");
    assert!(!kept.exists() && !world.has_stored("salary"));
}

#[test]
fn version_1_survives_a_kill_a_full_disk_and_damage_and_its_owner_is_told_once() {
    let world = World::new();
    let file = write(&world.archive_file(), fixture("archive-v1.db"));
    let old = rusqlite::Connection::open(&file).unwrap();
    old.execute_batch("UPDATE state SET is_capturing = TRUE")
        .unwrap();
    drop(old);
    let whole = fs::read(file).unwrap();
    let list = ["list", "--source", "conversation", "--json"];
    let with = |fault: &str| finish(world.command(&list).env("WHYDEX_FAULT", fault), b"");
    assert_ne!(with("kill-in-archive:0").code, 0);
    let turns = sorted(keys(&with("full-archive:0").ok().rows()));
    assert_eq!(fs::read(world.archive_file()).unwrap(), whole);
    assert!(!turns.is_empty());
    assert_has(&with("").err, "now also keeps");
    assert_lacks(&with("").err, "now also keeps");
    assert_eq!(world.turns(), turns);

    write(&world.archive_file(), [&[0; PAGE], &whole[PAGE..]].concat());
    assert_eq!(world.turns(), turns);
    world.run(&["archive", "repair", "--yes"]).ok();
    assert_eq!(world.row(&["archive", "status"])["enabled"], true);
    assert_eq!(world.turns(), turns);
}

#[test]
fn an_export_carries_sessions_work_and_rewinds_and_says_where_it_ends() {
    let turn = |key: &str, folder: &str| {
        json!({ "version": 2, "turn": key, "agent": "claude-code", "time": TIME, "reader": 4,
            "extent": { "until": TIME, "records": 1 }, "parts": [{ "kind": "prompt", "text": "go" }],
            "rewound": true, "files": { "/shop/a.rs": [7] }, "commits": ["abc1234"],
            "workplace": { "repository": folder, "folder": folder, "launched_in": folder, "slug": "" },
            "sightings": [{ "session": "s", "transcript": "", "line": 1 }] })
    };
    let (world, token) = (World::new(), made_up_token());
    let lines = [
        turn("a", "/shop"),
        turn("b", "/blog"),
        json!({ "version": 2, "session": "s", "title": format!("Zqxwalrus {token}") }),
        json!({ "version": 2, "end": 3 }),
    ];
    let lines = lines.map(|line| format!("{line}\n"));
    for cut in [lines[..3].concat(), lines[1..].concat()] {
        world.import(&cut).fails_with("cut short");
    }
    assert!(!world.archive_file().exists());
    world.import(&lines.concat().repeat(2)).ok();
    let exported = world.export(&["--private"]);
    for part in ["Zqxwalrus", "\"rewound\":true", "a.rs\":[7]", "abc1234"] {
        assert_has(&exported, part);
    }
    assert!(!world.has_stored(&token[4..]));
    assert_lacks(
        &world.export(&["--private", "--project", "shop"]),
        "Zqxwalrus",
    );
    world.run(&["archive", "forget", "b", "--yes"]).ok();
    world.import(&exported).ok();
    assert!(!world.has_stored("Zqxwalrus") && !world.has_stored("zqxwalrus"));
}

#[test]
fn a_repair_says_what_is_lost_and_that_the_archive_is_off() {
    let (world, mut bytes) = archived();
    let flipped = memchr::memmem::find(&bytes, b"is grey").unwrap();
    bytes[flipped] ^= 1;
    write(&world.archive_file(), bytes);
    let repaired = world.run(&["archive", "repair", "--yes"]).ok();
    assert_has(&repaired.out, "Known to be lost: 1 turn.");
    assert_lacks(&repaired.err, "is off");
    write(&world.archive_file(), "");
    assert_has(
        &world.run(&["archive", "repair", "--yes"]).ok().err,
        "is off now",
    );
}

#[test]
#[cfg(unix)]
fn failing_writes_keep_no_remembered_project_out_of_an_export() {
    let world = World::new();
    write(&world.archive_file(), fixture("archive-v1.db"));
    let whole = world.export(&[]);
    let export = || {
        write(&world.archive_file(), fixture("archive-v1.db"));
        // There is a new repository to remember.
        Talk::in_repository(&world, "new").turn("a", "one", "1");
        let limited = "trap '' XFSZ; ulimit -f 0; exec \"$0\" archive export";
        let arguments = ["-c", limited, env!("CARGO_BIN_EXE_whydex")];
        let ran = finish(&mut world.program("sh", &arguments), b"").ok();
        assert_has(&ran.err, "cannot remember");
        ran
    };
    assert_eq!(export().out, whole);
    fs::remove_file(world.data().join("repositories.json")).unwrap();
    assert_has(&export().err, "marks cannot be read or saved");
}

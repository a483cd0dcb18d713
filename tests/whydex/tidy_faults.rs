//! A kill, a full disk or a damaged journal loses nothing.

use std::fs;

use crate::tidy::awkward;
use crate::world::*;

#[test]
fn a_fault_at_any_step_of_a_change_or_of_its_undo_loses_nothing() {
    for (fault, hits_undo) in [
        ("kill", false),
        ("full-disk", false),
        ("fail-once", false),
        ("kill", true),
        ("full-disk", true),
    ] {
        let (world, [a, _, _, linked, other]) = awkward();
        let before = tree(&world.claude);
        let promote = ["promote", "--yes", arg(&a), arg(&linked), arg(&other)];
        let steps = (0..).take_while(|step| {
            if hits_undo {
                world.run(&promote).ok();
            }
            let mut command = world.command(if hits_undo {
                &["undo", "--yes"]
            } else {
                &promote
            });
            let ran = finish(command.env("WHYDEX_FAULT", format!("{fault}:{step}")), b"");
            if ran.err.contains("nothing was changed") {
                assert_eq!(tree(&world.claude), before, "{fault}:{step}");
            }
            assert!(world.run(&["undo", "--yes"]).code <= 1, "{fault}:{step}");
            assert_eq!(tree(&world.claude), before, "{fault}:{step}");
            assert_eq!(world.run(&["undo", "--yes"]).code, 1);
            ran.code != 0
        });
        assert!(steps.count() > 12);
    }
}

#[test]
fn with_no_room_for_the_journal_nothing_is_touched() {
    let (world, [a, ..]) = awkward();
    let before = tree(&world.claude);
    world
        .shell(&format!("ulimit -f 0; whydex forget --yes {}", arg(&a)))
        .fails_with("nothing was changed");
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn a_damaged_journal_is_set_aside_and_never_restored_from() {
    let (world, [a, b, ..]) = awkward();
    [&a, &b]
        .iter()
        .for_each(|note| drop(world.run(&["forget", "--yes", arg(note)]).ok()));
    let entry = world.data().join("journal/2.json");
    write(
        &entry,
        fs::read_to_string(&entry)
            .unwrap()
            .replace("reason of b", "reason of x"),
    );
    world.run(&["undo", "--yes"]).fails_with("set aside");
    assert!(!a.exists() && !b.exists());
    assert_eq!(files_in(&world.data().join("journal")).len(), 2);
}

/// The fixture was written by version 1 of the format, and must never be changed.
#[test]
fn a_journal_of_version_1_still_opens() {
    let world = World::new();
    let frozen = fs::read_to_string(format!("{PACKAGE}/tests/fixtures/journal-v1.json")).unwrap();
    write(
        &world.data().join("journal/1.json"),
        frozen.replace("/home/dev", arg(&world.home)),
    );
    write(
        &world.claude.join("rules/a.md"),
        "# a\n\nAsk first. café 100%\n",
    );
    world.put("app", "MEMORY", "# Memory\r\n");
    assert_eq!(
        world.row(&["undo", "--list"])["summary"],
        "promote a and 1 other note"
    );
    world.run(&["undo", "--yes"]).ok();
    let read = |name| fs::read_to_string(world.memory("app").join(name)).unwrap();
    assert_eq!(
        [read("a.md"), read("MEMORY.md")],
        ["Ask first. café 100%\n", "# Memory\r\n- [A](a.md)\r\n"]
    );
    assert_eq!(
        fs::read_link(world.memory("app").join("b.md"))
            .unwrap()
            .to_str(),
        Some("../b.md")
    );
    assert_eq!(world.row(&["list"])["modified"], "2026-03-01T00:00:00Z");
    assert!(!world.claude.join("rules").exists());
}

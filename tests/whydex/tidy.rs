//! `forget`, `promote` and `undo`, when nothing fails.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::terminal::Terminal;
use crate::world::*;

const INDEX: &str = "# Memory\r\n- [A](a.md) — first\r\n- [B](b.md), [C](sub/c.md)\r\n- [[linked]]";

/// Notes of several awkward kinds, behind a MEMORY.md that is a symlink.
pub fn awkward() -> (World, [PathBuf; 5]) {
    let world = World::new();
    let rule = |name: &str| {
        note(
            name,
            "Ask first",
            "feedback",
            &format!("Ask before {name}.\n\n**Why:** reason of {name}."),
        )
    };
    link(
        write(&world.claude.join("synced/index.md"), INDEX),
        &world.memory("app").join("MEMORY.md"),
    );
    let linked = world.memory("app").join("linked.md");
    link(
        write(&world.claude.join("synced/target.md"), rule("linked")),
        &linked,
    );
    world.put("other", "MEMORY", b"caf\xe9\n- [A](a.md)\n");
    let notes = [
        world.put("app", "a", rule("a")),
        world.put("app", "b", [rule("b").as_bytes(), b"\xff100%"].concat()),
        world.put("app", "sub/c", rule("c")),
        linked,
        world.put("other", "a", rule("other")),
    ];
    fs::set_permissions(&notes[1], fs::Permissions::from_mode(0o600)).unwrap();
    fs::set_permissions(
        world.claude.join("synced/index.md"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    (world, notes)
}

fn index(world: &World) -> String {
    fs::read_to_string(world.memory("app").join("MEMORY.md")).unwrap()
}

#[test]
fn forget_takes_the_notes_and_their_entries_and_undo_brings_back_every_byte() {
    let (world, [a, b, _, linked, _]) = awkward();
    let (before, mtime) = (
        tree(&world.claude),
        fs::metadata(&a).unwrap().modified().unwrap(),
    );
    let id = world.row(&["show", arg(&a)])["id"].clone();
    let out = world
        .run(&["forget", "--yes", text(&id), arg(&b), arg(&linked)])
        .ok()
        .out;
    assert_has(&out, "-- [A](a.md) — first");
    assert_eq!(index(&world), "# Memory\r\n- [C](sub/c.md)\r\n");
    assert!(
        world.memory("app").join("MEMORY.md").is_symlink()
            && world.claude.join("synced/target.md").exists()
    );
    assert_eq!(world.listed(), ["a", "c"]);
    fs::remove_dir_all(world.cache()).unwrap();
    world.run(&["undo", "--yes"]).ok();
    assert_eq!(
        (
            tree(&world.claude),
            fs::metadata(&a).unwrap().modified().unwrap()
        ),
        (before, mtime)
    );
    assert_eq!(world.run(&["undo", "--yes"]).code, 1);
}

#[test]
fn nothing_changes_without_consent() {
    let (world, [a, ..]) = awkward();
    let before = tree(&world.claude);
    for verb in ["forget", "promote"] {
        assert_has(
            &world.run(&[verb, "--dry-run", "--yes", arg(&a)]).ok().out,
            "-Ask before a.",
        );
        finish(&mut world.command(&[verb, arg(&a)]), b"y\n").fails_with("--yes");
        assert_eq!(
            Terminal::open(&world, &[verb, arg(&a)], (200, 60))
                .shows("[y/N]")
                .press("\r")
                .exit_code(),
            1
        );
    }
    assert_eq!(tree(&world.claude), before);
    assert_eq!(
        Terminal::open(&world, &["forget", arg(&a)], (200, 60))
            .shows("[y/N]")
            .press("y\r")
            .exit_code(),
        0
    );
    assert!(!a.exists());
}

#[test]
fn a_file_that_changed_after_the_plan_was_shown_is_refused() {
    for changes_note in [true, false] {
        let (world, [a, ..]) = awkward();
        let mut terminal = Terminal::open(&world, &["forget", arg(&a)], (250, 60));
        terminal.shows("[y/N]");
        write(
            &if changes_note {
                a
            } else {
                world.memory("app").join("MEMORY.md")
            },
            "newer text",
        );
        let before = tree(&world.claude);
        assert_eq!(
            terminal
                .press("y\r")
                .shows("has changed since the plan")
                .exit_code(),
            2
        );
        assert_eq!(tree(&world.claude), before);
    }
}

#[test]
fn only_indexed_memory_notes_can_be_named() {
    let (world, [a, ..]) = awkward();
    world.config("exclude = [\"other\"]");
    let others = [
        write(&world.home.join("diary.md"), "text"),
        write(&world.claude.join("CLAUDE.md"), "text"),
        world.memory("app").join("MEMORY.md"),
        world.memory("other").join("a.md"),
        world.memory("app"),
    ];
    let before = tree(&world.claude);
    for other in others {
        world
            .run(&["forget", "--yes", arg(&a), arg(&other)])
            .fails_with("is not");
    }
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn a_second_name_for_a_note_does_not_stand_for_it_and_mentions_are_pointed_out() {
    let (world, [a, ..]) = awkward();
    let alias = world.memory("other").join("alias.md");
    link(&a, &alias);
    world
        .run(&["forget", "--yes", arg(&alias)])
        .fails_with("only a symlink");
    world.put("app", "topics", "# Topics\n- [A](a.md)\n");
    assert_has(
        &world.run(&["forget", "--yes", arg(&a)]).ok().err,
        "topics.md:2 also speaks of it",
    );
}

#[test]
fn promote_writes_one_rule_with_all_the_reasons_and_overwrites_none() {
    let (world, [a, .., other]) = awkward();
    let existing = write(&world.claude.join("rules/a.md"), "mine");
    world.run(&["promote", "--yes", arg(&a), arg(&other)]).ok();
    let rule = fs::read_to_string(world.claude.join("rules/a-2.md")).unwrap();
    assert_eq!(
        rule,
        "# a\n\nAsk first\n\nAsk before a.\n\n**Why:** reason of a.\n\n**Why:** reason of other.\n"
    );
    assert_eq!(fs::read_to_string(existing).unwrap(), "mine");
    assert!(!a.exists() && !other.exists());
    assert_eq!(
        fs::read(world.memory("other").join("MEMORY.md")).unwrap(),
        b"caf\xe9\n"
    );
}

#[test]
fn a_promoted_note_imports_nothing() {
    let world = World::new();
    let path = world.put(
        "app",
        "a",
        "Read @~/.ssh/config, not `@acme/ui` or dev@example.com.",
    );
    world.run(&["promote", "--yes", arg(&path)]).ok();
    assert_has(
        &fs::read_to_string(world.claude.join("rules/a.md")).unwrap(),
        "Read `@~/.ssh/config`, not `@acme/ui` or dev@example.com.",
    );
}

#[test]
fn promote_refuses_secrets_and_private_notes() {
    let (world, [a, .., other]) = awkward();
    let leaky = world.put("app", "leaky", made_up_token());
    world.config("private = [\"other\"]");
    let before = tree(&world.claude);
    world
        .run(&["promote", "--yes", arg(&a), arg(&leaky)])
        .fails_with("holds a secret");
    world
        .run(&["promote", "--yes", arg(&a), arg(&other)])
        .fails_with("private");
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn undo_keeps_later_edits_and_never_overwrites_newer_text() {
    let (world, [a, b, ..]) = awkward();
    world.run(&["forget", "--yes", arg(&a)]).ok();
    world.run(&["promote", "--yes", arg(&b)]).ok();
    write(
        &world.memory("app").join("MEMORY.md"),
        index(&world) + "\r\n- [New](new.md)\r\n",
    );
    write(&a, "newer");
    world
        .run(&["undo", "--yes", "1"])
        .fails_with("written again");
    assert_eq!(fs::read_to_string(&a).unwrap(), "newer");
    fs::remove_file(&a).unwrap();
    world.run(&["undo", "--yes", "1"]).ok();
    world
        .run(&["undo", "--yes", "1"])
        .fails_with("already undone");

    let rule = write(&world.claude.join("rules/b.md"), "edited");
    assert_has(&world.run(&["undo", "--yes"]).ok().err, "edited since");
    assert_eq!(index(&world), format!("{INDEX}\r\n- [New](new.md)\r\n"));
    assert!(a.exists() && b.exists() && fs::read(rule).unwrap() == b"edited");
}

#[test]
fn purge_leaves_no_trace_of_a_forgotten_secret() {
    let (world, token) = (awkward().0, made_up_token());
    let leaky = world.put("app", "leaky", &token);
    world.run(&["forget", "--yes", arg(&leaky)]).ok();
    assert_eq!(world.row(&["undo", "--list"])["summary"], "forget leaky");
    let holders = || {
        tree(&world.home)
            .into_values()
            .filter(|(_, bytes)| bytes.to_lowercase().contains(&token[10..].to_lowercase()))
            .count()
    };
    world.run(&["undo", "--purge"]).fails_with("--yes");
    assert!(holders() > 0);
    world.run(&["undo", "--purge", "--yes"]).ok();
    assert_eq!((holders(), world.rows(&["undo", "--list"]).len()), (0, 0));
    assert_eq!(
        world.row(&["forget", "--yes", arg(&world.memory("app").join("a.md"))])["id"],
        2
    );
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_changes_and_as_many_undos_restore_the_tree(changes in prop::collection::vec((any::<bool>(), prop::collection::vec(0..5_usize, 1..3)), 1..5)) {
        let (world, notes) = awkward();
        let mut trees = Vec::new();
        for (promotes, chosen) in changes {
            let before = tree(&world.claude);
            let named: Vec<&str> = chosen.iter().map(|&nth| arg(&notes[nth])).collect();
            let are_there = chosen.iter().all(|&nth| notes[nth].exists());
            let ran = world.run(&[&[if promotes { "promote" } else { "forget" }, "--yes"], &named[..]].concat());
            prop_assert_eq!((ran.code == 0, tree(&world.claude) != before), (are_there, are_there), "{}", ran.err);
            trees.extend(are_there.then_some(before));
        }
        for before in trees.into_iter().rev() {
            world.run(&["undo", "--yes"]).ok();
            prop_assert_eq!(tree(&world.claude), before);
        }
    }
}

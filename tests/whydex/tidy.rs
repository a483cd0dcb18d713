//! `forget` and `undo`, and what every change to files has in common.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::terminal::Terminal;
use crate::world::*;

const INDEX: &str = "# Memory\r\n- [A](a.md) — first\r\n- [B](b.md), [C](sub/c.md)\r\n- [[linked]]";

/// Makes `path` a symlink to `target`, or a copy of it where there are no symlinks.
pub fn link_or_copy(target: &Path, path: &Path) {
    if HAS_SYMLINKS {
        link(target, path);
    } else {
        write(path, fs::read(target).unwrap());
    }
}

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
    link_or_copy(
        &write(&world.claude.join("synced/index.md"), INDEX),
        &world.memory("app").join("MEMORY.md"),
    );
    let linked = world.memory("app").join("linked.md");
    link_or_copy(
        &write(&world.claude.join("synced/target.md"), rule("linked")),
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
    set_mode(&notes[1], 0o400).unwrap();
    set_mode(&world.claude.join("synced/index.md"), 0o640).unwrap();
    (world, notes)
}

pub fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

pub fn index(world: &World) -> String {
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
    let forget = |consent| world.run(&["forget", consent, text(&id), arg(&b), arg(&linked)]);
    assert_has(&forget("--dry-run").ok().out, "-- [A](a.md) — first");
    forget("--yes").ok();
    assert_eq!(index(&world), "# Memory\r\n- [C](sub/c.md)\r\n");
    assert_eq!(
        world.memory("app").join("MEMORY.md").is_symlink(),
        HAS_SYMLINKS
    );
    assert!(world.claude.join("synced/target.md").exists());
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
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn nothing_changes_without_consent() {
    let (world, [a, b, ..]) = awkward();
    let before = tree(&world.claude);
    for verb in ["forget", "merge", "promote"] {
        assert_has(
            &world
                .run(&[verb, "--dry-run", "--yes", arg(&b), arg(&a)])
                .ok()
                .out,
            "-Ask before a.",
        );
        finish(&mut world.command(&[verb, arg(&b), arg(&a)]), b"y\n").fails_with("--yes");
        assert_eq!(
            Terminal::open(&world, &[verb, arg(&b), arg(&a)], (200, 90))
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
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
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
#[cfg_attr(wine, ignore = "Wine makes no symlinks")]
fn a_second_name_for_a_note_does_not_stand_for_it_and_mentions_are_pointed_out() {
    let (world, [a, ..]) = awkward();
    let alias = world.memory("other").join("alias.md");
    link(&a, &alias);
    world
        .run(&["forget", "--yes", arg(&alias)])
        .fails_with("only a symlink");
    world.put("app", "topics", "# Topics\n- [A](a.md)\n");
    let remarks = world.run(&["forget", "--yes", arg(&a)]).ok().err;
    assert_has(&remarks, "topics.md:2 also speaks of it");
    assert_has(&remarks, "alias.md in other is a symlink");
}

#[test]
fn forget_takes_whole_entries_however_they_link_and_leaves_sentences() {
    let world = World::new();
    let a = world.put("app", "a", "Deploy on Fridays.");
    world.put("app", "b", "Tag first.");
    let by_home = "- [A](~/.claude/projects/-home-dev-app/memory/a.md) — shared\n";
    let staying = "- [B](b.md) — unlike [A](a.md), tag first\n\
                   - Always read [the calendar](a.md) before a release\n\
                   Nobody deploys alone, as [[a]] explains.\n";
    let entry = "- [A](a.md) — deploy on Fridays, see [[b]]\n";
    world.put("app", "MEMORY", format!("{entry}{by_home}{staying}"));
    world.put("other", "a", "Another note of the same name.");
    let other = world.put("other", "MEMORY", format!("{by_home}- [Ours](a.md)\n"));

    let remarks = world.run(&["forget", "--yes", arg(&a)]).ok().err;
    assert_eq!(index(&world), staying);
    assert_eq!(read(&other), "- [Ours](a.md)\n");
    assert_has(&remarks, "MEMORY.md:4 also speaks of it");
}

#[test]
fn undo_puts_each_wrapped_entry_back_whole() {
    const WRAPPED: &str = "- [A](a.md)\n  read this first\n- [B](b.md)\n  read this first\n";
    for forgotten in ["a", "b"] {
        let world = World::new();
        world.put("app", "MEMORY", WRAPPED);
        let note = world.put("app", forgotten, "text");
        world.run(&["forget", "--yes", arg(&note)]).ok();
        world.put("app", "MEMORY", index(&world) + "- [C](c.md)\n");
        world.run(&["undo", "--yes"]).ok();
        assert_eq!(index(&world), format!("{WRAPPED}- [C](c.md)\n"));
    }
}

#[test]
fn a_note_that_was_written_again_holds_back_no_other() {
    let (world, [a, b, c, ..]) = awkward();
    let before = tree(&world.claude);
    world
        .run(&["promote", "--yes", arg(&a), arg(&b), arg(&c)])
        .ok();
    write(&a, "newer");

    let report = world.row(&["undo", "--yes"]);
    let rule = native(world.claude.join("rules/a.md"));
    assert_eq!(report["left"], serde_json::json!([a, rule]));
    assert!(b.exists() && c.exists() && rule.exists());
    assert_eq!((read(&a), index(&world)), ("newer".into(), INDEX.into()));
    assert_has(&world.run(&["undo", "--list"]).out, "partly undone");
    assert_eq!(world.run(&["undo", "--yes"]).code, 1);

    fs::remove_file(&a).unwrap();
    world.run(&["undo", "--yes"]).ok();
    assert_eq!(tree(&world.claude), before);
}

#[test]
fn undo_of_a_merge_keeps_what_was_added_to_the_result() {
    let (world, [a, _, c, ..]) = awkward();
    let original = read(&a);
    world.run(&["merge", "--yes", arg(&a), arg(&c)]).ok();
    write(&a, read(&a) + "Added later.\n");
    world.run(&["undo", "--yes"]).ok();
    assert_eq!(read(&a), original + "Added later.\n");
    assert!(c.exists() && index(&world) == INDEX);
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

/// A verb, and the notes that it is given.
fn any_change() -> impl Strategy<Value = (&'static str, Vec<usize>)> {
    let notes = prop::sample::subsequence(vec![0, 1, 2, 3, 4], 1..=2).prop_shuffle();
    (
        prop::sample::select(vec!["forget", "merge", "promote"]),
        notes,
    )
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        max_shrink_iters: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_changes_undone_in_any_order_restore_the_tree(
        changes in prop::collection::vec(any_change(), 2..6),
        order in Just(vec![1, 2, 3, 4, 5]).prop_shuffle(),
    ) {
        let (world, notes) = awkward();
        let original = tree(&world.claude);
        let mut made = 0;
        for (verb, chosen) in changes {
            let mut arguments = vec![verb, "--yes"];
            arguments.extend(chosen.iter().map(|&nth| arg(&notes[nth])));
            let before = tree(&world.claude);
            let is_done = world.run(&arguments).code == 0;
            prop_assert_eq!(tree(&world.claude) != before, is_done);
            made += usize::from(is_done);
        }
        for id in order.into_iter().filter(|&id| id <= made) {
            world.run(&["undo", "--yes", &id.to_string()]).ok();
        }
        // A file that one change wrote and a later one edited is left until both are undone.
        if world.run(&["undo", "--list"]).out.contains("partly undone") {
            while world.run(&["undo", "--yes"]).code == 0 {}
        }
        prop_assert_eq!(tree(&world.claude), original);
    }
}

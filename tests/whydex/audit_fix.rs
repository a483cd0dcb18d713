use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::world::*;

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn checks(world: &World) -> Vec<String> {
    let findings = world.rows(&["audit"]);
    (findings.iter().map(|row| text(&row["check"]).into())).collect()
}

/// Fixes, and shows on the way that a dry run and a second run change nothing, and that one undo
/// gives every byte back.
#[track_caller]
fn fix(world: &World, arguments: &[&str]) -> Value {
    let run = |consent| world.row(&[&["audit", "--fix", consent], arguments].concat());
    let before = tree(&world.claude);
    let planned = run("--dry-run");
    assert_eq!(tree(&world.claude), before);
    let done = run("--yes");
    assert_eq!(done["applied"], true, "{done}");
    assert_eq!(done["files"], planned["files"]);
    let after = tree(&world.claude);
    assert_eq!(run("--yes")["files"], json!([]));
    world.run(&["undo", "--yes"]).ok();
    assert_eq!(tree(&world.claude), before);
    run("--yes");
    assert_eq!(tree(&world.claude), after);
    done
}

#[test]
fn many_fixes_are_one_change_that_leaves_other_bytes_alone() {
    let world = World::new();
    let index = world.put(
        "app",
        "MEMORY",
        b"\xef\xbb\xbf# Caf\xe9\r\n- [Gone](gone.md) \xff\r\n- [A](a.md)",
    );
    let a = world.put(
        "app",
        "a",
        b"---\r\nname: x: \xe9\r\ndescription: `c` d\r\n---\r\n",
    );
    world.put(
        "app",
        "b (1)",
        note("B [new]", "see [[x]](y.md)", "user", "text"),
    );
    let utf16 =
        |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let other = world.put("other", "MEMORY", utf16("\u{feff}- gone.md\r\n"));
    world.put("other", "c", "text");

    assert_eq!(fix(&world, &[])["summary"], "fix 5 findings");
    let expected: [&[u8]; 2] = [
        b"\xef\xbb\xbf# Caf\xe9\r\n- [A](a.md)\r\n",
        "- [B new](b%20%281%29.md) — see x (y.md)\r\n".as_bytes(),
    ];
    assert_eq!(fs::read(index).unwrap(), expected.concat());
    assert_eq!(
        fs::read(a).unwrap(),
        b"---\r\nname: \"x: \xe9\"\r\ndescription: \"`c` d\"\r\n---\r\n"
    );
    assert!(
        fs::read(other)
            .unwrap()
            .starts_with(&utf16("\u{feff}- [c](c.md)"))
    );
    world.run(&["audit"]).ok();
}

#[test]
fn a_dead_entry_goes_and_a_sentence_keeps_its_words() {
    for (before, after) in [
        ("- [G](g.md) — wrapped\n  on\n- [[h]]\n- b.md\n", "- b.md\n"),
        ("- [G](g.md) — see [[b]]\n- b.md\n", "- b.md\n"),
        (
            "- [G](g.md), [H](h.md)\n- See [I](i.md).\n- b.md\n",
            "- b.md\n",
        ),
        (
            "| b.md | x |\n|-|-|\n| G | [G](g.md) |\n",
            "| b.md | x |\n|-|-|\n",
        ),
        ("- [g.md](g.md), [B](b.md)\n", "- g, [B](b.md)\n"),
        ("- [G](g.md)\n    - [B](b.md)\n", "- G\n    - [B](b.md)\n"),
        (
            "- [G](g.md) https://example.com\n- b.md",
            "- G https://example.com\n- b.md",
        ),
        (
            "- Never force-push ([why](g.md))\n- b.md\n",
            "- Never force-push (why)\n- b.md\n",
        ),
    ] {
        let world = World::new();
        let index = world.put("app", "MEMORY", before);
        world.put("app", "b", "text");
        fix(&world, &[]);
        assert_eq!(read(&index), after);
        world.run(&["audit"]).ok();
    }
}

#[test]
fn notes_are_listed_only_as_far_as_they_load() {
    let world = World::new();
    let index = world.put(
        "app",
        "MEMORY",
        "- [G](g.md)\n".to_owned() + &"- x\n".repeat(198),
    );
    for name in ["a", "b", "c"] {
        world.put("app", name, note(name, &"long ".repeat(30), "user", "text"));
    }
    assert_has(&fix(&world, &[])["remarks"].to_string(), "1 more note");
    assert_eq!(checks(&world), ["unlisted", "index-near-limit"]);

    write(&index, format!("{}\n", "x".repeat(24_950)));
    fix(&world, &[]);
    assert!(read(&index).ends_with("x\n- [a](a.md)\n- [b](b.md)\n- [c](c.md)\n"));
    assert_eq!(checks(&world), ["index-near-limit"]);
}

#[test]
fn a_secret_is_redacted_only_when_asked_and_is_never_printed() {
    let world = World::new();
    let token = made_up_token();
    let key = "MIIEowIBAAKCAQEA7bq98y3kLm2Zr5Tn8Vx1Wc4Yd6Fh0Js3Kp9Lq2Nt5Pv8Rw1";
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let body = format!(
        "password=hunter2x9 first\npostgres://app:s3cr3tpw9@db/x\n{begin}\n{key}\n{key}\n{end}\nlast"
    );
    let path = world.put(
        "app",
        "a",
        note("a", &format!("use: {token}"), "user", &body),
    );
    let index = world.put("app", "MEMORY", "# Memory\n");

    let plain = fix(&world, &[]).to_string();
    assert_has(&plain, "--check secret");
    assert_has(&read(&path), &token);
    let asked = fix(&world, &["--check", "secret"]).to_string();
    for secret in [&token[4..], "hunter2x9", "s3cr3tpw9", key] {
        for shown in [&plain, &asked, &read(&path), &read(&index)] {
            assert_lacks(shown, secret);
        }
    }
    assert_has(&read(&path), "password=REDACTED first\n");
    assert_has(&read(&path), "\nlast");
    world.run(&["audit"]).ok();
}

/// A repository with memory, moved from `old/app` to `new/app`. Returns both memory folders.
fn moved_repository(world: &World) -> [std::path::PathBuf; 2] {
    let (repository, old) = world.repository("old/app");
    write(&old.join("MEMORY.md"), "# Memory\n- [A](sub/a.md)\n");
    write(&old.join("sub/a.md"), "walrus");
    world.run(&["audit"]).ok();
    fs::remove_dir_all(repository).unwrap();
    [old, world.repository("new/app").1]
}

#[test]
fn an_orphan_moves_to_its_repository_only_when_asked() {
    let world = World::new();
    let [old, new] = moved_repository(&world);
    assert_eq!(world.row(&["audit", "--fix", "--yes"])["applied"], false);
    fix(&world, &["--check", "orphaned"]);
    assert!(!old.exists());
    assert_eq!(read(&new.join("sub/a.md")), "walrus");
    world.run(&["audit"]).ok();
}

#[test]
fn an_orphan_joins_newer_memory_and_replaces_nothing() {
    let world = World::new();
    let [old, new] = moved_repository(&world);
    write(&new.join("MEMORY.md"), "# Memory\n- [B](b.md)\n");
    write(&new.join("b.md"), "newer");
    let clash = write(&old.join("b.md"), "older");
    let refused = world.row(&["audit", "--fix", "--check", "orphaned", "--yes"]);
    assert_eq!(refused["applied"], false);
    assert_has(&refused["remarks"].to_string(), "already exists");

    fs::remove_file(clash).unwrap();
    fix(&world, &["--check", "orphaned"]);
    assert_eq!(
        read(&new.join("MEMORY.md")),
        "# Memory\n- [B](b.md)\n\n- [A](sub/a.md)\n"
    );
    world.run(&["audit"]).ok();
}

#[test]
fn an_orphan_stays_if_its_new_path_is_a_guess_or_less_private() {
    let arguments = ["audit", "--fix", "--check", "orphaned", "--yes"];
    let world = World::new();
    moved_repository(&world);
    world.repository("third/app");
    assert_eq!(world.row(&arguments)["applied"], false);

    let world = World::new();
    world.config("private = [\"~/old/app\"]");
    moved_repository(&world);
    assert_eq!(checks(&world), ["orphaned"]);
    assert_eq!(world.row(&arguments)["applied"], false);
}

#[test]
fn a_fix_needs_consent_and_its_printed_command_works() {
    let world = World::new();
    for project in ["app", "other"] {
        world.put(project, "MEMORY", "- [G](g.md)\n");
    }
    world.run(&["audit", "--fix"]).fails_with("--yes");
    world.run(&["audit", "--yes"]).fails_with("--fix");
    let command = world.row(&["audit"])["command"].clone();
    world.shell(&format!("{} --yes", text(&command))).ok();
    assert_eq!(world.row(&["audit"])["project"], "other");
}

#[test]
fn one_run_finishes_whatever_the_index_looks_like() {
    let openings = [
        "- ", "- ", "  - ", "    - ", "1. ", "", "> ", "| ", "## ", "- See ", "\n",
    ];
    let pieces = [
        "[A](a.md)",
        "[[b_note]]",
        "b_note",
        "`c.md`",
        "[G](g.md)",
        "[g.md](g.md)",
        "[[h]]",
        "`i.md`",
        "[J](j (1).md)",
        "— words",
        "and",
        "|",
        "https://example.com",
    ];
    let world = World::new();
    let mut random = fastrand::Rng::with_seed(7);
    for nth in 0..150 {
        let mut index = String::new();
        for _ in 0..random.usize(..6) {
            let words: Vec<&str> = (0..random.usize(1..4))
                .filter_map(|_| random.choice(pieces))
                .collect();
            index += &format!("{}{}\n", random.choice(openings).unwrap(), words.join(" "));
        }
        let project = format!("app{nth}");
        world.put(&project, "MEMORY", index);
        for name in ["a", "b_note", "c"] {
            world.put(&project, name, "text");
        }
    }
    assert_eq!(world.row(&["audit", "--fix", "--yes"])["applied"], true);
    let report = world.run(&["audit", "--severity", "warning"]).out;
    assert_eq!(report, "Nothing to report.\n");
}

#[test]
fn the_plan_says_when_a_dead_entry_takes_a_summary_with_it() {
    let world = World::new();
    world.put(
        "app",
        "MEMORY",
        "- [A](a.md)\n- [B](b.md) — never deploy on Fridays\n",
    );
    assert_has(
        text(&fix(&world, &[])["remarks"][0]),
        "1 dead link with a summary, such as \"never deploy on Fridays\"",
    );
}

//! An audit and a dry run fit a screen, and an index that is too long is mended.

use std::fs;
use std::path::{Path, PathBuf};

use crate::terminal::Terminal;
use crate::world::*;

const RULE: &str = "- Never deploy on a Friday.";

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// Thirty projects with four dead links each, and a secret in the last.
fn untidy_world() -> World {
    let world = World::new();
    for nth in 0..30 {
        let index = "- [A](a.md)\n- [B](b.md)\n- [C](c.md)\n- [D](d.md)\n";
        world.put(&format!("app{nth}"), "MEMORY", index);
    }
    world.put("zoo", "key", format!("Use {}", made_up_token()));
    world
}

/// The lines that list so many notes from `first` on, which are written too.
fn entries(world: &World, first: usize, count: usize) -> String {
    let entry = |nth| {
        world.put("app", &format!("n{nth}"), "text");
        format!("- [N{nth}](n{nth}.md) — note {nth}\n")
    };
    (first..first + count).map(entry).collect()
}

/// Fixes, and shows that the index then loads, that no line is lost, and that one undo is exact.
#[track_caller]
fn split(world: &World) -> [String; 2] {
    let paths: [PathBuf; 2] =
        ["MEMORY.md", "MEMORY-continued.md"].map(|it| world.memory("app").join(it));
    let (before, lines) = (tree(&world.claude), read(&paths[0]));
    world.run(&["audit", "--fix", "--yes"]).ok();
    world.run(&["undo", "--yes"]).ok();
    assert_eq!(tree(&world.claude), before);
    world.run(&["audit", "--fix", "--yes"]).ok();
    world.run(&["audit"]).ok();
    let texts = paths.map(|it| read(&it));
    for line in lines.lines() {
        assert!(
            texts.iter().any(|it| it.lines().any(|it| it == line)),
            "{line}"
        );
    }
    assert_eq!(texts[0].matches("(MEMORY-continued.md)").count(), 1);
    texts
}

#[test]
fn an_audit_gives_counts_the_gravest_findings_and_the_way_to_the_rest() {
    let world = untidy_world();
    let ran = world.run(&["audit"]);
    assert!(
        ran.code == 1 && ran.out.lines().count() <= 20,
        "{}",
        ran.out
    );
    for part in [
        "1 error, 120 warnings",
        "120 dead-link",
        "--full shows all 121",
    ] {
        assert_has(&ran.out, part);
    }
    assert!(ran.out.find("error secret").unwrap() < ran.out.find("warning dead-link").unwrap());
    for flags in [&["--full"][..], &["--check", "dead-link"]] {
        let all = world.run(&[&["audit"], flags].concat()).out;
        assert_eq!(all.matches("warning dead-link").count(), 120);
    }
    assert_eq!(world.rows(&["audit"]).len(), 121);
}

#[test]
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
fn a_long_dry_run_is_summed_up_and_yes_prints_no_diff() {
    let world = untidy_world();
    let planned = world.run(&["audit", "--fix", "--dry-run"]).ok().out;
    assert!(planned.lines().count() <= 20, "{planned}");
    assert_has(&planned, "In all 30 files, +0 -120 lines.");
    let short = world.run(&["audit", "--fix", "--dry-run", "--project", "app29"]);
    assert_has(&short.ok().out, "\n-- [D](d.md)\n");
    assert_eq!(
        world.row(&["audit", "--fix", "--dry-run"])["files"]
            .as_array()
            .unwrap()
            .len(),
        30
    );

    let mut asked = Terminal::open(&world, &["audit", "--fix"], (200, 300));
    assert_eq!(
        asked.shows("[y/N]").text().matches("-- [D](d.md)").count(),
        30
    );
    assert_eq!(asked.press("n\r").exit_code(), 1);
    let done = world.run(&["audit", "--fix", "--yes"]).ok().out;
    assert_eq!(
        done,
        "Done. 30 files changed, and `whydex undo 1` takes it back.\n"
    );
}

#[test]
fn entries_make_way_for_an_instruction_past_the_limit() {
    let world = World::new();
    let (old, new) = (entries(&world, 0, 150), entries(&world, 150, 100));
    let text = format!("# Memory\n## Old\n{old}## New\n{new}## Rules\n{RULE}\n");
    let index = world.put(
        "app",
        "MEMORY",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    let [loaded, rest] = split(&world);
    assert_has(&loaded, &format!("## Rules\r\n{RULE}\r\n"));
    assert_has(&rest, "## New\r\n");
    assert_lacks(&rest, "## Old");

    write(
        &index,
        loaded + &entries(&world, 250, 30).replace('\n', "\r\n"),
    );
    let [_, more] = split(&world);
    assert!(more.starts_with(&rest) && more.contains("n279.md"));
    world
        .run(&["forget", "--yes", arg(&world.memory("app").join("n249.md"))])
        .ok();
    assert_lacks(&read(&index.with_file_name("MEMORY-continued.md")), "n249");
}

#[test]
fn a_table_keeps_its_head_and_a_block_stays_whole() {
    let world = World::new();
    let head = "| Host | Owner |\n|---|---|\n";
    let rows = String::from_iter((0..300).map(|nth| format!("| h{nth} | ops |\n")));
    world.put("app", "MEMORY", format!("{head}{rows}"));
    for text in split(&world) {
        assert_has(&text, &format!("{head}| h"));
    }

    let world = World::new();
    let code = format!("```sh\n{}```\n", "make\n".repeat(40));
    let items = "- item\n  - its detail\n".repeat(85);
    world.put(
        "app",
        "MEMORY",
        format!("{items}\n{code}\n{}\n", "x".repeat(30_000)),
    );
    let [loaded, rest] = split(&world);
    assert!(loaded.starts_with(&items));
    assert_has(&rest, &code);
}

#[test]
fn a_continued_index_gets_the_line_ends_of_the_index() {
    let world = World::new();
    world.put(
        "app",
        "MEMORY",
        entries(&world, 0, 250).replace('\n', "\r\n"),
    );
    for text in split(&world) {
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    }
}

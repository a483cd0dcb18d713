//! `keep`, and a clean-up that follows whydex's own advice to its end.

use std::fs;

use serde_json::Value;

use crate::tidy::read;
use crate::world::*;

const RULE: &str = "Ask before pushing to the main branch.";

/// One rule in three projects, and one dead entry.
fn untidy() -> World {
    let world = World::new();
    for project in ["app", "api", "web"] {
        world.put(project, "ask", note("ask", "Ask first", "feedback", RULE));
    }
    world.put("app", "MEMORY", "- [Ask](ask.md)\n- [Gone](gone.md)\n");
    world
}

fn key(world: &World, arguments: &[&str]) -> String {
    text(&world.row(arguments)["key"]).to_owned()
}

#[test]
fn a_kept_group_is_quiet_under_any_filter_until_its_text_changes() {
    let world = untidy();
    let group = key(&world, &["dupes", "--project", "app", "--project", "api"]);
    world.run(&["keep", "--dry-run", &group]).ok();
    assert_eq!(world.rows(&["dupes"]).len(), 1);

    world.run(&["keep", &group]).ok();
    fs::remove_dir_all(world.cache()).unwrap();
    assert!(world.rows(&["dupes"]).is_empty());
    assert!(
        world
            .rows(&["dupes", "--project", "web", "--project", "api"])
            .is_empty()
    );
    assert_eq!(world.row(&["dupes", "--all"])["kept"], true);

    let web = world.memory("web").join("ask.md");
    fs::remove_file(&web).unwrap();
    assert!(world.rows(&["dupes"]).is_empty());
    world
        .run(&["keep", "--remove", &key(&world, &["dupes", "--all"])])
        .ok();
    world.run(&["keep", &key(&world, &["dupes"])]).ok();

    for project in ["app", "api"] {
        let body = format!("{RULE} Always.");
        world.put(project, "ask", note("ask", "Ask first", "feedback", &body));
    }
    assert_eq!(world.row(&["dupes"])["kept"], false);
}

#[test]
fn a_kept_finding_stays_kept_when_its_line_moves() {
    let world = untidy();
    let finding = key(&world, &["audit"]);
    assert_eq!(world.row(&["keep", "--yes", &finding])["applied"], true);
    world.put(
        "app",
        "MEMORY",
        "# Memory\n\n- [Gone](gone.md)\n- [Ask](ask.md)\n",
    );
    world.run(&["audit"]).ok();
    assert_eq!(key(&world, &["keep", "--list"]), finding);

    world.run(&["keep", "--remove", &finding]).ok();
    assert_eq!(key(&world, &["audit"]), finding);
    assert_eq!(world.run(&["keep", "--list"]).code, 1);
    world
        .run(&["keep", "--remove", &finding])
        .fails_with("is not kept");
}

#[test]
fn one_unknown_key_keeps_nothing() {
    let world = untidy();
    let group = key(&world, &["dupes"]);
    for unknown in ["g-0000000000", "f-0000000000", "nonsense"] {
        world
            .run(&["keep", &group, unknown])
            .fails_with("nothing was kept");
    }
    assert!(!world.data().join("kept.json").exists());
}

#[test]
fn a_newer_or_damaged_file_is_never_written_over() {
    let world = untidy();
    let (file, group) = (world.data().join("kept.json"), key(&world, &["dupes"]));
    write(&file, r#"{"version": 2}"#);
    world.run(&["keep", &group]).fails_with("newer whydex");
    assert_eq!(read(&file), r#"{"version": 2}"#);

    write(&file, "{ torn");
    assert_has(&world.run(&["keep", &group]).ok().err, "set aside");
    assert!(
        files_in(&world.data())
            .iter()
            .any(|file| read(file) == "{ torn")
    );
    assert!(world.rows(&["dupes"]).is_empty());
}

/// The fixture was written by version 1 of the format, and must never be changed.
#[test]
fn a_kept_file_of_version_1_still_opens() {
    let world = World::new();
    let frozen = fs::read(format!("{PACKAGE}/tests/fixtures/kept-v1.json")).unwrap();
    write(&world.data().join("kept.json"), frozen);
    let kept = world.rows(&["keep", "--list"]);
    let summaries: Vec<&str> = kept.iter().map(|row| text(&row["summary"])).collect();
    assert_eq!(summaries, ["dead-link", "identical: 3 notes in 3 projects"]);
    world.run(&["keep", "--remove", text(&kept[0]["key"])]).ok();
    assert_eq!(world.rows(&["keep", "--list"]), kept[1..]);
}

/// Runs the row's command as it is printed, or keeps a row that has none.
fn follow(world: &World, row: &Value) {
    let keep = format!("whydex keep {}", text(&row["key"]));
    let command = row["command"].as_str().unwrap_or(&keep);
    world.shell(&format!("{command} --yes")).ok();
}

fn in_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn following_the_advice_cleans_the_sample_loses_no_instruction_and_can_be_undone() {
    let world = World::sample();
    let before = tree(&world.claude);
    let mut paragraphs = Vec::new();
    for note in world.rows(&["list"]) {
        let file = read(text(&note["path"]).as_ref());
        let body = file.rsplit_once("\n---\n").map_or(&*file, |(_, body)| body);
        let lines = body.lines().filter(|line| !line.starts_with('#'));
        paragraphs.extend(lines.map(in_one_line));
    }

    let mut steps = 0;
    loop {
        let mut open = world.rows(&["dupes"]);
        open.extend(world.rows(&["audit", "--severity", "warning"]));
        let Some(row) = open.first() else { break };
        // Only the user can tell that a rule no longer holds.
        if row["relation"] == "conflict" || row["check"] == "expired" {
            world.run(&["keep", text(&row["key"])]).ok();
        } else {
            follow(&world, row);
        }
        steps += 1;
        assert!(steps < 30, "the advice goes in circles: {row}");
    }
    world.run(&["audit"]).ok();

    let files = files_in(&world.claude);
    let remaining = in_one_line(&files.iter().map(|file| read(file)).collect::<String>());
    for paragraph in paragraphs {
        assert_has(&remaining, paragraph.trim_end_matches('.'));
    }

    let changes = world.rows(&["undo", "--list"]);
    assert!(changes.len() >= 2, "{changes:?}");
    for _ in changes {
        world.run(&["undo", "--yes"]).ok();
    }
    assert_eq!(tree(&world.claude), before);
}

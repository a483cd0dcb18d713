//! What `dupes` advises. Following it must lose no instruction.

use serde_json::Value;

use crate::dupes::{members, rule, sentence};
use crate::world::*;

const RULE: &str = "Install packages with pnpm and never with npm";

fn id_of(group: &Value, name: &str) -> String {
    let notes = group["notes"].as_array().unwrap();
    text(&notes.iter().find(|note| stem(note) == name).unwrap()["id"]).to_owned()
}

#[test]
fn a_note_is_dropped_only_for_an_instruction_that_says_it_all_and_always_loads() {
    let scoped = format!("---\npaths:\n  - \"web/**\"\n---\n{RULE}.");
    let reasoned = format!("{RULE}.\n\n**Why:** the lockfile is pnpm's.");
    for (instruction, body, action) in [
        (format!("- {RULE}"), format!("**{RULE}.**"), "drop"),
        (reasoned.clone(), reasoned.clone(), "drop"),
        (scoped, format!("{RULE}."), "review"),
        (format!("{RULE}."), reasoned, "review"),
        (
            format!("{RULE}."),
            format!("{RULE}. Pin versions."),
            "review",
        ),
        (format!("{RULE} in CI."), format!("{RULE}."), "review"),
    ] {
        let world = World::new();
        write(&world.claude.join("rules/packages.md"), &instruction);
        rule(&world, "a", "pnpm", RULE, &body);
        let group = world.row(&["dupes"]);
        assert_eq!(group["action"], action, "{instruction} / {body}");
        assert_eq!(group["command"].is_null(), action == "review");
        let last = group["suggestions"].as_array().unwrap().last().unwrap();
        assert_eq!(last["key"], group["key"]);
    }
}

#[test]
fn the_listed_note_stays_when_a_sync_tool_has_copied_it() {
    let copy = "tabs.sync-conflict-20260301-101500-ABCDEFG";
    let saved = |day: u8, body: &str| {
        format!(
            "---\nname: tabs\ndescription: Indent code with tabs\nmodified: 2026-03-0{day}\n---\n{body}\n"
        )
    };
    for (entry, stays, goes) in [
        ("- [Tabs](tabs.md)".to_owned(), "tabs", copy),
        ("- [[tabs]]".to_owned(), "tabs", copy),
        (String::new(), "tabs", copy),
        (format!("- [Tabs]({copy}.md)"), copy, "tabs"),
    ] {
        let world = World::new();
        world.put("a", "MEMORY", entry);
        world.put("a", "tabs", saved(1, "Indent code with tabs."));
        world.put("a", copy, saved(2, "Indent code with tabs."));
        let group = world.row(&["dupes"]);
        let (stays_id, goes_id) = (id_of(&group, stays), id_of(&group, goes));
        assert_eq!(group["command"], format!("whydex forget {goes_id}"));

        world.put("a", goes, saved(3, "Indent code with tabs. Not in YAML."));
        let command = format!("whydex merge {stays_id} {goes_id}");
        assert_eq!(world.row(&["dupes"])["command"], command);
    }
}

#[test]
fn notes_that_differ_only_in_a_secret_are_not_taken_for_copies() {
    let world = World::new();
    for (name, token) in [
        ("one", made_up_token()),
        ("two", made_up_token().replace('1', "9")),
    ] {
        let body = format!("Publish releases with the bot's token {token}");
        rule(
            &world,
            "a",
            name,
            "Publish releases with the bot's token",
            &body,
        );
    }
    assert_has(text(&world.row(&["dupes"])["command"]), "whydex merge");
}

#[test]
fn neither_side_of_a_conflict_is_to_be_forgotten() {
    let world = World::new();
    sentence(&world, "a", "old", "Agents can push to main");
    sentence(&world, "a", "new", "Agents can't push to main");
    let group = world.row(&["dupes"]);
    assert_eq!(
        [&group["relation"], &group["action"]],
        ["conflict", "review"]
    );
    assert!(group["command"].is_null());
}

#[test]
fn a_kept_group_is_quiet_under_any_filter_until_its_text_changes() {
    let world = World::new();
    for project in ["alpha", "bravo", "delta"] {
        sentence(&world, project, project, RULE);
    }
    let two = ["dupes", "--project", "alpha", "--project", "bravo"];
    world.run(&["keep", text(&world.row(&two)["key"])]).ok();
    for command in [&["dupes"][..], &two, &["dupes", "--involving", "delta"]] {
        assert_eq!(world.run(command).code, 1, "{command:?}");
        assert_eq!(world.row(&[command, &["--all"]].concat())["kept"], true);
    }
    assert_has(&world.run(&["dupes"]).err, "also shows 1 kept group.");
    std::fs::remove_file(world.memory("delta").join("delta.md")).unwrap();
    assert_eq!(world.run(&["dupes"]).code, 1);
    rule(&world, "alpha", "alpha", RULE, &format!("{RULE}, ever."));
    assert_eq!(members(&world.row(&["dupes"])), ["alpha", "bravo"]);
}

#[test]
fn a_group_that_only_a_low_threshold_shows_can_be_kept() {
    let world = World::sample();
    let low = ["dupes", "--threshold", "0.01"];
    let groups = world.rows(&low);
    let weak = groups
        .iter()
        .find(|group| group["score"].as_f64() < Some(0.5));
    assert_eq!(weak.unwrap()["suggestions"][0]["kind"], "keep");
    world.run(&["keep", text(&weak.unwrap()["key"])]).ok();
    assert_eq!(world.rows(&low).len(), groups.len() - 1);
}

#[test]
fn a_doubtful_group_is_to_be_kept_first() {
    for (project, more, kinds) in [
        ("b", "Pin versions.", ["promote", "keep"]),
        ("b", "**Why:** this repo broke.", ["promote", "keep"]),
        (
            "b",
            "**How to apply:** only in this repo.",
            ["keep", "promote"],
        ),
        (
            "a",
            "## Why\nSpeed.\n## How to apply\nSo.\n## Example\nx",
            ["merge", "keep"],
        ),
        (
            "a",
            "## Menus\nx\n## Signals\ny\n## Fonts\nz",
            ["keep", "merge"],
        ),
        ("a", "- [X](x.md) — x\n- [Y](y.md) — y", ["keep", "merge"]),
    ] {
        let world = World::new();
        let more_of_its_own = if project == "a" { " Always." } else { "" };
        rule(
            &world,
            "a",
            "pnpm",
            RULE,
            &format!("{RULE}.{more_of_its_own}"),
        );
        rule(
            &world,
            project,
            "use-pnpm",
            RULE,
            &format!("{RULE}.\n\n{more}"),
        );
        let group = world.row(&["dupes"]);
        let suggested = [0, 1].map(|nth| text(&group["suggestions"][nth]["kind"]));
        assert_eq!(suggested, kinds, "{more}");
        assert_eq!(group["action"] == "review", kinds[0] == "keep");
    }
}

#[test]
fn stubs_and_references_are_no_duplicates() {
    let world = World::new();
    for name in ["old", "older"] {
        let stub = note(
            "MERGED into new.md",
            "Consolidated in new.md",
            "project",
            "Do not use.",
        );
        world.put("a", name, stub);
    }
    sentence(
        &world,
        "a",
        "install-packages-with-pnpm",
        "Install packages with pnpm",
    );
    write(
        &world.claude.join("rules/x.md"),
        "See [[install-packages-with-pnpm]].",
    );
    assert_eq!(world.rows(&["dupes"]), [] as [Value; 0]);
}

#[test]
fn each_member_is_quoted_and_no_file_repeats_itself() {
    let world = World::new();
    sentence(&world, "a", "pnpm", RULE);
    let twice = format!("{RULE}.\n\n**How to apply:** {RULE}.\n\n# More\n\n{RULE}.");
    write(&world.claude.join("rules/x.md"), twice);
    for member in world.row(&["dupes"])["notes"].as_array().unwrap() {
        assert_has(text(&member["quote"]), RULE);
    }
    assert!(
        world
            .rows(&["dupes", "--source", "instructions"])
            .is_empty()
    );
}

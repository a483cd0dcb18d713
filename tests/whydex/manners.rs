//! What a new user types without reading the manual.

use serde_json::Value;

use crate::world::*;

#[test]
fn words_with_no_command_are_searched_for_or_asked() {
    let world = World::sample();
    let out = |arguments: &[&str]| world.run(arguments).ok().out;
    assert_eq!(out(&["kafka"]), out(&["search", "kafka"]));
    assert_eq!(
        out(&["git", "hook", "--limit", "1"]),
        out(&["search", "git hook", "--limit", "1"])
    );
    for question in [
        &["why did we drop kafka?"][..],
        &["--color", "never", "Why", "did we drop kafka"],
    ] {
        assert!(
            out(question).starts_with("Why       nobody on call"),
            "{question:?}"
        );
    }
    assert_eq!(
        out(&["how", "do", "we", "deploy"]),
        out(&["ask", "how do we deploy"])
    );
    assert_eq!(
        out(&["how do we deploy", "--limit=1"]),
        out(&["search", "how do we deploy", "--limit=1"])
    );
    assert_eq!(
        out(&["--json", "--limit", "1", "kafka"]),
        out(&["search", "kafka", "--json", "--limit", "1"])
    );
    for line in [
        &["why", "was", "--force", "dropped"][..],
        &["git", "--force"],
    ] {
        world.run(line).fails_with("put '--' before the words");
    }
    for word in ["redis", "gatsby", "docker", "react"] {
        assert_lacks(&world.run(&[word]).err, "subcommand");
    }
}

#[test]
fn a_mistyped_command_gets_its_suggestion() {
    let world = World::sample();
    for (typed, meant) in [
        ("serach", "search"),
        ("dupe", "dupes"),
        ("Status", "status"),
        ("proj", "projects"),
        ("wyh", "why"),
    ] {
        world
            .run(&[typed, "kafka"])
            .fails_with(&format!("'{meant}'"));
    }
    world
        .run(&["--json", "serach", "kafka"])
        .fails_with("'search'");
    world
        .run(&["daemon", "kafka"])
        .fails_with("unrecognized subcommand");
    world
        .run(&["audit", "log"])
        .fails_with("'whydex search audit …'");
}

#[test]
fn a_note_may_be_named_as_hits_name_it_where_that_is_unique() {
    let world = World::sample();
    world.put(
        "app",
        "a",
        note("CI/CD: the rules", "x", "project", "Keep it green."),
    );
    assert_eq!(stem(&world.row(&["show", "Queue-Choice"])), "queue-choice");
    assert_eq!(stem(&world.row(&["show", "CI/CD: the rules"])), "a");
    assert_eq!(world.run(&["show", "queue"]).code, 1);
    for command in [&["show"][..], &["forget", "--yes"]] {
        let ran = world.run(&[command, &["user-background"]].concat());
        assert_has(&ran.err, "(storefront)");
        ran.fails_with("2 notes are called user-background");
    }
    world.run(&["forget", "--yes", "queue-choice"]).ok();
    assert!(!world.listed().contains(&"queue-choice".into()));
}

#[test]
fn edit_hands_the_notes_path_to_the_editor() {
    // As the editor, whydex shows the file that it is given.
    let editor = format!("'{}' show", BINARY.replace('\\', "/"));
    let world = World::sample().with_env("EDITOR", &editor);
    assert_has(
        &world.run(&["edit", "queue-choice"]).ok().out,
        "nobody on call",
    );
    assert_eq!(world.run(&["edit", "nothing-so-called"]).code, 1);
    let turn = world
        .enable_archive()
        .row(&["list", "--source", "conversation"]);
    world
        .run(&["edit", text(&turn["id"])])
        .fails_with("cannot be edited");
}

#[test]
fn vimgrep_gives_a_line_for_each_hit() {
    let world = World::sample();
    let (hits, out) = (
        world.rows(&["search", "kafka"]),
        world.run(&["search", "--vimgrep", "kafka"]).ok().out,
    );
    let line = |hit: &Value| {
        let [path, name, snippet] = ["path", "name", "snippet"].map(|field| text(&hit[field]));
        format!("{path}:{}:1:{name}: {snippet}\n", hit["line"])
    };
    assert!(hits.len() > 1);
    assert_eq!(out, hits.iter().map(line).collect::<String>());
}

#[test]
fn list_shows_descriptions_and_sorts_and_limits() {
    let world = World::new().with_env("WHYDEX_NOW", "2026-06-10T00:00:00Z");
    for (name, day, words) in [("b", "06-09", 1), ("C", "06-05", 9), ("a", "01-01", 5)] {
        let body = "word ".repeat(words);
        world.put(
            "app",
            name,
            format!("---\ndescription: about {name}\nmodified: 2026-{day}\n---\n{body}"),
        );
    }
    let listed = |flags: &[&str]| stems(&world.rows(&[&["list"], flags].concat())).concat();
    assert_eq!(listed(&["--sort", "date"]), "bCa");
    assert_eq!(listed(&["--sort", "date", "--limit", "2"]), "bC");
    assert_eq!(listed(&["--sort", "name"]), "abC");
    assert_eq!(listed(&["--sort", "size", "--limit", "1"]), "C");
    let week = world
        .run(&["list", "--since", "1w", "--sort", "date"])
        .ok()
        .out;
    let descriptions: Vec<_> = week
        .lines()
        .filter_map(|row| row.rsplit('\t').next())
        .collect();
    assert_eq!(descriptions, ["about b", "about C"]);
}

#[test]
fn a_warning_about_a_note_goes_only_with_commands_that_concern_it() {
    with_and_without_daemon(|world| {
        world.put("app", "good", "otter");
        world.put("old", "undated", "---\nmodified: 01/02/2026\n---\nwalrus");
        for command in [&["search", "otter"][..], &["show", "good"], &["projects"]] {
            assert_eq!(world.run(command).ok().err, "", "{command:?}");
        }
        for command in [&["search", "walrus"][..], &["show", "undated"], &["list"]] {
            assert_has(&world.run(command).ok().err, "01/02/2026");
        }
        world.put("old", "huge", "text ".repeat(1_700_000));
        for command in [
            &["search", "otter", "--project", "app"][..],
            &["show", "good"],
            &["projects"],
        ] {
            assert_eq!(world.run(command).ok().err, "", "{command:?}");
        }
        assert_has(
            &world.run(&["list", "--project", "old"]).ok().err,
            "huge.md",
        );
    });
}

//! What is printed, for people and for programs.

use crate::terminal::Terminal;
use crate::world::*;

#[test]
fn json_has_the_promised_fields() {
    let world = World::sample();
    let of_note =
        "id path line project project_id project_path source type name description modified";
    let id = world.row(&["search", "kafka"])["id"].clone();
    for (row, fields) in [
        (world.row(&["list"]), of_note.into()),
        (world.row(&["show", text(&id)]), format!("{of_note} body text")),
        (world.row(&["search", "kafka"]), format!("{of_note} score snippet matches why also_in")),
        (
            world.row(&["why", "kafka"]),
            format!("{of_note} score snippet why role connection decision how_to_apply resume"),
        ),
        (world.row(&["dupes", "--like", "never push without asking"]), format!("{of_note} score snippet why relation")),
        (world.row(&["dupes"]), "relation score notes shared action advice command".into()),
        (world.row(&["dupes"])["notes"][0].clone(), format!("{of_note} quote")),
        (world.row(&["audit"]), "check severity path line project project_id id message fix command".into()),
        (
            world.row(&["status"]),
            "roots config projects excluded_projects notes files_by_source index skipped semantic daemon".into(),
        ),
        (world.row(&["index"]), "notes files files_read files_skipped embedded rebuilt seconds".into()),
    ] {
        fields.split(' ').for_each(|field| assert!(row.get(field).is_some(), "{field} is not in {row}"));
    }
}

#[test]
fn a_hit_shows_where_it_is_from_and_its_id_is_stable() {
    let world = World::sample();
    let (hit, out) = (
        world.row(&["search", "broker"]),
        world.run(&["search", "--limit", "1", "broker"]).ok().out,
    );
    for part in [
        text(&hit["name"]),
        "checkout",
        "project",
        " ago",
        text(&hit["id"]),
        &format!("{}:{}", text(&hit["path"]), hit["line"]),
    ] {
        assert_has(&out, part);
    }
    std::fs::write(text(&hit["path"]), "rewritten").unwrap();
    world.run(&["index", "--rebuild"]).ok();
    assert_eq!(world.run(&["show", text(&hit["id"])]).out, "rewritten\n");
    assert_eq!(
        world.run(&["search", "--paths", "rewritten"]).out.trim(),
        hit["path"]
    );
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let world = World::sample();
    assert_lacks(&world.run(&["search", "kafka"]).out, "\x1b");
    assert_has(
        &world.run(&["--color", "always", "search", "kafka"]).out,
        "\x1b[33mKafka",
    );
    let is_marked = |world: &World| {
        let mut terminal =
            Terminal::open(world, &["search", "--limit", "1", "clickstream"], (50, 24));
        assert_eq!(terminal.shows("seven days").exit_code(), 0);
        assert_has(&terminal.text(), "~/.claude/projects");
        terminal.cell_of("clickstream").bold()
    };
    assert!(is_marked(&world));
    assert!(!is_marked(&world.with_env("NO_COLOR", "1")));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let world = World::new();
    world.fill(600);
    let ran = world.shell("whydex list --json | head -n 1");
    assert_eq!((ran.out.lines().count(), &*ran.err), (1, ""));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let world = World::new();
    let hostile = "kafka \x1b]0;x\x07 \u{9b}2J \u{202e}";
    let path = world.put(
        "a\x1bpp",
        "n\x1b[2J",
        note(
            hostile,
            hostile,
            hostile,
            &format!("{hostile}\n\n**Why:** {hostile} [[x\x1b]]"),
        ),
    );
    world.put("other", "copy", std::fs::read(&path).unwrap());
    let commands = [
        &["search", "kafka"][..],
        &["why", "kafka"],
        &["list"],
        &["projects"],
        &["dupes"],
        &["audit"],
        &["show", arg(&path)],
        &["forget", "--dry-run", arg(&path)],
    ];
    for command in commands
        .into_iter()
        .flat_map(|command| [command.to_vec(), [command, &["--json"]].concat()])
    {
        let ran = world.run(&command);
        assert!(
            !ran.out.is_empty()
                && !(ran.out + &ran.err).contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{command:?}"
        );
    }
}

#[test]
fn only_show_prints_a_secret() {
    let (world, token) = (World::new(), made_up_token());
    let line = format!("deploy with {token} and password=hunter2x9");
    let path = world.put(
        "one",
        "a",
        note(
            "deploy",
            &line,
            "feedback",
            &format!("{line}\n\n**Why:** {line}"),
        ),
    );
    world.put("two", "b", std::fs::read(&path).unwrap());
    let commands = [
        &["search", "deploy"][..],
        &["search", &token],
        &["why", "deploy"],
        &["list"],
        &["dupes"],
        &["dupes", "--like", &line],
        &["audit"],
        &["forget", "--dry-run", arg(&path)],
    ];
    for command in commands
        .into_iter()
        .flat_map(|command| [command.to_vec(), [command, &["--json"]].concat()])
    {
        let ran = world.run(&command);
        assert!(!ran.out.is_empty(), "{command:?}");
        [&token[8..], "hunter2x9"].iter().for_each(|secret| {
            assert_lacks(
                &format!("{}{}", ran.out, ran.err).to_lowercase(),
                &secret.to_lowercase(),
            )
        });
    }
    assert_has(&world.run(&["show", arg(&path)]).out, &token);
}

#[test]
fn completions_and_the_manual_page_cover_the_commands() {
    let world = World::new();
    assert_has(&world.run(&["completions", "zsh"]).ok().out, "dupes");
    assert_has(&world.run(&["man"]).ok().out, "whydex daemon install");
}

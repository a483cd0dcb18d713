//! What is printed, for people and for programs.

use std::io::Read;
use std::process::Stdio;
use std::slice::from_ref;

use serde_json::Value;

use crate::terminal::Terminal;
use crate::world::*;

/// Whether `value` has the type `promised`: `?` allows null, and `[]` makes a list.
fn has_type(value: &Value, promised: &str) -> bool {
    if let Some(promised) = promised.strip_suffix('?') {
        return value.is_null() || has_type(value, promised);
    }
    if let Some(item) = promised.strip_suffix("[]") {
        let items = value.as_array();
        return items.is_some_and(|items| items.iter().all(|value| has_type(value, item)));
    }
    match promised {
        "text" => value.is_string(),
        "time" => value
            .as_str()
            .is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok()),
        "count" => value.is_u64(),
        "number" => value.is_number(),
        "bool" => value.is_boolean(),
        "object" => value.is_object(),
        _ => panic!("{promised} is no type"),
    }
}

/// Every row has each of the `promised` fields, which are written `name:type`.
#[track_caller]
fn assert_fields(rows: &[Value], promised: &[&str]) {
    assert!(!rows.is_empty());
    for field in promised.iter().flat_map(|fields| fields.split(' ')) {
        let (name, kind) = field.split_once(':').unwrap();
        for row in rows {
            let is_kept = row.get(name).is_some_and(|value| has_type(value, kind));
            assert!(is_kept, "{field} is not in {row}");
        }
    }
}

#[test]
fn json_has_the_promised_fields() {
    let world = World::sample();
    let project = "project:text project_id:text project_path:text?";
    let file = "id:text path:text line:count source:text modified:time";
    let note = &format!("{project} {file} type:text? name:text description:text?");
    let hit = "score:number snippet:text matches:count[][] why:text? also_in:object[]";

    assert_fields(&world.rows(&["list"]), &[note]);
    let hits = world.rows(&["search", "kafka"]);
    assert_fields(&hits, &[note, hit]);
    let shown = world.rows(&["show", text(&hits[0]["id"])]);
    assert_fields(&shown, &[note, "body:text text:text"]);
    let answer = "role:text connection:text? decision:text? how_to_apply:text? resume:text?";
    assert_fields(&world.rows(&["why", "kafka"]), &[note, hit, answer]);

    let alike = world.rows(&["dupes", "--like", "never push without asking"]);
    assert_fields(&alike, &[note, hit, "relation:text"]);
    let groups = world.rows(&["dupes"]);
    let group = "relation:text score:number notes:object[] shared:text[]";
    assert_fields(&groups, &[group, "action:text advice:text command:text?"]);
    assert_fields(
        groups[0]["notes"].as_array().unwrap(),
        &[note, "quote:text"],
    );

    let finding = "check:text severity:text path:text line:count project:text project_id:text";
    let advice = "id:text? message:text fix:text command:text?";
    assert_fields(&world.rows(&["audit"]), &[finding, advice]);

    let contents = "locations:text[] notes:count types:object instruction_files:count";
    let state = "resolution:text? modified:time? load_share:number? memory_enabled:bool?";
    assert_fields(
        &world.rows(&["projects"]),
        &[project, contents, state, "private:bool"],
    );

    let status = world.row(&["status"]);
    let counts = "projects:count excluded_projects:count notes:count files_by_source:object";
    assert_fields(from_ref(&status), &[counts, "config:text skipped:object[]"]);
    assert_fields(
        status["roots"].as_array().unwrap(),
        &["path:text label:text? exists:bool"],
    );
    let index = "path:text bytes:count updated:time? segments:count";
    assert_fields(from_ref(&status["index"]), &[index]);
    let model = "enabled:bool model:text model_path:text problem:text?";
    assert_fields(
        from_ref(&status["semantic"]),
        &[model, "embedded:count pending:count"],
    );
    let daemon = "state:text pid:count? version:text? started:time? socket:text log:text";
    let watching = "mode:text? scan_reason:text? watches:count? answered:count?";
    assert_fields(from_ref(&status["daemon"]), &[daemon, watching]);

    let files = "notes:count files:count files_read:count files_skipped:count embedded:count";
    assert_fields(
        &world.rows(&["index"]),
        &[files, "rebuilt:bool seconds:number"],
    );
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
#[cfg_attr(wine, ignore = "Wine's pseudo-console stays blank")]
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
        assert_has(&terminal.text(), &with_separators("~/.claude/projects"));
        terminal.cell_of("clickstream").bold()
    };
    assert!(is_marked(&world));
    assert!(!is_marked(&world.with_env("NO_COLOR", "1")));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let world = World::new();
    world.fill(600);
    let mut list = world.command(&["list", "--json"]);
    let mut list = list
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    list.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let ended = list.wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&ended.stderr), "");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let world = World::new();
    let hostile = "kafka \x1b]0;x\x07 \u{9b}2J \u{202e}";
    // Windows allows no escape character in a name, but its one-character twin.
    let escape = if cfg!(windows) { "\u{9b}" } else { "\x1b[" };
    let path = world.put(
        &format!("a{escape}pp"),
        &format!("n{escape}2J"),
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
fn only_a_raw_show_prints_a_secret() {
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
        &["why", "deploy"],
        &["list"],
        &["dupes"],
        &["dupes", "--like", &line],
        &["audit"],
        &["show", arg(&path)],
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
    assert_has(&world.run(&["show", "--raw", arg(&path)]).out, &token);
}

#[test]
fn completions_and_the_manual_page_cover_the_commands() {
    let world = World::new();
    assert_has(&world.run(&["completions", "zsh"]).ok().out, "dupes");
    assert_has(&world.run(&["man"]).ok().out, "whydex daemon install");
}

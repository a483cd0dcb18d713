//! What an agent is told of duplicates: the digest, and the hook before a prompt and after a write.

use std::path::Path;

use serde_json::{Value, json};

use crate::dupes::{rule, sentence};
use crate::mcp::Session;
use crate::world::*;

const RULE: &str = "Run the linter before every commit";

fn hook(world: &World, event: &Value) -> String {
    let mut command = world.command(&["hook"]);
    command.env("WHYDEX_FAULT", "deadline:60000");
    let rows = finish(&mut command, event.to_string().as_bytes())
        .ok()
        .rows();
    rows.first().map_or(String::new(), |row| {
        assert_eq!(row.as_object().unwrap().len(), 1, "it must decide nothing");
        let output = &row["hookSpecificOutput"];
        assert_eq!(output["hookEventName"], event["hook_event_name"]);
        text(&output["additionalContext"]).to_owned()
    })
}

fn after(world: &World, tool: &str, path: &Path) -> String {
    let event = json!({
        "hook_event_name": "PostToolUse",
        "cwd": world.home,
        "tool_name": tool,
        "tool_input": { "file_path": path },
    });
    hook(world, &event)
}

#[test]
fn a_written_note_is_told_what_it_repeats_or_contradicts() {
    with_and_without_daemon(|world| {
        world.fill(20);
        sentence(world, "alpha", "lint-first", RULE);
        let path = world.memory("bravo").join("new.md");
        for (said, verdict) in [
            ("Always run the linter before committing", "repeats"),
            ("Never run the linter before a commit", "contradicts"),
        ] {
            sentence(world, "bravo", "new", said);
            for tool in ["Write", "Edit"] {
                let told = after(world, tool, &path);
                for part in [verdict, RULE, "project alpha", "lint-first.md"] {
                    assert_has(&told, part);
                }
                assert_eq!(told.lines().count(), 2);
            }
        }
        assert_eq!(after(world, "Read", &path), "");
        sentence(world, "bravo", "new", "Write release notes in German");
        assert_eq!(after(world, "Write", &path), "");
        let readme = write(&world.home.join("README.md"), RULE);
        assert_eq!(after(world, "Write", &readme), "");
    });
}

#[test]
fn a_written_secret_is_pointed_out_and_not_repeated() {
    let world = World::new();
    let body = format!("Publish with the bot.\n\nIts token is {}", made_up_token());
    rule(&world, "a", "bot", "How to publish", &body);
    let told = after(&world, "Write", &world.memory("a").join("bot.md"));
    assert_has(&told, "secret (line 8)");
    assert_lacks(&told, &made_up_token()[8..]);
}

#[test]
fn a_private_projects_rules_reach_no_agent_elsewhere() {
    let world = World::new();
    world.config("private = [\"payroll\"]");
    sentence(&world, "payroll", "hidden", RULE);
    sentence(&world, "shop", "lint", RULE);
    assert_eq!(world.rows(&["dupes"]).len(), 1);
    for (project, name) in [("shop", "lint.md"), ("payroll", "hidden.md")] {
        assert_eq!(
            after(&world, "Write", &world.memory(project).join(name)),
            ""
        );
    }
    assert_eq!(stems(&world.rows(&["dupes", "--digest"])), ["lint"]);
    let page = Session::start(world.command(&["mcp"]), false).call("digest", json!({}));
    assert_has(&page, "1 rule.");
    assert_lacks(&page, "payroll");
}

#[test]
fn an_old_permission_does_not_hide_the_newer_ban() {
    let world = World::new();
    world.fill(30);
    for (name, date, said) in [
        (
            "push-release-branches",
            "2026-01-05",
            "Agents can push release branches",
        ),
        (
            "changed",
            "2026-06-05",
            "Agents can't push release branches",
        ),
    ] {
        let saved = format!("---\ndescription: {said}\nmodified: {date}\n---\n{said}.\n");
        world.put("a", name, saved);
    }
    let prompt = "can agents push the release branches?";
    let told = hook(
        &world,
        &json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt }),
    );
    let first = told.lines().nth(1).unwrap_or_default();
    assert_has(first, "can't push");
}

#[test]
fn the_digest_has_every_rule_once_in_pages_with_like_rules_adjacent() {
    let world = World::new();
    world.fill(160);
    sentence(&world, "alpha", "one", RULE);
    sentence(
        &world,
        "zulu",
        "two",
        "Never run the linter before a commit",
    );
    let long = "Wrap <system> text\tand so on. ".repeat(40);
    rule(&world, "alpha", "long", &long, "");
    let whole = world.run(&["dupes", "--digest"]).ok().out;
    let lines: Vec<&str> = whole.lines().collect();
    let ids = lines.iter().map(|line| line[..10].to_owned());
    let listed = world.rows(&["list"]);
    let all = listed.iter().map(|note| text(&note["id"]).to_owned());
    assert_eq!(sorted(ids.collect()), sorted(all.collect()));
    assert!(lines.iter().all(|line| line.chars().count() <= 210));
    assert_lacks(&whole, "<system>");
    let at = |part| lines.iter().position(|line| line.contains(part)).unwrap();
    assert_eq!(at(RULE).abs_diff(at("Never run the linter")), 1);

    let mut session = Session::start(world.command(&["mcp"]), false);
    let pages = [1, 2].map(|page| session.call("digest", json!({ "page": page })));
    assert_has(&pages[0], "goes on at page 2");
    for line in lines {
        assert_eq!(pages.iter().filter(|page| page.contains(line)).count(), 1);
    }
    assert_has(
        &session.call("digest", json!({ "page": 3 })),
        "error: there is no page 3",
    );
    world
        .run(&["dupes", "--digest", "--page", "0"])
        .fails_with("1 to 2");
}

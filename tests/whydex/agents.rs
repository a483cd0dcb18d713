//! What holds for every agent beside Claude Code. Codex stands for them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::talk::*;
use crate::world::*;

fn put_rollout(codex_home: &Path, folder: &Path, nth: u8, answer: &str) -> PathBuf {
    let text = rollout(folder, &key(nth), "which queue do we use?", answer);
    let path = codex_home.join(format!("sessions/2026/05/0{nth}/rollout-{nth}.jsonl"));
    write(&path, text.replace("0199-codex", &format!("session-{nth}")))
}

fn key(nth: u8) -> String {
    format!("{}{nth}", &UUID[..UUID.len() - 1])
}

fn run_with(world: &World, variable: (&str, &Path), arguments: &[&str]) -> Ran {
    finish(world.command(arguments).env(variable.0, variable.1), b"")
}

/// What an agent that works in `folder` finds.
fn found_by_an_agent(world: &World, folder: &Path, query: &str) -> usize {
    let mut search = world.command(&["search", "--json", query]);
    finish(search.env("CLAUDECODE", "1").current_dir(folder), b"")
        .rows()
        .len()
}

#[test]
fn another_account_of_an_agent_is_asked_about_and_stays_apart() {
    let world = World::new();
    let (shop, work) = (world.repository("shop").0, world.home.join("work-codex"));
    put_rollout(&world.home.join(".codex"), &shop, 1, "Kafka.");
    put_rollout(&work, &shop, 2, "RabbitMQ.");
    world.enable_archive();
    let at_work = |arguments: &[&str]| run_with(&world, ("CODEX_HOME", &work), arguments);
    let turns_at_work = || keys(&at_work(&["list", "--json", "--source", "conversation"]).rows());

    assert!(turns_at_work().is_empty());
    let unread = &at_work(&["archive", "status", "--json"]).rows()[0]["unread_agents"][0];
    assert_eq!(
        (text(&unread["agent"]), &unread["transcripts"]),
        ("codex", &json!(1))
    );
    assert_has(&at_work(&["status"]).ok().out, "Not read");
    assert_has(
        &at_work(&["setup", "archive", "--dry-run"]).ok().out,
        "work-codex",
    );
    assert_has(
        &at_work(&["archive", "enable", "--dry-run"]).ok().out,
        "(1 transcript,",
    );
    at_work(&["archive", "enable"]).fails_with("--yes");
    assert!(!world.has_stored("RabbitMQ"));

    at_work(&["setup", "archive", "--yes"]).ok();
    assert_eq!(turns_at_work(), [key(2)]);
    assert_eq!(world.turns(), [key(1)]);
    fs::remove_dir_all(world.home.join(".codex")).unwrap();
    assert_eq!(world.turns(), [key(1)]);
}

#[test]
fn an_archive_from_before_consent_was_by_agent_still_reads_codex() {
    let world = World::new();
    world.enable_archive();
    let archive = rusqlite::Connection::open(world.archive_file()).unwrap();
    let by_agent = archive.execute("DELETE FROM consent WHERE instr(account, char(10))", []);
    assert_eq!(by_agent.unwrap(), 1);
    let moved = world.home.join("moved");
    put_rollout(&moved, &world.repository("shop").0, 1, "Kafka.");
    let found = run_with(
        &world,
        ("CODEX_HOME", &moved),
        &["search", "--json", "kafka"],
    );
    assert_eq!(keys(&found.rows()), [key(1)]);
}

#[test]
fn the_filter_chooses_among_agents_everywhere() {
    let world = World::new();
    let talk = Talk::in_repository(&world, "shop");
    talk.turn("a", "which queue do we use?", "Kafka, says Claude.");
    put_rollout(
        &world.home.join(".codex"),
        &world.home.join("shop"),
        1,
        "Kafka, says Codex.",
    );
    world.put("blog", "claudes", "Kafka is the queue.");
    write(
        &world.home.join(".codex/memories/codexs.md"),
        "The queue is Kafka too.",
    );
    write(
        &world.home.join("shop/AGENTS.md"),
        "Kafka belongs to no agent.",
    );
    world.enable_archive();

    let found = |arguments: &[&str]| sorted(stems(&world.rows(arguments)));
    assert_eq!(
        found(&["search", "kafka", "--agent", "codex"]),
        ["codexs", "rollout-1"]
    );
    assert_eq!(
        found(&["search", "kafka agent:claude-code"]),
        ["claudes", "shop"]
    );
    assert_eq!(
        world.row(&["log", "--agent", "codex"])["session"],
        "session-1"
    );
    assert_eq!(world.rows(&["log", "--agent", "chatgpt"]).len(), 0);
    world
        .run(&["search", "kafka", "--agent", "codx"])
        .fails_with("codex");
    let exported = world
        .run(&["archive", "export", "--agent", "codex"])
        .ok()
        .out;
    assert_has(&exported, "says Codex");
    assert_lacks(&exported, "says Claude");

    let call = |agent: &str| {
        let client = json!({ "name": "test", "version": "1" });
        let start =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        let search = json!({ "name": "search", "arguments": { "query": "kafka", "agent": agent } });
        let request = |id: u8, method: &str, params: Value| {
            format!(
                "{}\n",
                json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
            )
        };
        let input = request(1, "initialize", start) + &request(2, "tools/call", search);
        finish(&mut world.command(&["mcp"]), input.as_bytes()).out
    };
    assert_has(&call("codex"), "says Codex");
    assert_lacks(&call("codex"), "says Claude");
    assert_has(&call("nobody"), "is not one of");

    world
        .run(&["archive", "forget", "--agent", "codex", "--yes"])
        .ok();
    assert_eq!(world.turns(), ["a"]);
}

#[test]
fn what_belongs_to_no_repository_is_the_owners_until_it_is_lifted() {
    with_and_without_daemon(|world| {
        let (shop, codex) = (world.repository("shop").0, world.home.join(".codex"));
        world.put("gone", "lost", "A note on walruses.");
        write(
            &codex.join("memories/MEMORY.md"),
            "# Payroll\n\nIt runs on Kafka.\n",
        );
        write(&codex.join("memories/raw_memories.md"), "Kafka again.");
        write(
            &codex.join("memories/skills/deploy/SKILL.md"),
            "Kafka again.",
        );
        put_rollout(&codex, &codex.join("memories"), 1, "Kafka, from nowhere.");
        put_rollout(
            &codex,
            &codex.join("worktrees/1a/shop"),
            2,
            "Redis, from a worktree.",
        );
        world.enable_archive();

        assert_eq!(sorted(world.found("kafka")), ["MEMORY", "rollout-1"]);
        for folder in [&shop, &world.home, &codex.join("memories")] {
            assert_eq!(found_by_an_agent(world, folder, "kafka"), 0);
        }
        assert_eq!(found_by_an_agent(world, &shop, "walruses"), 1);
        assert_eq!(found_by_an_agent(world, &shop, "redis"), 1);
        assert_lacks(&world.run(&["archive", "export"]).ok().out, "Kafka");
        assert_has(
            &world.run(&["projects"]).ok().out,
            "belongs to no repository",
        );

        world.run(&["projects", "--lift", "codex", "--yes"]).ok();
        assert_eq!(found_by_an_agent(world, &shop, "kafka"), 2);
    });
}

#[test]
fn tidying_leaves_another_agents_memory_alone() {
    let world = World::new();
    let rule = note(
        "pnpm",
        "Use pnpm",
        "feedback",
        "Always install packages with pnpm, and never with npm.",
    );
    let own = world.put("shop", "pnpm", &rule);
    let memories = world.home.join(".codex/memories");
    let theirs = write(&memories.join("pnpm.md"), &rule);
    write(&memories.join("pnpm copy.md"), &rule);
    write(
        &memories.join("MEMORY.md"),
        format!("- [Gone](gone.md)\n- [pnpm]({})\n", own.display()),
    );
    let before = tree(&memories);

    let group = world.row(&["dupes"]);
    assert_eq!(group["notes"].as_array().unwrap().len(), 3);
    assert_eq!(group["command"], Value::Null);
    for verb in ["forget", "promote", "merge"] {
        world
            .run(&[verb, arg(&own), arg(&theirs), "--yes"])
            .fails_with("memory of codex");
    }
    world.run(&["audit", "--fix", "--yes"]);
    world.run(&["forget", arg(&own), "--yes"]).ok();
    assert_eq!(tree(&memories), before);
}

#[test]
fn a_drifted_format_costs_one_warning_that_names_the_agent_and_its_version() {
    let world = World::new();
    let (shop, codex) = (world.repository("shop").0, world.home.join(".codex"));
    put_rollout(&codex, &shop, 1, "Kafka.");
    let drifted = [2, 3].map(|nth| {
        let path = put_rollout(&codex, &shop, nth, "Redis.");
        let text = fs::read_to_string(&path)
            .unwrap()
            .replace("\"message\":", "\"renamed\":");
        write(
            &path,
            text.replace("\"cwd\":", r#""cli_version":"9.1.0\u001b[2J","cwd":"#),
        )
    });
    world.enable_archive();

    let found = world.run(&["search", "kafka"]).ok();
    assert_eq!(
        found.err.matches("Codex 9.1.0 writes").count(),
        1,
        "{}",
        found.err
    );
    assert_eq!(
        world
            .run(&["search", "kafka", "--source", "memory"])
            .err
            .matches("Codex")
            .count(),
        0
    );
    let archive = || {
        let mut doctor = world.command(&["doctor", "--json"]);
        let rows = finish(doctor.env("PATH", ""), b"").rows();
        rows.into_iter().find(|it| it["part"] == "archive").unwrap()
    };
    assert_eq!(archive()["state"], "problem");
    assert_has(text(&archive()["message"]), "Codex 9.1.0");
    drifted.iter().for_each(|it| fs::remove_file(it).unwrap());
    assert_eq!(archive()["state"], "ok");
}

#[test]
fn the_hook_is_silent_for_another_clients_event() {
    let world = World::new();
    world.fill(40);
    let body = "We chose Kafka over RabbitMQ for the billing jobs, since replay matters.";
    world.put(
        "shop",
        "queue",
        note("queue", "Kafka for the billing jobs", "project", body),
    );
    let event = |field: &str| {
        json!({ "hook_event_name": "UserPromptSubmit", "cwd": world.home, field: "1",
            "prompt": "move the billing jobs from Kafka to RabbitMQ" })
    };
    assert_has(&world.hook(&event("permission_mode")), "Kafka");
    for field in ["cursor_version", "timestamp", "sessionId"] {
        assert_eq!(world.hook(&event(field)), "", "{field}");
    }
    let unknown = finish(
        &mut world.command(&["hook", "--client", "nobody"]),
        event("a").to_string().as_bytes(),
    );
    assert_eq!(unknown.ok().out, "");
}

#[test]
fn the_daemon_misses_no_turn_in_a_folder_that_it_watches() {
    let world = World::daemon_only();
    let _daemon = world.daemon();
    let (shop, codex) = (world.repository("shop").0, world.home.join(".codex"));
    world.config("exclude = [\"payroll\"]");
    world.enable_archive();
    assert!(world.turns().is_empty());

    let first = put_rollout(&codex, &shop, 1, "Kafka.");
    put_rollout(&codex, &world.repository("payroll").0, 2, "Redis.");
    assert_eq!(world.turns(), [key(1)]);
    let more = rollout(&shop, &key(3), "and for mail?", "Postfix.");
    let mut file = fs::File::options().append(true).open(first).unwrap();
    std::io::Write::write_all(&mut file, more.as_bytes()).unwrap();
    assert_eq!(world.turns(), [key(1), key(3)]);

    world.config("");
    assert_eq!(world.turns(), [key(1), key(2), key(3)]);
}

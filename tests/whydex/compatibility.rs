//! A program that was written against release 0.1.0 still works.
//!
//! The fixture lists what that release offered, a fact a line. It was recorded by running this test
//! with `WHYDEX_TEST_BINARY` naming that release's binary and `RECORD_INTERFACE` set, and is frozen.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::mcp::Session;
use crate::world::*;

/// They run in this order on one copy of the sample. `@name` stands for the path of a note.
const COMMANDS: &str = "index --rebuild
    status
    projects
    list --source memory --since 2020-01-01 --until 2030-01-01
    show @queue-choice
    search kafka --explain --limit 3 --not walrus --no-semantic
    search background --type user
    search zzzzzz
    search kafka --limit 0
    why did we drop kafka --project checkout
    why did we pick kafka over rabbitmq
    why zzzzzz
    dupes --threshold 0.5
    dupes --like never-push-without-asking-first
    audit --severity info
    audit --check secret
    semantic status
    daemon status
    bench --notes 20 --threads 1 --runs 1 --seed 2
    forget @squash-merge --dry-run
    forget @squash-merge --yes
    promote @ask-before-push --yes
    undo --list
    undo --yes
    undo --purge --yes";

fn add_flags(world: &World, command: &[&str], facts: &mut BTreeSet<String>) {
    let help = world.run(&[command, &["-h"]].concat()).ok().out;
    let name = format!("whydex {}", command.join(" "));
    for line in help
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with('-'))
    {
        let usage = line.split("  ").next().unwrap();
        let takes_a_value = if usage.contains('<') { " VALUE" } else { "" };
        for flag in usage.split([' ', ',']).filter(|word| word.starts_with('-')) {
            facts.insert(format!("{}: takes {flag}{takes_a_value}", name.trim()));
        }
    }
    let listed = help.split_once("Commands:\n").map_or("", |(_, rest)| rest);
    for line in listed.lines().take_while(|line| !line.is_empty()) {
        let word = line
            .strip_prefix("  ")
            .and_then(|rest| rest.split(' ').next());
        if let Some(word) = word.filter(|word| !["", "help"].contains(word)) {
            add_flags(world, &[command, &[word]].concat(), facts);
        }
    }
}

/// A field that is null is only said to be there, since its type cannot be told.
fn add_fields(at: &str, value: &Value, facts: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a number",
        Value::Number(_) => "an integer",
        Value::String(_) => "a string",
        Value::Array(items) => {
            items
                .iter()
                .for_each(|item| add_fields(&format!("{at}[]"), item, facts));
            "a list"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                facts.insert(format!("{at} has {name}"));
                add_fields(&format!("{at}.{name}"), field, facts);
            }
            "an object"
        }
    };
    facts.insert(format!("{at} is {kind}"));
}

fn add_tools(world: &World, facts: &mut BTreeSet<String>) {
    let listed = Session::start(world.command(&["mcp"]), false).request("tools/list", json!({}));
    for tool in listed["tools"].as_array().unwrap() {
        let (name, schema) = (text(&tool["name"]), &tool["inputSchema"]);
        facts.insert(format!("mcp {name}: requires {}", schema["required"]));
        for (argument, property) in schema["properties"].as_object().unwrap() {
            facts.insert(format!(
                "mcp {name}: takes {argument} as {}",
                property["type"]
            ));
        }
    }
}

#[test]
fn the_flags_fields_exit_codes_and_tools_of_the_first_release_are_all_there() {
    let world = World::sample().with_env("WHYDEX_NOW", "2026-12-01T00:00:00Z");
    // A copy within one project is a group that has a `command`.
    let copied = fs::read(world.memory("courier").join("offline-first.md")).unwrap();
    world.put("courier", "offline-first.sync-conflict", copied);
    let mut facts = BTreeSet::new();
    add_flags(&world, &[], &mut facts);
    add_tools(&world, &mut facts);
    let argument = |word: &str| match word.strip_prefix('@') {
        Some(name) => arg(&world.memory("checkout").join(format!("{name}.md"))).to_owned(),
        None => word.to_owned(),
    };
    for command in COMMANDS.lines().map(str::trim) {
        let arguments: Vec<String> = command.split(' ').chain(["--json"]).map(argument).collect();
        let ran = world.run(&Vec::from_iter(arguments.iter().map(String::as_str)));
        facts.insert(format!("{command}: exits {}", ran.code));
        let name = format!("{} --json: a line", command.split(' ').next().unwrap());
        for line in ran.out.lines() {
            add_fields(&name, &serde_json::from_str(line).unwrap(), &mut facts);
        }
    }
    // Not every system tells these.
    facts.retain(|fact| !fact.contains(".peak_memory_bytes") && !fact.contains(".processor"));

    let fixture = format!("{PACKAGE}/tests/fixtures/interface-0.1.0.txt");
    if std::env::var_os("RECORD_INTERFACE").is_some() {
        fs::write(&fixture, Vec::from_iter(facts.clone()).join("\n") + "\n").unwrap();
    }
    let promised = fs::read_to_string(fixture).unwrap();
    let broken: Vec<&str> = promised
        .lines()
        .filter(|fact| !facts.contains(*fact))
        .collect();
    assert!(
        promised.lines().count() > 500 && broken.is_empty(),
        "{broken:#?}"
    );
}

//! A turn stays with its conversation, its projects and its account.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::talk::*;
use crate::world::*;

fn codex_session(world: &World, session: &str, folder: &Path, key: &str, prompt: &str) {
    let lines = rollout(folder, key, prompt, "Fine.").replace("0199-codex", session);
    let name = format!(".codex/sessions/2026/05/04/rollout-{session}.jsonl");
    write(&world.home.join(name), lines);
}

fn payroll_and_shop(world: &World) -> [PathBuf; 2] {
    ["code/payroll", "code/shop"].map(|name| world.repository(name).0)
}

/// Each turn as its project and its prompt.
fn listed_turns(world: &World) -> Vec<String> {
    let rows = world.rows(&["list", "--source", "conversation"]);
    let line =
        |row: &serde_json::Value| format!("{}: {}", text(&row["project"]), text(&row["name"]));
    sorted(rows.iter().map(line).collect())
}

fn switch_account(world: &mut World, folder: &str) {
    world.claude = world.home.join(folder);
}

#[test]
fn codexs_numbered_turns_do_not_replace_each_other() {
    for key in ["rollout-7", "external-import-turn-1"] {
        let world = World::new();
        let [payroll, shop] = payroll_and_shop(&world);
        codex_session(&world, "a", &shop, key, "walrus toys");
        codex_session(&world, "b", &payroll, key, "walrus salaries");
        world.config("private = [\"payroll\"]");
        let both = ["payroll: walrus salaries", "shop: walrus toys"];
        assert_eq!(listed_turns(world.enable_archive()), both);
        assert_lacks(&world.given_in(&shop, "walrus"), "salaries");
    }
}

#[test]
fn a_session_that_repeats_other_sessions_gives_no_turns() {
    let world = World::new();
    let wrapped = "Note: <observed_from_primary_session>salaries</observed_from_primary_session>";
    let observer = world.home.join(".claude-mem/observer-sessions");
    Talk::new(&world, &observer, "o").turn("a", "Summarise the salaries", "Done.");
    let elsewhere = Talk::in_repository(&world, "tool");
    elsewhere.turn("b", wrapped, "Noted.");
    elsewhere.turn("c", "Go on", "The salaries rose.");
    let question = "What does `<observed_from_primary_session>` mean?";
    Talk::in_repository(&world, "app").turn("d", question, "A wrapper.");
    assert_eq!(world.enable_archive().turns(), ["d"]);
}

#[test]
fn a_turn_has_the_strictest_verdict_of_the_folders_that_it_worked_in() {
    for setting in ["private", "exclude"] {
        let world = World::new();
        let [payroll, shop] = payroll_and_shop(&world);
        let above = Talk::new(&world, &world.home.join("code"), "above");
        above.prompt("moved", "walrus report");
        let answer = json!([{ "type": "text", "text": "The salaries rose." }]);
        above.append(Talk::new(&world, &payroll, "above").record("assistant", "r", answer));
        let beside = Talk::new(&world, &shop, "beside");
        let input = json!({ "file_path": payroll.join("pay.csv") });
        beside.prompt("read", "walrus figures");
        beside.append(beside.call("Read", &input));
        beside.answer("The salaries fell.");
        beside.turn("open", "walrus plushies", "Ordered.");
        world.config(format!("{setting} = [\"payroll\"]"));
        let given = world.enable_archive().given_in(&shop, "walrus salaries");
        assert_has(&given, "plushies");
        assert_lacks(&given, "rose");
        assert_lacks(&given, "fell");
        assert_eq!(
            world.turns().len(),
            if setting == "private" { 3 } else { 1 }
        );
    }
}

/// The prompts of the turns that an agent in another project is given, while payroll is private.
fn open_turns(world: &World) -> Vec<String> {
    world.config("private = [\"payroll\"]");
    let blog = world.repository("code/blog").0;
    let list = ["list", "--source", "conversation", "--json"];
    let rows = world.enable_archive().run_as_agent(&blog, &list).rows();
    sorted(rows.iter().map(|row| text(&row["name"]).into()).collect())
}

#[test]
fn a_turn_is_private_however_its_tools_name_a_private_path() {
    let world = World::new();
    let [payroll, shop] = payroll_and_shop(&world);
    let projects = world.claude.join("projects");
    let [payrolls, shops] = [&payroll, &shop].map(|it| projects.join(slug(it)));
    for folder in [&payrolls, &shops] {
        write(&folder.join("memory/pay.md"), "A note.");
    }
    let mut private = vec![
        ("Grep", json!({ "pattern": "x", "path": "../payroll" })),
        ("Read", json!({ "file_path": "../payroll/gone/README" })),
        ("Read", json!({ "file_path": "~/code/payroll/README" })),
        ("Bash", json!({ "command": "cd .. && cat payroll/README" })),
        ("Bash", json!({ "command": "cd ..; git -C payroll log" })),
        ("Bash", json!({ "command": "make -C../payroll" })),
        (
            "Bash",
            json!({ "command": "cat ${HOME}/code/payroll/README" }),
        ),
        (
            "Bash",
            json!({ "command": "docker run -v ../payroll:/x image" }),
        ),
        (
            "Read",
            json!({ "file_path": payrolls.join("memory/pay.md") }),
        ),
        ("Grep", json!({ "pattern": "x", "path": payrolls })),
        (
            "NotebookEdit",
            json!({ "notebook_path": payroll.join("a.ipynb") }),
        ),
        ("Glob", json!({ "pattern": payroll.join("**/*.py") })),
        ("Glob", json!({ "pattern": "payroll/**", "path": ".." })),
        (
            "mcp__fs__read",
            json!({ "paths": ["a.txt", "../payroll/a.txt"] }),
        ),
        (
            "Bash",
            json!({ "command": format!("cd '{}'&&ls", arg(&payroll)) }),
        ),
        ("Bash", json!({ "command": "diff a ../payroll/a" })),
        ("Grep", json!({ "pattern": "x", "path": "~/code" })),
        ("Glob", json!({ "pattern": "../*/README" })),
        ("Bash", json!({ "command": "grep -r x .. | head" })),
        ("Bash", json!({ "command": "cd ~ && rg x" })),
        ("Bash", json!({ "command": "cat ~/code/pay*/README" })),
        ("Bash", json!({ "command": "cat ../{blog,payroll}/README" })),
        ("Bash", json!({ "command": "wc <$HOME/code/payroll/a" })),
    ];
    if cfg!(unix) {
        link(
            write(&payroll.join("pay.csv"), ""),
            &shop.join("linked.csv"),
        );
        private.push(("Read", json!({ "file_path": "linked.csv" })));
    }
    let scratch = write(&world.home.join("scratch/a.log"), "");
    let open = [
        ("Read", json!({ "file_path": "/tmp/gone.log" })),
        ("Read", json!({ "file_path": "~/gone/payroll/a.md" })),
        ("Read", json!({ "file_path": "docs/payroll/a.md" })),
        ("Read", json!({ "file_path": shops.join("memory/a.md") })),
        (
            "Read",
            json!({ "file_path": projects.join("-gone/memory/a.md") }),
        ),
        ("Grep", json!({ "pattern": "payroll", "path": "~/scratch" })),
        (
            "Bash",
            json!({ "command": "rg payroll src/*.rs | grep -v /" }),
        ),
        (
            "Write",
            json!({ "file_path": "a.md", "content": "{\"path\": \"../payroll\"}" }),
        ),
        (
            "Bash",
            json!({ "command": "cat ~/scratch/a.log /gone/payroll/a" }),
        ),
    ];
    let talk = Talk::new(&world, &shop, "shop");
    for (name, calls) in [("private", &private[..]), ("open", &open)] {
        for (nth, (tool, input)) in calls.iter().enumerate() {
            let key = format!("{name} {nth}");
            talk.prompt(&key, &key).append(talk.call(tool, input));
        }
    }
    let above = Talk::new(&world, &world.home.join("code"), "above");
    let grep = above.call("Grep", &json!({ "path": "payroll/src" }));
    above.prompt("above", "from above").append(grep);
    let attached = json!({ "type": "attachment", "cwd": shop,
        "attachment": { "type": "file", "filename": payroll.join("README") } });
    talk.prompt("attached", "see this")
        .append(format!("{attached}\n"));

    let expected = Vec::from_iter((0..open.len()).map(|nth| format!("open {nth}")));
    assert_eq!(open_turns(&world), expected);
    fs::remove_dir_all(scratch.parent().unwrap()).unwrap();
    assert_eq!(open_turns(&world), expected);
    assert_eq!(world.turns().len(), private.len() + open.len() + 2);
}

#[test]
fn a_turn_is_as_private_as_what_its_subagents_read() {
    let world = World::new();
    let [payroll, shop] = payroll_and_shop(&world);
    let read = json!({ "file_path": payroll.join("README") });
    let of_subagent =
        |talk: &Talk| (talk.call("Read", &read)).replacen('{', r#"{"isSidechain":true,"#, 1);
    let mut talk = Talk::new(&world, &shop, "s");
    for (hour, key) in [(1, "before"), (2, "inline"), (3, "own file"), (4, "after")] {
        talk.time = format!("2025-05-04T0{hour}:00:00Z");
        talk.prompt(key, key);
        talk.time = format!("2025-05-04T0{hour}:30:00Z");
        let own_file = talk.path.with_file_name("s/subagents/agent-1.jsonl");
        match key {
            "inline" => drop(talk.append(of_subagent(&talk))),
            "own file" => drop(write(&own_file, of_subagent(&talk))),
            _ => {}
        }
        talk.answer("Done.");
    }
    assert_eq!(open_turns(&world), ["after", "before"]);
}

#[test]
fn a_turn_of_codex_is_as_private_as_what_it_patches_or_names() {
    let world = World::new();
    let [payroll, shop] = payroll_and_shop(&world);
    let patch = |file: &str| format!("*** Begin Patch\n*** Update File: {file}\n*** End Patch");
    let calls = [
        ("patch", patch(arg(&payroll.join("README")))),
        (
            "script",
            format!("tools.apply_patch({})", json!(patch("../payroll/a"))),
        ),
        (
            "list",
            json!({ "command": ["cat", "../payroll/a"] }).to_string(),
        ),
        (
            "workdir",
            r#"tools.exec({ cmd: "ls payroll/src", workdir: ".." })"#.into(),
        ),
        ("open", patch("README")),
    ];
    for (name, input) in calls {
        let payload = json!({ "type": "custom_tool_call", "input": input });
        let call = json!({ "type": "response_item", "payload": payload });
        let file = world.home.join(format!(".codex/sessions/{name}.jsonl"));
        write(
            &file,
            format!("{}{call}\n", rollout(&shop, name, name, "Done.")),
        );
    }
    assert_eq!(open_turns(&world), ["open"]);
    assert_eq!(world.turns().len(), 5);
}

#[test]
fn an_export_takes_filters_and_a_backup_is_whole() {
    let (world, restored) = (World::new(), World::new());
    for name in ["payroll", "vault", "shop", "blog"] {
        Talk::in_repository(&world, name).turn(name, &format!("walrus of {name}"), "Yes.");
    }
    world.enable_archive();
    world.config("private = [\"payroll\"]\nexclude = [\"vault\"]");
    assert_eq!(world.export(&[]).matches("walrus").count(), 2);
    let of_shop = world.export(&["--project", "shop"]);
    assert!(of_shop.contains("of shop") && !of_shop.contains("of blog"));
    restored.import(&world.export(&["--private"])).ok();
    assert_eq!(restored.export(&["--private"]).matches("walrus").count(), 4);
    assert_eq!(restored.export(&[]).matches("walrus").count(), 2);
    let given = restored.given_in(&restored.home, "walrus");
    assert!(given.contains("of shop") && !given.contains("payroll") && !given.contains("vault"));
}

#[test]
fn each_account_has_its_own_consent_and_its_own_turns() {
    let mut world = World::new();
    Talk::in_repository(&world, "app").turn("own", "walrus plushies", "Ordered.");
    switch_account(&mut world, ".claude-work");
    Talk::in_repository(&world, "app").turn("work", "walrus invoices", "Sent.");
    assert_eq!(world.enable_archive().turns(), ["work"]);

    switch_account(&mut world, ".claude");
    assert!(world.turns().is_empty() && !world.has_stored("plushies"));
    assert_eq!(world.row(&["archive", "status"])["enabled"], false);
    assert_eq!(world.enable_archive().turns(), ["own"]);
    assert_lacks(
        &world.given_in(&world.home.join("app"), "walrus"),
        "invoices",
    );
    assert_lacks(&world.export(&["--private"]), "invoices");
    assert_ne!(world.run(&["show", "work"]).code, 0);

    world.config("[roots]\nwork = \"~/.claude-work\"");
    assert_eq!(world.turns(), ["own", "work"]);
}

/// The fixture is what the first release made of two accounts, an import, an observer's session, two
/// passwords that it did not know, a forgotten `rollout-9`, and a `rollout-7` in both shop and payroll.
fn with_mixed_archive() -> World {
    let world = World::new();
    let fixture = Path::new(PACKAGE).join("tests/fixtures/archive-v1-mixed.db");
    let file = write(&world.archive_file(), fs::read(fixture).unwrap());
    for account in [".claude", ".claude-work"] {
        fs::create_dir(world.home.join(account)).unwrap();
    }
    let move_home =
        "UPDATE transcripts SET path = ? || substr(path, 10) WHERE path LIKE '/home/dev/%'";
    let connection = rusqlite::Connection::open(file).unwrap();
    connection.execute(move_home, [arg(&world.home)]).unwrap();
    world
}

#[test]
fn the_migration_gives_each_turn_to_its_owner_and_withholds_what_is_mixed() {
    let mut world = with_mixed_archive();
    let given = world.given_in(&world.home, "walrus");
    for (word, is_given) in [
        ("plushies", true),
        ("posters", true),
        ("mugs", true),
        ("invoices", false),
        ("salaries", false),
        ("bonuses", false),
    ] {
        assert_eq!(given.contains(word), is_given, "{word}");
    }
    assert_eq!(world.export(&["--private"]).matches("\"turn\":").count(), 7);
    for released_id in ["a5e9edbf7c", "rollout-8"] {
        assert_has(&world.run(&["show", released_id]).ok().out, "mugs");
    }
    switch_account(&mut world, ".claude-work");
    assert_eq!(world.row(&["archive", "status"])["enabled"], true);
    let turns = listed_turns(&world).concat();
    assert!(turns.contains("invoices") && turns.contains("posters") && !turns.contains("plushies"));
}

#[test]
fn collided_turns_are_repaired_from_their_transcripts_and_forgotten_ones_stay_so() {
    let world = with_mixed_archive();
    let [payroll, shop] = ["/home/dev/payroll", "/home/dev/shop"].map(Path::new);
    let raise = "walrus salaries go up in June";
    codex_session(&world, "a-shop", shop, "rollout-7", "walrus toys");
    codex_session(&world, "b-payroll", payroll, "rollout-7", raise);
    codex_session(&world, "c-shop", shop, "rollout-8", "walrus mugs");
    codex_session(&world, "d-shop", shop, "rollout-9", "walrus regrets");
    let mut turns = listed_turns(&world);
    let words = ["toys", "salaries", "mugs", "regrets"];
    turns.retain(|turn| words.iter().any(|word| turn.contains(word)));
    let repaired = format!("payroll: {raise}");
    assert_eq!(turns, [&repaired, "shop: walrus mugs", "shop: walrus toys"]);
}

#[test]
fn a_better_masker_cleans_what_is_stored() {
    let world = with_mixed_archive();
    assert!(world.has_stored("swordfish"));
    let shown = ["told", "replied"].map(|key| world.run(&["show", key]).ok().out);
    assert_has(&shown[0], "the password is xxxxxxxxx");
    assert_lacks(&shown[1], "Xk9");
    assert!(!world.has_stored("swordfish") && !world.has_stored("mQ2$vL7pW"));
}

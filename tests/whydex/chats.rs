//! Importing the data exports of claude.ai and ChatGPT.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::talk::*;
use crate::world::*;

/// The second prompt was edited, and the first answer was asked for again.
fn chatgpt() -> Value {
    let nodes = [
        ("system", "root", "system", "You are a helper."),
        ("ask", "system", "user", "Which queue suits billing?"),
        ("dropped", "ask", "assistant", "Pigeons."),
        ("search", "ask", "tool", "A page about walruses."),
        (
            "answer",
            "search",
            "assistant",
            "Kafka, for replay.\u{e200}cite\u{e202}turn0search1\u{e201}",
        ),
        (
            "edited",
            "answer",
            "user",
            "And for mail, is Sendmail fine?",
        ),
        ("old", "edited", "assistant", "Sendmail will do."),
        (
            "last",
            "answer",
            "user",
            &format!("And for mail? My token is {}", made_up_token()),
        ),
        ("end", "last", "assistant", "Postfix."),
    ];
    let mut mapping = json!({ "root": { "parent": null, "message": null } });
    for (second, (id, parent, role, text)) in (0..).zip(nodes) {
        let parts = json!([{ "content_type": "image_asset_pointer", "width": 3 }, text]);
        mapping[id] = json!({ "parent": parent, "message": {
            "author": { "role": role }, "recipient": "all",
            "create_time": (role != "system").then_some(1_780_000_000.5 + f64::from(second)),
            "content": { "content_type": "multimodal_text", "parts": parts } } });
    }
    json!({ "id": "gpt-1", "title": "Queues", "create_time": 1_780_000_000.0, "current_node": "end", "mapping": mapping })
}

/// An older one, with no parents and its messages out of order.
fn claude_ai() -> Value {
    let blocks = json!([{ "type": "thinking", "thinking": "Walruses." }, { "type": "text", "text": "Use Redis." }]);
    json!({ "uuid": "claude-1", "name": "Caches", "created_at": TIME, "chat_messages": [
        { "uuid": "reply", "sender": "assistant", "created_at": "2026-05-04T10:00:09Z", "text": "Walruses.", "content": blocks },
        { "uuid": UUID, "sender": "human", "created_at": TIME, "text": "Which cache?", "content": [] },
    ] })
}

fn zipped(files: &[(&str, Value)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, json) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(json.to_string().as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn put(world: &World, bytes: impl AsRef<[u8]>) -> PathBuf {
    write(&world.home.join("export"), bytes)
}

fn import(world: &World, file: &Path, flags: &[&str]) -> Value {
    world.row(&[&["archive", "import", arg(file)], flags].concat())
}

fn found_by_an_agent(world: &World, query: &str) -> usize {
    finish(
        world
            .command(&["search", "--json", query])
            .env("CLAUDECODE", "1"),
        b"",
    )
    .rows()
    .len()
}

#[test]
fn an_edited_prompt_is_a_rewound_turn_and_only_what_was_said_is_kept() {
    let world = World::new();
    let files = [
        ("conversations-000.json", json!([chatgpt()])),
        ("data/conversations-001.json", json!([claude_ai()])),
        ("user.json", json!({})),
    ];
    assert_eq!(
        import(&world, &put(&world, zipped(&files)), &[])["added"],
        4
    );

    let hit = |query: &str| world.row(&["search", query]);
    assert_eq!(
        (&hit("kafka")["agent"], &hit("kafka")["rewound"]),
        (&json!("chatgpt"), &json!(false))
    );
    assert_has(
        &world.run(&["search", "kafka"]).out,
        "https://chatgpt.com/c/gpt-1",
    );
    assert_eq!(hit("sendmail")["rewound"], true);
    assert_eq!(hit("postfix")["rewound"], false);
    assert_eq!(
        (text(&hit("redis")["agent"]), text(&hit("redis")["turn"])),
        ("claude-ai", UUID)
    );
    assert_eq!(world.row(&["log", "--agent", "chatgpt"])["title"], "Queues");
    for left_out in [
        "alruses",
        "Pigeons",
        "a helper",
        "turn0search1",
        &made_up_token(),
    ] {
        assert!(!world.has_stored(left_out), "{left_out}");
    }
}

#[test]
fn importing_again_changes_nothing_and_what_is_forgotten_stays_so() {
    let world = World::new();
    let chats = json!([chatgpt(), claude_ai()]);
    let file = put(&world, zipped(&[("conversations.json", chats.clone())]));
    assert_eq!(import(&world, &file, &["--dry-run"])["turns"], 4);
    assert!(!world.archive_file().exists());
    import(&world, &file, &[]);
    let backup = || world.run(&["archive", "export", "--private"]).ok().out;
    let before = backup();

    let plain = format!("\u{feff}\r\n{chats:#}").replace('\n', "\r\n");
    let piped = finish(
        &mut world.command(&["archive", "import", "-", "--json"]),
        plain.as_bytes(),
    );
    assert_eq!(piped.rows()[0]["unchanged"], 4);
    assert_eq!(backup(), before);

    world
        .run(&["archive", "forget", "--agent", "chatgpt", "--yes"])
        .ok();
    assert_eq!(import(&world, &file, &[])["refused"], 3);
    assert_eq!(world.turns(), [UUID]);
    assert!(!world.has_stored("Kafka") && !world.has_stored("Queues"));
}

#[test]
fn chats_reach_agents_only_through_a_project_that_the_owner_names() {
    let world = World::new();
    let file = put(&world, json!([claude_ai()]).to_string());
    let [shop, payroll, secret] = ["shop", "payroll", "secret"].map(|it| world.repository(it).0);
    write(&shop.join("AGENTS.md"), "Be brief.");
    world.config("private = [\"payroll\"]\nexclude = [\"secret\"]");
    assert_eq!(
        import(&world, &file, &["--project", arg(&secret)])["excluded"],
        1
    );
    assert!(!world.has_stored("Redis"));

    assert_has(
        &world.run(&["archive", "import", arg(&file)]).ok().err,
        "--lift claude-ai",
    );
    assert_eq!(found_by_an_agent(&world, "redis"), 0);
    let backup = write(
        &world.home.join("backup"),
        world.run(&["archive", "export", "--private"]).out,
    );
    let other = World::new();
    assert_eq!(import(&other, &backup, &[])["added"], 1);
    assert_eq!(found_by_an_agent(&other, "redis"), 0);

    let into = |name| ["archive", "import", arg(&file), "--project", name];
    finish(world.command(&into("shop")).env("CLAUDECODE", "1"), b"").fails_with("agent's shell");
    world.run(&into("sho")).fails_with("no project");
    world.run(&into("shop")).fails_with("would move 1 turn");
    assert_eq!(found_by_an_agent(&world, "redis"), 0);
    let agreed = world.run(&[&into("shop")[..], &["--yes"]].concat());
    assert_has(&agreed.ok().err, "Moved 1 turn");
    let again = world.run(&["archive", "import", arg(&file)]).ok().err;
    assert_has(&again, "gave 1 turn to a project");
    assert_lacks(&again, "no agent");
    assert_eq!(world.row(&["search", "redis"])["project"], "shop");
    assert_eq!(found_by_an_agent(&world, "redis"), 1);
    world.run(&into(arg(&payroll))).ok();
    assert_eq!(found_by_an_agent(&world, "redis"), 0);
}

#[test]
fn a_bad_export_is_refused_whole_and_a_bad_conversation_costs_only_itself() {
    let world = World::new();
    let whole = json!([chatgpt(), claude_ai()]);
    let (plain, zip) = (
        whole.to_string().into_bytes(),
        zipped(&[("conversations.json", whole)]),
    );
    // The size that a zip claims stands 24 bytes into the file's entry in its directory.
    let claiming = |size: u32| {
        let (mut zip, at) = (
            zip.clone(),
            memchr::memmem::rfind(&zip, b"PK\x01\x02").unwrap() + 24,
        );
        zip[at..at + 4].copy_from_slice(&size.to_le_bytes());
        zip
    };
    let cases = [
        (plain[..plain.len() - 20].to_vec(), "cut short"),
        (zip[..zip.len() / 2].to_vec(), "cut short"),
        (
            zipped(&[("users.json", json!([]))]),
            "no conversations.json",
        ),
        (claiming(4_100_000_000), "limit of 4 GB"),
        (claiming(100), "nothing was imported"),
        (b"[1, 2]".to_vec(), "no list of conversations"),
        (br#"[{"name": "Ada"}]"#.to_vec(), "no conversation of"),
    ];
    for (bytes, complaint) in cases {
        world
            .run(&["archive", "import", arg(&put(&world, bytes))])
            .fails_with(complaint);
        assert!(fs::metadata(world.archive_file()).is_err());
    }

    let mut looped = chatgpt();
    looped["mapping"]["root"]["parent"] = "end".into();
    let file = put(
        &world,
        json!([{ "mapping": 3 }, looped, claude_ai()]).to_string(),
    );
    let ran = world.run(&["archive", "import", arg(&file)]).ok();
    assert_has(&ran.err, "passed over 1 conversation");
    assert_has(&ran.out, "4 added");
}
